//! Which curves follow a skin, and what they take from it.

use super::{assert_points, control_points, open, read, usda, with_curves, world};
use crate::asset::Material;
use crate::compile::CompiledScene;
use crate::context::{Context, Warnings};
use crate::import::read_stage;
use crate::import::stage::{Excerpt, Selection, ShotFrame};
use crate::loader::Loader;
use crate::tests::fixtures::{folder, png};
use glam::{Quat, Vec2, Vec3, vec3};

const FLAT: &str = "[(0, 0, 0), (0, 0, 1), (1, 0, 1), (1, 0, 0)]";
/// The same, turned by a right angle about Z.
const TURNED: &str = "[(0, 0, 0), (0, 0, 1), (0, 1, 1), (0, 1, 0)]";

/// A unit square that faces up. Its U is X, and its V is Z.
fn card(properties: &str) -> String {
    format!(
        "def Mesh \"Card\" (prepend apiSchemas = [\"SkelBindingAPI\", \"MaterialBindingAPI\"]) {{
        int[] faceVertexCounts = [4]\nint[] faceVertexIndices = [0, 1, 2, 3]\nuniform token subdivisionScheme = \"none\"
        texCoord2f[] primvars:st = [(0, 0), (0, 1), (1, 1), (1, 0)] (interpolation = \"vertex\")\n{properties}\n}}\n"
    )
}

fn keyed_card() -> String {
    card(&format!("point3f[] points.timeSamples = {{1: {FLAT}, 3: {TURNED}}}"))
}

/// The card under one joint that turns it, with further prims under their SkelRoot.
fn skinned_card(name: &str, prims: &str) -> String {
    const IDENTITY: &str = "[((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))]";
    let card = card(&format!(
        "point3f[] points = {FLAT}\nrel skel:skeleton = </{name}/Skeleton>
        int[] primvars:skel:jointIndices = [0]\nfloat[] primvars:skel:jointWeights = [1]"
    ));
    format!(
        "def SkelRoot \"{name}\" {{\n{card}{prims}
        def Skeleton \"Skeleton\" (prepend apiSchemas = [\"SkelBindingAPI\"]) {{
            uniform token[] joints = [\"A\"]\nuniform matrix4d[] bindTransforms = {IDENTITY}
            uniform matrix4d[] restTransforms = {IDENTITY}\nrel skel:animationSource = </{name}/Skeleton/Turn>
            def SkelAnimation \"Turn\" {{\nuniform token[] joints = [\"A\"]\nfloat3[] translations = [(0, 0, 0)]\nhalf3[] scales = [(1, 1, 1)]
                quatf[] rotations.timeSamples = {{1: [(1, 0, 0, 0)], 3: [(0.70710678, 0, 0, 0.70710678)]}}\n}}\n}}\n}}\n"
    )
}

/// The ends of upright strands over the card's diagonal, whose roots are at this height.
fn ends(count: usize, height: f32, length: f32) -> Vec<Vec3> {
    let root = |index: usize| vec3(0.9 * index as f32 / count as f32 + 0.05, height, 0.25);
    (0..count).flat_map(|index| [root(index), root(index) + Vec3::Y * length]).collect()
}

fn strands(ends: &[Vec3], properties: &str) -> String {
    let points =
        Vec::from_iter(ends.iter().map(|end| format!("({}, {}, {})", end.x, end.y, end.z))).join(", ");
    format!(
        "def BasisCurves \"Fur\" (prepend apiSchemas = [\"MaterialBindingAPI\"]) {{\ntoken type = \"linear\"\nfloat[] widths = [0.01]
        int[] curveVertexCounts = {:?}\npoint3f[] points = [{points}]\n{properties}\n}}\n",
        vec![2; ends.len() / 2]
    )
}

fn turned(points: &[Vec3]) -> Vec<Vec3> {
    points.iter().map(|&point| Quat::from_rotation_z(std::f32::consts::FRAC_PI_2) * point).collect()
}

fn under(name: &str, prims: &str) -> String {
    format!("def Xform \"{name}\" {{\n{prims}}}\n")
}

#[test]
fn a_still_groom_joins_the_keyed_or_skinned_mesh_that_it_grows_on() {
    let [few, many] = [5, 60].map(|count| ends(count, 0.0, 0.1));
    let cases = [
        ("beside keys", &few, keyed_card() + &strands(&few, "")),
        ("under a SkelRoot", &few, skinned_card("Root", &strands(&few, ""))),
        ("apart from keys", &many, under("Body", &keyed_card()) + &under("Groom", &strands(&many, ""))),
        ("apart from a SkelRoot", &many, skinned_card("Root", "") + &under("Groom", &strands(&many, ""))),
    ];
    for (case, ends, prims) in cases {
        let (scene, warnings) = read(&prims);
        assert!(
            scene.models.len() == 1 && warnings.contains("Fur: curves that do not move"),
            "{case}: {warnings}"
        );
        assert_points(&control_points(&world(&scene, 1)), ends, 1e-6, case);
        assert_points(&control_points(&world(&scene, 3)), &turned(ends), 1e-6, case);
    }
}

#[test]
fn a_groom_in_another_component_than_its_skin_is_warned_of() {
    let component =
        |name: &str, prims: &str| format!("def Xform \"{name}\" (kind = \"component\") {{\n{prims}}}\n");
    for body in [
        component("Body", &keyed_card()),
        component("Body", &skinned_card("Body/Root", "").replace("\"Body/", "\"")),
    ] {
        for (height, is_on_it) in [(0.0, true), (0.1, false)] {
            let (_, warnings) =
                read(&(body.clone() + &component("Groom", &strands(&ends(60, height, 0.1), ""))));
            assert_eq!(warnings.contains("/Groom: left out: the motion of the skin"), is_on_it, "{warnings}");
        }
    }
}

#[test]
fn a_displacement_on_curves_is_warned_of() {
    for (height, is_warned_of) in [(0.1, true), (0.0, false)] {
        let material = format!(
            "def Material \"M\" {{\ntoken outputs:surface.connect = </M/S.outputs:surface>\ndef Shader \"S\" {{
            uniform token info:id = \"UsdPreviewSurface\"\nfloat inputs:displacement = {height}\ntoken outputs:surface\n}}\n}}\n"
        );
        let (scene, _) = read(&(material + &strands(&ends(5, 0.0, 0.1), "rel material:binding = </M>")));
        let context = Context::new(Warnings::new(|_| ()));
        CompiledScene::new(scene, Default::default(), &context).unwrap();
        let warnings = context.warnings.omissions();
        assert_eq!(
            warnings.iter().any(|warning| warning.to_string().contains("displacement on curves")),
            is_warned_of
        );
    }
}

#[test]
fn curves_that_only_stand_near_a_moving_mesh_stay_where_they_are() {
    let lawn = Vec::from_iter(ends(60, 0.0, 0.1).iter().map(|end| end * vec3(5.0, 1.0, 1.0)));
    let cases = [
        ("a lawn that it stands on", lawn),
        ("a tuft under its sole", ends(60, 0.0, -0.1)),
        ("one wire", ends(1, 0.0, 3.0)),
        ("wires above it", ends(60, 0.1, 1.0)),
    ];
    for (case, ends) in cases {
        for prims in [keyed_card() + &strands(&ends, ""), skinned_card("Root", &strands(&ends, ""))] {
            let (scene, warnings) = read(&prims);
            assert!(!warnings.contains("follow the skin"), "{case}: {warnings}");
            assert_points(&control_points(&world(&scene, 3)), &ends, 1e-6, case);
        }
    }
    let few = ends(5, 0.0, 0.1);
    let (scene, _) = read(&(under("Body", &keyed_card()) + &under("Wires", &strands(&few, ""))));
    assert_points(&control_points(&world(&scene, 3)), &few, 1e-6, "a few wires of a stranger's");
}

#[test]
fn a_groom_on_a_limit_surface_joins_its_control_mesh() {
    // The limit of this cube passes through 68/81 on each axis.
    let cube = |scheme: &str| {
        let points = |x: i32| {
            let corner = |bits: i32| {
                format!("({}, {}, {})", x + (bits & 1) * 2 - 1, (bits & 2) - 1, (bits & 4) / 2 - 1)
            };
            Vec::from_iter((0..8).map(corner)).join(", ")
        };
        format!(
            "def Mesh \"Cube\" {{\nint[] faceVertexCounts = [4, 4, 4, 4, 4, 4]\nuniform token subdivisionScheme = \"{scheme}\"
            int[] faceVertexIndices = [0, 2, 3, 1, 4, 5, 7, 6, 0, 1, 5, 4, 2, 6, 7, 3, 0, 4, 6, 2, 1, 3, 7, 5]
            point3f[] points.timeSamples = {{1: [{}], 3: [{}]}}\n}}\n",
            points(0),
            points(4)
        )
    };
    let ends = Vec::from_iter(Vec3::AXES.into_iter().flat_map(|axis| [axis * 68.0 / 81.0, axis]));
    for (scheme, shift) in [("catmullClark", 4.0), ("none", 0.0)] {
        let (scene, _) = read(&(cube(scheme) + &strands(&ends, "")));
        let expected = Vec::from_iter(ends.iter().map(|end| end + Vec3::X * shift));
        assert_points(&control_points(&world(&scene, 3)), &expected, 0.02, scheme);
    }
}

#[test]
fn the_agents_of_a_crowd_share_one_groomed_body() {
    let ends = ends(5, 0.0, 0.1);
    let agent = |z: usize| {
        format!(
            "def \"Agent{z}\" (references = </Root>; instanceable = {}) {{\ndouble3 xformOp:translate = (0, 0, {z}.1)
            uniform token[] xformOpOrder = [\"xformOp:translate\"]\n}}\n",
            z > 6
        )
    };
    let prims = skinned_card("Root", &strands(&ends, "")) + &String::from_iter([2, 4, 6, 8, 9].map(agent));
    let (scene, _) = read(&prims);
    assert_eq!((scene.models.len(), with_curves(&scene).0.segments()), (1, 5));

    let mut found = control_points(&world(&scene, 3));
    found.sort_by(|a, b| a.z.round().total_cmp(&b.z.round()));
    let shifted = |z| turned(&ends).into_iter().map(move |end| end + Vec3::Z * z);
    assert_points(
        &found,
        &Vec::from_iter([0.0, 2.1, 4.1, 6.1, 8.1, 9.1].into_iter().flat_map(shifted)),
        1e-5,
        "agents",
    );
}

#[test]
fn a_groom_stays_on_a_long_cache_in_its_later_segments() {
    let ends = ends(5, 0.0, 0.1);
    for last_move in [90, 400] {
        let card = card(&format!("point3f[] points.timeSamples = {{1: {FLAT}, {last_move}: {TURNED}}}"));
        let stage = usda(&(card + &strands(&ends, ""))).replace("endTimeCode = 3", "endTimeCode = 400");
        let folder = folder(&[("a.usda", stage.as_bytes())]);
        let excerpt = Excerpt {
            selection: Selection::Frame(ShotFrame { number: Some(400), first_frame: None, fps: None }),
            ..Excerpt::default()
        };
        let loader = Loader::new(Context::new(Warnings::new(|_| ())), Vec::new());
        let stage = read_stage(&folder.path().join("a.usda"), excerpt, &loader).unwrap();
        assert!(!stage.caches.is_empty());

        let [copy] = &stage.copies[..] else { panic!("the groom is a copy of its own") };
        let time = copy.playback.as_ref().map_or(0.0, |playback| playback.clip_time((399.0 / 24.0).into()));
        let mesh = stage.models[copy.model].1.baked(copy.clip, time);
        assert_points(&control_points(&mesh), &turned(&ends), 1e-5, "the last frame");
    }
}

#[test]
fn strands_take_the_uvs_and_the_colour_of_a_still_skin() {
    const MATERIAL: &str = "def Material \"Hide\" {\ntoken outputs:surface.connect = </Hide/Surface.outputs:surface>
        def Shader \"Surface\" {\nuniform token info:id = \"UsdPreviewSurface\"\ncolor3f inputs:diffuseColor.connect = </Hide/Map.outputs:rgb>\n}
        def Shader \"Map\" {\nuniform token info:id = \"UsdUVTexture\"\nasset inputs:file = @hide.png@\nfloat2 inputs:st.connect = </Hide/St.outputs:result>\n}
        def Shader \"St\" {\nuniform token info:id = \"UsdPrimvarReader_float2\"\nstring inputs:varname = \"st\"\n}\n}\n";
    const BOUND: &str = "rel material:binding = </Hide>";
    const RED_ALONG_X: &str = "color3f[] primvars:displayColor = [(0, 0, 0), (0, 0, 0), (1, 0, 0), (1, 0, 0)] (interpolation = \"vertex\")";
    let ends = ends(5, 0.0, 0.1);
    let read = |of_skin: &str, of_strands: &str| {
        let stage = usda(
            &(card(&format!("point3f[] points = {FLAT}\n{of_skin}"))
                + &strands(&ends, of_strands)
                + MATERIAL),
        );
        let folder =
            folder(&[("a.usda", stage.as_bytes()), ("hide.png", &png(2, &[[255; 4], [0, 0, 0, 255]]))]);
        let (scene, warnings) = open(&folder.path().join("a.usda")).unwrap();
        assert_eq!(warnings, "");
        let (asset, mesh) = with_curves(&scene);
        assert!(
            mesh.uvs.iter().zip(&ends).all(|(uv, end)| uv.distance(Vec2::new(end.x, 0.75)) < 1e-6)
                && !mesh.uvs.is_empty()
        );
        let material = asset.materials[mesh.segments[0].material as usize].clone();
        assert!(material.images().all(|image| asset.images[image as usize].name.contains("hide")));
        (material, mesh.colors.clone())
    };
    let has_texture = |material: &Material| material.reads_uvs() && material.images().count() == 1;

    let (own, _) = read("", BOUND);
    assert!(has_texture(&own) && !own.is_hair());
    let (of_skin, _) = read(BOUND, "");
    assert!(has_texture(&of_skin) && of_skin.is_hair());
    let (hair, colors) = read(RED_ALONG_X, "");
    assert!(hair.is_hair() && hair.base_color.x == 1.0);
    assert!(
        colors.len() == 10
            && colors
                .iter()
                .zip(&ends)
                .all(|(color, end)| (f32::from(color[0]) / 65_535.0 - end.x).abs() < 1e-4)
    );
    let (green, colors) = read(RED_ALONG_X, "color3f[] primvars:displayColor = [(0, 1, 0)]");
    assert!(!green.is_hair() && green.base_color.truncate() == Vec3::Y && colors.is_empty());
}

#[test]
fn a_groom_in_a_file_of_its_own_grows_on_an_asset_unless_it_is_far_from_it() {
    let shot = b"[assets.a]\nfile = \"body.usda\"\ngroom = \"fur.usda\"\n[[place]]\nasset = \"a\"";
    let grow = |body: &str, ends: &[Vec3]| {
        let files = [
            ("a.toml", &shot[..]),
            ("body.usda", &usda(body).into_bytes()),
            ("fur.usda", &usda(&strands(ends, "")).into_bytes()),
        ];
        open(&folder(&files).path().join("a.toml"))
    };
    let rigid = card(&format!(
        "point3f[] points = {FLAT}\nfloat xformOp:rotateZ.timeSamples = {{1: 0, 3: 90}}\nuniform token[] xformOpOrder = [\"xformOp:rotateZ\"]"
    ));
    let on_skin = ends(5, 0.0, 0.1);
    for body in [keyed_card(), skinned_card("Root", ""), rigid] {
        let (scene, warnings) = grow(&body, &on_skin).unwrap();
        assert_eq!(warnings, "");
        assert_points(&control_points(&world(&scene, 3)), &turned(&on_skin), 1e-6, &body);
    }

    let (_, warnings) = grow(&keyed_card(), &[on_skin, ends(2, 3.0, 0.1)].concat()).unwrap();
    assert!(warnings.contains("2 strands whose roots are far from the skin"), "{warnings}");
    let message = grow(&keyed_card(), &ends(5, 3.0, 0.1)).err().unwrap();
    assert!(
        message.contains("fur.usda: 5 of its 5 roots are far from its asset's skin, by 3.000"),
        "{message}"
    );
}

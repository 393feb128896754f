//! The warnings of USD's schemas and shading.

use super::{assert_only, omissions};
use crate::scene::Scene;
use crate::tests::fixtures::{folder, run_oracle, shot_of_files, world_points};
use glam::Vec3;

const TRIANGLE: &str = "int[] faceVertexCounts = [3]
    int[] faceVertexIndices = [0, 1, 2]
    point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]
    ";

/// Two triangles with a fold between them.
const FOLD: &str = "int[] faceVertexCounts = [3, 3]
    int[] faceVertexIndices = [0, 1, 2, 2, 1, 3]
    point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 1)]
    ";

const POLYGONS: &str = "uniform token subdivisionScheme = \"none\"\n";
const BINDING_API: &str = "(apiSchemas = [\"SkelBindingAPI\"])";

/// Checks the warning of a stage that has these prims beside a cube.
#[track_caller]
fn check(prims: &str, expected: &str) {
    let stage = format!("#usda 1.0\ndef Cube \"Cube\" {{}}\n{prims}");
    assert_only(&omissions(&[("a.usda", stage.as_bytes())]), expected);
}

fn prim(type_name: &str, contents: &str) -> String {
    format!("def {type_name} \"P\" {{\n{contents}\n}}")
}

#[test]
fn a_prim_of_any_type_that_would_be_drawn_is_named() {
    for type_name in ["NurbsPatch", "ParticleField3DGaussianSplat", "GenerativeProcedural", "StudioFur"] {
        check(&prim(type_name, ""), &format!("/P: left out: {type_name} prims"));
        check(&prim("Xform", &format!("token visibility = \"invisible\"\n{}", prim(type_name, ""))), "");
    }
    check(&prim("PhysicsScene", ""), "");
}

#[test]
fn varying_primvars_are_named_where_subdivision_smooths_them() {
    for (scheme, interpolation, expected) in [
        ("loop", "varying", "/P: approximated: `varying` primvars"),
        ("loop", "vertex", ""),
        ("bilinear", "varying", ""),
    ] {
        let primvar = format!("float[] primvars:wear = [0, 1, 0, 1] (interpolation = \"{interpolation}\")");
        check(
            &prim("Mesh", &format!("{FOLD}uniform token subdivisionScheme = \"{scheme}\"\n{primvar}")),
            expected,
        );
    }
}

#[test]
fn a_displacement_is_named_where_an_uneven_scale_is_baked_into_its_mesh() {
    let component = |scale: &str| {
        let mesh = format!(
            "{TRIANGLE}{POLYGONS}rel material:binding = </M>\nfloat3 xformOp:scale = {scale}
            uniform token[] xformOpOrder = [\"xformOp:scale\"]"
        );
        format!(
            r#"def Xform "C" (kind = "component") {{
                {}
                def Cube "Other" {{}}
            }}
            def Material "M" {{
                token outputs:surface.connect = </M/S.outputs:surface>
                def Shader "S" {{
                    uniform token info:id = "UsdPreviewSurface"
                    float inputs:displacement = 0.1
                    token outputs:surface
                }}
            }}"#,
            prim("Mesh", &mesh)
        )
    };
    check(&component("(2, 2, 2)"), "");
    check(&component("(2, 2, 1)"), "/C/P: approximated: the height of a displacement");
}

#[test]
fn properties_cost_a_warning_only_at_values_that_do_something() {
    for (type_name, declaration, neutral, active) in [
        ("Xform", "float motion:blurScale", "1", "0"),
        ("Xform", "uniform token model:drawMode", "\"default\"", "\"cards\""),
        ("Xform", "uniform token renderVisibility", "\"inherited\"", "\"invisible\""),
        ("Scope", "uniform token colorSpace:name", "\"lin_rec709_scene\"", "\"lin_ap1_scene\""),
        ("RectLight", "float barndoorleft", "0", "0.3"),
        ("RectLight", "float inputs:spread", "None", "0.3"),
        ("SphereLight", "asset inputs:texture:file", "None", "@a.png@"),
        ("Camera", "asset backPlate:a:image", "None", "@a.png@"),
    ] {
        let name = declaration.rsplit(' ').next().unwrap();
        check(&prim(type_name, &format!("{declaration} = {neutral}")), "");
        check(&prim(type_name, &format!("{declaration} = {active}")), &format!("/P: left out: `{name}`"));
    }
    check(
        &prim("Xform", "float motion:blurScale.timeSamples = { 1: 1, 2: 0 }"),
        "/P: left out: `motion:blur",
    );
    check(&prim("Cube", "bool primvars:arnold:matte = 1"), "/P: left out: another renderer's `arnold:`");
    check(&prim("Cube", "custom string userProperties:owner = \"Kim\"\nfloat primvars:age = 1"), "");
}

#[test]
fn what_is_lost_of_a_meshs_shape_is_named() {
    for (contents, expected) in [
        (TRIANGLE.to_owned(), ""),
        (format!("{FOLD}{POLYGONS}"), ""),
        (FOLD.to_owned(), "/P: approximated: subdivision surfaces"),
        (format!("{TRIANGLE}token interpolateBoundary = \"edgeOnly\""), "/P: approximated: subdivision"),
        (format!("{FOLD}{POLYGONS}normal3f[] normals = [(0, 0, 1)]"), "/P: left out: normals that do not"),
        ("int[] faceVertexCounts = [3]".to_owned(), "/P: left out: the faces of a mesh that has no `points`"),
        (
            format!("{TRIANGLE}vector3f[] accelerations.timeSamples = {{ 1: [(0, 0, 1)] }}"),
            "/P: left out: `acc",
        ),
    ] {
        check(&prim("Mesh", &contents), expected);
    }
}

#[test]
fn what_is_lost_of_a_material_is_named() {
    let other_shader = "def Shader \"O\" {\nuniform token info:id = \"Other\"\n}";
    for (of_material, of_surface, expected) in [
        ("", "float inputs:specular = 0.5\nfloat inputs:occlusion = 0.2", ""),
        ("", "float inputs:specular = 0.1", "left out: `inputs:specular`"),
        ("", "float inputs:sheen = 1", "left out: `inputs:sheen`"),
        (
            "",
            "float inputs:roughness.connect = </M/Gone.outputs:r>",
            "left out: the connection of `roughness`",
        ),
        ("", "color3f inputs:diffuseColor = (1, 0, 0) (colorSpace = \"acescg\")", ""),
        (
            "",
            "color3f inputs:diffuseColor = (1, 0, 0) (colorSpace = \"Kodak\")",
            "left out: the colour space `Kodak`",
        ),
        ("token outputs:volume.connect = </M/O.outputs:out>", "", "left out: the shader of `outputs:volume`"),
        ("token outputs:mtlx:surface.connect = </M/O.outputs:out>", "", "approximated: the shader of"),
        ("token outputs:ri:displacement.connect = </M/O.outputs:out>", "", "left out: displacement"),
    ] {
        let material = format!(
            r#"def Material "M" {{
                token outputs:surface.connect = </M/S.outputs:surface>
                {of_material}
                def Shader "S" {{
                    uniform token info:id = "UsdPreviewSurface"
                    {of_surface}
                }}
                {other_shader}
            }}
            "#
        );
        let expected = if expected.is_empty() { String::new() } else { format!("material `/M`: {expected}") };
        check(&(material + &prim("Cube", "rel material:binding = </M>")), &expected);
    }
}

#[test]
fn many_prims_and_many_copies_make_one_line_each() {
    let curves = (0..2000).map(|number| format!("def NurbsPatch \"C{number}\" {{}}\n"));
    check(&String::from_iter(curves), "/C0, /C1, /C2, /C3, /C4 and 1995 more: left out: NurbsPatch prims");

    let reference = |number| format!("def \"R{number}\" (references = </Cube/Old>) {{}}\n");
    check(&String::from_iter((0..7).map(reference)), "/R0, /R1, /R2, /R3, /R4 and 2 more: left out: the ref");

    let instancer = format!(
        "rel prototypes = </P/Fur>\nint[] protoIndices = [{}]\npoint3f[] positions = [{}]\ndef NurbsPatch \"Fur\" {{}}",
        ["0"; 2000].join(","),
        ["(0, 0, 0)"; 2000].join(",")
    );
    check(&prim("PointInstancer", &instancer), "/P/Fur: left out: NurbsPatch prims");
}

#[test]
fn a_stage_that_is_not_the_shots_own_is_warned_of_only_for_what_is_taken_from_it() {
    let stage =
        format!("#usda 1.0\ndef Cube \"C\" {{}}\ndef Camera \"Eye\" {{}}\n{}", prim("SphereLight", ""));
    let with_shot =
        |shot: &str, stage: &str| omissions(&[("s.toml", shot.as_bytes()), ("a.usda", stage.as_bytes())]);
    let as_asset = "assets.lamp.file = 'a.usda'\nplace = [{ asset = 'lamp' }]";
    assert_only(&with_shot(as_asset, &stage), "a.usda: /P: left out: the lights");
    assert_only(&with_shot(as_asset, &stage.replace("SphereLight", "DomeLight")), "");
    assert_only(&with_shot("camera.file = 'a.usda'", &stage.replace("SphereLight", "Points")), "");
}

/// A triangle that a joint lifts by one. The bits of `applied` say whether SkelBindingAPI is applied to the root, which
/// names the skeleton, to the skeleton, which names the animation, and to the mesh, which has the influences.
fn skinned_stage(applied: usize) -> String {
    let [of_root, of_skeleton, of_mesh] =
        [1, 2, 4].map(|bit| if applied & bit == 0 { "" } else { BINDING_API });
    let identity = "[((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))]";
    format!(
        r#"#usda 1.0
        (metersPerUnit = 1)
        def SkelRoot "Root" {of_root} {{
            rel skel:skeleton = </Root/Bones>
            def Skeleton "Bones" {of_skeleton} {{
                rel skel:animationSource = </Root/Lift>
                uniform token[] joints = ["a"]
                uniform matrix4d[] bindTransforms = {identity}
                uniform matrix4d[] restTransforms = {identity}
            }}
            def SkelAnimation "Lift" {{
                uniform token[] joints = ["a"]
                float3[] translations.timeSamples = {{ 1: [(0, 0, 1)] }}
                quatf[] rotations = [(1, 0, 0, 0)]
                half3[] scales = [(1, 1, 1)]
            }}
            def Mesh "Skin" {of_mesh} {{
                {TRIANGLE}
                int[] primvars:skel:jointIndices = [0, 0, 0] (interpolation = "vertex")
                float[] primvars:skel:jointWeights = [1, 1, 1] (interpolation = "vertex")
            }}
        }}"#
    )
}

fn height(scene: &Scene) -> f32 {
    world_points(scene, 1)[0].z
}

#[test]
fn skinning_counts_only_on_prims_that_have_its_schema_and_the_others_are_named() {
    for (applied, lacking) in [(7, ""), (6, "/Root"), (5, "/Root/Bones"), (3, "/Root/Skin")] {
        let stage = skinned_stage(applied);
        let files = [("a.usda", stage.as_bytes())];
        assert_eq!(height(&shot_of_files(&files).unwrap()), f32::from(applied == 7));
        let lines = omissions(&files);
        let names_it =
            |line: &String| line.starts_with(&format!("{lacking}: left out: the `skel:` properties"));
        assert!(if lacking.is_empty() { lines.is_empty() } else { lines.iter().any(names_it) }, "{lines:?}");
    }
}

#[test]
#[ignore = "needs usd-core"]
fn skinning_needs_its_schema_wherever_openusds_does() {
    for applied in 0..8 {
        let stage = skinned_stage(applied);
        let files = [("a.usda", stage.as_bytes())];
        let folder = folder(&files);
        run_oracle("usd_poses.py", [folder.path().join("a.usda"), folder.path().into(), "1".into()]);
        let theirs: Vec<Vec3> =
            bytemuck::pod_collect_to_vec(&std::fs::read(folder.path().join("0")).unwrap());
        assert_eq!(height(&shot_of_files(&files).unwrap()), theirs[0].z, "{applied:03b}");
    }
}

#[test]
fn a_skin_whose_parts_are_missing_is_named() {
    for (whole, broken, expected) in [
        ("= </Root/Bones>", "= </Gone>", "/Root/Skin: left out: the skin and the blend shapes"),
        ("= </Root/Lift>", "= </Gone>", "/Root/Bones: left out: a `skel:animationSource`"),
        ("def SkelRoot", "def Xform", "/Root/Skin: left out: the skeleton of a mesh that is not under"),
        (
            "int[] faceVertexCounts",
            "token[] skel:joints = [\"b\"]\nint[] faceVertexCounts",
            "/Root/Skin: left out: the joints",
        ),
        (
            "int[] faceVertexCounts",
            "token[] skel:blendShapes = [\"b\"]\nint[] faceVertexCounts",
            "/Root/Skin: left out: blend",
        ),
    ] {
        assert_only(&omissions(&[("a.usda", skinned_stage(7).replace(whole, broken).as_bytes())]), expected);
    }
}

#[test]
fn a_profiles_tilt_is_named() {
    let stage = format!(
        "#usda 1.0\ndef Cube \"C\" {{}}\n{}",
        prim("SphereLight", "asset inputs:shaping:ies:file = @a.ies@")
    );
    for (tilt, expected) in
        [("NONE", ""), ("INCLUDE\n1 2 0 90 1 0.5", "/P: left out: an IES profile's `TILT`")]
    {
        let profile = format!("TILT={tilt}\n1 1000 1 2 1 1 2 0 0 0 1 1 60\n0 180\n0\n5 5");
        assert_only(&omissions(&[("a.usda", stage.as_bytes()), ("a.ies", profile.as_bytes())]), expected);
    }
}

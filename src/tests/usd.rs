//! What USD's schemas mean, on small stages.

use super::fixtures::{
    CAGED_MODES, assert_near, difference, mean, png, prepared, render_frame, render_frames, shot_of_files,
    world_points,
};
use crate::asset::{Alpha, Map};
use crate::device::Device;
use crate::scene::{Mode, Scene};
use glam::{DVec2, DVec3, Vec3, Vec4};
use std::f32::consts::PI;

const ORCHARD: [(&str, &[u8]); 2] = [
    ("orchard.usda", include_bytes!("../../tests/data/orchard.usda")),
    ("plants.usda", include_bytes!("../../tests/data/plants.usda")),
];

/// A card of two units a side, facing +Z. The prim is left open.
const CARD: &str = r#"def Mesh "Card" {
    int[] faceVertexCounts = [3, 3]
    int[] faceVertexIndices = [0, 1, 2, 0, 2, 3]
    point3f[] points = [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]
    texCoord2f[] primvars:map = [(0, 0), (1, 0), (1, 1), (0, 1)] (interpolation = "vertex")
"#;

fn shot_of_stage(usd: &str, keys: &str, more: &[(&str, &[u8])]) -> Result<Scene, String> {
    let shot = format!("stage.file = 'a.usda'\n{keys}");
    let usd = format!("#usda 1.0\n{usd}");
    shot_of_files(&[&[("shot.toml", shot.as_bytes()), ("a.usda", usd.as_bytes())], more].concat())
}

fn orchard(keys: &str) -> Result<Scene, String> {
    shot_of_stage(
        "(subLayers = [@orchard.usda@]\nstartTimeCode = 200\nendTimeCode = 206\ntimeCodesPerSecond = 48\nframesPerSecond = 24\nmetersPerUnit = 0.01\nupAxis = \"Z\")",
        keys,
        &ORCHARD,
    )
}

fn model_of(shot: &Scene, name: &str) -> usize {
    shot.copies.iter().find(|copy| copy.matte_name() == name).unwrap_or_else(|| panic!("no {name}")).model
}

#[test]
fn copies_of_a_prototype_share_one_upright_model_in_metres() {
    let shot = shot_of_files(&ORCHARD).unwrap();
    assert_eq!((shot.fps, &*shot.frames), (24.0, &[100, 101, 102, 103][..]));
    assert_eq!(model_of(&shot, "/World/Rows/7"), model_of(&shot, "/World/Rows/3"));
    assert_eq!(model_of(&shot, "/World/Left"), model_of(&shot, "/World/Right"));
    let tall = &shot.models[model_of(&shot, "/World/Left")];
    assert_eq!((tall.asset.triangles(), tall.range_of_motion(None).size().y), (16, 200.0));
    assert!(tall.asset.materials.iter().any(|material| material.base_color == Vec4::new(0.3, 0.2, 0.1, 1.0)));
    assert!(world_points(&shot, 100).iter().any(|point| point.abs_diff_eq(Vec3::new(-0.9, 2.0, -2.2), 1e-5)));
}

#[test]
fn an_instance_is_followed_by_its_id_when_the_lists_are_reordered() {
    let shot = shot_of_files(&ORCHARD).unwrap();
    let seven = shot.copies.iter().find(|copy| copy.matte_name() == "/World/Rows/7").unwrap();
    for (frame, offset) in [(101, 0.25), (102, -0.75)] {
        let position = seven.transform_at(shot.moment(frame, offset)).translation;
        assert!(position.abs_diff_eq(DVec3::new(0.1, 0.0, -0.325), 1e-6));
    }
}

#[test]
fn edits_reach_copies_by_their_paths_or_their_prototypes() {
    let edits = "stage.edit = [{ path = '*/Short', wind.strength = 0.2, time_offset = [1, 2], tets = 50 }, { path = '/World/L*', tint = [1, 0, 0] }]";
    let shot = orchard(edits).unwrap();
    let windy: Vec<_> = shot.copies.iter().filter(|copy| copy.wind.is_some()).collect();
    assert!(windy.len() == 2 && windy[0].time_offset != windy[1].time_offset && windy[0].time_offset > 1.0);
    assert_eq!(shot.models[windy[0].model].recipe.tets, Some(50));
    assert!(shot.copies.iter().all(|copy| (copy.tint == Vec3::X) == (copy.name() == "/World/Left")));
    let message = orchard("stage.edit = [{ path = '/World/Row' }]").err().unwrap();
    assert!(message.contains("did you mean `/World/Rows`"));
}

fn a_stage_in_wind_looks_the_same_through_cages_as_it_does_exactly(device: &Device) {
    let keys = "render = { size = [64, 48], spp = 8, shutter = 0.5, lod = 0 }
        stage.edit = [{ path = '/', wind.strength = 0.1, tolerance = 0.004 }]";
    let mut shot = orchard(keys).unwrap();
    let truth = render_frames(device, &shot, Mode::Exact, &[100, 101, 103]);
    shot = prepared(shot);
    for mode in CAGED_MODES {
        for (image, truth) in render_frames(device, &shot, mode, &[100, 101, 103]).iter().zip(&truth) {
            assert!(difference(image, truth) < 0.005, "{mode:?}: {}", difference(image, truth));
        }
    }
    assert!(difference(&truth[0], &truth[1]) > 0.01);
}

on_each_device!(a_stage_in_wind_looks_the_same_through_cages_as_it_does_exactly);

#[test]
fn agents_that_play_different_animations_share_one_model() {
    let card = CARD.replacen('{', r#"(apiSchemas = ["SkelBindingAPI"]) {"#, 1);
    let agent = format!(
        r#"def SkelRoot "Agent" {{
            def Skeleton "Bones" {{
                uniform token[] joints = ["hip"]
                uniform matrix4d[] bindTransforms = [((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))]
            }}
            {card} rel skel:skeleton = </Agent/Bones>
                int[] primvars:skel:jointIndices = [0]
                float[] primvars:skel:jointWeights = [1]
        }} }}"#
    );
    let member = |number: usize| {
        let height = number % 2 + 1;
        format!(
            r#"def "A{number}" (references = @agent.usda@</Agent>; instanceable = true; apiSchemas = ["SkelBindingAPI"]) {{ rel skel:animationSource = </Jump{number}> }}
            def SkelAnimation "Jump{number}" {{
                uniform token[] joints = ["hip"]
                float3[] translations.timeSamples = {{ 1: [(0, 0, 0)], 5: [(0, {height}, 0)] }}
            }}
            "#
        )
    };
    let members: String = (0..4).map(member).collect();
    let agent_file = format!("#usda 1.0\n{agent}");
    let shot = shot_of_stage(&members, "", &[("agent.usda", agent_file.as_bytes())]).unwrap();
    assert_eq!((shot.copies.len(), shot.models.len(), shot.models[0].asset.rig.clips.len()), (4, 1, 2));
    let tops: Vec<f32> = world_points(&shot, 5).chunks(4).map(|card| card[2].y).collect();
    assert_eq!(tops, [2.0, 3.0, 2.0, 3.0]);
}

/// The irradiance at the middle of a white, matte card at the origin.
fn irradiance(light: &str, frame: i32) -> f32 {
    let keys = "render = { size = [2, 2], spp = 256, bounces = 1 }
        camera = { position = [0, 0, 1], look_at = [0, 0, 0], orthographic = 0.01 }
        stage.edit = [{ path = '/Card', materials.'*' = { base_color = [1, 1, 1], specular = 0 } }]";
    let place =
        "double3 xformOp:translate = (0, 0, 10)\nuniform token[] xformOpOrder = [\"xformOp:translate\"]";
    let shot = shot_of_stage(&format!("{CARD} }}\ndef {light}\n{place} }}"), keys, &[]).unwrap();
    PI * mean(&render_frame(&Device::cpu(), &shot, Mode::Fast, frame)).y
}

#[test]
fn lights_have_the_units_of_usdlux() {
    for (kind, inputs, expected) in [
        ("DistantLight", "", 50_000.0 * PI * 0.265_f32.to_radians().sin().powi(2)),
        ("DistantLight", "float inputs:intensity = 3\nbool inputs:normalize = 1", 3.0),
        ("SphereLight", "float inputs:exposure = 3", 8.0 * PI * 0.25 / 100.0),
        (
            "SphereLight",
            "float intensity = 8\nbool normalize = 1\nfloat inputs:shaping:cone:angle = 20",
            0.02,
        ),
        ("RectLight", "float inputs:width = 0.2\ncolor3f inputs:color = (0, 5, 0)", 0.01),
        ("DiskLight", "float inputs:radius = 0.1", PI * 1e-4),
        ("DomeLight", "float inputs:intensity = 2\nbool inputs:enableColorTemperature = 1", 2.0 * PI),
    ] {
        assert_near(irradiance(&format!("{kind} \"L\" {{ {inputs}"), 1), expected, 0.01 * expected);
    }
    let visible_when = r#"RectLight "L" { float inputs:intensity.timeSamples = { 1: 100, 3: 300 }
        token visibility.timeSamples = { 1: "invisible", 2: "inherited" }"#;
    assert_eq!(irradiance(visible_when, 1), 0.0);
    assert_near(irradiance(visible_when, 2), 2.0, 0.02);
}

#[test]
fn the_settings_choose_a_camera_whose_lens_zooms() {
    let usd = format!(
        r#"(renderSettingsPrimPath = "/Settings")
        {CARD} }}
        def RenderSettings "Settings" {{
            rel camera = </Main>
            uniform int2 resolution = (200, 100)
        }}
        def Camera "Top" {{
            token projection = "orthographic"
            float horizontalAperture = 80
            float verticalAperture = 80
        }}
        def Camera "Main" {{
            float horizontalAperture = 0.36
            float verticalAperture = 0.24
            float focalLength.timeSamples = {{ 1: 0.18, 3: 0.54 }}
            float fStop = 2
            float focusDistance = 7
        }}"#
    );
    let shot = shot_of_stage(&usd, "", &[]).unwrap();
    let view = shot.view(shot.time_of(2));
    // By default, RenderSettings widen the film to the picture's shape and keep its height.
    assert!(view.half_extent.abs_diff_eq(DVec2::new(2.0, 1.0) / 3.0, 1e-6), "{}", view.half_extent);
    assert_eq!(view.focus_distance, 7.0);
    // The lens has zoomed to 36 mm, so f/2 is 18 mm across.
    assert!((view.lens_radius - 0.009).abs() < 1e-6, "{}", view.lens_radius);
    let top = shot_of_stage(&usd, "stage.camera = 'Top'", &[]).unwrap().view(0.0);
    assert!(top.lens == crate::scene::Lens::Orthographic && top.half_extent == DVec2::new(8.0, 4.0));
    assert!(
        shot_of_stage(&usd, "stage.camera = '/Mian'", &[]).err().unwrap().contains("did you mean `/Main`")
    );
}

fn leaf(file: &str) -> String {
    format!(
        r#"{CARD} def GeomSubset "Half" {{
            int[] indices = [1]
            rel material:binding = </Leaf>
        }} }}
        def Material "Leaf" {{
            token outputs:surface.connect = </Leaf/Surface.outputs:surface>
            def Shader "Surface" {{
                uniform token info:id = "UsdPreviewSurface"
                color3f inputs:emissiveColor.connect = </Leaf/Image.outputs:rgb>
                float inputs:opacity.connect = </Leaf/Image.outputs:a>
                float inputs:opacityThreshold = 0.5
            }}
            def Shader "Image" {{
                uniform token info:id = "UsdUVTexture"
                asset inputs:file = @{file}@
                token inputs:wrapS = "repeat"
                float2 inputs:st.connect = </Leaf/Shift.outputs:result>
            }}
            def Shader "Shift" {{
                uniform token info:id = "UsdTransform2d"
                float2 inputs:translation = (0.5, 0)
            }}
        }}"#
    )
}

#[test]
fn a_subset_has_its_own_material_whose_texture_starts_at_the_bottom() {
    let image = png(2, &[[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255], [0; 4]]);
    let keys = "render = { size = [4, 4], spp = 4, bounces = 0, filter = 'box', filter_width = 0.01, transparent = true }
        camera = { position = [0, 0, 1], look_at = [0, 0, 0], orthographic = 4 }";
    let shot = shot_of_stage(&leaf("leaf.png"), keys, &[("leaf.png", &image)]).unwrap();
    let material = &shot.models[0].asset.materials[1];
    assert!(
        material.alpha == Alpha::Mask { cutoff: 0.5 }
            && material.textures.iter().any(|&(map, _)| map == Map::BaseColor)
    );
    let pixels = render_frame(&Device::cpu(), &shot, Mode::Fast, 1).pixels;
    // The top left of the card shows the top right of the image, and its bottom right has no material.
    assert!(
        pixels[5].abs_diff_eq(Vec4::new(0.0, 1.0, 0.0, 1.0), 0.05) && pixels[10] == Vec4::W,
        "{pixels:?}"
    );
}

#[test]
fn solids_have_their_areas() {
    for (kind, area) in [
        ("Cube", 24.0),
        ("Sphere", 4.0 * PI),
        ("Cylinder", 6.0 * PI),
        ("Cone", PI * (1.0 + 5_f32.sqrt())),
        ("Capsule", 2.0 * PI),
        ("Plane", 4.0),
    ] {
        let shot = shot_of_stage(&format!("def {kind} \"A\" {{}}"), "", &[]).unwrap();
        assert_near(shot.models[0].asset.meshes[0].area() as f32, area, 0.005 * area);
    }
}

#[test]
fn what_is_missing_or_circular_is_refused_by_name() {
    let other: &[u8] = b"#usda 1.0\ndef \"B\" (references = @a.usda@</A>) {}";
    let instancer = |prototype: &str, index: i32| {
        format!(
            "def Cube \"C\" {{}}\ndef PointInstancer \"A\" {{ rel prototypes = <{prototype}>\nint[] protoIndices = [{index}]\npoint3f[] positions = [(0, 0, 0)] }}"
        )
    };
    for (usd, cause) in [
        (leaf("gone.png"), "gone.png"),
        ("(subLayers = [@gone.usda@])".into(), "gone.usda"),
        ("def \"A\" (references = @gone.usdc@) {}".into(), "gone.usdc"),
        ("def \"A\" (payload = @gone.usd@</B>) {}".into(), "gone.usd"),
        ("def \"A\" (references = @b.usda@</B>) {}".into(), "cycle"),
        ("(subLayers = [@a.usda@])".into(), "cycle"),
        (instancer("/A", 0), "cycle"),
        (instancer("/C", -1), "prototype -1"),
        (CARD.replace("2, 3]", "2, 9]") + "}", "/Card: a face uses vertex 9"),
        ("def \"A\" {".repeat(100_000), "256 levels"),
        ("(startTimeCode = 0\nendTimeCode = 1e7)".into(), "1000000 frames"),
    ] {
        let message =
            shot_of_stage(&usd, "", &[("b.usda", other)]).err().unwrap_or_else(|| panic!("{cause}"));
        assert!(message.contains(cause), "{cause}: {message}");
    }
}

#[test]
fn nested_instancers_past_the_limit_are_refused_before_they_are_made() {
    let level = |name: &str, prototype: &str| {
        let indices = ["0"; 5000].join(",");
        let points = ["(0, 0, 0)"; 5000].join(",");
        format!(
            "def PointInstancer \"{name}\" {{ rel prototypes = </{prototype}>\nint[] protoIndices = [{indices}]\npoint3f[] positions = [{points}] }}\n"
        )
    };
    let message =
        shot_of_stage(&(level("A", "B") + &level("B", "C") + "def Cube \"C\" {}"), "", &[]).err().unwrap();
    assert!(message.contains("25000000 copies"), "{message}");
}

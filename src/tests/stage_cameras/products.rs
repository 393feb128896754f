//! What RenderSettings and RenderProducts make of a camera's film.

use super::{FULL_FRAME, read, read_with_warnings, with_settings};
use crate::scene::{Lens, Scene, Size, Window};
use crate::tests::fixtures::shot_of_files;
use glam::DVec2;

/// The film that a 50 mm lens would need for the scene's view, in millimetres.
#[track_caller]
fn assert_covers(scene: &Scene, film: [f64; 2]) {
    let found = scene.view(0.0).half_extent * 2.0 * 50.0;
    assert!(found.abs_diff_eq(film.into(), 1e-4), "{found} is not {film:?}");
}

fn window(left: i32, top: i32, width: u32, height: u32) -> Window {
    Window { left, top, size: Size { width, height } }
}

#[test]
fn each_conform_policy_fits_the_film_to_a_wide_picture_and_to_a_square_one() {
    for (policy, wide, square) in [
        ("expandAperture", [48.0, 24.0], [36.0, 36.0]),
        ("cropAperture", [36.0, 18.0], [24.0, 24.0]),
        ("adjustApertureWidth", [48.0, 24.0], [24.0, 24.0]),
        ("adjustApertureHeight", [36.0, 18.0], [36.0, 36.0]),
        ("adjustPixelAspectRatio", [36.0, 24.0], [36.0, 24.0]),
    ] {
        let settings = format!(
            "uniform token aspectRatioConformPolicy = \"{policy}\"
            uniform int2 resolution = (40, 40)
            uniform float pixelAspectRatio = 2"
        );
        let usd = with_settings(FULL_FRAME, &settings);
        assert_covers(&read(&usd, ""), wide);
        assert_covers(&read(&usd, "render.size = [20, 40]"), square);
        let expected_pixels = if policy == "adjustPixelAspectRatio" { 1.5 } else { 2.0 };
        assert!((read(&usd, "").settings.pixel_aspect - expected_pixels).abs() < 1e-6, "{policy}");
    }
}

#[test]
fn settings_fall_back_on_the_schema_and_a_stage_without_any_fills_the_film() {
    let scene = read(&with_settings(FULL_FRAME, ""), "");
    assert_eq!(scene.settings.size, Size { width: 2048, height: 1080 });
    assert_covers(&scene, [24.0 * 2048.0 / 1080.0, 24.0]);

    let bare = format!("def Camera \"Main\" {{\n{FULL_FRAME}\n}}");
    assert_covers(&read(&bare, "render.size = [80, 40]"), [36.0, 18.0]);
    let squeezed = read(&bare, "render.pixel_aspect = 1.5");
    assert_eq!(squeezed.settings.size, Size { width: 1280, height: 1280 });
    assert_covers(&squeezed, [36.0, 24.0]);
}

const TWO_PRODUCTS: &str = r#"
    def Camera "Main" {
        double shutter:close = 0.5
        float fStop = 2
        float focusDistance = 7
    }
    def Camera "Top" {
        token projection = "orthographic"
        float horizontalAperture = 80
        float verticalAperture = 80
    }
    def Scope "Render" {
        def RenderSettings "Settings" {
            rel camera = </Main>
            rel products = [</Render/Beauty>, </Render/Plan>]
            uniform int2 resolution = (200, 100)
            uniform bool instantaneousShutter = true
        }
        def RenderProduct "Beauty" {
            uniform bool disableDepthOfField = true
            rel orderedVars = [</Render/Colour>, </Render/Wetness>]
        }
        def RenderProduct "Plan" {
            rel camera = </Top>
            uniform int2 resolution = (30, 60)
        }
        def RenderVar "Colour" {
            uniform string sourceName = "RGBA"
        }
        def RenderVar "Wetness" {
            uniform string sourceName = "wet"
        }
    }"#;

#[test]
fn a_product_has_its_settings_values_but_for_those_that_it_authors() {
    let (beauty, warnings) = read_with_warnings(TWO_PRODUCTS, "").unwrap();
    assert_eq!(beauty.settings.size, Size { width: 200, height: 100 });
    assert_eq!((beauty.settings.shutter, beauty.view(0.0).lens_radius), (0.0, 0.0));
    assert!(
        warnings.contains("/Render/Plan: left out: products") && warnings.contains("RenderVars Wetness (")
    );

    let (plan, warnings) = read_with_warnings(TWO_PRODUCTS, "render.product = 'Plan'").unwrap();
    let view = plan.view(0.0);
    assert_eq!((view.lens, view.half_extent, &*warnings), (Lens::Orthographic, DVec2::new(4.0, 8.0), ""));

    let through_main = read(TWO_PRODUCTS, "render.product = 'Plan'\nstage.camera = 'Main'");
    assert_eq!(through_main.view(0.0).lens_radius, 5.0 / 2.0 / 2.0);
    for (keys, suggestion) in
        [("render.product = '/Render/Pan'", "/Render/Plan"), ("stage.camera = '/Mian'", "/Main")]
    {
        let error = read_with_warnings(TWO_PRODUCTS, keys).err().unwrap();
        assert!(error.contains(&format!("did you mean `{suggestion}`")), "{error}");
    }
}

#[test]
fn several_settings_wait_to_be_chosen_and_a_missing_camera_is_named() {
    let usd = r#"def Camera "Main" {}
        def Scope "Render" {
            def RenderSettings "Draft" {
                uniform int2 resolution = (20, 10)
                rel camera = </Gone>
            }
            def RenderSettings "Final" {}
        }"#;
    let (scene, warnings) = read_with_warnings(usd, "").unwrap();
    assert!(scene.settings.size.width == 1280 && warnings.contains("/Render/Draft, /Render/Final"));
    let (scene, warnings) = read_with_warnings(usd, "render.product = 'Draft'").unwrap();
    assert!(
        scene.settings.size.width == 20 && warnings.contains("/Gone, which is missing, so /Main is used")
    );
}

#[test]
fn a_data_window_has_the_pixels_whose_centres_it_holds_until_the_shot_gives_its_own() {
    let settings =
        "uniform int2 resolution = (40, 20)\nuniform float4 dataWindowNDC = (-0.1, 0.26, 0.52, 1.5)";
    let usd = with_settings(FULL_FRAME, settings);
    let window_with = |keys: &str| read(&usd, keys).settings.window();
    // Its right edge is at 20.8, and its bottom at 14.8 from the top.
    assert_eq!(window_with(""), window(-4, -10, 25, 25));
    assert_eq!(window_with("render.size = [80, 40]"), window(-8, -20, 50, 50));
    assert_eq!(window_with("render.overscan = 0"), window(0, 0, 21, 15));
    assert_eq!(window_with("render.crop = [30, 1, 33, 5]"), window(30, 1, 3, 4));

    let vast = with_settings(FULL_FRAME, "uniform float4 dataWindowNDC = (0, 0, 1e30, 1)");
    assert!(
        read_with_warnings(&vast, "").err().unwrap().contains("`dataWindowNDC` reaches over 4096 pixels")
    );
}

#[test]
fn a_shutter_is_in_time_codes_and_gives_way_to_the_shots() {
    let usd = r#"(timeCodesPerSecond = 48
            framesPerSecond = 24)
        def Camera "Main" {
            double shutter:open = 0.25
            double shutter:close = 1.25
        }"#;
    let shutter = |keys: &str| {
        let settings = read(usd, keys).settings;
        [settings.shutter, settings.shutter_centre]
    };
    assert_eq!(shutter(""), [0.5, 0.375]);
    assert_eq!(shutter("render.shutter = 1"), [1.0, 0.0]);
    assert_eq!(shutter("camera = { position = [0, 0, 1], look_at = [0, 0, 0] }"), [0.0, 0.0]);
    assert_eq!(shutter("camera.file = 'a.usda'"), [0.5, 0.375]);
}

#[test]
fn every_value_of_a_lens_is_animated_and_in_metres() {
    let usd = r#"#usda 1.0
        (metersPerUnit = 0.01)
        def Camera "Main" {
            float horizontalAperture = 36
            float verticalAperture = 24
            float focalLength.timeSamples = { 1: 18, 3: 54 }
            float horizontalApertureOffset.timeSamples = { 1: 0, 3: 7.2 }
            float fStop.timeSamples = { 1: 1, 3: 3 }
            float focusDistance.timeSamples = { 1: 600, 3: 800 }
            float2 clippingRange.timeSamples = { 1: (10, 1000), 3: (30, 3000) }
            float exposure.timeSamples = { 1: 0, 3: 4 }
        }"#;
    let scene = shot_of_files(&[("a.usda", usd.as_bytes())]).unwrap();
    let view = scene.view(scene.time_of(2));
    let clipping = view.clipping.unwrap();
    let found = [
        view.half_extent.x,
        view.centre.x,
        view.lens_radius,
        view.focus_distance,
        clipping.near,
        clipping.far,
    ];
    for (found, expected) in found.into_iter().zip([0.5, 0.1, 0.009, 7.0, 0.2, 20.0]) {
        assert!((found / expected - 1.0).abs() < 1e-6, "{found} is not {expected}");
    }
    assert_eq!(scene.exposure_scale(2), 4.0);
}

#[test]
fn included_purposes_cost_a_warning_only_if_they_would_change_what_is_drawn() {
    let usd = with_settings(FULL_FRAME, r#"uniform token[] includedPurposes = ["default", "guide"]"#);
    let warnings_with = |purpose: &str| {
        let prim = format!(
            "def Xform \"Set\" {{\ndef Cube \"Box\" {{\nuniform token purpose = \"{purpose}\"\n}}\n}}"
        );
        read_with_warnings(&format!("{usd}{prim}"), "").unwrap().1
    };
    assert_eq!(warnings_with("proxy"), "");
    assert!(warnings_with("render").contains("`render` prims are always drawn"));
    assert!(warnings_with("guide").contains("`guide` prims are never drawn"));
}

#[test]
fn a_camera_in_an_instance_has_that_instances_path_and_place() {
    let rig = |name: &str, x: i32| {
        format!(
            r#"def Xform "{name}" (
                instanceable = true
                references = </Rig>
            ) {{
                double3 xformOp:translate = ({x}, 0, 0)
                uniform token[] xformOpOrder = ["xformOp:translate"]
            }}
            "#
        )
    };
    let usd = format!(
        "class Xform \"Rig\" {{\ndef Camera \"Eye\" {{}}\n}}\n{}{}",
        rig("Left", -1),
        rig("Right", 1)
    );
    assert_eq!(read(&usd, "stage.camera = '/Right/Eye'").view(0.0).camera_to_world.translation.x, 1.0);
}

//! The `camera` of a `[[stage.edit]]`.

use super::{FULL_FRAME, read, read_with_warnings, with_settings};
use glam::DVec2;

const SIZE: &str = "uniform int2 resolution = (36, 24)";

fn edit(keys: &str) -> String {
    format!("[[stage.edit]]\npath = '/Main'\ncamera = {{ {keys} }}")
}

#[test]
fn an_edit_changes_one_value_and_leaves_the_others_their_animation() {
    let camera = "float horizontalAperture = 0.36
        float verticalAperture = 0.24
        float focalLength.timeSamples = { 1: 0.18, 3: 0.72 }
        float focusDistance.timeSamples = { 1: 4, 3: 8 }
        float exposure = 1
        float exposure:iso = 400
        float2 clippingRange = (2, 50)";
    let usd = with_settings(camera, SIZE);
    let scene =
        read(&usd, &edit("f_stop = 4, exposure = -1, far = 90, film_offset = [3.6, 0], shutter = [0, 0.5]"));
    for (frame, millimetres, focus) in [(1, 18.0, 4.0), (3, 72.0, 8.0)] {
        let view = scene.view(scene.time_of(frame));
        assert!(view.half_extent.abs_diff_eq(DVec2::new(18.0, 12.0) / millimetres, 1e-6));
        assert!(view.centre.abs_diff_eq(DVec2::new(3.6, 0.0) / millimetres, 1e-6));
        assert!((view.lens_radius - millimetres / 4.0 / 2000.0).abs() < 1e-8);
        let clipping = view.clipping.unwrap();
        assert_eq!([view.focus_distance, clipping.near, clipping.far], [focus, 2.0, 90.0]);
    }
    assert_eq!(
        [scene.exposure_scale(1), scene.settings.shutter, scene.settings.shutter_centre],
        [2.0, 0.5, 0.25]
    );
    assert_eq!(read(&usd, &edit("clipping = false")).view(0.0).clipping.unwrap().near, 0.0);
}

#[test]
fn a_focal_length_is_in_millimetres_whichever_unit_the_file_has_used() {
    for (meters_per_unit, film_width) in
        [(1.0, 0.36), (1.0, 36.0), (0.01, 36.0), (0.01, 0.36), (0.001, 360.0)]
    {
        let usd = format!(
            "(metersPerUnit = {meters_per_unit})\ndef Camera \"Main\" {{\nfloat horizontalAperture = {film_width}\n}}"
        );
        let view = read(&usd, &edit("focal_length = 18, fit = 'width'")).view(0.0);
        assert!((view.half_extent.x - 1.0).abs() < 1e-6, "{meters_per_unit}, {film_width}");
    }
    let orthographic = with_settings("token projection = \"orthographic\"", SIZE);
    let view = read(&orthographic, &edit("film_back = [6, 4]")).view(0.0);
    assert!(view.half_extent.abs_diff_eq(DVec2::new(3.0, 2.0), 1e-9));
}

#[test]
fn an_edit_that_could_do_nothing_says_why() {
    let usd = with_settings(FULL_FRAME, SIZE);
    for (keys, words) in [
        (edit("f_stop = 2"), "needs a `focus_distance`"),
        (edit("far = 0.5"), "`near` is 1, which is not before `far`, 0.5"),
        (edit("shutter = [1, 0]"), "closes before it opens"),
        (edit("exposure = 1").replace("/Main", "/Mian"), "matches no camera; did you mean `/Main`"),
    ] {
        let error = read_with_warnings(&usd, &keys).err().unwrap();
        assert!(error.contains(words), "{error}");
    }
    let replaced =
        format!("camera = {{ position = [0, 0, 1], look_at = [0, 0, 0] }}\n{}", edit("exposure = 1"));
    assert!(read_with_warnings(&usd, &replaced).unwrap().1.contains("a camera that is not rendered from"));
}

//! Volumes in pictures: their density, their light and their motion.

use super::{CUBE, THIN, read};
use crate::device::Device;
use crate::output::FrameImage;
use crate::scene::Mode;
use crate::tests::fixtures::{assert_near, channel, mean, render_frames};

/// Renders a shot whose camera looks down -Z at the middle unit of the cube, in four columns.
fn frames(device: &Device, text: &str, files: &[(&str, &[u8])], frames: &[i32]) -> Vec<FrameImage> {
    let text = format!(
        "camera = {{ position = [0, 0, 9], look_at = [0, 0, 0], orthographic = 1 }}
        render.size = [4, 4]
        render.spp = 256
        render.filter = 'box'
        render.transparent = true
        {text}"
    );
    render_frames(device, &read(&text, files).unwrap().scene, Mode::Fast, frames)
}

fn picture(device: &Device, text: &str) -> FrameImage {
    frames(device, text, &[], &[1]).remove(0)
}

#[track_caller]
fn assert_optical_depth(image: &FrameImage, expected: f32) {
    assert_near(mean(image).w, 1.0 - (-expected).exp(), 0.008);
}

fn volumes_dim_light_by_beers_law(device: &Device) {
    for (volumes, depth) in [
        ("{ file = 'cube.vdb', density = 0.4 }", 0.8),
        ("{ file = 'thin.vdb', scale = [1, 1, 3] }", 1.5),
        ("{ file = 'thin.vdb', scale = [3, 1, 1], rotation = 90 }", 1.5),
        ("{ file = 'thin.vdb', position = [0, 0, 9] }", 0.25),
        ("{ file = 'thin.vdb', position = [0, 2, 0] }", 0.0),
        ("{ file = 'thin.vdb' }, { file = 'cube.vdb', density = 0.3, position = [0, 0, 0.5] }", 1.1),
        ("{ file = 'kinds.vdb', grid = 'smoke[1]', density = 0.5 }", 1.0),
    ] {
        assert_optical_depth(&picture(device, &format!("volume = [{volumes}]")), depth);
    }

    // Each of these files has another compression.
    let files: [(&str, &[u8]); 2] = [
        ("zip.vdb", include_bytes!("../../../tests/data/volumes/zip.vdb")),
        ("masked.vdb", include_bytes!("../../../tests/data/volumes/masked.vdb")),
    ];
    for keys in ["file = 'cube.vdb', grid = 'ramp'", "file = 'zip.vdb'", "file = 'masked.vdb'"] {
        let ramp = frames(device, &format!("volume = [{{ {keys} }}]"), &files, &[1]).remove(0);
        for column in 0..4 {
            let alpha = (0..4).map(|row| ramp.pixels[4 * row + column].w).sum::<f32>() / 4.0;
            let density = 0.3125 + 0.125 * column as f32;
            assert_near(alpha, 1.0 - (-2.0 * density).exp(), 0.015);
        }
    }
}

fn a_white_cloud_neither_makes_nor_loses_light(device: &Device) {
    let text = "environment.color = [1, 1, 1]
        render.bounces = 1000
        volume = [
            { file = 'cube.vdb', grid = 'ramp', density = 6, albedo = [1, 1, 1], anisotropy = 0.5 },
            { file = 'thin.vdb', albedo = [1, 1, 1], position = [0, 0, 1] },
        ]";
    let found = mean(&picture(device, text));
    assert_near(found.x, found.w, 0.03);
    assert!(found.w > 0.98);
}

fn a_volumes_glow_is_dimmed_by_its_own_density(device: &Device) {
    let glowing = |keys: &str| {
        let text = format!(
            "render.aov = ['splits']\nvolume = [{{ file = 'cube.vdb', albedo = [0, 0, 0], {keys} }}]"
        );
        picture(device, &text)
    };
    let clear = glowing("density = 0, emission = [3, 2, 1]");
    assert_near(mean(&clear).x, 6.0, 0.02);
    assert_eq!(mean(&clear).w, 0.0);
    let smoky = glowing("density = 0.7, emission = [3, 2, 1]");
    assert_near(mean(&smoky).y, 2.0 * (1.0 - (-1.4_f32).exp()) / 0.7, 0.03);
    assert_near(channel(&smoky, "volume_emission.G")[0], smoky.pixels[0].y, 1e-4);

    // By Stefan and Boltzmann's law, twice the temperature is 16 times the light. By Wien's, it is less red.
    let [cool, hot] =
        [1500, 3000].map(|kelvins| mean(&glowing(&format!("density = 0, temperature = {kelvins}"))));
    let luminance = |color: glam::Vec4| color.truncate().dot(glam::Vec3::new(0.2126, 0.7152, 0.0722));
    assert_near(luminance(hot) / luminance(cool), 16.0, 0.8);
    assert!(cool.y / cool.x < 0.2 && hot.y / hot.x > 0.4, "{cool} and {hot}");
}

fn a_moving_volume_is_blurred(device: &Device) {
    // The cube is two units wide and goes eight while the shutter is open, so each pixel has it for a quarter of that.
    let text = "render.shutter = 1
        volume = [{ file = 'cube.vdb', key = [{ frame = 0, position = [-8, 0, 0] }, { frame = 2, position = [8, 0, 0] }] }]";
    assert_near(mean(&picture(device, text)).w, 0.25 * (1.0 - (-2.0_f32).exp()), 0.015);
}

fn each_frame_has_its_own_file_of_a_sequence(device: &Device) {
    let files = [("a.0011.vdb", THIN), ("a.0012.vdb", CUBE), ("a.0013.vdb", THIN)];
    let text = "render.shutter = 0.5\nvolume = [{ file = 'a.####.vdb', frame_offset = 10, density = 0.5 }]";
    let images = frames(device, text, &files, &[2, -5, 3, 2, 1, 40]);
    for (image, depth) in images.iter().zip([1.0, 0.25, 0.25, 1.0, 0.25, 0.25]) {
        assert_optical_depth(image, depth);
    }
}

fn a_stages_volume_has_its_fields_in_time_and_in_its_units(device: &Device) {
    let stage = r#"#usda 1.0
        (
            metersPerUnit = 0.5
            upAxis = "Y"
            startTimeCode = 1
            endTimeCode = 2
        )
        def Volume "Smoke" {
            double3 xformOp:scale = (2, 2, 2)
            uniform token[] xformOpOrder = ["xformOp:scale"]
            rel field:density = </Smoke/Density>
            rel field:heat = </Smoke/Heat>
            def OpenVDBAsset "Density" {
                asset filePath.timeSamples = { 1: @thin.vdb@, 2: @cube.vdb@ }
                token fieldName = "density"
            }
            def OpenVDBAsset "Heat" {
                asset filePath = @cube.vdb@
                token fieldName = "ramp"
            }
        }"#;
    let files = [("a.usda", stage.as_bytes())];
    // A ray goes through four of the stage's units.
    let images = frames(device, "stage.file = 'a.usda'", &files, &[1, 2]);
    assert_optical_depth(&images[0], 1.0);
    assert_optical_depth(&images[1], 4.0);

    let edit = "{ path = '/Smoke', volume = { density = 0, emission = [1, 1, 1], emission_grid = 'heat' } }";
    let glow = frames(device, &format!("stage = {{ file = 'a.usda', edit = [{edit}] }}"), &files, &[1]);
    assert_near(mean(&glow[0]).x, 2.0, 0.02);
}

on_each_device!(
    volumes_dim_light_by_beers_law,
    a_white_cloud_neither_makes_nor_loses_light,
    a_volumes_glow_is_dimmed_by_its_own_density,
    a_moving_volume_is_blurred,
    each_frame_has_its_own_file_of_a_sequence,
    a_stages_volume_has_its_fields_in_time_and_in_its_units,
);

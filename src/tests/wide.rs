//! Fisheye and panoramic cameras.

use super::fixtures::{assert_near, ball, channel, emissive, mean, picture};
use crate::device::Device;
use glam::Vec2;
use std::f32::consts::PI;

fn a_wide_lens_puts_a_marker_at_its_angle(device: &Device) {
    // It is 135 degrees to the right in the first, 30 up in the second, and 60 down in the third.
    for (lens, position, pixel) in [
        ("panorama = true", [1.0, 0.0, 1.0], [112.0, 32.0]),
        ("panorama = true", [0.0, 1.0, -3_f32.sqrt()], [64.0, 32.0 - 64.0 / 6.0]),
        ("fisheye = 180", [0.0, -3_f32.sqrt(), -1.0], [64.0, 32.0 + 64.0 / 3.0]),
        ("fisheye = 360", [1.0, 0.0, 1.0], [64.0 + 24.0, 32.0]),
    ] {
        let text = format!(
            "render = {{ size = [128, 64], spp = 64, bounces = 0, aov = ['depth'] }}
            camera = {{ position = [0, 0, 0], look_at = [0, 0, -1], {lens} }}
            place = [{{ asset = 'marker', position = {position:?}, scale = 0.13 }}]"
        );
        let image = picture(device, &text, &[("marker", ball(2000, emissive()))]);
        let mut weighted_sum = Vec2::ZERO;
        let mut total = 0.0;
        for (i, color) in image.pixels.iter().enumerate() {
            let pixel_centre = Vec2::new((i % 128) as f32, (i / 128) as f32) + 0.5;
            weighted_sum += pixel_centre * color.x;
            total += color.x;
        }
        let centre = weighted_sum / total;
        assert!(centre.distance(pixel.into()) < 0.1, "{lens}: {centre}");
        let depth = channel(&image, "Z")[pixel[1] as usize * 128 + pixel[0] as usize];
        assert_near(depth, glam::Vec3::from(position).length() - 0.1, 0.05);
    }
}

fn a_fisheye_is_clear_outside_its_circle(device: &Device) {
    let text = "render = { size = [64, 32], spp = 16, aov = ['depth'] }
        camera = { position = [0, 0, 0], look_at = [0, 0, -1], fisheye = 200 }
        environment.color = [1, 1, 1]
        place = [{ asset = 'dome' }]";
    let image = picture(device, text, &[("dome", ball(500, emissive()))]);
    assert!(
        mean(&image).abs_diff_eq([PI / 8.0; 4].into(), 0.005) && channel(&image, "Z")[0] == 1e10,
        "{}",
        mean(&image)
    );
}

fn a_panoramas_motion_goes_the_short_way_round(device: &Device) {
    let text = "render = { size = [64, 32], spp = 1, aov = ['motion'] }
        camera = { position = [0, 0, 0], panorama = true, key = [{ frame = 1, look_at = [0, 0, -1] }, { frame = 2, look_at = [-1, 0, -1] }] }";
    let image = picture(device, text, &[]);
    assert!(channel(&image, "forward.u").iter().all(|shift| (shift - 8.0).abs() < 1e-3));
}

on_each_device!(
    a_wide_lens_puts_a_marker_at_its_angle,
    a_fisheye_is_clear_outside_its_circle,
    a_panoramas_motion_goes_the_short_way_round,
);

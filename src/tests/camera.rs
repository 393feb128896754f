//! The lens, the pixel filter and the window.

use super::fixtures::{assert_near, ball, card, channel, emissive, matte, picture, square};
use crate::device::Device;
use crate::output::FrameImage;
use glam::Vec3;

/// The standard deviation of the blur of an edge that runs down one row.
fn softness(image: &FrameImage) -> f32 {
    // The step from each pixel to the next, with its column.
    let steps = || {
        let differences = image.pixels.windows(2).map(|pair| pair[1].x - pair[0].x);
        (0_u8..).map(f32::from).zip(differences)
    };
    let centre: f32 = steps().map(|(x, step)| x * step).sum();
    steps().map(|(x, step)| (x - centre).powi(2) * step).sum::<f32>().sqrt()
}

fn a_lens_blurs_by_its_circle_of_confusion(device: &Device) {
    let edge = |depth: f32, lens: &str| {
        let text = format!("render = {{ size = [72, 1], spp = 2048, filter = 'box' }}\nplace = [{{ asset = 'card' }}]
            camera = {{ position = [0, 0, 0], look_at = [0, 0, -1], focal_length = 100, film_back = 3.6, {lens} }}");
        let card = card(Vec3::new(1.0, 0.0, -depth), Vec3::X, Vec3::Y, emissive());
        softness(&picture(device, &text, &[("card", card)]))
    };
    // A 25 mm pupil, over pixels of 0.5 milliradians. An even disc's deviation is a quarter of its width.
    assert_near(edge(2.0, "f_stop = 4"), 25.0 / 4.0, 0.15);
    assert_near(edge(1.0, "aperture = 0.025, focus_distance = 2"), 25.0 / 4.0, 0.15);
    assert_near(edge(1.0, "f_stop = 4"), 0.0, 0.1);
}

fn each_filter_spreads_an_edge_by_its_own_deviation(device: &Device) {
    for (filter, deviation) in
        [("'box'", 12.0 / 12.0_f32.sqrt()), ("'gaussian'", 1.90), ("'blackman-harris'", 1.67)]
    {
        let text = format!(
            "render = {{ size = [24, 1], spp = 1024, filter = {filter}, filter_width = 12 }}
            camera = {{ position = [0, 0, 9], look_at = [0, 0, 0], orthographic = 1 }}
            place = [{{ asset = 'card', position = [50, 0, 0], scale = 50 }}]"
        );
        let image = picture(device, &text, &[("card", square(emissive()))]);
        // Measuring in whole pixels adds a twelfth to the variance.
        let variance = softness(&image).powi(2) - 1.0 / 12.0;
        assert_near(variance.sqrt(), deviation, 0.05);
    }
}

fn a_crop_with_overscan_has_the_full_renders_pixels(device: &Device) {
    let render_window = |window: &str| {
        let text = format!("render = {{ size = [32, 20], spp = 48, noise = 0.03, shutter = 0.5, aov = ['depth', 'motion'], {window} }}
            camera = {{ position = [0, 0, 3], look_at = [0, 0, 0], aperture = 0.1 }}
            light = [{{ type = 'sun', direction = [1, -1, -1] }}]
            place = [{{ asset = 'ball', scale = [2, 1, 1], wind = {{ strength = 0.2 }} }}]");
        picture(device, &text, &[("ball", ball(2_000, matte(0.8)))])
    };
    let full = render_window("overscan = 0");
    let wide = render_window("overscan = 3");
    let crop = render_window("overscan = 3, crop = [0, 6, 9, 11]");
    assert_eq!((wide.size, crop.size), ([38, 26].try_into().unwrap(), [15, 11].try_into().unwrap()));
    let at = |image: &FrameImage, x: usize, y: usize| {
        let index = y * image.size.width as usize + x;
        (image.pixels[index], channel(image, "Z")[index], channel(image, "forward.u")[index])
    };
    assert!((0..32 * 20).all(|i| at(&full, i % 32, i / 32) == at(&wide, i % 32 + 3, i / 32 + 3)));
    assert!((0..15 * 11).all(|i| at(&crop, i % 15, i / 15) == at(&wide, i % 15, i / 15 + 6)));
    let (beauty, ..) = at(&crop, 2, 7);
    assert!(beauty.x > 0.0);
}

on_each_device!(
    a_lens_blurs_by_its_circle_of_confusion,
    each_filter_spreads_an_edge_by_its_own_deviation,
    a_crop_with_overscan_has_the_full_renders_pixels,
);

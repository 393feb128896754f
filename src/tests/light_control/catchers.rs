//! The `shadow` pass.

use crate::asset::Material;
use crate::device::Device;
use crate::output::FrameImage;
use crate::scene::{Mode, Scene};
use crate::tests::fixtures::{assert_near, channel, floor, matte, mean, render, render_frames, shot, square};
use glam::Vec3;

/// A grey floor beside a wall, under a blue sky and a red sun. The camera sees only the origin.
fn yard(sun: &str, wall: Material, floor_keys: &str) -> Scene {
    let text = format!(
        "render = {{ size = [4, 4], spp = 512, transparent = true, aov = ['shadow'] }}
        camera = {{ position = [0, 0.01, 0.01], look_at = [0, 0, 0], orthographic = 1e-4 }}
        environment.color = [0.1, 0.2, 0.4]
        light = [{{ type = 'sun', direction = {sun}, color = [1, 0.6, 0.2], intensity = 3 }}]
        place = [{{ asset = 'floor', scale = 20{floor_keys} }}, {{ asset = 'wall', position = [0, 1, -0.5] }}]"
    );
    shot(&text, &[("floor", floor(matte(0.5))), ("wall", square(wall))])
}

const CATCHER: &str = ", shadow_catcher = true";
const BEHIND_THE_WALL: &str = "[0, -1, 1]";

fn mean_shadow(image: &FrameImage) -> Vec3 {
    image.layer("shadow").unwrap().iter().sum::<Vec3>() / image.pixels.len() as f32
}

fn a_plate_times_the_shadow_is_the_floor_as_it_is_truly_lit(device: &Device) {
    let green = Material { base_color: Vec3::new(0.1, 0.9, 0.1).extend(1.0), ..matte(0.0) };
    // The floor is in the wall's shadow, and then in the light that the wall bounces.
    for (sun, wall, is_brighter) in [(BEHIND_THE_WALL, matte(0.0), false), ("[0, -0.3, -1]", green, true)] {
        let real = yard(sun, wall.clone(), "");
        let mut plate = real.clone();
        plate.copies.to_mut().pop();
        let [real, plate] = [real, plate].map(|shot| mean(&render(device, &shot, Mode::Fast)).truncate());

        let image = render(device, &yard(sun, wall, CATCHER), Mode::Fast);
        let shadow = mean_shadow(&image);
        assert!((1.0 - shadow).abs_diff_eq(real / plate, 0.02), "{shadow}, with {real} of {plate}");
        assert_eq!(shadow.y < 0.0, is_brighter);
        assert_eq!(mean(&image).truncate(), Vec3::ZERO);
        assert_near(channel(&image, "shadow.A")[0], 0.0, 0.0);
    }
}

fn a_still_shadow_is_the_same_in_every_frame(device: &Device) {
    let mut shot = yard(BEHIND_THE_WALL, matte(0.5), CATCHER);
    shot.settings.samples = 16;
    let frames = render_frames(device, &shot, Mode::Fast, &[1, 2]);
    let [first, second] = [0, 1].map(|index| frames[index].layer("shadow").unwrap());
    assert!(first.iter().any(|pixel| pixel.distance(first[0]) > 1e-3), "it has noise");
    assert!(first.iter().zip(second).all(|(first, second)| first.abs_diff_eq(second, 1e-3)));
}

on_each_device!(
    a_plate_times_the_shadow_is_the_floor_as_it_is_truly_lit,
    a_still_shadow_is_the_same_in_every_frame
);

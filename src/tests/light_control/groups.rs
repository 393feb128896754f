//! The `lights` pass.

use crate::asset::Material;
use crate::device::Device;
use crate::output::FrameImage;
use crate::renderer::denoise::light_layers;
use crate::scene::Mode;
use crate::tests::fixtures::{ball, floor, matte, mean, picture, render};
use crate::tests::media;
use glam::Vec3;

/// Checks that a frame's splits add up to its beauty, and so do its groups.
#[track_caller]
fn assert_layers_add_up(image: &FrameImage) {
    for names in light_layers(image) {
        let layers = Vec::from_iter(names.iter().map(|name| image.layer(name).unwrap()));
        for (index, pixel) in image.pixels.iter().enumerate() {
            let sum: Vec3 = layers.iter().map(|layer| layer[index]).sum();
            assert!(sum.abs_diff_eq(pixel.truncate(), 1e-4 * (1.0 + pixel.max_element())), "{names:?}");
        }
    }
}

fn each_group_has_the_light_of_its_own_lamps(device: &Device) {
    let names = ["light_sky", "light_key", "light_fill", "light_other", "light_emission"];
    let lit_by = |on: [bool; 5], aov: &str| {
        let [sky, key, fill, other, glow] = on.map(|is_on| f32::from(u8::from(is_on)));
        let text = format!(
            "render = {{ size = [16, 16], spp = 128, aov = [{aov}] }}
            camera = {{ position = [0, 1, 5], look_at = [0, 0, 0] }}
            environment = {{ color = [0.2, 0.3, 0.5], intensity = {sky} }}
            light = [
                {{ type = 'sun', direction = [1, -1, -1], angle = 9, intensity = {key}, group = 'key' }},
                {{ type = 'sphere', position = [2, 1, 1], radius = 0.3, intensity = {fill}, group = 'fill' }},
                {{ type = 'point', position = [-2, 1, 1], intensity = {fill}, group = 'fill' }},
                {{ type = 'rectangle', position = [0, 3, 0], direction = [0, -1, 0], size = [1, 1], color = [8, 8, 8], intensity = {other} }},
            ]
            place = [{{ asset = 'ball', wind.strength = 0 }}, {{ asset = 'floor', position = [0, -1.1, 0], scale = 3 }}]"
        );
        let glowing = Material { emission: Vec3::splat(0.1 * glow), ..matte(0.7) };
        picture(device, &text, &[("ball", ball(300, glowing)), ("floor", floor(matte(0.5)))])
    };
    let all = lit_by([true; 5], "'lights', 'splits'");
    assert_layers_add_up(&all);
    assert!(all.pixels == lit_by([true; 5], "").pixels, "the pass changes nothing in the beauty");
    for (index, name) in names.into_iter().enumerate() {
        let in_pass = all.layer(name).unwrap().iter().sum::<Vec3>() / all.pixels.len() as f32;
        let alone = mean(&lit_by(std::array::from_fn(|other| other == index), "")).truncate();
        assert!((in_pass / alone).abs_diff_eq(Vec3::ONE, 0.04), "{name}: {in_pass}, and alone {alone}");
    }
}

fn groups_and_splits_add_up_with_media_catchers_and_blur(device: &Device) {
    let text = "render = { size = [16, 12], spp = 8, shutter = 0.5, film_exposure = 1, clamp_indirect = 2, aov = ['lights', 'splits'] }
        camera = { position = [0, 2, 8], look_at = [0, 1, 0] }
        environment.daylight.elevation = 30
        atmosphere = { density = 0.05, falloff = 3, patchiness = 0.5, aerial = 100 }
        volume = [{ file = 'cube.vdb', position = [2, 1, 0], temperature = 1500 }]
        assets.ground = { builtin = 'ground', triangles = 2 }
        assets.ball = { builtin = 'sphere', triangles = 200 }
        place = [{ asset = 'ground', shadow_catcher = true }, { asset = 'ball', position = [-1, 1, 0], wind.strength = 0.2 }]";
    let image = render(device, &media::read(text, &[]).unwrap().scene, Mode::Fast);
    assert_layers_add_up(&image);
    for name in
        ["light_sun", "light_sky", "light_emission", "volume_direct", "volume_indirect", "volume_emission"]
    {
        assert!(image.layer(name).unwrap().iter().any(|color| color.x > 1e-3), "{name}");
    }
}

on_each_device!(
    each_group_has_the_light_of_its_own_lamps,
    groups_and_splits_add_up_with_media_catchers_and_blur
);

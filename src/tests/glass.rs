//! Surfaces that light passes through, and their overlap at seams.

use super::fixtures::{
    ALL_MODES, assert_near, ball, card, emissive, materials_of_each_lobe, matte, mean, picture, render, shot,
    square,
};
use crate::asset::{Asset, Material, Mesh};
use crate::device::Device;
use crate::prepare::TraceOptions;
use crate::scene::Mode;
use glam::{DAffine3, DVec3, Vec3};
use std::f32::consts::PI;

/// The widest overlap covers most of a surface twice.
const TRACE_OPTIONS: [TraceOptions; 3] = [
    TraceOptions { mode: Mode::Fast, epsilon: Some(0.125) },
    TraceOptions { mode: Mode::Fast, epsilon: None },
    TraceOptions { mode: Mode::Strict, epsilon: None },
];

fn glass() -> Material {
    Material { transmission: 1.0, solid: true, ..Material::dielectric("glass", Vec3::ONE, 0.0) }
}

/// A slab of just two faces, which look outwards.
fn slab(thickness: f64, material: Material) -> Asset {
    let face = square(glass());
    let front = DAffine3::from_translation(DVec3::Z * thickness / 2.0);
    let mirror = DAffine3::from_scale(DVec3::new(1.0, 1.0, -1.0));
    let back = DAffine3::from_translation(DVec3::Z * -thickness / 2.0) * mirror;
    let mut mesh = Mesh::default();
    mesh.append(&face.meshes[0], front);
    mesh.append(&face.meshes[0], back);
    Asset::of_mesh(mesh, vec![material])
}

fn caged_glass_refracts_once_at_each_surface(device: &Device) {
    // With two bounces, only light that refracts just once at each face gets through.
    let text = "
        render = { size = [24, 24], spp = 64, bounces = 2 }
        camera = { position = [0, 0, 9], look_at = [0, 0, 0], orthographic = 1.2 }
        place = [{ asset = 'slab', wind = { strength = 0.1, direction = [1, 0, 1] } }, { asset = 'lamp', position = [0, 0, -2], scale = 3 }]";
    for thickness in [0.5, 0.004] {
        let shot = shot(text, &[("slab", slab(thickness, glass())), ("lamp", square(emissive()))]);
        // An overlap as thick as the glass would cross its other face.
        for options in TRACE_OPTIONS.into_iter().skip(usize::from(thickness < 0.1)) {
            let image = render(device, &shot, options);
            assert_near(mean(&image).x, 0.96 * 0.96, 0.004);
        }
    }
}

fn a_backlit_caged_leaf_shows_no_seams(device: &Device) {
    let text = "
        render = { size = [48, 48], spp = 4, bounces = 1 }
        camera = { position = [0, 0, 9], look_at = [0, 0, 0], orthographic = 1.2 }
        light = [{ type = 'sun', direction = [0, 0, 1], angle = 0 }]
        place = [{ asset = 'leaf', wind = { strength = 0.05, direction = [1, 0, 1] } }]";
    let shot = shot(text, &[("leaf", square(Material { translucency: 0.5, ..matte(0.2) }))]);
    for options in TRACE_OPTIONS {
        let image = render(device, &shot, options);
        image.pixels.iter().for_each(|pixel| assert_near(pixel.x, 0.5 / PI, 0.002));
    }
}

fn glass_absorbs_by_beers_law_in_a_mirrored_copy_too(device: &Device) {
    let tinted =
        Material { attenuation_color: Vec3::new(0.8, 0.5, 0.1), attenuation_distance: Some(0.25), ..glass() };
    let places =
        ["scale = [1, 1, -1]", "scale = [-1, 1, 1], wind = { strength = 0 }", "wind = { strength = 0 }"];
    for (mode, place) in ALL_MODES.into_iter().zip(places) {
        let text = format!(
            "render = {{ size = [8, 8], spp = 512, bounces = 2 }}
            camera = {{ position = [0, 0, 9], look_at = [0, 0, 0], fov = 1 }}
            place = [{{ asset = 'slab', {place} }}, {{ asset = 'lamp', position = [0, 0, -2] }}]"
        );
        let shot = shot(&text, &[("slab", slab(0.5, tinted.clone())), ("lamp", square(emissive()))]);
        let found = mean(&render(device, &shot, mode));
        // The slab is two attenuation distances thick, and each face passes 96% of the light.
        let expected = Vec3::new(0.64, 0.25, 0.01) * 0.9216;
        assert!(found.truncate().abs_diff_eq(expected, 0.003), "{found}");
    }
}

fn a_slanting_slab_shifts_an_edge_by_snells_law(device: &Device) {
    let text = "
        render = { size = [64, 1], spp = 256, bounces = 2, filter = 'box' }
        camera = { position = [0, 0, 9], look_at = [0, 0, 0], orthographic = 0.015625 }
        place = [{ asset = 'slab', rotation = 45, scale = [2, 2, 1] }, { asset = 'lamp' }]";
    let lamp = card(Vec3::new(1.0, 0.0, -4.0), Vec3::X, Vec3::Y, emissive());
    let image = picture(device, text, &[("slab", slab(0.5, glass())), ("lamp", lamp)]);
    let refracted_angle = (0.5_f32.sqrt() / 1.5).asin();
    let shift = 0.5 * (PI / 4.0 - refracted_angle).sin() / refracted_angle.cos();
    let plateau = image.pixels[48..].iter().map(|pixel| pixel.x).sum::<f32>() / 16.0;
    assert_near(mean(&image).x / plateau, 0.5 - shift, 0.004);
}

fn every_white_material_vanishes_in_a_furnace(device: &Device) {
    let text = "
        render = { size = [16, 16], spp = 64, bounces = 200 }
        camera = { position = [0, 0, 5], look_at = [0, 0, 0], fov = 20 }
        environment.color = [1, 1, 1]
        place = [{ asset = 'ball', wind = { strength = 0.2 } }]";
    let mut shot = shot(text, &[("ball", ball(5_000, matte(1.0)))]);
    for (name, material) in
        [0.0, 0.6].into_iter().flat_map(|roughness| materials_of_each_lobe(Vec3::ONE, roughness))
    {
        shot.models[0].asset.materials = vec![material];
        let found = mean(&render(device, &shot, Mode::Fast)).x;
        assert!((found - 1.0).abs() < 0.015, "{name}: {found}");
    }
}

on_each_device!(
    caged_glass_refracts_once_at_each_surface,
    a_backlit_caged_leaf_shows_no_seams,
    glass_absorbs_by_beers_law_in_a_mirrored_copy_too,
    a_slanting_slab_shifts_an_edge_by_snells_law,
    every_white_material_vanishes_in_a_furnace,
);

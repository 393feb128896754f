//! Lights with an area, many lights, daylight, and the limits on a path.

use super::fixtures::{
    ALL_MODES, animated, assert_near, ball, channel, difference, emissive, floor, materials_of_each_lobe,
    matte, mean, picture, render, render_frames, shot, square,
};
use crate::asset::{Asset, Material, Mesh, Property};
use crate::device::Device;
use crate::import::EnvironmentMap;
use crate::layout::{STRATEGY_BSDF, STRATEGY_LIGHTS, STRATEGY_MIS};
use crate::output::FrameImage;
use crate::scene::{Mode, Scene};
use glam::{DAffine3, DVec3, Vec3, Vec4};
use std::f32::consts::PI;

/// The middle of a floor, seen from just above it.
const ON_FLOOR: &str = "
    render = { size = [8, 8], spp = 256, bounces = 1 }
    camera = { position = [0, 0.5, 0], look_at = [0, 0, 0], fov = 0.1 }\n";

/// The irradiance under the middle of a square of radiance one, at half its width.
const UNDER_SQUARE: f32 = 1.740_84;

/// The mean red of each of the picture's quarters.
fn quarters(image: &FrameImage) -> [f32; 4] {
    let side = image.size.width as usize;
    let mut sums = [0.0; 4];
    for (i, pixel) in image.pixels.iter().enumerate() {
        let (column, row) = (i % side, i / side);
        let quarter = 2 * (row * 2 / side) + column * 2 / side;
        sums[quarter] += pixel.x;
    }
    sums.map(|sum| 4.0 * sum / image.pixels.len() as f32)
}

/// The mean red of each quarter of a picture of 16 by 16 pixels, and the variance of that mean.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Estimate {
    means: [f32; 4],
    variances: [f32; 4],
}

impl Estimate {
    fn of(image: FrameImage) -> Self {
        let means = quarters(&image);
        // A quarter's mean is over 64 pixels.
        let pixels =
            channel(&image, "variance.R").iter().map(|&variance| Vec4::X * variance / 64.0).collect();
        Self { means, variances: quarters(&FrameImage { pixels, ..image }) }
    }
}

/// A grey environment map of 8 by 4 texels, whose radiance counts up from zero and starts again at `period`.
fn striped_sky(period: u32) -> EnvironmentMap {
    EnvironmentMap { width: 8, texels: (0..32).map(|i| Vec3::splat((i % period) as f32)).collect() }
}

/// Lights a unit apart, in rows over a floor: as lamps, or as the triangles of one mesh.
fn under_lights(columns: usize, rows: usize, as_mesh: bool) -> Scene {
    let mut text = String::from(
        "render = { size = [32, 32], spp = 8, bounces = 1, filter_width = 0.01 }
        camera = { position = [0, 0.3, 0], look_at = [0, 0, 0], orthographic = 2 }
        [[place]]\nasset = 'floor'\n",
    );
    let mut bulbs = Mesh::default();
    for i in 0..columns * rows {
        let x = (i % columns) as f64 - (columns / 2) as f64;
        let z = (i / columns) as f64 - (rows / 2) as f64;
        let place = DVec3::new(x, 0.5, z);
        bulbs.append(
            &floor(emissive()).meshes[0],
            DAffine3::from_translation(place) * DAffine3::from_scale(DVec3::splat(0.02)),
        );
        if !as_mesh {
            text += &format!("[[light]]\ntype = 'sphere'\nradius = 0.02\nposition = {place}\n");
        }
    }
    if as_mesh {
        text += "[[place]]\nasset = 'bulbs'";
    }
    shot(&text, &[("floor", floor(matte(0.5))), ("bulbs", Asset::of_mesh(bulbs, vec![emissive()]))])
}

fn area_lights_light_a_floor_as_the_formulas_say(device: &Device) {
    for (light, irradiance) in [
        ("type = 'sphere', position = [3, 4, 0], radius = 2, intensity = 50", 1.6),
        (
            "type = 'rectangle', position = [0, 1, 0], direction = [0, -1, 0], size = [2, 2], intensity = 4",
            UNDER_SQUARE,
        ),
        (
            "type = 'rectangle', position = [0, 1, 0], direction = [0, 1, 0], size = [2, 2], intensity = 4",
            0.0,
        ),
    ] {
        let text = format!("{ON_FLOOR}place = [{{ asset = 'floor' }}]\nlight = [{{ {light} }}]");
        let image = picture(device, &text, &[("floor", floor(matte(1.0)))]);
        assert_near(mean(&image).x * PI, irradiance, 0.005);
    }
}

fn an_emissive_mesh_lights_from_where_its_cage_has_taken_it(device: &Device) {
    let positions = [Vec4::new(30.0, 9.0, 0.0, 0.0), Vec4::Y, Vec4::Y];
    let mut lamp = animated(floor(emissive()), Property::Translation, &positions, 2.0);
    lamp.bind_parts();
    let text = format!("fps = 1{ON_FLOOR}place = [{{ asset = 'floor' }}, {{ asset = 'lamp' }}]");
    let shot = shot(&text, &[("floor", floor(matte(1.0))), ("lamp", lamp)]);
    for mode in ALL_MODES {
        let images = render_frames(device, &shot, mode, &[1, 2]);
        // From afar it gives its area, times both cosines, over the distance squared.
        assert_near(mean(&images[0]).x * PI, 4.0 * 81.0 / 981.0 / 981.0, 1e-5);
        assert_near(mean(&images[1]).x * PI, UNDER_SQUARE, 0.008);
    }
}

fn a_leaf_seen_at_a_slant_passes_on_the_light_of_an_emissive_mesh(device: &Device) {
    let text = "
        render = { size = [8, 8], spp = 256, bounces = 1 }
        camera = { position = [0, 0.3, 3], look_at = [0, 0, 0], fov = 0.01 }
        place = [{ asset = 'leaf' }, { asset = 'lamp', position = [0, -1, 0] }]";
    let leaf = floor(Material { translucency: 1.0, ..matte(1.0) });
    let image = picture(device, text, &[("leaf", leaf), ("lamp", floor(emissive()))]);
    assert_near(mean(&image).x * PI, UNDER_SQUARE, 0.008);
}

fn lights_alone_bsdfs_alone_and_both_converge_to_one_picture(device: &Device) {
    let text = "
        render = { size = [16, 16], spp = 768, bounces = 2, transparent = true, aov = ['variance'] }
        camera = { position = [0, 1.5, 4], look_at = [0, 0, 0], fov = 25 }
        environment.intensity = 0.3
        light = [
            { type = 'sun', direction = [1, -1, 0], angle = 50 },
            { type = 'sphere', position = [2.5, 2, 1], radius = 1, intensity = 4 },
            { type = 'rectangle', position = [0, 3, -2], direction = [0, -1, 1], size = [3, 2], intensity = 8 }]
        place = [{ asset = 'ball', scale = 0.6 }, { asset = 'floor', position = [0, -0.7, 0], scale = 4 },
            { asset = 'lamp', position = [-1.8, 0.4, -1], rotation = 60, wind = { strength = 0.3 } }]";
    let mut shot = shot(
        text,
        &[("ball", ball(2_000, matte(0.5))), ("floor", floor(matte(0.5))), ("lamp", square(emissive()))],
    );
    shot.environment.image = Some(striped_sky(5));
    for (name, material) in materials_of_each_lobe(Vec3::new(0.9, 0.6, 0.3), 0.6) {
        if ["plastic", "half metal", "dense glass"].contains(&name) {
            continue;
        }
        shot.models[0].asset.materials = vec![material];
        let [both, lights, bsdfs] = [STRATEGY_MIS, STRATEGY_LIGHTS, STRATEGY_BSDF].map(|strategy| {
            shot.settings.strategy = strategy;
            Estimate::of(render(device, &shot, Mode::Fast))
        });
        for other in [lights, bsdfs] {
            for i in 0..4 {
                let error = (both.variances[i] + other.variances[i]).sqrt();
                assert!(
                    other != both && error < 0.025 * both.means[i],
                    "{name} is too noisy to tell anything"
                );
                assert!(
                    (other.means[i] - both.means[i]).abs() < 3.5 * error,
                    "{name}: {other:?} against {both:?}"
                );
            }
        }
    }
}

fn a_thousand_lights_are_about_as_quiet_as_ten(device: &Device) {
    for as_mesh in [false, true] {
        let [few, many] = [(3, 3), (32, 32)].map(|(columns, rows)| {
            let images = render_frames(device, &under_lights(columns, rows, as_mesh), Mode::Fast, &[1, 2]);
            difference(&images[0], &images[1]) / mean(&images[0]).x
        });
        // Picked evenly, they would be ten times as noisy.
        assert!(many < 2.0 * few, "{many} against {few}");
    }
}

fn turning_the_sky_is_turning_the_shot_the_other_way(device: &Device) {
    let view = |rotation: f64, position: &str| {
        let text = format!("render = {{ size = [12, 12], spp = 256, bounces = 1 }}\nplace = [{{ asset = 'ball' }}]\nenvironment.intensity = 1
            camera = {{ position = {position}, look_at = [0, 0, 0] }}");
        let mut shot = shot(&text, &[("ball", ball(5_000, matte(0.8)))]);
        shot.environment.rotation = rotation;
        shot.environment.image = Some(striped_sky(8));
        quarters(&render(device, &shot, Mode::Fast))
    };
    let still = view(0.0, "[0, 0, 4]");
    let turned = view(90.0, "[4, 0, 0]");
    let other = view(-90.0, "[4, 0, 0]");
    assert!(
        (0..4).all(|i| (turned[i] / still[i] - 1.0).abs() < 0.01) && (other[0] / still[0] - 1.0).abs() > 0.1,
        "{still:?} {turned:?} {other:?}"
    );
}

fn clamps_and_limits_on_each_kind_of_bounce_cut_a_glowing_room_short(device: &Device) {
    let mirror = Material {
        metallic: 1.0,
        emission: Vec3::ONE,
        ..Material::dielectric("mirror", Vec3::splat(0.5), 0.0)
    };
    let paint = Material { emission: Vec3::ONE, ..matte(0.5) };
    for (keys, material, expected) in [
        ("diffuse_bounces = 2", &paint, 1.75),
        ("specular_bounces = 1, transmission_bounces = 1", &paint, 2.0),
        ("specular_bounces = 2", &mirror, 1.75),
        ("bounces = 2, clamp_direct = 0.3", &mirror, 1.55),
        ("bounces = 2, clamp_indirect = 0.1", &mirror, 1.6),
    ] {
        let text = format!(
            "render = {{ size = [8, 8], spp = 128, {keys} }}\ncamera = {{ position = [0, 0, 0.01], look_at = [0, 0, 0] }}\nplace = [{{ asset = 'room' }}]"
        );
        let image = picture(device, &text, &[("room", ball(5_000, material.clone()))]);
        assert_near(mean(&image).x, expected, 0.015);
    }
}

fn daylight_has_the_measured_brightness_and_reddens_at_dusk(device: &Device) {
    let lit = |elevation: f32| {
        let text = format!(
            "{ON_FLOOR}place = [{{ asset = 'floor' }}]\nenvironment.daylight = {{ elevation = {elevation}, azimuth = 90 }}"
        );
        let mut shot = shot(&text, &[("floor", floor(matte(1.0)))]);
        let lux = |shot: &Scene| mean(&render(device, shot, Mode::Fast)).truncate() * PI * 25_000.0;
        let both = lux(&shot);
        let sun = shot.lights.pop().unwrap();
        assert!(shot.locate(&sun.mount, 0.0).matrix3.z_axis.x > 0.4, "the sun is in the east");
        let sky_alone = lux(&shot);
        (both, sky_alone, sun.emitter().unwrap().power)
    };
    // Under a clear sky with a high sun, the ground gets about 100,000 lux, and a sixth of it is the sky's.
    let (noon, sky, _) = lit(60.0);
    let (dusk, _, low_sun) = lit(4.0);
    assert!(
        (85e3..120e3).contains(&noon.y) && (8e3..25e3).contains(&sky.y) && sky.z > 1.3 * sky.x,
        "{noon} {sky}"
    );
    assert!(dusk.y < noon.y / 8.0 && low_sun.x > 3.0 * low_sun.z, "{dusk} {low_sun}");
}

fn the_camera_sees_only_lamps_that_are_visible(device: &Device) {
    for (visible, radiance) in [(false, 0.0), (true, 2.0)] {
        let text = format!("render = {{ size = [2, 2], spp = 4 }}\ncamera = {{ position = [0, 0, 5], look_at = [0, 0, 0], fov = 1 }}
            light = [{{ type = 'rectangle', position = [0, 0, 0], direction = [0, 0, 1], size = [1, 3], intensity = 6, visible = {visible} }}]");
        assert_near(mean(&picture(device, &text, &[])).x, radiance, 1e-5);
    }
}

on_each_device!(
    area_lights_light_a_floor_as_the_formulas_say,
    an_emissive_mesh_lights_from_where_its_cage_has_taken_it,
    a_leaf_seen_at_a_slant_passes_on_the_light_of_an_emissive_mesh,
    lights_alone_bsdfs_alone_and_both_converge_to_one_picture,
    a_thousand_lights_are_about_as_quiet_as_ten,
    turning_the_sky_is_turning_the_shot_the_other_way,
    clamps_and_limits_on_each_kind_of_bounce_cut_a_glowing_room_short,
    daylight_has_the_measured_brightness_and_reddens_at_dusk,
    the_camera_sees_only_lamps_that_are_visible,
);

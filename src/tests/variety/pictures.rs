//! What each device shows of a copy's traits.

use super::{TRAITS, doll, doll_shot, read_shot, without_clips};
use crate::compile::matte_id;
use crate::device::Device;
use crate::output::FrameImage;
use crate::scene::Mode;
use crate::tests::fixtures::{ALL_MODES, assert_near, channel, mean, render, render_frame};
use glam::{Vec2, Vec3};

/// A view of eight units each way around the origin, with four pixels to a unit.
const VIEW: &str = "
    fps = 1
    render = { size = [32, 32], spp = 4, filter = 'box', transparent = true, aov = ['albedo', 'motion', 'cryptomatte'] }
    camera = { position = [0, 0, 9], look_at = [0, 0, 0], orthographic = 8 }";

/// A point on each of the doll's squares.
const BODY: Vec2 = Vec2::new(-0.4, 0.3);
const CAPE: Vec2 = Vec2::new(-0.4, -1.4);
const BADGE: Vec2 = Vec2::new(-2.4, -1.4);
const VISOR: Vec2 = Vec2::new(-2.4, 0.3);

fn pixel_at(point: Vec2) -> usize {
    ((4.0 - point.y) * 4.0) as usize * 32 + ((point.x + 4.0) * 4.0) as usize
}

/// The albedo at a point, or `None` where there is nothing.
fn albedo_at(image: &FrameImage, point: Vec2) -> Option<Vec3> {
    let pixel = pixel_at(point);
    let albedo = ["R", "G", "B"].map(|part| channel(image, &format!("albedo.{part}"))[pixel]);
    (image.pixels[pixel].w > 0.0).then(|| (Vec3::from(albedo) * 100.0).round() / 100.0)
}

fn matte_at(image: &FrameImage, layer: &str, point: Vec2) -> u32 {
    channel(image, &format!("{layer}00.r"))[pixel_at(point)].to_bits()
}

fn a_copy_has_the_colours_textures_and_parts_that_it_is_given(device: &Device) {
    let cloth = Some(Vec3::new(1.0, 0.5, 0.25));
    let green = Some(Vec3::Y * 0.7);
    let cases = [
        ("dye = 1, print = false, extra = 'cape', lamp = true", [cloth, cloth, None, Some(Vec3::ONE)]),
        ("dye = [0.2, 0.7, 1], print = 'green', extra = 'badge', lamp = false", [green, None, green, None]),
        ("dye = 2, print = 1, extra = 'none', lamp = 0", [Some(Vec3::X * 0.5), None, None, None]),
    ];
    // In wind, the cage holds the rigid badge too.
    for (mode, wind) in
        ALL_MODES.map(|mode| (mode, "")).into_iter().chain([(Mode::Fast, "wind.strength = 0,")])
    {
        for (values, expected) in cases {
            // The copies before it have rows too, or none, and are out of view.
            let shot = doll_shot(&format!(
                "{VIEW}
                place = [
                    {{ asset = 'wand', position = [20, 0, 0] }},
                    {{ asset = 'doll', name = 'other', position = [20, 0, 0], variety.held = true }},
                    {{ asset = 'doll', {wind} variety = {{ {values} }} }},
                ]"
            ));
            let image = render(device, &shot, mode);
            let points = [BODY, CAPE, BADGE, VISOR];
            assert_eq!(points.map(|point| albedo_at(&image, point)), expected, "{values}, {mode:?}, {wind}");
            let ids = expected.map(|albedo| albedo.map_or(0, |_| matte_id("doll")));
            assert_eq!(points.map(|point| matte_at(&image, "CryptoObject", point)), ids);
            assert_eq!(matte_at(&image, "CryptoMaterial", BODY), matte_id("doll/cloth"));
        }
    }
}

fn a_look_can_cut_out_or_light_up_a_material_that_does_neither(device: &Device) {
    let picture = |look: &str| {
        let text = format!(
            "{VIEW}
            environment.color = [0, 0, 0]
            place = [{{ asset = 'doll', variety.look = '{look}' }}]
            [assets.doll]
            file = 'a.gltf'
            materials.glow.emission = [0, 0, 0]
            [assets.doll.variety.look]
            material = 'cloth'
            looks.lace = {{ base_color_texture = 'clear.png', alpha_texture = 'clear.png', alpha_cutoff = 0.5 }}
            looks.neon = {{ emission = [0, 2, 0] }}"
        );
        render(device, &read_shot(doll(), &text, &[]).unwrap(), Mode::Fast).pixels[pixel_at(BODY)]
    };
    assert_eq!(picture("none"), Vec3::ZERO.extend(1.0));
    assert_eq!(picture("lace"), Vec3::ZERO.extend(0.0));
    assert_eq!(picture("neon"), (Vec3::Y * 2.0).extend(1.0));
}

fn a_part_that_a_copy_lacks_casts_no_shadow_and_gives_no_light(device: &Device) {
    for mode in ALL_MODES {
        let wall_behind = |values: &str, light: &str| {
            let shot = doll_shot(&format!(
                "{VIEW}
                environment.color = [0, 0, 0]
                {light}
                place = [
                    {{ asset = 'wand', position = [-4, -4, -1], scale = 8 }},
                    {{ asset = 'doll', visible.camera = false, variety = {{ dye = [0, 0, 0], {values} }} }},
                ]"
            ));
            render(device, &shot, mode)
        };
        let sun = "light = [{ type = 'sun', direction = [0, 0, -1], angle = 0, intensity = 1 }]";
        for (extra, expected) in [("cape", [false, true]), ("badge", [true, false])] {
            let image = wall_behind(&format!("lamp = false, extra = '{extra}'"), sun);
            assert_eq!([CAPE, BADGE].map(|point| image.pixels[pixel_at(point)].z > 0.1), expected);
            assert_near(image.pixels[pixel_at(VISOR)].z, std::f32::consts::FRAC_1_PI, 1e-3);
        }
        assert!(mean(&wall_behind("lamp = true", "")).z > 0.005);
        assert_eq!(mean(&wall_behind("lamp = false", "")).z, 0.0);
    }
}

fn a_prop_follows_its_joint_in_blur_motion_vectors_and_its_holders_matte(device: &Device) {
    // At one second the hand is at X = 1. The wand is above it, and turned to its left.
    let middle = Vec2::new(0.4, 1.4);
    let place = "place = [{ asset = 'doll', name = 'ann', variety = { held = 'wand', tall = 0 } }]";
    for mode in ALL_MODES {
        let mut shot = doll_shot(&format!("{VIEW}\n{place}"));
        let image = render_frame(device, &shot, mode, 2);
        let blue = (0..32 * 32).filter(|&pixel| {
            channel(&image, "CryptoMaterial00.r")[pixel].to_bits() == matte_id("doll/default")
        });
        assert_eq!(blue.count(), 16);
        for corner in [[0.1, 1.1], [0.9, 1.1], [0.1, 1.9], [0.9, 1.9]] {
            assert_eq!(albedo_at(&image, corner.into()), Some(Vec3::Z));
        }
        assert_eq!(matte_at(&image, "CryptoObject", middle), matte_id("ann"));
        assert_near(channel(&image, "backward.u")[pixel_at(middle)], -4.0, 0.002);

        // Over a shutter of a whole second, a point this far from its middle is covered for 1 - 0.625 of the time.
        let view = VIEW.replace("spp = 4", "spp = 256, shutter = 1");
        shot = doll_shot(&format!("{view}\n{place}"));
        assert_near(
            render_frame(device, &shot, mode, 2).pixels[pixel_at(Vec2::new(1.1, 1.4))].w,
            0.375,
            0.04,
        );
    }
    let empty_handed = doll_shot(&format!("{VIEW}\n{}", place.replace("'wand'", "false")));
    assert_eq!(albedo_at(&render_frame(device, &empty_handed, Mode::Fast, 2), middle), None);
}

fn each_copy_has_its_own_body_even_with_no_clip(device: &Device) {
    let traits = TRAITS.replace("chance = 0.3", "chance = 0");
    let text = format!(
        "{VIEW}
        place = [{{ asset = 'doll', variety.tall = 2 }}, {{ asset = 'doll', position = [4, 0, 0], variety.tall = -0.5 }}]
        {traits}"
    );
    for doll in [doll(), without_clips(doll())] {
        let shot = read_shot(doll, &text, &[]).unwrap();
        for mode in ALL_MODES {
            let image = render(device, &shot, mode);
            let height_at = |x| {
                (0..16).map(|row| image.pixels[row * 32 + pixel_at(Vec2::new(x, 4.0))].w).sum::<f32>() / 4.0
            };
            assert_eq!([-0.4, 3.6].map(height_at), [3.0, 0.5], "{mode:?}");
        }
    }
}

on_each_device!(
    a_copy_has_the_colours_textures_and_parts_that_it_is_given,
    a_look_can_cut_out_or_light_up_a_material_that_does_neither,
    a_part_that_a_copy_lacks_casts_no_shadow_and_gives_no_light,
    a_prop_follows_its_joint_in_blur_motion_vectors_and_its_holders_matte,
    each_copy_has_its_own_body_even_with_no_clip,
);

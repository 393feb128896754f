//! Light passes through layers of leaves in a cage as it does in exact mode, however close they lie.

use super::fixtures::{assert_near, cook, difference, matte, mean, mesh, render, uncooked};
use crate::asset::{Asset, Material, Mesh};
use crate::cook::Resolution;
use crate::device::Device;
use crate::output::FrameImage;
use crate::prepare::TraceOptions;
use crate::scene::Mode;
use glam::{DAffine3, DVec3, Vec3};
use std::f32::consts::PI;

/// The overlap of the farthest plants in a forest.
const WIDE_OVERLAP: TraceOptions = TraceOptions { mode: Mode::Fast, epsilon: Some(1.0 / 32.0) };

/// A leaf of two units a side that faces +Z, with this many quads each way, and whose edges curl this far back.
fn leaf(quads: u32, curl: f32) -> Mesh {
    let position = |index: u32| {
        let [x, y] =
            [index % (quads + 1), index / (quads + 1)].map(|step| 2.0 * step as f32 / quads as f32 - 1.0);
        Vec3::new(x, y, -curl * (x * x + 0.5 * y * y))
    };
    let halves = |quad: u32| {
        let first = quad + quad / quads;
        let above = first + quads + 1;
        [[first, first + 1, above + 1], [first, above + 1, above]]
    };
    mesh((0..(quads + 1).pow(2)).map(position).collect(), (0..quads * quads).flat_map(halves).collect())
}

/// Copies of a translucent leaf in one mesh.
fn layers(leaf: &Mesh, places: &[DAffine3]) -> Asset {
    let mut all = Mesh::default();
    for &place in places {
        all.append(leaf, place);
    }
    Asset::of_mesh(all, vec![Material { translucency: 0.5, ..matte(0.2) }])
}

fn behind(distance: f64) -> DAffine3 {
    DAffine3::from_translation(DVec3::NEG_Z * distance)
}

/// The middle of the leaves in a wind, lit from behind by a sun that shines in this direction.
fn backlit(device: &Device, leaves: Asset, sun: [f32; 3], bounces: u32, options: TraceOptions) -> FrameImage {
    let text = format!(
        "render = {{ size = [40, 40], spp = 16, bounces = {bounces} }}
        camera = {{ position = [0, 0, 9], look_at = [0, 0, 0], orthographic = 1.2 }}
        light = [{{ type = 'sun', direction = {sun:?}, angle = 0 }}]
        place = [{{ asset = 'leaves', wind = {{ strength = 0.05, direction = [1, 0, 1] }} }}]"
    );
    let mut shot = uncooked(&text, &[("leaves", leaves)]);
    shot.models[0].recipe.grid = Some(Resolution::Cells([4, 4, 1]));
    cook(&mut shot);
    render(device, &shot, options)
}

fn a_leaf_close_behind_another_shades_it(device: &Device) {
    for (quads, curl) in [(1, 0.0), (150, 0.2)] {
        for sun in [[0.0, 0.0, 1.0], [1.5, 0.5, 1.0]] {
            let leaves = layers(&leaf(quads, curl), &[behind(0.0), behind(0.004)]);
            assert_near(mean(&backlit(device, leaves, sun, 1, WIDE_OVERLAP)).x, 0.0, 2e-4);
        }
    }
}

fn a_curled_leaf_and_a_two_sided_one_do_not_shade_themselves(device: &Device) {
    let turned_over = DAffine3::from_rotation_y(std::f64::consts::PI);
    let curled = || layers(&leaf(150, 0.2), &[behind(0.0)]);
    let two_sided = || layers(&leaf(1, 0.0), &[behind(0.0), turned_over]);
    for leaves in [&curled as &dyn Fn() -> Asset, &two_sided] {
        let [fast, strict] = [WIDE_OVERLAP, Mode::Strict.into()]
            .map(|options| backlit(device, leaves(), [0.8, 0.3, 1.0], 1, options));
        assert!(mean(&strict).x > 0.3 / PI);
        assert_near(difference(&fast, &strict), 0.0, 1e-3);
    }
}

fn light_scatters_in_each_of_two_close_leaves(device: &Device) {
    let crossing = DAffine3::from_rotation_x(0.02) * behind(0.004);
    for second in [behind(0.004), crossing] {
        let [fast, exact] = [WIDE_OVERLAP, Mode::Exact.into()].map(|options| {
            let leaves = layers(&leaf(3, 0.0), &[behind(0.0), second]);
            mean(&backlit(device, leaves, [0.0, 0.0, 1.0], 2, options)).x
        });
        // Each leaf lets half of the light through.
        assert_near(exact, 0.25 / PI, 0.002);
        assert_near(fast, exact, 0.001);
    }
}

on_each_device!(
    a_leaf_close_behind_another_shades_it,
    a_curled_leaf_and_a_two_sided_one_do_not_shade_themselves,
    light_scatters_in_each_of_two_close_leaves,
);

//! The offsets that bake a displacement, and the bump that is left.

use super::{baked, grid, offsets_of};
use crate::asset::displacement::Displacer;
use crate::asset::{Asset, Input, Keys, Material, Math, Mesh, Operation, Pattern};
use crate::compile::CompiledScene;
use crate::context::Context;
use crate::device::Device;
use crate::scene::Mode;
use crate::tests::fixtures::{assert_near, matte, picture, shot};
use crate::tests::stage_looks::pass;
use crate::warnings::Warnings;
use glam::{DAffine3, DVec3, Vec3, Vec4};

/// The height of a ripple along X, and its angular frequency.
const AMPLITUDE: f32 = 0.04;
const FREQUENCY: f32 = 20.0;

fn ripple() -> Pattern {
    (Pattern::rest_position().channel(0) * FREQUENCY).apply(Math::Sin) * AMPLITUDE
}

fn rippled(cells: u32) -> Asset {
    Asset::of_mesh(grid(cells), vec![matte(0.5).with(Input::DisplacementHeight, ripple())])
}

/// The normals along a thin strip of the middle 0.8 of a grid, each with its X.
fn normals_of(device: &Device, asset: Asset) -> Vec<(f32, Vec3)> {
    const PIXELS: usize = 400;
    let text = format!(
        "render = {{ size = [{PIXELS}, 1], spp = 1, bounces = 0, filter = 'box', filter_width = 0.01, aov = ['normal'] }}
        camera = {{ position = [0, 0.01, 5], look_at = [0, 0.01, 0], orthographic = 0.002 }}
        place = [{{ asset = 'a' }}]"
    );
    let places = (0..PIXELS).map(|pixel| 0.8 * ((pixel as f32 + 0.5) / PIXELS as f32 - 0.5));
    places.zip(pass(&picture(device, &text, &[("a", asset)]), "N")).collect()
}

#[track_caller]
fn assert_normals(found: &[(f32, Vec3)], expected: impl Fn(f32) -> Vec3) {
    for &(x, normal) in found {
        assert!(normal.abs_diff_eq(expected(x).normalize(), 0.03), "at {x}: {normal}, not {}", expected(x));
    }
}

fn a_height_has_its_true_normals_however_much_of_it_is_baked(device: &Device) {
    let expected = |x: f32| Vec3::new(-AMPLITUDE * FREQUENCY * (FREQUENCY * x).cos(), 0.0, 1.0);
    assert_normals(&normals_of(device, rippled(1)), expected);
    for cells in [1, 7, 64] {
        assert_normals(&normals_of(device, baked(rippled(cells))), expected);
    }

    // A mirror that is applied afterwards reverses the slopes with the shape.
    let mut asset = baked(rippled(7));
    let mut mirrored = Mesh::default();
    mirrored.append(&asset.meshes[0], DAffine3::from_scale(DVec3::new(-1.0, 1.0, 1.0)));
    asset.meshes[0] = mirrored;
    assert_normals(&normals_of(device, asset), |x| expected(-x) * Vec3::new(-1.0, 1.0, 1.0));
}

fn a_vector_has_its_true_normals_whether_or_not_it_is_baked(device: &Device) {
    // The surface is stretched to 1.5 times its width, so its slopes are less.
    let vector = Pattern::vector(Pattern::rest_position().channel(0) * 0.5, 0.0, ripple());
    let asset = Asset::of_mesh(grid(16), vec![matte(0.5).with(Input::DisplacementVector, vector)]);
    let expected = |x: f32| Vec3::new(-AMPLITUDE * FREQUENCY * (FREQUENCY * x).cos(), 0.0, 1.5);
    assert_normals(&normals_of(device, asset.clone()), expected);
    assert_normals(&normals_of(device, baked(asset)), |x| expected(x / 1.5));
}

on_each_device!(
    a_height_has_its_true_normals_however_much_of_it_is_baked,
    a_vector_has_its_true_normals_whether_or_not_it_is_baked,
);

#[test]
fn an_offset_grows_and_turns_with_a_mesh_that_keeps_its_first_points() {
    let own = grid(2);
    let points = own.positions.iter().map(|point| point.extend(1.0)).collect();
    let mut moved = Mesh::default();
    let transform =
        DAffine3::from_rotation_x(-std::f64::consts::FRAC_PI_2) * DAffine3::from_scale(DVec3::splat(3.0));
    moved.append(&Mesh { primvars: vec![points], ..own }, transform);
    let material = matte(0.5)
        .with(Input::DisplacementVector, Vec4::new(0.1, 0.2, 0.3, 1.0))
        .with(Input::DisplacementSpace, Pattern::new(Operation::VertexPrimvar(0), []));
    let (offsets, warnings) = offsets_of(&Asset::of_mesh(moved, vec![material]));
    assert!(offsets.iter().all(|offset| offset.abs_diff_eq(Vec3::new(0.3, 0.9, -0.6), 1e-5)), "{offsets:?}");
    assert_eq!(warnings, "");
}

#[test]
fn the_relief_of_a_ripple_falls_by_four_with_each_fine_level() {
    let asset = rippled(1);
    let displacer = Displacer::new(&asset.materials, &[], &Warnings::new(|_| ())).unwrap();
    let relief = displacer.relief(&asset.meshes[0]).unwrap();
    assert_near(relief.reach, AMPLITUDE, 1e-3);
    assert!(relief.errors[0] > AMPLITUDE);
    for level in 5..9 {
        // A chord of length l is at most l² / 8 times the second derivative from its curve.
        let greatest = AMPLITUDE * (FREQUENCY / (1 << level) as f32).powi(2) / 8.0;
        assert_near(relief.errors[level] / greatest, 1.15, 0.15);
    }
}

#[test]
fn what_a_shared_mesh_cannot_show_is_named() {
    let with_height = |height: Pattern| matte(0.5).with(Input::DisplacementHeight, height);
    let warnings_of = |material: Material| offsets_of(&Asset::of_mesh(grid(1), vec![material])).1;
    let keys = Keys { fps: 24.0, values: [Vec4::ONE, Vec4::ZERO].into() };
    assert!(warnings_of(with_height(ripple() * keys)).contains("an animated displacement"));
    let random = Pattern::new(Operation::CopyRandom, []);
    assert!(warnings_of(with_height(ripple() * random)).contains("differs by copy"));
    assert!(!with_height(Pattern::new(Operation::WorldPosition, []).channel(0)).displaces());
}

#[test]
fn only_a_displacement_that_is_not_baked_is_warned_of() {
    let warnings_of = |asset: Asset| {
        let context = Context::new(Warnings::new(|_| ()));
        let shot = shot("place = [{ asset = 'a' }]", &[("a", asset)]);
        CompiledScene::with_given_cages(shot, Mode::Fast.into(), &context).unwrap();
        String::from_iter(context.warnings.all().iter().map(ToString::to_string))
    };
    assert_eq!(
        warnings_of(rippled(2)),
        "material `matte`: approximated: displacement, which is drawn as bump"
    );
    assert_eq!(warnings_of(baked(rippled(2))), "");
}

//! Clipping loses nothing, gains nothing, and gives the same bytes every time.

use super::fixtures::{assert_near, mesh, random_point, seeded};
use crate::asset::{Mesh, builtin::Builtin};
use crate::cook::{self, Cage, Recipe, Resolution, corner_weights};
use crate::random::Random;
use glam::{DVec3, Vec3};
use proptest::prelude::*;

/// A mesh of `count` triangles that share no vertices.
fn soup(random: &mut Random, count: u32, corner: impl Fn(&mut Random) -> Vec3) -> Mesh {
    let positions = (0..3 * count).map(|_| corner(random)).collect();
    let triangles = (0..count).map(|triangle| [0, 1, 2].map(|k| 3 * triangle + k)).collect();
    mesh(positions, triangles)
}

/// The areas are unsigned, so that a doubled or folded fragment cannot cancel.
fn assert_each_triangle_keeps_its_area(source: &Mesh, cage: &Cage) {
    let mut areas = vec![0.0; source.triangles.len()];
    for (tet, micro_mesh) in cage.meshes.iter().enumerate() {
        assert!(
            micro_mesh.vertices.iter().flat_map(|&local| corner_weights(local)).all(|weight| weight >= 0.0)
        );
        for fragment in &micro_mesh.fragments {
            let [a, b, c] = micro_mesh.corners(fragment, &cage.rest_map(tet));
            areas[fragment.source as usize] += (b - a).cross(c - a).length() / 2.0;
        }
    }
    let tolerance = 1e-6 * source.extent().size().length_squared();
    for (triangle, area) in areas.iter().enumerate() {
        assert!((area - source.triangle_area(triangle)).abs() < tolerance, "triangle {triangle} has {area}");
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn clipping_conserves_area(seed: u64, cells in [1..9_u32, 1..9_u32, 1..9_u32], scale in -3..4) {
        let source = soup(&mut Random::new(seed, 0), 20, |random| random_point(random) * 10_f32.powi(scale));
        let cage = cook::cut(&source, Resolution::Cells(cells)).unwrap();
        assert_each_triangle_keeps_its_area(&source, &cage);
    }

    /// The grid's middle planes and its diagonals pass through these points.
    #[test]
    fn faces_edges_and_vertices_on_cage_planes_are_kept_once(seed: u64, cells in 1..5_u32) {
        let mut source = soup(&mut Random::new(seed, 0), 40, |random| (random_point(random) * 1.5).round());
        source.append(&mesh(vec![Vec3::ONE, -Vec3::ONE, Vec3::X], vec![[0, 1, 2]]), Default::default());
        let cage = cook::cut(&source, Resolution::Cells([2 * cells; 3])).unwrap();
        assert_each_triangle_keeps_its_area(&source, &cage);
    }

    #[test]
    fn a_mesh_with_no_thickness_keeps_its_area(seed: u64, cells in 1..7_u32, axis in 0..3_usize) {
        let source = soup(&mut Random::new(seed, 0), 10, |random| random_point(random) * (1.0 - Vec3::AXES[axis]));
        let cage = cook::cut(&source, Resolution::Cells([cells; 3])).unwrap();
        assert_each_triangle_keeps_its_area(&source, &cage);
    }
}

#[test]
fn the_overlap_reaches_epsilon_past_each_tet_and_no_further() {
    let source = soup(&mut Random::new(3, 0), 30, random_point);
    let cage = cook::cut(&source, Resolution::Cells([4; 3])).unwrap();
    let grown = cook::with_overlap(&cage, &source, 1.0 / 64.0);
    let weights =
        grown.iter().flat_map(|micro_mesh| &micro_mesh.vertices).flat_map(|&local| corner_weights(local));
    assert_near(weights.fold(0.0, f32::min), -1.0 / 64.0, 2.0 / cook::LATTICE_STEPS as f32);
    assert!(Cage { meshes: grown, ..cage.clone() }.area() > 1.05 * cage.area());
}

/// The `.cage` file of a small built-in asset.
fn cooked_bytes(name: &str) -> Vec<u8> {
    let asset = Builtin::named(name).unwrap().generate(Some(20_000)).unwrap();
    let recipe = Recipe { tets: Some(1500), ..Recipe::default() };
    let cage = cook::cook(&asset.deformable(), &asset.rig, &recipe).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cooked.cage");
    cook::file::write(&path, &asset, &cage, &[]).unwrap();
    std::fs::read(path).unwrap()
}

#[test]
fn any_thread_count_cooks_the_same_bytes() {
    for name in ["tree", "creature"] {
        let bytes = [1, 2, 7].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| cooked_bytes(name))
        });
        assert!(bytes[0] == bytes[1] && bytes[0] == bytes[2], "{name}");
    }
}

#[test]
fn a_stored_version_1_cage_opens_whole() {
    let (asset, cage) = cook::file::read("tests/data/version1.cage".as_ref(), &Default::default()).unwrap();
    let clip = &asset.rig.clips[0];
    assert_eq!(asset.triangles(), 2);
    assert_eq!(asset.rig.joints.len(), 2);
    assert_eq!((&*clip.name, clip.duration), ("lean", 2.0));
    assert!((cage.area() - 2.0).abs() < 1e-5);
    let posed = asset.extent(Some(0), 1.0);
    assert!(posed.high.abs_diff_eq(DVec3::new(2.0, 2.0, 0.0), 1e-6), "{posed:?}");
}

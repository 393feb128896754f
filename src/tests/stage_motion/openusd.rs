//! Seeded stages that OpenUSD wrote, held against its own points at moments across the shutter.

use super::{points_at, read_file, written_by_oracle};
use crate::device::Device;
use crate::scene::Mode;
use crate::tests::travellers::check_placements;
use glam::Vec3;

/// Checks the stages that `usd_motion.py` makes of one kind. Each point may be off by `tolerance`.
/// The kernels must then place their copies as the host does.
fn check_generated(kind: &str, count: usize, tolerance: f32) {
    let folder = written_by_oracle("usd_motion.py", &[kind, &count.to_string()]);
    for seed in 0..count {
        let (scene, _) = read_file(&folder.path().join(format!("{seed}.usdc")), "render.shutter = 1");
        let json = std::fs::read(folder.path().join(format!("{seed}.json"))).unwrap();
        let moments: Vec<(i32, f64, Vec<Vec3>)> = serde_json::from_slice(&json).unwrap();
        let times: Vec<_> = moments.iter().map(|&(frame, offset, _)| scene.moment(frame, offset)).collect();
        check_placements(&Device::cpu(), &scene, Mode::Exact, &times, 1e-5);
        for (frame, offset, theirs) in moments {
            let ours = points_at(&scene, frame, offset);
            let is_near = |(ours, theirs): (&Vec3, &Vec3)| ours.distance(*theirs) < tolerance;
            assert!(
                ours.len() == theirs.len() && ours.iter().zip(&theirs).all(is_near),
                "stage {seed} at frame {frame} and {offset}: {ours:?} against {theirs:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs usd-core"]
fn instances_move_as_in_openusd() {
    check_generated("instancer", 200, 1e-4);
}

#[test]
#[ignore = "needs usd-core"]
fn blocked_operations_and_prims_with_no_transform_move_as_in_openusd() {
    check_generated("transforms", 100, 1e-4);
}

#[test]
#[ignore = "needs usd-core"]
fn inherited_skins_move_as_in_openusd() {
    check_generated("skin", 40, 1e-4);
}

#[test]
#[ignore = "needs usd-core"]
fn cached_points_move_as_in_openusd() {
    // Between keys h = 1/96 s apart, an acceleration of up to a = 70 bends a path by a h² / 8.
    check_generated("cache", 200, 1e-3);
}

#[test]
#[ignore = "needs usd-core"]
fn points_whose_number_changes_move_as_in_openusd() {
    check_generated("fluid", 20, 1e-4);
}

//! Exact mode, and shots that mix modes.

use super::hits::cross;
use super::motion::grove;
use super::stage::{ALL_MODES, Loaded, assert_near, difference, mean, probe, render, uncooked};
use crate::device::Device;
use crate::layout::NONE;
use crate::random::Random;
use crate::scene::Mode;
use glam::DVec3;

fn exact_hits_lie_on_the_truly_skinned_mesh(device: &Device) {
    let text = "
        camera = { position = [0, 1, 6], look_at = [0, 1, 0] }
        assets.deer = { builtin = 'creature', triangles = 1500, mode = 'exact' }
        place = [
            { asset = 'deer', clip = 'Trot', rotation = [10, 70, 0] },
            { asset = 'deer', clip = 'Graze', position = [0.5, 0, -1], scale = [-1, 1.5, 1], time_offset = 2 },
        ]";
    let shot = uncooked(text, &[]);
    let asset = &shot.models[0].asset;
    let mesh = asset.deformable();
    let mut loaded = Loaded::new(device, &shot, Mode::Fast);
    let mut random = Random::new(2, 0);
    for frame in [1, 14, 30] {
        let pose = loaded.pose_frame(frame);
        let mut triangles = Vec::new();
        for copy in &shot.copies {
            let rig_pose = asset.rig.rig_pose(copy.clip, copy.clip_time(pose.moment.time));
            let posed: Vec<DVec3> =
                mesh.posed(&rig_pose).map(|p| copy.transform.transform_point3(p) - pose.origin).collect();
            triangles
                .extend(mesh.triangles.iter().map(|corners| corners.map(|corner| posed[corner as usize])));
        }
        let aim = |_| {
            let (centre, direction) =
                (triangles[random.below(triangles.len())].iter().sum::<DVec3>() / 3.0, random.direction());
            probe(centre.as_vec3() - direction * 3.0, direction, 0)
        };
        let probes: Vec<_> = (0..200).map(aim).collect();
        for (probe, hit) in probes.iter().zip(loaded.trace(&probes)) {
            let crossings = triangles
                .iter()
                .map(|&corners| cross(corners, probe.ray.origin.as_dvec3(), probe.ray.direction.as_dvec3()));
            let expected = crossings
                .filter(|&(t, weight)| t > 0.0 && weight >= 0.0)
                .map(|crossing| crossing.0)
                .fold(1e9, f64::min);
            assert!(hit.copy < 2 && hit.tet == NONE);
            assert_near(hit.t, expected as f32, 1e-3);
        }
    }
}

fn every_mix_of_modes_gives_nearly_the_same_picture(device: &Device) {
    let mut shot = grove(0.0);
    shot.settings.samples = 64;
    let truth = render(device, &shot, Mode::Exact);
    for (deer, tree) in ALL_MODES.into_iter().flat_map(|deer| ALL_MODES.map(|tree| (deer, tree))) {
        (shot.models[0].mode, shot.models[2].mode) = (Some(deer), Some(tree));
        let film = render(device, &shot, Mode::Strict);
        assert_eq!(film == truth, (deer, tree) == (Mode::Exact, Mode::Exact));
        assert!(difference(&film, &truth) < 0.02, "{deer:?}, {tree:?}: {}", difference(&film, &truth));
        assert_near(mean(&film).y, mean(&truth).y, 0.002);
    }
}

on_each_device!(exact_hits_lie_on_the_truly_skinned_mesh, every_mix_of_modes_gives_nearly_the_same_picture,);

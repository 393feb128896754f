//! Each back end's hits, against every fragment tested in f64.

use super::stage::{Loaded, MODES, ball, matte, point, probe, shot};
use crate::cook::tet_map;
use crate::device::Device;
use crate::layout::NONE;
use crate::random::Random;
use glam::DVec3;

/// Möller and Trumbore's test. Gives t, and the least barycentric weight, which is negative for a miss.
pub fn cross([a, b, c]: [DVec3; 3], origin: DVec3, direction: DVec3) -> (f64, f64) {
    let (p, q) = (direction.cross(c - a), (origin - a).cross(b - a));
    let [u, v, t] = [(origin - a).dot(p), direction.dot(q), (c - a).dot(q)].map(|x| x / (b - a).dot(p));
    (t, u.min(v).min(1.0 - u - v))
}

fn hits_agree_with_brute_force(device: &Device) {
    let text = "
        camera = { position = [0, 1, 6], look_at = [0, 1, 0] }
        assets.deer = { builtin = 'creature', triangles = 1500, grid = [3, 7, 6] }
        place = [
            { asset = 'deer', clip = 'Trot', rotation = 70 },
            { asset = 'deer', clip = 'Graze', position = [0.5, 0, -1], scale = [-1, 1, 1], time_offset = 2 },
            { asset = 'ball', position = [-1, 1, 0], scale = 0.5, wind = { strength = 0.6 } },
            { asset = 'ball', position = [1, 1.5, 0], scale = [0.5, 0.2, 0.4], rotation = [10, 20, 30] },
        ]";
    let shot = shot(text, &[("ball", ball(300, matte(0.5)))]);
    for mode in MODES {
        let mut loaded = Loaded::new(device, &shot, mode);
        let pose = loaded.pose_at(0.37);
        let posed: Vec<DVec3> = loaded.posed_vertices().iter().map(|p| p.as_dvec3()).collect();
        let mut triangles = Vec::new();
        for copy in loaded.worker.tables().copies.deforming.iter() {
            let cage = loaded.compiled.arrangement().shapes[copy.shape as usize].cage.as_ref().unwrap();
            for (micro, &tet) in cage.meshes.iter().zip(&cage.tets) {
                let map = tet_map(&posed[copy.first_vertex as usize..], tet);
                triangles.extend(micro.fragments.iter().map(|fragment| micro.corners(fragment, &map)));
            }
        }
        let (rigid, mesh) = (&shot.copies[3], &shot.models[shot.copies[3].model].asset.meshes[0]);
        let place = |corner| rigid.transform.transform_point3(corner) - pose.origin;
        triangles.extend((0..mesh.triangles.len()).map(|triangle| mesh.corners(triangle).map(place)));

        let mut random = Random::new(5, 0);
        let aim = |seed| {
            let target = triangles[random.below(triangles.len())][0].as_vec3() + point(&mut random) * 0.2;
            let direction = random.direction();
            probe(target - direction * random.range(0.0, 3.0), direction, seed)
        };
        let probes: Vec<_> = (0..1500).map(aim).collect();
        let (mut hits, mut in_overlap) = (0, 0);
        for (probe, hit) in probes.iter().zip(loaded.trace(&probes)) {
            let (origin, direction) = (probe.ray.origin.as_dvec3(), probe.ray.direction.as_dvec3());
            let crossings = triangles.iter().map(|&corners| cross(corners, origin, direction));
            let ahead = crossings.filter(|&(t, weight)| t > 0.0 && weight >= 0.0);
            let expected = ahead.map(|crossing| crossing.0).fold(1e9, f64::min);
            let found = if hit.copy == NONE { 1e9 } else { f64::from(hit.t) };
            hits += usize::from(expected < 1e9);
            // The overlap adds a little surface at creases, and never takes any away.
            assert!(found < expected + 1e-4, "{mode:?}: {found} for {expected}");
            in_overlap += usize::from(found < expected - 1e-4);
        }
        assert!((500..1400).contains(&hits), "{hits}");
        assert!(in_overlap <= if mode == MODES[0] { 3 } else { 0 }, "{mode:?}: {in_overlap}");
    }
}

fn an_empty_shot_and_rays_that_are_not_numbers_miss(device: &Device) {
    for place in
        ["", "place = [{ asset = 'ball', wind = { strength = 0.1 } }, { asset = 'ball', scale = 0 }]"]
    {
        let text = format!("camera = {{ position = [0, 0, 5], look_at = [0, 0, 0] }}\n{place}");
        let shot = shot(&text, &[("ball", ball(80, matte(0.5)))]);
        let mut loaded = Loaded::new(device, &shot, MODES[0]);
        loaded.pose_at(0.0);
        let (away, nan) = (glam::Vec3::Z, glam::Vec3::NAN);
        let mut probes = vec![probe(away, away, 0)];
        // OptiX defines no result for these.
        if device.kind() != crate::compile::DeviceKind::Optix {
            probes.extend([probe(nan, -away, 0), probe(away, nan, 0), probe(away, 0.0 * away, 0)]);
        }
        assert!(loaded.trace(&probes).iter().all(|hit| hit.copy == NONE));
    }
}

on_each_device!(hits_agree_with_brute_force, an_empty_shot_and_rays_that_are_not_numbers_miss,);

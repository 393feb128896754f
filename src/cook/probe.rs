//! The points at which a caged surface is compared with the true one: the corners of its fragments.
//! Both surfaces are flat over a fragment, so nothing between these points strays farther.

use super::motion::{BATCH, Lanes, Motion};
use super::{MicroMesh, corner_weights};
use glam::{DAffine3, DVec3, Vec3};

/// A point both in a tet and in a source triangle.
#[derive(Clone, Copy)]
pub struct Probe {
    pub local: Vec3,
    pub vertices: [u32; 3],
    pub shares: Vec3,
}

/// One μMesh as probes. Fragments share one only if their corners stay together in motion.
pub struct Patch {
    pub probes: Vec<Probe>,
    /// Beside the μMesh's: the probes at its corners, and its area at rest.
    pub fragments: Vec<([u32; 3], f32)>,
}

/// The barycentric weights of the triangle's point that is nearest to this one.
fn shares_in(corners: [DVec3; 3], point: DVec3) -> DVec3 {
    let [a, b, c] = corners.map(|corner| corner - point);
    let normal = (b - a).cross(c - a);
    let areas = DVec3::new(b.cross(c).dot(normal), c.cross(a).dot(normal), a.cross(b).dot(normal));
    if areas.min_element() > 0.0 {
        return areas / areas.element_sum();
    }
    let on_edge = |(from, to, k): (DVec3, DVec3, usize)| {
        let along = (from.dot(from - to) / from.distance_squared(to).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
        (from.lerp(to, along).length_squared(), DVec3::AXES[k].lerp(DVec3::AXES[(k + 1) % 3], along))
    };
    let edges = [(a, b, 0), (b, c, 1), (c, a, 2)].map(on_edge);
    edges.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are three").1
}

impl Probe {
    /// From the true point to the caged one.
    pub fn gap(&self, corners: &[Lanes; 4], truth: &[Lanes]) -> Lanes {
        let ([w0, w1, w2, w3], [s0, s1, s2]) = (corner_weights(self.local), self.shares.to_array());
        let ([c0, c1, c2, c3], [t0, t1, t2]) = (corners, self.vertices.map(|vertex| &truth[vertex as usize]));
        std::array::from_fn(|i| {
            (w0 * c0[i] + w1 * c1[i]) + (w2 * c2[i] + w3 * c3[i]) - (s0 * t0[i] + s1 * t1[i] + s2 * t2[i])
        })
    }
}

/// The squared length in each pose.
pub fn squares(gap: &Lanes) -> [f32; BATCH] {
    std::array::from_fn(|i| {
        gap[i] * gap[i] + gap[BATCH + i] * gap[BATCH + i] + gap[2 * BATCH + i] * gap[2 * BATCH + i]
    })
}

pub fn greater(a: [f32; BATCH], b: [f32; BATCH]) -> [f32; BATCH] {
    std::array::from_fn(|i| if b[i] > a[i] { b[i] } else { a[i] })
}

impl Patch {
    pub fn of(micro: &MicroMesh, rest_map: &DAffine3, motion: &Motion) -> Self {
        let mut patch = Self {
            probes: Vec::with_capacity(micro.vertices.len()),
            fragments: Vec::with_capacity(micro.fragments.len()),
        };
        // Each vertex's probes are a chain, from the latest back.
        let (mut latest, mut chain) = (vec![None; micro.vertices.len()], Vec::<(Option<u32>, _)>::new());
        for fragment in &micro.fragments {
            let (rest, source) = (micro.corners(fragment, rest_map), fragment.source as usize);
            let (vertices, corners) = (motion.mesh.triangles[source], motion.mesh.corners(source));
            let probes = std::array::from_fn(|k| {
                let (vertex, shares) = (fragment.corners[k] as usize, shares_in(corners, rest[k]));
                let print = motion.print(vertices, shares);
                let mut known = std::iter::successors(latest[vertex], |&probe: &u32| chain[probe as usize].0);
                known.find(|&probe| motion.together(chain[probe as usize].1, print, 2.0)).unwrap_or_else(
                    || {
                        chain.push((latest[vertex].replace(patch.probes.len() as u32), print));
                        patch.probes.push(Probe {
                            local: micro.vertices[vertex],
                            vertices,
                            shares: shares.as_vec3(),
                        });
                        patch.probes.len() as u32 - 1
                    },
                )
            });
            patch
                .fragments
                .push((probes, ((rest[1] - rest[0]).cross(rest[2] - rest[0]).length() / 2.0) as f32));
        }
        patch
    }
}

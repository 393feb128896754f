//! Lets a tet refer to whole source triangles, in place of the fragments that were clipped from them.
//!
//! Tetrace's own traversal cuts each ray to the tet and its overlap, which does the clipping's work. A triangle is then
//! one test and three shared vertices, where its part in the tet was a fan of up to five fragments.

use crate::asset::Mesh;
use crate::layout::{Bounds, Fragment};
use glam::{DAffine3, Vec3};
use rustc_hash::FxHashMap;

/// A corner may lie this many tets from the tet's origin. A farther one would round more than its overlap allows for.
const MOST_REACH: f32 = 8.0;

/// A μMesh of whole triangles, in its tet's own space.
pub struct Unclipped {
    pub vertices: Vec<Vec3>,
    pub triangles: Vec<Fragment>,
    /// For each triangle, the box around its fragments.
    pub boxes: Vec<Bounds>,
}

impl Unclipped {
    /// The triangles of these fragments, which have these boxes. Those of one triangle must be neighbours.
    ///
    /// Returns `None` if any triangle is too long. A clipped one would not meet the others exactly.
    pub fn new(mesh: &Mesh, to_rest: DAffine3, fragments: &[Fragment], boxes: &[Bounds]) -> Option<Self> {
        let to_local = to_rest.inverse();
        let mut whole = Self { vertices: Vec::new(), triangles: Vec::new(), boxes: Vec::new() };
        let mut numbers = FxHashMap::default();
        let mut boxes = boxes.iter().copied();
        for fan in fragments.chunk_by(|a, b| a.source == b.source) {
            let source = fan[0].source;
            let corners = mesh.triangles[source as usize].map(|vertex| {
                *numbers.entry(vertex).or_insert_with(|| {
                    let at_rest = mesh.positions[vertex as usize].as_dvec3();
                    whole.vertices.push(to_local.transform_point3(at_rest).as_vec3());
                    whole.vertices.len() as u32 - 1
                })
            });
            whole.triangles.push(Fragment { corners, source });
            whole.boxes.push(boxes.by_ref().take(fan.len()).collect());
        }

        // A box was fitted to clipped corners, which lie on a lattice. It must also hold the triangle as that is rounded.
        let reach = whole.vertices.iter().map(|vertex| vertex.abs().max_element()).fold(1.0, f32::max);
        for Bounds { low, high } in &mut whole.boxes {
            *low -= 2.0 * f32::EPSILON * reach;
            *high += 2.0 * f32::EPSILON * reach;
        }
        (reach <= MOST_REACH).then_some(whole)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::fixtures::mesh;
    use glam::DVec3;

    #[test]
    fn a_fan_becomes_its_triangle_with_the_fans_box_unless_that_is_too_long() {
        let square = mesh(vec![Vec3::ZERO, Vec3::X, Vec3::X + Vec3::Y, Vec3::Y], vec![[0, 1, 2], [0, 2, 3]]);
        let fragments = [0, 0, 1].map(|source| Fragment { corners: [0; 3], source });
        let boxes = [0.25, 0.5, 0.75].map(|place| Bounds::of(Vec3::splat(place)));
        let in_tet_of_side =
            |side: f64| Unclipped::new(&square, DAffine3::from_scale(DVec3::splat(side)), &fragments, &boxes);

        let whole = in_tet_of_side(0.5).unwrap();
        assert_eq!(whole.vertices, Vec::from_iter(square.positions.iter().map(|&corner| 2.0 * corner)));
        assert_eq!(Vec::from_iter(whole.triangles.iter().map(|triangle| triangle.corners)), square.triangles);
        let Bounds { low, high } = whole.boxes[0];
        assert!((0.249..0.25).contains(&low.x) && high.x > 0.5 && high.x < 0.501);
        assert!(in_tet_of_side(0.1).is_none());
    }
}

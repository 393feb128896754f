//! A plant's curves, such as needles. Each strand rides on the wood or the leaf at its root.

use super::Plant;
use crate::asset::{Binding, Mesh};
use rstar::RTree;
use rstar::primitives::GeomWithData;

/// Ties each strand's vertices as the triangles' vertex that is nearest to its root is tied.
pub fn attach(plant: &mut Plant, mesh: &Mesh) {
    let mut used = mesh.triangles.as_flattened().to_vec();
    used.sort_unstable();
    used.dedup();
    let point_of =
        |vertex: u32| GeomWithData::new(mesh.positions[vertex as usize].to_array(), vertex as usize);
    let surface = RTree::bulk_load(used.into_iter().map(point_of).collect());

    let mut carriers = Vec::from_iter(0..mesh.positions.len());
    for strand in mesh.strands() {
        let root = strand[0].centre_line(&mesh.positions).0[0].as_vec3();
        if let Some(nearest) = surface.nearest_neighbor(root.to_array()) {
            strand.iter().for_each(|segment| carriers[segment.vertices()].fill(nearest.data));
        }
    }
    plant.skin = Binding::of_terms(carriers.iter().map(|&carrier| plant.skin.terms(carrier)));
    plant.leaf_of_vertex = carriers.iter().map(|&carrier| plant.leaf_of_vertex[carrier]).collect();
}

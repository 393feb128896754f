//! The stored types of the chunk `CURVES`.

use super::packed::Packed;
use crate::asset::Asset;
use crate::cook::Cage;
use crate::error::ensure;
use serde::{Deserialize, Serialize};

/// The whole chunk.
#[derive(Serialize, Deserialize)]
pub struct Curves<'a> {
    /// For each rigid mesh and then the deforming one, its segments. Each is four radii as f32, and then its first
    /// vertex, its kind, its material and its strand.
    #[serde(borrow)]
    meshes: Vec<Packed<'a, u32, 8>>,
    /// The cage's arcs. Each is a segment, a tet, and its first parameter plus 65,536 times its last.
    arcs: Packed<'a, u32, 3>,
    /// The first of the tets that have arcs, and the one after the last.
    tets: [u64; 2],
}

impl<'a> Curves<'a> {
    /// Returns `None` for an asset that has no curves.
    pub fn store(asset: &'a Asset, cage: &'a Cage) -> Option<Self> {
        let meshes = asset.all_meshes();
        asset.has_curves().then(|| Self {
            meshes: meshes.map(|mesh| Packed::store(&mesh.segments)).collect(),
            arcs: Packed::store(&cage.arcs),
            tets: [cage.curve_tets.start as u64, cage.curve_tets.end as u64],
        })
    }

    pub fn load_into(self, asset: &mut Asset, cage: &mut Cage) -> Result<(), String> {
        let meshes = Vec::from_iter(asset.all_meshes_mut());
        ensure!(meshes.len() == self.meshes.len(), "its curves do not match its meshes");
        for (mesh, segments) in meshes.into_iter().zip(self.meshes) {
            mesh.segments = segments.load();
        }
        cage.arcs = self.arcs.load();
        cage.curve_tets = self.tets[0] as usize..self.tets[1] as usize;
        Ok(())
    }
}

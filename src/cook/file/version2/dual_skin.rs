//! The stored type of the chunk `DUALSKIN`.

use super::packed::Packed;
use crate::asset::Asset;
use crate::cook::Cage;
use serde::{Deserialize, Serialize};

/// The whole chunk: for each vertex of the deforming mesh and of the cage, a pivot and then a share of dual
/// quaternions. The cage's list is empty if keys move it.
#[derive(Serialize, Deserialize)]
pub struct DualSkin<'a> {
    #[serde(borrow)]
    mesh: Packed<'a, f32, 4>,
    cage: Packed<'a, f32, 4>,
}

impl<'a> DualSkin<'a> {
    /// Returns `None` for an asset that is skinned linearly, or not at all.
    pub fn store(asset: &'a Asset, cage: &'a Cage) -> Option<Self> {
        let mesh = asset.deforming.as_ref().filter(|mesh| mesh.binding.has_dual_quaternions())?;
        Some(Self {
            mesh: Packed::store(&mesh.binding.dual_blends),
            cage: Packed::store(&cage.binding.dual_blends),
        })
    }

    pub fn load_into(self, asset: &mut Asset, cage: &mut Cage) -> Result<(), String> {
        let mesh = asset.deforming.as_mut().ok_or("its dual quaternions have no skin")?;
        mesh.binding.dual_blends = self.mesh.load();
        cage.binding.dual_blends = self.cage.load();
        Ok(())
    }
}

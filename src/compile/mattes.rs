//! Cryptomatte's names and ids, as its specification (1.2) gives them.

use super::{CompiledScene, Table};
use crate::layout::MATTE_KINDS;
use crate::scene::{Model, ModelCopy, Scene};

/// The layers by copy, by asset and by material, in the order of the layout's `MATTE_` kinds.
pub const MATTE_LAYERS: [&str; MATTE_KINDS as usize] = ["CryptoObject", "CryptoAsset", "CryptoMaterial"];

/// A name's id: the bits of an f32 that is neither infinite, subnormal nor NaN.
pub fn matte_id(name: &str) -> u32 {
    const EXPONENT_SHIFT: u32 = f32::MANTISSA_DIGITS - 1;
    let hash = murmur3::murmur3_32_of_slice(name.as_bytes(), 0);
    let exponent = (hash >> EXPONENT_SHIFT) as u8;
    if matches!(exponent, 0 | u8::MAX) { hash ^ 1 << EXPONENT_SHIFT } else { hash }
}

/// The names in each layer.
pub fn matte_names(scene: &Scene) -> [Box<dyn Iterator<Item = String> + '_>; MATTE_KINDS as usize] {
    [
        Box::new(scene.copies.iter().map(ModelCopy::matte_name)),
        Box::new(scene.models.iter().map(|model| model.name.clone())),
        Box::new(scene.models.iter().flat_map(Model::material_names)),
    ]
}

impl CompiledScene {
    /// For each number that a hit can name: its copy's id, and then its asset's.
    pub(super) fn copy_ids(&self) -> Table<u32> {
        let ids = |(copy, _): (u32, u32)| {
            let copy = &self.scene.copies[copy as usize];
            [matte_id(&copy.matte_name()), matte_id(&self.scene.models[copy.model].name)]
        };
        self.arrangement.hit_targets(&self.scene).flat_map(ids).collect()
    }

    pub(super) fn material_ids(&self) -> Table<u32> {
        self.scene.models.iter().flat_map(Model::material_names).map(|name| matte_id(&name)).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn ids_are_those_of_the_specifications_example() {
        assert_eq!(["bunny", "default"].map(super::matte_id), [0x1385_1a76, 0x42c9_679f]);
    }
}

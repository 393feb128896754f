//! Cryptomatte's names and ids, as its specification (1.2) gives them.

use super::Packed;
use crate::scene::{ModelCopy, Scene};

/// By copy, by asset and by material.
pub const MATTES: [&str; 3] = ["CryptoObject", "CryptoAsset", "CryptoMaterial"];

/// The bits of an f32 that is neither infinite, subnormal nor NaN.
pub fn matte_id(name: &str) -> u32 {
    let hash = murmur3::murmur3_32_of_slice(name.as_bytes(), 0);
    if matches!(hash >> 23 & 255, 0 | 255) { hash ^ 1 << 23 } else { hash }
}

/// Materials are in the order that they are packed.
pub fn matte_names(scene: &Scene) -> [Box<dyn Iterator<Item = String> + '_>; 3] {
    let materials = scene.models.iter().flat_map(|model| {
        model.asset.materials.iter().map(|material| format!("{}/{}", model.name, material.name))
    });
    [
        Box::new(scene.copies.iter().map(ModelCopy::matte_name)),
        Box::new(scene.models.iter().map(|model| model.name.clone())),
        Box::new(materials),
    ]
}

impl Packed<'_> {
    /// The copy for each number that a hit can name.
    pub fn sources(&self) -> impl Iterator<Item = &ModelCopy> {
        let rigid =
            self.rigid.iter().flat_map(|parts| std::iter::repeat_n(parts.copy, parts.instances(self.scene)));
        self.caged_sources.iter().copied().chain(rigid)
    }

    /// Beside `sources`: the copy's id and its asset's.
    pub fn copy_ids(&self) -> Vec<[u32; 2]> {
        self.sources()
            .map(|copy| [matte_id(&copy.matte_name()), matte_id(&self.scene.models[copy.model].name)])
            .collect()
    }

    pub fn material_ids(&self) -> Vec<u32> {
        let [_, _, materials] = matte_names(self.scene);
        materials.map(|name| matte_id(&name)).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn ids_are_those_of_the_specifications_example() {
        assert_eq!(["bunny", "default"].map(super::matte_id), [0x1385_1a76, 0x42c9_679f]);
    }
}

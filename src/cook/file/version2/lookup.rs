//! The stored type of a pattern's lookup, in the chunk `PATTERNS`.

use super::looks::Texture;
use crate::asset::{self, Map};
use serde::{Deserialize, Serialize};

/// How a pattern reads an image.
#[derive(Serialize, Deserialize)]
pub struct Lookup {
    /// Its `map` means nothing here.
    texture: Texture,
    is_color: bool,
    is_black_outside: [bool; 2],
    later_images: Vec<(f64, u32)>,
}

impl Lookup {
    pub fn store(lookup: &asset::Lookup) -> Self {
        Self {
            texture: Texture::store(Map::BaseColor, &lookup.texture),
            is_color: lookup.is_color,
            is_black_outside: lookup.is_black_outside,
            later_images: lookup.later_images.clone(),
        }
    }

    pub fn load(self) -> asset::Lookup {
        let Self { texture, is_color, is_black_outside, later_images } = self;
        let (_, texture) = texture.load();
        asset::Lookup { texture, is_color, is_black_outside, later_images }
    }
}

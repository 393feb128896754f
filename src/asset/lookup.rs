//! Lookups: the ways in which patterns read images.

use super::Texture;
use serde::Serialize;

/// How a pattern reads an image.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Lookup {
    pub texture: Texture,
    /// Whether it reads colours: a plain image's as sRGB, and a paged one's in its set's space. Otherwise it reads the
    /// numbers as they are.
    pub is_color: bool,
    /// In U and in V, whether it is transparent black beyond the image's edges. A UDIM set has no edges.
    pub is_black_outside: [bool; 2],
    /// The images that take the first one's place, each with the time from which it is shown.
    pub later_images: Vec<(f64, u32)>,
}

impl Lookup {
    pub fn new(texture: Texture, is_color: bool) -> Self {
        Self { texture, is_color, is_black_outside: [false; 2], later_images: Vec::new() }
    }

    /// The indices of its images, in the order in which they are shown.
    pub fn images(&self) -> impl Iterator<Item = u32> {
        std::iter::once(self.texture.image).chain(self.later_images.iter().map(|&(_, image)| image))
    }

    pub fn renumber_images(&mut self, new_index: &mut impl FnMut(u32) -> u32) {
        self.texture.image = new_index(self.texture.image);
        for (_, image) in &mut self.later_images {
            *image = new_index(*image);
        }
    }

    pub fn is_valid(&self) -> bool {
        self.texture.transform.is_finite()
    }
}

//! The textures of rectangles and domes.

use crate::asset::Image;
use crate::color::Primaries;
use crate::files;
use crate::import::environment_map::{self, MAP_EXTENSIONS};
use crate::import::{EnvironmentMap, Ignored, note_image};
use glam::Vec3;
use std::path::Path;

const SRGB_EXTENSIONS: [&str; 6] = ["bmp", "jpeg", "jpg", "png", "tga", "webp"];

/// A light's texture, in linear light.
#[derive(Clone, Debug)]
pub struct LightImage {
    pub map: EnvironmentMap,
    /// `None` stands for the primaries of Rec.709.
    pub primaries: Option<Primaries>,
    /// The mean of all channels of all texels.
    pub mean: f64,
}

/// Whether `LightImage` reads files with this extension.
pub fn is_light_image(extension: &str) -> bool {
    MAP_EXTENSIONS.contains(&extension) || SRGB_EXTENSIONS.contains(&extension)
}

impl LightImage {
    /// The path only tells the format.
    pub fn decode(path: &Path, bytes: &[u8], ignored: &mut Ignored) -> Result<Self, String> {
        if MAP_EXTENSIONS.contains(&files::extension(path).as_str()) {
            let (map, primaries) = environment_map::decode(path, bytes, ignored)?;
            return Ok(Self::new(map, primaries));
        }
        note_image(bytes, ignored);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let image = Image::plain(&name, bytes).decode()?;
        let linear: Vec<f32> =
            (0..=u8::MAX).map(|byte| Image::srgb_to_linear(f32::from(byte) / 255.0)).collect();
        let texels =
            image.pixels().map(|texel| Vec3::from_array([0, 1, 2].map(|c| linear[usize::from(texel[c])])));
        let map = EnvironmentMap { width: image.width() as usize, texels: texels.collect() };
        Ok(Self::new(map, None))
    }

    pub fn new(map: EnvironmentMap, primaries: Option<Primaries>) -> Self {
        let sum: f64 = map.texels.iter().map(|texel| texel.as_dvec3().element_sum()).sum();
        Self { mean: sum / (3 * map.texels.len()) as f64, map, primaries }
    }
}

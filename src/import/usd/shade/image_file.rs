//! The image files that shaders name, and the colour spaces of those and of values.

use super::input::Input;
use super::network::NetworkReader;
use crate::asset::Lookup;
use crate::color::ColorSpace;
use crate::import::usd::render::LINEAR_REC709_NAMES;
use glam::Vec3;

/// What an input named `file` leads to.
pub enum File {
    /// It names no file.
    Empty,
    /// Tetrace does not read its kind, and has said so.
    Unsupported,
    Images(Lookup),
}

impl NetworkReader<'_> {
    /// The images that a file input shows over the stage's frames. A frame that names none keeps the image before it.
    pub fn images_of(&mut self, input: &Input) -> Result<File, String> {
        let mut shown: Option<Lookup> = None;
        for (time, file) in input.files()? {
            let Some(texture) = self.images.texture(file.name(), self.ignored, || file.read())? else {
                return Ok(File::Unsupported);
            };
            let lookup = shown.get_or_insert_with(|| Lookup::new(texture, false));
            if lookup.later_images.last().map_or(lookup.texture.image, |&(_, image)| image) != texture.image {
                lookup.later_images.push((time, texture.image));
            }
        }
        Ok(shown.map_or(File::Empty, File::Images))
    }

    /// A lookup of the images that a file input names, in a colour space. If that is empty, a colour is in whatever
    /// space its file has, and anything else is raw. `None` if there is no image to read.
    pub fn image_lookup(
        &mut self,
        file: &Input,
        space: &str,
        is_color: bool,
    ) -> Result<Option<Lookup>, String> {
        let File::Images(mut lookup) = self.images_of(file)? else { return Ok(None) };
        lookup.is_srgb = match space {
            "" => is_color && self.images.seems_srgb(lookup.texture.image),
            named => named == "srgb_texture",
        };
        Ok(Some(lookup))
    }

    /// A colour of a named space in linear Rec.709, where it may be negative. `None` if the space is unknown.
    pub fn color_to_rec709(&mut self, space: &str, color: Vec3) -> Result<Option<Vec3>, String> {
        Ok(match space {
            "" | "raw" | "data" | "none" => Some(color),
            "acescg" => Some(ColorSpace::Acescg.matrix_from_rec709().inverse() * color),
            _ => LINEAR_REC709_NAMES.contains(&space).then_some(color),
        })
    }
}

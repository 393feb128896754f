//! The image files that shaders name, and the colour spaces of those and of values.

use super::input::Input;
use super::network::NetworkReader;
use crate::asset::{Lookup, Texture};
use crate::import::SpaceRule;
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
            let Some(texture) = self.images.texture(file.name(), self.ignored, || file.open_image())? else {
                return Ok(File::Unsupported);
            };
            let lookup = shown.get_or_insert_with(|| Lookup::new(texture, false));
            if lookup.later_images.last().map_or(lookup.texture.image, |&(_, image)| image) != texture.image {
                lookup.later_images.push((time, texture.image));
            }
        }
        Ok(shown.map_or(File::Empty, File::Images))
    }

    /// Has a lookup from `images_of` read its images in the colour space that a rule gives them.
    pub fn apply_space(&mut self, mut lookup: Lookup, rule: &SpaceRule) -> Result<Lookup, String> {
        for (_, image) in &mut lookup.later_images {
            *image = self
                .images
                .lookup(Texture { image: *image, ..lookup.texture }, rule, self.ignored)?
                .texture
                .image;
        }
        let Lookup { texture, is_color, .. } = self.images.lookup(lookup.texture, rule, self.ignored)?;
        Ok(Lookup { texture, is_color, ..lookup })
    }

    /// A lookup of the images that a file input names, in a colour space. If that is empty, a colour is in whatever
    /// space its file has, and anything else is raw. `None` if there is no image to read.
    pub fn image_lookup(
        &mut self,
        file: &Input,
        space: &str,
        is_color: bool,
    ) -> Result<Option<Lookup>, String> {
        let File::Images(lookup) = self.images_of(file)? else { return Ok(None) };
        let otherwise = if is_color { SpaceRule::Auto } else { SpaceRule::Data };
        let rule = self.images.spaces.rule(space, otherwise, self.ignored)?;
        self.apply_space(lookup, &rule).map(Some)
    }

    /// A colour of a named space in linear Rec.709, where it may be negative. `None` if the space is unknown.
    pub fn color_to_rec709(&mut self, space: &str, color: Vec3) -> Result<Option<Vec3>, String> {
        if space.is_empty() {
            return Ok(Some(color));
        }
        Ok(self.images.spaces.named(space)?.map(|encoding| encoding.decode(color)))
    }
}

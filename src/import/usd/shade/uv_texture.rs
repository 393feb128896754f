//! UsdUVTexture, as a pattern. The fallbacks are those of its specification.

use super::image_file::File;
use super::input::Input;
use super::network::NetworkReader;
use crate::asset::{Lookup, Operation, Pattern, Wrap, normal_map_decoding};
use crate::import::SpaceRule;
use crate::import::usd::prim::Prim;
use crate::texture::FileWrap;
use glam::Vec4;

/// The outputs that give one channel each, in the channels' order.
const CHANNEL_OUTPUTS: [&str; 4] = ["outputs:r", "outputs:g", "outputs:b", "outputs:a"];

impl NetworkReader<'_> {
    /// One of a UsdUVTexture's outputs. `None` if its file is of a kind that is not read, and it gives no fallback.
    pub fn uv_texture(&mut self, shader: &Prim, output: &str) -> Result<Option<Pattern>, String> {
        let file = self.valued_input(shader, "file")?;
        let has_fallback = Input::of(shader, "fallback")?.is_authored()?;
        // A UDIM set is made to have gaps, so one that is all gaps is no fault if the shader says what those show.
        let is_all_gaps = has_fallback && file.files()?.iter().all(|(_, file)| file.is_empty_set());
        let images = if is_all_gaps { File::Empty } else { self.images_of(&file)? };
        let is_image = matches!(images, File::Images(_));
        let texel = match images {
            File::Unsupported if !has_fallback => return Ok(None),
            File::Unsupported | File::Empty => self.input(shader, "fallback", Vec4::W.into())?,
            File::Images(lookup) => {
                let rule = self.space_rule(shader, &file)?;
                let mut lookup = self.apply_space(lookup, &rule)?;
                self.set_wrap_modes(shader, &mut lookup)?;
                let is_udim =
                    self.images.list[lookup.texture.image as usize].paged().is_some_and(|set| set.is_udim);
                if is_udim && has_fallback {
                    match self.input(shader, "fallback", Vec4::ZERO.into())?.constant() {
                        Some(gap) => self.images.fill_gaps(&mut lookup, gap)?,
                        None => self.ignored.leave_out("a `fallback` that varies, in the gaps of a UDIM set"),
                    }
                }
                Pattern::new(Operation::Texture(lookup), [self.input(shader, "st", Pattern::uvs())?])
            }
        };

        let mut scale = self.input(shader, "scale", Vec4::ONE.into())?;
        let mut bias = self.input(shader, "bias", Vec4::ZERO.into())?;
        // Exporters that leave out a normal map's scale and bias still mean an ordinary map.
        let is_unscaled = scale.constant() == Some(Vec4::ONE) && bias.constant() == Some(Vec4::ZERO);
        if self.is_for_normal && is_image && is_unscaled {
            [scale, bias] = normal_map_decoding(1.0).map(|value| value.extend(0.0).into());
        }
        let value = texel.multiply_add(scale, bias);
        Ok(Some(match CHANNEL_OUTPUTS.iter().position(|&name| name == output) {
            Some(channel) => value.channel(channel as u32),
            None => value,
        }))
    }

    /// With `auto`, the file attribute's colour space decides, or else the image. A normal map is then never a colour.
    fn space_rule(&mut self, shader: &Prim, file: &Input) -> Result<SpaceRule, String> {
        let mut space = self.token(shader, "sourceColorSpace")?;
        if matches!(space.to_lowercase().as_str(), "" | "auto") {
            space = file.color_space()?;
        }
        let otherwise = if self.is_for_normal { SpaceRule::Data } else { SpaceRule::Auto };
        self.images.spaces.rule(&space, otherwise, self.ignored)
    }

    /// With `useMetadata`, which is the default, the file decides. One that states no mode is black outside.
    fn set_wrap_modes(&mut self, shader: &Prim, lookup: &mut Lookup) -> Result<(), String> {
        let set = self.images.list[lookup.texture.image as usize].paged();
        let of_file = set.map_or([None; 2], |set| set.tiles[0].file.header.wrap);
        for (axis, name) in ["wrapS", "wrapT"].into_iter().enumerate() {
            let mode = match self.token(shader, name)?.as_str() {
                "clamp" => FileWrap::Clamp,
                "mirror" => FileWrap::Mirror,
                "repeat" | "periodic" => FileWrap::Periodic,
                // MaterialX's version of the shader repeats by default.
                "" if shader.token("info:id")?.starts_with("ND_") => FileWrap::Periodic,
                "" | "useMetadata" => of_file[axis].unwrap_or(FileWrap::Black),
                _ => FileWrap::Black,
            };
            lookup.is_black_outside[axis] = mode == FileWrap::Black;
            lookup.texture.wrap[axis] = match mode {
                FileWrap::Black | FileWrap::Clamp => Wrap::Clamp,
                FileWrap::Mirror => Wrap::Mirror,
                FileWrap::Periodic => Wrap::Repeat,
            };
        }
        Ok(())
    }
}

//! UsdUVTexture, as a pattern. The fallbacks are those of its specification.

use super::image_file::File;
use super::input::Input;
use super::network::NetworkReader;
use crate::asset::{Operation, Pattern, Texture, Wrap, normal_map_decoding};
use crate::import::usd::prim::Prim;
use glam::Vec4;

/// The outputs that give one channel each, in the channels' order.
const CHANNEL_OUTPUTS: [&str; 4] = ["outputs:r", "outputs:g", "outputs:b", "outputs:a"];

impl NetworkReader<'_> {
    /// One of a UsdUVTexture's outputs. `None` if its file is of a kind that is not read, and it gives no fallback.
    pub fn uv_texture(&mut self, shader: &Prim, output: &str) -> Result<Option<Pattern>, String> {
        let file = self.valued_input(shader, "file")?;
        let mut is_image = false;
        let texel = match self.images_of(&file)? {
            File::Unsupported if !Input::of(shader, "fallback")?.is_authored()? => return Ok(None),
            File::Unsupported | File::Empty => self.input(shader, "fallback", Vec4::W.into())?,
            File::Images(mut lookup) => {
                is_image = true;
                lookup.is_srgb = self.is_srgb(shader, &file, lookup.texture)?;
                for (axis, name) in ["wrapS", "wrapT"].into_iter().enumerate() {
                    let wrap = self.wrap_mode(shader, name)?;
                    lookup.texture.wrap[axis] = wrap.unwrap_or(Wrap::Clamp);
                    lookup.is_black_outside[axis] = wrap.is_none();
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

    /// With `auto`, the file attribute's colour space decides, or else the image. A normal map is then never sRGB.
    fn is_srgb(&mut self, shader: &Prim, file: &Input, texture: Texture) -> Result<bool, String> {
        let mut space = self.token(shader, "sourceColorSpace")?.to_lowercase();
        if matches!(space.as_str(), "" | "auto") {
            space = file.color_space()?.to_lowercase();
        }
        Ok(match space.as_str() {
            "srgb" | "srgb_texture" | "srgb_rec709_scene" => true,
            "raw" | "data" | "identity" | "linear" | "lin_rec709" | "lin_rec709_scene" | "lin_srgb" => false,
            other => {
                if !matches!(other, "" | "auto") {
                    self.ignored.leave_out(format!("the colour space `{other}` of a texture"));
                }
                !self.is_for_normal && self.images.seems_srgb(texture.image)
            }
        })
    }

    /// `None` is black. The formats that are read have no wrap metadata, so that is also what `useMetadata` gives.
    fn wrap_mode(&mut self, shader: &Prim, name: &str) -> Result<Option<Wrap>, String> {
        Ok(match self.token(shader, name)?.as_str() {
            "clamp" => Some(Wrap::Clamp),
            "mirror" => Some(Wrap::Mirror),
            "repeat" | "periodic" => Some(Wrap::Repeat),
            // MaterialX's version of the shader repeats by default.
            "" if shader.token("info:id")?.starts_with("ND_") => Some(Wrap::Repeat),
            _ => None,
        })
    }
}

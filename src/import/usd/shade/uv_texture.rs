//! UsdUVTexture, with the UsdTransform2d and the UsdPrimvarReader that give its coordinates.

use super::input::Input;
use crate::asset::{Texture, Wrap};
use crate::import::Ignored;
use crate::import::textures::{Channel, Images, ScalarMap, from_bottom_left_uvs};
use crate::import::usd::prim::Prim;
use glam::{Affine2, Vec2, Vec4};

/// The outputs of a UsdUVTexture that give one channel each, in the channels' order.
const CHANNEL_OUTPUTS: [&str; 4] = ["outputs:r", "outputs:g", "outputs:b", "outputs:a"];

/// A texture whose texels are multiplied by `scale`, and then have `bias` added.
pub struct UvTexture {
    pub texture: Texture,
    pub scale: Vec4,
    pub bias: Vec4,
}

/// Reads the textures of one material.
pub struct TextureReader<'a> {
    pub images: &'a mut Images,
    pub ignored: &'a mut Ignored,
    /// The primvar that gives the first texture its coordinates. All the material's textures then use it.
    pub uv_primvar: Option<String>,
}

impl TextureReader<'_> {
    /// The texture that an input is connected to. `None` if there is none, or it has no file that Tetrace reads.
    pub fn texture(&mut self, input: &Input) -> Result<Option<UvTexture>, String> {
        let Some(shader) = input.source_with_id("UsdUVTexture")? else {
            self.warn_of_unknown_shader(input)?;
            return Ok(None);
        };
        let Some(file) = Input::of(shader, "file")?.file()? else { return Ok(None) };
        let Some(mut texture) = self.images.texture(file.name(), self.ignored, || file.read())? else {
            return Ok(None);
        };
        texture.wrap = [wrap_mode(shader, "wrapS")?, wrap_mode(shader, "wrapT")?];

        // The coordinates come from a primvar, perhaps through a transform.
        let mut coordinates = Input::of(shader, "st")?;
        if let Some(transform_2d) = coordinates.source_with_id("UsdTransform2d")? {
            texture.transform = from_bottom_left_uvs(uv_transform(transform_2d)?);
            coordinates = Input::of(transform_2d, "in")?;
        }
        if let Some(name) = coordinates.primvar_name()? {
            self.use_uv_primvar(name);
        }

        let scale = Input::of(shader, "scale")?.vector(Vec4::ONE)?;
        let bias = Input::of(shader, "bias")?.vector(Vec4::ZERO)?;
        Ok(Some(UvTexture { texture, scale, bias }))
    }

    /// The channel of a texture that a scalar input is connected to. An output of several channels gives the first.
    pub fn channel(&mut self, input: &Input) -> Result<Option<ScalarMap>, String> {
        let Some(UvTexture { texture, scale, bias }) = self.texture(input)? else { return Ok(None) };
        let output = input.source.as_ref().map_or("", |source| &source.name);
        let index = CHANNEL_OUTPUTS.iter().position(|&name| name == output).unwrap_or(0);
        Ok(Some(ScalarMap {
            texture,
            channel: Channel::Number(index),
            scale: scale[index],
            bias: bias[index],
        }))
    }

    /// Names the shader that an input with no texture is connected to, unless it only reads a primvar.
    fn warn_of_unknown_shader(&mut self, input: &Input) -> Result<(), String> {
        if let Some(source) = &input.source
            && input.source_with_id("UsdPrimvarReader")?.is_none()
        {
            self.ignored.insert(format!("the shader `{}`", source.prim.token("info:id")?));
        }
        Ok(())
    }

    fn use_uv_primvar(&mut self, name: String) {
        match &self.uv_primvar {
            None => self.uv_primvar = Some(name),
            Some(first) if *first == name => {}
            Some(_) => {
                self.ignored.insert("a second set of UVs".into());
            }
        }
    }
}

fn wrap_mode(shader: &Prim, input: &str) -> Result<Wrap, String> {
    Ok(match Input::of(shader, input)?.token()?.as_str() {
        "clamp" | "black" => Wrap::Clamp,
        "mirror" => Wrap::Mirror,
        _ => Wrap::Repeat,
    })
}

/// The map of a UsdTransform2d, between coordinates that start at the bottom left.
fn uv_transform(shader: &Prim) -> Result<Affine2, String> {
    let scale = Input::of(shader, "scale")?.vector(Vec2::ONE)?;
    let degrees = Input::of(shader, "rotation")?.number(0.0)?;
    let translation = Input::of(shader, "translation")?.vector(Vec2::ZERO)?;
    Ok(Affine2::from_scale_angle_translation(scale, degrees.to_radians(), translation))
}

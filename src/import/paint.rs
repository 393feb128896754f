//! The images of a file's materials, and how separate maps become glTF's packed ones.

use super::Ignored;
use crate::asset::{Alpha, Image, Map, Material, Texture};
use crate::files;
use glam::{Affine2, Vec2};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::imageops;
use std::collections::HashMap;
use std::path::Path;

/// One channel of a texture, scaled and then shifted.
#[derive(Clone, Copy, Debug)]
pub struct Tap {
    pub texture: Texture,
    pub channel: Channel,
    pub scale: f32,
    pub bias: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Channel {
    Number(usize),
    /// Alpha if the image has any, and else red.
    Cover,
}

impl Tap {
    pub fn plain(texture: Texture, channel: Channel) -> Self {
        Self { texture, channel, scale: 1.0, bias: 0.0 }
    }
}

/// A colour's map multiplies the material's factor, and a tap replaces it.
#[derive(Default)]
pub struct Maps {
    pub color: Option<Texture>,
    pub emission: Option<Texture>,
    pub normal: Option<Texture>,
    pub opacity: Option<Tap>,
    pub roughness: Option<Tap>,
    pub metallic: Option<Tap>,
}

/// Takes a map between coordinates that start at the bottom left to one between those at the top left.
pub fn from_bottom(map: Affine2) -> Affine2 {
    let flip = Affine2::from_scale_angle_translation(Vec2::new(1.0, -1.0), 0.0, Vec2::Y);
    flip * map * flip
}

#[derive(Default)]
pub struct Images {
    pub list: Vec<Image>,
    places: HashMap<String, u32>,
}

impl Images {
    fn named(
        &mut self,
        name: &str,
        make: impl FnOnce(&[Image]) -> Result<Vec<u8>, String>,
    ) -> Result<u32, String> {
        if !self.places.contains_key(name) {
            self.list.push(Image { name: name.into(), bytes: make(&self.list)?.into() });
            self.places.insert(name.into(), self.list.len() as u32 - 1);
        }
        Ok(self.places[name])
    }

    /// `None` for a kind of file that Tetrace does not read.
    pub fn texture(
        &mut self,
        name: &str,
        ignored: &mut Ignored,
        read: impl FnOnce() -> Result<Vec<u8>, String>,
    ) -> Result<Option<Texture>, String> {
        let extension = files::extension(Path::new(name.trim_end_matches(']')));
        if name.contains("<UDIM>") {
            ignored.insert("UDIM textures".into());
        } else if matches!(
            extension.as_str(),
            "exr" | "hdr" | "tif" | "tiff" | "tx" | "rat" | "dds" | "psd" | "avif"
        ) {
            ignored.insert(format!(".{extension} textures"));
        } else {
            return Ok(Some(Texture { image: self.named(name, |_| read())?, ..Texture::default() }));
        }
        Ok(None)
    }

    /// A texture that has each tap in the channel named beside it, or white where that has none.
    fn packed(
        &mut self,
        slots: &[(usize, Option<Tap>)],
        ignored: &mut Ignored,
    ) -> Result<Option<Texture>, String> {
        let taps = || slots.iter().filter_map(|&(slot, tap)| Some((slot, tap?)));
        let Some((_, Tap { texture, .. })) = taps().next() else { return Ok(None) };
        if taps().any(|(_, tap)| tap.texture.transform != texture.transform) {
            ignored.insert("separate placings of opacity and colour, or of roughness and metal".into());
        }
        let in_place = |(slot, tap): &(usize, Tap)| {
            (tap.texture.image, tap.channel, tap.scale, tap.bias)
                == (texture.image, Channel::Number(*slot), 1.0, 0.0)
        };
        if taps().filter(in_place).count() == slots.len() {
            return Ok(Some(texture));
        }
        let describe = |(slot, Tap { texture, channel, scale, bias }): (usize, Tap)| {
            format!("{slot}: {channel:?} of {} × {scale} + {bias}", self.list[texture.image as usize].name)
        };
        let name = taps().map(describe).collect::<Vec<_>>().join(", ");
        let image = self.named(&name, |images| {
            let mut sources = HashMap::new();
            for image in taps().map(|tap| tap.1.texture.image) {
                if let std::collections::hash_map::Entry::Vacant(entry) = sources.entry(image) {
                    entry.insert(images[image as usize].decode()?);
                }
            }
            let (width, height) =
                sources.values().fold((1, 1), |(w, h), own| (own.width().max(w), own.height().max(h)));
            for source in sources.values_mut().filter(|own| own.dimensions() != (width, height)) {
                *source = imageops::resize(source, width, height, imageops::FilterType::Triangle);
            }
            let mut whole = image::RgbaImage::from_pixel(width, height, [255; 4].into());
            for (slot, tap) in taps() {
                let source = &sources[&tap.texture.image];
                let channel = match tap.channel {
                    Channel::Number(number) => number,
                    Channel::Cover => 3 * usize::from(source.pixels().any(|texel| texel[3] < 255)),
                };
                for (texel, own) in whole.pixels_mut().zip(source.pixels()) {
                    texel[slot] = (f32::from(own[channel]) * tap.scale + 255.0 * tap.bias).round() as u8;
                }
            }
            let mut bytes = Vec::new();
            let encoder = PngEncoder::new_with_quality(&mut bytes, CompressionType::Fast, FilterType::Sub);
            whole.write_with_encoder(encoder).map_err(|cause| cause.to_string())?;
            Ok(bytes)
        })?;
        Ok(Some(Texture { image, ..texture }))
    }

    /// An opaque material becomes a blended one if it is partly clear.
    pub fn dress(
        &mut self,
        material: &mut Material,
        maps: Maps,
        ignored: &mut Ignored,
    ) -> Result<(), String> {
        let Material { base_color, roughness, metallic, .. } = material;
        for (factor, tap) in
            [(&mut base_color.w, maps.opacity), (roughness, maps.roughness), (metallic, maps.metallic)]
        {
            *factor = if tap.is_some() { 1.0 } else { *factor };
        }
        let clear = maps.opacity.is_some() || material.base_color.w < 1.0;
        if clear && material.alpha == Alpha::Opaque {
            material.alpha = Alpha::Blend;
        }
        let rgb =
            (0..3).map(|slot| (slot, maps.color.map(|texture| Tap::plain(texture, Channel::Number(slot)))));
        let color: Vec<_> = rgb.chain(clear.then_some((3, maps.opacity))).collect();
        let finish = [(1, maps.roughness), (2, maps.metallic)];
        let textures = [
            (Map::BaseColor, self.packed(&color, ignored)?),
            (
                Map::MetallicRoughness,
                self.packed(&finish[..1 + usize::from(material.metallic > 0.0)], ignored)?,
            ),
            (Map::Emission, maps.emission),
            (Map::Normal, maps.normal),
        ];
        material.textures.extend(textures.into_iter().filter_map(|(map, texture)| Some((map, texture?))));
        Ok(())
    }
}

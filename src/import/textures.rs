//! The images of a file's materials, and how a separate map for each property becomes glTF's packed maps.

use super::Ignored;
use super::color_spaces::{ColorSpaces, Reading, SpaceRule};
use super::image_file::{note_texture, open_image};
use crate::asset::{Alpha, Image, Input, Lookup, Map, Material, Operation, Pattern, Texture};
use crate::files;
use crate::loader::Loader;
use crate::texture::ImageSet;
use glam::Vec4;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{RgbaImage, imageops};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;

const RED: usize = 0;
const GREEN: usize = 1;
const BLUE: usize = 2;
const ALPHA: usize = 3;

/// The extensions of textures that artists use and that Tetrace cannot decode.
const UNSUPPORTED_EXTENSIONS: [&str; 7] = ["tex", "ptx", "ptex", "rat", "dds", "psd", "avif"];

/// How far white is above black in a map of heights that has no unit, as a share of the image's width.
const BUMP_DEPTH: f32 = 1.0 / 256.0;

/// The warning for a texture that has no coordinates to be read at.
pub const TEXTURE_WITHOUT_UVS: &str = "a texture on a mesh that has no UVs, and shows just one texel";

/// A scalar map: one channel of a texture, times `scale`, plus `bias`.
#[derive(Clone, Copy, Debug)]
pub struct ScalarMap {
    pub texture: Texture,
    pub channel: Channel,
    pub scale: f32,
    pub bias: f32,
}

/// The channel of an image that a scalar map reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Channel {
    /// Red, green, blue or alpha, counted from zero.
    Number(usize),
    /// Alpha if any texel of the image is not opaque, and else red.
    AlphaOrRed,
}

impl Channel {
    fn index_in(self, image: &RgbaImage) -> usize {
        match self {
            Self::Number(index) => index,
            Self::AlphaOrRed if image.pixels().any(|texel| texel[ALPHA] < u8::MAX) => ALPHA,
            Self::AlphaOrRed => RED,
        }
    }

    /// How the name of a packed image spells it. Cages store those names, so the spelling is fixed.
    fn label(self) -> String {
        match self {
            Self::Number(index) => format!("Number({index})"),
            Self::AlphaOrRed => "Cover".into(),
        }
    }
}

impl ScalarMap {
    fn unscaled(texture: Texture, channel: Channel) -> Self {
        Self { texture, channel, scale: 1.0, bias: 0.0 }
    }

    /// A map in a grey image, which is read from its red channel.
    pub fn grey(texture: Texture) -> Self {
        Self::unscaled(texture, Channel::Number(RED))
    }

    /// An opacity map, which is either a grey image or the alpha of a colour image.
    pub fn opacity(texture: Texture) -> Self {
        Self::unscaled(texture, Channel::AlphaOrRed)
    }

    /// Whether it is just this channel of this image, with nothing changed.
    fn is_channel_of(&self, image: u32, channel: usize) -> bool {
        let is_unscaled = self.scale == 1.0 && self.bias == 0.0;
        is_unscaled && self.texture.image == image && self.channel == Channel::Number(channel)
    }
}

/// A material's maps, one for each property. A colour's map multiplies the material's factor, and a scalar map
/// replaces it.
#[derive(Default)]
pub struct Maps {
    pub color: Option<Texture>,
    pub emission: Option<Texture>,
    pub normal: Option<Texture>,
    /// Heights that have no unit. The texture's strength multiplies them.
    pub height: Option<Texture>,
    pub opacity: Option<ScalarMap>,
    pub roughness: Option<ScalarMap>,
    pub metallic: Option<ScalarMap>,
}

/// The images of one file's materials. Each is read or packed once, however many materials use it.
#[derive(Default)]
pub struct Images {
    pub list: Vec<Image>,
    pub spaces: ColorSpaces,
    indices_by_name: HashMap<String, u32>,
    /// The answers of `lookup`. Each agent of a crowd may have a material of its own that asks.
    readings: HashMap<(u32, SpaceRule), (u32, bool)>,
}

impl Images {
    /// The loader counts the OCIO config among the inputs, if a texture needs that.
    pub fn new(loader: &Loader) -> Self {
        Self { spaces: ColorSpaces::new(loader), ..Self::default() }
    }

    /// The index of the image that has this name. If there is none yet, `make` makes it, and may look at the earlier
    /// images to do so.
    fn find_or_add(
        &mut self,
        name: &str,
        make: impl FnOnce(&[Image]) -> Result<Image, String>,
    ) -> Result<u32, String> {
        if let Some(&index) = self.indices_by_name.get(name) {
            return Ok(index);
        }
        let index = self.list.len() as u32;
        let image = make(&self.list)?;
        self.list.push(image);
        self.indices_by_name.insert(name.into(), index);
        Ok(index)
    }

    /// A texture of the image that has this name, or `None` for a kind of file that Tetrace does not read.
    pub fn texture(
        &mut self,
        name: &str,
        ignored: &mut Ignored,
        open: impl FnOnce() -> Result<Image, String>,
    ) -> Result<Option<Texture>, String> {
        // A file within a USD package is named as in `tree.usdz[bark.png]`.
        let extension = files::extension(Path::new(name.trim_end_matches(']')));
        if UNSUPPORTED_EXTENSIONS.contains(&extension.as_str()) {
            ignored.leave_out(format!(".{extension} textures"));
            return Ok(None);
        }
        let image = self.find_or_add(name, |_| open())?;
        note_texture(&self.list[image as usize], ignored);
        Ok(Some(Texture { image, ..Texture::default() }))
    }

    /// The same for a file or a UDIM set on disk.
    pub fn texture_at(
        &mut self,
        path: &Path,
        loader: &Loader,
        ignored: &mut Ignored,
    ) -> Result<Option<Texture>, String> {
        let name = path.to_string_lossy();
        self.texture(&name, ignored, || open_image(&name, path, loader))
    }

    /// A lookup that reads a texture in the colour space that a rule gives it. Its image may be another index.
    pub fn lookup(
        &mut self,
        texture: Texture,
        rule: &SpaceRule,
        ignored: &mut Ignored,
    ) -> Result<Lookup, String> {
        let key = (texture.image, rule.clone());
        if !self.readings.contains_key(&key) {
            let Reading { image, is_color } =
                self.spaces.reading(&self.list[texture.image as usize], rule, ignored)?;
            let index = match image {
                Some(image) => self.find_or_add(&image.name.clone(), |_| Ok(image))?,
                None => texture.image,
            };
            self.readings.insert(key.clone(), (index, is_color));
        }
        let (image, is_color) = self.readings[&key];
        Ok(Lookup::new(Texture { image, ..texture }, is_color))
    }

    /// Has a lookup give `gap` wherever its UDIM sets have no tile, in place of transparent black.
    pub fn fill_gaps(&mut self, lookup: &mut Lookup, gap: Vec4) -> Result<(), String> {
        let mut filled = HashMap::new();
        for index in lookup.images() {
            let image = &self.list[index as usize];
            let Some(set) = image.paged().filter(|set| set.is_udim && set.gap != gap) else { continue };
            let image =
                Image::of_set(&format!("{} around {gap}", image.name), ImageSet { gap, ..set.clone() });
            filled.insert(index, self.find_or_add(&image.name.clone(), |_| Ok(image))?);
        }
        lookup.renumber_images(&mut |index| filled.get(&index).copied().unwrap_or(index));
        Ok(())
    }

    pub fn is_paged(&self, texture: Texture) -> bool {
        self.list[texture.image as usize].paged().is_some()
    }

    /// Takes out the maps that only patterns can read, and returns those patterns.
    fn take_patterns(
        &mut self,
        maps: &mut Maps,
        ignored: &mut Ignored,
    ) -> Result<Vec<(Input, Pattern)>, String> {
        let texel = |lookup| Pattern::new(Operation::Texture(lookup), [Pattern::uvs()]);
        let mut patterns = Vec::new();
        for (input, map) in [(Input::BaseColor, &mut maps.color), (Input::Emission, &mut maps.emission)] {
            let Some(texture) = *map else { continue };
            let lookup = self.lookup(texture, &SpaceRule::Color, ignored)?;
            if self.is_paged(lookup.texture) || !lookup.is_color {
                patterns.push((input, texel(lookup)));
                *map = None;
            }
        }
        if let Some(normal) = maps.normal.take_if(|normal| self.is_paged(*normal)) {
            patterns.extend(Map::Normal.patterns(normal, Pattern::uvs()));
        }
        let scalars = [
            (Input::Alpha, &mut maps.opacity),
            (Input::Roughness, &mut maps.roughness),
            (Input::Metallic, &mut maps.metallic),
        ];
        for (input, map) in scalars {
            // A colour that is a pattern is weighted by its alpha only if that is a pattern too.
            let follows_color =
                input == Input::Alpha && patterns.iter().any(|(fed, _)| *fed == Input::BaseColor);
            let Some(map) = map.take_if(|map| follows_color || self.is_paged(map.texture)) else { continue };
            let channel = match map.channel {
                Channel::Number(index) => index,
                Channel::AlphaOrRed if self.list[map.texture.image as usize].is_partly_clear()? => ALPHA,
                Channel::AlphaOrRed => RED,
            };
            let [scale, bias] = [map.scale, map.bias].map(|number| Vec4::splat(number).into());
            patterns.push((
                input,
                texel(Lookup::new(map.texture, false)).channel(channel as u32).multiply_add(scale, bias),
            ));
        }
        Ok(patterns)
    }

    /// A name that says what each channel of a packed image holds, so that materials which pack alike share it.
    fn packed_name(&self, maps: &[(usize, ScalarMap)]) -> String {
        let describe = |(channel, map): &(usize, ScalarMap)| {
            let source = &self.list[map.texture.image as usize].name;
            format!("{channel}: {} of {source} × {} + {}", map.channel.label(), map.scale, map.bias)
        };
        maps.iter().map(describe).collect::<Vec<_>>().join(", ")
    }

    /// One texture that has each scalar map in the channel that it is paired with, and white in a channel that has
    /// none. The result is `None` if no channel has a map.
    fn pack(
        &mut self,
        channels: &[(usize, Option<ScalarMap>)],
        ignored: &mut Ignored,
    ) -> Result<Option<Texture>, String> {
        let maps: Vec<(usize, ScalarMap)> =
            channels.iter().filter_map(|&(channel, map)| Some((channel, map?))).collect();

        // The packed texture is placed and wrapped as the first map is.
        let Some(&(_, ScalarMap { texture: first, .. })) = maps.first() else { return Ok(None) };
        if maps.iter().any(|(_, map)| map.texture.transform != first.transform) {
            ignored.approximate(
                "separate placings of opacity and colour, or of roughness and metal, which share one",
            );
        }

        let is_packed_already = maps.len() == channels.len()
            && maps.iter().all(|(channel, map)| map.is_channel_of(first.image, *channel));
        if is_packed_already {
            return Ok(Some(first));
        }
        let name = self.packed_name(&maps);
        let image = self.find_or_add(&name, |images| Ok(Image::plain(&name, packed_png(&maps, images)?)))?;
        Ok(Some(Texture { image, ..first }))
    }

    /// Gives a material the textures of a file that names no colour spaces: as maps, or as patterns where it must.
    pub fn attach_textures(
        &mut self,
        material: &mut Material,
        mut maps: Maps,
        ignored: &mut Ignored,
    ) -> Result<(), String> {
        for (input, pattern) in self.take_patterns(&mut maps, ignored)? {
            if matches!(input, Input::Alpha | Input::Roughness | Input::Metallic) {
                material.set_factor(input, Vec4::ONE);
            }
            if input == Input::Alpha && material.alpha == Alpha::Opaque {
                material.alpha = Alpha::Blend;
            }
            material.patterns.push((input, pattern));
        }
        let height = maps.height.take();
        self.attach_maps(material, maps, ignored)?;
        if let Some(texture) = height {
            ignored.approximate("the depth of a bump map, which its file does not state");
            material.add_bump(Input::Normal, &normal_of_heights(texture));
        }
        Ok(())
    }

    /// Gives a material maps of plain images, packed as glTF packs them. An opaque material becomes a blended one if it
    /// is partly transparent.
    pub fn attach_maps(
        &mut self,
        material: &mut Material,
        maps: Maps,
        ignored: &mut Ignored,
    ) -> Result<(), String> {
        // A texture multiplies its factor, so a map can only replace a factor that is one.
        if maps.opacity.is_some() {
            material.base_color.w = 1.0;
        }
        if maps.roughness.is_some() {
            material.roughness = 1.0;
        }
        if maps.metallic.is_some() {
            material.metallic = 1.0;
        }
        let is_transparent = maps.opacity.is_some() || material.base_color.w < 1.0;
        if is_transparent && material.alpha == Alpha::Opaque {
            material.alpha = Alpha::Blend;
        }

        // Opacity is the base colour's alpha.
        let color_map =
            |channel| maps.color.map(|texture| ScalarMap::unscaled(texture, Channel::Number(channel)));
        let mut channels = Vec::from([RED, GREEN, BLUE].map(|channel| (channel, color_map(channel))));
        if material.alpha != Alpha::Opaque {
            channels.push((ALPHA, maps.opacity));
        }
        let base_color = self.pack(&channels, ignored)?;

        // Roughness and metallic share a texture, whose blue does not matter unless there is some metal.
        let mut channels = vec![(GREEN, maps.roughness)];
        if material.metallic > 0.0 {
            channels.push((BLUE, maps.metallic));
        }
        let metallic_roughness = self.pack(&channels, ignored)?;

        let textures = [
            (Map::BaseColor, base_color),
            (Map::MetallicRoughness, metallic_roughness),
            (Map::Emission, maps.emission),
            (Map::Normal, maps.normal),
        ];
        material.textures.extend(textures.into_iter().filter_map(|(map, texture)| Some((map, texture?))));
        Ok(())
    }
}

/// The normal that a map of heights with no unit gives. It is as steep however often the image repeats.
fn normal_of_heights(texture: Texture) -> Pattern {
    let repeats = texture.transform.matrix2.determinant().abs().sqrt().max(f32::EPSILON);
    let height = Pattern::new(Operation::Texture(Lookup::new(texture, false)), [Pattern::uvs()]).channel(0);
    height.normal_over(&Pattern::uvs(), (texture.strength * BUMP_DEPTH / repeats).into())
}

/// A PNG that has each scalar map in the channel that it is paired with, and white in the others.
fn packed_png(maps: &[(usize, ScalarMap)], images: &[Image]) -> Result<Vec<u8>, String> {
    // Each source is decoded once, and enlarged to the greatest width and height among them.
    let mut sources: HashMap<u32, RgbaImage> = HashMap::new();
    for (_, map) in maps {
        if let Entry::Vacant(entry) = sources.entry(map.texture.image) {
            entry.insert(images[map.texture.image as usize].decode()?);
        }
    }
    let width = sources.values().map(RgbaImage::width).fold(1, u32::max);
    let height = sources.values().map(RgbaImage::height).fold(1, u32::max);
    for source in sources.values_mut() {
        if source.dimensions() != (width, height) {
            *source = imageops::resize(source, width, height, imageops::FilterType::Triangle);
        }
    }

    let mut packed = RgbaImage::from_pixel(width, height, [u8::MAX; 4].into());
    for &(channel, map) in maps {
        let source = &sources[&map.texture.image];
        let source_channel = map.channel.index_in(source);
        for (texel, source_texel) in packed.pixels_mut().zip(source.pixels()) {
            let value = f32::from(source_texel[source_channel]) * map.scale + 255.0 * map.bias;
            texel[channel] = value.round() as u8;
        }
    }

    let mut bytes = Vec::new();
    let encoder = PngEncoder::new_with_quality(&mut bytes, CompressionType::Fast, FilterType::Sub);
    packed.write_with_encoder(encoder).map_err(|cause| cause.to_string())?;
    Ok(bytes)
}

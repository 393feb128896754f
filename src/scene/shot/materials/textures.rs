//! The textures that a shot file assigns to a material.

use crate::asset::{
    Alpha, Asset, Image, Input, Lookup, Map, Material, Operation, Pattern, Texture, Wrap,
    from_bottom_left_uvs, normal_map_decoding,
};
use crate::error::ensure;
use crate::import::{self, Images, SpaceRule};
use crate::loader::Folder;
use crate::scene::shot::keys::{self, TextureChannel, TextureTable, TextureWrap};
use crate::warnings::Ignored;
use glam::{Affine2, Vec2};
use std::collections::hash_map::{Entry, HashMap};
use std::path::{Path, PathBuf};

/// The maps that a pattern of a shot's may turn out to be.
const LIKELY_MAPS: [Map; 3] = [Map::BaseColor, Map::Emission, Map::Normal];

/// The default of `bump_height` and of `displacement_height`.
const DEFAULT_BUMP_HEIGHT: f32 = 0.01;

/// What an input takes of a texture.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Color,
    Scalar,
    Normal,
    Vector,
}

/// Whether the keys have any of those that give a displacement.
pub fn has_displacement(keys: &keys::Material) -> bool {
    keys.displacement_texture.is_some()
        || keys.vector_displacement_texture.is_some()
        || keys.displacement_height.or(keys.displacement_midlevel).is_some()
}

/// Each texture that the keys assign, with its input.
pub fn assigned(keys: &keys::Material) -> impl Iterator<Item = (Input, Kind, TextureTable)> {
    let all = [
        (Input::BaseColor, Kind::Color, &keys.base_color_texture),
        (Input::Alpha, Kind::Scalar, &keys.alpha_texture),
        (Input::Metallic, Kind::Scalar, &keys.metallic_texture),
        (Input::Roughness, Kind::Scalar, &keys.roughness_texture),
        (Input::Normal, Kind::Normal, &keys.normal_texture),
        (Input::Emission, Kind::Color, &keys.emission_texture),
        (Input::Specular, Kind::Scalar, &keys.specular_texture),
        (Input::SpecularColor, Kind::Color, &keys.specular_color_texture),
        (Input::Transmission, Kind::Scalar, &keys.transmission_texture),
        (Input::Translucency, Kind::Scalar, &keys.translucency_texture),
        (Input::TranslucencyColor, Kind::Color, &keys.translucency_color_texture),
        (Input::SheenColor, Kind::Color, &keys.sheen_color_texture),
        (Input::SheenRoughness, Kind::Scalar, &keys.sheen_roughness_texture),
        (Input::Clearcoat, Kind::Scalar, &keys.clearcoat_texture),
        (Input::ClearcoatRoughness, Kind::Scalar, &keys.clearcoat_roughness_texture),
        (Input::ClearcoatNormal, Kind::Normal, &keys.clearcoat_normal_texture),
    ];
    all.into_iter().filter_map(|(input, kind, given)| Some((input, kind, given.as_ref()?.table())))
}

/// Reads each image once, however many materials and models are given it.
pub struct TextureLoader<'a> {
    folder: &'a Folder,
    images: Images,
    /// The index of each image that has been opened, by its path as it was written.
    indices: HashMap<PathBuf, u32>,
    /// Whether each image that has been looked at is partly clear.
    has_alpha: HashMap<u32, bool>,
}

impl<'a> TextureLoader<'a> {
    pub fn new(folder: &'a Folder) -> Self {
        Self {
            folder,
            images: Images::new(&folder.loader),
            indices: HashMap::new(),
            has_alpha: HashMap::new(),
        }
    }

    /// The index of an image. A plain one is decoded here, so that any damage is told with the key that names it.
    fn open(&mut self, written: &Path) -> Result<u32, String> {
        if let Some(&index) = self.indices.get(written) {
            return Ok(index);
        }
        let path = self.folder.locate(written);
        let loader = &self.folder.loader;
        let image = import::open_image(&written.to_string_lossy(), &path, loader)?;
        loader.context.warn_of(&path, |ignored| import::note_texture(&image, ignored));
        let index = self.images.list.len() as u32;
        if image.paged().is_none() {
            self.has_alpha.insert(index, image.is_partly_clear()?);
        }
        self.images.list.push(image);
        self.indices.insert(written.into(), index);
        Ok(index)
    }

    fn has_alpha(&mut self, index: u32) -> Result<bool, String> {
        Ok(match self.has_alpha.entry(index) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(place) => *place.insert(self.images.list[index as usize].is_partly_clear()?),
        })
    }

    /// A lookup of one of `self.images`, in the table's colour space or else by `usual_rule`.
    fn lookup(&mut self, image: u32, table: &TextureTable, usual_rule: SpaceRule) -> Result<Lookup, String> {
        let mut ignored = Ignored::default();
        let rule = self.images.spaces.rule(
            table.color_space.as_deref().unwrap_or_default(),
            usual_rule,
            &mut ignored,
        )?;
        let lookup = self.images.lookup(placed_texture(image, table), &rule, &mut ignored)?;
        ignored.report(Some(&self.folder.resolve(&table.file)), &self.folder.loader.context.warnings);
        Ok(lookup)
    }

    /// The pattern of each texture that the keys assign. Their images are added to `asset`.
    pub fn patterns(
        &mut self,
        keys: &keys::Material,
        asset: &mut Asset,
    ) -> Result<Vec<(Input, Pattern)>, String> {
        assigned(keys)
            .map(|(input, kind, table)| Ok((input, self.pattern(input, kind, &table, asset)?)))
            .collect()
    }

    /// The normal that the keys' map of heights gives, if they have one. Its image is added to `asset`.
    pub fn bump(&mut self, keys: &keys::Material, asset: &mut Asset) -> Result<Option<Pattern>, String> {
        let Some(texture) = &keys.bump_texture else {
            ensure!(keys.bump_height.is_none(), "`bump_height` needs `bump_texture`");
            return Ok(None);
        };
        let share = self.pattern(Input::Normal, Kind::Scalar, &texture.table(), asset)?;
        let height = share * keys.bump_height.map_or(DEFAULT_BUMP_HEIGHT, |height| height.0 as f32);
        Ok(Some(height.bumped_normal(&Pattern::rest_position())))
    }

    /// The displacement that the keys' map gives, if they have one. Its image is added to `asset`.
    pub fn displacement(
        &mut self,
        keys: &keys::Material,
        asset: &mut Asset,
    ) -> Result<Option<(Input, Pattern)>, String> {
        let (input, kind, texture) = match (&keys.displacement_texture, &keys.vector_displacement_texture) {
            (Some(texture), None) => (Input::DisplacementHeight, Kind::Scalar, texture),
            (None, Some(texture)) => (Input::DisplacementVector, Kind::Vector, texture),
            (Some(_), Some(_)) => {
                return Err("give `displacement_texture` or `vector_displacement_texture`, not both".into());
            }
            (None, None) => {
                ensure!(
                    !has_displacement(keys),
                    "`displacement_height` and `displacement_midlevel` need a texture of displacement"
                );
                return Ok(None);
            }
        };
        let midlevel = keys.displacement_midlevel.map_or(0.0, |level| level.0 as f32);
        let usual_height = if kind == Kind::Vector { 1.0 } else { DEFAULT_BUMP_HEIGHT };
        let height = keys.displacement_height.map_or(usual_height, |height| height.0 as f32);
        let amount = (self.pattern(input, kind, &texture.table(), asset)? - midlevel) * height;
        Ok(Some((input, amount)))
    }

    fn pattern(
        &mut self,
        input: Input,
        kind: Kind,
        table: &TextureTable,
        asset: &mut Asset,
    ) -> Result<Pattern, String> {
        ensure!(
            table.channel.is_none() || kind == Kind::Scalar,
            "`channel` is for the texture of a single number"
        );
        ensure!(table.strength.is_none() || kind == Kind::Normal, "`strength` is for a texture of normals");
        let image = self.open(&table.file)?;
        let channel = match table.channel {
            Some(channel) => channel,
            None if input == Input::Alpha && self.has_alpha(image)? => TextureChannel::A,
            None => TextureChannel::R,
        };

        // Alpha is linear either way. As a colour's, it shares its levels with the colours of the same image.
        let is_color = kind == Kind::Color || channel == TextureChannel::A;
        let mut lookup =
            self.lookup(image, table, if is_color { SpaceRule::Color } else { SpaceRule::Data })?;
        lookup.renumber_images(&mut |index| asset.add_image(self.images.list[index as usize].clone()));
        let texture = lookup.texture;
        let texel = Pattern::new(Operation::Texture(lookup), [Pattern::uvs()]);
        Ok(match kind {
            Kind::Color | Kind::Vector => texel,
            Kind::Scalar => texel.channel(channel as u32),
            Kind::Normal => {
                let [scale, bias] = normal_map_decoding(texture.strength);
                texel.multiply_add(scale.extend(1.0).into(), bias.extend(0.0).into())
            }
        })
    }
}

fn placed_texture(image: u32, table: &TextureTable) -> Texture {
    let pair = |numbers: [keys::Number; 2]| Vec2::from_array(numbers.map(|number| number.0 as f32));
    let scale = table.scale.map_or(Vec2::ONE, pair);
    let degrees = table.rotation.map_or(0.0, |degrees| degrees.0 as f32);
    let offset = table.offset.map_or(Vec2::ZERO, pair);
    let wrap = match table.wrap.unwrap_or(TextureWrap::Repeat) {
        TextureWrap::Repeat => Wrap::Repeat,
        TextureWrap::Clamp => Wrap::Clamp,
        TextureWrap::Mirror => Wrap::Mirror,
    };
    Texture {
        image,
        wrap: [wrap; 2],
        nearest: false,
        transform: from_bottom_left_uvs(Affine2::from_scale_angle_translation(
            scale,
            degrees.to_radians(),
            offset,
        )),
        strength: table.strength.map_or(1.0, |strength| strength.0 as f32),
    }
}

/// Makes maps of the patterns that do just what a map does, since maps are faster to render.
pub fn use_maps_where_possible(material: &mut Material, images: &[Image]) {
    for map in LIKELY_MAPS {
        let lookup = material.pattern(map.inputs()[0].0).and_then(|pattern| pattern.lookups().next());
        let Some(texture) = lookup.map(|lookup| lookup.texture) else { continue };
        if images[texture.image as usize].paged().is_some() {
            continue;
        }
        let mut patterns = map.patterns(texture, Pattern::uvs());
        patterns.retain(|(input, _)| *input != Input::Alpha || material.alpha != Alpha::Opaque);
        let is_free = material.textures.iter().all(|(other, _)| *other != map);
        if is_free && patterns.iter().all(|pattern| material.patterns.contains(pattern)) {
            material.patterns.retain(|pattern| !patterns.contains(pattern));
            material.textures.push((map, texture));
        }
    }
}

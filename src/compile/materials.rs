//! Compiles materials, and decodes their textures.

use super::Table;
use super::bsdf::{absorption, bsdf_parameters, is_rich};
use super::cutout::{CellMap, CellRule, Cutout, Opacity};
use super::mip_map::{self, Content, MipMap};
use super::patterns::Patterns;
use crate::asset::{self, Alpha, Image, Input, Lookup, Map, Wrap};
use crate::error::Result;
use crate::layout::{self, NONE};
use crate::scene::{Model, Scene};
use bytemuck::Zeroable;
use glam::{Affine2, Mat3};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// What names a MIP map: an image has one for each way that it is used, however many assets share its bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ImageKey {
    /// The address of the image's bytes, which the scene keeps for as long as it lives.
    bytes: usize,
    content: Content,
}

impl ImageKey {
    fn new(image: &Image, material: &asset::Material, map: Map) -> Self {
        let hides_what_is_clear = match material.alpha {
            Alpha::Opaque => false,
            Alpha::Mask { cutoff } => cutoff > 0.0,
            Alpha::Blend | Alpha::Transparent => true,
        };
        let content = match map {
            Map::BaseColor if hides_what_is_clear => Content::Cutout,
            _ if map.is_color() => Content::Color,
            _ => Content::Data,
        };
        Self { bytes: image.bytes.as_ptr().addr(), content }
    }

    /// The key of one of the images that a material's `lookup` reads.
    fn of_lookup(image: &Image, material: &asset::Material, lookup: &Lookup) -> Self {
        let mut alpha_lookups = material.pattern(Input::Alpha).into_iter().flat_map(|alpha| alpha.lookups());
        let content = match lookup.is_srgb {
            true if alpha_lookups.any(|other| other.texture.image == lookup.texture.image) => {
                Content::Weighted
            }
            true => Content::Color,
            false => Content::Data,
        };
        Self { bytes: image.bytes.as_ptr().addr(), content }
    }
}

/// All of a scene's materials, model after model, with their textures.
#[derive(Clone, Default)]
pub struct Materials {
    pub table: Table<layout::Material>,
    /// Where each model's materials start, and then their count.
    model_starts: Vec<u32>,
    /// For each model, what is known of its materials' alpha. A list that an edit leaves alone stays the same `Arc`.
    opacities: Vec<Arc<[Opacity]>>,
    cell_maps: FxHashMap<(ImageKey, CellRule), Arc<CellMap>>,
    textures: Vec<(layout::Texture, ImageKey)>,
    mip_maps: FxHashMap<ImageKey, MipMap>,
    pub patterns: Patterns,
    /// Whether any material needs `FEATURE_RICH`.
    pub is_rich: bool,
}

fn compile_texture(texture: asset::Texture, image: &MipMap, is_srgb: bool) -> layout::Texture {
    let Affine2 { matrix2, translation } = texture.transform;
    let wrap = texture.wrap.map(|wrap| match wrap {
        Wrap::Repeat => layout::WRAP_REPEAT,
        Wrap::Clamp => layout::WRAP_CLAMP,
        Wrap::Mirror => layout::WRAP_MIRROR,
    });
    layout::Texture {
        transform: [matrix2.x_axis, matrix2.y_axis, translation],
        width: image.width,
        height: image.height,
        wrap,
        nearest: texture.nearest.into(),
        srgb: is_srgb.into(),
        density: ((image.width * image.height) as f32 * matrix2.determinant().abs()).sqrt(),
        strength: texture.strength,
        levels: image.starts.len() as u32,
        starts: std::array::from_fn(|level| image.starts.get(level).copied().unwrap_or_default()),
        ..Zeroable::zeroed()
    }
}

fn compile_lookup(lookup: &Lookup, image: &MipMap) -> layout::Texture {
    let mut texture = compile_texture(lookup.texture, image, lookup.is_srgb);
    for (wrap, is_black_outside) in texture.wrap.iter_mut().zip(lookup.is_black_outside) {
        if is_black_outside {
            *wrap = layout::WRAP_BLACK;
        }
    }
    texture
}

/// Every MIP map that the scene's materials use. Those that `earlier` has are not decoded again.
fn decode_images(scene: &Scene, earlier: &Materials) -> Result<FxHashMap<ImageKey, MipMap>> {
    let mut seen = FxHashSet::default();
    let mut uses = Vec::new();
    for model in &scene.models {
        for material in &model.asset.materials {
            for &(map, texture) in &material.textures {
                let image = &model.asset.images[texture.image as usize];
                let key = ImageKey::new(image, material, map);
                if seen.insert(key) {
                    uses.push((model, image, key));
                }
            }
            for lookup in material.patterns.iter().flat_map(|(_, pattern)| pattern.lookups()) {
                let images = lookup.images().map(|index| &model.asset.images[index as usize]);
                let all = images.map(|image| (model, image, ImageKey::of_lookup(image, material, lookup)));
                uses.extend(all.filter(|&(_, _, key)| seen.insert(key)));
            }
        }
    }
    let new_images = uses.iter().filter(|(_, _, key)| !earlier.mip_maps.contains_key(key));
    mip_map::check_room(new_images.map(|(_, image, _)| image.texels()).collect())?;
    let decode = |&(model, image, key): &(&Model, &Image, ImageKey)| {
        let mip_map = match earlier.mip_maps.get(&key) {
            Some(mip_map) => mip_map.clone(),
            None => MipMap::new(&image.decode().map_err(|cause| model.error(cause))?, key.content)?,
        };
        Ok((key, mip_map))
    };
    // All are decoded before any error is chosen, so that every run reports the same one.
    let decoded: Vec<Result<(ImageKey, MipMap)>> = uses.par_iter().map(decode).collect();
    decoded.into_iter().collect()
}

impl Materials {
    /// `earlier` is the same scene's materials before an edit, or empty.
    pub fn new(scene: &Scene, earlier: &Self) -> Result<Self> {
        let mut materials = Self { mip_maps: decode_images(scene, earlier)?, ..Self::default() };
        let to_film = scene.settings.space.matrix_from_rec709();
        let mut table = Vec::new();
        for (model, source @ Model { asset, .. }) in scene.models.iter().enumerate() {
            let start = table.len();
            materials.model_starts.push(start as u32);
            materials.patterns.start_model(&asset.materials);
            for material in &asset.materials {
                table.push(materials.compile(material, &asset.images, to_film));
            }
            let compiled = asset.materials.iter().zip(&table[start..]);
            let opacity = |(index, (material, compiled))| match source.has_varied_alpha(index) {
                true => Opacity::Unknown,
                false => materials.opacity(material, compiled, earlier),
            };
            let opacities: Arc<[Opacity]> = compiled.enumerate().map(opacity).collect();
            let unchanged = earlier.opacities.get(model).filter(|&earlier| *earlier == opacities);
            materials.opacities.push(unchanged.cloned().unwrap_or(opacities));
        }
        materials.model_starts.push(table.len() as u32);
        Ok(Self { table: table.into(), ..materials })
    }

    /// What is known of a compiled material's alpha. It adds any map of cells that this needs.
    fn opacity(
        &mut self,
        material: &asset::Material,
        compiled: &layout::Material,
        earlier: &Self,
    ) -> Opacity {
        if compiled.alpha_mode == layout::ALPHA_OPAQUE {
            return Opacity::Opaque;
        }
        let has_more_than_a_map = compiled.alpha_mode == layout::ALPHA_TRANSPARENT
            || material.splats.is_some()
            || [Input::Alpha, Input::AlphaCutoff].into_iter().any(|input| material.pattern(input).is_some());
        let map = self.textures.get(compiled.maps[layout::MAP_BASE_COLOR as usize] as usize);
        let Some((texture, image)) = map.filter(|_| !has_more_than_a_map) else { return Opacity::Unknown };

        let key = (*image, CellRule::new(compiled, texture));
        let make = || CellMap::new(&self.mip_maps[image], key.1).into();
        let cells = self
            .cell_maps
            .entry(key)
            .or_insert_with(|| earlier.cell_maps.get(&key).cloned().unwrap_or_else(make));
        let [x_axis, y_axis, translation] = texture.transform;
        let transform = Affine2::from_cols(x_axis, y_axis, translation);
        Opacity::Cutout(Cutout { cells: cells.clone(), transform, wrap: texture.wrap })
    }

    /// Compiles a material, and adds its textures.
    fn compile(&mut self, material: &asset::Material, images: &[Image], to_film: Mat3) -> layout::Material {
        let mut maps = [NONE; layout::MAP_COUNT as usize];
        for &(map, texture) in &material.textures {
            let key = ImageKey::new(&images[texture.image as usize], material, map);
            maps[map as usize] = self.textures.len() as u32;
            self.textures.push((compile_texture(texture, &self.mip_maps[&key], map.is_color()), key));
        }
        let (alpha_mode, alpha_cutoff) = match material.alpha {
            _ if material.splats.is_some() => (layout::ALPHA_BLEND, 0.0),
            Alpha::Opaque => (layout::ALPHA_OPAQUE, 0.0),
            Alpha::Mask { cutoff } => (layout::ALPHA_MASK, cutoff),
            Alpha::Blend => (layout::ALPHA_BLEND, 0.0),
            Alpha::Transparent => (layout::ALPHA_TRANSPARENT, 0.0),
        };
        self.is_rich |= is_rich(material);

        let parameters = bsdf_parameters(material);
        let mut add_textures = |lookup: &Lookup| {
            let first = self.textures.len() as u32;
            for image in lookup.images() {
                let key = ImageKey::of_lookup(&images[image as usize], material, lookup);
                self.textures.push((compile_lookup(lookup, &self.mip_maps[&key]), key));
            }
            first
        };
        layout::Material {
            patterns: self.patterns.add(material, &parameters, to_film, &mut add_textures),
            parameters,
            alpha: material.base_color.w,
            emission: material.emission,
            absorption: absorption(material, to_film),
            tints_translucency: material.tints_translucency.into(),
            alpha_mode,
            alpha_cutoff,
            maps,
        }
    }

    pub fn first_of_model(&self, model: usize) -> u32 {
        self.model_starts[model]
    }

    pub fn of_model(&self, model: usize) -> &[layout::Material] {
        &self.table[self.model_starts[model] as usize..self.model_starts[model + 1] as usize]
    }

    /// What is known of the alpha of each of a model's materials.
    pub fn opacities(&self, model: usize) -> &Arc<[Opacity]> {
        &self.opacities[model]
    }

    /// Whether any material refracts.
    pub fn has_solids(&self) -> bool {
        self.table.iter().any(|material| material.parameters.solid != 0)
    }

    pub(super) fn texture(&self, index: u32) -> (&layout::Texture, &MipMap) {
        let (texture, key) = &self.textures[index as usize];
        (texture, &self.mip_maps[key])
    }

    /// The first texture that one of a material's patterns reads, as it is compiled.
    pub(super) fn lookup(
        &self,
        lookup: &Lookup,
        material: &asset::Material,
        images: &[Image],
    ) -> (layout::Texture, &MipMap) {
        let key = ImageKey::of_lookup(&images[lookup.texture.image as usize], material, lookup);
        (compile_lookup(lookup, &self.mip_maps[&key]), &self.mip_maps[&key])
    }

    /// The `FEATURE_` flags that the patterns need.
    pub fn pattern_features(&self) -> u32 {
        self.patterns.features()
    }

    pub fn textures_with_texels(&self) -> Vec<(layout::Texture, Table<u32>)> {
        self.textures.iter().map(|(texture, key)| (*texture, self.mip_maps[key].texels.clone())).collect()
    }

    /// One for each material, unless none has a cutout.
    pub fn cutouts_with_cells(&self) -> Vec<(layout::Cutout, Table<u32>)> {
        let no_cells = Table::default();
        let with_cells = |opacity: &Opacity| match opacity {
            Opacity::Cutout(Cutout { cells, .. }) => (
                layout::Cutout { columns: cells.size.x, rows: cells.size.y, ..Zeroable::zeroed() },
                cells.words.clone(),
            ),
            _ => (Zeroable::zeroed(), no_cells.clone()),
        };
        let lists = if self.cell_maps.is_empty() { &[] } else { &self.opacities[..] };
        lists.iter().flat_map(|opacities| opacities.iter()).map(with_cells).collect()
    }

    pub fn texel_bytes(&self) -> usize {
        let tables = self.mip_maps.values().map(|mip_map| &mip_map.texels);
        tables.chain(self.cell_maps.values().map(|map| &map.words)).map(|table| size_of_val(&**table)).sum()
    }
}

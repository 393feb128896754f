//! Compiles materials, and decodes their textures.

use super::Table;
use super::bsdf::{absorption, bsdf_parameters, compile_hair, is_rich};
use super::cutout::{CellMap, CellRule, Cutout, Opacity};
use super::mip_map::{self, Content, MipMap};
use super::paged::PagedImages;
use super::patterns::Patterns;
use crate::asset::{self, Alpha, Image, Input, Lookup, Map, Wrap};
use crate::error::Result;
use crate::layout::{self, NONE};
use crate::scene::{Model, Scene};
use crate::warnings::{Ignored, Warnings};
use bytemuck::Zeroable;
use glam::{Affine2, Mat3, Vec2, Vec4};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// What names a MIP map: an image has one for each way that it is used, however many assets share its bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ImageKey {
    /// The address of the image's bytes, which `Materials` keeps from passing to another.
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
        Self { bytes: image.identity(), content }
    }

    /// The key of one of the images that a material's `lookup` reads.
    fn of_lookup(image: &Image, material: &asset::Material, lookup: &Lookup) -> Self {
        let mut alpha_lookups = material.pattern(Input::Alpha).into_iter().flat_map(|alpha| alpha.lookups());
        let content = match lookup.is_color {
            true if alpha_lookups.any(|other| other.texture.image == lookup.texture.image) => {
                Content::Weighted
            }
            true => Content::Color,
            false => Content::Data,
        };
        Self { bytes: image.identity(), content }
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
    /// Each with the key of its MIP map, unless it is paged.
    textures: Vec<(layout::Texture, Option<ImageKey>)>,
    mip_maps: FxHashMap<ImageKey, MipMap>,
    _images: Vec<Image>,
    pub paged: PagedImages,
    pub patterns: Patterns,
    /// Whether any material needs `FEATURE_RICH`.
    pub is_rich: bool,
}

/// A texture with no image yet.
fn compile_placement(texture: asset::Texture) -> layout::Texture {
    let Affine2 { matrix2, translation } = texture.transform;
    let wrap = texture.wrap.map(|wrap| match wrap {
        Wrap::Repeat => layout::WRAP_REPEAT,
        Wrap::Clamp => layout::WRAP_CLAMP,
        Wrap::Mirror => layout::WRAP_MIRROR,
    });
    layout::Texture {
        transform: [matrix2.x_axis, matrix2.y_axis, translation],
        wrap,
        nearest: texture.nearest.into(),
        density: matrix2.determinant().abs().sqrt(),
        strength: texture.strength,
        paged_set: NONE,
        ..Zeroable::zeroed()
    }
}

fn compile_texture(texture: asset::Texture, image: &MipMap, is_srgb: bool) -> layout::Texture {
    layout::Texture {
        width: image.width,
        height: image.height,
        srgb: is_srgb.into(),
        density: ((image.width * image.height) as f32 * texture.transform.matrix2.determinant().abs()).sqrt(),
        levels: image.starts.len() as u32,
        starts: std::array::from_fn(|level| image.starts.get(level).copied().unwrap_or_default()),
        ..compile_placement(texture)
    }
}

/// Compiles one of the images of a material's lookup. Also returns the key of its MIP map, unless it is paged.
fn compile_lookup(
    lookup: &Lookup,
    image: &Image,
    (material, images): (&asset::Material, &[Image]),
    mip_maps: &FxHashMap<ImageKey, MipMap>,
    paged: &PagedImages,
) -> (layout::Texture, Option<ImageKey>) {
    let (mut texture, key) = match paged.set_index(image, lookup, material, images) {
        Some(paged_set) => (layout::Texture { paged_set, ..compile_placement(lookup.texture) }, None),
        None => {
            let key = ImageKey::of_lookup(image, material, lookup);
            (compile_texture(lookup.texture, &mip_maps[&key], lookup.is_color), Some(key))
        }
    };
    let has_edges = image.paged().is_none_or(|set| !set.is_udim);
    for (wrap, is_black_outside) in texture.wrap.iter_mut().zip(lookup.is_black_outside) {
        if is_black_outside && has_edges {
            *wrap = layout::WRAP_BLACK;
        }
    }
    (texture, key)
}

fn wrapped(coordinate: f32, wrap: u32) -> f32 {
    match wrap {
        layout::WRAP_REPEAT => coordinate.rem_euclid(1.0),
        layout::WRAP_MIRROR => (coordinate - 2.0 * (coordinate / 2.0).round()).abs(),
        _ => coordinate,
    }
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
                let plain = images.filter(|image| image.paged().is_none());
                let all = plain.map(|image| (model, image, ImageKey::of_lookup(image, material, lookup)));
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

/// Whether some of an asset's triangles, of its strands and of its points have a material.
#[derive(Clone, Copy, Default)]
struct Uses {
    triangles: bool,
    strands: bool,
    points: bool,
}

fn uses_of_materials(asset: &asset::Asset) -> Vec<Uses> {
    let mut uses = vec![Uses::default(); asset.materials.len()];
    for mesh in asset.all_meshes() {
        mesh.materials.iter().for_each(|&material| uses[material as usize].triangles = true);
        for segment in &mesh.segments {
            let uses = &mut uses[segment.material as usize];
            uses.points |= segment.is_point();
            uses.strands |= !segment.is_point();
        }
    }
    uses
}

/// Warns of each displacement and each hair material that is not drawn as it describes itself.
pub(super) fn warn_of_approximations(scene: &Scene, warnings: &Warnings) {
    let mut ignored = Ignored::default();
    for Model { asset, .. } in &scene.models {
        if !asset.materials.iter().any(|material| material.is_hair() || material.displacement().is_some()) {
            continue;
        }
        for (material, uses) in asset.materials.iter().zip(uses_of_materials(asset)) {
            let mut ignored = ignored.in_material(&material.name);
            let is_displaced = material.displacement().is_some();
            if is_displaced && uses.triangles {
                ignored.approximate("displacement, which is drawn as bump");
            }
            if is_displaced && (uses.strands || uses.points) {
                ignored.leave_out("the displacement of curves and points");
            }
            if material.is_hair() && (uses.triangles || uses.points) {
                ignored.approximate("hair on triangles or points, which is drawn as plastic");
            }
        }
    }
    ignored.report(None, warnings);
}

impl Materials {
    /// `earlier` is the same scene's materials before an edit, or empty.
    pub fn new(scene: &Scene, earlier: &Self, warnings: &Warnings) -> Result<Self> {
        let mut materials = Self {
            mip_maps: decode_images(scene, earlier)?,
            _images: scene.models.iter().flat_map(|model| model.asset.images.clone()).collect(),
            paged: PagedImages::new(scene, &earlier.paged, warnings)?,
            ..Self::default()
        };
        if earlier.model_starts.is_empty() {
            warn_of_approximations(scene, warnings);
        }
        let to_film = scene.settings.space.matrix_from_rec709();
        let mut table = Vec::new();
        for (model, source @ Model { asset, .. }) in scene.models.iter().enumerate() {
            let start = table.len();
            materials.model_starts.push(start as u32);
            materials.patterns.start_model(&asset.materials);
            for material in &asset.materials {
                table.push(materials.compile(&material.as_shaded(), &asset.images, to_film));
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
        let plain_bytes = materials.texel_bytes() as u64;
        materials.paged.share_out(scene.settings.texture_memory, plain_bytes, &earlier.paged, warnings)?;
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
        let Some((texture, Some(image))) = map.filter(|_| !has_more_than_a_map) else {
            return Opacity::Unknown;
        };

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
            self.textures.push((compile_texture(texture, &self.mip_maps[&key], map.is_color()), Some(key)));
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
                let image = &images[image as usize];
                self.textures.push(compile_lookup(
                    lookup,
                    image,
                    (material, images),
                    &self.mip_maps,
                    &self.paged,
                ));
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
            hair: compile_hair(material, to_film),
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

    /// What a compiled texture has at coordinates of a mesh: its nearest texel, which is of a small level if it is paged.
    fn texel_at(&self, (texture, key): &(layout::Texture, Option<ImageKey>), mesh_uv: Vec2) -> Vec4 {
        let [u_axis, v_axis, origin] = texture.transform;
        let uv = u_axis * mesh_uv.x + v_axis * mesh_uv.y + origin;
        let wrap = |uv: Vec2| Vec2::new(wrapped(uv.x, texture.wrap[0]), wrapped(uv.y, texture.wrap[1]));
        let Some(key) = key else { return self.paged.tables.rough_value(texture.paged_set, uv, wrap) };
        let texel = Vec4::from_array(self.mip_maps[key].at(wrap(uv)).map(|byte| f32::from(byte) / 255.0));
        if texture.srgb == 0 { texel } else { texel.truncate().map(Image::srgb_to_linear).extend(texel.w) }
    }

    /// About what the texture with this index has at coordinates of a mesh.
    pub(super) fn texel_of_map(&self, index: u32, mesh_uv: Vec2) -> Vec4 {
        self.texel_at(&self.textures[index as usize], mesh_uv)
    }

    /// The same for the first image of one of a material's lookups.
    pub(super) fn texel_of_lookup(
        &self,
        lookup: &Lookup,
        material: &asset::Material,
        images: &[Image],
        mesh_uv: Vec2,
    ) -> Vec4 {
        let image = &images[lookup.texture.image as usize];
        self.texel_at(
            &compile_lookup(lookup, image, (material, images), &self.mip_maps, &self.paged),
            mesh_uv,
        )
    }

    /// The `FEATURE_` flags that the patterns need.
    pub fn pattern_features(&self) -> u32 {
        let paging = if self.paged.tables.is_empty() { 0 } else { layout::FEATURE_PAGING };
        self.patterns.features() | paging
    }

    pub fn textures_with_texels(&self) -> Vec<(layout::Texture, Table<u32>)> {
        let no_texels = Table::default();
        let texels =
            |key: &Option<ImageKey>| key.map_or(&no_texels, |key| &self.mip_maps[&key].texels).clone();
        self.textures.iter().map(|(texture, key)| (*texture, texels(key))).collect()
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

    /// The bytes of the plain images.
    pub fn texel_bytes(&self) -> usize {
        let tables = self.mip_maps.values().map(|mip_map| &mip_map.texels);
        tables.chain(self.cell_maps.values().map(|map| &map.words)).map(|table| size_of_val(&**table)).sum()
    }
}

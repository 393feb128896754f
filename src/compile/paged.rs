//! Compiles paged images to the tables that lead from a lookup to a page, and shares out the shot's `texture_memory`.

use super::Table;
use crate::asset::{self, Alpha, Image, Input, Lookup};
use crate::color::{Curve, Encoding};
use crate::error::{Error, Result};
use crate::layout::{self, NONE, PAGE_ALIGNMENT, PAGE_FAULT, PagedImage, PagedLevel, PagedSet, UDIM_COLUMNS};
use crate::texture::{ImageSet, Page, PageStore, PagedMipMap, Tile, udim};
use crate::warnings::Warnings;
use indicatif::DecimalBytes;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

const _: () = assert!(udim::COLUMNS == UDIM_COLUMNS);

/// The most pages of all images together. Their entries then take a gigabyte.
const MAX_PAGES: u64 = 1 << 28;
/// The largest pool that an entry can point into.
const MAX_POOL_BYTES: u64 = (u32::MAX - layout::PAGE_FIRST_PLACE) as u64 * PAGE_ALIGNMENT as u64;
/// A pool that cannot hold every page is emptied in so many parts.
const RING_SEGMENTS: usize = 8;
/// The most pages that one lookup reads.
const PAGES_PER_LOOKUP: u64 = 4;

/// The arrays of a `layout::Paging`, and all that a device needs to load its pages.
#[derive(Default)]
pub struct PagedTables {
    pub sets: Table<PagedSet>,
    pub tiles: Table<u32>,
    pub images: Table<PagedImage>,
    pub levels: Table<PagedLevel>,
    /// One for each of `images`.
    mip_maps: Vec<Arc<PagedMipMap>>,
    /// The image that each of `levels` belongs to.
    level_images: Vec<u32>,
    /// The number of entries, with the one for faults.
    pub page_count: u32,
    /// The pages that are loaded first and never dropped, and the room that they need.
    pub pinned: Vec<Range<u32>>,
    pub pinned_bytes: u64,
    /// The rest of the pool. If it has a single segment, that holds every other page.
    pub segment_bytes: u64,
    pub segment_count: usize,
}

impl PagedTables {
    pub fn is_empty(&self) -> bool {
        self.images.is_empty()
    }

    /// The image that a page belongs to, and which page of that it is.
    pub fn locate(&self, page: u32) -> (&PagedMipMap, Page) {
        let level = self.levels.partition_point(|level| level.first_page <= page) - 1;
        let image = self.level_images[level] as usize;
        let own_level = level - self.images[image].first_level as usize;
        (&self.mip_maps[image], Page { level: own_level, index: page - self.levels[level].first_page })
    }

    /// The room that a page takes in the pool.
    pub fn padded_bytes(&self, page: u32) -> u64 {
        let (mip_map, page) = self.locate(page);
        padded(mip_map.page_bytes(page) as u64)
    }

    pub fn ring_bytes(&self) -> u64 {
        self.segment_bytes * self.segment_count as u64
    }

    /// What a device holds however few pages it keeps.
    fn fixed_bytes(&self) -> u64 {
        u64::from(self.page_count) * size_of::<u32>() as u64 + self.pinned_bytes
    }

    /// All that a device holds for them.
    pub fn device_bytes(&self) -> u64 {
        self.fixed_bytes() + self.ring_bytes()
    }

    /// What a lookup gives, judged by a small level, at coordinates from the top left that the texture has moved.
    pub(super) fn rough_value(
        &self,
        set: u32,
        uv: glam::Vec2,
        wrap: impl Fn(glam::Vec2) -> glam::Vec2,
    ) -> glam::Vec4 {
        let set = self.sets[set as usize];
        let tiles = &self.tiles[set.first_tile as usize..];
        if set.rows == 0 {
            return self.mip_maps[tiles[0] as usize].rough_value(wrap(uv));
        }
        let corner = asset::flip_v(uv).floor();
        let is_inside =
            (0.0..UDIM_COLUMNS as f32).contains(&corner.x) && (0.0..set.rows as f32).contains(&corner.y);
        let image =
            if is_inside { tiles[(corner.y * UDIM_COLUMNS as f32 + corner.x) as usize] } else { NONE };
        match self.mip_maps.get(image as usize) {
            Some(mip_map) => mip_map.rough_value(glam::Vec2::new(uv.x - corner.x, uv.y + corner.y)),
            None => set.gap_color.extend(set.gap_alpha),
        }
    }

    /// Whether a device that holds the one need load nothing anew for the other.
    fn is_same_as(&self, other: &Self) -> bool {
        self.mip_maps.iter().map(Arc::as_ptr).eq(other.mip_maps.iter().map(Arc::as_ptr))
            && self.sets.contents().bytes() == other.sets.contents().bytes()
            && *self.tiles == *other.tiles
            && (&self.pinned, self.segment_bytes) == (&other.pinned, other.segment_bytes)
    }
}

fn padded(bytes: u64) -> u64 {
    bytes.next_multiple_of(PAGE_ALIGNMENT.into())
}

/// At least the room that all of an image's pages take. Only those at a level's edges can need padding.
fn bytes_of_all_pages(mip_map: &PagedMipMap) -> u64 {
    let of_level = |level: &crate::texture::Level| {
        let texels = level.size.as_u64vec2().element_product();
        let edge_pages = level.chunk_counts().element_sum() - 1;
        padded(texels * mip_map.texels.format.bytes() as u64) + u64::from(edge_pages * PAGE_ALIGNMENT)
    };
    mip_map.levels.iter().map(of_level).sum()
}

fn compile_image(mip_map: &PagedMipMap, first_level: usize) -> PagedImage {
    let texels = &mip_map.texels;
    let (curve, gamma) = match texels.curve {
        Curve::Linear => (layout::CURVE_LINEAR, 1.0),
        Curve::Srgb => (layout::CURVE_SRGB, 1.0),
        Curve::Gamma(gamma) => (layout::CURVE_GAMMA, gamma),
    };
    let finest = mip_map.levels[0];
    PagedImage {
        to_rec709: bytemuck::cast(texels.to_rec709),
        first_level: first_level as u32,
        levels: mip_map.levels.len() as u32,
        page_shift: finest.chunk_size.to_array().map(u32::ilog2),
        sample_type: texels.format.sample as u32,
        channels: texels.format.channels as u32,
        curve,
        gamma,
        is_weighted: texels.is_weighted.into(),
        density: finest.size.as_vec2().element_product().sqrt(),
        unused: 0,
    }
}

/// Whether lookups for this input happen where a path cannot wait for a page: in traversal, or in sampling a light.
fn cannot_wait(input: Input, material: &asset::Material) -> bool {
    match input {
        Input::Alpha | Input::AlphaCutoff => material.alpha != Alpha::Opaque,
        _ => is_emission(input),
    }
}

fn is_emission(input: Input) -> bool {
    input == Input::Emission || input.is_light()
}

/// What names a set as it is compiled.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct SetKey {
    /// The address of the set, which the scene keeps for as long as it lives.
    set: usize,
    is_color: bool,
    is_cutout: bool,
}

impl SetKey {
    fn new(image: &Image, lookup: &Lookup, material: &asset::Material, images: &[Image]) -> Self {
        let alpha = material.pattern(Input::Alpha).filter(|_| material.alpha != Alpha::Opaque);
        let mut alpha_images = alpha.into_iter().flat_map(|alpha| alpha.lookups()).flat_map(Lookup::images);
        let is_cutout =
            lookup.is_color && alpha_images.any(|other| images[other as usize].has_files_of(image));
        Self { set: image.identity(), is_color: lookup.is_color, is_cutout }
    }
}

/// One file in one form, and what the scene needs of it.
#[derive(Clone)]
struct UsedImage {
    mip_map: Arc<PagedMipMap>,
    encoding: Encoding,
    is_pinned: bool,
    emits: bool,
}

/// The paged images of all of a scene's materials.
#[derive(Clone, Default)]
pub struct PagedImages {
    pub tables: Arc<PagedTables>,
    store: Arc<PageStore>,
    images: Vec<UsedImage>,
    /// The indices of the images of each file, by that file's address.
    images_by_file: FxHashMap<usize, Vec<usize>>,
    sets: Vec<PagedSet>,
    tiles: Vec<u32>,
    set_indices: FxHashMap<SetKey, u32>,
    /// The most bytes of pages that one point of a surface can need.
    most_bytes_at_once: u64,
    /// What all textures take on a device, the plain ones too.
    total_bytes: u64,
}

impl PagedImages {
    /// Finds every paged image that the scene's materials read. Those that `earlier` has keep the pages made of them.
    pub fn new(scene: &crate::scene::Scene, earlier: &Self, warnings: &Warnings) -> Result<Self> {
        let mut paged = Self { store: earlier.store.clone(), ..Self::default() };
        let assets = || scene.models.iter().map(|model| &model.asset);
        // The kernel for splats has no turns between which pages could come.
        let pins_all = assets().any(|asset| asset.splats().is_some());
        for asset in assets() {
            for material in &asset.materials {
                paged.add_material(&material.as_shaded(), &asset.images, pins_all, earlier, warnings);
            }
        }
        let emitting = paged.images.par_iter().filter(|image| image.emits);
        match emitting.find_map_first(|image| image.mip_map.read_thumbnail().err()) {
            Some(cause) => Err(Error::from_reader(cause)),
            None => Ok(paged),
        }
    }

    fn add_material(
        &mut self,
        material: &asset::Material,
        images: &[Image],
        pins_all: bool,
        earlier: &Self,
        warnings: &Warnings,
    ) {
        let mut bytes_at_once = 0;
        for (input, pattern) in &material.patterns {
            let is_pinned = pins_all || cannot_wait(*input, material);
            for lookup in pattern.lookups() {
                let mut largest_page = 0;
                for image in lookup.images().map(|index| &images[index as usize]) {
                    let Some(set) = image.paged() else { continue };
                    let set =
                        self.add_set(SetKey::new(image, lookup, material, images), set, earlier, warnings);
                    let first_tile = set.first_tile as usize;
                    let tiles = &self.tiles[first_tile..][..(set.rows * UDIM_COLUMNS).max(1) as usize];
                    for &index in tiles.iter().filter(|&&index| index != NONE) {
                        let used = &mut self.images[index as usize];
                        used.is_pinned |= is_pinned;
                        used.emits |= is_emission(*input);
                        largest_page = largest_page.max(used.mip_map.page_bytes(Page { level: 0, index: 0 }));
                    }
                }
                if !is_pinned {
                    bytes_at_once += PAGES_PER_LOOKUP * padded(largest_page as u64);
                }
            }
        }
        self.most_bytes_at_once = self.most_bytes_at_once.max(bytes_at_once);
    }

    fn add_set(&mut self, key: SetKey, set: &ImageSet, earlier: &Self, warnings: &Warnings) -> PagedSet {
        if let Some(&index) = self.set_indices.get(&key) {
            return self.sets[index as usize];
        }
        let place_of = |tile: &Tile| tile.number - udim::FIRST_TILE;
        let rows = if set.is_udim { set.tiles.last().map_or(0, place_of) / UDIM_COLUMNS + 1 } else { 0 };
        let first_tile = self.tiles.len();
        self.tiles.resize(first_tile + (rows * UDIM_COLUMNS).max(1) as usize, NONE);
        for tile in &set.tiles {
            self.tiles[first_tile + place_of(tile) as usize] =
                self.add_image(tile, key, earlier, warnings) as u32;
        }
        let compiled = PagedSet {
            gap_color: set.gap.truncate(),
            gap_alpha: set.gap.w,
            first_tile: first_tile as u32,
            rows,
        };
        self.set_indices.insert(key, self.sets.len() as u32);
        self.sets.push(compiled);
        compiled
    }

    fn find_image(&self, tile: &Tile, encoding: &Encoding, is_weighted: bool) -> Option<usize> {
        let is_alike = |image: &UsedImage| {
            image.encoding == *encoding && image.mip_map.texels.is_weighted == is_weighted
        };
        let of_file = self.images_by_file.get(&Arc::as_ptr(&tile.file).addr())?;
        of_file.iter().copied().find(|&index| is_alike(&self.images[index]))
    }

    fn add_image(&mut self, tile: &Tile, key: SetKey, earlier: &Self, warnings: &Warnings) -> usize {
        let encoding = if key.is_color { tile.encoding.clone() } else { Encoding::RAW };
        let is_weighted = key.is_cutout && tile.file.header.format.has_alpha();
        if let Some(index) = self.find_image(tile, &encoding, is_weighted) {
            return index;
        }
        let mip_map = match earlier.find_image(tile, &encoding, is_weighted) {
            Some(index) => earlier.images[index].mip_map.clone(),
            None => PagedMipMap::new(&tile.file, &encoding, is_weighted, &self.store, warnings).into(),
        };
        self.images_by_file.entry(Arc::as_ptr(&tile.file).addr()).or_default().push(self.images.len());
        self.images.push(UsedImage { mip_map, encoding, is_pinned: false, emits: false });
        self.images.len() - 1
    }

    /// The index of the set for one of the images of a material's lookup, unless that image is plain.
    pub fn set_index(
        &self,
        image: &Image,
        lookup: &Lookup,
        material: &asset::Material,
        images: &[Image],
    ) -> Option<u32> {
        image.paged().map(|_| self.set_indices[&SetKey::new(image, lookup, material, images)])
    }

    /// Numbers every page, with no room yet for those that are not pinned.
    fn number_pages(&self) -> Result<PagedTables> {
        let mut tables = PagedTables::default();
        let mut images = Vec::new();
        let mut levels = Vec::new();
        let mut page_count = u64::from(PAGE_FAULT) + 1;
        for (UsedImage { mip_map, is_pinned, .. }, index) in self.images.iter().zip(0..) {
            let first_page = page_count as u32;
            images.push(compile_image(mip_map, levels.len()));
            for (number, level) in mip_map.levels.iter().enumerate() {
                let [width, height] = level.size.to_array();
                let page_columns = level.chunk_counts().x;
                levels.push(PagedLevel { width, height, first_page: page_count as u32, page_columns });
                tables.level_images.push(index);
                page_count += u64::from(mip_map.page_count(number));
            }
            if page_count > MAX_PAGES {
                return Err(Error::Input(format!("the textures have more than {MAX_PAGES} tiles in all")));
            }
            if *is_pinned {
                tables.pinned.push(first_page..page_count as u32);
                tables.pinned_bytes += bytes_of_all_pages(mip_map);
            }
            tables.mip_maps.push(mip_map.clone());
        }
        Ok(PagedTables {
            sets: self.sets.clone().into(),
            tiles: self.tiles.clone().into(),
            images: images.into(),
            levels: levels.into(),
            page_count: page_count as u32,
            ..tables
        })
    }

    /// Makes the tables, with as large a pool as a budget leaves beside `plain_bytes` of plain images.
    pub fn share_out(
        &mut self,
        budget: u64,
        plain_bytes: u64,
        earlier: &Self,
        warnings: &Warnings,
    ) -> Result<()> {
        let mut tables = if self.images.is_empty() { PagedTables::default() } else { self.number_pages()? };
        let unpinned = self.images.iter().filter(|image| !image.is_pinned);
        let all_bytes: u64 = unpinned.map(|image| bytes_of_all_pages(&image.mip_map)).sum();
        let room = budget.min(MAX_POOL_BYTES).saturating_sub(plain_bytes + tables.fixed_bytes());
        let share = room / RING_SEGMENTS as u64;
        let segment_bytes = (share - share % u64::from(PAGE_ALIGNMENT)).max(self.most_bytes_at_once);
        (tables.segment_bytes, tables.segment_count) =
            match all_bytes <= room.max(segment_bytes * RING_SEGMENTS as u64) {
                true => (all_bytes, 1),
                false => (segment_bytes, RING_SEGMENTS),
            };

        let total = plain_bytes + tables.device_bytes();
        self.total_bytes = total;
        if total > budget && total != earlier.total_bytes {
            warnings.warn(format!(
                "textures take {}, although `texture_memory` is {}: {} for 8-bit images that are in no UDIM set, {} \
                 for those that decide alpha or emission or are beside splats, and the rest for paging",
                DecimalBytes(total),
                DecimalBytes(budget),
                DecimalBytes(plain_bytes),
                DecimalBytes(tables.pinned_bytes)
            ));
        }
        self.tables = if tables.is_same_as(&earlier.tables) { earlier.tables.clone() } else { tables.into() };
        Ok(())
    }
}

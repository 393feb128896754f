//! One file at every MIP level, cut into the pages that a device holds.
//!
//! Where the file has tiles that suit, each is a page, and is read only when it is needed. Other levels are made into
//! pages all at once, when the first of them is needed.

use super::file::{ImageFile, Level};
use super::page_builder::PageBuilder;
use super::page_store::{PageStore, StoredPage};
use super::stored_texels::StoredTexels;
use crate::color::Encoding;
use crate::warnings::{Warning, Warnings};
use glam::{UVec2, Vec2, Vec4};
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// The size of the pages that are made.
const USUAL_PAGE_SIZE: UVec2 = UVec2::splat(64);
/// A file's tiles are its pages if their sides are powers of two in this range.
const PAGE_SIDES: RangeInclusive<u32> = 16..=512;
/// The longest side of the level that the host reads, to estimate what a mesh light emits.
const THUMBNAIL_SIDE: u32 = 256;

/// A page, by its level and its place in that level's rows of pages.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Page {
    pub level: usize,
    pub index: u32,
}

/// The pages that were made from one of the file's levels: its own and, after the file's last, all coarser ones.
type MadePages = OnceLock<Result<Vec<Vec<StoredPage>>, String>>;

/// A small level, as lookups see it.
struct Thumbnail {
    size: UVec2,
    values: Vec<Vec4>,
}

/// One file, in one colour space.
pub struct PagedMipMap {
    pub file: Arc<ImageFile>,
    pub texels: StoredTexels,
    /// Down to one texel. Their chunks are the pages, which have one size.
    pub levels: Vec<Level>,
    /// One for each of the file's levels.
    made: Vec<MadePages>,
    store: Arc<PageStore>,
    thumbnail: OnceLock<Thumbnail>,
    warnings: Warnings,
    has_warned: AtomicBool,
}

impl PagedMipMap {
    /// It reads nothing yet. `is_cutout` is as `StoredTexels::new` takes it.
    pub fn new(
        file: &Arc<ImageFile>,
        encoding: &Encoding,
        is_cutout: bool,
        store: &Arc<PageStore>,
        warnings: &Warnings,
    ) -> Self {
        let own_levels = &file.header.levels;
        let suits = |side: &u32| side.is_power_of_two() && PAGE_SIDES.contains(side);
        let tile_size = own_levels[0].chunk_size;
        let is_tiled = tile_size.to_array().iter().all(suits) && !file.is_decoded_whole();
        let chunk_size = if is_tiled { tile_size } else { USUAL_PAGE_SIZE };

        let mut levels: Vec<Level> = own_levels.iter().map(|&level| Level { chunk_size, ..level }).collect();
        while let Some(last) = levels.last().filter(|last| last.size != UVec2::ONE) {
            levels.push(Level { size: (last.size / 2).max(UVec2::ONE), chunk_size });
        }
        Self {
            file: file.clone(),
            texels: StoredTexels::new(&file.header, encoding, is_cutout),
            levels,
            made: own_levels.iter().map(|_| OnceLock::new()).collect(),
            store: store.clone(),
            thumbnail: OnceLock::new(),
            warnings: warnings.clone(),
            has_warned: AtomicBool::new(false),
        }
    }

    pub fn page_count(&self, level: usize) -> u32 {
        self.levels[level].chunk_counts().element_product()
    }

    /// A page's column and row.
    fn place_of(&self, page: Page) -> UVec2 {
        let columns = self.levels[page.level].chunk_counts().x;
        UVec2::new(page.index % columns, page.index / columns)
    }

    /// A page at the edge of its level holds only the texels that are within that.
    pub fn page_bytes(&self, page: Page) -> usize {
        let size = self.levels[page.level].size_of_chunk(self.place_of(page));
        size.element_product() as usize * self.texels.format.bytes()
    }

    /// Takes texels of the file to their stored form.
    fn store_texels(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        if self.file.header.format.sample.make_finite(&mut bytes) && !self.has_warned.swap(true, Relaxed) {
            self.warnings.give(&Warning::approximated(format!(
                "the texels of `{}` that are not finite, which are read as 0 or as ±65504",
                self.file.name
            )));
        }
        self.texels.convert(bytes)
    }

    /// Whether the pages of a level are the file's own chunks.
    fn has_own_pages(&self, level: usize) -> bool {
        self.file.header.levels.get(level) == Some(&self.levels[level])
    }

    fn make_pages(&self, own_level: usize) -> Result<Vec<Vec<StoredPage>>, String> {
        let end = if own_level + 1 == self.made.len() { self.levels.len() } else { own_level + 1 };
        let keeps_given = !self.has_own_pages(own_level);
        let mut builder =
            PageBuilder::new(&self.levels[own_level..end], keeps_given, &self.texels, &self.store);
        self.file.for_each_row(own_level, |row| builder.add_row(&self.store_texels(row)))?;
        Ok(builder.finish())
    }

    /// Reads some pages, and returns the texels of each, row after row.
    pub fn read_pages(&self, pages: impl IntoIterator<Item = Page>) -> Result<Vec<Vec<u8>>, String> {
        let opened = self.file.reopen()?;
        let read = |page: Page| {
            if self.has_own_pages(page.level) {
                return Ok(self.store_texels(self.file.read_chunk(
                    &opened,
                    page.level,
                    self.place_of(page),
                )?));
            }
            let own_level = page.level.min(self.made.len() - 1);
            let made = self.made[own_level].get_or_init(|| self.make_pages(own_level)).as_ref()?;
            self.store.read(&made[page.level - own_level][page.index as usize])
        };
        pages.into_iter().map(read).collect()
    }

    /// What a lookup gives at each texel of a page, row after row.
    pub fn page_values(&self, page: Page) -> Result<Vec<Vec4>, String> {
        Ok(self.texels.to_values(&self.read_pages([page])?[0]))
    }

    /// What a lookup gives at each texel of a level, row after row.
    pub fn level_values(&self, level: usize) -> Result<Vec<Vec4>, String> {
        let Level { size, chunk_size } = self.levels[level];
        let pages = (0..self.page_count(level)).map(|index| Page { level, index });
        let mut values = vec![Vec4::ZERO; size.x as usize * size.y as usize];
        for (page, bytes) in pages.clone().zip(self.read_pages(pages)?) {
            let place = self.place_of(page);
            let corner = place * chunk_size;
            let width = self.levels[level].size_of_chunk(place).x as usize;
            for (row, y) in self.texels.to_values(&bytes).chunks_exact(width).zip(corner.y as usize..) {
                values[y * size.x as usize + corner.x as usize..][..width].copy_from_slice(row);
            }
        }
        Ok(values)
    }

    /// Reads the level that `rough_value` needs.
    pub fn read_thumbnail(&self) -> Result<(), String> {
        if self.thumbnail.get().is_none() {
            let level = self.levels.partition_point(|level| level.size.max_element() > THUMBNAIL_SIDE);
            let thumbnail = Thumbnail { size: self.levels[level].size, values: self.level_values(level)? };
            self.thumbnail.get_or_init(|| thumbnail);
        }
        Ok(())
    }

    /// The nearest texel of a small level, for coordinates in [0, 1]. It is white until `read_thumbnail` is called.
    pub fn rough_value(&self, uv: Vec2) -> Vec4 {
        let Some(Thumbnail { size, values }) = self.thumbnail.get() else { return Vec4::ONE };
        let texel = (uv * size.as_vec2()).as_uvec2().min(*size - 1);
        values[(texel.y * size.x + texel.x) as usize]
    }
}

//! Keeps the pages of textures that rays need on a device, within the shot's `texture_memory`.
//!
//! A table has an entry for every page of every image, which says where in a pool its texels are, if anywhere. A
//! lookup that lacks a page has it loaded: at once on the CPU (`host`), and between a wavefront's turns on a GPU
//! (`card`). No lookup makes do with another level, so no pixel depends on the budget or on what was loaded before.

mod card;
mod host;
mod ring;

pub use card::{LanePages, PagingLane};
pub use host::HostPager;

use super::buffer::Buffer;
use super::uploads::Uploads;
use crate::compile::PagedTables;
use crate::error::{Error, Result};
use crate::layout::{PAGE_ALIGNMENT, PAGE_FAULT, PAGE_FIRST_PLACE, Paging, Ptr};
use bytemuck::Zeroable;
use rayon::prelude::*;
use ring::Ring;
use std::sync::Arc;

/// The most pages that one task reads and uploads.
const PAGES_PER_TASK: usize = 8;

/// A page that has been given room in the pool.
#[derive(Clone, Copy)]
struct PlacedPage {
    page: u32,
    offset: u64,
    /// With the padding after it.
    bytes: u64,
}

impl PlacedPage {
    fn entry(self) -> u32 {
        (self.offset / u64::from(PAGE_ALIGNMENT)) as u32 + PAGE_FIRST_PLACE
    }
}

/// The pages that one device holds.
pub struct PageCache<B> {
    tables: Arc<PagedTables>,
    entries: B,
    /// The pinned pages, and then the ring.
    pool: B,
    ring: Ring,
    /// What kernels are given if they can neither ask for pages nor load them, and its copy on the device.
    paging: Paging,
    record: B,
    /// The bytes of all the pages that it has loaded.
    pub bytes_read: u64,
    /// Why a page could not be loaded. Its entries may then promise pages that will never come.
    failure: Option<String>,
}

impl<B: Buffer> PageCache<B> {
    /// Makes room for these tables' pages, and loads those that are pinned. `earlier` is kept if it has the same tables.
    pub fn new(
        memory: &B::Memory,
        tables: &Arc<PagedTables>,
        uploads: &mut Uploads<B>,
        earlier: Option<Self>,
    ) -> Result<Self> {
        let shared = Paging {
            sets: uploads.table(&tables.sets)?,
            tiles: uploads.table(&tables.tiles)?,
            images: uploads.table(&tables.images)?,
            levels: uploads.table(&tables.levels)?,
            ..Zeroable::zeroed()
        };
        let is_usable = |earlier: &Self| Arc::ptr_eq(&earlier.tables, tables) && earlier.failure.is_none();
        if let Some(earlier) = earlier.filter(is_usable) {
            return Ok(earlier);
        }

        let entries = B::array::<u32>(memory, tables.page_count.into())?;
        let pool = B::zeroed(memory, (tables.pinned_bytes + tables.ring_bytes()) as usize)?;
        let paging = Paging { entries: entries.pointer(), pool: pool.address(), ..shared };
        let record = B::holding(memory, &[paging])?;
        // Reading waits until the pool has been cleared, which `load` would not.
        record.read::<u8>()?;
        let ring = Ring::new(tables.pinned_bytes, tables.segment_bytes, tables.segment_count);
        let mut cache = Self {
            tables: tables.clone(),
            entries,
            pool,
            ring,
            paging,
            record,
            bytes_read: 0,
            failure: None,
        };
        cache.load_pinned()?;
        Ok(cache)
    }

    /// The value of `KernelScene::paging`.
    pub fn pointer(&self) -> Ptr<Paging> {
        self.record.pointer()
    }

    fn load_pinned(&mut self) -> Result<()> {
        let tables = self.tables.clone();
        let mut end = 0;
        let mut place = |page| {
            let placed = PlacedPage { page, offset: end, bytes: tables.padded_bytes(page) };
            end += placed.bytes;
            placed
        };
        let placed: Vec<PlacedPage> = tables.pinned.iter().cloned().flatten().map(&mut place).collect();
        // SAFETY: no kernel has been given the pool yet, and each page has room of its own.
        unsafe { self.load(&placed) }?;
        for run in placed.chunk_by(|a, b| a.page + 1 == b.page) {
            let entries: Vec<u32> = run.iter().map(|placed| placed.entry()).collect();
            self.entries.write(run[0].page as usize * size_of::<u32>(), &entries)?;
        }
        Ok(())
    }

    /// Reads pages into the pool, on every core. It does not write their entries.
    ///
    /// # Safety
    /// Their places must not overlap, and no entry may lead to any of those.
    unsafe fn load(&mut self, placed: &[PlacedPage]) -> Result<()> {
        let Self { tables, pool, .. } = &*self;
        let are_adjacent = |a: &PlacedPage, b: &PlacedPage| {
            a.offset + a.bytes == b.offset && std::ptr::eq(tables.locate(a.page).0, tables.locate(b.page).0)
        };
        let tasks: Vec<&[PlacedPage]> =
            placed.chunk_by(are_adjacent).flat_map(|run| run.chunks(PAGES_PER_TASK)).collect();
        let load_run = |run: &&[PlacedPage]| {
            let (mip_map, _) = tables.locate(run[0].page);
            let pages = mip_map.read_pages(run.iter().map(|placed| tables.locate(placed.page).1));
            let mut bytes = Vec::with_capacity(run.iter().map(|placed| placed.bytes as usize).sum());
            for (placed, texels) in run.iter().zip(pages.map_err(Error::from_reader)?) {
                let end = bytes.len() + placed.bytes as usize;
                bytes.extend(texels);
                bytes.resize(end, 0);
            }
            // SAFETY: the caller vouches that nothing else uses these bytes.
            unsafe { pool.write_shared(run[0].offset as usize, &bytes) }
        };
        if let Some(error) = tasks.par_iter().find_map_first(|run| load_run(run).err()) {
            return Err(error);
        }
        self.bytes_read += placed.iter().map(|placed| placed.bytes).sum::<u64>();
        Ok(())
    }

    /// Runs kernels that may load pages. Once any page has failed to load, every later call fails too.
    pub fn guard(&mut self, sample: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if let Some(cause) = &self.failure {
            return Err(Error::from_reader(cause.clone()));
        }
        sample(self).inspect_err(|error| self.failure = Some(error.to_string()))?;
        let mut fault = [0; size_of::<u32>()];
        self.entries.read_idle(PAGE_FAULT as usize * size_of::<u32>(), &mut fault)?;
        if u32::from_ne_bytes(fault) != 0 {
            return Err(Error::Bug("a lookup that cannot wait has lacked a page of its texture".into()));
        }
        Ok(())
    }
}

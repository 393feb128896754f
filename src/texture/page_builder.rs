//! Cuts a level into pages as its rows arrive, and makes the coarser levels that a file lacks in the same pass.

use super::file::Level;
use super::page_store::{PageStore, StoredPage};
use super::stored_texels::StoredTexels;
use glam::UVec2;

/// The texels of a row of `finer` that lie under one of a row of `coarser`, each with its share.
pub fn covered(index: usize, finer: usize, coarser: usize) -> impl Iterator<Item = (usize, f32)> {
    let start = index * finer;
    let end = (index + 1) * finer;
    (start / coarser..end.div_ceil(coarser)).map(move |texel| {
        let overlap = end.min((texel + 1) * coarser) - start.max(texel * coarser);
        (texel, overlap as f32 / finer as f32)
    })
}

/// Gathers one level's rows into pages.
struct Cutter {
    /// Its chunks are the pages.
    level: Level,
    /// The row of pages that is being filled.
    band: Vec<Vec<u8>>,
    row_count: u32,
    pages: Vec<StoredPage>,
}

impl Cutter {
    fn new(level: Level) -> Self {
        Self {
            level,
            band: vec![Vec::new(); level.chunk_counts().x as usize],
            row_count: 0,
            pages: Vec::new(),
        }
    }

    fn add_row(&mut self, row: &[u8], store: &PageStore) -> Result<(), String> {
        let Level { size, chunk_size } = self.level;
        let bytes_across_page = row.len() / size.x as usize * chunk_size.x as usize;
        for (page, part) in self.band.iter_mut().zip(row.chunks(bytes_across_page)) {
            page.extend_from_slice(part);
        }
        self.row_count += 1;
        if self.row_count.is_multiple_of(chunk_size.y) || self.row_count == size.y {
            for page in &mut self.band {
                self.pages.push(store.add(std::mem::take(page))?);
            }
        }
        Ok(())
    }
}

/// Makes the rows of a level from those of the next finer one, by a box filter.
struct Downsampler {
    finer: UVec2,
    coarser: UVec2,
    /// Each pair of a coarser texel and a finer one under it, with the share of the second.
    taps: Vec<(usize, usize, f32)>,
    /// The sums for the row that is being made.
    sums: Vec<f32>,
    finer_rows: u64,
}

impl Downsampler {
    fn new(finer: UVec2, coarser: UVec2, channels: usize) -> Self {
        let [from, to] = [finer.x as usize, coarser.x as usize];
        let taps = (0..to).flat_map(|x| covered(x, from, to).map(move |(texel, share)| (x, texel, share)));
        Self { finer, coarser, taps: taps.collect(), sums: vec![0.0; to * channels], finer_rows: 0 }
    }

    fn accumulate(&mut self, row: &[f32], share_down: f32) {
        let channels = row.len() / self.finer.x as usize;
        for &(coarser, finer, share_across) in &self.taps {
            let sums = &mut self.sums[coarser * channels..][..channels];
            for (sum, value) in sums.iter_mut().zip(&row[finer * channels..]) {
                *sum += value * (share_across * share_down);
            }
        }
    }

    /// Takes the next finer row. Returns a coarser one, if that completes it.
    fn add_row(&mut self, row: &[f32]) -> Option<Vec<f32>> {
        // Heights are in units that both a finer row and a coarser one are whole numbers of.
        let finer_height = u64::from(self.coarser.y);
        let coarser_height = u64::from(self.finer.y);
        let room = coarser_height - self.finer_rows * finer_height % coarser_height;
        self.finer_rows += 1;
        self.accumulate(row, finer_height.min(room) as f32 / coarser_height as f32);
        if finer_height < room {
            return None;
        }
        let next_sums = vec![0.0; self.sums.len()];
        let complete = std::mem::replace(&mut self.sums, next_sums);
        if finer_height > room {
            self.accumulate(row, (finer_height - room) as f32 / coarser_height as f32);
        }
        Some(complete)
    }
}

/// Makes the pages of a level that it is given row by row, and those of some coarser ones.
pub struct PageBuilder<'a> {
    texels: &'a StoredTexels,
    store: &'a PageStore,
    /// `None` if the given level's own pages are not wanted.
    given: Option<Cutter>,
    coarser: Vec<(Downsampler, Cutter)>,
}

impl<'a> PageBuilder<'a> {
    /// The first of `levels` is the one that is given.
    pub fn new(levels: &[Level], keeps_given: bool, texels: &'a StoredTexels, store: &'a PageStore) -> Self {
        let step = |pair: &[Level]| {
            (Downsampler::new(pair[0].size, pair[1].size, texels.format.channels), Cutter::new(pair[1]))
        };
        let given = keeps_given.then(|| Cutter::new(levels[0]));
        Self { texels, store, given, coarser: levels.windows(2).map(step).collect() }
    }

    /// Takes the next row, in its stored form.
    pub fn add_row(&mut self, row: &[u8]) -> Result<(), String> {
        if let Some(cutter) = &mut self.given {
            cutter.add_row(row, self.store)?;
        }
        let mut linear = if self.coarser.is_empty() { Vec::new() } else { self.texels.to_linear(row) };
        for (downsampler, cutter) in &mut self.coarser {
            let Some(complete) = downsampler.add_row(&linear) else { break };
            cutter.add_row(&self.texels.encode(&complete), self.store)?;
            linear = complete;
        }
        Ok(())
    }

    /// Each level's pages, row after row.
    pub fn finish(self) -> Vec<Vec<StoredPage>> {
        let given = self.given.map(|cutter| cutter.pages).unwrap_or_default();
        std::iter::once(given).chain(self.coarser.into_iter().map(|(_, cutter)| cutter.pages)).collect()
    }
}

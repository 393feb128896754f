//! Paging on a GPU. A path that lacks a page puts that on its lane's list, and traces the same ray again. The host
//! serves the list whenever it looks at that lane, while the other lanes go on.

use super::{PageCache, PlacedPage};
use crate::device::buffer::Buffer;
use crate::device::gpu::{Gpu, GpuBuffer, Kernel, Stream};
use crate::error::Result;
use crate::layout::{KernelScene, MAX_PAGE_REQUESTS, PAGE_ABSENT, PageJob, PageUpdate, Paging, Ptr};
use std::sync::Arc;

/// The least share of paths that may ask for pages. Their random numbers are no finer.
const LEAST_SHARE: f32 = 1.0 / (1 << 22) as f32;

/// Which of a lane's paths may ask for pages.
///
/// A path goes on only once it has all of its pages at one time. If all paths asked for more than the pool holds, each
/// could lose one page while it waited for another, for ever. So only as many may ask as can be served in full.
#[derive(Clone, Copy, PartialEq)]
struct Askers {
    start: f32,
    share: f32,
}

impl Askers {
    const ALL: Self = Self { start: 0.0, share: 1.0 };

    /// Those of the next round, after these have asked for `load` times what one round can serve.
    fn next(self, load: f32) -> Self {
        let factor = (0.5 / load).min(4.0);
        let share = (self.share * factor).clamp(LEAST_SHARE, 1.0);
        if share == 1.0 { Self::ALL } else { Self { start: (self.start + self.share).fract(), share } }
    }
}

/// What one lane of a wavefront has for paging.
pub struct LanePages {
    /// Its own `Paging`.
    record: GpuBuffer,
    requests: GpuBuffer,
    updates: GpuBuffer,
}

impl LanePages {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        Ok(Self {
            record: GpuBuffer::array::<Paging>(gpu, 1)?,
            requests: GpuBuffer::array::<u32>(gpu, MAX_PAGE_REQUESTS.into())?,
            updates: GpuBuffer::array::<PageUpdate>(gpu, MAX_PAGE_REQUESTS.into())?,
        })
    }
}

/// A lane that is paging for one job.
pub struct PagingLane<'a> {
    buffers: &'a mut LanePages,
    paging: Paging,
    askers: Askers,
    /// The job's scene, with this lane's `Paging`.
    pub scene: KernelScene,
}

impl<'a> PagingLane<'a> {
    /// `request_count` is where on the card the lane counts its requests. That must be zero.
    pub fn new(
        buffers: &'a mut LanePages,
        cache: &PageCache<GpuBuffer>,
        scene: &KernelScene,
        request_count: Ptr<u32>,
    ) -> Result<Self> {
        let askers = Askers::ALL;
        let paging = Paging {
            requests: buffers.requests.pointer(),
            request_count,
            asking_share: askers.share,
            ..cache.paging
        };
        buffers.record.write(0, &[paging])?;
        let scene = KernelScene { paging: buffers.record.pointer(), ..*scene };
        Ok(Self { buffers, paging, askers, scene })
    }

    fn choose_askers(&mut self, load: f32) -> Result<()> {
        let next = self.askers.next(load);
        if std::mem::replace(&mut self.askers, next) == next {
            return Ok(());
        }
        let paging = Paging { asking_start: next.start, asking_share: next.share, ..self.paging };
        self.buffers.record.write_idle(0, bytemuck::bytes_of(&paging))
    }

    /// Loads the pages that the lane has asked for, and queues the kernel that writes their entries.
    ///
    /// # Safety
    /// The lane's stream must be idle, `count` must be its count of requests, and `update` must be `update_pages`.
    pub unsafe fn serve(
        &mut self,
        cache: &mut PageCache<GpuBuffer>,
        count: u32,
        stream: &Stream,
        update: &Kernel,
    ) -> Result<()> {
        if count == 0 {
            return self.choose_askers(0.0);
        }
        let mut pages = vec![0_u32; count.min(MAX_PAGE_REQUESTS) as usize];
        self.buffers.requests.read_idle(0, bytemuck::cast_slice_mut(&mut pages))?;
        pages.sort_unstable();

        // One round fills at most a segment, so that it drops none of the pages of the last few rounds.
        let mut placed: Vec<PlacedPage> = Vec::new();
        let mut evicted = Vec::new();
        let mut asked_bytes = 0;
        for &page in &pages {
            let bytes = cache.tables.padded_bytes(page);
            asked_bytes += bytes;
            if asked_bytes <= cache.tables.segment_bytes {
                placed.push(cache.ring.place(page, bytes, &mut evicted));
            }
        }
        let can_run_out = cache.tables.segment_count > 1;
        let load_of_pool =
            if can_run_out { asked_bytes as f32 / cache.tables.segment_bytes as f32 } else { 0.0 };
        self.choose_askers(load_of_pool)?;

        // SAFETY: the caller vouches for the kernel. Once it has run, no entry leads to the places that are filled.
        unsafe {
            self.evict(&evicted, update)?;
            cache.load(&placed)?;
        }

        let served = placed.iter().map(|placed| PageUpdate { page: placed.page, entry: placed.entry() });
        let refused = pages[placed.len()..].iter().map(|&page| PageUpdate { page, entry: PAGE_ABSENT });
        let updates: Vec<PageUpdate> = served.chain(refused).collect();
        self.buffers.updates.write_idle(0, bytemuck::cast_slice(&updates))?;
        let job = PageJob { updates: self.buffers.updates.pointer(), count: updates.len() as u64 };
        // SAFETY: the job's list is this long, and its pages are those that kernels have named.
        unsafe { update.launch_on(Some(stream), job.count, self.scene, job) }
    }

    /// Takes pages out of the table, and returns once no lane can still be reading them.
    unsafe fn evict(&self, pages: &[u32], update: &Kernel) -> Result<()> {
        if pages.is_empty() {
            return Ok(());
        }
        let updates = Vec::from_iter(pages.iter().map(|&page| PageUpdate { page, entry: PAGE_ABSENT }));
        let uploaded = GpuBuffer::holding(update.gpu(), &updates)?;
        let job = PageJob { updates: uploaded.pointer(), count: updates.len() as u64 };
        // SAFETY: as in `serve`. The default stream first waits for every lane.
        unsafe { update.launch(job.count, self.scene, job) }?;
        update.gpu().wait()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fewer_paths_ask_until_all_are_served_and_then_all_ask_again() {
        // All paths together would ask for a thousand times what a round can serve.
        let crowded = Askers::ALL.next(1000.0);
        assert!(crowded.share * 1000.0 <= 1.0);
        let settled = crowded.next(crowded.share * 1000.0);
        assert!((settled.share / crowded.share - 1.0).abs() < 1e-3 && settled.start > crowded.start);
        assert!((0..12).fold(settled, |askers, _| askers.next(0.0)) == Askers::ALL);
    }
}

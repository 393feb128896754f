//! Drives a GPU's wavefront of paths, which kernels/wavefront/queues.h describes. A back end brings the stage that traces.

use super::buffer::Buffer;
use super::gpu::ptx::Entry;
use super::gpu::{Gpu, GpuBuffer, Kernel, Stream};
use super::paging::{LanePages, PageCache, PagingLane};
use crate::error::Result;
use crate::layout::{
    FEATURE_OPEN_PBR, FEATURE_PASSES, FEATURE_RICH, KernelScene, OPEN_PBR_SLOT_BYTES, PASSES_SLOT_BYTES, Ptr,
    QUEUE_COUNT, QUEUE_FREE, QUEUE_SCATTERED, RICH_SLOT_BYTES, SLOT_BYTES, SampleJob, WARP_TILE_HEIGHT,
    WARP_TILE_WIDTH, WavefrontJob, WavefrontState,
};
use bytemuck::Zeroable;
use std::collections::VecDeque;
use std::mem::offset_of;
use std::sync::Arc;

/// The turns that a lane is given before the host looks at whether it needs more.
const TURNS_AT_ONCE: usize = 4;

/// Both sides of every queue have room for each slot.
const QUEUE_BYTES_PER_SLOT: u32 = 2 * QUEUE_COUNT * size_of::<u32>() as u32;

/// The stages that work on paths, as they are compiled for one scene.
pub struct Stages {
    clear_slots: Kernel,
    shade_paths: Kernel,
    refill_slots: Kernel,
    turn: Kernel,
    update_pages: Kernel,
    slot_bytes: u32,
}

impl Stages {
    pub fn load(gpu: &Arc<Gpu>, features: u32) -> Result<Self> {
        let kernel = |name| Kernel::load(gpu, Entry::Shade, features, name);
        let compiled = Entry::Shade.variant(features).features();
        let bytes_with = |feature: u32, bytes: u32| if compiled & feature != 0 { bytes } else { 0 };
        Ok(Self {
            clear_slots: kernel(c"clear_slots")?,
            shade_paths: kernel(c"shade_paths")?,
            refill_slots: kernel(c"refill_slots")?,
            turn: kernel(c"turn")?,
            update_pages: kernel(c"update_pages")?,
            slot_bytes: SLOT_BYTES
                + bytes_with(FEATURE_RICH, RICH_SLOT_BYTES)
                + bytes_with(FEATURE_PASSES, PASSES_SLOT_BYTES)
                + bytes_with(FEATURE_OPEN_PBR, OPEN_PBR_SLOT_BYTES),
        })
    }
}

/// The paths of some of the film's tiles, with a stream of their own. Each buffer only grows.
struct Lane {
    stream: Stream,
    state: GpuBuffer,
    slots: GpuBuffer,
    queues: GpuBuffer,
    next_samples: GpuBuffer,
}

impl Lane {
    fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let empty = || GpuBuffer::zeroed(gpu, 0);
        Ok(Self {
            stream: Stream::new(gpu)?,
            state: empty()?,
            slots: empty()?,
            queues: empty()?,
            next_samples: empty()?,
        })
    }

    /// Makes room for a job, and gives that its addresses. No sample has then been started.
    fn begin(&mut self, job: WavefrontJob) -> Result<WavefrontJob> {
        let slot_count = job.slot_count as usize;
        self.state.reserve(size_of::<WavefrontState>())?;
        self.slots.reserve(slot_count * job.slot_bytes as usize)?;
        self.queues.reserve(slot_count * QUEUE_BYTES_PER_SLOT as usize)?;
        self.next_samples.reserve(job.tiled_pixels as usize * size_of::<u32>())?;

        self.next_samples.clear()?;
        let mut state = WavefrontState::zeroed();
        state.filled[QUEUE_FREE as usize] = job.slot_count;
        self.state.write(0, &[state])?;
        Ok(WavefrontJob {
            state: self.state.pointer(),
            slots: self.slots.address(),
            queues: self.queues.pointer(),
            next_samples: self.next_samples.pointer(),
            ..job
        })
    }
}

/// A lane that has not finished its job.
struct BusyLane<'a> {
    lane: &'a Lane,
    job: WavefrontJob,
    paging: Option<PagingLane<'a>>,
}

/// The paths that a card has under way. They are shared among lanes, so that one lane's kernels fill the card while
/// the last rays of another's end.
pub struct Wavefront {
    lanes: Vec<Lane>,
    /// One for each lane, once a scene has had paged images.
    lane_pages: Vec<LanePages>,
    /// The bytes of slots and queues that a lane may have.
    lane_bytes: u64,
}

impl Wavefront {
    /// It takes no memory until it is used.
    pub fn new(gpu: &Arc<Gpu>, lanes: u32, bytes_per_multiprocessor: u32) -> Result<Self> {
        Ok(Self {
            lanes: (0..lanes).map(|_| Lane::new(gpu)).collect::<Result<_>>()?,
            lane_pages: Vec::new(),
            lane_bytes: gpu.multiprocessors * u64::from(bytes_per_multiprocessor / lanes),
        })
    }

    /// Makes each lane's job, in which `first_tile` is that lane's number.
    pub fn begin(&mut self, samples: SampleJob, stages: &Stages) -> Result<Vec<WavefrontJob>> {
        let tiles = samples.width.div_ceil(WARP_TILE_WIDTH) * samples.height.div_ceil(WARP_TILE_HEIGHT);
        let tile_step = self.lanes.len() as u32;
        let tiled_pixels = u64::from(tiles.div_ceil(tile_step) * WARP_TILE_WIDTH * WARP_TILE_HEIGHT);
        let most_slots = self.lane_bytes / u64::from(stages.slot_bytes + QUEUE_BYTES_PER_SLOT);
        let job = WavefrontJob {
            samples,
            slot_count: tiled_pixels.min(most_slots) as u32,
            slot_bytes: stages.slot_bytes,
            tiled_pixels,
            tile_step,
            ..Zeroable::zeroed()
        };
        let lanes = self.lanes.iter_mut().zip(0..);
        lanes.map(|(lane, first_tile)| lane.begin(WavefrontJob { first_tile, ..job })).collect()
    }

    /// Runs the jobs until their samples are in the film. `walk` queues the stage that traces, on a stream.
    ///
    /// # Safety
    /// The jobs must be the last that `begin` gave, for these stages, and the scene and their samples must be as
    /// `Processor::sample` needs them.
    pub unsafe fn run(
        &mut self,
        scene: &KernelScene,
        jobs: &[WavefrontJob],
        stages: &Stages,
        mut pages: Option<&mut PageCache<GpuBuffer>>,
        walk: impl Fn(&Stream, WavefrontJob) -> Result<()>,
    ) -> Result<()> {
        let gpu = stages.turn.gpu();
        while pages.is_some() && self.lane_pages.len() < self.lanes.len() {
            self.lane_pages.push(LanePages::new(gpu)?);
        }
        let mut lane_pages = self.lane_pages.iter_mut();
        let mut busy = VecDeque::new();
        for (lane, &job) in self.lanes.iter().zip(jobs) {
            let request_count = Ptr::new(job.state.0 + offset_of!(WavefrontState, requested_pages) as u64);
            let paging = lane_pages.next().zip(pages.as_deref());
            let paging = paging.map(|(buffers, cache)| PagingLane::new(buffers, cache, scene, request_count));
            busy.push_back(BusyLane { lane, job, paging: paging.transpose()? });
        }

        // SAFETY: each stage takes a scene and a job, which the caller vouches for.
        let launch = |stage: &Kernel, BusyLane { lane, job, paging }: &BusyLane, threads: u32| unsafe {
            let scene = paging.as_ref().map_or(scene, |paging| &paging.scene);
            stage.launch_on(Some(&lane.stream), threads.into(), *scene, *job)
        };
        let queue_turns = |busy: &BusyLane| {
            (0..TURNS_AT_ONCE).try_for_each(|_| {
                launch(&stages.shade_paths, busy, busy.job.slot_count)?;
                launch(&stages.refill_slots, busy, busy.job.slot_count)?;
                launch(&stages.turn, busy, 1)?;
                walk(&busy.lane.stream, busy.job)
            })
        };

        for lane in &busy {
            launch(&stages.clear_slots, lane, lane.job.slot_count)?;
            queue_turns(lane)?;
        }
        while let Some(mut next) = busy.pop_front() {
            let stream = &next.lane.stream;
            let state: WavefrontState = next.lane.state.read_first(stream)?;
            if let Some((paging, cache)) = next.paging.as_mut().zip(pages.as_deref_mut()) {
                // SAFETY: reading the state has waited for the stream.
                let served =
                    unsafe { paging.serve(cache, state.requested_pages, stream, &stages.update_pages) };
                // After a failure, no other lane may be left with the film.
                served.inspect_err(|_| drop(gpu.wait()))?;
            }
            if state.ends[QUEUE_SCATTERED as usize] > 0 {
                queue_turns(&next)?;
                busy.push_back(next);
            }
        }
        // A lane's last entries may still be queued.
        pages.map_or(Ok(()), |_| gpu.wait())
    }
}

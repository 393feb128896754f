//! Splats that are being trained, and the pictures that they are trained on, on any device.

use super::Device;
use super::buffer::Buffer;
use super::cpu::HostBuffer;
use super::gpu::ptx::Entry;
use super::gpu::{GpuBuffer, Kernel};
use crate::bvh::{self, Costs};
use crate::error::{Error, Result};
use crate::host_kernels::Kernels;
use crate::layout::{
    self, Bounds, LISTED_HITS, SplatParameters, SplatUsage, TILE_SIDE, TrainingJob, TrainingPixel,
    TrainingTile, TrainingView,
};
use indicatif::DecimalBytes;
use rayon::prelude::*;
use std::ffi::CString;
use std::ops::Range;

/// How many of a stage's threads one task runs on the CPU.
const THREADS_PER_TASK: usize = 1024;
/// A splat's usage and its share of the BVH take about this many bytes.
const BOOKKEEPING_BYTES: usize = 64;

/// All that training changes: the splats, and Adam's two moments for each.
#[derive(Clone)]
pub struct TrainingState {
    pub splats: Vec<SplatParameters>,
    pub means: Vec<SplatParameters>,
    pub squares: Vec<SplatParameters>,
}

impl TrainingState {
    /// The state of splats that have had no steps.
    pub fn new(splats: Vec<SplatParameters>) -> Self {
        let zeros = vec![bytemuck::Zeroable::zeroed(); splats.len()];
        Self { splats, means: zeros.clone(), squares: zeros }
    }
}

/// A picture to train on.
pub struct TrainingImage<'a> {
    /// Premultiplied RGBA bytes, in rows as wide as the view.
    pub texels: &'a [u8],
    /// Its camera, with no address yet.
    pub view: TrainingView,
}

/// The most that a trainer must have room for.
#[derive(Clone, Copy)]
pub struct Capacity {
    pub splats: usize,
    pub rays: usize,
}

/// A device that trains splats. A call that is out of order, or whose arguments do not suit the others, panics.
pub trait Trainer {
    /// Builds a BVH over the splats, which changes their order, and clears their gradients and their usages.
    fn load(&mut self, state: &TrainingState) -> Result<()>;
    /// Sets the rays of the stages to come. Each tile must lie within its view.
    fn aim(&mut self, tiles: &[TrainingTile]) -> Result<()>;
    /// Runs stages of a job, whose addresses it fills in.
    fn run(&mut self, job: TrainingJob, stages: &[u32]) -> Result<()>;
    fn state(&self) -> Result<TrainingState>;
    fn usages(&self) -> Result<Vec<SplatUsage>>;
    fn pixels(&self) -> Result<Vec<TrainingPixel>>;
    #[cfg(test)]
    fn gradients(&self) -> Result<Vec<SplatParameters>>;
}

/// What runs the stages of training.
trait StageRunner {
    type Buffer: Buffer;

    /// # Safety
    /// The job's addresses must suit this many threads of its stage.
    unsafe fn launch(&self, job: TrainingJob, threads: usize) -> Result<()>;
}

impl StageRunner for Kernels {
    type Buffer = HostBuffer;

    unsafe fn launch(&self, job: TrainingJob, threads: usize) -> Result<()> {
        (0..threads).into_par_iter().step_by(THREADS_PER_TASK).for_each(|first| {
            let end = threads.min(first + THREADS_PER_TASK);
            // SAFETY: the caller vouches for the job. Threads share only what they change atomically.
            unsafe { (self.train)(&job, first as u64, end as u64) }
        });
        Ok(())
    }
}

/// A kernel for each stage.
impl StageRunner for Vec<Kernel> {
    type Buffer = GpuBuffer;

    unsafe fn launch(&self, job: TrainingJob, threads: usize) -> Result<()> {
        // SAFETY: these are each kernel's arguments, and the caller vouches for the job.
        unsafe { self[job.stage as usize].launch(threads as u64, job, threads as u64) }
    }
}

/// What a device holds for each splat, in the order of the BVH's items.
struct SplatBuffers<B> {
    count: usize,
    splats: B,
    means: B,
    squares: B,
    gradients: B,
    usages: B,
    nodes: B,
    levels: Vec<Range<u32>>,
}

/// What a device holds for each ray of a step.
struct RayBuffers<B> {
    count: usize,
    tiles: B,
    pixels: B,
    hit_splats: B,
}

/// A trainer on one kind of device.
struct DeviceTrainer<R: StageRunner> {
    runner: R,
    memory: <R::Buffer as Buffer>::Memory,
    _texels: Vec<R::Buffer>,
    views: R::Buffer,
    /// Each view's width and height.
    view_sizes: Vec<[u32; 2]>,
    splats: Option<SplatBuffers<R::Buffer>>,
    rays: Option<RayBuffers<R::Buffer>>,
}

impl<R: StageRunner> DeviceTrainer<R> {
    fn new(runner: R, memory: <R::Buffer as Buffer>::Memory, images: &[TrainingImage]) -> Result<Self> {
        let mut texels = Vec::new();
        let mut views = Vec::new();
        let mut view_sizes = Vec::new();
        for image in images {
            let buffer = R::Buffer::holding(&memory, image.texels)?;
            let width = image.view.width;
            views.push(TrainingView { texels: buffer.pointer(), ..image.view });
            view_sizes.push([width, (image.texels.len() / size_of::<u32>()) as u32 / width]);
            texels.push(buffer);
        }
        let views = R::Buffer::holding(&memory, &views)?;
        Ok(Self { runner, memory, _texels: texels, views, view_sizes, splats: None, rays: None })
    }

    fn splats(&self) -> &SplatBuffers<R::Buffer> {
        self.splats.as_ref().expect("no splats are loaded")
    }

    fn rays(&self) -> &RayBuffers<R::Buffer> {
        self.rays.as_ref().expect("no rays are aimed")
    }
}

impl<R: StageRunner> Trainer for DeviceTrainer<R> {
    fn load(&mut self, state: &TrainingState) -> Result<()> {
        let bounds = |splat: &SplatParameters| splat.corners.map(Bounds::of).into_iter().collect();
        let boxes: Vec<Bounds> = state.splats.par_iter().map(bounds).collect();
        let bvh = bvh::build(&boxes, Costs::TRIANGLES);
        self.splats = None;
        // The hits that are listed were of other splats.
        self.rays = None;

        let memory = &self.memory;
        let in_bvh_order = |list: &[SplatParameters]| {
            let ordered: Vec<SplatParameters> =
                bvh.order.par_iter().map(|&index| list[index as usize]).collect();
            R::Buffer::holding(memory, &ordered)
        };
        self.splats = Some(SplatBuffers {
            count: boxes.len(),
            splats: in_bvh_order(&state.splats)?,
            means: in_bvh_order(&state.means)?,
            squares: in_bvh_order(&state.squares)?,
            gradients: R::Buffer::array::<SplatParameters>(memory, boxes.len() as u64)?,
            usages: R::Buffer::array::<SplatUsage>(memory, boxes.len() as u64)?,
            nodes: R::Buffer::holding(memory, &bvh.nodes)?,
            levels: bvh.levels,
        });
        Ok(())
    }

    fn aim(&mut self, tiles: &[TrainingTile]) -> Result<()> {
        for tile in tiles {
            let [width, height] = self.view_sizes[tile.view as usize];
            assert!(
                tile.left.saturating_add(TILE_SIDE) <= width && tile.top.saturating_add(TILE_SIDE) <= height
            );
        }
        let count = tiles.len() * (TILE_SIDE * TILE_SIDE) as usize;
        let rays = match self.rays.take().filter(|rays| rays.count == count) {
            Some(rays) => rays,
            None => RayBuffers {
                count,
                tiles: R::Buffer::array::<TrainingTile>(&self.memory, tiles.len() as u64)?,
                pixels: R::Buffer::array::<TrainingPixel>(&self.memory, count as u64)?,
                hit_splats: R::Buffer::array::<u32>(&self.memory, count as u64 * u64::from(LISTED_HITS))?,
            },
        };
        self.rays.insert(rays).tiles.write(0, tiles)
    }

    fn run(&mut self, job: TrainingJob, stages: &[u32]) -> Result<()> {
        assert!(
            job.terms <= layout::HARMONIC_TERMS && stages.iter().all(|&stage| stage < layout::TRAIN_STAGES)
        );
        let splats = self.splats();
        let rays = self.rays();
        let job = TrainingJob {
            splats: splats.splats.pointer(),
            gradients: splats.gradients.pointer(),
            means: splats.means.pointer(),
            squares: splats.squares.pointer(),
            usages: splats.usages.pointer(),
            nodes: splats.nodes.pointer(),
            views: self.views.pointer(),
            tiles: rays.tiles.pointer(),
            pixels: rays.pixels.pointer(),
            hit_splats: rays.hit_splats.pointer(),
            rays: rays.count as u32,
            ..job
        };
        for &stage in stages {
            // SAFETY: the job has this trainer's own buffers, and each count below is that of the stage's buffer.
            let launch = |first_node, threads| unsafe {
                self.runner.launch(TrainingJob { stage, first_node, ..job }, threads)
            };
            match stage {
                layout::TRAIN_REFIT => {
                    splats.levels.iter().rev().try_for_each(|level| launch(level.start, level.len()))
                }
                layout::TRAIN_PENALISE => launch(0, splats.count),
                layout::TRAIN_DESCEND => launch(0, splats.splats.bytes() / size_of::<f32>()),
                _ => launch(0, rays.count),
            }?;
        }
        // To read anything waits for the device.
        rays.tiles.read::<TrainingTile>().map(drop)
    }

    fn state(&self) -> Result<TrainingState> {
        let SplatBuffers { splats, means, squares, .. } = self.splats();
        Ok(TrainingState { splats: splats.read()?, means: means.read()?, squares: squares.read()? })
    }

    fn usages(&self) -> Result<Vec<SplatUsage>> {
        self.splats().usages.read()
    }

    fn pixels(&self) -> Result<Vec<TrainingPixel>> {
        self.rays().pixels.read()
    }

    #[cfg(test)]
    fn gradients(&self) -> Result<Vec<SplatParameters>> {
        self.splats().gradients.read()
    }
}

fn check_room(images: &[TrainingImage], capacity: Capacity, free: u64) -> Result<()> {
    let texels: usize = images.iter().map(|image| image.texels.len()).sum();
    // A splat comes with its gradient and Adam's two moments.
    let per_splat = 4 * size_of::<SplatParameters>() + BOOKKEEPING_BYTES;
    let per_ray = size_of::<TrainingPixel>() + LISTED_HITS as usize * size_of::<u32>();
    let needed = (texels + capacity.splats * per_splat + capacity.rays * per_ray) as u64;
    if needed <= free {
        return Ok(());
    }
    let [needed, free] = [needed, free].map(DecimalBytes);
    Err(Error::Memory(format!("the fit needs {needed}, and {free} is free; lower --splats or --size")))
}

impl Device {
    /// A trainer that holds these pictures. OptiX has no part in training, so its device uses plain CUDA.
    pub fn trainer(&self, images: &[TrainingImage], capacity: Capacity) -> Result<Box<dyn Trainer>> {
        check_room(images, capacity, self.free_memory()?)?;
        let gpu = match self {
            Self::Cpu { kernels, .. } => {
                return Ok(Box::new(DeviceTrainer::new(kernels.whole(), Default::default(), images)?));
            }
            Self::Cuda(gpu) => gpu,
            Self::Optix(context) => &context.gpu,
        };
        let kernel = |stage: u32| {
            let name = CString::new(format!("stage_{stage}")).expect("it has no zero byte");
            Kernel::load(gpu, Entry::Train, layout::FEATURE_ALL_SURFACES, &name)
        };
        let kernels: Vec<Kernel> = (0..layout::TRAIN_STAGES).map(kernel).collect::<Result<_>>()?;
        Ok(Box::new(DeviceTrainer::new(kernels, gpu.clone(), images)?))
    }
}

//! Splats that are being fitted, and the pictures that they are fitted to, on any device.

use super::Device;
use super::buffer::Buffer;
use super::cpu::kernels::Kernels;
use super::cpu::{HostBuffer, free_memory};
use super::gpu::{GpuBuffer, Module};
use crate::compile::bvh::{self, Costs};
use crate::error::{Error, Result};
use crate::layout::{
    self, Bounds, LISTED_HITS, SplatParameters, SplatUsage, TILE_SIDE, TrainingJob, TrainingPixel,
    TrainingTile, TrainingView,
};
use indicatif::DecimalBytes;
use rayon::prelude::*;
use std::ffi::CString;
use std::ops::Range;

/// How many of a stage's threads one task runs on the CPU.
const CHUNK: usize = 1024;

/// The splats, and Adam's two moments beside them.
pub type State = [Vec<SplatParameters>; 3];

/// A picture's texels, and its view with no address yet.
pub type Picture<'a> = (&'a [u8], TrainingView);

pub trait Trainer {
    /// Builds a tree over them, which changes their order, and clears their gradients and their usages.
    fn load(&mut self, state: &State) -> Result<()>;
    /// The rays of the stages to come. Each tile must lie within its view.
    fn aim(&mut self, tiles: &[TrainingTile]) -> Result<()>;
    /// It fills in the job's addresses. A stage must follow those before it, on the same splats and tiles.
    fn run(&mut self, job: TrainingJob, stages: &[u32]) -> Result<()>;
    fn state(&self) -> Result<State>;
    fn usages(&self) -> Result<Vec<SplatUsage>>;
    fn pixels(&self) -> Result<Vec<TrainingPixel>>;
    #[cfg(test)]
    fn gradients(&self) -> Result<Vec<SplatParameters>>;
}

/// Runs so many threads of a stage. The job's addresses must suit them.
type Launch = Box<dyn Fn(TrainingJob, u64) -> Result<()>>;

struct On<B: Buffer> {
    memory: B::Memory,
    launch: Launch,
    _texels: Vec<B>,
    views: B,
    sizes: Vec<[u32; 2]>,
    /// The state, its gradients, its usages and its tree.
    splats: Vec<B>,
    levels: Vec<Range<u32>>,
    /// The tiles, their pixels and their hits.
    batch: Vec<B>,
}

impl<B: Buffer> On<B> {
    fn new(memory: B::Memory, launch: Launch, pictures: &[Picture]) -> Result<Self> {
        let texels: Vec<B> = pictures.iter().map(|own| B::holding(&memory, own.0)).collect::<Result<_>>()?;
        let views: Vec<TrainingView> = pictures
            .iter()
            .zip(&texels)
            .map(|(own, buffer)| TrainingView { texels: buffer.pointer(), ..own.1 })
            .collect();
        let sizes = pictures
            .iter()
            .map(|(texels, view)| [view.width, (texels.len() / 4) as u32 / view.width])
            .collect();
        Ok(Self {
            views: B::holding(&memory, &views)?,
            memory,
            launch,
            _texels: texels,
            sizes,
            splats: vec![],
            levels: vec![],
            batch: vec![],
        })
    }
}

impl<B: Buffer> Trainer for On<B> {
    fn load(&mut self, state: &State) -> Result<()> {
        let boxes: Vec<Bounds> =
            state[0].par_iter().map(|own| own.corners.map(Bounds::of).into_iter().collect()).collect();
        let (tree, count) = (bvh::build(&boxes, Costs::TRIANGLES), boxes.len() as u64);
        self.splats.clear();
        for list in state {
            let ordered: Vec<SplatParameters> =
                tree.order.par_iter().map(|&own| list[own as usize]).collect();
            self.splats.push(B::holding(&self.memory, &ordered)?);
        }
        let memory = &self.memory;
        self.splats.extend([
            B::array::<SplatParameters>(memory, count)?,
            B::array::<SplatUsage>(memory, count)?,
            B::holding(memory, &tree.nodes)?,
        ]);
        self.levels = tree.levels;
        // The hits that are listed were of other splats.
        self.batch.clear();
        Ok(())
    }

    fn aim(&mut self, tiles: &[TrainingTile]) -> Result<()> {
        let fits = |own: &TrainingTile| {
            own.left + TILE_SIDE <= self.sizes[own.view as usize][0]
                && own.top + TILE_SIDE <= self.sizes[own.view as usize][1]
        };
        assert!(tiles.iter().all(fits));
        if self.batch.first().is_none_or(|own| own.bytes() != size_of_val(tiles)) {
            let (memory, rays) = (&self.memory, tiles.len() as u64 * u64::from(TILE_SIDE * TILE_SIDE));
            self.batch.clear();
            self.batch = vec![
                B::holding(memory, tiles)?,
                B::array::<TrainingPixel>(memory, rays)?,
                B::array::<u32>(memory, rays * u64::from(LISTED_HITS))?,
            ];
        }
        self.batch[0].write(0, tiles)
    }

    fn run(&mut self, job: TrainingJob, stages: &[u32]) -> Result<()> {
        let ([splats, means, squares, gradients, usages, nodes], [tiles, pixels, met]) =
            (&self.splats[..], &self.batch[..])
        else {
            panic!("no splats are loaded, or no rays are aimed");
        };
        let job = TrainingJob {
            splats: splats.pointer(),
            gradients: gradients.pointer(),
            means: means.pointer(),
            squares: squares.pointer(),
            usages: usages.pointer(),
            nodes: nodes.pointer(),
            views: self.views.pointer(),
            tiles: tiles.pointer(),
            pixels: pixels.pointer(),
            hit_splats: met.pointer(),
            rays: (pixels.bytes() / size_of::<TrainingPixel>()) as u32,
            ..job
        };
        for &stage in stages {
            let launch = |first_node: u32, threads: usize| {
                (self.launch)(TrainingJob { stage, first_node, ..job }, threads as u64)
            };
            match stage {
                layout::TRAIN_REFIT => {
                    self.levels.iter().rev().try_for_each(|level| launch(level.start, level.len()))
                }
                layout::TRAIN_PENALISE => launch(0, splats.bytes() / size_of::<SplatParameters>()),
                layout::TRAIN_DESCEND => launch(0, splats.bytes() / size_of::<f32>()),
                _ => launch(0, job.rays as usize),
            }?;
        }
        // To read anything waits for the device.
        tiles.read::<TrainingTile>().map(drop)
    }

    fn state(&self) -> Result<State> {
        Ok([self.splats[0].read()?, self.splats[1].read()?, self.splats[2].read()?])
    }

    fn usages(&self) -> Result<Vec<SplatUsage>> {
        self.splats[4].read()
    }

    fn pixels(&self) -> Result<Vec<TrainingPixel>> {
        self.batch[1].read()
    }

    #[cfg(test)]
    fn gradients(&self) -> Result<Vec<SplatParameters>> {
        self.splats[3].read()
    }
}

fn check_room(pictures: &[Picture], [splats, rays]: [usize; 2], free: u64) -> Result<()> {
    let texels: usize = pictures.iter().map(|own| own.0.len()).sum();
    let needed = texels
        + splats * (4 * size_of::<SplatParameters>() + 64)
        + rays * (size_of::<TrainingPixel>() + 4 * LISTED_HITS as usize);
    if needed as u64 <= free {
        return Ok(());
    }
    let [needed, free] = [needed as u64, free].map(DecimalBytes);
    Err(Error::Memory(format!("the fit needs {needed}, and {free} is free; lower --splats or --size")))
}

impl Device {
    /// `most` are the splats and the rays that it must have room for. OptiX has no part in a fit.
    pub fn trainer(&self, pictures: &[Picture], most: [usize; 2]) -> Result<Box<dyn Trainer>> {
        let Some(gpu) = self.gpu() else {
            check_room(pictures, most, free_memory())?;
            let launch = |job: TrainingJob, threads: u64| {
                let (fit, threads) = (Kernels::best().0.fit_splats, threads as usize);
                // SAFETY: `run` made the job from its own buffers. Threads share only what they change atomically.
                let part =
                    |first: usize| unsafe { fit(&job, first as u64, threads.min(first + CHUNK) as u64) };
                (0..threads).into_par_iter().step_by(CHUNK).for_each(part);
                Ok(())
            };
            return Ok(Box::new(On::<HostBuffer>::new(Default::default(), Box::new(launch), pictures)?));
        };
        gpu.bind()?;
        check_room(pictures, most, gpu.memory()?.0 as u64)?;
        let module = Module::of(gpu, "device/cuda/train.cu")?;
        let name = |stage: u32| CString::new(format!("stage_{stage}")).expect("it has no zero byte");
        let kernels: Vec<_> =
            (0..layout::TRAIN_STAGES).map(|stage| module.kernel(&name(stage))).collect::<Result<_>>()?;
        // SAFETY: these are each kernel's arguments, and `run` made the job from its own buffers.
        let launch = move |job: TrainingJob, threads: u64| unsafe {
            kernels[job.stage as usize].launch(threads, job, threads)
        };
        Ok(Box::new(On::<GpuBuffer>::new(gpu.clone(), Box::new(launch), pictures)?))
    }
}

//! Denoises finished frames with the help of their neighbours, so that a sequence does not flicker.
//!
//! Each frame is averaged with those around it, along its motion vectors, and then goes through a denoiser.
//! It needs only their files, so any node can do any frame once those are rendered.

mod blend;
mod follow;

use crate::device::{Denoiser, Device};
use crate::error::{Error, Result};
use crate::input_graph::InputHash;
use crate::output::{self, Condition, FrameImage, FrameNames, Stamp, StoredFrame};
use crate::renderer::denoise::{self, DenoiseScope, DenoiserInputs, RAW_ALPHA, RAW_CHANNELS};
use crate::scene::{Denoise, Frames, Pass, Size};
use blend::Blend;
use follow::{Direction, Trail};
use std::path::PathBuf;
use xxhash_rust::xxh3::xxh3_128;

/// The frames on each side that are used by default, and at most.
pub const DEFAULT_RADIUS: u32 = 6;
pub const MAX_RADIUS: u32 = 32;
/// The passes that it needs. With no neighbours, the first two are enough.
pub const PASSES: [Pass; 4] = [Pass::Albedo, Pass::Normal, Pass::Motion, Pass::Variance];
const GUIDES: usize = 2;

/// A sequence of rendered frames, and how it is to be denoised.
pub struct TemporalJob {
    pub inputs: FrameNames,
    pub outputs: FrameNames,
    /// The frames that may serve as neighbours.
    pub within: Frames,
    pub radius: u32,
    pub denoiser: Denoise,
}

/// A denoiser for the size of frame that was last asked for.
pub struct DenoiserSlot<'a> {
    device: &'a Device,
    current: Option<(Size, Box<dyn Denoiser>)>,
}

impl<'a> DenoiserSlot<'a> {
    pub fn new(device: &'a Device) -> Self {
        Self { device, current: None }
    }

    fn get(&mut self, choice: Denoise, size: Size) -> Result<&mut dyn Denoiser> {
        if self.current.as_ref().is_none_or(|(current, _)| *current != size) {
            self.current = None;
            self.current = self.device.denoiser(choice, size)?.map(|denoiser| (size, denoiser));
        }
        let (_, denoiser) = self.current.as_mut().ok_or(Error::Usage("denoising needs a denoiser".into()))?;
        Ok(&mut **denoiser)
    }
}

/// Gives a frame that was denoised as it was rendered its raw beauty back. Any other gets a copy of that, to keep.
fn restore_raw(image: &mut FrameImage) {
    for (component, name) in RAW_CHANNELS.into_iter().chain([RAW_ALPHA]).enumerate() {
        let Some(raw) = image.channel(name).map(<[f32]>::to_vec) else {
            image.set_channel(name, image.pixels.iter().map(|pixel| pixel[component]).collect());
            continue;
        };
        image.pixels.iter_mut().zip(raw).for_each(|(pixel, value)| pixel[component] = value);
    }
}

impl TemporalJob {
    /// The frames that follow a frame in one direction, up to the radius or to a gap.
    fn neighbours(&self, frame: i32, direction: Direction) -> impl Iterator<Item = i32> {
        let steps = (1..=self.radius as i32).map(move |step| frame.checked_add(step * direction.sign()));
        steps.map_while(|other| other.filter(|other| self.within.binary_search(other).is_ok()))
    }

    /// A frame, and all that its result depends on.
    pub fn window(&self, frame: i32) -> impl Iterator<Item = i32> {
        let neighbours =
            Direction::BOTH.into_iter().flat_map(move |direction| self.neighbours(frame, direction));
        std::iter::once(frame).chain(neighbours)
    }

    fn sources(&self, frame: i32) -> Vec<PathBuf> {
        self.window(frame).map(|other| self.inputs.of(other)).collect()
    }

    fn stamp(&self, frame: i32) -> Stamp {
        let denoiser = serde_json::json!(self.denoiser);
        let text = format!("temporal {denoiser} {}", output::hash_of_frames(&self.sources(frame)));
        let hash = xxh3_128(text.as_bytes());
        Stamp { inputs: InputHash { contents: hash, references: hash, doubt: None }, frame }
    }

    /// The condition of a denoised frame. It is stale if any frame that it is made from cannot show that it is the same.
    pub fn condition(&self, frame: i32) -> Condition {
        match output::condition(&self.outputs.of(frame), self.stamp(frame)) {
            Condition::Whole if !self.sources(frame).iter().all(|path| output::has_checksum(path)) => {
                Condition::Stale
            }
            condition => condition,
        }
    }

    fn read(&self, frame: i32, has_neighbours: bool) -> Result<StoredFrame> {
        let path = self.inputs.of(frame);
        let mut stored = StoredFrame::read(&path)?;
        for pass in if has_neighbours { &PASSES[..] } else { &PASSES[..GUIDES] } {
            if pass.info().channel_names().any(|name| stored.image.channel(&name).is_none()) {
                let cause =
                    format!("it lacks the pass `{}`; render it with --temporal-passes", pass.info().name);
                return Err(Error::input(&path, cause));
            }
        }
        restore_raw(&mut stored.image);
        Ok(stored)
    }

    /// Averages a frame with its neighbours. Those are read one at a time, so memory does not grow with the radius.
    fn blend(&self, frame: i32, own: &mut StoredFrame) -> Result<()> {
        let mut blend = Blend::new(&own.image);
        for direction in Direction::BOTH {
            let mut trail = Trail::new(&own.image, direction);
            for other in self.neighbours(frame, direction) {
                let neighbour = self.read(other, true)?;
                if neighbour.window() != own.window() || !blend.suits(&neighbour.image) {
                    let cause = format!(
                        "its pixels or its passes are not those of {}",
                        self.inputs.of(frame).display()
                    );
                    return Err(Error::input(&self.inputs.of(other), cause));
                }
                trail.step_to(&neighbour.image);
                blend.add(&own.image, &neighbour.image, &trail);
            }
        }
        blend.finish(&mut own.image);
        Ok(())
    }

    /// Denoises one frame, and writes it.
    pub fn denoise(&self, frame: i32, denoisers: &mut DenoiserSlot) -> Result<()> {
        let stamp = self.stamp(frame);
        let has_neighbours = self.window(frame).nth(1).is_some();
        let mut own = self.read(frame, has_neighbours)?;
        let denoiser = denoisers.get(self.denoiser, own.image.size)?;
        let guide_names =
            Vec::from_iter(PASSES[..GUIDES].iter().flat_map(|pass| pass.info().channel_names()));
        let own_guides = Vec::from_iter(
            guide_names.iter().map(|name| own.image.channel(name).unwrap_or_default().to_vec()),
        );
        if has_neighbours {
            self.blend(frame, &mut own)?;
        }

        let image = &mut own.image;
        let guide = |names: &[String]| {
            image.vectors([0, 1, 2].map(|axis| &*names[axis])).expect("it was checked for")
        };
        let inputs = DenoiserInputs {
            color: image.pixels.iter().map(|pixel| pixel.truncate()).collect(),
            albedo: guide(&guide_names[..3]),
            normal: guide(&guide_names[3..]),
        };
        denoise::denoise(image, &inputs, DenoiseScope { alpha: true, passes: true }, denoiser)?;

        // The guides were averaged only for the denoiser.
        for (name, values) in guide_names.iter().zip(own_guides) {
            image.set_channel(name, values);
        }
        own.write(&self.outputs.of(frame), stamp)
    }
}

//! What a sequence comes to: its frames, their files, and the hash of what they are made from.

use super::inputs::{SceneOrigin, inputs_hash};
use crate::error::{Error, Result};
use crate::input_graph::InputHash;
use crate::loader::Loader;
use crate::output::{self, Condition, Destination, FrameNames, Stamp};
use crate::scene::{Blocks, Frames, PassSet, Settings};
use crate::{files, numbered};
use rayon::prelude::*;
use std::path::{Path, PathBuf};

/// The frames of a sequence and their files. Making one cooks nothing and writes nothing.
#[derive(Clone)]
pub struct SequencePlan {
    pub frames: Frames,
    /// Those of the frames that are rendered from one scene, which is all that the hash holds for.
    pub part: Vec<i32>,
    pub names: FrameNames,
    /// The scene's settings, less whatever these files could not hold.
    pub settings: Settings,
    /// The animated PNG of all the frames, if one is wanted.
    pub review: Option<PathBuf>,
    /// The frames that the review shows, which by default are those that are rendered.
    pub reviewed: FrameNames,
    /// The deep files, if they are wanted.
    pub deep: Option<FrameNames>,
    pub(super) blocks: Blocks,
    inputs: InputHash,
    /// The loader that has read the scene.
    loader: Loader,
    pub pattern: PathBuf,
}

impl SequencePlan {
    /// Plans these frames of a scene with these settings, whose files `loader` has read.
    pub fn new(
        frames: Frames,
        pattern: &Path,
        mut settings: Settings,
        blocks: Blocks,
        origin: &SceneOrigin,
        loader: &Loader,
    ) -> Result<Self> {
        let names = FrameNames::new(pattern, frames.len())?;
        if names.are_previews() {
            settings.aovs = PassSet::default();
        }
        let warnings = &loader.context.warnings;
        settings.compression =
            output::safe_compression(settings.compression, settings.aovs.has_data(), warnings);
        // The config and the LUTs of a view count among the inputs.
        output::PreviewTransform::count_inputs(&settings, loader)?;
        let inputs = inputs_hash(loader, origin, &settings);
        Ok(Self {
            part: frames.to_vec(),
            frames,
            reviewed: names.clone(),
            names,
            settings,
            review: None,
            deep: None,
            blocks,
            inputs,
            loader: loader.clone(),
            pattern: pattern.into(),
        })
    }

    /// Asks for a review under this name, or else under one beside the frames.
    pub fn add_review(&mut self, name: Option<&Path>) -> Result<()> {
        let path = name.map_or_else(|| self.beside("review.png"), Path::to_owned);
        let is_a_frame = self.frames.iter().any(|&frame| self.names.of(frame) == path);
        if files::extension(&path) != "png" || is_a_frame {
            let name = path.display();
            return Err(Error::Usage(format!("the review {name} must be a .png, and not one of the frames")));
        }
        self.review = Some(path);
        Ok(())
    }

    /// Asks for a deep file of each frame too.
    pub fn add_deep(&mut self, pattern: &Path) -> Result<()> {
        self.deep = Some(FrameNames::of_kinds(pattern, self.frames.len(), &["exr"])?);
        self.settings.is_deep = true;
        Ok(())
    }

    /// The files that a frame is written to.
    pub fn files_of(&self, frame: i32) -> impl Iterator<Item = PathBuf> {
        [&self.names].into_iter().chain(&self.deep).map(move |names| names.of(frame))
    }

    /// Refuses to go on if the files of these frames, the review or `others` would replace an input or each other.
    pub fn refuse_clashes(
        &self,
        frames: &[i32],
        others: impl IntoIterator<Item = Destination>,
    ) -> Result<()> {
        let of_frames = frames.iter().flat_map(|&frame| {
            [
                Destination::new("frame", self.names.of(frame)),
                Destination::new("checkpoint", self.names.checkpoint(frame)),
                Destination::new("snapshot", self.names.snapshot(frame)),
            ]
        });
        let deep = self
            .deep
            .iter()
            .flat_map(|names| frames.iter().map(|&frame| Destination::new("deep frame", names.of(frame))));
        let review = Destination::of_flag("review", &self.review);
        output::refuse_clashes(of_frames.chain(deep).chain(review).chain(others), &self.loader.files())
    }

    /// The files that its review shows.
    pub(super) fn paths(&self) -> Vec<PathBuf> {
        self.frames.iter().map(|&frame| self.reviewed.of(frame)).collect()
    }

    /// The condition of its review, if it has one. A whole one shows the frames that are on disk.
    pub fn review_condition(&self) -> Option<Condition> {
        self.review.as_ref().map(|review| output::review_condition(review, &self.paths()))
    }

    /// The frames that come after its part.
    pub fn later_frames(&self) -> &[i32] {
        &self.frames[self.frames.partition_point(|frame| Some(frame) <= self.part.last())..]
    }

    /// A path in the frames' folder that is named after them.
    pub fn beside(&self, ending: &str) -> PathBuf {
        let name = format!("{}.{ending}", numbered::stem(&self.pattern));
        self.pattern.with_file_name(name.trim_start_matches('.'))
    }

    /// Whether a frame has the levels of detail of the shot's own frames.
    pub fn needs_no_block(&self, frame: i32) -> bool {
        self.blocks.of(frame).is_none()
    }

    pub fn stamp(&self, frame: i32) -> Stamp {
        let of_levels = self.blocks.of(frame).map(|_| "did not choose levels of detail for this frame");
        Stamp { inputs: InputHash { doubt: self.inputs.doubt.or(of_levels), ..self.inputs }, frame }
    }

    pub(super) fn remove_checkpoint(&self, frame: i32) {
        // Most frames never had one.
        let _ = std::fs::remove_file(self.names.checkpoint(frame));
    }

    /// Reads the files of every frame of the part through, and gives the condition of the worst.
    pub fn survey(&self) -> Vec<(i32, Condition)> {
        let condition = |frame: i32| {
            let conditions = self.files_of(frame).map(|path| output::condition(&path, self.stamp(frame)));
            conditions.min().expect("a frame has a file")
        };
        self.part.par_iter().map(|&frame| (frame, condition(frame))).collect()
    }
}

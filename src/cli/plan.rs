//! What a render's arguments come to: the shot, its frames and their files. Nothing is cooked or written yet.

use super::warn;
use super::{args, fingerprint};
use crate::compile::TraceOptions;
use crate::error::{Error, Result};
use crate::numbered::Numbered;
use crate::output::{self, Condition, FrameNames, Stamp};
use crate::scene::{Compression, Frames, PassSet, Scene, Settings};
use crate::{files, import};
use rayon::prelude::*;
use std::path::{Path, PathBuf};

pub struct Plan {
    pub scene: Scene,
    pub tracing: TraceOptions,
    pub frames: Frames,
    pub names: FrameNames,
    pub review: Option<PathBuf>,
    pub inputs: u128,
    pattern: PathBuf,
}

fn open(arguments: &args::Render) -> Result<Scene> {
    let mut scene = arguments.subject.open(arguments.size)?;
    scene.settings = arguments.settings(scene.settings)?;
    let mut materials = scene.models.iter().flat_map(|model| &model.asset.materials);
    if scene.lights.is_empty()
        && scene.sky.color.max_element() == 0.0
        && materials.all(|material| material.emission.max_element() == 0.0 && material.splats.is_none())
    {
        warn("the shot has no [environment], [[light]] or emission, so it will be black");
    }
    Ok(scene)
}

/// Leaves out what the files could not hold.
fn suit_files(settings: &mut Settings, arguments: &args::Render, names: &FrameNames) {
    if names.are_previews() {
        if !arguments.aov.is_empty() {
            warn("a PNG holds only the beauty, so --aov is left out");
        }
        settings.aovs = PassSet::default();
    } else if matches!(settings.compression, Compression::Dwaa | Compression::Dwab)
        && settings.aovs.has_data()
    {
        warn("DWA compression would damage the data passes, so these frames use ZIP");
        settings.compression = Compression::Zip;
    }
}

impl Plan {
    pub fn new(arguments: &args::Render) -> Result<Self> {
        let subject = &arguments.subject;
        let (tracing, mut scene) = (subject.tracing()?, open(arguments)?);
        let pattern =
            arguments.output.clone().unwrap_or_else(|| format!("output/{}.####.exr", subject.stem()).into());
        // A stage has a range whether or not its user thought of one.
        let is_still = import::is_stage(&subject.input) && Numbered::parse(&pattern).is_none();
        let frames = subject.frames_of(&scene, is_still);
        let names = FrameNames::new(&pattern, frames.len())?;
        suit_files(&mut scene.settings, arguments, &names);
        let inputs = fingerprint::of(subject, &scene.settings);
        let mut plan = Self { scene, tracing, frames, names, review: None, inputs, pattern };
        plan.review =
            arguments.review.as_ref().map(|given| plan.review_path(given.as_deref())).transpose()?;
        Ok(plan)
    }

    /// Named after the frames.
    pub fn beside(&self, ending: &str) -> PathBuf {
        let name = format!("{}.{ending}", crate::numbered::stem(&self.pattern));
        self.pattern.with_file_name(name.trim_start_matches('.'))
    }

    fn review_path(&self, given: Option<&Path>) -> Result<PathBuf> {
        let path = given.map_or_else(|| self.beside("review.png"), Path::to_owned);
        if files::extension(&path) != "png" || self.frames.iter().any(|&frame| self.names.of(frame) == path) {
            return Err(Error::Usage(format!(
                "the review {} must be a .png, and not one of the frames",
                path.display()
            )));
        }
        Ok(path)
    }

    /// Reads every frame's file through.
    pub fn survey(&self) -> Vec<(i32, Condition)> {
        let (names, inputs) = (&self.names, self.inputs);
        let look = |&frame: &i32| (frame, output::condition(&names.of(frame), Stamp { inputs, frame }));
        self.frames.par_iter().map(look).collect()
    }
}

//! A live stage: one that another program holds, and sends in parts as they change. The Hydra delegate is built on it.
//!
//! Each part is read by the USD reader, by itself. Its models and copies then take the place of those that it had in
//! the [`Renderer`]'s scene, so an edit reads and compiles only what it has touched.
//!
//! This serves the bindings in this repository, and is not a part of the library's promise.

#![allow(missing_docs, reason = "it is hidden from the library's manual")]

mod geometry;
mod layers;
mod view;

pub use crate::import::{Elements, Part, Sample};
pub use layers::layer_components;
pub use view::Frame;

use crate::compile::CompiledScene;
use crate::context::{Context, Warnings};
use crate::device::{Choice, Device};
use crate::error::{Error, Result};
use crate::import::stage::{LuxKind, LuxLight, StageVolume};
use crate::import::{self, Images};
use crate::loader::Loader;
use crate::output::FrameImage;
use crate::prepare::TraceOptions;
use crate::renderer::Renderer;
use geometry::Geometry;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use view::View;

/// The lights and the volumes of one part.
struct Surroundings {
    lights: Vec<LuxLight>,
    volumes: Vec<StageVolume>,
}

impl Surroundings {
    fn has_dome(&self) -> bool {
        self.lights.iter().any(|light| light.emitter.kind == LuxKind::Dome)
    }
}

/// What has changed since the renderer was last edited, beside the geometry.
#[derive(Clone, Copy, Default, PartialEq)]
struct Changed {
    view: bool,
    surroundings: bool,
    environment: bool,
}

/// How far the current picture has come.
#[derive(Default)]
struct Progress {
    samples: u32,
    time: Duration,
    is_finished: bool,
}

/// Counts that tell what a live stage holds, and how much work its edits have taken.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Statistics {
    /// How many times a part has been read, and a model has been made anew.
    pub parts_read: u64,
    pub models_made: u64,
    pub models: u64,
    pub copies: u64,
    pub tets: u64,
    /// The samples that each pixel has, and that it is to have.
    pub samples: u64,
    pub samples_wanted: u64,
}

/// A stage that arrives in parts, on a device.
pub struct LiveStage {
    device: Device,
    loader: Loader,
    /// The textures of all parts, so that each is read once.
    images: Images,
    view: Option<View>,
    geometry: Geometry,
    /// Only the parts that have any are listed.
    surroundings: BTreeMap<String, Surroundings>,
    changed: Changed,
    renderer: Option<Renderer>,
    progress: Progress,
    picture: Option<FrameImage>,
    parts_read: u64,
}

fn no_view() -> Error {
    Error::Usage("a live stage needs a view before anything else".into())
}

impl LiveStage {
    /// `device` is as `--device` spells it. Any thread may call `on_warning`.
    pub fn new(device: &str, on_warning: impl Fn(&str) + Send + Sync + 'static) -> Result<Self> {
        let choice = match device {
            "auto" => Choice::Auto,
            "optix" => Choice::Optix,
            "cuda" => Choice::Cuda,
            "cpu" => Choice::Cpu,
            other => {
                return Err(Error::Usage(format!(
                    "the device is `{other}`, and not auto, optix, cuda or cpu"
                )));
            }
        };
        let context = Context::new(Warnings::new(on_warning)).without_repeats();
        Ok(Self::on(Device::open(choice, &context.cache)?, context))
    }

    pub(crate) fn on(device: Device, context: Context) -> Self {
        let loader = Loader::new(context, vec![]);
        Self {
            device,
            images: Images::new(&loader),
            loader,
            view: None,
            geometry: Geometry::default(),
            surroundings: BTreeMap::new(),
            changed: Changed::default(),
            renderer: None,
            progress: Progress::default(),
            picture: None,
            parts_read: 0,
        }
    }

    /// Takes the part that has the camera and the RenderSettings. Parts that are read afterwards stand in its `wind`.
    pub fn set_view(&mut self, part: &Part, frame: Frame, layers: &[&str]) -> Result<()> {
        let earlier = self.view.take();
        let view = View::new(import::read_part(part, &mut self.images, &self.loader)?, frame, layers)?;
        self.changed.view = true;
        self.changed.environment |= earlier.is_none_or(|earlier| !earlier.has_environment_of(&view));
        self.view = Some(view);
        Ok(())
    }

    /// Replaces the part that has this name, or adds it. If it cannot be read, that part is left empty.
    pub fn put(&mut self, name: &str, part: &Part) -> Result<()> {
        self.remove(name);
        let view = self.view.as_ref().ok_or_else(no_view)?;
        let mut stage = import::read_part(part, &mut self.images, &self.loader)?;
        self.parts_read += 1;
        let surroundings = Surroundings {
            lights: std::mem::take(&mut stage.lights),
            volumes: std::mem::take(&mut stage.volumes),
        };
        if !stage.copies.is_empty() {
            self.geometry.put(name, view.scene_of_geometry(stage, &self.loader)?);
        }
        if !(surroundings.lights.is_empty() && surroundings.volumes.is_empty()) {
            self.note_change_of(&surroundings);
            self.surroundings.insert(name.into(), surroundings);
        }
        Ok(())
    }

    pub fn remove(&mut self, name: &str) {
        self.geometry.remove(name);
        if let Some(surroundings) = self.surroundings.remove(name) {
            self.note_change_of(&surroundings);
        }
    }

    fn note_change_of(&mut self, surroundings: &Surroundings) {
        self.changed.surroundings = true;
        self.changed.environment |= surroundings.has_dome();
    }

    /// Makes the renderer's scene that of the parts as they are now.
    fn edit_renderer(&mut self) -> Result<()> {
        let view = self.view.as_ref().ok_or_else(no_view)?;
        let context = &self.loader.context;

        // A dome's image is large, so it is left where it is unless it has changed.
        let has_dome = self.surroundings.values().any(Surroundings::has_dome);
        let keeps_domes = has_dome && !self.changed.environment;
        let lights = self.surroundings.values().flat_map(|part| &part.lights);
        let lights = lights.filter(|light| !(keeps_domes && light.emitter.kind == LuxKind::Dome));
        let volumes = self.surroundings.values().flat_map(|part| &part.volumes);
        let is_lit = has_dome || self.geometry.has_mesh_light();
        let mut scene =
            view.scene(lights.cloned().collect(), volumes.cloned().collect(), is_lit, &self.loader)?;

        let renderer = match &mut self.renderer {
            Some(renderer) => renderer,
            None => {
                let compiled = CompiledScene::for_tracing(scene.clone(), TraceOptions::default(), context)?;
                self.renderer.insert(Renderer::new(compiled, self.device.clone()))
            }
        };
        let editor = &mut renderer.edit();
        editor.take_surroundings(&mut scene);
        if !keeps_domes {
            editor.set_environment(scene.environment);
        }
        if self.changed.view || self.geometry.has_changed() {
            self.geometry.apply(editor, &context.cache);
            scene.winds.fields = self.geometry.wind_fields();
            editor.set_winds(scene.winds);
            editor.set_camera(scene.camera);
        }
        self.changed = Changed::default();
        Ok(())
    }

    /// Compiles any changes, and adds samples for about this long. Returns whether the picture is finished.
    pub fn refine(&mut self, time: Duration) -> Result<bool> {
        if self.changed != Changed::default() || self.geometry.has_changed() {
            self.progress = Progress::default();
            self.picture = None;
            self.edit_renderer()?;
        }
        let renderer = self.renderer.as_mut().ok_or_else(no_view)?;
        let progress = &mut self.progress;
        if progress.is_finished {
            return Ok(true);
        }

        renderer.load()?;
        let frame = renderer.scene().first_frame;
        let settings = renderer.scene().settings;
        let time_limit = settings.time_limit.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let time = time.min(time_limit.map_or(Duration::MAX, |limit| limit.saturating_sub(progress.time)));
        let start = Instant::now();
        // The batches double, so that a fast device is kept busy and a slow one answers in time.
        let mut batch = 1;
        loop {
            progress.samples = renderer.refine(frame, batch)?;
            if progress.samples == settings.samples || start.elapsed() >= time / 2 {
                break;
            }
            batch *= 2;
        }
        progress.time += start.elapsed();
        progress.is_finished =
            progress.samples == settings.samples || time_limit.is_some_and(|limit| progress.time >= limit);
        self.picture = Some(renderer.picture_so_far(progress.is_finished)?);
        Ok(progress.is_finished)
    }

    /// Fills `values` with each pixel's components of one of the view's layers, from the top row down.
    pub fn read(&self, layer: &str, values: &mut [f32]) -> Result<()> {
        let picture = self.picture.as_ref().ok_or_else(|| Error::Usage("there is no picture yet".into()))?;
        layers::read(picture, layer, values, &self.loader.context)
    }

    pub fn statistics(&self) -> Statistics {
        let compiled = self.renderer.as_ref().map(Renderer::compiled);
        Statistics {
            parts_read: self.parts_read,
            models_made: compiled.map_or(0, CompiledScene::models_made),
            models: self.geometry.model_count() as u64,
            copies: compiled.map_or(0, |compiled| compiled.scene().copies.len() as u64),
            tets: compiled.map_or(0, |compiled| compiled.arrangement().counts.tets),
            samples: self.progress.samples.into(),
            samples_wanted: compiled.map_or(0, |compiled| compiled.scene().settings.samples.into()),
        }
    }
}

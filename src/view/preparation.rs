//! Reads the shot and compiles it for the view. That can take a cook, so it works on a clone of the renderer's scene.

use super::camera::{self, FreeCamera};
use super::look::Look;
use super::watch::Watcher;
use crate::compile::{CompiledScene, DeviceKind};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::input_graph::InputHash;
use crate::loader::Loader;
use crate::prepare::TraceOptions;
use crate::scene::{Camera, Denoise, Frames, PassSet, Scene, Settings};
use std::path::PathBuf;
use std::time::SystemTime;

/// Reads the part of a shot that holds a frame, or else its first.
pub type ReadShot = Box<dyn Fn(Option<i32>, &Loader) -> Result<Scene> + Send + Sync>;

/// A shot, and how the command line wants it.
pub struct Source {
    pub input: PathBuf,
    pub read: ReadShot,
    pub loader: Loader,
    pub options: TraceOptions,
    /// The frames of the timeline, in place of the shot's own.
    pub frames: Option<Frames>,
}

/// What a reading of the shot gave, where the view's own scene differs from that.
#[derive(Clone)]
pub struct Reading {
    pub camera: Camera,
    pub settings: Settings,
    pub warnings: Vec<String>,
    /// The first frame of the timeline, and the last.
    pub frames: [i32; 2],
    hash: InputHash,
}

/// What the user has chosen to see.
#[derive(Clone, Copy)]
pub struct Choices {
    /// `None` for the shot's own.
    pub camera: Option<FreeCamera>,
    pub frame: i32,
    pub look: Look,
    pub is_denoised: bool,
    /// The index of the copy that was last clicked.
    pub picked: Option<u32>,
}

impl Choices {
    /// The whole picture, with only the passes that are looked at.
    pub fn settings(&self, reading: &Reading) -> Settings {
        let own = reading.settings;
        let denoise = match own.denoise {
            _ if !self.is_denoised || !self.look.can_be_denoised() => Denoise::Off,
            Denoise::Off => Denoise::Auto,
            named => named,
        };
        let aovs = self.look.passes();
        Settings {
            aovs,
            denoise,
            denoise_passes: own.denoise_passes || aovs != PassSet::default(),
            crop: None,
            overscan: 0,
            data_window: None,
            ..own
        }
    }

    pub fn camera(&self, scene: &Scene, reading: &Reading) -> Result<Camera> {
        self.camera.map_or_else(|| Ok(reading.camera.clone()), |free| free.camera(scene, &reading.camera))
    }

    /// Takes whatever was edited in the shot between two readings, over what the user had chosen on the page.
    pub fn follow(&mut self, earlier: &Reading, later: &Reading) {
        if camera::was_edited(&earlier.camera, &later.camera) {
            self.camera = None;
        }
        if earlier.settings.denoise != later.settings.denoise {
            self.is_denoised = later.settings.denoise != Denoise::Off;
        }
        self.frame = self.frame.clamp(later.frames[0], later.frames[1]);
    }

    /// Whether a scene has the passes and the frame for these choices, though perhaps not their levels of detail.
    pub fn can_be_drawn_from(&self, scene: &Scene, reading: &Reading) -> bool {
        let film = |settings: Settings| (settings.aovs, settings.denoise);
        film(scene.settings) == film(self.settings(reading))
            && scene.holds(self.frame)
            && scene.blocks().of(self.frame) == scene.block
    }

    fn apply(&self, scene: &mut Scene, reading: &Reading) -> Result<()> {
        scene.settings = self.settings(reading);
        scene.camera = self.camera(scene, reading)?;
        scene.enter_block(scene.blocks().of(self.frame));
        Ok(())
    }
}

/// One piece of work for the preparer.
pub struct Order {
    pub compiled: CompiledScene,
    pub reading: Reading,
    pub choices: Choices,
    /// Whether a file has been saved since that reading.
    pub is_saved: bool,
}

/// A scene that is ready for a device.
pub struct Prepared {
    pub compiled: CompiledScene,
    /// It is there if the shot was read again.
    pub reading: Option<Reading>,
}

pub struct Preparer {
    pub source: Source,
    pub watcher: Watcher,
    pub device: DeviceKind,
}

impl Preparer {
    /// Reads the shot, and watches every file that this has needed, even one that is missing.
    fn read(&self, frame: Option<i32>) -> Result<(Scene, Reading)> {
        let mut loader = self.source.loader.anew();
        loader.context = Context { listings: Default::default(), ..loader.context.without_repeats() };
        let start = SystemTime::now();
        let scene = (self.source.read)(frame, &loader);
        self.watcher.follow(loader.files(), start, scene.is_ok());

        let scene = scene?;
        let frames = self.source.frames.as_ref().unwrap_or(&scene.frames).range();
        let reading = Reading {
            camera: scene.camera.clone(),
            settings: scene.settings,
            warnings: loader.context.warnings.all().iter().map(ToString::to_string).collect(),
            frames: frames.into_inner().into(),
            hash: loader.hash(&[]),
        };
        Ok((scene, reading))
    }

    /// Reads and compiles the shot for the first time.
    pub fn open(&self) -> Result<(CompiledScene, Reading, Choices)> {
        let (mut scene, reading) = self.read(None)?;
        let is_denoised = reading.settings.denoise != Denoise::Off;
        let choices =
            Choices { camera: None, frame: reading.frames[0], look: Look::Beauty, is_denoised, picked: None };
        choices.apply(&mut scene, &reading)?;
        scene.fingerprint_models();
        let context = self.source.loader.context.without_repeats();
        Ok((CompiledScene::for_tracing(scene, self.source.options, &context)?, reading, choices))
    }

    /// Reads the shot again for an order. Returns `None` if every file has the bytes that it had.
    fn read_again(&self, order: &Order) -> Result<Option<(Scene, Reading)>> {
        let mut choices = order.choices;
        let (mut scene, mut reading) = self.read(Some(choices.frame))?;
        if reading.hash == order.reading.hash && order.compiled.scene().holds(choices.frame) {
            return Ok(None);
        }
        choices.follow(&order.reading, &reading);
        if !scene.holds(choices.frame) {
            (scene, reading) = self.read(Some(choices.frame))?;
        }
        if !scene.holds(choices.frame) {
            return Err(Error::Bug(format!(
                "frame {} is not in the part that was read for it",
                choices.frame
            )));
        }
        choices.apply(&mut scene, &reading)?;
        Ok(Some((scene, reading)))
    }

    /// Compiles what an order asks for, with its levels of detail. Returns `None` if a save has changed nothing.
    pub fn prepare(&self, order: Order) -> Result<Option<Prepared>> {
        let scene = order.compiled.scene();
        let mut reading = None;
        let adopted = if order.is_saved || !scene.holds(order.choices.frame) {
            let Some((scene, later)) = self.read_again(&order)? else { return Ok(None) };
            reading = Some(later);
            Some(scene)
        } else if order.choices.can_be_drawn_from(scene, &order.reading) {
            None
        } else {
            let mut scene = scene.clone();
            order.choices.apply(&mut scene, &order.reading)?;
            Some(scene)
        };

        let mut compiled = order.compiled;
        match adopted {
            Some(scene) => compiled.adopt(scene)?,
            // Only the camera has changed. This keeps the tables of the copies, unless their levels change.
            None => {
                let camera = order.choices.camera(compiled.scene(), &order.reading)?;
                let Settings { size, pixel_aspect, .. } = order.reading.settings;
                compiled.reframe(camera.clone(), size, pixel_aspect);
                compiled.edit().set_camera(camera);
            }
        }
        compiled.choose_for(order.choices.frame)?;
        compiled.device_scene(self.device.traversal())?;
        Ok(Some(Prepared { compiled, reading }))
    }
}

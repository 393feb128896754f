//! A shot: its models, their copies, the camera, the lights and the render settings.
//!
//! Everything here is in f64 world space, and is a pure function of time.

mod bare;
mod build;
mod file;
mod frames;
mod model;
mod place;
mod settings;

pub use bare::DEFAULT_FPS;
pub use frames::Frames;
pub use model::{Level, Model};
pub use settings::{MAX_BOUNCES, MAX_SAMPLES, Mode, Settings, Size};

use crate::asset::{Emitter, Extent};
use crate::error::{Error, Result};
use crate::files;
use crate::import::SkyImage;
use glam::{DAffine3, DMat3, DVec3, Vec3};
use std::path::Path;
use std::sync::Arc;

pub struct Shot {
    pub fps: f64,
    /// The frame at time zero.
    pub first_frame: i32,
    /// The shot's own frames, whichever of them are being rendered.
    pub frames: Frames,
    pub settings: Settings,
    pub camera: Camera,
    pub sky: Sky,
    pub lights: Vec<Light>,
    pub models: Vec<Model>,
    pub copies: Vec<Placement>,
}

/// Where a camera or a light is.
#[derive(Clone, Copy, Debug)]
pub enum Mount {
    Fixed(DAffine3),
    /// On a node of the shot's first copy.
    Node(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Camera {
    pub mount: Mount,
    /// Vertical, in radians.
    pub fov: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Light {
    pub mount: Mount,
    pub emitter: Emitter,
}

#[derive(Clone, Debug, Default)]
pub struct Sky {
    /// Multiplies the image, if there is one.
    pub color: Vec3,
    pub image: Option<SkyImage>,
}

/// One copy of a model.
#[derive(Clone, Debug)]
pub struct Placement {
    pub model: usize,
    /// The `place` or `scatter` entry that made it, and its number within a scatter.
    pub entry: Arc<str>,
    pub number: Option<u32>,
    pub transform: DAffine3,
    pub clip: Option<usize>,
    pub time_offset: f64,
    pub speed: f64,
    pub tint: Vec3,
    pub wind: Option<Wind>,
    /// Zero for the model's own cage, and then its coarser levels in turn.
    pub level: u8,
}

#[derive(Clone, Copy, Debug)]
pub struct Wind {
    /// How far the top sways, as a fraction of the height.
    pub strength: f64,
    /// Level, and of unit length.
    pub direction: DVec3,
    pub frequency: f64,
    pub gust_speed: f64,
    pub gust_period: f64,
    /// This copy's own, in cycles.
    pub phase: f64,
    /// The seconds that a gust takes to get here from the shot's first windy entry.
    pub gust_delay: f64,
}

impl Placement {
    pub fn at_origin(model: usize, entry: &str, clip: Option<usize>) -> Self {
        let (entry, transform) = (entry.into(), DAffine3::IDENTITY);
        Self {
            model,
            entry,
            number: None,
            transform,
            clip,
            time_offset: 0.0,
            speed: 1.0,
            tint: Vec3::ONE,
            wind: None,
            level: 0,
        }
    }

    pub fn name(&self) -> String {
        self.number.map_or_else(|| self.entry.to_string(), |number| format!("{}, copy {number}", self.entry))
    }

    /// The most that it stretches the model.
    pub fn scale(&self) -> f64 {
        let m = self.transform.matrix3;
        m.x_axis.length().max(m.y_axis.length()).max(m.z_axis.length())
    }

    pub fn clip_time(&self, time: f64) -> f64 {
        time * self.speed + self.time_offset
    }
}

impl Mount {
    /// Facing along -Z, with +Y as near to `up` as it can be.
    pub fn facing(position: DVec3, forward: DVec3, up: DVec3) -> DAffine3 {
        let back = -forward.normalize_or(DVec3::NEG_Z);
        // Looking straight down leaves north at the top of the picture.
        let right =
            up.cross(back).try_normalize().or(DVec3::NEG_Z.cross(back).try_normalize()).unwrap_or(DVec3::X);
        DAffine3::from_mat3_translation(DMat3::from_cols(right, back.cross(right), back), position)
    }
}

pub fn is_shot_file(path: &Path) -> bool {
    files::extension(path) == "toml"
}

impl Shot {
    /// Nothing is cooked yet, but for cages that a simulation drives.
    pub fn read(path: &Path, size: Option<Size>) -> Result<Self> {
        let bytes = files::read(path).map_err(|cause| Error::input(path, cause))?;
        build::shot(&files::text(&bytes), path, size)
    }

    /// A shot from its text. Paths in it are relative to the working folder.
    pub fn parse(text: &str) -> Result<Self> {
        build::shot(text, Path::new("shot.toml"), None)
    }

    /// Whether each model has copies that a cage deforms. `mode` is for those that name none.
    pub fn caged_models(&self, mode: Mode) -> Vec<bool> {
        let mut needed = vec![false; self.models.len()];
        self.copies.iter().for_each(|copy| needed[copy.model] |= self.deforms(copy));
        self.models
            .iter()
            .zip(needed)
            .map(|(model, needed)| needed && model.traced(mode) != Mode::Exact)
            .collect()
    }

    pub fn prepare_for_wind(&mut self) {
        for copy in self.copies.iter().filter(|copy| copy.wind.is_some()) {
            self.models[copy.model].prepare_for_wind();
        }
    }

    /// Cooks every model that a cage deforms, as its recipe stands.
    pub fn cook(&mut self, mode: Mode) -> Result<()> {
        self.prepare_for_wind();
        let needed = self.caged_models(mode);
        self.models.iter_mut().zip(needed).filter(|model| model.1).try_for_each(|model| model.0.cook())
    }

    pub fn deforms(&self, copy: &Placement) -> bool {
        copy.wind.is_some() || self.models[copy.model].asset.deforming.is_some()
    }

    pub fn time_of(&self, frame: i32) -> f64 {
        (f64::from(frame) - f64::from(self.first_frame)) / self.fps
    }

    pub fn nodes_of(&self, copy: &Placement, time: f64) -> Vec<DAffine3> {
        self.models[copy.model].asset.rig.pose(copy.clip, copy.clip_time(time))
    }

    /// A rotation and a position; a node's scale does not reach what is mounted on it.
    pub fn locate(&self, mount: Mount, time: f64) -> DAffine3 {
        match mount {
            Mount::Fixed(transform) => transform,
            Mount::Node(node) => {
                let m = self.copies[0].transform * self.nodes_of(&self.copies[0], time)[node as usize];
                Mount::facing(m.translation, -m.matrix3.z_axis, m.matrix3.y_axis)
            }
        }
    }

    /// Where the camera is, over the shot's own frames.
    pub fn camera_path(&self) -> Vec<DAffine3> {
        let count = if matches!(self.camera.mount, Mount::Fixed(_)) { 1 } else { 256 };
        self.frames.spread(count).map(|frame| self.locate(self.camera.mount, self.time_of(frame))).collect()
    }

    /// The pixels that a unit spans at the picture's centre, one unit away.
    pub fn focal_pixels(&self) -> f64 {
        f64::from(self.settings.size.height) / (2.0 * (self.camera.fov / 2.0).tan())
    }

    /// The copy's centre and radius in the world, over its whole clip.
    pub fn sphere(&self, copy: &Placement) -> (DVec3, f64) {
        let extent = self.models[copy.model].range_of_motion(copy.clip);
        (
            copy.transform.transform_point3(extent.centre()),
            (copy.transform.matrix3.abs() * extent.size()).length() / 2.0,
        )
    }

    /// A box around every copy, over all of its clip.
    pub fn extent(&self) -> Extent {
        let boxes = self
            .copies
            .iter()
            .map(|copy| (copy.transform, self.models[copy.model].range_of_motion(copy.clip)));
        boxes
            .flat_map(|(transform, extent)| extent.corners().map(|corner| transform.transform_point3(corner)))
            .collect()
    }
}

//! A shot: its models, their copies, the camera, the lights and the render settings.
//!
//! Everything here is in f64 world space, and is a pure function of time.

mod bare;
mod build;
mod camera;
mod curve;
mod daylight;
mod edit;
mod file;
mod frames;
mod lens;
mod lighting;
mod model;
mod overrides;
mod place;
mod settings;

pub use bare::DEFAULT_FPS;
pub use camera::{Camera, View};
pub use curve::{Curve, Track};
pub use edit::Edit;
pub use frames::{Frames, spell};
pub use model::{Level, Model};
pub use settings::{
    Aov, Aovs, Compression, Denoise, Filter, MAX_BOUNCES, MAX_SAMPLES, Mode, Settings, Size, ViewTransform,
    Window,
};

use crate::asset::{Emitter, Extent, Rig};
use crate::color::Primaries;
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

/// A time in seconds, with that of the frame whose shutter it belongs to.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub time: f64,
    pub frame_time: f64,
}

impl From<f64> for Moment {
    fn from(time: f64) -> Self {
        Self { time, frame_time: time }
    }
}

/// Where a camera or a light is.
#[derive(Clone, Debug)]
pub enum Mount {
    Fixed(DAffine3),
    Keyed(Arc<Track>),
    /// On a node of the shot's first copy.
    Node(u32),
    /// On a node of a rig of its own, whose clip plays once.
    Rigged {
        rig: Arc<Rig>,
        clip: Option<usize>,
        node: u32,
    },
}

#[derive(Clone, Debug)]
pub struct Light {
    pub mount: Mount,
    pub emitter: Emitter,
    /// To the camera.
    pub visible: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Sky {
    /// Multiplies the image, if there is one.
    pub color: Vec3,
    pub image: Option<SkyImage>,
    /// The image's, if they are not Rec.709's.
    pub primaries: Option<Primaries>,
    /// Degrees about +Y.
    pub rotation: f64,
}

/// One copy of a model.
#[derive(Clone, Debug)]
pub struct Placement {
    pub model: usize,
    /// The `place` or `scatter` entry that made it, and its number within a scatter.
    pub entry: Arc<str>,
    pub number: Option<u32>,
    /// The entry's name in mattes, which no other entry has.
    pub matte: Arc<str>,
    /// The layout's flags for the rays that it hides from, and for a holdout or a shadow catcher.
    pub layering: u32,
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
        let (entry, transform) = (Arc::from(entry), DAffine3::IDENTITY);
        Self {
            model,
            matte: Arc::clone(&entry),
            layering: 0,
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

    pub fn matte_name(&self) -> String {
        self.number.map_or_else(|| self.matte.to_string(), |number| format!("{}/{number}", self.matte))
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
    pub fn read(path: &Path, size: Option<Size>, edits: &[Edit]) -> Result<Self> {
        let bytes = files::read(path).map_err(|cause| Error::input(path, cause))?;
        build::shot(&files::text(&bytes), path, size, edits)
    }

    /// A shot from its text. Paths in it are relative to the working folder.
    pub fn parse(text: &str) -> Result<Self> {
        build::shot(text, Path::new("shot.toml"), None, &[])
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

    /// This many frames after a frame's own time.
    pub fn moment(&self, frame: i32, offset: f64) -> Moment {
        Moment { time: self.time_of(frame) + offset / self.fps, frame_time: self.time_of(frame) }
    }

    /// A clip that jumps back to its start holds its end, or its start, for the rest of the shutter.
    pub fn clip_time(&self, copy: &Placement, moment: Moment) -> f64 {
        let (model, time) = (&self.models[copy.model], copy.clip_time(moment.time));
        match copy.clip.filter(|&clip| moment.time != moment.frame_time && !model.is_seamless(clip)) {
            Some(clip) => model.asset.rig.clips[clip].held(time, copy.clip_time(moment.frame_time)),
            None => time,
        }
    }

    pub fn nodes_of(&self, copy: &Placement, moment: Moment) -> Vec<DAffine3> {
        self.models[copy.model].asset.rig.pose(copy.clip, self.clip_time(copy, moment))
    }

    /// Gives any mount its rotation and position; a node's scale does not reach what is mounted on it.
    pub fn locator(&self, moment: Moment) -> impl Fn(&Mount) -> DAffine3 {
        let nodes = std::cell::LazyCell::new(move || self.nodes_of(&self.copies[0], moment));
        let upright = |m: DAffine3| Mount::facing(m.translation, -m.matrix3.z_axis, m.matrix3.y_axis);
        move |mount| match mount {
            Mount::Fixed(transform) => *transform,
            Mount::Keyed(track) => track.at(moment.time),
            Mount::Node(node) => upright(self.copies[0].transform * nodes[*node as usize]),
            Mount::Rigged { rig, clip, node } => {
                let time = clip.map_or(0.0, |clip| rig.clips[clip].held(moment.time, 0.0));
                upright(rig.pose(*clip, time)[*node as usize])
            }
        }
    }

    pub fn locate(&self, mount: &Mount, moment: impl Into<Moment>) -> DAffine3 {
        self.locator(moment.into())(mount)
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

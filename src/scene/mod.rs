//! A shot: its models, their copies, the camera, the lights and the render settings.
//!
//! Everything here is in f64 world space, and is a pure function of time.

mod bare;
mod build;
mod camera;
mod copy;
mod curve;
mod daylight;
mod draw;
mod edit;
mod entry;
mod file;
mod frames;
mod ground;
mod lens;
mod lighting;
mod model;
mod overrides;
mod place;
mod settings;
mod spread;
mod stage;
mod stride;

pub use bare::DEFAULT_FPS;
pub use camera::{Camera, Lens, View};
pub use copy::{Placement, Wind};
pub use curve::{Curve, Track};
pub use edit::Edit;
pub use file::schema;
pub use frames::{Frames, spell};
pub use model::{Level, Model};
pub use settings::{
    Aov, Aovs, Compression, Denoise, Filter, MAX_BOUNCES, MAX_SAMPLES, Mode, Settings, Size, ViewTransform,
    Window,
};

use crate::asset::{Emitter, Extent, Moment, Rig, Route};
use crate::color::Primaries;
use crate::error::{Error, Result};
use crate::files;
use crate::import::{self, SkyImage};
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
#[derive(Clone, Debug)]
pub enum Mount {
    Fixed(DAffine3),
    Keyed(Arc<Track>),
    Routed(Route),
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
    /// Multiplies its power.
    pub gain: Option<Curve>,
}

impl Light {
    pub fn new(mount: Mount, emitter: Emitter) -> Self {
        Self { mount, emitter, visible: false, gain: None }
    }

    /// It is off while its route is hidden.
    pub fn power(&self, moment: Moment) -> Vec3 {
        match &self.mount {
            Mount::Routed(route) if route.at(moment).is_none() => Vec3::ZERO,
            _ => {
                self.emitter.power
                    * self
                        .gain
                        .as_ref()
                        .map_or(Vec3::ONE, |gain| gain.at(moment.time).as_vec3().max(Vec3::ZERO))
            }
        }
    }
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

/// Leaves only a rotation and a position.
fn upright(m: DAffine3) -> DAffine3 {
    Mount::facing(m.translation, -m.matrix3.z_axis, m.matrix3.y_axis)
}

impl Mount {
    pub fn on(route: Route) -> Self {
        match route {
            Route::Fixed(place) => Self::Fixed(upright(place)),
            moving => Self::Routed(moving),
        }
    }

    /// Facing along -Z, with +Y as near to `up` as it can be.
    pub fn facing(position: DVec3, forward: DVec3, up: DVec3) -> DAffine3 {
        let back = -forward.normalize_or(DVec3::NEG_Z);
        // Looking straight down leaves north at the top of the picture.
        let right =
            up.cross(back).try_normalize().or(DVec3::NEG_Z.cross(back).try_normalize()).unwrap_or(DVec3::X);
        DAffine3::from_mat3_translation(DMat3::from_cols(right, back.cross(right), back), position)
    }
}

/// A stage by itself is a shot that has only `stage.file`.
pub fn is_shot_file(path: &Path) -> bool {
    files::extension(path) == "toml" || import::is_stage(path)
}

impl Shot {
    /// Nothing is cooked yet, but for cages that a simulation drives.
    pub fn read(path: &Path, size: Option<Size>, edits: &[Edit]) -> Result<Self> {
        if import::is_stage(path) {
            let name = toml::Value::from(&*path.file_name().unwrap_or_default().to_string_lossy());
            return build::shot(&format!("stage.file = {name}"), path, size, edits);
        }
        let bytes = files::read(path).map_err(|cause| Error::input(path, cause))?;
        build::shot(&files::text(&bytes), path, size, edits)
    }

    /// A shot file, a stage or a bare model, as it is.
    pub fn open(path: &Path) -> Result<Self> {
        if is_shot_file(path) {
            return Self::read(path, None, &[]);
        }
        Self::of_model(Model::open(path, DEFAULT_FPS)?, None, None).map_err(|cause| Error::input(path, cause))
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
        move |mount| match mount {
            Mount::Fixed(transform) => *transform,
            Mount::Keyed(track) => track.at(moment.time),
            Mount::Routed(route) => upright(route.at(moment).unwrap_or_default()),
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
        let extent: Extent = self.corners(copy).into_iter().collect();
        (extent.centre(), extent.size().length() / 2.0)
    }

    fn corners(&self, copy: &Placement) -> [DVec3; 8] {
        copy.corners(self.models[copy.model].range_of_motion(copy.clip))
    }

    /// A tighter box than `extent`, from some of the frames. It is slower, and may miss what is seldom shown.
    pub fn seen_extent(&self) -> Extent {
        let mut seen: Vec<DVec3> = Vec::new();
        for (moment, number) in self.frames.spread(32).map(|frame| self.moment(frame, 0.0)).zip(0..) {
            let moved = self.copies.iter().filter(|copy| number == 0 || copy.travel.is_some());
            let corners = moved.filter_map(|copy| {
                let (place, range) =
                    (copy.shown_at(moment)?, self.models[copy.model].range_of_motion(copy.clip));
                Some(range.corners().map(|corner| place.transform_point3(corner)))
            });
            let Extent { low, high } = corners.flatten().collect();
            seen.extend([low, high].into_iter().filter(|corner| corner.is_finite()));
        }
        if seen.is_empty() { self.extent() } else { seen.into_iter().collect() }
    }

    /// A box around every copy, over all of its clip.
    pub fn extent(&self) -> Extent {
        self.copies.iter().flat_map(|copy| self.corners(copy)).collect()
    }
}

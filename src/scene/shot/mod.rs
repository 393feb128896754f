//! Turns a parsed shot file into a shot, reading the files that it names.

pub(super) mod keys;
mod materials;
mod overrides;
pub(super) mod stage;
mod text;

pub use keys::schema;
pub use overrides::KeyOverride;

use super::bare::DEFAULT_FPS;
use super::{Camera, Frames, Model, Mount, PassSet, Scene, Settings, Size, camera, lights, placement};
use crate::cook::Recipe;
use crate::error::{Error, Result, ensure};
use crate::files;
use crate::import::{self, stage::Stage};
use crate::loader::{Folder, Loader};
use crate::numbered::Numbered;
use glam::{DAffine3, Vec3};
use keys::Number;
use std::path::Path;

/// Turns keys' frames into seconds.
#[derive(Clone, Copy)]
pub struct Clock {
    first_frame: i32,
    fps: f64,
}

impl Clock {
    pub fn times(self, frames: impl Iterator<Item = Number>) -> Result<Vec<f64>, String> {
        let times: Vec<f64> =
            frames.map(|frame| (frame.0 - f64::from(self.first_frame)) / self.fps).collect();
        ensure!(times.is_sorted_by(|a, b| a < b), "its keys' frames must rise");
        Ok(times)
    }
}

fn settings(render: &keys::Render, size: Size) -> Result<Settings, String> {
    let default = Settings::default();
    let settings = Settings {
        size,
        crop: render.crop,
        overscan: render.overscan.unwrap_or_default(),
        filter: render.filter.unwrap_or_default(),
        filter_width: render.filter_width.map(|pixels| pixels.0 as f32),
        shutter: render.shutter.map_or(default.shutter, |frames| frames.0),
        samples: render.spp.unwrap_or(default.samples),
        noise: render.noise.map_or(default.noise, |noise| noise.0 as f32),
        least_samples: render.min_spp,
        time_limit: render.time_limit.map(|seconds| seconds.0),
        bounces: render.bounces.unwrap_or(default.bounces),
        bounce_limits: [render.diffuse_bounces, render.specular_bounces, render.transmission_bounces],
        clamps: [render.clamp_direct, render.clamp_indirect].map(|clamp| clamp.map(|most| most.0 as f32)),
        seed: render.seed.unwrap_or(default.seed),
        transparent: render.transparent.unwrap_or_default(),
        lod: render.lod.map_or(default.lod, |pixels| pixels.0),
        aovs: PassSet::of(&render.aov),
        denoise: render.denoise.unwrap_or_default(),
        space: render.color_space.unwrap_or_default(),
        half: render.half.unwrap_or_default(),
        compression: render.compression.unwrap_or_default(),
        view: render.view,
        exposure: render.exposure.map_or(default.exposure, |stops| stops.0 as f32),
        ..default
    };
    settings.check().map(|()| settings)
}

fn model(name: &str, source: &keys::Asset, folder: &Folder, fps: f64) -> Result<Model, String> {
    let keys::Asset { tolerance, tets, strain_limit, .. } = *source;
    let (grid, binding) = (source.grid.map(|grid| grid.0), source.binding.unwrap_or_default());
    let recipe = Recipe { grid, tolerance, tets, binding, strain_limit, wind_cells: None };
    let is_numbered = source.drive.is_some() || source.file.as_deref().and_then(Numbered::parse).is_some();
    ensure!(source.fps.is_none() || is_numbered, "`fps` is for a vertex cache, or for `drive`");
    let fps = source.fps.map_or(fps, |fps| fps.0);
    let mut model = match (&source.file, &source.builtin) {
        (Some(file), None) => {
            ensure!(source.triangles.is_none(), "`triangles` is for built-in assets");
            Model::read(&folder.locate(file), fps, &folder.loader).map_err(|cause| cause.to_string())?
        }
        (None, Some(builtin)) => Model::builtin(builtin, source.triangles)?,
        _ => return Err("it needs either `file` or `builtin`".into()),
    };
    ensure!(
        recipe == Recipe::default() || model.cage.is_none(),
        "a .cage is already cooked, so it takes no `grid`, `tolerance`, `tets`, `binding` or `strain_limit`"
    );
    if let Some(up) = source.up {
        ensure!(model.cage.is_none(), "a .cage is already cooked, so it takes no `up`");
        model.asset.stand_splats(glam::DVec3::from(up).as_vec3())?;
    }
    (model.name, model.mode) = (name.into(), source.mode);
    model.follow(recipe.checked()?);
    materials::apply(&source.materials, model.asset.materials.iter_mut().collect())?;
    if let Some(pattern) = &source.drive {
        model.drive(&folder.locate(pattern), fps, &folder.loader).map_err(|cause| cause.to_string())?;
    }
    Ok(model)
}

/// What a shot takes from its stage, unless it says otherwise. Also returns whether that has a camera.
fn of_stage(stage: Stage, keys: &keys::Stage, size: Option<Size>) -> Result<(Scene, bool), String> {
    let (timeline, lens) = (stage.timeline, stage::choose_camera(&stage.cameras, keys.camera.as_deref())?);
    let (mut scene, lit) = (blank(), keys.lights != Some(false));
    let window = lens.map(|lens| lens.optics[0].window);
    let shaped =
        window.map_or(scene.settings.size, |own| scene.settings.size.with_aspect((own.x / own.y) as f32));
    scene.settings.size = size.map_or_else(|| stage.size.map_or(Ok(shaped), Size::try_from), Ok)?;
    scene.camera =
        lens.map_or(Ok(scene.camera), |lens| stage::camera(lens, timeline, scene.settings.size))?;
    (scene.fps, scene.first_frame, scene.frames) =
        (timeline.fps, timeline.first_frame, Frames::span(timeline.first_frame, timeline.frames));
    scene.lights.extend(stage.lights.into_iter().filter(|_| lit).map(|lamp| stage::light(lamp, timeline)));
    scene.sky = stage.dome.filter(|_| lit).map(stage::sky).unwrap_or_default();
    scene.models.extend(stage.models.into_iter().map(|(name, asset)| Model::new(&name, asset, None)));
    scene.copies = stage::copies(stage.copies, &keys.edit, &mut scene.models, timeline)?;
    Ok((scene, lens.is_some()))
}

fn blank() -> Scene {
    Scene {
        fps: DEFAULT_FPS,
        first_frame: 1,
        frames: Frames::span(1, 1),
        settings: Settings::default(),
        camera: Camera::pinhole(Mount::Fixed(DAffine3::IDENTITY), 1.0),
        sky: Default::default(),
        lights: vec![],
        models: vec![],
        copies: vec![],
    }
}

fn assemble(
    source: keys::ShotFile,
    stage: Option<Stage>,
    folder: &Folder,
    size: Option<Size>,
) -> Result<Scene, String> {
    let size = size.or(source.render.size);
    let staged = stage.zip(source.stage.as_ref()).map(|(stage, keys)| of_stage(stage, keys, size));
    let (mut scene, has_camera) = staged
        .transpose()
        .map_err(|cause| format!("the stage: {cause}"))?
        .unwrap_or_else(|| (blank(), false));
    scene.settings = settings(&source.render, size.unwrap_or(scene.settings.size))?;
    let (fps, first_frame) =
        (source.fps.map_or(scene.fps, |fps| fps.0), source.first_frame.unwrap_or(scene.first_frame));
    let count = (scene.frames.len() - 1) as f64 * fps / scene.fps;
    scene.frames =
        source.render.frames.clone().unwrap_or(Frames::span(first_frame, (count + 1e-6) as usize + 1));
    (scene.fps, scene.first_frame) = (fps, first_frame);
    let clock = Clock { first_frame, fps };
    let own_camera = source
        .camera
        .as_ref()
        .map(|camera| camera::from_keys::camera(camera, folder, scene.settings.size, clock));
    let own_camera = own_camera.transpose().map_err(|cause| format!("the camera: {cause}"))?;
    placement::check_count(&source, 0)?;
    let (sky, lights) = lights::from_keys::read(&source, folder, clock)?;
    scene.lights.extend(lights);
    if source.environment.is_some() {
        scene.sky = sky;
    } else if source.stage.as_ref().is_some_and(|keys| keys.lights.is_none())
        && scene.lights.is_empty()
        && scene.sky.color == Vec3::ZERO
    {
        scene.light_with_daylight();
    }
    for (name, asset) in &source.assets {
        scene
            .models
            .push(model(name, asset, folder, fps).map_err(|cause| format!("asset `{name}`: {cause}"))?);
    }
    let frame_times: Vec<f64> = scene.frames.iter().map(|&frame| scene.time_of(frame)).collect();
    placement::Layout { source: &source, folder, models: &scene.models, frame_times: &frame_times }
        .fill(&mut scene.copies)?;
    if let Some(camera) = own_camera {
        scene.camera = camera;
    } else if !has_camera {
        let lack = if source.stage.is_some() {
            "it has no camera, and nothing to point one at"
        } else {
            "it has no [camera], and no [[place]] or [[scatter]] to point one at"
        };
        ensure!(!scene.copies.is_empty(), "{lack}");
        scene.camera = Camera::framing(scene.seen_extent(), scene.settings.size);
    }
    Ok(scene)
}

fn from_text(
    text: &str,
    path: &Path,
    size: Option<Size>,
    edits: &[KeyOverride],
    loader: &Loader,
) -> Result<Scene> {
    let mut source: keys::ShotFile = keys::parse(text).map_err(|cause| Error::input(path, cause))?;
    if !edits.is_empty() {
        source = overrides::edited(text, edits).map_err(Error::Usage)?;
    }
    let folder = &loader.folder_of(path);
    let stage = source
        .stage
        .as_ref()
        .map(|keys| import::read_stage(&folder.locate(&keys.file), loader))
        .transpose()?;
    assemble(source, stage, folder, size).map_err(|cause| Error::input(path, cause))
}

/// Whether the file is a shot rather than a bare model. A stage by itself is a shot that has only `stage.file`.
pub fn is_shot_file(path: &Path) -> bool {
    files::extension(path) == "toml" || import::is_stage(path)
}

impl Scene {
    /// Reads a shot file or a stage. Nothing is cooked yet, but for cages that a simulation drives.
    pub fn read(path: &Path, size: Option<Size>, edits: &[KeyOverride], loader: &Loader) -> Result<Self> {
        if import::is_stage(path) {
            let name = toml::Value::from(&*path.file_name().unwrap_or_default().to_string_lossy());
            return from_text(&format!("stage.file = {name}"), path, size, edits, loader);
        }
        let bytes = loader.read(path).map_err(|cause| Error::input(path, cause))?;
        from_text(&files::text(&bytes), path, size, edits, loader)
    }

    /// Reads a shot file, a stage or a bare model, as it is.
    pub fn open(path: &Path, loader: &Loader) -> Result<Self> {
        if is_shot_file(path) {
            return Self::read(path, None, &[], loader);
        }
        let model = Model::open(path, DEFAULT_FPS, loader)?;
        Self::of_model(model, None, None).map_err(|cause| Error::input(path, cause))
    }

    /// Reads the text of a shot file. Paths in it are relative to the working folder.
    pub fn parse(text: &str, loader: &Loader) -> Result<Self> {
        from_text(text, Path::new("shot.toml"), None, &[], loader)
    }
}

//! Reads a shot file, and the files that it names, into a scene.
//!
//! `keys` parses the text. `build_scene` then starts from the shot's stage, if it has one, and adds the other tables
//! in turn.

mod assets;
mod keyframes;
pub(super) mod keys;
mod materials;
mod overrides;
mod path_pattern;
mod render;
mod single_table;
mod stage;
mod stage_edit;

pub(super) use keyframes::{Clock, Keyframes};
pub use keys::schema;
pub use overrides::KeyOverride;
pub(super) use path_pattern::PathPattern;

use super::placement::{self, Placer};
use super::{Camera, DEFAULT_FPS, Environment, Frames, Light, Model, Mount, Scene, Settings, Size};
use crate::error::{Error, Result, ensure};
use crate::files;
use crate::import::{self, stage::Stage};
use crate::loader::{Folder, Loader};
use glam::{DAffine3, Vec3};
use keys::ShotFile;
use std::path::Path;

/// Keeps rounding from dropping the last frame when a span of frames is converted to another rate.
const FRAME_ROUNDING_SLACK: f64 = 1e-6;

/// Whether the file is a shot rather than a bare model. A stage by itself is a shot that has only `stage.file`.
pub fn is_shot_file(path: &Path) -> bool {
    files::extension(path) == "toml" || import::is_stage(path)
}

impl Scene {
    /// Reads a shot file, a stage or a bare model, with nothing overridden.
    pub fn open(path: &Path, loader: &Loader) -> Result<Self> {
        if is_shot_file(path) {
            return Self::read(path, None, &[], loader);
        }
        let model = Model::open(path, DEFAULT_FPS, loader)?;
        Self::from_model(model, None, None).map_err(|cause| Error::input(path, cause))
    }

    /// Reads a shot file or a stage. `size` replaces the picture's size, if it is given.
    ///
    /// Nothing is cooked yet, but for cages that a simulation drives.
    pub fn read(path: &Path, size: Option<Size>, overrides: &[KeyOverride], loader: &Loader) -> Result<Self> {
        if import::is_stage(path) {
            let file_name = path.file_name().unwrap_or_default().to_string_lossy();
            let text = format!("stage.file = {}", toml::Value::from(&*file_name));
            return scene_from_text(&text, path, size, overrides, loader);
        }
        let bytes = loader.read(path).map_err(|cause| Error::input(path, cause))?;
        scene_from_text(&files::text(&bytes), path, size, overrides, loader)
    }

    /// Reads the text of a shot file. Paths in it are relative to the working folder.
    pub fn parse(text: &str, loader: &Loader) -> Result<Self> {
        scene_from_text(text, Path::new("shot.toml"), None, &[], loader)
    }
}

/// `path` is the file that errors name, and that the paths in `text` are relative to.
fn scene_from_text(
    text: &str,
    path: &Path,
    size: Option<Size>,
    overrides: &[KeyOverride],
    loader: &Loader,
) -> Result<Scene> {
    // The text is parsed as it was written first, so that its own errors show their lines.
    let mut shot: ShotFile = keys::parse(text).map_err(|cause| Error::input(path, cause))?;
    if !overrides.is_empty() {
        shot = overrides::parse_with_overrides(text, overrides).map_err(Error::Usage)?;
    }

    let folder = loader.folder_of(path);
    let stage = match &shot.stage {
        Some(keys) => Some(import::read_stage(&folder.locate(&keys.file), loader)?),
        None => None,
    };
    build_scene(&shot, stage, &folder, size).map_err(|cause| Error::input(path, cause))
}

/// `stage` is the file that the shot's `[stage]` names, already read.
fn build_scene(
    shot: &ShotFile,
    stage: Option<Stage>,
    folder: &Folder,
    size: Option<Size>,
) -> Result<Scene, String> {
    let size = size.or(shot.render.size);
    let mut scene = empty_scene();
    let mut has_camera = false;

    // The stage comes first, since it gives the defaults of the keys that follow.
    if let Some((stage, keys)) = stage.zip(shot.stage.as_ref()) {
        has_camera = !stage.cameras.is_empty();
        stage::add_stage(&mut scene, stage, keys, size).map_err(|cause| format!("the stage: {cause}"))?;
    }
    scene.settings = Settings::from_keys(&shot.render, size.unwrap_or(scene.settings.size))?;
    set_timeline(&mut scene, shot);

    if let Some(keys) = &shot.camera {
        scene.camera = Camera::from_keys(keys, folder, scene.settings.size, scene.clock())
            .map_err(|cause| format!("the camera: {cause}"))?;
        has_camera = true;
    }

    // Too many copies are refused before any time goes into reading images and assets.
    placement::check_copy_count(shot, 0)?;
    add_lighting(&mut scene, shot, folder)?;
    for (name, keys) in &shot.assets {
        let model = Model::from_keys(name, keys, folder, scene.fps);
        scene.models.push(model.map_err(|cause| format!("asset `{name}`: {cause}"))?);
    }

    let frame_times: Vec<f64> = scene.frames.iter().map(|&frame| scene.time_of(frame)).collect();
    Placer::new(shot, folder, &scene.models, &frame_times).add_copies(&mut scene.copies)?;

    if !has_camera {
        scene.camera = default_camera(&scene, shot)?;
    }
    Ok(scene)
}

/// A scene with nothing in it. Its camera is a placeholder, which `build_scene` always replaces.
fn empty_scene() -> Scene {
    Scene {
        fps: DEFAULT_FPS,
        first_frame: 1,
        frames: Frames::span(1, 1),
        settings: Settings::default(),
        camera: Camera::pinhole(Mount::Fixed(DAffine3::IDENTITY), 1.0),
        environment: Environment::default(),
        lights: vec![],
        models: vec![],
        copies: vec![],
    }
}

/// Sets the frame rate and the frames. Unless the shot lists its frames, they last as many seconds as the stage's.
fn set_timeline(scene: &mut Scene, shot: &ShotFile) {
    let fps = shot.fps.map_or(scene.fps, |fps| fps.0);
    let first_frame = shot.first_frame.unwrap_or(scene.first_frame);
    scene.frames = shot.render.frames.clone().unwrap_or_else(|| {
        let frames_after_first = (scene.frames.len() - 1) as f64 * fps / scene.fps;
        Frames::span(first_frame, (frames_after_first + FRAME_ROUNDING_SLACK) as usize + 1)
    });
    scene.fps = fps;
    scene.first_frame = first_frame;
}

/// Adds the shot's lights to the stage's, and replaces the stage's environment if the shot has one.
fn add_lighting(scene: &mut Scene, shot: &ShotFile, folder: &Folder) -> Result<(), String> {
    for (keys, number) in shot.light.iter().zip(1..) {
        let light =
            Light::from_keys(keys, scene.clock()).map_err(|cause| format!("light {number}: {cause}"))?;
        scene.lights.push(light);
    }

    if let Some(keys) = &shot.environment {
        let (environment, sun) =
            Environment::from_keys(keys, folder).map_err(|cause| format!("the environment: {cause}"))?;
        scene.environment = environment;
        scene.lights.extend(sun);
        return Ok(());
    }

    // A stage with no light at all gets some, unless its `lights` key says what is wanted.
    let stage_takes_default = shot.stage.as_ref().is_some_and(|keys| keys.lights.is_none());
    let is_unlit = scene.lights.is_empty() && scene.environment.color == Vec3::ZERO;
    if stage_takes_default && is_unlit {
        scene.use_default_lighting();
    }
    Ok(())
}

/// A camera that frames all the copies, for a shot that has none of its own.
fn default_camera(scene: &Scene, shot: &ShotFile) -> Result<Camera, String> {
    let what_is_missing = if shot.stage.is_some() {
        "it has no camera, and nothing to point one at"
    } else {
        "it has no [camera], and no [[place]] or [[scatter]] to point one at"
    };
    ensure!(!scene.copies.is_empty(), "{what_is_missing}");
    Ok(Camera::framing(scene.seen_extent(), scene.settings.size))
}

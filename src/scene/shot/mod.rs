//! Reads a shot file, and the files that it names, into a scene.
//!
//! `keys` parses the text, and `build` makes the scene.

mod asset_source;
mod assets;
mod build;
mod clips;
mod keyframes;
pub(super) mod keys;
mod lighting;
pub(super) mod materials;
mod overrides;
mod path_pattern;
mod render;
mod request;
mod single_table;
mod stage;

pub(super) use keyframes::{Clock, Keyframes};
pub use keys::schema;
pub use overrides::KeyOverride;
pub(super) use path_pattern::PathPattern;
pub use request::ShotRequest;

use super::{DEFAULT_FPS, Model, Scene, Size};
use crate::error::{Error, Result};
use crate::files;
use crate::import;
use crate::loader::Loader;
use keys::ShotFile;
use request::ShotReader;
use std::path::Path;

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
        Self::read_for(path, ShotRequest { size, ..ShotRequest::default() }, overrides, loader)
    }

    /// The same, for a job that may need more or less of a stage's motion than the shot itself does.
    pub fn read_for(
        path: &Path,
        request: ShotRequest,
        overrides: &[KeyOverride],
        loader: &Loader,
    ) -> Result<Self> {
        if import::is_stage(path) {
            let file_name = path.file_name().unwrap_or_default().to_string_lossy();
            let text = format!("stage.file = {}", toml::Value::from(&*file_name));
            return scene_from_text(&text, path, request, overrides, loader);
        }
        let bytes = loader.read(path).map_err(|cause| Error::input(path, cause))?;
        scene_from_text(&files::text(&bytes), path, request, overrides, loader)
    }

    /// Reads the text of a shot file. Paths in it are relative to the working folder.
    pub fn parse(text: &str, loader: &Loader) -> Result<Self> {
        Self::parse_as(text, Path::new("shot.toml"), loader)
    }

    /// Reads the text of a shot file as if it were at `path`.
    pub fn parse_as(text: &str, path: &Path, loader: &Loader) -> Result<Self> {
        scene_from_text(text, path, ShotRequest::default(), &[], loader)
    }

    /// The scene of a part of a live stage. `shot` has the keys of a shot file, with a `stage` that names no file.
    pub fn of_part(mut shot: toml::Table, stage: import::stage::Stage, loader: &Loader) -> Result<Self> {
        if let Some(toml::Value::Table(keys)) = shot.get_mut("stage") {
            keys.insert("file".into(), import::LIVE_STAGE.into());
        }
        let shot = keys::parse_generated(&shot.to_string()).map_err(in_live_settings)?;
        build::build_scene(&shot, Some(stage), &loader.folder(Path::new("")), None, None)
            .map_err(Error::from_reader)
    }
}

/// The error for a fault in the keys that a live stage's render settings give.
pub fn in_live_settings(cause: String) -> Error {
    Error::Usage(format!("the `tetrace:` render settings: {cause}"))
}

/// `path` is the file that errors name, and that the paths in `text` are relative to.
fn scene_from_text(
    text: &str,
    path: &Path,
    request: ShotRequest,
    overrides: &[KeyOverride],
    loader: &Loader,
) -> Result<Scene> {
    // The text is parsed as it was written first, so that its own errors show their lines.
    let mut shot: ShotFile = keys::parse(text).map_err(|cause| Error::input(path, cause))?;
    if !overrides.is_empty() {
        shot = overrides::parse_with_overrides(text, overrides).map_err(Error::Usage)?;
    }

    ShotReader { shot: &shot, path, request, loader: &loader.warning_once() }.scene()
}

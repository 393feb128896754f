//! Reads a shot file, and the files that it names, into a scene.
//!
//! `keys` parses the text, and `build` makes the scene.

mod assets;
mod build;
mod keyframes;
pub(super) mod keys;
mod lighting;
mod materials;
mod overrides;
mod path_pattern;
mod render;
mod single_table;
mod stage;

pub(super) use keyframes::{Clock, Keyframes};
pub use keys::schema;
pub use overrides::KeyOverride;
pub(super) use path_pattern::PathPattern;

use super::{DEFAULT_FPS, Model, Scene, Size};
use crate::error::{Error, Result};
use crate::files;
use crate::import;
use crate::loader::Loader;
use build::build_scene;
use keys::ShotFile;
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
        Some(keys) => Some(import::read_stage_with_variants(
            &folder.locate(&keys.file),
            &keys.variant_choices(),
            loader,
        )?),
        None => None,
    };
    build_scene(&shot, stage, &folder, size).map_err(|cause| Error::input(path, cause))
}

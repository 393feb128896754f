//! The atmosphere and volumes, against Beer's law and other closed forms.

mod atmosphere;
mod files;
mod volumes;

use super::fixtures::{cook, folder};
use crate::context::{Context, Warnings};
use crate::loader::Loader;
use crate::scene::Scene;

/// What `tests/data/volumes/make.py` has written. Their grids fill the cube from -1 to 1.
const CUBE: &[u8] = include_bytes!("../../../tests/data/volumes/cube.vdb");
const THIN: &[u8] = include_bytes!("../../../tests/data/volumes/thin.vdb");
const KINDS: &[u8] = include_bytes!("../../../tests/data/volumes/kinds.vdb");

/// A shot, with the folder that its volumes are read from as it is rendered.
pub struct ShotWithFiles {
    pub scene: Scene,
    pub context: Context,
    _folder: tempfile::TempDir,
}

/// Reads a shot beside `cube.vdb`, `thin.vdb`, `kinds.vdb` and these files.
pub fn read(text: &str, more: &[(&str, &[u8])]) -> Result<ShotWithFiles, String> {
    let files =
        [("shot.toml", text.as_bytes()), ("cube.vdb", CUBE), ("thin.vdb", THIN), ("kinds.vdb", KINDS)];
    let folder = folder(&[&files, more].concat());
    let loader = Loader::new(Context::new(Warnings::new(|_| ())), Vec::new());
    let mut scene = Scene::read(&folder.path().join("shot.toml"), None, &[], &loader)
        .map_err(|error| error.to_string())?;
    cook(&mut scene);
    Ok(ShotWithFiles { scene, context: loader.context, _folder: folder })
}

//! Reads or generates the model that a shot file's `[assets.NAME]` starts from.

use super::keys;
use crate::error::ensure;
use crate::loader::Folder;
use crate::scene::{Model, variety};

pub fn read_or_generate(keys: &keys::Asset, folder: &Folder, fps: f64) -> Result<Model, String> {
    match (&keys.file, &keys.builtin) {
        (Some(file), None) => {
            ensure!(keys.triangles.is_none(), "`triangles` is for built-in assets");
            variety::read_model(&folder.locate(file), fps, keys, &folder.loader)
        }
        (None, Some(builtin)) => Model::builtin(builtin, keys.triangles),
        _ => Err("it needs either `file` or `builtin`".into()),
    }
}

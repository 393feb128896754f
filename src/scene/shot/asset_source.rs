//! Reads or generates the model that a shot file's `[assets.NAME]` starts from.

use super::keys;
use crate::asset::builtin::{self, Builtin};
use crate::error::ensure;
use crate::import;
use crate::loader::Folder;
use crate::scene::{Model, variety};

pub fn read_or_generate(keys: &keys::Asset, folder: &Folder, fps: f64) -> Result<Model, String> {
    let mut model = without_groom(keys, folder, fps)?;
    if let Some(groom) = &keys.groom {
        ensure!(model.cage.is_none(), "a .cage is already cooked, so it takes no `groom`");
        import::add_groom(&mut model.asset, &folder.locate(groom), &folder.loader)
            .map_err(|cause| cause.to_string())?;
    }
    Ok(model)
}

fn without_groom(keys: &keys::Asset, folder: &Folder, fps: f64) -> Result<Model, String> {
    match (&keys.file, &keys.builtin) {
        (Some(file), None) => {
            ensure!(keys.triangles.is_none(), "`triangles` is for built-in assets");
            ensure!(keys.strands.is_none(), "`strands` is for built-in assets");
            variety::read_model(&folder.locate(file), fps, keys, &folder.loader)
        }
        (None, Some(builtin)) => generate(builtin, keys),
        _ => Err("it needs either `file` or `builtin`".into()),
    }
}

fn generate(name: &str, keys: &keys::Asset) -> Result<Model, String> {
    let Some(strands) = keys.strands else { return Model::builtin(name, keys.triangles) };
    let (bald_name, default_triangles) = Builtin::named(name)?.under_coat()?;
    let mut model = Model::builtin(bald_name, keys.triangles.or(Some(default_triangles)))?;
    builtin::add_coat(&mut model.asset, strands)?;
    Ok(model)
}

//! Reads models and skies. A model comes back checked, and whatever it holds that Tetrace cannot
//! render is named: in an error if the shape would be wrong, and in a warning if only the look.

mod gltf;
mod obj;
mod ply;
mod polygon;
mod sky;

pub use sky::{SkyImage, read_sky};

use crate::asset::Asset;
use crate::error::{self, Error, Result};
use crate::files;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

/// The features of a file that were left out.
type Ignored = BTreeSet<String>;

/// Some of the parsers that we use panic on malformed files, which is the file's fault.
fn guarded<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T, String>) -> Result<T> {
    let bytes = files::read(path).map_err(|cause| Error::input(path, cause))?;
    let outcome = catch_unwind(AssertUnwindSafe(|| parse(&bytes))).unwrap_or_else(|panic| {
        let cause =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(format!("the file is malformed ({})", cause.unwrap_or("its parser gave up")))
    });
    outcome.map_err(|cause| Error::input(path, cause))
}

pub fn read_model(path: &Path) -> Result<Asset> {
    let (folder, mut ignored) = (files::folder_of(path), Ignored::new());
    let asset = guarded(path, |bytes| {
        let asset = match files::extension(path).as_str() {
            "gltf" | "glb" => gltf::read(bytes, folder, &mut ignored),
            "obj" => obj::read(bytes, folder, &mut ignored),
            "ply" => ply::read(bytes, &mut ignored),
            other => Err(format!(
                "`.{other}` files are not supported; models are .gltf, .glb, .obj, .ply or .cage"
            )),
        }?;
        asset.check()?;
        Ok(asset)
    })?;
    if !ignored.is_empty() {
        error::warn(format!(
            "{}: not supported, and left out: {}",
            path.display(),
            Vec::from_iter(ignored).join("; ")
        ));
    }
    Ok(asset)
}

/// Reads a file that a model refers to.
fn read_beside(folder: &Path, name: &str) -> Result<Vec<u8>, String> {
    let path = folder.join(name);
    files::read(&path).map_err(|cause| format!("it refers to {}, which {cause}", path.display()))
}

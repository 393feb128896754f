//! Reads models and skies. A model comes back checked, and whatever it holds that Tetrace cannot
//! render is named: in an error if the shape would be wrong, and in a warning if only the look.

mod gltf;
pub mod medit;
mod obj;
mod ply;
mod polygon;
mod sequence;
mod simulation;
mod sky;

pub use simulation::read_simulation;
pub use sky::{SkyImage, read_sky};

use crate::asset::Asset;
use crate::error::{self, Error, Result};
use crate::files;
use crate::numbered::Numbered;
use glam::Vec3;
use polygon::Polygons;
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

/// An OBJ or a PLY: its faces, and an asset that has their materials.
fn read_polygons(path: &Path, ignored: &mut Ignored) -> Result<(Polygons, Asset)> {
    guarded(path, |bytes| match files::extension(path).as_str() {
        "obj" => obj::read(bytes, files::folder_of(path), ignored),
        "ply" => ply::read(bytes, ignored),
        other => {
            Err(format!("`.{other}` files are not supported; models are .gltf, .glb, .obj, .ply or .cage"))
        }
    })
}

/// A name with a run of `#` is a vertex cache, whose frames are numbered at `fps`.
pub fn read_model(path: &Path, fps: f64) -> Result<Asset> {
    let (mut ignored, fault) = (Ignored::new(), |cause| Error::input(path, cause));
    let asset = if let Some(numbered) = Numbered::of_input(path) {
        sequence::read(path, &numbered, fps, &mut ignored)?
    } else if matches!(files::extension(path).as_str(), "gltf" | "glb") {
        guarded(path, |bytes| gltf::read(bytes, files::folder_of(path), &mut ignored))?
    } else {
        let (polygons, Asset { materials, images, .. }) = read_polygons(path, &mut ignored)?;
        Asset { images, ..Asset::of_mesh(polygons.triangulated(&mut ignored).map_err(fault)?, materials) }
    };
    asset.check().map_err(fault)?;
    if !ignored.is_empty() {
        error::warn(format!(
            "{}: not supported, and left out: {}",
            path.display(),
            Vec::from_iter(ignored).join("; ")
        ));
    }
    Ok(asset)
}

/// A model that is read for its cameras, and so may have no triangles.
pub fn read_cameras(path: &Path) -> Result<Asset> {
    guarded(path, |bytes| {
        error::ensure!(
            matches!(files::extension(path).as_str(), "gltf" | "glb"),
            "a camera's file must be a .gltf or a .glb"
        );
        let asset = gltf::read(bytes, files::folder_of(path), &mut Ignored::new())?;
        asset.check_contents().map(|()| asset)
    })
}

/// Reads a file that a model refers to.
fn read_beside(folder: &Path, name: &str) -> Result<Vec<u8>, String> {
    let path = crate::inputs::locate(folder, Path::new(name));
    files::read(&path).map_err(|cause| format!("it refers to {}, which {cause}", path.display()))
}

/// From the next three words.
fn point<'a>(mut words: impl Iterator<Item = &'a str>) -> Option<Vec3> {
    let mut next = || words.next()?.parse().ok();
    Some(Vec3::new(next()?, next()?, next()?))
}

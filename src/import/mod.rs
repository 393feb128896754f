//! Reads models, stages, tables and skies. A model comes back checked, and whatever it holds that Tetrace
//! cannot render is named: in an error if the shape would be wrong, and in a warning if only the look.

mod alembic;
mod blend;
mod bytes;
pub mod capture;
mod deforming;
mod fbx;
mod gltf;
mod keyed;
pub mod medit;
mod mtl;
mod obj;
mod paint;
mod ply;
mod polygon;
mod sequence;
mod simulation;
mod sky;
pub mod splats;
pub mod stage;
mod surface;
pub mod table;
mod usd;

pub use simulation::read_simulation;
pub use sky::{EnvironmentMap, read_environment_map};

use crate::asset::{Asset, Image};
use crate::error::{self, Error, Result};
use crate::files;
use crate::loader::{Folder, Loader};
use crate::numbered::Numbered;
use stage::Stage;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use surface::Surface;

/// The features of a file that were left out.
type Ignored = BTreeSet<String>;

/// Some of the parsers that we use panic on malformed files, which is the file's fault.
fn guarded<T>(path: &Path, loader: &Loader, parse: impl FnOnce(&[u8]) -> Result<T, String>) -> Result<T> {
    let bytes = loader.read(path).map_err(|cause| Error::input(path, cause))?;
    let outcome = catch_unwind(AssertUnwindSafe(|| parse(&bytes))).unwrap_or_else(|panic| {
        let cause =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(format!("the file is malformed ({})", cause.unwrap_or("its parser gave up")))
    });
    outcome.map_err(|cause| Error::input(path, cause))
}

/// Gives one warning for all that `read` leaves out.
fn with_warning<T>(path: &Path, loader: &Loader, read: impl FnOnce(&mut Ignored) -> Result<T>) -> Result<T> {
    let mut ignored = Ignored::new();
    let found = read(&mut ignored)?;
    if !ignored.is_empty() {
        let list = Vec::from_iter(ignored).join("; ");
        loader.context.warn(format!("{}: not supported, and left out: {list}", path.display()));
    }
    Ok(found)
}

/// An OBJ or a PLY: its faces, and an asset that has their materials.
fn read_surface(path: &Path, loader: &Loader, ignored: &mut Ignored) -> Result<(Surface, Asset)> {
    guarded(path, loader, |bytes| match files::extension(path).as_str() {
        "obj" => obj::read(bytes, &loader.folder_of(path), ignored),
        "ply" => ply::read(bytes, &loader.folder_of(path), ignored),
        other => Err(format!(
            "`.{other}` files are not supported; models are .gltf, .glb, .usd, .usda, .usdc, .usdz, .fbx, .abc, .obj, .ply, .pt, .off or .cage"
        )),
    })
}

/// A file that is a tree of nodes with clips. `None` for any other kind.
fn read_rigged(path: &Path, loader: &Loader, ignored: &mut Ignored) -> Option<Result<Asset>> {
    let read = match files::extension(path).as_str() {
        "gltf" | "glb" => gltf::read,
        "fbx" => fbx::read,
        _ => return None,
    };
    Some(guarded(path, loader, |bytes| read(bytes, &loader.folder_of(path), ignored)))
}

pub fn is_stage(path: &Path) -> bool {
    matches!(files::extension(path).as_str(), "usd" | "usda" | "usdc" | "usdz" | "abc")
}

pub fn read_stage(path: &Path, loader: &Loader) -> Result<Stage> {
    with_warning(path, loader, |ignored| {
        guarded(path, loader, |bytes| {
            error::ensure!(is_stage(path), "a stage is a .usd, .usda, .usdc, .usdz or .abc file");
            if files::extension(path) == "abc" {
                alembic::read(bytes, ignored)
            } else {
                usd::read(path, loader, ignored)
            }
        })
    })
}

/// A name with a run of `#` is a vertex cache, whose frames are numbered at `fps`.
pub fn read_model(path: &Path, fps: f64, loader: &Loader) -> Result<Asset> {
    with_warning(path, loader, |ignored| {
        let fault = |cause| Error::input(path, cause);
        let asset = if let Some(numbered) = Numbered::of_input(path) {
            sequence::read(path, &numbered, fps, loader, ignored)?
        } else if is_stage(path) {
            read_stage(path, loader)?.flatten().map_err(fault)?
        } else if let Some(asset) = read_rigged(path, loader, ignored) {
            asset?
        } else if files::extension(path) == "pt" {
            guarded(path, loader, splats::torch::read)?
        } else if files::extension(path) == "off" {
            guarded(path, loader, splats::off::read)?
        } else {
            let (surface, look) = read_surface(path, loader, ignored)?;
            if look.splats().is_some() { look } else { look.with_mesh(surface.mesh(ignored).map_err(fault)?) }
        };
        asset.check().map(|()| asset).map_err(fault)
    })
}

/// A glTF or an FBX that is read for its cameras, and so may have no triangles.
pub fn read_cameras(path: &Path, loader: &Loader) -> Result<Asset> {
    let unfit = || Error::input(path, "a camera's file must be glTF, FBX, USD or Alembic");
    let asset = read_rigged(path, loader, &mut Ignored::new()).ok_or_else(unfit)??;
    asset.check_contents().map(|()| asset).map_err(|cause| Error::input(path, cause))
}

pub fn read_image(path: &Path, loader: &Loader) -> Result<image::RgbaImage> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().into();
    guarded(path, loader, |bytes| Image { name, bytes: bytes.into() }.decode())
}

/// Reads a file that a model refers to.
fn read_named(path: &Path, loader: &Loader) -> Result<Vec<u8>, String> {
    loader.read(path).map_err(|cause| format!("it refers to {}, which {cause}", path.display()))
}

fn read_beside(folder: &Folder, name: &str) -> Result<Vec<u8>, String> {
    read_named(&folder.locate(Path::new(name)), &folder.loader)
}

/// Exporters write the paths of their own machines, so a texture that is not there may be beside the model.
fn locate_texture(folder: &Folder, name: &str) -> PathBuf {
    let name = PathBuf::from(name.trim_matches('"').replace('\\', "/"));
    let written = folder.locate(&name);
    let beside = folder.path.join(name.file_name().unwrap_or_default());
    if !written.exists() && beside.is_file() { beside } else { written }
}

//! What every reader does with files: opens them, names them in errors and warnings, and follows their references.

use super::Ignored;
use crate::error::{Error, Result};
use crate::loader::{Folder, Loader};
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

/// Reads a file and hands its bytes to `parse`. Any error starts with the file's path.
pub fn parse_file<T>(
    path: &Path,
    loader: &Loader,
    parse: impl FnOnce(&[u8]) -> Result<T, String>,
) -> Result<T> {
    let bytes = loader.read(path).map_err(|cause| Error::input(path, cause))?;
    blame_file(path, || parse(&bytes))
}

/// Runs a file's reader, and starts any error with the file's path.
///
/// Some of the libraries that we parse with panic on malformed files, so a panic counts as the file's fault.
pub fn blame_file<T>(path: &Path, read: impl FnOnce() -> Result<T, String>) -> Result<T> {
    let parsed = match catch_unwind(AssertUnwindSafe(read)) {
        Ok(parsed) => parsed,
        Err(panic) => Err(format!("the file is malformed ({})", panic_message(&*panic))),
    };
    parsed.map_err(|cause| Error::input(path, cause))
}

fn panic_message(panic: &(dyn Any + Send)) -> &str {
    match panic.downcast_ref::<String>() {
        Some(formatted) => formatted,
        None => panic.downcast_ref::<&str>().copied().unwrap_or("its parser gave up"),
    }
}

/// Runs `read`, and warns of all that it leaves out of the file or approximates.
pub fn warn_of_ignored<T>(
    path: &Path,
    loader: &Loader,
    read: impl FnOnce(&mut Ignored) -> Result<T>,
) -> Result<T> {
    let mut ignored = Ignored::default();
    let contents = read(&mut ignored)?;
    if loader.may_subdivide {
        ignored.retain(|what| what != crate::asset::CONTROL_MESHES);
    }
    ignored.report(Some(path), &loader.context.warnings);
    Ok(contents)
}

/// Reads a file that a model refers to, such as a texture or a buffer.
pub fn read_referenced(path: &Path, loader: &Loader) -> Result<Vec<u8>, String> {
    loader.read(path).map_err(|cause| format!("it refers to {}, which {cause}", path.display()))
}

/// Where an image or another file that a model names is. Exporters write the paths of their own machines, so a
/// file that is not where its path says is looked for beside the model.
pub fn locate_referenced(folder: &Folder, name: &str) -> PathBuf {
    folder.refer(name, seek_referenced(folder, name))
}

/// Whether a path leads to a file, or to any tile of a UDIM set.
pub fn is_found(path: &Path) -> bool {
    path.exists() || !crate::texture::udim::tiles_on_disk(path).is_empty()
}

/// The same as `locate_referenced`, for one of several names, of which the caller must `Folder::refer` to the one that it takes.
pub fn seek_referenced(folder: &Folder, name: &str) -> PathBuf {
    let name = PathBuf::from(name.trim_matches('"').replace('\\', "/"));
    let as_written = folder.resolve(&name);
    let beside_model = folder.path.join(name.file_name().unwrap_or_default());
    if !is_found(&as_written) && is_found(&beside_model) && !beside_model.is_dir() {
        beside_model
    } else {
        as_written
    }
}

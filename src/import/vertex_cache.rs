//! Vertex caches: one OBJ or PLY for each frame, all with the same faces.

use super::file::parse_file;
use super::keyed_mesh::{KeyedMeshBuilder, loop_duration};
use super::mesh_file::MeshFile;
use super::surface::Surface;
use super::{Ignored, obj, ply};
use crate::asset::Asset;
use crate::error::{Error, Result};
use crate::files;
use crate::loader::{Folder, Loader};
use crate::numbered::Numbered;
use rayon::prelude::*;
use std::path::Path;

/// Frames are parsed in batches of so many for each thread, so that only a few are ever held unwelded.
const BATCH_FRAMES_PER_THREAD: usize = 2;

/// The two readers of a format that a cache may be in.
struct Format {
    /// Reads the first frame, which also gives the materials.
    read: fn(&[u8], &Folder, &mut Ignored) -> Result<MeshFile, String>,
    /// Reads only the faces of a frame.
    read_surface: fn(&[u8]) -> Result<Surface, String>,
}

/// Reads the files that `numbered` matches. `pattern` is their name as the user wrote it.
pub fn read(
    pattern: &Path,
    numbered: &Numbered,
    fps: f64,
    loader: &Loader,
    ignored: &mut Ignored,
) -> Result<Asset> {
    let in_pattern = |cause: String| Error::input(pattern, cause);
    let format = match files::extension(pattern).as_str() {
        "obj" => Format { read: obj::read, read_surface: obj::read_surface },
        "ply" => Format { read: ply::read, read_surface: ply::read_surface },
        _ => return Err(Error::input(pattern, "a vertex cache is a sequence of .obj or .ply files")),
    };
    let frames = loader.list_frames(pattern, numbered).map_err(in_pattern)?;

    // The first frame gives the faces, the UVs, the colours and the materials.
    let first_path = numbered.of(frames[0]);
    let folder = loader.folder_of(&first_path);
    let first = parse_file(&first_path, loader, |bytes| (format.read)(bytes, &folder, ignored))?;
    if first.has_splats() {
        return Err(Error::input(pattern, "splats cannot be a vertex cache; move them with `drive`"));
    }
    let first_uvs = first.surface.uvs.clone();
    let first_colors = first.surface.colors.clone();
    let mut cache = KeyedMeshBuilder::new(first.surface, frames[0], frames.len()).map_err(in_pattern)?;

    // Every frame gives a key. A batch is parsed in parallel, and added in order.
    let read_frame = |&frame: &i32| parse_file(&numbered.of(frame), loader, format.read_surface);
    for batch in frames.chunks(BATCH_FRAMES_PER_THREAD * rayon::current_num_threads()) {
        let surfaces: Vec<Result<Surface>> = batch.par_iter().map(read_frame).collect();
        for (surface, &frame) in surfaces.into_iter().zip(batch) {
            let surface = surface?;
            if differs(&surface.uvs, &first_uvs) || differs(&surface.colors, &first_colors) {
                ignored.leave_out("changes to its UVs and colours after its first frame");
            }
            cache.add(surface, frame).map_err(|cause| Error::input(&numbered.of(frame), cause))?;
        }
    }

    let (mesh, rig) = cache.finish(loop_duration(&frames, fps), ignored).map_err(in_pattern)?;
    Ok(Asset { deforming: Some(mesh), rig, ..first.asset })
}

/// Whether a frame has other values of an attribute than the first. One that leaves the attribute out does not.
fn differs<T: PartialEq>(values: &[T], first_values: &[T]) -> bool {
    !values.is_empty() && !first_values.is_empty() && values != first_values
}

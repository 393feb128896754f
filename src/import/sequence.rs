//! Vertex caches: one OBJ or PLY for each frame, all with the same faces.

use super::keyed::Cache;
use super::{Ignored, guarded, obj, ply, read_surface};
use crate::asset::Asset;
use crate::error::{Error, Result};
use crate::files;
use crate::loader::Loader;
use crate::numbered::Numbered;
use rayon::prelude::*;
use std::path::Path;

/// Of evenly numbered frames, the last one included.
pub fn duration(frames: &[i32], fps: f64) -> f64 {
    frames.len() as f64 * f64::from(frames.get(1).map_or(1, |second| second.abs_diff(frames[0]))) / fps
}

pub fn read(
    pattern: &Path,
    numbered: &Numbered,
    fps: f64,
    loader: &Loader,
    ignored: &mut Ignored,
) -> Result<Asset> {
    let fault = |cause: String| Error::input(pattern, cause);
    let shape = match files::extension(pattern).as_str() {
        "obj" => obj::shape,
        "ply" => ply::shape,
        _ => return Err(fault("a vertex cache is a sequence of .obj or .ply files".into())),
    };
    let frames = numbered.frames().map_err(fault)?;
    let (first, look) = read_surface(&numbered.of(frames[0]), loader, ignored)?;
    if look.splats().is_some() {
        return Err(fault("splats cannot be a vertex cache; move them with `drive`".into()));
    }
    let mut cache = Cache::new(first, frames[0], frames.len()).map_err(fault)?;
    for some in frames.chunks(2 * rayon::current_num_threads()) {
        let shapes: Vec<_> =
            some.par_iter().map(|&frame| guarded(&numbered.of(frame), loader, shape)).collect();
        for (shape, &frame) in shapes.into_iter().zip(some) {
            cache.add(shape?, frame).map_err(|cause| Error::input(&numbered.of(frame), cause))?;
        }
    }
    let (mesh, rig) = cache.finish(duration(&frames, fps), ignored).map_err(fault)?;
    Ok(Asset { deforming: Some(mesh), rig, ..look })
}

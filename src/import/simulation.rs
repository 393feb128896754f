//! A cage's vertices as a simulator moved them: one file for each frame.

use super::{guarded, keyed, medit, obj, ply, sequence};
use crate::asset::{Binding, Rig};
use crate::error::{Error, Result, ensure};
use crate::files;
use crate::loader::Loader;
use crate::numbered::Numbered;
use glam::Vec3;
use rayon::prelude::*;
use std::path::Path;

/// A simulator may reorder tets and their corners, but not vertices.
fn in_order(mut tets: Vec<[u32; 4]>) -> Vec<[u32; 4]> {
    tets.iter_mut().for_each(|tet| tet.sort_unstable());
    tets.sort_unstable();
    tets
}

/// The keys for a cage of this many vertices and these tets, and the rig that plays them.
pub fn read_simulation(
    pattern: &Path,
    vertices: usize,
    tets: &[[u32; 4]],
    fps: f64,
    loader: &Loader,
) -> Result<(Binding, Rig)> {
    let (fault, tets) = (|cause: String| Error::input(pattern, cause), in_order(tets.to_vec()));
    let numbered =
        Numbered::parse(pattern).ok_or_else(|| fault("it needs #### for the frame number".into()))?;
    let frames = numbered.frames().map_err(fault)?;
    keyed::check_size(frames.len(), vertices).map_err(fault)?;
    let parse = |bytes: &[u8], frame: i32| {
        let (points, own_tets) = match files::extension(pattern).as_str() {
            "mesh" => medit::read(bytes).map(|mesh| (mesh.vertices, mesh.tets))?,
            "obj" => (obj::shape(bytes)?.points, None),
            "ply" => (ply::shape(bytes)?.points, None),
            _ => return Err("a simulation is a sequence of .mesh, .obj or .ply files".into()),
        };
        ensure!(
            points.len() == vertices,
            "frame {frame} has {} vertices, and the cage has {vertices}. Export the tets of this very cage, and weld none",
            points.len()
        );
        ensure!(
            own_tets.is_none_or(|own| in_order(own) == tets),
            "the topology changes at frame {frame}: its tets are not the cage's"
        );
        ensure!(
            points.iter().all(|point| point.is_finite()),
            "frame {frame} has a vertex that is not a number"
        );
        Ok(points)
    };
    let keys: Vec<Result<Vec<Vec3>>> = frames
        .par_iter()
        .map(|&frame| guarded(&numbered.of(frame), loader, |bytes| parse(bytes, frame)))
        .collect();
    let keys = keys.into_iter().collect::<Result<Vec<_>>>()?.concat();
    let (binding, rig) = keyed::played(keys, frames.len(), sequence::duration(&frames, fps));
    binding.check(vertices, &rig).map_err(fault)?;
    Ok((binding, rig))
}

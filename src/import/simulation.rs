//! A cage's vertices as a simulator moved them, from one file for each frame.

use super::file::parse_file;
use super::{keyed_mesh, medit, obj, ply};
use crate::asset::{Binding, Rig};
use crate::error::{Error, Result, ensure};
use crate::files;
use crate::loader::Loader;
use crate::numbered::Numbered;
use glam::Vec3;
use medit::TetMesh;
use rayon::prelude::*;
use std::path::Path;

/// Tets in a form that compares equal in any order. A simulator may reorder tets and their corners, but not
/// vertices.
fn sorted_tets(mut tets: Vec<[u32; 4]>) -> Vec<[u32; 4]> {
    for tet in &mut tets {
        tet.sort_unstable();
    }
    tets.sort_unstable();
    tets
}

/// Parses one frame. Only a Medit file can have tets.
fn parse_frame(bytes: &[u8], extension: &str) -> Result<TetMesh, String> {
    match extension {
        "mesh" => medit::read(bytes),
        "obj" => Ok(TetMesh { vertices: obj::read_surface(bytes)?.points, tets: None }),
        "ply" => Ok(TetMesh { vertices: ply::read_surface(bytes)?.points, tets: None }),
        _ => Err("a simulation is a sequence of .mesh, .obj or .ply files".into()),
    }
}

/// A frame's vertices, if it is a pose of the cage that has this many vertices and these sorted tets.
fn cage_pose(
    mesh: TetMesh,
    frame: i32,
    cage_vertices: usize,
    cage_tets: &[[u32; 4]],
) -> Result<Vec<Vec3>, String> {
    let TetMesh { vertices, tets } = mesh;
    ensure!(
        vertices.len() == cage_vertices,
        "frame {frame} has {} vertices, and the cage has {cage_vertices}. \
         Export the tets of this very cage, and weld none",
        vertices.len()
    );
    ensure!(
        tets.is_none_or(|tets| sorted_tets(tets) == cage_tets),
        "the topology changes at frame {frame}: its tets are not the cage's"
    );
    ensure!(
        vertices.iter().all(|vertex| vertex.is_finite()),
        "frame {frame} has a vertex that is not a number"
    );
    Ok(vertices)
}

/// Reads the keys for a cage that has this many vertices and these tets, and makes the rig that plays them.
pub fn read_simulation(
    pattern: &Path,
    vertices: usize,
    tets: &[[u32; 4]],
    fps: f64,
    loader: &Loader,
) -> Result<(Binding, Rig)> {
    let in_pattern = |cause: String| Error::input(pattern, cause);
    let Some(numbered) = Numbered::parse(pattern) else {
        return Err(Error::input(pattern, "it needs #### for the frame number"));
    };
    let frames = loader.list_frames(pattern, &numbered).map_err(in_pattern)?;
    keyed_mesh::check_size(frames.len(), vertices).map_err(in_pattern)?;

    let extension = files::extension(pattern);
    let tets = sorted_tets(tets.to_vec());
    let read_frame = |&frame: &i32| {
        parse_file(&numbered.of(frame), loader, |bytes| {
            cage_pose(parse_frame(bytes, &extension)?, frame, vertices, &tets)
        })
    };
    // All the results are collected before any is looked at, so that an error is always the earliest frame's.
    let poses: Vec<Result<Vec<Vec3>>> = frames.par_iter().map(read_frame).collect();
    let keys = poses.into_iter().collect::<Result<Vec<_>>>()?.concat();

    let (binding, rig) =
        keyed_mesh::keys_as_clip(keys, frames.len(), keyed_mesh::loop_duration(&frames, fps));
    binding.check(vertices, &rig).map_err(in_pattern)?;
    Ok((binding, rig))
}

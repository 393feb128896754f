//! Vertex caches: one OBJ or PLY for each frame, all with the same faces.

use super::polygon::Polygons;
use super::{Ignored, guarded, obj, ply, read_polygons};
use crate::asset::{Asset, Binding, Clip, KeySpan, MAX_KEYED_VERTICES, Mesh, Rig};
use crate::error::{Error, Result, ensure};
use crate::files;
use crate::numbered::Numbered;
use glam::Vec3;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::path::Path;

/// The first frame's faces, with its vertices split wherever a later frame's normals part.
struct Cache {
    first: Polygons,
    /// The vertex that each one was split from, or itself.
    parents: Vec<u32>,
    /// A position and a normal for each vertex that there was by that frame.
    keys: Vec<Vec<[Vec3; 2]>>,
}

/// A binding with one key for each frame, and the rig whose one clip plays them.
pub fn played(keys: Vec<Vec3>, frames: &[i32], fps: f64) -> (Binding, Rig) {
    let count = frames.len() as u32;
    let step = frames.get(1).map_or(1, |second| second.abs_diff(frames[0]));
    let clip =
        Clip { name: "cache".into(), duration: f64::from(count) * f64::from(step) / fps, channels: vec![] };
    let spans = vec![KeySpan { first: 0, count, steps: count }];
    (Binding { spans, keys, ..Binding::default() }, Rig { clips: vec![clip], ..Rig::default() })
}

pub fn check_size(frames: usize, vertices: usize) -> Result<(), String> {
    ensure!(
        frames.saturating_mul(vertices) <= MAX_KEYED_VERTICES,
        "{frames} frames of {vertices} vertices are over the limit of {MAX_KEYED_VERTICES} positions"
    );
    Ok(())
}

impl Cache {
    fn add(&mut self, frame: &Polygons) {
        let Mesh { positions, normals, .. } = &frame.vertices;
        let (mut key, mut splits) = (vec![None; self.parents.len()], FxHashMap::default());
        for (vertex, &own) in self.first.corners.iter_mut().zip(&frame.corners) {
            let value = [positions[own as usize], normals.get(own as usize).copied().unwrap_or_default()];
            if *key[*vertex as usize].get_or_insert(value) != value {
                *vertex = *splits.entry((*vertex, own)).or_insert_with(|| {
                    self.parents.push(*vertex);
                    key.push(Some(value));
                    key.len() as u32 - 1
                });
            }
        }
        self.keys.push(key.into_iter().map(Option::unwrap_or_default).collect());
    }

    /// Gives each vertex that was split off its parent's value.
    fn complete<T: Copy>(parents: &[u32], values: &mut Vec<T>) {
        if !values.is_empty() {
            (values.len()..parents.len()).for_each(|vertex| values.push(values[parents[vertex] as usize]));
        }
    }

    /// It rests in the frame in which fewest triangles are collapsed, since a cage cannot open one.
    fn finish(mut self, frames: &[i32], fps: f64, ignored: &mut Ignored) -> Result<(Mesh, Rig), String> {
        check_size(frames.len(), self.parents.len())?;
        let (parents, vertices) = (&self.parents, &mut self.first.vertices);
        self.keys.iter_mut().for_each(|key| Self::complete(parents, key));
        Self::complete(parents, &mut vertices.positions);
        Self::complete(parents, &mut vertices.uvs);
        Self::complete(parents, &mut vertices.colors);
        let mesh = self.first.triangulated(ignored)?;
        let collapsed = |key: &&Vec<[Vec3; 2]>| {
            let corners = mesh.triangles.iter().map(|corners| corners.map(|corner| key[corner as usize][0]));
            corners
                .filter(|&[a, b, c]| (b - a).as_dvec3().cross((c - a).as_dvec3()).length_squared() == 0.0)
                .count()
        };
        let rest = self.keys.par_iter().min_by_key(collapsed).expect("there is a frame");
        let smooth = self.keys.iter().flatten().any(|value| value[1] != Vec3::ZERO);
        let column = |keys: &[Vec<[Vec3; 2]>], column: usize| -> Vec<Vec3> {
            keys.iter().filter(|_| smooth || column == 0).flatten().map(|value| value[column]).collect()
        };
        let (binding, rig) = played(column(&self.keys, 0), frames, fps);
        let binding = Binding { key_normals: column(&self.keys, 1), ..binding };
        let [positions, normals] = [0, 1].map(|index| column(std::slice::from_ref(rest), index));
        Ok((Mesh { positions, normals, binding, ..mesh }, rig))
    }
}

pub fn read(pattern: &Path, numbered: &Numbered, fps: f64, ignored: &mut Ignored) -> Result<Asset> {
    let fault = |cause: String| Error::input(pattern, cause);
    let shape = match files::extension(pattern).as_str() {
        "obj" => obj::shape,
        "ply" => ply::shape,
        _ => return Err(fault("a vertex cache is a sequence of .obj or .ply files".into())),
    };
    let frames = numbered.frames().map_err(fault)?;
    let (first, look) = read_polygons(&numbered.of(frames[0]), ignored)?;
    let vertices = first.vertices.positions.len();
    check_size(frames.len(), vertices).map_err(fault)?;
    let (mut cache, mut topology) =
        (Cache { first, parents: (0..vertices as u32).collect(), keys: vec![] }, None);
    for some in frames.chunks(2 * rayon::current_num_threads()) {
        let shapes: Vec<_> = some.par_iter().map(|&frame| guarded(&numbered.of(frame), shape)).collect();
        for (shape, &frame) in shapes.into_iter().zip(some) {
            let (polygons, key) = shape?;
            let (own, first) = (&polygons.faces, &cache.first.faces);
            let same_sizes = own.iter().map(|face| face.0).eq(first.iter().map(|face| face.0));
            if !same_sizes || *topology.get_or_insert(key.digest()) != key.digest() {
                let change = if own.len() == first.len() {
                    format!("its faces join other vertices than frame {}'s do", frames[0])
                } else {
                    format!("it has {} faces, and frame {} has {}", own.len(), frames[0], first.len())
                };
                let cause = format!("the topology changes at frame {frame}: {change}");
                return Err(Error::input(&numbered.of(frame), cause));
            }
            cache.add(&polygons);
        }
    }
    let (mesh, rig) = cache.finish(&frames, fps, ignored).map_err(fault)?;
    Ok(Asset { deforming: Some(mesh), rig, ..look })
}

//! Meshes whose vertices are given anew for each frame, whatever file they come from.

use super::Ignored;
use super::polygon::Polygons;
use super::surface::Surface;
use crate::asset::{Binding, Clip, KeySpan, MAX_KEYED_VERTICES, Mesh, Rig};
use crate::error::ensure;
use glam::Vec3;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// A binding with `count` keys, and the rig whose one clip plays them.
pub fn played(keys: Vec<Vec3>, count: usize, duration: f64) -> (Binding, Rig) {
    let (count, clip) = (count as u32, Clip { name: "cache".into(), duration, channels: vec![] });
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

/// Gives a mesh with triangles its keys. It rests in the one in which fewest are collapsed, since a cage cannot open one.
pub fn keyed(mesh: Mesh, keys: Vec<Vec3>, mut key_normals: Vec<Vec3>, duration: f64) -> (Mesh, Rig) {
    let (vertices, count) = (mesh.positions.len(), keys.len() / mesh.positions.len());
    let collapsed = |key: &usize| {
        let corners = mesh.triangles.iter().map(|ids| ids.map(|id| keys[key * vertices + id as usize]));
        corners
            .filter(|&[a, b, c]| (b - a).as_dvec3().cross((c - a).as_dvec3()).length_squared() == 0.0)
            .count()
    };
    let rest = (0..count).into_par_iter().min_by_key(collapsed).unwrap_or_default() * vertices;
    if key_normals.iter().all(|normal| *normal == Vec3::ZERO) {
        key_normals = vec![];
    }
    let [positions, normals] =
        [&keys, &key_normals].map(|list| list.get(rest..rest + vertices).unwrap_or_default().to_vec());
    let (binding, rig) = played(keys, count, duration);
    (Mesh { positions, normals, binding: Binding { key_normals, ..binding }, ..mesh }, rig)
}

/// The first frame's faces, with its vertices split wherever a later frame's normals part.
pub struct Cache {
    first: Polygons,
    first_frame: i32,
    topology: [Vec<u32>; 3],
    /// The vertex that each one was split from, or itself.
    parents: Vec<u32>,
    /// A position and a normal for each vertex that there was by that frame.
    keys: Vec<Vec<[Vec3; 2]>>,
}

impl Cache {
    /// The first frame is still to be added.
    pub fn new(surface: Surface, first_frame: i32, frames: usize) -> Result<Self, String> {
        let first = surface.welded()?.0;
        let vertices = first.vertices.positions.len();
        ensure!(first.faces.iter().any(|face| face.0 > 2), "it holds no triangles at frame {first_frame}");
        check_size(frames, vertices)?;
        let topology = [surface.sizes, surface.corners, surface.materials];
        Ok(Self { first, first_frame, topology, parents: (0..vertices as u32).collect(), keys: vec![] })
    }

    pub fn fits(&self, surface: &Surface) -> bool {
        surface.sizes == self.topology[0] && surface.corners == self.topology[1]
    }

    pub fn add(&mut self, surface: Surface, frame: i32) -> Result<(), String> {
        let ([sizes, _, materials], first) = (&self.topology, self.first_frame);
        let (changes, faces) = (format!("the topology changes at frame {frame}"), surface.sizes.len());
        ensure!(
            faces == sizes.len(),
            "{changes}: it has {faces} faces, and frame {first} has {}",
            sizes.len()
        );
        ensure!(self.fits(&surface), "{changes}: its faces join other vertices than frame {first}'s do");
        let frame =
            Surface { materials: materials.clone(), uvs: vec![], colors: vec![], ..surface }.welded()?.0;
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
        Ok(())
    }

    /// Gives each vertex that was split off its parent's value.
    fn complete<T: Copy>(parents: &[u32], values: &mut Vec<T>) {
        if !values.is_empty() {
            (values.len()..parents.len()).for_each(|vertex| values.push(values[parents[vertex] as usize]));
        }
    }

    pub fn finish(mut self, duration: f64, ignored: &mut Ignored) -> Result<(Mesh, Rig), String> {
        check_size(self.keys.len(), self.parents.len())?;
        let (parents, vertices) = (&self.parents, &mut self.first.vertices);
        self.keys.iter_mut().for_each(|key| Self::complete(parents, key));
        Self::complete(parents, &mut vertices.positions);
        Self::complete(parents, &mut vertices.uvs);
        Self::complete(parents, &mut vertices.colors);
        let (keys, key_normals) =
            self.keys.into_iter().flatten().map(|[point, normal]| (point, normal)).unzip();
        Ok(keyed(self.first.triangulated(ignored)?, keys, key_normals, duration))
    }
}

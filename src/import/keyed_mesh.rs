//! Keyed meshes, whose vertices are given anew for each frame, whatever file they come from.
//!
//! A key is one frame's position and normal of every vertex.

use super::Ignored;
use super::polygon::Polygons;
use super::surface::{HOLE, Surface};
use crate::asset::{Binding, Clip, CurveSegment, KeySpan, MAX_KEYED_VERTICES, Mesh, Rig};
use crate::error::ensure;
use glam::Vec3;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// The seconds that evenly numbered frames last, the last frame's own share included.
pub fn loop_duration(frames: &[i32], fps: f64) -> f64 {
    let step = frames.get(1).map_or(1, |second| second.abs_diff(frames[0]));
    frames.len() as f64 * f64::from(step) / fps
}

/// A binding with `key_count` keys, and the rig whose one clip plays them.
pub fn keys_as_clip(keys: Vec<Vec3>, key_count: usize, duration: f64) -> (Binding, Rig) {
    let span = KeySpan { first: 0, count: key_count as u32, steps: key_count as u32 };
    let clip = Clip { name: "cache".into(), duration, channels: vec![] };
    let binding = Binding { spans: vec![span], keys, ..Binding::default() };
    (binding, Rig { clips: vec![clip], ..Rig::default() })
}

pub fn check_size(frames: usize, vertices: usize) -> Result<(), String> {
    ensure!(
        frames.saturating_mul(vertices) <= MAX_KEYED_VERTICES,
        "{frames} frames of {vertices} vertices are over the limit of {MAX_KEYED_VERTICES} positions"
    );
    Ok(())
}

/// How many triangles have no area when their vertices are at these positions.
fn count_collapsed(triangles: &[[u32; 3]], positions: &[Vec3]) -> usize {
    let is_collapsed = |triangle: &&[u32; 3]| {
        let [a, b, c] = triangle.map(|vertex| positions[vertex as usize]);
        (b - a).as_dvec3().cross((c - a).as_dvec3()).length_squared() == 0.0
    };
    triangles.iter().filter(is_collapsed).count()
}

/// Gives a mesh that has triangles its keys, and makes the rig that plays them.
///
/// The mesh rests in the key with the fewest collapsed triangles, since a cage cannot open a collapsed triangle.
pub fn keyed(mesh: Mesh, keys: Vec<Vec3>, mut key_normals: Vec<Vec3>, duration: f64) -> (Mesh, Rig) {
    let vertex_count = mesh.positions.len();
    let key_count = keys.len() / vertex_count;
    let key_range = |key: usize| key * vertex_count..(key + 1) * vertex_count;
    if key_normals.iter().all(|normal| *normal == Vec3::ZERO) {
        key_normals = vec![];
    }

    let collapsed_in = |&key: &usize| count_collapsed(&mesh.triangles, &keys[key_range(key)]);
    let rest_key = (0..key_count).into_par_iter().min_by_key(collapsed_in).unwrap_or_default();
    let positions = keys.get(key_range(rest_key)).unwrap_or_default().to_vec();
    let normals = key_normals.get(key_range(rest_key)).unwrap_or_default().to_vec();

    let (mut binding, rig) = keys_as_clip(keys, key_count, duration);
    binding.key_normals = key_normals;
    (Mesh { positions, normals, binding, ..mesh }, rig)
}

/// One vertex in one key.
#[derive(Clone, Copy, Default, PartialEq)]
struct KeyVertex {
    position: Vec3,
    normal: Vec3,
}

/// A keyed mesh that is being built frame by frame. It has the first frame's faces, and a vertex is split
/// wherever a later frame gives its corners different normals.
pub struct KeyedMeshBuilder {
    polygons: Polygons,
    first_frame: i32,
    /// The first frame's `Surface::sizes` and `Surface::corners`, which every frame must share.
    face_sizes: Vec<u32>,
    corner_points: Vec<u32>,
    face_materials: Vec<u32>,
    /// Its `Surface::segments`, whose widths no key can change.
    segments: Vec<CurveSegment>,
    /// For each vertex, the one that it was split from, or itself.
    split_from: Vec<u32>,
    /// Each key has only the vertices that there were by its frame.
    keys: Vec<Vec<KeyVertex>>,
}

/// Extends a vertex attribute to the vertices that were split off later, each with the value of its original.
/// An attribute that is empty stays so.
fn extend_to_splits<T: Copy>(values: &mut Vec<T>, split_from: &[u32]) {
    if values.is_empty() {
        return;
    }
    for &original in split_from.iter().skip(values.len()) {
        values.push(values[original as usize]);
    }
}

impl KeyedMeshBuilder {
    /// Takes the faces from the first frame, which must then be added like any other.
    pub fn new(surface: Surface, first_frame: i32, frames: usize) -> Result<Self, String> {
        let (polygons, _) = surface.welded()?;
        let has_triangles = polygons.faces.iter().any(|face| face.size > 2 && face.material != HOLE);
        ensure!(
            has_triangles || polygons.vertices.has_curves(),
            "it holds no triangles at frame {first_frame}"
        );
        let vertex_count = polygons.vertices.positions.len();
        check_size(frames, vertex_count)?;
        Ok(Self {
            polygons,
            first_frame,
            face_sizes: surface.sizes,
            corner_points: surface.corners,
            face_materials: surface.materials,
            segments: surface.segments,
            split_from: (0..vertex_count as u32).collect(),
            keys: vec![],
        })
    }

    /// Whether a frame has the same topology as the first.
    pub fn has_same_topology(&self, surface: &Surface) -> bool {
        surface.sizes == self.face_sizes
            && surface.corners == self.corner_points
            && surface.segments == self.segments
    }

    fn check_topology(&self, surface: &Surface, frame: i32) -> Result<(), String> {
        let changes = format!("the topology changes at frame {frame}");
        let first = self.first_frame;
        ensure!(
            surface.sizes.len() == self.face_sizes.len(),
            "{changes}: it has {} faces, and frame {first} has {}",
            surface.sizes.len(),
            self.face_sizes.len()
        );
        ensure!(
            self.has_same_topology(surface),
            "{changes}: its faces join other vertices than frame {first}'s do"
        );
        Ok(())
    }

    /// Adds the next key.
    pub fn add(&mut self, surface: Surface, frame: i32) -> Result<(), String> {
        self.check_topology(&surface, frame)?;

        // With the first frame's materials it has the same holes, and so the same corners once it is welded.
        let materials = self.face_materials.clone();
        let shape = Surface { materials, uvs: vec![], colors: vec![], primvars: vec![], ..surface };
        let (welded, _) = shape.welded()?;
        let Mesh { positions, normals, .. } = &welded.vertices;

        // The first corner of a vertex gives it its value. A corner that disagrees moves to a new vertex.
        let mut key: Vec<Option<KeyVertex>> = vec![None; self.split_from.len()];
        let mut splits = FxHashMap::default();
        for (vertex, &frame_vertex) in self.polygons.corners.iter_mut().zip(&welded.corners) {
            let value = KeyVertex {
                position: positions[frame_vertex as usize],
                normal: normals.get(frame_vertex as usize).copied().unwrap_or_default(),
            };
            if *key[*vertex as usize].get_or_insert(value) != value {
                *vertex = *splits.entry((*vertex, frame_vertex)).or_insert_with(|| {
                    self.split_from.push(*vertex);
                    key.push(Some(value));
                    key.len() as u32 - 1
                });
            }
        }
        self.keys.push(key.into_iter().map(Option::unwrap_or_default).collect());
        Ok(())
    }

    /// The keyed mesh, and the rig that plays it in `duration` seconds.
    pub fn finish(mut self, duration: f64, ignored: &mut Ignored) -> Result<(Mesh, Rig), String> {
        check_size(self.keys.len(), self.split_from.len())?;
        for key in &mut self.keys {
            extend_to_splits(key, &self.split_from);
        }
        let vertices = &mut self.polygons.vertices;
        extend_to_splits(&mut vertices.positions, &self.split_from);
        extend_to_splits(&mut vertices.uvs, &self.split_from);
        extend_to_splits(&mut vertices.colors, &self.split_from);
        for primvar in &mut vertices.primvars {
            extend_to_splits(primvar, &self.split_from);
        }

        if let Some((_, points)) = &mut self.polygons.subdivision {
            extend_to_splits(points, &self.split_from);
        }

        let key_vertices = self.keys.into_iter().flatten();
        let (positions, normals) = key_vertices.map(|vertex| (vertex.position, vertex.normal)).unzip();
        let mesh = self.polygons.triangulated(ignored)?;
        Ok(keyed(mesh, positions, normals, duration))
    }
}

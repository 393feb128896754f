//! Splits triangles until they are small enough to be displaced, and keeps their shape.
//!
//! It is an edge that is split, in every triangle that has it, so no vertex comes to lie on another triangle's edge.

use super::control_mesh::number;
use super::masks::Linear;
use super::morphs::area_normal;
use super::piece::{Piece, concatenate, select_vertices};
use super::skin::Skin;
use crate::asset::{Binding, Mesh};
use glam::{IVec3, Vec3, Vec4};
use rustc_hash::FxHashMap;

/// Normals count as one if they are equal when rounded to this many steps.
const NORMAL_STEPS: f32 = 1024.0;

pub fn rounded_normal(normal: Vec3) -> IVec3 {
    (normal * NORMAL_STEPS).round().as_ivec3()
}

/// Each vertex's point: a number that the vertices in one place share.
pub fn weld(mesh: &Mesh) -> Vec<u32> {
    // Adding zero makes a negative zero the same as a positive one.
    number(mesh.positions.iter().map(|position| (position + 0.0).to_array().map(f32::to_bits))).0
}

/// Gives the flat ones among some triangles vertices of their own, with their faces' normals.
pub fn give_normals(mesh: &mut Mesh, is_chosen: impl Fn(u32) -> bool) {
    let is_flat = |vertex: u32| mesh.normals.get(vertex as usize).is_none_or(|normal| *normal == Vec3::ZERO);
    let face_normal = |triangle: usize, positions: &[Vec3]| {
        area_normal(mesh.triangles[triangle].map(|vertex| positions[vertex as usize].as_dvec3()))
            .normalize_or_zero()
            .as_vec3()
    };
    let corners = mesh.triangles.as_flattened();
    let needs_normal = |corner: usize| is_flat(corners[corner]) && is_chosen(mesh.materials[corner / 3]);
    if !(0..corners.len()).any(needs_normal) {
        return;
    }
    let key = |corner: usize| {
        (
            corners[corner],
            needs_normal(corner).then(|| rounded_normal(face_normal(corner / 3, &mesh.positions))),
        )
    };
    let (numbers, first_corners) = number((0..corners.len()).map(key));
    let vertices = Vec::from_iter(first_corners.iter().map(|&corner| corners[corner as usize]));

    let normals_of = |positions: &[Vec3], normals: &[Vec3]| {
        Vec::from_iter(first_corners.iter().map(|&corner| corner as usize).map(|corner| {
            match needs_normal(corner) {
                true => face_normal(corner / 3, positions),
                false => normals.get(corners[corner] as usize).copied().unwrap_or_default(),
            }
        }))
    };
    let own = &mesh.binding;
    let of_key = |key: usize| normals_of(own.key(key), own.normals_of_key(key).unwrap_or(&mesh.normals));
    let mut split = select_vertices(mesh, &vertices);
    split.normals = normals_of(&mesh.positions, &mesh.normals);
    split.binding.key_normals = (0..own.key_count()).flat_map(of_key).collect();
    split.triangles = numbers.as_chunks().0.to_vec();
    *mesh = Mesh { materials: std::mem::take(&mut mesh.materials), ..split };
}

fn means<T: Copy>(values: &[T], edges: &[[u32; 2]], mean: impl Fn(T, T) -> T) -> Vec<T> {
    let edges = if values.is_empty() { &[] } else { edges };
    edges.iter().map(|&[a, b]| mean(values[a as usize], values[b as usize])).collect()
}

/// A vertex for each edge, which stays in the middle of it in every pose.
fn midpoints(mesh: &Mesh, edges: &[[u32; 2]]) -> Mesh {
    let mean_normal = |a: Vec3, b: Vec3| (a + b).normalize_or_zero();
    let own = &mesh.binding;
    let mut binding = Binding { spans: own.spans.clone(), ..Binding::default() };
    for ends in edges.iter().filter(|_| own.has_joints()) {
        let mut skin = Skin::default();
        ends.iter().for_each(|&end| skin.add(&Skin::of_vertex(mesh, end as usize), 0.5));
        skin.push_onto(&mut binding);
    }
    for key in 0..own.key_count() {
        binding.keys.extend(means(own.key(key), edges, Vec3::midpoint));
        binding.key_normals.extend(means(own.normals_of_key(key).unwrap_or_default(), edges, mean_normal));
    }
    let mean_tangent = |a: [f32; 4], b: [f32; 4]| Vec4::from(a).midpoint(b.into()).with_w(a[3]).to_array();
    Mesh {
        positions: means(&mesh.positions, edges, Vec3::midpoint),
        normals: means(&mesh.normals, edges, mean_normal),
        tangents: means(&mesh.tangents, edges, mean_tangent),
        uvs: means(&mesh.uvs, edges, glam::Vec2::midpoint),
        colors: means(&mesh.colors, edges, |a, b| {
            [0, 1, 2, 3].map(|channel| a[channel].midpoint(b[channel]))
        }),
        primvars: mesh.primvars.iter().map(|values| means(values, edges, Vec4::midpoint)).collect(),
        binding,
        ..Mesh::default()
    }
}

/// The triangles that one becomes, given the vertex in the middle of each of its edges that is split.
fn split_triangle(
    corners: [u32; 3],
    middles: [Option<u32>; 3],
    positions: &[Vec3],
    add: &mut impl FnMut([u32; 3]),
) {
    // It is turned so that its first edge is split, and its last is not, if it has edges of both kinds.
    let first =
        (0..3).find(|&edge| middles[edge].is_some() && middles[(edge + 2) % 3].is_none()).unwrap_or(0);
    let [a, b, c] = [0, 1, 2].map(|step| corners[(first + step) % 3]);
    let length = |from: u32, to: u32| positions[from as usize].distance_squared(positions[to as usize]);
    match [0, 1, 2].map(|step| middles[(first + step) % 3]) {
        [Some(ab), Some(bc), Some(ca)] => {
            [[a, ab, ca], [ab, b, bc], [ca, bc, c], [ab, bc, ca]].into_iter().for_each(add)
        }
        [Some(ab), Some(bc), None] if length(a, bc) < length(ab, c) => {
            [[ab, b, bc], [a, ab, bc], [a, bc, c]].into_iter().for_each(add)
        }
        [Some(ab), Some(bc), None] => [[ab, b, bc], [a, ab, c], [ab, bc, c]].into_iter().for_each(add),
        [Some(ab), ..] => [[a, ab, c], [ab, b, c]].into_iter().for_each(add),
        [None, ..] => add(corners),
    }
}

/// Halves each edge that is longer than this, of the triangles whose sources are chosen. `points` has each vertex's
/// point, and gains those of the new ones. Returns whether there was any such edge.
pub fn halve_edges(
    piece: &mut Piece,
    points: &mut Vec<u32>,
    longest: f32,
    is_chosen: impl Fn(u32) -> bool,
) -> bool {
    let Piece { mesh, sources } = &*piece;
    let edges_of =
        |[a, b, c]: [u32; 3]| [[a, b], [b, c], [c, a]].map(|[from, to]| [from.min(to), from.max(to)]);
    let points_of = |ends: [u32; 2]| {
        let [a, b] = ends.map(|vertex| points[vertex as usize]);
        [a.min(b), a.max(b)]
    };
    let is_long =
        |&[a, b]: &[u32; 2]| mesh.positions[a as usize].distance(mesh.positions[b as usize]) > longest;

    // No point has a higher number than the count of vertices.
    let mut new_points = FxHashMap::default();
    let chosen = mesh.triangles.iter().zip(sources).filter(|&(_, &source)| is_chosen(source));
    for ends in chosen.flat_map(|(&triangle, _)| edges_of(triangle)).filter(is_long) {
        let new_point = (points.len() + new_points.len()) as u32;
        new_points.entry(points_of(ends)).or_insert(new_point);
    }
    if new_points.is_empty() {
        return false;
    }

    let mut split_edges = indexmap::IndexSet::<[u32; 2], rustc_hash::FxBuildHasher>::default();
    let mut middle = |ends: [u32; 2]| {
        new_points
            .contains_key(&points_of(ends))
            .then(|| (points.len() + split_edges.insert_full(ends).0) as u32)
    };
    let middles = Vec::from_iter(mesh.triangles.iter().map(|&triangle| edges_of(triangle).map(&mut middle)));
    let split_edges = Vec::from_iter(split_edges);

    let joined = concatenate(&[mesh, &midpoints(mesh, &split_edges)]);
    let mut finer = Piece { mesh: Mesh { triangles: vec![], materials: vec![], ..joined }, sources: vec![] };
    for (index, middles) in middles.into_iter().enumerate() {
        let Mesh { positions, triangles, materials, .. } = &mut finer.mesh;
        split_triangle(mesh.triangles[index], middles, positions, &mut |triangle| triangles.push(triangle));
        materials.resize(triangles.len(), mesh.materials[index]);
        finer.sources.resize(triangles.len(), sources[index]);
    }
    let added_points = Vec::from_iter(split_edges.iter().map(|&ends| new_points[&points_of(ends)]));
    points.extend(added_points);
    *piece = finer;
    true
}

//! Takes a mesh apart and puts it together again, with all that its vertices have.

use crate::asset::{Binding, CurveSegment, Mesh};
use glam::{DAffine3, Vec3};

/// Some triangles that stand for some of another mesh's.
#[derive(Default)]
pub struct Piece {
    pub mesh: Mesh,
    /// For each triangle, the first of those in the other mesh that its face had. They never fall.
    pub sources: Vec<u32>,
}

fn gather<T: Copy>(values: &[T], vertices: &[u32]) -> Vec<T> {
    vertices.iter().filter_map(|&vertex| values.get(vertex as usize).copied()).collect()
}

/// Some of a mesh's vertices, as a mesh that has nothing else.
pub fn select_vertices(mesh: &Mesh, vertices: &[u32]) -> Mesh {
    let own = &mesh.binding;
    let mut binding = Binding { spans: own.spans.clone(), ..Binding::default() };
    for &vertex in vertices.iter().filter(|_| own.has_joints()) {
        binding.push_blended(own.terms(vertex as usize), own.dual_blend(vertex as usize));
    }
    for key in 0..own.key_count() {
        binding.keys.extend(gather(own.key(key), vertices));
        binding.key_normals.extend(gather(own.normals_of_key(key).unwrap_or_default(), vertices));
    }
    Mesh {
        positions: gather(&mesh.positions, vertices),
        normals: gather(&mesh.normals, vertices),
        tangents: gather(&mesh.tangents, vertices),
        uvs: gather(&mesh.uvs, vertices),
        colors: gather(&mesh.colors, vertices),
        primvars: mesh.primvars.iter().map(|values| gather(values, vertices)).collect(),
        binding,
        ..Mesh::default()
    }
}

/// Some of a mesh's triangles, with only the vertices that they use, and the number that each of those has in the mesh.
pub fn select_triangles(mesh: &Mesh, triangles: &[u32]) -> (Mesh, Vec<u32>) {
    let corners = gather(&mesh.triangles, triangles).into_flattened();
    let (numbers, firsts) = super::control_mesh::number(corners.iter());
    let vertices = gather(&corners, &firsts);
    let selected = Mesh {
        triangles: numbers.as_chunks().0.to_vec(),
        materials: gather(&mesh.materials, triangles),
        ..select_vertices(mesh, &vertices)
    };
    (selected, vertices)
}

/// A mesh's curves, with only their own vertices, which stay in their rows.
pub fn select_curves(mesh: &Mesh) -> Mesh {
    let mut is_used = vec![false; mesh.positions.len()];
    mesh.segments.iter().for_each(|segment| is_used[segment.vertices()].fill(true));
    let vertices = Vec::from_iter((0..is_used.len() as u32).filter(|&vertex| is_used[vertex as usize]));
    let renumbered = |segment: &CurveSegment| CurveSegment {
        first_vertex: vertices.partition_point(|&vertex| vertex < segment.first_vertex) as u32,
        ..*segment
    };
    Mesh { segments: mesh.segments.iter().map(renumbered).collect(), ..select_vertices(mesh, &vertices) }
}

/// One mesh of several that the same rig moves.
pub fn concatenate(parts: &[&Mesh]) -> Mesh {
    let mut whole = Mesh::default();
    for part in parts {
        whole.append(part, DAffine3::IDENTITY);
        for vertex in (0..part.positions.len()).filter(|_| part.binding.has_joints()) {
            whole.binding.push_blended(part.binding.terms(vertex), part.binding.dual_blend(vertex));
        }
    }

    let Some(keyed) = parts.iter().find(|part| part.binding.has_keys()) else { return whole };
    let has_key_normals = parts.iter().any(|part| !part.binding.key_normals.is_empty());
    let binding = &mut whole.binding;
    binding.spans = keyed.binding.spans.clone();
    for key in 0..keyed.binding.key_count() {
        for part in parts.iter().filter(|part| !part.positions.is_empty()) {
            binding.keys.extend(part.binding.key(key));
            if has_key_normals {
                binding.key_normals.extend(part.binding.normals_of_key(key).unwrap_or(&part.normals));
                binding.key_normals.resize(binding.keys.len(), Vec3::ZERO);
            }
        }
    }
    whole
}

impl Piece {
    /// Some of a mesh's triangles, as they are.
    pub fn unchanged(mesh: &Mesh, triangles: Vec<u32>) -> Self {
        Self { mesh: select_triangles(mesh, &triangles).0, sources: triangles }
    }

    /// One piece of several, with its triangles in the order of their sources.
    pub fn join(mut pieces: Vec<Self>) -> Self {
        pieces.retain(|piece| !piece.sources.is_empty());
        if pieces.len() == 1 {
            return pieces.remove(0);
        }
        let mut mesh = concatenate(&Vec::from_iter(pieces.iter().map(|piece| &piece.mesh)));
        let sources = Vec::from_iter(pieces.into_iter().flat_map(|piece| piece.sources));
        let mut order = Vec::from_iter(0..sources.len() as u32);
        order.sort_by_key(|&triangle| sources[triangle as usize]);
        mesh.triangles = gather(&mesh.triangles, &order);
        mesh.materials = gather(&mesh.materials, &order);
        Self { mesh, sources: gather(&sources, &order) }
    }

    /// The mesh that it makes of the one whose triangles it stands for, with these curves and that one's names.
    pub fn in_place_of(self, original: &Mesh, curves: Option<Mesh>) -> Mesh {
        let Self { mut mesh, sources } = self;
        if let Some(curves) = curves {
            mesh = concatenate(&[&mesh, &curves]);
        }
        let first_from = |triangle: usize| sources.partition_point(|&source| (source as usize) < triangle);
        for (name, range) in &original.named_triangles {
            mesh.named_triangles.push((name.clone(), first_from(range.start)..first_from(range.end)));
        }
        mesh
    }
}

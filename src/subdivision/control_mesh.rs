//! Turns a control surface of a mesh into the first level of its subdivision: for its shape, and for each attribute
//! that varies from face to face.

use super::masks::Masks;
use super::topology::Topology;
use crate::asset::{BorderRule, ControlSurface, INFINITELY_SHARP, Mesh, Rules, Scheme, SeamRule};
use rustc_hash::{FxHashMap, FxHashSet};
use std::hash::Hash;
use xxhash_rust::xxh3::Xxh3;

/// The first level of a surface's shape or of one of its attributes.
pub struct Channel {
    pub masks: Masks,
    pub topology: Topology,
    /// For each of its points, a vertex of the mesh that has its value.
    pub vertices: Vec<u32>,
}

/// A control surface that is ready to be subdivided.
pub struct ControlMesh {
    pub shape: Channel,
    /// The mesh's vertex at each corner.
    corner_vertices: Vec<u32>,
    /// The mesh's first triangle in each face, or `None` if the face is not drawn.
    pub face_triangles: Vec<Option<u32>>,
    seams: SeamRule,
    /// Whether its own triangles would look wrong from any distance, for they have no creases and hide no borders.
    pub needs_a_level: bool,
}

/// Numbers some keys in the order in which they first appear. Returns each one's number, and each number's first index.
pub fn number<K: Hash + Eq>(keys: impl Iterator<Item = K>) -> (Vec<u32>, Vec<u32>) {
    let mut numbers = FxHashMap::default();
    let mut firsts = Vec::new();
    let number_of = |(key, index)| {
        *numbers.entry(key).or_insert_with(|| {
            firsts.push(index);
            firsts.len() as u32 - 1
        })
    };
    (keys.zip(0..).map(number_of).collect(), firsts)
}

/// A number that two vertices share if they are in one place in every pose.
fn motion_digest(mesh: &Mesh, vertex: usize) -> u128 {
    // Adding zero makes a negative zero the same as a positive one.
    let mut hasher = Xxh3::new();
    hasher.update(bytemuck::bytes_of(&(mesh.positions[vertex] + 0.0)));
    for key in 0..mesh.binding.key_count() {
        hasher.update(bytemuck::bytes_of(&(mesh.binding.key(key)[vertex] + 0.0)));
    }
    let moving_terms =
        mesh.binding.terms(vertex).filter(|term| term.weight != 0.0 || term.offset.length() > 0.0);
    moving_terms.fold(hasher.digest128(), |sum, term| {
        let numbers = (term.offset + 0.0).extend(term.weight).to_array();
        sum.wrapping_add(xxhash_rust::xxh3::xxh3_128_with_seed(
            bytemuck::bytes_of(&numbers),
            term.joint.into(),
        ))
    })
}

/// Faces over a mesh's vertices, before any has been checked.
#[derive(Default)]
struct Faces {
    sizes: Vec<u32>,
    vertices: Vec<u32>,
    triangles: Vec<Option<u32>>,
}

impl Faces {
    fn push(&mut self, vertices: &[u32], triangle: Option<usize>) {
        self.sizes.push(vertices.len() as u32);
        self.vertices.extend(vertices);
        self.triangles.push(triangle.map(|triangle| triangle as u32));
    }

    /// A surface's faces, anticlockwise. For Loop's scheme, they are all triangles.
    fn of(mesh: &Mesh, surface: &ControlSurface, scheme: Scheme) -> Self {
        let mut faces = Self::default();
        let own = &surface.faces;
        if own.sizes.is_empty() {
            surface
                .triangles
                .clone()
                .for_each(|triangle| faces.push(&mesh.triangles[triangle], Some(triangle)));
        }
        let mut remaining = &own.corners[..];
        let mut first_triangle = surface.triangles.start;
        let mut vertices = Vec::new();
        for (&size, face) in own.sizes.iter().zip(0..) {
            let corners = remaining.split_off(..size as usize).expect("the faces have been checked");
            if size < 3 {
                continue;
            }
            vertices.clear();
            vertices.extend(corners.iter().map(|vertex| surface.first_vertex + vertex));
            if surface.is_mirrored {
                vertices[1..].reverse();
            }
            let is_drawn = own.holes.binary_search(&face).is_err();
            let triangles = first_triangle..first_triangle + if is_drawn { size as usize - 2 } else { 0 };
            first_triangle = triangles.end;
            match (scheme, is_drawn) {
                (Scheme::Loop, true) => {
                    triangles.for_each(|index| faces.push(&mesh.triangles[index], Some(index)))
                }
                (Scheme::Loop, false) => {
                    vertices[1..].windows(2).for_each(|far| faces.push(&[vertices[0], far[0], far[1]], None));
                }
                _ => faces.push(&vertices, is_drawn.then_some(triangles.start)),
            }
        }
        faces
    }

    /// The same without the edges that join a point to itself, and without the faces that have too few left.
    fn without_collapsed_edges<K: PartialEq>(&self, point_of: impl Fn(u32) -> K) -> Self {
        let mut faces = Self::default();
        let mut remaining = &self.vertices[..];
        let mut kept = Vec::new();
        for (&size, triangle) in self.sizes.iter().zip(&self.triangles) {
            let vertices = remaining.split_off(..size as usize).expect("each face has its corners");
            let edges = vertices.iter().zip(vertices.iter().cycle().skip(1));
            kept.clear();
            kept.extend(edges.filter(|&(&from, &to)| point_of(from) != point_of(to)).map(|(&from, _)| from));
            if kept.len() >= 3 {
                faces.push(&kept, triangle.map(|triangle| triangle as usize));
            }
        }
        faces
    }
}

impl ControlMesh {
    pub fn new(mesh: &Mesh, surface: &ControlSurface, scheme: Scheme) -> Self {
        let plain_rules = Rules::default();
        let rules = surface.faces.rules.as_ref().unwrap_or(&plain_rules);
        let faces = Faces::of(mesh, surface, scheme);

        // Plain polygons are welded, since their formats split points at seams.
        let mut digests = FxHashMap::default();
        for &vertex in faces.vertices.iter().filter(|_| surface.faces.points.is_empty()) {
            digests.entry(vertex).or_insert_with(|| motion_digest(mesh, vertex as usize));
        }
        let file_point =
            |vertex: u32| surface.faces.points.get((vertex - surface.first_vertex) as usize).copied();
        let point_of = |vertex: u32| file_point(vertex).map_or_else(|| digests[&vertex], u128::from);
        let faces = faces.without_collapsed_edges(point_of);
        let (corners, first_corners) = number(faces.vertices.iter().map(|&vertex| point_of(vertex)));
        let vertices = Vec::from_iter(first_corners.iter().map(|&corner| faces.vertices[corner as usize]));

        let mut topology = Topology::new(&faces.sizes, corners, vertices.len());
        let mut face_triangles = faces.triangles;
        let is_linear = scheme == Scheme::Bilinear;
        let mut needs_a_level = false;
        if !is_linear {
            needs_a_level |=
                rules.borders == BorderRule::Hidden && hide_borders(&topology, &mut face_triangles);
            needs_a_level |= add_creases(&mut topology, rules, |point| file_point(vertices[point]));
        }
        if rules.borders == BorderRule::EdgesAndCorners {
            sharpen_lone_corners(&mut topology);
        }
        let masks = Masks { scheme, smooths_triangles: rules.smooths_triangles, is_linear };
        Self {
            shape: Channel { masks, topology, vertices },
            corner_vertices: faces.vertices,
            face_triangles,
            seams: rules.seams,
            needs_a_level,
        }
    }

    /// How many triangles it has at a level that is not the first.
    pub fn triangles_at(&self, level: u8) -> u64 {
        let drawn = self.face_triangles.iter().enumerate().filter(|(_, triangle)| triangle.is_some());
        let of_face = |(face, _)| match self.shape.masks.scheme {
            Scheme::Loop => 4,
            _ => 2 * self.shape.topology.face(face).len() as u64,
        };
        drawn.map(of_face).sum::<u64>() << (2 * (level - 1))
    }

    /// The first level of an attribute, given a key for each vertex's value. Where the faces on both sides of an edge
    /// differ in those, it is a seam, which is a border of the attribute's own topology.
    pub fn channel<K: Hash + Eq>(&self, key_of: impl Fn(usize) -> K) -> Channel {
        let shape = &self.shape.topology;
        let keys = self.corner_vertices.iter().map(|&vertex| key_of(vertex as usize));
        let (corners, first_corners) = number(shape.corners.iter().zip(keys));
        let vertices =
            Vec::from_iter(first_corners.iter().map(|&corner| self.corner_vertices[corner as usize]));
        let mut topology = shape.with_corners(corners, vertices.len());

        for corner in 0..shape.corners.len() {
            topology.sharpen_edge(corner, shape.edge(corner).sharpness);
            topology.sharpen_point(topology.point(corner), shape.point_sharpness[shape.point(corner)]);
        }
        for point in 0..shape.point_count() {
            hold_values(&mut topology, shape, point, self.seams);
        }
        let is_linear = self.shape.masks.is_linear || self.seams == SeamRule::All;
        Channel { masks: Masks { is_linear, ..self.shape.masks }, topology, vertices }
    }
}

/// Makes holes of the faces that touch a border. Returns whether there are any.
fn hide_borders(topology: &Topology, face_triangles: &mut [Option<u32>]) -> bool {
    let is_on_border = |&point: &usize| topology.spokes(point).any(|(edge, _)| edge.is_open());
    let corners =
        (0..topology.point_count()).filter(is_on_border).flat_map(|point| topology.corners_at(point));
    corners.fold(false, |has_any, corner| face_triangles[topology.face_of(corner)].take().is_some() | has_any)
}

/// Gives a topology the creases and the corners of its file. Returns whether an edge within it is creased.
fn add_creases(topology: &mut Topology, rules: &Rules, file_point: impl Fn(usize) -> Option<u32>) -> bool {
    let corners: FxHashMap<u32, f32> = rules.corners.iter().copied().collect();
    for point in 0..topology.point_count() {
        if let Some(&sharpness) = file_point(point).and_then(|point| corners.get(&point)) {
            topology.sharpen_point(point, sharpness);
        }
    }

    let both_ways =
        rules.creases.iter().flat_map(|&([a, b], sharpness)| [([a, b], sharpness), ([b, a], sharpness)]);
    let creases: FxHashMap<[u32; 2], f32> = both_ways.collect();
    let mut has_any = false;
    for corner in (0..topology.corners.len()).take_while(|_| !creases.is_empty()) {
        let ends = file_point(topology.point(corner)).zip(file_point(topology.point(topology.next(corner))));
        if let Some(&sharpness) = ends.and_then(|(from, to)| creases.get(&[from, to])) {
            has_any |= sharpness > topology.edge(corner).sharpness;
            topology.sharpen_edge(corner, sharpness);
        }
    }
    has_any
}

fn sharpen_lone_corners(topology: &mut Topology) {
    for point in 0..topology.point_count() {
        if topology.corners_at(point).len() == 1 {
            topology.sharpen_point(point, INFINITELY_SHARP);
        }
    }
}

/// Makes sharp those of an attribute's values at one point of the shape that a rule holds in place.
fn hold_values(attribute: &mut Topology, shape: &Topology, point: usize, rule: SeamRule) {
    let values: FxHashSet<usize> = shape.corners_at(point).map(|corner| attribute.point(corner)).collect();
    let is_on_seam = |value: usize| attribute.spokes(value).any(|(edge, _)| edge.is_open());
    let is_lone = |value: usize| attribute.corners_at(value).len() == 1;
    let is_creased = |value: usize| {
        attribute.spokes(value).any(|(edge, _)| !edge.is_open() && edge.sharpness >= INFINITELY_SHARP)
    };

    let is_inside = !shape.spokes(point).any(|(edge, _)| edge.is_open());
    let holds_all = match values.len() {
        _ if rule >= SeamRule::Boundaries => true,
        1 => rule >= SeamRule::CornersPlus2 && is_inside,
        2 => values.iter().any(|&value| {
            rule >= SeamRule::CornersPlus1 && is_creased(value)
                || rule >= SeamRule::CornersPlus2 && is_lone(value)
        }),
        _ => rule >= SeamRule::CornersPlus1,
    };
    let is_held =
        |&value: &usize| holds_all && is_on_seam(value) || rule >= SeamRule::CornersOnly && is_lone(value);
    for value in Vec::from_iter(values.iter().copied().filter(is_held)) {
        attribute.sharpen_point(value, INFINITELY_SHARP);
    }
}

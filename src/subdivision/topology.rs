//! The faces, edges and points of one level of a subdivision surface, and the step to the next level.
//!
//! A corner is one face's use of a point. It also stands for the half-edge that leaves it.

use crate::asset::INFINITELY_SHARP;
use rayon::prelude::*;
use std::ops::Range;

const NO_CORNER: u32 = u32::MAX;

/// An edge. It is *open* unless just two faces share it, and those wind the same way.
#[derive(Clone, Copy)]
pub struct Edge {
    /// The corners that it leaves from. An open edge has only the first.
    corners: [u32; 2],
    pub sharpness: f32,
}

impl Edge {
    pub fn is_open(&self) -> bool {
        self.corners[1] == NO_CORNER
    }

    pub fn first_corner(&self) -> usize {
        self.corners[0] as usize
    }
}

/// How corners fall into faces.
#[derive(Clone)]
enum FaceLayout {
    /// Every face has this many.
    Regular(usize),
    /// Where each face's corners start, and lastly how many there are; and each corner's face.
    Mixed { starts: Vec<u32>, faces: Vec<u32> },
}

/// One level of a surface, or of one of its face-varying attributes, whose points are then that attribute's values.
#[derive(Clone)]
pub struct Topology {
    layout: FaceLayout,
    /// The point at each corner, face after face.
    pub corners: Vec<u32>,
    /// The edge that leaves each corner.
    corner_edges: Vec<u32>,
    pub edges: Vec<Edge>,
    pub point_sharpness: Vec<f32>,
    /// The corners, sorted by their points, and where each point's start.
    corners_by_point: Vec<u32>,
    point_starts: Vec<u32>,
}

/// The sharpness that is left after one step.
pub fn decayed(sharpness: f32) -> f32 {
    if sharpness >= INFINITELY_SHARP { sharpness } else { (sharpness - 1.0).max(0.0) }
}

/// Finding one's way.
impl Topology {
    pub fn point_count(&self) -> usize {
        self.point_sharpness.len()
    }

    pub fn face_count(&self) -> usize {
        match &self.layout {
            FaceLayout::Regular(size) => self.corners.len() / size,
            FaceLayout::Mixed { starts, .. } => starts.len() - 1,
        }
    }

    /// A face's corners.
    pub fn face(&self, face: usize) -> Range<usize> {
        match &self.layout {
            FaceLayout::Regular(size) => face * size..(face + 1) * size,
            FaceLayout::Mixed { starts, .. } => starts[face] as usize..starts[face + 1] as usize,
        }
    }

    pub fn face_of(&self, corner: usize) -> usize {
        match &self.layout {
            FaceLayout::Regular(size) => corner / size,
            FaceLayout::Mixed { faces, .. } => faces[corner] as usize,
        }
    }

    pub fn next(&self, corner: usize) -> usize {
        let face = self.face(self.face_of(corner));
        if corner + 1 == face.end { face.start } else { corner + 1 }
    }

    pub fn previous(&self, corner: usize) -> usize {
        let face = self.face(self.face_of(corner));
        if corner == face.start { face.end - 1 } else { corner - 1 }
    }

    pub fn point(&self, corner: usize) -> usize {
        self.corners[corner] as usize
    }

    pub fn edge_index(&self, corner: usize) -> usize {
        self.corner_edges[corner] as usize
    }

    pub fn edge(&self, corner: usize) -> &Edge {
        &self.edges[self.edge_index(corner)]
    }

    /// The corner from which the face on the other side runs along this corner's edge.
    pub fn twin(&self, corner: usize) -> Option<usize> {
        let [first, second] = self.edge(corner).corners;
        let other = if first as usize == corner { second } else { first };
        (second != NO_CORNER).then_some(other as usize)
    }

    /// The corner at the same point in the next face, anticlockwise.
    pub fn turn(&self, corner: usize) -> Option<usize> {
        self.twin(self.previous(corner))
    }

    pub fn corners_at(&self, point: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
        let range = self.point_starts[point] as usize..self.point_starts[point + 1] as usize;
        self.corners_by_point[range].iter().map(|&corner| corner as usize)
    }

    /// Each edge at a point, with the point at its other end.
    pub fn spokes(&self, point: usize) -> impl Iterator<Item = (&Edge, usize)> + Clone {
        self.corners_at(point).flat_map(move |corner| {
            // An open edge counts only from its first corner, however many faces have it.
            let before = self.previous(corner);
            let [leaving, arriving] = [self.edge(corner), self.edge(before)];
            let counts_leaving = !leaving.is_open() || leaving.first_corner() == corner;
            let counts_arriving = arriving.is_open() && arriving.first_corner() == before;
            let leaving = counts_leaving.then(|| (leaving, self.point(self.next(corner))));
            leaving.into_iter().chain(counts_arriving.then(|| (arriving, self.point(before))))
        })
    }
}

/// Making one.
impl Topology {
    /// The topology of faces with three corners or more, none of which has a point twice in a row. It is sharp only
    /// along its open edges, and at the points where it is not a manifold.
    pub fn new(sizes: &[u32], corners: Vec<u32>, point_count: usize) -> Self {
        let layout = match sizes {
            [first, others @ ..] if others.iter().all(|size| size == first) => {
                FaceLayout::Regular(*first as usize)
            }
            _ => {
                let mut starts = vec![0];
                let mut faces = Vec::with_capacity(corners.len());
                for (&size, face) in sizes.iter().zip(0..) {
                    faces.extend(std::iter::repeat_n(face, size as usize));
                    starts.push(faces.len() as u32);
                }
                FaceLayout::Mixed { starts, faces }
            }
        };
        let mut topology = Self::unlinked(layout, corners, vec![0.0; point_count]);

        // Corners have one edge if they join the same two points.
        let ends = |corner: usize| {
            let [from, to] = [corner, topology.next(corner)].map(|corner| topology.corners[corner]);
            (from.min(to), from.max(to), corner as u32)
        };
        let mut by_ends: Vec<_> = (0..topology.corners.len()).into_par_iter().map(ends).collect();
        by_ends.par_sort_unstable();
        let mut corner_edges = vec![0; by_ends.len()];
        let mut edge_count = 0;
        for sharers in by_ends.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            sharers.iter().for_each(|&(_, _, corner)| corner_edges[corner as usize] = edge_count);
            edge_count += 1;
        }
        topology.link(corner_edges, std::iter::repeat_n(0.0, edge_count as usize));

        topology
            .edges
            .iter_mut()
            .filter(|edge| edge.is_open())
            .for_each(|edge| edge.sharpness = INFINITELY_SHARP);
        let sharpness = |point| if topology.is_regular_fan(point) { 0.0 } else { INFINITELY_SHARP };
        topology.point_sharpness = (0..point_count).into_par_iter().map(sharpness).collect();
        topology
    }

    /// Whether a point has one closed fan of faces, or else two open edges to slide along.
    fn is_regular_fan(&self, point: usize) -> bool {
        let open_count = self.spokes(point).filter(|(edge, _)| edge.is_open()).count();
        let Some(start) = self.corners_at(point).next().filter(|_| open_count == 0) else {
            return open_count == 2;
        };
        let fan =
            std::iter::successors(Some(start), |&corner| self.turn(corner).filter(|&next| next != start));
        fan.count() == self.corners_at(point).len()
    }

    /// A topology that has no edges yet.
    fn unlinked(layout: FaceLayout, corners: Vec<u32>, point_sharpness: Vec<f32>) -> Self {
        // This is a counting sort. Each point's entry counts down from its end to its start.
        let mut point_starts = vec![0_u32; point_sharpness.len() + 1];
        corners.iter().for_each(|&point| point_starts[point as usize] += 1);
        let mut total = 0;
        for start in &mut point_starts {
            total += *start;
            *start = total;
        }
        let mut corners_by_point = vec![0; corners.len()];
        for (corner, &point) in corners.iter().enumerate().rev() {
            point_starts[point as usize] -= 1;
            corners_by_point[point_starts[point as usize] as usize] = corner as u32;
        }
        Self {
            layout,
            corners,
            corner_edges: vec![],
            edges: vec![],
            point_sharpness,
            corners_by_point,
            point_starts,
        }
    }

    /// Gives it edges of these sharpnesses, and finds the corners of each.
    fn link(&mut self, corner_edges: Vec<u32>, sharpnesses: impl Iterator<Item = f32>) {
        self.edges = sharpnesses.map(|sharpness| Edge { corners: [NO_CORNER; 2], sharpness }).collect();
        let mut use_counts = vec![0_u8; self.edges.len()];
        for (&index, corner) in corner_edges.iter().zip(0..) {
            let [first, second] = &mut self.edges[index as usize].corners;
            let use_count = &mut use_counts[index as usize];
            match *use_count {
                0 => *first = corner,
                1 if self.corners[*first as usize] != self.corners[corner as usize] => *second = corner,
                _ => *second = NO_CORNER,
            }
            *use_count = use_count.saturating_add(1);
        }
        self.corner_edges = corner_edges;
    }

    /// The topology of the same faces, with other points at their corners.
    pub fn with_corners(&self, corners: Vec<u32>, point_count: usize) -> Self {
        let sizes = Vec::from_iter((0..self.face_count()).map(|face| self.face(face).len() as u32));
        Self::new(&sizes, corners, point_count)
    }

    /// Makes the edge that leaves a corner at least this sharp.
    pub fn sharpen_edge(&mut self, corner: usize, sharpness: f32) {
        let edge = &mut self.edges[self.corner_edges[corner] as usize];
        edge.sharpness = edge.sharpness.max(sharpness);
    }

    pub fn sharpen_point(&mut self, point: usize, sharpness: f32) {
        self.point_sharpness[point] = self.point_sharpness[point].max(sharpness);
    }
}

/// The next level. Its points are those of this level, then one for each edge, and then any for the faces. Its edges
/// are the two halves of each edge, and then one for each corner.
impl Topology {
    pub fn edge_child(&self, corner: usize) -> u32 {
        self.point_count() as u32 + self.corner_edges[corner]
    }

    pub fn face_child(&self, face: usize) -> u32 {
        (self.point_count() + self.edges.len() + face) as u32
    }

    /// The half of a corner's edge that ends at a point.
    fn half_edge_child(&self, corner: usize, point: usize) -> u32 {
        2 * self.corner_edges[corner] + u32::from(self.point(self.edge(corner).first_corner()) != point)
    }

    fn inner_edge_child(&self, corner: usize) -> u32 {
        (2 * self.edges.len() + corner) as u32
    }

    /// Each corner becomes a quad, which starts at the corner's own point.
    pub fn split_into_quads(&self) -> Self {
        let quad = |corner: usize| {
            let [point, before] = [self.point(corner), self.previous(corner)];
            let centre = self.face_child(self.face_of(corner));
            let points = [point as u32, self.edge_child(corner), centre, self.edge_child(before)];
            let edges = [
                self.half_edge_child(corner, point),
                self.inner_edge_child(corner),
                self.inner_edge_child(before),
                self.half_edge_child(before, point),
            ];
            (points, edges)
        };
        self.child((0..self.corners.len()).into_par_iter().map(quad).unzip(), self.face_count())
    }

    /// Each triangle becomes four: one at each corner, and one in the middle.
    pub fn split_into_triangles(&self) -> Self {
        let triangle = |child: usize| {
            let first = child / 4 * 3;
            if child % 4 == 3 {
                let points = [0, 1, 2].map(|step| self.edge_child(first + step));
                return (points, [1, 2, 0].map(|step| self.inner_edge_child(first + step)));
            }
            let corner = first + child % 4;
            let [point, before] = [self.point(corner), self.previous(corner)];
            let points = [point as u32, self.edge_child(corner), self.edge_child(before)];
            let edges = [
                self.half_edge_child(corner, point),
                self.inner_edge_child(corner),
                self.half_edge_child(before, point),
            ];
            (points, edges)
        };
        self.child((0..4 * self.face_count()).into_par_iter().map(triangle).unzip(), 0)
    }

    fn child<const N: usize>(&self, (points, edges): (Vec<[u32; N]>, Vec<[u32; N]>), centres: usize) -> Self {
        let mut point_sharpness = Vec::from_iter(self.point_sharpness.iter().copied().map(decayed));
        point_sharpness.resize(self.point_count() + self.edges.len() + centres, 0.0);
        let mut child = Self::unlinked(FaceLayout::Regular(N), points.into_flattened(), point_sharpness);
        let halves = self.edges.iter().flat_map(|edge| [decayed(edge.sharpness); 2]);
        child.link(edges.into_flattened(), halves.chain(std::iter::repeat_n(0.0, self.corners.len())));
        child
    }

    /// The faces around a point, by themselves, and the point here that each of their points is. The first is that point.
    pub fn ring(&self, point: usize) -> (Self, Vec<usize>) {
        let faces = Vec::from_iter(self.corners_at(point).map(|corner| self.face(self.face_of(corner))));
        let own_corners = Vec::from_iter(faces.iter().cloned().flatten());
        let mut points = indexmap::IndexSet::<usize, rustc_hash::FxBuildHasher>::from_iter([point]);
        let corners =
            own_corners.iter().map(|&corner| points.insert_full(self.point(corner)).0 as u32).collect();
        let sizes = Vec::from_iter(faces.iter().map(|face| face.len() as u32));

        let mut ring = Self::new(&sizes, corners, points.len());
        ring.point_sharpness[0] = self.point_sharpness[point];
        for (corner, &own) in own_corners.iter().enumerate() {
            ring.sharpen_edge(corner, self.edge(own).sharpness);
        }
        (ring, points.into_iter().collect())
    }
}

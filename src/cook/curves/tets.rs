//! What a walk through a cage asks of its tets: their faces, their neighbours, and which lie at a point.

use super::strand::{Plane, height_over};
use crate::cook::{Cage, tet_map};
use glam::{DVec3, DVec4};
use rstar::RTree;
use rstar::primitives::{GeomWithData, Rectangle};
use rustc_hash::FxHashMap;

/// A tet counts as flat if its volume is less than this share of what its edges could span.
const FLATTEST: f64 = 0.02;

/// Three vertices of a cage, by rising number.
pub type Face = [u32; 3];

/// Any four vertices of a cage that span a volume, whether or not the cage has that tet yet.
#[derive(Clone, Copy)]
pub struct Tet {
    /// By rising number.
    pub corners: [u32; 4],
    /// Each corner's weight, which is zero on the face opposite it.
    pub weights: [Plane; 4],
}

impl Tet {
    fn new(vertices: &[DVec3], corners: [u32; 4]) -> Self {
        let to_local = tet_map(vertices, corners).inverse();
        let [x, y, z] = [0, 1, 2].map(|row| to_local.matrix3.row(row).extend(to_local.translation[row]));
        Self { corners, weights: [DVec4::W - x, x - y, y - z, z] }
    }

    /// The tet between a face and another vertex, unless that is flat.
    pub fn over(vertices: &[DVec3], [a, b, c]: Face, apex: u32) -> Option<Self> {
        let mut corners = [a, b, c, apex];
        corners.sort_unstable();
        let edges = tet_map(vertices, corners).matrix3;
        let longest = [edges.x_axis, edges.y_axis, edges.z_axis].map(DVec3::length);
        let is_solid = edges.determinant().abs() > FLATTEST * longest.iter().product::<f64>();
        is_solid.then(|| Self::new(vertices, corners))
    }

    /// The face opposite a corner.
    pub fn face(&self, corner: usize) -> Face {
        std::array::from_fn(|index| self.corners[index + usize::from(index >= corner)])
    }

    pub fn weights_at(&self, point: DVec3) -> [f64; 4] {
        self.weights.map(|weight| height_over(weight, point))
    }

    /// How far below zero any weight is at a point. It is negative inside.
    pub fn overhang(&self, point: DVec3) -> f64 {
        -self.weights_at(point).into_iter().fold(f64::INFINITY, f64::min)
    }

    /// The least distance from a corner to the face opposite it.
    pub fn height(&self) -> f64 {
        self.weights.iter().map(|weight| weight.truncate().length_recip()).fold(f64::INFINITY, f64::min)
    }
}

/// A cage's own tets.
pub struct Tets {
    all: Vec<Tet>,
    /// For each corner of each: the tets on the other side of the face opposite it. Twins make those several.
    neighbours: Vec<[Vec<u32>; 4]>,
    boxes: RTree<GeomWithData<Rectangle<[f64; 3]>, u32>>,
}

impl Tets {
    pub fn of(cage: &Cage) -> Self {
        let all = Vec::from_iter(cage.tets.iter().map(|&corners| Tet::new(&cage.vertices, corners)));
        let mut users: FxHashMap<Face, Vec<(u32, u32)>> = FxHashMap::default();
        for (tet, index) in all.iter().zip(0..) {
            for corner in 0..4 {
                users.entry(tet.face(corner)).or_default().push((index, tet.corners[corner]));
            }
        }
        let across = |tet: &Tet, corner: usize| {
            let is_beyond = |apex: u32| height_over(tet.weights[corner], cage.vertices[apex as usize]) < 0.0;
            users[&tet.face(corner)]
                .iter()
                .filter(|&&(_, apex)| is_beyond(apex))
                .map(|&(index, _)| index)
                .collect()
        };
        let neighbours = all.iter().map(|tet| std::array::from_fn(|corner| across(tet, corner))).collect();

        let box_of = |(corners, index): (&[u32; 4], u32)| {
            let points = corners.map(|corner| cage.vertices[corner as usize]);
            let low = points.into_iter().fold(DVec3::MAX, DVec3::min);
            let high = points.into_iter().fold(DVec3::MIN, DVec3::max);
            GeomWithData::new(Rectangle::from_corners(low.to_array(), high.to_array()), index)
        };
        Self { all, neighbours, boxes: RTree::bulk_load(cage.tets.iter().zip(0..).map(box_of).collect()) }
    }

    pub fn get(&self, index: u32) -> &Tet {
        &self.all[index as usize]
    }

    /// The tets across the face opposite one of a tet's corners.
    pub fn across(&self, index: u32, corner: usize) -> &[u32] {
        &self.neighbours[index as usize][corner]
    }

    pub fn containing(&self, point: DVec3) -> impl Iterator<Item = u32> {
        const ROUNDING: f64 = 1e-9;
        let in_box = self.boxes.locate_all_at_point(point.to_array()).map(|found| found.data);
        in_box.filter(move |&index| self.get(index).overhang(point) <= ROUNDING)
    }

    /// All of them, by the distance of their boxes from a point.
    pub fn nearest(&self, point: DVec3) -> impl Iterator<Item = u32> {
        self.boxes.nearest_neighbor_iter(point.to_array()).map(|found| found.data)
    }
}

//! A skin in one pose, and the search for the points of it that lie under a groom's roots.

use crate::asset::{Asset, CurveSegment, Extent, Mesh};
use glam::{DAffine3, Vec3};
use rayon::prelude::*;
use rstar::{AABB, PointDistance, RTree, RTreeObject};
use std::ops::{Add, Mul};
use std::sync::{Mutex, OnceLock};

/// How many of a groom's roots show how well it fits.
const SAMPLED_ROOTS: usize = 256;

/// A root lies *right on* a skin within the first of these fractions of its diagonal. It lies *near* it within the
/// second, unless that is over half of its strand's length.
const RIGHT_ON: f32 = 0.003;
const NEAR: f32 = 0.02;

/// A limit surface may be further from its control mesh, by this much of a face's width, or this much of the diagonal
/// if that is less. A cube's comes close to both.
const LIMIT_SLACK_OF_FACE: f32 = 0.3;
const MOST_LIMIT_SLACK: f32 = 0.15;

/// A strand grows into a skin if the cosine between it and the normal is under this.
const INWARD_COSINE: f32 = -0.5;

/// Squares of distances stay finite within these coordinates.
const FURTHEST: Vec3 = Vec3::splat(crate::import::stage::MAX_MAGNITUDE as f32);

/// A pose in which a groom may have been exported.
pub enum Pose {
    /// The deforming mesh is as it is stored, in its bind pose, and the parts are at rest.
    Bind,
    /// The start of a clip, or else the rig at rest.
    Start(Option<usize>),
    /// The positions of the vertices of an asset that is one mesh, with no joints.
    Given(Vec<Vec3>),
}

/// A skin's pieces are its asset's parts, and then its deforming mesh.
pub fn piece_of(asset: &Asset, piece: usize) -> &Mesh {
    let of_part = asset.parts.get(piece).map(|part| &asset.meshes[part.mesh as usize]);
    of_part.or(asset.deforming.as_ref()).expect("the asset has that piece")
}

impl Pose {
    /// The positions of a piece's vertices, and the transform from those to the asset's space.
    pub(super) fn of_piece(&self, asset: &Asset, piece: usize) -> (Vec<Vec3>, DAffine3) {
        self.of_piece_under(asset, piece, &self.node_transforms(asset))
    }

    fn node_transforms(&self, asset: &Asset) -> Vec<DAffine3> {
        asset.rig.node_transforms(if let Self::Start(clip) = self { *clip } else { None }, 0.0)
    }

    fn of_piece_under(&self, asset: &Asset, piece: usize, nodes: &[DAffine3]) -> (Vec<Vec3>, DAffine3) {
        let mesh = piece_of(asset, piece);
        let positions = match self {
            Self::Given(positions) => positions.clone(),
            Self::Start(clip) if mesh.binding.has_joints() => {
                mesh.posed(&asset.rig.rig_pose(*clip, 0.0)).map(|position| position.as_vec3()).collect()
            }
            _ => mesh.positions.clone(),
        };
        (positions, asset.parts.get(piece).map_or(DAffine3::IDENTITY, |part| nodes[part.node as usize]))
    }
}

/// One of a skin's triangles.
struct Facet {
    corners: [Vec3; 3],
    piece: u32,
    triangle: u32,
    is_mirrored: bool,
    is_subdivided: bool,
}

impl Facet {
    /// Its outward normal, with a length of twice its area.
    fn area_normal(&self) -> Vec3 {
        let [a, b, c] = self.corners;
        (b - a).cross(c - a) * if self.is_mirrored { -1.0 } else { 1.0 }
    }

    /// The barycentric coordinates of its nearest point to this one, and the square of their distance.
    fn nearest(&self, point: Vec3) -> (Vec3, f32) {
        let [a, b, c] = self.corners.map(|corner| corner - point);
        let with_distance =
            |weights: Vec3| (weights, (a * weights.x + b * weights.y + c * weights.z).length_squared());
        let normal = (b - a).cross(c - a).normalize_or_zero();
        let areas =
            Vec3::from_array([[b, c], [c, a], [a, b]].map(|[from, to]| from.cross(to - from).dot(normal)));
        if areas.min_element() > 0.0 {
            return with_distance(areas / areas.element_sum());
        }
        let on_edge = |[from, to]: [usize; 2]| {
            let [start, end] = [from, to].map(|corner| [a, b, c][corner]);
            let along = -start.dot(end - start) / start.distance_squared(end).max(f32::MIN_POSITIVE);
            with_distance(Vec3::AXES[from].lerp(Vec3::AXES[to], along.clamp(0.0, 1.0)))
        };
        let [first, second, third] = [[0, 1], [1, 2], [2, 0]].map(on_edge);
        [second, third].into_iter().fold(first, |best, other| if other.1 < best.1 { other } else { best })
    }
}

impl RTreeObject for Facet {
    type Envelope = AABB<[f32; 3]>;

    fn envelope(&self) -> Self::Envelope {
        let [a, b, c] = self.corners;
        AABB::from_corners(a.min(b).min(c).to_array(), a.max(b).max(c).to_array())
    }
}

impl PointDistance for Facet {
    fn distance_2(&self, point: &[f32; 3]) -> f32 {
        self.nearest(Vec3::from_array(*point)).1
    }
}

/// The point of a skin that is nearest to a strand's root.
#[derive(Clone, Copy, serde::Serialize)]
pub struct Root {
    pub piece: u32,
    pub triangle: u32,
    /// Those of the triangle's corners.
    pub weights: Vec3,
    #[serde(skip)]
    pub distance: f32,
    #[serde(skip)]
    pub is_near: bool,
    #[serde(skip)]
    is_right_on: bool,
    #[serde(skip)]
    grows_inwards: bool,
}

impl Root {
    /// The vertices of its triangle in its piece's mesh, each with its weight.
    pub fn vertices(&self, mesh: &Mesh) -> [(usize, f32); 3] {
        let triangle = mesh.triangles[self.triangle as usize];
        [0, 1, 2].map(|corner| (triangle[corner] as usize, self.weights[corner]))
    }

    /// Its value of something that each of that mesh's vertices has.
    pub fn interpolate<T: Copy + Add<Output = T> + Mul<f32, Output = T>>(
        &self,
        mesh: &Mesh,
        values: &[T],
    ) -> T {
        let [a, b, c] = self.vertices(mesh).map(|(vertex, weight)| values[vertex] * weight);
        a + b + c
    }
}

/// How a file's hierarchy relates some curves to a mesh.
#[derive(Clone, Copy, PartialEq)]
pub enum Kinship {
    /// They are under the mesh's parent, or under its SkelRoot.
    Kin,
    Strangers,
}

/// How well a groom lies on a skin. The shares are of its strands, and count none that grows into the skin.
#[derive(Clone, Copy, Default)]
pub struct Fit {
    strand_count: usize,
    near_share: f32,
    right_on_share: f32,
    /// The mean distance of the roots, in the groom's own space.
    pub distance: f32,
}

impl Fit {
    /// Whether the groom belongs to the skin. A few wires may end on a stranger by chance.
    pub fn holds(self, kinship: Kinship) -> bool {
        match kinship {
            Kinship::Kin => self.strand_count >= 3 && self.near_share >= 0.9,
            Kinship::Strangers => self.strand_count >= 50 && self.right_on_share >= 0.95,
        }
    }

    /// Whether so much of the groom lies on the skin that its author may have meant it to follow.
    pub fn nearly_holds(self) -> bool {
        self.near_share >= 1.0 / 3.0
    }
}

/// A box around all the roots that can be near a skin with this extent. A limit surface keeps within its control mesh's.
pub fn reach_of(extent: Extent) -> Extent {
    let margin = f64::from(NEAR) * extent.size().length();
    Extent { low: extent.low - margin, high: extent.high + margin }
}

/// The triangles of an asset in one pose.
pub struct Skin {
    pub pose: Pose,
    reach: Extent,
    diagonal: f32,
    facets: Mutex<Vec<Facet>>,
    /// It is built from `facets` once a groom comes within reach.
    tree: OnceLock<RTree<Facet>>,
}

impl Skin {
    /// With `may_be_subdivided`, any of its meshes may be a control mesh, whatever its file says.
    pub fn new(asset: &Asset, pose: Pose, may_be_subdivided: bool) -> Self {
        let nodes = pose.node_transforms(asset);
        let mut facets = Vec::new();
        for piece in 0..asset.parts.len() + usize::from(asset.deforming.is_some()) {
            let mesh = piece_of(asset, piece);
            let (positions, transform) = pose.of_piece_under(asset, piece, &nodes);
            let transform = transform.as_affine3a();
            let mut is_subdivided = vec![may_be_subdivided; mesh.triangles.len()];
            for surface in mesh.control.surfaces.iter().filter(|surface| surface.scheme.is_some()) {
                is_subdivided[surface.triangles.clone()].fill(true);
            }
            facets.extend(mesh.triangles.iter().zip(0..).map(|(corners, triangle)| Facet {
                corners: corners.map(|vertex| transform.transform_point3(positions[vertex as usize])),
                piece: piece as u32,
                triangle,
                is_mirrored: transform.matrix3.determinant() < 0.0,
                is_subdivided: is_subdivided[triangle as usize],
            }));
        }
        facets.retain(|facet| facet.corners.iter().all(|corner| corner.abs().cmple(FURTHEST).all()));

        let extent = Extent::from_iter(facets.iter().flat_map(|facet| facet.corners).map(Vec3::as_dvec3));
        let diagonal = if facets.is_empty() { 0.0 } else { extent.size().length() };
        Self {
            pose,
            reach: reach_of(extent),
            diagonal: diagonal as f32,
            facets: facets.into(),
            tree: OnceLock::new(),
        }
    }

    fn tree(&self) -> &RTree<Facet> {
        self.tree.get_or_init(|| {
            RTree::bulk_load(std::mem::take(&mut self.facets.lock().expect("nothing panics")))
        })
    }

    pub fn is_empty(&self) -> bool {
        self.diagonal == 0.0
    }

    fn root(&self, groom: &Mesh, strand: &[CurveSegment], transform: DAffine3) -> Root {
        let [first, last] =
            [strand[0], strand[strand.len() - 1]].map(|segment| segment.centre_line(&groom.positions));
        let [root, beyond, tip] = [first.0[0], first.0[3], last.0[3]]
            .map(|point| transform.transform_point3(point).as_vec3().clamp(-FURTHEST, FURTHEST));
        let facet = self.tree().nearest_neighbor(root.to_array()).expect("the skin is not empty");
        let (weights, square) = facet.nearest(root);
        let distance = square.sqrt();

        let area_normal = facet.area_normal();
        let limit_slack =
            (LIMIT_SLACK_OF_FACE * area_normal.length().sqrt()).min(MOST_LIMIT_SLACK * self.diagonal);
        let excess = distance - if facet.is_subdivided { limit_slack } else { 0.0 };
        let is_right_on = excess <= RIGHT_ON * self.diagonal;
        Root {
            piece: facet.piece,
            triangle: facet.triangle,
            weights,
            distance,
            is_near: is_right_on || excess <= (NEAR * self.diagonal).min(root.distance(tip) / 2.0),
            is_right_on,
            grows_inwards: area_normal.normalize_or_zero().dot((beyond - root).normalize_or_zero())
                < INWARD_COSINE,
        }
    }

    /// The root of each strand of a groom, which `transform` takes to the skin's space. The skin must not be empty.
    pub fn roots(&self, groom: &Mesh, transform: DAffine3) -> Vec<Root> {
        self.tree();
        let strands = Vec::from_iter(groom.strands());
        strands.into_par_iter().map(|strand| self.root(groom, strand, transform)).collect()
    }

    /// The roots of an even sample of those strands.
    pub(super) fn sampled_roots(&self, groom: &Mesh, transform: DAffine3) -> Vec<Root> {
        sample_of(groom).map(|strand| self.root(groom, strand, transform)).collect()
    }

    /// `None` if the groom is out of reach.
    pub fn fit(&self, groom: &Mesh, transform: DAffine3) -> Option<Fit> {
        let is_in_reach = |strand: &[CurveSegment]| {
            let root = transform.transform_point3(strand[0].centre_line(&groom.positions).0[0]);
            root.cmpge(self.reach.low).all() && root.cmple(self.reach.high).all()
        };
        if self.is_empty() || !transform.inverse().is_finite() || !sample_of(groom).any(is_in_reach) {
            return None;
        }
        let roots = self.sampled_roots(groom, transform);
        let share = |lies_on: fn(&Root) -> bool| {
            roots.iter().filter(|root| lies_on(root) && !root.grows_inwards).count() as f32
                / roots.len() as f32
        };
        let scale = transform.matrix3.determinant().abs().cbrt() as f32;
        Some(Fit {
            strand_count: groom.strands().take(SAMPLED_ROOTS).count(),
            near_share: share(|root| root.is_near),
            right_on_share: share(|root| root.is_right_on),
            distance: mean_distance(&roots) / scale,
        })
    }

    /// Whether no other pose could fit a groom much better.
    pub(super) fn is_exact(&self, mean_distance: f32) -> bool {
        mean_distance <= 1e-5 * self.diagonal
    }
}

pub(super) fn mean_distance(roots: &[Root]) -> f32 {
    roots.iter().map(|root| root.distance).sum::<f32>() / roots.len() as f32
}

/// Strands from all over a groom. One with many segments may come more than once.
fn sample_of(groom: &Mesh) -> impl Iterator<Item = &[CurveSegment]> {
    let segments = &groom.segments;
    let count = segments.len().min(SAMPLED_ROOTS);
    (0..count).filter_map(move |index| {
        let first = segments[(2 * index + 1) * segments.len() / (2 * count)].strand as usize;
        segments[first..].chunk_by(|a, b| a.strand == b.strand).next()
    })
}

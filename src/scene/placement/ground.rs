//! The ground that copies stand on: any meshes, as they are seen from above.
//!
//! Points in two dimensions are the X and Z of the world.

use crate::asset::MAX_TRIANGLES;
use crate::error::ensure;
use crate::layout::{GROUND_LEAF_TRIANGLES, GroundNode, GroundTriangle, NONE};
use crate::scene::{Model, ModelCopy};
use glam::{DAffine3, DMat3, DQuat, DVec2, DVec3, Vec3Swizzles};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

const MAX_LEAF_TRIANGLES: usize = GROUND_LEAF_TRIANGLES as usize;
/// Grows each triangle in barycentric coordinates, so that a point on an edge is in both, however it rounds.
const EDGE_SLACK: f64 = 1e-9;

type Triangle = [DVec3; 3];

/// A rectangle, by its least and greatest X and Z.
#[repr(C)]
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Bounds {
    pub low: DVec2,
    pub high: DVec2,
}

impl Bounds {
    fn of(triangles: &[Triangle]) -> Self {
        let mut bounds = Self { low: DVec2::INFINITY, high: DVec2::NEG_INFINITY };
        for corner in triangles.as_flattened() {
            bounds.low = bounds.low.min(corner.xz());
            bounds.high = bounds.high.max(corner.xz());
        }
        bounds
    }

    fn excludes(self, point: DVec2) -> bool {
        point.cmplt(self.low).any() || point.cmpgt(self.high).any()
    }
}

/// Where a vertical line meets the ground.
#[derive(Clone, Copy)]
pub struct SurfacePoint {
    height: f64,
    /// It points upwards, and is of unit length.
    normal: DVec3,
    /// The index of the ground's triangle that it lies on.
    pub triangle: u32,
}

impl SurfacePoint {
    /// Lifts a transform that was made for level ground at height zero to here, and tilts it by `align` of the slope.
    pub fn settle(self, transform: DAffine3, align: f64) -> DAffine3 {
        let full_lean = DQuat::from_rotation_arc(DVec3::Y, self.normal);
        let lean = DMat3::from_quat(DQuat::IDENTITY.slerp(full_lean, align));
        DAffine3 {
            matrix3: lean * transform.matrix3,
            translation: transform.translation + DVec3::Y * self.height,
        }
    }
}

/// Triangles in the world, with a BVH over their X and Z.
///
/// The tree is implicit. Node 0 holds all the triangles, and a node's two children hold the two halves of its own.
pub struct Ground {
    triangles: Vec<Triangle>,
    node_bounds: Vec<Bounds>,
}

fn children(node: usize) -> [usize; 2] {
    [2 * node + 1, 2 * node + 2]
}

impl Ground {
    /// The ground that these copies make, as they stand at time zero.
    pub fn new(copies: &[Cow<ModelCopy>], models: &[Model]) -> Result<Self, String> {
        let count: usize = copies.iter().map(|copy| models[copy.model].asset.triangles()).sum();
        ensure!(count <= MAX_TRIANGLES, "its ground has {count} triangles, and the limit is {MAX_TRIANGLES}");

        let mut triangles = Vec::with_capacity(count);
        for copy in copies {
            let mesh = models[copy.model].asset.baked(copy.clip, copy.clip_time(0.0));
            let to_world = copy.transform_at(0.0.into());
            for triangle in 0..mesh.triangles.len() {
                triangles.push(mesh.corners(triangle).map(|corner| to_world.transform_point3(corner)));
            }
        }

        let mut node_bounds = Vec::new();
        build_subtree(0, &mut triangles, &mut node_bounds);
        Ok(Self { triangles, node_bounds })
    }

    pub fn kernel_triangles(&self) -> &[GroundTriangle] {
        bytemuck::cast_slice(&self.triangles)
    }

    /// There is always a root.
    pub fn kernel_nodes(&self) -> &[GroundNode] {
        bytemuck::cast_slice(&self.node_bounds)
    }

    pub fn bounds(&self) -> Bounds {
        self.node_bounds[0]
    }

    /// The topmost surface at a point, or `None` if the ground does not reach there.
    pub fn surface_at(&self, point: DVec2) -> Option<SurfacePoint> {
        self.search_subtree(0, 0..self.triangles.len() as u32, point)
    }

    /// The height of that surface, under or over a point.
    pub fn height_at(&self, point: DVec3) -> Option<f64> {
        self.surface_at(point.xz()).map(|surface| surface.height)
    }

    /// The surface of one triangle at a point, or `None` if that does not reach there.
    pub fn surface_on(&self, triangle: u32, point: DVec2) -> Option<SurfacePoint> {
        let (height, normal) = intersect(&self.triangles[triangle as usize], point)?;
        Some(SurfacePoint { height, normal, triangle })
    }

    /// `triangles` are those that the node holds.
    fn search_subtree(&self, node: usize, triangles: Range<u32>, point: DVec2) -> Option<SurfacePoint> {
        if self.node_bounds[node].excludes(point) {
            return None;
        }
        if triangles.len() <= MAX_LEAF_TRIANGLES {
            return topmost(triangles.filter_map(|triangle| self.surface_on(triangle, point)));
        }
        let [left, right] = children(node);
        let middle = triangles.start.midpoint(triangles.end);
        let left_hit = self.search_subtree(left, triangles.start..middle, point);
        let right_hit = self.search_subtree(right, middle..triangles.end, point);
        topmost(left_hit.into_iter().chain(right_hit))
    }
}

/// Records the bounds of a node and of all under it, and reorders its triangles to suit.
fn build_subtree(node: usize, triangles: &mut [Triangle], node_bounds: &mut Vec<Bounds>) {
    let bounds = Bounds::of(triangles);
    if node_bounds.len() <= node {
        node_bounds.resize(node + 1, Bounds::default());
    }
    node_bounds[node] = bounds;
    if triangles.len() <= MAX_LEAF_TRIANGLES {
        return;
    }

    // Split at the median along the longer side. The sum of a triangle's corners sorts as its centroid does.
    let longer_side = (bounds.high - bounds.low).max_position();
    let corner_sum =
        |triangle: &Triangle| triangle.iter().map(|corner| corner.xz()[longer_side]).sum::<f64>();
    let half = triangles.len() / 2;
    triangles.select_nth_unstable_by(half, |a, b| corner_sum(a).total_cmp(&corner_sum(b)));

    let [left, right] = children(node);
    let (left_triangles, right_triangles) = triangles.split_at_mut(half);
    build_subtree(left, left_triangles, node_bounds);
    build_subtree(right, right_triangles, node_bounds);
}

fn topmost(hits: impl Iterator<Item = SurfacePoint>) -> Option<SurfacePoint> {
    hits.max_by(|a, b| a.height.total_cmp(&b.height))
}

/// The height at which the vertical line through a point meets a triangle, and its upward normal.
fn intersect(&[a, b, c]: &Triangle, point: DVec2) -> Option<(f64, DVec3)> {
    let edge_ab = b - a;
    let edge_ac = c - a;
    let offset = point - a.xz();

    // The barycentric coordinates of `b` and `c`. A vertical triangle has no area from above, and so fails the test.
    let twice_area = edge_ab.xz().perp_dot(edge_ac.xz());
    let u = offset.perp_dot(edge_ac.xz()) / twice_area;
    let v = edge_ab.xz().perp_dot(offset) / twice_area;
    let is_inside = u >= -EDGE_SLACK && v >= -EDGE_SLACK && u + v <= 1.0 + EDGE_SLACK;
    if !is_inside {
        return None;
    }

    let normal = edge_ab.cross(edge_ac);
    let height = a.y + u * edge_ab.y + v * edge_ac.y;
    Some((height, (normal * normal.y.signum()).normalize_or(DVec3::Y)))
}

/// How one copy stands on its ground, if it has any, wherever it walks.
pub struct Footing {
    pub ground: Option<Arc<Ground>>,
    /// The ground's height where the copy starts. A walker keeps this height beyond the ground's edge.
    pub start_height: f64,
    /// How far the copy leans with the ground, from 0 for upright to 1.
    pub align: f64,
}

impl Footing {
    pub fn new(ground: Option<Arc<Ground>>, start: DVec2, align: f64) -> Result<Self, String> {
        let start_height = match &ground {
            Some(ground) => ground.surface_at(start).ok_or("it is not above the ground")?.height,
            None => 0.0,
        };
        Ok(Self { ground, start_height, align })
    }

    /// Lifts and tilts a transform that was made for level ground at height zero, so that it stands on the real one.
    pub fn settle(&self, transform: DAffine3) -> DAffine3 {
        let Some(ground) = &self.ground else { return transform };
        let beyond_edge = SurfacePoint { height: self.start_height, normal: DVec3::Y, triangle: NONE };
        ground.surface_at(transform.translation.xz()).unwrap_or(beyond_edge).settle(transform, self.align)
    }
}

//! What is measured of a model's shape, to tell a trunk from a crown and both from the ground. All is in its own space.

use super::surface::Surface;
use crate::asset::{Asset, Extent, Mesh};
use glam::DVec3;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

/// A model's foot is this share of its height, and so is its top.
const END_SHARE: f64 = 0.1;
/// How many points stand for a model's surface.
const PROBES: u32 = 32;
/// The steps of Roberts's sequence in three dimensions, any first few of whose points are evenly spread.
const PROBE_STEPS: DVec3 =
    DVec3::new(0.819_172_513_396_164_5, 0.671_043_606_703_789_3, 0.549_700_477_901_970_3);
/// Seen from above, a ground shows at least this share of its area.
const GROUND_FLATNESS: f64 = 0.6;
/// How many times a ground covers its box, seen from above. A slab has two sides.
const GROUND_LAYERS: RangeInclusive<f64> = 0.5..=2.2;

/// The measures of one model. The costly ones are taken when they are first needed.
pub struct Outline {
    /// All of the model at rest, with no attributes.
    mesh: Mesh,
    pub extent: Extent,
    /// A box around its lowest slice.
    pub foot: Extent,
    /// A box around its highest slice.
    pub top: Extent,
    lowest_component: OnceLock<Extent>,
    is_ground: OnceLock<bool>,
    probes: OnceLock<Vec<DVec3>>,
    surface: OnceLock<Surface>,
}

impl Outline {
    pub fn new(asset: &Asset) -> Self {
        let baked = asset.baked(None, 0.0);
        let Mesh { positions, triangles, .. } =
            if baked.has_curves() { crate::cook::with_guides(&baked) } else { baked };
        let mesh = Mesh { positions, triangles, ..Mesh::default() };
        let extent = mesh.extent();
        let thickness = END_SHARE * extent.size().y;
        Self {
            extent,
            foot: slice(&mesh, |point| extent.low.y + thickness - point.y),
            top: slice(&mesh, |point| point.y + thickness - extent.high.y),
            mesh,
            lowest_component: OnceLock::new(),
            is_ground: OnceLock::new(),
            probes: OnceLock::new(),
            surface: OnceLock::new(),
        }
    }

    /// A box around all that is connected to its lowest vertex: a whole stem, but only one of a crown's leaves.
    pub fn lowest_component(&self) -> Extent {
        *self.lowest_component.get_or_init(|| lowest_component(&self.mesh))
    }

    /// Whether it is one sheet that faces up and fills its box.
    pub fn is_ground(&self) -> bool {
        *self.is_ground.get_or_init(|| {
            let area_from_above = |triangle: usize| {
                let [a, b, c] = self.mesh.corners(triangle);
                (b - a).cross(c - a).y.abs() / 2.0
            };
            let from_above: f64 = (0..self.mesh.triangles.len()).map(area_from_above).sum();
            let size = self.extent.size();
            from_above >= GROUND_FLATNESS * self.mesh.area()
                && GROUND_LAYERS.contains(&(from_above / (size.x * size.z)))
                && self.lowest_component().size().length() >= size.length() / 2.0
        })
    }

    /// Points that are spread over its surface, by area.
    pub fn probes(&self) -> &[DVec3] {
        self.probes.get_or_init(|| probes(&self.mesh))
    }

    /// The point of its surface that is nearest to another, unless that is farther than `limit`.
    pub fn nearest(&self, point: DVec3, limit: f64) -> Option<DVec3> {
        self.surface.get_or_init(|| Surface::new(&self.mesh)).nearest(&self.mesh, point, limit)
    }
}

/// A box around the part of a mesh where `depth`, a linear function, is not negative.
fn slice(mesh: &Mesh, depth: impl Fn(DVec3) -> f64) -> Extent {
    let edges = (0..mesh.triangles.len()).flat_map(|triangle| {
        let [a, b, c] = mesh.corners(triangle);
        [[a, b], [b, c], [c, a]]
    });
    let points_within = edges.flat_map(|[from, to]| {
        let [from_depth, to_depth] = [from, to].map(&depth);
        let crosses = (from_depth < 0.0) != (to_depth < 0.0);
        let crossing = crosses.then(|| from.lerp(to, from_depth / (from_depth - to_depth)));
        [(from_depth >= 0.0).then_some(from), crossing]
    });
    points_within.flatten().collect()
}

fn lowest_component(mesh: &Mesh) -> Extent {
    let (islands, _) = mesh.islands();
    let position = |vertex: u32| mesh.positions[vertex as usize].as_dvec3();
    let vertices = mesh.triangles.as_flattened().iter().copied();
    let lowest = vertices.clone().min_by(|&a, &b| position(a).y.total_cmp(&position(b).y));
    let component = lowest.map(|vertex| islands[vertex as usize]);
    vertices.filter(|&vertex| Some(islands[vertex as usize]) == component).map(position).collect()
}

fn probes(mesh: &Mesh) -> Vec<DVec3> {
    let mut total = 0.0;
    let areas_so_far = Vec::from_iter((0..mesh.triangles.len()).map(|triangle| {
        total += mesh.triangle_area(triangle);
        total
    }));
    let probe = |number: u32| {
        let random = (PROBE_STEPS * f64::from(number)).fract();
        let [a, b, c] = mesh.corners(areas_so_far.partition_point(|&area| area < random.x * total));
        a.lerp(b.lerp(c, random.y), random.z.sqrt())
    };
    (1..=PROBES).map(probe).collect()
}

//! Finds a model's feet, and follows them through a clip.
//!
//! A foot is whatever a standing model rests on: the node that carries those vertices, with all the nodes below it.

use crate::asset::{Asset, Extent, Rig};
use crate::layout::FOOT_SAMPLES;
use crate::scene::motion::{PLANTED_HEIGHT, posed_vertices, vertex_nodes};
use glam::{DAffine3, DVec3};
use rayon::prelude::*;
use std::collections::BTreeSet;

pub const SAMPLES: usize = FOOT_SAMPLES as usize;
/// A foot rests on the vertices within this share of the model's height from its lowest one.
const SOLE_THICKNESS: f64 = 0.004;

fn mean(points: impl Iterator<Item = DVec3>) -> DVec3 {
    let (sum, count) = points.fold((DVec3::ZERO, 0.0), |(sum, count), point| (sum + point, count + 1.0));
    sum / f64::max(count, 1.0)
}

/// One of a model's feet.
pub struct Foot {
    pub node: u32,
    /// Its places among `posed_vertices`.
    vertices: Vec<usize>,
}

impl Foot {
    fn lowest(&self, pose: &[DVec3]) -> f64 {
        self.vertices.iter().map(|&vertex| pose[vertex].y).fold(f64::INFINITY, f64::min)
    }

    /// The vertices that it rests on in a pose, on a model of this height.
    fn sole(&self, pose: &[DVec3], height: f64) -> impl Iterator<Item = usize> {
        let highest = self.lowest(pose) + SOLE_THICKNESS * height;
        self.vertices.iter().copied().filter(move |&vertex| pose[vertex].y <= highest)
    }
}

/// A model as it stands, at rest or at the start of a clip.
pub struct Standing {
    pub feet: Vec<Foot>,
    pub nodes: Vec<DAffine3>,
    pub extent: Extent,
    vertices: Vec<DVec3>,
}

impl Standing {
    pub fn new(asset: &Asset, clip: Option<usize>) -> Self {
        let vertices = posed_vertices(asset, clip, 0.0);
        let extent: Extent = vertices.iter().copied().collect();
        let carriers = vertex_nodes(asset);
        let highest = extent.low.y + PLANTED_HEIGHT * extent.size().y;
        let low = vertices.iter().zip(&carriers).filter(|(vertex, _)| vertex.y <= highest);
        let touching = BTreeSet::from_iter(low.filter_map(|(_, &node)| node));

        // Toes belong to the foot above them.
        let foot_of = |node: u32| asset.rig.lineage(node).filter(|node| touching.contains(node)).last();
        let mut feet = Vec::from_iter(
            touching
                .iter()
                .filter(|&&node| foot_of(node) == Some(node))
                .map(|&node| Foot { node, vertices: vec![] }),
        );
        for (vertex, node) in
            carriers.iter().enumerate().filter_map(|(vertex, &node)| Some((vertex, foot_of(node?)?)))
        {
            let foot = feet.partition_point(|foot| foot.node < node);
            feet[foot].vertices.push(vertex);
        }
        Self { feet, nodes: asset.rig.node_transforms(clip, 0.0), extent, vertices }
    }

    pub fn height(&self) -> f64 {
        self.extent.size().y
    }

    /// The two points of a foot that are farthest apart, among those near the ground.
    pub fn sole_ends(&self, foot: &Foot) -> [DVec3; 2] {
        let highest = foot.lowest(&self.vertices) + PLANTED_HEIGHT * self.height();
        let low =
            foot.vertices.iter().map(|&vertex| self.vertices[vertex]).filter(|point| point.y <= highest);
        let farthest = |from: DVec3| {
            low.clone().max_by(|a, b| a.distance(from).total_cmp(&b.distance(from))).unwrap_or(from)
        };
        let end = farthest(self.sole_centre(foot));
        [end, farthest(end)]
    }

    /// The middle of what a foot rests on.
    pub fn sole_centre(&self, foot: &Foot) -> DVec3 {
        mean(foot.sole(&self.vertices, self.height()).map(|vertex| self.vertices[vertex]))
    }
}

/// One foot in each sample of a clip.
pub struct FootPath {
    /// The height of its lowest point.
    pub heights: Vec<f64>,
    pub centres: Vec<DVec3>,
    /// How far its sole moves to the next sample, as seen from above.
    pub moves: Vec<DVec3>,
}

/// One loop of a clip in `SAMPLES` equal steps, less its root motion.
pub struct SampledClip {
    pub feet: Vec<FootPath>,
    /// The transform of each node, in each sample.
    pub nodes: Vec<Vec<DAffine3>>,
}

impl SampledClip {
    /// `root_motion` is how far one loop moves the model.
    pub fn new(asset: &Asset, standing: &Standing, clip: Option<usize>, root_motion: DVec3) -> Self {
        let rig: &Rig = &asset.rig;
        let duration = clip.map_or(0.0, |clip| rig.clips[clip].duration);
        let pose = |sample: usize| {
            let phase = sample as f64 / SAMPLES as f64;
            let mut vertices = posed_vertices(asset, clip, duration * phase);
            let mut nodes = rig.node_transforms(clip, duration * phase);
            let origins = nodes.iter_mut().map(|node| &mut node.translation);
            vertices.iter_mut().chain(origins).for_each(|point| *point -= root_motion * phase);
            (vertices, nodes)
        };
        let (poses, nodes): (Vec<Vec<DVec3>>, _) = (0..SAMPLES).into_par_iter().map(pose).unzip();

        let path = |foot: &Foot| {
            let move_from = |sample: usize| {
                let [from, to] = [&poses[sample], &poses[(sample + 1) % SAMPLES]];
                let sole = foot.sole(from, standing.height()).chain(foot.sole(to, standing.height()));
                mean(sole.map(|vertex| to[vertex] - from[vertex])).with_y(0.0)
            };
            FootPath {
                heights: poses.iter().map(|pose| foot.lowest(pose)).collect(),
                centres: poses
                    .iter()
                    .map(|pose| mean(foot.vertices.iter().map(|&vertex| pose[vertex])))
                    .collect(),
                moves: (0..SAMPLES).map(move_from).collect(),
            }
        };
        Self { feet: standing.feet.iter().map(path).collect(), nodes }
    }
}

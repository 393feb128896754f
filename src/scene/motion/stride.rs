//! How a clip would carry its model over the ground, so that a walker's feet do not slide.
//!
//! A clip either has root motion, which moves the whole model, or walks on the spot.

use crate::asset::{Asset, Extent, Mesh, Moment};
use glam::DVec3;

/// The equal steps that a clip is measured in.
const CLIP_STEPS: usize = 96;
/// A model with more triangles than this has only some of its vertices followed, in proportion.
const FULLY_SAMPLED_TRIANGLES: usize = 20_000;
/// A clip has root motion if one cycle moves the model by over this fraction of its diagonal.
const MIN_ROOT_MOTION: f64 = 0.1;
/// A vertex is planted while it is within this fraction of the model's height from the clip's lowest point.
pub const PLANTED_HEIGHT: f64 = 0.02;
/// Feet that cover no more than this fraction of the model's height in a cycle only shuffle, and go nowhere.
const MAX_SHUFFLE: f64 = 0.02;
/// A time that rounding leaves this fraction short of a cycle counts as the next cycle's start, as it does in a clip.
const CYCLE_SLACK: f64 = 1e-9;

/// How fast a clip walks, and which way, in the model's own space.
#[derive(Clone, Copy, Default)]
pub struct Stride {
    /// The horizontal distance covered in each second of the clip.
    pub velocity: DVec3,
    /// The clip's length in seconds, if it has root motion.
    pub root_motion_cycle: Option<f64>,
}

/// How far a walker has come, in its model's space.
pub struct Displacement {
    /// The whole way since time zero.
    pub total: DVec3,
    /// The part of that which the clip's root motion shows by itself, in the current cycle.
    pub shown_by_clip: DVec3,
}

impl Stride {
    /// Measures how far the whole model gets in a cycle, or else how fast its planted feet go backwards.
    pub fn measure(asset: &Asset, clip_index: usize) -> Self {
        let clip = &asset.rig.clips[clip_index];
        if clip.duration <= 0.0 {
            return Self::default();
        }
        let time_step = clip.duration / CLIP_STEPS as f64;
        let times = (0..=CLIP_STEPS).map(|step| clip.clamp_to_loop(time_step * step as f64, 0.0));
        let poses: Vec<Vec<DVec3>> =
            times.map(|time| posed_vertices(asset, Some(clip_index), time)).collect();
        let model_size = poses[0].iter().copied().collect::<Extent>().size();

        let root_motion = mean_offset(&poses[0], &poses[CLIP_STEPS]).with_y(0.0);
        if root_motion.length() > MIN_ROOT_MOTION * model_size.length() {
            return Self { velocity: root_motion / clip.duration, root_motion_cycle: Some(clip.duration) };
        }

        let velocity = velocity_from_planted_feet(&poses, time_step, model_size.y);
        let goes_somewhere = velocity.length() * clip.duration > MAX_SHUFFLE * model_size.y;
        if goes_somewhere { Self { velocity, root_motion_cycle: None } } else { Self::default() }
    }

    /// The way that the model walks. One that goes nowhere faces +Z.
    pub fn forward(self) -> DVec3 {
        self.velocity.normalize_or(DVec3::Z)
    }

    /// A stride that goes the same way, at `pace` units a second.
    pub fn with_pace(self, pace: f64) -> Result<Self, String> {
        match self.root_motion_cycle {
            Some(_) => Err("its clip moves the model by itself, so it takes no `pace`".into()),
            None => Ok(Self { velocity: self.forward() * pace, root_motion_cycle: None }),
        }
    }

    /// How far a copy has come at a moment, if it plays the clip at this speed and from this time offset.
    pub fn displacement(self, moment: Moment, speed: f64, time_offset: f64) -> Displacement {
        let total = self.velocity * speed * moment.time;
        let Some(cycle) = self.root_motion_cycle else {
            return Displacement { total, shown_by_clip: DVec3::ZERO };
        };

        // The clip stays in its frame's cycle for the whole shutter.
        let clip_time = |time: f64| time * speed + time_offset;
        let cycle_start = (clip_time(moment.frame_time) / cycle + CYCLE_SLACK).floor() * cycle;
        let time_in_cycle = (clip_time(moment.time) - cycle_start).clamp(0.0, cycle);
        Displacement { total, shown_by_clip: self.velocity * time_in_cycle }
    }
}

/// One in this many of each mesh's vertices is followed.
fn vertex_step(asset: &Asset) -> usize {
    asset.triangles() / FULLY_SAMPLED_TRIANGLES + 1
}

/// For each of `posed_vertices`, the node that moves it most. A vertex that keys move has none.
pub fn vertex_nodes(asset: &Asset) -> Vec<Option<u32>> {
    let followed = |mesh: &Mesh| (0..mesh.positions.len()).step_by(vertex_step(asset));
    let mut nodes = Vec::new();
    for part in asset.own_parts() {
        nodes.extend(followed(&asset.meshes[part.mesh as usize]).map(|_| Some(part.node)));
    }
    if let Some(mesh) = &asset.deforming {
        let strongest = |vertex| mesh.binding.terms(vertex).max_by(|a, b| a.weight.total_cmp(&b.weight));
        nodes.extend(
            followed(mesh).map(|vertex| Some(asset.rig.joints[strongest(vertex)?.joint as usize].node)),
        );
    }
    nodes
}

/// Some of the asset's vertices at a time in a clip. They are the same vertices at any time.
pub fn posed_vertices(asset: &Asset, clip: Option<usize>, time: f64) -> Vec<DVec3> {
    let vertex_step = vertex_step(asset);
    let mut vertices = Vec::new();

    let nodes = asset.rig.node_transforms(clip, time);
    for part in asset.own_parts() {
        let to_model = nodes[part.node as usize];
        let positions = asset.meshes[part.mesh as usize].positions.iter().step_by(vertex_step);
        vertices.extend(positions.map(|position| to_model.transform_point3(position.as_dvec3())));
    }

    if let Some(mesh) = &asset.deforming {
        let rig_pose = asset.rig.rig_pose(clip, time);
        let deform = mesh.binding.deformer(&rig_pose);
        let rest_positions = mesh.positions.iter().enumerate().step_by(vertex_step);
        vertices.extend(rest_positions.map(|(vertex, rest)| deform(vertex, rest.as_dvec3())));
    }
    vertices
}

/// How far the vertices move, on average, from one pose to another.
fn mean_offset(from: &[DVec3], to: &[DVec3]) -> DVec3 {
    let sum: DVec3 = from.iter().zip(to).map(|(from, to)| to - from).sum();
    sum / from.len() as f64
}

/// The velocity that would hold planted vertices still: the median of how fast they slide backwards, in X and in Z.
fn velocity_from_planted_feet(poses: &[Vec<DVec3>], time_step: f64, model_height: f64) -> DVec3 {
    let clip_bounds: Extent = poses.iter().flatten().copied().collect();
    let planted_below = clip_bounds.low.y + PLANTED_HEIGHT * model_height;

    let mut x_velocities = Vec::new();
    let mut z_velocities = Vec::new();
    for pair in poses.windows(2) {
        for (from, to) in pair[0].iter().zip(&pair[1]) {
            if from.y.max(to.y) <= planted_below {
                let backwards = (from - to) / time_step;
                x_velocities.push(backwards.x);
                z_velocities.push(backwards.z);
            }
        }
    }
    DVec3::new(median(x_velocities), 0.0, median(z_velocities))
}

/// The median of no values is zero.
fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or_default()
}

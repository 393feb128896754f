//! How a clip would carry its model over the ground, so that a walker's feet do not slide.

use crate::asset::{Asset, Extent, Moment};
use crate::scene::ModelCopy;
use glam::DVec3;

const POSES: usize = 96;
const POINTS: usize = 20_000;
/// A foot is planted within this share of the model's height from its lowest.
const PLANTED: f64 = 0.02;

/// In the model's own space.
#[derive(Clone, Copy, Default)]
pub struct Stride {
    /// Level, for each second of the clip.
    velocity: DVec3,
    /// The length of a clip that moves the model by itself.
    cycle: Option<f64>,
}

fn points(asset: &Asset, clip: usize, time: f64) -> Vec<DVec3> {
    let (nodes, rig_pose, step) = (
        asset.rig.pose(Some(clip), time),
        asset.rig.rig_pose(Some(clip), time),
        asset.triangles() / POINTS + 1,
    );
    let mut points = Vec::new();
    for part in &asset.parts {
        let own = asset.meshes[part.mesh as usize].positions.iter().step_by(step);
        points.extend(own.map(|point| nodes[part.node as usize].transform_point3(point.as_dvec3())));
    }
    if let Some(mesh) = &asset.deforming {
        let moved = mesh.binding.mover(&rig_pose);
        points.extend(
            mesh.positions
                .iter()
                .enumerate()
                .step_by(step)
                .map(|(vertex, rest)| moved(vertex, rest.as_dvec3())),
        );
    }
    points
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or_default()
}

impl Stride {
    /// From how far the whole model gets in a cycle, or else from how fast its planted feet go backwards.
    pub fn measure(asset: &Asset, clip: usize) -> Self {
        let own = &asset.rig.clips[clip];
        if own.duration <= 0.0 {
            return Self::default();
        }
        let step = own.duration / POSES as f64;
        let poses: Vec<Vec<DVec3>> =
            (0..=POSES).map(|pose| points(asset, clip, own.held(step * pose as f64, 0.0))).collect();
        let (first, all): (Extent, Extent) =
            (poses[0].iter().copied().collect(), poses.iter().flatten().copied().collect());
        let gain = (poses[POSES].iter().zip(&poses[0]).map(|(end, start)| end - start).sum::<DVec3>()
            / poses[0].len() as f64)
            .with_y(0.0);
        if gain.length() > 0.1 * first.size().length() {
            return Self { velocity: gain / own.duration, cycle: Some(own.duration) };
        }
        let steps = poses.windows(2).flat_map(|pair| pair[0].iter().zip(&pair[1]));
        let slips = steps
            .filter(|(from, to)| from.y.max(to.y) <= all.low.y + PLANTED * first.size().y)
            .map(|(from, to)| (from - to) / step);
        let (x, z) = slips.map(|slip| (slip.x, slip.z)).unzip();
        let velocity = DVec3::new(median(x), 0.0, median(z));
        // Feet that only shuffle go nowhere.
        Self {
            velocity: if velocity.length() * own.duration > 0.02 * first.size().y {
                velocity
            } else {
                DVec3::ZERO
            },
            cycle: None,
        }
    }

    /// A model that goes nowhere faces +Z.
    pub fn forward(self) -> DVec3 {
        self.velocity.normalize_or(DVec3::Z)
    }

    pub fn with_pace(self, pace: f64) -> Result<Self, String> {
        match self.cycle {
            Some(_) => Err("its clip moves the model by itself, so it takes no `pace`".into()),
            None => Ok(Self { velocity: self.forward() * pace, cycle: None }),
        }
    }

    /// How far a copy has come since time zero, and how much of that its clip shows by itself.
    pub fn of(self, copy: &ModelCopy) -> impl Fn(Moment) -> [DVec3; 2] + use<> {
        let (speed, offset) = (copy.speed, copy.time_offset);
        move |moment| {
            let Some(cycle) = self.cycle else { return [self.velocity * speed * moment.time, DVec3::ZERO] };
            // The clip stays in its frame's cycle for the whole shutter.
            let start = ((moment.frame_time * speed + offset) / cycle + 1e-9).floor() * cycle;
            let within = (moment.time * speed + offset - start).clamp(0.0, cycle);
            [self.velocity * speed * moment.time, self.velocity * within]
        }
    }
}

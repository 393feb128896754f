//! The points of a mesh, of curves or of a cloud, with their velocities.

use super::geom_param::vectors;
use super::property::{CompoundProperty, SimpleProperty};
use crate::import::stage::{PointMotion, PointRates, aligned_sample, indices_around};
use glam::Vec3;

/// The samples of a shape's points.
pub struct PointSamples<'a> {
    pub positions: SimpleProperty<'a>,
    position_times: Vec<f64>,
    velocities: SimpleProperty<'a>,
    velocity_times: Vec<f64>,
}

impl<'a> PointSamples<'a> {
    /// `schema` is the shape's `.geom` property.
    pub fn read(schema: &CompoundProperty<'a>) -> Result<Self, String> {
        Ok(Self {
            positions: schema.excerpted("P")?,
            position_times: schema.sample_times("P"),
            velocities: schema.excerpted(".velocities")?,
            velocity_times: schema.sample_times(".velocities"),
        })
    }

    /// Points are interpolated only if they always belong to the same faces or strands.
    pub fn at(&self, time: f64, topology_varies: bool) -> Vec<Vec3> {
        vectors(&if topology_varies { self.positions.held(time) } else { self.positions.interpolated(time) })
    }
}

impl PointMotion for PointSamples<'_> {
    fn point_times(&self, range: [f64; 2]) -> Result<Vec<f64>, String> {
        Ok(self.position_times[indices_around(&self.position_times, range)].to_vec())
    }

    /// Some exporters write an empty array for a shape that has none.
    fn has_velocities(&self) -> Result<bool, String> {
        Ok(self.velocities.is_time_varying() || !self.velocities.samples.values[0].is_empty())
    }

    fn rates_at(&self, time: f64) -> Result<Option<PointRates>, String> {
        let Some(start) = aligned_sample(&self.position_times, &self.velocity_times, time) else {
            return Ok(None);
        };
        // Every sample of an archive has a time, so a shape would drift for ever before its first and after its last.
        let is_outside = time < start || self.position_times.last() == Some(&start);
        let start = if is_outside { time } else { start };
        let velocities: Vec<Vec3> = vectors(&self.velocities.held(time));
        let is_one_for_each_point = 3 * velocities.len() == self.positions.held(time).len();
        Ok(is_one_for_each_point.then_some(PointRates { start, velocities, accelerations: Vec::new() }))
    }
}

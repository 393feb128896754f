//! UsdGeom's PointInstancer. Each instance is followed through time by its id, since its *slot*, which is its index
//! in the instancer's arrays, may change from one sample to the next.

use super::error_text;
use super::prim::Prim;
use super::value::{to_index, to_vector};
use crate::asset::{AnimatedTransform, Moment};
use crate::error::ensure;
use crate::import::Ignored;
use crate::import::stage::{MAX_MAGNITUDE, TimeSamples};
use glam::{DAffine3, DQuat, Quat, Vec3};
use openusd::sdf::Value;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// Half precision leaves an orientation up to this far from unit length, and such a one is normalised.
/// One that is farther off distorts its instance, as it does in OpenUSD.
const UNIT_LENGTH_TOLERANCE: f64 = 2e-3;

/// The samples of an attribute that has an element for each instance.
type ArraySamples<T> = TimeSamples<Vec<T>>;

/// An id, with one prototype that it uses. An id that changes its prototype is several instances, visible in turn.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PointInstance {
    pub id: i64,
    pub prototype: u32,
}

/// A PointInstancer's attributes over the stage's frames.
pub struct PointInstancer {
    proto_indices: ArraySamples<u32>,
    /// Where a sample of this is empty, each instance's id is its slot.
    ids: ArraySamples<i64>,
    /// For each sample of `ids`, the slot of each id.
    slots_by_id: Vec<FxHashMap<i64, usize>>,
    invisible_ids: TimeSamples<FxHashSet<i64>>,
    inactive_ids: FxHashSet<i64>,
    positions: ArraySamples<Vec3>,
    orientations: ArraySamples<Quat>,
    scales: ArraySamples<Vec3>,
    velocities: ArraySamples<Vec3>,
    accelerations: ArraySamples<Vec3>,
    /// These are in degrees a second.
    angular_velocities: ArraySamples<Vec3>,
}

impl PointInstancer {
    pub fn read(prim: &Prim, ignored: &mut Ignored) -> Result<Self, String> {
        let read_ids = |name| prim.array_samples(name, |[id]| id as i64);
        let read_vectors = |name| prim.array_samples(name, to_vector::<3, Vec3>);
        let read_quats =
            |name| prim.array_samples(name, |[w, x, y, z]| DQuat::from_xyzw(x, y, z, w).as_quat());

        let ids = read_ids("ids")?;
        let slots_by_id = ids.values.iter().map(|ids| ids.iter().copied().zip(0..).collect()).collect();
        let invisible_ids = read_ids("invisibleIds")?.map(FxHashSet::from_iter);
        let float_orientations = read_quats("orientationsf")?;
        let has_float_orientations = float_orientations.values.iter().any(|sample| !sample.is_empty());
        let instancer = Self {
            ids,
            slots_by_id,
            invisible_ids,
            inactive_ids: read_inactive_ids(prim)?,
            proto_indices: prim.array_samples("protoIndices", to_index)?,
            positions: read_vectors("positions")?,
            orientations: if has_float_orientations {
                float_orientations
            } else {
                read_quats("orientations")?
            },
            scales: read_vectors("scales")?,
            velocities: read_vectors("velocities")?,
            accelerations: read_vectors("accelerations")?,
            angular_velocities: read_vectors("angularVelocities")?,
        };
        instancer.check_magnitudes()?;
        instancer.warn_of_mismatched_arrays(prim, ignored);
        Ok(instancer)
    }

    fn check_magnitudes(&self) -> Result<(), String> {
        let limit = Vec3::splat(MAX_MAGNITUDE as f32);
        let attributes =
            [&self.positions, &self.scales, &self.velocities, &self.accelerations, &self.angular_velocities];
        for samples in attributes {
            ensure!(
                samples.values.iter().flatten().all(|vector| vector.abs().cmple(limit).all()),
                "a position, a scale or a velocity is not a number within ±{MAX_MAGNITUDE:e}"
            );
        }
        Ok(())
    }

    /// Names the first frame at which the arrays do not match, if there is one.
    fn warn_of_mismatched_arrays(&self, prim: &Prim, ignored: &mut Ignored) {
        let timeline = prim.timeline();
        for (time, frame) in timeline.times().zip(timeline.first_frame..) {
            if let Some(name) = self.mismatched_array(time) {
                let path = prim.path();
                ignored.insert(format!(
                    "{path} while its `{name}` do not match its `protoIndices`, as at frame {frame}"
                ));
                return;
            }
        }
    }

    /// The name of an array that is not as long as `protoIndices` at `time`. There are then no instances, as in
    /// OpenUSD. Any array but `positions` may also be empty.
    fn mismatched_array(&self, time: f64) -> Option<&'static str> {
        let count = self.proto_indices.held(time).len();
        if count == 0 {
            return None;
        }
        if self.positions.held(time).len() != count {
            return Some("positions");
        }
        let optional_arrays = [
            ("orientations", self.orientations.held(time).len()),
            ("scales", self.scales.held(time).len()),
            ("ids", self.slots_at(time).len()),
        ];
        let (name, _) = optional_arrays.into_iter().find(|&(_, length)| length != 0 && length != count)?;
        Some(name)
    }

    /// Every active instance that is listed at any time, in the order in which they are first listed.
    pub fn instances(&self) -> Vec<PointInstance> {
        let mut instances = Vec::new();
        if self.proto_indices.is_time_varying() || self.ids.is_time_varying() {
            let mut seen = FxHashSet::default();
            for &time in self.proto_indices.times.iter().chain(&self.ids.times) {
                instances.extend(self.active_instances(time).filter(|instance| seen.insert(*instance)));
            }
        } else {
            instances.extend(self.active_instances(self.proto_indices.times[0]));
        }
        instances
    }

    fn active_instances(&self, time: f64) -> impl Iterator<Item = PointInstance> {
        let ids = self.ids.held(time);
        let listed = self.proto_indices.held(time).iter().enumerate().map(|(slot, &prototype)| {
            let id = ids.get(slot).copied().unwrap_or(slot as i64);
            PointInstance { id, prototype }
        });
        listed.filter(|instance| !self.inactive_ids.contains(&instance.id))
    }

    /// An instance's transform to the instancer's space. `None` if the instance is static and invisible.
    pub fn transform(self: &Arc<Self>, instance: PointInstance) -> Option<AnimatedTransform> {
        if !self.may_change(instance.id) {
            return self.transform_at(instance, 0.0.into()).map(AnimatedTransform::Fixed);
        }
        let instancer = Arc::clone(self);
        Some(AnimatedTransform::moving(move |moment| instancer.transform_at(instance, moment)))
    }

    /// Whether an attribute varies over time, or this instance has a velocity.
    fn may_change(&self, id: i64) -> bool {
        let slot = self.slot(id, 0.0).unwrap_or(0);
        let is_ever_nonzero = |rates: &ArraySamples<Vec3>| {
            rates.is_time_varying() || rates.values[0].get(slot).is_some_and(|rate| *rate != Vec3::ZERO)
        };
        is_ever_nonzero(&self.velocities)
            || is_ever_nonzero(&self.angular_velocities)
            || self.proto_indices.is_time_varying()
            || self.ids.is_time_varying()
            || self.invisible_ids.is_time_varying()
            || self.positions.is_time_varying()
            || self.orientations.is_time_varying()
            || self.scales.is_time_varying()
    }

    /// `None` while the instance is invisible, which the moment's frame alone decides.
    fn transform_at(&self, instance: PointInstance, moment: Moment) -> Option<DAffine3> {
        let slot = self.visible_slot(instance, moment.frame_time)?;
        let position = self.position(instance.id, slot, moment)?;
        let orientation = self.orientation(instance.id, slot, moment);
        let scale = self.interpolate(&self.scales, instance.id, moment, Vec3::lerp).unwrap_or(Vec3::ONE);
        Some(DAffine3::from_scale_rotation_translation(scale.as_dvec3(), orientation, position.as_dvec3()))
    }

    /// An instance's slot, if its id is listed at `time`, is visible, and uses this instance's prototype.
    fn visible_slot(&self, instance: PointInstance, time: f64) -> Option<usize> {
        let slot = self.slot(instance.id, time)?;
        let is_visible = !self.invisible_ids.held(time).contains(&instance.id)
            && self.proto_indices.held(time).get(slot) == Some(&instance.prototype)
            && self.mismatched_array(time).is_none();
        is_visible.then_some(slot)
    }

    fn slots_at(&self, time: f64) -> &FxHashMap<i64, usize> {
        &self.slots_by_id[self.ids.floor_index(time)]
    }

    /// Where an id is in the arrays at `time`.
    pub fn slot(&self, id: i64, time: f64) -> Option<usize> {
        let slots = self.slots_at(time);
        if slots.is_empty() { Some(id as usize) } else { slots.get(&id).copied() }
    }

    fn position(&self, id: i64, slot: usize, moment: Moment) -> Option<Vec3> {
        match Extrapolation::new(&self.positions, &self.velocities, slot, moment) {
            Some(Extrapolation { start, rate: velocity, seconds }) => {
                let accelerations = self.accelerations.held(moment.frame_time);
                let acceleration = accelerations.get(slot).copied().unwrap_or_default();
                Some(start + (velocity + acceleration * seconds / 2.0) * seconds)
            }
            None => self.interpolate(&self.positions, id, moment, Vec3::lerp),
        }
    }

    fn orientation(&self, id: i64, slot: usize, moment: Moment) -> DQuat {
        let orientation = match Extrapolation::new(&self.orientations, &self.angular_velocities, slot, moment)
        {
            Some(Extrapolation { start, rate: degrees_per_second, seconds }) => {
                // The change from degrees to radians is a factor, so it can be applied to the scalar.
                Quat::from_scaled_axis(degrees_per_second * seconds.to_radians()) * start
            }
            None => self.interpolate(&self.orientations, id, moment, Quat::slerp).unwrap_or_default(),
        };
        let orientation = orientation.as_dquat();
        if !orientation.is_finite() {
            DQuat::IDENTITY
        } else if (orientation.length() - 1.0).abs() < UNIT_LENGTH_TOLERANCE {
            orientation.normalize()
        } else {
            orientation
        }
    }

    /// An instance's element, mixed from the samples around the moment if the instance can be found in both, and
    /// otherwise held from the moment's frame. `None` if it has no element at that frame.
    fn interpolate<T: Copy>(
        &self,
        samples: &ArraySamples<T>,
        id: i64,
        moment: Moment,
        mix: fn(T, T, f32) -> T,
    ) -> Option<T> {
        let frame_sample = samples.floor_index(moment.frame_time);
        let frame_elements = &samples.values[frame_sample];
        let held = *frame_elements.get(self.slot(id, moment.frame_time)?)?;

        let bracket = samples.bracket(moment.time);
        let is_off_frame_sample = bracket.weight > 0.0 || bracket.lower != frame_sample;
        if !samples.is_time_varying() || !is_off_frame_sample {
            return Some(held);
        }

        // Unless the ids vary with them, arrays of different lengths cannot be matched up.
        let element_in = |sample: usize| {
            let elements = &samples.values[sample];
            if !self.ids.is_time_varying() && elements.len() != frame_elements.len() {
                return None;
            }
            elements.get(self.slot(id, samples.times[sample])?).copied()
        };
        match (element_in(bracket.lower), element_in(bracket.upper)) {
            (Some(lower), Some(upper)) => Some(mix(lower, upper, bracket.weight as f32)),
            _ => Some(held),
        }
    }
}

/// An instance's element in the sample that its frame holds, with what is needed to carry that on to a moment.
struct Extrapolation<T> {
    start: T,
    rate: Vec3,
    /// The time from the sample to the moment.
    seconds: f32,
}

impl<T: Copy> Extrapolation<T> {
    /// Returns `None` unless the frame has a rate for each element.
    fn new(
        samples: &ArraySamples<T>,
        rates: &ArraySamples<Vec3>,
        slot: usize,
        moment: Moment,
    ) -> Option<Self> {
        let sample = samples.floor_index(moment.frame_time);
        let rate_sample = rates.floor_index(moment.frame_time);
        if samples.values[sample].len() != rates.values[rate_sample].len() {
            return None;
        }
        let start_time =
            if samples.is_time_varying() { samples.times[sample] } else { rates.times[rate_sample] };
        Some(Self {
            start: *samples.values[sample].get(slot)?,
            rate: rates.values[rate_sample][slot],
            seconds: (moment.time - start_time) as f32,
        })
    }
}

/// `inactiveIds` is metadata of the prim. `openusd` reads it through an attribute's handle at the prim's own path.
fn read_inactive_ids(prim: &Prim) -> Result<FxHashSet<i64>, String> {
    let handle = prim.handle.stage().attribute(prim.path().clone());
    Ok(match handle.get_metadata("inactiveIds").map_err(error_text)? {
        Some(Value::Int64ListOp(list)) => list.iter().copied().collect(),
        Some(Value::Int64Vec(list)) => list.into_iter().collect(),
        _ => FxHashSet::default(),
    })
}

//! UsdGeom's PointInstancer. Each instance is followed through time by its id, since its *slot*, which is its index
//! in the instancer's arrays, may change from one sample to the next.

mod choice;
mod track;

pub use choice::{ArrayChoice, RateChoice};

use super::prim::Prim;
use super::value::{to_index, to_vector};
use crate::asset::{AnimatedTransform, Moment, Motion};
use crate::error::ensure;
use crate::import::Ignored;
use crate::import::stage::{FrameSet, MAX_MAGNITUDE, Portion, TimeSamples};
use glam::{DAffine3, DQuat, Quat, Vec3};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;
use track::{Rates, Track};

/// Half precision leaves an orientation up to this far from unit length, and such a one is normalised.
/// One that is farther off distorts its instance, as it does in OpenUSD.
const UNIT_LENGTH_TOLERANCE: f64 = 2e-3;

/// An instancer is a long cache if any of these attributes is one.
const CACHED_ATTRIBUTES: [&str; 5] = ["positions", "orientations", "orientationsf", "scales", "protoIndices"];

/// An id, with one prototype that it uses. An id that changes its prototype is several instances, visible in turn.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PointInstance {
    pub id: i64,
    pub prototype: u32,
}

/// An instance's transform to its instancer's space, where that varies with time.
pub struct InstanceMotion {
    pub instancer: Arc<PointInstancer>,
    pub instance: PointInstance,
}

impl Motion for InstanceMotion {
    fn at(&self, moment: Moment) -> Option<DAffine3> {
        self.instancer.transform_at(self.instance, moment)
    }
}

/// A PointInstancer's attributes over some of the stage's frames.
pub struct PointInstancer {
    pub portion: Portion,
    pub frames: FrameSet,
    proto_indices: Track<u32>,
    /// Where a sample of this is empty, each instance's id is its slot.
    ids: Track<i64>,
    /// For each sample of `ids`, the slot of each id.
    slots_by_id: Vec<FxHashMap<i64, usize>>,
    invisible_ids: TimeSamples<FxHashSet<i64>>,
    inactive_ids: FxHashSet<i64>,
    positions: Track<Vec3>,
    orientations: Track<Quat>,
    scales: Track<Vec3>,
    velocities: Track<Vec3>,
    accelerations: Track<Vec3>,
    /// These are in degrees a second.
    angular_velocities: Track<Vec3>,
}

impl PointInstancer {
    pub fn read(prim: &Prim, ignored: &mut Ignored) -> Result<Self, String> {
        let mut portion = Portion::Whole;
        for name in CACHED_ATTRIBUTES {
            if prim.is_long_cache(name)? {
                portion = prim.timeline().portion_of_cache();
            }
        }
        let frames = prim.timeline().selected_frames(portion);

        let read_ids = |name| Track::read(prim, name, frames, |time| prim.integers(name, time));
        let read_vectors =
            |name| Track::read(prim, name, frames, |time| prim.array(name, time, to_vector::<3, Vec3>));
        let to_quat = |[w, x, y, z]: [f64; 4]| DQuat::from_xyzw(x, y, z, w).as_quat();
        let read_quats = |name| Track::read(prim, name, frames, |time| prim.array(name, time, to_quat));

        let ids = read_ids("ids")?;
        let slots_by_id =
            ids.samples.values.iter().map(|ids| ids.iter().copied().zip(0..).collect()).collect();
        let invisible_ids = read_ids("invisibleIds")?.samples.map(FxHashSet::from_iter);
        let float_orientations = read_quats("orientationsf")?;
        let has_float_orientations =
            float_orientations.samples.values.iter().any(|sample| !sample.is_empty());
        let instancer = Self {
            portion,
            frames,
            ids,
            slots_by_id,
            invisible_ids,
            inactive_ids: prim.integer_list("inactiveIds").into_iter().collect(),
            proto_indices: Track::read(prim, "protoIndices", frames, |time| {
                prim.array("protoIndices", time, to_index)
            })?,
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
        instancer.warn_of_unaligned_rates(ignored);
        Ok(instancer)
    }

    fn vector_tracks(&self) -> [&Track<Vec3>; 5] {
        [&self.positions, &self.scales, &self.velocities, &self.accelerations, &self.angular_velocities]
    }

    fn check_magnitudes(&self) -> Result<(), String> {
        let limit = Vec3::splat(MAX_MAGNITUDE as f32);
        for track in self.vector_tracks() {
            ensure!(
                track.samples.values.iter().flatten().all(|vector| vector.abs().cmple(limit).all()),
                "a position, a scale or a velocity is not a number within ±{MAX_MAGNITUDE:e}"
            );
        }
        Ok(())
    }

    /// Names the first frame at which the arrays do not match, if there is one.
    fn warn_of_mismatched_arrays(&self, prim: &Prim, ignored: &mut Ignored) {
        for (time, index) in self.frames.times().zip(self.frames.iter()) {
            if let Some(name) = self.mismatched_array(time) {
                let frame = prim.timeline().first_frame + index as i32;
                ignored.leave_out(format!(
                    "all instances while `{name}` do not match `protoIndices`, as at frame {frame}"
                ));
                return;
            }
        }
    }

    /// Names each array of rates that some frame discards.
    fn warn_of_unaligned_rates(&self, ignored: &mut Ignored) {
        let mut warn_unless =
            |name: &str, rates: &Track<Vec3>, base: &str, counts_at: &dyn Fn(f64) -> bool| {
                if self.frames.times().any(|time| rates.is_sampled_at(time) && !counts_at(time)) {
                    ignored.leave_out(format!("`{name}` where they do not line up with `{base}`"));
                }
            };
        warn_unless("velocities", &self.velocities, "positions", &|time| self.velocities_at(time).is_some());
        warn_unless("accelerations", &self.accelerations, "velocities", &|time| {
            self.accelerations_at(time).is_some()
        });
        warn_unless("angularVelocities", &self.angular_velocities, "orientations", &|time| {
            self.angular_velocities_at(time).is_some()
        });
    }

    fn velocities_at(&self, frame_time: f64) -> Option<Rates<'_>> {
        self.positions.rates_from(&self.velocities, frame_time)
    }

    /// They count only where the velocities do too.
    fn accelerations_at(&self, frame_time: f64) -> Option<Rates<'_>> {
        self.velocities.rates_from(&self.accelerations, frame_time)
    }

    fn angular_velocities_at(&self, frame_time: f64) -> Option<Rates<'_>> {
        self.orientations.rates_from(&self.angular_velocities, frame_time)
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
            for &time in self.proto_indices.samples.times.iter().chain(&self.ids.samples.times) {
                instances.extend(self.active_instances(time).filter(|instance| seen.insert(*instance)));
            }
        } else {
            instances.extend(self.active_instances(self.proto_indices.samples.times[0]));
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
        Some(AnimatedTransform::of(InstanceMotion { instancer: Arc::clone(self), instance }))
    }

    /// Whether an attribute varies over time, or this instance has a velocity.
    fn may_change(&self, id: i64) -> bool {
        let slot = self.slot(id, 0.0).unwrap_or(0);
        let is_ever_nonzero = |rates: &Track<Vec3>| {
            let is_nonzero = rates.held(0.0).get(slot).is_some_and(|rate| *rate != Vec3::ZERO);
            rates.is_time_varying() || is_nonzero && rates.is_sampled_at(0.0)
        };
        is_ever_nonzero(&self.velocities)
            || is_ever_nonzero(&self.accelerations)
            || is_ever_nonzero(&self.angular_velocities)
            || self.proto_indices.is_time_varying()
            || self.ids.is_time_varying()
            || self.invisible_ids.is_time_varying()
            || self.positions.is_time_varying()
            || self.orientations.is_time_varying()
            || self.scales.is_time_varying()
    }

    /// The moment that stands for this one among the frames that were read.
    fn confine(&self, moment: Moment) -> Moment {
        if self.portion == Portion::Whole { moment } else { self.frames.confine(moment) }
    }

    /// `None` while the instance is invisible, which the moment's frame alone decides.
    fn transform_at(&self, instance: PointInstance, moment: Moment) -> Option<DAffine3> {
        let moment = self.confine(moment);
        let slot = self.visible_slot(instance, moment.frame_time)?;
        let velocities = self.velocities_at(moment.frame_time);
        let angular_velocities = self.angular_velocities_at(moment.frame_time);

        // With either kind of velocity, OpenUSD interpolates nothing.
        let is_held = velocities.is_some() || angular_velocities.is_some();
        let time = (!is_held).then_some(moment.time);
        let query = Query { id: instance.id, slot, frame_time: moment.frame_time, time };
        let mut position = self.element(&self.positions, query, Vec3::lerp)?;
        let mut orientation =
            normalized(self.element(&self.orientations, query, Quat::slerp).unwrap_or_default());
        let scale = self.element(&self.scales, query, Vec3::lerp).unwrap_or(Vec3::ONE);

        if let Some(Rates { values, start }) = velocities {
            let seconds = (moment.time - start) as f32;
            let accelerations = self.accelerations_at(moment.frame_time);
            let acceleration = accelerations.map_or(Vec3::ZERO, |rates| rates.values[slot]);
            position += (values[slot] + acceleration * seconds / 2.0) * seconds;
        }
        if let Some(Rates { values, start }) = angular_velocities {
            // The change from degrees to radians is a factor, so it can be applied to the scalar.
            let turn = values[slot].as_dvec3() * (moment.time - start).to_radians();
            orientation = DQuat::from_scaled_axis(turn) * orientation;
        }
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
        &self.slots_by_id[self.ids.samples.floor_index(time)]
    }

    /// Where an id is in the arrays at `time`.
    pub fn slot(&self, id: i64, time: f64) -> Option<usize> {
        let slots = self.slots_at(time);
        if slots.is_empty() { Some(id as usize) } else { slots.get(&id).copied() }
    }

    /// An instance's element, mixed from the samples around the query's time if the instance can be found in both, and
    /// otherwise held. `None` if it has no element at the query's frame.
    fn element<T: Copy>(&self, track: &Track<T>, query: Query, mix: fn(T, T, f32) -> T) -> Option<T> {
        let samples = &track.samples;
        let frame_sample = samples.floor_index(query.frame_time);
        let frame_elements = &samples.values[frame_sample];
        let held = *frame_elements.get(query.slot)?;
        let Some(time) = query.time else { return Some(held) };

        let bracket = samples.bracket(time);
        if bracket.weight == 0.0 && bracket.lower == frame_sample {
            return Some(held);
        }

        // Unless the ids vary with them, arrays of different lengths cannot be matched up.
        let element_in = |sample: usize| {
            let elements = &samples.values[sample];
            if !self.ids.is_time_varying() && elements.len() != frame_elements.len() {
                return None;
            }
            elements.get(self.slot(query.id, samples.times[sample])?).copied()
        };
        match (element_in(bracket.lower), element_in(bracket.upper)) {
            (Some(lower), Some(upper)) => Some(mix(lower, upper, bracket.weight as f32)),
            (lower, _) => Some(lower.unwrap_or(held)),
        }
    }
}

/// Which instance's element is wanted, and when.
#[derive(Clone, Copy)]
struct Query {
    id: i64,
    /// Its slot at the frame's time.
    slot: usize,
    frame_time: f64,
    /// The time to interpolate at. With `None`, the frame's sample is held.
    time: Option<f64>,
}

/// An orientation with the rounding of half precision taken out. One that is not finite becomes the identity.
fn normalized(orientation: Quat) -> DQuat {
    let orientation = orientation.as_dquat();
    if !orientation.is_finite() {
        DQuat::IDENTITY
    } else if (orientation.length() - 1.0).abs() < UNIT_LENGTH_TOLERANCE {
        orientation.normalize()
    } else {
        orientation
    }
}

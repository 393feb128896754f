//! Compiles a PointInstancer's samples. For each pose the host only chooses among them, once for all of its instances.

use super::{GrowingTables, append};
use crate::asset::Moment;
use crate::import::{ArrayChoice, PointInstancer, RateChoice};
use crate::layout::{Float4, InstanceArray, InstanceSlot, InstancerPose, Slice};
use bytemuck::Zeroable;
use glam::{Quat, Vec3};

/// Where each sample of each of an instancer's arrays is in the tables.
#[derive(Clone)]
pub(super) struct InstancerSlices {
    slots: Vec<Slice>,
    invisible: Vec<Slice>,
    prototypes: Vec<Slice>,
    orientations: Vec<Slice>,
    /// In the order of `InstancerSamples::vectors`.
    vectors: [Vec<Slice>; 5],
}

/// Adds ids with their slots, in the order that kernels search them.
fn append_slots(table: &mut Vec<InstanceSlot>, slots: impl Iterator<Item = (i64, usize)>) -> Slice {
    let slice = append(table, slots.map(|(id, slot)| InstanceSlot { id: id as u64, slot: slot as u64 }));
    table[slice.first as usize..].sort_unstable_by_key(|entry| entry.id);
    slice
}

fn append_samples<T: Copy, U>(table: &mut Vec<U>, samples: &[Vec<T>], convert: fn(T) -> U) -> Vec<Slice> {
    samples.iter().map(|sample| append(table, sample.iter().copied().map(convert))).collect()
}

fn sample_bytes<T>(samples: &[Vec<T>]) -> usize {
    samples.iter().map(|sample| size_of_val(&sample[..])).sum()
}

impl InstancerSlices {
    pub fn new(tables: &mut GrowingTables, instancer: &PointInstancer) -> Self {
        let samples = instancer.samples();
        let GrowingTables { slots, prototypes, vectors, quaternions, .. } = tables;
        let to_float4 = |quat: Quat| Float4 { xyz: quat.xyz(), w: quat.w };
        let of_ids = samples.slots.iter().map(|of_id| of_id.iter().map(|(&id, &slot)| (id, slot)));
        let invisible = samples.invisible_ids.iter().map(|ids| ids.iter().map(|&id| (id, 0)));
        Self {
            slots: of_ids.map(|list| append_slots(slots, list)).collect(),
            invisible: invisible.map(|list| append_slots(slots, list)).collect(),
            prototypes: append_samples(prototypes, samples.prototypes, u32::from),
            orientations: append_samples(quaternions, samples.orientations, to_float4),
            vectors: samples.vectors.map(|samples| append_samples(vectors, samples, Vec3::from)),
        }
    }

    /// The bytes that `new` would add to the tables.
    pub fn bytes_for(instancer: &PointInstancer) -> usize {
        let samples = instancer.samples();
        let listed: usize = samples.slots.iter().map(|of_id| of_id.len()).sum();
        let invisible: usize = samples.invisible_ids.iter().map(|ids| ids.len()).sum();
        (listed + invisible) * size_of::<InstanceSlot>()
            + sample_bytes(samples.prototypes)
            + sample_bytes(samples.orientations)
            + samples.vectors.into_iter().map(sample_bytes).sum::<usize>()
    }

    /// `instancer` must be the one that it was made of.
    pub fn pose(&self, instancer: &PointInstancer, moment: Moment) -> InstancerPose {
        let Some(choice) = instancer.choose_samples(moment) else { return InstancerPose::zeroed() };
        let [positions, scales, velocities, accelerations, angular_velocities] = &self.vectors;
        let rates = |samples: &[Slice], rate: Option<RateChoice>| {
            rate.map_or(Slice::zeroed(), |rate| samples[rate.sample])
        };
        InstancerPose {
            slots: self.slots[choice.slots],
            invisible: self.invisible[choice.invisible_ids],
            prototypes: self.prototypes[choice.prototypes],
            positions: self.array(positions, choice.positions),
            orientations: self.array(&self.orientations, choice.orientations),
            scales: self.array(scales, choice.scales),
            velocities: rates(velocities, choice.velocities),
            accelerations: rates(accelerations, choice.accelerations),
            angular_velocities: rates(angular_velocities, choice.angular_velocities),
            seconds_moving: choice.velocities.map_or(0.0, |rate| rate.seconds),
            seconds_turning: choice.angular_velocities.map_or(0.0, |rate| rate.seconds),
        }
    }

    fn array(&self, samples: &[Slice], choice: ArrayChoice) -> InstanceArray {
        let [[lower, lower_slots], [upper, upper_slots]] = [choice.lower, choice.upper].map(|side| {
            side.map_or([Slice::zeroed(); 2], |side| [samples[side.elements], self.slots[side.slots]])
        });
        let held = samples[choice.held];
        InstanceArray { held, lower, lower_slots, upper, upper_slots, weight: choice.weight }
    }
}

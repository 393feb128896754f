//! A PointInstancer's instances, each of which is followed through time by its id.

use super::prim::{Prim, cause, index, single};
use crate::asset::{AnimatedTransform, Moment};
use crate::error::ensure;
use crate::import::Ignored;
use crate::import::stage::Samples;
use glam::{DAffine3, DQuat, Quat, Vec3};
use openusd::sdf::Value;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

type Lists<T> = Samples<Vec<T>>;

pub struct Instancer {
    prototypes: Lists<u32>,
    ids: Lists<i64>,
    /// Beside `ids`: where each is in the lists.
    slots: Vec<FxHashMap<i64, usize>>,
    invisible: Samples<FxHashSet<i64>>,
    inactive: FxHashSet<i64>,
    positions: Lists<Vec3>,
    orientations: Lists<Quat>,
    scales: Lists<Vec3>,
    velocities: Lists<Vec3>,
    accelerations: Lists<Vec3>,
    /// Degrees a second.
    spins: Lists<Vec3>,
}

impl Instancer {
    pub fn read(prim: &Prim, ignored: &mut Ignored) -> Result<Arc<Self>, String> {
        let (id, vectors) = (|[own]: [f64; 1]| own as i64, |name| prim.arrays(name, single::<3, Vec3>));
        let turns = |name| prim.arrays(name, |[w, x, y, z]| DQuat::from_xyzw(x, y, z, w).as_quat());
        let (ids, hidden, precise) =
            (prim.arrays("ids", id)?, prim.arrays("invisibleIds", id)?, turns("orientationsf")?);
        let inactive = match prim
            .own
            .stage()
            .attribute(prim.path().clone())
            .get_metadata("inactiveIds")
            .map_err(cause)?
        {
            Some(Value::Int64ListOp(list)) => list.iter().copied().collect(),
            Some(Value::Int64Vec(list)) => list.into_iter().collect(),
            _ => FxHashSet::default(),
        };
        let own = Self {
            prototypes: prim.arrays("protoIndices", index)?,
            slots: ids.values.iter().map(|list| list.iter().copied().zip(0..).collect()).collect(),
            ids,
            invisible: Samples {
                values: hidden.values.into_iter().map(FxHashSet::from_iter).collect(),
                times: hidden.times,
            },
            inactive,
            positions: vectors("positions")?,
            orientations: if precise.values.iter().all(Vec::is_empty) {
                turns("orientations")?
            } else {
                precise
            },
            scales: vectors("scales")?,
            velocities: vectors("velocities")?,
            accelerations: vectors("accelerations")?,
            spins: vectors("angularVelocities")?,
        };
        let lists = [&own.positions, &own.scales, &own.velocities, &own.accelerations, &own.spins];
        ensure!(
            lists
                .iter()
                .flat_map(|lists| lists.values.iter().flatten())
                .all(|own| own.abs().cmple(Vec3::splat(1e15)).all()),
            "a position, a scale or a velocity is not a number within ±1e15"
        );
        let timeline = prim.clock.timeline;
        if let Some((name, frame)) = timeline
            .times()
            .zip(timeline.first_frame..)
            .find_map(|(time, frame)| Some((own.misfit(time)?, frame)))
        {
            ignored.insert(format!(
                "{} while its `{name}` do not match its `protoIndices`, as at frame {frame}",
                prim.path()
            ));
        }
        Ok(own.into())
    }

    /// A list that is not as long as the others. OpenUSD then has no instances either.
    fn misfit(&self, time: f64) -> Option<&'static str> {
        let count = self.prototypes.held(time).len();
        let lengths = [
            ("positions", self.positions.held(time).len()),
            ("orientations", self.orientations.held(time).len()),
            ("scales", self.scales.held(time).len()),
            ("ids", self.slots[self.ids.latest(time)].len()),
        ];
        let fits = |&(name, length): &(&str, usize)| {
            length == count || count == 0 || length == 0 && name != "positions"
        };
        lengths.into_iter().find(|own| !fits(own)).map(|own| own.0)
    }

    /// Each id with a prototype that it has at some time.
    pub fn instances(&self) -> Vec<(i64, u32)> {
        let (mut all, mut seen) = (Vec::new(), FxHashSet::default());
        let changes = self.prototypes.varies() || self.ids.varies();
        for &time in
            self.prototypes.times.iter().chain(&self.ids.times).take(if changes { usize::MAX } else { 1 })
        {
            let ids = self.ids.held(time);
            let listed = self
                .prototypes
                .held(time)
                .iter()
                .enumerate()
                .map(|(slot, &own)| (ids.get(slot).copied().unwrap_or(slot as i64), own));
            all.extend(
                listed.filter(|own| !self.inactive.contains(&own.0) && (!changes || seen.insert(*own))),
            );
        }
        all
    }

    fn slot(&self, id: i64, time: f64) -> Option<usize> {
        let slots = &self.slots[self.ids.latest(time)];
        if slots.is_empty() { Some(id as usize) } else { slots.get(&id).copied() }
    }

    /// Between the samples around the moment, if the instance can be found in both.
    fn blend<T: Copy>(
        &self,
        lists: &Lists<T>,
        id: i64,
        moment: Moment,
        mix: fn(T, T, f32) -> T,
    ) -> Option<T> {
        let (held, (ends, share)) = (lists.held(moment.frame_time), lists.around(moment.time));
        let own = *held.get(self.slot(id, moment.frame_time)?)?;
        let find = |sample: usize| {
            let (list, time) = (&lists.values[sample], lists.times[sample]);
            let comparable = lists.varies() && (self.ids.varies() || list.len() == held.len());
            list.get(self.slot(id, time).filter(|_| comparable)?).copied()
        };
        Some(
            find(ends[0])
                .zip(find(ends[1]).filter(|_| share > 0.0 || lists.latest(moment.frame_time) != ends[0]))
                .map_or(own, |(from, to)| mix(from, to, share as f32)),
        )
    }

    /// The frame's own sample, its rate of change if the file has that for the same time, and the seconds since.
    fn launched<T: Copy>(
        lists: &Lists<T>,
        rates: &Lists<Vec3>,
        slot: usize,
        moment: Moment,
    ) -> Option<(T, Vec3, f32)> {
        let (sample, held) = (lists.latest(moment.frame_time), rates.held(moment.frame_time));
        let since =
            if lists.varies() { lists.times[sample] } else { rates.times[rates.latest(moment.frame_time)] };
        let value = *lists.values[sample].get(slot).filter(|_| held.len() == lists.values[sample].len())?;
        Some((value, held[slot], (moment.time - since) as f32))
    }

    fn at(&self, (id, prototype): (i64, u32), moment: Moment) -> Option<DAffine3> {
        let slot = self
            .slot(id, moment.frame_time)
            .filter(|_| !self.invisible.held(moment.frame_time).contains(&id))?;
        self.prototypes
            .held(moment.frame_time)
            .get(slot)
            .filter(|&&own| own == prototype && self.misfit(moment.frame_time).is_none())?;
        let position = match Self::launched(&self.positions, &self.velocities, slot, moment) {
            Some((start, velocity, seconds)) => {
                let pull = self.accelerations.held(moment.frame_time).get(slot).copied().unwrap_or_default();
                start + (velocity + pull * seconds / 2.0) * seconds
            }
            None => self.blend(&self.positions, id, moment, Vec3::lerp)?,
        };
        let rotation = match Self::launched(&self.orientations, &self.spins, slot, moment) {
            Some((start, spin, seconds)) => Quat::from_scaled_axis(spin * seconds.to_radians()) * start,
            None => self.blend(&self.orientations, id, moment, Quat::slerp).unwrap_or_default(),
        };
        // Halves leave a rotation a little off unit length. One that is far off distorts its instance, as in OpenUSD.
        let rotation = Some(rotation.as_dquat()).filter(|own| own.is_finite()).unwrap_or_default();
        let rotation = if (rotation.length() - 1.0).abs() < 2e-3 { rotation.normalize() } else { rotation };
        let scale = self.blend(&self.scales, id, moment, Vec3::lerp).unwrap_or(Vec3::ONE);
        Some(DAffine3::from_scale_rotation_translation(scale.as_dvec3(), rotation, position.as_dvec3()))
    }

    /// `None` if it is never shown.
    pub fn route(self: &Arc<Self>, instance: (i64, u32)) -> Option<AnimatedTransform> {
        let has_rates = [&self.velocities, &self.spins].iter().any(|rates| {
            rates.varies()
                || rates.values[0]
                    .get(self.slot(instance.0, 0.0).unwrap_or(0))
                    .is_some_and(|rate| *rate != Vec3::ZERO)
        });
        let lists = [
            self.prototypes.varies(),
            self.ids.varies(),
            self.invisible.varies(),
            self.positions.varies(),
            self.orientations.varies(),
            self.scales.varies(),
        ];
        if !has_rates && !lists.contains(&true) {
            return self.at(instance, 0.0.into()).map(AnimatedTransform::Fixed);
        }
        let instancer = Arc::clone(self);
        Some(AnimatedTransform::moving(move |moment| instancer.at(instance, moment)))
    }
}

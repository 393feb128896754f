//! One physical wind: its mean flow over time, its gusts, and how plants answer it.

use super::{check_direction, spectrum};
use crate::layout;
use crate::scene::Curve;
use crate::scene::shot::keys::{self, ShotWind, Triple};
use crate::scene::shot::{Clock, Keyframes};
use glam::{DMat3, DVec3};
use std::f64::consts::TAU;
use std::sync::Arc;

const DEFAULT_TURBULENCE: f64 = 0.3;
/// Metres.
const DEFAULT_GUST_SIZE: f64 = 8.0;
const DEFAULT_DAMPING: f64 = 0.15;
const DEFAULT_FLUTTER: f64 = 0.5;
/// The panels of Simpson's rule between two keyframes.
const DRIFT_PANELS: u32 = 8;

/// A physical wind. Lengths are in metres.
#[derive(Clone)]
pub struct WindField {
    speed: Arc<Curve>,
    /// The radians from +X towards +Z.
    heading: Arc<Curve>,
    pub turbulence: f64,
    gust_size: f64,
    pub stiffness: f64,
    pub damping: f64,
    pub flutter: f64,
    waves: Arc<[spectrum::Wave]>,
}

fn heading_of(direction: Triple) -> f64 {
    let direction = DVec3::from(direction);
    direction.z.atan2(direction.x)
}

/// The rotation that takes +X to a heading.
fn turn_to(heading: f64) -> DMat3 {
    DMat3::from_rotation_y(-heading)
}

impl WindField {
    pub(in crate::scene) fn of_shot(keys: &ShotWind, clock: Clock) -> Result<Self, String> {
        check_direction(keys.direction)?;
        keys.key.iter().try_for_each(|key| check_direction(key.direction))?;
        let keyframes = Keyframes::new(&keys.key, |key| key.frame, clock)?;
        let speed =
            keyframes.scalar_curve(|key| key.speed.map(|speed| speed.0), keys.speed.map(|speed| speed.0));

        // Each heading is within half a turn of the one before.
        let last_heading = std::cell::Cell::new(0.0);
        let unwrapped = |direction: Triple| {
            let heading = heading_of(direction);
            last_heading.set(heading + TAU * ((last_heading.get() - heading) / TAU).round());
            last_heading.get()
        };
        let heading =
            keyframes.scalar_curve(|key| key.direction.map(unwrapped), keys.direction.map(heading_of));
        Ok(Self {
            speed: speed.unwrap_or(Curve::constant_scalar(0.0)).into(),
            heading: heading.unwrap_or(Curve::constant_scalar(0.0)).into(),
            turbulence: keys.turbulence.map_or(DEFAULT_TURBULENCE, |share| share.0),
            gust_size: keys.gust_size.map_or(DEFAULT_GUST_SIZE, |metres| metres.0),
            stiffness: keys.stiffness.map_or(1.0, |factor| factor.0),
            damping: keys.damping.map_or(DEFAULT_DAMPING, |ratio| ratio.0),
            flutter: keys.flutter.map_or(DEFAULT_FLUTTER, |share| share.0),
            waves: spectrum::waves(keys.seed.unwrap_or_default()).into(),
        })
    }

    /// The same wind, but for what an entry's own keys give.
    pub(super) fn with_keys(&self, keys: &keys::Wind) -> Self {
        let own_or = |own: Option<f64>, shared: &Arc<Curve>| {
            own.map_or_else(|| shared.clone(), |value| Curve::constant_scalar(value).into())
        };
        Self {
            speed: own_or(keys.speed.map(|speed| speed.0), &self.speed),
            heading: own_or(keys.direction.map(heading_of), &self.heading),
            turbulence: keys.turbulence.map_or(self.turbulence, |share| share.0),
            gust_size: keys.gust_size.map_or(self.gust_size, |metres| metres.0),
            stiffness: keys.stiffness.map_or(self.stiffness, |factor| factor.0),
            damping: keys.damping.map_or(self.damping, |ratio| ratio.0),
            flutter: keys.flutter.map_or(self.flutter, |share| share.0),
            waves: self.waves.clone(),
        }
    }

    /// The same wind, blowing along +X at one speed for ever.
    pub fn steady(&self, speed: f64) -> Self {
        let speed = Curve::constant_scalar(speed).into();
        Self { speed, heading: Curve::constant_scalar(0.0).into(), ..self.clone() }
    }

    /// The greatest mean speed that it ever has.
    pub fn top_speed(&self) -> f64 {
        self.speed.keyframe_values().map(|speed| speed.x).fold(0.0, f64::max)
    }

    fn velocity(&self, time: f64) -> DVec3 {
        turn_to(self.heading.scalar_at(time)).x_axis * self.speed.scalar_at(time)
    }

    /// How far the air has moved between time zero and this time.
    pub fn drift(&self, time: f64) -> DVec3 {
        let (start, end) = (time.min(0.0), time.max(0.0));
        let keyed = self.speed.keyframe_times().chain(self.heading.keyframe_times());
        let mut times: Vec<f64> =
            keyed.filter(|&keyed| start < keyed && keyed < end).chain([start, end]).collect();
        times.sort_by(f64::total_cmp);
        times.dedup();

        let mut sum = DVec3::ZERO;
        for interval in times.windows(2) {
            let width = (interval[1] - interval[0]) / f64::from(DRIFT_PANELS);
            for panel in 0..DRIFT_PANELS {
                let at = |share: f64| self.velocity(interval[0] + (f64::from(panel) + share) * width);
                sum += (at(0.0) + 4.0 * at(0.5) + at(1.0)) * (width / 6.0);
            }
        }
        sum * time.signum()
    }

    /// The wind at a time as kernels take it, for positions that are relative to `origin`.
    pub fn at(&self, time: f64, origin: DVec3) -> layout::WindField {
        let velocity = self.velocity(time);
        let origin_in_air = origin - self.drift(time);
        // The waves keep their first bearing, since turning them would sweep them over distant plants.
        let bearing = turn_to(self.heading.scalar_at(0.0));
        let gusts = turn_to(self.heading.scalar_at(time)) * (self.turbulence * velocity.length());
        let waves = std::array::from_fn(|index| {
            let wave = self.waves[index];
            let wave_number = bearing * wave.wave_number / self.gust_size;
            layout::GustWave {
                wave_number: wave_number.as_vec3(),
                phase: (wave.phase + wave_number.dot(origin_in_air)).rem_euclid(1.0) as f32,
                sine: (gusts * wave.sine).as_vec3(),
                frequency: wave_number.dot(velocity) as f32,
                cosine: (gusts * wave.cosine).as_vec3(),
                unused: 0,
            }
        });
        layout::WindField {
            waves,
            velocity: velocity.as_vec3(),
            turbulence: self.turbulence as f32,
            gust_size: self.gust_size as f32,
            stiffening: self.stiffness.sqrt() as f32,
            damping: self.damping as f32,
            flutter: self.flutter as f32,
        }
    }
}

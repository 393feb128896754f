//! Smooth curves through keys, and the tracks that keyed cameras and lights follow.

use super::Mount;
use glam::{DAffine3, DVec3};

/// A cubic through its keys that never overshoots them (Fritsch and Carlson, 1980), so equal keys hold
/// still. It stays at the first key before that, and at the last one after.
#[derive(Clone, Debug)]
pub struct Curve(Vec<(f64, DVec3)>);

impl Curve {
    pub fn constant(value: DVec3) -> Self {
        Self(vec![(0.0, value)])
    }

    /// The times must rise. With no keys it is `otherwise`, if there is that.
    pub fn through(keys: impl Iterator<Item = (f64, DVec3)>, otherwise: Option<DVec3>) -> Option<Self> {
        let keys: Vec<_> = keys.collect();
        if keys.is_empty() { otherwise.map(Self::constant) } else { Some(Self(keys)) }
    }

    pub fn is_constant(&self) -> bool {
        self.0.len() == 1
    }

    pub fn times(&self) -> impl Iterator<Item = f64> {
        self.0.iter().map(|key| key.0)
    }

    fn slope(&self, key: usize) -> DVec3 {
        let chord =
            |from: usize, to: usize| (self.0[to].1 - self.0[from].1) / (self.0[to].0 - self.0[from].0);
        let (before, after) = (key.saturating_sub(1), (key + 1).min(self.0.len() - 1));
        if before == key || after == key {
            return chord(before, after);
        }
        let (arriving, leaving) = (chord(before, key), chord(key, after));
        let limit = 3.0 * arriving.abs().min(leaving.abs());
        DVec3::select(
            (arriving * leaving).cmpgt(DVec3::ZERO),
            chord(before, after).clamp(-limit, limit),
            DVec3::ZERO,
        )
    }

    pub fn at(&self, time: f64) -> DVec3 {
        let next = self.0.partition_point(|key| key.0 <= time);
        if next == 0 || next == self.0.len() {
            return self.0[next.saturating_sub(1)].1;
        }
        let ((start, from), (end, to)) = (self.0[next - 1], self.0[next]);
        let s = (time - start) / (end - start);
        from + (to - from) * (s * s * (3.0 - 2.0 * s))
            + (self.slope(next - 1) * (1.0 - s) - self.slope(next) * s) * ((end - start) * s * (1.0 - s))
    }
}

#[derive(Clone, Debug)]
pub struct Track {
    pub position: Curve,
    /// A point to look at, or else a direction.
    pub aim: Curve,
    pub aims_at_point: bool,
    pub up: Curve,
}

impl Track {
    pub fn forward(&self, time: f64) -> DVec3 {
        self.aim.at(time) - if self.aims_at_point { self.position.at(time) } else { DVec3::ZERO }
    }

    pub fn at(&self, time: f64) -> DAffine3 {
        Mount::facing(self.position.at(time), self.forward(time), self.up.at(time))
    }

    /// Whether it faces some way at every key.
    pub fn is_aimed(&self) -> bool {
        self.position.times().chain(self.aim.times()).all(|time| self.forward(time) != DVec3::ZERO)
    }

    pub fn mount(self) -> Mount {
        if [&self.position, &self.aim, &self.up].into_iter().all(Curve::is_constant) {
            Mount::Fixed(self.at(0.0))
        } else {
            Mount::Keyed(self.into())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_curve_keeps_a_steady_speed_rounds_a_circle_and_holds_between_equal_keys() {
        let through = |times: &[f64], of: fn(f64) -> DVec3| {
            Curve::through(times.iter().map(|&t| (t, of(t))), None).unwrap()
        };
        assert!(through(&[0.0, 1.0, 5.0], |t| DVec3::X * t).at(1.7).abs_diff_eq(DVec3::X * 1.7, 1e-12));
        let eighths: Vec<f64> = (0..9).map(|i| f64::from(i) * std::f64::consts::FRAC_PI_4).collect();
        // A straight line would be 8% short.
        assert!(
            (through(&eighths, |t| DVec3::new(t.cos(), t.sin(), 0.0)).at(2.0).length() - 1.0).abs() < 0.01
        );
        let hold = through(&[0.0, 1.0, 2.0, 3.0], |t| DVec3::splat(t.min(1.0) + (t - 2.0).max(0.0)));
        assert_eq!([hold.at(-1.0), hold.at(1.3), hold.at(9.0)], [0.0, 1.0, 2.0].map(DVec3::splat));
    }
}

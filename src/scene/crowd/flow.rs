//! Curves that a scatter's copies flow along. Agents share the tracks of a few *lanes* side by side.

use super::path::{Waypoint, smooth_points};
use crate::error::ensure;
use glam::{DVec2, DVec3};

/// The lanes across a flow's width.
const LANES: usize = 64;
/// The points of a lane from one of its curve's points to the next.
const STEPS: usize = 8;
/// The most points in all of a scatter's curves.
const MAX_POINTS: usize = 4096;
/// A closed lane goes on for this many points before and after its lap, for the feet that are planted there.
const OVERRUN: usize = 2 * STEPS;

/// Waypoints at these places, whose times are the distances along them.
fn by_distance(points: impl Iterator<Item = DVec3>) -> Vec<Waypoint> {
    let mut waypoints: Vec<Waypoint> = Vec::new();
    for position in points {
        let time = waypoints.last().map_or(0.0, |last| last.time + last.position.distance(position));
        waypoints.push(Waypoint { time, position, rotation: None });
    }
    waypoints
}

/// One smooth curve.
struct Curve {
    /// A closed curve's start `OVERRUN` points before its lap, and end as many after.
    points: Vec<DVec3>,
    is_closed: bool,
}

impl Curve {
    fn through(mut points: Vec<DVec3>) -> Result<Self, String> {
        points.dedup();
        ensure!(points.len() >= 2, "each of its `curves` needs two different points");
        let is_closed = points.first() == points.last();
        if !is_closed {
            return Ok(Self { points: smooth_points(&by_distance(points.into_iter()), STEPS), is_closed });
        }

        // One more point at each end gives the overrun the slopes that it has within the lap.
        let lap = &points[1..];
        let more = OVERRUN / STEPS + 1;
        let around = lap.iter().copied().cycle().skip(more * lap.len() - more + lap.len() - 1);
        let smooth = smooth_points(&by_distance(around.take(points.len() + 2 * more)), STEPS);
        Ok(Self { points: smooth[STEPS..smooth.len() - STEPS].to_vec(), is_closed })
    }

    /// Its points, moved sideways. The lap starts at time zero, and ends at the time that is returned too.
    fn lane(&self, offset: f64) -> (Vec<Waypoint>, f64) {
        let last = self.points.len() - 1;
        let beside = |index: usize| {
            let way = self.points[(index + 1).min(last)] - self.points[index.saturating_sub(1)];
            self.points[index] + way.cross(DVec3::Y).normalize_or_zero() * offset
        };
        let mut waypoints = by_distance((0..=last).map(beside));
        let overrun = if self.is_closed { OVERRUN } else { 0 };
        let start = waypoints[overrun].time;
        let length = waypoints[last - overrun].time - start;
        waypoints.iter_mut().for_each(|waypoint| waypoint.time -= start);
        waypoints.dedup_by_key(|waypoint| waypoint.time);
        (waypoints, length)
    }
}

/// One of a flow's lanes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Lane {
    curve: usize,
    number: usize,
}

/// A scatter's curves.
pub struct Flow {
    curves: Vec<Curve>,
    /// The length of each curve, with all those before it.
    ends: Vec<f64>,
    width: f64,
}

impl Flow {
    /// A curve whose last point is its first is closed.
    pub fn new(curves: Vec<Vec<DVec3>>, width: f64) -> Result<Self, String> {
        ensure!(!curves.is_empty(), "its list of `curves` is empty");
        let count: usize = curves.iter().map(Vec::len).sum();
        ensure!(count <= MAX_POINTS, "its `curves` have {count} points, and the limit is {MAX_POINTS}");
        let curves: Vec<Curve> = curves.into_iter().map(Curve::through).collect::<Result<_, _>>()?;
        let mut total = 0.0;
        let end_of = |curve: &Curve| {
            total += curve.lane(0.0).1;
            total
        };
        Ok(Self { ends: curves.iter().map(end_of).collect(), curves, width })
    }

    /// The lane that two random numbers choose, and the share of its length at which the agent starts.
    pub fn choose(&self, random: DVec2) -> (Lane, f64) {
        let distance = random.x * self.ends[self.ends.len() - 1];
        let curve = self.ends.partition_point(|&end| end <= distance).min(self.ends.len() - 1);
        let start = self.ends[..curve].last().copied().unwrap_or(0.0);
        let number = if self.width > 0.0 { (random.y * LANES as f64) as usize } else { 0 };
        (Lane { curve, number }, (distance - start) / (self.ends[curve] - start))
    }

    /// A lane's waypoints at a pace, and the seconds of one lap.
    pub fn waypoints(&self, lane: Lane, pace: f64) -> (Vec<Waypoint>, f64) {
        let offset = self.width * ((lane.number as f64 + 0.5) / LANES as f64 - 0.5);
        let (mut waypoints, length) = self.curves[lane.curve].lane(offset);
        waypoints.iter_mut().for_each(|waypoint| waypoint.time /= pace);
        (waypoints, length / pace)
    }
}

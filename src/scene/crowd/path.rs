//! Turns an agent's waypoints into the keys of its track: a smooth path, the way that it faces, and the steps that it takes.

use super::Gaits;
use crate::layout::{Float4, GaitChange, TrackKey};
use glam::{DQuat, DVec3};
use std::f64::consts::{PI, TAU};

/// A cubic does not overshoot if the speed at each end is at most this many times that along its chord.
const MAX_SPEED_RATIO: f64 = 3.0;
/// A stretch gets a key for each turn of this many radians, but no more than one in this many seconds.
const TURN_PER_KEY: f64 = 8.0 * PI / 180.0;
const SHORTEST_PIECE: f64 = 0.1;
/// An agent that faces along its path turns by no more than this many radians a second.
const FASTEST_TURN: f64 = TAU;
/// One that has stood for longer turns to its new way in these last seconds.
const SECONDS_TO_SET_OFF: f64 = 0.5;
/// One that covers less than this share of its height in a second may only be jostled. It turns once it has gone that far.
const CREEP: f64 = 0.05;
/// A key at the end of a crossfade is within it, even if it rounds to this share of it later.
const FADE_ROUNDING: f64 = 1e-9;
/// The points and the weights of Gauss–Legendre quadrature over the unit interval.
const QUADRATURE: [(f64, f64); 3] =
    [(0.112_701_665_379_258_3, 5.0 / 18.0), (0.5, 8.0 / 18.0), (0.887_298_334_620_741_7, 5.0 / 18.0)];

/// Where an agent is at one time.
#[derive(Clone, Copy)]
pub struct Waypoint {
    pub time: f64,
    pub position: DVec3,
    /// Its rotation, unless it faces along its path.
    pub rotation: Option<DQuat>,
}

/// A point of the smooth path.
#[derive(Clone, Copy)]
struct Knot {
    time: f64,
    position: DVec3,
    velocity: DVec3,
}

impl Knot {
    /// The point at a time on the cubic Hermite spline from here to the next knot.
    fn toward(&self, next: &Self, time: f64) -> Self {
        let duration = next.time - self.time;
        let t = (time - self.time) / duration;
        let chord = (next.position - self.position) / duration;
        let square_term = 3.0 * chord - 2.0 * self.velocity - next.velocity;
        let cube_term = self.velocity + next.velocity - 2.0 * chord;
        Self {
            time,
            position: self.position + (self.velocity + (square_term + cube_term * t) * t) * (t * duration),
            velocity: self.velocity + (2.0 * square_term + 3.0 * cube_term * t) * t,
        }
    }

    /// The mean velocity on the way to another.
    fn chord(&self, next: &Self) -> DVec3 {
        (next.position - self.position) / (next.time - self.time)
    }
}

/// A knot at each waypoint, with the velocity of the parabola through its neighbours. It is slowed where it would overshoot,
/// so an agent stays put between two equal waypoints.
fn knots_at(waypoints: &[Waypoint]) -> Vec<Knot> {
    let still = |point: &Waypoint| Knot { time: point.time, position: point.position, velocity: DVec3::ZERO };
    let mut knots = Vec::from_iter(waypoints.iter().map(still));
    let last = knots.len() - 1;
    for index in 1..last {
        let [before, own, after] = [knots[index - 1], knots[index], knots[index + 1]];
        let arriving = before.chord(&own);
        let leaving = own.chord(&after);
        let velocity = arriving.lerp(leaving, (own.time - before.time) / (after.time - before.time));
        let fastest = MAX_SPEED_RATIO * arriving.length().min(leaving.length());
        knots[index].velocity = if fastest > 0.0 { velocity.clamp_length_max(fastest) } else { DVec3::ZERO };
    }
    if last > 0 {
        for (end, inner) in [(0, 1), (last, last - 1)] {
            let chord = knots[end].chord(&knots[inner]);
            let velocity = if last == 1 { chord } else { 2.0 * chord - knots[inner].velocity };
            knots[end].velocity = if velocity.dot(chord) > 0.0 { velocity } else { DVec3::ZERO };
        }
    }
    knots
}

/// Points of the smooth path through waypoints: those themselves, and `steps` less one between each two.
pub fn smooth_points(waypoints: &[Waypoint], steps: usize) -> Vec<DVec3> {
    let knots = knots_at(waypoints);
    let mut points = Vec::new();
    for pair in knots.windows(2) {
        let time = |step: usize| pair[0].time + (pair[1].time - pair[0].time) * step as f64 / steps as f64;
        points.extend((0..steps).map(|step| pair[0].toward(&pair[1], time(step)).position));
    }
    points.extend(knots.last().map(|knot| knot.position));
    points
}

/// What an agent's keys follow from, beside its waypoints.
pub struct PathStyle<'a> {
    pub gaits: &'a Gaits,
    /// There is at least one.
    pub changes: &'a [GaitChange],
    pub scale: DVec3,
    /// How far it pitches with a path that climbs or falls, from 0 to 1.
    pub pitch: f64,
}

impl PathStyle<'_> {
    fn change_at(&self, time: f64) -> usize {
        self.changes[1..].partition_point(|change| change.time <= time)
    }

    /// The ground that one step cycle covers at a time, in the agent's own frame. It is zero while it only stands.
    fn stride(&self, time: f64) -> DVec3 {
        let of_change =
            |index: usize| self.gaits.records[self.changes[index].gait as usize].stride.as_dvec3();
        let latest = self.change_at(time);
        let change = self.changes[latest];
        let t = (time - change.time) / f64::from(change.fade);
        let to = of_change(latest);
        let from = if latest > 0 && t <= 1.0 + FADE_ROUNDING { of_change(latest - 1) } else { to };
        let stride = match (from == DVec3::ZERO, to == DVec3::ZERO) {
            (true, _) => to,
            (_, true) => from,
            _ if from == to => to,
            _ => from.lerp(to, t * t * (3.0 - 2.0 * t)),
        };
        stride * self.scale
    }

    /// The step cycles that the agent walks in a second. They follow its way as seen from above.
    fn cycle_rate(&self, knot: &Knot) -> f64 {
        let stride = self.stride(knot.time).length();
        if stride > 0.0 { knot.velocity.with_y(0.0).length() / stride } else { 0.0 }
    }

    /// The times between two knots that need keys of their own, in order. `told_turn` is the angle between their rotations.
    fn times_between(&self, from: &Knot, to: &Knot, told_turn: f64) -> Vec<f64> {
        let duration = to.time - from.time;
        let mut times = Vec::new();
        if from.position == to.position {
            times.push(to.time - SECONDS_TO_SET_OFF);
        }
        if duration > SHORTEST_PIECE {
            let way = |share: f64| from.toward(to, from.time + duration * share).velocity.try_normalize();
            let ways = Vec::from_iter([0.01, 0.25, 0.5, 0.75, 0.99].into_iter().filter_map(way));
            let turn: f64 = ways.windows(2).map(|pair| pair[0].angle_between(pair[1])).sum();
            let pieces = (turn.max(told_turn) / TURN_PER_KEY).min(duration / SHORTEST_PIECE).ceil();
            times.extend((1..pieces as u32).map(|piece| from.time + duration * f64::from(piece) / pieces));
        }

        // The stride changes throughout a crossfade from one gait that travels to another, and ends with one that stops.
        let latest = self.change_at(from.time);
        let change = self.changes[latest];
        if latest > 0 && self.gaits.travels(self.changes[latest - 1].gait) {
            let shares: &[f64] = if self.gaits.travels(change.gait) { &[0.5, 1.0] } else { &[1.0] };
            times.extend(shares.iter().map(|share| change.time + share * f64::from(change.fade)));
        }

        let margin = SHORTEST_PIECE / 4.0;
        times.retain(|&time| time > from.time + margin && time < to.time - margin);
        times.sort_by(f64::total_cmp);
        times.dedup_by(|later, earlier| *later - *earlier < margin);
        times
    }

    /// The way that the agent goes at each knot. While it stands, that is the way that it last went, or will first go.
    fn ways(&self, knots: &[Knot]) -> Vec<Option<DVec3>> {
        let creep = CREEP * self.gaits.height * self.scale.y.abs();
        let is_clear = |way: &DVec3| way.with_y(0.0).length() > creep;
        let mut ways = Vec::with_capacity(knots.len());
        let mut latest = None;
        let mut turned_at = knots[0].position;
        for (index, knot) in knots.iter().enumerate() {
            let leaving = knots.get(index + 1).map(|next| knot.chord(next));
            let candidates = [Some(knot.velocity), leaving, Some(knot.position - turned_at)];
            if let Some(way) = candidates.into_iter().flatten().find(is_clear) {
                latest = Some(way);
                turned_at = knot.position;
            }
            ways.push(latest);
        }
        let first = ways.iter().find_map(|&way| way);
        ways.iter().map(|way| way.or(first)).collect()
    }

    /// The rotation at each knot of an agent that faces along its path.
    fn facing_along(&self, knots: &[Knot]) -> Vec<DQuat> {
        let heading_of = |way: DVec3| way.x.atan2(way.z);
        let ways = self.ways(knots);
        let mut forward = self.gaits.forward * self.scale;
        let mut headings: Vec<f64> = Vec::with_capacity(knots.len());
        for (knot, way) in knots.iter().zip(&ways) {
            // The model is turned from the way that its gait goes, by the shortest way from the last knot.
            forward = self.stride(knot.time).try_normalize().unwrap_or(forward);
            let heading = way.map_or(0.0, |way| heading_of(way) - heading_of(forward));
            let last = headings.last().copied().unwrap_or(heading);
            headings.push(last + (heading - last + PI).rem_euclid(TAU) - PI);
        }

        // A sudden turn is spread evenly before and after its time.
        let lagging = limit_turns(knots.iter().zip(&headings));
        let leading = limit_turns(knots.iter().zip(&headings).rev());
        let headings = lagging.iter().zip(leading.iter().rev()).map(|(a, b)| a.midpoint(*b));
        let rotation = |(heading, way): (f64, &Option<DVec3>)| {
            let climb = way.map(|way| DQuat::from_rotation_arc(way.with_y(0.0).normalize(), way.normalize()));
            DQuat::IDENTITY.slerp(climb.unwrap_or_default(), self.pitch) * DQuat::from_rotation_y(heading)
        };
        headings.zip(&ways).map(rotation).collect()
    }
}

/// Follows the headings of knots in the order given, no faster than `FASTEST_TURN`.
fn limit_turns<'a>(wanted: impl Iterator<Item = (&'a Knot, &'a f64)>) -> Vec<f64> {
    let mut last: Option<(f64, f64)> = None;
    let follow = |(knot, &wanted): (&Knot, &f64)| {
        let (time, heading) = last.unwrap_or((knot.time, wanted));
        let most = FASTEST_TURN * (knot.time - time).abs();
        last.insert((knot.time, heading + (wanted - heading).clamp(-most, most))).1
    };
    wanted.map(follow).collect()
}

/// The keys of a track through at least one waypoint. Their times must rise.
pub fn track_keys(waypoints: &[Waypoint], style: &PathStyle) -> Vec<TrackKey> {
    // Add knots between the waypoints, and note which of all the knots those are.
    let corners = knots_at(waypoints);
    let mut knots = vec![corners[0]];
    let mut places = vec![0];
    for (pair, points) in corners.windows(2).zip(waypoints.windows(2)) {
        let told_turn = points[0].rotation.zip(points[1].rotation).map_or(0.0, |(a, b)| a.angle_between(b));
        let times = style.times_between(&pair[0], &pair[1], told_turn);
        knots.extend(times.into_iter().map(|time| pair[0].toward(&pair[1], time)));
        places.push(knots.len());
        knots.push(pair[1]);
    }

    // Next to a waypoint that has a rotation, the agent turns evenly.
    let mut rotations = style.facing_along(&knots);
    for (&place, waypoint) in places.iter().zip(waypoints) {
        rotations[place] = waypoint.rotation.unwrap_or(rotations[place]);
    }
    for (ends, points) in places.windows(2).zip(waypoints.windows(2)) {
        if points.iter().any(|point| point.rotation.is_some()) {
            for place in ends[0] + 1..ends[1] {
                let t = (knots[place].time - points[0].time) / (points[1].time - points[0].time);
                rotations[place] = rotations[ends[0]].slerp(rotations[ends[1]], t);
            }
        }
    }

    let mut cycles = 0.0;
    let mut keys = Vec::with_capacity(knots.len());
    for (index, (knot, rotation)) in knots.iter().zip(rotations).enumerate() {
        if let Some(before) = knots[..index].last() {
            let duration = knot.time - before.time;
            let rate_at = |share: f64| style.cycle_rate(&before.toward(knot, before.time + duration * share));
            cycles +=
                duration * QUADRATURE.iter().map(|&(share, weight)| weight * rate_at(share)).sum::<f64>();
        }
        keys.push(TrackKey {
            time: knot.time,
            position: knot.position.as_vec3(),
            velocity: knot.velocity.as_vec3(),
            rotation: Float4 { xyz: rotation.xyz().as_vec3(), w: rotation.w as f32 },
            cycles: cycles as f32,
            cycle_rate: style.cycle_rate(knot) as f32,
        });
    }
    keys
}

//! Blend shapes with their in-betweens, as morph targets, and the weight at which a target is stored.

use super::deforming::{Source, Target};
use crate::asset::{Channel, Interpolation, Mesh, Property, Rig};
use crate::error::ensure;
use glam::{FloatExt, Vec3, Vec4};
use rustc_hash::FxHashMap;

/// A target that stretches an edge by more than this is stored partly applied, so that a cage can
/// get hold of faces which it pulls out of nothing.
const OPENING_STRETCH: f32 = 3.0;
/// How far through its range. Half way, a target that turns a face over would flatten it.
const OPENING: f32 = 0.6;

/// Times and weights, with straight lines between.
pub type Curve = Vec<(f32, f32)>;

pub struct BlendShape {
    /// Each weight that has a shape, with the shifts of the points that it moves.
    pub stops: Vec<(f32, Target)>,
    pub rest: f32,
    /// One for each clip; empty where it rests.
    pub curves: Vec<Curve>,
}

fn opens_faces(mesh: &Mesh, target: &Target, weight: f32) -> bool {
    let mut shifts = vec![Vec3::ZERO; mesh.positions.len()];
    target.iter().for_each(|&(vertex, [shift, _])| shifts[vertex as usize] = shift * weight);
    mesh.triangles.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]).any(|ends| {
        let [from, to] = ends.map(|end| end as usize);
        shifts[from].distance(shifts[to])
            > OPENING_STRETCH * mesh.positions[from].distance(mesh.positions[to])
    })
}

fn apply(mesh: &mut Mesh, target: &Target, weight: f32) {
    for &(vertex, shifts) in target {
        for (values, shift) in [&mut mesh.positions, &mut mesh.normals].into_iter().zip(shifts) {
            values.get_mut(vertex as usize).into_iter().for_each(|value| *value += shift * weight);
        }
    }
}

/// Brings the mesh from the target's resting weight to the one that it is stored at, and returns that.
pub fn store(mesh: &mut Mesh, target: &Target, rest: f32, [low, high]: [f32; 2]) -> f32 {
    let stored = if opens_faces(mesh, target, high - low) { low.lerp(high, OPENING) } else { rest };
    apply(mesh, target, stored - rest);
    stored
}

/// How much of the shape at `stop` shows at a weight. Past the outer stops, their slopes go on.
fn share(stops: &[f32], stop: f32, weight: f32) -> f32 {
    let upper = stops.partition_point(|&own| own < weight).clamp(1, stops.len() - 1);
    let (low, high) = (stops[upper - 1], stops[upper]);
    f32::from(low == stop).lerp(f32::from(high == stop), (weight - low) / (high - low))
}

/// With a key wherever it crosses a stop, since the shares bend there.
fn with_crossings(curve: &Curve, stops: &[f32]) -> Curve {
    let mut keys = curve.clone();
    for pair in curve.windows(2) {
        let ((start, from), (end, to)) = (pair[0], pair[1]);
        let crossed = stops[1..stops.len() - 1].iter().filter(|&&stop| (from - stop) * (to - stop) < 0.0);
        keys.extend(crossed.map(|&stop| (start.lerp(end, (stop - from) / (to - from)), stop)));
    }
    keys.sort_by(|a, b| a.0.total_cmp(&b.0));
    keys
}

impl BlendShape {
    /// Gives the rig the stops that move, and applies the others. `points` has each vertex's point.
    pub fn add_to(self, source: &mut Source, points: &[u32], rig: &mut Rig, node: u32) -> Result<(), String> {
        let mut stops: Vec<f32> = self.stops.iter().map(|stop| stop.0).chain([0.0]).collect();
        stops.sort_by(f32::total_cmp);
        ensure!(stops.is_sorted_by(|a, b| a < b), "a blend shape has two shapes for one weight");
        for (stop, shifts) in self.stops {
            let shifts: FxHashMap<u32, [Vec3; 2]> =
                shifts.into_iter().filter(|own| own.1 != [Vec3::ZERO; 2]).collect();
            let of_vertex = |(vertex, point): (u32, &u32)| Some((vertex, *shifts.get(point)?));
            let target: Target = (0..).zip(points).filter_map(of_vertex).collect();
            let (rest, share) = (share(&stops, stop, self.rest), |weight| share(&stops, stop, weight));
            let curves: Vec<Curve> = self.curves.iter().map(|curve| with_crossings(curve, &stops)).collect();
            let shares = curves.iter().flatten().map(|key| share(key.1));
            let range = shares.fold([rest; 2], |[low, high], own| [low.min(own), high.max(own)]);
            apply(&mut source.mesh, &target, rest);
            if range[0] == range[1] || target.is_empty() {
                continue;
            }
            let (stored, morph) = (store(&mut source.mesh, &target, rest, range), rig.morphs.len() as u32);
            rig.morphs.push(rest - stored);
            source.targets.push(target);
            for (clip, curve) in rig.clips.iter_mut().zip(curves).filter(|own| !own.1.is_empty()) {
                let (times, values) =
                    curve.iter().map(|key| (key.0, Vec4::X * (share(key.1) - stored))).unzip();
                let (property, interpolation) = (Property::Morph(morph), Interpolation::Linear);
                clip.channels.push(Channel { node, property, interpolation, times, values });
            }
        }
        Ok(())
    }
}

//! Turns blend shapes with their in-betweens into morph targets, and chooses the weight at which a target is stored.
//!
//! A blend shape has a *stop* at each weight for which a shape was modelled: the full shape, and each in-between.
//! Each stop becomes a morph target of its own, whose weight is that stop's *share* of the blend.

use super::deforming::{Source, Target};
use crate::asset::{BodyMorph, BodyShape, Channel, Interpolation, Mesh, Property, Rig};
use crate::error::ensure;
use glam::{FloatExt, Vec3, Vec4};
use rustc_hash::FxHashMap;

/// A target that stretches an edge by more than this is stored partly applied, so that a cage can get hold of the
/// faces which it pulls out of nothing.
const OPENING_STRETCH: f32 = 3.0;
/// How far through its range of weights such a target is stored. Half way, a target that turns a face over would
/// flatten it.
const OPENING_SHARE: f32 = 0.6;

/// A weight over time, as keys of a time and a weight with straight lines between them.
pub type Curve = Vec<(f32, f32)>;

/// A blend shape as FBX and USD have it.
#[derive(Clone)]
pub struct BlendShape {
    pub name: String,
    /// The same without what exporters add: Maya its deformer's name, and Blender a number that makes it unique.
    pub modelled_name: String,
    /// Each stop's weight, with the offsets of the points that its shape moves.
    pub stops: Vec<(f32, Target)>,
    /// The weight when no clip animates it.
    pub rest: f32,
    /// The weight in each clip. A curve is empty if its clip leaves the weight at rest.
    pub curves: Vec<Curve>,
}

/// Whether the target, at this weight, stretches any edge by more than `OPENING_STRETCH`.
fn opens_faces(mesh: &Mesh, target: &Target, weight: f32) -> bool {
    let mut offsets = vec![Vec3::ZERO; mesh.positions.len()];
    for &(vertex, [offset, _]) in target {
        offsets[vertex as usize] = offset * weight;
    }
    let mut edges = mesh.triangles.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]);
    edges.any(|edge| {
        let [from, to] = edge.map(|vertex| vertex as usize);
        let length = mesh.positions[from].distance(mesh.positions[to]);
        offsets[from].distance(offsets[to]) > OPENING_STRETCH * length
    })
}

fn apply_target(mesh: &mut Mesh, target: &Target, weight: f32) {
    for &(vertex, [offset, normal_offset]) in target {
        if let Some(position) = mesh.positions.get_mut(vertex as usize) {
            *position += offset * weight;
        }
        if let Some(normal) = mesh.normals.get_mut(vertex as usize) {
            *normal += normal_offset * weight;
        }
    }
}

/// A morph target that has been given to a rig.
#[derive(Clone, Copy)]
pub struct RigMorph {
    /// Its index in `Rig::morphs`.
    pub index: u32,
    /// The weight that is baked into the stored mesh. The rig's weights count from there.
    pub stored_weight: f32,
}

/// Gives the rig a morph target whose weight moves from `low` to `high`. The mesh comes with the target at
/// `rest_weight`, and is left with it at the stored weight.
pub fn add_morph(
    rig: &mut Rig,
    name: String,
    mesh: &mut Mesh,
    target: &Target,
    rest_weight: f32,
    [low, high]: [f32; 2],
) -> RigMorph {
    let is_opening = opens_faces(mesh, target, high - low);
    let stored_weight = if is_opening { low.lerp(high, OPENING_SHARE) } else { rest_weight };
    apply_target(mesh, target, stored_weight - rest_weight);
    let index = rig.morphs.len() as u32;
    rig.morphs.push(rest_weight - stored_weight);
    rig.morph_names.push(name);
    RigMorph { index, stored_weight }
}

/// How much of the shape at `stop` shows at a weight: all of it at its own stop, and none at the stops on either
/// side. Past the outermost stops, the nearest slopes go on.
fn share_of_stop(stops: &[f32], stop: f32, weight: f32) -> f32 {
    let above = stops.partition_point(|&other| other < weight).clamp(1, stops.len() - 1);
    let (low, high) = (stops[above - 1], stops[above]);
    let share_at_low = f32::from(low == stop);
    let share_at_high = f32::from(high == stop);
    share_at_low.lerp(share_at_high, (weight - low) / (high - low))
}

/// The curve with a further key wherever it crosses an inner stop, since the stops' shares bend there.
fn with_keys_at_stops(curve: &Curve, stops: &[f32]) -> Curve {
    let mut keys = curve.clone();
    for segment in curve.windows(2) {
        let (start_time, start_weight) = segment[0];
        let (end_time, end_weight) = segment[1];
        for &stop in &stops[1..stops.len() - 1] {
            let is_crossed = (start_weight - stop) * (end_weight - stop) < 0.0;
            if is_crossed {
                let along = (stop - start_weight) / (end_weight - start_weight);
                keys.push((start_time.lerp(end_time, along), stop));
            }
        }
    }
    keys.sort_by(|(time, _), (other_time, _)| time.total_cmp(other_time));
    keys
}

/// Turns the offsets of points into those of the vertices that were welded from them, and drops any that are zero.
fn target_on_vertices(point_offsets: Target, vertex_points: &[u32]) -> Target {
    let moves = |(_, offsets): &(u32, [Vec3; 2])| *offsets != [Vec3::ZERO; 2];
    let by_point: FxHashMap<u32, [Vec3; 2]> = point_offsets.into_iter().filter(moves).collect();
    let vertices = (0..).zip(vertex_points);
    vertices.filter_map(|(vertex, point)| Some((vertex, *by_point.get(point)?))).collect()
}

impl BlendShape {
    /// Applies the stops to the source's mesh as they rest, and gives the rig a morph target for each one that a
    /// clip or one of `body_shapes` moves. `points` has each vertex's point.
    pub fn add_to(
        self,
        source: &mut Source,
        points: &[u32],
        rig: &mut Rig,
        node: u32,
        body_shapes: &[BodyShape],
    ) -> Result<(), String> {
        // The mesh itself is the shape at weight zero.
        let mut stops: Vec<f32> = self.stops.iter().map(|&(weight, _)| weight).collect();
        stops.push(0.0);
        stops.sort_by(f32::total_cmp);
        ensure!(stops.is_sorted_by(|a, b| a < b), "a blend shape has two shapes for one weight");

        // The weight that a body adds is a curve too, over itself in place of time.
        let body_shape =
            [&self.name, &self.modelled_name].into_iter().find_map(|name| BodyShape::find(body_shapes, name));
        let body_ends =
            body_shape.iter().flat_map(|(_, range)| range).map(|&added| (added, self.rest + added));
        let body_curve = with_keys_at_stops(&body_ends.collect(), &stops);

        for (stop, point_offsets) in self.stops {
            let target = target_on_vertices(point_offsets, points);
            let share_at = |weight| share_of_stop(&stops, stop, weight);
            let rest_share = share_at(self.rest);
            apply_target(&mut source.mesh, &target, rest_share);

            // A stop whose share never changes needs no morph target.
            let curves: Vec<Curve> =
                self.curves.iter().map(|curve| with_keys_at_stops(curve, &stops)).collect();
            let [mut low, mut high] = [rest_share; 2];
            for &(_, weight) in curves.iter().flatten().chain(&body_curve) {
                let share = share_at(weight);
                low = low.min(share);
                high = high.max(share);
            }
            if low == high || target.is_empty() {
                continue;
            }

            // An in-between is named after its weight too.
            let name = if stop == 1.0 { self.name.clone() } else { format!("{}@{stop}", self.name) };
            let morph = add_morph(rig, name, &mut source.mesh, &target, rest_share, [low, high]);
            source.targets.push(target);
            if let Some((shape, _)) = body_shape {
                let keys = body_curve.iter().map(|&(added, weight)| (added, share_at(weight) - rest_share));
                rig.body_morphs.push(BodyMorph { morph: morph.index, shape, keys: keys.collect() });
            }
            let key_value = |weight| Vec4::X * (share_at(weight) - morph.stored_weight);
            for (clip, curve) in rig.clips.iter_mut().zip(curves) {
                if curve.is_empty() {
                    continue;
                }
                clip.channels.push(Channel {
                    node,
                    property: Property::Morph(morph.index),
                    interpolation: Interpolation::Linear,
                    times: curve.iter().map(|&(time, _)| time).collect(),
                    values: curve.iter().map(|&(_, weight)| key_value(weight)).collect(),
                });
            }
        }
        Ok(())
    }
}

//! Makes +Y each model's up axis, which wind bends it about. Its copies are turned back, so nothing moves.

use super::{StageCopy, Timeline};
use crate::asset::{AnimatedTransform, Asset, Property};
use glam::{DAffine3, DMat3, DQuat, DVec3};

/// Turns each model whose copies mostly point some other axis of it at the sky.
pub fn turn_models_upright(models: &mut [(String, Asset)], copies: &mut [StageCopy], timeline: Timeline) {
    let ups = summed_ups(models.len(), copies, timeline);
    let mut turns_back = Vec::new();
    for ((_, asset), up) in models.iter_mut().zip(ups) {
        turns_back.push(match up {
            Some(up) if up.y < up.abs().max_element() => AnimatedTransform::Fixed(turn_upright(asset, up)),
            _ => AnimatedTransform::IDENTITY,
        });
    }
    for copy in copies {
        copy.transform = copy.transform.compose(&turns_back[copy.model]);
    }
}

/// For each model, the sum over its copies of the world's up direction in the model's space.
fn summed_ups(model_count: usize, copies: &[StageCopy], timeline: Timeline) -> Vec<Option<DVec3>> {
    let mut sums: Vec<Option<DVec3>> = vec![None; model_count];
    for copy in copies {
        let sum = &mut sums[copy.model];
        let mut up = local_up(copy, 0.0);
        // A copy that is hidden at first is looked for in later frames only if it is its model's first copy.
        if up.is_none() && sum.is_none() {
            up = timeline.times().find_map(|time| local_up(copy, time));
        }
        *sum.get_or_insert_default() += up.unwrap_or_default();
    }
    sums
}

/// The world's up direction in a copy's own space. `None` while the copy is hidden or flattened.
fn local_up(copy: &StageCopy, time: f64) -> Option<DVec3> {
    let to_world = copy.transform.at(time)?;
    (to_world.matrix3.inverse() * DVec3::Y).try_normalize()
}

/// Turns an asset so that the axis nearest to `up` becomes +Y. Returns the transform that undoes the turn.
fn turn_upright(asset: &mut Asset, up: DVec3) -> DAffine3 {
    let axis = up.abs().max_position();
    let rotation = DQuat::from_rotation_arc(DVec3::AXES[axis] * 1_f64.copysign(up[axis]), DVec3::Y);
    // The rotation only swaps and negates axes, so rounding its matrix makes it exact.
    let turn = DMat3::from_cols_array(&DMat3::from_quat(rotation).to_cols_array().map(f64::round));
    let turn_back = DAffine3::from_mat3(turn.transpose());

    if let Some(root) = asset.rig.nodes.first_mut() {
        root.matrix = Some(DAffine3::from_mat3(turn));
    }
    // A node's matrix applies before its translation, which an agent's clip may give.
    for channel in asset.rig.clips.iter_mut().flat_map(|clip| &mut clip.channels) {
        if channel.node == 0 && channel.property == Property::Translation {
            channel
                .values
                .iter_mut()
                .for_each(|value| *value = (turn.as_mat3() * value.truncate()).extend(0.0));
        }
    }

    // The deforming mesh is in no node's space, so its vectors are turned, and its inverse binds make up for that.
    for joint in &mut asset.rig.joints {
        joint.inverse_bind *= turn_back;
    }
    if let Some(mesh) = &mut asset.deforming {
        let vector_lists = [
            &mut mesh.positions,
            &mut mesh.normals,
            &mut mesh.binding.offsets,
            &mut mesh.binding.normal_offsets,
            &mut mesh.binding.keys,
            &mut mesh.binding.key_normals,
        ];
        let pivots = mesh.binding.dual_blends.iter_mut().map(|blend| &mut blend.pivot);
        for vector in vector_lists.into_iter().flatten().chain(pivots) {
            *vector = turn.as_mat3() * *vector;
        }
    }
    turn_back
}

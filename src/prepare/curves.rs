//! Warns of what a scene asks of its curves in vain.

use crate::asset::{CurveSegment, Input, Material, Mesh, Operation, Pattern, Rig};
use crate::context::Context;
use crate::cook::spread;
use crate::scene::Scene;
use crate::warnings::Warning;

/// The strands that are looked at, and the times in each clip.
const SAMPLED_STRANDS: usize = 31;
const SAMPLED_TIMES: u32 = 8;
/// Joints scale a groom if they make its usual strand longer or shorter by more than this factor.
const MOST_SCALING: f64 = 1.25;

/// Whether any clip's joints scale a mesh's curves, whose widths do not follow that.
fn is_scaled_by_joints(mesh: &Mesh, rig: &Rig) -> bool {
    let strands = Vec::from_iter(mesh.strands().filter(|strand| !strand[0].is_point()));
    let roots = Vec::from_iter(spread(&strands, SAMPLED_STRANDS).into_iter().map(|strand| strand[0]));
    let is_scaled_at = |clip: usize, time: f64| {
        let rig_pose = rig.rig_pose(Some(clip), time);
        let pose_vertex = mesh.binding.deformer(&rig_pose);
        let is_scaled = |segment: &&CurveSegment| {
            let posed = segment.curve(|vertex| pose_vertex(vertex, mesh.positions[vertex].as_dvec3()));
            let stretch = posed.length() / segment.centre_line(&mesh.positions).length();
            stretch.ln().abs() > MOST_SCALING.ln()
        };
        2 * roots.iter().filter(is_scaled).count() > roots.len()
    };
    rig.clips.iter().enumerate().any(|(index, clip)| {
        let time_of = |step: u32| clip.duration * (f64::from(step) + 0.5) / f64::from(SAMPLED_TIMES);
        (0..SAMPLED_TIMES).any(|step| is_scaled_at(index, time_of(step)))
    })
}

/// Whether a material asks for steps along a surface, which curves do not have.
fn has_relief(material: &Material) -> bool {
    let is_step =
        |operation: &&Operation| matches!(operation, Operation::Derived(derivation) if derivation.is_step());
    let has_steps = |(input, pattern): &(Input, Pattern)| {
        input.is_displacement() || pattern.operations().iter().any(is_step)
    };
    material.patterns.iter().any(has_steps)
}

pub fn warn_of_curves(scene: &Scene, context: &Context) {
    for model in &scene.models {
        let is_in_relief = Vec::from_iter(model.asset.materials.iter().map(has_relief));
        let mut segments = model.asset.all_meshes().flat_map(|mesh| &mesh.segments);
        if is_in_relief.contains(&true) && segments.any(|segment| is_in_relief[segment.material as usize]) {
            context
                .give(Warning::left_out("bump and displacement on curves and points").at_prim(&model.name));
        }

        let groom =
            model.asset.deforming.as_ref().filter(|mesh| mesh.has_curves() && mesh.binding.has_joints());
        if groom.is_some_and(|mesh| is_scaled_by_joints(mesh, &model.asset.rig)) {
            let what = "the widths of its curves, which stay as they are while its joints scale them";
            context.give(Warning::approximated(what).at_prim(&model.name));
        }
    }
}

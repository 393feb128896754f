//! What is left of a displacement once it has been baked: the normals that the triangles are too coarse to have.
//!
//! The mesh keeps its surface as it was, in primvars. From those the material finds the true normal of the displaced
//! surface at each hit, and gives it relative to the mesh's own. So no slope counts twice, however fine the mesh is.

use super::{Displacement, displaced_normal, in_tangent_space};
use crate::asset::{Derivation, Material, Math, Operation, Pattern};

/// The primvars that a baked mesh has, counted from the first of them. All are in the space that it was baked in.
#[derive(Clone, Copy)]
pub(super) enum Record {
    /// Where a vertex was.
    Position,
    /// The normal that it had. W has the mesh's units in one of the displacement's.
    Normal,
    DisplacedNormal,
}

impl Record {
    fn pattern(self, first_primvar: u32) -> Pattern {
        Pattern::new(Operation::VertexPrimvar(first_primvar + self as u32), [])
    }
}

/// The tangent and the bitangent of the space in which `position` is, made square to a unit normal, and that normal.
fn frame_around(normal: &Pattern, position: &Pattern) -> [Pattern; 3] {
    let [tangent, bitangent, _] = position.surface_frame();
    let tangent = (&tangent - normal * tangent.dot(normal)).normalize();
    let across = normal.with(Math::Cross, &tangent);
    [tangent, &across * across.dot(bitangent).apply(Math::Sign), normal.clone()]
}

/// Has a pattern read the object's position and its normal as they were before the mesh was displaced.
fn undisplaced(pattern: &Pattern, space: &Pattern, [position, normal]: [&Pattern; 2]) -> Pattern {
    pattern.replaced(&|part| match (&part.operation, &part.operands[..]) {
        (Operation::RestPosition, _) => Some(position.clone()),
        (Operation::Derived(Derivation::Normal), [of]) if of == position => Some(normal.clone()),
        // Both frames lean alike, so the components in one give the direction in the other.
        (Operation::Derived(Derivation::Normal), [of]) if of == space => {
            let [x, y, z] = position.surface_frame().map(|axis| normal.dot(axis));
            Some(Pattern::vector(x, y, z).combine_columns(space.surface_frame()))
        }
        _ => None,
    })
}

/// Replaces a material's displacement by the bump that is left of it. Every mesh that has the material must have been
/// through `Offsets::record`, with the same `first_primvar`.
pub fn mark_as_baked(material: &mut Material, first_primvar: u32) {
    let Some(Displacement { space, .. }) = material.displacement().filter(|_| material.displaces()) else {
        return;
    };
    let position = Record::Position.pattern(first_primvar);
    let normal = Record::Normal.pattern(first_primvar).normalize();
    let baked_normal = Record::DisplacedNormal.pattern(first_primvar).normalize();
    for (_, pattern) in &mut material.patterns {
        *pattern = undisplaced(pattern, &space, [&position, &normal]);
    }

    let Some(displacement) = material.displacement() else { return };
    material.remove_displacement();
    if displacement.amount.varies_over_surface() {
        let scale = Record::Normal.pattern(first_primvar).channel(3);
        let offset = displacement.offset(frame_around(&normal, &position)) * scale;
        let true_normal = displaced_normal(&position, &normal, &offset);
        material.add_relief(&in_tangent_space(&true_normal, frame_around(&baked_normal, &position)));
    }
}

//! Displacement, as a material describes it: a height along the normal, or a vector in tangent space.
//!
//! A material holds it as patterns that no kernel reads. A [`Displacer`] works out the offsets that bake it into a mesh,
//! and [`mark_as_baked`] then leaves the material only the detail that the triangles lack. Until then it is drawn as bump.

mod baked;
mod displacer;
mod images;
mod program;

pub use baked::mark_as_baked;
pub use displacer::{Displacer, Relief};

use super::{Input, Material, Operation, Pattern};
use std::borrow::Cow;

/// A displaced normal keeps at least this cosine to the one that it bends, so that its slopes are finite.
const LEAST_COSINE: f32 = 0.05;

/// How far a material moves each point of its surface.
#[derive(Clone)]
pub struct Displacement {
    /// Along the tangent, the bitangent and the normal, or else a height in its first component.
    amount: Pattern,
    is_vector: bool,
    /// The position in whose units that is. Unlike a mesh's own, it may stay as it is when that is transformed.
    space: Pattern,
}

impl Input {
    pub fn is_displacement(self) -> bool {
        matches!(self, Self::DisplacementHeight | Self::DisplacementVector | Self::DisplacementSpace)
    }
}

impl Displacement {
    /// The offset in a space that has this tangent, bitangent and normal.
    fn offset(&self, frame: [Pattern; 3]) -> Pattern {
        if self.is_vector { self.amount.combine_columns(frame) } else { &frame[2] * self.amount.channel(0) }
    }

    /// Whether it reads where a copy is in the world, which no shared mesh can show.
    fn reads_world(&self) -> bool {
        self.amount.operations().contains(&&Operation::WorldPosition)
    }

    /// The normal in tangent space that it would give a surface which it has not moved.
    fn bump(&self) -> Pattern {
        if !self.is_vector {
            return self.amount.bumped_normal(&self.space);
        }
        let frame = self.space.surface_frame();
        let normal = displaced_normal(&self.space, &frame[2], &self.offset(frame.clone()));
        in_tangent_space(&normal, frame)
    }
}

/// The unit normal of a smooth surface, which has this position and this normal, once an offset has moved it.
fn displaced_normal(position: &Pattern, normal: &Pattern, offset: &Pattern) -> Pattern {
    use super::Math::Cross;
    // A step in a flat triangle leaves the smooth surface's plane.
    let [across, along] = position.differences().map(|step| &step - normal * step.dot(normal));
    let [offset_across, offset_along] = offset.differences();
    let area = across.with(Cross, &along).dot(normal);
    let displaced = (across + offset_across).with(Cross, along + offset_along);
    (displaced / area).normalize()
}

/// A unit normal by its components in a frame, with slopes that are finite.
fn in_tangent_space(normal: &Pattern, frame: [Pattern; 3]) -> Pattern {
    let [x, y, z] = frame.map(|axis| normal.dot(axis));
    Pattern::vector(x, y, z.with(super::Math::Max, LEAST_COSINE))
}

impl Material {
    /// Its displacement, unless it has none or that has been baked.
    pub fn displacement(&self) -> Option<Displacement> {
        let vector = self.pattern(Input::DisplacementVector);
        let amount = vector.or(self.pattern(Input::DisplacementHeight))?.clone();
        let space = self.pattern(Input::DisplacementSpace).cloned().unwrap_or_else(Pattern::rest_position);
        Some(Displacement { amount, is_vector: vector.is_some(), space })
    }

    /// Whether it has a displacement that can be baked into a mesh.
    pub fn displaces(&self) -> bool {
        self.displacement().is_some_and(|displacement| !displacement.reads_world())
    }

    pub fn remove_displacement(&mut self) {
        self.patterns.retain(|(input, _)| !input.is_displacement());
    }

    /// Adds the slopes of a normal in tangent space to those of the base and of any coat.
    fn add_relief(&mut self, normal: &Pattern) {
        self.add_bump(Input::Normal, normal);
        if self.clearcoat > 0.0 {
            self.add_bump(Input::ClearcoatNormal, normal);
        }
    }

    /// The material with any displacement as bump.
    pub(super) fn with_displacement_as_bump(&self) -> Cow<'_, Self> {
        if !self.patterns.iter().any(|(input, _)| input.is_displacement()) {
            return Cow::Borrowed(self);
        }
        let mut material = self.clone();
        material.remove_displacement();
        if let Some(displacement) = self.displacement().filter(|given| given.amount.varies_over_surface()) {
            material.add_relief(&displacement.bump());
        }
        Cow::Owned(material)
    }
}

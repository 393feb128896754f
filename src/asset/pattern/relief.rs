//! Patterns of a surface's directions, and the normals that follow from a height.

use super::{Derivation, Math, Operation, Pattern};
use glam::Vec4;

impl Pattern {
    pub fn rest_position() -> Self {
        Self::new(Operation::RestPosition, [])
    }

    pub fn derived(&self, derivation: Derivation) -> Self {
        Self::new(Operation::Derived(derivation), [self.clone()])
    }

    /// The tangent, the bitangent and the normal, in the space in which this attribute is the position.
    pub fn surface_frame(&self) -> [Self; 3] {
        [Derivation::Tangent, Derivation::Bitangent, Derivation::Normal]
            .map(|direction| self.derived(direction))
    }

    /// How much it changes over two steps along the surface, which are at right angles and as long as the ray is wide.
    pub fn differences(&self) -> [Self; 2] {
        [Derivation::StepAcross, Derivation::StepAlong].map(|step| self.stepped(step) - self)
    }

    /// Its value one step away. The surface's directions stay as they are here, and so does all that follows from
    /// another step.
    fn stepped(&self, step: Derivation) -> Self {
        // Each part's value here, and that there unless it follows from another step.
        let (here, there) = self.fold(|operation, operands: Vec<(Self, Option<Self>)>| {
            let (here, there): (Vec<Self>, Vec<Option<Self>>) = operands.into_iter().unzip();
            let here = Self::unfolded(operation.clone(), here);
            let there = match operation {
                Operation::Derived(derivation) => (!derivation.is_step()).then(|| here.clone()),
                Operation::CopyPrimvar(_) => Some(here.derived(step)),
                _ if operation.is_attribute() => Some(here.derived(step)),
                _ => Option::<Vec<Self>>::from_iter(there).map(|there| Self::new(operation.clone(), there)),
            };
            (here, there)
        });
        there.unwrap_or(here)
    }

    /// The normal, in tangent space, of a surface that this height raises. `position` is the attribute whose units the
    /// height has. This is the surface gradient of Mikkelsen, "Bump Mapping Unparametrized Surfaces on the GPU" (2010).
    pub fn bumped_normal(&self, position: &Self) -> Self {
        let [tangent, bitangent, normal] = position.surface_frame();
        let [across, along] = position.differences();
        let [rise_across, rise_along] = self.differences();
        let dual_across = along.with(Math::Cross, &normal);
        let dual_along = normal.with(Math::Cross, &across);
        let gradient = (&dual_across * rise_across + dual_along * rise_along) / across.dot(&dual_across);
        Self::vector(-gradient.dot(tangent), -gradient.dot(bitangent), 1.0)
    }

    /// The unit normal of the surface that has this height over a plane's coordinates, with its slopes scaled.
    pub fn normal_over(&self, coordinates: &Self, scale: Self) -> Self {
        let steps = Self::vector(coordinates, coordinates, self).differences();
        let [across, along] = steps.map(|step| step * Self::vector(1.0, 1.0, &scale));
        let normal = across.with(Math::Cross, along);
        let upward = normal.channel(2);
        upward.if_equal(0.0, Vec4::Z, (normal / &upward).normalize())
    }

    /// The normal in tangent space that has the slopes of this one and of another.
    pub fn with_slopes_of(&self, other: &Self) -> Self {
        let slopes = self / self.channel(2) + other / other.channel(2);
        Self::vector(&slopes, &slopes, 1.0)
    }
}

//! The steps that patterns are made of.

use super::{Math, Pattern};
use crate::asset::Lookup;
use crate::host_kernels::pattern_math;
use crate::layout::{MATH_MULTIPLY_ADD, MATH_TRANSFORM_2D};
use glam::{Affine2, Vec4, Vec4Swizzles};
use serde::Serialize;
use std::sync::Arc;

/// One step of a pattern.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Operation {
    Constant(Vec4),
    Keys(Keys),
    /// The mesh's first set of texture coordinates.
    Uvs,
    /// One of `Mesh::primvars`.
    VertexPrimvar(u32),
    /// The copy's primvar of this name or, if it has none, the operand.
    CopyPrimvar(Arc<str>),
    /// Moves coordinates. The operands are the coordinates, a scale, a rotation in degrees and a translation.
    Transform2d,
    /// Reads an image at the operand's coordinates.
    Texture(Lookup),
    /// The first operand times the second, plus the third.
    MultiplyAdd,
    /// One component of the operand, in all four.
    Channel(u32),
    Math(Math),
    /// Where the point is on the mesh as that is stored, however the copy moves.
    RestPosition,
    WorldPosition,
    /// Four random numbers from 0 to 1, which follow from the copy's name.
    CopyRandom,
    /// Something that follows from how the operand, which is an attribute of the mesh, varies over it.
    Derived(Derivation),
}

/// What is derived from an attribute. The layout's `DERIVE_` constants are in the same order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Derivation {
    /// Its value one ray's width away.
    StepAcross,
    /// Its value as far away, at right angles to that.
    StepAlong,
    /// The smooth normal, in the space in which the attribute is the position.
    Normal,
    /// The tangent in that space, along which U rises.
    Tangent,
    /// The bitangent there, along which V rises.
    Bitangent,
}

/// A value at each frame from time zero. It is interpolated linearly, and held beyond its ends.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Keys {
    pub fps: f64,
    /// There is at least one.
    pub values: Arc<[Vec4]>,
}

impl Keys {
    pub fn at(&self, time: f64) -> Vec4 {
        let last = self.values.len() - 1;
        let frame = (time * self.fps).clamp(0.0, last as f64);
        let before = frame as usize;
        self.values[before].lerp(self.values[last.min(before + 1)], frame.fract() as f32)
    }

    pub fn is_animated(&self) -> bool {
        self.values.iter().any(|value| *value != self.values[0])
    }
}

impl Derivation {
    pub fn is_step(self) -> bool {
        matches!(self, Self::StepAcross | Self::StepAlong)
    }
}

impl Operation {
    pub fn operand_count(&self) -> usize {
        match self {
            Self::Constant(_) | Self::Keys(_) | Self::CopyRandom => 0,
            Self::Uvs | Self::VertexPrimvar(_) | Self::RestPosition | Self::WorldPosition => 0,
            Self::CopyPrimvar(_) | Self::Texture(_) | Self::Channel(_) | Self::Derived(_) => 1,
            Self::MultiplyAdd => 3,
            Self::Transform2d => 4,
            Self::Math(function) => function.operand_count(),
        }
    }

    /// Whether it interpolates values at the corners of a triangle.
    pub fn is_attribute(&self) -> bool {
        matches!(self, Self::Uvs | Self::VertexPrimvar(_) | Self::RestPosition | Self::WorldPosition)
    }

    /// The `MATH_` function that kernels carry it out with, if it is one.
    pub fn math_function(&self) -> Option<u32> {
        match self {
            Self::Math(function) => Some(*function as u32),
            Self::MultiplyAdd => Some(MATH_MULTIPLY_ADD),
            Self::Transform2d => Some(MATH_TRANSFORM_2D),
            _ => None,
        }
    }

    /// The result of an operation that needs nothing but its operands.
    pub(super) fn arithmetic(&self, operands: &[Vec4]) -> Option<Vec4> {
        match (self, operands) {
            (Self::Constant(value), []) => Some(*value),
            (Self::Channel(index), [value]) => Some(Vec4::splat(value[*index as usize])),
            _ => Some(pattern_math(self.math_function()?, operands)),
        }
    }

    /// The operand that is also the result, if there plainly is one.
    pub(super) fn shortcut<'a>(&self, operands: &'a [Pattern]) -> Option<&'a Pattern> {
        let is = |pattern: &Pattern, number: f32| pattern.constant() == Some(Vec4::splat(number));
        let chosen = |yes, no, holds: glam::BVec4A| match (holds.all(), holds.any()) {
            (true, _) => Some(yes),
            (_, false) => Some(no),
            _ => None,
        };
        match (self, operands) {
            (Self::MultiplyAdd, [value, scale, bias]) if is(scale, 1.0) && is(bias, 0.0) => Some(value),
            (Self::Math(Math::Add | Math::Subtract), [value, other]) if is(other, 0.0) => Some(value),
            (Self::Math(Math::Add), [other, value]) if is(other, 0.0) => Some(value),
            (Self::Math(Math::Multiply | Math::Divide | Math::Power), [value, other]) if is(other, 1.0) => {
                Some(value)
            }
            (Self::Math(Math::Multiply), [a, b]) if is(a, 1.0) || is(b, 0.0) => Some(b),
            (Self::Math(Math::Multiply), [zero, _]) if is(zero, 0.0) => Some(zero),
            (Self::Math(Math::Mix), [from, to, share]) if is(share, 0.0) || from == to => Some(from),
            (Self::Math(Math::Mix), [_, to, share]) if is(share, 1.0) => Some(to),
            (Self::Math(Math::IfGreater), [a, b, yes, no]) => {
                chosen(yes, no, a.constant()?.cmpgt(b.constant()?))
            }
            (Self::Math(Math::IfEqual), [a, b, yes, no]) => {
                chosen(yes, no, a.constant()?.cmpeq(b.constant()?))
            }
            // A copy's primvar may yet turn out to be an attribute.
            (Self::Derived(derivation), [value]) if derivation.is_step() => {
                let may_vary =
                    value.operation.is_attribute() || matches!(value.operation, Self::CopyPrimvar(_));
                (!may_vary).then_some(value)
            }
            _ => None,
        }
    }

    pub(super) fn is_valid(&self) -> bool {
        match self {
            Self::Constant(value) => value.is_finite(),
            Self::Keys(Keys { fps, values }) => {
                fps.is_normal() && !values.is_empty() && values.iter().all(|value| value.is_finite())
            }
            Self::Texture(lookup) => lookup.is_valid(),
            Self::Channel(index) => *index < 4,
            _ => true,
        }
    }
}

/// The map of `Operation::Transform2d`, given its last three operands.
pub fn transform_2d(scale: Vec4, degrees: Vec4, translation: Vec4) -> Affine2 {
    Affine2::from_scale_angle_translation(scale.xy(), degrees.x.to_radians(), translation.xy())
}

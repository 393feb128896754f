//! Patterns: the small expressions that feed a material's inputs where a factor and a map are not enough.
//!
//! Every value has four components, and a scalar input takes the first. Texture coordinates start at an image's
//! bottom left, as USD's do. kernels/geom/pattern.h evaluates the same operations.

use super::Lookup;
use glam::{Affine2, Vec2, Vec4, Vec4Swizzles};
use serde::Serialize;
use std::sync::Arc;

/// The most values that a pattern may hold at once while it is evaluated.
pub const MAX_PATTERN_DEPTH: usize = 8;

/// An operation, with the patterns that it works on.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Pattern {
    pub operation: Operation,
    pub operands: Vec<Pattern>,
}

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

impl Operation {
    pub fn operand_count(&self) -> usize {
        match self {
            Self::Constant(_) | Self::Keys(_) | Self::Uvs | Self::VertexPrimvar(_) => 0,
            Self::CopyPrimvar(_) | Self::Texture(_) | Self::Channel(_) => 1,
            Self::MultiplyAdd => 3,
            Self::Transform2d => 4,
        }
    }

    /// The result of an operation that needs nothing but its operands.
    fn arithmetic(&self, operands: &[Vec4]) -> Option<Vec4> {
        match (self, operands) {
            (Self::Constant(value), []) => Some(*value),
            (Self::Transform2d, &[coordinates, scale, degrees, translation]) => {
                let moved = transform_2d(scale, degrees, translation).transform_point2(coordinates.xy());
                Some(moved.extend(0.0).extend(1.0))
            }
            (Self::MultiplyAdd, &[value, scale, bias]) => Some(value * scale + bias),
            (Self::Channel(index), [value]) => Some(Vec4::splat(value[*index as usize])),
            _ => None,
        }
    }

    fn is_valid(&self) -> bool {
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

impl From<Vec4> for Pattern {
    fn from(value: Vec4) -> Self {
        Self { operation: Operation::Constant(value), operands: Vec::new() }
    }
}

impl From<Keys> for Pattern {
    fn from(keys: Keys) -> Self {
        if keys.is_animated() { Self::new(Operation::Keys(keys), []) } else { keys.values[0].into() }
    }
}

impl Pattern {
    /// Arithmetic on constants is done at once.
    pub fn new(operation: Operation, operands: impl Into<Vec<Self>>) -> Self {
        let operands: Vec<Self> = operands.into();
        let constants: Option<Vec<Vec4>> = operands.iter().map(Self::constant).collect();
        match constants.and_then(|constants| operation.arithmetic(&constants)) {
            Some(value) => value.into(),
            None => Self { operation, operands },
        }
    }

    pub fn uvs() -> Self {
        Self::new(Operation::Uvs, [])
    }

    pub fn multiply_add(self, scale: Self, bias: Self) -> Self {
        if scale.constant() == Some(Vec4::ONE) && bias.constant() == Some(Vec4::ZERO) {
            return self;
        }
        Self::new(Operation::MultiplyAdd, [self, scale, bias])
    }

    pub fn channel(self, index: u32) -> Self {
        Self::new(Operation::Channel(index), [self])
    }

    pub fn constant(&self) -> Option<Vec4> {
        if let Operation::Constant(value) = self.operation { Some(value) } else { None }
    }

    /// All its operations, each after those of its operands.
    pub fn operations(&self) -> Vec<&Operation> {
        let mut operations: Vec<&Operation> = self.operands.iter().flat_map(Self::operations).collect();
        operations.push(&self.operation);
        operations
    }

    pub fn lookups(&self) -> impl Iterator<Item = &Lookup> {
        self.operations().into_iter().filter_map(|operation| match operation {
            Operation::Texture(lookup) => Some(lookup),
            _ => None,
        })
    }

    /// The names of the primvars that it asks its copy for.
    pub fn copy_primvars(&self) -> impl Iterator<Item = &Arc<str>> {
        self.operations().into_iter().filter_map(|operation| match operation {
            Operation::CopyPrimvar(name) => Some(name),
            _ => None,
        })
    }

    /// Whether it can differ between two points of one copy.
    pub fn varies_over_surface(&self) -> bool {
        use Operation::*;
        self.operations().iter().any(|operation| matches!(operation, Uvs | VertexPrimvar(_) | Texture(_)))
    }

    /// Replaces each `CopyPrimvar` for which `replacement` has a pattern. That is given the name and the fallback.
    pub fn with_primvars(&self, replacement: &mut impl FnMut(&Arc<str>, &Self) -> Option<Self>) -> Self {
        let operands: Vec<Self> =
            self.operands.iter().map(|operand| operand.with_primvars(replacement)).collect();
        if let Operation::CopyPrimvar(name) = &self.operation
            && let Some(replaced) = replacement(name, &operands[0])
        {
            return replaced;
        }
        Self::new(self.operation.clone(), operands)
    }

    pub fn renumber_images(&mut self, new_index: &mut impl FnMut(u32) -> u32) {
        if let Operation::Texture(lookup) = &mut self.operation {
            lookup.renumber_images(new_index);
        }
        for operand in &mut self.operands {
            operand.renumber_images(new_index);
        }
    }

    /// Its value. `read` gives that of each operation that is not arithmetic, from the values of its operands.
    pub fn evaluate(&self, read: &impl Fn(&Operation, &[Vec4]) -> Vec4) -> Vec4 {
        let operands: Vec<Vec4> = self.operands.iter().map(|operand| operand.evaluate(read)).collect();
        self.operation.arithmetic(&operands).unwrap_or_else(|| read(&self.operation, &operands))
    }

    /// How many values it holds at once while it is evaluated.
    pub fn depth(&self) -> usize {
        self.operands.iter().enumerate().map(|(held, operand)| held + operand.depth()).fold(1, usize::max)
    }

    /// Whether kernels can evaluate it, and all its numbers are finite.
    pub fn is_valid(&self) -> bool {
        self.depth() <= MAX_PATTERN_DEPTH && self.operations().into_iter().all(Operation::is_valid)
    }
}

/// Converts between a mesh's texture coordinates and a pattern's, in either direction.
pub fn flip_v(uv: Vec2) -> Vec2 {
    Vec2::new(uv.x, 1.0 - uv.y)
}

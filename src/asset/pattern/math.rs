//! The functions of patterns, and the operators and methods that formulas are written with.

use super::{Operation, Pattern};
use glam::{DMat3, Vec4};
use serde::Serialize;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// A function, of each component alone unless something else is said. The layout's `MATH_` constants are in the same
/// order. A result that is not a number becomes zero, and one that is infinite becomes very large.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Math {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// The remainder that has the divisor's sign.
    Modulo,
    Power,
    Min,
    Max,
    Atan2,
    Abs,
    Floor,
    Sign,
    Sqrt,
    Ln,
    Exp,
    Sin,
    Cos,
    /// From the first operand to the second, by the third.
    Mix,
    /// The third operand where the first is greater than the second, and else the fourth.
    IfGreater,
    /// The same, where they are equal.
    IfEqual,
    /// Of the first three components, as all that follow are.
    Dot,
    Cross,
    /// The X of the first operand, the Y of the second, and so on.
    Combine,
    RgbToHsv,
    HsvToRgb,
    /// Three channels of noise, from a position, a count of octaves, a lacunarity and how much each octave diminishes.
    Perlin2d,
    Perlin3d,
    /// Three random numbers for the position's cell, and in W the one of MaterialX's `cellnoise`.
    Cell2d,
    Cell3d,
    /// From a position, a jitter and a style: the three least distances to features, with the least in W. In style 1,
    /// it is the cell noise of the nearest feature.
    Worley2d,
    Worley3d,
}

impl Math {
    pub fn operand_count(self) -> usize {
        use Math::*;
        match self {
            Abs | Floor | Sign | Sqrt | Ln | Exp | Sin | Cos | RgbToHsv | HsvToRgb | Cell2d | Cell3d => 1,
            Add | Subtract | Multiply | Divide | Modulo | Power | Min | Max | Atan2 | Dot | Cross => 2,
            Mix | Worley2d | Worley3d => 3,
            IfGreater | IfEqual | Combine | Perlin2d | Perlin3d => 4,
        }
    }

    pub fn of(self, operands: impl Into<Vec<Pattern>>) -> Pattern {
        Pattern::new(Operation::Math(self), operands)
    }
}

/// Implements an operator for patterns and references to them, with a number on either side too.
macro_rules! operator {
    ($operator:ident, $method:ident, $function:ident) => {
        operator!($operator, $method, $function, Pattern);
        operator!($operator, $method, $function, &Pattern);
    };
    ($operator:ident, $method:ident, $function:ident, $pattern:ty) => {
        impl<T: Into<Pattern>> $operator<T> for $pattern {
            type Output = Pattern;

            fn $method(self, other: T) -> Pattern {
                Math::$function.of([self.into(), other.into()])
            }
        }

        impl $operator<$pattern> for f32 {
            type Output = Pattern;

            fn $method(self, other: $pattern) -> Pattern {
                Math::$function.of([self.into(), other.into()])
            }
        }
    };
}

operator!(Add, add, Add);
operator!(Sub, sub, Subtract);
operator!(Mul, mul, Multiply);
operator!(Div, div, Divide);

impl Neg for Pattern {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1.0
    }
}

impl Pattern {
    /// A function of this pattern alone.
    pub fn apply(&self, function: Math) -> Self {
        function.of([self.clone()])
    }

    /// A function of this pattern and another.
    pub fn with(&self, function: Math, other: impl Into<Self>) -> Self {
        function.of([self.clone(), other.into()])
    }

    pub fn power(&self, exponent: impl Into<Self>) -> Self {
        self.with(Math::Power, exponent)
    }

    pub fn clamp(&self, low: impl Into<Self>, high: impl Into<Self>) -> Self {
        self.with(Math::Max, low).with(Math::Min, high)
    }

    pub fn fract(&self) -> Self {
        self - self.apply(Math::Floor)
    }

    pub fn mix(&self, to: impl Into<Self>, share: impl Into<Self>) -> Self {
        Math::Mix.of([self.clone(), to.into(), share.into()])
    }

    pub fn if_greater(&self, other: impl Into<Self>, yes: impl Into<Self>, no: impl Into<Self>) -> Self {
        Math::IfGreater.of([self.clone(), other.into(), yes.into(), no.into()])
    }

    pub fn if_equal(&self, other: impl Into<Self>, yes: impl Into<Self>, no: impl Into<Self>) -> Self {
        Math::IfEqual.of([self.clone(), other.into(), yes.into(), no.into()])
    }

    pub fn dot(&self, other: impl Into<Self>) -> Self {
        self.with(Math::Dot, other)
    }

    pub fn normalize(&self) -> Self {
        self / self.dot(self).apply(Math::Sqrt)
    }

    /// A vector of three numbers.
    pub fn vector(x: impl Into<Self>, y: impl Into<Self>, z: impl Into<Self>) -> Self {
        Math::Combine.of([x.into(), y.into(), z.into(), 1.0.into()])
    }

    /// Its first three components, with the fourth of another.
    pub fn with_alpha(&self, alpha: impl Into<Self>) -> Self {
        Math::Combine.of([self.clone(), self.clone(), self.clone(), alpha.into()])
    }

    /// The sum of the columns, each times one of its components.
    pub fn combine_columns(&self, columns: impl IntoIterator<Item = Self>) -> Self {
        columns
            .into_iter()
            .zip(0..)
            .fold(0.0.into(), |sum: Self, (column, index)| sum + column * self.channel(index))
    }

    pub fn transformed(&self, matrix: DMat3) -> Self {
        if matrix == DMat3::IDENTITY {
            return self.clone();
        }
        self.combine_columns([0, 1, 2].map(|axis| Vec4::from((matrix.col(axis).as_vec3(), 0.0)).into()))
    }
}

//! The values of attributes and of metadata.

use super::{ArrayEdit, ListOp, Reference, Token};
use glam::{DQuat, FloatExt};
use openusd::sdf::Path;
use std::collections::BTreeMap;
use std::rc::Rc;

pub type Dictionary = BTreeMap<Token, Value>;

/// Any value. It is cheap to copy.
#[derive(Clone, Debug)]
pub enum Value {
    /// `None`, which hides every weaker opinion.
    Block,
    /// Hides weaker animation, but not weaker defaults.
    AnimationBlock,
    /// A scalar is an array of one element.
    Array(Array),
    ArrayEdit(Rc<ArrayEdit>),
    Dictionary(Rc<Dictionary>),
    TokenList(Rc<ListOp<Token>>),
    IntegerList(Rc<ListOp<i64>>),
    PathList(Rc<ListOp<Path>>),
    ReferenceList(Rc<ListOp<Reference>>),
    /// Pairs of a source and a target. The target of a prim that is removed is empty.
    Relocates(Rc<Vec<(Path, Path)>>),
    /// A value of a type that nothing here reads.
    Opaque,
}

/// Elements of one type.
#[derive(Clone, Debug)]
pub struct Array {
    pub components: Rc<Components>,
    /// How many components an element has. A matrix lists its rows.
    pub width: usize,
    pub role: Role,
    /// Whether its type is that of one element, rather than of an array of them.
    pub is_scalar: bool,
}

/// What an array's components stand for, where that makes a difference.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Plain,
    Boolean,
    /// The real part comes first.
    Quaternion,
}

/// The components of all of an array's elements.
#[derive(Clone, Debug)]
pub enum Components {
    /// Integers of any size, and booleans.
    Integers(Vec<i64>),
    /// Halves and floats.
    Floats(Vec<f32>),
    Doubles(Vec<f64>),
    /// Tokens, strings, asset paths and path expressions.
    Texts(Vec<Token>),
}

impl Components {
    pub fn len(&self) -> usize {
        match self {
            Self::Integers(list) => list.len(),
            Self::Floats(list) => list.len(),
            Self::Doubles(list) => list.len(),
            Self::Texts(list) => list.len(),
        }
    }

    /// The components as doubles, unless they are text.
    pub fn to_doubles(&self) -> Option<Vec<f64>> {
        match self {
            Self::Integers(list) => Some(list.iter().map(|&number| number as f64).collect()),
            Self::Floats(list) => Some(list.iter().map(|&number| number.into()).collect()),
            Self::Doubles(list) => Some(list.clone()),
            Self::Texts(_) => None,
        }
    }
}

impl Array {
    pub fn new(components: Components, width: usize) -> Self {
        Self { components: Rc::new(components), width, role: Role::Plain, is_scalar: false }
    }

    /// The array that is `weight` of the way to `upper`. `None` unless both hold equally many real numbers.
    fn interpolate(&self, upper: &Self, weight: f64) -> Option<Self> {
        let is_real = matches!(*self.components, Components::Floats(_) | Components::Doubles(_));
        if !is_real || self.components.len() != upper.components.len() {
            return None;
        }
        let mut numbers = self.components.to_doubles()?;
        let upper_numbers = upper.components.to_doubles()?;
        if self.role == Role::Quaternion {
            let quaternion = |&[w, x, y, z]: &[f64; 4]| DQuat::from_xyzw(x, y, z, w);
            for (from, to) in numbers.as_chunks_mut().0.iter_mut().zip(upper_numbers.as_chunks().0) {
                let mixed = quaternion(from).slerp(quaternion(to), weight);
                *from = [mixed.w, mixed.x, mixed.y, mixed.z];
            }
        } else {
            for (from, to) in numbers.iter_mut().zip(upper_numbers) {
                *from = from.lerp(to, weight);
            }
        }
        Some(Self { components: Rc::new(Components::Doubles(numbers)), ..*self })
    }
}

impl Value {
    pub fn from_number(number: f64) -> Self {
        Self::Array(Array::new(Components::Doubles(vec![number]), 1))
    }

    pub fn from_text(text: impl Into<Token>) -> Self {
        Self::Array(Array { is_scalar: true, ..Array::new(Components::Texts(vec![text.into()]), 1) })
    }

    pub fn from_texts(texts: Vec<Token>) -> Self {
        Self::Array(Array::new(Components::Texts(texts), 1))
    }

    pub fn components(&self) -> Option<&Components> {
        match self {
            Self::Array(array) => Some(&array.components),
            _ => None,
        }
    }

    /// Every component of every element, if the value is numeric.
    pub fn numbers(&self) -> Option<Vec<f64>> {
        self.components()?.to_doubles()
    }

    pub fn number(&self) -> Option<f64> {
        self.numbers()?.pop()
    }

    pub fn flag(&self) -> Option<bool> {
        Some(self.number()? != 0.0)
    }

    /// The text of each element. A value that is not text has none.
    pub fn texts(&self) -> &[Token] {
        match self.components() {
            Some(Components::Texts(texts)) => texts,
            _ => &[],
        }
    }

    pub fn text(&self) -> Option<&Token> {
        self.texts().first()
    }

    pub fn dictionary(&self) -> Option<&Dictionary> {
        match self {
            Self::Dictionary(dictionary) => Some(dictionary),
            _ => None,
        }
    }

    /// The value between this sample and the next. It is held if the two cannot be mixed.
    pub fn interpolate(self, upper: &Self, weight: f64) -> Self {
        match (&self, upper) {
            (Self::Array(lower), Self::Array(upper)) => {
                lower.interpolate(upper, weight).map_or(self, Self::Array)
            }
            _ => self,
        }
    }
}

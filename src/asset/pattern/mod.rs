//! Patterns: the expressions that feed a material's inputs where a factor and a map are not enough.
//!
//! Every value has four components. A number fills all four, and a scalar input takes the first. Texture coordinates
//! start at an image's bottom left, as USD's do. kernels/pattern evaluates the same operations.
//!
//! A pattern is a graph, in which equal parts count as one. So work on it grows with its nodes, not with its paths.

mod math;
mod operation;
mod relief;
mod schedule;

pub use math::Math;
pub use operation::{Derivation, Keys, Operation, transform_2d};
pub use schedule::Step;

use super::Lookup;
use crate::error::ensure;
use crate::layout::PATTERN_REGISTERS;
use glam::{Vec2, Vec4};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Serialize, Serializer};
use std::sync::Arc;
use xxhash_rust::xxh3::xxh3_128;

/// The most operations in one pattern, and the most that may follow one from another.
pub const MAX_PATTERN_NODES: usize = 8192;
pub const MAX_PATTERN_HEIGHT: u32 = 1024;

/// An operation, with the patterns that it works on. Clones share it.
#[derive(Clone)]
pub struct Pattern(Arc<Node>);

/// What a `Pattern` holds.
pub struct Node {
    pub operation: Operation,
    pub operands: Vec<Pattern>,
    /// A hash of all that it computes, by which patterns are compared.
    digest: u128,
    /// The operations in its longest chain.
    pub height: u32,
}

impl std::ops::Deref for Pattern {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Eq for Pattern {}

impl std::hash::Hash for Pattern {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.digest.hash(hasher);
    }
}

impl Serialize for Pattern {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.digest.to_le_bytes().serialize(serializer)
    }
}

impl std::fmt::Debug for Pattern {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_list().entries(self.operations()).finish()
    }
}

impl From<Vec4> for Pattern {
    fn from(value: Vec4) -> Self {
        // Adding zero makes the two zeros one.
        Self::unfolded(Operation::Constant(value + 0.0), Vec::new())
    }
}

impl From<f32> for Pattern {
    fn from(number: f32) -> Self {
        Vec4::splat(number).into()
    }
}

impl From<&Self> for Pattern {
    fn from(pattern: &Self) -> Self {
        pattern.clone()
    }
}

impl From<Keys> for Pattern {
    fn from(keys: Keys) -> Self {
        if keys.is_animated() { Self::new(Operation::Keys(keys), []) } else { keys.values[0].into() }
    }
}

impl Pattern {
    /// Arithmetic on constants is done at once, and a step that changes nothing is left out.
    pub fn new(operation: Operation, operands: impl Into<Vec<Self>>) -> Self {
        let operands: Vec<Self> = operands.into();
        let constants: Option<Vec<Vec4>> = operands.iter().map(Self::constant).collect();
        if let Some(value) = constants.and_then(|constants| operation.arithmetic(&constants)) {
            return value.into();
        }
        match operation.shortcut(&operands) {
            Some(result) => result.clone(),
            None => Self::unfolded(operation, operands),
        }
    }

    /// Just this operation, which has as many operands as it takes.
    pub fn unfolded(operation: Operation, operands: Vec<Self>) -> Self {
        let bytes = postcard::to_allocvec(&(&operation, &operands)).expect("it has only plain data");
        let height = 1 + operands.iter().map(|operand| operand.height).max().unwrap_or(0);
        Self(Arc::new(Node { operation, operands, digest: xxh3_128(&bytes), height }))
    }

    pub fn uvs() -> Self {
        Self::new(Operation::Uvs, [])
    }

    pub fn multiply_add(self, scale: Self, bias: Self) -> Self {
        Self::new(Operation::MultiplyAdd, [self, scale, bias])
    }

    pub fn channel(&self, index: u32) -> Self {
        Self::new(Operation::Channel(index), [self.clone()])
    }

    pub fn constant(&self) -> Option<Vec4> {
        if let Operation::Constant(value) = self.operation { Some(value) } else { None }
    }

    /// Its distinct parts, each after those that `operands_of` gives it, and so itself last.
    fn in_order<'a>(&'a self, operands_of: impl Fn(&'a Self) -> Vec<&'a Self>) -> Vec<&'a Self> {
        let mut ordered = Vec::new();
        let mut seen = FxHashSet::default();
        let mut pending = vec![(self, false)];
        while let Some((pattern, has_operands)) = pending.pop() {
            if has_operands {
                ordered.push(pattern);
            } else if seen.insert(pattern) {
                pending.push((pattern, true));
                pending.extend(operands_of(pattern).into_iter().rev().map(|operand| (operand, false)));
            }
        }
        ordered
    }

    /// Its distinct parts, each after its operands.
    pub fn parts(&self) -> Vec<&Self> {
        self.in_order(|pattern| pattern.operands.iter().collect())
    }

    /// The operations of those.
    pub fn operations(&self) -> Vec<&Operation> {
        self.parts().into_iter().map(|part| &part.operation).collect()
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
        let varies =
            |operation: &Operation| operation.is_attribute() || matches!(operation, Operation::Texture(_));
        self.operations().into_iter().any(varies)
    }

    /// Works out a result for each part in turn, from its operation and its operands' results, and returns the last.
    fn fold<T: Clone>(&self, mut combine: impl FnMut(&Operation, Vec<T>) -> T) -> T {
        let mut results: FxHashMap<&Self, T> = FxHashMap::default();
        for part in self.parts() {
            let operands = part.operands.iter().map(|operand| results[operand].clone()).collect();
            results.insert(part, combine(&part.operation, operands));
        }
        results[self].clone()
    }

    /// Replaces each `CopyPrimvar` for which `replacement` has a pattern. That is given the name and the fallback.
    pub fn with_primvars(&self, replacement: &mut impl FnMut(&Arc<str>, &Self) -> Option<Self>) -> Self {
        self.fold(|operation, operands: Vec<Self>| {
            if let Operation::CopyPrimvar(name) = operation
                && let Some(replaced) = replacement(name, &operands[0])
            {
                return replaced;
            }
            Self::new(operation.clone(), operands)
        })
    }

    /// Replaces each part for which `replacement` has a pattern. That is given the part once its operands are replaced.
    pub fn replaced(&self, replacement: &impl Fn(&Self) -> Option<Self>) -> Self {
        self.fold(|operation, operands| {
            let part = Self::unfolded(operation.clone(), operands);
            replacement(&part).unwrap_or(part)
        })
    }

    pub fn renumber_images(&mut self, new_index: &mut impl FnMut(u32) -> u32) {
        if self.lookups().next().is_none() {
            return;
        }
        *self = self.fold(|operation, operands| {
            let mut operation = operation.clone();
            if let Operation::Texture(lookup) = &mut operation {
                lookup.renumber_images(new_index);
            }
            Self::unfolded(operation, operands)
        });
    }

    /// Its value. `read` gives that of each operation that is not arithmetic, from the values of its operands.
    pub fn evaluate(&self, read: &impl Fn(&Operation, &[Vec4]) -> Vec4) -> Vec4 {
        self.fold(|operation, operands| {
            operation.arithmetic(&operands).unwrap_or_else(|| read(operation, &operands))
        })
    }

    /// Fails if it has too many operations, or too long a chain of them.
    pub fn check_size(&self) -> Result<(), String> {
        ensure!(self.height <= MAX_PATTERN_HEIGHT, "it chains over {MAX_PATTERN_HEIGHT} operations");
        ensure!(self.parts().len() <= MAX_PATTERN_NODES, "it takes over {MAX_PATTERN_NODES} operations");
        Ok(())
    }

    /// Fails unless kernels can evaluate it, and all its numbers are finite.
    pub fn check(&self) -> Result<(), String> {
        self.check_size()?;
        ensure!(self.operations().into_iter().all(Operation::is_valid), "it has a number that is not finite");
        ensure!(
            self.schedule().iter().all(|step| step.register < PATTERN_REGISTERS),
            "it holds over {PATTERN_REGISTERS} values at once"
        );
        Ok(())
    }
}

/// Converts between a mesh's texture coordinates and a pattern's, in either direction.
pub fn flip_v(uv: Vec2) -> Vec2 {
    Vec2::new(uv.x, 1.0 - uv.y)
}

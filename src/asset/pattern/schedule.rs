//! The order in which kernels evaluate a pattern's parts, and the register that each leaves its value in.

use super::{Operation, Pattern};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// One part of a pattern that is not a constant.
pub struct Step<'a> {
    pub pattern: &'a Pattern,
    pub register: u32,
}

impl Pattern {
    /// The operands whose values it needs. What is derived from an attribute reads the mesh itself.
    pub fn value_operands(&self) -> &[Self] {
        match (&self.operation, &self.operands[..]) {
            (Operation::Derived(derivation), [from])
                if from.operation.is_attribute() || !derivation.is_step() =>
            {
                &[]
            }
            _ => &self.operands,
        }
    }

    /// Its steps. A register is used again once nothing more reads it.
    pub fn schedule(&self) -> Vec<Step<'_>> {
        // With the longest chains first, fewer values wait.
        let mut parts = self.in_order(|pattern| {
            let mut operands = Vec::from_iter(pattern.value_operands());
            operands.sort_by_key(|operand| Reverse(operand.height));
            operands
        });
        parts.retain(|part| part.constant().is_none());

        let mut last_readers: FxHashMap<&Self, usize> = FxHashMap::default();
        for (place, part) in parts.iter().enumerate() {
            last_readers.extend(part.value_operands().iter().map(|operand| (operand, place)));
        }

        let mut held: FxHashMap<&Self, u32> = FxHashMap::default();
        let mut free = BTreeSet::new();
        let mut steps = Vec::new();
        for (place, pattern) in parts.into_iter().enumerate() {
            let finished = pattern.value_operands().iter().filter(|operand| last_readers[operand] == place);
            free.extend(finished.filter_map(|operand| held.remove(operand)));
            let register = free.pop_first().unwrap_or(held.len() as u32);
            held.insert(pattern, register);
            steps.push(Step { pattern, register });
        }
        steps
    }
}

//! What `tetrace info` says of the plants in a physical wind.

use super::{count, say};
use crate::plant::Source;
use crate::scene::{EXACT_LEVEL, PlantModel, Scene};
use rustc_hash::FxHashMap;

/// How many plants each model has at each level.
pub struct PlantCounts(FxHashMap<(usize, u8), usize>);

impl PlantCounts {
    pub fn new(scene: &Scene) -> Self {
        let mut counts = FxHashMap::default();
        if !scene.winds.fields.is_empty() {
            for copy in scene.copies.iter().filter(|copy| copy.is_plant()) {
                *counts.entry((copy.model, copy.level)).or_default() += 1;
            }
        }
        Self(counts)
    }

    /// Prints the branches of the model with this index, and its plants at each level.
    pub fn print(&self, model: usize, PlantModel { beams, levels, .. }: &PlantModel) {
        let plant = beams.plant();
        let source = if plant.source == Source::Skeleton { "its skeleton" } else { "its shape" };
        say!(
            "  in wind: {} branches from {source}, {} bones, {} leaves",
            count(plant.branches.len()),
            count(plant.bones.len() - 1),
            count(plant.leaves.len())
        );
        if let Some(&plants) = self.0.get(&(model, EXACT_LEVEL)) {
            say!("  plants traced exactly: {}", count(plants));
        }
        for (level, number) in levels.iter().zip(0..) {
            let kind =
                if level.cage.is_some() { format!("{} tets", count(level.tets())) } else { "rigid".into() };
            if let Some(&plants) = self.0.get(&(model, number)) {
                say!("  plants at level {number} ({kind}): {}", count(plants));
            }
        }
    }
}

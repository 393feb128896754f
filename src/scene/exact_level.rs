//! Exact mode as the finest level of detail: which copies may take it, and what they have spent on it.

use super::{Model, Scene};

/// The `ModelCopy::level` of a copy that is traced in exact mode, since no cage is fine enough.
pub const EXACT_LEVEL: u8 = u8::MAX;

/// Whose copies leave their finest cage for exact mode, if they are too close for it. Plants in a physical wind always do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ExactLevelFor {
    /// A bare model is there to show its cage, and a validation to test it.
    NoModel,
    /// The models whose cages Tetrace chooses.
    ChosenCages,
    /// Also those whose cage is given or fixed. A shot asks for this by naming its `exact_memory`.
    AnyCage,
}

/// How a scene has spent its `exact_memory`, and what its `cage_memory` has cost its plants.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LevelMemory {
    /// The pixels by which caged and rigid plants may stray: its `lod`, or more if their cages would not have fitted.
    pub pixels_allowed: f64,
    /// The copies in exact mode, and their bytes.
    pub copies: usize,
    pub bytes: u64,
    /// The copies that no cage suits and that found no room, the bytes that they lack, and their worst error in pixels.
    pub refused_copies: usize,
    pub refused_bytes: u64,
    pub refused_pixels: f64,
}

impl Scene {
    /// Whether a model's copies are traced exactly where its cage would stray past `lod`.
    pub fn has_exact_level(&self, model: &Model) -> bool {
        // A strain limit and a simulation are there to make the cage's motion differ from the mesh's.
        let keeps_cage =
            model.mode.is_some() || model.recipe.strain_limit.is_some() || model.asset.is_simulated();
        let is_included = match self.exact_level_for {
            ExactLevelFor::NoModel => false,
            ExactLevelFor::ChosenCages => !model.has_given_cage && !model.asked_recipe().fixes_cage(),
            ExactLevelFor::AnyCage => true,
        };
        self.settings.lod > 0.0 && is_included && !keeps_cage
    }
}

//! A model as a physical wind moves it: its branches, and the levels of detail that follow them.

use crate::asset::Binding;
use crate::cook::Cage;
use crate::plant::Beams;
use std::sync::Arc;

/// What all of a model's copies in a physical wind share.
#[derive(Clone)]
pub struct PlantModel {
    pub beams: Arc<Beams>,
    /// The levels that have been cooked, by their numbers, from the finest cage down.
    pub levels: Vec<PlantLevel>,
    /// The hash of the trials that those were fitted to and measured in.
    pub trials: u128,
}

/// One way to trace a plant, with how far it strays from its branches in the worst wind on any copy.
#[derive(Clone)]
pub struct PlantLevel {
    /// The cage, and what ties its vertices to the bones. A rigid instance has none.
    pub cage: Option<(Arc<Cage>, Arc<Binding>)>,
    /// The errors in wind alone and under a pusher, in the mesh's units. Neither counts the leaves' flutter.
    pub wind_error: f64,
    pub pushed_error: f64,
}

impl PlantLevel {
    pub fn tets(&self) -> usize {
        self.cage.as_ref().map_or(0, |(cage, _)| cage.tets.len())
    }
}

//! Prim composition: finds the sites that have opinions on a prim, and puts them in order of strength.
//!
//! The rules are those of OpenUSD's Pcp library. A prim starts from its parent's `graph`, and the `indexer` adds the arcs
//! that it finds there: `references` and payloads, `classes` and `specializes`, `variants` and `relocations`.

mod classes;
mod graph;
mod indexer;
mod map_function;
mod prim_index;
mod references;
mod relocations;
mod specializes;
mod strength;
mod variant_choice;
mod variants;

pub use graph::{Node, NodeId};
pub use indexer::Composer;
pub use prim_index::PrimIndex;
pub use variant_choice::{Reach, VariantChoice, VariantChoices};

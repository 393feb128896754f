//! USD's scene description, composition and value resolution, with no knowledge of any schema.
//!
//! This stands in for the parts of the `openusd` crate that read files wrongly or in quadratic time, and can go once
//! they are right. Only `usd::prim` and `usd::attribute` call it. Paths and variable expressions are still the crate's.
//!
//! `usda` and `usdc` parse files into the layers of `sdf`. `pcp` finds the sites that make up each prim. `stage` and
//! `prim` compose prims as they are asked for, and `attribute` and `clips` give their values.

mod attribute;
mod clips;
mod layers;
mod path_expression;
mod pcp;
mod prim;
mod resolver;
pub mod sdf;
mod stage;
mod usda;
mod usdc;

pub use attribute::Attribute;
pub use pcp::VariantChoice;
pub use prim::Prim;
pub use resolver::{AssetPath, Resolver};
pub use stage::Stage;

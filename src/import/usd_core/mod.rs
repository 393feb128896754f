//! USD's scene description, composition and value resolution, with no knowledge of any schema.
//!
//! This stands in for the parts of the `openusd` crate that read files wrongly or in quadratic time, and can go once
//! they are right. Schemas reach it only through `usd::prim` and `usd::attribute`. Paths and variable expressions are
//! still the crate's.
//!
//! `usda` and `usdc` parse files into the layers of `sdf`, which `layers` stacks. `pcp` finds the sites that make up
//! each prim. `stage` and `prim` compose prims as they are asked for, and `attribute` and `clips` give their values.

mod attribute;
mod clips;
mod faults;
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
pub use layers::ParseLayer;
pub use pcp::VariantChoice;
pub use prim::Prim;
pub use resolver::{AssetPath, Resolver};
pub use stage::Stage;
pub use usda::{Scalar, ValueType};

use openusd::sdf::Path;

/// The path of a child of a prim or of a variant.
fn child_path(parent: &Path, name: &str) -> Path {
    let parent = parent.as_str();
    let separator = if parent.ends_with(['/', '}']) { "" } else { "/" };
    [parent, separator, name].concat().into()
}

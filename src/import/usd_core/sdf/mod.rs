//! Scene description: what one layer holds, whichever file it came from.

mod array_edit;
mod layer;
mod layer_offset;
mod list_op;
mod samples;
mod spline;
mod value;

pub use array_edit::{ArrayEdit, EditOp, Element};
pub use layer::{Fields, Layer, Lazy, PrimSpec, PropertySpec, Reference, Specifier};
pub use layer_offset::LayerOffset;
pub use list_op::{ListEdit, ListOp, apply_order};
pub use samples::{Samples, around};
pub use spline::{Extrapolation, InnerLoop, Interpolation, Knot, Spline, Tangent};
pub use value::{Array, Components, Dictionary, Role, Value};

/// A name or other text, which is cheap to copy.
pub type Token = std::rc::Rc<str>;

/// A table by name that keeps the order of its entries.
pub type TokenMap<T> = indexmap::IndexMap<Token, T, rustc_hash::FxBuildHasher>;

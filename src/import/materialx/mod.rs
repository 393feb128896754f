//! Reads a MaterialX file as a USD layer, with the prims and the names that OpenUSD's usdMtlx plug-in gives it.
//!
//! `document` reads the XML, and `layer` makes shaders of its nodes. `usd::shade::materialx` gives those their meanings.

mod document;
mod layer;
mod values;

use super::usd_core::sdf::Layer;
use super::usd_core::{AssetPath, Resolver};
use crate::file_bytes::FileBytes;

/// The prim under which a layer has its materials.
pub const MATERIALS: &str = "/MaterialX/Materials";

/// The metadata of an input that is a length in a unit of its own: the metres in that unit.
pub const METERS_PER_UNIT: &str = "tetrace:metersPerUnit";

pub fn read_layer(bytes: FileBytes, path: &AssetPath, resolver: &Resolver) -> Result<Layer, String> {
    layer::convert(&document::read(&bytes, path, resolver)?)
}

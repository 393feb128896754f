//! Parses USD's binary format, which OpenUSD calls a crate. Arrays and samples are decoded only when they are asked for.
//!
//! Every count is checked against the bytes that are there before anything is allocated for it.

mod arrays;
mod compression;
mod specs;
mod spline;
mod tables;
mod values;

use super::sdf::Layer;
use crate::file_bytes::FileBytes;
use std::rc::Rc;
use tables::File;

pub const MAGIC: &[u8] = b"PXR-USDC";

pub fn parse(bytes: FileBytes) -> Result<Layer, String> {
    let file = Rc::new(File::open(bytes)?);
    Ok(Layer { root: specs::pseudo_root(&file)?, ..Layer::default() })
}

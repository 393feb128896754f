//! Parses USD's text format. Line breaks count as spaces, which no valid file can tell from OpenUSD's grammar.

mod metadata;
mod scanner;
mod specs;
mod spline;
mod value_type;
mod values;

pub use value_type::{Scalar, ValueType};

use super::sdf::Layer;
use scanner::Scanner;
use std::rc::Rc;

/// What a file's first line starts with. The second is that of old files.
const MAGIC: [&str; 2] = ["#usda", "#sdf"];

/// An error starts with its line's number.
pub fn parse(text: &str) -> Result<Layer, String> {
    if !MAGIC.iter().any(|magic| text.starts_with(magic)) {
        return Err("it is not USD: it starts with neither `#usda` nor `PXR-USDC`".into());
    }
    let mut scanner = Scanner::new(text);
    let root =
        specs::pseudo_root(&mut scanner).map_err(|cause| format!("line {}: {cause}", scanner.line()))?;
    Ok(Layer { root: Rc::new(root), ..Layer::default() })
}

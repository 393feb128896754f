//! Converts USD's values to plain numbers and text, so that the schemas accept whatever precision a file chose.
//!
//! The `to_*` functions each make one element of an array from its components, and are given to `elements`.

use crate::import::usd_core::sdf::Value;
use glam::{DAffine3, DMat4};

/// Makes an element from each `N` components of the value of the attribute `name`. An absent value has no elements.
pub fn elements<const N: usize, T>(
    name: &str,
    value: Option<Value>,
    to_element: impl Fn([f64; N]) -> T,
) -> Result<Vec<T>, String> {
    let numbers = value.map_or(Some(Vec::new()), |value| value.numbers());
    match numbers.as_deref().map(<[f64]>::as_chunks) {
        Some((groups, [])) => Ok(groups.iter().copied().map(to_element).collect()),
        _ => Err(format!("`{name}` is not made of groups of {N} numbers")),
    }
}

/// A scalar's number, or an array's last.
pub fn last_number(value: Option<Value>) -> Option<f64> {
    value?.number()
}

/// The text of a token or a string, or of each in an array. Any other value has none.
pub fn tokens(value: Option<Value>) -> Vec<String> {
    value.iter().flat_map(Value::texts).map(ToString::to_string).collect()
}

pub fn to_f64([number]: [f64; 1]) -> f64 {
    number
}

pub fn to_f32([number]: [f64; 1]) -> f32 {
    number as f32
}

/// Makes a vector of `f32`s.
pub fn to_vector<const N: usize, T: From<[f32; N]>>(components: [f64; N]) -> T {
    components.map(|component| component as f32).into()
}

/// A negative number wraps around, and so is out of any range.
pub fn to_index([number]: [f64; 1]) -> u32 {
    number as i64 as u32
}

/// USD's matrices multiply row vectors, so their rows are our columns.
pub fn to_affine(rows: [f64; 16]) -> DAffine3 {
    DAffine3::from_mat4(DMat4::from_cols_array(&rows))
}

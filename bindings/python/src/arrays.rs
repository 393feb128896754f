//! Copies numbers out of NumPy's arrays, and into bytes that NumPy can view.

use crate::failure::Failure;
use bytemuck::Pod;
use pyo3::buffer::{Element, PyBuffer};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes};

/// The values of an array of `Scalar`s, as items of one or more each. No later change to the array reaches them.
pub fn read<Scalar: Element + Pod, Item: Pod>(array: &Bound<PyAny>) -> PyResult<Vec<Item>> {
    // An empty array need not be aligned.
    if array.is_empty()? {
        return Ok(vec![]);
    }
    let buffer = PyBuffer::<Scalar>::get(array)?;
    let count = buffer.len_bytes() / size_of::<Item>();
    let mut items = bytemuck::try_zeroed_vec(count).map_err(|()| {
        Failure::out_of_memory(format!("out of memory: {} bytes cannot be copied", buffer.len_bytes()))
    })?;
    buffer.copy_to_slice(array.py(), bytemuck::cast_slice_mut(&mut items))?;
    Ok(items)
}

/// The texts of an array with a row of code points for each, which NumPy pads with zeros.
pub fn read_texts(array: &Bound<PyAny>) -> PyResult<Vec<String>> {
    let rows = array.len()?;
    let codes = read::<u32, u32>(array)?;
    let text_of = |row: &[u32]| {
        let length = row.iter().rposition(|&code| code != 0).map_or(0, |last| last + 1);
        row[..length].iter().map(|&code| char::from_u32(code)).collect::<Option<String>>()
    };
    let width = (codes.len() / rows.max(1)).max(1);
    let texts: Option<Vec<String>> = array.py().detach(|| codes.chunks(width).map(text_of).collect());
    Ok(texts.ok_or_else(|| Failure::usage("an array has text that is not Unicode"))?)
}

/// Bytes for an array that cannot be written to.
pub fn frozen<'py, Item: Pod>(py: Python<'py>, items: &[Item]) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with(py, size_of_val(items), |bytes| {
        bytes.copy_from_slice(bytemuck::cast_slice(items));
        Ok(())
    })
}

/// Bytes for an array that is the caller's to change.
pub fn writable<'py, Item: Pod>(py: Python<'py>, items: &[Item]) -> PyResult<Bound<'py, PyByteArray>> {
    PyByteArray::new_with(py, size_of_val(items), |bytes| {
        bytes.copy_from_slice(bytemuck::cast_slice(items));
        Ok(())
    })
}

//! Python's values to and from the text of a shot file, in the TOML that the library reads.

use crate::failure::Failure;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList};
use std::path::PathBuf;
use toml::{Table, Value};

/// TOML's parser takes no deeper nesting, and much deeper would overflow the stack.
const MAX_DEPTH: usize = 80;

fn value_of(object: &Bound<PyAny>, depth: usize) -> PyResult<Value> {
    if depth > MAX_DEPTH {
        return Err(Failure::usage(format!("keys may be nested to {MAX_DEPTH} levels")).into());
    }
    Ok(if let Ok(keys) = object.cast::<PyDict>() {
        Value::Table(table_of(keys, depth)?)
    } else if let Ok(list) = object.cast::<PyList>() {
        Value::Array(list.iter().map(|item| value_of(&item, depth + 1)).collect::<PyResult<_>>()?)
    } else if object.is_instance_of::<PyBool>() {
        Value::Boolean(object.extract()?)
    } else if object.is_instance_of::<PyInt>() {
        Value::Integer(object.extract()?)
    } else if object.is_instance_of::<PyFloat>() {
        Value::Float(object.extract()?)
    } else {
        Value::String(object.extract()?)
    })
}

fn table_of(keys: &Bound<PyDict>, depth: usize) -> PyResult<Table> {
    keys.iter().map(|(key, value)| Ok((key.extract()?, value_of(&value, depth + 1)?))).collect()
}

/// The keys may hold only dicts, lists, booleans, numbers and strings. Their order makes no difference.
#[pyfunction]
pub fn to_toml(keys: &Bound<PyDict>) -> PyResult<String> {
    Ok(toml::to_string(&table_of(keys, 0)?).map_err(|cause| Failure::usage(cause.to_string()))?)
}

fn object_of<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Table(table) => {
            let keys = PyDict::new(py);
            table.iter().try_for_each(|(key, value)| keys.set_item(key, object_of(py, value)?))?;
            Ok(keys.into_any())
        }
        Value::Array(list) => {
            let items: Vec<_> = list.iter().map(|item| object_of(py, item)).collect::<PyResult<_>>()?;
            items.into_bound_py_any(py)
        }
        Value::Boolean(flag) => flag.into_bound_py_any(py),
        Value::Integer(number) => number.into_bound_py_any(py),
        Value::Float(number) => number.into_bound_py_any(py),
        Value::String(text) => text.into_bound_py_any(py),
        Value::Datetime(date) => date.to_string().into_bound_py_any(py),
    }
}

/// Python's own parser knows only an earlier TOML than shots may be written in. `path` is for errors.
#[pyfunction]
pub fn from_toml<'py>(py: Python<'py>, text: &str, path: PathBuf) -> PyResult<Bound<'py, PyAny>> {
    let table = py.detach(|| text.parse::<Table>());
    let in_file = |cause| Failure::input(format!("{}: {cause}", path.display()).trim_end().into());
    object_of(py, &Value::Table(table.map_err(in_file)?))
}

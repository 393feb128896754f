//! A rendered frame.

use crate::arrays;
use crate::failure::Failure;
use crate::worker::{Activity, PendingWarnings, Worker};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use std::path::PathBuf;
use std::sync::Arc;

#[pyclass(frozen, module = "tetrace._tetrace")]
pub struct Frame {
    pub frame: Arc<tetrace::Frame<'static>>,
    /// Those of its shot, which saving may add to.
    pub warnings: PendingWarnings,
}

#[pymethods]
impl Frame {
    fn size(&self) -> (u32, u32) {
        self.frame.size().into()
    }

    fn pixels<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        arrays::frozen(py, self.frame.pixels())
    }

    fn channels<'py>(&self, py: Python<'py>) -> PyResult<Vec<(&str, Bound<'py, PyBytes>)>> {
        self.frame.channels().map(|(name, values)| Ok((name, arrays::frozen(py, values)?))).collect()
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        let frame = self.frame.clone();
        Worker::<()>::start(self.warnings.clone())?.call(py, move |(), call| {
            call.begin(Activity::Writing);
            frame.save(path).map_err(Failure::from)
        })
    }
}

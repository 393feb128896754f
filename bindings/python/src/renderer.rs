//! The renderer's methods, each of which copies its arguments and has the `Session`'s thread do the rest.

use crate::arrays;
use crate::failure::{Failure, Outcome};
use crate::frame::Frame;
use crate::session::Session;
use crate::worker::{Call, PendingWarnings, Worker};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use std::path::PathBuf;
use tetrace::Device;

/// Each device by its name in `--device`.
pub const DEVICES: [(&str, Device); 4] =
    [("auto", Device::Auto), ("optix", Device::Optix), ("cuda", Device::Cuda), ("cpu", Device::Cpu)];

/// The bytes of an array.
type Bytes<'py> = Bound<'py, PyByteArray>;

#[pyclass(frozen, module = "tetrace._tetrace")]
pub struct Renderer {
    /// Its thread has no session after a panic.
    worker: Worker<Option<Session>>,
    warnings: PendingWarnings,
    #[pyo3(get)]
    device: &'static str,
    #[pyo3(get)]
    frames: Vec<i32>,
}

impl Renderer {
    /// Starts a thread, on which `load` makes the session.
    pub fn start(
        py: Python,
        warnings: PendingWarnings,
        load: impl FnOnce(&Call) -> Outcome<Session> + Send + 'static,
    ) -> PyResult<Self> {
        let worker = Worker::<Option<Session>>::start(warnings.clone())?;
        let (device, frames) = worker.call(py, |state, call| {
            let session = state.insert(load(call)?);
            Ok((session.renderer.device(), session.frames.clone()))
        })?;
        let device = DEVICES.iter().find(|&&(_, known)| known == device).map_or("", |&(name, _)| name);
        Ok(Self { worker, warnings, device, frames })
    }

    fn call<T: Send + 'static>(
        &self,
        py: Python,
        work: impl FnOnce(&mut Session, &Call) -> Outcome<T> + Send + 'static,
    ) -> PyResult<T> {
        self.worker.call(py, |state, call| {
            work(
                state.as_mut().ok_or_else(|| Failure::bug("an earlier failure has ended this renderer"))?,
                call,
            )
        })
    }
}

#[pymethods]
impl Renderer {
    fn render(&self, py: Python, frame: i32) -> PyResult<Frame> {
        let frame = self.call(py, move |session, call| session.render(frame, call))?;
        Ok(Frame { frame: frame.into(), warnings: self.warnings.clone() })
    }

    fn render_sequence(&self, py: Python, frames: Vec<i32>, names: PathBuf) -> PyResult<Vec<i32>> {
        self.call(py, move |session, call| session.render_sequence(&frames, &names, call))
    }

    /// Returns the fields of `Hits`.
    fn trace<'py>(
        &self,
        py: Python<'py>,
        frame: i32,
        origins: &Bound<PyAny>,
        directions: &Bound<PyAny>,
    ) -> PyResult<(Bytes<'py>, Bytes<'py>, Bytes<'py>, Vec<String>)> {
        let origins = arrays::read::<f64, _>(origins)?;
        let directions = arrays::read::<f64, _>(directions)?;
        let hits = self.call(py, move |session, call| session.trace(frame, &origins, &directions, call))?;
        let distances = arrays::writable(py, &hits.distances)?;
        let points = arrays::writable(py, &hits.points)?;
        Ok((distances, points, arrays::writable(py, &hits.copies)?, hits.names))
    }

    fn cancel(&self) {
        self.worker.interrupt_all();
    }

    fn set_camera(&self, py: Python, keys: String) -> PyResult<()> {
        self.call(py, move |session, _| Ok(session.renderer.set_camera(&keys)?))
    }

    fn lights(&self, py: Python) -> PyResult<Vec<i64>> {
        self.call(py, |session, _| Ok(session.lights()))
    }

    fn add_light(&self, py: Python, keys: String) -> PyResult<i64> {
        self.call(py, move |session, _| session.add_light(&keys))
    }

    fn set_light(&self, py: Python, light: i64, keys: String) -> PyResult<()> {
        self.call(py, move |session, _| session.set_light(light, &keys))
    }

    fn remove_light(&self, py: Python, light: i64) -> PyResult<()> {
        self.call(py, move |session, _| session.remove_light(light))
    }

    fn materials(&self, py: Python) -> PyResult<Vec<String>> {
        self.call(py, |session, _| Ok(session.renderer.materials().map(|(_, name)| name).collect()))
    }

    fn change_material(&self, py: Python, name: String, keys: String) -> PyResult<()> {
        self.call(py, move |session, _| session.change_material(&name, &keys))
    }

    fn find_copies<'py>(&self, py: Python<'py>, pattern: String) -> PyResult<Bytes<'py>> {
        arrays::writable(py, &self.call(py, move |session, _| Ok(session.find_copies(&pattern)))?)
    }

    fn copy_names(&self, py: Python, copies: &Bound<PyAny>) -> PyResult<Vec<String>> {
        let copies = arrays::read::<i64, _>(copies)?;
        self.call(py, move |session, _| session.copy_names(&copies))
    }

    fn move_copies(&self, py: Python, copies: &Bound<PyAny>, transforms: &Bound<PyAny>) -> PyResult<()> {
        let copies = arrays::read::<i64, _>(copies)?;
        let transforms = arrays::read::<f64, _>(transforms)?;
        self.call(py, move |session, _| session.move_copies(&copies, transforms))
    }

    fn tint_copies(&self, py: Python, copies: &Bound<PyAny>, tints: &Bound<PyAny>) -> PyResult<()> {
        let copies = arrays::read::<i64, _>(copies)?;
        let tints = arrays::read::<f32, _>(tints)?;
        self.call(py, move |session, _| session.tint_copies(&copies, tints))
    }

    fn add_copies<'py>(
        &self,
        py: Python<'py>,
        like: i64,
        name: String,
        transforms: &Bound<PyAny>,
    ) -> PyResult<Bytes<'py>> {
        let transforms = arrays::read::<f64, _>(transforms)?;
        arrays::writable(py, &self.call(py, move |session, _| session.add_copies(like, &name, transforms))?)
    }

    fn remove_copies(&self, py: Python, copies: &Bound<PyAny>) -> PyResult<()> {
        let copies = arrays::read::<i64, _>(copies)?;
        self.call(py, move |session, _| session.remove_copies(&copies))
    }
}

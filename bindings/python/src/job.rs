//! A job: arrays that take the place of files, and then one shot to render or validate, or one model to cook.

use crate::arrays;
use crate::failure::{Failure, Outcome};
use crate::renderer::{DEVICES, Renderer};
use crate::session::Session;
use crate::worker::{Call, PendingWarnings, Worker, lock};
use pyo3::prelude::*;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use tetrace::{Column, Device, Event, Mesh, Shot};

/// A shot's path, and its text unless that is to be read from there.
type Input = (PathBuf, Option<String>);

/// A count, after its key in a report.
type Count = (&'static str, u64);

/// A mesh's arrays, as the Python half lays them out. One that the mesh lacks is empty.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct MeshArrays<'py> {
    /// One array for each frame.
    points: Vec<Bound<'py, PyAny>>,
    face_sizes: Bound<'py, PyAny>,
    corners: Bound<'py, PyAny>,
    normals: Bound<'py, PyAny>,
    smooth: bool,
    uvs: Bound<'py, PyAny>,
    colors: Bound<'py, PyAny>,
    materials: Vec<String>,
    face_materials: Bound<'py, PyAny>,
}

impl MeshArrays<'_> {
    fn copied(self) -> PyResult<Mesh> {
        let mut mesh = Mesh::default();
        mesh.points = self.points.iter().map(arrays::read::<f32, _>).collect::<PyResult<_>>()?;
        mesh.face_sizes = arrays::read::<u32, _>(&self.face_sizes)?;
        mesh.corners = arrays::read::<u32, _>(&self.corners)?;
        mesh.normals = arrays::read::<f32, _>(&self.normals)?;
        mesh.smooth = self.smooth;
        mesh.uvs = arrays::read::<f32, _>(&self.uvs)?;
        mesh.colors = arrays::read::<f32, _>(&self.colors)?;
        mesh.materials = self.materials;
        mesh.face_materials = arrays::read::<u32, _>(&self.face_materials)?;
        Ok(mesh)
    }
}

fn device_named(name: &str) -> Outcome<Device> {
    let found = DEVICES.iter().find(|(known, _)| *known == name);
    found.map(|&(_, device)| device).ok_or_else(|| {
        Failure::usage(format!(
            "there is no device `{name}`; use one of {}",
            DEVICES.map(|(name, _)| name).join(", ")
        ))
    })
}

fn read_shot(job: tetrace::Job, (path, text): Input, call: &Call) -> Outcome<Shot> {
    call.stops_by(job.canceller())?;
    Ok(match text {
        Some(text) => job.parse(&text, path)?,
        None => job.open(path)?,
    })
}

#[pyclass(frozen, module = "tetrace._tetrace")]
pub struct Job {
    /// `None` once it has been run.
    job: Mutex<Option<tetrace::Job>>,
    warnings: PendingWarnings,
    /// The frames of its sequences that have been written, until their caller takes them.
    written: Arc<Mutex<Vec<i32>>>,
}

impl Job {
    fn used_up() -> Failure {
        Failure::usage("a job runs only once")
    }

    fn take(&self) -> Outcome<tetrace::Job> {
        lock(&self.job).take().ok_or_else(Self::used_up)
    }
}

#[pymethods]
impl Job {
    #[new]
    fn new() -> Self {
        let warnings = PendingWarnings::default();
        let written = Arc::<Mutex<Vec<i32>>>::default();
        let (pending, frames) = (warnings.clone(), written.clone());
        let job = tetrace::Job::new(move |event| match event {
            Event::Warning(message) => pending.push(message),
            Event::Written { frame, .. } => lock(&frames).push(frame),
            _ => {}
        });
        Self { job: Mutex::new(Some(job)), warnings, written }
    }

    fn add_mesh(&self, name: &str, mesh: MeshArrays) -> PyResult<()> {
        let mesh = mesh.copied()?;
        lock(&self.job).as_mut().ok_or_else(Self::used_up)?.add_mesh(name, mesh);
        Ok(())
    }

    /// Each column is its heading, whether it is text, and its array. They are copied one by one, as they come.
    fn add_table(&self, name: &str, columns: &Bound<PyAny>) -> PyResult<()> {
        let mut table = Vec::new();
        for column in columns.try_iter()? {
            let (heading, is_text, array): (String, bool, Bound<PyAny>) = column?.extract()?;
            let column = match is_text {
                true => Column::Texts(arrays::read_texts(&array)?),
                false => Column::Numbers(arrays::read::<f64, _>(&array)?),
            };
            table.push((heading, column));
        }
        lock(&self.job).as_mut().ok_or_else(Self::used_up)?.add_table(name, table);
        Ok(())
    }

    fn load(&self, py: Python, input: Input, device: &str) -> PyResult<Renderer> {
        let device = device_named(device)?;
        let job = self.take()?;
        let written = self.written.clone();
        Renderer::start(py, self.warnings.clone(), move |call| {
            Session::new(read_shot(job, input, call)?, device, written)
        })
    }

    /// Returns whether it passed, how many rays were traced, and each count of faults.
    fn validate(
        &self,
        py: Python,
        input: Input,
        device: &str,
        rays: Option<u64>,
    ) -> PyResult<(bool, u64, Vec<Count>)> {
        let device = device_named(device)?;
        let job = self.take()?;
        let found = Worker::<()>::start(self.warnings.clone())?
            .call(py, move |(), call| Ok(read_shot(job, input, call)?.validate(device, rays)?))?;
        let counts = vec![
            ("leaks", found.leaks),
            ("double_hits", found.double_hits),
            ("structure_faults", found.structure_faults),
            ("source_holes", found.source_holes),
            ("source_cracks", found.source_cracks),
        ];
        Ok((found.passed, found.rays, counts))
    }

    /// Returns the cage's tets and its worst error.
    fn cook(
        &self,
        py: Python,
        model: PathBuf,
        cage: PathBuf,
        tolerance: Option<f64>,
    ) -> PyResult<(usize, Option<f64>)> {
        let job = self.take()?;
        let cooked = Worker::<()>::start(self.warnings.clone())?.call(py, move |(), call| {
            call.stops_by(job.canceller())?;
            Ok(job.cook(model, cage, tolerance)?)
        })?;
        Ok((cooked.tets, cooked.max_error))
    }
}

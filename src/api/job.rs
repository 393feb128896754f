//! The [`Job`], which is all that a program settles before a shot or a model is read.

use super::shot::{Callback, Source};
use super::{Cooked, Error, Event, Shot, jobs};
use crate::arrays::{Arrays, Column, Mesh};
use crate::cancel::{Canceller, Interruption};
use crate::context::{Context, Warnings};
use crate::files;
use crate::loader::Loader;
use crate::scene::{self, Scene};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Reads one shot or cooks one model, with meshes and tables from memory, and in a way that can be cancelled.
///
/// ```
/// use tetrace::{Column, Job};
///
/// let mut job = Job::new(|event| eprintln!("{event:?}"));
/// let column = |heading: &str, numbers: [f64; 2]| (heading.into(), Column::Numbers(numbers.into()));
/// job.add_table("rows", vec![column("x", [-3.0, 3.0]), column("y", [0.0; 2]), column("z", [0.0; 2])]);
/// let shot = job.parse("
///     assets.ball = { builtin = 'sphere', triangles = 100 }
///     scatter = [{ asset = 'ball', table = 'rows' }]", "balls.toml")?;
/// # Ok::<(), tetrace::Error>(())
/// ```
pub struct Job {
    callback: Callback,
    interruption: Interruption,
    arrays: BTreeMap<PathBuf, Arrays>,
}

impl Job {
    /// A job with a callback for every [`Event`]: while its shot is read, cooked and rendered.
    pub fn new(on_event: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { callback: Arc::new(on_event), interruption: Interruption::default(), arrays: BTreeMap::new() }
    }

    /// A handle that stops this job while it reads or cooks, and then [`Shot::validate`] or
    /// [`Renderer::new`](super::Renderer::new) of its shot. A renderer that has been made has a handle of its own.
    pub fn canceller(&self) -> Canceller {
        self.interruption.canceller()
    }

    /// Has a mesh take the place of the model's file that is written as `name`.
    pub fn add_mesh(&mut self, name: &str, mesh: Mesh) {
        self.arrays.insert(name.into(), Arrays::Mesh(mesh));
    }

    /// Has columns, each with its heading, take the place of the `table` or the `tracks` that is written as `name`.
    pub fn add_table(&mut self, name: &str, columns: Vec<(String, Column)>) {
        self.arrays.insert(name.into(), Arrays::Table(columns));
    }

    /// Reads whatever `tetrace render` takes: a shot file, a stage, a model or a `.cage`.
    pub fn open(self, path: impl AsRef<Path>) -> Result<Shot, Error> {
        let path = path.as_ref();
        self.read(path, scene::is_shot_file(path), |loader| Scene::open(path, loader))
    }

    /// Reads the text of a shot file as if it were at `path`, which errors name and its paths are relative to.
    pub fn parse(self, text: &str, path: impl AsRef<Path>) -> Result<Shot, Error> {
        let path = path.as_ref();
        self.read(path, true, |loader| {
            loader.record(path, text.as_bytes());
            Scene::parse_as(text, path, loader)
        })
    }

    /// Does what [`cook`](super::cook) does. The name of the `cage` must end in `.cage`.
    pub fn cook(
        self,
        model: impl AsRef<Path>,
        cage: impl AsRef<Path>,
        tolerance: Option<f64>,
    ) -> Result<Cooked, Error> {
        files::check_extension(cage.as_ref(), "cage").map_err(Error)?;
        let loader = self.loader().holding(self.arrays);
        let outcome = jobs::cook_with(model.as_ref(), cage.as_ref(), tolerance, &loader);
        outcome.map_err(|cause| Error(self.interruption.explain(cause)))
    }

    fn loader(&self) -> Loader {
        let callback = self.callback.clone();
        let context = Context::new(Warnings::new(move |message| callback(Event::Warning(message))));
        Loader::new(context.interrupted_by(self.interruption.clone()), vec![])
    }

    fn read(
        self,
        input: &Path,
        is_shot: bool,
        read_scene: impl FnOnce(&Loader) -> crate::error::Result<Scene>,
    ) -> Result<Shot, Error> {
        // The loader that is kept lacks the arrays, so that those are freed once they have been read.
        let loader = self.loader();
        let scene = self.interruption.settle(read_scene(&loader.holding(self.arrays))).map_err(Error)?;
        Ok(Shot { scene, source: Source::new(input, is_shot, loader, self.callback) })
    }
}

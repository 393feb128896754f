//! A shot that has been read, before any device holds it.

use super::{Device, Error, Event, Frame, Job, Posed, Renderer};
use crate::compile::CompiledScene;
use crate::context::Warnings;
use crate::loader::Loader;
use crate::renderer::sequence::SceneOrigin;
use crate::scene;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A program's callback for a shot's events.
pub(super) type Callback = Arc<dyn Fn(Event) + Send + Sync>;

/// Where a shot came from, and who hears of its events.
pub(super) struct Source {
    /// The file that errors name.
    pub input: PathBuf,
    /// Whether that is a shot or a stage, and not a bare model.
    pub is_shot: bool,
    pub loader: Loader,
    pub origin: SceneOrigin,
    pub callback: Callback,
}

/// Models, their copies, a camera, lights and settings.
pub struct Shot {
    pub(super) scene: scene::Scene,
    pub(super) source: Source,
}

/// A shot that [`Shot::load`] has put on a device. A [`Renderer`] does the same and more, and can be kept.
pub struct Scene<'a> {
    renderer: Renderer,
    /// It borrows nothing, but programs name its lifetime.
    shot: PhantomData<&'a ()>,
}

/// The callback of a shot that was given none.
fn print_warnings(event: Event) {
    if let Event::Warning(message) = event {
        Warnings::to_standard_error().warn(message);
    }
}

impl Source {
    pub fn new(input: &Path, is_shot: bool, loader: Loader, callback: Callback) -> Self {
        Self { input: input.into(), is_shot, loader, origin: SceneOrigin::of_input(input), callback }
    }
}

impl Shot {
    /// Reads whatever `tetrace render` takes: a shot file, a stage, a model or a `.cage`.
    /// Its warnings go to standard error.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open_with(path, print_warnings)
    }

    /// The same, with a callback for every [`Event`] from now on: while it is read, cooked and rendered.
    pub fn open_with(
        path: impl AsRef<Path>,
        on_event: impl Fn(Event) + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        Job::new(on_event).open(path)
    }

    /// Reads the text of a shot file. Paths in it are relative to the working folder.
    /// Its warnings go to standard error.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::parse_with(text, print_warnings)
    }

    /// The same, with a callback as in [`Shot::open_with`].
    pub fn parse_with(text: &str, on_event: impl Fn(Event) + Send + Sync + 'static) -> Result<Self, Error> {
        Job::new(on_event).parse(text, "shot.toml")
    }

    /// Its own frames, in rising order. Any other can be rendered too.
    pub fn frames(&self) -> &[i32] {
        &self.scene.frames
    }

    /// Cooks what is not in the cache, and holds the shot on a device for as long as `work` runs.
    pub fn load<T>(
        self,
        device: Device,
        work: impl FnOnce(&mut Scene) -> Result<T, Error>,
    ) -> Result<T, Error> {
        work(&mut Scene { renderer: Renderer::new(self, device)?, shot: PhantomData })
    }

    /// Opens a device, and only then spends time on cooking.
    pub(super) fn compile_for(
        self,
        device: Device,
    ) -> crate::error::Result<(CompiledScene, crate::device::Device, Source)> {
        let Self { scene, source } = self;
        let context = &source.loader.context;
        let device = device.open(&context.cache)?;
        let compiled = CompiledScene::for_tracing(scene, source.origin.trace, context);
        Ok((context.interruption().settle(compiled)?, device, source))
    }
}

impl<'a> Scene<'a> {
    /// Moves every copy to a frame.
    pub fn pose(&mut self, frame: i32) -> Result<Posed<'_>, Error> {
        self.renderer.pose(frame)
    }

    /// Gives the pixels that `tetrace render` gives for a shot or a stage.
    pub fn render(&mut self, frame: i32) -> Result<Frame<'a>, Error> {
        self.renderer.render(frame)
    }
}

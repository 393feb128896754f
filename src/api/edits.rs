//! The [`Renderer`]'s ids and edits. Cameras, lights and materials are given in the keys of a shot file,
//! so that the library needs no second vocabulary.

use super::{Error, Renderer};
use crate::error::Result;
use crate::scene::{CopyId, EditLog, LightId, MaterialId, SceneEditor};
use glam::DAffine3;
use std::fmt::Debug;
use xxhash_rust::xxh3::xxh3_64_with_seed;

impl Renderer {
    /// Makes an edit. Unless it is refused, `what` goes into the hash that tells whether a stored frame still holds.
    fn edit<T>(
        &mut self,
        what: impl Debug,
        change: impl FnOnce(&mut SceneEditor) -> Result<T>,
    ) -> Result<T, Error> {
        let outcome = change(&mut self.inner.edit()).map_err(Error)?;
        let edits = &mut self.source.origin.edits;
        *edits = Some(xxh3_64_with_seed(format!("{what:?}").as_bytes(), edits.unwrap_or_default()));
        Ok(outcome)
    }

    /// The lights: those of any stage, then the shot's own in their order, then those that were added.
    pub fn lights(&self) -> impl Iterator<Item = LightId> {
        self.inner.compiled().ids().lights(self.inner.scene()).map(|(id, _)| id)
    }

    /// Each material with its name, as Cryptomatte has it.
    pub fn materials(&self) -> impl Iterator<Item = (MaterialId, String)> {
        EditLog::materials(self.inner.scene())
    }

    /// Each copy with its name, as Cryptomatte and [`Hit`](super::Hit) have it.
    pub fn copies(&self) -> impl Iterator<Item = (CopyId, String)> {
        self.inner.compiled().ids().copies(self.inner.scene()).map(|(id, copy)| (id, copy.matte_name()))
    }

    /// Replaces the camera with the one that the keys of a `[camera]` give.
    pub fn set_camera(&mut self, keys: &str) -> Result<(), Error> {
        let camera = self.inner.scene().parse_camera(keys, &self.source.loader).map_err(Error)?;
        self.edit(("set_camera", keys), |scene| {
            scene.set_camera(camera);
            Ok(())
        })
    }

    /// Replaces a light with the one that the keys of a `[[light]]` give.
    pub fn set_light(&mut self, id: LightId, keys: &str) -> Result<(), Error> {
        let light = self.inner.scene().parse_light(keys).map_err(Error)?;
        self.edit(("set_light", id, keys), |scene| scene.set_light(id, light))
    }

    /// Adds the light that the keys of a `[[light]]` give.
    pub fn add_light(&mut self, keys: &str) -> Result<LightId, Error> {
        let light = self.inner.scene().parse_light(keys).map_err(Error)?;
        self.edit(("add_light", keys), |scene| Ok(scene.add_light(light)))
    }

    /// Removes a light.
    pub fn remove_light(&mut self, id: LightId) -> Result<(), Error> {
        self.edit(("remove_light", id), |scene| scene.remove_light(id))
    }

    /// Changes a material by the keys of an asset's `materials`. What they do not name stays as it is.
    pub fn change_material(&mut self, id: MaterialId, keys: &str) -> Result<(), Error> {
        self.edit(("change_material", id, keys), |scene| {
            scene.change_material(id, |material| material.with_keys(keys))
        })
    }

    /// Stands a copy in a new place, where it travels no more. Its clip and its wind go on.
    ///
    /// `transform` is the copy's X, Y and Z axes and its position, in the shot's own space.
    pub fn move_copy(&mut self, id: CopyId, transform: [[f64; 3]; 4]) -> Result<(), Error> {
        self.edit(("move_copy", id, transform), |scene| {
            scene.move_copy(id, DAffine3::from_cols_array_2d(&transform))
        })
    }

    /// Sets the colour that a copy's base colours are multiplied by.
    pub fn tint_copy(&mut self, id: CopyId, tint: [f32; 3]) -> Result<(), Error> {
        self.edit(("tint_copy", id, tint), |scene| scene.tint_copy(id, tint.into()))
    }

    /// Adds a copy that is like another, but for its name and its place, which is as in [`Renderer::move_copy`].
    pub fn add_copy(&mut self, like: CopyId, name: &str, transform: [[f64; 3]; 4]) -> Result<CopyId, Error> {
        let to_world = DAffine3::from_cols_array_2d(&transform);
        self.edit(("add_copy", like, name, transform), |scene| scene.add_copy(like, name, to_world))
    }

    /// Removes some copies.
    pub fn remove_copies(&mut self, ids: &[CopyId]) -> Result<(), Error> {
        self.edit(("remove_copies", ids), |scene| scene.remove_copies(ids))
    }
}

//! Reads one table of a shot file by itself, for an edit to a scene that is already loaded.

use super::{keys, materials};
use crate::asset::Material;
use crate::error::{Error, Result};
use crate::loader::Loader;
use crate::scene::{Camera, Light, Scene};
use std::path::Path;

impl Scene {
    /// The camera that the keys of a `[camera]` give. A path in them is relative to the working folder.
    pub fn parse_camera(&self, text: &str, loader: &Loader) -> Result<Camera> {
        let folder = loader.folder(Path::new("."));
        keys::parse(text)
            .and_then(|keys| Camera::from_keys(&keys, &folder, self.settings.aspect(), self.clock()))
            .map_err(|cause| Error::from_reader(format!("the camera: {cause}")))
    }

    /// The light that the keys of a `[[light]]` give.
    pub fn parse_light(&self, text: &str) -> Result<Light> {
        keys::parse(text)
            .and_then(|keys| Light::from_keys(&keys, self.clock()))
            .and_then(|light| self.check_links([&light.tags].into_iter()).map(|()| light))
            .map_err(|cause| Error::from_reader(format!("the light: {cause}")))
    }
}

impl Material {
    /// This material, with the keys of one of an asset's `materials` on top.
    pub fn with_keys(&self, text: &str) -> Result<Self> {
        let mut changed = self.clone();
        keys::parse(text)
            .and_then(|keys| materials::change(&mut changed, &keys))
            .map_err(|cause| Error::from_reader(format!("material `{}`: {cause}", self.name)))?;
        Ok(changed)
    }
}

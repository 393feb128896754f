//! The files that attributes name, such as textures.

use crate::asset::Image;
use crate::import::image_file::{image_of_bytes, image_of_tiles, open_image};
use crate::import::usd_core::{AssetPath, Resolver};
use crate::import::vdb::VdbFile;
use crate::texture::{Source, udim};

/// A file that has not been read yet, and that may be missing.
pub struct ReferencedFile<'a> {
    path: AssetPath,
    name: String,
    resolver: &'a Resolver,
}

impl<'a> ReferencedFile<'a> {
    pub fn new(path: AssetPath, resolver: &'a Resolver) -> Self {
        Self { name: path.to_string(), path, resolver }
    }

    /// Its whole path, as `/shots/oak.usdz[bark.png]`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its name without its folder.
    pub fn short_name(&self) -> String {
        self.path.without_folder().to_string()
    }

    /// Whether it is a UDIM set that has no tiles.
    pub fn is_empty_set(&self) -> bool {
        udim::is_set(&self.name) && !self.resolver.exists(&self.path)
    }

    /// Opens it as a texture's image.
    pub fn open_image(&self) -> Result<Image, String> {
        let is_set = udim::is_set(&self.name);
        if let Some(path) = self.path.on_disk().filter(|_| is_set || self.resolver.exists(&self.path)) {
            return open_image(&self.name, path, &self.resolver.loader);
        }
        if !is_set {
            return image_of_bytes(&self.name, self.read()?);
        }
        let mut tiles = Vec::new();
        for (number, path) in self.resolver.tiles_in_package(&self.path) {
            let tile = Self::new(path, self.resolver);
            let source = Source::Memory(tile.read()?.into());
            tiles.push((number, (tile.name, source)));
        }
        image_of_tiles(&self.name, &tiles, |tile| Ok(tile.clone()))
    }

    /// Counts it among the inputs as an OpenVDB file. One on disk is read only when a frame needs it.
    pub fn as_vdb(&self) -> Result<VdbFile, String> {
        let Some(path) = self.path.on_disk().filter(|_| self.resolver.exists(&self.path)) else {
            return Ok(VdbFile::Memory(self.name.clone().into(), self.read()?.into()));
        };
        self.resolver
            .loader
            .count(path)
            .map_err(|cause| format!("it refers to {}, which {cause}", self.name))?;
        Ok(VdbFile::Disk(path.into()))
    }

    pub fn read(&self) -> Result<Vec<u8>, String> {
        let bytes = if self.resolver.exists(&self.path) {
            self.resolver.read(&self.path)
        } else {
            Err("cannot be found".into())
        };
        bytes.map_err(|cause| format!("it refers to {}, which {cause}", self.name))
    }
}

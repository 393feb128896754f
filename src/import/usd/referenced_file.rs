//! The files that attributes name, such as textures.

use crate::import::usd_core::{AssetPath, Resolver};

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

    pub fn read(&self) -> Result<Vec<u8>, String> {
        let bytes = if self.resolver.exists(&self.path) {
            self.resolver.read(&self.path)
        } else {
            Err("cannot be found".into())
        };
        bytes.map_err(|cause| format!("it refers to {}, which {cause}", self.name))
    }
}

//! Opens layers, each once, and stacks each on its sublayers.

mod relocates;
mod site;
mod stack;
mod variables;

pub use site::{ArcTarget, Site};
pub use stack::LayerStack;
pub use variables::Variables;

use super::resolver::{AssetPath, Resolver};
use super::sdf::Layer;
use super::{usda, usdc};
use crate::file_bytes::FileBytes;
use crate::files;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

/// A .usdz package is a zip archive.
const PACKAGE_MAGIC: &[u8] = b"PK";

/// Makes a layer from a file's bytes. It is also given the file's path, and what reads any others that it includes.
pub type ParseLayer = fn(FileBytes, &AssetPath, &Resolver) -> Result<Layer, String>;

/// Gives the parser for an extension that is not one of USD's, if there is one.
pub type ForeignFormats = fn(extension: &str) -> Option<ParseLayer>;

/// What has been opened under each key, or why that failed.
type Cache<Key, T> = RefCell<FxHashMap<Key, Result<Rc<T>, String>>>;

/// A layer with its place, which the paths in it are relative to.
pub struct LayerFile {
    pub layer: Layer,
    pub path: AssetPath,
}

/// All the layers and layer stacks of one stage.
pub struct Layers {
    pub resolver: Resolver,
    foreign_formats: ForeignFormats,
    files: Cache<AssetPath, LayerFile>,
    /// By their root layers, and the text of the variables that they have.
    stacks: Cache<(AssetPath, String), LayerStack>,
    /// What the layers and stacks that were opened leave out, as phrases for a warning.
    pub left_out: RefCell<BTreeSet<String>>,
}

impl Layers {
    pub fn new(resolver: Resolver, foreign_formats: ForeignFormats) -> Self {
        Self {
            resolver,
            foreign_formats,
            files: RefCell::default(),
            stacks: RefCell::default(),
            left_out: RefCell::default(),
        }
    }

    /// An error does not name the file.
    pub fn open(&self, path: &AssetPath) -> Result<Rc<LayerFile>, String> {
        if let Some(file) = self.files.borrow().get(path) {
            return file.clone();
        }
        let file = self.resolver.map(path).and_then(|bytes| self.parse(path.clone(), bytes));
        self.files.borrow_mut().insert(path.clone(), file.clone());
        file
    }

    /// Opens a layer that another names.
    pub fn open_named(&self, path: &AssetPath) -> Result<Rc<LayerFile>, String> {
        self.open(path).map_err(|cause| format!("{path}: {cause}"))
    }

    fn parse(&self, path: AssetPath, bytes: FileBytes) -> Result<Rc<LayerFile>, String> {
        let layer = if let Some(parse) = (self.foreign_formats)(&path.extension()) {
            parse(bytes, &path, &self.resolver)?
        } else if bytes.starts_with(PACKAGE_MAGIC) {
            let (first, bytes) = self.resolver.read_first_entry(&path, bytes)?;
            return self.parse(first, FileBytes::Read(bytes));
        } else if bytes.starts_with(usdc::MAGIC) {
            usdc::parse(bytes)?
        } else {
            usda::parse(&files::text(&bytes))?
        };
        self.left_out.borrow_mut().extend(layer.left_out.iter().cloned());
        Ok(Rc::new(LayerFile { layer, path }))
    }

    /// The stack of a root layer. `overrides` are the variables of the stack that refers to it.
    pub fn stack(&self, root: &Rc<LayerFile>, overrides: &Variables) -> Result<Rc<LayerStack>, String> {
        let variables = overrides.over(&root.layer);
        let key = (root.path.clone(), variables.to_string());
        if let Some(stack) = self.stacks.borrow().get(&key) {
            return stack.clone();
        }
        let stack = LayerStack::new(root, variables, self).map(Rc::new);
        self.stacks.borrow_mut().insert(key, stack.clone());
        stack
    }
}

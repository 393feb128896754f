//! Finds a stage's layers and textures as every other input is found, and counts them among a frame's inputs.

use crate::files;
use crate::import::stage::MAX_DEPTH;
use crate::loader::Loader;
use openusd::ar::{self, DefaultResolver, ResolvedPath};
use openusd::sdf::AssetPath;
use std::io;
use std::path::Path;

const USDC_MAGIC: &[u8] = b"PXR-USDC";

/// A .usdz package is a zip archive.
const USDZ_MAGIC: &[u8] = b"PK";

/// How deeply a text layer's brackets may nest. Metadata and values add their brackets to those of the prims.
const MAX_BRACKET_DEPTH: usize = 2 * MAX_DEPTH;

/// OpenUSD's default asset resolver, with the loader's path maps and its record of what was read.
pub struct Resolver {
    default: DefaultResolver,
    loader: Loader,
}

impl Resolver {
    pub fn new(loader: &Loader) -> Self {
        Self { default: DefaultResolver::default(), loader: loader.clone() }
    }

    /// Reads a file, which may be within a package, as `shot.usdz[bark.png]` is.
    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        if !ar::is_package_relative_path(path) {
            return self.loader.read(path.as_ref());
        }
        let bytes = ar::Resolver::open_asset(&self.default, &ResolvedPath::new(path))
            .and_then(|mut entry| entry.read_all())
            .map_err(|cause| format!("cannot be read: {cause}"))?;
        self.loader.record(path.as_ref(), &bytes);
        Ok(bytes)
    }
}

impl ar::Resolver for Resolver {
    /// Path maps apply to the paths that layers name, which have an anchor, and not to the root layer's own.
    fn create_identifier(&self, asset_path: &str, anchor: Option<&ResolvedPath>) -> String {
        let mapped = match anchor {
            Some(_) => self.loader.folder(Path::new("")).locate(asset_path.replace('\\', "/").as_ref()),
            None => asset_path.into(),
        };
        self.default.create_identifier(&mapped.to_string_lossy(), anchor)
    }

    fn resolve(&self, identifier: &str) -> Option<ResolvedPath> {
        self.default.resolve(identifier)
    }

    fn resolve_for_new_asset(&self, _: &str) -> Option<ResolvedPath> {
        None
    }

    fn open_asset(&self, path: &ResolvedPath) -> io::Result<Box<dyn ar::Asset>> {
        let mut bytes = self.read(&path.to_string_lossy()).map_err(io::Error::other)?;
        let is_text = !bytes.starts_with(USDC_MAGIC) && !bytes.starts_with(USDZ_MAGIC);
        if is_text {
            bytes = prepare_text_layer(&bytes)?;
        }
        Ok(Box::new(io::Cursor::new(bytes)))
    }
}

/// Makes a text layer into one that `openusd` can parse, or refuses it if the parser would recurse too deeply.
fn prepare_text_layer(bytes: &[u8]) -> io::Result<Vec<u8>> {
    // The parser knows no arrays of unsigned numbers, in which older blend shapes list their points.
    let text = files::text(bytes).replace("uint[] ", "int64[] ").replace("uint64[] ", "int64[] ");
    if bracket_depth(text.as_bytes()) > MAX_BRACKET_DEPTH {
        return Err(io::Error::other(format!("it nests over {MAX_DEPTH} levels deep")));
    }
    Ok(text.into())
}

/// How deeply a text layer's brackets nest, outside its comments, strings and asset paths.
fn bracket_depth(text: &[u8]) -> usize {
    let mut depth = 0_usize;
    let mut max_depth = 0;
    // Within a comment, a string or an asset path, this is the byte that ends it. The end of the line does so too.
    let mut terminator = None;
    let mut is_escaped = false;
    for &byte in text {
        match (terminator, byte) {
            (Some(_), b'\n') => terminator = None,
            (Some(end), _) if byte == end && !is_escaped => terminator = None,
            (None, b'#') => terminator = Some(b'\n'),
            (None, b'"' | b'\'' | b'@') => terminator = Some(byte),
            (None, b'(' | b'[' | b'{') => depth += 1,
            (None, b')' | b']' | b'}') => depth = depth.saturating_sub(1),
            _ => {}
        }
        max_depth = max_depth.max(depth);
        is_escaped = byte == b'\\' && !is_escaped;
    }
    max_depth
}

/// A file that an attribute names, such as a texture. It has not been read yet.
pub struct ReferencedFile<'a> {
    path: AssetPath,
    loader: &'a Loader,
}

impl<'a> ReferencedFile<'a> {
    pub fn new(path: AssetPath, loader: &'a Loader) -> Self {
        Self { path, loader }
    }

    /// Its resolved path, or the authored one if it was not found.
    pub fn name(&self) -> &str {
        self.path.resolved_path().unwrap_or(self.path.asset_path())
    }

    pub fn read(&self) -> Result<Vec<u8>, String> {
        let bytes = match self.path.resolved_path() {
            Some(resolved) => Resolver::new(self.loader).read(resolved),
            None => Err("cannot be found".into()),
        };
        bytes.map_err(|cause| format!("it refers to {}, which {cause}", self.path))
    }
}

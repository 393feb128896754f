//! Finds a stage's layers and textures as every other input is found, and counts them among a frame's inputs.

use crate::files;
use crate::import::stage::MAX_DEPTH;
use crate::loader::Loader;
use openusd::ar::{self, DefaultResolver, ResolvedPath};
use std::io;
use std::path::Path;

pub struct Resolver {
    default: DefaultResolver,
    loader: Loader,
}

/// How deep a text layer's brackets go, outside its comments and strings. Its parser recurses as deep.
fn nesting(text: &[u8]) -> usize {
    let (mut depth, mut deepest, mut closer, mut escaped) = (0_usize, 0, None, false);
    for &byte in text {
        match (closer, byte) {
            (Some(_), b'\n') => closer = None,
            (Some(end), _) if byte == end && !escaped => closer = None,
            (None, b'#') => closer = Some(b'\n'),
            (None, b'"' | b'\'' | b'@') => closer = Some(byte),
            (None, b'(' | b'[' | b'{') => depth += 1,
            (None, b')' | b']' | b'}') => depth = depth.saturating_sub(1),
            _ => {}
        }
        (deepest, escaped) = (deepest.max(depth), byte == b'\\' && !escaped);
    }
    deepest
}

impl Resolver {
    pub fn new(loader: &Loader) -> Self {
        Self { default: DefaultResolver::default(), loader: loader.clone() }
    }

    /// A file, or one within a package, as `shot.usdz[bark.png]`.
    pub fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        if !ar::is_package_relative_path(path) {
            return self.loader.read(path.as_ref());
        }
        let read = ar::Resolver::open_asset(&self.default, &ResolvedPath::new(path))
            .and_then(|mut entry| entry.read_all());
        read.inspect(|bytes| self.loader.record(path.as_ref(), bytes))
            .map_err(|cause| format!("cannot be read: {cause}"))
    }
}

impl ar::Resolver for Resolver {
    fn create_identifier(&self, written: &str, anchor: Option<&ResolvedPath>) -> String {
        let mapped = match anchor {
            Some(_) => self.loader.folder(Path::new("")).locate(written.replace('\\', "/").as_ref()),
            None => written.into(),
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
        if !bytes.starts_with(b"PXR-USDC") && !bytes.starts_with(b"PK") {
            // The library cannot parse arrays of unsigned numbers, in which older blend shapes list their points.
            bytes =
                files::text(&bytes).replace("uint[] ", "int64[] ").replace("uint64[] ", "int64[] ").into();
            if nesting(&bytes) > 2 * MAX_DEPTH {
                return Err(io::Error::other(format!("it nests over {MAX_DEPTH} levels deep")));
            }
        }
        Ok(Box::new(io::Cursor::new(bytes)))
    }
}

//! Reads the scalar grids of OpenVDB files.
//!
//! `archive` lists a file's grids, `tree` walks the nodes of one, and `values` unpacks what a node holds.
//! The `vdb-rs` crate is not used: it panics on turned grids, on bad files and on several grids with one name.

mod archive;
mod tree;
mod values;

pub use tree::{LEAF_SIDE, MAX_LEAVES, SparseGrid};

use crate::error::{self, ensure};
use crate::files;
use crate::import::Ignored;
use archive::{Archive, Descriptor};
use glam::DVec3;
use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The grid that is read if none is named.
const DENSITY: &str = "density";
/// The names that simulators give to a grid of velocities.
const VELOCITIES: [&str; 4] = ["v", "vel", "velocity", "vel.x"];

/// Where an OpenVDB file's bytes are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum VdbFile {
    Disk(PathBuf),
    /// A file in a package, with its name.
    Memory(PathBuf, Arc<[u8]>),
}

/// One grid of a file, which has not been read yet.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GridSource {
    pub file: VdbFile,
    /// Its name, with `[N]` after it to choose among several. `None` is `density`, or else the only scalar grid.
    pub name: Option<Arc<str>>,
}

/// What a file says of a grid without its voxels being read.
#[derive(Clone, Default)]
pub struct Survey {
    /// The corners of its box. There are none if it is empty.
    pub corners: Vec<DVec3>,
    /// Whether the file has a grid of velocities too.
    pub has_velocities: bool,
}

impl VdbFile {
    pub fn path(&self) -> &Path {
        let (Self::Disk(path) | Self::Memory(path, _)) = self;
        path
    }

    /// Its bytes. Whoever named the file has counted it among the inputs.
    fn bytes(&self) -> Result<Cow<'_, [u8]>, String> {
        match self {
            Self::Disk(path) => {
                let length = path.metadata().map_or(0, |file| file.len());
                crate::memory::check_bytes(length, "reading it")?;
                files::read(path).map(Cow::Owned)
            }
            Self::Memory(_, bytes) => Ok(Cow::Borrowed(bytes)),
        }
    }
}

/// A name without its `[N]`, and that number.
fn split_index(name: &str) -> (&str, Option<usize>) {
    let indexed = name.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
    indexed.and_then(|(base, index)| Some((base, Some(index.parse().ok()?)))).unwrap_or((name, None))
}

impl GridSource {
    /// Its grid in a file, and the count of those that its name could mean.
    fn choose<'a>(&self, archive: &'a Archive<'a>) -> Result<(&'a Descriptor<'a>, usize), String> {
        let scalars = Vec::from_iter(archive.grids.iter().filter(|grid| grid.is_scalar()));
        let default = match scalars[..] {
            [only] => only.name(),
            _ => DENSITY,
        };
        let (name, index) = split_index(self.name.as_deref().unwrap_or(default));
        let named = Vec::from_iter(archive.grids.iter().filter(|grid| grid.name() == name));
        let known = archive.grids.iter().map(Descriptor::name);
        ensure!(!named.is_empty(), "it has no grid `{name}`; {}", error::suggest(name, known));
        let Some(grid) = named.get(index.unwrap_or(0)) else {
            return Err(format!("its grids named `{name}` are numbered 0 to {}", named.len() - 1));
        };
        ensure!(grid.is_scalar(), "its grid `{name}` is a {}, and not a grid of numbers", grid.type_name);
        Ok((grid, if index.is_some() { 1 } else { named.len() }))
    }

    fn with_archive<T>(&self, read: impl FnOnce(&Archive) -> Result<T, String>) -> Result<T, String> {
        let outcome = self.file.bytes().and_then(|bytes| read(&Archive::new(&bytes)?));
        outcome.map_err(|cause| format!("{}: {cause}", self.file.path().display()))
    }

    /// Checks that the file has the grid, and notes what will be left out of it.
    pub fn survey(&self, ignored: &mut Ignored) -> Result<Survey, String> {
        self.with_archive(|archive| {
            let (descriptor, namesakes) = self.choose(archive)?;
            let name = descriptor.name();
            if namesakes > 1 {
                ignored
                    .leave_out(format!("all but the first grid named `{name}`; `{name}[1]` is the second"));
            }
            let grid = archive.open(descriptor)?;
            if grid.is_level_set {
                ignored.approximate("a level set, which is drawn as an even fog inside its surface");
            } else if grid.background()? > 0.0 {
                ignored.leave_out("a grid's background value, which would fill all of space");
            }
            let has_velocities = archive.grids.iter().any(|grid| VELOCITIES.contains(&grid.name()));
            Ok(Survey { corners: grid.corners(), has_velocities })
        })
    }

    pub fn read(&self) -> Result<SparseGrid, String> {
        self.with_archive(|archive| {
            let (descriptor, _) = self.choose(archive)?;
            let in_grid = |cause| format!("its grid `{}`: {cause}", descriptor.name());
            tree::read(&archive.open(descriptor)?).map_err(in_grid)
        })
    }
}

//! Keeps a job from writing over what it reads, or from writing two things under one name.

use crate::error::{Error, Result};
use crate::files::Places;
use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// A file that a job may write.
#[derive(Clone)]
pub struct Destination {
    /// What a message calls it, such as "report".
    role: &'static str,
    path: PathBuf,
}

impl Destination {
    pub fn new(role: &'static str, path: impl Into<PathBuf>) -> Self {
        Self { role, path: path.into() }
    }

    /// The same for a file that is written only if a flag names it.
    pub fn of_flag(role: &'static str, path: &Option<PathBuf>) -> Option<Self> {
        path.as_ref().map(|path| Self::new(role, path))
    }

    fn would_replace(&self, other: impl std::fmt::Display) -> Error {
        Error::Usage(format!("{self} would replace {other}; give it another name"))
    }
}

impl std::fmt::Display for Destination {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "the {} {}", self.role, self.path.display())
    }
}

/// The device and the inode of the file that a path leads to, which no link and no second mount disguises.
fn file_id(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()))
}

/// Refuses destinations of which one is an input, or is another destination or its folder. It writes nothing.
pub fn refuse_clashes(destinations: impl IntoIterator<Item = Destination>, inputs: &[PathBuf]) -> Result<()> {
    let mut places = Places::default();
    let mut by_place: BTreeMap<PathBuf, Destination> = BTreeMap::new();
    for destination in destinations {
        let place = places.of(&destination.path);
        if let Some(earlier) = by_place.get(&place) {
            return Err(destination.would_replace(earlier));
        }
        by_place.insert(place, destination);
    }

    let inputs: HashMap<(u64, u64), &PathBuf> =
        inputs.iter().filter_map(|input| Some((file_id(input)?, input))).collect();
    for (place, destination) in &by_place {
        if let Some(input) = file_id(place).and_then(|id| inputs.get(&id)) {
            return Err(destination.would_replace(format!("the input {}", input.display())));
        }
        // In the order of paths, what is in a folder comes straight after it.
        let next = by_place.range::<PathBuf, _>((Bound::Excluded(place), Bound::Unbounded)).next();
        if let Some((_, inner)) = next.filter(|(next_place, _)| next_place.starts_with(place)) {
            return Err(destination.would_replace(format!("the folder of {inner}")));
        }
    }
    Ok(())
}

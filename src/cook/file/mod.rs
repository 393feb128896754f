//! The `.cage` file, which holds an asset and its cage. docs/cages.md describes its layout.
//!
//! Every released file must open whole in every later release. So each version has stored types of its own,
//! made of plain numbers, arrays and their own enums, and converts them to the live types.

mod check;
#[cfg(test)]
mod tests;
mod version1;
mod version2;

pub use version2::names_image_files;

use super::Cage;
use crate::asset::Asset;
use crate::error::{Error, Result, ensure};
use crate::files;
use crate::loader::{Folder, Loader};
use crate::warnings::Warning;
use std::io::Write;
use std::path::Path;

/// Every file starts with these bytes, and then its version as a little-endian u32.
const MAGIC: &[u8; 8] = b"TETRCAGE";
/// The version that is written.
const LATEST_VERSION: u32 = 2;

const CUT_OFF: &str = "the file is cut off; cook it again";

/// `omissions` are the warnings of what was left out of the asset or approximated, which each reader is given again.
pub fn write(path: &Path, asset: &Asset, cage: &Cage, omissions: &[Warning]) -> Result<()> {
    files::write_atomically(path, |file| {
        file.write_all(MAGIC)?;
        file.write_all(&LATEST_VERSION.to_le_bytes())?;
        version2::write(file, path, asset, cage, omissions)
    })
}

/// Reads a file of any version, and checks what it holds.
pub fn read(path: &Path, loader: &Loader) -> Result<(Asset, Cage)> {
    let contents = loader.read(path).and_then(|bytes| decode(&bytes, &loader.folder_of(path)));
    let Contents { asset, cage, skipped_chunks, omissions } =
        contents.map_err(|cause| Error::input(path, cause))?;
    let unknown = |tag| {
        Warning::notice(format!(
            "its optional chunk `{tag}` is unknown to this Tetrace, and is left out; a newer Tetrace may use it"
        ))
    };
    for warning in skipped_chunks.into_iter().map(unknown).chain(omissions) {
        loader.context.give(warning.in_file(path));
    }
    Ok((asset, cage))
}

/// What was read from a file.
#[derive(Debug)]
struct Contents {
    asset: Asset,
    cage: Cage,
    /// The optional chunks that this release does not know.
    skipped_chunks: Vec<version2::Tag>,
    /// What was left out of the asset or approximated when it was cooked.
    omissions: Vec<Warning>,
}

/// `folder` is the file's, where any image files that it names are sought.
fn decode(bytes: &[u8], folder: &Folder) -> Result<Contents, String> {
    let is_part_of_magic = bytes.len() < MAGIC.len() && MAGIC.starts_with(bytes);
    ensure!(!is_part_of_magic, "{CUT_OFF}");
    let after_magic =
        bytes.strip_prefix(MAGIC).ok_or("this is not a .cage file; make one with `tetrace cook`")?;
    let (version, rest) = after_magic.split_first_chunk().ok_or(CUT_OFF)?;
    let contents = match u32::from_le_bytes(*version) {
        0 => return Err(damaged("its format version is 0")),
        1 => version1::decode(rest)?,
        2 => version2::decode(rest, folder)?,
        later => {
            return Err(format!(
                "its format version is {later}, and this Tetrace reads versions 1 to {LATEST_VERSION}; use a newer Tetrace"
            ));
        }
    };
    contents.asset.check()?;
    check::check_cage(&contents.cage, &contents.asset)
        .map_err(|cause| format!("the cage is malformed: {cause}"))?;
    Ok(contents)
}

/// The message for a file whose bytes are not those that were written.
fn damaged(cause: impl std::fmt::Display) -> String {
    format!("the file is damaged: {cause}; cook it again")
}

/// Splits a little-endian u64 from the front of `bytes`, if they are enough.
fn split_u64(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (number, rest) = bytes.split_first_chunk()?;
    Some((u64::from_le_bytes(*number), rest))
}

/// Converts each item of a list. Where the two types have one size and alignment, this reuses the list's memory.
fn convert_all<From, To>(items: Vec<From>, convert: impl FnMut(From) -> To) -> Vec<To> {
    items.into_iter().map(convert).collect()
}

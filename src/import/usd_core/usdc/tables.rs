//! A crate's header, and the tables of tokens, strings and paths that its values refer to by index.

use super::compression;
use crate::error::ensure;
use crate::file_bytes::FileBytes;
use crate::import::bytes::{Cursor, cut_off};
use crate::import::stage::MAX_DEPTH;
use crate::import::usd_core::child_path;
use crate::import::usd_core::sdf::{Token, Value};
use openusd::sdf::Path;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::ops::RangeInclusive;

/// The minor versions that are read. The major version has always been 0.
const VERSIONS: RangeInclusive<u8> = 4..=15;
const VERSION_OFFSET: usize = 8;
const SECTION_NAME_BYTES: usize = 16;

/// How many elements a path may have. Variants, properties and targets add theirs to those of the prims.
const MAX_PATH_LENGTH: usize = 2 * MAX_DEPTH;

/// One entry of the table of paths, which is a tree.
#[derive(Clone, Default)]
pub struct PathEntry {
    /// A name, or a variant selection in its braces. It is empty for the root.
    pub element: Token,
    pub is_property: bool,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    /// How many entries lead to it, with the root and itself. It is zero for the empty path.
    length: usize,
}

#[derive(Default)]
pub struct File {
    bytes: FileBytes,
    /// The minor version.
    pub version: u8,
    /// Where each section starts, by its name.
    sections: FxHashMap<Vec<u8>, usize>,
    tokens: Vec<Token>,
    strings: Vec<Token>,
    pub paths: Vec<PathEntry>,
    pub root_path: usize,
    /// The metadata that has been decoded, by its representation. Equal values are stored once, however often used.
    pub decoded: RefCell<FxHashMap<u64, Value>>,
}

/// An entry of a table, whose index a damaged file may have put out of range.
pub fn entry<T>(table: &[T], index: impl TryInto<usize>) -> Result<&T, String> {
    index.try_into().ok().and_then(|index| table.get(index)).ok_or_else(cut_off)
}

impl File {
    pub fn open(bytes: FileBytes) -> Result<Self, String> {
        let mut file = Self { bytes, ..Self::default() };
        let mut header = file.at(VERSION_OFFSET)?;
        let [major, minor, ..] = *header.bytes(size_of::<u64>())? else { return Err(cut_off()) };
        ensure!(
            major == 0 && VERSIONS.contains(&minor),
            "it is a .usdc of version {major}.{minor}, and only 0.{} to 0.{} are read; convert it to .usda",
            VERSIONS.start(),
            VERSIONS.end()
        );
        file.sections = file.read_contents(header.integer(size_of::<u64>())?)?;
        file.version = minor;
        file.tokens = file.read_tokens()?;
        file.strings =
            file.section("STRINGS")?.list(|cursor| file.token(cursor.integer(size_of::<u32>())?))?;
        (file.paths, file.root_path) = file.read_paths()?;
        Ok(file)
    }

    pub fn at(&self, offset: usize) -> Result<Cursor<'_>, String> {
        self.bytes.get(offset..).map(Cursor).ok_or_else(cut_off)
    }

    /// The offset of the next byte of a cursor that `at` gave.
    pub fn offset_of(&self, cursor: &Cursor) -> usize {
        self.bytes.len() - cursor.0.len()
    }

    pub fn section(&self, name: &str) -> Result<Cursor<'_>, String> {
        self.at(*self.sections.get(name.as_bytes()).ok_or_else(cut_off)?)
    }

    pub fn token(&self, index: usize) -> Result<Token, String> {
        entry(&self.tokens, index).cloned()
    }

    pub fn string(&self, index: usize) -> Result<Token, String> {
        entry(&self.strings, index).cloned()
    }

    pub fn path(&self, index: usize) -> Result<Path, String> {
        let path = entry(&self.paths, index)?;
        let Some(parent) = path.parent else {
            return Ok(if index == self.root_path { Path::abs_root() } else { Path::default() });
        };
        let parent = self.path(parent)?;
        Ok(match &path.element {
            name if path.is_property => format!("{parent}.{name}").into(),
            bracketed if bracketed.starts_with(['{', '[']) => format!("{parent}{bracketed}").into(),
            name => child_path(&parent, name),
        })
    }

    fn read_contents(&self, offset: usize) -> Result<FxHashMap<Vec<u8>, usize>, String> {
        let sections = self.at(offset)?.list(|cursor| {
            let name = Cursor(cursor.bytes(SECTION_NAME_BYTES)?).until(0)?.to_vec();
            let start = cursor.integer(size_of::<u64>())?;
            let _length = cursor.integer(size_of::<u64>())?;
            Ok((name, start))
        })?;
        Ok(sections.into_iter().collect())
    }

    fn read_tokens(&self) -> Result<Vec<Token>, String> {
        let mut section = self.section("TOKENS")?;
        let count = section.integer(size_of::<u64>())?;
        let length = section.integer(size_of::<u64>())?;
        let text = compression::bytes(&mut section, length)?;
        let mut text = Cursor(&text);
        (0..count).map(|_| Ok(String::from_utf8_lossy(text.until(0)?).into())).collect()
    }

    /// The paths and the index of the root. They are stored depth first, each with a jump that says what follows it.
    fn read_paths(&self) -> Result<(Vec<PathEntry>, usize), String> {
        /// The next row is a child, and there is no later sibling. A positive jump leads to such a sibling.
        const ONLY_A_CHILD: i64 = -1;

        let mut section = self.section("PATHS")?;
        let table_length = section.integer(size_of::<u64>())?;
        let [indices, elements, jumps] = columns(&mut section)?;

        // Only the empty path has a place in the table and no row.
        ensure!(table_length <= indices.len() + 1, "{}", cut_off());
        let mut paths = vec![PathEntry::default(); table_length];
        let mut pending = vec![(0, None::<usize>)];
        while let Some((row, parent)) = pending.pop() {
            let index = *entry(&indices, row)? as usize;
            ensure!(entry(&paths, index)?.length == 0, "{}", cut_off());
            paths[index] = PathEntry {
                element: self.token(elements[row].unsigned_abs() as usize)?,
                is_property: elements[row] < 0,
                parent,
                children: Vec::new(),
                length: parent.map_or(1, |parent| paths[parent].length + 1),
            };
            ensure!(paths[index].length <= MAX_PATH_LENGTH, "it nests over {MAX_DEPTH} levels deep");
            if let Some(parent) = parent {
                paths[parent].children.push(index);
            }

            let jump = jumps[row];
            if jump >= 0 {
                pending.push((row + jump.max(1) as usize, parent));
            }
            if jump > 0 || jump == ONLY_A_CHILD {
                pending.push((row + 1, Some(index)));
            }
        }
        Ok((paths, indices[0] as usize))
    }
}

/// A count of rows, and then each column as compressed integers.
pub fn columns<const N: usize>(section: &mut Cursor) -> Result<[Vec<i64>; N], String> {
    let count = section.integer(size_of::<u64>())?;
    let mut columns = [const { Vec::new() }; N];
    for column in &mut columns {
        *column = compression::integers(section, count, size_of::<u32>())?;
    }
    Ok(columns)
}

//! An archive's tree of objects, and the tables that its objects and properties refer to.

use super::ogawa::Group;
use super::time_sampling::{self, TimeSampling};
use crate::import::bytes::{Cursor, cut_off};
use crate::import::stage::Timeline;

// These are the children of the root group. The first two hold version numbers.
const TOP_OBJECT: usize = 2;
const ARCHIVE_METADATA: usize = 3;
const TIME_SAMPLINGS: usize = 4;
const INDEXED_METADATA: usize = 5;

/// The size of a digest. Each sample starts with one, and a list of object headers ends with two.
pub const DIGEST_BYTES: usize = 16;

/// This index says that a header holds its metadata itself, rather than referring to the archive's table.
const INLINE_METADATA: usize = 0xff;

/// Pairs of keys and values, written as `key=value;key=value`.
#[derive(Clone, Copy, Default)]
pub struct Metadata<'a> {
    text: &'a str,
}

impl<'a> Metadata<'a> {
    /// The value of a key, which is empty if the key is missing.
    pub fn get(self, key: &str) -> &'a str {
        self.text.split(';').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('=')).unwrap_or_default()
    }
}

/// A node of the archive's tree.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub name: &'a str,
    pub metadata: Metadata<'a>,
    /// Its children are the object's properties, then each child object, and then those objects' headers.
    pub group: Group<'a>,
}

impl<'a> Object<'a> {
    /// The middle of its schema's title, as `PolyMesh` in `AbcGeom_PolyMesh_v1`. It is empty if there is no schema.
    pub fn schema_name(&self) -> &'a str {
        self.metadata.get("schema").split('_').nth(1).unwrap_or_default()
    }

    pub fn is_instance(&self) -> bool {
        self.metadata.get("isInstance") == "1"
    }
}

/// An open archive, which borrows the file's bytes.
pub struct Archive<'a> {
    pub timeline: Timeline,
    pub top: Object<'a>,
    pub time_samplings: Vec<TimeSampling>,
    indexed_metadata: Vec<Metadata<'a>>,
}

impl<'a> Archive<'a> {
    pub fn open(file: &'a [u8]) -> Result<Self, String> {
        let root = Group::root(file)?;
        let time_samplings = time_sampling::read_table(root.data(TIME_SAMPLINGS)?)?;
        let indexed_metadata = read_indexed_metadata(root.data(INDEXED_METADATA)?)?;
        let metadata = String::from_utf8_lossy(root.data(ARCHIVE_METADATA)?);
        let timeline = time_sampling::timeline(&time_samplings, Metadata { text: &metadata })?;
        let top = Object { name: "", metadata: Metadata::default(), group: root.group(TOP_OBJECT)? };
        Ok(Self { timeline, top, time_samplings, indexed_metadata })
    }

    /// The metadata that a header refers to by `index`. Inline metadata is read from `header`, where its length
    /// takes `length_bytes`.
    pub fn read_metadata(
        &self,
        index: usize,
        header: &mut Cursor<'a>,
        length_bytes: usize,
    ) -> Result<Metadata<'a>, String> {
        if index == INLINE_METADATA {
            Ok(Metadata { text: header.text(length_bytes)? })
        } else {
            self.indexed_metadata.get(index).copied().ok_or_else(cut_off)
        }
    }

    pub fn children(&self, object: Object<'a>) -> Result<Vec<Object<'a>>, String> {
        let headers = object.group.headers()?;
        let mut cursor = Cursor(&headers[..headers.len().saturating_sub(2 * DIGEST_BYTES)]);
        let mut children = Vec::new();
        while !cursor.0.is_empty() {
            let name = cursor.text(size_of::<u32>())?;
            let metadata_index = cursor.integer(size_of::<u8>())?;
            let metadata = self.read_metadata(metadata_index, &mut cursor, size_of::<u32>())?;
            let group = object.group.group(1 + children.len())?;
            children.push(Object { name, metadata, group });
        }
        Ok(children)
    }

    /// The object at a path such as `/tree/trunk`, if there is one.
    pub fn find(&self, path: &str) -> Result<Option<Object<'a>>, String> {
        let mut object = self.top;
        for name in path.split('/').filter(|name| !name.is_empty()) {
            match self.children(object)?.into_iter().find(|child| child.name == name) {
                Some(child) => object = child,
                None => return Ok(None),
            }
        }
        Ok(Some(object))
    }
}

/// Reads the table of shared metadata. Its first entry is empty, and is not stored.
fn read_indexed_metadata(bytes: &[u8]) -> Result<Vec<Metadata<'_>>, String> {
    let mut cursor = Cursor(bytes);
    let mut table = vec![Metadata::default()];
    while !cursor.0.is_empty() {
        table.push(Metadata { text: cursor.text(size_of::<u8>())? });
    }
    Ok(table)
}

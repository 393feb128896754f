//! The frame around each chunk: a tag, the data's length, the data, and a checksum of all three.

use crate::cook::file::{damaged, split_u64};
use serde::{Deserialize, Serialize};
use std::io::{self, Write};
use xxhash_rust::xxh3::xxh3_64;

const TAG_BYTES: usize = 8;
/// A chunk's header is its tag and its length.
const HEADER_BYTES: usize = TAG_BYTES + size_of::<u64>();
/// The most chunks before the last. No tag comes twice, so a sound file has far fewer.
const MAX_CHUNKS: usize = 256;

/// The last chunk, which is empty. Without it, a file that was cut off between two chunks could pass for whole.
const END: Tag = Tag::new("END");

/// A chunk's name in ASCII, padded with zeros.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tag([u8; TAG_BYTES]);

impl Tag {
    pub const fn new(name: &str) -> Self {
        let mut bytes = [0; TAG_BYTES];
        let (start, _) = bytes.split_at_mut(name.len());
        start.copy_from_slice(name.as_bytes());
        Self(bytes)
    }

    /// Whether a reader that does not know the chunk may skip it. As in PNG, a small first letter says so.
    pub fn is_optional(&self) -> bool {
        self.0[0].is_ascii_lowercase()
    }
}

/// A damaged tag may hold any bytes, so those that are not printable are escaped.
impl std::fmt::Display for Tag {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let length = self.0.iter().rposition(|&byte| byte != 0).map_or(TAG_BYTES, |last| last + 1);
        self.0[..length].escape_ascii().fmt(formatter)
    }
}

/// A chunk that is being written.
pub struct DataWriter {
    /// Room for the header, and then the data so far.
    bytes: Vec<u8>,
}

impl DataWriter {
    pub fn push(&mut self, value: &impl Serialize) {
        let bytes = std::mem::take(&mut self.bytes);
        self.bytes = postcard::to_extend(value, bytes).expect("plain data serialises");
    }
}

/// The bytes of a whole chunk, whose data `fill` gives.
fn encode_chunk(tag: Tag, fill: impl FnOnce(&mut DataWriter)) -> Vec<u8> {
    let mut writer = DataWriter { bytes: vec![0; HEADER_BYTES] };
    fill(&mut writer);
    let mut bytes = writer.bytes;
    let length = (bytes.len() - HEADER_BYTES) as u64;
    bytes[..TAG_BYTES].copy_from_slice(&tag.0);
    bytes[TAG_BYTES..HEADER_BYTES].copy_from_slice(&length.to_le_bytes());
    let checksum = xxh3_64(&bytes);
    bytes.extend(checksum.to_le_bytes());
    bytes
}

fn end_chunk() -> Vec<u8> {
    encode_chunk(END, |_| {})
}

pub fn write_chunk(file: &mut impl Write, tag: Tag, fill: impl FnOnce(&mut DataWriter)) -> io::Result<()> {
    file.write_all(&encode_chunk(tag, fill))
}

pub fn write_end(file: &mut impl Write) -> io::Result<()> {
    file.write_all(&end_chunk())
}

/// What has not yet been read of a chunk's data.
pub struct DataReader<'a> {
    rest: &'a [u8],
}

impl<'a> DataReader<'a> {
    pub fn take<T: Deserialize<'a>>(&mut self) -> postcard::Result<T> {
        let (value, rest) = postcard::take_from_bytes(self.rest)?;
        self.rest = rest;
        Ok(value)
    }
}

/// A chunk whose checksum is right.
struct Chunk<'a> {
    tag: Tag,
    data: &'a [u8],
}

impl<'a> Chunk<'a> {
    /// Splits the first chunk from the rest of a file.
    fn split_first(bytes: &'a [u8]) -> Result<(Self, &'a [u8]), String> {
        let no_end = || format!("the file is cut off before its last chunk, `{END}`; cook it again");
        let (&tag, rest) = bytes.split_first_chunk().ok_or_else(no_end)?;
        let tag = Tag(tag);
        let cut_off = || format!("the file is cut off in its chunk `{tag}`; cook it again");
        let (length, rest) = split_u64(rest).ok_or_else(cut_off)?;

        // The length is trusted only as far as the file reaches. If the file has its end, the length is at fault.
        let too_long = || {
            if bytes.ends_with(&end_chunk()) {
                damaged(format!("the length of its chunk `{tag}`, {length} bytes, is past the file's end"))
            } else {
                cut_off()
            }
        };
        let data_and_rest = usize::try_from(length).ok().and_then(|length| rest.split_at_checked(length));
        let (data, rest) = data_and_rest.ok_or_else(too_long)?;
        let (checksum, rest) = split_u64(rest).ok_or_else(too_long)?;
        if xxh3_64(&bytes[..HEADER_BYTES + data.len()]) != checksum {
            return Err(damaged(format!("the checksum of its chunk `{tag}` is wrong")));
        }
        Ok((Self { tag, data }, rest))
    }

    /// Decodes the data with `read`, which must use all of it.
    fn read_with<T>(
        &self,
        read: impl FnOnce(&mut DataReader<'a>) -> postcard::Result<T>,
    ) -> Result<T, String> {
        let malformed =
            |cause: String| format!("its chunk `{}` is malformed: {cause}; cook it again", self.tag);
        let mut reader = DataReader { rest: self.data };
        let value = read(&mut reader).map_err(|cause| match cause {
            postcard::Error::DeserializeUnexpectedEnd => malformed("its data ends too soon".into()),
            _ => malformed("it holds a value that is not allowed".into()),
        })?;
        match reader.rest.len() {
            0 => Ok(value),
            unused => Err(malformed(format!("{unused} bytes of its data are left over"))),
        }
    }
}

/// All of a file's chunks but the last, each with a tag of its own.
pub struct Chunks<'a> {
    chunks: Vec<Chunk<'a>>,
}

impl<'a> Chunks<'a> {
    /// Checks the frame of every chunk, and decodes none.
    pub fn split(mut bytes: &'a [u8]) -> Result<Self, String> {
        let mut chunks: Vec<Chunk> = Vec::new();
        loop {
            let (chunk, rest) = Chunk::split_first(bytes)?;
            bytes = rest;
            if chunk.tag == END {
                chunk.read_with(|_| Ok(()))?;
                break;
            }
            if chunks.iter().any(|earlier| earlier.tag == chunk.tag) {
                return Err(damaged(format!("its chunk `{}` is repeated", chunk.tag)));
            }
            if chunks.len() == MAX_CHUNKS {
                return Err(damaged(format!("it has over {MAX_CHUNKS} chunks")));
            }
            chunks.push(chunk);
        }
        if !bytes.is_empty() {
            return Err(damaged(format!("it has {} bytes after its end", bytes.len())));
        }
        Ok(Self { chunks })
    }

    pub fn tags(&self) -> impl Iterator<Item = Tag> {
        self.chunks.iter().map(|chunk| chunk.tag)
    }

    /// Decodes a chunk that every file has, and that holds one value.
    pub fn read<T: Deserialize<'a>>(&self, tag: Tag) -> Result<T, String> {
        self.read_with(tag, DataReader::take)
    }

    /// Decodes a chunk that every file has with `read`, which must use all of its data.
    pub fn read_with<T>(
        &self,
        tag: Tag,
        read: impl FnOnce(&mut DataReader<'a>) -> postcard::Result<T>,
    ) -> Result<T, String> {
        let chunk = self.chunks.iter().find(|chunk| chunk.tag == tag);
        chunk.ok_or_else(|| damaged(format!("its chunk `{tag}` is missing")))?.read_with(read)
    }
}

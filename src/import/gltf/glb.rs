//! GLB, the binary container of glTF: a header and then chunks, of which those of unknown types are skipped.

use crate::error::ensure;

pub const MAGIC: &[u8] = b"glTF";
const VERSION: u32 = 2;
const HEADER_BYTES: usize = 12;
const JSON_CHUNK: [u8; 4] = *b"JSON";
const BINARY_CHUNK: [u8; 4] = *b"BIN\0";

/// The chunks of a GLB that the specification defines.
pub struct Glb<'a> {
    pub json: &'a [u8],
    pub binary: Option<&'a [u8]>,
}

fn take_word(bytes: &mut &[u8]) -> Result<[u8; 4], String> {
    let (word, rest) = bytes.split_first_chunk().ok_or("it ends within a header")?;
    *bytes = rest;
    Ok(*word)
}

impl<'a> Glb<'a> {
    pub fn split(file: &'a [u8]) -> Result<Self, String> {
        let mut header = &file[MAGIC.len()..];
        let version = u32::from_le_bytes(take_word(&mut header)?);
        let length = u32::from_le_bytes(take_word(&mut header)?) as usize;
        ensure!(version == VERSION, "it is GLB version {version}; export version {VERSION}");
        let Some(mut rest) = file.get(HEADER_BYTES..length) else {
            return Err(format!("it has {} bytes, and its header says {length}", file.len()));
        };

        let mut json = None;
        let mut binary = None;
        while !rest.is_empty() {
            let chunk_bytes = u32::from_le_bytes(take_word(&mut rest)?) as usize;
            let chunk_type = take_word(&mut rest)?;
            let chunk = rest.split_off(..chunk_bytes).ok_or("it ends within a chunk")?;
            match chunk_type {
                JSON_CHUNK => json = json.or(Some(chunk)),
                BINARY_CHUNK => binary = binary.or(Some(chunk)),
                _ => {}
            }
        }
        Ok(Self { json: json.ok_or("it has no JSON chunk")?, binary })
    }
}

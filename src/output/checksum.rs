//! An EXR's checksum. The format has none, and under most compressions a damaged block still decodes.
//!
//! It is an attribute of 32 hexadecimal digits: the XXH3-128 of the whole file, less those digits. The header is
//! walked here by OpenEXR's "File Layout", so that no size in a damaged file decides how much memory is taken.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use xxhash_rust::xxh3::Xxh3;

pub const NAME: &str = "tetrace/checksum";
/// What the attribute holds until the file is sealed.
pub const BLANK: &str = "00000000000000000000000000000000";

const MAGIC: [u8; 4] = [0x76, 0x2f, 0x31, 0x01];
/// The bytes in the longest name of an attribute or a type, with the zero that ends it.
const MAX_NAME_BYTES: u64 = 256;
/// No more than this is read of a text.
const MAX_TEXT_BYTES: u64 = 256;
/// A file is hashed in pieces of this size.
const BUFFER_BYTES: usize = 1 << 16;

/// An EXR whose header has been walked.
pub struct ExrFile<File> {
    reader: BufReader<File>,
    /// Where each attribute's value lies in the file.
    values: HashMap<String, Range<u64>>,
}

fn read_name(reader: &mut impl BufRead) -> io::Result<String> {
    let mut bytes = Vec::new();
    reader.take(MAX_NAME_BYTES).read_until(0, &mut bytes)?;
    let name = bytes.strip_suffix(&[0]).ok_or(io::ErrorKind::InvalidData)?;
    Ok(String::from_utf8_lossy(name).into())
}

fn read_word(reader: &mut impl Read) -> io::Result<[u8; 4]> {
    let mut word = [0; 4];
    reader.read_exact(&mut word)?;
    Ok(word)
}

fn hash_rest(mut reader: impl BufRead, hasher: &mut Xxh3) -> io::Result<()> {
    while let piece @ [_, ..] = reader.fill_buf()? {
        hasher.update(piece);
        let length = piece.len();
        reader.consume(length);
    }
    Ok(())
}

impl<File: Read + Seek> ExrFile<File> {
    pub fn new(file: File) -> io::Result<Self> {
        let mut reader = BufReader::with_capacity(BUFFER_BYTES, file);
        reader.rewind()?;
        if read_word(&mut reader)? != MAGIC {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let _version = read_word(&mut reader)?;

        // An attribute is a name, a type, a size and a value. An empty name ends the header.
        let mut values = HashMap::new();
        loop {
            let name = read_name(&mut reader)?;
            if name.is_empty() {
                return Ok(Self { reader, values });
            }
            let _type_name = read_name(&mut reader)?;
            let size = u32::from_le_bytes(read_word(&mut reader)?);
            let start = reader.stream_position()?;
            values.insert(name, start..start + u64::from(size));
            reader.seek_relative(size.into())?;
        }
    }

    /// The value of a short text attribute, if the file has it.
    pub fn text(&mut self, name: &str) -> io::Result<Option<String>> {
        let Some(value) = self.values.get(name) else { return Ok(None) };
        let mut bytes = Vec::new();
        self.reader.seek(SeekFrom::Start(value.start))?;
        (&mut self.reader).take(MAX_TEXT_BYTES.min(value.end - value.start)).read_to_end(&mut bytes)?;
        Ok(Some(String::from_utf8_lossy(&bytes).into()))
    }

    fn checksum_place(&self) -> io::Result<Range<u64>> {
        self.values.get(NAME).cloned().ok_or(io::ErrorKind::InvalidData.into())
    }

    /// The checksum that its bytes call for. It must have the attribute.
    pub fn compute_checksum(&mut self) -> io::Result<String> {
        let digits = self.checksum_place()?;
        let mut hasher = Xxh3::new();
        self.reader.rewind()?;
        hash_rest((&mut self.reader).take(digits.start), &mut hasher)?;
        self.reader.seek(SeekFrom::Start(digits.end))?;
        hash_rest(&mut self.reader, &mut hasher)?;
        Ok(format!("{:032x}", hasher.digest128()))
    }
}

/// Fills in the blank checksum of a file that has just been written.
pub fn seal(file: &mut (impl Read + Write + Seek)) -> io::Result<()> {
    let mut exr = ExrFile::new(&mut *file)?;
    let checksum = exr.compute_checksum()?;
    let digits = exr.checksum_place()?;
    file.seek(SeekFrom::Start(digits.start))?;
    file.write_all(checksum.as_bytes())
}

//! An image file of any format, of which only the header is held.

use super::openexr::ExrChunks;
use super::samples::{SampleType, TexelFormat};
use super::source::{OpenSource, Source};
use super::tiff_chunk::TiffChunks;
use super::{openexr, tiff_header, whole};
use crate::color::Primaries;
use crate::error::ensure;
use crate::warnings::Ignored;
use glam::{UVec2, Vec4};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, PoisonError};

/// The most pixels on a side of a TIFF or an EXR.
const MAX_SIDE: u32 = 65_536;
/// The most bytes that one row of a file's tiles, or one of its strips, may unpack to.
const MAX_BAND_BYTES: u64 = 4 << 30;
/// The bytes of such bands that all threads together hold at once, unless a single one is larger.
const BAND_BYTES_AT_ONCE: u64 = 1 << 30;

/// How many of a file's first bytes `is_paged_format` needs.
pub const SIGNATURE_BYTES: usize = 32;

const EXR_MAGIC: &[u8] = &[0x76, 0x2f, 0x31, 0x01];
const TIFF_MAGICS: [&[u8]; 4] = [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"];

fn is_tiff(start: &[u8]) -> bool {
    TIFF_MAGICS.iter().any(|magic| start.starts_with(magic))
}

/// Whether a file that starts so holds more than a plain image can.
pub fn is_paged_format(start: &[u8]) -> bool {
    /// Where a PNG's first chunk has the bits of a sample.
    const PNG_BIT_DEPTH: usize = 24;
    let is_deep_png = start.starts_with(b"\x89PNG") && start.get(PNG_BIT_DEPTH) == Some(&16);
    is_deep_png || is_tiff(start) || start.starts_with(EXR_MAGIC) || start.starts_with(b"#?")
}

/// What a file says of its colours.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum FileSpace {
    #[default]
    Unstated,
    /// A PNG's gamma or Exif's mark of sRGB, which programs write whatever the image holds.
    Likely {
        is_srgb: bool,
    },
    Named(String),
    Linear(Primaries),
}

/// What a file asks to have shown beyond its edges.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileWrap {
    Black,
    Clamp,
    Periodic,
    Mirror,
}

impl FileWrap {
    /// The modes in U and in V, from text such as `periodic,clamp`. One word stands for both.
    pub(super) fn parse_pair(text: &str) -> [Option<Self>; 2] {
        let (across, down) = text.split_once(',').unwrap_or((text, text));
        [across, down].map(|word| match word.trim() {
            "black" => Some(Self::Black),
            "clamp" => Some(Self::Clamp),
            "periodic" => Some(Self::Periodic),
            "mirror" => Some(Self::Mirror),
            _ => None,
        })
    }
}

/// One of a file's own MIP levels. It is stored in chunks, which are its tiles or its strips.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Level {
    pub size: UVec2,
    pub chunk_size: UVec2,
}

impl Level {
    /// The numbers of its chunks across and down.
    pub fn chunk_counts(self) -> UVec2 {
        (self.size + self.chunk_size - 1) / self.chunk_size
    }

    /// The part of a chunk that lies within the level.
    pub fn size_of_chunk(self, chunk: UVec2) -> UVec2 {
        (self.size - chunk * self.chunk_size).min(self.chunk_size)
    }

    /// Refuses one that is empty or past the limits. Nothing else may be asked of it before.
    pub(super) fn check(self, bytes_per_pixel: usize) -> Result<(), String> {
        let is_allowed = |size: UVec2| size.min_element() > 0 && size.max_element() <= MAX_SIDE;
        let [width, height] = self.size.to_array();
        ensure!(
            is_allowed(self.size),
            "it is {width}×{height}, and a texture has 1 to {MAX_SIDE} pixels a side"
        );
        let [columns, rows] = self.chunk_size.to_array();
        ensure!(is_allowed(self.chunk_size), "its tiles are {columns}×{rows}");
        let band = u64::from(width.max(columns)) * u64::from(rows) * bytes_per_pixel as u64;
        ensure!(
            band <= MAX_BAND_BYTES,
            "a row of its tiles or a strip has {band} bytes, and may have {MAX_BAND_BYTES}; convert it with maketx"
        );
        Ok(())
    }
}

/// What is known of a file without reading its texels.
#[derive(Clone, Debug)]
pub struct Header {
    pub format: TexelFormat,
    /// From the finest on. There is at least one.
    pub levels: Vec<Level>,
    /// Whether its colours have been multiplied by its alpha.
    pub is_premultiplied: bool,
    pub space: FileSpace,
    pub wrap: [Option<FileWrap>; 2],
}

/// What a file asks for in vain.
#[derive(Default)]
pub(super) struct Omissions {
    pub left_out: Vec<&'static str>,
    pub approximated: Vec<&'static str>,
}

/// Where a file's chunks are, and how they are packed.
enum Chunks {
    Tiff(TiffChunks),
    Exr(Box<ExrChunks>),
    /// The image is one chunk.
    Whole,
}

/// An image file whose header has been read and checked.
pub struct ImageFile {
    pub name: String,
    pub source: Source,
    pub header: Header,
    chunks: Chunks,
    omissions: Omissions,
}

/// Runs a decoder. Some panic on malformed files, so a panic counts as the file's fault.
fn in_image<T>(name: &str, decode: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    let decoded = catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|_| Err("it is malformed".into()));
    decoded.map_err(|cause| format!("image `{name}`: {cause}"))
}

/// A thread's share of `BAND_BYTES_AT_ONCE`, for as long as this lives.
struct BandPermit(u64);

static PERMITTED_BYTES: Mutex<u64> = Mutex::new(0);
static PERMIT_RETURNED: Condvar = Condvar::new();

impl BandPermit {
    fn wait_for(bytes: u64) -> Self {
        let held = PERMITTED_BYTES.lock().unwrap_or_else(PoisonError::into_inner);
        let must_wait = |held: &mut u64| *held > 0 && *held + bytes > BAND_BYTES_AT_ONCE;
        *PERMIT_RETURNED.wait_while(held, must_wait).unwrap_or_else(PoisonError::into_inner) += bytes;
        Self(bytes)
    }
}

impl Drop for BandPermit {
    fn drop(&mut self) {
        *PERMITTED_BYTES.lock().unwrap_or_else(PoisonError::into_inner) -= self.0;
        PERMIT_RETURNED.notify_all();
    }
}

impl ImageFile {
    /// Reads a file's header. An error names the image.
    pub fn open(name: &str, source: Source) -> Result<Self, String> {
        let mut omissions = Omissions::default();
        let (header, chunks) = in_image(name, || {
            let opened = source.open()?;
            let start = opened.read(0, opened.length().min(SIGNATURE_BYTES as u64))?;
            if is_tiff(&start) {
                tiff_header::read(&opened, &mut omissions)
                    .map(|(header, chunks)| (header, Chunks::Tiff(chunks)))
            } else if start.starts_with(EXR_MAGIC) {
                openexr::read(&opened, &mut omissions)
                    .map(|(header, chunks)| (header, Chunks::Exr(chunks.into())))
            } else {
                whole::read_header(&opened, &mut omissions).map(|header| (header, Chunks::Whole))
            }
        })?;
        Ok(Self { name: name.into(), source, header, chunks, omissions })
    }

    pub fn note_omissions(&self, ignored: &mut Ignored) {
        self.omissions.left_out.iter().for_each(|what| ignored.leave_out(what));
        self.omissions.approximated.iter().for_each(|what| ignored.approximate(what));
    }

    pub(super) fn is_decoded_whole(&self) -> bool {
        matches!(self.chunks, Chunks::Whole)
    }

    pub(super) fn reopen(&self) -> Result<OpenSource<'_>, String> {
        in_image(&self.name, || self.source.open())
    }

    /// The rows of the part of a chunk that lies within its level, from the top down.
    pub(super) fn read_chunk(
        &self,
        opened: &OpenSource,
        level: usize,
        chunk: UVec2,
    ) -> Result<Vec<u8>, String> {
        let Header { format, levels, .. } = &self.header;
        in_image(&self.name, || {
            let bytes = match &self.chunks {
                Chunks::Tiff(chunks) => chunks.read(opened, &self.header, level, chunk),
                Chunks::Exr(chunks) => chunks.read(opened, &self.header, level, chunk),
                Chunks::Whole => whole::read_texels(opened),
            }?;
            let size = levels[level].size_of_chunk(chunk);
            let expected = size.x as usize * size.y as usize * format.bytes();
            ensure!(bytes.len() == expected, "a chunk of it is not of the size that its header gives");
            Ok(bytes)
        })
    }

    /// Visits each row of a level, from the top down. It holds one row of chunks at a time.
    pub fn for_each_row(
        &self,
        level_index: usize,
        mut visit: impl FnMut(Vec<u8>) -> Result<(), String>,
    ) -> Result<(), String> {
        let level = self.header.levels[level_index];
        let texel_bytes = self.header.format.bytes();
        let band_bytes = u64::from(level.size.x) * u64::from(level.chunk_size.y) * texel_bytes as u64;
        let _permit = BandPermit::wait_for(band_bytes);
        let opened = self.reopen()?;
        let counts = level.chunk_counts();
        for band in 0..counts.y {
            let read = |column| self.read_chunk(&opened, level_index, UVec2::new(column, band));
            let chunks: Vec<Vec<u8>> = (0..counts.x).map(read).collect::<Result<_, _>>()?;
            let rows = level.size_of_chunk(UVec2::new(0, band)).y as usize;
            for row in 0..rows {
                let mut bytes = Vec::with_capacity(level.size.x as usize * texel_bytes);
                for chunk in &chunks {
                    let row_bytes = chunk.len() / rows;
                    bytes.extend_from_slice(&chunk[row * row_bytes..][..row_bytes]);
                }
                visit(bytes)?;
            }
        }
        Ok(())
    }

    /// Reads every texel, to find any damage.
    pub fn check_texels(&self) -> Result<(), String> {
        (0..self.header.levels.len()).try_for_each(|level| self.for_each_row(level, |_| Ok(())))
    }

    /// Whether any texel passes a test. A file with MIP levels is judged by a small one.
    pub fn has_texel(&self, test: impl Fn(Vec4) -> bool) -> Result<bool, String> {
        const LEAST_SIDE: u32 = 256;
        let levels = &self.header.levels;
        let level = levels.iter().rposition(|level| level.size.max_element() >= LEAST_SIDE).unwrap_or(0);
        let mut is_found = false;
        self.for_each_row(level, |row| {
            is_found = is_found || self.header.format.to_rgba(&row).into_iter().any(&test);
            Ok(())
        })?;
        Ok(is_found)
    }

    /// Whether it has three or four channels of 8 bits, which UsdUVTexture's `auto` takes for sRGB.
    pub fn has_color_bytes(&self) -> bool {
        self.header.format.sample == SampleType::U8 && self.header.format.channels >= 3
    }

    /// The bytes of all of its own levels, unpacked.
    pub fn texel_bytes(&self) -> u64 {
        let texels = self.header.levels.iter().map(|level| level.size.as_u64vec2().element_product());
        texels.sum::<u64>() * self.header.format.bytes() as u64
    }
}

impl std::fmt::Debug for ImageFile {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}: {:?}", self.name, self.header)
    }
}

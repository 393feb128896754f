//! Unpacks a TIFF's tiles and strips, as TIFF 6.0 and Adobe's Technical Note 3 describe them.
//!
//! The `tiff` crate's decoder serves one thread and one level at a time, whereas any thread may need any tile.

use super::file::Header;
use super::samples::SampleType;
use super::source::OpenSource;
use crate::error::ensure;
use glam::UVec2;

/// No compression here unpacks a byte to more than this. It is LZW's longest string, which takes over a byte.
const MOST_BYTES_PER_BYTE: usize = 4096;

#[derive(Clone)]
pub enum Compression {
    None,
    Lzw,
    Deflate,
    PackBits,
    /// With the tables that all of a level's chunks share.
    Jpeg {
        tables: Vec<u8>,
    },
}

/// How a row's samples were made into differences before they were compressed.
#[derive(Clone, Copy, PartialEq)]
pub enum Predictor {
    None,
    Horizontal,
    FloatingPoint,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Photometric {
    Grey,
    /// Zero is white.
    InvertedGrey,
    Rgb,
}

/// How one level's samples are stored.
#[derive(Clone)]
pub struct Packing {
    pub sample: SampleType,
    /// The samples of a pixel, with any that are not read.
    pub samples: usize,
    pub photometric: Photometric,
    /// Whether each channel has chunks of its own.
    pub is_planar: bool,
    pub is_big_endian: bool,
    pub compression: Compression,
    pub predictor: Predictor,
}

/// Where one level's chunks are: plane after plane, and row after row.
pub struct ChunkPlaces {
    pub offsets: Vec<u64>,
    pub lengths: Vec<u32>,
    pub packing: Packing,
}

/// The chunks of each level.
pub struct TiffChunks(pub Vec<ChunkPlaces>);

fn unpack_bits(mut packed: &[u8], room: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(room);
    while let [code, rest @ ..] = packed
        && bytes.len() < room
    {
        let taken = match (*code as i8, rest) {
            (i8::MIN, _) | (_, []) => 0,
            (repeats @ ..0, [byte, ..]) => {
                bytes.resize(bytes.len() + 1 + usize::from(repeats.unsigned_abs()), *byte);
                1
            }
            (literals, _) => {
                let count = rest.len().min(literals as usize + 1);
                bytes.extend_from_slice(&rest[..count]);
                count
            }
        };
        packed = &rest[taken..];
    }
    bytes
}

fn unpack_lzw(mut packed: &[u8], room: usize) -> Option<Vec<u8>> {
    let mut decoder = weezl::decode::Decoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8);
    let mut bytes = vec![0; room];
    let mut filled = 0;
    while filled < room {
        let step = decoder.decode_bytes(packed, &mut bytes[filled..]);
        packed = &packed[step.consumed_in..];
        filled += step.consumed_out;
        if filled < room && !matches!(step.status.ok()?, weezl::LzwStatus::Ok) {
            break;
        }
    }
    bytes.truncate(filled);
    Some(bytes)
}

fn unpack_jpeg(tables: &[u8], packed: &[u8], room: usize) -> Option<Vec<u8>> {
    /// The tables end with a marker, and a chunk starts with one.
    const MARKER_BYTES: usize = 2;
    let whole = match tables.len().checked_sub(MARKER_BYTES) {
        Some(end) => [&tables[..end], packed.get(MARKER_BYTES..)?].concat(),
        None => packed.to_vec(),
    };
    let decoder = image::codecs::jpeg::JpegDecoder::new(std::io::Cursor::new(&whole)).ok()?;
    let is_whole =
        image::ImageDecoder::total_bytes(&decoder) <= room as u64 && !super::jpeg::is_cut_off(&whole);
    is_whole.then(|| image::DynamicImage::from_decoder(decoder).ok())?.map(image::DynamicImage::into_bytes)
}

/// Makes differences between bytes that are `stride` apart into the bytes themselves.
fn accumulate_bytes(row: &mut [u8], stride: usize) {
    for index in stride..row.len() {
        row[index] = row[index].wrapping_add(row[index - stride]);
    }
}

/// The same for little-endian integers of `N` bytes.
fn accumulate_integers<const N: usize>(row: &mut [u8], stride: usize) {
    let widen =
        |bytes: [u8; N]| bytes.iter().rev().fold(0_u32, |number, &byte| number << 8 | u32::from(byte));
    let numbers = row.as_chunks_mut::<N>().0;
    for index in stride..numbers.len() {
        let sum = widen(numbers[index]).wrapping_add(widen(numbers[index - stride]));
        numbers[index].copy_from_slice(&sum.to_le_bytes()[..N]);
    }
}

impl Packing {
    pub fn planes(&self) -> usize {
        if self.is_planar { self.samples } else { 1 }
    }

    /// The samples of a pixel that lie side by side.
    fn samples_in_plane(&self) -> usize {
        self.samples / self.planes()
    }

    /// At most about `room` bytes, or `None` if the data is damaged.
    fn decompress(&self, packed: &[u8], room: usize) -> Option<Vec<u8>> {
        match &self.compression {
            Compression::None => Some(packed.to_vec()),
            Compression::PackBits => Some(unpack_bits(packed, room)),
            Compression::Lzw => unpack_lzw(packed, room),
            Compression::Jpeg { tables } => unpack_jpeg(tables, packed, room),
            Compression::Deflate => {
                let mut bytes = vec![0; room];
                let filled = libdeflater::Decompressor::new().zlib_decompress(packed, &mut bytes).ok()?;
                bytes.truncate(filled);
                Some(bytes)
            }
        }
    }

    /// Undoes the predictor on one row, and leaves its samples little-endian.
    fn restore_row(&self, row: &mut [u8]) {
        let stride = self.samples_in_plane();
        let width = self.sample.bytes();
        if self.predictor == Predictor::FloatingPoint {
            // The row has the highest byte of every sample, then the next highest, and so on.
            accumulate_bytes(row, stride);
            let planes = row.to_vec();
            for (plane, place) in planes.chunks_exact(row.len() / width).zip((0..width).rev()) {
                row[place..].iter_mut().step_by(width).zip(plane).for_each(|(to, from)| *to = *from);
            }
            return;
        }
        if self.is_big_endian {
            row.chunks_exact_mut(width).for_each(<[u8]>::reverse);
        }
        match (self.predictor, width) {
            (Predictor::Horizontal, 1) => accumulate_bytes(row, stride),
            (Predictor::Horizontal, 2) => accumulate_integers::<2>(row, stride),
            (Predictor::Horizontal, _) => accumulate_integers::<4>(row, stride),
            _ => {}
        }
    }
}

impl ChunkPlaces {
    /// The first rows of a chunk whose whole size is `chunk_size`, each at its whole width.
    fn unpack(
        &self,
        source: &OpenSource,
        index: usize,
        chunk_size: UVec2,
        rows: usize,
    ) -> Result<Vec<u8>, String> {
        let packing = &self.packing;
        let row_bytes = chunk_size.x as usize * packing.samples_in_plane() * packing.sample.bytes();
        let needed = rows * row_bytes;
        let packed = source.read(self.offsets[index], self.lengths[index].into())?;
        ensure!(needed / MOST_BYTES_PER_BYTE <= packed.len(), "its tile or strip {index} is too short");

        let room = chunk_size.y as usize * row_bytes;
        crate::memory::check(room, "bytes of texels", 1)?;
        let bytes = packing.decompress(&packed, room).filter(|bytes| bytes.len() >= needed);
        let mut bytes = bytes.ok_or_else(|| format!("its tile or strip {index} is damaged"))?;
        bytes.truncate(needed);
        bytes.chunks_exact_mut(row_bytes).for_each(|row| packing.restore_row(row));
        Ok(bytes)
    }
}

impl TiffChunks {
    /// The texels of the part of a chunk that lies within its level.
    pub fn read(
        &self,
        source: &OpenSource,
        header: &Header,
        level: usize,
        chunk: UVec2,
    ) -> Result<Vec<u8>, String> {
        let places = &self.0[level];
        let packing = &places.packing;
        let level = header.levels[level];
        let [columns, rows] = level.chunk_counts().to_array().map(|count| count as usize);
        let [width, height] = level.size_of_chunk(chunk).to_array().map(|side| side as usize);
        let unpack_plane = |plane: usize| {
            let index = (plane * rows + chunk.y as usize) * columns + chunk.x as usize;
            places.unpack(source, index, level.chunk_size, height)
        };

        let sample_bytes = packing.sample.bytes();
        let stored_bytes = packing.samples_in_plane() * sample_bytes;
        let texel_bytes = header.format.channels * sample_bytes;
        let mut texels = unpack_plane(0)?;
        if stored_bytes != texel_bytes || width != level.chunk_size.x as usize {
            // Gather the channels that are read, and crop the rows.
            let first_plane = std::mem::replace(&mut texels, vec![0; width * height * texel_bytes]);
            let taken = stored_bytes.min(texel_bytes);
            let planes = std::iter::once(Ok(first_plane)).chain((1..texel_bytes / taken).map(unpack_plane));
            for (plane, start) in planes.zip((0..).step_by(taken)) {
                let plane = plane?;
                let stored_rows = plane.chunks_exact(level.chunk_size.x as usize * stored_bytes);
                let stored = stored_rows.flat_map(|row| row.chunks_exact(stored_bytes).take(width));
                for (texel, stored) in texels.chunks_exact_mut(texel_bytes).zip(stored) {
                    texel[start..][..taken].copy_from_slice(&stored[..taken]);
                }
            }
        }
        if packing.photometric == Photometric::InvertedGrey {
            let greys = texels.chunks_exact_mut(texel_bytes).flat_map(|texel| &mut texel[..sample_bytes]);
            greys.for_each(|byte| *byte = !*byte);
        }
        // OpenImageIO gives a texture of halves coarser levels of floats.
        if packing.sample != header.format.sample {
            texels = header.format.sample.to_samples(&packing.sample.to_floats(&texels));
        }
        Ok(texels)
    }
}

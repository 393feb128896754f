//! Writes a frame as deep scan lines, by OpenEXR's "File Layout" and "Interpreting OpenEXR Deep Pixels".
//!
//! The `exr` crate gives the header's attributes their bytes, but cannot write a deep file.

use super::openexr::{self, FrameMetadata};
use super::scan_lines::{self, Scratch};
use super::{FrameImage, checksum};
use crate::error::Result;
use crate::files;
use crate::layout::BACKGROUND_DEPTH;
use crate::scene::Compression;
use exr::meta::attribute::{self, AttributeValue, BlockType, ChannelDescription, SampleType};
use exr::meta::header::{Header, standard_names};
use exr::meta::{BlockDescription, magic_number};
use exr::prelude::LineOrder;
use glam::Vec4;
use rayon::prelude::*;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

/// The format's version, with the flags for long names and for deep data.
const VERSION: u32 = 2 | 0x400 | 0x800;
/// The `deepImageState` of samples that are sorted and do not overlap.
const TIDY: u8 = 3;
/// The channels, in the file's order. The first four are colours.
const CHANNELS: [&str; 6] = ["A", "B", "G", "R", "Z", "ZBack"];
const COLOR_CHANNELS: usize = 4;
/// Behind samples that let less than this through, nothing has a sample of its own.
const LEAST_TRANSMITTANCE: f32 = 1e-6;
/// How many rows are compressed at once.
const ROWS_AT_ONCE: usize = 64;

/// What a pixel shows within one range of depths.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DeepSample {
    /// Its share of the pixel's colour and alpha, after all that is in front of it has hidden some.
    pub seen: Vec4,
    pub front: f32,
    pub back: f32,
}

/// The samples of one row of pixels. Each pixel's run from front to back.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DeepRow {
    /// Where each pixel's samples end.
    pub ends: Vec<u32>,
    pub samples: Vec<DeepSample>,
}

impl DeepRow {
    pub fn pixel(&self, column: usize) -> &[DeepSample] {
        let start = column.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.samples[start as usize..self.ends[column] as usize]
    }
}

/// A sample for a pixel that has none, though denoising has given it something: the most opaque one nearby.
fn sample_nearby(rows: &[DeepRow], row: usize, column: usize) -> DeepSample {
    const REACH: usize = 2;
    let around = |place: usize, count: usize| place.saturating_sub(REACH)..count.min(place + REACH + 1);
    let nearby = rows[around(row, rows.len())]
        .iter()
        .flat_map(|row| around(column, row.ends.len()).flat_map(|column| row.pixel(column)));
    let background = DeepSample { seen: Vec4::ONE, front: BACKGROUND_DEPTH, back: BACKGROUND_DEPTH };
    nearby.copied().max_by(|a, b| a.seen.w.total_cmp(&b.seen.w)).unwrap_or(background)
}

/// Adds the values that a file has for one pixel's samples, which give `beauty` when each is put over the next.
///
/// The samples are scaled to that beauty, since it may have been denoised.
fn add_stored(samples: &[DeepSample], beauty: Vec4, stored: &mut Vec<[f32; CHANNELS.len()]>) {
    let total: Vec4 = samples.iter().map(|sample| sample.seen).sum();
    let mut transmittance = 1.0;
    let mut before_last = 1.0;
    for sample in samples {
        // A channel that no sample has any of is shared out as the alpha is, or else evenly.
        let even_share = if total.w > 0.0 { sample.seen.w / total.w } else { (samples.len() as f32).recip() };
        let seen =
            beauty * Vec4::select(total.cmpgt(Vec4::ZERO), sample.seen / total, Vec4::splat(even_share));
        if transmittance < LEAST_TRANSMITTANCE {
            let [_, blue, green, red, ..] = stored.last_mut().expect("a sample has hidden this one");
            for (channel, added) in [red, green, blue].into_iter().zip(seen.to_array()) {
                *channel += added / before_last;
            }
            continue;
        }
        let own = seen / transmittance;
        let is_opaque = transmittance - seen.w < LEAST_TRANSMITTANCE;
        let alpha = if is_opaque { 1.0 } else { own.w };
        stored.push([alpha, own.z, own.y, own.x, sample.front, sample.back]);
        before_last = transmittance;
        transmittance *= 1.0 - alpha;
    }
}

/// A row's chunk, and the most samples in any of its pixels.
fn chunk(image: &FrameImage, row: usize, y: i32, half: bool, is_zipped: bool) -> (Vec<u8>, usize) {
    let mut stored = Vec::new();
    let mut ends: Vec<u32> = Vec::new();
    let mut most = 0;
    let width = image.size.width as usize;
    for (column, &beauty) in image.pixels[row * width..][..width].iter().enumerate() {
        let before = stored.len();
        match image.deep[row].pixel(column) {
            [] if beauty != Vec4::ZERO => {
                add_stored(&[sample_nearby(&image.deep, row, column)], beauty, &mut stored)
            }
            samples => add_stored(samples, beauty, &mut stored),
        }
        ends.push(stored.len() as u32);
        most = most.max(stored.len() - before);
    }

    let mut values = Vec::new();
    for channel in 0..CHANNELS.len() {
        let of_channel = stored.iter().map(|sample| sample[channel]);
        if half && channel < COLOR_CHANNELS {
            values.extend(of_channel.flat_map(|value| scan_lines::narrow(value).to_le_bytes()));
        } else {
            values.extend(of_channel.flat_map(f32::to_le_bytes));
        }
    }
    let unpacked_length = values.len();
    let pack = |bytes: Vec<u8>| match is_zipped && !bytes.is_empty() {
        true => scan_lines::zip(&mut Scratch::holding(bytes)),
        false => bytes,
    };
    let table = pack(bytemuck::cast_slice(&ends).into());
    let values = pack(values);

    let mut bytes = Vec::from(y.to_le_bytes());
    for length in [table.len(), values.len(), unpacked_length] {
        bytes.extend((length as u64).to_le_bytes());
    }
    bytes.extend(table.into_iter().chain(values));
    (bytes, most)
}

fn write_header(file: &mut impl Write, header: &Header) -> exr::error::UnitResult {
    magic_number::write(file)?;
    file.write_all(&VERSION.to_le_bytes())?;
    for (name, value) in header.all_named_attributes() {
        let is_type = name == standard_names::BLOCK_TYPE;
        let value = if is_type { AttributeValue::BlockType(BlockType::DeepScanLine) } else { value };
        attribute::write(name, &value, file)?;
    }
    let state = AttributeValue::Custom { kind: "deepImageState".into(), bytes: [TIDY][..].into() };
    attribute::write(standard_names::DEEP_IMAGE_STATE, &state, file)?;
    Ok(file.write_all(&[0])?)
}

/// Writes a frame that has deep rows.
pub fn write_deep(path: &Path, image: &FrameImage, metadata: &FrameMetadata) -> Result<()> {
    let settings = &metadata.settings;
    let describe = |(index, name): (usize, &str)| {
        let is_half = settings.half && index < COLOR_CHANNELS;
        ChannelDescription::new(name, if is_half { SampleType::F16 } else { SampleType::F32 }, false)
    };
    // Deep files have no other compression that is worth its time.
    let is_zipped = settings.compression != Compression::None;
    let compression =
        if is_zipped { exr::prelude::Compression::ZIP1 } else { exr::prelude::Compression::Uncompressed };
    let width = image.size.width as usize;
    let mut header = Header::new(
        "deep".into(),
        (width, image.deep.len()),
        CHANNELS.into_iter().enumerate().map(describe).collect(),
    )
    .with_encoding(compression, BlockDescription::ScanLines, LineOrder::Increasing)
    .with_attributes(openexr::layer_attributes(image.samples, &[], metadata))
    .with_shared_attributes(openexr::image_attributes(settings));
    header.deep_data_version = Some(1);
    header.max_samples_per_pixel = Some(0);

    files::write_atomically(path, |file| {
        // The header and the table of offsets are written again once the rows are known.
        let mut offsets = vec![0_u64; image.deep.len()];
        write_header(file, &header).map_err(io::Error::other)?;
        file.write_all(bytemuck::cast_slice(&offsets))?;
        let mut position = file.stream_position()?;
        for first in (0..image.deep.len()).step_by(ROWS_AT_ONCE) {
            let rows = first..image.deep.len().min(first + ROWS_AT_ONCE);
            let chunk_of = |row: usize| {
                let y = settings.window().top + row as i32;
                chunk(image, row, y, settings.half, is_zipped)
            };
            let chunks: Vec<_> = rows.clone().into_par_iter().map(chunk_of).collect();
            for (row, (bytes, most)) in rows.zip(chunks) {
                offsets[row] = position;
                position += bytes.len() as u64;
                header.max_samples_per_pixel = header.max_samples_per_pixel.max(Some(most));
                file.write_all(&bytes)?;
            }
        }
        file.seek(SeekFrom::Start(0))?;
        write_header(file, &header).map_err(io::Error::other)?;
        file.write_all(bytemuck::cast_slice(&offsets))?;
        file.flush()?;
        checksum::seal(file.get_mut())
    })
}

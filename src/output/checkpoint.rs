//! The file that keeps an unfinished frame. docs/farm.md gives its layout.
//!
//! `HeaderV1` and `SUMS_V1` are released, and must never change. A film with another sum needs a version 2.

use super::{Film, Stamp};
use crate::compile::FilmLayout;
use crate::context::Warnings;
use crate::error::{Result, ensure};
use crate::{files, layout};
use bytemuck::{Pod, Zeroable};
use glam::Vec4;
use std::io::Write;
use std::ops::Range;
use std::path::Path;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

const MAGIC: [u8; 8] = *b"TETRCKPT";
const _: () = assert!(cfg!(target_endian = "little"));

/// The start of a version 1 file.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct HeaderV1 {
    magic: [u8; 8],
    version: u32,
    frame: i32,
    inputs: [u8; 16],
    samples: u64,
    seconds: f64,
    checksum: u64,
}

/// What follows the beauty's plane in a version 1 file: each of these sums that the film has, with its planes.
const SUMS_V1: [(u32, usize); layout::SUM_COUNT as usize] = [
    (layout::SUM_MOMENTS, 1),
    (layout::SUM_ALBEDO, 1),
    (layout::SUM_NORMAL, 1),
    (layout::SUM_CATCHER, 2),
    (layout::SUM_SPLITS, 8),
    (layout::SUM_MATTES, 18),
];

impl HeaderV1 {
    fn checksum(self, body: &[&[u8]]) -> u64 {
        let without_checksum = Self { checksum: 0, ..self };
        let mut hasher = Xxh3::with_seed(xxh3_64(bytemuck::bytes_of(&without_checksum)));
        for part in body {
            hasher.update(part);
        }
        hasher.digest()
    }
}

/// The parts of a film, in the order that version 1 stores them.
fn stored_ranges(layout: FilmLayout) -> Vec<Range<usize>> {
    let beauty = 0..layout.pixels;
    let sums = SUMS_V1.into_iter().filter_map(|(sum, planes)| {
        let range = layout.range_of(sum)?;
        assert_eq!(range.len(), planes * layout.pixels, "version 1 cannot hold this film");
        Some(range)
    });
    std::iter::once(beauty).chain(sums).collect()
}

pub fn write(path: &Path, stamp: Stamp, layout: FilmLayout, film: &Film) -> Result<()> {
    let body: Vec<&[u8]> =
        stored_ranges(layout).into_iter().map(|range| bytemuck::cast_slice(&film.sums[range])).collect();
    let mut header = HeaderV1 {
        magic: MAGIC,
        version: 1,
        frame: stamp.frame,
        inputs: stamp.inputs.references.to_le_bytes(),
        samples: film.samples.into(),
        seconds: film.seconds,
        checksum: 0,
    };
    header.checksum = header.checksum(&body);
    files::write_atomically(path, |file| {
        file.write_all(bytemuck::bytes_of(&header))?;
        body.iter().try_for_each(|part| file.write_all(part))
    })
}

/// The hash of the inputs that the file has, and its film.
fn decode(bytes: &[u8], frame: i32, layout: FilmLayout, most_samples: u32) -> Result<(u128, Film), String> {
    let (header, mut body) = bytes.split_at_checked(size_of::<HeaderV1>()).ok_or("it is cut off")?;
    let header: HeaderV1 = bytemuck::pod_read_unaligned(header);
    ensure!(header.magic == MAGIC, "it is not a checkpoint");
    ensure!(header.version == 1, "its version is {}, and this Tetrace reads 1", header.version);
    ensure!(header.checksum == header.checksum(&[body]), "it is damaged");
    let is_of_this_frame = header.frame == frame
        && body.len() == layout.bytes()
        && (1..=most_samples.into()).contains(&header.samples);
    ensure!(is_of_this_frame, "the inputs or the settings have changed");

    let mut sums = vec![Vec4::ZERO; layout.pixels * layout.planes as usize];
    for range in stored_ranges(layout) {
        let target: &mut [u8] = bytemuck::cast_slice_mut(&mut sums[range]);
        let (stored, rest) = body.split_at(target.len());
        target.copy_from_slice(stored);
        body = rest;
    }
    let film = Film { sums, samples: header.samples as u32, seconds: header.seconds };
    Ok((u128::from_le_bytes(header.inputs), film))
}

/// The film that the file holds, if it is of this frame. A file that is there but cannot be used costs a warning.
pub fn read(
    path: &Path,
    stamp: Stamp,
    layout: FilmLayout,
    most_samples: u32,
    warnings: &Warnings,
) -> Option<Film> {
    let work = format!("frame {}", stamp.frame);
    files::read_checkpoint(path, &work, warnings, |bytes| {
        let (inputs, film) = decode(bytes, stamp.frame, layout, most_samples)?;
        stamp.inputs.admit_checkpoint(inputs, path, warnings).map(|()| film)
    })
}

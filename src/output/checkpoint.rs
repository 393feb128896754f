//! The file that keeps an unfinished frame. docs/farm.md gives its layout.
//!
//! `HeaderV1`, `SUMS_V1` and `SUMS_V2` are released, and must never change. A film with another sum needs a version 3.
//! One that has none of the sums of version 2 is still written as version 1.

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

/// The start of a file of either version.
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
const SUMS_V1: [(u32, usize); 6] = [
    (layout::SUM_MOMENTS, 1),
    (layout::SUM_ALBEDO, 1),
    (layout::SUM_NORMAL, 1),
    (layout::SUM_CATCHER, 2),
    (layout::SUM_SPLITS, 8),
    (layout::SUM_MATTES, 18),
];

/// The sums that follow those in a version 2 file. Its header is followed by the count of each one's planes.
const SUMS_V2: [u32; 5] =
    [layout::SUM_GROUPS, layout::SUM_VOLUME_SPLITS, layout::SUM_SHADOW, layout::SUM_DEEP, layout::SUM_AERIAL];
const _: () = assert!(SUMS_V1.len() + SUMS_V2.len() == layout::SUM_COUNT as usize);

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

/// The parts of a film that a version stores, in its order.
fn stored_ranges(layout: FilmLayout, version: u32) -> Vec<Range<usize>> {
    let beauty = 0..layout.pixels;
    let sums = SUMS_V1.into_iter().filter_map(|(sum, planes)| {
        let range = layout.range_of(sum)?;
        assert_eq!(range.len(), planes * layout.pixels, "version 1 cannot hold this film");
        Some(range)
    });
    let later = SUMS_V2.into_iter().filter(|_| version >= 2).filter_map(|sum| layout.range_of(sum));
    std::iter::once(beauty).chain(sums).chain(later).collect()
}

pub fn write(path: &Path, stamp: Stamp, layout: FilmLayout, film: &Film) -> Result<()> {
    let counts = SUMS_V2.map(|sum| layout.planes_of(sum));
    let version = if counts == [0; _] { 1 } else { 2 };
    let mut body: Vec<&[u8]> = Vec::from_iter((version == 2).then_some(bytemuck::bytes_of(&counts)));
    body.extend(
        stored_ranges(layout, version).into_iter().map(|range| bytemuck::cast_slice(&film.sums[range])),
    );
    let mut header = HeaderV1 {
        magic: MAGIC,
        version,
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

/// Gives a film of version 1 the coloured sums of its catchers, if it needs them. All that it has is their mean.
fn color_catchers(sums: &mut [Vec4], layout: FilmLayout) {
    let Some((grey, colored)) = layout.range_of(layout::SUM_CATCHER).zip(layout.range_of(layout::SUM_SHADOW))
    else {
        return;
    };
    for pixel in 0..layout.pixels {
        let [possible, arrived, ..] = sums[grey.start + pixel].to_array();
        for (plane, light) in [(layout::SHADOW_POSSIBLE, possible), (layout::SHADOW_ARRIVED, arrived)] {
            sums[colored.start + plane as usize * layout.pixels + pixel] = Vec4::splat(light).with_w(0.0);
        }
    }
}

/// The hash of the inputs that the file has, and its film.
fn decode(bytes: &[u8], frame: i32, layout: FilmLayout, most_samples: u32) -> Result<(u128, Film), String> {
    let (header, mut body) = bytes.split_at_checked(size_of::<HeaderV1>()).ok_or("it is cut off")?;
    let header: HeaderV1 = bytemuck::pod_read_unaligned(header);
    ensure!(header.magic == MAGIC, "it is not a checkpoint");
    ensure!(
        matches!(header.version, 1 | 2),
        "its version is {}, and this Tetrace reads 1 and 2",
        header.version
    );
    ensure!(header.checksum == header.checksum(&[body]), "it is damaged");
    let counts = SUMS_V2.map(|sum| layout.planes_of(sum));
    let has_same_sums = match header.version {
        1 => SUMS_V2.iter().all(|&sum| sum == layout::SUM_SHADOW || layout.planes_of(sum) == 0),
        _ => body.split_off(..size_of_val(&counts)) == Some(bytemuck::bytes_of(&counts)),
    };
    let ranges = stored_ranges(layout, header.version);
    let is_of_this_frame = header.frame == frame
        && has_same_sums
        && body.len() == ranges.iter().map(Range::len).sum::<usize>() * size_of::<Vec4>()
        && (1..=most_samples.into()).contains(&header.samples);
    ensure!(is_of_this_frame, "the inputs or the settings have changed");

    let mut sums = vec![Vec4::ZERO; layout.pixels * layout.planes as usize];
    for range in ranges {
        let target: &mut [u8] = bytemuck::cast_slice_mut(&mut sums[range]);
        let (stored, rest) = body.split_at(target.len());
        target.copy_from_slice(stored);
        body = rest;
    }
    if header.version == 1 {
        color_catchers(&mut sums, layout);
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

//! The file that keeps an unfinished training. docs/splats.md gives its layout.
//!
//! `HeaderV1` and `SplatV1` are released, and must never change. A splat with more parameters needs a version 2.

use super::Progress;
use crate::context::Warnings;
use crate::device::trainer::TrainingState;
use crate::error::{Result, ensure};
use crate::files;
use crate::input_graph::InputHash;
use crate::layout::SplatParameters;
use bytemuck::{Pod, Zeroable};
use glam::Vec3;
use std::io::{Seek, Write};
use std::path::Path;
use xxhash_rust::xxh3::Xxh3;

const MAGIC: [u8; 8] = *b"TETRSFIT";
/// Splats are written this many at a time, so that a stop need not wait for all of them.
const SPLATS_AT_ONCE: usize = 1 << 12;

/// The start of a version 1 file. Three lists of `SplatV1` follow: the splats, and Adam's two moments.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct HeaderV1 {
    magic: [u8; 8],
    version: u64,
    inputs: [u8; 16],
    steps: u32,
    rounds: u32,
    share: f64,
    seconds: f64,
    /// The hash of the whole file, with zero in this place.
    checksum: u64,
}

/// A splat's parameters in a version 1 file.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct SplatV1 {
    corners: [[f32; 3]; 3],
    opacity: f32,
    sigma: f32,
    harmonics: [[f32; 3]; 16],
    unused: f32,
}

impl From<&SplatParameters> for SplatV1 {
    fn from(&SplatParameters { corners, opacity, sigma, harmonics, unused }: &SplatParameters) -> Self {
        Self {
            corners: corners.map(Into::into),
            opacity,
            sigma,
            harmonics: harmonics.map(Into::into),
            unused,
        }
    }
}

impl From<SplatV1> for SplatParameters {
    fn from(SplatV1 { corners, opacity, sigma, harmonics, unused }: SplatV1) -> Self {
        Self {
            corners: corners.map(Vec3::from),
            opacity,
            sigma,
            harmonics: harmonics.map(Vec3::from),
            unused,
        }
    }
}

impl HeaderV1 {
    /// A hasher that has taken this header, and waits for the lists.
    fn hasher(self) -> Xxh3 {
        let mut hasher = Xxh3::new();
        hasher.update(bytemuck::bytes_of(&Self { checksum: 0, ..self }));
        hasher
    }
}

pub fn write(path: &Path, inputs: u128, progress: Progress, state: &TrainingState) -> Result<()> {
    let Progress { steps, rounds, share, seconds } = progress;
    let inputs = inputs.to_le_bytes();
    let header = HeaderV1 { magic: MAGIC, version: 1, inputs, steps, rounds, share, seconds, checksum: 0 };
    let lists = [&state.splats, &state.means, &state.squares];
    files::write_atomically(path, |file| {
        let mut hasher = header.hasher();
        file.write_all(bytemuck::bytes_of(&header))?;
        for part in lists.into_iter().flat_map(|list| list.chunks(SPLATS_AT_ONCE)) {
            let stored: Vec<SplatV1> = part.iter().map(SplatV1::from).collect();
            hasher.update(bytemuck::cast_slice(&stored));
            file.write_all(bytemuck::cast_slice(&stored))?;
        }
        file.rewind()?;
        file.write_all(bytemuck::bytes_of(&HeaderV1 { checksum: hasher.digest(), ..header }))
    })
}

/// The hash of the inputs that the file has, and its work.
fn decode(bytes: &[u8]) -> Result<(u128, Progress, TrainingState), String> {
    let (header, body) = bytes.split_at_checked(size_of::<HeaderV1>()).ok_or("it is cut off")?;
    let header: HeaderV1 = bytemuck::pod_read_unaligned(header);
    let HeaderV1 { magic, version, steps, rounds, share, seconds, .. } = header;
    ensure!(magic == MAGIC, "it is not the checkpoint of a fit");
    ensure!(version == 1, "its version is {version}, and this Tetrace reads 1");
    let mut hasher = header.hasher();
    hasher.update(body);
    let is_whole = !body.is_empty() && body.len().is_multiple_of(3 * size_of::<SplatV1>());
    ensure!(is_whole && header.checksum == hasher.digest(), "it is damaged");

    let list_bytes = body.len() / 3;
    let [splats, means, squares] = std::array::from_fn(|list| {
        let stored = body[list * list_bytes..][..list_bytes].chunks(size_of::<SplatV1>());
        stored.map(|bytes| bytemuck::pod_read_unaligned::<SplatV1>(bytes).into()).collect()
    });
    let inputs = u128::from_le_bytes(header.inputs);
    Ok((inputs, Progress { steps, rounds, share, seconds }, TrainingState { splats, means, squares }))
}

/// The work that the file holds, if it was made from these inputs. A file that cannot be used costs a warning.
pub fn read(path: &Path, inputs: InputHash, warnings: &Warnings) -> Option<(Progress, TrainingState)> {
    files::read_checkpoint(path, "the fit", warnings, |bytes| {
        let (stored, progress, state) = decode(bytes)?;
        inputs.admit_checkpoint(stored, path, warnings).map(|()| (progress, state))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_releases_file_is_read_and_written_back_to_the_byte() {
        let released = include_bytes!("../../tests/data/version1.fit");
        let (inputs, progress, state) = decode(released).unwrap();
        assert_eq!(inputs.to_le_bytes(), released[16..32]);
        assert_eq!((progress.steps, state.splats.len()), (46, 4));
        let folder = tempfile::tempdir().unwrap();
        write(&folder.path().join("again"), inputs, progress, &state).unwrap();
        assert!(std::fs::read(folder.path().join("again")).unwrap() == released);
    }
}

//! The file that keeps an unfinished fit. docs/splats.md gives its layout.

use super::Progress;
use crate::device::trainer::State;
use crate::error::{Result, ensure};
use crate::files;
use crate::layout::SplatParameters;
use bytemuck::{Pod, Zeroable};
use std::io::Write;
use std::path::Path;
use xxhash_rust::xxh3::Xxh3;

const MAGIC: [u8; 8] = *b"TETRSFIT";
const VERSION: u64 = 1;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Header {
    magic: [u8; 8],
    version: u64,
    inputs: [u8; 16],
    steps: u32,
    rounds: u32,
    share: f64,
    seconds: f64,
    checksum: u64,
}

impl Header {
    fn checksum(self, body: &[&[u8]]) -> u64 {
        let mut hasher = Xxh3::new();
        hasher.update(bytemuck::bytes_of(&Self { checksum: 0, ..self }));
        body.iter().for_each(|part| hasher.update(part));
        hasher.digest()
    }
}

pub fn write(
    path: &Path,
    inputs: u128,
    Progress { steps, rounds, share, seconds }: Progress,
    state: &State,
) -> Result<()> {
    let header = Header {
        magic: MAGIC,
        version: VERSION,
        inputs: inputs.to_le_bytes(),
        steps,
        rounds,
        share,
        seconds,
        checksum: 0,
    };
    let body = state.each_ref().map(|list| bytemuck::cast_slice(list));
    files::write_atomically(path, |file| {
        file.write_all(bytemuck::bytes_of(&Header { checksum: header.checksum(&body), ..header }))?;
        // In parts, so that a stop need not wait for all of it.
        body.iter().flat_map(|list| list.chunks(1 << 24)).try_for_each(|part| file.write_all(part))
    })
}

fn decode(bytes: &[u8], inputs: u128) -> Result<(Progress, State), String> {
    let (header, body) = bytes.split_at_checked(size_of::<Header>()).ok_or("it is cut off")?;
    let header @ Header { magic, version, steps, rounds, share, seconds, .. } =
        bytemuck::pod_read_unaligned(header);
    ensure!(magic == MAGIC, "it is not the checkpoint of a fit");
    ensure!(version == VERSION, "its version is {version}, and this Tetrace reads {VERSION}");
    let is_whole = !body.is_empty() && body.len().is_multiple_of(3 * size_of::<SplatParameters>());
    ensure!(is_whole && header.checksum == header.checksum(&[body]), "it is damaged");
    ensure!(header.inputs == inputs.to_le_bytes(), "the inputs or the settings have changed");
    let third = |part: usize| bytemuck::pod_collect_to_vec(&body[part * body.len() / 3..][..body.len() / 3]);
    Ok((Progress { steps, rounds, share, seconds }, [0, 1, 2].map(third)))
}

pub fn read(path: &Path, inputs: u128) -> Option<(Progress, State)> {
    files::read_checkpoint(path, "the fit", &crate::context::Context::default().warnings, |bytes| {
        decode(bytes, inputs)
    })
}

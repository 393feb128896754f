//! The file that keeps an unfinished frame. docs/farm.md gives its layout.

use super::{Film, Stamp};
use crate::error::{Result, ensure};
use crate::files;
use bytemuck::{Pod, Zeroable};
use std::io::Write;
use std::path::Path;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const MAGIC: [u8; 8] = *b"TETRCKPT";
const VERSION: u32 = 1;
const _: () = assert!(cfg!(target_endian = "little"));

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Header {
    magic: [u8; 8],
    version: u32,
    frame: i32,
    inputs: [u8; 16],
    samples: u64,
    seconds: f64,
    checksum: u64,
}

impl Header {
    fn checksum(self, body: &[u8]) -> u64 {
        xxh3_64_with_seed(body, xxh3_64(bytemuck::bytes_of(&Self { checksum: 0, ..self })))
    }
}

pub fn write(path: &Path, stamp: Stamp, exposure: &Film) -> Result<()> {
    let (Film { sums, samples, seconds }, inputs) = (exposure, stamp.inputs.to_le_bytes());
    let header = Header {
        magic: MAGIC,
        version: VERSION,
        frame: stamp.frame,
        inputs,
        samples: (*samples).into(),
        seconds: *seconds,
        checksum: 0,
    };
    let body = bytemuck::cast_slice(sums);
    files::write_atomically(path, |file| {
        file.write_all(bytemuck::bytes_of(&Header { checksum: header.checksum(body), ..header }))?;
        file.write_all(body)
    })
}

fn decode(bytes: &[u8], stamp: Stamp, sums: usize, most_samples: u32) -> Result<Film, String> {
    let (header, body) = bytes.split_at_checked(size_of::<Header>()).ok_or("it is cut off")?;
    let header: Header = bytemuck::pod_read_unaligned(header);
    ensure!(header.magic == MAGIC, "it is not a checkpoint");
    ensure!(header.version == VERSION, "its version is {}, and this Tetrace reads {VERSION}", header.version);
    ensure!(header.checksum == header.checksum(body), "it is damaged");
    let same =
        (header.inputs, header.frame, body.len()) == (stamp.inputs.to_le_bytes(), stamp.frame, 16 * sums);
    ensure!(
        same && (1..=most_samples.into()).contains(&header.samples),
        "the inputs or the settings have changed"
    );
    Ok(Film {
        sums: bytemuck::pod_collect_to_vec(body),
        samples: header.samples as u32,
        seconds: header.seconds,
    })
}

pub fn read(path: &Path, stamp: Stamp, sums: usize, most_samples: u32) -> Option<Film> {
    files::read_checkpoint(
        path,
        &format!("frame {}", stamp.frame),
        &crate::context::Context::default().warnings,
        |bytes| decode(bytes, stamp, sums, most_samples),
    )
}

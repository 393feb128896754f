//! Reads version 1, which Tetrace 0.1 wrote: a length, a checksum, and one postcard value.

mod load;
mod stored;

use super::{CUT_OFF, Contents, damaged, split_u64};
use crate::error::ensure;
use xxhash_rust::xxh3::xxh3_64;

/// Decodes all that follows the file's version.
pub(super) fn decode(bytes: &[u8]) -> Result<Contents, String> {
    let (length, rest) = split_u64(bytes).ok_or(CUT_OFF)?;
    let (checksum, rest) = split_u64(rest).ok_or(CUT_OFF)?;
    ensure!(
        rest.len() as u64 >= length,
        "the file is cut off after {} of {length} bytes of data; cook it again",
        rest.len()
    );
    let (body, trailing) = rest.split_at(length as usize);
    if xxh3_64(body) != checksum {
        return Err(damaged("its checksum is wrong"));
    }
    if !trailing.is_empty() {
        return Err(damaged(format!("it has {} bytes after its end", trailing.len())));
    }

    let stored::Body { asset, cage } =
        postcard::from_bytes(body).map_err(|cause| format!("the file is malformed: {cause}"))?;
    Ok(Contents { asset: asset.load(), cage: cage.load(), skipped_chunks: vec![], omissions: Vec::new() })
}

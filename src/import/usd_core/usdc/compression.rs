//! The two codings of a crate: LZ4 in chunks, and lists of integers that are stored as small differences.

use crate::error::ensure;
use crate::import::bytes::{Cursor, cut_off};

/// LZ4 cannot make more bytes than this out of one.
const MAX_LZ4_RATIO: usize = 255;

/// Bytes that follow their compressed length, and that expand to at most `max_length`.
pub fn bytes(cursor: &mut Cursor, max_length: usize) -> Result<Vec<u8>, String> {
    let mut compressed = Cursor(cursor.length_prefixed(size_of::<u64>())?);
    let mut expanded = vec![0; max_length.min(compressed.0.len().saturating_mul(MAX_LZ4_RATIO))];
    let mut length = 0;

    // A count of zero stands for a single chunk, which does not state its own length.
    let chunks = compressed.integer(size_of::<u8>())?;
    for _ in 0..chunks.max(1) {
        let chunk = if chunks == 0 { compressed.0 } else { compressed.length_prefixed(size_of::<u32>())? };
        length += lz4_flex::block::decompress_into(chunk, &mut expanded[length..]).map_err(|_| cut_off())?;
    }
    expanded.truncate(length);
    Ok(expanded)
}

/// `count` signed integers of `size` bytes, which is four or eight.
///
/// The list has the commonest difference, then two bits for each integer, and then the other differences. The two bits
/// say whether a difference is the commonest, or takes a quarter, a half or the whole of `size`.
pub fn integers(cursor: &mut Cursor, count: usize, size: usize) -> Result<Vec<i64>, String> {
    let expanded = bytes(cursor, count.saturating_add(1).saturating_mul(size + 1))?;
    if count == 0 {
        return Ok(Vec::new());
    }
    let mut expanded = Cursor(&expanded);
    let commonest = sign_extend(expanded.integer(size)? as i64, size);
    let codes = expanded.bytes(count.div_ceil(4))?;

    let mut integers = Vec::with_capacity(count);
    let mut previous = 0_i64;
    for index in 0..count {
        let difference = match codes[index / 4] >> (2 * (index % 4)) & 3 {
            0 => commonest,
            code => {
                let length = size >> (3 - code);
                sign_extend(expanded.integer(length)? as i64, length)
            }
        };
        previous = sign_extend(previous.wrapping_add(difference), size);
        integers.push(previous);
    }
    ensure!(expanded.0.is_empty(), "{}", cut_off());
    Ok(integers)
}

/// The signed integer that is in the low `size` bytes.
pub fn sign_extend(bits: i64, size: usize) -> i64 {
    let unused_bits = 64 - 8 * size;
    bits << unused_bits >> unused_bits
}

//! Tells whether a JPEG is whole. Its decoder would fill the rest of a file that is cut off with grey.

/// Markers, from table B.1 of ITU-T T.81. Each follows a byte of 0xFF.
const MARKER_PREFIX: u8 = 0xFF;
const START_OF_IMAGE: u8 = 0xD8;
const END_OF_IMAGE: u8 = 0xD9;

/// Whether the bytes start as a JPEG does, and stop before its end marker. Anything may follow that marker.
pub fn is_cut_off(bytes: &[u8]) -> bool {
    let Some(mut rest) = bytes.strip_prefix(&[MARKER_PREFIX, START_OF_IMAGE]) else { return false };
    loop {
        // The search passes over a scan's coded data.
        let Some(start) = rest.iter().position(|&byte| byte == MARKER_PREFIX) else { return true };
        rest = &rest[start + 1..];
        match *rest {
            [END_OF_IMAGE, ..] => return false,
            // A stuffed zero, a restart, a fill byte and the other markers that have no length.
            [0x00 | 0x01 | 0xD0..=START_OF_IMAGE | MARKER_PREFIX, ..] => {}
            // A segment is skipped whole, since a thumbnail in it has an end marker of its own.
            [_, high, low, ..] => {
                let length = usize::from(u16::from_be_bytes([high, low]));
                rest = rest.get(1 + length..).unwrap_or_default();
            }
            _ => return true,
        }
    }
}

//! What an image's header asks for, and its decoder leaves out or approximates.

use super::Ignored;
use exr::meta::attribute::EnvironmentMap;
use image::codecs::hdr::HdrDecoder;
use std::io::Cursor;

/// Notes what is lost of an image of any format. One whose header is damaged is left for its decoder to refuse.
pub fn note_image(bytes: &[u8], ignored: &mut Ignored) {
    match image::guess_format(bytes) {
        Ok(image::ImageFormat::Png) => note_png(bytes, ignored),
        Ok(image::ImageFormat::Hdr) => note_hdr(bytes, ignored),
        Ok(image::ImageFormat::OpenExr) => note_exr(bytes, ignored),
        _ => {}
    }
}

fn note_png(bytes: &[u8], ignored: &mut Ignored) {
    let Ok(reader) = png::Decoder::new(Cursor::new(bytes)).read_info() else { return };
    if reader.info().bit_depth == png::BitDepth::Sixteen {
        ignored.approximate("16-bit images, which are rounded to 8 bits");
    }
    if reader.info().is_animated() {
        ignored.leave_out("the animation of a PNG");
    }
}

fn note_hdr(bytes: &[u8], ignored: &mut Ignored) {
    let Ok(decoder) = HdrDecoder::new_nonstrict(bytes) else { return };
    let header = decoder.metadata();
    if header.exposure.is_some_and(|exposure| exposure != 1.0) {
        ignored.leave_out("the `EXPOSURE` in an HDR's header");
    }
    if header.color_correction.is_some_and(|factors| factors != (1.0, 1.0, 1.0)) {
        ignored.leave_out("the `COLORCORR` in an HDR's header");
    }
}

fn note_exr(bytes: &[u8], ignored: &mut Ignored) {
    let Ok(metadata) = exr::meta::MetaData::read_from_buffered(bytes, false) else { return };
    let Some(header) = metadata.headers.first() else { return };
    if header.own_attributes.environment_map == Some(EnvironmentMap::Cube) {
        ignored.approximate("an EXR's cube map, which is read as latitude and longitude");
    }
    if header.data_window() != header.shared_attributes.display_window {
        ignored.approximate("an EXR's display window, for which its data window stands in");
    }
}

//! The formats that can only be decoded whole: PNG, JPEG, WebP, TGA, BMP and Radiance HDR.

use super::file::{FileSpace, Header, Level, Omissions};
use super::jpeg;
use super::samples::{SampleType, TexelFormat};
use super::source::OpenSource;
use crate::error::ensure;
use glam::UVec2;
use image::{ColorType, DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult};
use std::io::{BufRead, Cursor, Seek};

const MAX_SIDE: u32 = 16_384;
/// The gamma that a PNG states for sRGB, and how far from that, or from one, a file's may be.
const SRGB_GAMMA: f32 = 0.45455;
const GAMMA_TOLERANCE: f32 = 0.1;

fn reader_of<R: BufRead + Seek>(stream: R) -> ImageResult<ImageReader<R>> {
    // Only TGA has no signature, so it is the format of any file that shows none.
    let mut reader = ImageReader::with_format(stream, ImageFormat::Tga).with_guessed_format()?;
    let mut limits = image::Limits::no_limits();
    limits.max_image_width = Some(MAX_SIDE);
    limits.max_image_height = Some(MAX_SIDE);
    reader.limits(limits);
    Ok(reader)
}

fn malformed(cause: image::ImageError) -> String {
    format!("is not a whole PNG, JPEG, WebP, TGA or BMP of at most {MAX_SIDE} pixels a side: {cause}")
}

/// The texels that a file's header gives it, or zero if that cannot be read.
fn stated_texels(bytes: &[u8]) -> usize {
    let (width, height) =
        reader_of(Cursor::new(bytes)).and_then(ImageReader::into_dimensions).unwrap_or_default();
    if width.max(height) > MAX_SIDE { 0 } else { width as usize * height as usize }
}

/// Whether the file plainly cannot hold so many texels.
fn is_too_short_for(bytes: &[u8], texels: usize) -> bool {
    /// A JPEG spends at least a bit on each block of 8×8. The runs of TGA, BMP and HDR pack less than that.
    const MOST_TEXELS_PER_BYTE: usize = 512;
    match image::guess_format(bytes) {
        Ok(ImageFormat::Png) => !bytes.windows(4).rev().any(|name| name == b"IEND"),
        Ok(ImageFormat::WebP) => false,
        _ => texels / MOST_TEXELS_PER_BYTE > bytes.len(),
    }
}

/// The texels that decoding a file will give. It is zero for one that is bound to fail.
pub fn texel_count(bytes: &[u8]) -> usize {
    Some(stated_texels(bytes)).filter(|&texels| !is_too_short_for(bytes, texels)).unwrap_or_default()
}

/// Fails if there is no room for the texels that a file's header gives it. A file that is too short has the blame.
fn check_room(bytes: &[u8], texel_bytes: usize) -> Result<(), String> {
    let texels = stated_texels(bytes);
    crate::memory::check(texels, "texels", texel_bytes).map_err(|cause| {
        match is_too_short_for(bytes, texels) {
            true => format!("it is cut off, or too short for its {texels} texels"),
            false => cause,
        }
    })
}

/// Decodes a file to 8-bit RGBA. An error names the image.
pub fn decode_rgba8(name: &str, bytes: &[u8]) -> Result<image::RgbaImage, String> {
    ensure!(!jpeg::is_cut_off(bytes), "image `{name}` is not a whole JPEG: it is cut off");
    check_room(bytes, size_of::<image::Rgba<u8>>()).map_err(|cause| format!("image `{name}`: {cause}"))?;
    let decoded = reader_of(Cursor::new(bytes)).and_then(ImageReader::decode);
    decoded.map(DynamicImage::into_rgba8).map_err(|cause| format!("image `{name}` {}", malformed(cause)))
}

/// Whether a PNG's gamma says that it is sRGB, or that it is linear. `None` for any other gamma, or any other file.
pub fn is_srgb_by_gamma(stream: impl BufRead + Seek) -> Option<bool> {
    let gamma = png::Decoder::new(stream).read_info().ok()?.info().gamma()?.into_value();
    let is_near = |other: f32| (gamma - other).abs() < GAMMA_TOLERANCE;
    (is_near(SRGB_GAMMA) || is_near(1.0)).then(|| is_near(SRGB_GAMMA))
}

/// Whether a file has three or four channels of 8 bits.
pub fn has_color_bytes(bytes: &[u8]) -> bool {
    let decoder = reader_of(Cursor::new(bytes)).and_then(ImageReader::into_decoder);
    decoder.is_ok_and(|decoder| matches!(decoder.color_type(), ColorType::Rgb8 | ColorType::Rgba8))
}

/// The decoder of a file that is to be paged.
fn decoder_of<'a>(stream: impl BufRead + Seek + 'a) -> Result<impl ImageDecoder + 'a, String> {
    let reader = reader_of(stream).map_err(|cause| format!("it {}", malformed(cause)))?;
    let is_hdr = reader.format() == Some(ImageFormat::Hdr);
    reader.into_decoder().map_err(|cause| match is_hdr {
        true => format!("it is not a Radiance HDR image of at most {MAX_SIDE} pixels a side: {cause}"),
        false => format!("it {}", malformed(cause)),
    })
}

fn note_omissions(source: &OpenSource, omissions: &mut Omissions) -> Result<(), String> {
    if png::Decoder::new(source.stream(0)?).read_info().is_ok_and(|png| png.info().is_animated()) {
        omissions.left_out.push("the animation of a PNG");
    }
    if let Ok(hdr) = image::codecs::hdr::HdrDecoder::new(source.stream(0)?) {
        let header = hdr.metadata();
        if header.exposure.is_some_and(|exposure| exposure != 1.0) {
            omissions.left_out.push("the `EXPOSURE` in an HDR's header");
        }
        if header.color_correction.is_some_and(|factors| factors != (1.0, 1.0, 1.0)) {
            omissions.left_out.push("the `COLORCORR` in an HDR's header");
        }
    }
    Ok(())
}

pub(super) fn read_header(source: &OpenSource, omissions: &mut Omissions) -> Result<Header, String> {
    let decoder = decoder_of(source.stream(0)?)?;
    let channels = usize::from(decoder.color_type().channel_count());
    let sample = match usize::from(decoder.color_type().bytes_per_pixel()) / channels {
        1 => SampleType::U8,
        2 => SampleType::U16,
        _ => SampleType::F32,
    };
    let format = TexelFormat { sample, channels };
    let size = UVec2::from(decoder.dimensions());
    drop(decoder);
    let level = Level { size, chunk_size: size };
    level.check(format.bytes())?;
    note_omissions(source, omissions)?;
    let space = match is_srgb_by_gamma(source.stream(0)?) {
        Some(is_srgb) => FileSpace::Likely { is_srgb },
        None => FileSpace::Unstated,
    };
    Ok(Header { format, levels: vec![level], is_premultiplied: false, space, wrap: [None; 2] })
}

/// All of a file's texels, as its header describes them.
pub(super) fn read_texels(source: &OpenSource) -> Result<Vec<u8>, String> {
    let bytes = source.read_all()?;
    ensure!(!jpeg::is_cut_off(&bytes), "it is not a whole JPEG: it is cut off");
    let texels = stated_texels(&bytes);
    ensure!(!is_too_short_for(&bytes, texels), "it is cut off, or too short for its {texels} texels");
    let decoder = decoder_of(Cursor::new(&*bytes))?;
    check_room(&bytes, decoder.color_type().bytes_per_pixel().into())?;
    let mut texels = vec![0; decoder.total_bytes() as usize];
    decoder.read_image(&mut texels).map_err(|cause| format!("it is damaged or cut off: {cause}"))?;
    Ok(texels)
}

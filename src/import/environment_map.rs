//! Latitude-longitude environment maps, from Radiance HDR, OpenEXR, TIFF or `.tx` files.

use super::bytes::Cursor;
use super::file::{parse_file, warn_of_ignored};
use super::{Ignored, note_image};
use crate::color::{ColorSpace, Curve, Primaries, standard_space};
use crate::error::{Result, ensure};
use crate::loader::Loader;
use crate::texture::{FileSpace, ImageFile, Source};
use crate::{files, memory};
use exr::block::UncompressedBlock;
use exr::block::reader::ChunksReader;
use exr::meta::attribute::Chromaticities;
use exr::prelude::{ReadChannels, ReadLayers};
use glam::Vec3;
use image::ImageDecoder;
use image::codecs::hdr::HdrDecoder;
use std::fmt::Display;
use std::io;
use std::path::Path;

/// The extensions of the files that can be maps.
pub const MAP_EXTENSIONS: [&str; 5] = ["exr", "hdr", "tif", "tiff", "tx"];

/// The texels of a 32K map. A file's header is checked against this before any memory is set aside.
const MAX_TEXELS: usize = 32_768 * 16_384;
/// A pixel of a Radiance file has three mantissas and an exponent.
const RGBE_BYTES: usize = 4;

/// An image of the radiance that arrives from every direction. It is linear, and never negative.
#[derive(Clone, Debug, PartialEq)]
pub struct EnvironmentMap {
    pub width: usize,
    /// The rows, from the top down.
    pub texels: Vec<Vec3>,
}

fn check_size(width: usize, height: usize) -> Result<(), String> {
    ensure!(
        (1..=MAX_TEXELS).contains(&width.saturating_mul(height)),
        "it is {width}×{height}, and a sky has 1 to {MAX_TEXELS} pixels"
    );
    Ok(())
}

/// Comes only once the file is known to be whole, so that one that is cut off is refused as that, and takes no memory.
fn check_room(texels: usize) -> Result<(), String> {
    memory::check(texels, "pixels", size_of::<Vec3>())
}

/// Steps over one scan line of a Radiance file, in any of the codings of Ward's "Real Pixels" (Graphics Gems II).
fn skip_scan_line(cursor: &mut Cursor, width: usize) -> Result<(), String> {
    /// A count above this starts a run of one value. Any other is followed by that many values.
    const MOST_LITERALS: usize = 128;

    // Such a line has each of the four components by itself.
    if let [2, 2, ..128, _] = cursor.bytes(RGBE_BYTES)? {
        for _ in 0..RGBE_BYTES {
            let mut column = 0;
            while column < width {
                let count = cursor.integer(1)?;
                let is_run = count > MOST_LITERALS;
                cursor.skip(if is_run { 1 } else { count })?;
                column += if is_run { count - MOST_LITERALS } else { count };
            }
        }
        return Ok(());
    }

    // Any other has whole pixels. A marker repeats the last of those, and markers in a row are digits in base 256.
    let mut column = 1_usize;
    let mut place_value = 1_usize;
    while column < width {
        if let &[1, 1, 1, digit] = cursor.bytes(RGBE_BYTES)? {
            column = column.saturating_add(place_value.saturating_mul(digit.into()));
            place_value = place_value.saturating_mul(256);
        } else {
            column += 1;
            place_value = 1;
        }
    }
    Ok(())
}

fn read_hdr(bytes: &[u8]) -> Result<EnvironmentMap, String> {
    let malformed = |cause: &dyn Display| format!("not a whole Radiance HDR image: {cause}");
    let mut after_header = bytes;
    let header = HdrDecoder::new(&mut after_header).map_err(|cause| malformed(&cause))?.metadata();
    let (width, height) = (header.width as usize, header.height as usize);
    check_size(width, height)?;
    let mut cursor = Cursor(after_header);
    for row in 1..=height {
        skip_scan_line(&mut cursor, width)
            .map_err(|_| malformed(&format!("it ends in row {row} of {height}")))?;
    }

    check_room(width * height)?;
    let mut texels = vec![Vec3::ZERO; width * height];
    HdrDecoder::new(bytes)
        .and_then(|decoder| decoder.read_image(bytemuck::cast_slice_mut(&mut texels)))
        .map_err(|cause| malformed(&cause))?;
    Ok(EnvironmentMap { width, texels })
}

fn primaries_of(Chromaticities { red, green, blue, white }: Chromaticities) -> Primaries {
    Primaries([red, green, blue, white].map(|point| [point.x(), point.y()]))
}

/// Fails unless every chunk is there, and the first is as wide as the header says.
fn check_chunks(file: exr::block::reader::Reader<io::Cursor<&[u8]>>) -> exr::error::UnitResult {
    let mut chunks = file.all_chunks(false)?;
    if let Some(first) = chunks.next().transpose()?
        && !chunks.headers()[first.layer_index].deep
    {
        UncompressedBlock::decompress_chunk(first, chunks.meta_data(), false)?;
    }
    chunks.try_for_each(|chunk| chunk.map(drop))
}

fn read_exr(bytes: &[u8]) -> Result<(EnvironmentMap, Option<Primaries>), String> {
    let malformed = |cause: exr::error::Error| format!("not a whole OpenEXR image with R, G and B: {cause}");
    let file = exr::block::read(io::Cursor::new(bytes), false).map_err(malformed)?;
    let sizes: Vec<_> = file.headers().iter().map(|header| header.layer_size).collect();
    sizes.iter().try_for_each(|size| check_size(size.width(), size.height()))?;
    check_chunks(file).map_err(malformed)?;
    check_room(sizes.iter().map(|size| size.area()).min().unwrap_or_default())?;

    let reader = exr::prelude::read().no_deep_data().largest_resolution_level().rgba_channels(
        |size, _| EnvironmentMap { width: size.width(), texels: vec![Vec3::ZERO; size.area()] },
        |map, pixel, (red, green, blue, _): (f32, f32, f32, f32)| {
            map.texels[pixel.y() * map.width + pixel.x()] = Vec3::new(red, green, blue)
        },
    );
    let reader = reader.first_valid_layer().all_attributes();
    let image = reader.from_buffered(io::Cursor::new(bytes)).map_err(malformed)?;

    Ok((image.layer_data.channel_data.pixels, image.attributes.chromaticities.map(primaries_of)))
}

/// The curve and the primaries of a texture file. If it says nothing, integers are sRGB and floats are linear.
fn space_of(file: &ImageFile, ignored: &mut Ignored) -> (Curve, Option<Primaries>) {
    let mut is_srgb = !file.header.format.sample.is_float();
    match &file.header.space {
        FileSpace::Unstated => {}
        FileSpace::Likely { is_srgb: is_likely_srgb } => is_srgb = *is_likely_srgb,
        FileSpace::Linear(primaries) => return (Curve::Linear, Some(*primaries)),
        FileSpace::Named(name) => match standard_space(name) {
            Some((curve, primaries)) => return (curve, Some(primaries)),
            None => ignored.leave_out(format!("the colour space `{name}` that a light's image states")),
        },
    }
    (if is_srgb { Curve::Srgb } else { Curve::Linear }, None)
}

/// The finest level of a TIFF or a `.tx` file.
fn read_texture(
    path: &Path,
    bytes: &[u8],
    ignored: &mut Ignored,
) -> Result<(EnvironmentMap, Option<Primaries>), String> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let file = ImageFile::open(&name, Source::Memory(bytes.into()))?;
    file.note_omissions(ignored);
    let size = file.header.levels[0].size;
    let width = size.x as usize;
    check_size(width, size.y as usize)?;
    check_room(width * size.y as usize)?;

    let (curve, primaries) = space_of(&file, ignored);
    let mut texels = Vec::new();
    file.for_each_row(0, |row| {
        let colors = file.header.format.to_rgba(&row).into_iter();
        texels.extend(colors.map(|color| color.truncate().map(|value| curve.decode(value))));
        Ok(())
    })?;
    texels.shrink_to_fit();
    Ok((EnvironmentMap { width, texels }, primaries))
}

/// Decodes a map, with its primaries if the file names them. The path only tells the format.
pub(super) fn decode(
    path: &Path,
    bytes: &[u8],
    ignored: &mut Ignored,
) -> Result<(EnvironmentMap, Option<Primaries>), String> {
    let extension = files::extension(path);
    ensure!(MAP_EXTENSIONS.contains(&extension.as_str()), "a sky must be a .hdr, .exr, .tif or .tx file");
    note_image(bytes, ignored);
    let (mut map, primaries) = match extension.as_str() {
        "hdr" => (read_hdr(bytes)?, None),
        "exr" => read_exr(bytes)?,
        _ => read_texture(path, bytes, ignored)?,
    };
    ensure!(
        primaries.is_none_or(|primaries| primaries.to(ColorSpace::Rec709.primaries()).is_finite()),
        "its chromaticities are not a colour space"
    );
    if let Some(index) = map.texels.iter().position(|texel| !texel.is_finite()) {
        let (x, y) = (index % map.width, index / map.width);
        return Err(format!("pixel ({x}, {y}) is infinite or not a number"));
    }
    // Lossy compression leaves slightly negative texels around a bright sun.
    for texel in &mut map.texels {
        *texel = texel.max(Vec3::ZERO);
    }
    Ok((map, primaries))
}

/// Reads a map, with its primaries if the file names them.
pub fn read_environment_map(path: &Path, loader: &Loader) -> Result<(EnvironmentMap, Option<Primaries>)> {
    warn_of_ignored(path, loader, |ignored| parse_file(path, loader, |bytes| decode(path, bytes, ignored)))
}

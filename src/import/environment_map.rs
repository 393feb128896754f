//! Latitude-longitude environment maps, from Radiance HDR or OpenEXR files.

use super::file::parse_file;
use crate::color::{ColorSpace, Primaries};
use crate::error::{Result, ensure};
use crate::files;
use crate::loader::Loader;
use exr::meta::attribute::Chromaticities;
use exr::prelude::{ReadChannels, ReadLayers};
use glam::Vec3;
use std::io::Cursor;
use std::path::Path;

/// The texels of a 32K map. A file's header is checked against this before any memory is set aside.
const MAX_TEXELS: usize = 32_768 * 16_384;

/// An image of the radiance that arrives from every direction. It is linear, and never negative.
#[derive(Clone, Debug)]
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

fn read_hdr(bytes: &[u8]) -> Result<EnvironmentMap, String> {
    let malformed = |cause: image::ImageError| format!("not a whole Radiance HDR image: {cause}");
    let decoder = image::codecs::hdr::HdrDecoder::new(bytes).map_err(malformed)?;
    let (width, height) = (decoder.metadata().width as usize, decoder.metadata().height as usize);
    check_size(width, height)?;
    let image = image::DynamicImage::from_decoder(decoder).map_err(malformed)?.into_rgb32f();
    let texels = image.pixels().map(|&image::Rgb(rgb)| Vec3::from_array(rgb)).collect();
    Ok(EnvironmentMap { width, texels })
}

fn primaries_of(Chromaticities { red, green, blue, white }: Chromaticities) -> Primaries {
    Primaries([red, green, blue, white].map(|point| [point.x(), point.y()]))
}

fn read_exr(bytes: &[u8]) -> Result<(EnvironmentMap, Option<Primaries>), String> {
    let malformed = |cause: exr::error::Error| format!("not a whole OpenEXR image with R, G and B: {cause}");
    for header in exr::meta::MetaData::read_from_buffered(bytes, false).map_err(malformed)?.headers {
        check_size(header.layer_size.width(), header.layer_size.height())?;
    }

    let reader = exr::prelude::read().no_deep_data().largest_resolution_level().rgba_channels(
        |size, _| EnvironmentMap { width: size.width(), texels: vec![Vec3::ZERO; size.area()] },
        |map, pixel, (red, green, blue, _): (f32, f32, f32, f32)| {
            map.texels[pixel.y() * map.width + pixel.x()] = Vec3::new(red, green, blue)
        },
    );
    let reader = reader.first_valid_layer().all_attributes();
    let image = reader.from_buffered(Cursor::new(bytes)).map_err(malformed)?;

    let primaries = image.attributes.chromaticities.map(primaries_of);
    ensure!(
        primaries.is_none_or(|primaries| primaries.to(ColorSpace::Rec709.primaries()).is_finite()),
        "its chromaticities are not a colour space"
    );
    Ok((image.layer_data.channel_data.pixels, primaries))
}

/// Decodes a map, with its primaries if the file names them. The path only tells the format.
pub(super) fn decode(path: &Path, bytes: &[u8]) -> Result<(EnvironmentMap, Option<Primaries>), String> {
    let (mut map, primaries) = match files::extension(path).as_str() {
        "hdr" => (read_hdr(bytes)?, None),
        "exr" => read_exr(bytes)?,
        _ => return Err("a sky must be a .hdr or .exr file".into()),
    };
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
    parse_file(path, loader, |bytes| decode(path, bytes))
}

//! Latitude-longitude skies, from Radiance HDR or OpenEXR files.

use crate::color::Primaries;
use crate::error::{Result, ensure};
use crate::files;
use crate::loader::Loader;
use exr::prelude::{ReadChannels, ReadLayers};
use glam::Vec3;
use std::io::Cursor;
use std::path::Path;

const MAX_TEXELS: usize = 32_768 * 16_384;

/// Linear radiance, from the top row down, and never negative.
#[derive(Clone, Debug)]
pub struct EnvironmentMap {
    pub width: usize,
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
    let broken = |cause: image::ImageError| format!("not a whole Radiance HDR image: {cause}");
    let decoder = image::codecs::hdr::HdrDecoder::new(bytes).map_err(broken)?;
    let width = decoder.metadata().width as usize;
    check_size(width, decoder.metadata().height as usize)?;
    let image = image::DynamicImage::from_decoder(decoder).map_err(broken)?.into_rgb32f();
    Ok(EnvironmentMap { width, texels: image.pixels().map(|pixel| Vec3::from_array(pixel.0)).collect() })
}

fn read_exr(bytes: &[u8]) -> Result<(EnvironmentMap, Option<Primaries>), String> {
    let broken = |cause: exr::error::Error| format!("not a whole OpenEXR image with R, G and B: {cause}");
    for header in exr::meta::MetaData::read_from_buffered(bytes, false).map_err(broken)?.headers {
        check_size(header.layer_size.width(), header.layer_size.height())?;
    }
    let reader = exr::prelude::read().no_deep_data().largest_resolution_level().rgba_channels(
        |size, _| EnvironmentMap { width: size.width(), texels: vec![Vec3::ZERO; size.area()] },
        |sky, at, (r, g, b, _): (f32, f32, f32, f32)| {
            sky.texels[at.y() * sky.width + at.x()] = Vec3::new(r, g, b)
        },
    );
    let image =
        reader.first_valid_layer().all_attributes().from_buffered(Cursor::new(bytes)).map_err(broken)?;
    let primaries = image
        .attributes
        .chromaticities
        .map(|c| Primaries([c.red, c.green, c.blue, c.white].map(|xy| [xy.0, xy.1])));
    ensure!(
        primaries.is_none_or(|own| own.to(crate::color::Space::Rec709.primaries()).is_finite()),
        "its chromaticities are not a colour space"
    );
    Ok((image.layer_data.channel_data.pixels, primaries))
}

/// With its primaries, if the file names them. The path only tells its format.
pub(super) fn decode(path: &Path, bytes: &[u8]) -> Result<(EnvironmentMap, Option<Primaries>), String> {
    let (mut sky, primaries) = match files::extension(path).as_str() {
        "hdr" => read_hdr(bytes).map(|sky| (sky, None)),
        "exr" => read_exr(bytes),
        _ => Err("a sky must be a .hdr or .exr file".into()),
    }?;
    if let Some(index) = sky.texels.iter().position(|texel| !texel.is_finite()) {
        return Err(format!(
            "pixel ({}, {}) is infinite or not a number",
            index % sky.width,
            index / sky.width
        ));
    }
    // Lossy compression leaves slightly negative texels around a bright sun.
    sky.texels.iter_mut().for_each(|texel| *texel = texel.max(Vec3::ZERO));
    Ok((sky, primaries))
}

pub fn read_environment_map(path: &Path, loader: &Loader) -> Result<(EnvironmentMap, Option<Primaries>)> {
    super::guarded(path, loader, |bytes| decode(path, bytes))
}

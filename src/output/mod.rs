//! Writes frames and reports. Every file appears whole under its final name, or not at all.

pub mod checkpoint;
mod checksum;
mod clashes;
mod deep;
mod existing;
mod film;
mod hits;
mod names;
mod openexr;
mod preview;
mod review;
mod scan_lines;
mod stamp;
mod stored_frame;

pub use clashes::{Destination, refuse_clashes};
pub use deep::{DeepRow, DeepSample, write_deep};
pub use existing::{Condition, condition, has_checksum, hash_of_frames};
pub use film::{Channel, Film, FrameImage, Manifest};
pub use hits::{HitRow, write_hits};
pub use names::FrameNames;
pub use openexr::{FrameMetadata, safe_compression};
pub use preview::PreviewTransform;
pub use review::{review_condition, write_review};
pub use stamp::Stamp;
pub use stored_frame::StoredFrame;

use crate::context::Warnings;
use crate::error::Result;
use crate::files;
use std::io::Write;
use std::path::Path;

/// A PNG gives its pixels' shape as the columns and the rows in some unit of length.
const PNG_COLUMNS_PER_UNIT: u32 = 100_000;

/// Writes a frame as an EXR or, if its name ends in `.png`, as a preview.
pub fn write_frame(
    path: &Path,
    image: FrameImage,
    metadata: &FrameMetadata,
    warnings: &Warnings,
) -> Result<()> {
    if names::is_preview(path) {
        let picture = PreviewTransform::new(&metadata.settings)?.picture(&image);
        return write_stamped_png(path, &picture, metadata.settings.pixel_aspect, metadata.stamp);
    }
    openexr::write_exr(path, image, metadata, warnings)
}

pub fn write_png(path: &Path, picture: &image::RgbaImage) -> Result<()> {
    write_stamped_png(path, picture, 1.0, None)
}

fn write_stamped_png(
    path: &Path,
    picture: &image::RgbaImage,
    pixel_aspect: f64,
    stamp: Option<Stamp>,
) -> Result<()> {
    files::write_atomically(path, |file| {
        let mut encoder = png::Encoder::new(file, picture.width(), picture.height());
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_compression(png::Compression::Fast);
        if pixel_aspect != 1.0 {
            encoder.set_pixel_dims(Some(png::PixelDimensions {
                xppu: PNG_COLUMNS_PER_UNIT,
                yppu: (f64::from(PNG_COLUMNS_PER_UNIT) * pixel_aspect).round() as u32,
                unit: png::Unit::Unspecified,
            }));
        }
        for (name, text) in stamp.into_iter().flat_map(Stamp::texts) {
            encoder.add_text_chunk(name.into(), text)?;
        }
        let mut writer = encoder.write_header()?;
        writer.write_image_data(picture)?;
        Ok(writer.finish()?)
    })
}

pub fn write_report(path: &Path, report: &impl serde::Serialize) -> Result<()> {
    files::write_atomically(path, |file| {
        serde_json::to_writer_pretty(&mut *file, report)?;
        writeln!(file)
    })
}

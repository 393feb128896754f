//! Writes frames and reports. Every file appears whole under its final name, or not at all.

pub mod checkpoint;
mod existing;
mod film;
mod names;
mod openexr;
mod preview;
mod review;

pub use existing::{Condition, Stamp, condition, read_picture};
pub use film::{Channel, Film, FrameImage, Manifest};
pub use names::FrameNames;
pub use openexr::{FrameMetadata, write_exr};
pub use preview::PreviewTransform;
pub use review::Review;

use crate::error::Result;
use crate::files;
use std::io::Write;
use std::path::Path;

pub fn write_png(path: &Path, picture: &image::RgbaImage) -> Result<()> {
    write_stamped_png(path, picture, None)
}

pub fn write_stamped_png(path: &Path, picture: &image::RgbaImage, stamp: Option<Stamp>) -> Result<()> {
    files::write_atomically(path, |file| {
        let mut encoder = png::Encoder::new(file, picture.width(), picture.height());
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_compression(png::Compression::Fast);
        stamp.iter().try_for_each(|stamp| encoder.add_text_chunk(Stamp::NAME.into(), stamp.to_string()))?;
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

//! Writes frames and reports. Every file appears whole under its final name, or not at all.

mod film;
mod names;
mod openexr;
mod preview;
mod review;

pub use film::{Channel, Film, Manifest};
pub use names::FrameNames;
pub use openexr::{Slate, write_exr};
pub use preview::Viewer;
pub use review::Review;

use crate::error::Result;
use crate::files;
use std::io::{self, Write};
use std::path::Path;

pub fn write_png(path: &Path, picture: &image::RgbaImage) -> Result<()> {
    files::write_atomically(path, |file| {
        picture.write_to(file, image::ImageFormat::Png).map_err(io::Error::other)
    })
}

pub fn write_report(path: &Path, report: &impl serde::Serialize) -> Result<()> {
    files::write_atomically(path, |file| {
        serde_json::to_writer_pretty(&mut *file, report)?;
        writeln!(file)
    })
}

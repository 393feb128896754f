//! Writes frames and reports. Every file appears whole under its final name, or not at all.

mod names;
mod preview;

pub use names::FrameNames;

use crate::error::Result;
use crate::files;
use crate::scene::Size;
use exr::prelude::{self as openexr, WritableImage};
use glam::Vec4;
use std::io::{self, Write};
use std::path::Path;

/// Linear, premultiplied RGBA, from the top row down.
#[derive(Clone, Debug, PartialEq)]
pub struct Film {
    pub size: Size,
    pub pixels: Vec<Vec4>,
}

impl Film {
    /// A PNG preview if the name says so, else an EXR. `exposure` is for the preview alone.
    pub fn write(&self, path: &Path, exposure: f32) -> Result<()> {
        if files::extension(path) == "png" {
            write_png(path, &self.preview(exposure))
        } else {
            self.write_exr(path)
        }
    }

    fn write_exr(&self, path: &Path) -> Result<()> {
        let (width, height) = (self.size.width as usize, self.size.height as usize);
        let channels = openexr::SpecificChannels::rgba(|at: openexr::Vec2<usize>| {
            <(f32, f32, f32, f32)>::from(self.pixels[at.y() * width + at.x()])
        });
        let encoding = openexr::Encoding {
            compression: openexr::Compression::ZIP16,
            blocks: openexr::Blocks::ScanLines,
            line_order: openexr::LineOrder::Increasing,
        };
        let image = openexr::Image::from_encoded_channels((width, height), encoding, channels);
        files::write_atomically(path, |file| image.write().to_buffered(file).map_err(io::Error::other))
    }
}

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

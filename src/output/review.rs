//! A sequence as one animated PNG, which browsers play. Frames wait in a nameless file, not in memory.

use crate::error::Result;
use crate::files;
use crate::scene::Size;
use image::{RgbaImage, imageops};
use std::fs::File;
use std::io::{self, BufWriter, Seek};
use std::path::{Path, PathBuf};

/// Larger frames are shrunk by a whole factor, so that a browser can keep up.
const LONGEST_SIDE: u32 = 1280;

/// An animated PNG that is being put together.
pub struct Review {
    path: PathBuf,
    size: Size,
    /// The nameless file that the encoder writes to.
    spool: File,
    encoder: png::Writer<BufWriter<File>>,
}

impl Review {
    /// Starts a review that must be given just this many frames, each to be shown for `seconds`.
    pub fn new(path: &Path, size: Size, frames: usize, seconds: f64) -> Result<Self> {
        files::check_writable(path)?;
        let factor = size.width.max(size.height).div_ceil(LONGEST_SIDE);
        let size = Size { width: size.width.div_ceil(factor), height: size.height.div_ceil(factor) };
        let start = || -> io::Result<Self> {
            let spool = tempfile::tempfile_in(files::folder_of(path))?;
            let mut encoder = png::Encoder::new(BufWriter::new(spool.try_clone()?), size.width, size.height);
            encoder.set_color(png::ColorType::Rgba);
            encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual);
            encoder.set_animated(frames as u32, 0)?;
            // A delay is a fraction of two 16-bit numbers.
            let ticks_per_second = if seconds < 1.0 { 60_000 } else { 100 };
            encoder
                .set_frame_delay((seconds * f64::from(ticks_per_second)).round() as u16, ticks_per_second)?;
            Ok(Self { path: path.into(), size, spool, encoder: encoder.write_header()? })
        };
        start().map_err(|cause| files::cannot_write(path, &cause))
    }

    pub fn add(&mut self, picture: &RgbaImage) -> Result<()> {
        // Pixels that are wider than they are high are stretched to square ones.
        let Size { width, height } = self.size;
        let shrunk = match width > picture.width() {
            true => imageops::resize(picture, width, height, imageops::FilterType::Triangle),
            false => imageops::thumbnail(picture, width, height),
        };
        self.encoder.write_image_data(&shrunk).map_err(|cause| files::cannot_write(&self.path, &cause.into()))
    }

    pub fn finish(self) -> Result<()> {
        let Self { path, mut spool, encoder, .. } = self;
        files::write_atomically(&path, |file| {
            encoder.finish()?;
            spool.rewind()?;
            io::copy(&mut spool, file).map(drop)
        })
    }
}

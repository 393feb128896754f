//! A sequence as one animated PNG, which browsers play. Frames wait in a nameless file, not in memory.

use super::existing::{PngFile, checked, hash_of_frames, read_picture};
use super::{Condition, PreviewTransform};
use crate::error::Result;
use crate::files;
use crate::scene::{Settings, Size};
use image::{RgbaImage, imageops};
use std::fs::File;
use std::io::{self, BufWriter, Seek};
use std::path::{Path, PathBuf};

/// Larger frames are shrunk by a whole factor, so that a browser can keep up.
const LONGEST_SIDE: u32 = 1280;
/// The name of the text that holds the hash of the frames that a review shows.
const FRAMES: &str = "tetrace/frames";

/// An animated PNG that is being put together.
struct Review {
    size: Size,
    /// The nameless file that the encoder writes to.
    spool: File,
    encoder: png::Writer<BufWriter<File>>,
}

impl Review {
    /// Starts a review that must be given just these frames, each to be shown for `seconds`.
    fn new(path: &Path, size: Size, frames: &[PathBuf], seconds: f64) -> io::Result<Self> {
        let factor = size.width.max(size.height).div_ceil(LONGEST_SIDE);
        let size = Size { width: size.width.div_ceil(factor), height: size.height.div_ceil(factor) };
        let spool = tempfile::tempfile_in(files::folder_of(path))?;
        let mut encoder = png::Encoder::new(BufWriter::new(spool.try_clone()?), size.width, size.height);
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual);
        encoder.add_text_chunk(FRAMES.into(), hash_of_frames(frames))?;
        encoder.set_animated(frames.len() as u32, 0)?;
        // A delay is a fraction of two 16-bit numbers.
        let ticks_per_second = if seconds < 1.0 { 60_000 } else { 100 };
        encoder.set_frame_delay((seconds * f64::from(ticks_per_second)).round() as u16, ticks_per_second)?;
        Ok(Self { size, spool, encoder: encoder.write_header()? })
    }

    fn add(&mut self, picture: &RgbaImage) -> io::Result<()> {
        // Pixels that are wider than they are high are stretched to square ones.
        let Size { width, height } = self.size;
        let shrunk = match width > picture.width() {
            true => imageops::resize(picture, width, height, imageops::FilterType::Triangle),
            false => imageops::thumbnail(picture, width, height),
        };
        Ok(self.encoder.write_image_data(&shrunk)?)
    }

    fn finish(self, path: &Path) -> Result<()> {
        let Self { mut spool, encoder, .. } = self;
        files::write_atomically(path, |file| {
            encoder.finish()?;
            spool.rewind()?;
            io::copy(&mut spool, file).map(drop)
        })
    }
}

/// Writes the review of whole frames that have these settings. Each is shown for `seconds`.
pub fn write_review(path: &Path, frames: &[PathBuf], settings: &Settings, seconds: f64) -> Result<()> {
    let cannot_write = |cause| files::cannot_write(path, &cause);
    let size = settings.window().size.unsqueezed(settings.pixel_aspect);
    let preview = PreviewTransform::new(settings)?;
    let mut review = Review::new(path, size, frames, seconds).map_err(cannot_write)?;
    for frame in frames {
        review.add(&read_picture(frame, &preview)?).map_err(cannot_write)?;
    }
    review.finish(path)
}

/// Tells whether a review shows just these frames, as they now are on disk.
pub fn review_condition(path: &Path, frames: &[PathBuf]) -> Condition {
    checked(path, || {
        let file = PngFile::open(path)?;
        let is_current = file.text(FRAMES) == Some(&hash_of_frames(frames));
        file.condition(is_current)
    })
}

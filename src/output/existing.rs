//! Reads the frames that an earlier run has left, to tell whether they still hold and to review them.

use super::checksum::{self, ExrFile};
use super::names::is_preview;
use super::stamp::{INPUTS, REFERENCES};
use super::{FrameImage, PreviewTransform, Stamp};
use crate::error::{Error, Result};
use crate::scene::Size;
use exr::block::reader::ChunksReader;

use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::Xxh3;

/// What stands under a frame's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Condition {
    Missing,
    /// Its bytes are not those that were written.
    Damaged,
    /// It was made from other inputs or settings, or by another program, or it cannot show that it was not.
    Stale,
    Whole,
}

/// An EXR of the first release has no checksum. Only ZIP, whose blocks have their own, can show that it is whole.
fn first_release_condition(path: &Path) -> exr::error::Result<Condition> {
    let reader = exr::block::read(BufReader::new(File::open(path)?), false)?;
    if reader.headers().iter().any(|header| header.compression != exr::compression::Compression::ZIP16) {
        return Ok(Condition::Stale);
    }
    reader.all_chunks(true)?.decompress_sequential(true, |_, _| Ok(()))?;
    Ok(Condition::Whole)
}

fn exr_condition(path: &Path, stamp: Stamp) -> io::Result<Condition> {
    let mut file = ExrFile::new(File::open(path)?)?;
    let references = file.text(REFERENCES)?;
    if !stamp.matches(file.text(INPUTS)?.as_deref(), references.as_deref()) {
        return Ok(Condition::Stale);
    }
    match file.text(checksum::NAME)? {
        Some(stored) if stored == file.compute_checksum()? => Ok(Condition::Whole),
        None if references.is_none() => first_release_condition(path).map_err(io::Error::other),
        _ => Ok(Condition::Damaged),
    }
}

/// A PNG that is read up to its pixels. Each of its chunks has a checksum, and a wrong one is an error.
pub(super) struct PngFile(png::Reader<BufReader<File>>);

impl PngFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut options = png::DecodeOptions::default();
        options.set_skip_ancillary_crc_failures(false);
        Ok(Self(png::Decoder::new_with_options(BufReader::new(File::open(path)?), options).read_info()?))
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        let chunks = &self.0.info().uncompressed_latin1_text;
        chunks.iter().find(|chunk| chunk.keyword == name).map(|chunk| &*chunk.text)
    }

    /// Reads it to its end, unless its texts have shown that it is not current.
    pub fn condition(mut self, is_current: bool) -> io::Result<Condition> {
        if !is_current {
            return Ok(Condition::Stale);
        }
        while self.0.next_row()?.is_some() {}
        self.0.finish()?;
        Ok(Condition::Whole)
    }
}

fn png_condition(path: &Path, stamp: Stamp) -> io::Result<Condition> {
    let file = PngFile::open(path)?;
    let is_current = stamp.matches(file.text(INPUTS), file.text(REFERENCES));
    file.condition(is_current)
}

/// The condition that `check` finds a file in. One that makes it fail, or makes a library panic, is damaged.
pub(super) fn checked(
    path: &Path,
    check: impl FnOnce() -> io::Result<Condition> + std::panic::UnwindSafe,
) -> Condition {
    if !path.is_file() {
        return Condition::Missing;
    }
    std::panic::catch_unwind(check).ok().and_then(io::Result::ok).unwrap_or(Condition::Damaged)
}

/// Compares a frame's stamp with this one, and reads its file to its end.
pub fn condition(path: &Path, stamp: Stamp) -> Condition {
    let check = if is_preview(path) { png_condition } else { exr_condition };
    checked(path, || check(path, stamp))
}

/// The texts in a frame's file that tell it from any other render.
fn identity(path: &Path) -> io::Result<[Option<String>; 3]> {
    if is_preview(path) {
        let file = PngFile::open(path)?;
        let [inputs, references] = [INPUTS, REFERENCES].map(|name| file.text(name).map(String::from));
        return Ok([inputs, references, Some(path.metadata()?.len().to_string())]);
    }
    let mut file = ExrFile::new(File::open(path)?)?;
    Ok([file.text(INPUTS)?, file.text(REFERENCES)?, file.text(checksum::NAME)?])
}

/// Whether an EXR has a checksum, which tells it from any other.
pub fn has_checksum(path: &Path) -> bool {
    identity(path).is_ok_and(|[.., checksum]| checksum.is_some())
}

/// A hash of these frames as they are on disk, for which only their headers are read.
pub fn hash_of_frames(paths: &[PathBuf]) -> String {
    let mut hasher = Xxh3::new();
    for path in paths {
        for text in identity(path).unwrap_or_default() {
            hasher.update(text.unwrap_or_default().as_bytes());
            hasher.update(&[0]);
        }
    }
    format!("{:032x}", hasher.digest128())
}

/// The preview of a whole frame.
pub(super) fn read_picture(path: &Path, preview: &PreviewTransform) -> Result<image::RgbaImage> {
    if is_preview(path) {
        return Ok(image::open(path).map_err(|cause| Error::input(path, cause))?.into_rgba8());
    }
    let blank = |size: exr::math::Vec2<usize>, _: &_| {
        FrameImage::blank(Size { width: size.width() as u32, height: size.height() as u32 })
    };
    let fill = |image: &mut FrameImage, at: exr::math::Vec2<usize>, pixel: (f32, f32, f32, f32)| {
        image.pixels[at.y() * image.size.width as usize + at.x()] = pixel.into();
    };
    let image = exr::prelude::read_first_rgba_layer_from_file(path, blank, fill)
        .map_err(|cause| Error::input(path, cause))?;
    Ok(preview.picture(&image.layer_data.channel_data.pixels))
}

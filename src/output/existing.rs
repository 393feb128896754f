//! Reads the frames that an earlier run has left, to tell whether they still hold and to review them.

use super::names::is_preview;
use super::{FrameImage, PreviewTransform};
use crate::error::{Error, Result};
use exr::block::reader::ChunksReader;
use exr::prelude::{AttributeValue, Text};
use glam::Vec4;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

/// What a frame was made from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    /// The hash of the files and the settings.
    pub inputs: u128,
    pub frame: i32,
}

impl Stamp {
    /// The name of its attribute in an EXR, and of its text in a PNG.
    pub const NAME: &str = "tetrace/inputs";
}

impl std::fmt::Display for Stamp {
    fn fmt(&self, text: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(text, "{:032x} {}", self.inputs, self.frame)
    }
}

/// What stands under a frame's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Condition {
    Missing,
    /// It cannot be read to its end.
    Damaged,
    /// It was made from other inputs or settings, or by another program.
    Stale,
    Whole,
}

fn exr_condition(file: BufReader<File>, stamp: &str) -> Option<Condition> {
    let reader = exr::block::read(file, false).ok()?;
    let found = reader.headers().first()?.own_attributes.other.get(&Text::new_or_none(Stamp::NAME)?);
    if !matches!(found, Some(AttributeValue::Text(found)) if found == stamp) {
        return Some(Condition::Stale);
    }
    reader.all_chunks(true).ok()?.decompress_sequential(true, |_, _| Ok(())).ok()?;
    Some(Condition::Whole)
}

fn png_condition(file: BufReader<File>, stamp: &str) -> Option<Condition> {
    let mut reader = png::Decoder::new(file).read_info().ok()?;
    let texts = &reader.info().uncompressed_latin1_text;
    if !texts.iter().any(|chunk| chunk.keyword == Stamp::NAME && chunk.text == stamp) {
        return Some(Condition::Stale);
    }
    while reader.next_row().ok()?.is_some() {}
    reader.finish().ok().map(|()| Condition::Whole)
}

/// Reads a frame's file to its end, and compares its stamp with this one.
pub fn condition(path: &Path, stamp: Stamp) -> Condition {
    if !path.is_file() {
        return Condition::Missing;
    }
    let check = if is_preview(path) { png_condition } else { exr_condition };
    let read = || check(BufReader::new(File::open(path).ok()?), &stamp.to_string());
    std::panic::catch_unwind(read).ok().flatten().unwrap_or(Condition::Damaged)
}

/// The preview of a whole frame.
pub fn read_picture(path: &Path, preview: &PreviewTransform) -> Result<image::RgbaImage> {
    if is_preview(path) {
        return Ok(image::open(path).map_err(|cause| Error::input(path, cause))?.into_rgba8());
    }
    let blank = |size: exr::math::Vec2<usize>, _: &_| FrameImage {
        size: crate::scene::Size { width: size.width() as u32, height: size.height() as u32 },
        pixels: vec![Vec4::ZERO; size.area()],
        samples: 0,
        channels: vec![],
        manifests: vec![],
    };
    let fill = |image: &mut FrameImage, at: exr::math::Vec2<usize>, pixel: (f32, f32, f32, f32)| {
        image.pixels[at.y() * image.size.width as usize + at.x()] = pixel.into();
    };
    let image = exr::prelude::read_first_rgba_layer_from_file(path, blank, fill)
        .map_err(|cause| Error::input(path, cause))?;
    Ok(preview.picture(&image.layer_data.channel_data.pixels))
}

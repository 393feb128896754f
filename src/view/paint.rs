//! Turns plates into the pictures that are sent.

use super::board::{Board, Commission, Picture, Plate, PlateContent};
use super::pace::is_draft_size;
use super::passes;
use super::protocol::{Caption, Display};
use crate::color::ColorSpace;
use crate::error::Result;
use crate::output::PreviewTransform;
use crate::scene::Settings;
use image::codecs::jpeg::JpegEncoder;

/// Pictures that will soon be replaced need only be quick to send.
const PASSING_QUALITY: u8 = 75;
const FINAL_QUALITY: u8 = 95;

/// A painter, which keeps its last view transform since one of OpenColorIO's is slow to make.
#[derive(Default)]
struct Painter {
    transform: Option<((ColorSpace, String, f32), PreviewTransform)>,
}

impl Painter {
    fn transform(&mut self, settings: &Settings, display: &Display) -> Result<&PreviewTransform> {
        let key = (settings.space, display.view.clone(), display.exposure);
        let transform = match self.transform.take() {
            Some((earlier, transform)) if earlier == key => transform,
            _ => {
                let view = Some(display.view.as_str().into());
                PreviewTransform::new(&Settings { view, exposure: display.exposure, ..*settings })?
            }
        };
        Ok(&self.transform.insert((key, transform)).1)
    }

    fn paint(&mut self, Commission { serial, plate, display }: Commission) -> Result<Picture> {
        let mut caption = Caption { display, ..plate.caption.clone() };
        let colors = match &plate.content {
            PlateContent::Colors(colors) => colors.clone(),
            PlateContent::Frame(image, settings) => {
                passes::paint(image, self.transform(settings, &caption.display)?, &mut caption)
            }
        };
        let mut jpeg = Vec::new();
        let quality = if caption.is_final { FINAL_QUALITY } else { PASSING_QUALITY };
        JpegEncoder::new_with_quality(&mut jpeg, quality)
            .encode_image(&colors)
            .expect("a JPEG can be as large");
        Ok(Picture { serial, caption, colors, jpeg })
    }
}

/// Paints either the small plates or the large ones, for good. So a draft never waits for a large picture.
pub fn keep_painting(board: &Board, paints_drafts: bool) {
    let mut painter = Painter::default();
    loop {
        let commission =
            board.take_commission(|plate: &Plate| is_draft_size(plate.caption.size) == paints_drafts);
        match painter.paint(commission) {
            Ok(picture) => board.offer_picture(picture),
            Err(cause) => board.update_status(|status| status.failure = Some(cause.to_string())),
        }
    }
}

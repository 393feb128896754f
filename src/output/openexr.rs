//! Writes a film as one part of scan lines. docs/compositing.md lists its channels and its header.

use super::{Channel, FrameImage, Stamp};
use crate::error::Result;
use crate::files;
use crate::scene::{Compression, Settings, View};
use exr::meta::attribute::Chromaticities;
use exr::prelude::{
    self as openexr, AnyChannel, AnyChannels, AttributeValue, FlatSamples, Text, WritableImage, f16,
};
use std::io;
use std::path::Path;

/// What the header says beside the film itself.
pub struct FrameMetadata<'a> {
    pub settings: &'a Settings,
    pub fps: f64,
    pub frame: i32,
    /// A snapshot has none, so that it can never pass for its frame.
    pub stamp: Option<Stamp>,
    pub view: View,
    pub device: &'a str,
    /// Attributes' names, with their seconds.
    pub timings: &'a [(&'a str, f64)],
}

/// UTF-8, which OpenEXR takes as it comes.
fn text(text: &str) -> Text {
    Text::from_slice_unchecked(text.as_bytes())
}

/// Television's rates are so many thousand over 1,001.
fn rational(fps: f64) -> (i32, u32) {
    let whole = (fps * 1.001).round();
    if fps.fract() == 0.0 {
        (fps as i32, 1)
    } else if (fps - whole / 1.001).abs() < 0.002 {
        ((whole * 1000.0) as i32, 1001)
    } else {
        ((fps * 1000.0).round() as i32, 1000)
    }
}

fn attributes(film: &FrameImage, slate: &FrameMetadata) -> openexr::LayerAttributes {
    let (window, version) = (slate.settings.window(), env!("CARGO_PKG_VERSION"));
    let string = |value: &str| AttributeValue::Text(text(value));
    let own = [
        ("version", string(version)),
        ("device", string(slate.device)),
        ("frame", AttributeValue::I32(slate.frame)),
        ("samples", AttributeValue::I32(film.samples as i32)),
        ("shutter", AttributeValue::F32(slate.settings.shutter as f32)),
    ];
    let stamp = slate.stamp.map(|stamp| (Stamp::NAME.into(), string(&stamp.to_string())));
    let timings = slate.timings.iter().map(|&(name, seconds)| (name, AttributeValue::F32(seconds as f32)));
    let own = own.into_iter().chain(timings).map(|(name, value)| (format!("tetrace/{name}"), value));
    let mattes = film.manifests.iter().flat_map(|matte| {
        [
            ("name", matte.layer),
            ("hash", "MurmurHash3_32"),
            ("conversion", "uint32_to_float32"),
            ("manifest", &matte.json),
        ]
        .map(|(name, value)| (format!("cryptomatte/{}/{name}", matte.key), string(value)))
    });
    openexr::LayerAttributes {
        layer_position: (window.left, window.top).into(),
        software_name: Some(text(&format!("Tetrace {version}"))),
        frames_per_second: Some(rational(slate.fps)),
        // OpenEXR's rows are these columns, since its vectors are rows.
        world_to_camera: Some(slate.view.world_to_camera().as_mat4().to_cols_array()),
        world_to_normalized_device: slate.view.world_to_ndc().map(|own| own.as_mat4().to_cols_array()),
        other: own.chain(stamp).chain(mattes).map(|(name, value)| (text(&name), value)).collect(),
        ..Default::default()
    }
}

fn stored(channel: Channel, half: bool) -> AnyChannel<FlatSamples> {
    // A sun's disc is past the greatest half, and infinity would spread through a composite.
    let narrow = |&value: &f32| f16::from_f32(value.min(f16::MAX.to_f32()));
    let samples = if half && channel.is_color {
        FlatSamples::F16(channel.values.iter().map(narrow).collect())
    } else {
        FlatSamples::F32(channel.values)
    };
    AnyChannel { quantize_linearly: false, ..AnyChannel::new(text(&channel.name), samples) }
}

pub fn write_exr(path: &Path, film: FrameImage, slate: &FrameMetadata) -> Result<()> {
    let (settings, attributes) = (slate.settings, attributes(&film, slate));
    let beauty = ["R", "G", "B", "A"].into_iter().enumerate().map(|(index, name)| Channel {
        is_color: true,
        ..Channel::data(name, film.pixels.iter().map(|pixel| pixel[index]))
    });
    let channels = beauty.chain(film.channels).map(|channel| stored(channel, settings.half));
    let compression = match settings.compression {
        Compression::Zip => openexr::Compression::ZIP16,
        Compression::Piz => openexr::Compression::PIZ,
        Compression::Dwaa => openexr::Compression::DWAA(None),
        Compression::Dwab => openexr::Compression::DWAB(None),
        Compression::None => openexr::Compression::Uncompressed,
    };
    let encoding = openexr::Encoding {
        compression,
        blocks: openexr::Blocks::ScanLines,
        line_order: openexr::LineOrder::Increasing,
    };
    let layer = openexr::Layer::new(
        (film.size.width as usize, film.size.height as usize),
        attributes,
        encoding,
        AnyChannels::sort(channels.collect()),
    );
    let [red, green, blue, white] = settings.space.primaries().0.map(|[x, y]| (x, y).into());
    let shared = openexr::ImageAttributes {
        chromaticities: Some(Chromaticities { red, green, blue, white }),
        ..openexr::ImageAttributes::with_size((settings.size.width as usize, settings.size.height as usize))
    };
    let image = openexr::Image::new(shared, layer);
    files::write_atomically(path, |file| image.write().to_buffered(file).map_err(io::Error::other))
}

//! Writes a frame as an EXR with one part of scan lines. docs/compositing.md lists its channels and its header.

use super::scan_lines::{self, StoredChannel};
use super::{FrameImage, Manifest, Stamp, checksum};
use crate::error::Result;
use crate::files;
use crate::scene::{Compression, Precision, Scene, Settings, Size, View};
use crate::warnings::{Warning, Warnings};
use exr::meta::BlockDescription;
use exr::meta::attribute::Chromaticities;
use exr::meta::header::Header;
use exr::prelude::{self as openexr, AttributeValue, ChannelDescription, SampleType, Text};
use std::io::{self, Write};
use std::path::Path;

/// The channels of the beauty.
pub(super) const BEAUTY: [&str; 4] = ["R", "G", "B", "A"];

/// What a frame's file says beside its pixels, and how it stores them.
#[derive(Clone)]
pub struct FrameMetadata {
    pub settings: Settings,
    pub fps: f64,
    pub frame: i32,
    /// What it was made from. A snapshot has none, so that it can never pass for its frame.
    pub stamp: Option<Stamp>,
    pub view: View,
    pub device: &'static str,
    /// The names of further attributes, with their seconds.
    pub timings: Vec<(&'static str, f64)>,
    /// What has been left out of it or approximated.
    pub omissions: Vec<Warning>,
}

impl FrameMetadata {
    /// That of one of a scene's frames, with no stamp and no timings.
    pub fn new(scene: &Scene, frame: i32, device: &'static str, warnings: &Warnings) -> Self {
        let view = scene.view(scene.time_of(frame));
        Self {
            settings: scene.settings,
            fps: scene.fps,
            frame,
            stamp: None,
            view,
            device,
            timings: vec![],
            omissions: warnings.omissions(),
        }
    }
}

/// The compression to use. A lossy one gives way to ZIP, with a warning, if there are data passes.
pub fn safe_compression(asked: Compression, has_data: bool, warnings: &Warnings) -> Compression {
    if has_data && matches!(asked, Compression::Dwaa | Compression::Dwab) {
        warnings.warn("DWA compression would damage the data passes, so these frames use ZIP");
        return Compression::Zip;
    }
    asked
}

/// An attribute's text as UTF-8, which OpenEXR takes as it comes.
pub(super) fn text(text: &str) -> Text {
    Text::from_slice_unchecked(text.as_bytes())
}

/// A frame rate as a numerator and a denominator. Television's rates are so many thousand over 1,001.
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

/// The texts of a stamp, and room for the checksum that goes with it.
pub(super) fn stamp_texts(stamp: Stamp) -> impl Iterator<Item = (&'static str, String)> {
    stamp.texts().into_iter().chain([(checksum::NAME, checksum::BLANK.into())])
}

/// The attributes that OpenEXR has no name of its own for.
fn custom_attributes(
    samples: u32,
    manifests: &[Manifest],
    metadata: &FrameMetadata,
) -> Vec<(String, AttributeValue)> {
    let string = |value: &str| AttributeValue::Text(text(value));
    let mut attributes = vec![
        ("tetrace/version".into(), string(env!("CARGO_PKG_VERSION"))),
        ("tetrace/device".into(), string(metadata.device)),
        ("tetrace/frame".into(), AttributeValue::I32(metadata.frame)),
        ("tetrace/samples".into(), AttributeValue::I32(samples as i32)),
        ("tetrace/shutter".into(), AttributeValue::F32(metadata.settings.shutter as f32)),
    ];
    for &(name, seconds) in &metadata.timings {
        attributes.push((format!("tetrace/{name}"), AttributeValue::F32(seconds as f32)));
    }
    if let Some(stamp) = metadata.stamp {
        attributes.extend(stamp_texts(stamp).map(|(name, value)| (name.into(), string(&value))));
    }
    if !metadata.omissions.is_empty() {
        let lines = Vec::from_iter(metadata.omissions.iter().map(Warning::to_string));
        attributes.push(("tetrace/warnings".into(), string(&lines.join("\n"))));
    }
    for manifest in manifests {
        let entries = [
            ("name", manifest.layer),
            ("hash", "MurmurHash3_32"),
            ("conversion", "uint32_to_float32"),
            ("manifest", &manifest.json),
        ];
        for (name, value) in entries {
            attributes.push((format!("cryptomatte/{}/{name}", manifest.key), string(value)));
        }
    }
    attributes
}

pub(super) fn layer_attributes(
    samples: u32,
    manifests: &[Manifest],
    metadata: &FrameMetadata,
) -> openexr::LayerAttributes {
    let window = metadata.settings.window();
    let custom = custom_attributes(samples, manifests, metadata);
    openexr::LayerAttributes {
        layer_position: (window.left, window.top).into(),
        software_name: Some(text(concat!("Tetrace ", env!("CARGO_PKG_VERSION")))),
        frames_per_second: Some(rational(metadata.fps)),
        // OpenEXR's rows are these columns, since its vectors are rows.
        world_to_camera: Some(metadata.view.world_to_camera().as_mat4().to_cols_array()),
        world_to_normalized_device: metadata
            .view
            .world_to_ndc()
            .map(|matrix| matrix.as_mat4().to_cols_array()),
        other: custom.into_iter().map(|(name, value)| (text(&name), value)).collect(),
        ..Default::default()
    }
}

pub(super) fn image_attributes(settings: &Settings) -> openexr::ImageAttributes {
    let [red, green, blue, white] = settings.space.primaries().0.map(|[x, y]| (x, y).into());
    openexr::ImageAttributes {
        pixel_aspect: settings.pixel_aspect as f32,
        chromaticities: Some(Chromaticities { red, green, blue, white }),
        ..openexr::ImageAttributes::with_size((settings.size.width as usize, settings.size.height as usize))
    }
}

/// A frame's channels with their names, in the file's order. Only a colour is ever rounded to halves.
pub(super) fn stored_channels(image: &FrameImage, half: bool) -> Vec<(&str, StoredChannel<'_>)> {
    let beauty = BEAUTY.into_iter().enumerate().map(|(component, name)| {
        let values = &bytemuck::cast_slice(&image.pixels)[component..];
        (name, StoredChannel { values, stride: 4, is_half: half })
    });
    let others = image.channels.iter().map(|channel| {
        let is_half = half && channel.precision == Precision::Color;
        (&*channel.name, StoredChannel { values: &channel.values, stride: 1, is_half })
    });
    let mut channels = Vec::from_iter(beauty.chain(others));
    channels.sort_by_key(|&(name, _)| name);
    channels
}

fn describe((name, channel): &(&str, StoredChannel)) -> ChannelDescription {
    let sample_type = if channel.is_half { SampleType::F16 } else { SampleType::F32 };
    ChannelDescription::new(text(name), sample_type, false)
}

fn exr_compression(compression: Compression) -> openexr::Compression {
    match compression {
        Compression::Zip => openexr::Compression::ZIP16,
        Compression::Piz => openexr::Compression::PIZ,
        Compression::Dwaa => openexr::Compression::DWAA(None),
        Compression::Dwab => openexr::Compression::DWAB(None),
        Compression::None => openexr::Compression::Uncompressed,
    }
}

/// Writes the file. Data channels keep every bit, whatever the settings ask for.
pub fn write_exr(
    path: &Path,
    image: FrameImage,
    metadata: &FrameMetadata,
    warnings: &Warnings,
) -> Result<()> {
    let settings = &metadata.settings;
    let has_data = image.channels.iter().any(|channel| channel.precision == Precision::Data);
    let compression = exr_compression(safe_compression(settings.compression, has_data, warnings));
    let named_channels = stored_channels(&image, settings.half);
    let header = blank_header(image.size, &named_channels)
        .with_encoding(compression, BlockDescription::ScanLines, openexr::LineOrder::Increasing)
        .with_attributes(layer_attributes(image.samples, &image.manifests, metadata))
        .with_shared_attributes(image_attributes(settings));
    write_channels(path, header, named_channels, metadata.stamp.is_some())
}

/// A header for these channels. The attributes of a layer take its name away again.
pub(super) fn blank_header(size: Size, channels: &[(&str, StoredChannel)]) -> Header {
    Header::new(
        text("frame"),
        (size.width as usize, size.height as usize),
        channels.iter().map(describe).collect(),
    )
}

/// Writes a file with the channels of its header. One that `has_stamp` is given its checksum.
pub(super) fn write_channels(
    path: &Path,
    header: Header,
    channels: Vec<(&str, StoredChannel)>,
    has_stamp: bool,
) -> Result<()> {
    let channels = Vec::from_iter(channels.into_iter().map(|(_, channel)| channel));
    files::write_atomically(path, |file| {
        scan_lines::write(&mut *file, header, &channels).map_err(io::Error::other)?;
        file.flush()?;
        if has_stamp { checksum::seal(file.get_mut()) } else { Ok(()) }
    })
}

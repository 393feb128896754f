//! A finished EXR, read back with all of its channels, and written again with other pixels.

use super::checksum::{self, ExrFile};
use super::scan_lines::StoredChannel;
use super::{Channel, FrameImage, Stamp, openexr};
use crate::error::{Error, Result, ensure};
use crate::memory;
use crate::scene::{Precision, Size, Window};
use exr::meta::header::Header;
use exr::meta::{BlockDescription, MetaData};
use exr::prelude::{AttributeValue, FlatSamples, LineOrder, ReadChannels, ReadLayers, SampleType};
use glam::Vec4;
use std::fs::File;
use std::path::Path;

/// A frame from a file. Those of its channels that were halves have the precision of colours.
pub struct StoredFrame {
    pub image: FrameImage,
    header: Header,
}

/// Refuses a file whose bytes are not those that its checksum is of.
fn check_whole(path: &Path) -> Result<(), String> {
    let cannot = |cause: std::io::Error| format!("it cannot be read as an EXR: {cause}");
    let mut file = File::open(path).and_then(ExrFile::new).map_err(cannot)?;
    if let Some(stored) = file.text(checksum::NAME).map_err(cannot)? {
        ensure!(stored == file.compute_checksum().map_err(cannot)?, "it is damaged; render it again");
    }
    Ok(())
}

fn decode(path: &Path) -> Result<StoredFrame, String> {
    check_whole(path)?;
    let mut headers = MetaData::read_from_file(path, false).map_err(|cause| cause.to_string())?.headers;
    ensure!(headers.len() == 1 && !headers[0].deep, "it must be a flat EXR with one part");
    let header = headers.remove(0);
    let channels = &header.channels.list;
    ensure!(
        channels.iter().all(|channel| channel.sample_type != SampleType::U32),
        "it has a channel of integers"
    );
    // Its channels are held as they are stored, and as floats.
    memory::check(header.layer_size.area(), "pixels", 2 * channels.len() * size_of::<f32>())?;

    let reader = exr::prelude::read().no_deep_data().largest_resolution_level().all_channels();
    let read =
        reader.first_valid_layer().all_attributes().from_file(path).map_err(|cause| cause.to_string())?;
    let as_channel = |channel: exr::prelude::AnyChannel<FlatSamples>| {
        let (precision, values) = match channel.sample_data {
            FlatSamples::F32(values) => (Precision::Data, values),
            halves => (Precision::Color, halves.values_as_f32().collect()),
        };
        Channel { name: channel.name.to_string(), precision, values }
    };
    let size = Size { width: header.layer_size.width() as u32, height: header.layer_size.height() as u32 };
    let mut image = FrameImage::blank(size);
    image.channels.extend(read.layer_data.channel_data.list.into_iter().map(as_channel));

    image.pixels.fill(Vec4::W);
    for (component, name) in openexr::BEAUTY.into_iter().enumerate() {
        let Some(index) = image.channels.iter().position(|channel| channel.name == name) else {
            return Err(format!("it has no channel `{name}`"));
        };
        for (pixel, value) in image.pixels.iter_mut().zip(image.channels.remove(index).values) {
            pixel[component] = value;
        }
    }
    Ok(StoredFrame { image, header })
}

impl StoredFrame {
    pub fn read(path: &Path) -> Result<Self> {
        let decoded = std::panic::catch_unwind(|| decode(path));
        decoded.unwrap_or_else(|_| Err("it is damaged".into())).map_err(|cause| Error::input(path, cause))
    }

    pub fn window(&self) -> Window {
        let corner = self.header.own_attributes.layer_position;
        Window { left: corner.x(), top: corner.y(), size: self.image.size }
    }

    /// Writes it with a new stamp. Its header is otherwise as it was, and a new channel is stored as `R` is.
    pub fn write(&self, path: &Path, stamp: Stamp) -> Result<()> {
        let was_half = |name: &str| {
            let stored = self.header.channels.list.iter().find(|channel| channel.name == *name)?;
            Some(stored.sample_type == SampleType::F16)
        };
        let mut channels: Vec<(&str, StoredChannel)> = openexr::stored_channels(&self.image, false);
        for (name, channel) in &mut channels {
            channel.is_half = was_half(name).or(was_half(openexr::BEAUTY[0])).unwrap_or_default();
        }

        let mut attributes = self.header.own_attributes.clone();
        for (name, value) in openexr::stamp_texts(stamp) {
            attributes.other.insert(openexr::text(name), AttributeValue::Text(openexr::text(&value)));
        }
        let header = openexr::blank_header(self.image.size, &channels)
            .with_encoding(self.header.compression, BlockDescription::ScanLines, LineOrder::Increasing)
            .with_attributes(attributes)
            .with_shared_attributes(self.header.shared_attributes.clone());
        openexr::write_channels(path, header, channels, true)
    }
}

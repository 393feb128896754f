//! Reads an OpenEXR texture's header, and any one of its tiles or its blocks of scan lines.

use super::file::{FileSpace, FileWrap, Header, Level, Omissions};
use super::samples::{SampleType, TexelFormat};
use super::source::OpenSource;
use crate::color::Primaries;
use crate::error::ensure;
use exr::block::UncompressedBlock;
use exr::block::chunk::Chunk;
use exr::meta::attribute::{self, AttributeValue, ChannelDescription, EnvironmentMap, LevelMode};
use exr::meta::{BlockDescription, MetaData, header, mip_map_levels, rip_map_levels};
use glam::UVec2;
use std::io::Seek;

/// The attributes that name a colour space, in the order in which they are trusted.
const SPACE_ATTRIBUTES: [&str; 2] = ["colorInteropID", "oiio:ColorSpace"];

/// Where the chunks of a file's first part are.
pub struct ExrChunks {
    metadata: MetaData,
    offsets: Vec<u64>,
    /// The index among those of each level's first chunk.
    level_starts: Vec<usize>,
    /// The file's channel for each of a texel's. A texel's blue may have none.
    channels: Vec<Option<usize>>,
}

fn malformed(cause: impl std::fmt::Display) -> String {
    format!("it is not a whole OpenEXR image: {cause}")
}

fn to_uvec2(size: exr::math::Vec2<usize>) -> UVec2 {
    UVec2::from_array([size.x(), size.y()].map(|side| side.try_into().unwrap_or(u32::MAX)))
}

/// The channels of a texel: those named as colours in the unnamed layer or else the first, or else the file's first.
fn choose_channels(list: &[ChannelDescription]) -> Vec<Option<usize>> {
    let names: Vec<String> = list.iter().map(|channel| channel.name.to_string().to_lowercase()).collect();
    let layer_of = |name: &str| name.rfind('.').map_or(0, |dot| dot + 1);
    let is_color = |name: &&String| matches!(&name[layer_of(name)..], "r" | "y" | "red");
    let first_color = names.iter().filter(is_color).min_by_key(|name| layer_of(name) > 0);
    let layer = first_color.map_or("", |name| &name[..layer_of(name)]);
    let find = |spellings: &[&str]| {
        names.iter().position(|name| name.strip_prefix(layer).is_some_and(|rest| spellings.contains(&rest)))
    };

    let mut channels = match (find(&["r", "red"]), find(&["g", "green"]), find(&["x"]), find(&["y"])) {
        (red @ Some(_), green @ Some(_), ..) => vec![red, green, find(&["b", "blue"])],
        (None, _, x @ Some(_), y @ Some(_)) => vec![x, y, find(&["z"])],
        (grey @ Some(_), ..) | (.., grey @ Some(_)) => vec![grey],
        _ => return vec![Some(0)],
    };
    channels.extend(find(&["a", "alpha"]).map(Some));
    channels
}

/// The MIP levels, each with the index of its first chunk. Of a RIP map, they are those that halve both sides.
fn find_levels(part: &header::Header) -> Result<(Vec<Level>, Vec<usize>), String> {
    let size = to_uvec2(part.layer_size);
    let chunk_size = to_uvec2(part.max_block_pixel_size());
    Level { size, chunk_size }.check(part.channels.bytes_per_pixel)?;
    let stored: Vec<exr::math::Vec2<usize>> = match part.blocks {
        BlockDescription::Tiles(tiles) if tiles.level_mode == LevelMode::MipMap => {
            mip_map_levels(tiles.rounding_mode, part.layer_size).map(|(_, size)| size).collect()
        }
        BlockDescription::Tiles(tiles) if tiles.level_mode == LevelMode::RipMap => {
            rip_map_levels(tiles.rounding_mode, part.layer_size).map(|(_, size)| size).collect()
        }
        _ => vec![part.layer_size],
    };

    let mut levels: Vec<Level> = Vec::new();
    let mut starts = Vec::new();
    let mut start = 0;
    for level in stored.into_iter().map(|size| Level { size: to_uvec2(size), chunk_size }) {
        if levels.last().is_none_or(|finer| level.size.cmple((finer.size + 1) / 2).all()) {
            levels.push(level);
            starts.push(start);
        }
        start += level.chunk_counts().as_u64vec2().element_product() as usize;
    }
    ensure!(start == part.chunk_count, "{}", malformed("its count of chunks is wrong"));
    Ok((levels, starts))
}

fn stated_space(part: &header::Header) -> FileSpace {
    let attributes = || part.own_attributes.other.iter().chain(&part.shared_attributes.other);
    let named = SPACE_ATTRIBUTES.into_iter().find_map(|wanted| {
        match attributes().find(|(name, _)| name.eq(&wanted))? {
            (_, AttributeValue::Text(text)) => Some(text.to_string()).filter(|name| name != "unknown"),
            _ => None,
        }
    });
    match (named, part.shared_attributes.chromaticities) {
        (Some(name), _) => FileSpace::Named(name),
        (None, Some(attribute::Chromaticities { red, green, blue, white })) => {
            FileSpace::Linear(Primaries([red, green, blue, white].map(|point| [point.x(), point.y()])))
        }
        (None, None) => FileSpace::Unstated,
    }
}

pub fn read(source: &OpenSource, omissions: &mut Omissions) -> Result<(Header, ExrChunks), String> {
    let mut stream = source.stream(0)?;
    let metadata = exr::block::read(&mut stream, false).map_err(malformed)?.into_meta_data();
    let table_start = stream.stream_position().map_err(malformed)?;
    drop(stream);

    let part = &metadata.headers[0];
    ensure!(!part.deep, "it is a deep image, which cannot be a texture");
    let (levels, level_starts) = find_levels(part)?;
    let table = source.read(table_start, part.chunk_count as u64 * size_of::<u64>() as u64)?;
    let offsets: Vec<u64> = bytemuck::pod_collect_to_vec(&table);
    // A writer fills in the table last, and the chunk that lies last is the first to be cut off.
    ensure!(offsets.iter().all(|&offset| offset > table_start), "it is cut off");
    let last = offsets.iter().copied().max().unwrap_or_default();
    source.check_range(last, 1)?;
    Chunk::read(&mut source.stream(last)?, &metadata).map_err(malformed)?;

    let list = &part.channels.list;
    let channels = choose_channels(list);
    if channels.iter().flatten().count() < list.len() || metadata.headers.len() > 1 {
        omissions.left_out.push("an EXR's parts and channels beyond one colour and its alpha");
    }
    if part.own_attributes.environment_map == Some(EnvironmentMap::Cube) {
        omissions.approximated.push("an EXR's cube map, which is read as a plain image");
    }
    if part.data_window() != part.shared_attributes.display_window {
        omissions.approximated.push("an EXR's display window, for which its data window stands in");
    }

    let is_half =
        channels.iter().flatten().all(|&index| list[index].sample_type == attribute::SampleType::F16);
    let sample = if is_half { SampleType::F16 } else { SampleType::F32 };
    let wrap_modes = part.own_attributes.wrap_mode_name.as_ref();
    let header = Header {
        format: TexelFormat { sample, channels: channels.len() },
        levels,
        is_premultiplied: true,
        space: stated_space(part),
        wrap: wrap_modes.map_or([None; 2], |text| FileWrap::parse_pair(&text.to_string())),
    };
    Ok((header, ExrChunks { metadata, offsets, level_starts, channels }))
}

/// Writes one channel of a row's texels, which are `stride` bytes apart. `convert` takes a sample to its bytes there.
fn interleave<const FROM: usize, const TO: usize>(
    line: &[u8],
    row: &mut [u8],
    stride: usize,
    convert: impl Fn([u8; FROM]) -> [u8; TO],
) {
    for (&sample, texel) in line.as_chunks().0.iter().zip(row.chunks_mut(stride)) {
        texel[..TO].copy_from_slice(&convert(sample));
    }
}

impl ExrChunks {
    /// The texels of the part of a chunk that lies within its level.
    pub fn read(
        &self,
        source: &OpenSource,
        header: &Header,
        level: usize,
        chunk: UVec2,
    ) -> Result<Vec<u8>, String> {
        let own_level = header.levels[level];
        let index = self.level_starts[level]
            + chunk.y as usize * own_level.chunk_counts().x as usize
            + chunk.x as usize;
        let damaged = |cause| format!("its chunk {index} is damaged: {cause}");
        let part = &self.metadata.headers[0];
        crate::memory::check(part.max_block_byte_size(), "bytes of texels", 2)?;
        let packed =
            Chunk::read(&mut source.stream(self.offsets[index])?, &self.metadata).map_err(damaged)?;
        let block = UncompressedBlock::decompress_chunk(packed, &self.metadata, false).map_err(damaged)?;
        let corner = chunk * own_level.chunk_size;
        let size = own_level.size_of_chunk(chunk);
        let is_in_place =
            to_uvec2(block.index.pixel_position) == corner && to_uvec2(block.index.pixel_size) == size;
        ensure!(block.index.layer == 0 && is_in_place, "its chunk {index} is not where its table says");

        let stride = header.format.bytes();
        let row_bytes = size.x as usize * stride;
        let mut texels = vec![0; size.y as usize * row_bytes];
        for line in block.lines(&part.channels) {
            let channel = line.location.channel;
            let Some(place) = self.channels.iter().position(|&chosen| chosen == Some(channel)) else {
                continue;
            };
            let row =
                &mut texels[(line.location.position.y() - corner.y as usize) * row_bytes..][..row_bytes];
            let row = &mut row[place * header.format.sample.bytes()..];
            match (part.channels.list[channel].sample_type, header.format.sample) {
                (_, SampleType::F16) => interleave::<2, 2>(line.value, row, stride, |half| half),
                (attribute::SampleType::F32, _) => interleave::<4, 4>(line.value, row, stride, |float| float),
                (attribute::SampleType::F16, _) => interleave(line.value, row, stride, |half| {
                    half::f16::from_le_bytes(half).to_f32().to_le_bytes()
                }),
                (attribute::SampleType::U32, _) => interleave(line.value, row, stride, |number| {
                    (u32::from_le_bytes(number) as f32).to_le_bytes()
                }),
            }
        }
        Ok(texels)
    }
}

//! Reads the directories of a TIFF. A `.tx` is a tiled TIFF with a directory for each MIP level.

use super::file::{FileSpace, FileWrap, Header, Level, Omissions};
use super::samples::{SampleType, TexelFormat};
use super::source::{OpenSource, Stream};
use super::tiff_chunk::{ChunkPlaces, Compression, Packing, Photometric, Predictor, TiffChunks};
use crate::error::ensure;
use glam::UVec2;
use tiff::TiffError;
use tiff::decoder::{Decoder, IfdDecoder};
use tiff::tags::{ByteOrder, Tag};

/// Pixar's tags for textures, and Exif's for the colour space.
const TEXTURE_FORMAT: u16 = 33_302;
const WRAP_MODES: u16 = 33_303;
const EXIF_COLOR_SPACE: u16 = 0xa001;
const EXIF_SRGB: u32 = 1;

/// The value of the tag `ExtraSamples` for an alpha that the colours have been multiplied by.
const ASSOCIATED_ALPHA: u16 = 1;

const MAX_SAMPLES: usize = 64;

fn malformed(cause: TiffError) -> String {
    match cause {
        TiffError::IoError(_) => "it is not a whole TIFF: it is cut off".into(),
        other => format!("it is not a whole TIFF: {other}"),
    }
}

/// The tags of one directory.
struct Tags<'a>(IfdDecoder<'a>);

impl Tags<'_> {
    fn numbers<T: TryFrom<u64>>(&mut self, tag: Tag) -> Result<Vec<T>, String> {
        Ok(self.0.find_tag_unsigned_vec(tag).map_err(malformed)?.unwrap_or_default())
    }

    /// The first of a tag's numbers, or `default` if it is absent.
    fn number(&mut self, tag: Tag, default: u32) -> Result<u32, String> {
        Ok(self.numbers(tag)?.first().copied().unwrap_or(default))
    }

    /// It is empty if the tag is absent, or holds no text.
    fn text(&mut self, tag: Tag) -> String {
        self.0.get_tag_ascii_string(tag).unwrap_or_default()
    }

    fn size(&mut self) -> Result<UVec2, String> {
        Ok(UVec2::new(self.number(Tag::ImageWidth, 0)?, self.number(Tag::ImageLength, 0)?))
    }

    fn compression(&mut self) -> Result<Compression, String> {
        Ok(match self.number(Tag::Compression, 1)? {
            1 => Compression::None,
            5 => Compression::Lzw,
            7 => Compression::Jpeg { tables: self.0.get_tag_u8_vec(Tag::JPEGTables).unwrap_or_default() },
            8 | 32_946 => Compression::Deflate,
            32_773 => Compression::PackBits,
            other => {
                return Err(format!(
                    "its TIFF compression, number {other}, is not supported; use zip, LZW, PackBits, JPEG or none"
                ));
            }
        })
    }

    fn sample_type(&mut self) -> Result<SampleType, String> {
        const UNSIGNED: u32 = 1;
        const FLOAT: u32 = 3;
        let depths: Vec<u32> = self.numbers(Tag::BitsPerSample)?;
        let bits = depths.first().copied().unwrap_or(1);
        ensure!(depths.iter().all(|&other| other == bits), "its channels differ in their numbers of bits");
        match (self.number(Tag::SampleFormat, UNSIGNED)?, bits) {
            (UNSIGNED, 8) => Ok(SampleType::U8),
            (UNSIGNED, 16) => Ok(SampleType::U16),
            (FLOAT, 16) => Ok(SampleType::F16),
            (FLOAT, 32) => Ok(SampleType::F32),
            (format, _) => Err(format!(
                "its samples have {bits} bits in TIFF's format {format}; use 8 or 16 bits unsigned, half or float"
            )),
        }
    }

    fn photometric(&mut self, sample: SampleType, compression: &Compression) -> Result<Photometric, String> {
        match (self.number(Tag::PhotometricInterpretation, 1)?, sample, compression) {
            (0, SampleType::U8 | SampleType::U16, _) => Ok(Photometric::InvertedGrey),
            (1, ..) => Ok(Photometric::Grey),
            // JPEG's decoder takes YCbCr to RGB.
            (2, ..) | (6, _, Compression::Jpeg { .. }) => Ok(Photometric::Rgb),
            (other, ..) => Err(format!("its colours are neither grey nor RGB, but of TIFF's kind {other}")),
        }
    }

    fn packing(&mut self, byte_order: ByteOrder) -> Result<Packing, String> {
        let sample = self.sample_type()?;
        let compression = self.compression()?;
        let samples = self.number(Tag::SamplesPerPixel, 1)? as usize;
        ensure!(
            (1..=MAX_SAMPLES).contains(&samples),
            "it has {samples} channels, and may have 1 to {MAX_SAMPLES}"
        );
        let predictor = match self.number(Tag::Predictor, 1)? {
            // Only these two compressions have a predictor, whatever the tag says.
            _ if !matches!(compression, Compression::Lzw | Compression::Deflate) => Predictor::None,
            1 => Predictor::None,
            2 => Predictor::Horizontal,
            3 => Predictor::FloatingPoint,
            other => return Err(format!("its TIFF predictor, number {other}, is not supported")),
        };
        Ok(Packing {
            sample,
            samples,
            photometric: self.photometric(sample, &compression)?,
            is_planar: self.number(Tag::PlanarConfiguration, 1)? == 2,
            is_big_endian: byte_order == ByteOrder::BigEndian,
            compression,
            predictor,
        })
    }

    /// A level, and where its chunks are. All of those lie within the file.
    fn level(&mut self, packing: Packing, source: &OpenSource) -> Result<(Level, ChunkPlaces), String> {
        let size = self.size()?;
        let tile_size = UVec2::new(self.number(Tag::TileWidth, 0)?, self.number(Tag::TileLength, 0)?);
        let (chunk_size, [offsets, lengths]) = if tile_size == UVec2::ZERO {
            let rows = self.number(Tag::RowsPerStrip, u32::MAX)?.min(size.y);
            (size.with_y(rows), [Tag::StripOffsets, Tag::StripByteCounts])
        } else {
            (tile_size, [Tag::TileOffsets, Tag::TileByteCounts])
        };
        let level = Level { size, chunk_size };
        level.check(packing.samples * packing.sample.bytes())?;

        let places =
            ChunkPlaces { offsets: self.numbers(offsets)?, lengths: self.numbers(lengths)?, packing };
        let count = level.chunk_counts().as_u64vec2().element_product() as usize * places.packing.planes();
        ensure!(
            places.offsets.len() == count && places.lengths.len() == count,
            "it is not a whole TIFF: it lists {} tiles or strips, and needs {count}",
            places.offsets.len().min(places.lengths.len())
        );
        for (&offset, &length) in places.offsets.iter().zip(&places.lengths) {
            source.check_range(offset, length.into())?;
        }
        Ok((level, places))
    }
}

/// The space that maketx says it has converted to, in the command line that it keeps as the file's software.
fn converted_space(software: &str) -> Option<String> {
    let words = shlex::split(software)?;
    let flag = words.iter().position(|word| word.trim_start_matches('-') == "colorconvert")?;
    words.get(flag + 2).cloned()
}

fn stated_space(decoder: &mut Decoder<Box<dyn Stream + '_>>) -> FileSpace {
    let mut tags = Tags(decoder.image_ifd());
    let description = tags.text(Tag::ImageDescription);
    let described = description.split_whitespace().find_map(|word| word.strip_prefix("oiio:ColorSpace="));
    let converted = converted_space(&tags.text(Tag::Software));

    let exif_pointer = tags.0.get_tag(Tag::ExifDirectory).and_then(|value| value.into_ifd_pointer());
    let is_srgb = exif_pointer.and_then(|pointer| decoder.read_directory(pointer)).is_ok_and(|exif| {
        Tags(decoder.read_directory_tags(&exif)).number(Tag::from_u16_exhaustive(EXIF_COLOR_SPACE), 0)
            == Ok(EXIF_SRGB)
    });
    match described.map(String::from).or(converted) {
        Some(name) => FileSpace::Named(name),
        None if is_srgb => FileSpace::Likely { is_srgb },
        None => FileSpace::Unstated,
    }
}

/// Whether a level of this size comes next after `finer`, rounded either way.
fn is_half_of(size: UVec2, finer: UVec2) -> bool {
    size != finer && size.cmpge((finer / 2).max(UVec2::ONE)).all() && size.cmple((finer + 1) / 2).all()
}

pub fn read(source: &OpenSource, omissions: &mut Omissions) -> Result<(Header, TiffChunks), String> {
    let mut decoder = Decoder::new(source.stream(0)?).map_err(malformed)?;
    let byte_order = decoder.byte_order();
    let space = stated_space(&mut decoder);

    // The first directory speaks for the whole file.
    let mut tags = Tags(decoder.image_ifd());
    let packing = tags.packing(byte_order)?;
    let color_channels = if packing.photometric == Photometric::Rgb { 3 } else { 1 };
    ensure!(packing.samples >= color_channels, "it is RGB, but has only {} channels", packing.samples);
    let first_extra = tags.numbers::<u16>(Tag::ExtraSamples)?.first().copied();
    let format = TexelFormat { sample: packing.sample, channels: packing.samples.min(color_channels + 1) };
    if packing.samples > format.channels {
        omissions.left_out.push("a TIFF's channels beyond its colour and its alpha");
    }
    if tags.number(Tag::Orientation, 1)? > 1 {
        omissions.left_out.push("the orientation of a TIFF, which is read from its top left");
    }
    if tags.text(Tag::from_u16_exhaustive(TEXTURE_FORMAT)).starts_with("CubeFace") {
        omissions.approximated.push("a TIFF's cube map, which is read as a plain image");
    }
    let wrap = FileWrap::parse_pair(&tags.text(Tag::from_u16_exhaustive(WRAP_MODES)));
    let mut next = tags.0.directory().next();
    let (finest, places) = tags.level(packing.clone(), source)?;

    // Each level is smaller than the last, so directories that form a cycle end the list too.
    let mut levels = vec![finest];
    let mut all_places = vec![places];
    while let Some(pointer) = next {
        let directory = decoder.read_directory(pointer).map_err(malformed)?;
        let mut tags = Tags(decoder.read_directory_tags(&directory));
        if !is_half_of(tags.size()?, levels[levels.len() - 1].size) {
            let is_thumbnail = tags.number(Tag::NewSubfileType, 0)? & 1 != 0;
            if !is_thumbnail {
                omissions.left_out.push("the pages of a TIFF after its first");
            }
            break;
        }
        let own_packing = tags.packing(byte_order)?;
        ensure!(own_packing.samples == packing.samples, "its MIP levels differ in their numbers of channels");
        let (level, places) = tags.level(own_packing, source)?;
        levels.push(level);
        all_places.push(places);
        next = directory.next();
    }
    let is_premultiplied = first_extra == Some(ASSOCIATED_ALPHA);
    Ok((Header { format, levels, is_premultiplied, space, wrap }, TiffChunks(all_places)))
}

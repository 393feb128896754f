//! An object's properties. A compound property holds other properties, and a simple one, which is a scalar or an
//! array, holds samples over time.

use super::archive::{Archive, DIGEST_BYTES, Metadata, Object};
use super::ogawa::Group;
use crate::error::ensure;
use crate::import::bytes::{Cursor, cut_off};
use crate::import::stage::{TimeSamples, indices_around};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

/// The most samples whose times are listed, which is several for each frame of the longest stage.
const MAX_SAMPLES: usize = 1 << 23;

/// The codes of those of Alembic's plain old data types that the schemas here use.
mod pod {
    pub const BOOL: usize = 0;
    pub const UINT8: usize = 1;
    pub const INT8: usize = 2;
    pub const UINT32: usize = 5;
    pub const INT32: usize = 6;
    pub const FLOAT32: usize = 10;
    pub const FLOAT64: usize = 11;
}

/// The kinds of property.
#[derive(Clone, Copy, PartialEq)]
enum PropertyType {
    Compound,
    Scalar,
    Array,
}

/// The bit fields of the word that starts a property's header.
struct HeaderInfo {
    property_type: PropertyType,
    /// The size of each integer in the rest of the header.
    integer_bytes: usize,
    pod: usize,
    extent: usize,
    has_time_sampling_index: bool,
    has_changed_indices: bool,
    is_constant: bool,
    metadata_index: usize,
}

impl HeaderInfo {
    fn unpack(word: usize) -> Self {
        let field = |first_bit: usize, bit_count: usize| (word >> first_bit) & ((1 << bit_count) - 1);
        Self {
            property_type: match field(0, 2) {
                0 => PropertyType::Compound,
                1 => PropertyType::Scalar,
                _ => PropertyType::Array,
            },
            integer_bytes: 1 << field(2, 2),
            pod: field(4, 4),
            has_time_sampling_index: field(8, 1) == 1,
            has_changed_indices: field(9, 1) == 1,
            is_constant: field(11, 1) == 1,
            extent: field(12, 8),
            metadata_index: field(20, 8),
        }
    }
}

/// Which samples a property has, and when they were taken. A compound property has none.
#[derive(Default)]
struct SampleLayout {
    count: usize,
    /// The first and the last sample that differ from the one before them. Both are zero if none does.
    first_changed: usize,
    last_changed: usize,
    /// An index into the archive's time samplings.
    time_sampling: usize,
}

impl SampleLayout {
    fn read(cursor: &mut Cursor, info: &HeaderInfo) -> Result<Self, String> {
        let mut layout = Self { count: cursor.integer(info.integer_bytes)?, ..Self::default() };
        if info.has_changed_indices {
            layout.first_changed = cursor.integer(info.integer_bytes)?;
            layout.last_changed = cursor.integer(info.integer_bytes)?;
        } else if !info.is_constant {
            layout.first_changed = 1;
            layout.last_changed = layout.count.saturating_sub(1);
        }
        if info.has_time_sampling_index {
            layout.time_sampling = cursor.integer(info.integer_bytes)?;
        }
        Ok(layout)
    }

    /// The samples whose values the file stores. It stores sample zero, which is held until just before the first
    /// change, and then those from the first change to the last.
    fn stored_samples(&self) -> RangeInclusive<usize> {
        if self.first_changed == 0 || self.last_changed < self.first_changed {
            0..=0
        } else {
            self.first_changed - 1..=self.last_changed
        }
    }
}

/// A property's description, with the group that holds its contents.
pub struct PropertyHeader<'a> {
    pub name: &'a str,
    pub metadata: Metadata<'a>,
    group: Group<'a>,
    property_type: PropertyType,
    pod: usize,
    extent: usize,
    samples: SampleLayout,
}

impl<'a> PropertyHeader<'a> {
    fn read(archive: &Archive<'a>, cursor: &mut Cursor<'a>, group: Group<'a>) -> Result<Self, String> {
        let info = HeaderInfo::unpack(cursor.integer(size_of::<u32>())?);
        let mut samples = SampleLayout::default();
        if info.property_type != PropertyType::Compound {
            samples = SampleLayout::read(cursor, &info)?;
            let change_count = samples.last_changed.saturating_sub(samples.first_changed);
            if samples.time_sampling >= archive.time_samplings.len() || change_count > group.child_count() {
                return Err(cut_off());
            }
        }
        let name = cursor.text(info.integer_bytes)?;
        let metadata = archive.read_metadata(info.metadata_index, cursor, info.integer_bytes)?;
        Ok(Self {
            name,
            metadata,
            group,
            property_type: info.property_type,
            pod: info.pod,
            extent: info.extent,
            samples,
        })
    }

    /// The bytes of a stored sample, without its digest. Each sample of an array is followed by its dimensions.
    fn sample_bytes(&self, stored_index: usize) -> Result<&'a [u8], String> {
        let child = if self.property_type == PropertyType::Scalar { stored_index } else { 2 * stored_index };
        Ok(self.group.data(child)?.get(DIGEST_BYTES..).unwrap_or_default())
    }
}

/// A list of named properties.
pub struct CompoundProperty<'a> {
    archive: &'a Archive<'a>,
    pub headers: Vec<PropertyHeader<'a>>,
}

impl<'a> CompoundProperty<'a> {
    /// The compound that holds all of an object's properties.
    pub fn of_object(archive: &'a Archive<'a>, object: Object<'a>) -> Result<Self, String> {
        if object.group.is_empty() {
            return Ok(Self::empty(archive));
        }
        Self::read(archive, object.group.group(0)?)
    }

    fn empty(archive: &'a Archive<'a>) -> Self {
        Self { archive, headers: Vec::new() }
    }

    fn read(archive: &'a Archive<'a>, group: Group<'a>) -> Result<Self, String> {
        let mut cursor = Cursor(group.headers()?);
        let mut headers = Vec::new();
        while !cursor.0.is_empty() {
            let contents = group.group(headers.len())?;
            headers.push(PropertyHeader::read(archive, &mut cursor, contents)?);
        }
        Ok(Self { archive, headers })
    }

    /// The compound property that has this name. It is empty if there is none.
    pub fn compound(&self, name: &str) -> Result<Self, String> {
        let is_match =
            |header: &&PropertyHeader| header.name == name && header.property_type == PropertyType::Compound;
        match self.headers.iter().find(is_match) {
            Some(header) => Self::read(self.archive, header.group),
            None => Ok(Self::empty(self.archive)),
        }
    }

    /// The scalar or array property that has this name. If there is none, the result has one empty sample.
    pub fn simple(&self, name: &str) -> Result<SimpleProperty<'a>, String> {
        self.simple_within(name, &[[f64::MIN, f64::MAX]])
    }

    /// The same for a mesh's property, with only the samples that the archive's excerpt may ask for.
    pub fn excerpted(&self, name: &str) -> Result<SimpleProperty<'a>, String> {
        let timeline = self.archive.timeline;
        let frames = timeline.selected_frames(timeline.portion_of_cache());
        let mut ranges = frames.time_ranges(timeline.excerpt.reach + 1.0);
        ranges.extend(timeline.probe_times().map(|time| [time; 2]));
        self.simple_within(name, &ranges)
    }

    /// The times of all of a property's samples, with those that repeat the one before and so are not stored.
    pub fn sample_times(&self, name: &str) -> Vec<f64> {
        let Some(header) = self.sampled_header(name) else { return Vec::new() };
        // A malformed count must not exhaust the memory.
        let count = header.samples.count.min(MAX_SAMPLES);
        (0..count).map(|sample| self.sample_time(header, sample)).collect()
    }

    fn sampled_header(&self, name: &str) -> Option<&PropertyHeader<'a>> {
        self.headers.iter().find(|header| header.name == name && header.samples.count > 0)
    }

    fn sample_time(&self, header: &PropertyHeader, sample: usize) -> f64 {
        let sampling = &self.archive.time_samplings[header.samples.time_sampling];
        sampling.sample_time(sample) - self.archive.timeline.start_in_file()
    }

    /// A property with the samples that are within some ranges of time, and the next on each side of each range.
    fn simple_within(&self, name: &str, ranges: &[[f64; 2]]) -> Result<SimpleProperty<'a>, String> {
        let Some(header) = self.sampled_header(name) else {
            return Ok(SimpleProperty { samples: TimeSamples::constant(&[]), pod: pod::BOOL, extent: 1 });
        };
        let times: Vec<f64> =
            header.samples.stored_samples().map(|sample| self.sample_time(header, sample)).collect();
        ensure!(
            times.is_sorted_by(|a, b| a < b) && times.iter().all(|time| time.is_finite()),
            "the times of `{name}` do not rise"
        );

        // The first and the last are always there, so that whether it varies does not depend on the ranges.
        let within = ranges.iter().flat_map(|&range| indices_around(&times, range));
        let indices: BTreeSet<usize> = within.chain([0, times.len() - 1]).collect();
        let values = indices.iter().map(|&index| header.sample_bytes(index)).collect::<Result<_, _>>()?;
        let times = indices.iter().map(|&index| times[index]).collect();
        Ok(SimpleProperty { samples: TimeSamples { times, values }, pod: header.pod, extent: header.extent })
    }
}

/// A scalar or an array property.
pub struct SimpleProperty<'a> {
    /// The stored samples' bytes, at their times in the stage.
    pub samples: TimeSamples<&'a [u8]>,
    pod: usize,
    /// How many numbers each element has.
    pub extent: usize,
}

impl SimpleProperty<'_> {
    pub fn is_time_varying(&self) -> bool {
        self.samples.is_time_varying()
    }

    /// The numbers of every sample.
    pub fn all_samples(&self) -> impl Iterator<Item = Vec<f64>> {
        self.samples.values.iter().map(|bytes| self.decode(bytes))
    }

    /// The numbers of the latest sample by `time`.
    pub fn held(&self, time: f64) -> Vec<f64> {
        self.decode(self.samples.held(time))
    }

    /// The latest sample by `time`, as indices. A negative number wraps around, and so is out of any range.
    pub fn held_indices(&self, time: f64) -> Vec<u32> {
        self.held(time).into_iter().map(|number| number as i64 as u32).collect()
    }

    /// Interpolates between the samples around `time`, or holds the earlier one if their lengths differ.
    pub fn interpolated(&self, time: f64) -> Vec<f64> {
        let bracket = self.samples.bracket(time);
        let lower = self.samples.values[bracket.lower];
        let upper = self.samples.values[bracket.upper];
        let mut numbers = self.decode(lower);
        if bracket.lower != bracket.upper && lower.len() == upper.len() {
            for (number, next) in numbers.iter_mut().zip(self.decode(upper)) {
                *number += (next - *number) * bracket.weight;
            }
        }
        numbers
    }

    pub fn is_real(&self) -> bool {
        matches!(self.pod, pod::FLOAT32 | pod::FLOAT64)
    }

    fn decode(&self, bytes: &[u8]) -> Vec<f64> {
        self.decoder()(bytes)
    }

    /// What gives a sample's numbers. There are none if its type is one that no schema here uses.
    pub fn decoder(&self) -> fn(&[u8]) -> Vec<f64> {
        match self.pod {
            pod::BOOL | pod::UINT8 => |bytes| decode_as(bytes, u8::from_le_bytes),
            pod::INT8 => |bytes| decode_as(bytes, i8::from_le_bytes),
            pod::UINT32 => |bytes| decode_as(bytes, u32::from_le_bytes),
            pod::INT32 => |bytes| decode_as(bytes, i32::from_le_bytes),
            pod::FLOAT32 => |bytes| decode_as(bytes, f32::from_le_bytes),
            pod::FLOAT64 => |bytes| decode_as(bytes, f64::from_le_bytes),
            _ => |_| Vec::new(),
        }
    }
}

fn decode_as<const N: usize, T: Into<f64>>(bytes: &[u8], from_bytes: fn([u8; N]) -> T) -> Vec<f64> {
    let (elements, _) = bytes.as_chunks();
    elements.iter().map(|&element| from_bytes(element).into()).collect()
}

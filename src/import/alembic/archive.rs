//! An archive's objects, their properties, and those properties' samples over time.

use super::ogawa::Group;
use crate::error::ensure;
use crate::import::bytes::{Cursor, cut_off};
use crate::import::stage::{Samples, Timeline};

/// Each sample starts with a digest, and a list of objects ends with two.
const DIGEST: usize = 16;

/// The value of a key in `key=value;key=value`.
pub fn tag<'a>(metadata: &'a str, key: &str) -> &'a str {
    metadata.split(';').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('=')).unwrap_or_default()
}

/// Times that repeat after a cycle. One that never repeats has a cycle longer than any shot.
struct Sampling {
    most: usize,
    cycle: f64,
    times: Vec<f64>,
}

impl Sampling {
    fn time(&self, sample: usize) -> f64 {
        self.times[sample % self.times.len()] + self.cycle * (sample / self.times.len()) as f64
    }
}

pub struct Archive<'a> {
    pub timeline: Timeline,
    pub top: Object<'a>,
    samplings: Vec<Sampling>,
    metadata: Vec<&'a str>,
}

#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub name: &'a str,
    pub metadata: &'a str,
    pub group: Group<'a>,
}

#[derive(Clone, Copy)]
pub struct Property<'a> {
    pub name: &'a str,
    pub metadata: &'a str,
    group: Group<'a>,
    /// Zero for a compound, one for a scalar, and more for an array.
    kind: usize,
    pod: usize,
    count: usize,
    /// The first and last samples that differ from the one before. Only those are stored, after sample zero.
    changes: [usize; 2],
    sampling: usize,
}

fn timeline(samplings: &[Sampling], metadata: &str) -> Result<Timeline, String> {
    let moving = || samplings.iter().filter(|own| own.most > 1);
    let told = ["_ai_DCC_FPS", "FramesPerTimeUnit"]
        .iter()
        .find_map(|key| tag(metadata, key).parse().ok().filter(|&fps: &f64| fps > 0.0));
    let spaced = moving().map(|own| (1e3 / own.cycle).round() / 1e3).find(|fps| (1.0..=240.0).contains(fps));
    let fps = told.or(spaced).unwrap_or(24.0);
    let spans = moving().map(|own| [own.time(0) * fps, own.time(own.most - 1) * fps]);
    Timeline::new(spans.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or([1.0; 2]), fps)
}

impl<'a> Archive<'a> {
    pub fn open(file: &'a [u8]) -> Result<Self, String> {
        let root = Group::root(file)?;
        let (mut samplings, mut cursor) = (Vec::new(), Cursor(root.data(4)?));
        while !cursor.0.is_empty() {
            let (most, cycle, count) = (cursor.integer(4)?, cursor.float()?, cursor.integer(4)?);
            let times: Vec<f64> = (0..count).map(|_| cursor.float()).collect::<Result<_, _>>()?;
            ensure!(
                count > 0 && cycle > 0.0 && times.is_sorted_by(|a, b| a < b),
                "its sample times do not rise"
            );
            samplings.push(Sampling { most, cycle, times });
        }
        let (mut metadata, mut cursor) = (vec![""], Cursor(root.data(5)?));
        while !cursor.0.is_empty() {
            metadata.push(cursor.text(1)?);
        }
        let timeline = timeline(&samplings, &String::from_utf8_lossy(root.data(3)?))?;
        Ok(Self {
            timeline,
            top: Object { name: "", metadata: "", group: root.group(2)? },
            samplings,
            metadata,
        })
    }

    /// Metadata is in a table, unless its number is 255.
    fn metadata(&self, number: usize, cursor: &mut Cursor<'a>, size: usize) -> Result<&'a str, String> {
        if number == 0xff {
            cursor.text(size)
        } else {
            self.metadata.get(number).copied().ok_or_else(cut_off)
        }
    }

    pub fn children(&self, object: Object<'a>) -> Result<Vec<Object<'a>>, String> {
        let (headers, mut children) = (object.group.headers()?, Vec::new());
        let mut cursor = Cursor(&headers[..headers.len().saturating_sub(2 * DIGEST)]);
        while !cursor.0.is_empty() {
            let (name, number) = (cursor.text(4)?, cursor.integer(1)?);
            children.push(Object {
                name,
                metadata: self.metadata(number, &mut cursor, 4)?,
                group: object.group.group(children.len() + 1)?,
            });
        }
        Ok(children)
    }

    fn property(&self, cursor: &mut Cursor<'a>, group: Group<'a>) -> Result<Property<'a>, String> {
        let info = cursor.integer(4)?;
        let (kind, size, has) = (info & 3, 1 << (info >> 2 & 3), |flag: usize| info & flag != 0);
        let (mut count, mut changes, mut sampling) = (0, [0; 2], 0);
        if kind != 0 {
            count = cursor.integer(size)?;
            changes = match (has(0x200), has(0x800)) {
                (true, _) => [cursor.integer(size)?, cursor.integer(size)?],
                (_, true) => [0; 2],
                _ => [1, count.saturating_sub(1)],
            };
            sampling = if has(0x100) { cursor.integer(size)? } else { 0 };
            ensure!(
                sampling < self.samplings.len() && changes[1].saturating_sub(changes[0]) <= group.count(),
                "{}",
                cut_off()
            );
        }
        let (name, metadata) = (cursor.text(size)?, self.metadata(info >> 20 & 0xff, cursor, size)?);
        Ok(Property { name, metadata, group, kind, pod: info >> 4 & 15, count, changes, sampling })
    }

    fn listed(&self, group: Group<'a>) -> Result<Vec<Property<'a>>, String> {
        let (mut cursor, mut properties) = (Cursor(group.headers()?), Vec::new());
        while !cursor.0.is_empty() {
            properties.push(self.property(&mut cursor, group.group(properties.len())?)?);
        }
        Ok(properties)
    }

    pub fn properties(&self, object: Object<'a>) -> Result<Vec<Property<'a>>, String> {
        if object.group.count() == 0 { Ok(vec![]) } else { self.listed(object.group.group(0)?) }
    }

    /// Those of the compound that has this name, if there is one.
    pub fn inside(&self, properties: &[Property<'a>], name: &str) -> Result<Vec<Property<'a>>, String> {
        properties
            .iter()
            .find(|own| own.name == name && own.kind == 0)
            .map_or(Ok(vec![]), |own| self.listed(own.group))
    }

    /// The stored samples' bytes, at their times in the stage. There are none if there is no such property.
    pub fn track(&self, properties: &[Property<'a>], name: &str) -> Result<Track<'a>, String> {
        let Some(own) = properties.iter().find(|own| own.name == name && own.count > 0) else {
            return Ok(Track { samples: Samples::constant(&[]), pod: 0 });
        };
        let ([first, last], start) = (own.changes, f64::from(self.timeline.first_frame) / self.timeline.fps);
        let samples = if first == 0 || last < first { 0..=0 } else { first - 1..=last };
        let times: Vec<f64> =
            samples.map(|sample| self.samplings[own.sampling].time(sample) - start).collect();
        ensure!(
            times.is_sorted_by(|a, b| a < b) && times.iter().all(|time| time.is_finite()),
            "the times of `{name}` do not rise"
        );
        let bytes = |place: usize| {
            Ok(own
                .group
                .data(if own.kind == 1 { place } else { 2 * place })?
                .get(DIGEST..)
                .unwrap_or_default())
        };
        let values = (0..times.len()).map(bytes).collect::<Result<_, String>>()?;
        Ok(Track { samples: Samples { times, values }, pod: own.pod })
    }
}

pub struct Track<'a> {
    pub samples: Samples<&'a [u8]>,
    pod: usize,
}

impl Track<'_> {
    /// Empty for a type that no schema here uses.
    pub fn numbers(&self, sample: usize) -> Vec<f64> {
        fn all<const N: usize, T: Into<f64>>(bytes: &[u8], read: fn([u8; N]) -> T) -> Vec<f64> {
            bytes.as_chunks().0.iter().map(|&own| read(own).into()).collect()
        }
        let bytes = self.samples.values[sample];
        match self.pod {
            0 | 1 => all(bytes, u8::from_le_bytes),
            2 => all(bytes, i8::from_le_bytes),
            5 => all(bytes, u32::from_le_bytes),
            6 => all(bytes, i32::from_le_bytes),
            10 => all(bytes, f32::from_le_bytes),
            11 => all(bytes, f64::from_le_bytes),
            _ => vec![],
        }
    }

    pub fn held(&self, time: f64) -> Vec<f64> {
        self.numbers(self.samples.latest(time))
    }

    pub fn indices(&self, time: f64) -> Vec<u32> {
        self.held(time).into_iter().map(|own| own as i64 as u32).collect()
    }

    /// Between its samples, if those are as long as each other.
    pub fn blended(&self, time: f64) -> Vec<f64> {
        let ([from, to], share) = self.samples.around(time);
        let mut numbers = self.numbers(from);
        if from != to && self.samples.values[from].len() == self.samples.values[to].len() {
            numbers.iter_mut().zip(self.numbers(to)).for_each(|(own, next)| *own += (next - *own) * share);
        }
        numbers
    }
}

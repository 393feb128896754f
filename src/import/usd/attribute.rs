//! Reads a prim's attributes as plain numbers and text, at times in seconds.
//!
//! An attribute that is not authored has no value here, so callers give the schemas' fallbacks.

use super::prim::Prim;
use super::referenced_file::ReferencedFile;
use super::value;
use crate::error::ensure;
use crate::import::stage::{MAX_MAGNITUDE, TimeSamples, indices_around};
use crate::import::surface::{PrimvarInterpolation, gather};
use crate::import::usd_core::Attribute;
use crate::import::usd_core::sdf::{Components, Value};
use std::hash::Hasher;

/// A spline is sampled this often in each frame, and at its knots.
const SPLINE_SAMPLES_PER_FRAME: f64 = 8.0;

/// A spline is also sampled this many time codes before each knot, since it may jump there.
const JUMP_WIDTH: f64 = 1e-4;

/// A primvar's values, with its indices applied. There is at least one.
pub struct Primvar<T> {
    pub values: Vec<T>,
    pub interpolation: PrimvarInterpolation,
}

impl<'a> Prim<'a> {
    /// What `read` makes of an attribute. If there is no such prim, it is the default of its type.
    fn with_attribute<T: Default>(
        &self,
        name: &str,
        read: impl FnOnce(&Attribute) -> Result<T, String>,
    ) -> Result<T, String> {
        let Some(prim) = self.composed else { return Ok(T::default()) };
        let result = Attribute::new(self.stage, prim, name).and_then(|attribute| read(&attribute));
        result.map_err(|cause| format!("`{name}`: {cause}"))
    }

    fn value_at_code(&self, name: &str, code: f64) -> Result<Option<Value>, String> {
        self.with_attribute(name, |attribute| attribute.value(code))
    }

    pub(super) fn value(&self, name: &str, time: f64) -> Result<Option<Value>, String> {
        self.value_at_code(name, self.time_codes.code_at(time))
    }

    /// Whether an attribute has a value at the first frame.
    pub fn has_value(&self, name: &str) -> Result<bool, String> {
        self.with_attribute(name, |attribute| attribute.has_value(self.time_codes.code_at(0.0)))
    }

    /// Hashes which opinions these attributes have, without reading them. Prims that hash alike have equal values.
    pub fn hash_opinions(&self, names: &[&str], hasher: &mut impl Hasher) -> Result<(), String> {
        let Some(prim) = self.composed else { return Ok(()) };
        for name in names {
            prim.hash_opinions(name, self.stage, hasher).map_err(|cause| format!("`{name}`: {cause}"))?;
        }
        Ok(())
    }

    /// The same for those of its properties whose names pass a test.
    pub fn hash_opinions_where(
        &self,
        test: impl Fn(&str) -> bool,
        hasher: &mut impl Hasher,
    ) -> Result<(), String> {
        let all = self.composed.map(|prim| prim.property_names()).unwrap_or_default();
        let names = Vec::from_iter(all.iter().map(|name| &**name).filter(|name| test(name)));
        hasher.write_usize(names.len());
        self.hash_opinions(&names, hasher)
    }

    /// An array of tokens or strings, at the first frame.
    pub fn tokens(&self, name: &str) -> Result<Vec<String>, String> {
        self.tokens_at(name, 0.0)
    }

    pub fn tokens_at(&self, name: &str, time: f64) -> Result<Vec<String>, String> {
        self.value(name, time).map(value::tokens)
    }

    /// A token or a string, at the first frame. It is empty if the attribute has no value.
    pub fn token(&self, name: &str) -> Result<String, String> {
        Ok(self.tokens(name)?.pop().unwrap_or_default())
    }

    /// A path expression, with the paths that it has on the stage.
    pub fn path_expression(&self, name: &str) -> Result<String, String> {
        self.with_attribute(name, |attribute| attribute.path_expression())
    }

    /// The file that an attribute names at the first frame, unless its asset path is absent or empty.
    pub fn file(&self, name: &str) -> Result<Option<ReferencedFile<'a>>, String> {
        self.file_at(name, 0.0)
    }

    pub fn file_at(&self, name: &str, time: f64) -> Result<Option<ReferencedFile<'a>>, String> {
        let path = self.with_attribute(name, |attribute| attribute.asset(self.time_codes.code_at(time)))?;
        Ok(path.map(|path| ReferencedFile::new(path, self.stage.resolver())))
    }

    /// An array of integers, with all of their 64 bits.
    pub fn integers(&self, name: &str, time: f64) -> Result<Vec<i64>, String> {
        let value = self.value(name, time)?;
        match value.as_ref().and_then(Value::components) {
            Some(Components::Integers(integers)) => Ok(integers.clone()),
            _ => value::elements(name, value, |[integer]| integer as i64),
        }
    }

    /// An attribute's elements, each made from `N` numbers. There are none if it has no value.
    pub fn array<const N: usize, T>(
        &self,
        name: &str,
        time: f64,
        to_element: impl Fn([f64; N]) -> T,
    ) -> Result<Vec<T>, String> {
        value::elements(name, self.value(name, time)?, to_element)
    }

    /// A scalar attribute.
    pub fn number(&self, name: &str, time: f64, fallback: f64) -> Result<f64, String> {
        let number = self.array(name, time, value::to_f64)?.pop().unwrap_or(fallback);
        ensure!(number.abs() <= MAX_MAGNITUDE, "`{name}` is not a number within ±{MAX_MAGNITUDE:e}");
        Ok(number)
    }

    /// Whether an attribute is animated, or has any number but this one.
    pub fn ever_differs(&self, name: &str, neutral: f64) -> Result<bool, String> {
        let numbers = self.value(name, 0.0)?.and_then(|value| value.numbers()).unwrap_or_default();
        Ok(numbers.iter().any(|&number| number != neutral) || self.any_time_varying(&[name])?)
    }

    /// A primvar, or `None` if it has no values.
    pub fn primvar<const N: usize, T: Copy>(
        &self,
        name: &str,
        time: f64,
        to_element: impl Fn([f64; N]) -> T,
    ) -> Result<Option<Primvar<T>>, String> {
        let mut values = self.array(name, time, to_element)?;
        if values.is_empty() {
            return Ok(None);
        }
        let interpolation =
            match value::tokens(self.property_metadata(name, "interpolation")).concat().as_str() {
                "uniform" => PrimvarInterpolation::Face,
                "vertex" | "varying" => PrimvarInterpolation::Point,
                "faceVarying" => PrimvarInterpolation::Corner,
                // A mesh's `normals` fall back to `vertex`, where a true primvar falls back to `constant`.
                "" if name == "normals" => PrimvarInterpolation::Point,
                _ => PrimvarInterpolation::Whole,
            };
        let indices = self.array(&format!("{name}:indices"), time, value::to_index)?;
        if !indices.is_empty() {
            values = gather(&values, &indices).map_err(|cause| format!("`{name}`: {cause}"))?;
        }
        Ok(Some(Primvar { values, interpolation }))
    }

    /// The span of time codes that the stage's frames and their shutters see.
    fn span_of_frames(&self) -> [f64; 2] {
        let timeline = self.timeline();
        [-timeline.fps.recip(), timeline.duration()].map(|time| self.time_codes.code_at(time))
    }

    /// The time codes of the samples that bear on a span.
    fn sample_codes(&self, name: &str, span: [f64; 2]) -> Result<Vec<f64>, String> {
        self.with_attribute(name, |attribute| {
            let knots = attribute.knot_codes();
            let first = attribute.sample_codes([f64::NEG_INFINITY; 2])?;
            let last = attribute.sample_codes([f64::INFINITY; 2])?;
            if let [first, .., last] = knots.clone().unwrap_or([first, last].concat())[..]
                && first < last
            {
                self.time_codes.record_samples(first, last);
            }
            match knots {
                Some(knots) => Ok(self.spline_codes(&knots, span)),
                None => attribute.sample_codes(span),
            }
        })
    }

    /// Time codes within a span that are close enough together to stand for a spline.
    fn spline_codes(&self, knots: &[f64], [start, end]: [f64; 2]) -> Vec<f64> {
        let timeline = self.timeline();
        let steps_per_second = timeline.fps * SPLINE_SAMPLES_PER_FRAME;
        let steps =
            -SPLINE_SAMPLES_PER_FRAME as i64..=(timeline.duration() * steps_per_second).round() as i64;
        let mut codes =
            Vec::from_iter(steps.map(|step| self.time_codes.code_at(step as f64 / steps_per_second)));
        codes.extend(
            knots
                .iter()
                .flat_map(|&knot| [knot - JUMP_WIDTH, knot])
                .filter(|code| (start..end).contains(code)),
        );
        codes.sort_by(f64::total_cmp);
        codes.dedup_by(|later, earlier| *later - *earlier < JUMP_WIDTH / 2.0);
        codes
    }

    /// The times of an attribute's samples within a range, and of the next on each side. It opens only those value clips.
    pub fn sample_times_around(&self, name: &str, range: [f64; 2]) -> Result<Vec<f64>, String> {
        let [start, end] = range.map(|time| self.time_codes.code_at(time));
        // A range that ends on a sample needs the next one too.
        let codes = self.sample_codes(name, [start, end + JUMP_WIDTH])?;
        let times = Vec::from_iter(codes.into_iter().map(|code| self.time_codes.time_at(code)));
        Ok(times[indices_around(&times, range)].to_vec())
    }

    /// Whether value clips give an attribute its samples.
    pub fn has_clips(&self, name: &str) -> Result<bool, String> {
        self.with_attribute(name, |attribute| Ok(attribute.has_clips()))
    }

    /// Whether any of these attributes has several samples that bear on the stage's frames.
    pub fn any_time_varying(&self, names: &[&str]) -> Result<bool, String> {
        // Every attribute is looked at, so that the samples of all of them are recorded.
        let mut varies = false;
        for name in names {
            // Only the ends of the span are looked at, so that the value clips between them stay shut.
            let [start, end] = self.span_of_frames();
            let at_start = self.sample_codes(name, [start; 2])?;
            varies |= !at_start.is_empty() && at_start.first() != self.sample_codes(name, [end; 2])?.last();
        }
        Ok(varies)
    }

    /// The samples of an attribute that bear on the stage's frames, or else its default value, each passed through
    /// `convert`.
    pub fn time_samples<T: PartialEq>(
        &self,
        name: &str,
        convert: impl Fn(Option<Value>) -> Result<T, String>,
    ) -> Result<TimeSamples<T>, String> {
        let codes = self.sample_codes(name, self.span_of_frames())?;
        if codes.is_empty() {
            return Ok(TimeSamples::constant(convert(self.value(name, 0.0)?)?));
        }
        let mut times = Vec::with_capacity(codes.len());
        let mut values = Vec::with_capacity(codes.len());
        for code in codes {
            times.push(self.time_codes.time_at(code));
            values.push(convert(self.value_at_code(name, code)?)?);
        }
        Ok(TimeSamples::new(times, values))
    }

    /// The samples of an attribute whose elements are each made from `N` numbers.
    pub fn array_samples<const N: usize, T: PartialEq>(
        &self,
        name: &str,
        to_element: impl Fn([f64; N]) -> T,
    ) -> Result<TimeSamples<Vec<T>>, String> {
        self.time_samples(name, |sample| value::elements(name, sample, &to_element))
    }
}

//! Reads a prim's attributes as plain numbers and text, at times in seconds.
//!
//! An attribute that is not authored has no value here, so callers give the schemas' fallbacks.

use super::prim::Prim;
use super::resolver::ReferencedFile;
use super::{error_text, value};
use crate::error::ensure;
use crate::import::stage::{MAX_MAGNITUDE, TimeSamples};
use crate::import::surface::{PrimvarInterpolation, gather};
use openusd::sdf::Value;
use openusd::usd::TimeCode;

/// A primvar's values, with its indices applied. There is at least one.
pub struct Primvar<T> {
    pub values: Vec<T>,
    pub interpolation: PrimvarInterpolation,
}

impl<'a> Prim<'a> {
    /// The metadata `key` of the property `name`.
    pub fn property_metadata(&self, name: &str, key: &str) -> Result<Option<Value>, String> {
        let path = self.path().append_property(name).map_err(error_text)?;
        self.handle.stage().attribute(path).get_metadata(key).map_err(error_text)
    }

    fn value_at_code(&self, name: &str, code: f64) -> Result<Option<Value>, String> {
        self.handle
            .attribute(name)
            .get_at(TimeCode::new(code))
            .map_err(|error| format!("`{name}`: {error:#}"))
    }

    fn value(&self, name: &str, time: f64) -> Result<Option<Value>, String> {
        self.value_at_code(name, self.time_codes.code_at(time))
    }

    /// Whether an attribute has a value at the first frame.
    pub fn has_value(&self, name: &str) -> Result<bool, String> {
        Ok(self.value(name, 0.0)?.is_some())
    }

    /// An array of tokens or strings, at the first frame.
    pub fn tokens(&self, name: &str) -> Result<Vec<String>, String> {
        self.value(name, 0.0).map(value::tokens)
    }

    /// A token or a string, at the first frame. It is empty if the attribute has no value.
    pub fn token(&self, name: &str) -> Result<String, String> {
        Ok(self.tokens(name)?.pop().unwrap_or_default())
    }

    /// The file that an attribute names at the first frame, unless its asset path is absent or empty.
    pub fn file(&self, name: &str) -> Result<Option<ReferencedFile<'a>>, String> {
        Ok(match self.value(name, 0.0)? {
            Some(Value::AssetPath(path)) if !path.is_empty() => Some(ReferencedFile::new(path, self.loader)),
            _ => None,
        })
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

    /// A scalar attribute. It is interpolated here, since `openusd` reads a sample such as `50` as an integer, and
    /// would hold that.
    pub fn number(&self, name: &str, time: f64, fallback: f64) -> Result<f64, String> {
        let code = self.time_codes.code_at(time);
        let bracket = self.handle.attribute(name).bracketing_time_samples(code).map_err(error_text)?;
        let (lower_code, upper_code) = bracket.unwrap_or((code, code));
        let lower = self.number_at_code(name, lower_code)?;
        let upper = self.number_at_code(name, upper_code)?;
        let number = match (lower, upper) {
            (Some(lower), Some(upper)) if lower_code < upper_code => {
                lower + (upper - lower) * (code - lower_code) / (upper_code - lower_code)
            }
            _ => lower.unwrap_or(fallback),
        };
        ensure!(number.abs() <= MAX_MAGNITUDE, "`{name}` is not a number within ±{MAX_MAGNITUDE:e}");
        Ok(number)
    }

    fn number_at_code(&self, name: &str, code: f64) -> Result<Option<f64>, String> {
        Ok(value::elements(name, self.value_at_code(name, code)?, value::to_f64)?.pop())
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
            match value::tokens(self.property_metadata(name, "interpolation")?).concat().as_str() {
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

    /// The time codes of the samples that bear on the stage's frames: those within them, and the next on each side.
    fn sample_codes(&self, name: &str) -> Result<Vec<f64>, String> {
        let mut codes = self.handle.attribute(name).time_sample_times().map_err(error_text)?;
        codes.retain(|code| code.is_finite());
        codes.sort_by(f64::total_cmp);
        codes.dedup();
        if let [first, .., last] = codes[..] {
            self.time_codes.record_samples(first, last);
        }

        let start = self.time_codes.code_at(-self.timeline().fps.recip());
        let end = self.time_codes.code_at(self.timeline().duration());
        let before_end = codes.partition_point(|&code| code < end);
        codes.truncate(before_end + 1);
        let before_start = codes.partition_point(|&code| code < start);
        Ok(codes.split_off(before_start.saturating_sub(1)))
    }

    /// Whether any of these attributes has several samples that bear on the stage's frames.
    pub fn any_time_varying(&self, names: &[&str]) -> Result<bool, String> {
        // Every attribute is looked at, so that the samples of all of them are recorded.
        let mut varies = false;
        for name in names {
            varies |= self.sample_codes(name)?.len() > 1;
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
        let codes = self.sample_codes(name)?;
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

/// Exact integers, and the times of samples.
impl Prim<'_> {
    /// An array of integers, with all of their 64 bits.
    pub fn integers(&self, name: &str, time: f64) -> Result<Vec<i64>, String> {
        match self.value(name, time)? {
            Some(Value::Int64Vec(integers)) => Ok(integers),
            other => value::elements(name, other, |[integer]| integer as i64),
        }
    }

    /// The prim's metadata `key`, which is a list of integers.
    pub fn integer_list(&self, key: &str) -> Result<Vec<i64>, String> {
        let handle = self.handle.stage().attribute(self.path().clone());
        Ok(match handle.get_metadata(key).map_err(error_text)? {
            Some(Value::Int64ListOp(list)) => list.iter().copied().collect(),
            Some(Value::Int64Vec(list)) => list,
            _ => Vec::new(),
        })
    }

    /// The times of all of an attribute's samples, in seconds.
    pub fn sample_times(&self, name: &str) -> Result<Vec<f64>, String> {
        let mut codes = self.handle.attribute(name).time_sample_times().map_err(error_text)?;
        codes.retain(|code| code.is_finite());
        codes.sort_by(f64::total_cmp);
        codes.dedup();
        if let [first, .., last] = codes[..] {
            self.time_codes.record_samples(first, last);
        }
        Ok(codes.into_iter().map(|code| self.time_codes.time_at(code)).collect())
    }
}

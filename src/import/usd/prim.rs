//! A prim's attributes as plain numbers and text, at times in seconds.

use crate::error::ensure;
use crate::import::stage::{Samples, Timeline};
use crate::import::surface::{Scope, picked};
use crate::loader::Loader;
use bytemuck::Pod;
use glam::{DAffine3, DMat4, DQuat, DVec4};
use openusd::gf::f16;
use openusd::sdf::{Path, Value};
use openusd::usd::{self, TimeCode};
use std::cell::Cell;

pub struct Clock {
    pub timeline: Timeline,
    pub codes_per_second: f64,
    /// The least and the greatest time code of the samples that were looked at.
    pub seen: Cell<Option<[f64; 2]>>,
}

impl Clock {
    fn code(&self, time: f64) -> f64 {
        let code = (time + f64::from(self.timeline.first_frame) / self.timeline.fps) * self.codes_per_second;
        if (code - code.round()).abs() < 1e-6 { code.round() } else { code }
    }

    fn time(&self, code: f64) -> f64 {
        (code - self.code(0.0)) / self.codes_per_second
    }
}

/// The library's errors carry their causes in a chain.
pub fn cause(error: impl std::fmt::Display) -> String {
    format!("{error:#}")
}

fn flat<Scalar: Pod + Into<f64>>(values: &[impl Pod]) -> Vec<f64> {
    bytemuck::cast_slice::<_, Scalar>(values).iter().map(|&number| number.into()).collect()
}

/// Every component of every element, with a quaternion's W first.
pub fn numbers(value: &Value) -> Option<Vec<f64>> {
    macro_rules! cases {
        ($($scalar:ty: $($one:ident $many:ident),*;)*) => {
            match value {
                $($(Value::$one(own) => flat::<$scalar>(&[*own]), Value::$many(own) => flat::<$scalar>(own),)*)*
                Value::Bool(own) => vec![f64::from(*own)],
                Value::Int64Vec(own) => own.iter().map(|&number| number as f64).collect(),
                Value::TimeCode(own) => vec![TimeCode::from(*own).value()],
                Value::ValueVec(own) => own.iter().map(numbers).collect::<Option<Vec<_>>>()?.concat(),
                Value::Int64(own) => vec![*own as f64],
                Value::None | Value::ValueBlock => vec![],
                _ => return None,
            }
        };
    }
    Some(cases! {
        i32: Int IntVec, Vec2i Vec2iVec;
        u32: Uint UintVec;
        f16: Half HalfVec, Vec2h Vec2hVec, Vec3h Vec3hVec, Vec4h Vec4hVec, Quath QuathVec;
        f32: Float FloatVec, Vec2f Vec2fVec, Vec3f Vec3fVec, Vec4f Vec4fVec, Quatf QuatfVec;
        f64: Double DoubleVec, Vec2d Vec2dVec, Vec3d Vec3dVec, Vec4d Vec4dVec, Quatd QuatdVec, Matrix4d Matrix4dVec;
    })
}

pub fn texts(value: Option<Value>) -> Vec<String> {
    match value {
        Some(Value::Token(own)) => vec![own.to_string()],
        Some(Value::String(own)) => vec![own],
        Some(Value::TokenVec(own)) => own.iter().map(ToString::to_string).collect(),
        Some(Value::StringVec(own)) => own,
        _ => vec![],
    }
}

pub fn single<const N: usize, T: From<[f32; N]>>(own: [f64; N]) -> T {
    own.map(|number| number as f32).into()
}

/// A negative one is out of any range.
pub fn index([own]: [f64; 1]) -> u32 {
    own as i64 as u32
}

pub fn turn([w, x, y, z]: [f64; 4]) -> DQuat {
    DQuat::from_vec4(DVec4::new(x, y, z, w).normalize_or(DVec4::W))
}

pub fn affine(rows: [f64; 16]) -> DAffine3 {
    DAffine3::from_mat4(DMat4::from_cols_array(&rows))
}

#[derive(Clone)]
pub struct Prim<'a> {
    pub own: usd::Prim,
    pub clock: &'a Clock,
    pub loader: &'a Loader,
}

impl<'a> Prim<'a> {
    pub fn path(&self) -> &Path {
        self.own.path()
    }

    /// The prim at a path, or the one that has the property there.
    pub fn other(&self, path: &Path) -> Self {
        Self { own: self.own.stage().prim(path.prim_path()), ..*self }
    }

    /// From the top down to this one.
    pub fn line(&self) -> Vec<Self> {
        let mut line: Vec<Self> = self.path().ancestors_below_root().map(|path| self.other(&path)).collect();
        line.reverse();
        line
    }

    pub fn children(&self) -> Result<Vec<Self>, String> {
        Ok(self.own.children().map_err(cause)?.into_iter().map(|own| Self { own, ..*self }).collect())
    }

    pub fn type_name(&self) -> Result<String, String> {
        Ok(self.own.type_name().map_err(cause)?.map(|name| name.to_string()).unwrap_or_default())
    }

    pub fn properties(&self) -> Result<Vec<String>, String> {
        Ok(self.own.property_names().map_err(cause)?.iter().map(ToString::to_string).collect())
    }

    pub fn targets(&self, name: &str) -> Result<Vec<Path>, String> {
        self.own.relationship(name).forwarded_targets().map_err(cause)
    }

    pub fn metadata(&self, name: &str, key: &str) -> Result<Option<Value>, String> {
        self.own
            .stage()
            .attribute(self.path().append_property(name).map_err(cause)?)
            .get_metadata(key)
            .map_err(cause)
    }

    fn value_at_code(&self, name: &str, code: f64) -> Result<Option<Value>, String> {
        self.own.attribute(name).get_at(TimeCode::new(code)).map_err(|error| format!("`{name}`: {error:#}"))
    }

    pub fn value(&self, name: &str, time: f64) -> Result<Option<Value>, String> {
        self.value_at_code(name, self.clock.code(time))
    }

    pub fn texts(&self, name: &str) -> Result<Vec<String>, String> {
        self.value(name, 0.0).map(texts)
    }

    /// Empty if it has none.
    pub fn text(&self, name: &str) -> Result<String, String> {
        Ok(self.texts(name)?.pop().unwrap_or_default())
    }

    fn elements<const N: usize, T>(
        name: &str,
        value: Option<Value>,
        make: impl Fn([f64; N]) -> T,
    ) -> Result<Vec<T>, String> {
        let numbers =
            value.map_or(Some(vec![]), |value| numbers(&value)).filter(|numbers| numbers.len() % N == 0);
        let numbers = numbers.ok_or_else(|| format!("`{name}` is not made of groups of {N} numbers"))?;
        Ok(numbers.as_chunks().0.iter().copied().map(make).collect())
    }

    /// Empty if it has none.
    pub fn array<const N: usize, T>(
        &self,
        name: &str,
        time: f64,
        make: impl Fn([f64; N]) -> T,
    ) -> Result<Vec<T>, String> {
        Self::elements(name, self.value(name, time)?, make)
    }

    /// The library reads a sample such as `50` as an integer, which it would not interpolate.
    pub fn number(&self, name: &str, time: f64, absent: f64) -> Result<f64, String> {
        let code = self.clock.code(time);
        let (from, to) =
            self.own.attribute(name).bracketing_time_samples(code).map_err(cause)?.unwrap_or((code, code));
        let at =
            |code| Ok::<_, String>(Self::elements(name, self.value_at_code(name, code)?, |[own]| own)?.pop());
        let number = match (at(from)?, at(to)?) {
            (Some(start), Some(end)) if from < to => start + (end - start) * (code - from) / (to - from),
            (start, _) => start.unwrap_or(absent),
        };
        ensure!(number.abs() <= 1e15, "`{name}` is not a number within ±1e15");
        Ok(number)
    }

    /// The time codes of the samples that bear on the stage's frames.
    fn codes(&self, name: &str) -> Result<Vec<f64>, String> {
        let mut codes = self.own.attribute(name).time_sample_times().map_err(cause)?;
        codes.retain(|code| code.is_finite());
        codes.sort_by(f64::total_cmp);
        codes.dedup();
        if let [first, .., last] = codes[..] {
            self.clock.seen.update(|seen| {
                Some(seen.map_or([first, last], |[low, high]| [low.min(first), high.max(last)]))
            });
        }
        let [start, end] = [0.0, self.clock.timeline.duration()].map(|time| self.clock.code(time));
        codes.truncate(codes.partition_point(|&code| code < end) + 1);
        Ok(codes.split_off(codes.partition_point(|&code| code < start).saturating_sub(1)))
    }

    pub fn varies(&self, names: &[&str]) -> Result<bool, String> {
        names.iter().try_fold(false, |varies, name| Ok(self.codes(name)?.len() > 1 || varies))
    }

    pub fn samples<T: PartialEq>(
        &self,
        name: &str,
        read: impl Fn(Option<Value>) -> Result<T, String>,
    ) -> Result<Samples<T>, String> {
        let codes = self.codes(name)?;
        if codes.is_empty() {
            return read(self.value(name, 0.0)?).map(Samples::constant);
        }
        let values =
            codes.iter().map(|&code| read(self.value_at_code(name, code)?)).collect::<Result<_, _>>()?;
        Ok(Samples::new(codes.iter().map(|&code| self.clock.time(code)).collect(), values))
    }

    pub fn arrays<const N: usize, T: PartialEq>(
        &self,
        name: &str,
        make: impl Fn([f64; N]) -> T,
    ) -> Result<Samples<Vec<T>>, String> {
        self.samples(name, |value| Self::elements(name, value, &make))
    }

    /// With its indices applied. `None` if it has no values.
    pub fn primvar<const N: usize, T: Copy>(
        &self,
        name: &str,
        time: f64,
        make: impl Fn([f64; N]) -> T,
    ) -> Result<Option<(Vec<T>, Scope)>, String> {
        let values = self.array(name, time, make)?;
        if values.is_empty() {
            return Ok(None);
        }
        let scope = match texts(self.metadata(name, "interpolation")?).concat().as_str() {
            "uniform" => Scope::Face,
            "vertex" | "varying" => Scope::Point,
            "faceVarying" => Scope::Corner,
            "" if name == "normals" => Scope::Point,
            _ => Scope::Whole,
        };
        let indices = self.array(&format!("{name}:indices"), time, index)?;
        let values = if indices.is_empty() {
            values
        } else {
            picked(&values, &indices).map_err(|cause| format!("`{name}`: {cause}"))?
        };
        Ok(Some((values, scope)))
    }
}

//! The values that flags take: the ranges of numbers, and how the library's choices are spelled.

use crate::asset::Skinning;
use crate::bench::{FieldAsset, FieldMode};
use crate::color::ColorSpace;
use crate::cook::BindMethod;
use crate::device::Choice;
use crate::prepare::MAX_EPSILON;
use crate::scene::{Compression, Denoise, Mode, Pass};
use clap::ValueEnum;
use clap::builder::PossibleValue;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

fn number_in<T: FromStr + PartialOrd>(
    text: &str,
    range: RangeInclusive<T>,
    expected: &str,
) -> Result<T, String> {
    text.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| format!("expected {expected}"))
}

pub fn amount(text: &str) -> Result<f64, String> {
    number_in(text, 0.0..=1e15, "a number from 0 to 1e15")
}

pub fn epsilon(text: &str) -> Result<f64, String> {
    number_in(text, 0.0..=MAX_EPSILON, &format!("a number from 0 to {MAX_EPSILON}"))
}

pub fn rate(text: &str) -> Result<f64, String> {
    number_in(text, 1e-15..=1e15, "a rate above 0")
}

pub fn ray_count(text: &str) -> Result<u64, String> {
    number_in(&text.replace('_', ""), 1.0..=1e13, "a count from 1 to 1e13").map(|count: f64| count as u64)
}

pub fn share(text: &str) -> Result<f32, String> {
    number_in(text, 0.0..=1.0, "a number from 0 to 1")
}

pub fn stops(text: &str) -> Result<f32, String> {
    number_in(text, f32::MIN..=f32::MAX, "a number of stops")
}

pub fn crop(text: &str) -> Result<[u32; 4], String> {
    let sides: Option<Vec<u32>> = text.split(',').map(|side| side.trim().parse().ok()).collect();
    sides
        .and_then(|sides| sides.try_into().ok())
        .ok_or("expected four whole numbers, such as 100,50,740,410".into())
}

/// An `amount` of seconds, where zero stands for never.
pub fn interval(seconds: f64) -> Option<Duration> {
    (seconds > 0.0).then(|| Duration::from_secs_f64(seconds))
}

/// Lets a flag take an enum. Each variant has its word, and perhaps an alias and a line of help.
macro_rules! flag_values {
    ($($kind:ident { $($variant:ident = $word:literal $(| $alias:literal)? $(: $help:literal)?,)* })*) => {$(
        impl ValueEnum for $kind {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),*]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(match self {
                    $(Self::$variant => PossibleValue::new($word)$(.alias($alias))?$(.help($help))?,)*
                })
            }
        }
    )*};
}

flag_values! {
    Choice {
        Auto = "auto": "OptiX on a card with RT cores, CUDA on any other NVIDIA card, else the CPU",
        Optix = "optix",
        Cuda = "cuda",
        Cpu = "cpu",
    }
    Mode {
        Fast = "fast": "An instance per tet, with fragments that overlap at seams",
        Strict = "strict": "Every tet in world space: watertight, with no overlap",
        Exact = "exact": "No cage: every vertex is deformed, and each copy has its own BVH",
    }
    BindMethod {
        Fitted = "fitted": "By least squares, with parts that move apart in tets of their own",
        Nearest = "nearest": "As the paper does: each cage vertex copies the mesh's nearest vertex",
    }
    Compression {
        Zip = "zip",
        Piz = "piz",
        Dwaa = "dwaa" | "dwa",
        Dwab = "dwab",
        None = "none",
    }
    Denoise {
        Off = "off",
        Auto = "auto": "OptiX's on a GPU, and Open Image Denoise on the CPU",
        Optix = "optix",
        Oidn = "oidn",
    }
    ColorSpace {
        Rec709 = "rec709",
        Acescg = "acescg",
    }
    FieldAsset {
        Tree = "tree",
        Grass = "grass",
        Creature = "creature",
    }
    Skinning {
        Linear = "linear",
        DualQuaternion = "dual-quaternion",
    }
    FieldMode {
        Rigid = "rigid": "Ordinary instances, which do not move",
        Exact = "exact",
        Fast = "fast",
        Strict = "strict",
    }
}

impl ValueEnum for Pass {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.info().name))
    }
}

//! How the library's choices are spelled in flags, and their help.

use crate::bench::{Crop, Motion};
use crate::color::Space;
use crate::cook::BindMethod;
use crate::device::Choice;
use crate::scene::{Compression, Denoise, Mode, Pass, ViewTransform};
use clap::ValueEnum;
use clap::builder::PossibleValue;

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
    ViewTransform {
        Srgb = "srgb": "The sRGB curve, with highlights clipped",
        Aces = "aces": "ACES 2.0 for an sRGB display",
    }
    Denoise {
        Off = "off",
        Auto = "auto": "OptiX's on a GPU, and Open Image Denoise on the CPU",
        Optix = "optix",
        Oidn = "oidn",
    }
    Space {
        Rec709 = "rec709",
        Acescg = "acescg",
    }
    Crop {
        Tree = "tree",
        Grass = "grass",
        Creature = "creature",
    }
    Motion {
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

//! A frame's pixels: as sums while it is being sampled, and as channels once it is finished.

use crate::scene::{PassInfo, Precision, Size};
use glam::Vec4;
use rayon::prelude::*;
use std::sync::Arc;

/// The samples of an unfinished frame, which are all that it needs in order to go on.
#[derive(Clone, Debug, PartialEq)]
pub struct Film {
    /// The planes of a `FilmLayout`, one after another.
    pub sums: Vec<Vec4>,
    /// How many samples each pixel has been offered.
    pub samples: u32,
    /// How much of the frame's time limit they took.
    pub seconds: f64,
}

/// A finished frame. It covers the shot's window, from the top row down.
#[derive(Clone, Debug, PartialEq)]
pub struct FrameImage {
    pub size: Size,
    /// The beauty, as linear, premultiplied RGBA.
    pub pixels: Vec<Vec4>,
    /// The most samples that any pixel could take.
    pub samples: u32,
    /// The channels of all its other passes.
    pub channels: Vec<Channel>,
    pub manifests: Vec<Manifest>,
}

/// One number for each pixel, under its name in an EXR.
#[derive(Clone, Debug, PartialEq)]
pub struct Channel {
    pub name: String,
    pub precision: Precision,
    pub values: Vec<f32>,
}

/// The names in one of Cryptomatte's layers.
#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub layer: &'static str,
    /// What sets this layer's attributes apart in an EXR's header.
    pub key: String,
    pub json: Arc<str>,
}

impl Channel {
    /// The channels of these passes, with a zero for each pixel.
    pub fn blank(passes: impl Iterator<Item = &'static PassInfo>, pixels: usize) -> Vec<Self> {
        let names = passes.flat_map(|info| info.channel_names().map(|name| (name, info.precision)));
        let blank = |(name, precision)| Self { name, precision, values: vec![0.0; pixels] };
        Vec::from_iter(names).into_par_iter().map(blank).collect()
    }

    pub fn color(name: String, values: Vec<f32>) -> Self {
        Self { name, precision: Precision::Color, values }
    }
}

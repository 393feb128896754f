//! A frame's pixels: as sums while it is being sampled, and as channels once it is finished.

use crate::scene::{Pass, Precision, Size};
use glam::{Vec3, Vec4};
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
    /// Names the values of each of a pass's channels, which must come in the order of its row in the table.
    pub fn of_pass(pass: Pass, values: Vec<Vec<f32>>) -> impl Iterator<Item = Self> {
        let info = pass.info();
        assert_eq!(values.len(), info.channel_names().count(), "{} has other channels", info.name);
        info.channel_names().zip(values).map(|(name, values)| Self {
            name,
            precision: info.precision,
            values,
        })
    }

    pub fn color(name: String, values: Vec<f32>) -> Self {
        Self { name, precision: Precision::Color, values }
    }

    /// Takes vectors apart into the values of three channels.
    pub fn components(vectors: &[Vec3]) -> Vec<Vec<f32>> {
        (0..3).map(|axis| vectors.iter().map(|vector| vector[axis]).collect()).collect()
    }
}

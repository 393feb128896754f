//! A frame, as it is being sampled and once it is finished.

use crate::scene::Size;
use glam::{Vec3, Vec4};
use std::sync::Arc;

/// All that a frame needs in order to go on.
#[derive(Clone, Debug, PartialEq)]
pub struct Film {
    /// As `Backend::film` gives them.
    pub sums: Vec<Vec4>,
    pub samples: u32,
    /// Of its time limit.
    pub seconds: f64,
}

/// It covers the shot's window, from the top row down.
#[derive(Clone, Debug, PartialEq)]
pub struct FrameImage {
    pub size: Size,
    /// Linear, premultiplied RGBA.
    pub pixels: Vec<Vec4>,
    /// The most that any pixel could take.
    pub samples: u32,
    pub channels: Vec<Channel>,
    pub manifests: Vec<Manifest>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Channel {
    pub name: String,
    /// Only a colour may be stored as halves.
    pub is_color: bool,
    pub values: Vec<f32>,
}

/// The names in one of Cryptomatte's layers.
#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub layer: &'static str,
    pub key: String,
    pub json: Arc<str>,
}

impl Channel {
    pub fn data(name: &str, values: impl Iterator<Item = f32>) -> Self {
        Self { name: name.into(), is_color: false, values: values.collect() }
    }

    pub fn vectors(names: [&str; 3], values: &[Vec3]) -> [Self; 3] {
        std::array::from_fn(|axis| Self::data(names[axis], values.iter().map(|value| value[axis])))
    }

    pub fn colors(layer: &str, values: &[Vec3]) -> [Self; 3] {
        Self::vectors(["R", "G", "B"], values).map(|own| Self {
            name: format!("{layer}.{}", own.name),
            is_color: true,
            ..own
        })
    }
}

//! A frame's pixels: as sums while it is being sampled, and as channels once it is finished.

use super::DeepRow;
use crate::scene::{Precision, Size, color_channels};
use glam::{Vec3, Vec4};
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
    /// The samples of each row by their depths, if its film was deep.
    pub deep: Vec<DeepRow>,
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

impl FrameImage {
    /// A frame that is clear, and has no passes.
    pub fn blank(size: Size) -> Self {
        let pixels = bytemuck::zeroed_vec(size.width as usize * size.height as usize);
        Self { size, pixels, samples: 0, channels: vec![], manifests: vec![], deep: vec![] }
    }

    pub fn channel(&self, name: &str) -> Option<&[f32]> {
        self.channels.iter().find(|channel| channel.name == name).map(|channel| &channel.values[..])
    }

    /// Replaces a channel's values, or adds it as a colour.
    pub fn set_channel(&mut self, name: &str, values: Vec<f32>) {
        match self.channels.iter_mut().find(|channel| channel.name == name) {
            Some(channel) => channel.values = values,
            None => self.channels.push(Channel::color(name.into(), values)),
        }
    }

    /// Three of its channels together, if it has them.
    pub fn vectors(&self, names: [&str; 3]) -> Option<Vec<Vec3>> {
        let [xs, ys, zs] = [self.channel(names[0])?, self.channel(names[1])?, self.channel(names[2])?];
        Some((0..xs.len()).map(|pixel| Vec3::new(xs[pixel], ys[pixel], zs[pixel])).collect())
    }

    /// The `R`, `G` and `B` of one of its layers, if it has them.
    pub fn layer(&self, name: &str) -> Option<Vec<Vec3>> {
        self.vectors(color_channels(name).each_ref().map(String::as_str))
    }

    pub fn set_layer(&mut self, name: &str, colors: &[Vec3]) {
        for (component, channel) in color_channels(name).iter().enumerate() {
            self.set_channel(channel, colors.iter().map(|color| color[component]).collect());
        }
    }
}

impl Channel {
    /// Channels with these names and precisions, and a zero for each pixel.
    pub fn blank(names: impl Iterator<Item = (String, Precision)>, pixels: usize) -> Vec<Self> {
        let blank = |(name, precision)| Self { name, precision, values: vec![0.0; pixels] };
        Vec::from_iter(names).into_par_iter().map(blank).collect()
    }

    pub fn color(name: String, values: Vec<f32>) -> Self {
        Self { name, precision: Precision::Color, values }
    }
}

//! A texture's levels, each half as wide as the last. They are averaged as light, not as encoded bytes.

use crate::asset::Image;
use glam::{Vec2, Vec4};
use image::RgbaImage;
use rayon::prelude::*;

/// How an image's bytes are averaged.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Content {
    Data,
    Color,
    /// What is clear lends its colour to nothing.
    Cutout,
}

pub struct MipMap {
    pub width: u32,
    pub height: u32,
    pub texels: Vec<[u8; 4]>,
    /// Of each level.
    pub starts: Vec<u32>,
}

/// The texels under one of `to` across a row of `from`, each with its share.
fn covered(index: usize, from: usize, to: usize) -> impl Iterator<Item = (usize, f32)> + Clone {
    let (start, end) = (index * from, (index + 1) * from);
    (start / to..end.div_ceil(to))
        .map(move |i| (i, (end.min((i + 1) * to) - start.max(i * to)) as f32 / from as f32))
}

impl MipMap {
    pub fn new(image: &RgbaImage, content: Content) -> Self {
        let linear: [f32; 256] = std::array::from_fn(|byte| match content {
            Content::Data => byte as f32 / 255.0,
            _ => Image::srgb_to_linear(byte as f32 / 255.0),
        });
        let byte = |value: f32| (value * 255.0).round() as u8;
        let encode =
            |value| if content == Content::Data { byte(value) } else { Image::linear_to_srgb(value) };
        let (mut texels, mut starts) = (image.as_raw().as_chunks::<4>().0.to_vec(), vec![0]);
        let (mut width, mut height) = (image.width() as usize, image.height() as usize);
        while width * height > 1 {
            let (finer, across, down) =
                (&texels[texels.len() - width * height..], width.max(2) / 2, height.max(2) / 2);
            let average = |index: usize| {
                let (mut sum, mut alpha) = (Vec4::ZERO, 0.0);
                for (y, tall) in covered(index / across, height, down) {
                    for (x, wide) in covered(index % across, width, across) {
                        let [r, g, b, a] = finer[y * width + x];
                        let (share, opacity) = (tall * wide, f32::from(a) / 255.0);
                        let weight =
                            if content == Content::Cutout { share * (opacity + 1e-4) } else { share };
                        sum += glam::Vec3::from_array([r, g, b].map(|c| linear[usize::from(c)])).extend(1.0)
                            * weight;
                        alpha += share * opacity;
                    }
                }
                let [r, g, b] = (sum.truncate() / sum.w).to_array().map(encode);
                [r, g, b, byte(alpha)]
            };
            let coarser: Vec<[u8; 4]> =
                (0..across * down).into_par_iter().with_min_len(1024).map(average).collect();
            starts.push(texels.len() as u32);
            texels.extend(coarser);
            (width, height) = (across, down);
        }
        Self { width: image.width(), height: image.height(), texels, starts }
    }

    /// The nearest texel of the finest level, for coordinates in [0, 1].
    pub fn at(&self, uv: Vec2) -> [u8; 4] {
        let [x, y] = [(uv.x, self.width), (uv.y, self.height)]
            .map(|(at, side)| ((at * side as f32) as u32).min(side - 1));
        self.texels[(y * self.width + x) as usize]
    }
}

//! A texture's levels, each half as wide as the last. They are averaged as light, not as encoded bytes.

use super::Table;
use crate::asset::Image;
use crate::error::{Error, Result};
use crate::memory;
use crate::texture::covered;
use glam::{Vec2, Vec3};
use image::RgbaImage;
use rayon::prelude::*;

/// The weight that a wholly clear texel keeps in a cutout, so that a clear region still has a colour.
const CLEAR_WEIGHT: f32 = 1e-4;
const TEXELS_PER_TASK: usize = 1024;

/// What an image's bytes mean, which says how they are averaged.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Content {
    /// Linear numbers.
    Data,
    /// sRGB colours.
    Color,
    /// sRGB colours with alpha, where what is clear lends its colour to nothing.
    Weighted,
    /// The same, where what is wholly clear is never seen, and so takes on the colour around it.
    Cutout,
}

/// An image at every level, down to one texel.
#[derive(Clone)]
pub struct MipMap {
    pub width: u32,
    pub height: u32,
    /// RGBA from the lowest byte up, level after level.
    pub texels: Table<u32>,
    /// Where each level starts.
    pub starts: Vec<u32>,
}

/// One level.
struct Level<'a> {
    texels: &'a [[u8; 4]],
    width: usize,
    height: usize,
}

fn to_byte(value: f32) -> u8 {
    (value * 255.0).round() as u8
}

/// The level of this width and height, by a box filter over a finer one.
fn downsample(finer: &Level, [width, height]: [usize; 2], content: Content) -> Vec<[u8; 4]> {
    let decoded: [f32; 256] = std::array::from_fn(|byte| match content {
        Content::Data => byte as f32 / 255.0,
        _ => Image::srgb_to_linear(byte as f32 / 255.0),
    });
    let encode = |value| if content == Content::Data { to_byte(value) } else { Image::linear_to_srgb(value) };
    let average = |index: usize| {
        let mut color = Vec3::ZERO;
        let mut total_weight = 0.0;
        let mut alpha = 0.0;
        for (y, share_down) in covered(index / width, finer.height, height) {
            for (x, share_across) in covered(index % width, finer.width, width) {
                let [rgb @ .., alpha_byte] = finer.texels[y * finer.width + x];
                let share = share_down * share_across;
                let opacity = f32::from(alpha_byte) / 255.0;
                let is_weighted = matches!(content, Content::Weighted | Content::Cutout);
                let weight = if is_weighted { share * (opacity + CLEAR_WEIGHT) } else { share };
                color += Vec3::from_array(rgb.map(|byte| decoded[usize::from(byte)])) * weight;
                total_weight += weight;
                alpha += share * opacity;
            }
        }
        let [red, green, blue] = (color / total_weight).to_array().map(encode);
        [red, green, blue, to_byte(alpha)]
    };
    (0..width * height).into_par_iter().with_min_len(TEXELS_PER_TASK).map(average).collect()
}

/// Gives each wholly clear texel of a level the colour above it, so that interpolation brings no other into a leaf.
fn fill_clear_texels(texels: &mut [[u8; 4]], [width, height]: [usize; 2], coarser: &Level) {
    let fill = |(index, texel): (usize, &mut [u8; 4])| {
        if texel[3] == 0 {
            let x = index % width * coarser.width / width;
            let y = index / width * coarser.height / height;
            texel[..3].copy_from_slice(&coarser.texels[y * coarser.width + x][..3]);
        }
    };
    texels.par_iter_mut().enumerate().with_min_len(TEXELS_PER_TASK).for_each(fill);
}

/// Refuses to make MIP maps of images with these numbers of texels, unless they fit. One is made on each thread.
pub fn check_room(mut texels: Vec<usize>) -> Result<()> {
    // All the levels together have a third more texels than the first.
    let with_levels = |texels: usize| texels + texels / 3;
    texels.sort_unstable();
    let all: usize = texels.iter().sum();
    // While one is made, its image and its levels are held beside its table. They may be the smallest.
    let at_once: usize = texels.iter().take(rayon::current_num_threads()).sum();
    let held = with_levels(all) + at_once + with_levels(at_once);
    memory::check_bytes((held * size_of::<u32>()) as u64, format_args!("textures of {all} texels"))
        .map_err(Error::Memory)
}

impl MipMap {
    pub fn new(image: &RgbaImage, content: Content) -> Result<Self> {
        let mut texels: Vec<u32> = bytemuck::pod_collect_to_vec(image.as_raw());
        let mut starts = vec![0];
        let (mut width, mut height) = (image.width() as usize, image.height() as usize);
        while width * height > 1 {
            let last = bytemuck::cast_slice(&texels[texels.len() - width * height..]);
            let finer = Level { texels: last, width, height };
            [width, height] = [width, height].map(|side| side.max(2) / 2);
            let coarser = downsample(&finer, [width, height], content);
            starts.push(texels.len() as u32);
            texels.extend(coarser.into_iter().map(u32::from_ne_bytes));
        }

        let filled_levels = if content == Content::Cutout { starts.len() - 1 } else { 0 };
        let size_of_level =
            |level: usize| [image.width(), image.height()].map(|side| (side >> level).max(1) as usize);
        for level in (0..filled_levels).rev() {
            let (finer, coarser) =
                bytemuck::cast_slice_mut(&mut texels).split_at_mut(starts[level + 1] as usize);
            let [width, height] = size_of_level(level + 1);
            let coarser = Level { texels: coarser, width, height };
            fill_clear_texels(&mut finer[starts[level] as usize..], size_of_level(level), &coarser);
        }
        Ok(Self { width: image.width(), height: image.height(), texels: Table::copy_of(&texels)?, starts })
    }

    /// The nearest texel of the finest level, for coordinates in [0, 1].
    pub fn at(&self, uv: Vec2) -> [u8; 4] {
        let nearest = |coordinate: f32, side: u32| ((coordinate * side as f32) as u32).min(side - 1);
        let index = nearest(uv.y, self.height) * self.width + nearest(uv.x, self.width);
        self.texels[index as usize].to_ne_bytes()
    }
}

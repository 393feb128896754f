//! Materials, decoded textures, and the tables that sample a sky.

use crate::asset::{self, Alpha, Wrap};
use crate::error::Result;
use crate::import::SkyImage;
use crate::layout::{self, NONE};
use crate::scene::Shot;
use bytemuck::Zeroable;
use rayon::prelude::*;

#[derive(Default)]
pub struct Look {
    pub materials: Vec<layout::Material>,
    /// Each with the index of its image.
    pub textures: Vec<(layout::Texture, usize)>,
    pub images: Vec<image::RgbaImage>,
}

impl Look {
    /// Also returns where each model's materials start.
    pub fn new(shot: &Shot) -> Result<(Self, Vec<u32>)> {
        let (mut look, mut firsts) = (Self::default(), Vec::new());
        for model in &shot.models {
            firsts.push(look.materials.len() as u32);
            let first_image = look.images.len();
            let images: Vec<_> = model.asset.images.par_iter().map(asset::Image::decode).collect();
            look.images.extend(
                images.into_iter().collect::<Result<Vec<_>, _>>().map_err(|cause| model.fault(cause))?,
            );
            model.asset.materials.iter().for_each(|material| look.add_material(material, first_image));
        }
        Ok((look, firsts))
    }

    fn add_texture(&mut self, texture: asset::Texture, first_image: usize) -> u32 {
        let image = first_image + texture.image as usize;
        let (width, height) = self.images[image].dimensions();
        let wrap = texture.wrap.map(|wrap| match wrap {
            Wrap::Repeat => layout::WRAP_REPEAT,
            Wrap::Clamp => layout::WRAP_CLAMP,
            Wrap::Mirror => layout::WRAP_MIRROR,
        });
        self.textures.push((
            layout::Texture { width, height, wrap, nearest: texture.nearest.into(), ..Zeroable::zeroed() },
            image,
        ));
        self.textures.len() as u32 - 1
    }

    fn add_material(&mut self, material: &asset::Material, first_image: usize) {
        let [base_color_texture, metallic_roughness_texture, emission_texture] = material
            .textures()
            .map(|texture| texture.map_or(NONE, |texture| self.add_texture(texture, first_image)));
        let (alpha_mode, alpha_cutoff) = match material.alpha {
            Alpha::Opaque => (layout::ALPHA_OPAQUE, 0.0),
            Alpha::Mask { cutoff } => (layout::ALPHA_MASK, cutoff),
            Alpha::Blend => (layout::ALPHA_BLEND, 0.0),
        };
        self.materials.push(layout::Material {
            base_color: material.base_color.truncate(),
            alpha: material.base_color.w,
            emission: material.emission,
            metallic: material.metallic.min(1.0),
            roughness: material.roughness.min(1.0),
            specular: material.specular.min(1.0),
            alpha_mode,
            alpha_cutoff,
            base_color_texture,
            metallic_roughness_texture,
            emission_texture,
        });
    }
}

/// See `Environment` in the layout.
pub struct SkyTables {
    pub row_cdf: Vec<f32>,
    pub column_cdf: Vec<f32>,
}

/// Runs from exactly 0 to exactly 1, and evenly if there is no weight at all. Also returns the sum.
fn cumulative(weights: &[f64]) -> (Vec<f32>, f64) {
    let total: f64 = weights.iter().sum();
    let mut sum = 0.0;
    let mut cdf = vec![0.0];
    for (weight, count) in weights.iter().zip(1..) {
        sum += weight;
        cdf.push(if total > 0.0 { sum / total } else { f64::from(count) / weights.len() as f64 } as f32);
    }
    (cdf, total)
}

impl SkyTables {
    pub fn new(sky: &SkyImage) -> Self {
        let (width, height) = (sky.width, sky.texels.len() / sky.width);
        // A cell's weight is the mean of the interpolated image over it, so a bright texel's
        // neighbours, which it bleeds into, are sampled too.
        let shares = [0.125, 0.75, 0.125];
        let across = |x: usize, y: usize| {
            (0..3)
                .map(|i| {
                    shares[i] * f64::from(sky.texels[y * width + (x + width + i - 1) % width].element_sum())
                })
                .sum::<f64>()
        };
        let cell = |x: usize, y: usize| {
            (0..3).map(|i| shares[i] * across(x, (y + i).clamp(1, height) - 1)).sum::<f64>()
        };
        let (columns, rows): (Vec<Vec<f32>>, Vec<f64>) = (0..height)
            .into_par_iter()
            .map(|y| {
                let (cdf, total) = cumulative(&(0..width).map(|x| cell(x, y)).collect::<Vec<_>>());
                (cdf, total * (std::f64::consts::PI * (y as f64 + 0.5) / height as f64).sin())
            })
            .unzip();
        Self { row_cdf: cumulative(&rows).0, column_cdf: columns.concat() }
    }
}

//! The form that a file's texels have on a device.
//!
//! Most stay as they are, and kernels undo their curve and apply their matrix. Those that kernels could not read so are
//! converted to linear Rec.709 as they are loaded.

use super::file::Header;
use super::samples::{SampleType, TexelFormat};
use crate::color::{Curve, Encoding};
use crate::layout::INVERSE_CLEAR_WEIGHT;
use glam::{Mat3, Vec4, Vec4Swizzles};
use std::sync::LazyLock;

/// The weight that a wholly clear texel keeps, so that a clear region still has a colour.
const CLEAR_WEIGHT: f32 = 1.0 / INVERSE_CLEAR_WEIGHT as f32;

static SRGB_TO_LINEAR: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|byte| Curve::Srgb.decode(byte as f32 / 255.0)));

/// How a page's texels are stored, and how they come from the file's.
pub struct StoredTexels {
    pub format: TexelFormat,
    pub curve: Curve,
    pub to_rec709: Mat3,
    /// Whether colours are multiplied by their alpha plus `CLEAR_WEIGHT`, so that what is clear lends none.
    pub is_weighted: bool,
    /// The file's format and its space, if its texels are converted.
    converted_from: Option<(TexelFormat, Encoding)>,
    /// Whether the file's colours are divided by their alpha first.
    undoes_alpha: bool,
}

impl StoredTexels {
    /// `is_cutout` says whether the file's alpha decides where its colours are seen.
    pub fn new(header: &Header, encoding: &Encoding, is_cutout: bool) -> Self {
        let format = header.format;
        let is_weighted = is_cutout && format.has_alpha();
        let undoes_alpha = is_weighted && header.is_premultiplied;
        match *encoding {
            Encoding::Simple { curve, to_rec709 } if !is_weighted => {
                Self { format, curve, to_rec709, is_weighted, converted_from: None, undoes_alpha }
            }
            _ => Self {
                format: TexelFormat {
                    // A half has more precision than a byte, and less than the rest need once they are converted.
                    sample: if format.sample == SampleType::U8 { SampleType::F16 } else { SampleType::F32 },
                    channels: 3 + usize::from(format.has_alpha()),
                },
                curve: Curve::Linear,
                to_rec709: Mat3::IDENTITY,
                is_weighted,
                converted_from: Some((format, encoding.clone())),
                undoes_alpha,
            },
        }
    }

    /// Takes finite texels of the file to their stored form.
    pub(super) fn convert(&self, bytes: Vec<u8>) -> Vec<u8> {
        let Some((file_format, encoding)) = &self.converted_from else { return bytes };
        let mut values = Vec::with_capacity(bytes.len() / file_format.bytes() * self.format.channels);
        for texel in file_format.to_rgba(&bytes) {
            let straight =
                if self.undoes_alpha && texel.w > 0.0 { texel.xyz() / texel.w } else { texel.xyz() };
            let weight = if self.is_weighted { texel.w.max(0.0) + CLEAR_WEIGHT } else { 1.0 };
            let stored = (encoding.decode(straight) * weight).extend(texel.w);
            values.extend_from_slice(&stored.to_array()[..self.format.channels]);
        }
        let mut stored = self.format.sample.to_samples(&values);
        self.format.sample.make_finite(&mut stored);
        stored
    }

    /// Applies a function to each of the colours' samples, and to no alpha.
    fn map_colors(&self, values: &mut [f32], map: impl Fn(f32) -> f32) {
        for texel in values.chunks_exact_mut(self.format.channels) {
            texel[..self.format.color_channels()].iter_mut().for_each(|value| *value = map(*value));
        }
    }

    /// The samples of stored texels with their curve undone, which is how they are averaged.
    pub(super) fn to_linear(&self, bytes: &[u8]) -> Vec<f32> {
        let mut values = self.format.sample.to_floats(bytes);
        match (self.curve, self.format.sample) {
            (Curve::Linear, _) => {}
            (Curve::Srgb, SampleType::U8) => {
                let table = &*SRGB_TO_LINEAR;
                self.map_colors(&mut values, |value| table[usize::from((value * 255.0 + 0.5) as u8)]);
            }
            (curve, _) => self.map_colors(&mut values, |value| curve.decode(value)),
        }
        values
    }

    /// The inverse of `to_linear`.
    pub(super) fn encode(&self, linear: &[f32]) -> Vec<u8> {
        let mut values = linear.to_vec();
        self.map_colors(&mut values, |value| self.curve.encode(value));
        self.format.sample.to_samples(&values)
    }

    /// What a lookup gives at the centre of each stored texel.
    pub(super) fn to_values(&self, bytes: &[u8]) -> Vec<Vec4> {
        let value = |texel: Vec4| {
            let color = self.to_rec709 * texel.xyz().map(|value| self.curve.decode(value));
            let weight = if self.is_weighted { texel.w.max(0.0) + CLEAR_WEIGHT } else { 1.0 };
            (color / weight).extend(texel.w)
        };
        self.format.to_rgba(bytes).into_iter().map(value).collect()
    }
}

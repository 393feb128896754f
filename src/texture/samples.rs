//! The numbers that texels are made of.

use glam::Vec4;
use half::f16;

/// The type of each of a texel's channels. The layout's `SAMPLE_` constants are in the same order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SampleType {
    U8,
    U16,
    F16,
    F32,
}

impl SampleType {
    pub fn bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 | Self::F16 => 2,
            Self::F32 => 4,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32)
    }

    /// The values of some samples. Integers run from zero to one.
    pub fn to_floats(self, bytes: &[u8]) -> Vec<f32> {
        let pairs = || bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair));
        match self {
            Self::U8 => bytes.iter().map(|&byte| f32::from(byte) / 255.0).collect(),
            Self::U16 => pairs().map(|number| f32::from(number) / 65535.0).collect(),
            Self::F16 => pairs().map(|bits| f16::from_bits(bits).to_f32()).collect(),
            Self::F32 => bytemuck::pod_collect_to_vec(bytes),
        }
    }

    /// The samples that are nearest to some values.
    pub fn to_samples(self, values: &[f32]) -> Vec<u8> {
        let values = values.iter().copied();
        let to_half = |value: f32| f16::from_f32(value.clamp(f16::MIN.into(), f16::MAX.into()));
        match self {
            Self::U8 => values.map(|value| (value * 255.0 + 0.5) as u8).collect(),
            Self::U16 => values.flat_map(|value| ((value * 65535.0 + 0.5) as u16).to_le_bytes()).collect(),
            Self::F16 => values.flat_map(|value| to_half(value).to_le_bytes()).collect(),
            Self::F32 => values.flat_map(f32::to_le_bytes).collect(),
        }
    }

    /// Makes each NaN zero, and each infinity the greatest half of its sign. Returns whether there were any.
    pub fn make_finite(self, bytes: &mut [u8]) -> bool {
        const HALF_EXPONENT: u16 = 0x7c00;
        let is_finite = match self {
            Self::U8 | Self::U16 => true,
            Self::F16 => {
                let is_finite = |&pair| u16::from_le_bytes(pair) & HALF_EXPONENT != HALF_EXPONENT;
                bytes.as_chunks().0.iter().all(is_finite)
            }
            Self::F32 => bytes.as_chunks().0.iter().all(|&word| f32::from_le_bytes(word).is_finite()),
        };
        if !is_finite {
            let mut values = self.to_floats(bytes);
            for value in values.iter_mut().filter(|value| !value.is_finite()) {
                *value = if value.is_nan() { 0.0 } else { f16::MAX.to_f32().copysign(*value) };
            }
            bytes.copy_from_slice(&self.to_samples(&values));
        }
        !is_finite
    }
}

/// What a texel holds: grey, grey and alpha, RGB or RGBA, by its number of channels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TexelFormat {
    pub sample: SampleType,
    pub channels: usize,
}

impl TexelFormat {
    pub fn bytes(self) -> usize {
        self.sample.bytes() * self.channels
    }

    pub fn has_alpha(self) -> bool {
        self.channels.is_multiple_of(2)
    }

    /// The channels before any alpha.
    pub fn color_channels(self) -> usize {
        self.channels - usize::from(self.has_alpha())
    }

    pub fn to_rgba(self, bytes: &[u8]) -> Vec<Vec4> {
        let widen = |texel: &[f32]| match *texel {
            [grey] => Vec4::new(grey, grey, grey, 1.0),
            [grey, alpha] => Vec4::new(grey, grey, grey, alpha),
            [red, green, blue] => Vec4::new(red, green, blue, 1.0),
            _ => Vec4::from_slice(texel),
        };
        self.sample.to_floats(bytes).chunks_exact(self.channels).map(widen).collect()
    }
}

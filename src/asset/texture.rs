//! Textures, and the image files that they sample.

use crate::color::Curve;
use crate::texture::{ImageSet, Source, whole};
use glam::{Affine2, Vec2};
use serde::Serialize;
use std::sync::Arc;

/// One of an asset's images, with the way to sample it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Texture {
    pub image: u32,
    /// How it wraps in U and in V.
    pub wrap: [Wrap; 2],
    /// Whether a lookup takes the nearest texel, with no interpolation.
    pub nearest: bool,
    /// The map from the mesh's UVs to the image's.
    pub transform: Affine2,
    /// The factor on a normal map's slopes.
    pub strength: f32,
}

impl Default for Texture {
    fn default() -> Self {
        Self {
            image: 0,
            wrap: [Wrap::Repeat; 2],
            nearest: false,
            transform: Affine2::IDENTITY,
            strength: 1.0,
        }
    }
}

/// Converts a transform of UVs whose origin is the image's bottom left to one of ours, whose origin is its top left.
pub fn from_bottom_left_uvs(uv_transform: Affine2) -> Affine2 {
    let flip = Affine2::from_scale_angle_translation(Vec2::new(1.0, -1.0), 0.0, Vec2::Y);
    flip * uv_transform * flip
}

/// What a texture shows beyond the edge of its image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub enum Wrap {
    #[default]
    Repeat,
    Clamp,
    Mirror,
}

/// An image file or a UDIM set of them, still encoded as it was found. Assets may share its data.
#[derive(Clone, Debug, Serialize)]
pub struct Image {
    pub name: String,
    data: ImageData,
}

/// The two kinds of image, which src/texture describes.
#[derive(Clone, Debug, Serialize)]
enum ImageData {
    Plain(Arc<[u8]>),
    /// Only a pattern can read it.
    Paged(Arc<ImageSet>),
}

impl Image {
    /// The image of a file that is decoded whole, to 8 bits.
    pub fn plain(name: &str, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self { name: name.into(), data: ImageData::Plain(bytes.into()) }
    }

    pub fn of_set(name: &str, set: ImageSet) -> Self {
        Self { name: name.into(), data: ImageData::Paged(set.into()) }
    }

    /// Its files, unless it is plain.
    pub fn paged(&self) -> Option<&ImageSet> {
        if let ImageData::Paged(set) = &self.data { Some(set) } else { None }
    }

    /// The bytes of its file, or none if it is paged.
    pub fn plain_bytes(&self) -> &[u8] {
        if let ImageData::Plain(bytes) = &self.data { bytes } else { &[] }
    }

    /// The same, to keep.
    pub fn shared_bytes(&self) -> Arc<[u8]> {
        if let ImageData::Plain(bytes) = &self.data { bytes.clone() } else { Arc::default() }
    }

    /// A number that only its clones have, for as long as any of them lives.
    pub fn identity(&self) -> usize {
        match &self.data {
            ImageData::Plain(bytes) => bytes.as_ptr().addr(),
            ImageData::Paged(set) => Arc::as_ptr(set).addr(),
        }
    }

    /// Whether both come from the same files, in whatever colour space.
    pub fn has_files_of(&self, other: &Self) -> bool {
        let origin = |image: &Self| match image.paged().map(|set| &set.tiles[0].file.source) {
            Some(Source::Memory(bytes)) => bytes.as_ptr().addr(),
            Some(on_disk) => std::ptr::from_ref(on_disk).addr(),
            None => image.identity(),
        };
        origin(self) == origin(other)
    }

    /// Decodes a plain image.
    pub fn decode(&self) -> Result<image::RgbaImage, String> {
        whole::decode_rgba8(&self.name, self.plain_bytes())
    }

    /// The texels that decoding a plain image will give. It is zero for a file that is bound to fail.
    pub fn texels(&self) -> usize {
        whole::texel_count(self.plain_bytes())
    }

    /// Reads every texel, to find any damage.
    pub fn check_texels(&self) -> Result<(), String> {
        self.paged().map_or_else(|| self.decode().map(drop), ImageSet::check_texels)
    }

    /// Whether any texel is not opaque.
    pub fn is_partly_clear(&self) -> Result<bool, String> {
        match self.paged() {
            Some(set) => set.is_partly_clear(),
            None => Ok(self.decode()?.pixels().any(|texel| texel[3] < u8::MAX)),
        }
    }

    /// Whether every texel has as much red as blue.
    pub fn is_grey(&self) -> Result<bool, String> {
        match self.paged() {
            Some(set) => Ok(!set.has_texel(|texel| texel.x != texel.z)?),
            None => Ok(self.decode()?.pixels().all(|&image::Rgba([red, _, blue, _])| red == blue)),
        }
    }

    /// The inverse of the sRGB transfer function.
    pub fn srgb_to_linear(value: f32) -> f32 {
        Curve::Srgb.decode(value)
    }

    /// The sRGB transfer function, rounded to a byte.
    pub fn linear_to_srgb(value: f32) -> u8 {
        (Curve::Srgb.encode(value) * 255.0).round() as u8
    }
}

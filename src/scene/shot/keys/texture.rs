//! The keys that assign a texture to one of a material's inputs.

use super::Number;
use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use std::path::PathBuf;

/// A texture: an image file, or a table that also says how to read it. It replaces what its input had, and a value
/// that is given beside it multiplies it.
#[derive(JsonSchema)]
#[schemars(untagged)]
pub enum TextureKey {
    File(PathBuf),
    Table(TextureTable),
}

impl TextureKey {
    pub fn table(&self) -> TextureTable {
        match self {
            Self::File(file) => TextureTable { file: file.clone(), ..TextureTable::default() },
            Self::Table(table) => table.clone(),
        }
    }
}

/// This is not derived, since a fault within the table would then go unnamed.
impl<'de> Deserialize<'de> for TextureKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct FileOrTable;

        impl<'de> Visitor<'de> for FileOrTable {
            type Value = TextureKey;

            fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str("an image file, or a table with `file`")
            }

            fn visit_str<E>(self, file: &str) -> Result<TextureKey, E> {
                Ok(TextureKey::File(file.into()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<TextureKey, A::Error> {
                TextureTable::deserialize(MapAccessDeserializer::new(map)).map(TextureKey::Table)
            }
        }
        deserializer.deserialize_any(FileOrTable)
    }
}

/// An image, and how it lies on the mesh's first UVs, which start at its bottom left.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TextureTable {
    /// A PNG, JPEG, WebP, TGA, BMP, TIFF, `.tx`, EXR or `.hdr` file. With `<UDIM>` in its name, it is a UDIM set.
    pub file: PathBuf,
    /// The channel that a single number is read from. The default is `"r"`, or `"a"` for the `alpha` of an image
    /// that is partly clear.
    pub channel: Option<TextureChannel>,
    /// How the image is encoded, such as `"srgb"`, `"raw"`, `"acescg"` or a space of the OCIO config. The default for a
    /// colour is the file's own, or else `"srgb"` for integers and linear for floats. For all else it is `"raw"`.
    pub color_space: Option<String>,
    /// What lies beyond the image's edges. The default is `"repeat"`.
    pub wrap: Option<TextureWrap>,
    /// Multiplies U and V, so that `[4, 4]` repeats the image four times each way.
    pub scale: Option<[Number; 2]>,
    /// Then turns them anticlockwise, by this many degrees.
    pub rotation: Option<Number>,
    /// Is then added to them.
    pub offset: Option<[Number; 2]>,
    /// Multiplies a normal map's slopes.
    pub strength: Option<Number>,
}

/// A channel of an image.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TextureChannel {
    R,
    G,
    B,
    A,
}

/// What a texture shows beyond the edges of its image.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TextureWrap {
    Repeat,
    Clamp,
    Mirror,
}

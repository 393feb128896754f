//! Decides the colour space of each texture: by its material, or else by its file, or else by the OCIO config's rules.

use super::Ignored;
use crate::asset::Image;
use crate::color::{Curve, Encoding};
use crate::error::ensure;
use crate::loader::Loader;
use crate::ocio_config;
use crate::texture::{FileSpace, ImageFile, ImageSet, Source, whole};
use std::collections::HashMap;
use std::path::Path;

/// The names of numbers that are no colour.
const DATA_NAMES: [&str; 5] = ["raw", "data", "none", "identity", "non-color"];

/// What a material says of the space that it wants a texture read in.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum SpaceRule {
    /// Its numbers are no colour.
    Data,
    /// It is a colour. If nothing says more, integers are sRGB and floats are linear.
    Color,
    /// UsdUVTexture's `auto`. If nothing says more, only three or four channels of 8 bits are sRGB.
    Auto,
    /// A space that `ColorSpaces::named` knows.
    Named(String),
}

/// An image as a lookup is to read it.
pub struct Reading {
    /// The same files in another space, if the image itself will not do.
    pub image: Option<Image>,
    /// The value of `Lookup::is_color`.
    pub is_color: bool,
}

/// The colour spaces that one file's materials have named.
#[derive(Default)]
pub struct ColorSpaces {
    loader: Loader,
    by_name: HashMap<String, Option<Encoding>>,
}

impl ColorSpaces {
    pub fn new(loader: &Loader) -> Self {
        Self { loader: loader.clone(), by_name: HashMap::new() }
    }

    /// `None` if no space has this name.
    pub fn named(&mut self, name: &str) -> Result<Option<Encoding>, String> {
        if !self.by_name.contains_key(name) {
            self.by_name.insert(name.into(), ocio_config::encoding_named(name, &self.loader)?);
        }
        Ok(self.by_name[name].clone())
    }

    /// The rule for a space that a material names. If the name is empty or unknown, it is `otherwise`.
    pub fn rule(
        &mut self,
        name: &str,
        otherwise: SpaceRule,
        ignored: &mut Ignored,
    ) -> Result<SpaceRule, String> {
        if name.is_empty() || name.eq_ignore_ascii_case("auto") {
            return Ok(otherwise);
        }
        if DATA_NAMES.contains(&name.to_lowercase().as_str()) {
            return Ok(SpaceRule::Data);
        }
        if self.named(name)?.is_none() {
            ignored.leave_out(format!("the colour space `{name}` of a texture"));
            return Ok(otherwise);
        }
        Ok(SpaceRule::Named(name.into()))
    }

    /// The space that the config gives a file. Its folder has no say, since nodes may mount that anywhere.
    fn by_file_name(&self, name: &str) -> Result<Option<Encoding>, String> {
        // A file within a USD package is named as in `tree.usdz[bark.png]`.
        let innermost = name.trim_end_matches(']').rsplit('[').next().unwrap_or(name);
        let file_name = Path::new(innermost).file_name().unwrap_or_default().to_string_lossy();
        ocio_config::encoding_by_rules(&file_name, &self.loader)
    }

    /// The space of a paged file, where its material names none.
    fn of_file(
        &mut self,
        file: &ImageFile,
        rule: &SpaceRule,
        ignored: &mut Ignored,
    ) -> Result<Encoding, String> {
        let mut is_srgb = match rule {
            SpaceRule::Auto => file.has_color_bytes(),
            _ => !file.header.format.sample.is_float(),
        };
        match &file.header.space {
            FileSpace::Unstated => {}
            FileSpace::Likely { is_srgb: is_likely_srgb } => is_srgb = *is_likely_srgb,
            FileSpace::Linear(primaries) => {
                let encoding = Encoding::new(Curve::Linear, *primaries);
                ensure!(
                    encoding.is_valid(),
                    "image `{}`: its chromaticities are not a colour space",
                    file.name
                );
                return Ok(encoding);
            }
            FileSpace::Named(name) => match self.named(name)? {
                Some(encoding) => return Ok(encoding),
                None => ignored.leave_out(format!("the colour space `{name}` that a texture's file states")),
            },
        }
        Ok(self.by_file_name(&file.name)?.unwrap_or(if is_srgb { Encoding::SRGB } else { Encoding::RAW }))
    }

    /// The same for a plain image.
    fn of_plain(&self, image: &Image, rule: &SpaceRule) -> Result<Encoding, String> {
        let bytes = image.plain_bytes();
        let is_srgb = *rule != SpaceRule::Auto
            || whole::is_srgb_by_gamma(std::io::Cursor::new(bytes))
                .unwrap_or_else(|| whole::has_color_bytes(bytes));
        Ok(self.by_file_name(&image.name)?.unwrap_or(if is_srgb { Encoding::SRGB } else { Encoding::RAW }))
    }

    /// How to read an image by a rule. A plain image that is neither sRGB nor linear Rec.709 becomes a paged one.
    pub fn reading(
        &mut self,
        image: &Image,
        rule: &SpaceRule,
        ignored: &mut Ignored,
    ) -> Result<Reading, String> {
        let (named, label) = match rule {
            SpaceRule::Data => return Ok(Reading { image: None, is_color: false }),
            SpaceRule::Named(name) => (self.named(name)?, name.as_str()),
            SpaceRule::Color => (None, "a colour"),
            SpaceRule::Auto => (None, "auto"),
        };
        let set = match (image.paged(), image.shared_bytes()) {
            (Some(own), _) => {
                let mut set = own.clone();
                for tile in &mut set.tiles {
                    tile.encoding =
                        named.clone().map_or_else(|| self.of_file(&tile.file, rule, ignored), Ok)?;
                }
                if set.tiles.iter().zip(&own.tiles).all(|(new, old)| new.encoding == old.encoding) {
                    return Ok(Reading { image: None, is_color: true });
                }
                set
            }
            (None, bytes) => {
                let encoding = named.map_or_else(|| self.of_plain(image, rule), Ok)?;
                if encoding == Encoding::SRGB || encoding == Encoding::RAW {
                    return Ok(Reading { image: None, is_color: encoding == Encoding::SRGB });
                }
                let mut set = ImageSet::of_file(ImageFile::open(&image.name, Source::Memory(bytes))?);
                set.tiles[0].encoding = encoding;
                set
            }
        };
        Ok(Reading { image: Some(Image::of_set(&format!("{} as {label}", image.name), set)), is_color: true })
    }
}

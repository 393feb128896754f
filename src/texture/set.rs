//! What a paged image is made of: one file, or the tiles of a UDIM set.

use super::file::ImageFile;
use super::udim;
use crate::color::Encoding;
use glam::Vec4;
use rayon::prelude::*;
use std::sync::Arc;

/// One file of a set.
#[derive(Clone, Debug)]
pub struct Tile {
    /// Its UDIM number. A file that stands alone has the first.
    pub number: u32,
    pub file: Arc<ImageFile>,
    /// The space that a lookup of colours reads it in.
    pub encoding: Encoding,
}

/// The files of a paged image.
#[derive(Clone, Debug)]
pub struct ImageSet {
    /// By rising number. There is at least one.
    pub tiles: Vec<Tile>,
    /// If it is not a UDIM set, its one file wraps as its texture says.
    pub is_udim: bool,
    /// What a lookup gives where a UDIM set has no tile.
    pub gap: Vec4,
}

impl ImageSet {
    /// A set whose gaps are transparent black. Its integers are taken for sRGB, and its floats for linear.
    pub fn new(files: impl IntoIterator<Item = (u32, ImageFile)>, is_udim: bool) -> Self {
        let tile = |(number, file): (u32, ImageFile)| {
            let encoding = if file.header.format.sample.is_float() { Encoding::RAW } else { Encoding::SRGB };
            Tile { number, file: file.into(), encoding }
        };
        Self { tiles: files.into_iter().map(tile).collect(), is_udim, gap: Vec4::ZERO }
    }

    pub fn of_file(file: ImageFile) -> Self {
        Self::new([(udim::FIRST_TILE, file)], false)
    }

    /// Whether any of its files has a texel that passes a test, as `ImageFile::has_texel` judges.
    pub fn has_texel(&self, test: impl Fn(Vec4) -> bool) -> Result<bool, String> {
        self.tiles.iter().try_fold(false, |is_found, tile| Ok(is_found || tile.file.has_texel(&test)?))
    }

    pub fn is_partly_clear(&self) -> Result<bool, String> {
        let has_alpha = self.tiles.iter().any(|tile| tile.file.header.format.has_alpha());
        Ok(has_alpha && self.has_texel(|texel| texel.w < 1.0)?)
    }

    /// Reads every texel, and fails for the first file that is damaged.
    pub fn check_texels(&self) -> Result<(), String> {
        let results: Vec<_> = self.tiles.par_iter().map(|tile| tile.file.check_texels()).collect();
        results.into_iter().collect()
    }

    pub fn is_valid(&self) -> bool {
        let numbers = udim::FIRST_TILE..=if self.is_udim { udim::LAST_TILE } else { udim::FIRST_TILE };
        !self.tiles.is_empty()
            && self.gap.is_finite()
            && self.tiles.is_sorted_by(|a, b| a.number < b.number)
            && self.tiles.iter().all(|tile| numbers.contains(&tile.number) && tile.encoding.is_valid())
    }
}

/// Its files count by their names alone.
impl serde::Serialize for ImageSet {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let tiles =
            Vec::from_iter(self.tiles.iter().map(|tile| (tile.number, &tile.file.name, &tile.encoding)));
        (tiles, self.is_udim, self.gap).serialize(serializer)
    }
}

//! The names of UDIM sets, and the files that they stand for.
//!
//! Tile 1001 covers the unit square of UVs. The number rises by one for each unit of U, and by ten for each of V.

use std::path::{Path, PathBuf};

pub const FIRST_TILE: u32 = 1001;
pub const LAST_TILE: u32 = 9999;
pub const COLUMNS: u32 = 10;

/// It stands for a tile's number.
const UDIM_TOKEN: &str = "<UDIM>";
/// It stands for a tile's column and row, counted from one, as in `u1_v1`.
const UV_TILE_TOKEN: &str = "<UVTILE>";

/// A name with one of the tokens in it.
pub struct TileNames<'a> {
    before: &'a str,
    token: &'static str,
    after: &'a str,
}

impl<'a> TileNames<'a> {
    /// `None` if the name has no token. A token may be in either case.
    pub fn parse(name: &'a str) -> Option<Self> {
        let upper_case = name.contains('<').then(|| name.to_ascii_uppercase())?;
        [UDIM_TOKEN, UV_TILE_TOKEN].into_iter().find_map(|token| {
            let start = upper_case.rfind(token)?;
            Some(Self { before: &name[..start], token, after: &name[start + token.len()..] })
        })
    }

    pub fn name_of(&self, tile: u32) -> String {
        let Self { before, token, after } = *self;
        let index = tile - FIRST_TILE;
        match token {
            UDIM_TOKEN => format!("{before}{tile}{after}"),
            _ => format!("{before}u{}_v{}{after}", index % COLUMNS + 1, index / COLUMNS + 1),
        }
    }

    /// The tile that has this name, if any does.
    pub fn tile_of(&self, name: &str) -> Option<u32> {
        let text = name.strip_prefix(self.before)?.strip_suffix(self.after)?;
        let tile = match text.strip_prefix('u').and_then(|text| text.split_once("_v")) {
            Some((column, row)) => {
                let [column, row] = [column, row].map(|text| text.parse::<u16>().ok()?.checked_sub(1));
                FIRST_TILE + u32::from(column?) + COLUMNS * u32::from(row?)
            }
            None => text.parse().ok()?,
        };
        ((FIRST_TILE..=LAST_TILE).contains(&tile) && self.name_of(tile) == name).then_some(tile)
    }
}

pub fn is_set(name: &str) -> bool {
    TileNames::parse(name).is_some()
}

/// The files on disk that a path with a token stands for, by rising number.
pub fn tiles_on_disk(pattern: &Path) -> Vec<(u32, PathBuf)> {
    // The token may be in the name of a folder.
    let has_token = |path: &&Path| path.file_name().is_some_and(|name| is_set(&name.to_string_lossy()));
    let Some(varying) = pattern.ancestors().find(has_token) else { return Vec::new() };
    let varying_name = varying.file_name().unwrap_or_default().to_string_lossy();
    let whole_name = pattern.to_string_lossy();
    let Some((varying_names, paths)) = TileNames::parse(&varying_name).zip(TileNames::parse(&whole_name))
    else {
        return Vec::new();
    };

    let entries = crate::files::folder_of(varying).read_dir().into_iter().flatten().flatten();
    let numbers = entries.filter_map(|entry| varying_names.tile_of(entry.file_name().to_str()?));
    let mut tiles: Vec<(u32, PathBuf)> = numbers.map(|tile| (tile, paths.name_of(tile).into())).collect();
    tiles.retain(|(_, path)| varying == pattern || path.exists());
    tiles.sort();
    tiles
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tile_is_known_by_either_spelling_and_by_no_near_miss() {
        let by_number = TileNames::parse("oak.<UDIM>.tx").unwrap();
        assert_eq!(by_number.tile_of("oak.1023.tx"), Some(1023));
        for other in ["oak.1000.tx", "oak.01023.tx", "oak.+1023.tx", "oak.1023.txt", "oak.u1_v1.tx"] {
            assert_eq!(by_number.tile_of(other), None, "{other}");
        }
        let by_place = TileNames::parse("oak_<uvtile>.tx").unwrap();
        assert_eq!(by_place.tile_of("oak_u3_v3.tx"), Some(1023));
        assert_eq!([by_place.tile_of("oak_u11_v1.tx"), by_place.tile_of("oak_u0_v1.tx")], [None; 2]);
    }
}

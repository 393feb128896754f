//! Reads textures on the host, for the vertices that they displace.
//!
//! Every image is read as a paged one, so only the levels and the pages that vertices need are held. A lookup blends two
//! levels, where a kernel's samples would each take one.

use crate::asset::{Image, Lookup, Wrap, flip_v};
use crate::color::Encoding;
use crate::texture::{ImageFile, ImageSet, Page, PageStore, PagedMipMap, Source, udim};
use crate::warnings::Warnings;
use glam::{IVec2, UVec2, Vec2, Vec4};
use std::sync::{Arc, OnceLock};

/// Interpolation can leave a coordinate this far outside an image whose edge it lies on.
const EDGE_TOLERANCE: f32 = 1e-5;

/// The values of a page's texels, once they have been needed.
type LoadedPage = OnceLock<Result<Vec<Vec4>, String>>;

/// One file, with the pages of each of its levels.
struct LoadedFile {
    mip_map: PagedMipMap,
    pages: Vec<OnceLock<Vec<LoadedPage>>>,
}

impl LoadedFile {
    fn texel(&self, level: usize, place: UVec2) -> Result<Vec4, String> {
        let layout = self.mip_map.levels[level];
        let chunk = place / layout.chunk_size;
        let index = chunk.y * layout.chunk_counts().x + chunk.x;
        let no_pages = || (0..self.mip_map.page_count(level)).map(|_| OnceLock::new()).collect();
        let page = &self.pages[level].get_or_init(no_pages)[index as usize];
        // It is read outside the lock, since a thread that reads may take on another lookup meanwhile.
        if page.get().is_none() {
            let values = self.mip_map.page_values(Page { level, index });
            page.get_or_init(|| values);
        }
        let within = place % layout.chunk_size;
        Ok(page.wait().as_ref()?[(within.y * layout.size_of_chunk(chunk).x + within.x) as usize])
    }

    fn bilinear(&self, level: usize, uv: Vec2, wrap: [Wrap; 2], is_nearest: bool) -> Result<Vec4, String> {
        let size = self.mip_map.levels[level].size.as_ivec2();
        let texel = |place: IVec2| {
            let wrapped = |axis: usize| match wrap[axis] {
                Wrap::Repeat => place[axis].rem_euclid(size[axis]),
                Wrap::Clamp | Wrap::Mirror => place[axis].clamp(0, size[axis] - 1),
            };
            self.texel(level, IVec2::new(wrapped(0), wrapped(1)).as_uvec2())
        };
        if is_nearest && level == 0 {
            return texel((uv * size.as_vec2()).as_ivec2());
        }
        let place = uv * size.as_vec2() - 0.5;
        let corner = place.floor().as_ivec2();
        let shares = place - place.floor();
        let upper = texel(corner)?.lerp(texel(corner + IVec2::X)?, shares.x);
        let lower = texel(corner + IVec2::Y)?.lerp(texel(corner + IVec2::ONE)?, shares.x);
        Ok(upper.lerp(lower, shares.y))
    }

    /// Filters it over `width`, at coordinates from its top left that lie in [0, 1].
    fn filter(&self, uv: Vec2, width: f32, wrap: [Wrap; 2], is_nearest: bool) -> Result<Vec4, String> {
        let levels = &self.mip_map.levels;
        let texels = width * levels[0].size.as_vec2().element_product().sqrt();
        let level = texels.max(1.0).log2().min((levels.len() - 1) as f32);
        let finer = self.bilinear(level as usize, uv, wrap, is_nearest)?;
        if level.fract() == 0.0 {
            return Ok(finer);
        }
        Ok(finer.lerp(self.bilinear(level as usize + 1, uv, wrap, is_nearest)?, level.fract()))
    }
}

fn wrapped(coordinate: f32, wrap: Wrap) -> f32 {
    match wrap {
        Wrap::Repeat => coordinate - coordinate.floor(),
        Wrap::Mirror => (coordinate - 2.0 * (coordinate / 2.0).round()).abs(),
        Wrap::Clamp => coordinate.clamp(0.0, 1.0),
    }
}

/// An image or a UDIM set, read as colours or as numbers.
pub struct LoadedImage {
    /// Each with its UDIM number, by which they are sorted.
    files: Vec<(u32, LoadedFile)>,
    /// What a UDIM set has where it has no tile. A lone file has none.
    gap: Option<Vec4>,
}

impl LoadedImage {
    /// It reads no texel yet.
    pub fn new(
        image: &Image,
        is_color: bool,
        store: &Arc<PageStore>,
        warnings: &Warnings,
    ) -> Result<Self, String> {
        let set = match image.paged() {
            Some(set) => set.clone(),
            None => ImageSet::of_file(ImageFile::open(&image.name, Source::Memory(image.shared_bytes()))?),
        };
        let files = set.tiles.iter().map(|tile| {
            let encoding = if is_color { &tile.encoding } else { &Encoding::RAW };
            let mip_map = PagedMipMap::new(&tile.file, encoding, false, store, warnings);
            let pages = mip_map.levels.iter().map(|_| OnceLock::new()).collect();
            (tile.number, LoadedFile { mip_map, pages })
        });
        Ok(Self { files: files.collect(), gap: set.is_udim.then_some(set.gap) })
    }

    /// The UDIM tile at a point, and its bottom left.
    fn tile_at(&self, point: Vec2) -> Option<(&LoadedFile, Vec2)> {
        let corner = point.floor();
        let is_inside = (0.0..udim::COLUMNS as f32).contains(&corner.x) && corner.y >= 0.0;
        let number = (udim::FIRST_TILE as f32 + corner.y * udim::COLUMNS as f32 + corner.x) as u32;
        let place = self.files.binary_search_by_key(&number, |(number, _)| *number).ok()?;
        is_inside.then(|| (&self.files[place].1, corner))
    }

    /// Filters it over `width`, at a pattern's coordinates.
    pub fn read(&self, lookup: &Lookup, coordinates: Vec2, width: f32) -> Result<Vec4, String> {
        let texture = &lookup.texture;
        let uv = texture.transform.transform_point2(flip_v(coordinates));
        let width = width * texture.transform.matrix2.determinant().abs().sqrt();
        let Some(gap) = self.gap else {
            let is_black = |axis: usize| {
                lookup.is_black_outside[axis] && (coordinates[axis] - 0.5).abs() > 0.5 + EDGE_TOLERANCE
            };
            if is_black(0) || is_black(1) || !uv.is_finite() {
                return Ok(Vec4::ZERO);
            }
            let wrap = [0, 1]
                .map(|axis| if lookup.is_black_outside[axis] { Wrap::Clamp } else { texture.wrap[axis] });
            let uv = Vec2::new(wrapped(uv.x, wrap[0]), wrapped(uv.y, wrap[1]));
            return self.files[0].1.filter(uv, width, wrap, texture.nearest);
        };

        // A point that is only just in a gap takes the tile beside it.
        let nudges = [Vec2::ZERO, Vec2::NEG_ONE, Vec2::new(1.0, -1.0), Vec2::new(-1.0, 1.0), Vec2::ONE];
        let tile = nudges.into_iter().find_map(|nudge| self.tile_at(flip_v(uv) + nudge * EDGE_TOLERANCE));
        let Some((file, corner)) = tile else { return Ok(gap) };
        let within = flip_v(flip_v(uv) - corner).clamp(Vec2::ZERO, Vec2::ONE);
        file.filter(within, width, [Wrap::Clamp; 2], texture.nearest)
    }
}

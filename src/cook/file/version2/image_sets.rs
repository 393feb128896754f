//! The stored types of the chunk `IMAGESET`, which only an asset with paged images has.
//!
//! In the chunk `LOOKS`, each such image has its name and no bytes.

use super::packed::Packed;
use crate::asset::{Asset, Image};
use crate::color::{self, OcioSpace};
use crate::error::ensure;
use crate::files;
use crate::loader::Folder;
use crate::texture::{self, ImageFile, Source};
use glam::{Mat3, Vec4};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

/// If the files that are still on disk have more bytes than this together, a cage holds their paths instead.
const MOST_HELD_BYTES: u64 = 256 << 20;

/// The whole chunk.
#[derive(Serialize, Deserialize)]
pub struct ImageSets<'a> {
    #[serde(borrow)]
    files: Vec<File<'a>>,
    sets: Vec<ImageSet<'a>>,
}

/// An image file, which several sets may share.
#[derive(Serialize, Deserialize)]
struct File<'a> {
    name: &'a str,
    contents: Contents<'a>,
}

#[derive(Serialize, Deserialize)]
enum Contents<'a> {
    #[serde(borrow)]
    Bytes(Packed<'a, u8, 1>),
    /// From the cage's folder.
    Path(String),
}

#[derive(Serialize, Deserialize)]
struct ImageSet<'a> {
    /// The image of the chunk `LOOKS` that it is.
    image: u32,
    #[serde(borrow)]
    tiles: Vec<Tile<'a>>,
    is_udim: bool,
    gap: [f32; 4],
}

#[derive(Serialize, Deserialize)]
struct Tile<'a> {
    number: u32,
    file: u32,
    #[serde(borrow)]
    encoding: Encoding<'a>,
}

#[derive(Serialize, Deserialize)]
enum Encoding<'a> {
    Simple {
        curve: Curve,
        to_rec709: [f32; 9],
    },
    /// A space of the OCIO config, which whoever reads the cage must have too.
    Ocio(&'a str),
}

#[derive(Serialize, Deserialize)]
enum Curve {
    Linear,
    Srgb,
    Gamma(f32),
}

/// Each file of an asset's paged images, once, by its address.
fn files_of(asset: &Asset) -> IndexMap<usize, &ImageFile> {
    let tiles = asset.images.iter().filter_map(Image::paged).flat_map(|set| &set.tiles);
    tiles.map(|tile| (Arc::as_ptr(&tile.file).addr(), &*tile.file)).collect()
}

/// Whether a cage of this asset names its large image files, rather than holding them.
pub fn names_image_files(asset: &Asset) -> bool {
    let on_disk = files_of(asset).into_values().filter(|file| matches!(file.source, Source::Disk { .. }));
    on_disk.map(|file| file.source.length()).sum::<u64>() > MOST_HELD_BYTES
}

/// The way to a file from the folder of another.
fn relative_path(file: &Path, from: &Path) -> PathBuf {
    let mut places = files::Places::default();
    let [file, from] = [file, from].map(|path| places.of(path));
    let folder = files::folder_of(&from);
    let shared = file.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(file.components().skip(shared)).collect()
}

/// The bytes that a cage holds of each of an asset's files. There are none for a file that it names.
pub fn held_bytes(asset: &Asset) -> Result<Vec<Option<Arc<[u8]>>>, String> {
    let names_files = names_image_files(asset);
    let hold = |file: &ImageFile| match &file.source {
        Source::Memory(bytes) => Ok(Some(bytes.clone())),
        Source::Disk { .. } if names_files => Ok(None),
        source => Ok(Some(source.open()?.read_all()?.into())),
    };
    let with_name =
        |file: &ImageFile| hold(file).map_err(|cause: String| format!("image `{}`: {cause}", file.name));
    files_of(asset).into_values().map(with_name).collect()
}

impl<'a> ImageSets<'a> {
    /// `held` is what `held_bytes` gives, and `cage` is the path that is being written.
    pub fn store(asset: &'a Asset, held: &'a [Option<Arc<[u8]>>], cage: &Path) -> Self {
        let files = files_of(asset);
        let store_file = |(file, held): (&&'a ImageFile, &'a Option<Arc<[u8]>>)| {
            let contents = match (&file.source, held) {
                (Source::Disk { path, .. }, None) => {
                    Contents::Path(relative_path(path, cage).to_string_lossy().into())
                }
                _ => Contents::Bytes(Packed::store(held.as_deref().unwrap_or_default())),
            };
            File { name: &file.name, contents }
        };
        let store_tile = |tile: &'a texture::Tile| Tile {
            number: tile.number,
            file: files.get_index_of(&Arc::as_ptr(&tile.file).addr()).expect("all are listed") as u32,
            encoding: Encoding::store(&tile.encoding),
        };
        let store_set = |(image, index): (&'a Image, u32)| {
            let set = image.paged()?;
            let tiles = set.tiles.iter().map(store_tile).collect();
            Some(ImageSet { image: index, tiles, is_udim: set.is_udim, gap: set.gap.to_array() })
        };
        Self {
            files: files.values().zip(held).map(store_file).collect(),
            sets: asset.images.iter().zip(0..).filter_map(store_set).collect(),
        }
    }

    /// `folder` is the cage's.
    pub fn load_into(self, asset: &mut Asset, folder: &Folder) -> Result<(), String> {
        use rayon::prelude::*;
        let open = |File { name, contents }| {
            let source = match contents {
                Contents::Bytes(bytes) => Source::Memory(bytes.load()),
                Contents::Path(path) => {
                    crate::import::paged_source(&folder.locate(path.as_ref()), &folder.loader)?
                }
            };
            ImageFile::open(name, source).map(Arc::new)
        };
        let files: Vec<Result<Arc<ImageFile>, String>> = self.files.into_par_iter().map(open).collect();
        let files: Vec<Arc<ImageFile>> = files.into_iter().collect::<Result<_, _>>()?;

        let mut spaces = crate::import::ColorSpaces::new(&folder.loader);
        for ImageSet { image, tiles, is_udim, gap } in self.sets {
            let load_tile = |Tile { number, file, encoding }| {
                let file = files.get(file as usize).ok_or("a set of images lacks a file")?.clone();
                Ok(texture::Tile { number, file, encoding: encoding.load(&mut spaces)? })
            };
            let tiles = tiles.into_iter().map(load_tile).collect::<Result<_, String>>()?;
            let set = texture::ImageSet { tiles, is_udim, gap: Vec4::from_array(gap) };
            ensure!(set.is_valid() && (image as usize) < asset.images.len(), "a set of images is malformed");
            let image = &mut asset.images[image as usize];
            *image = Image::of_set(&image.name, set);
        }
        Ok(())
    }
}

impl<'a> Encoding<'a> {
    fn store(encoding: &'a color::Encoding) -> Self {
        match encoding {
            color::Encoding::Ocio(OcioSpace { name, .. }) => Self::Ocio(name),
            color::Encoding::Simple { curve, to_rec709 } => {
                let curve = match *curve {
                    color::Curve::Linear => Curve::Linear,
                    color::Curve::Srgb => Curve::Srgb,
                    color::Curve::Gamma(gamma) => Curve::Gamma(gamma),
                };
                Self::Simple { curve, to_rec709: to_rec709.to_cols_array() }
            }
        }
    }

    fn load(self, spaces: &mut crate::import::ColorSpaces) -> Result<color::Encoding, String> {
        match self {
            Self::Ocio(name) => spaces.named(name)?.ok_or_else(|| {
                format!(
                    "a texture of it is in the colour space `{name}`; set $OCIO to a config that has that"
                )
            }),
            Self::Simple { curve, to_rec709 } => {
                let curve = match curve {
                    Curve::Linear => color::Curve::Linear,
                    Curve::Srgb => color::Curve::Srgb,
                    Curve::Gamma(gamma) => color::Curve::Gamma(gamma),
                };
                Ok(color::Encoding::Simple { curve, to_rec709: Mat3::from_cols_array(&to_rec709) })
            }
        }
    }
}

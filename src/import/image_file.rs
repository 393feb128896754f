//! Opens the image file or the UDIM set that a texture names. Of a large file that is paged, it keeps only the header.

use super::Ignored;
use crate::asset::Image;
use crate::error::ensure;
use crate::loader::Loader;
use crate::texture::{self, ImageFile, ImageSet, Source, udim};
use rayon::prelude::*;
use std::io::Read;
use std::path::{Path, PathBuf};

/// A smaller file is simply read.
const LEAST_BYTES_LEFT_ON_DISK: u64 = 256 << 10;

fn cannot_read(path: &Path, cause: impl std::fmt::Display) -> String {
    format!("it refers to {}, which {cause}", path.display())
}

/// The source of a file that is to be paged, which is counted among the inputs.
pub fn paged_source(path: &Path, loader: &Loader) -> Result<Source, String> {
    let source = match Source::on_disk(path) {
        Ok(source) if source.length() >= LEAST_BYTES_LEFT_ON_DISK => loader.count(path).map(|()| source),
        _ => loader.read(path).map(|bytes| Source::Memory(bytes.into())),
    };
    source.map_err(|cause| cannot_read(path, cause))
}

fn is_paged_file(path: &Path) -> bool {
    let mut start = [0; texture::SIGNATURE_BYTES];
    let read_start = |mut file: std::fs::File| file.read_exact(&mut start);
    path.is_file()
        && std::fs::File::open(path).and_then(read_start).is_ok()
        && texture::is_paged_format(&start)
}

/// The image of a file that has been read.
pub fn image_of_bytes(name: &str, bytes: Vec<u8>) -> Result<Image, String> {
    if !texture::is_paged_format(&bytes) {
        return Ok(Image::plain(name, bytes));
    }
    Ok(Image::of_set(name, ImageSet::of_file(ImageFile::open(name, Source::Memory(bytes.into()))?)))
}

/// The image of a UDIM set. `open` gives the name and the source of each of its tiles.
pub fn image_of_tiles<T: Sync>(
    name: &str,
    tiles: &[(u32, T)],
    open: impl Fn(&T) -> Result<(String, Source), String> + Sync,
) -> Result<Image, String> {
    ensure!(!tiles.is_empty(), "it refers to {name}, of which no tile can be found");
    let open_tile = |(number, tile): &(u32, T)| {
        let (name, source) = open(tile)?;
        Ok((*number, ImageFile::open(&name, source)?))
    };
    // All are opened before any error is chosen, so that every run reports the same one.
    let files: Vec<Result<(u32, ImageFile), String>> = tiles.par_iter().map(open_tile).collect();
    Ok(Image::of_set(name, ImageSet::new(files.into_iter().collect::<Result<Vec<_>, _>>()?, true)))
}

/// The image of a file on disk, or of the UDIM set that its path stands for.
pub fn open_image(name: &str, path: &Path, loader: &Loader) -> Result<Image, String> {
    if udim::is_set(&path.to_string_lossy()) {
        let tiles = udim::tiles_on_disk(path);
        for (number, tile) in &tiles {
            loader.record_reference(path, number.to_string(), tile);
        }
        let open = |tile: &PathBuf| Ok((tile.to_string_lossy().into(), paged_source(tile, loader)?));
        return image_of_tiles(name, &tiles, open);
    }
    if is_paged_file(path) {
        return Ok(Image::of_set(
            name,
            ImageSet::of_file(ImageFile::open(name, paged_source(path, loader)?)?),
        ));
    }
    image_of_bytes(name, loader.read(path).map_err(|cause| cannot_read(path, cause))?)
}

/// Notes what is left out of an image that is used as a texture.
pub fn note_texture(image: &Image, ignored: &mut Ignored) {
    match image.paged() {
        Some(set) => set.tiles.iter().for_each(|tile| tile.file.note_omissions(ignored)),
        None => super::note_image(image.plain_bytes(), ignored),
    }
}

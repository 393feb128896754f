//! Textures beyond plain images: TIFF, EXR and deep PNG, UDIM sets, colour spaces, and paging.

mod formats;
mod oracles;
mod paging;
mod udims;

use super::fixtures::{folder, render};
use crate::context::{Context, Warnings};
use crate::device::Device;
use crate::loader::Loader;
use crate::scene::{Mode, Scene};
use glam::Vec3;
use std::path::Path;

/// A square of two units a side that faces +Z, with the unit square of UVs.
const CARD: &str =
    "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n";

/// Reads a shot in a folder. Also returns its warnings.
fn open_in(folder: &Path, shot: &str) -> Result<(Scene, Vec<String>), String> {
    std::fs::write(folder.join("card.obj"), CARD).unwrap();
    std::fs::write(folder.join("shot.toml"), shot).unwrap();
    let loader = Loader::new(Context::new(Warnings::new(|_| ())), Vec::new());
    let scene =
        Scene::read(&folder.join("shot.toml"), None, &[], &loader).map_err(|error| error.to_string())?;
    Ok((scene, loader.context.warnings.all().iter().map(ToString::to_string).collect()))
}

/// The keys of a picture that the card just fills, in which each pixel sees only its centre.
fn card_view(side: u32) -> String {
    format!(
        "render = {{ size = [{side}, {side}], spp = 1, bounces = 0, filter = 'box', filter_width = 1e-6, aov = ['albedo'] }}
        camera = {{ position = [0, 0, 5], look_at = [0, 0, 0], orthographic = 2 }}
        environment.color = [0, 0, 0]
        "
    )
}

/// A shot of the card, which emits the texture that these keys give.
fn emitting_card(side: u32, texture_keys: &str) -> String {
    card_view(side)
        + &format!(
            "assets.card = {{ file = 'card.obj', materials.'*'.emission_texture = {{ {texture_keys} }} }}
            place = [{{ asset = 'card' }}]"
        )
}

/// The pixels of a shot that opens with no warning.
#[track_caller]
fn pixels(device: &Device, folder: &Path, shot: &str) -> Vec<Vec3> {
    let (scene, warnings) = open_in(folder, shot).unwrap();
    assert!(warnings.is_empty(), "{warnings:?}");
    render(device, &scene, Mode::Fast).pixels.iter().map(|pixel| pixel.truncate()).collect()
}

#[track_caller]
fn assert_colors(found: &[Vec3], expected: &[Vec3], tolerance: f32, what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(found.abs_diff_eq(*expected, tolerance), "{what}: {found} is not {expected} at {index}");
    }
}

/// An uncompressed TIFF of RGB bytes, in tiles of 32×32. `texel` is given a level, a column and a row.
fn tiled_tiff(side: u32, levels: u32, texel: impl Fn(u32, u32, u32) -> [u8; 3]) -> Vec<u8> {
    const TILE: u32 = 32;
    const LONG: u16 = 4;
    let mut file = b"II*\0\0\0\0\0".to_vec();
    let mut link = 4;
    for level in 0..levels {
        let side = side >> level;
        let tiles = side.div_ceil(TILE);
        let mut offsets = Vec::new();
        for tile in 0..tiles * tiles {
            offsets.push(file.len() as u32);
            let at =
                |index| texel(level, tile % tiles * TILE + index % TILE, tile / tiles * TILE + index / TILE);
            file.extend((0..TILE * TILE).flat_map(at));
        }
        let lengths = vec![3 * TILE * TILE; offsets.len()];
        let tags: [(u16, &[u32]); 9] = [
            (256, &[side]),
            (257, &[side]),
            (258, &[8]),
            (262, &[2]),
            (277, &[3]),
            (322, &[TILE]),
            (323, &[TILE]),
            (324, &offsets),
            (325, &lengths),
        ];
        let mut directory = (tags.len() as u16).to_le_bytes().to_vec();
        for (tag, values) in tags {
            let value = if let [only] = values { *only } else { file.len() as u32 };
            file.extend(bytemuck::cast_slice::<u32, u8>(values));
            directory.extend([tag, LONG].map(u16::to_le_bytes).concat());
            directory.extend([values.len() as u32, value].map(u32::to_le_bytes).concat());
        }
        let start = file.len() as u32;
        file[link..link + 4].copy_from_slice(&start.to_le_bytes());
        file.extend(directory);
        link = file.len();
        file.extend([0; 4]);
    }
    file
}

/// An EXR of floats in scan lines. `texel` is given a column and a row, and `change` may alter its header.
fn float_exr(
    size: (usize, usize),
    texel: impl Fn(usize, usize) -> [f32; 4] + Sync,
    change: impl FnOnce(&mut exr::prelude::ImageAttributes),
) -> Vec<u8> {
    use exr::prelude::{Encoding, Image, SpecificChannels, Vec2, WritableImage};
    let channels = SpecificChannels::rgba(|Vec2(x, y)| <(f32, f32, f32, f32)>::from(texel(x, y)));
    let encoding = Encoding { blocks: exr::image::Blocks::ScanLines, ..Encoding::UNCOMPRESSED };
    let mut image = Image::from_encoded_channels(size, encoding, channels);
    change(&mut image.attributes);
    let mut file = std::io::Cursor::new(Vec::new());
    image.write().non_parallel().to_buffered(&mut file).unwrap();
    file.into_inner()
}

fn deep_png(width: u32, texels: &[[u16; 3]]) -> Vec<u8> {
    let height = texels.len() as u32 / width;
    let image = image::ImageBuffer::<image::Rgb<u16>, _>::from_raw(width, height, texels.concat()).unwrap();
    let mut file = std::io::Cursor::new(Vec::new());
    image.write_to(&mut file, image::ImageFormat::Png).unwrap();
    file.into_inner()
}

fn shared_asset(name: &str) -> std::path::PathBuf {
    let assets = std::env::var("TETRACE_ASSETS").unwrap_or("../shared/assets".into());
    std::path::absolute(Path::new(&assets).join(name)).unwrap()
}

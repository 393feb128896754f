//! Level ground, a kilometre square, of turf and bare earth.

use crate::asset::{Asset, Image, Map, Material, Mesh, Texture};
use crate::random::Random;
use glam::{FloatExt, Vec2, Vec3};
use std::sync::LazyLock;

const SIDE: f32 = 1000.0;
/// The texture repeats at this distance; vertex colours hide the repeats.
const TILE: f32 = 12.0;
const TEXELS: u32 = 512;
static TEXTURE: LazyLock<Image> = LazyLock::new(texture);

/// Smooth value noise in [0, 1], with `cells` across the unit square, which it tiles.
fn noise(at: Vec2, cells: u32) -> f32 {
    let (cell, within) = ((at * cells as f32).as_uvec2(), (at * cells as f32).fract());
    let ease = within * within * (3.0 - 2.0 * within);
    let value = |x: u32, y: u32| {
        Random::new(cells.into(), ((cell.y + y) % cells * cells + (cell.x + x) % cells).into())
            .range(0.0, 1.0)
    };
    value(0, 0).lerp(value(1, 0), ease.x).lerp(value(0, 1).lerp(value(1, 1), ease.x), ease.y)
}

fn texture() -> Image {
    let picture = image::RgbImage::from_fn(TEXELS, TEXELS, |x, y| {
        let at = Vec2::new(x as f32, y as f32) / TEXELS as f32;
        let patches = 0.4 * noise(at, 5) + 0.35 * noise(at, 17) + 0.25 * noise(at, 61);
        let color = Vec3::new(0.17, 0.125, 0.07)
            .lerp(Vec3::new(0.12, 0.185, 0.045), (4.0 * patches - 1.1).clamp(0.0, 1.0));
        image::Rgb((color * (0.65 + 0.7 * noise(at, 211))).to_array().map(Image::linear_to_srgb))
    });
    let mut bytes = std::io::Cursor::new(Vec::new());
    picture.write_to(&mut bytes, image::ImageFormat::Png).expect("memory can be written");
    Image { name: "ground".into(), bytes: bytes.into_inner().into() }
}

pub fn make(triangles: usize) -> Asset {
    let cells = ((triangles as f32 / 2.0).sqrt().round() as u32).max(1);
    let mut mesh = Mesh::default();
    for (row, column) in (0..=cells).flat_map(|row| (0..=cells).map(move |column| (row, column))) {
        let at = Vec2::new(column as f32, row as f32) / cells as f32;
        let place = (at - 0.5) * SIDE;
        let color = Vec3::new(0.7, 0.85, 0.7).lerp(Vec3::ONE, noise(at, 23)) * (0.75 + 0.25 * noise(at, 97));
        let here = mesh.add_vertex(Vec3::new(place.x, 0.0, place.y), Vec3::Y, color);
        mesh.uvs.push(place / TILE);
        if row > 0 && column > 0 {
            mesh.add_face(&[here, here - cells - 1, here - cells - 2, here - 1], 0);
        }
    }
    let material = Material {
        specular: 0.0,
        textures: vec![(Map::BaseColor, Texture::default())],
        ..Material::dielectric("ground", Vec3::ONE, 1.0)
    };
    Asset { images: vec![TEXTURE.clone()], ..Asset::of_mesh(mesh, vec![material]) }
}

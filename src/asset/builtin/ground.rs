//! Level ground, a kilometre square, of turf and bare earth.

use crate::asset::{Asset, Image, Map, Material, Mesh, Texture};
use crate::random::Random;
use glam::{FloatExt, Vec2, Vec3};
use std::sync::LazyLock;

const SIDE: f32 = 1000.0;
/// The texture repeats at this distance. Vertex colours hide the repeats.
const TILE_SIZE: f32 = 12.0;
const TEXTURE_SIDE: u32 = 512;

const EARTH: Vec3 = Vec3::new(0.17, 0.125, 0.07);
const TURF: Vec3 = Vec3::new(0.12, 0.185, 0.045);
/// The vertex colour of the greenest stretches.
const LUSH_TINT: Vec3 = Vec3::new(0.7, 0.85, 0.7);

static TEXTURE: LazyLock<Image> = LazyLock::new(texture);

/// Smooth value noise in [0, 1], with `cells` across the unit square, which it tiles.
fn noise(point: Vec2, cells: u32) -> f32 {
    let scaled = point * cells as f32;
    let cell = scaled.as_uvec2();
    let fraction = scaled.fract();
    let eased = fraction * fraction * (3.0 - 2.0 * fraction);
    let corner_value = |x: u32, y: u32| {
        let corner = (cell.y + y) % cells * cells + (cell.x + x) % cells;
        Random::new(cells.into(), corner.into()).range(0.0, 1.0)
    };
    let lower = corner_value(0, 0).lerp(corner_value(1, 0), eased.x);
    let upper = corner_value(0, 1).lerp(corner_value(1, 1), eased.x);
    lower.lerp(upper, eased.y)
}

fn texture() -> Image {
    let picture = image::RgbImage::from_fn(TEXTURE_SIDE, TEXTURE_SIDE, |x, y| {
        let point = Vec2::new(x as f32, y as f32) / TEXTURE_SIDE as f32;
        let patches = 0.4 * noise(point, 5) + 0.35 * noise(point, 17) + 0.25 * noise(point, 61);
        let turf_cover = (4.0 * patches - 1.1).clamp(0.0, 1.0);
        let grain = 0.65 + 0.7 * noise(point, 211);
        let color = EARTH.lerp(TURF, turf_cover) * grain;
        image::Rgb(color.to_array().map(Image::linear_to_srgb))
    });
    let mut png = std::io::Cursor::new(Vec::new());
    picture.write_to(&mut png, image::ImageFormat::Png).expect("memory can be written");
    Image::plain("ground", png.into_inner())
}

pub fn make(triangles: usize) -> Asset {
    let cells = ((triangles as f32 / 2.0).sqrt().round() as u32).max(1);
    let mut mesh = Mesh::default();
    for row in 0..=cells {
        for column in 0..=cells {
            let point = Vec2::new(column as f32, row as f32) / cells as f32;
            let position = (point - 0.5) * SIDE;
            let color = LUSH_TINT.lerp(Vec3::ONE, noise(point, 23)) * (0.75 + 0.25 * noise(point, 97));
            let vertex = mesh.add_vertex(Vec3::new(position.x, 0.0, position.y), Vec3::Y, color);
            mesh.uvs.push(position / TILE_SIZE);
            if row > 0 && column > 0 {
                let in_previous_row = vertex - (cells + 1);
                mesh.add_face(&[vertex, in_previous_row, in_previous_row - 1, vertex - 1], 0);
            }
        }
    }
    let material = Material {
        specular: 0.0,
        textures: vec![(Map::BaseColor, Texture::default())],
        ..Material::dielectric("ground", Vec3::ONE, 1.0)
    };
    Asset { images: vec![TEXTURE.clone()], ..Asset::of_mesh(mesh, vec![material]) }
}

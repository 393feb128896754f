//! Filtering, colour spaces, transforms and normal maps.

use super::fixtures::{ALL_MODES, assert_near, emissive, matte, mean, picture, render, shot, square};
use crate::asset::{Asset, Image, Map, Material, Texture};
use crate::device::Device;
use glam::{Affine2, Vec2, Vec3};
use std::f32::consts::PI;

const HEAD_ON: &str = "camera = { position = [0, 0, 9], look_at = [0, 0, 0], orthographic = 1.5 }\n";

fn painted(material: Material, map: Map, texture: Texture, picture: image::RgbImage) -> Asset {
    let mut png = std::io::Cursor::new(Vec::new());
    picture.write_to(&mut png, image::ImageFormat::Png).unwrap();
    let mut asset = square(Material { textures: vec![(map, texture)], ..material });
    asset.meshes[0].uvs = vec![Vec2::Y, Vec2::ONE, Vec2::X, Vec2::ZERO];
    asset.images.push(Image::plain("picture", png.into_inner()));
    asset
}

fn flat(texel: [u8; 3]) -> image::RgbImage {
    image::RgbImage::from_pixel(1, 1, texel.into())
}

fn a_distant_fine_checker_is_mid_grey_at_one_sample(device: &Device) {
    let text = "
        render = { size = [16, 16], spp = 1, bounces = 1 }
        camera = { position = [0, 0, 90], look_at = [0, 0, 0], fov = 0.8 }
        environment.color = [1, 1, 1]
        place = [{ asset = 'card', rotation = [20, 10, 7], wind = { strength = 0.02 } }]";
    let checker =
        image::RgbImage::from_fn(510, 384, |x, y| [if (x + y) % 2 == 0 { 255 } else { 0 }; 3].into());
    let shot = shot(text, &[("card", painted(matte(1.0), Map::BaseColor, Texture::default(), checker))]);
    for mode in ALL_MODES {
        render(device, &shot, mode).pixels.iter().for_each(|pixel| assert_near(pixel.x, 0.5, 0.01));
    }
}

fn colours_are_decoded_from_srgb_and_rendered_in_the_films_space(device: &Device) {
    for (space, expected) in
        [("rec709", Vec3::new(0.2159, 0.0, 0.0)), ("acescg", Vec3::new(0.6131, 0.0702, 0.0206) * 0.2159)]
    {
        let text = format!(
            "{HEAD_ON}render = {{ size = [2, 2], spp = 4, color_space = '{space}' }}\nenvironment.color = [1, 1, 1]\nplace = [{{ asset = 'card' }}]"
        );
        for (material, map) in [(matte(1.0), Map::BaseColor), (emissive(), Map::Emission)] {
            let card = painted(material, map, Texture::default(), flat([128, 0, 0]));
            let image = picture(device, &text, &[("card", card)]);
            assert!(mean(&image).truncate().abs_diff_eq(expected, 1e-3), "{space}: {}", mean(&image));
        }
    }
}

fn a_transform_moves_a_texture(device: &Device) {
    let text = format!(
        "{HEAD_ON}render = {{ size = [2, 2], spp = 1, filter = 'box' }}\nplace = [{{ asset = 'card' }}]"
    );
    let corner = image::RgbImage::from_fn(2, 2, |x, y| [if x + y == 0 { 255 } else { 0 }; 3].into());
    let texture =
        Texture { nearest: true, transform: Affine2::from_translation(Vec2::X * 0.5), ..Texture::default() };
    let image = picture(device, &text, &[("card", painted(emissive(), Map::Emission, texture, corner))]);
    assert_eq!(image.pixels.iter().map(|pixel| pixel.x).collect::<Vec<_>>(), [0.0, 1.0, 0.0, 0.0]);
}

fn a_normal_map_tilts_the_surface_with_or_without_tangents(device: &Device) {
    // The texel is the normal (0.6, 0.2, 0.77), with green up.
    let texel = [204, 153, 226];
    let tilted = Vec3::new(0.6, 0.2, 0.7725).normalize();
    for (place, normal) in [
        ("scale = 1", tilted),
        ("scale = [-1, 1, 1], wind = { strength = 0 }", tilted * Vec3::new(-1.0, 1.0, 1.0)),
        ("rotation = [0, 0, 90], wind = { strength = 0 }", Vec3::new(-tilted.y, tilted.x, tilted.z)),
        ("rotation = 180", tilted * Vec3::new(1.0, -1.0, 1.0)),
    ] {
        for tangents in [vec![], vec![[1.0, 0.0, 0.0, 1.0]; 4]] {
            let mut asset = painted(matte(1.0), Map::Normal, Texture::default(), flat(texel));
            asset.meshes[0].tangents = tangents;
            let text = format!("{HEAD_ON}render = {{ size = [4, 4], spp = 1, bounces = 1 }}\nplace = [{{ asset = 'card', {place} }}]
                light = [{{ type = 'sun', direction = [-2, -1, -2], angle = 0 }}]");
            let image = picture(device, &text, &[("card", asset)]);
            let to_sun = Vec3::new(2.0, 1.0, 2.0) / 3.0;
            assert_near(mean(&image).x * PI, normal.dot(to_sun), 1e-3);
        }
    }
}

on_each_device!(
    a_distant_fine_checker_is_mid_grey_at_one_sample,
    colours_are_decoded_from_srgb_and_rendered_in_the_films_space,
    a_transform_moves_a_texture,
    a_normal_map_tilts_the_surface_with_or_without_tangents,
);

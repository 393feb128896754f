//! Makes a material of a look. Each pattern that a factor and one of glTF's maps can express becomes those, since they
//! are faster to render.

use super::Look;
use crate::asset::{
    Input, Map, Material, Operation, Pattern, Texture, from_bottom_left_uvs, normal_map_decoding,
    transform_2d,
};
use crate::import::Ignored;
use crate::import::textures::{Channel, Images, Maps, ScalarMap};
use glam::{Affine2, Vec2, Vec3, Vec4};

const ALPHA_CHANNEL: u32 = 3;

/// Coordinates that are this far outside an image still count as on its edge.
const EDGE_TOLERANCE: f32 = 1e-5;

/// The least and the greatest of a mesh's first texture coordinates, if they are known.
pub type UvBounds = Option<[Vec2; 2]>;

/// A pattern that reads one plain image at the mesh's first coordinates, and has nothing else that varies.
#[derive(Clone, Copy)]
struct PlainTexture {
    texture: Texture,
    is_srgb: bool,
    channel: Option<u32>,
    scale: Vec4,
    bias: Vec4,
}

/// The map from a mesh's first texture coordinates to a pattern's value, if there is a fixed one.
fn fixed_transform(coordinates: &Pattern) -> Option<Affine2> {
    match (&coordinates.operation, &coordinates.operands[..]) {
        (Operation::Uvs, _) => Some(Affine2::IDENTITY),
        (Operation::Transform2d, [inner, scale, degrees, translation]) => {
            let outer = transform_2d(scale.constant()?, degrees.constant()?, translation.constant()?);
            Some(outer * fixed_transform(inner)?)
        }
        _ => None,
    }
}

/// Whether a mesh's transformed coordinates all lie within an image along one axis.
fn stays_inside(bounds: UvBounds, transform: Affine2, axis: usize) -> bool {
    bounds.is_some_and(|[low, high]| {
        let corners = [low, high, low.with_x(high.x), low.with_y(high.y)];
        corners.iter().all(|&uv| (transform.transform_point2(uv)[axis] - 0.5).abs() <= 0.5 + EDGE_TOLERANCE)
    })
}

impl PlainTexture {
    fn of(pattern: &Pattern, bounds: UvBounds, images: &Images) -> Option<Self> {
        match (&pattern.operation, &pattern.operands[..]) {
            (Operation::Texture(lookup), [coordinates]) if !images.is_paged(lookup.texture) => {
                let transform = fixed_transform(coordinates)?;
                let shows_black =
                    |axis| lookup.is_black_outside[axis] && !stays_inside(bounds, transform, axis);
                if shows_black(0) || shows_black(1) || !lookup.later_images.is_empty() {
                    return None;
                }
                let texture = Texture { transform: from_bottom_left_uvs(transform), ..lookup.texture };
                Some(Self {
                    texture,
                    is_srgb: lookup.is_color,
                    channel: None,
                    scale: Vec4::ONE,
                    bias: Vec4::ZERO,
                })
            }
            (Operation::MultiplyAdd, [value, scale, bias]) => {
                let plain = Self::of(value, bounds, images).filter(|plain| plain.channel.is_none())?;
                let scale = scale.constant()?;
                Some(Self {
                    scale: plain.scale * scale,
                    bias: plain.bias * scale + bias.constant()?,
                    ..plain
                })
            }
            (Operation::Channel(index), [value]) => {
                let plain = Self::of(value, bounds, images)?;
                Some(Self { channel: plain.channel.or(Some(*index)), ..plain })
            }
            _ => None,
        }
    }

    /// The factor and the map of a colour.
    fn color(self) -> Option<(Vec4, Texture)> {
        let is_product = self.bias.truncate() == Vec3::ZERO && self.scale.truncate().min_element() >= 0.0;
        (is_product && self.is_srgb && self.channel.is_none()).then_some((self.scale, self.texture))
    }

    fn normal(self) -> Option<Texture> {
        let strength = self.scale.x / 2.0;
        let is_ordinary = [self.scale.truncate(), self.bias.truncate()] == normal_map_decoding(strength);
        (is_ordinary && !self.is_srgb && self.channel.is_none())
            .then_some(Texture { strength, ..self.texture })
    }

    /// A map holds bytes, so only linear values within [0, 1] can go into one.
    fn scalar(self) -> Option<ScalarMap> {
        let channel = self.channel.unwrap_or(0);
        let index = channel as usize;
        let map = ScalarMap {
            texture: self.texture,
            channel: Channel::Number(index),
            scale: self.scale[index],
            bias: self.bias[index],
        };
        let fits = [map.bias, map.scale + map.bias].iter().all(|end| (0.0..=1.0).contains(end));
        (fits && (channel == ALPHA_CHANNEL || !self.is_srgb)).then_some(map)
    }
}

/// Whether two maps can be channels of one texture.
fn are_placed_alike(a: Texture, b: Texture) -> bool {
    a.transform == b.transform && a.wrap == b.wrap
}

impl Look {
    /// The material for a mesh whose first texture coordinates have these bounds.
    pub fn into_material(
        self,
        bounds: UvBounds,
        images: &mut Images,
        ignored: &mut Ignored,
    ) -> Result<Material, String> {
        let plain = |input| PlainTexture::of(self.input(input)?, bounds, images);
        let is_textured = |input| self.input(input).is_some_and(|pattern| pattern.lookups().next().is_some());

        // The colour and the opacity share a texture. If one of them cannot, both stay patterns, so that clear texels
        // still lend no colour to the coarser levels.
        let mut color = plain(Input::BaseColor).and_then(PlainTexture::color);
        let mut opacity = plain(Input::Alpha).and_then(PlainTexture::scalar);
        let can_share =
            color.zip(opacity).is_some_and(|((_, color), opacity)| are_placed_alike(color, opacity.texture));
        if is_textured(Input::BaseColor) && is_textured(Input::Alpha) && !can_share {
            color = None;
            opacity = None;
        }
        let roughness = plain(Input::Roughness).and_then(PlainTexture::scalar);
        let metallic = plain(Input::Metallic).and_then(PlainTexture::scalar).filter(|metallic| {
            roughness.is_none_or(|roughness| are_placed_alike(roughness.texture, metallic.texture))
        });
        let emission = plain(Input::Emission).and_then(PlainTexture::color);
        let specular_color = plain(Input::SpecularColor).and_then(PlainTexture::color);
        let normal = plain(Input::Normal).and_then(PlainTexture::normal);
        let is_opaque =
            self.input(Input::Alpha).is_none_or(|alpha| alpha.constant().is_some_and(|alpha| alpha.x >= 1.0));

        let mut material = self.material;
        let mut later_maps = Vec::new();
        for (input, pattern) in self.inputs {
            let factor = match input {
                Input::BaseColor => color.map(|(factor, _)| factor),
                Input::Emission => emission.map(|(factor, _)| factor),
                Input::SpecularColor => specular_color.map(|(factor, _)| factor),
                Input::Alpha => opacity.map(|_| Vec4::ONE),
                Input::Roughness => roughness.map(|_| Vec4::ONE),
                Input::Metallic => metallic.map(|_| Vec4::ONE),
                Input::Normal | Input::ClearcoatNormal if normal.is_some() => {
                    let map = if input == Input::Normal { Map::Normal } else { Map::ClearcoatNormal };
                    later_maps.extend(normal.map(|texture| (map, texture)));
                    continue;
                }
                _ => None,
            };
            material.connect(input, factor.map_or(pattern, Pattern::from));
        }
        if is_opaque {
            material.become_opaque();
        }

        let texture = |map: Option<(Vec4, Texture)>| map.map(|(_, texture)| texture);
        let maps = Maps {
            height: None,
            color: texture(color),
            emission: texture(emission),
            normal: None,
            opacity,
            roughness,
            metallic,
        };
        images.attach_maps(&mut material, maps, ignored)?;
        material.textures.extend(later_maps);
        material.textures.extend(texture(specular_color).map(|texture| (Map::SpecularColor, texture)));
        if material.displacement().is_some() {
            for (_, pattern) in &material.as_shaded().patterns {
                pattern
                    .check()
                    .map_err(|cause| format!("material `{}`: its displacement: {cause}", material.name))?;
            }
        }
        Ok(material)
    }
}

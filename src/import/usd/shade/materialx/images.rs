//! The nodes that read images.

use super::geometry::{object_position, texcoord};
use super::math::switch;
use super::{Node, Value, hex_tiles};
use crate::asset::{Lookup, Math, Operation, Pattern, Wrap};
use glam::Vec4;

/// The least share of the way between two projections over which they blend.
const LEAST_BLEND: f32 = 0.03;

/// An image that a node names, and what stands for it where there is none.
pub struct NodeImage {
    lookup: Option<Lookup>,
    default: Pattern,
    components: u32,
}

impl NodeImage {
    /// `suffix` follows the names of the inputs for its file and its layer.
    pub fn read(node: &mut Node, suffix: &str, default: Vec4) -> Result<Self, String> {
        let name = format!("file{suffix}");
        node.read.push(name.clone());
        let file = node.network.file_input(node.shader, &name)?;
        // Only colours are converted.
        let is_color = node.id.is_color() || node.id.types.is_empty();
        let space = if is_color { file.color_space()? } else { "raw".into() };
        let mut lookup = node.network.image_lookup(&file, &space, is_color)?;

        let filter = node.token("filtertype")?;
        if filter == "cubic" {
            node.network.ignored.approximate("cubic filtering, for which linear stands in");
        }
        if let Some(lookup) = &mut lookup {
            lookup.texture.nearest = filter == "closest";
            lookup.texture.wrap = [Wrap::Repeat; 2];
        }
        if !node.token(&format!("layer{suffix}"))?.is_empty() {
            node.network.ignored.leave_out("the `layer` of an image");
        }
        node.token("frameendaction")?;
        if !node.token("framerange")?.is_empty() || node.fixed("frameoffset", 0.0)? != 0.0 {
            node.network.ignored.leave_out("the frames of an image");
        }
        let default = node.input("default", default)?;
        if let Some(lookup) = &mut lookup {
            node.network.images.fill_gaps(lookup, default.constant().unwrap_or_default())?;
        }
        let components = if node.id.types.is_empty() { 3 } else { node.id.components() };
        Ok(Self { lookup, default, components })
    }

    fn set_wrap(&mut self, axis: usize, wrap: Wrap) {
        if let Some(lookup) = &mut self.lookup {
            lookup.texture.wrap[axis] = wrap;
        }
    }

    pub fn at(&self, coordinates: Pattern) -> Pattern {
        let Some(lookup) = &self.lookup else { return self.default.clone() };
        let texel = Pattern::new(Operation::Texture(lookup.clone()), [coordinates]);
        if self.components == 1 { texel.channel(0) } else { texel }
    }
}

pub fn read(node: &mut Node) -> Value {
    Ok(Some(match node.id.category {
        "image" => image(node)?,
        "tiledimage" => {
            let [tiling, offset, image_size, tile_size] = node.inputs([
                ("uvtiling", 1.0),
                ("uvoffset", 0.0),
                ("realworldimagesize", 1.0),
                ("realworldtilesize", 1.0),
            ])?;
            let coordinates = (texcoord(node)? * tiling - offset) * (tile_size / image_size);
            NodeImage::read(node, "", Vec4::ZERO)?.at(coordinates)
        }
        "triplanarprojection" => triplanar(node)?,
        "latlongimage" => lat_long(node)?,
        "hextiledimage" => hex_tiles::image(node)?,
        "hextilednormalmap" => hex_tiles::normal_map(node)?,
        _ => return Ok(None),
    }))
}

fn image(node: &mut Node) -> Result<Pattern, String> {
    let mut image = NodeImage::read(node, "", Vec4::ZERO)?;
    let coordinates = texcoord(node)?;
    // How far from its middle the image is read, along the axes beyond which it has its default.
    let mut reach = Pattern::from(0.0);
    for (axis, name) in ["uaddressmode", "vaddressmode"].into_iter().enumerate() {
        let mode = node.token(name)?;
        match mode.as_str() {
            "clamp" | "constant" => image.set_wrap(axis, Wrap::Clamp),
            "mirror" => image.set_wrap(axis, Wrap::Mirror),
            _ => {}
        }
        if mode == "constant" {
            reach = reach.with(Math::Max, (coordinates.channel(axis as u32) - 0.5).apply(Math::Abs));
        }
    }
    Ok(reach.if_greater(0.5, &image.default, image.at(coordinates)))
}

/// Three images that are projected along the axes, each weighted by how squarely it meets the surface.
fn triplanar(node: &mut Node) -> Result<Pattern, String> {
    let position = node.input("position", object_position())?;
    let [_, _, object_normal] = object_position().surface_frame();
    let normal = node.input("normal", object_normal)?;
    let [up_axis, blend] = node.inputs([("upaxis", 2.0), ("blend", 1.0)])?;

    let [x, y, z] = [0, 1, 2].map(|axis| position.channel(axis));
    let plane = |u: &Pattern, v: &Pattern| Pattern::vector(u, v, 0.0);
    // Each projection's coordinates, for each axis that may be up.
    let projections = [
        ("x", [plane(&z, &y), plane(&z, &y), plane(&y, &z)]),
        ("y", [plane(&z, &x), plane(&x, &z), plane(&x, &z)]),
        ("z", [plane(&-y.clone(), &x), plane(&x, &y), plane(&x, &y)]),
    ];
    let mut texels = Vec::new();
    for (suffix, coordinates) in projections {
        texels.push(NodeImage::read(node, suffix, Vec4::ZERO)?.at(switch(&up_axis, coordinates)));
    }
    let as_shares = |weights: Pattern| &weights / weights.dot(1.0);
    let sharpened = as_shares(normal.apply(Math::Abs)).power(1.0 / blend.clamp(LEAST_BLEND, 1.0));
    Ok(as_shares(sharpened).combine_columns(texels))
}

fn lat_long(node: &mut Node) -> Result<Pattern, String> {
    use std::f32::consts::{PI, TAU};
    let direction = node.input("viewdir", Vec4::Z)?;
    let [x, y, z] = [0, 1, 2].map(|axis| direction.channel(axis));
    let longitude = 0.5 - x.with(Math::Atan2, z) / TAU + node.input("rotation", 0.0)? / 360.0;
    let latitude = 0.5 + y.with(Math::Atan2, (1.0 - &y * &y).apply(Math::Sqrt)) / PI;
    let mut image = NodeImage::read(node, "", Vec4::ZERO)?;
    image.set_wrap(1, Wrap::Mirror);
    Ok(image.at(Pattern::vector(longitude, latitude, 0.0)))
}

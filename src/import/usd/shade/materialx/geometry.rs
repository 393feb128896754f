//! The nodes that read the surface, and those that make normals.
//!
//! Object space is that of the mesh's own points at rest. World space is the stage's, in its own units and axes.

use super::{Node, Value};
use crate::asset::{Operation, Pattern, normal_map_decoding};
use crate::import::usd::shade::primvar::{POINTS, primvar_of_name};
use glam::Vec4;

/// `heighttonormal` gives this share of a height's slope over its coordinates.
const SLOPE_SHARE: f32 = 1.0 / 16.0;

pub fn object_position() -> Pattern {
    primvar_of_name(POINTS, Pattern::rest_position())
}

/// The texture coordinates that a node has unless it is given others.
pub fn texcoord(node: &mut Node) -> Result<Pattern, String> {
    node.input("texcoord", Pattern::uvs())
}

impl Node<'_, '_, '_> {
    /// The tangent, the bitangent and the normal.
    pub fn world_frame(&self) -> [Pattern; 3] {
        let to_stage = self.network.stage_to_world.transpose() / self.network.stage_to_world.x_axis.length();
        Pattern::new(Operation::WorldPosition, []).surface_frame().map(|axis| axis.transformed(to_stage))
    }

    /// Whether an input names the world, and not the object.
    fn is_world(&mut self, name: &str) -> Result<bool, String> {
        Ok(self.token(name)? == "world")
    }

    fn frame_of_space(&self, is_world: bool) -> [Pattern; 3] {
        if is_world { self.world_frame() } else { object_position().surface_frame() }
    }

    fn position_in(&self, is_world: bool) -> Pattern {
        if !is_world {
            return object_position();
        }
        Pattern::new(Operation::WorldPosition, []).transformed(self.network.stage_to_world.inverse())
    }

    /// A direction of the world in tangent space, as a material takes it.
    pub fn in_tangent_space(&self, direction: &Pattern) -> Pattern {
        if let Some(local) = self.network.tangent_directions.get(direction) {
            return local.clone();
        }
        let frame = self.world_frame();
        if let Some(axis) = frame.iter().position(|axis| axis == direction) {
            return Vec4::AXES[axis].into();
        }
        let [x, y, z] = frame.map(|axis| direction.dot(axis));
        Pattern::vector(x, y, z)
    }

    /// A normal in the frame that the node's inputs give, as one in the world.
    pub fn in_world(&mut self, local: Pattern) -> Result<Pattern, String> {
        let usual = self.world_frame();
        let [tangent, bitangent, normal] = usual.clone();
        let frame = [
            self.input("tangent", tangent)?,
            self.input("bitangent", bitangent)?,
            self.input("normal", normal)?,
        ];
        let world = local.combine_columns(frame.clone()).normalize();
        if frame == usual {
            self.network.tangent_directions.insert(world.clone(), local);
        }
        Ok(world)
    }
}

pub fn read(node: &mut Node) -> Value {
    Ok(Some(match node.id.category {
        "position" => {
            let is_world = node.is_world("space")?;
            node.position_in(is_world)
        }
        category @ ("tangent" | "bitangent" | "normal") => {
            let is_world = node.is_world("space")?;
            if node.fixed("index", 0.0)? != 0.0 {
                node.network
                    .ignored
                    .approximate("the tangents of a further UV set, for which the first's stand in");
            }
            let [tangent, bitangent, normal] = node.frame_of_space(is_world);
            match category {
                "tangent" => tangent,
                "bitangent" => bitangent,
                _ => normal,
            }
        }
        "texcoord" => match node.fixed("index", 0.0)? as u32 {
            0 => Pattern::uvs(),
            index => primvar_of_name(&format!("st{index}"), Pattern::uvs()),
        },
        "geomcolor" => vertex_color(node)?,
        "geompropvalue" => {
            let value = primvar_of_name(&node.token("geomprop")?, node.input("default", 0.0)?);
            if node.id.components() == 1 { value.channel(0) } else { value }
        }
        "transformpoint" | "transformvector" | "transformnormal" => change_space(node)?,
        "normalmap" => {
            let texel = node.input("in", Vec4::new(0.5, 0.5, 1.0, 1.0))?;
            // Version 1.38 has this input.
            if node.token("space")? == "object" {
                node.network
                    .ignored
                    .approximate("a normal map in object space, which is read in tangent space");
            }
            let local = decode_normal(texel, node.input("scale", 1.0)?);
            node.in_world(local)?
        }
        "heighttonormal" => {
            let [height, scale] = node.inputs([("in", 0.0), ("scale", 1.0)])?;
            height.normal_over(&texcoord(node)?, scale * SLOPE_SHARE) * 0.5 + 0.5
        }
        "bump" => {
            let normal = node.input("height", 0.0)?.normal_over(&Pattern::uvs(), SLOPE_SHARE.into());
            let scale = node.input("scale", 1.0)?;
            node.in_world(normal * Pattern::vector(&scale, &scale, 1.0))?
        }
        _ => return Ok(None),
    }))
}

fn vertex_color(node: &mut Node) -> Result<Pattern, String> {
    if node.fixed("index", 0.0)? != 0.0 {
        node.network
            .ignored
            .approximate("a further set of vertex colours, for which `displayColor` stands in");
    }
    let color = primvar_of_name("displayColor", 0.0.into());
    Ok(match node.id.components() {
        1 => color.channel(0),
        4 => color.with_alpha(primvar_of_name("displayOpacity", 1.0.into())),
        _ => color,
    })
}

/// Between the object and the world, a direction turns as the surface has turned.
fn change_space(node: &mut Node) -> Result<Pattern, String> {
    let category = node.id.category;
    let value = node.input("in", if category == "transformnormal" { Vec4::Z } else { Vec4::ZERO })?;
    let spaces = [node.token("fromspace")?, node.token("tospace")?];
    let [from_world, to_world] = spaces.each_ref().map(|space| space == "world");
    if from_world == to_world || spaces.iter().any(String::is_empty) {
        return Ok(value);
    }
    if category == "transformpoint" {
        if value == node.position_in(from_world) {
            return Ok(node.position_in(to_world));
        }
        node.network.ignored.leave_out("a `transformpoint` of anything but the surface's own position");
        return Ok(value);
    }
    if category == "transformvector" {
        node.network.ignored.leave_out("the scale in a `transformvector`");
    }
    let [x, y, z] = node.frame_of_space(from_world).map(|axis| value.dot(axis));
    Ok(Pattern::vector(x, y, z).combine_columns(node.frame_of_space(to_world)))
}

/// The normal that a normal map's texel stands for. A black texel is flat.
fn decode_normal(texel: Pattern, scale: Pattern) -> Pattern {
    // An image alone, with one strength, keeps the form that a material's own normal map has.
    let strength = scale.constant().filter(|scale| scale.x == scale.y);
    if let (Operation::Texture(_), Some(strength)) = (&texel.operation, strength) {
        let [scale, bias] = normal_map_decoding(strength.x);
        return texel.multiply_add(scale.extend(1.0).into(), bias.extend(0.0).into());
    }
    let decoded = (&texel * 2.0 - 1.0) * Pattern::vector(&scale, &scale, 1.0);
    texel.dot(&texel).if_equal(0.0, Vec4::Z, decoded)
}

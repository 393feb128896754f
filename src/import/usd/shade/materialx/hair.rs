//! MaterialX's hair: a `surface` whose BSDF is a `chiang_hair_bsdf`, and the nodes that give that its inputs.

use super::node_id::NodeId;
use super::{Node, Value};
use crate::asset::hair::{self, HAIR_IOR};
use crate::asset::{Alpha, Input, Material, Math, Pattern};
use crate::import::usd::prim::Prim;
use crate::import::usd::shade::Look;
use crate::import::usd::shade::input;
use crate::import::usd::shade::network::NetworkReader;
use glam::{Vec3, Vec4};
use std::f32::consts::PI;

const BSDF: &str = "chiang_hair_bsdf";

/// MaterialX keeps each roughness, and each colour that becomes an absorption, from this to one.
const LEAST_VALUE: f32 = 0.001;

/// What is left of white by the brown and by the red pigment.
const PIGMENT_COLORS: [(&str, Vec3); 2] = [
    ("eumelanin_color", Vec3::new(0.657704, 0.498077, 0.254107)),
    ("pheomelanin_color", Vec3::new(0.829444, 0.67032, 0.349938)),
];

/// For R, TT and TRT: the input for its tint, and its default roughness.
const LOBES: [(&str, Input, f32); 3] =
    [("R", Input::HairTintR, 0.1), ("TT", Input::HairTintTt, 0.05), ("TRT", Input::HairTintTrt, 0.2)];

pub fn read(node: &mut Node) -> Value {
    Ok(Some(match node.id.category {
        "chiang_hair_roughness" => {
            let [along, around] = node.inputs([("longitudinal", 0.1), ("azimuthal", 0.2)])?;
            let [of_tt, of_trt] = node.inputs([("scale_TT", 0.5), ("scale_TRT", 2.0)])?;
            let widening = match node.output {
                "roughness_TT" => of_tt,
                "roughness_TRT" => of_trt,
                _ => 1.0.into(),
            };
            let variance =
                hair::longitudinal_variance(&along.clamp(LEAST_VALUE, 1.0)) * &widening * &widening;
            Pattern::vector(variance, hair::azimuthal_scale(&around.clamp(LEAST_VALUE, 1.0)), 0.0)
        }
        "chiang_hair_absorption_from_color" => {
            let [color, roughness] = node.inputs([("color", 1.0), ("azimuthal_roughness", 0.2)])?;
            let root = color.clamp(LEAST_VALUE, 1.0).apply(Math::Ln) / hair::color_depth(&roughness);
            &root * &root
        }
        "deon_hair_absorption_from_melanin" => {
            let [melanin, redness] =
                node.inputs([("melanin_concentration", 0.25), ("melanin_redness", 0.5)])?;
            let [brown, red] = PIGMENT_COLORS.map(|(name, color)| node.input(name, color.extend(1.0)));
            hair::melanin_absorption(&melanin, &redness, [brown?, red?].map(|color| -color.apply(Math::Ln)))
        }
        _ => return Ok(None),
    }))
}

/// The hair BSDF of a shader, if that is a `surface` which has one.
pub fn hair_bsdf<'p>(shader: &Prim<'p>) -> Result<Option<Prim<'p>>, String> {
    if NodeId::parse(&shader.token("info:id")?).is_none_or(|id| id.category != "surface") {
        return Ok(None);
    }
    Ok(input::Input::of(shader, "bsdf")?.source_with_id(BSDF)?.cloned())
}

/// An input that may neither vary nor be animated.
fn fixed(node: &mut Node, name: &str, default: f32) -> Result<Vec4, String> {
    let value = node.input(name, default)?.constant();
    if value.is_none() {
        node.network.ignored.leave_out(format!("what varies `{name}` of a `{BSDF}` node"));
    }
    Ok(value.unwrap_or(Vec4::splat(default)))
}

/// Converts a `surface` and its hair BSDF to a look called `name`.
pub fn read_hair(
    name: &str,
    surface: &Prim,
    bsdf: &Prim,
    network: &mut NetworkReader,
) -> Result<Look, String> {
    let material = Material { alpha: Alpha::Blend, ..Material::dielectric(name, Vec3::ONE, 0.5) };
    let mut look = Look { material, inputs: Vec::new() };

    let mut node = Node::new(network, surface, NodeId { category: "surface", types: "" }, "");
    look.set(Input::Alpha, node.input("opacity", 1.0)?);
    node.read.extend(["bsdf", "thin_walled"].map(String::from));
    node.finish()?;

    let mut node = Node::new(network, bsdf, NodeId { category: BSDF, types: "" }, "");
    let mut roughnesses = [Vec4::ZERO; 3];
    for ((lobe, tint, default), roughness) in LOBES.into_iter().zip(&mut roughnesses) {
        look.set(tint, fixed(&mut node, &format!("tint_{lobe}"), 1.0)?.into());
        *roughness = fixed(&mut node, &format!("roughness_{lobe}"), default)?;
    }
    for (input, component) in [(Input::HairVariances, 0), (Input::HairScales, 1)] {
        let [r, tt, trt] = roughnesses.map(|roughness| roughness[component].clamp(LEAST_VALUE, 1.0));
        look.set(input, Pattern::vector(r, tt, trt));
    }
    look.set(Input::HairCuticleAngle, ((node.fixed("cuticle_angle", 0.5)? - 0.5) * PI).into());
    look.set(Input::Ior, node.input("ior", HAIR_IOR)?);
    look.set(Input::HairAbsorption, node.input("absorption_coefficient", 0.0)?);

    // A curve has its own directions, which are what these default to.
    let [tangent, _, normal] = node.world_frame();
    for (name, own) in [("normal", normal), ("curve_direction", tangent)] {
        if node.input(name, &own)? != own {
            node.network.ignored.leave_out(format!("the `{name}` of a `{BSDF}` node"));
        }
    }
    node.finish()?;
    Ok(look)
}

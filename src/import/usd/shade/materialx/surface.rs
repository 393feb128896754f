//! What MaterialX's surface shaders share: each fills in a look with OpenPBR's inputs.

use super::node_id::NodeId;
use super::{Node, open_pbr, other_surfaces, standard_surface};
use crate::asset::{Alpha, Input, Material, Math, Pattern};
use crate::import::usd::prim::Prim;
use crate::import::usd::shade::Look;
use crate::import::usd::shade::network::NetworkReader;
use crate::import::usd::shade::preview_surface;
use glam::{Vec3, Vec4};

/// A kind of surface shader, with the names of its inputs, which are parted by spaces.
struct Shader {
    category: &'static str,
    inputs: &'static str,
    read: fn(&mut Surface) -> Result<(), String>,
}

const SHADERS: [Shader; 4] = [
    Shader { category: "open_pbr_surface", inputs: open_pbr::INPUTS, read: open_pbr::read },
    Shader { category: "standard_surface", inputs: standard_surface::INPUTS, read: standard_surface::read },
    Shader { category: "gltf_pbr", inputs: other_surfaces::GLTF_INPUTS, read: other_surfaces::read_gltf },
    Shader {
        category: "surface_unlit",
        inputs: other_surfaces::UNLIT_INPUTS,
        read: other_surfaces::read_unlit,
    },
];

/// Each layer's weight, and the inputs that mean nothing without it.
const LAYERS: [(Input, &[Input]); 5] = [
    (Input::Transmission, &[Input::TransmissionColor, Input::Dispersion]),
    (Input::Subsurface, &[Input::SubsurfaceColor, Input::SubsurfaceRadius, Input::SubsurfaceAnisotropy]),
    (
        Input::Clearcoat,
        &[Input::ClearcoatRoughness, Input::ClearcoatNormal, Input::CoatColor, Input::CoatAnisotropy],
    ),
    (Input::Fuzz, &[Input::FuzzColor, Input::FuzzRoughness]),
    (Input::ThinFilm, &[Input::ThinFilmThickness, Input::ThinFilmIor]),
];

fn shader_of(category: &str) -> Option<&'static Shader> {
    SHADERS.iter().find(|shader| shader.category == category)
}

/// Whether an id is that of a surface shader which `read_surface` reads.
pub fn is_surface(id: &str) -> bool {
    NodeId::parse(id).is_some_and(|id| shader_of(id.category).is_some())
}

/// The names of the inputs of a kind of surface shader. There are none unless it is one that is read.
pub fn surface_inputs(category: &str) -> Vec<&'static str> {
    if category == "UsdPreviewSurface" {
        return preview_surface::INPUTS.into();
    }
    shader_of(category).map_or_else(Vec::new, |shader| shader.inputs.split(' ').collect())
}

/// Converts a surface shader to a look called `name`.
pub fn read_surface(name: &str, shader: &Prim, network: &mut NetworkReader) -> Result<Look, String> {
    let id = shader.token("info:id")?;
    let known = NodeId::parse(&id).and_then(|id| Some((id, shader_of(id.category)?)));
    let (id, Shader { read, .. }) = known.ok_or("it has no surface shader of MaterialX's")?;
    let material = Material { alpha: Alpha::Blend, ..Material::dielectric(name, Vec3::ONE, 1.0) };
    let mut surface =
        Surface { node: Node::new(network, shader, id, ""), look: Look { material, inputs: Vec::new() } };
    read(&mut surface)?;

    let Surface { node, mut look } = surface;
    node.finish()?;
    for (weight, of_layer) in LAYERS {
        if look.input(weight) == Some(&0.0.into()) {
            look.inputs.retain(|(input, _)| !of_layer.contains(input));
        }
    }
    // With these first, the material knows from the start that its colours may be wide.
    look.inputs.sort_by_key(|(input, _)| !input.is_open_pbr());
    Ok(look)
}

/// A surface shader, and the look that is being made of it.
pub(super) struct Surface<'n, 'r, 'p> {
    pub node: Node<'n, 'r, 'p>,
    pub look: Look,
}

impl Surface<'_, '_, '_> {
    pub fn set(&mut self, input: Input, pattern: Pattern) {
        self.look.set(input, pattern);
    }

    /// Gives each input the shader's input of a name, which has a default.
    pub fn copy(&mut self, inputs: &[(Input, &str, f32)]) -> Result<(), String> {
        for &(input, name, default) in inputs {
            let pattern = self.node.input(name, default)?;
            self.set(input, pattern);
        }
        Ok(())
    }

    /// Gives an input for normals the shader's, which is in the world, unless that is the surface's own.
    pub fn copy_normal(&mut self, input: Input, name: &str) -> Result<(), String> {
        let [_, _, own] = self.node.world_frame();
        let world = self.node.input(name, own)?;
        let normal = self.node.in_tangent_space(&world);
        // Some exporters write zero for a normal that has no connection.
        if normal != Vec4::Z.into() && world.constant().is_none_or(|world| world.truncate() != Vec3::ZERO) {
            self.set(input, normal);
        }
        Ok(())
    }

    /// The shader's input for a tangent, in tangent space.
    pub fn tangent(&mut self, name: &str) -> Result<Pattern, String> {
        let [own, _, _] = self.node.world_frame();
        let world = self.node.input(name, &own)?;
        let is_zero = world.constant().is_some_and(|world| world.truncate() == Vec3::ZERO);
        Ok(self.node.in_tangent_space(if is_zero { &own } else { &world }))
    }

    /// A length in the stage's units, in the shot's.
    pub fn length(&self, length: Pattern) -> Pattern {
        length * self.node.network.meters_per_unit as f32
    }

    /// Names a weight that OpenPBR allows above one, if it is.
    pub fn note_overdriven(&mut self, name: &str, weight: &Pattern) {
        if weight.constant().is_some_and(|weight| weight.x > 1.0) {
            self.node.network.ignored.approximate(format!("a `{name}` above 1, which is taken for 1"));
        }
    }

    /// The weights of reflection and of glass must have been set.
    pub fn set_ior(&mut self, ior: Pattern) {
        let is_used = [Input::Specular, Input::Transmission]
            .iter()
            .any(|&weight| self.look.input(weight) != Some(&0.0.into()));
        if is_used && ior.constant().is_some_and(|ior| ior.x < 1.0) {
            self.node.network.ignored.approximate("an index of refraction below 1, which is taken for 1");
        }
        self.set(Input::Ior, ior);
    }

    /// Reads the inputs of the inside of glass, which OpenPBR and Standard Surface name alike. With no depth, the colour
    /// tints the surface.
    pub fn read_glass(&mut self) -> Result<(), String> {
        let mut color = self.node.input("transmission_color", 1.0)?;
        let depth = self.node.fixed("transmission_depth", 0.0)? * self.node.network.meters_per_unit as f32;
        let scatter = self.node.input("transmission_scatter", 0.0)?;
        let anisotropy = self.node.fixed("transmission_scatter_anisotropy", 0.0)?;
        let has_glass = self.look.input(Input::Transmission) != Some(&0.0.into());
        if has_glass && depth.is_normal() && depth > 0.0 && self.look.material.solid {
            match color.constant().zip(scatter.constant()) {
                Some((left, scattered)) => {
                    self.look.material.attenuation_color = left.truncate().max(Vec3::ZERO);
                    self.look.material.attenuation_distance = Some(depth);
                    self.set(Input::Scattering, Pattern::from(scattered) / depth);
                    self.set(Input::ScatteringAnisotropy, anisotropy.into());
                    color = 1.0.into();
                }
                None => self
                    .node
                    .network
                    .ignored
                    .approximate("a colour that varies within glass, which tints its surface"),
            }
        }
        self.set(Input::TransmissionColor, color);
        Ok(())
    }

    /// Gives it a radiance, less what its coat holds back at normal incidence. The coat must have been set.
    pub fn set_emission(&mut self, radiance: Pattern) {
        let given = |input| self.look.input(input).cloned().unwrap_or(0.0.into());
        let ior = given(Input::ClearcoatIor);
        let passed = 1.0 - ((&ior - 1.0) / (&ior + 1.0)).with(Math::Power, 2.0);
        let share = Pattern::from(1.0).mix(given(Input::CoatColor) * passed, given(Input::Clearcoat));
        self.set(Input::Emission, radiance * share);
    }
}

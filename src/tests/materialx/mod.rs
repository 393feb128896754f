//! MaterialX: its files as layers, its nodes, and its surface shaders.

mod files;
mod graphs;
mod oracles;
mod real_assets;
mod surfaces;

use super::stage_looks::{card, colors, first_frame, open_stage, row_view};
use crate::asset::Material;
use crate::scene::Scene;
use glam::Vec3;

/// A stage's reference to all the materials of `a.mtlx`.
const LOOKS: &str = "def Scope \"Looks\" (references = @a.mtlx@</MaterialX/Materials>) {}\n";

/// An input that has a value.
fn value(name: &str, type_name: &str, text: &str) -> String {
    format!("<input name='{name}' type='{type_name}' value='{text}'/>")
}

/// An input that a node feeds.
fn from(name: &str, type_name: &str, node: &str) -> String {
    format!("<input name='{name}' type='{type_name}' nodename='{node}'/>")
}

fn node(category: &str, name: &str, type_name: &str, inputs: &str) -> String {
    format!("<{category} name='{name}' type='{type_name}'>{inputs}</{category}>\n")
}

/// The material `M`, with a surface shader of this kind.
fn material(category: &str, inputs: &str) -> String {
    node(category, "S", "surfaceshader", inputs)
        + &node("surfacematerial", "M", "material", &from("surfaceshader", "surfaceshader", "S"))
}

/// The material `M`, which emits what the node `color` gives.
fn glowing(nodes: &str) -> String {
    nodes.to_owned() + &material("surface_unlit", &from("emission_color", "color3", "color"))
}

fn document(elements: &str) -> String {
    format!("<?xml version='1.0'?>\n<materialx version='1.39'>\n{elements}</materialx>\n")
}

/// A stage of one card that has the material `M` of a document, and the warnings of reading it.
fn open_card(elements: &str, more: &[(&str, &[u8])]) -> Result<(Scene, String), String> {
    let usd = LOOKS.to_owned() + &card("Card", 0, "rel material:binding = </Looks/M>");
    open_stage(&usd, &row_view(1, 1), &[&[("a.mtlx", document(elements).as_bytes())], more].concat())
}

/// What that card emits. It must open with no warning.
fn emitted(elements: &str, more: &[(&str, &[u8])]) -> Vec3 {
    let (shot, warnings) = open_card(elements, more).unwrap();
    assert_eq!(warnings, "");
    colors(&first_frame(&shot))[0]
}

/// That card's material, likewise.
fn material_of(category: &str, inputs: &str) -> Material {
    let (shot, warnings) = open_card(&material(category, inputs), &[]).unwrap();
    assert_eq!(warnings, "");
    shot.models[0].asset.materials[0].clone()
}

//! What a document asks for that no module of this reader looks at. It is found in the plain JSON.

use crate::error::ensure;
use crate::import::{Ignored, OF_A_CAMERA};
use serde_json::Value;
use std::collections::BTreeSet;

const SUPPORTED_EXTENSIONS: [&str; 19] = [
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_anisotropy",
    "KHR_materials_clearcoat",
    "KHR_materials_diffuse_transmission",
    "KHR_materials_dispersion",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_iridescence",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_texture_transform",
];

/// Extensions that only describe a file, or which of its triangles were one polygon, and so cost no warning.
const METADATA_EXTENSIONS: [&str; 3] = ["FB_ngon_encoding", "KHR_xmp", "KHR_xmp_json_ld"];

/// The arrays of a document whose objects a warning can name, each with the word for one that has no name.
const NAMED_ARRAYS: [(&str, &str); 6] = [
    ("nodes", "node"),
    ("meshes", "mesh"),
    ("cameras", "camera"),
    ("textures", "texture"),
    ("animations", "animation"),
    ("scenes", "scene"),
];

fn is_unsupported(extension: &str) -> bool {
    !SUPPORTED_EXTENSIONS.contains(&extension) && !METADATA_EXTENSIONS.contains(&extension)
}

fn unsupported_in(list: &Value) -> impl Iterator<Item = &str> {
    items(list).filter_map(Value::as_str).filter(|name| is_unsupported(name))
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// What a warning calls the object at an index. `noun` is its kind.
pub fn label(name: Option<&str>, noun: &str, index: usize) -> String {
    name.map_or_else(|| format!("{noun} {index}"), str::to_owned)
}

/// The unsupported extensions of an object and of all that is within it.
fn extensions_within(object: &Value) -> Vec<&str> {
    let mut found = Vec::new();
    let mut unvisited = vec![object];
    while let Some(value) = unvisited.pop() {
        let names = value["extensions"].as_object().into_iter().flat_map(|extensions| extensions.keys());
        found.extend(names.map(String::as_str).filter(|name| is_unsupported(name)));
        let fields = value.as_object().into_iter().flatten().filter(|(key, _)| *key != "extras");
        unvisited.extend(items(value).chain(fields.map(|(_, field)| field)));
    }
    found
}

/// Fails if an extension that is not supported is required, and notes each of the others where it is used.
pub fn check_extensions(json: &Value, ignored: &mut Ignored) -> Result<(), String> {
    let required = Vec::from_iter(unsupported_in(&json["extensionsRequired"]));
    ensure!(required.is_empty(), "it needs the extension {}, which is not supported", required.join(" and "));

    let mut placed = BTreeSet::new();
    for (index, material) in items(&json["materials"]).enumerate() {
        for extension in extensions_within(material) {
            ignored.in_material(super::name_or_index(material["name"].as_str(), index)).leave_out(extension);
            placed.insert(extension);
        }
    }
    for (array, noun) in NAMED_ARRAYS {
        for (index, object) in items(&json[array]).enumerate() {
            for extension in extensions_within(object) {
                let what =
                    if array == "cameras" { format!("{OF_A_CAMERA} {extension}") } else { extension.into() };
                ignored.at_prim(label(object["name"].as_str(), noun, index)).leave_out(what);
                placed.insert(extension);
            }
        }
    }

    let elsewhere =
        Vec::from_iter(unsupported_in(&json["extensionsUsed"]).filter(|name| !placed.contains(name)));
    if !elsewhere.is_empty() {
        ignored.leave_out(elsewhere.join("; "));
    }
    Ok(())
}

/// Notes the morph targets of anything but shapes, and the instances of skinned meshes.
pub fn note_geometry(json: &Value, ignored: &mut Ignored) {
    for (index, mesh) in items(&json["meshes"]).enumerate() {
        let targets = items(&mesh["primitives"]).flat_map(|primitive| items(&primitive["targets"]));
        let mut attributes = targets.filter_map(Value::as_object).flat_map(|target| target.keys());
        if attributes.any(|name| name.starts_with("TEXCOORD_") || name.starts_with("COLOR_")) {
            ignored
                .at_prim(label(mesh["name"].as_str(), "mesh", index))
                .leave_out("morph targets of UVs and colours");
        }
    }
    for (index, node) in items(&json["nodes"]).enumerate() {
        if node.get("skin").is_some() && node["extensions"].get("EXT_mesh_gpu_instancing").is_some() {
            ignored
                .at_prim(label(node["name"].as_str(), "node", index))
                .leave_out("the instances of a skinned mesh");
        }
    }
}

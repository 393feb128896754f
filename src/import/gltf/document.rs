//! Turns the bytes of a glTF or a GLB into a checked document and its buffers.

use super::buffers::Buffers;
use super::glb::{self, Glb};
use super::unread::{self, label};
use crate::error::ensure;
use crate::files;
use crate::import::Ignored;
use crate::loader::Folder;
use gltf::json::Root;
use gltf::json::validation::{Checked, Error as Invalid, Validate};
use serde_json::Value;
use std::fmt::Display;

/// The ends of the paths that the `gltf` crate requires and we do not: bounds that we never read, buffer views,
/// which an accessor may do without, and images, which a texture may.
const OPTIONAL_PROPERTIES: [&str; 4] = [".min", ".max", ".bufferView", ".source"];

fn malformed(cause: impl Display) -> String {
    format!("the glTF is cut off or malformed: {cause}")
}

/// What a file holds.
pub struct Parsed<'a> {
    pub document: gltf::Document,
    pub buffers: Buffers<'a>,
    /// The names of each mesh's morph targets, as far as it gives them.
    pub target_names: Vec<Vec<String>>,
}

pub fn parse<'a>(bytes: &[u8], folder: &'a Folder, ignored: &mut Ignored) -> Result<Parsed<'a>, String> {
    let Glb { json: json_text, binary: binary_chunk } = match bytes.starts_with(glb::MAGIC) {
        true => Glb::split(bytes).map_err(malformed)?,
        false => Glb { json: bytes, binary: None },
    };

    // The document stays plain JSON until it has been rewritten into what the `gltf` crate knows.
    let mut json: Value = serde_json::from_str(&files::text(json_text)).map_err(malformed)?;
    check_version(&json)?;
    unread::check_extensions(&json, ignored)?;
    unread::note_geometry(&json, ignored);
    make_whole_numbers_integers(&mut json);
    drop_custom_attributes(&mut json);
    drop_primitives_without_positions(&mut json, ignored);
    give_empty_scenes_nodes(&mut json);
    let buffers = Buffers::load(&mut json, binary_chunk, folder)?;
    use_webp_sources(&mut json);
    drop_channels_without_nodes(&mut json, ignored);
    let target_names = objects_mut(&mut json, "meshes").map(|mesh| target_names(mesh)).collect();

    let root: Root = serde_json::from_value(json).map_err(malformed)?;
    validate(&root)?;
    Ok(Parsed { document: gltf::Document::from_json_without_validation(root), buffers, target_names })
}

/// glTF has no property for the names of a mesh's morph targets, but exporters agree on this extra.
fn target_names(mesh: &Value) -> Vec<String> {
    let names = mesh["extras"]["targetNames"].as_array().into_iter().flatten();
    names.map(|name| name.as_str().unwrap_or_default().into()).collect()
}

/// The objects in the array that `parent` has under this name. There are none if it has no such array.
pub fn objects_mut<'a>(parent: &'a mut Value, name: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    let array = parent.get_mut(name).and_then(Value::as_array_mut);
    array.into_iter().flatten().filter(|item| item.is_object())
}

fn check_version(json: &Value) -> Result<(), String> {
    let version = json["asset"]["version"].as_str().ok_or_else(|| malformed("it names no version"))?;
    ensure!(version.starts_with("2."), "glTF version {version} is not supported; export version 2");
    Ok(())
}

/// glTF lets an integer be written as `6.0` or `6e0`.
fn make_whole_numbers_integers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_whole_numbers_integers),
        Value::Object(fields) => fields.values_mut().for_each(make_whole_numbers_integers),
        Value::Number(number) if number.is_f64() => {
            let real = number.as_f64().unwrap_or(f64::NAN);
            if real.fract() == 0.0 && real.is_sign_positive() && real <= u32::MAX.into() {
                *value = (real as u32).into();
            }
        }
        _ => {}
    }
}

/// Removes the attributes whose names start with an underscore. They are an application's own, and no material can
/// read them.
fn drop_custom_attributes(json: &mut Value) {
    for primitive in objects_mut(json, "meshes").flat_map(|mesh| objects_mut(mesh, "primitives")) {
        if let Some(attributes) = primitive.get_mut("attributes").and_then(Value::as_object_mut) {
            attributes.retain(|name, _| !name.starts_with('_'));
        }
    }
}

/// Removes the primitives that have no positions, which the specification says to skip.
fn drop_primitives_without_positions(json: &mut Value, ignored: &mut Ignored) {
    for (index, mesh) in objects_mut(json, "meshes").enumerate() {
        let Some(primitives) = mesh.get_mut("primitives").and_then(Value::as_array_mut) else { continue };
        let count_before = primitives.len();
        primitives.retain(|primitive| primitive["attributes"].get("POSITION").is_some());
        if primitives.len() < count_before {
            ignored
                .at_prim(label(mesh["name"].as_str(), "mesh", index))
                .leave_out("primitives with no positions");
        }
    }
}

/// A scene with nothing in it has no `nodes`, which the `gltf` crate requires.
fn give_empty_scenes_nodes(json: &mut Value) {
    for scene in objects_mut(json, "scenes").filter(|scene| scene.get("nodes").is_none()) {
        scene["nodes"] = Value::Array(vec![]);
    }
}

/// Points each texture that has an EXT_texture_webp image at that image, since its fallback is optional.
fn use_webp_sources(json: &mut Value) {
    for texture in objects_mut(json, "textures") {
        if let Some(source) = texture["extensions"]["EXT_texture_webp"].get("source") {
            texture["source"] = source.clone();
        }
    }
}

/// Removes the animation channels that target no node, as those of KHR_animation_pointer do.
fn drop_channels_without_nodes(json: &mut Value, ignored: &mut Ignored) {
    for (index, animation) in objects_mut(json, "animations").enumerate() {
        let Some(channels) = animation.get_mut("channels").and_then(Value::as_array_mut) else { continue };
        let count_before = channels.len();
        channels.retain(|channel| channel["target"].get("node").is_some());
        if channels.len() < count_before {
            let name = label(animation["name"].as_str(), "animation", index);
            ignored.at_prim(name).leave_out("animation of anything but nodes");
        }
    }
}

/// Runs the `gltf` crate's checks, and returns the first fault that matters to us.
fn validate(root: &Root) -> Result<(), String> {
    // The crate follows a primitive's attributes before it has checked them.
    let accessor_count = root.accessors.len();
    for primitive in root.meshes.iter().flat_map(|mesh| &mesh.primitives) {
        for index in primitive.attributes.values().map(|accessor| accessor.value()) {
            ensure!(index < accessor_count, "a mesh uses accessor {index}, but there are {accessor_count}");
        }
    }

    // It never checks what a channel targets.
    for target in
        root.animations.iter().flat_map(|animation| &animation.channels).map(|channel| &channel.target)
    {
        ensure!(
            root.get(target.node).is_some(),
            "an animation moves node {}, which does not exist",
            target.node
        );
        ensure!(
            matches!(target.path, Checked::Valid(_)),
            "an animation moves an unknown property of node {}",
            target.node
        );
    }

    let mut first_fault = None;
    root.validate(root, gltf::json::Path::new, &mut |path, fault| {
        let is_harmless = match fault {
            // The crate does not know all the extensions that we read.
            Invalid::Unsupported => true,
            Invalid::Missing => OPTIONAL_PROPERTIES.iter().any(|end| path().as_str().ends_with(end)),
            _ => false,
        };
        if !is_harmless && first_fault.is_none() {
            first_fault = Some(format!("the glTF is malformed at {}: {fault}", path()));
        }
    });
    first_fault.map_or(Ok(()), Err)
}

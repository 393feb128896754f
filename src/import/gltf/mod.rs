//! glTF 2.0 and GLB: the default scene, with its skins, morph targets, clips, cameras and lights.

mod compressed;
mod data;
mod instancing;
mod material;
mod mesh;
mod morph;
mod rig;

use super::Ignored;
use super::deforming::{Deforming, Source};
use crate::asset::{Asset, Camera, Emitter, Light, LightKind, MAX_COPIES, Part, Projection};
use crate::error::ensure;
use crate::files;
use crate::loader::Folder;
use data::Data;
use glam::Vec3;
use gltf::json::validation::{Error as Invalid, Validate};
use gltf::khr_lights_punctual::Kind;
use rig::Tree;
use serde_json::Value;
use std::collections::{HashMap, hash_map::Entry};

const SUPPORTED: [&str; 16] = [
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_clearcoat",
    "KHR_materials_diffuse_transmission",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_texture_transform",
];

fn parse<'a>(
    bytes: &[u8],
    folder: &'a Folder,
    ignored: &mut Ignored,
) -> Result<(gltf::Document, Data<'a>), String> {
    let malformed = |cause: &dyn std::fmt::Display| format!("the glTF is cut off or malformed: {cause}");
    let glb = bytes
        .starts_with(b"glTF")
        .then(|| gltf::Glb::from_slice(bytes))
        .transpose()
        .map_err(|cause| malformed(&cause))?;
    let (json, blob) = glb.as_ref().map_or((bytes, None), |glb| (&glb.json, glb.bin.as_deref()));
    let mut root: Value = serde_json::from_str(&files::text(json)).map_err(|cause| malformed(&cause))?;
    let version = root["asset"]["version"].as_str().ok_or_else(|| malformed(&"it names no version"))?;
    ensure!(version.starts_with("2."), "glTF version {version} is not supported; export version 2");
    let lacking = |list: &str| {
        let names = root[list].as_array().into_iter().flatten().filter_map(Value::as_str);
        names.filter(|name| !SUPPORTED.contains(name)).map(str::to_owned).collect::<Vec<_>>()
    };
    let required = lacking("extensionsRequired");
    ensure!(required.is_empty(), "it needs the extension {}, which is not supported", required.join(" and "));
    ignored.extend(lacking("extensionsUsed"));
    let data = Data::load(&mut root, blob, folder, ignored)?;
    let root: gltf::json::Root = serde_json::from_value(root).map_err(|cause| malformed(&cause))?;
    // The library follows these before it has checked them.
    let attributes =
        root.meshes.iter().flat_map(|mesh| &mesh.primitives).flat_map(|own| own.attributes.values());
    if let Some(index) = attributes.map(|index| index.value()).find(|&index| index >= root.accessors.len()) {
        return Err(format!("a mesh uses accessor {index}, but there are {}", root.accessors.len()));
    }
    let mut fault = None;
    root.validate(&root, gltf::json::Path::new, &mut |path, kind| {
        // The library also asks for bounds that we do not read, and for views that may be absent.
        let optional = [".min", ".max", ".bufferView"].iter().any(|end| path().as_str().ends_with(end));
        if !(kind == Invalid::Unsupported || kind == Invalid::Missing && optional) {
            fault.get_or_insert(format!("the glTF is malformed at {}: {kind}", path()));
        }
    });
    fault.map_or(Ok((gltf::Document::from_json_without_validation(root), data)), Err)
}

fn projection(camera: &gltf::Camera) -> Projection {
    match camera.projection() {
        gltf::camera::Projection::Perspective(lens) => {
            Projection::Perspective { fov: lens.yfov(), aspect: lens.aspect_ratio() }
        }
        gltf::camera::Projection::Orthographic(lens) => {
            Projection::Orthographic { half_width: lens.xmag(), half_height: lens.ymag() }
        }
    }
}

fn emitter(light: &gltf::khr_lights_punctual::Light) -> Emitter {
    let kind = match light.kind() {
        Kind::Directional => LightKind::Sun { radius: 0.0 },
        Kind::Point => LightKind::Point,
        Kind::Spot { inner_cone_angle, outer_cone_angle } => {
            LightKind::Spot { inner: inner_cone_angle, outer: outer_cone_angle }
        }
    };
    Emitter { kind, power: Vec3::from_array(light.color()) * light.intensity(), range: light.range() }
}

pub fn read(bytes: &[u8], folder: &Folder, ignored: &mut Ignored) -> Result<Asset, String> {
    let (document, data) = parse(bytes, folder, ignored)?;
    let tree = Tree::new(&document)?;
    let material::Materials { materials, needs, images, .. } =
        material::Materials::read(&document, &data, ignored)?;
    let mut asset = Asset { materials, images, ..Asset::default() };
    asset.rig.nodes = tree.nodes();
    let mut instances = HashMap::new();
    for source in tree.shown().filter(|source| source.skin().is_none()) {
        let nodes = instancing::nodes(source, tree.index(source), &document, &data);
        if let Some(nodes) = nodes.map_err(|cause| format!("node {}: {cause}", source.index()))? {
            let first = asset.rig.nodes.len();
            ensure!(first + nodes.len() <= MAX_COPIES, "it has over {MAX_COPIES} instances");
            instances.insert(source.index(), first as u32..(first + nodes.len()) as u32);
            asset.rig.nodes.extend(nodes);
        }
    }
    let (mut morphs, mut deforming) =
        (morph::Morphs::of(&document, &data)?, Deforming::new(asset.rig.pose(None, 0.0)));
    let mut skins = HashMap::new();
    let mut shared: HashMap<(usize, Vec<u32>), Option<u32>> = HashMap::new();
    for source in tree.shown() {
        let node = tree.index(source);
        asset.cameras.extend(source.camera().map(|camera| Camera { node, projection: projection(&camera) }));
        asset.lights.extend(source.light().map(|light| Light { node, emitter: emitter(&light) }));
        let Some(mesh) = source.mesh() else { continue };
        let (morph, moving) = (morph::resting(source), morphs.moving(source));
        let in_mesh = |cause: String| {
            format!("mesh `{}`: {cause}", mesh.name().map_or_else(|| mesh.index().to_string(), str::to_owned))
        };
        let mut read = || mesh::read(&mesh, morph, &moving, &needs, &data, ignored).map_err(in_mesh);
        let nodes = instances.get(&source.index()).cloned().unwrap_or(node..node + 1);
        if source.skin().is_some() || !moving.is_empty() {
            let mut read = read()?;
            let first_morph = morphs.adopt(source, &mut read);
            // Only the joints move a skinned mesh.
            let Some(skin) = source.skin() else {
                for node in nodes {
                    let skin = deforming.place_on(node);
                    deforming
                        .add(Source { weights: vec![], ..read.clone() }, skin, first_morph)
                        .map_err(in_mesh)?;
                }
                continue;
            };
            if let Entry::Vacant(entry) = skins.entry(skin.index()) {
                let (joints, inverse_binds) = tree.joints(&skin, &data).map_err(in_mesh)?;
                entry.insert(deforming.place(&joints, &inverse_binds));
            }
            deforming.add(read, skins[&skin.index()], first_morph).map_err(in_mesh)?;
            continue;
        }
        let key = (mesh.index(), bytemuck::cast_slice(morph).to_vec());
        if !shared.contains_key(&key) {
            let mesh = read()?.mesh;
            shared.insert(key.clone(), (!mesh.triangles.is_empty()).then_some(asset.meshes.len() as u32));
            asset.meshes.extend((!mesh.triangles.is_empty()).then_some(mesh));
        }
        asset.parts.extend(
            shared[&key].into_iter().flat_map(|mesh| nodes.clone().map(move |node| Part { mesh, node })),
        );
    }
    (asset.deforming, asset.rig.joints) = deforming.finish();
    asset.rig.clips = document
        .animations()
        .map(|animation| tree.clip(&animation, &morphs, &data))
        .collect::<Result<_, _>>()?;
    asset.rig.morphs = morphs.rests;
    Ok(asset)
}

//! glTF 2.0 and GLB: the default scene, with its skins, morph targets, clips, cameras and lights.

mod data;
mod deforming;
mod material;
mod mesh;
mod morph;
mod rig;

use super::Ignored;
use crate::asset::{Asset, Camera, Emitter, Light, LightKind, Part, Projection};
use crate::error::ensure;
use crate::files;
use data::Data;
use glam::Vec3;
use gltf::json::validation::{Error as Invalid, Validate};
use gltf::khr_lights_punctual::Kind;
use rig::Tree;
use std::collections::HashMap;
use std::path::Path;

const SUPPORTED: [&str; 11] = [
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
    "KHR_texture_transform",
];
/// Optional in name only: without it, most of the scene would be missing.
const ESSENTIAL: &str = "EXT_mesh_gpu_instancing";

fn parse(bytes: &[u8], ignored: &mut Ignored) -> Result<gltf::Gltf, String> {
    let parsed = if bytes.starts_with(b"glTF") {
        gltf::Gltf::from_slice_without_validation(bytes)
    } else {
        gltf::Gltf::from_slice_without_validation(files::text(bytes).as_bytes())
    };
    let file = parsed.map_err(|cause| format!("the glTF is cut off or malformed: {cause}"))?;
    let root = file.as_json();
    ensure!(
        root.asset.version.starts_with("2."),
        "glTF version {} is not supported; export version 2",
        root.asset.version
    );
    for name in root
        .extensions_required
        .iter()
        .chain(&root.extensions_used)
        .filter(|name| !SUPPORTED.contains(&name.as_str()))
    {
        ensure!(
            name != ESSENTIAL && !root.extensions_required.contains(name),
            "it needs the extension {name}, which is not supported"
        );
        ignored.insert(name.clone());
    }
    let mut fault = None;
    root.validate(root, gltf::json::Path::new, &mut |path, kind| {
        // The library also asks for bounds that we do not read, and for views that may be absent.
        let optional = [".min", ".max", ".bufferView"].iter().any(|end| path().as_str().ends_with(end));
        if !(kind == Invalid::Unsupported || kind == Invalid::Missing && optional) {
            fault.get_or_insert(format!("the glTF is malformed at {}: {kind}", path()));
        }
    });
    fault.map_or(Ok(file), Err)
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

pub fn read(bytes: &[u8], folder: &Path, ignored: &mut Ignored) -> Result<Asset, String> {
    let gltf::Gltf { document, blob } = parse(bytes, ignored)?;
    let data = Data::load(&document, blob, folder)?;
    let tree = Tree::new(&document)?;
    let material::Materials { materials, needs, images, .. } =
        material::Materials::read(&document, &data, ignored)?;
    let mut asset = Asset { materials, images, ..Asset::default() };
    asset.rig.nodes = tree.nodes();
    let (mut morphs, mut deforming) =
        (morph::Morphs::of(&document, &data)?, deforming::Deforming::new(asset.rig.pose(None, 0.0)));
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
        if source.skin().is_some() || !moving.is_empty() {
            let mut read = read()?;
            let first_morph = morphs.adopt(source, &mut read);
            deforming.add(read, source, first_morph, &tree, &data).map_err(in_mesh)?;
            continue;
        }
        let key = (mesh.index(), bytemuck::cast_slice(morph).to_vec());
        if !shared.contains_key(&key) {
            let mesh = read()?.mesh;
            shared.insert(key.clone(), (!mesh.triangles.is_empty()).then_some(asset.meshes.len() as u32));
            asset.meshes.extend((!mesh.triangles.is_empty()).then_some(mesh));
        }
        asset.parts.extend(shared[&key].map(|mesh| Part { mesh, node }));
    }
    (asset.deforming, asset.rig.joints) = deforming.finish();
    asset.rig.clips = document
        .animations()
        .map(|animation| tree.clip(&animation, &morphs, &data))
        .collect::<Result<_, _>>()?;
    asset.rig.morphs = morphs.rests;
    Ok(asset)
}

//! glTF's corners, on a strip whose top edge follows a second joint.

use super::fixtures::{cook, difference, folder, mean, png, render_frame, render_frames};
use crate::asset::{Asset, Input, Material};
use crate::device::Device;
use crate::scene::{Mode, Model, Scene};
use glam::{DVec3, Vec3, Vec4};
use serde_json::{Value, json};

// glTF's codes for the type of an accessor's components.
const UNSIGNED_BYTE: u32 = 5121;
const SHORT: u32 = 5122;
const UNSIGNED_SHORT: u32 = 5123;
const FLOAT: u32 = 5126;

/// A glTF file that a test builds up: its JSON and its one buffer.
pub struct Strip {
    pub root: Value,
    bytes: Vec<u8>,
}

impl Strip {
    /// The top joint moves one unit along X each second.
    pub fn new() -> Self {
        let root = json!({
            "asset": { "version": "2.0" },
            "accessors": [],
            "bufferViews": [],
            "nodes": [{ "mesh": 0, "skin": 0 }, { "children": [2] }, {}],
            "skins": [{ "joints": [1, 2] }],
            "animations": [{ "name": "lean", "channels": [{ "sampler": 0, "target": { "node": 2, "path": "translation" } }] }],
        });
        let mut strip = Self { root, bytes: Vec::new() };
        let positions = strip.floats("VEC3", &[0., 0., 0., 1., 0., 0., 0., 2., 0., 1., 2., 0.]);
        let joints =
            strip.add("VEC4", UNSIGNED_SHORT, false, &[[0_u16; 4], [0; 4], [1, 0, 0, 0], [1, 0, 0, 0]]);
        let weights = strip.floats("VEC4", [[1., 0., 0., 0.]; 4].as_flattened());
        let attributes = json!({ "POSITION": positions, "JOINTS_0": joints, "WEIGHTS_0": weights });
        strip.root["meshes"] = json!([{ "primitives": [{ "mode": 5, "attributes": attributes }] }]);
        let input = strip.floats("SCALAR", &[0., 2.]);
        let output = strip.floats("VEC3", &[0., 0., 0., 2., 0., 0.]);
        strip.root["animations"][0]["samplers"] = json!([{ "input": input, "output": output }]);
        strip
    }

    pub fn push(&mut self, list: &str, item: Value) -> usize {
        let list = self.root[list].as_array_mut().unwrap();
        list.push(item);
        list.len() - 1
    }

    fn add<T: bytemuck::Pod>(
        &mut self,
        kind: &str,
        component: u32,
        normalized: bool,
        elements: &[T],
    ) -> usize {
        let view =
            json!({ "buffer": 0, "byteOffset": self.bytes.len(), "byteLength": size_of_val(elements) });
        self.bytes.extend(bytemuck::cast_slice(elements));
        let view = self.push("bufferViews", view);
        let accessor = json!({
            "bufferView": view,
            "type": kind,
            "componentType": component,
            "normalized": normalized,
            "count": elements.len(),
        });
        self.push("accessors", accessor)
    }

    pub fn floats(&mut self, kind: &str, values: &[f32]) -> usize {
        let index = self.add(kind, FLOAT, false, values);
        // `VEC3` has three components, and `SCALAR` has one.
        let components: usize = kind[3..].parse().unwrap_or(1);
        self.root["accessors"][index]["count"] = json!(values.len() / components);
        index
    }

    fn set_attribute(&mut self, name: &str, accessor: usize) {
        self.root["meshes"][0]["primitives"][0]["attributes"][name] = json!(accessor);
    }

    fn animate(&mut self, node: usize, path: &str, interpolation: &str, output: usize) {
        let animation = &mut self.root["animations"][0];
        let samplers = animation["samplers"].as_array_mut().unwrap();
        samplers
            .push(json!({ "input": samplers[0]["input"], "output": output, "interpolation": interpolation }));
        let channel = json!({ "sampler": samplers.len() - 1, "target": { "node": node, "path": path } });
        animation["channels"].as_array_mut().unwrap().push(channel);
    }

    /// A temporary folder in which it is `a.gltf`.
    pub fn write(mut self) -> tempfile::TempDir {
        self.root["buffers"] = json!([{ "uri": "a%20b.bin", "byteLength": self.bytes.len() }]);
        folder(&[("a b.bin", &self.bytes), ("a.gltf", self.root.to_string().as_bytes())])
    }

    fn read(self) -> Result<Asset, String> {
        let folder = self.write();
        crate::import::read_model(&folder.path().join("a.gltf"), 24.0, &Default::default())
            .map_err(|error| error.to_string())
    }

    #[track_caller]
    fn assert_reaches(self, high: [f64; 3]) {
        let found = self.read().unwrap().extent(Some(0), 1.0).high;
        assert!(found.abs_diff_eq(DVec3::from_array(high), 1e-4), "{found}");
    }
}

#[test]
fn only_the_joints_move_a_skinned_mesh() {
    Strip::new().assert_reaches([2.0, 2.0, 0.0]);
    let mut strip = Strip::new();
    strip.root["nodes"][0]["rotation"] = json!([0.6, 0.0, 0.0, 0.8]);
    strip.push("nodes", json!({ "scale": [0.01, 0.01, 0.01], "children": [0, 1] }));
    strip.assert_reaches([0.02, 0.02, 0.0]);
}

#[test]
fn integer_weights_that_do_not_sum_to_one_over_two_sets_and_1500_joints_pose_alike() {
    let mut strip = Strip::new();
    let mut joints: Vec<usize> = (0..1498).map(|_| strip.push("nodes", json!({}))).collect();
    joints.extend([1, 2]);
    strip.root["skins"][0]["joints"] = json!(joints);
    for (set, top_joint, weight) in [(0, 1498_u16, 30_u8), (1, 1499, 90)] {
        let joints = strip.add(
            "VEC4",
            UNSIGNED_SHORT,
            false,
            &[[1498_u16; 4], [1498; 4], [top_joint; 4], [top_joint; 4]],
        );
        let weights = strip.add("VEC4", UNSIGNED_BYTE, true, &[[weight, 0, 0, 0]; 4]);
        strip.set_attribute(&format!("JOINTS_{set}"), joints);
        strip.set_attribute(&format!("WEIGHTS_{set}"), weights);
    }
    strip.assert_reaches([1.75, 2.0, 0.0]);
}

#[test]
fn integer_rotation_keys_turn_by_the_short_arc() {
    let mut strip = Strip::new();
    // From nothing to 120 degrees about X, with the second key's sign flipped.
    let keys = strip.add("VEC4", SHORT, true, &[[0_i16, 0, 0, 32767], [-28377, 0, 0, -16384]]);
    strip.animate(1, "rotation", "LINEAR", keys);
    strip.assert_reaches([2.0, 1.0, 3_f64.sqrt()]);
}

#[test]
fn three_morph_targets_follow_their_own_cubic_splines_before_the_skin() {
    let mut strip = Strip::new();
    let zeros = strip.push("accessors", json!({ "type": "VEC3", "componentType": FLOAT, "count": 4 }));
    let [up, out] = [[0., 1., 0.], [0., 0., 1.]].map(|shift| strip.floats("VEC3", [shift; 4].as_flattened()));
    strip.root["meshes"][0]["primitives"][0]["targets"] =
        json!([zeros, up, out].map(|shifts| json!({ "POSITION": shifts })));
    // A key has three in-tangents, three values and three out-tangents. The weights are t, t² / 4 and t³ / 8.
    let keys =
        strip.floats("SCALAR", &[9., 9., 9., 0., 0., 0., 1., 0., 0., 1., 1., 1.5, 2., 1., 1., 9., 9., 9.]);
    strip.animate(0, "weights", "CUBICSPLINE", keys);
    strip.root["nodes"][1]["scale"] = json!([1, 2, 4]);
    strip.assert_reaches([2.0, 4.5, 0.5]);
}

#[test]
fn malformed_files_are_refused_with_their_cause() {
    for (pointer, value, cause) in [
        ("/accessors/0/count", json!(4000), "reaches past"),
        ("/bufferViews/0/byteLength", json!(1_u64 << 40), "reaches past"),
        ("/skins/0/joints", json!([1]), "follows joint 1"),
        ("/nodes/2", json!({ "children": [1] }), "cycle"),
        ("/nodes/0/mesh", json!(7), "nodes[0].mesh"),
        ("/asset/version", json!("1.0"), "version 1.0"),
        ("/animations/0/samplers/0/output", json!(0), "2 times but 4 values"),
    ] {
        let mut strip = Strip::new();
        *strip.root.pointer_mut(pointer).unwrap() = value;
        let message = strip.read().unwrap_err();
        assert!(message.contains(cause), "{pointer}: {message}");
    }
    let mut strip = Strip::new();
    strip.root["extensionsRequired"] = json!(["KHR_gaussian_splatting"]);
    assert!(strip.read().unwrap_err().contains("KHR_gaussian_splatting"));
}

#[test]
fn a_models_own_camera_and_light_move_with_its_clip() {
    let mut strip = Strip::new();
    strip.root["cameras"] = json!([{ "type": "perspective", "perspective": { "yfov": 1.0, "znear": 0.1 } }]);
    strip.root["extensions"] =
        json!({ "KHR_lights_punctual": { "lights": [{ "type": "point", "intensity": 20 }] } });
    let camera = strip.push("nodes", json!({ "camera": 0 }));
    let light = strip.push("nodes", json!({ "extensions": { "KHR_lights_punctual": { "light": 0 } } }));
    for (node, keys) in [(camera, [1., 1., 4., 1., 1., 8.]), (light, [1., 1., 2., 1., 1., -2.])] {
        let keys = strip.floats("VEC3", &keys);
        strip.animate(node, "translation", "LINEAR", keys);
    }
    let model = Model::new("strip", strip.read().unwrap(), None);
    let mut shot = Scene::from_model(model, None, Some("32x32".parse().unwrap())).unwrap();
    cook(&mut shot);
    assert_eq!(shot.locate(&shot.camera.mount, 1.0).translation, DVec3::new(1.0, 1.0, 6.0));
    let images = render_frames(&Device::cpu(), &shot, Mode::Fast, &[1, 13, 40]);
    assert!(mean(&images[0]).x > 0.01 && difference(&images[0], &images[1]) > 0.01);
    assert_eq!(mean(&images[2]).x, 0.0, "the light has passed behind the strip");
    assert!(images[1] == render_frame(&Device::cpu(), &shot, Mode::Fast, 13));
}

#[test]
fn a_webp_texture_takes_the_place_of_its_fallback() {
    let mut strip = Strip::new();
    let mut webp = std::io::Cursor::new(Vec::new());
    image::RgbImage::from_pixel(2, 2, [10, 200, 30].into())
        .write_to(&mut webp, image::ImageFormat::WebP)
        .unwrap();
    let uvs = strip.floats("VEC2", &[0.5; 8]);
    strip.set_attribute("TEXCOORD_0", uvs);
    strip.add("SCALAR", UNSIGNED_BYTE, false, webp.get_ref());
    let view = strip.root["bufferViews"].as_array().unwrap().len() - 1;
    strip.root["images"] = json!([{ "uri": "absent.png" }, { "bufferView": view, "mimeType": "image/webp" }]);
    strip.root["textures"] = json!([{ "source": 0, "extensions": { "EXT_texture_webp": { "source": 1 } } }]);
    strip.root["materials"] = json!([{ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } }]);
    strip.root["meshes"][0]["primitives"][0]["material"] = json!(0);
    strip.root["extensionsRequired"] = json!(["EXT_texture_webp"]);
    assert_eq!(strip.read().unwrap().images[0].decode().unwrap()[(1, 1)].0, [10, 200, 30, 255]);
}

#[test]
fn what_the_specification_allows_and_leaves_unused_does_not_stop_a_file() {
    let mut strip = Strip::new();
    let stiffness = strip.floats("SCALAR", &[0.5; 4]);
    strip.set_attribute("_STIFFNESS", stiffness);
    strip.root["accessors"][0]["count"] = json!(4.0);
    strip.root["accessors"][0]["componentType"] = json!(5.126e3);
    strip.root["scenes"] = json!([{ "nodes": [0.0, 1, 3] }, { "name": "empty" }]);
    let without_positions = json!({ "attributes": { "NORMAL": 0 } });
    strip.root["meshes"][0]["primitives"].as_array_mut().unwrap().insert(0, without_positions.clone());
    let mesh = strip.push("meshes", json!({ "primitives": [without_positions] }));
    strip.push("nodes", json!({ "mesh": mesh }));
    strip.assert_reaches([2.0, 2.0, 0.0]);

    let mut strip = Strip::new();
    strip.root["accessors"][0]["count"] = json!(4.5);
    assert!(strip.read().err().unwrap().contains("4.5"));
}

#[test]
fn a_glbs_unknown_chunks_are_skipped_and_one_that_is_cut_off_is_refused() {
    let mut strip = Strip::new();
    strip.root["buffers"] = json!([{ "byteLength": strip.bytes.len() }]);
    let chunk = |kind: &[u8], body: &[u8]| [&(body.len() as u32).to_le_bytes(), kind, body].concat();
    let read = |chunks: &[u8]| {
        let length = (12 + chunks.len() as u32).to_le_bytes();
        let folder = folder(&[("a.glb", &[b"glTF\x02\0\0\0", &length[..], chunks].concat())]);
        crate::import::read_model(&folder.path().join("a.glb"), 24.0, &Default::default())
    };
    let json = chunk(b"JSON", strip.root.to_string().as_bytes());
    let chunks =
        [json, chunk(b"NOTE", b"mine"), chunk(b"BIN\0", &strip.bytes), chunk(b"MORE", b"ours")].concat();
    assert_eq!(read(&chunks).unwrap().triangles(), 2);
    assert!(read(&chunks[..chunks.len() - 1]).err().unwrap().to_string().contains("ends within a chunk"));
}

/// The material of a strip that has these extensions, and one texture for them to name.
fn material_with(extensions: Value) -> Material {
    let mut strip = Strip::new();
    let uvs = strip.floats("VEC2", &[0.5; 8]);
    strip.set_attribute("TEXCOORD_0", uvs);
    strip.add("SCALAR", UNSIGNED_BYTE, false, &png(1, &[[255; 4]]));
    let view = strip.root["bufferViews"].as_array().unwrap().len() - 1;
    strip.root["images"] = json!([{ "bufferView": view, "mimeType": "image/png" }]);
    strip.root["textures"] = json!([{ "source": 0 }]);
    strip.root["extensionsRequired"] = json!(Vec::from_iter(extensions.as_object().unwrap().keys()));
    strip.root["materials"] =
        json!([{ "pbrMetallicRoughness": { "roughnessFactor": 0.4 }, "extensions": extensions }]);
    strip.root["meshes"][0]["primitives"][0]["material"] = json!(0);
    strip.read().unwrap().materials.remove(0)
}

#[test]
fn iridescence_dispersion_and_anisotropy_become_open_pbrs_inputs() {
    let texture = json!({ "index": 0 });
    let material = material_with(json!({
        "KHR_materials_dispersion": { "dispersion": 0.5 },
        "KHR_materials_iridescence": {
            "iridescenceFactor": 0.8,
            "iridescenceTexture": texture,
            "iridescenceThicknessMaximum": 600,
            "iridescenceThicknessTexture": texture,
        },
        "KHR_materials_anisotropy": {
            "anisotropyStrength": 1,
            "anisotropyRotation": std::f32::consts::FRAC_PI_2,
            "anisotropyTexture": texture,
        },
    }));
    let texel = Vec4::new(0.75, 0.25, 0.5, 1.0);
    let at_texel = |input| material.pattern(input).unwrap().evaluate(&|_, _| texel).truncate();
    // A strength of a half widens the slopes from 0.16 to 0.37.
    for (input, expected) in [
        (Input::Dispersion, 1.0 / 40.0),
        (Input::ThinFilm, 0.6),
        (Input::ThinFilmIor, 1.3),
        (Input::ThinFilmThickness, 0.225),
        (Input::Anisotropy, 1.0 - 0.16 / 0.37),
        (Input::Roughness, f32::powf((0.16 * 0.16 + 0.37 * 0.37) / 2.0, 0.25)),
    ] {
        assert!((at_texel(input).x - expected).abs() < 1e-5, "{input:?}: {}", at_texel(input));
    }
    assert!(at_texel(Input::Tangent).abs_diff_eq(Vec3::new(0.5, 0.5, 0.0), 1e-5));

    let unused = json!({ "KHR_materials_iridescence": { "iridescenceTexture": texture } });
    assert!(material_with(unused).patterns.is_empty());
}

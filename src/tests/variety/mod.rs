//! Variety, on a doll of flat squares whose every look and place is known.

mod pictures;
mod real_assets;
mod values;

use super::fixtures::png;
use super::gltf::Strip;
use crate::scene::Scene;
use serde_json::{Value, json};

/// The doll's traits. Its `wand` is a unit square that faces +Z, with its bottom left at the origin.
const TRAITS: &str = "
    [assets.wand]
    file = 'square.obj'
    materials.'*' = { base_color = [0, 0, 1], specular = 0 }
    [assets.doll]
    file = 'a.gltf'
    materials.'*'.specular = 0
    [assets.doll.variety]
    dye = { material = 'cloth', colors = [[1, 0.5, 0.25], [0.5, 1, 1]], odds = [3, 1] }
    print = { material = 'cloth', textures = ['red.png', 'green.png'], chance = 0.5 }
    extra = { parts = ['cape', 'badge'], chance = 0.6 }
    lamp = { parts = ['glow'], chance = 0.5 }
    held = { props = ['wand'], joint = 'hand', position = [0, 1, 0], rotation = [0, 0, 90], chance = 0.3 }
    tall = { morph = 'Tall', range = [-0.5, 2] }";

/// Adds a mesh of one unit square that faces +Z, with its bottom left here. It follows the skin's first joint.
fn add_square(doll: &mut Strip, [x, y]: [f32; 2], material: usize) -> usize {
    let corners = [[x, y, 0.0], [x + 1.0, y, 0.0], [x, y + 1.0, 0.0], [x + 1.0, y + 1.0, 0.0]];
    let positions = doll.floats("VEC3", corners.as_flattened());
    let attributes = json!({ "POSITION": positions, "TEXCOORD_0": doll.floats("VEC2", &[0.5; 8]) });
    doll.push(
        "meshes",
        json!({ "primitives": [{ "mode": 5, "attributes": attributes, "material": material }] }),
    )
}

/// The skinned `body`, `cape` and `visor`, and the rigid `badge`. Only the visor is not of `cloth`.
///
/// No clip moves the body's target `Tall`, which raises its top by one. The `hand` has a scale of 100, and moves
/// from the origin by one unit along X each second.
fn doll() -> Strip {
    let mut doll = Strip::new();
    doll.root["meshes"] = json!([]);
    doll.root["materials"] = json!([
        { "name": "cloth", "pbrMetallicRoughness": { "baseColorFactor": [0.1, 0.1, 0.1, 1], "metallicFactor": 0 } },
        { "name": "glow", "emissiveFactor": [1, 1, 1], "pbrMetallicRoughness": { "metallicFactor": 0 } },
    ]);
    doll.root["nodes"] = json!([
        { "name": "body", "mesh": add_square(&mut doll, [-1.0, 0.0], 0), "skin": 0 },
        { "name": "root", "children": [2, 3] },
        { "name": "hand", "scale": [100, 100, 100] },
        { "name": "badge", "mesh": add_square(&mut doll, [-3.0, -2.0], 0) },
        { "name": "cape", "mesh": add_square(&mut doll, [-1.0, -2.0], 0), "skin": 0 },
        { "name": "visor", "mesh": add_square(&mut doll, [-3.0, 0.0], 1), "skin": 0 },
    ]);
    let offsets = doll.floats("VEC3", &[0., 0., 0., 0., 0., 0., 0., 1., 0., 0., 1., 0.]);
    doll.root["meshes"][0]["primitives"][0]["targets"] = json!([{ "POSITION": offsets }]);
    doll.root["meshes"][0]["extras"] = json!({ "targetNames": ["Tall"] });
    doll
}

/// Reads a shot that is beside a doll and these further files.
fn read_shot(doll: Strip, text: &str, files: &[(&str, &[u8])]) -> Result<Scene, String> {
    let folder = doll.write();
    let own_files: [(&str, &[u8]); 5] = [
        ("shot.toml", text.as_bytes()),
        ("square.obj", b"v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3 4\n"),
        ("red.png", &png(1, &[[255, 0, 0, 255]])),
        ("green.png", &png(1, &[[0, 255, 0, 255]])),
        ("clear.png", &png(1, &[[255, 255, 255, 0]])),
    ];
    for (name, bytes) in own_files.iter().chain(files) {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    Scene::read(&folder.path().join("shot.toml"), None, &[], &Default::default())
        .map_err(|error| error.to_string())
}

/// A shot of the doll with all of `TRAITS`.
fn doll_shot(text: &str) -> Scene {
    read_shot(doll(), &format!("{text}\n{TRAITS}"), &[]).unwrap()
}

fn without_clips(mut doll: Strip) -> Strip {
    doll.root["animations"] = Value::Array(vec![]);
    doll
}

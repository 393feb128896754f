//! Models and stages in each format, as other programs save them.

use crate::{CUBE, SHOT, Studio};

/// An L of area 3, which a fan from its first corner would cover wrongly.
const CONCAVE: [[f32; 3]; 6] =
    [[2., 1., 0.], [1., 1., 0.], [1., 2., 0.], [0., 2., 0.], [0., 0., 0.], [2., 0., 0.]];

/// The header of a PLY that holds `CONCAVE` as one face.
fn ply_header(format: &str) -> String {
    let vertices = "element vertex 6\nproperty float x\nproperty float y\nproperty float z";
    let faces = "element face 1\nproperty list uchar int vertex_indices";
    format!("ply\nformat {format} 1.0\n{vertices}\n{faces}\nend_header\n")
}

/// `CONCAVE` as a big-endian PLY.
pub fn binary_ply() -> Vec<u8> {
    let mut file = ply_header("binary_big_endian").into_bytes();
    file.extend(CONCAVE.as_flattened().iter().flat_map(|coordinate| coordinate.to_be_bytes()));
    file.push(6);
    file.extend((0..6).flat_map(i32::to_be_bytes));
    file
}

#[test]
fn a_concave_face_has_its_area_in_every_format() {
    let studio = Studio::new();
    let rows = |prefix: &str| CONCAVE.map(|[x, y, z]| format!("{prefix}{x} {y} {z}\n")).concat();
    studio.write("a.obj", rows("v ") + "f -6 -5 -4 -3 -2 -1");
    studio.write("text.PLY", (ply_header("ascii") + &rows("") + "6 0 1 2 3 4 5\n").replace('\n', "\r\n"));
    studio.write("binary.ply", binary_ply());
    for name in ["a.obj", "text.PLY", "binary.ply"] {
        studio.run(&format!("cook {name} --report report.json"), 0);
        assert_eq!(studio.report()["source_area"], 3.0, "{name}");
    }
}

#[test]
fn files_as_windows_saves_them_give_the_same_frame() {
    let studio = Studio::new();
    studio.run("render shot.toml --frames 2 -o clean.exr", 0);
    let windows = |text: &str| format!("\u{feff}# Forêt\n\n{text}\n").replace('\n', "\r\n");
    studio.write("cube.obj", windows(&CUBE.replace(' ', "\t")));
    let utf16_shot: Vec<u8> = windows(SHOT).encode_utf16().flat_map(u16::to_le_bytes).collect();
    studio.write("shot.toml", utf16_shot);
    studio.run("render shot.toml --frames 2 -o saved.exr", 0);
    assert!(studio.pixels("clean.exr") == studio.pixels("saved.exr"));
    studio.write("cube.obj", CUBE.replace('\n', "\r"));
    studio.run("render shot.toml --frames 2 -o old_mac.exr", 0);
    assert!(studio.pixels("clean.exr") == studio.pixels("old_mac.exr"));
}

#[test]
fn an_objs_materials_find_their_maps_wherever_the_exporter_said_they_were() {
    let studio = Studio::new();
    // The map is green, with a clear texel on the left and an opaque one on the right.
    let map = image::RgbaImage::from_fn(2, 1, |x, _| [0, 255, 0, 255 * x as u8].into());
    map.save(studio.path("old leaf.tga")).unwrap();
    let material = concat!(
        "newmtl green leaf\r\n",
        "\tKd 0 0 0\r\n",
        "\tmap_Ke -clamp on C:\\maps\\old leaf.tga\r\n",
        "\tmap_d old leaf.tga\r\n",
    );
    studio.write("my leaf.mtl", material);
    let corners = "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1";
    studio.write(
        "leaf.obj",
        format!("mtllib my leaf.mtl\n{corners}\nusemtl green leaf\nf 1/1 2/2 \\\n 3/3 4/4 # a quad\n"),
    );
    let shot = concat!(
        "render = { size = [2, 1], filter = 'box', filter_width = 0.01, transparent = true }\n",
        "assets.leaf.file = 'leaf.obj'\n",
        "        camera = { position = [0, 0, 1], look_at = [0, 0, 0], orthographic = 1 }\n",
        "place = [{ asset = 'leaf' }]",
    );
    studio.write("leaf.toml", shot);

    studio.run("render leaf.toml -o a.exr", 0);
    let pixels = studio.pixels("a.exr");
    assert!(pixels["A"][0] < 0.05 && pixels["G"][1] > 0.95 && pixels["R"] == [0.0; 2], "{pixels:?}");
    std::fs::remove_file(studio.path("old leaf.tga")).unwrap();
    studio.says("render leaf.toml -o a.exr", 3, "old leaf.tga");
}

#[test]
fn a_stage_renders_its_own_frames_and_again_when_a_layer_changes() {
    let studio = Studio::new();
    let orchard = include_str!("../data/orchard.usda");
    let plants = include_str!("../data/plants.usda");
    studio.write("orchard.usda", format!("\u{feff}{}", orchard.replace('\n', "\r\n")));
    studio.write("plants.usda", plants);
    let line = "render orchard.usda --size 16x16 --spp 1 --tets 40 --skip-existing";
    assert_eq!(studio.run(line, 0).matches("output/orchard.010").count(), 4);
    assert_eq!(studio.run(line, 0).matches("whole already").count(), 4);
    studio.write("plants.usda", plants.replace("size = 30", "size = 31"));
    assert!(!studio.run(line, 0).contains("whole already"));
    studio.says(&format!("{line} -o still.png"), 0, "frame 100: still.png");
    studio.says(&format!("{line} --camera Main"), 3, "no camera `Main`");
    studio.run("validate orchard.usda --rays 20000 --tets 40 --allow-holes", 0);
    studio.run("cook orchard.usda --tets 200", 0);
    studio.says("info orchard.cage", 0, "clip cache: 0.167 s");
}

#[test]
fn info_shows_the_parts_of_a_plant_and_mattes_warn_that_those_have_one_name() {
    let studio = Studio::new();
    let tree = r#"#usda 1.0
        def Cylinder "Trunk" {
            uniform token axis = "Y"
            double radius = 0.1
            double height = 6
        }
        def Sphere "Crown" {
            double3 xformOp:translate = (0, 3, 0)
            uniform token[] xformOpOrder = ["xformOp:translate"]
        }"#;
    studio.write("tree.usda", tree);
    studio.write(
        "tree.toml",
        "stage = { file = 'tree.usda', edit = [{ path = '/', wind.speed = 8, mode = 'exact' }] }",
    );
    studio.says("info tree.toml", 0, "plants in wind: 1, with 1 joined from 2 parts");
    studio.says("info tree.toml", 0, "joined from: 1 of /Trunk, 1 of /Crown");
    let line = "render tree.toml --size 8x8 --spp 1 -o a.exr";
    assert!(!studio.run(line, 0).contains("CryptoObject"));
    studio.says(&format!("{line} --aov cryptomatte"), 0, "/Trunk (plant 1): in CryptoObject and CryptoAsset");
}

#[test]
fn an_optional_extension_that_tetrace_lacks_gives_one_warning() {
    let studio = Studio::new();
    studio.write("a.bin", bytemuck::cast_slice(&CONCAVE[..3]));
    let gltf = serde_json::json!({
        "asset": { "version": "2.0" },
        "extensionsUsed": ["KHR_materials_unlit", "KHR_materials_variants"],
        "buffers": [{ "uri": "a.bin", "byteLength": 36 }],
        "bufferViews": [{ "buffer": 0, "byteLength": 36 }],
        "accessors": [{ "bufferView": 0, "type": "VEC3", "componentType": 5126, "count": 3 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 } }] }],
        "nodes": [{ "mesh": 0 }, { "mesh": 0 }],
    });
    studio.write("a.gltf", gltf.to_string());
    let text = studio.run("info a.gltf", 0);
    assert_eq!(text.matches("warning").count(), 1, "{text}");
    assert!(text.contains("unlit; KHR_materials_variants"), "{text}");
}

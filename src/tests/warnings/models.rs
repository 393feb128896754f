//! The warnings of glTF, FBX, OBJ, PLY and captures, and the values that their readers once lost.

use super::{assert_only, omissions};
use crate::context::{Context, Warnings};
use crate::import::{self, table};
use crate::loader::Loader;
use crate::tests::fixtures::{folder, png};
use serde_json::{Value, json};

const POINTS: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\n";

#[test]
fn what_a_gltf_asks_for_is_named_where_it_is_used() {
    let unlit = json!({ "KHR_materials_unlit": {} });
    let hidden = json!({ "KHR_node_visibility": { "visible": false } });
    let cases: [(&str, Value, &str); 8] = [
        ("/materials/0/extensions", json!({ "KHR_xmp_json_ld": { "packet": 0 } }), ""),
        ("/materials/0/extras", json!({ "extensions": unlit }), ""),
        ("/materials/0/extensions", unlit, "material `Bark`: left out: KHR_materials_unlit"),
        ("/nodes/0/extensions", hidden, "Trunk: left out: KHR_node_visibility"),
        ("/materials/0/emissiveTexture", json!({ "index": 0 }), "Trunk: approximated: a texture on a mesh"),
        ("/meshes/0/primitives/1/attributes/NORMAL", json!(1), "Trunk: left out: normals that are not"),
        ("/meshes/0/primitives/1/mode", json!(1), "Trunk: left out: points and lines"),
        ("/meshes/0/primitives/1/targets", json!([{ "COLOR_0": 0 }]), "mesh 0: left out: morph targets"),
    ];
    for (pointer, value, expected) in cases {
        let primitive = json!({ "attributes": { "POSITION": 0 }, "material": 0 });
        let vectors_at = |offset: u32| json!({ "bufferView": 0, "byteOffset": offset, "type": "VEC3", "componentType": 5126, "count": 3 });
        let mut gltf = json!({
            "asset": { "version": "2.0" },
            "buffers": [{ "uri": "a.bin", "byteLength": 40 }],
            "bufferViews": [{ "buffer": 0, "byteLength": 40 }],
            "accessors": [vectors_at(0), vectors_at(4)],
            "images": [{ "uri": "a.png" }],
            "textures": [{ "source": 0 }],
            "materials": [{ "name": "Bark" }],
            "meshes": [{ "primitives": [primitive, primitive] }],
            "nodes": [{ "mesh": 0, "name": "Trunk" }],
        });
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        gltf.pointer_mut(parent).unwrap()[key] = value;
        let points = [0.0_f32, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, f32::NAN];
        let text = gltf.to_string();
        let files = [
            ("a.gltf", text.as_bytes()),
            ("a.bin", bytemuck::cast_slice(&points)),
            ("a.png", &png(1, &[[9; 4]])),
        ];
        assert_only(&omissions(&files), expected);
    }
}

#[test]
fn what_an_fbx_asks_for_is_named_where_it_is_used() {
    let bump = r#"C: "OP",4,3,"Bump""#;
    for (of_mesh, of_material, connection, expected) in [
        ("", "", "", ""),
        (r#"P: "Casts Shadows", "bool", "", "",0"#, "", "", "Trunk: left out: a mesh's `Casts Shadows`"),
        ("", r#"P: "SpecularColor", "Color", "", "A",1,0.5,0"#, "", "material `Bark`: left out: the tint"),
        ("", "", bump, "material `Bark`: left out: the texture of `Bump`"),
    ] {
        let fbx = format!(
            r#"; FBX 7.4.0 project file
            FBXHeaderExtension: {{ FBXVersion: 7400 }}
            Objects: {{
                Geometry: 1, "Geometry::", "Mesh" {{
                    Properties70: {{ {of_mesh} }}
                    Vertices: *9 {{ a: 0,0,0,1,0,0,0,1,0 }}
                    PolygonVertexIndex: *3 {{ a: 0,1,-3 }}
                }}
                Model: 2, "Model::Trunk", "Mesh" {{ }}
                Material: 3, "Material::Bark", "" {{
                    ShadingModel: "phong"
                    Properties70: {{
                        P: "SpecularFactor", "Number", "", "A",1
                        {of_material}
                    }}
                }}
                Texture: 4, "Texture::Heights", "" {{ RelativeFilename: "a.png" }}
            }}
            Connections: {{
                C: "OO",2,0
                C: "OO",1,2
                C: "OO",3,2
                {connection}
            }}"#
        );
        assert_only(&omissions(&[("a.fbx", fbx.as_bytes())]), expected);
    }
}

#[test]
fn what_an_obj_or_its_mtl_asks_for_is_named() {
    for (of_obj, of_mtl, expected) in [
        ("", "illum 4\nTf 1 1 1\naniso 0\nKs 0.5 0.5 0.5\nmap_Kd -mm 0 1 -blendu on a.png", ""),
        ("o Vine\nl 1 2", "", "Vine: left out: points and lines"),
        ("g Vine\ncall other.obj", "", "Vine: left out: the statement `call`"),
        ("vn nan 0 0\nf 3/1/1 2/1/1 1/1/1", "", "left out: normals that are not numbers"),
        ("usemtl Gone\nf 1 2 3", "", "material `Gone`: left out: materials that its MTL lacks"),
        ("", "illum 7", "material `Bark`: left out: the refraction"),
        ("", "Tf 0.2 1 0.2", "material `Bark`: left out: MTL's `tf`"),
        ("", "aniso 0.5", "material `Bark`: left out: MTL's `aniso`"),
        ("", "Ks 1 0.5 0", "material `Bark`: left out: the tint"),
        ("", "map_Kd -mm 0 2 a.png", "material `Bark`: left out: the option `-mm` of MTL's `map_kd`"),
    ] {
        let obj = format!("mtllib a.mtl\n{POINTS}vt 0 0\nusemtl Bark\nf 1/1 2/1 3/1\n{of_obj}");
        let mtl = format!("newmtl Bark\n{of_mtl}");
        let files = [("a.obj", obj.as_bytes()), ("a.mtl", mtl.as_bytes()), ("a.png", &png(1, &[[9; 4]]))];
        assert_only(&omissions(&files), expected);
    }
}

#[test]
fn a_last_statement_that_ends_in_a_backslash_is_read() {
    for ending in ["\\", " \\\n", "\\\r\n"] {
        let folder = folder(&[("a.obj", format!("{POINTS}f 1 2 3\nf 3 2 1{ending}").as_bytes())]);
        let asset = import::read_model(&folder.path().join("a.obj"), 24.0, &Loader::default()).unwrap();
        assert_eq!(asset.triangles(), 2);
    }
}

/// A triangle whose vertices have these further properties, each with this value, and with any more elements after it.
fn ply(properties: &[&str], value: &str, [more_header, more_rows]: [&str; 2]) -> String {
    let declarations = String::from_iter(properties.iter().map(|property| format!("property {property}\n")));
    let values = format!(" {value}").repeat(properties.len());
    format!(
        "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n{declarations}\
         element face 1\nproperty list uchar int vertex_indices\n{more_header}end_header\n\
         0 0 0{values}\n1 0 0{values}\n0 1 0{values}\n3 0 1 2\n{more_rows}"
    )
}

const RGBA: [&str; 4] = ["uchar red", "uchar green", "uchar blue", "uchar alpha"];

#[test]
fn what_a_ply_asks_for_is_named() {
    let edge = ["element edge 1\nproperty int vertex1\nproperty int vertex2\n", "0 1\n"];
    for (file, expected) in [
        (ply(&RGBA, "255", [""; 2]), ""),
        (ply(&RGBA, "128", [""; 2]), "left out: the alpha of its colours"),
        (ply(&[], "", edge), "left out: its `edge` elements"),
        (ply(&[], "", ["comment TextureFile a.png\n", ""]), "left out: its textures"),
    ] {
        assert_only(&omissions(&[("a.ply", file.as_bytes())]), expected);
    }
}

#[test]
fn a_vertex_cache_whose_colours_change_is_named() {
    for (later_value, expected) in [("255", ""), ("0", "left out: changes to its UVs and colours")] {
        let [first, later] = ["255", later_value].map(|value| ply(&RGBA[..3], value, [""; 2]));
        let shot = b"assets.a.file = 'a.#.ply'\nplace = [{ asset = 'a' }]";
        let lines =
            omissions(&[("s.toml", shot), ("a.1.ply", first.as_bytes()), ("a.2.ply", later.as_bytes())]);
        assert_only(&Vec::from_iter(lines.iter().map(|line| line.replace("a.#.ply: ", ""))), expected);
    }
}

#[test]
fn a_plys_integers_keep_all_their_bits() {
    for (property, value) in [("int name", "-16777217"), ("uint name", "4294967295")] {
        let folder = folder(&[("a.ply", ply(&[property], value, [""; 2]).as_bytes())]);
        let rows: Vec<table::Row> = table::read(&folder.path().join("a.ply"), &Loader::default()).unwrap();
        assert_eq!(rows[0].name.as_deref(), Some(value));
    }
}

#[test]
fn a_captures_masks_are_named() {
    let pose = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]];
    let frame = json!({ "file_path": "a.png", "mask_path": "m.png", "transform_matrix": pose });
    let capture = json!({ "camera_angle_x": 1, "k5": 0.0, "latlong": false, "frames": [frame] }).to_string();
    let folder = folder(&[("transforms.json", capture.as_bytes()), ("a.png", &png(1, &[[9; 4]]))]);
    let loader = Loader::new(Context::new(Warnings::new(|_| ())), Vec::new());
    import::capture::read(folder.path(), 8, &loader).unwrap();
    let lines = Vec::from_iter(loader.context.warnings.omissions().iter().map(ToString::to_string));
    assert_only(&lines, "transforms.json: a.png: left out: the key `mask_path`");
}

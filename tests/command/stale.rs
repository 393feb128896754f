//! No frame or review counts as done once its inputs have changed places, or its bytes have changed.

use crate::{CUBE, Studio, printed};
use std::io::{Cursor, Write};
use std::os::unix::fs::symlink;

const RENDER: &str = "render shot.toml --skip-existing -o a.exr";
const SKIPPED: &str = "is whole already";
const TREES: [&str; 3] = ["oak", "pine", "birch"];

const TEXTURED_OBJ: &str = "mtllib m.mtl\nusemtl m\nv 0 0 0\nv 2 0 0\nv 0 2 0\nvt 0 0\nf 1/1 2/1 3/1\n";
const TEXTURED_PLY: &str = "ply\nformat ascii 1.0\ncomment TextureFile diffuse.png
element vertex 3\nproperty float x\nproperty float y\nproperty float z\nproperty float s\nproperty float t
element face 1\nproperty list uchar int vertex_indices\nend_header\n0 0 0 0 0\n2 0 0 0 0\n0 2 0 0 0\n3 0 1 2\n";
const TEXTURED_GLTF: &str = r#"{
    "asset": { "version": "2.0" }, "scenes": [{ "nodes": [0] }], "nodes": [{ "mesh": 0 }],
    "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0, "TEXCOORD_0": 1 }, "material": 0 }] }],
    "materials": [{ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } }],
    "textures": [{ "source": 0 }], "images": [{ "uri": "diffuse.png" }],
    "buffers": [{ "uri": "tree.bin", "byteLength": 36 }], "bufferViews": [{ "buffer": 0, "byteLength": 36 }],
    "accessors": [
        { "bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3", "min": [0, 0, 0], "max": [2, 2, 0] },
        { "bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC2" }
    ]
}"#;
/// Its texture's second name leads to the same file only where `/show` is mapped.
const TEXTURED_FBX: &str = r#"; FBX 7.4.0 project file
    FBXHeaderExtension: { FBXVersion: 7400 }
    GlobalSettings: { Properties70: { P: "UnitScaleFactor", "double", "Number", "", 100 } }
    Objects: {
        Model: 1, "Model::tree", "Mesh" { }
        Geometry: 2, "Geometry::", "Mesh" {
            Vertices: *9 { a: 0,0,0,2,0,0,0,2,0 }
            PolygonVertexIndex: *3 { a: 0,1,-3 }
            LayerElementUV: 0 {
                MappingInformationType: "ByPolygonVertex"
                ReferenceInformationType: "Direct"
                UV: *6 { a: 0,0,1,0,0,1 }
            }
        }
        Material: 3, "Material::bark", "" { ShadingModel: "lambert" }
        Texture: 4, "Texture::bark", "" {
            FileName: "/show/oak/diffuse.png"
            RelativeFilename: "diffuse.png"
        }
    }
    Connections: {
        C: "OO",1,0
        C: "OO",2,1
        C: "OO",3,1
        C: "OP",4,3,"DiffuseColor"
    }
"#;

fn textured_usd(texture: &str) -> String {
    format!(
        r#"#usda 1.0
        (defaultPrim = "Tree"; metersPerUnit = 1)
        def Mesh "Tree" (prepend apiSchemas = ["MaterialBindingAPI"]) {{
            int[] faceVertexCounts = [3]
            int[] faceVertexIndices = [0, 1, 2]
            point3f[] points = [(0, 0, 0), (2, 0, 0), (0, 2, 0)]
            texCoord2f[] primvars:st = [(0, 0), (1, 0), (0, 1)] (interpolation = "vertex")
            rel material:binding = </Tree/Bark>
            def Material "Bark" {{
                token outputs:surface.connect = </Tree/Bark/Surface.outputs:surface>
                def Shader "Surface" {{
                    uniform token info:id = "UsdPreviewSurface"
                    color3f inputs:diffuseColor.connect = </Tree/Bark/Image.outputs:rgb>
                    token outputs:surface
                }}
                def Shader "Image" {{
                    uniform token info:id = "UsdUVTexture"
                    asset inputs:file = @{texture}@
                    float3 outputs:rgb
                }}
            }}
        }}"#
    )
}

/// A PNG of one texel.
fn texture(color: [u8; 3]) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image::RgbImage::from_pixel(1, 1, color.into()).write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}

fn triangle(height: f32) -> String {
    format!("v 0 0 0\nv 1 0 0\nv 0 {height} 0\nf 1 2 3\n")
}

/// A shot of three trees side by side. `asset` has the keys of each, with `TREE` for its name.
fn shot_of_trees(asset: &str) -> String {
    let mut shot = String::from(
        "render = { size = [24, 8], spp = 2 }
        camera = { position = [1, 1, 5], look_at = [1, 1, 0] }
        environment.color = [1, 1, 1]\n",
    );
    for (tree, x) in TREES.into_iter().zip([-3, 0, 3]) {
        shot += &format!("[assets.{tree}]\n{}\n", asset.replace("TREE", tree));
        shot += &format!("[[place]]\nasset = '{tree}'\nposition = [{x}, 0, 0]\n");
    }
    shot
}

/// A studio with that shot, and a folder for each tree that has the same model in every format.
/// The oak's texture is red, and the others' are green.
fn studio_with_trees(asset: &str) -> Studio {
    let studio = Studio::new();
    studio.write("shot.toml", shot_of_trees(asset));
    for tree in TREES {
        std::fs::create_dir(studio.path(tree)).unwrap();
        let write = |name: &str, bytes: &[u8]| studio.write(&format!("{tree}/{name}"), bytes);
        let is_oak = tree == "oak";
        write("diffuse.png", &texture(if is_oak { [255, 0, 0] } else { [0, 255, 0] }));
        write("tree.obj", TEXTURED_OBJ.as_bytes());
        write("m.mtl", b"newmtl m\nKd 1 1 1\nmap_Kd diffuse.png");
        write("tree.ply", TEXTURED_PLY.as_bytes());
        write("tree.gltf", TEXTURED_GLTF.as_bytes());
        write("tree.fbx", TEXTURED_FBX.as_bytes());
        write("tree.usda", textured_usd("./diffuse.png").as_bytes());
        write("reference.usda", b"#usda 1.0\ndef \"Tree\" (references = @./tree.usda@) {}");
        write("sublayer.usda", b"#usda 1.0\n(subLayers = [@./tree.usda@])");

        let height = if is_oak { 1.0 } else { 2.0 };
        write("tree.bin", bytemuck::cast_slice(&[0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, height, 0.0_f32]));
        write("cache.1.obj", triangle(height).as_bytes());
        write("cache.2.obj", triangle(1.5).as_bytes());
    }
    studio
}

/// Checks that the frame is rendered again, has changed, and is what a render with no cache gives.
#[track_caller]
fn assert_renders_again(studio: &Studio, what: &str) {
    let before = studio.pixels("a.exr");
    assert!(!studio.run(RENDER, 0).contains(SKIPPED), "{what}");
    assert!(studio.pixels("a.exr") != before, "{what}");
    let fresh = studio.command("render shot.toml -o fresh.exr").env("TETRACE_CACHE", "").output().unwrap();
    assert!(fresh.status.success() && studio.pixels("a.exr") == studio.pixels("fresh.exr"), "{what}");
    studio.says(RENDER, 0, SKIPPED);
}

#[test]
fn files_of_one_name_that_change_places_make_a_frame_stale_in_every_format() {
    for (asset, file) in [
        ("file = 'TREE/tree.obj'", "diffuse.png"),
        ("file = 'TREE/tree.ply'", "diffuse.png"),
        ("file = 'TREE/tree.fbx'", "diffuse.png"),
        ("file = 'TREE/tree.gltf'", "diffuse.png"),
        ("file = 'TREE/tree.gltf'", "tree.bin"),
        ("file = 'TREE/reference.usda'", "diffuse.png"),
        ("file = 'TREE/sublayer.usda'", "diffuse.png"),
        ("file = 'oak/tree.obj'\nmaterials.m.base_color_texture = 'TREE/diffuse.png'", "diffuse.png"),
        ("file = 'TREE/cache.#.obj'", "cache.1.obj"),
    ] {
        let studio = studio_with_trees(asset);
        let [oak, pine, birch] = TREES.map(|tree| format!("{tree}/{file}"));
        let [of_oak, of_pine] = [&oak, &pine].map(|name| studio.read(name));
        studio.run(RENDER, 0);

        studio.write(&oak, &of_pine);
        studio.write(&pine, &of_oak);
        assert_renders_again(&studio, &format!("a swap of {file} with {asset}"));
        studio.write(&birch, &of_oak);
        assert_renders_again(&studio, &format!("a copy over {file} with {asset}"));
    }
}

#[test]
fn a_link_that_moves_makes_a_frame_stale() {
    for model in ["tree.obj", "reference.usda", "cache.#.obj"] {
        let studio = studio_with_trees("");
        let shot = shot_of_trees(&format!("file = 'TREE/{model}'")).replace("birch/", "latest/");
        studio.write("shot.toml", shot);
        symlink("oak", studio.path("latest")).unwrap();
        studio.run(RENDER, 0);
        std::fs::remove_file(studio.path("latest")).unwrap();
        symlink("pine", studio.path("latest")).unwrap();
        assert_renders_again(&studio, model);
    }
}

#[test]
fn textures_that_change_places_within_a_package_make_a_frame_stale() {
    let studio = studio_with_trees("file = 'TREE/tree.usda'");
    for tree in TREES {
        studio.write(&format!("{tree}/tree.usda"), textured_usd(&format!("../all.usdz[{tree}/diffuse.png]")));
    }
    let pack = |sources: [&str; 3]| {
        let mut package = zip::ZipWriter::new(std::fs::File::create(studio.path("all.usdz")).unwrap());
        for (tree, source) in TREES.into_iter().zip(sources) {
            package
                .start_file(format!("{tree}/diffuse.png"), zip::write::SimpleFileOptions::default())
                .unwrap();
            package.write_all(&studio.read(&format!("{source}/diffuse.png"))).unwrap();
        }
        package.finish().unwrap();
    };
    pack(TREES);
    studio.run(RENDER, 0);
    pack(["pine", "oak", "birch"]);
    assert_renders_again(&studio, "a package");
}

#[test]
fn a_sequence_that_loses_a_frame_which_another_also_has_makes_a_frame_stale() {
    let studio = studio_with_trees("file = 'TREE/cache.#.obj'");
    let line = format!("{RENDER} --frames 2");
    studio.run(&line, 0);
    std::fs::remove_file(studio.path("pine/cache.2.obj")).unwrap();
    assert!(!studio.run(&line, 0).contains(SKIPPED));
}

#[test]
fn a_frame_stays_whole_wherever_its_inputs_are_mounted_and_however_many_threads_read_them() {
    for model in ["tree.obj", "tree.fbx", "tree.gltf", "reference.usda", "cache.#.obj"] {
        let [here, there] = [(); 2].map(|()| studio_with_trees(""));
        // The birch is the oak's own file, by another spelling. There, it is a copy of that file instead.
        let shot = shot_of_trees(&format!("file = 'TREE/{model}'")).replace("birch/", "/show/oak/");
        let copy = studio_with_trees("");
        here.write("shot.toml", &shot);
        there.write("shot.toml", &shot);
        here.run(&format!("{RENDER} --map-path /show={}", here.path("").display()), 0);

        symlink(there.path(""), here.path("mount")).unwrap();
        let map = format!("--map-path /show={}", copy.path("").display());
        let line = format!("-C pine render ../mount/shot.toml --skip-existing -o ../a.exr {map}");
        let text = printed(&here.command(&line).env("RAYON_NUM_THREADS", "7").output().unwrap());
        assert!(text.contains(SKIPPED), "{model}: {text}");
    }
}

#[test]
fn the_first_releases_work_is_trusted_only_as_far_as_its_hash_and_its_format_go() {
    let studio = studio_with_trees("");
    studio.write("oak/tree.obj", triangle(1.0));
    studio.write("pine/tree.obj", triangle(2.0));
    studio.write("twins.toml", include_str!("../data/version1.twins.toml"));
    studio.write("sky.toml", include_str!("../data/version1.toml"));
    studio.write("twins.exr", include_bytes!("../data/version1.twins.exr"));
    studio.write("piz.exr", include_bytes!("../data/version1.piz.exr"));
    studio.write("sky.png", include_bytes!("../data/version1.png"));
    studio.says("submit twins.toml -o twins.exr --dry-run", 0, "stale: 1");
    studio.says("submit sky.toml --spp 1 --compression piz -o piz.exr --dry-run", 0, "stale: 1");
    studio.says("submit sky.toml --spp 1 -o sky.png --dry-run", 0, "1 of 1 frames are whole");

    studio.write("a.exr.checkpoint", include_bytes!("../data/version1.twins.checkpoint"));
    let text = studio.run("render twins.toml -o a.exr", 0);
    assert!(
        text.contains("resumes from") && text.contains("could not tell files of one name apart"),
        "{text}"
    );
    assert_eq!(studio.pixels("a.exr"), studio.pixels("twins.exr"));
}

/// The ways in which disks and transfers damage a file, each at one place in it.
fn damaged(whole: &[u8], at: usize) -> [Vec<u8>; 3] {
    let mut flipped = whole.to_vec();
    flipped[at] ^= 1 << (at % 8);
    let mut zeroed = whole.to_vec();
    zeroed[at..whole.len().min(at + 512)].fill(0);
    [flipped, zeroed, whole[..at].to_vec()]
}

#[test]
fn damage_anywhere_in_a_frame_is_found_under_every_compression() {
    const FRAMES: usize = 60;
    for (extension, compression) in
        [("exr", "none"), ("exr", "zip"), ("exr", "piz"), ("exr", "dwaa"), ("exr", "dwab"), ("png", "zip")]
    {
        let studio = Studio::new();
        let flags = format!("shot.toml --frames 1-{FRAMES} --compression {compression} -o a.#.{extension}");
        studio.run(&format!("submit {flags} --dry-run"), 0);
        studio.run(&format!("render {flags}"), 0);
        studio.run("resubmit a.job --list", 0);

        // Each frame is damaged a little further in than the last.
        let names = Vec::from_iter((1..=FRAMES).map(|frame| format!("a.{frame}.{extension}")));
        let wholes = Vec::from_iter(names.iter().map(|name| studio.read(name)));
        for kind in 0..3 {
            let mut untouched = 0;
            for (index, (name, whole)) in names.iter().zip(&wholes).enumerate() {
                let bytes = &damaged(whole, index * (whole.len() - 1) / (FRAMES - 1))[kind];
                untouched += usize::from(bytes == whole);
                studio.write(name, bytes);
            }
            studio.says("resubmit a.job --list", 4, &format!("\n{untouched} of {FRAMES} frames are whole"));
        }
        assert!(!studio.run(&format!("render {flags} --skip-existing"), 0).contains(SKIPPED));
    }
}

#[test]
fn a_review_is_made_again_unless_it_shows_the_frames_that_are_on_disk() {
    for extension in ["exr", "png"] {
        let studio = Studio::new();
        let flags = format!("shot.toml -o a.#.{extension}");
        let remake = || studio.run(&format!("render {flags} --skip-existing --review"), 0);
        studio.says(&format!("submit {flags} --review --dry-run"), 0, "the review is missing");
        remake();
        studio.run("resubmit a.job --list", 0);

        // The frames are whole, but newer than the review.
        studio.write("cube.obj", CUBE.replace("v 1 1 1", "v 1 1 2"));
        studio.run(&format!("render {flags}"), 0);
        studio.says("resubmit a.job --list", 4, "3 of 3 frames are whole\nthe review is stale");
        studio.says("resubmit a.job --dry-run", 0, "0 frames in 0 tasks");

        studio.run(&format!("render {flags} --frames 1-2 --skip-existing --review"), 0);
        studio.says("resubmit a.job --list", 4, "the review is stale");

        // The damage is in its last frame.
        remake();
        let review = studio.read("a.review.png");
        for bytes in damaged(&review, review.len() - 30) {
            studio.write("a.review.png", bytes);
            studio.says("resubmit a.job --list", 4, "the review is damaged");
        }
        remake();
        studio.run("resubmit a.job --list", 0);
    }
}

#[test]
fn no_command_writes_over_an_input_or_over_another_output() {
    let studio = studio_with_trees("file = 'TREE/tree.obj'");
    studio.write("rays.csv", "x,y,z,dx,dy,dz\n0,0,9,0,0,-1\n");
    studio.write("rows.2.csv", "x,y,z\n0,0,0\n");
    studio.write(
        "table.toml",
        "assets.cube.file = 'cube.obj'\nscatter = [{ asset = 'cube', table = 'rows.2.csv' }]",
    );
    studio.write("faults.json", "{ \"faults\": [] }");
    studio.write("sim.1.mesh", "MeshVersionFormatted 1");
    studio.write("oak/m.mtl", "newmtl m\nmap_Kd leaf.png");
    studio.write("leaf.3.png", texture([9; 3]));
    symlink("../leaf.3.png", studio.path("oak/leaf.png")).unwrap();
    symlink("pine", studio.path("latest")).unwrap();
    studio.run("cook cube.obj", 0);

    for (line, replaced) in [
        ("render shot.toml --report shot.toml", "shot.toml"),
        ("render shot.toml --report new/../oak/m.mtl", "oak/m.mtl"),
        ("render shot.toml -o latest/diffuse.png", "pine/diffuse.png"),
        ("render shot.toml --frames 1-4 -o leaf.#.png", "oak/leaf.png"),
        ("-C oak render ../shot.toml --review=leaf.png", "oak/leaf.png"),
        ("render oak/reference.usda -o oak/diffuse.png", "oak/diffuse.png"),
        ("render oak/cache.#.obj --report oak/cache.2.obj", "oak/cache.2.obj"),
        ("render shot.toml -o a.exr --report ./a.exr", "the frame a.exr"),
        ("render shot.toml -o a.exr --report a.exr.checkpoint", "the checkpoint a.exr.checkpoint"),
        ("render shot.toml -o a.png --review=a.snapshot.png", "the snapshot a.snapshot.png"),
        ("render shot.toml -o latest/a.png --review=pine/a.png", "the frame latest/a.png"),
        ("render shot.toml -o new/a.exr --report new", "the folder of the frame new/a.exr"),
        ("submit shot.toml --frames 1-4 -o leaf.#.png --dry-run", "oak/leaf.png"),
        ("cook cube.cage", "cube.cage"),
        ("cook oak/tree.gltf --report oak/tree.bin", "oak/tree.bin"),
        ("cook cube.obj --drive sim.#.mesh -o a.cage --export-tets sim.1.mesh", "sim.1.mesh"),
        ("cook cube.obj -o a.cage --report a.cage", "the cage a.cage"),
        ("validate cube.obj --report cube.obj", "cube.obj"),
        ("validate oak/tree.obj --heat-map leaf.3.png", "oak/leaf.png"),
        ("validate cube.obj --picture a.png --heat-map a.png", "the picture a.png"),
        ("trace table.toml --rays rays.csv --frames 1-2 -o rows.#.csv", "rows.2.csv"),
        ("trace cube.obj --rays rays.csv --report rays.csv", "rays.csv"),
        ("fit oak/tree.ply -o latest/../oak/tree.ply", "oak/tree.ply"),
        ("fit oak/tree.obj --compare leaf.3.png", "oak/leaf.png"),
        ("fit cube.obj -o a.ply --report a.ply.checkpoint", "the checkpoint a.ply.checkpoint"),
        ("bench --shot shot.toml --device cpu --report pine/m.mtl", "pine/m.mtl"),
    ] {
        let text = studio.run(line, 2);
        let (_, what) = text.split_once("would replace").unwrap_or_else(|| panic!("{line}: {text}"));
        assert!(what.contains(&format!("{replaced};")), "{line}: {text}");
    }
    studio.says("validate cube.obj --replay faults.json --report faults.json", 2, "cannot be used with");
    for name in ["output", "new", "a.exr", "a.png", "a.cage", "leaf.1.png", "rows.1.csv"] {
        assert!(!studio.path(name).exists(), "{name}");
    }
}

#[test]
fn frames_that_come_only_from_the_flag_agree_however_they_are_split_among_tasks() {
    let studio = Studio::new();
    let fly_in = "
        render = { size = [24, 24], spp = 1, bounces = 0 }
        camera.look_at = [0, 4, 0]
        camera.key = [{ frame = 1, position = [0, 900, 9000] }, { frame = 100, position = [0, 5, 25] }]
        environment.color = [1, 1, 1]
        assets.tree = { builtin = 'tree', triangles = 1000, grid = [6, 8, 6] }
        scatter = [{ asset = 'tree', count = 120, area = [30, 30], wind.strength = 0.3 }]";
    studio.write("shot.toml", fly_in);
    let cached = || std::fs::read_dir(studio.path("cache")).unwrap().count();
    let all = "render shot.toml --frames 0,1,64,65,100,129 -o all.#.exr";
    studio.run(&format!("{all} --cook-only"), 0);
    let cooked = cached();
    studio.run(all, 0);
    assert_eq!(cached(), cooked);

    for frames in ["0", "1,100", "64-65", "129"] {
        studio.run(&format!("render shot.toml --frames {frames} -o task.#.exr"), 0);
    }
    for frame in [0, 1, 64, 65, 100, 129] {
        assert!(studio.pixels(&format!("task.{frame}.exr")) == studio.pixels(&format!("all.{frame}.exr")));
    }
    studio.says(&format!("{all} --skip-existing --report report.json"), 0, SKIPPED);
    assert_eq!(studio.report()["frames"], serde_json::json!([]));

    // The trees have coarser cages in the shot's own frame, and their finest where they are close.
    let tets = |flags: &str| {
        studio.run(&format!("render shot.toml {flags} -o a.exr --report report.json"), 0);
        studio.report()["tets"].as_u64().unwrap()
    };
    let finest = tets("--lod 0");
    assert!(tets("--frames 1") < finest);
    assert_eq!(tets("--frames 100"), finest);
}

#[test]
fn a_copy_that_comes_too_late_to_be_a_part_of_a_ground_is_named() {
    let studio = Studio::new();
    let tile = "{ asset = 'tile' }";
    let second_tile = "{ asset = 'tile', name = 'east', position = [200, 0, 0] }";
    let house = "{ asset = 'cube', on = 'tile' }";
    let scatter = "scatter = [{ asset = 'cube', count = 3, on = 'tile' }]";
    let check = |places: [&str; 3], scatter: &str, code: i32| {
        let assets = "assets.tile.builtin = 'ground'\nassets.cube.file = 'cube.obj'";
        studio.write("shot.toml", format!("{assets}\nplace = [{}]\n{scatter}", places.join(", ")));
        studio.run("render shot.toml --cook-only --deny-warnings", code)
    };
    let text = check([tile, house, second_tile], scatter, 3);
    assert!(text.contains("east: left out: its part in the ground `tile`"), "{text}");
    check([tile, second_tile, house], scatter, 0);
    check([tile, house, second_tile], "", 0);
}

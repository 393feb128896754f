//! Damages a sound file in seeded ways. The command must take it or refuse it, soon and in little memory.

use crate::cook::{join_chunks, split_chunks};
use crate::{CUBE, SHOT, Studio, fit, formats, splats, textures};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use std::io::{Cursor, Read, Write};
use std::process::Output;

/// The mutants of each file, unless `TETRACE_MUTANTS` gives another number.
const CASES: usize = 120;
/// A mutant has up to this many changes, each to a span of up to this many bytes.
const MAX_CHANGES: usize = 3;
const MAX_SPAN: usize = 8;
/// What a number in a text is replaced with.
const WORDS: [&str; 12] =
    ["-1", "0", "1", "3", "255", "65536", "4294967295", "1e38", "1e308", "nan", "", "\""];

/// Replaces the first number at or after `from` with one of the `WORDS`.
fn replace_number(text: &mut Vec<u8>, from: usize, random: &mut TestRng) {
    let start = (from..text.len()).find(|&index| text[index].is_ascii_digit()).unwrap_or(from);
    let length = text[start..].iter().take_while(|&&byte| byte.is_ascii_digit() || byte == b'.').count();
    text.splice(start..start + length, WORDS[random.random_range(0..WORDS.len())].bytes());
}

/// A copy of a sound file with a few random changes: to a number, a bit, a byte or a span of bytes.
fn mutant(sound: &[u8], random: &mut TestRng) -> Vec<u8> {
    let is_text = str::from_utf8(sound).is_ok();
    let mut bytes = sound.to_vec();
    for _ in 0..random.random_range(1..=MAX_CHANGES) {
        let at = random.random_range(0..bytes.len());
        let other = random.random_range(0..bytes.len());
        let span = at..bytes.len().min(at + random.random_range(1..=MAX_SPAN));
        match random.random_range(0..8) {
            // Most damage to text would only break its syntax, so most goes to its numbers.
            ..6 if is_text => replace_number(&mut bytes, at, random),
            0..3 => bytes[at] ^= 1 << random.random_range(0..8),
            3 => bytes[at] = random.random(),
            4 => bytes[span].fill([0, 0x7f, 0xff][other % 3]),
            5 | 6 => {
                let last = bytes.len() - span.len();
                bytes.copy_within(span, other.min(last));
            }
            _ => _ = bytes.drain(span),
        }
    }
    bytes
}

/// A mutant of a version 1 `.cage`, with its length and checksum mended so that its body is read.
fn mutant_of_version_1(sound: &[u8], random: &mut TestRng) -> Vec<u8> {
    // The magic and the version take 12 bytes, and the body's length and checksum 8 each.
    let body = mutant(&sound[28..], random);
    let length = (body.len() as u64).to_le_bytes();
    let checksum = xxhash_rust::xxh3::xxh3_64(&body).to_le_bytes();
    [&sound[..12], &length, &checksum, &body].concat()
}

/// A mutant of one chunk of a version 2 `.cage`, with that chunk's length and checksum mended.
fn mutant_of_version_2(sound: &[u8], random: &mut TestRng) -> Vec<u8> {
    let mut chunks = split_chunks(sound);
    // A shorter chunk could be empty before its last change.
    let mut long_enough: Vec<_> =
        chunks.iter_mut().filter(|chunk| chunk.data.len() > (MAX_CHANGES - 1) * MAX_SPAN).collect();
    let chunk = long_enough.swap_remove(random.random_range(0..long_enough.len()));
    chunk.data = mutant(&chunk.data, random);
    join_chunks(&chunks)
}

/// A package of these files, stored as they are.
fn package(files: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        writer.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// A mutant of a `.usdz`. Half have damage in the archive's own records. The others have it in one of its files, with
/// the checksum mended so that the file is read.
fn mutant_of_package(sound: &[u8], random: &mut TestRng) -> Vec<u8> {
    let mut archive = zip::ZipArchive::new(Cursor::new(sound)).unwrap();
    let count = archive.len();
    let index = random.random_range(0..count);
    if random.random() {
        let directory = archive.central_directory_start() as usize..sound.len();
        let file = archive.by_index(index).unwrap();
        let header = file.header_start() as usize..file.data_start().unwrap() as usize;
        let records = if random.random() { directory } else { header };
        return [&sound[..records.start], &mutant(&sound[records.clone()], random), &sound[records.end..]]
            .concat();
    }
    let unpack = |index| {
        let mut file = archive.by_index(index).unwrap();
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).unwrap();
        (file.name().to_owned(), bytes)
    };
    let mut files: Vec<_> = (0..count).map(unpack).collect();
    files[index].1 = mutant(&files[index].1, random);
    package(&files)
}

/// Runs a command with a gigabyte of memory, and a minute of the processor.
fn run_within_limits(studio: &Studio, line: &str) -> Output {
    studio.limited_command(&["-d 1000000", "-t 60"], line).output().unwrap()
}

/// Runs a command on each mutant of the file `name`. It must take some of them, and refuse the others.
fn survives(studio: &Studio, name: &str, line: &str, mutate: fn(&[u8], &mut TestRng) -> Vec<u8>) {
    studio.run(line, 0);
    let sound = studio.read(name);
    let cases = std::env::var("TETRACE_MUTANTS").map_or(CASES, |count| count.parse().unwrap());
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let mut taken = 0;
    for case in 0..cases {
        let bytes = mutate(&sound, &mut random);
        studio.write(name, &bytes);
        let output = run_within_limits(studio, line);
        let text = String::from_utf8_lossy(&output.stderr);
        // That is how a parser's panic reads, once it is caught.
        let has_panicked = text.contains("the file is malformed (") || text.contains(": it is malformed");
        if has_panicked || !matches!(output.status.code(), Some(0 | 3)) {
            let saved = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(name.replace('/', "-"));
            std::fs::write(&saved, bytes).unwrap();
            panic!("case {case}, kept as {}: {}\n{text}", saved.display(), output.status);
        }
        assert!(!text.contains("the file is damaged"), "case {case} did not get past the checksums:\n{text}");
        taken += usize::from(output.status.success());
    }
    assert!(0 < taken && taken < cases, "{name}: {taken} of {cases} were taken");
    studio.write(name, sound);
}

/// The flags of a render that takes almost no time.
const RENDER: &str = "--device cpu --size 8x8 --spp 1 -o a.png";

#[test]
fn obj_mtl_ply_and_medit() {
    let studio = Studio::new();
    let obj = format!("mtllib a.mtl\nvt 0 1\nvn 0 0 1\ns 1\nusemtl a\n{CUBE}f -1/1/1 2//1 3/1\n");
    studio.write("a.obj", obj);
    studio.run("render cube.obj --size 4x4 --spp 1 -o map.png", 0);
    studio.write(
        "a.mtl",
        "newmtl a\nKd 1 0.5 0\nNs 10\nd 0.5\nNi 1.4\nmap_Kd -s 2 2 1 -o 0.5 0 map.png\nmap_d map.png\n",
    );
    studio.write("a.ply", formats::binary_ply());
    for (name, model) in [("a.obj", "a.obj"), ("a.mtl", "a.obj"), ("a.ply", "a.ply")] {
        survives(&studio, name, &format!("render {model} {RENDER}"), mutant);
    }
    studio.run("cook cube.obj --grid 1x1x1 --export-tets sim.1.mesh", 0);
    survives(&studio, "sim.1.mesh", "cook cube.cage --drive sim.#.mesh -o b.cage", mutant);
}

#[test]
fn shots_and_tables() {
    let studio = Studio::new();
    studio.write(
        "a.csv",
        "Trees\nx,y,z,qx,qy,qz,qw,scale,name,r\n0.5,2,0.5,0,1,0,0,2,\"a\",1\n0.2,5,0.7,,,,,0.5,b,0\n",
    );
    let placements = concat!(
        "[[place]]\nasset = 'cube'\n",
        "[[scatter]]\nasset = 'cube'\ntable = 'a.csv'\n",
        "on = 'cube'\nalign = 0.5\nheading = [0, 90]\npace = 2\n",
    );
    studio.write("shot.toml", SHOT.replace("count = 5", "count = 5\nspacing = 1") + placements);
    for name in ["a.csv", "shot.toml"] {
        survives(&studio, name, &format!("render shot.toml --frames 2 {RENDER}"), mutant);
    }
}

#[test]
fn materialx_graphs() {
    let studio = Studio::new();
    studio.run("render cube.obj --size 4x4 --spp 1 -o map.png", 0);
    studio.write("stone.mtlx", include_str!("../data/stone.mtlx"));
    let keys = "camera = { position = [0.5, 0.5, 4], look_at = [0.5, 0.5, 0] }
        place = [{ asset = 'cube' }]
        assets.cube = { file = 'cube.obj', materials.'*'.materialx = 'stone.mtlx' }";
    studio.write("shot.toml", keys);
    survives(&studio, "stone.mtlx", &format!("render shot.toml {RENDER}"), mutant);
}

#[test]
fn openvdb_grids() {
    let studio = Studio::new();
    studio.write("a.vdb", include_bytes!("../data/volumes/cube.vdb"));
    let keys = "camera = { position = [0, 0, 4], look_at = [0, 0, 0] }
        volume = [{ file = 'a.vdb', grid = 'ramp', temperature = 1500 }]";
    studio.write("shot.toml", keys);
    survives(&studio, "a.vdb", &format!("render shot.toml {RENDER}"), mutant);
}

/// Stored `.cage` files, which between them use every stored type.
const CAGES: [&str; 4] = ["skinned", "still", "keyed", "splats"];

/// Renders each mutant of a `.cage` file in `tests/data`.
fn cage_survives(path: &str, mutate: fn(&[u8], &mut TestRng) -> Vec<u8>) {
    let studio = Studio::new();
    let name = path.rsplit('/').next().unwrap();
    studio.write(name, std::fs::read(format!("tests/data/{path}")).unwrap());
    survives(&studio, name, &format!("render {name} {RENDER}"), mutate);
}

#[test]
fn cages_of_version_1() {
    cage_survives("version1.cage", mutant_of_version_1);
    for name in CAGES {
        cage_survives(&format!("cages/{name}.v1.cage"), mutant_of_version_1);
    }
}

#[test]
fn cages_of_version_2() {
    for name in CAGES {
        cage_survives(&format!("cages/{name}.v2.cage"), mutant_of_version_2);
    }
}

#[test]
fn splats_and_posed_photos() {
    let studio = fit::studio_with_photos();
    for (name, bytes) in
        [("a.pt", splats::CHECKPOINT), ("a.off", splats::OFF.as_bytes()), ("a.ply", splats::ply().as_bytes())]
    {
        studio.write(name, bytes);
        survives(&studio, name, &format!("render {name} {RENDER}"), mutant);
    }
    let line = |input: &str| format!("fit {input} --device cpu --steps 1 --splats 20 --hold-out 0 -o b.ply");
    survives(&studio, "nerf.json", &line("nerf.json"), mutant);
    survives(&studio, "set/sparse/cameras.txt", &line("set"), mutant);
    fit::write_colmap_binary(&studio);
    survives(&studio, "set/sparse/0/images.bin", &line("set"), mutant);
}

#[test]
fn usd_stages() {
    let studio = Studio::new();
    studio.write("orchard.usda", include_str!("../data/orchard.usda"));
    studio.write("plants.usda", include_str!("../data/plants.usda"));
    for name in ["orchard.usda", "plants.usda"] {
        survives(&studio, name, &format!("render orchard.usda --mode exact {RENDER}"), mutant);
    }
}

#[test]
fn usd_packages() {
    let studio = Studio::new();
    let files = ["orchard.usda", "plants.usda"]
        .map(|name| (name.into(), std::fs::read(format!("tests/data/{name}")).unwrap()));
    studio.write("a.usdz", package(&files));
    survives(&studio, "a.usdz", &format!("render a.usdz --mode exact {RENDER}"), mutant_of_package);
}

#[test]
fn skies_and_textures() {
    let studio = Studio::new();
    studio.run("render shot.toml --frames 1 -o sky.exr", 0);
    let gradient = image::RgbImage::from_fn(16, 8, |x, y| [x as u8 / 4 * 60, y as u8 * 30, 9].into());
    image::DynamicImage::from(gradient.clone()).into_rgb32f().save(studio.path("sky.hdr")).unwrap();
    for name in ["sky.exr", "sky.hdr"] {
        studio.write("a.toml", SHOT.replace("color = [0.25, 0.5, 2]", &format!("file = '{name}'")));
        survives(&studio, name, &format!("render a.toml --frames 1 {RENDER}"), mutant);
    }
    studio.write("a.obj", format!("mtllib a.mtl\nusemtl a\n{CUBE}vt 0 0\nf 1/1 2/1 3/1\n"));
    for name in ["map.bmp", "map.jpg", "map.tga", "map.webp"] {
        gradient.save(studio.path(name)).unwrap();
        studio.write("a.mtl", format!("newmtl a\nmap_Kd {name}\n"));
        survives(&studio, name, &format!("render a.obj {RENDER}"), mutant);
    }
}

#[test]
fn paged_textures() {
    for name in ["levels.tx", "levels.exr", "lzw.tif", "packbits.tif", "deep.png"] {
        let studio = textures::studio_with_model(name);
        studio.write(name, textures::sample(name));
        // Emission is loaded whole, so every level is read.
        studio.write("a.mtl", format!("newmtl a\nmap_Kd {name}\nmap_Ke {name}\n"));
        survives(&studio, name, &format!("render a.obj {RENDER}"), mutant);
    }
    let studio = textures::studio_with_model("a.<UDIM>.tx");
    studio.write("a.1001.tx", textures::sample("levels.tx"));
    studio.run("cook a.obj --grid 1x1x1", 0);
    survives(&studio, "a.cage", &format!("render a.cage {RENDER}"), mutant_of_version_2);
}

/// Copies one of the shared assets into a studio, and returns its name there.
fn copy_asset<'a>(studio: &Studio, file: &'a str) -> &'a str {
    let name = file.rsplit('/').next().unwrap();
    studio.write(name, std::fs::read(crate::assets().join(file)).unwrap());
    name
}

#[test]
#[ignore = "needs the shared assets"]
fn a_package_with_a_crate_and_a_texture() {
    let studio = Studio::new();
    let name = copy_asset(&studio, "usd/CesiumMan.usdz");
    survives(&studio, name, &format!("render {name} --frames 1 --mode exact {RENDER}"), mutant_of_package);
}

#[test]
#[ignore = "needs the shared assets"]
fn a_crate_whose_flipped_bit_makes_a_huge_count_exits_3() {
    let studio = Studio::new();
    let name = copy_asset(&studio, "usd/RiggedFigure.usdc");
    let mut bytes = studio.read(name);
    bytes[15_060] ^= 0x10;
    studio.write(name, bytes);
    studio.says_under("-d 1000000", &format!("render {name} {RENDER}"), 3, name);
}

/// A mutant of a buffer, from its Draco stream on. It keeps its length, so that the buffer still fits its glTF.
fn mutant_of_draco(sound: &[u8], random: &mut TestRng) -> Vec<u8> {
    // The counts are in the first bytes, and half of the damage goes there.
    const HEAD_BYTES: usize = 64;
    let start = sound.windows(5).position(|bytes| bytes == b"DRACO").unwrap();
    let end = if random.random() { start + HEAD_BYTES } else { sound.len() };
    let mut bytes = [&sound[..start], &mutant(&sound[start..end], random)].concat();
    bytes.resize(end, 0);
    [&bytes, &sound[end..]].concat()
}

#[test]
#[ignore = "needs the shared assets"]
fn draco() {
    let studio = Studio::new();
    let [model, buffer] = ["features/Draco/RiggedFigure.gltf", "features/Draco/RiggedFigure0.bin"]
        .map(|file| copy_asset(&studio, file));
    let line = format!("render {model} --mode exact {RENDER}");
    survives(&studio, buffer, &line, mutant_of_draco);
    survives(&studio, model, &line, mutant);
}

#[test]
#[ignore = "needs the shared assets"]
fn alembic_fbx_gltf_and_skinned_usd() {
    let studio = Studio::new();
    for file in [
        "alembic/animatedCube.abc",
        "fbx/maya_game_sausage_7500_binary_wiggle.fbx",
        "characters/SimpleSkin.gltf",
        "features/BoxMeshopt.glb",
        "usd/arm.usda",
        "usd/RiggedFigure.usdc",
    ] {
        let name = copy_asset(&studio, file);
        survives(&studio, name, &format!("render {name} --mode exact {RENDER}"), mutant);
    }
}

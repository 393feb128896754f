//! Damages a sound file in seeded ways. The command must take it or refuse it, soon and in little memory.

use crate::{CUBE, SHOT, Studio, fit, formats, splats};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use std::process::Command;

const CASES: usize = 120;
const WORDS: [&str; 12] =
    ["-1", "0", "1", "3", "255", "65536", "4294967295", "1e38", "1e308", "nan", "", "\""];

fn mutant(sound: &[u8], random: &mut TestRng) -> Vec<u8> {
    let (mut bytes, is_text) = (sound.to_vec(), str::from_utf8(sound).is_ok());
    for _ in 0..random.random_range(1..4) {
        let (at, other) = (random.random_range(0..bytes.len()), random.random_range(0..bytes.len()));
        let span = at..bytes.len().min(at + random.random_range(1..9));
        match random.random_range(0..8) {
            // Most damage to text would only break its syntax, so most goes to its numbers.
            ..6 if is_text => {
                let start = (at..bytes.len()).find(|&at| bytes[at].is_ascii_digit()).unwrap_or(at);
                let length =
                    bytes[start..].iter().take_while(|own| own.is_ascii_digit() || **own == b'.').count();
                bytes.splice(start..start + length, WORDS[random.random_range(0..WORDS.len())].bytes());
            }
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

/// `seal` mends what would make the parser give up at once.
fn survives(studio: &Studio, name: &str, line: &str, seal: fn(&mut [u8])) {
    let (sound, mut random, mut codes) =
        (studio.read(name), TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]), [0; 2]);
    studio.run(line, 0);
    let cases = std::env::var("TETRACE_MUTANTS").map_or(CASES, |count| count.parse().unwrap());
    for case in 0..cases {
        let mut bytes = mutant(&sound, &mut random);
        seal(&mut bytes);
        studio.write(name, &bytes);
        let (own, mut command) = (studio.command(line), Command::new("sh"));
        // A gigabyte, and a minute of the processor.
        command
            .args(["-c", "ulimit -d 1000000 && ulimit -t 60 && exec \"$@\"", "sh"])
            .arg(own.get_program())
            .args(own.get_args());
        command
            .current_dir(&studio.0)
            .env("TETRACE_CACHE", studio.path("cache"))
            .env("RAYON_NUM_THREADS", "2");
        let output = command.output().unwrap();
        let text = String::from_utf8_lossy(&output.stderr);
        // That is how a parser's panic reads, once it is caught.
        if !matches!(output.status.code(), Some(0 | 3)) || text.contains("the file is malformed (") {
            let kept = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(name.replace('/', "-"));
            std::fs::write(&kept, bytes).unwrap();
            panic!("case {case}, kept as {}: {}\n{text}", kept.display(), output.status);
        }
        codes[usize::from(output.status.success())] += 1;
    }
    assert!(codes[0] > 0 && codes[1] > 0, "{name}: {codes:?}");
    studio.write(name, sound);
}

const RENDER: &str = "--device cpu --size 8x8 --spp 1 -o a.png";

#[test]
fn obj_mtl_ply_and_medit() {
    let studio = Studio::new();
    studio
        .write("a.obj", format!("mtllib a.mtl\nvt 0 1\nvn 0 0 1\ns 1\nusemtl a\n{CUBE}f -1/1/1 2//1 3/1\n"));
    studio.run("render cube.obj --size 4x4 --spp 1 -o map.png", 0);
    studio.write(
        "a.mtl",
        "newmtl a\nKd 1 0.5 0\nNs 10\nd 0.5\nNi 1.4\nmap_Kd -s 2 2 1 -o 0.5 0 map.png\nmap_d map.png\n",
    );
    studio.write("a.ply", formats::binary_ply());
    for (name, model) in [("a.obj", "a.obj"), ("a.mtl", "a.obj"), ("a.ply", "a.ply")] {
        survives(&studio, name, &format!("render {model} {RENDER}"), |_| ());
    }
    studio.run("cook cube.obj --grid 1x1x1 --export-tets sim.1.mesh", 0);
    survives(&studio, "sim.1.mesh", "cook cube.cage --drive sim.#.mesh -o b.cage", |_| ());
}

#[test]
fn shots_and_tables() {
    let studio = Studio::new();
    studio.write(
        "a.csv",
        "Trees\nx,y,z,qx,qy,qz,qw,scale,name,r\n0.5,2,0.5,0,1,0,0,2,\"a\",1\n0.2,5,0.7,,,,,0.5,b,0\n",
    );
    let more = "[[place]]\nasset = 'cube'\n[[scatter]]\nasset = 'cube'\ntable = 'a.csv'\non = 'cube'\nalign = 0.5\nheading = [0, 90]\npace = 2\n";
    studio.write("shot.toml", SHOT.replace("count = 5", "count = 5\nspacing = 1") + more);
    for name in ["a.csv", "shot.toml"] {
        survives(&studio, name, &format!("render shot.toml --frames 2 {RENDER}"), |_| ());
    }
}

#[test]
fn cages() {
    let studio = Studio::new();
    studio.write("a.cage", include_bytes!("../data/version1.cage"));
    survives(&studio, "a.cage", &format!("render a.cage {RENDER}"), |bytes| {
        let (header, body) = bytes.split_at_mut(28);
        header[12..20].copy_from_slice(&(body.len() as u64).to_le_bytes());
        header[20..].copy_from_slice(&xxhash_rust::xxh3::xxh3_64(body).to_le_bytes());
    });
}

#[test]
fn splats_and_posed_photos() {
    let studio = fit::photographed();
    for (name, bytes) in
        [("a.pt", splats::CHECKPOINT), ("a.off", splats::OFF.as_bytes()), ("a.ply", splats::ply().as_bytes())]
    {
        studio.write(name, bytes);
        survives(&studio, name, &format!("render {name} {RENDER}"), |_| ());
    }
    let line = |input: &str| format!("fit {input} --device cpu --steps 1 --splats 20 --hold-out 0 -o b.ply");
    survives(&studio, "nerf.json", &line("nerf.json"), |_| ());
    survives(&studio, "set/sparse/cameras.txt", &line("set"), |_| ());
    fit::write_binary_model(&studio);
    survives(&studio, "set/sparse/0/images.bin", &line("set"), |_| ());
}

#[test]
fn usd_stages() {
    let studio = Studio::new();
    studio.write("orchard.usda", include_str!("../data/orchard.usda"));
    studio.write("plants.usda", include_str!("../data/plants.usda"));
    for name in ["orchard.usda", "plants.usda"] {
        survives(&studio, name, &format!("render orchard.usda --mode exact {RENDER}"), |_| ());
    }
}

#[test]
#[ignore = "needs the shared assets"]
fn alembic_fbx_gltf_and_skinned_usd() {
    let (studio, assets) =
        (Studio::new(), std::env::var("TETRACE_ASSETS").unwrap_or("../shared/assets".into()));
    for file in [
        "alembic/animatedCube.abc",
        "fbx/maya_game_sausage_7500_binary_wiggle.fbx",
        "characters/SimpleSkin.gltf",
        "features/BoxMeshopt.glb",
        "usd/arm.usda",
    ] {
        let name = file.rsplit('/').next().unwrap();
        studio.write(name, std::fs::read(format!("{assets}/{file}")).unwrap());
        survives(&studio, name, &format!("render {name} --mode exact {RENDER}"), |_| ());
    }
}

//! `tetrace denoise`, and the passes of a denoised frame.

use crate::{Studio, relative_error};

/// A still ball and one that crosses four pixels a frame, on a floor under a broad lamp.
const YARD: &str = "render = { size = [96, 64], spp = 4, bounces = 2, frames = '1-13' }
    camera = { position = [0, 4, 9], look_at = [0, 0.5, 0] }
    environment.color = [0.8, 1.2, 2]
    light = [{ type = 'sphere', position = [3, 5, 1], radius = 2, intensity = 160, group = 'key' }]
    assets.floor = { builtin = 'ground', triangles = 2 }
    assets.ball = { builtin = 'sphere', triangles = 500, materials.'*'.base_color = [0.9, 0.1, 0.1] }
    [[place]]
    asset = 'floor'
    [[place]]
    asset = 'ball'
    position = [1, 1, -2]
    [[scatter]]
    asset = 'ball'
    scale = 0.6";

fn yard_studio() -> Studio {
    let studio = Studio::new();
    studio.write("still.toml", format!("{YARD}\ncount = 1\narea = [0, 0]\nposition = [-2, 0.6, 2]"));
    studio.write("tracks.csv", "name,frame,x,y,z\na,1,-2,0.6,2\na,13,2,0.6,2");
    studio.write("moving.toml", format!("{YARD}\ntracks = 'tracks.csv'"));
    studio
}

#[test]
#[ignore = "needs Open Image Denoise"]
fn neighbours_cut_the_flicker_of_a_still_shot_to_a_third() {
    let studio = yard_studio();
    studio.run("render still.toml --frames 1-14 --denoise --temporal-passes -o a.#.exr", 0);
    studio.run("denoise a.#.exr --frames 7-8", 0);
    let flicker = |name: &str| {
        let [first, second] = [7, 8].map(|frame| studio.pixels(&format!("{name}.{frame}.exr")));
        relative_error(&first["G"], &second["G"])
    };
    assert!(3.0 * flicker("a.denoised") < flicker("a"), "{} and {}", flicker("a.denoised"), flicker("a"));
    assert_eq!(studio.pixels("a.denoised.7.exr")["raw.G"], studio.pixels("a.7.exr")["raw.G"]);
}

#[test]
#[ignore = "needs Open Image Denoise"]
fn neither_a_moving_ball_nor_its_shadow_leaves_a_trail() {
    let studio = yard_studio();
    studio.run("render moving.toml --denoise --temporal-passes -o a.#.exr", 0);
    studio.run("denoise a.#.exr --frames 7", 0);
    studio.run("render moving.toml --frames 4,7 --spp 256 --seed 1 -o true.#.exr", 0);
    let [alone, temporal, truth, earlier] = ["a.7", "a.denoised.7", "true.7", "true.4"]
        .map(|name| studio.pixels(&format!("{name}.exr")).remove("G").unwrap());

    // A trail would pull the pixels that have changed towards what they were.
    let changed =
        Vec::from_iter((0..truth.len()).filter(|&pixel| (earlier[pixel] - truth[pixel]).abs() > 0.1));
    assert!(changed.len() > 100);
    let pull = |image: &[f32]| {
        let share = |&pixel: &usize| (image[pixel] - truth[pixel]) / (earlier[pixel] - truth[pixel]);
        changed.iter().map(share).sum::<f32>() / changed.len() as f32
    };
    assert!(pull(&temporal) < pull(&alone) + 0.03, "{} and {}", pull(&temporal), pull(&alone));
    assert!(relative_error(&temporal, &truth) < relative_error(&alone, &truth));
}

#[test]
#[ignore = "needs Open Image Denoise"]
fn denoised_splits_and_groups_rebuild_the_denoised_beauty() {
    let studio = yard_studio();
    let flags = "--set render.frames='1-3' --aov splits,lights --set atmosphere.density=0.02 --set atmosphere.falloff=2 \
        --set render.transparent=true --set camera.look_at=[0,3,0]";
    studio.run(&format!("render still.toml {flags} --denoise --denoise-passes --temporal -o a.#.exr"), 0);
    studio.run(&format!("render still.toml {flags} -o raw.#.exr"), 0);
    studio.run(&format!("render still.toml {flags} --frames 2 --spp 256 --seed 1 -o true.#.exr"), 0);
    let [raw, truth] = ["raw.2.exr", "true.2.exr"].map(|name| studio.pixels(name));
    for file in ["a.2.exr", "a.denoised.2.exr"] {
        let clean = studio.pixels(file);
        let is_group = |name: &str| name.starts_with("light_");
        let is_split =
            |name: &str| ["direct.", "emission.", "background."].iter().any(|end| name.contains(end));
        for of_groups in [true, false] {
            let is_wanted =
                |name: &str| if of_groups { is_group(name) } else { is_split(name) && !is_group(name) };
            let layers =
                Vec::from_iter(clean.iter().filter(|(name, _)| name.ends_with(".G") && is_wanted(name)));
            for (pixel, beauty) in clean["G"].iter().enumerate() {
                let sum: f32 = layers.iter().map(|(_, values)| values[pixel]).sum();
                assert!((sum - beauty).abs() < 1e-4 * (1.0 + beauty), "{file}: {sum} and {beauty}");
            }
        }
        for name in ["light_key.G", "diffuse_direct.G", "volume_direct.G"] {
            let [before, after] = [&raw, &clean].map(|image| relative_error(&image[name], &truth[name]));
            assert!(after < 0.7 * before, "{name} of {file}: {after}, from {before}");
        }
        assert_eq!(clean["raw.A"], raw["A"]);
    }
}

#[test]
#[ignore = "needs Open Image Denoise"]
fn a_frame_is_denoised_again_only_if_one_of_its_neighbours_has_changed() {
    let studio = Studio::new();
    studio.run("render shot.toml --frames 1-6 --temporal-passes -o a.#.exr", 0);
    let denoised =
        || studio.run("denoise a.#.exr --radius 1 --skip-existing", 0).matches("(denoised in").count();
    assert_eq!([denoised(), denoised()], [6, 0]);
    studio.run("render shot.toml --frames 3 --seed 1 --temporal-passes -o a.#.exr", 0);
    assert_eq!(denoised(), 3);

    studio.run("render shot.toml --frames 3 --size 8x8 --temporal-passes -o a.#.exr", 0);
    studio.says("denoise a.#.exr --frames 2", 3, "a.3.exr: its pixels or its passes are not those of");
}

#[test]
fn frames_that_cannot_be_denoised_are_refused_with_their_cause() {
    let studio = Studio::new();
    studio.run("render shot.toml -o a.#.exr", 0);
    studio.says("denoise a.#.exr", 3, "render it with --temporal-passes");
    studio.says("denoise a.#.exr -o a.#.exr", 2, "a.1.exr");
    studio.says("denoise a.#.png", 2, "must be EXRs");
    studio.says("denoise absent.#.exr", 3, "absent.#.exr");
    let first = studio.read("a.1.exr");
    studio.write("a.1.exr", &first[..first.len() - 9]);
    studio.says("denoise a.#.exr", 3, "a.1.exr");
    assert!(!studio.path("a.denoised.1.exr").exists());
}

//! What users have stored with a release stays valid. Every file and hash here was made by the first release.

use crate::Studio;

/// The arguments of a render, and the hash of its inputs that the first release put in the frame.
const INPUT_HASHES: &[(&str, &str)] = &[
    ("shot.toml", "feac822fb3fe43701a8fadc95bd2867d"),
    (
        concat!(
            "shot.toml --size 1280x720 --crop 1,2,3,4 --overscan 1 --spp 64 --bounces 3 --seed 9 ",
            "--shutter 0.3 --lod 1",
        ),
        "68822b3a183724c9bedca180eed95a65",
    ),
    (
        concat!(
            "shot.toml --noise 0.1 --time-limit 50 --half --color-space acescg --view srgb ",
            "--exposure 0.1 --mode strict",
        ),
        "9ab3f2cc5dbd4e9a397a49a6877a1fd7",
    ),
    (
        "shot.toml --aov depth,position,motion,samples,splits --compression dwaa --epsilon 0.001",
        "623559bdfda5c7a7f5034509ebd5709a",
    ),
    (
        "shot.toml --aov normal,albedo,variance,tet,cryptomatte --compression piz",
        "95b1d8c8b1bfe1f6671b52d1fb9231ab",
    ),
    (
        concat!(
            "shot.toml --set render.filter=gaussian --set render.filter_width=2.1 ",
            "--set render.min_spp=2 --set render.transparent=true",
        ),
        "2385b75b0cb25ce8e2c7ddfb1b478c20",
    ),
    (
        concat!(
            "shot.toml --set render.diffuse_bounces=2 --set render.clamp_indirect=1.1 ",
            "--set scatter.1.wind={strength=0.1,phase=0.5}",
        ),
        "fd2aa2e08b66d2377ab020fafee77ff1",
    ),
    ("cube.obj --size 4x4 --spp 1 --grid 2x3x2 --binding nearest", "4e20868432a89664c586dcb3c53d6583"),
    (
        "builtin:creature:300 --size 4x4 --spp 1 --clip Trot --tolerance 0.2 --tets 900 --strain-limit 2",
        "131ea43cd06b50da15d6089be50a32c7",
    ),
];

#[test]
fn frames_get_the_hashes_that_the_first_release_gave_them() {
    let studio = Studio::new();
    for (arguments, hash) in INPUT_HASHES {
        studio.run(&format!("render {arguments} --frames 1 -o a.exr"), 0);
        let stamp = format!("{hash} 1");
        assert!(String::from_utf8_lossy(&studio.read("a.exr")).contains(&stamp), "{arguments}");
    }
}

#[test]
fn a_frame_of_the_first_release_is_not_rendered_again() {
    let studio = Studio::new();
    studio.write("planes.toml", include_str!("../data/version1.planes.toml"));
    studio.write("a.2.exr", include_bytes!("../data/version1.planes.exr"));
    studio.says("render planes.toml --frames 2 --skip-existing -o a.#.exr", 0, "is whole already");
}

#[test]
fn a_version_1_checkpoint_with_every_plane_gives_the_first_releases_frame() {
    let studio = Studio::new();
    studio.write("planes.toml", include_str!("../data/version1.planes.toml"));
    studio.write("released.exr", include_bytes!("../data/version1.planes.exr"));
    // It has all its samples, so every channel comes from the stored sums.
    studio.write("a.2.exr.checkpoint", include_bytes!("../data/version1.planes.checkpoint"));
    studio.says("render planes.toml --frames 2 -o a.#.exr", 0, "resumes from 5 spp");
    assert_eq!(studio.pixels("a.2.exr"), studio.pixels("released.exr"));
}

#[test]
fn a_stored_version_1_checkpoint_is_resumed() {
    let studio = Studio::new();
    studio.write("sky.toml", include_str!("../data/version1.toml"));
    studio.write("a.exr.checkpoint", include_bytes!("../data/version1.checkpoint"));
    studio.says("render sky.toml --spp 1000000 -o a.exr", 0, "resumes from");
    let pixels = studio.pixels("a.exr");
    assert_eq!(["R", "G", "B", "A", "samples"].map(|name| pixels[name][0]), [0.25, 0.5, 2.0, 1.0, 1e6]);
}

#[test]
fn a_stored_version_1_checkpoint_of_splats_goes_on() {
    let studio = Studio::new();
    studio.write("a.ply.checkpoint", include_bytes!("../data/version1.fit"));
    studio.says(
        "fit cube.obj --size 32 --views 2 --spp 1 --splats 4 --steps 1 -o a.ply",
        0,
        "splats, from step 46",
    );
}

//! The look that a shot file gives to its assets and its sky.

use crate::Studio;
use glam::{Vec3, vec3};
use std::collections::HashSet;

/// Renders a shot at 4 x 4 pixels, and gives the mean of three of its channels.
fn mean_color(studio: &Studio, shot: &str, channels: [&str; 3]) -> Vec3 {
    studio.write("look.toml", format!("render = {{ size = [4, 4], spp = 4, aov = ['albedo'] }}\n{shot}"));
    studio.run("render look.toml -o look.exr", 0);
    let pixels = studio.pixels("look.exr");
    Vec3::from_array(channels.map(|name| pixels[name].iter().sum::<f32>() / 16.0))
}

#[test]
fn a_materials_own_overrides_go_on_top_of_those_for_all() {
    let shot = "camera = { position = [0.5, 0.5, 9], look_at = [0.5, 0.5, 0], fov = 1 }
        place = [{ asset = 'cube', tint = [1, 1, 0.5] }]
        [assets.cube]
        file = 'cube.obj'
        materials.'*' = { base_color = [1, 1, 1], specular = 0, emission = [1, 2, 3] }
        materials.default = { base_color = [0.2, 0.4, 0.6], emission_strength = 2 }";
    let studio = Studio::new();
    let albedo = mean_color(&studio, shot, ["albedo.R", "albedo.G", "albedo.B"]);
    assert!(albedo.abs_diff_eq(vec3(0.2, 0.4, 0.3), 1e-5));
    let emission = mean_color(&studio, shot, ["R", "G", "B"]);
    assert!(emission.abs_diff_eq(vec3(2.0, 4.0, 6.0), 1e-5));
}

#[test]
fn a_scatter_gives_each_copy_its_own_tint_between_two() {
    let studio = Studio::new();
    let scatter = "scatter = [{ asset = 'cube', count = 40, area = [9, 9], tint = [[1, 0, 0], [0, 1, 0]] }]";
    let asset =
        "assets.cube = { file = 'cube.obj', materials.'*' = { base_color = [1, 1, 1], specular = 0 } }";
    studio.write("tints.toml", format!("{scatter}\n{asset}"));
    studio.run("render tints.toml --size 64x64 --spp 1 --aov albedo -o a.exr", 0);
    let pixels = studio.pixels("a.exr");
    let mut distinct_reds = HashSet::new();
    for (red, green) in pixels["albedo.R"].iter().zip(&pixels["albedo.G"]) {
        let shows_a_copy = red + green > 0.0;
        if shows_a_copy {
            assert!((red + green - 1.0).abs() < 1e-5);
            distinct_reds.insert((red * 1e3) as u32);
        }
    }
    assert!(distinct_reds.len() > 20);
}

#[test]
fn a_sky_is_read_in_the_colour_space_that_it_is_tagged_with() {
    let studio = Studio::new();
    let camera = "camera = { position = [0, 0, 0], look_at = [0, 0, 1] }\n";
    studio.write("sky.toml", format!("{camera}environment.color = [1, 0.5, 0.1]"));
    studio.run("render sky.toml --size 4x2 --spp 1 --color-space acescg -o sky.exr", 0);
    let sky_color = |more_keys: &str| {
        let shot = format!("{camera}environment = {{ file = 'sky.exr'{more_keys} }}");
        mean_color(&studio, &shot, ["R", "G", "B"])
    };
    assert!(sky_color("").abs_diff_eq(vec3(1.0, 0.5, 0.1), 1e-4));
    assert!(sky_color(", color_space = 'rec709'").abs_diff_eq(vec3(0.7876, 0.5297, 0.1624), 1e-3));
}

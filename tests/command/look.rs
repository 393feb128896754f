//! The look that a shot file gives to its assets and its sky.

use crate::Studio;

fn mean(studio: &Studio, text: &str, channels: [&str; 3]) -> glam::Vec3 {
    studio.write("look.toml", format!("render = {{ size = [4, 4], spp = 4, aov = ['albedo'] }}\n{text}"));
    studio.run("render look.toml -o look.exr", 0);
    let pixels = studio.pixels("look.exr");
    glam::Vec3::from_array(channels.map(|name| pixels[name].iter().sum::<f32>() / 16.0))
}

#[test]
fn a_materials_own_overrides_go_on_top_of_those_for_all() {
    let text = "camera = { position = [0.5, 0.5, 9], look_at = [0.5, 0.5, 0], fov = 1 }
        place = [{ asset = 'cube', tint = [1, 1, 0.5] }]
        [assets.cube]
        file = 'cube.obj'
        materials.'*' = { base_color = [1, 1, 1], specular = 0, emission = [1, 2, 3] }
        materials.default = { base_color = [0.2, 0.4, 0.6], emission_strength = 2 }";
    let studio = Studio::new();
    assert!(
        mean(&studio, text, ["albedo.R", "albedo.G", "albedo.B"])
            .abs_diff_eq(glam::vec3(0.2, 0.4, 0.3), 1e-5)
    );
    assert!(mean(&studio, text, ["R", "G", "B"]).abs_diff_eq(glam::vec3(2.0, 4.0, 6.0), 1e-5));
}

#[test]
fn a_scatter_gives_each_copy_its_own_tint_between_two() {
    let studio = Studio::new();
    let scatter = "scatter = [{ asset = 'cube', count = 40, area = [9, 9], tint = [[1, 0, 0], [0, 1, 0]] }]";
    studio.write("tints.toml", format!("{scatter}\nassets.cube = {{ file = 'cube.obj', materials.'*' = {{ base_color = [1, 1, 1], specular = 0 }} }}"));
    studio.run("render tints.toml --size 64x64 --spp 1 --aov albedo -o a.exr", 0);
    let pixels = studio.pixels("a.exr");
    let tints = pixels["albedo.R"].iter().zip(&pixels["albedo.G"]).filter(|(red, green)| *red + *green > 0.0);
    assert!(tints.clone().all(|(red, green)| (red + green - 1.0).abs() < 1e-5));
    assert!(tints.map(|(red, _)| (red * 1e3) as u32).collect::<std::collections::HashSet<_>>().len() > 20);
}

#[test]
fn a_sky_is_read_in_the_colour_space_that_it_is_tagged_with() {
    let (studio, view) = (Studio::new(), "camera = { position = [0, 0, 0], look_at = [0, 0, 1] }\n");
    studio.write("sky.toml", format!("{view}environment.color = [1, 0.5, 0.1]"));
    studio.run("render sky.toml --size 4x2 --spp 1 --color-space acescg -o sky.exr", 0);
    let seen = |keys: &str| {
        mean(&studio, &format!("{view}environment = {{ file = 'sky.exr'{keys} }}"), ["R", "G", "B"])
    };
    assert!(seen("").abs_diff_eq(glam::vec3(1.0, 0.5, 0.1), 1e-4));
    assert!(seen(", color_space = 'rec709'").abs_diff_eq(glam::vec3(0.7876, 0.5297, 0.1624), 1e-3));
}

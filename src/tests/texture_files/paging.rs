//! A shot has the same pixels however little of its textures a device may hold.

use super::*;
use crate::compile::CompiledScene;
use crate::device::builds;
use crate::output::FrameImage;
use crate::renderer::Renderer;
use crate::tests::fixtures::{compile, png};
use xxhash_rust::xxh3::xxh3_64;

const TINY_BUDGET: u64 = 900_000;
const HUGE_BUDGET: u64 = 1_000_000_000;

fn noise(numbers: [u32; 4]) -> [u8; 3] {
    let [red, green, blue, ..] = xxh3_64(bytemuck::cast_slice(&numbers)).to_le_bytes();
    [red, green, blue]
}

/// A UDIM set of 12 MB, with own tiles and levels, own tiles alone, and neither, and a small cutout.
fn texture_folder() -> tempfile::TempDir {
    let with_levels = |tile| tiled_tiff(1024, 11, |level, x, y| noise([tile, level, x, y]));
    let opaque =
        |index| noise([4, 0, index, 0]).into_iter().chain([255]).collect::<Vec<u8>>().try_into().unwrap();
    folder(&[
        ("a.1001.tx", &with_levels(1)),
        ("a.1002.tx", &with_levels(2)),
        ("a.1011.tx", &tiled_tiff(1024, 1, |level, x, y| noise([3, level, x, y]))),
        ("a.1012.tx", &png(300, &Vec::from_iter((0..300 * 200).map(opaque)))),
        ("rough.tx", &with_levels(5)),
        ("holes.exr", &float_exr((64, 64), |x, y| [((x / 8 + y / 8) % 2) as f32; 4], |_| ())),
    ])
}

/// Cards that see each other, in wind, with blur and passes.
fn cards(folder: &Path) -> Scene {
    let shot = "
        render = { size = [256, 192], spp = 4, shutter = 0.5, aov = ['albedo', 'splits'] }
        camera = { position = [0, 0.3, 1.6], look_at = [0, 0, 0] }
        environment.color = [1, 1, 1]
        place = [
            { asset = 'card', wind.strength = 0.1 },
            { asset = 'card', position = [0, -0.4, 0], rotation = [-90, 0, 0] },
            { asset = 'leaf', position = [0.3, 0, 0.5], scale = 0.2 },
        ]
        assets.leaf = { file = 'card.obj', materials.'*'.alpha_texture = 'holes.exr' }
        [assets.card]
        file = 'card.obj'
        grid = [2, 2, 1]
        materials.'*'.base_color_texture = { file = 'a.<UDIM>.tx', scale = [2, 2] }
        materials.'*'.roughness_texture = 'rough.tx'";
    let mut scene = open_in(folder, shot).unwrap().0;
    crate::tests::fixtures::cook(&mut scene);
    scene
}

/// A frame, and the bytes of pages that were loaded for it.
fn render_within(device: &Device, scene: &Scene, texture_memory: u64) -> (FrameImage, u64) {
    let mut scene = scene.clone();
    scene.settings.texture_memory = texture_memory;
    let mut renderer = Renderer::new(compile(&scene, Mode::Fast), device.clone());
    let image = renderer.render(1).unwrap().image;
    let held = renderer.lead().unwrap().0.tables().paged.device_bytes();
    assert!(held <= texture_memory, "{held} bytes");
    (image, renderer.memory().unwrap().texture_bytes_read)
}

fn a_tiny_budget_gives_the_pixels_of_a_huge_one(device: &Device) {
    let folder = texture_folder();
    let scene = cards(folder.path());
    let (expected, needed) = render_within(device, &scene, HUGE_BUDGET);
    let (found, loaded) = render_within(device, &scene, TINY_BUDGET);
    assert!(found == expected);
    // Pages were dropped and loaded again, and even the huge budget had no need of half of the 17 MB.
    assert!(TINY_BUDGET < needed && needed < 8_500_000 && loaded > needed, "{needed} and {loaded} bytes");

    let on_cpu = render_within(&Device::cpu(), &scene, HUGE_BUDGET).0;
    assert!(crate::tests::fixtures::difference(&found, &on_cpu) < 0.01);
}

fn a_damaged_tile_fails_each_render_that_needs_it(device: &Device) {
    let mut bytes = std::fs::read("tests/data/textures/levels.tx").unwrap();
    // The finest level's tiles lie just before the second directory.
    bytes[850..970].fill(0xff);
    let folder = folder(&[("a.tx", &bytes)]);
    let shot = emitting_card(16, "file = 'a.tx'").replace("emission_texture", "base_color_texture");
    let mut renderer =
        Renderer::new(compile(&open_in(folder.path(), &shot).unwrap().0, Mode::Fast), device.clone());
    for _ in 0..2 {
        let error = renderer.render(1).map(drop).unwrap_err();
        let says_why = error.to_string().contains("image `a.tx`: its tile or strip")
            && error.to_string().ends_with("is damaged");
        assert!(says_why && error.exit_code() == 3, "{error}");
    }
}

fn a_shot_with_splats_holds_its_textures_whole(device: &Device) {
    let folder = folder(&[("a.tx", &tiled_tiff(64, 7, |_, _, _| [255, 0, 255]))]);
    let shot = emitting_card(2, "file = 'a.tx'")
        .replace("emission_texture", "specular = 0, materials.'*'.base_color_texture");
    let shot = shot.replace(
        "place = [",
        "assets.cloud.builtin = 'sphere'\nplace = [{ asset = 'cloud', position = [50, 0, 0] }, ",
    );
    let mut scene = open_in(folder.path(), &shot).unwrap().0;
    let index = scene.models.iter().position(|model| model.name == "cloud").unwrap();
    scene.models[index] = crate::scene::Model::new("cloud", crate::tests::splats::cloud(8), None);
    let image = render(device, &scene, Mode::Fast);
    let channel = |name| crate::tests::fixtures::channel(&image, name);
    assert!(channel("albedo.R").iter().all(|&red| red > 0.99) && channel("albedo.G") == [0.0; 4]);
}

fn a_resumed_frame_and_a_scene_that_is_uploaded_again_keep_their_pixels(device: &Device) {
    let folder = texture_folder();
    let mut scene = cards(folder.path());
    scene.settings.texture_memory = TINY_BUDGET;
    let renderer = || Renderer::new(compile(&scene, Mode::Fast), device.clone());
    let mut first = renderer();
    let mut films: Vec<crate::output::Film> = Vec::new();
    let whole = first.group().unwrap().render(1, None, &mut films).unwrap().image;
    let resumed = renderer().group().unwrap().render(1, Some(films.remove(0)), &mut films).unwrap().image;
    assert!(resumed == whole);

    // A device keeps its pages through an upload, and they still lead to the right texels.
    let loaded = first.memory().unwrap().texture_bytes_read;
    let worker = first.lead().unwrap().0;
    let tables = worker.tables().clone();
    worker.backend.upload(&tables).unwrap();
    assert_eq!(first.memory().unwrap().texture_bytes_read, loaded);
    assert!(first.render(1).unwrap().image == whole);
}

on_each_device!(
    a_resumed_frame_and_a_scene_that_is_uploaded_again_keep_their_pixels,
    a_tiny_budget_gives_the_pixels_of_a_huge_one,
    a_damaged_tile_fails_each_render_that_needs_it,
    a_shot_with_splats_holds_its_textures_whole,
);

#[test]
#[ignore = "compiles the kernels again, as a wavefront"]
fn paths_that_wait_for_their_pages_give_the_pixels_of_those_that_do_not() {
    let folder = texture_folder();
    let scene = cards(folder.path());
    assert!(
        render_within(&builds::wavefront(), &scene, HUGE_BUDGET).0
            == render_within(&Device::cpu(), &scene, TINY_BUDGET).0
    );
}

#[test]
fn a_file_that_changes_after_its_shot_was_read_is_refused() {
    let folder = folder(&[("a.tx", &tiled_tiff(512, 1, |_, _, _| [9; 3]))]);
    let shot = emitting_card(2, "file = 'a.tx'").replace("emission_texture", "base_color_texture");
    let (scene, _) = open_in(folder.path(), &shot).unwrap();
    std::fs::write(folder.path().join("a.tx"), tiled_tiff(512, 2, |_, _, _| [7; 3])).unwrap();
    let error = Renderer::new(compile(&scene, Mode::Fast), Device::cpu()).render(1).map(drop).unwrap_err();
    assert!(error.to_string().contains("it has changed since the shot was read"), "{error}");
}

#[test]
fn what_must_stay_on_a_device_may_pass_the_budget_but_not_silently() {
    let folder = folder(&[
        ("a.tx", &tiled_tiff(512, 1, |_, _, _| [9; 3])),
        ("a.png", &png(512, &[[9; 4]; 512 * 512])),
    ]);
    for (file, words) in [("a.tx", "0 B for 8-bit"), ("a.png", "1.40 MB for 8-bit")] {
        let (mut scene, _) = open_in(folder.path(), &emitting_card(2, &format!("file = '{file}'"))).unwrap();
        scene.settings.texture_memory = 500_000;
        let context = Context::new(Warnings::new(|_| ()));
        CompiledScene::new(scene, Default::default(), &context).unwrap();
        let warning = context.warnings.all()[0].to_string();
        assert!(
            warning.contains("although `texture_memory` is 500.00 kB") && warning.contains(words),
            "{warning}"
        );
    }
}

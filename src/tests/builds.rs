//! Other builds of the kernels on the CPU: the variants that GPUs get, and one under the sanitizers.

use super::fixtures::{ALL_MODES, CAGED_MODES, ball, matte, render, shot};
use super::limbs::{baked, legs, pimple};
use super::media::{self, ShotWithFiles};
use super::motion::grove;
use super::seams::{assert_sound, validate};
use super::splats::cloud;
use crate::asset::{Alpha, Image, Map, Material, Texture};
use crate::device::{Device, builds};
use crate::import::stage::{LightTags, Link};
use crate::layout::{FEATURE_PASSES, FEATURE_RICH, FEATURE_WORLD_TETS};
use crate::scene::{Mode, Pass, PassSet, Scene};
use crate::train::{Optimiser, TrainingOptions, TrainingSet};
use std::process::{Command, Output};

/// Set in the process that a test starts in order to run under the sanitizers.
const UNDER_SANITIZERS: &str = "TETRACE_TEST_UNDER_SANITIZERS";

#[test]
#[ignore = "compiles the kernels again for each set of features"]
fn every_variant_gives_the_pixels_of_the_whole_kernels() {
    // The tests of cutouts and of alpha run on the variants that have alpha.
    for features in 0..=FEATURE_WORLD_TETS | FEATURE_RICH | FEATURE_PASSES {
        let has = |feature: u32| features & feature != 0;
        let lamp = "{ type = 'sphere', position = [0, 3, 3], radius = 0.5, intensity = 30 }";
        let text = format!(
            "render = {{ size = [24, 16], spp = 4, aov = [{}] }}
            camera = {{ position = [0, 1, 5], look_at = [0, 0, 0] }}
            environment.color = [0.4, 0.5, 0.7]
            light = [{{ type = 'sun', direction = [1, -2, -1] }}, {}]
            place = [{{ asset = 'ball', wind.strength = 0.1 }}, {{ asset = 'ball', position = [1.5, 0, -1] }}]",
            if has(FEATURE_PASSES) { "'splits', 'normal', 'cryptomatte'" } else { "" },
            if has(FEATURE_RICH) { lamp } else { "" },
        );
        let shot = shot(&text, &[("ball", ball(500, matte(0.7)))]);
        let mode = if has(FEATURE_WORLD_TETS) { Mode::Strict } else { Mode::Fast };
        assert!(
            render(&builds::specialised(), &shot, mode) == render(&Device::cpu(), &shot, mode),
            "{features}"
        );
        assert!(builds::has_used_variant(features), "no shot has needed just the features {features}");
    }
}

/// Every kind of lobe, light, deformer and pass, with textures, alpha, a catcher, a lens and blur.
fn crowded_shot() -> Scene {
    let text = "
        render = { size = [24, 16], spp = 8, noise = 0.1, min_spp = 4, shutter = 0.5 }
        camera = { position = [0, 2, 9], look_at = [0, 0.5, 0], f_stop = 2 }
        environment.daylight.elevation = 30
        light = [
            { type = 'sphere', position = [2, 4, 2], radius = 0.5, intensity = 30 },
            { type = 'rectangle', position = [-2, 4, 2], direction = [0, -1, 0], size = [1, 2], intensity = 5 },
            { type = 'spot', position = [0, 5, 0], direction = [0, -1, 0], intensity = 40 },
        ]
        assets.tree = { builtin = 'tree', triangles = 1500, grid = [3, 4, 3], materials.'*'.translucency = 0.4 }
        assets.deer = { builtin = 'creature', triangles = 800, grid = [3, 5, 4], materials.'*' = { sheen_color = [1, 1, 1], emission = [1, 0, 0] } }
        assets.glass = { builtin = 'sphere', triangles = 200, materials.'*' = { transmission = 1, thin = false, clearcoat = 1, roughness = 0.2, abbe_number = 30 } }
        assets.wax = { builtin = 'sphere', triangles = 200, materials.'*' = { subsurface = 0.8, subsurface_radius = [0.3, 0.2, 0.1], fuzz = 0.5, thin_film = 1, anisotropy = 0.5, diffuse_roughness = 1 } }
        assets.ground = { builtin = 'ground', triangles = 50 }
        place = [
            { asset = 'ground', shadow_catcher = true },
            { asset = 'tree', scale = 0.4, position = [-3, 0, -1], wind.strength = 0.3 },
            { asset = 'deer', position = [2, 0, 2] },
            { asset = 'glass', position = [0, 1, 3], wind.strength = 0.1 },
            { asset = 'wax', position = [1.5, 1.5, 3], wind.strength = 0.1 },
            { asset = 'veil', position = [-1.5, 1, 3], wind.strength = 0.1 },
            { asset = 'morphing', position = [3, 1, 0] },
            { asset = 'keyed', position = [0, 0, -1] },
        ]";
    let mut veil = ball(200, Material { alpha: Alpha::Blend, ..matte(0.8) });
    let texels: Vec<[u8; 4]> = (0..15).map(|texel| [200, 17 * texel, 50, 17 * texel]).collect();
    veil.images = vec![Image::plain("veil", super::fixtures::png(5, &texels))];
    veil.materials[0].textures = vec![(Map::BaseColor, Texture::default())];
    veil.meshes[0].uvs = veil.meshes[0].positions.iter().map(|position| 3.0 * position.truncate()).collect();
    let mut shot = shot(text, &[("veil", veil), ("morphing", pimple()), ("keyed", baked(&legs()))]);
    shot.settings.aovs = PassSet::of(&Pass::ALL);
    shot
}

/// The same in fog and smoke, with links and a deep film. Its volume's file lasts as long as the second value.
fn foggy_shot() -> (Scene, ShotWithFiles) {
    let text = "environment.daylight.elevation = 30
        atmosphere = { density = 0.05, falloff = 3, patchiness = 0.5, aerial = 100 }
        volume = [{ file = 'cube.vdb', grid = 'ramp', position = [0, 1, 4], scale = 0.6, temperature = 1200 }]";
    let air = media::read(text, &[]).unwrap();
    let mut shot = crowded_shot();
    shot.atmosphere = air.scene.atmosphere.clone();
    shot.volumes = air.scene.volumes.clone();
    let without = |name: &str| Some(Link::Names { include: None, exclude: vec![name.into()] }.into());
    shot.lights[0].tags =
        LightTags { group: Some("key".into()), light_link: without("deer"), shadow_link: without("tree") };
    shot.settings.is_deep = true;
    shot.settings.deep_samples = 4;
    (shot, air)
}

#[test]
#[ignore = "compiles the kernels again"]
fn a_wavefront_gives_the_pixels_of_the_path_loop() {
    // Its slots are more than the pixels of the first size, and fewer than those of the second.
    let (foggy, _files) = foggy_shot();
    for (size, samples) in [([13, 7], 40), ([41, 22], 8)] {
        for mut shot in [grove(0.0), crowded_shot(), foggy.clone()] {
            shot.settings.size = size.try_into().unwrap();
            shot.settings.samples = samples;
            for mode in ALL_MODES {
                let is_same =
                    render(&builds::wavefront(), &shot, mode) == render(&Device::cpu(), &shot, mode);
                assert!(is_same, "{size:?} in {mode:?}");
            }
        }
    }
}

/// Runs one test of this file again, in a process that has AddressSanitizer's library.
fn rerun_under_sanitizers(test: &str) -> Output {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--ignored", "--exact", "--nocapture", &format!("tests::builds::{test}")]);
    // Kernels allocate nothing, so any leak would be Rust's own statics.
    command.env("LD_PRELOAD", builds::sanitizer_runtime()).env("ASAN_OPTIONS", "detect_leaks=0");
    command.env(UNDER_SANITIZERS, "1").output().unwrap()
}

#[test]
#[ignore = "needs the compiler's sanitizers"]
fn the_sanitizers_find_no_fault_in_the_kernels_but_one_that_is_planted() {
    const ALL_SOUND: &str = "the kernels are sound";
    if std::env::var_os(UNDER_SANITIZERS).is_none() {
        let output =
            rerun_under_sanitizers("the_sanitizers_find_no_fault_in_the_kernels_but_one_that_is_planted");
        let [out, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(out.contains(ALL_SOUND), "{out}\n{errors}");
        return assert!(!output.status.success() && errors.contains("heap-buffer-overflow"), "{errors}");
    }
    let device = builds::sanitized();
    let splats = "render = { size = [16, 12], spp = 2, aov = ['depth', 'splits'] }
        environment.color = [1, 1, 1]
        assets.ground = { builtin = 'ground', triangles = 2 }
        camera = { position = [0, 1, 6], look_at = [0, 0, 0] }
        place = [{ asset = 'cloud', wind.strength = 0.1 }, { asset = 'ground', position = [0, -2, 0] }]";
    let (foggy, _files) = foggy_shot();
    for shot in [grove(0.0), crowded_shot(), foggy, shot(splats, &[("cloud", cloud(100))])] {
        for mode in ALL_MODES {
            assert!(render(&device, &shot, mode) == render(&Device::cpu(), &shot, mode), "{mode:?}");
        }
    }
    super::travellers::check_every_kind(&device);
    super::crowds::devices::skins_and_parts_are_posed_as_on_the_host(&device);
    for mode in CAGED_MODES {
        assert_sound(&validate(&device, &grove(0.0), mode.into(), 5_000));
    }
    let options = TrainingOptions {
        most_splats: Some(100),
        views: Some(2),
        size: Some(32),
        samples: Some(1),
        ..TrainingOptions::default()
    };
    let set = TrainingSet::of_scene(grove(0.0), &options, &device, &Default::default(), &|_| ()).unwrap();
    let mut optimiser = Optimiser::new(&device, &set, None).unwrap();
    (1..=4).for_each(|step| optimiser.step(f64::from(step) / 4.0).unwrap());

    // The first fault ends the process, so it has come this far only if there was none.
    println!("{ALL_SOUND}");
    builds::overrun_a_buffer();
}

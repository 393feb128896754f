//! A frame that is refined a few samples at a time ends as the frame that is rendered at once.

use super::fixtures::{difference, mean};
use crate::cancel::Canceller;
use crate::compile::CompiledScene;
use crate::context::Context;
use crate::device::Device;
use crate::error::Error;
use crate::loader::Loader;
use crate::output::FrameImage;
use crate::renderer::{Renderer, WorldRay};
use crate::scene::{Mode, Scene};
use glam::DVec3;

const FRAME: i32 = 3;
const SAMPLES: u32 = 40;

/// A tree in wind, with these further keys of `[render]`.
fn tree_on(devices: &[&Device], keys: &str) -> Renderer {
    let text = format!(
        "fps = 4
        render = {{ size = [16, 11], spp = {SAMPLES}, bounces = 2, {keys} }}
        camera = {{ position = [0, 3, 12], look_at = [0, 2, 0] }}
        environment.color = [0.2, 0.3, 0.4]
        assets.tree = {{ builtin = 'tree', triangles = 2000, grid = [4, 5, 4] }}
        place = [{{ asset = 'tree', scale = 0.6, wind.strength = 0.3 }}]"
    );
    renderer_of(&text, devices)
}

fn renderer_of(text: &str, devices: &[&Device]) -> Renderer {
    let scene = Scene::parse(text, &Loader::default()).unwrap();
    let compiled = CompiledScene::new(scene, Mode::Fast.into(), &Context::default()).unwrap();
    Renderer::on_devices(compiled, devices.iter().copied().cloned().collect())
}

fn finished(renderer: &mut Renderer, frame: i32) -> FrameImage {
    assert_eq!(renderer.refine(frame, u32::MAX).unwrap(), renderer.scene().settings.samples);
    renderer.picture_so_far(true).unwrap()
}

fn steps_with_pictures_and_rays_between_them_end_as_a_render(device: &Device) {
    let passes = "shutter = 0.5, aov = ['depth', 'motion', 'normal', 'cryptomatte']";
    for (devices, keys) in
        [(&[device][..], passes), (&[device], "noise = 0.05"), (&[device, device], "aov = ['depth']")]
    {
        let expected = tree_on(&[device], keys).render(FRAME).unwrap().image;
        let mut renderer = tree_on(devices, keys);
        for (count, samples) in [(1, 1), (0, 1), (2, 3), (20, 23), (99, SAMPLES), (1, SAMPLES)] {
            assert_eq!(renderer.refine(FRAME, count).unwrap(), samples);
            let picture = renderer.picture_so_far(false).unwrap();
            assert_eq!(picture.samples, samples);
            assert_eq!(
                picture == expected,
                samples == SAMPLES,
                "{keys}: {}",
                difference(&picture, &expected)
            );

            let down = WorldRay { origin: DVec3::Y * 20.0, direction: DVec3::NEG_Y };
            renderer.pose(FRAME + 1).unwrap().trace(&[down]).unwrap();
        }
    }
}

fn an_edit_a_render_another_frame_or_an_interruption_starts_afresh(device: &Device) {
    let mut renderer = tree_on(&[device], "seed = 1");
    assert!(renderer.picture_so_far(false).is_err());
    renderer.refine(FRAME + 1, 5).unwrap();
    assert_eq!(renderer.refine(FRAME, 2).unwrap(), 2);

    let unlit = renderer.render(FRAME).unwrap().image;
    assert_eq!(renderer.refine(FRAME, 3).unwrap(), 3);

    let interrupt = Canceller::default();
    interrupt.cancel();
    assert!(matches!(renderer.refine_unless(FRAME, 1, &interrupt), Err(Error::Cancelled(_))));
    assert_eq!(renderer.refine_unless(FRAME, 1, &interrupt).unwrap(), 1);
    assert!(finished(&mut renderer, FRAME) == unlit);

    let sun = renderer.scene().parse_light("type = 'sun'\ndirection = [1, -2, -1]").unwrap();
    renderer.edit().add_light(sun);
    assert!(renderer.picture_so_far(false).is_err());
    assert_eq!(renderer.refine(FRAME, 1).unwrap(), 1);
    let lit = finished(&mut renderer, FRAME);
    assert!(lit != unlit && lit == renderer.render(FRAME).unwrap().image);
}

fn the_first_samples_are_spread_over_the_shutter(device: &Device) {
    // The camera pans past a wall that fills its picture for the first half of the shutter, and is gone in the second.
    let text = "
        render = { size = [4, 4], spp = 16, shutter = 2, transparent = true }
        assets.wall = { builtin = 'ground', triangles = 50 }
        place = [{ asset = 'wall', position = [-500, 0, 0] }]
        [camera]
        orthographic = 0.1
        key = [
            { frame = 1, position = [-200, 50, 0], look_at = [-200, 0, 0] },
            { frame = 5, position = [200, 50, 0], look_at = [200, 0, 0] },
        ]";
    let mut renderer = renderer_of(text, &[device]);
    for _ in 0..4 {
        renderer.refine(FRAME, 2).unwrap();
        assert_eq!(mean(&renderer.picture_so_far(false).unwrap()).w, 0.5);
    }
}

on_each_device!(
    steps_with_pictures_and_rays_between_them_end_as_a_render,
    an_edit_a_render_another_frame_or_an_interruption_starts_afresh,
    the_first_samples_are_spread_over_the_shutter,
);

#[test]
#[ignore = "needs Open Image Denoise"]
fn a_denoised_picture_ends_as_a_denoised_render() {
    let device = Device::cpu();
    let keys = "denoise = 'oidn', aov = ['depth']";
    let mut renderer = tree_on(&[&device], keys);
    renderer.refine(FRAME, 1).unwrap();
    assert!(renderer.picture_so_far(true).unwrap().pixels != renderer.picture_so_far(false).unwrap().pixels);
    assert!(finished(&mut renderer, FRAME) == tree_on(&[&device], keys).render(FRAME).unwrap().image);
}

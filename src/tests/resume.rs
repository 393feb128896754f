//! A frame that goes on from an earlier film, or is shared among devices.

use super::fixtures::{ball, compile, floor, matte, open, shot};
use crate::compile::DeviceKind;
use crate::device::{Choice, Device};
use crate::error::Result;
use crate::output::{Film, FrameImage};
use crate::renderer::{FrameObserver, Renderer};
use crate::scene::{Mode, Pass, PassSet, Scene, Size};
use std::time::Duration;

impl FrameObserver for Vec<Film> {
    fn after_batch(&mut self, _: u32, _: Duration) -> bool {
        true
    }

    fn keep(&mut self, film: Film) -> Result<()> {
        self.push(film);
        Ok(())
    }
}

/// Renders frame 7 from an earlier film. Also gives its film after each batch.
fn resume(renderer: &mut Renderer, earlier: Option<&Film>) -> (FrameImage, Vec<Film>) {
    let mut films = Vec::new();
    let image = renderer.group().unwrap().render(7, earlier.cloned(), &mut films).unwrap().image;
    (image, films)
}

/// The same device again. A GPU gets a context of its own.
fn another(device: &Device) -> Device {
    match device.kind() {
        DeviceKind::Cpu => device.clone(),
        DeviceKind::Cuda => open(Choice::Cuda),
        DeviceKind::Optix => open(Choice::Optix),
    }
}

fn busy_shot() -> Scene {
    let text = "
        render = { size = [20, 12], spp = 40, noise = 0.05, shutter = 1, aov = ['splits', 'cryptomatte', 'motion', 'variance'] }
        camera = { position = [0, 1, 5], look_at = [0, 0, 0] }
        light = [{ type = 'sphere', position = [2, 3, 1], radius = 1, intensity = 20 }]
        place = [{ asset = 'ball', wind = { strength = 0.3 } }, { asset = 'floor', position = [0, -1, 0], scale = 3, shadow_catcher = true }]";
    shot(text, &[("ball", ball(1_000, matte(0.8))), ("floor", floor(matte(0.5)))])
}

fn devices_that_share_a_frame_give_the_pixels_and_checkpoints_of_one(device: &Device) {
    let mut shot = busy_shot();
    // Three devices have 3, 2 and 2 of seven rows, and one of them has none of two.
    for bottom in [10, 5] {
        shot.settings.crop = Some([1, 3, 19, bottom]);
        let mut alone = Renderer::new(compile(&shot, Mode::Fast), device.clone());
        let (whole, films) = resume(&mut alone, None);
        let devices = (0..3).map(|_| another(device)).collect();
        let mut shared = Renderer::on_devices(compile(&shot, Mode::Fast), devices);
        let (resumed, _) = resume(&mut shared, Some(&films[1]));
        assert!(resumed == whole);
        let (shared_image, shared_films) = resume(&mut shared, None);
        assert!(shared_image == whole);
        assert!(shared_films.last().unwrap().sums == films.last().unwrap().sums);
    }
}

fn a_frame_resumed_at_any_point_has_the_same_pixels(device: &Device) {
    let shot = busy_shot();
    let fresh = || Renderer::new(compile(&shot, Mode::Fast), device.clone());
    let (whole, films) = resume(&mut fresh(), None);
    // The first is in the middle of a slice of the shutter, and the last has nothing left to do.
    let last = films.len() - 1;
    assert_eq!((films[0].samples, films[last].samples), (1, 40));
    for earlier in [0, last / 2, last].map(|batch| &films[batch]) {
        let (image, later) = resume(&mut fresh(), Some(earlier));
        assert!(image == whole && later.iter().all(|film| film.samples > earlier.samples));
    }
}

fn a_deep_frame_of_fog_and_groups_is_the_same_when_resumed_on_several_devices(device: &Device) {
    let mut shot = busy_shot();
    let foggy =
        "atmosphere = { density = 0.1, top = 4 }\ncamera = { position = [0, 0, 1], look_at = [0, 0, 0] }";
    shot.atmosphere = super::fixtures::shot(foggy, &[]).atmosphere;
    shot.settings.aovs = PassSet::of(&[Pass::Splits, Pass::Lights, Pass::Shadow]);
    shot.settings.is_deep = true;
    let (whole, films) = resume(&mut Renderer::new(compile(&shot, Mode::Fast), device.clone()), None);
    let devices = (0..2).map(|_| another(device)).collect();
    let (resumed, _) =
        resume(&mut Renderer::on_devices(compile(&shot, Mode::Fast), devices), Some(&films[1]));
    assert!(resumed == whole && whole.deep.len() == 12);
}

fn a_frame_of_many_bands_is_the_same_on_several_devices_and_in_a_crop(device: &Device) {
    let mut shot = busy_shot();
    // A band has 55 rows, so each starts on another of the three devices.
    shot.settings.size = Size { width: 300, height: 130 };
    shot.settings.samples = 2;
    let (whole, films) = resume(&mut Renderer::new(compile(&shot, Mode::Fast), device.clone()), None);
    let devices = (0..3).map(|_| another(device)).collect();
    let (shared, shared_films) = resume(&mut Renderer::on_devices(compile(&shot, Mode::Fast), devices), None);
    assert!(shared == whole && shared_films[1].sums == films[1].sums);

    // These rows are one band, and lie across two of the whole frame's.
    shot.settings.crop = Some([0, 40, 300, 80]);
    let (cropped, _) = resume(&mut Renderer::new(compile(&shot, Mode::Fast), device.clone()), None);
    let pixels = 40 * 300..80 * 300;
    assert!(cropped.pixels == whole.pixels[pixels.clone()]);
    for (part, channel) in cropped.channels.iter().zip(&whole.channels) {
        assert!(part.values == channel.values[pixels.clone()], "{}", part.name);
    }
}

on_each_device!(
    a_deep_frame_of_fog_and_groups_is_the_same_when_resumed_on_several_devices,
    a_frame_of_many_bands_is_the_same_on_several_devices_and_in_a_crop,
    devices_that_share_a_frame_give_the_pixels_and_checkpoints_of_one,
    a_frame_resumed_at_any_point_has_the_same_pixels,
);

#[test]
#[ignore = "needs a GPU"]
fn gpu_two_workers_on_one_card_give_the_same_frames_as_one() {
    let folder = tempfile::tempdir().unwrap();
    for device in ["cuda", "optix"] {
        let frames = |gpus: &str| {
            let name = |frame: &str| folder.path().join(format!("{gpus}.{frame}.png")).display().to_string();
            let flags =
                ["--frames", "1-20", "--shutter", "0.5", "--device", device, "--gpu", gpus, "-o", &name("#")];
            crate::cli::run_with(&[&["render", "scenes/forest.toml"], &flags[..]].concat()).unwrap();
            (1..=20).map(|frame| image::open(name(&frame.to_string())).unwrap()).collect::<Vec<_>>()
        };
        assert!(frames("0") == frames("0,0"), "{device}");
    }
}

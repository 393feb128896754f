//! A frame that goes on from an earlier exposure, or is shared among devices.

use super::stage::{ball, floor, matte, pack, shot};
use crate::device::Crew;
use crate::error::Result;
use crate::output::Film;
use crate::renderer::{Renderer, Watcher};
use crate::scene::{Mode, Scene};
use std::time::Duration;

impl Watcher for Vec<Film> {
    fn has_sampled(&mut self, _: u32, _: Duration) -> bool {
        true
    }

    fn keep(&mut self, exposure: Film) -> Result<()> {
        self.push(exposure);
        Ok(())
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

on_each_device! {
    fn devices_that_share_a_frame_give_the_pixels_and_checkpoints_of_one(device) {
        let mut shot = busy_shot();
        // Three devices have 3, 2 and 2 of seven rows, and one of them has none of two.
        for bottom in [10, 5] {
            shot.settings.crop = Some([1, 3, 19, bottom]);
            let (packed, mut exposures, mut shared) = (pack(&shot, Mode::Fast), Vec::new(), Vec::new());
            let whole = Renderer::new(device, &packed).unwrap().resume(7, None, &mut exposures).unwrap().0;
            let devices = [(); 3].map(|()| Device::open(clap::ValueEnum::from_str(device.kind(), false).unwrap()).unwrap());
            std::thread::scope(|scope| {
                let mut crew = Renderer::on(Crew::load(scope, &devices, &packed).unwrap(), &devices[0], &packed).unwrap();
                assert!(crew.resume(7, Some(exposures[1].clone()), &mut Vec::new()).unwrap().0 == whole);
                assert!(crew.resume(7, None, &mut shared).unwrap().0 == whole);
            });
            assert!(shared.pop().unwrap().sums == exposures.pop().unwrap().sums);
        }
    }

    fn a_frame_resumed_at_any_point_has_the_same_pixels(device) {
        let shot = busy_shot();
        let (packed, mut exposures) = (pack(&shot, Mode::Fast), Vec::new());
        let whole = Renderer::new(device, &packed).unwrap().resume(7, None, &mut exposures).unwrap().0;
        // The first is in the middle of a slice of the shutter, and the last has nothing left to do.
        let last = exposures.len() - 1;
        assert_eq!((exposures[0].samples, exposures[last].samples), (1, 40));
        for earlier in [0, last / 2, last].map(|batch| exposures[batch].clone()) {
            let mut later = Vec::new();
            let (samples, film) = (earlier.samples, Renderer::new(device, &packed).unwrap().resume(7, Some(earlier), &mut later).unwrap().0);
            assert!(film == whole && later.iter().all(|exposure| exposure.samples > samples));
        }
    }
}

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

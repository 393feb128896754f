//! Many copies, many frames, and the memory that they take.

use super::motion::grove;
use super::stage::{ALL_MODES, MODES, ball, matte, pack, probe, shot};
use crate::device::{self, Backend, Device};
use crate::layout::SampleJob;
use crate::renderer::Renderer;

fn field(count: u64) -> crate::scene::Scene {
    let text = format!(
        "render = {{ size = [8, 8], spp = 1 }}
        camera = {{ position = [0, 30, 0], look_at = [0, 0, 0] }}
        scatter = [{{ asset = 'ball', count = {count}, area = [300, 300], scale = 0.3, wind = {{ strength = 0.01 }} }}]
        [[place]]
        asset = 'ball'
        position = [0, 60, 0]
        wind = {{ strength = 0.01 }}"
    );
    shot(&text, &[("ball", ball(20_000, matte(0.5)))])
}

on_each_device! {
    fn tets_past_two_to_the_24_keep_their_ids(device) {
        let mut shot = field(8_500);
        shot.copies.rotate_left(1);
        let packed = pack(&shot, MODES[0]);
        assert!(packed.caged[8_500].first_tet > 1 << 24, "{}", packed.counts.tets);
        let mut backend = device.load(&packed).unwrap();
        backend.set_pose(&packed.pose(0.0)).unwrap();
        let hit = backend.trace(&[probe(glam::Vec3::X * 0.1, glam::Vec3::Y, 0)]).unwrap()[0];
        assert!(hit.copy == 8_500 && (hit.t - 29.0).abs() < 0.02, "{hit:?}");
        let cage = packed.shapes[0].cage.unwrap();
        assert!(cage.tets[hit.tet as usize].iter().all(|&corner| cage.vertices[corner as usize].y < -0.6));
    }

    fn memory_is_as_estimated_and_stays_flat(device) {
        let shot = field(100);
        for mode in ALL_MODES {
            let packed = pack(&shot, mode);
            let mut renderer = Renderer::new(device, &packed).unwrap();
            let mut after = |frames: std::ops::Range<i32>| {
                frames.for_each(|frame| drop(renderer.frame(frame, |_| ()).unwrap()));
                renderer.memory().unwrap().buffers
            };
            let (first, estimate) = (after(0..1), device.estimate(&packed).total());
            assert_eq!(after(15..18), first);
            assert!((0.75..1.25).contains(&(estimate as f64 / first as f64)), "{mode:?}: {estimate} for {first}");
        }
    }
}

#[test]
fn the_portable_kernels_give_the_same_pixels_as_the_best_ones() {
    let shot = grove(0.0);
    for mode in ALL_MODES {
        let packed = pack(&shot, mode);
        let film = |mut backend: Box<dyn Backend + '_>| {
            backend.set_pose(&packed.pose(0.4)).unwrap();
            backend.add_samples(SampleJob { sample_count: 2, ..packed.job(1) }).unwrap();
            backend.film().unwrap()
        };
        assert!(film(device::portable(&packed)) == film(Device::Cpu(None).load(&packed).unwrap()));
    }
}

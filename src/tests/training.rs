//! The kernels that fit splats.

use super::splats::{cloud, reference};
use super::stage::{ball, difference, matte, render, shot};
use crate::asset::Asset;
use crate::device::Device;
use crate::device::trainer::{Capacity, Trainer, TrainingState};
use crate::import::capture::{Calibration, Photo};
use crate::layout::*;
use crate::random::Random;
use crate::scene::Mount;
use crate::train::score::Comparison;
use crate::train::{Optimiser, TrainingOptions, TrainingSet, training_image};
use bytemuck::Zeroable;
use glam::{DVec2, DVec3, Vec3};

fn photo(calibration: Calibration) -> Photo {
    let picture =
        image::RgbaImage::from_fn(32, 32, |x, y| [8 * x as u8, 6 * y as u8, (x * y / 8) as u8, 255].into());
    let calibration =
        Calibration { focal: DVec2::new(40.0, 44.0), centre: DVec2::new(15.0, 17.0), ..calibration };
    Photo {
        camera_to_world: Mount::facing(DVec3::new(1.0, 2.0, 5.0), DVec3::new(-1.0, -2.0, -5.0), DVec3::Y),
        calibration,
        picture,
        is_held_out: false,
    }
}

fn stored(asset: &Asset) -> Vec<SplatParameters> {
    let splats = asset.splats().unwrap();
    let splat = |(own, window): (usize, &glam::Vec2)| SplatParameters {
        corners: asset.meshes[0].corners(own).map(|corner| corner.as_vec3()),
        opacity: (window.x / (1.0 - window.x)).ln(),
        sigma: (window.y - 0.01).ln(),
        harmonics: splats.harmonics[16 * own..][..16].try_into().unwrap(),
        unused: own as f32,
    };
    splats.windows.iter().enumerate().map(splat).collect()
}

fn load(trainer: &mut dyn Trainer, splats: &[SplatParameters]) {
    trainer.load(&TrainingState::new(splats.into())).unwrap();
    trainer.aim(&[TrainingTile { background: Vec3::new(0.2, 0.9, 0.5), ..TrainingTile::zeroed() }]).unwrap();
}

fn a_fits_rays_match_the_sorted_reference_through_distorting_lenses(device: &Device) {
    let mut asset = cloud(400);
    // The tree's order settles ties.
    asset.meshes[0].positions[..60]
        .iter_mut()
        .zip(0..)
        .for_each(|(point, corner)| point.z += 0.01 * (corner / 3) as f32);
    let bent = Calibration {
        radial: [-0.2, 0.05, 0.0, 0.0],
        tangential: DVec2::new(0.02, -0.01),
        ..Calibration::default()
    };
    for lens in [bent, Calibration { is_fisheye: true, tangential: DVec2::ZERO, ..bent }] {
        let photo = photo(lens);
        let mut trainer =
            device.trainer(&[training_image(&photo)], Capacity { splats: 400, rays: 1024 }).unwrap();
        load(&mut *trainer, &stored(&asset));
        let pixels = Comparison::trace(
            &mut *trainer,
            TrainingJob { terms: 16, ..TrainingJob::zeroed() },
            0,
            &photo,
            Vec3::ZERO,
        )
        .unwrap()
        .shown;
        let Calibration { focal, centre, radial: k, tangential: p, .. } = photo.calibration;
        let error = |(i, &shown): (usize, &DVec3)| {
            // OpenCV's own formula, solved by small steps.
            let (seen, mut own) =
                ((DVec2::new((i % 32) as f64, (i / 32) as f64) + 0.5 - centre) / focal, DVec2::ZERO);
            for _ in 0..100 {
                let (r, DVec2 { x, y }) = (own.length_squared(), own);
                let shift = DVec2::new(
                    2.0 * p.x * x * y + p.y * (r + 2.0 * x * x),
                    p.x * (r + 2.0 * y * y) + 2.0 * p.y * x * y,
                );
                own += 0.5 * (seen - own * (1.0 + k[0] * r + k[1] * r * r) - shift);
            }
            let own = if lens.is_fisheye { own.normalize() * own.length().tan() } else { own };
            let direction = photo.camera_to_world.matrix3 * DVec3::new(own.x, -own.y, -1.0).normalize();
            reference(&asset, photo.camera_to_world.translation, direction, f64::MAX)
                .0
                .truncate()
                .min(DVec3::ONE)
                .distance(shown)
        };
        let errors: Vec<f64> = pixels.iter().enumerate().map(error).collect();
        assert!(
            errors.iter().all(|&own| own < 0.01) && errors.iter().filter(|&&own| own > 3e-4).count() < 5,
            "{errors:?}"
        );
    }
}

fn gradients_match_finite_differences_for_every_loss(device: &Device) {
    // Each is wider than the picture, and they never cross, so the loss has no steps in it.
    let (photo, mut random) = (photo(Calibration::default()), Random::new(3, 4));
    let layer = |own: usize| {
        let mut number = |size: f32| random.range(-size, size);
        let corners = [[-9.0, -6.0], [10.0, -5.0], [0.0, 11.0]]
            .map(|[x, y]| Vec3::new(x + number(1.0), y + number(1.0), number(0.4) - 5.0 - own as f32));
        let harmonics = [0; 16].map(|_| Vec3::from_array([0; 3].map(|_| number(0.12))));
        let corners =
            corners.map(|corner| photo.camera_to_world.transform_point3(corner.as_dvec3()).as_vec3());
        SplatParameters {
            corners,
            opacity: number(1.0),
            sigma: number(0.5) - 0.5,
            harmonics,
            unused: own as f32,
        }
    };
    let splats: Vec<SplatParameters> = (0..3).map(layer).collect();
    let mut trainer = device.trainer(&[training_image(&photo)], Capacity { splats: 3, rays: 1024 }).unwrap();
    let plain = TrainingJob { terms: 16, ..TrainingJob::zeroed() };
    let losses = [
        plain,
        TrainingJob { ssim_share: 1.0, ..plain },
        TrainingJob { normal_weight: 100.0, ..plain },
        TrainingJob { opacity_weight: 50.0, size_weight: 1e5, ..plain },
    ];
    for (number, job) in losses.into_iter().enumerate() {
        let mut run = |splats: &[SplatParameters], guides: Option<&[TrainingPixel]>| {
            load(&mut *trainer, splats);
            trainer
                .run(
                    job,
                    &[TRAIN_REFIT, TRAIN_FORWARD, TRAIN_GUIDE, TRAIN_WINDOWS, TRAIN_BACKWARD, TRAIN_PENALISE],
                )
                .unwrap();
            let (pixels, mut gradients) = (
                trainer.pixels().unwrap(),
                Vec::from_iter(
                    trainer
                        .state()
                        .unwrap()
                        .splats
                        .iter()
                        .map(|own| own.unused)
                        .zip(trainer.gradients().unwrap()),
                ),
            );
            gradients.sort_by(|a, b| a.0.total_cmp(&b.0));
            // The loss takes the normals of the depths as given.
            let guided = |pixel: &TrainingPixel, guide: Vec3| {
                f32::from(guide != Vec3::ZERO) * job.normal_weight * (pixel.alpha - guide.dot(pixel.normal))
            };
            let of_pixel = |(pixel, given): (&TrainingPixel, &TrainingPixel)| {
                f64::from(pixel.loss - guided(pixel, pixel.guide) + guided(pixel, given.guide))
            };
            let penalties = trainer.usages().unwrap().iter().map(|own| f64::from(own.penalty)).sum::<f64>();
            (
                pixels.iter().zip(guides.unwrap_or(&pixels)).map(of_pixel).sum::<f64>() + penalties,
                gradients,
                pixels,
            )
        };
        let (_, gradients, pixels) = run(&splats, None);
        assert!(pixels.iter().filter(|pixel| pixel.guide != Vec3::ZERO).count() > 300);
        for (group, fields) in [0..9, 9..10, 10..11, 11..14, 14..59].into_iter().enumerate() {
            let (mut wrong, mut whole) = (0.0, 0.0);
            for (splat, field) in (0..3).flat_map(|splat| fields.clone().map(move |field| (splat, field))) {
                let [less, more] = [-0.01, 0.01].map(|step| {
                    let mut moved = splats.clone();
                    bytemuck::cast_mut::<_, [f32; 60]>(&mut moved[splat])[field] += step;
                    run(&moved, Some(&pixels)).0
                });
                let (found, expected) = (
                    f64::from(bytemuck::cast::<_, [f32; 60]>(gradients[splat].1)[field]),
                    (more - less) / 0.02,
                );
                (wrong, whole) = (wrong + (found - expected).powi(2), whole + expected * expected);
            }
            println!("loss {number}, group {group}: {}", (wrong / whole).sqrt());
            assert!(wrong < 1e-4 * whole, "loss {number}, group {group}: {}", (wrong / whole).sqrt());
        }
    }
}

fn a_fit_improves_on_held_out_views_and_renders_as_its_mesh_does(device: &Device) {
    let text = "render = { size = [48, 48], spp = 16, transparent = true }
        camera = { position = [2, 1, 3], look_at = [0, 0, 0] }
        environment.color = [0.1, 0.2, 0.4]
        light = [{ type = 'sun', direction = [-1, -1, 0], intensity = 2 }]
        place = [{ asset = 'a' }]";
    let mesh = || shot(text, &[("a", ball(300, matte(0.8)))]);
    let options = TrainingOptions {
        most_splats: Some(1500),
        degree: 1,
        views: Some(16),
        size: Some(48),
        samples: Some(16),
        ..TrainingOptions::default()
    };
    let set = TrainingSet::of_scene(mesh(), &options, device, &Default::default(), &|_| ()).unwrap();
    let mut fit = Optimiser::new(device, &set, None).unwrap();
    let (first, seeds) = (fit.score().unwrap().unwrap(), fit.splats);
    (1..=300).for_each(|step| fit.step(f64::from(step) / 300.0).unwrap());
    let last = fit.score().unwrap().unwrap();
    println!("{} to {} dB, {seeds} to {} splats", first.psnr, last.psnr, fit.splats);
    assert!(
        last.views == 2
            && last.psnr > (first.psnr + 5.0).max(28.0)
            && last.ssim > first.ssim
            && (seeds + 1..=1500).contains(&fit.splats)
    );
    let [truth, fitted] = [mesh(), shot(text, &[("a", fit.asset().unwrap())])]
        .map(|own| render(device, &own, crate::scene::Mode::Fast));
    assert!(difference(&truth, &fitted) < 0.03, "{}", difference(&truth, &fitted));
}

on_each_device!(
    a_fits_rays_match_the_sorted_reference_through_distorting_lenses,
    gradients_match_finite_differences_for_every_loss,
    a_fit_improves_on_held_out_views_and_renders_as_its_mesh_does,
);

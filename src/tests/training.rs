//! The kernels that train splats.

use super::fixtures::{ball, difference, matte, render, shot};
use super::splats::{cloud, reference};
use crate::asset::Asset;
use crate::device::Device;
use crate::device::trainer::{Capacity, Trainer, TrainingState};
use crate::import::capture::{Calibration, Photo};
use crate::layout::*;
use crate::random::Random;
use crate::scene::{Mode, Mount};
use crate::train::score::Comparison;
use crate::train::{Optimiser, TrainingOptions, TrainingSet, training_image};
use bytemuck::Zeroable;
use glam::{DVec2, DVec3, Vec3};

/// The count of floats in [`SplatParameters`].
const FIELDS: usize = 60;

/// A picture of 32 by 32 pixels, taken through a lens with this distortion.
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

/// An asset's splats as a trainer holds them. Each has its index in `unused`.
fn splat_parameters(asset: &Asset) -> Vec<SplatParameters> {
    let splats = asset.splats().unwrap();
    let splat = |(index, window): (usize, &glam::Vec2)| SplatParameters {
        corners: asset.meshes[0].corners(index).map(|corner| corner.as_vec3()),
        opacity: (window.x / (1.0 - window.x)).ln(),
        sigma: (window.y - 0.01).ln(),
        harmonics: splats.harmonics[16 * index..][..16].try_into().unwrap(),
        unused: index as f32,
    };
    splats.windows.iter().enumerate().map(splat).collect()
}

fn load(trainer: &mut dyn Trainer, splats: &[SplatParameters]) {
    trainer.load(&TrainingState::new(splats.into())).unwrap();
    trainer.aim(&[TrainingTile { background: Vec3::new(0.2, 0.9, 0.5), ..TrainingTile::zeroed() }]).unwrap();
}

/// The direction that a pixel sees, in the camera's space. It solves OpenCV's own formula by small steps.
fn undistort(calibration: &Calibration, pixel: DVec2) -> DVec3 {
    let Calibration { focal, centre, radial: k, tangential: p, is_fisheye, .. } = *calibration;
    let distorted = (pixel - centre) / focal;
    let mut ideal = DVec2::ZERO;
    for _ in 0..100 {
        let DVec2 { x, y } = ideal;
        let r2 = ideal.length_squared();
        let radial = 1.0 + k[0] * r2 + k[1] * r2 * r2;
        let tangential = DVec2::new(
            2.0 * p.x * x * y + p.y * (r2 + 2.0 * x * x),
            p.x * (r2 + 2.0 * y * y) + 2.0 * p.y * x * y,
        );
        ideal += 0.5 * (distorted - ideal * radial - tangential);
    }
    let on_plane = if is_fisheye { ideal.normalize() * ideal.length().tan() } else { ideal };
    DVec3::new(on_plane.x, -on_plane.y, -1.0).normalize()
}

fn a_fits_rays_match_the_sorted_reference_through_distorting_lenses(device: &Device) {
    let mut asset = cloud(400);
    // The tree's order settles ties.
    for (corner, position) in asset.meshes[0].positions[..60].iter_mut().enumerate() {
        position.z += 0.01 * (corner / 3) as f32;
    }
    let bent = Calibration {
        radial: [-0.2, 0.05, 0.0, 0.0],
        tangential: DVec2::new(0.02, -0.01),
        ..Calibration::default()
    };
    for lens in [bent, Calibration { is_fisheye: true, tangential: DVec2::ZERO, ..bent }] {
        let photo = photo(lens);
        let mut trainer =
            device.trainer(&[training_image(&photo)], Capacity { splats: 400, rays: 1024 }).unwrap();
        load(&mut *trainer, &splat_parameters(&asset));
        let job = TrainingJob { terms: 16, ..TrainingJob::zeroed() };
        let pixels = Comparison::trace(&mut *trainer, job, 0, &photo, Vec3::ZERO).unwrap().shown;
        let error = |(i, &shown): (usize, &DVec3)| {
            let pixel_centre = DVec2::new((i % 32) as f64, (i / 32) as f64) + 0.5;
            let direction = photo.camera_to_world.matrix3 * undistort(&photo.calibration, pixel_centre);
            let (expected, _) = reference(&asset, photo.camera_to_world.translation, direction, f64::MAX);
            expected.truncate().min(DVec3::ONE).distance(shown)
        };
        let errors: Vec<f64> = pixels.iter().enumerate().map(error).collect();
        let misses = errors.iter().filter(|&&error| error > 3e-4).count();
        assert!(errors.iter().all(|&error| error < 0.01) && misses < 5, "{errors:?}");
    }
}

/// Three random splats, one behind another. Each is wider than the picture and they never cross, so the loss
/// has no steps in it. Each has its index in `unused`.
fn layered_splats(photo: &Photo) -> Vec<SplatParameters> {
    let mut random = Random::new(3, 4);
    let layer = |index: usize| {
        let mut jitter = |size: f32| random.range(-size, size);
        let corners = [[-9.0, -6.0], [10.0, -5.0], [0.0, 11.0]]
            .map(|[x, y]| Vec3::new(x + jitter(1.0), y + jitter(1.0), jitter(0.4) - 5.0 - index as f32));
        let harmonics = [0; 16].map(|_| Vec3::from_array([0; 3].map(|_| jitter(0.12))));
        let corners =
            corners.map(|corner| photo.camera_to_world.transform_point3(corner.as_dvec3()).as_vec3());
        SplatParameters {
            corners,
            opacity: jitter(1.0),
            sigma: jitter(0.5) - 0.5,
            harmonics,
            unused: index as f32,
        }
    };
    (0..3).map(layer).collect()
}

/// What one pass forward and back makes of some splats.
struct Evaluation {
    loss: f64,
    /// The gradients, in the order in which the splats were loaded.
    gradients: Vec<SplatParameters>,
    pixels: Vec<TrainingPixel>,
}

/// Finds the loss and its gradients. The loss takes the normals of the depths as given, so `guides` can hold
/// them at those of an earlier evaluation.
fn evaluate(
    trainer: &mut dyn Trainer,
    job: TrainingJob,
    splats: &[SplatParameters],
    guides: Option<&[TrainingPixel]>,
) -> Evaluation {
    load(trainer, splats);
    let kernels = [TRAIN_REFIT, TRAIN_FORWARD, TRAIN_GUIDE, TRAIN_WINDOWS, TRAIN_BACKWARD, TRAIN_PENALISE];
    trainer.run(job, &kernels).unwrap();
    let pixels = trainer.pixels().unwrap();

    // The trainer keeps the splats in an order of its own.
    let state = trainer.state().unwrap();
    let indices = state.splats.iter().map(|splat| splat.unused);
    let mut indexed_gradients: Vec<_> = indices.zip(trainer.gradients().unwrap()).collect();
    indexed_gradients.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    let gradients = indexed_gradients.into_iter().map(|(_, gradient)| gradient).collect();

    let normal_loss = |pixel: &TrainingPixel, guide: Vec3| {
        f32::from(guide != Vec3::ZERO) * job.normal_weight * (pixel.alpha - guide.dot(pixel.normal))
    };
    let pixel_loss = |(pixel, given): (&TrainingPixel, &TrainingPixel)| {
        f64::from(pixel.loss - normal_loss(pixel, pixel.guide) + normal_loss(pixel, given.guide))
    };
    let penalties: f64 = trainer.usages().unwrap().iter().map(|usage| f64::from(usage.penalty)).sum();
    let pixel_losses: f64 = pixels.iter().zip(guides.unwrap_or(&pixels)).map(pixel_loss).sum();
    Evaluation { loss: pixel_losses + penalties, gradients, pixels }
}

fn gradients_match_finite_differences_for_every_loss(device: &Device) {
    let photo = photo(Calibration::default());
    let splats = layered_splats(&photo);
    let mut trainer = device.trainer(&[training_image(&photo)], Capacity { splats: 3, rays: 1024 }).unwrap();
    let plain = TrainingJob { terms: 16, ..TrainingJob::zeroed() };
    let losses = [
        plain,
        TrainingJob { ssim_share: 1.0, ..plain },
        TrainingJob { normal_weight: 100.0, ..plain },
        TrainingJob { opacity_weight: 50.0, size_weight: 1e5, ..plain },
    ];
    for (number, job) in losses.into_iter().enumerate() {
        let Evaluation { gradients, pixels, .. } = evaluate(&mut *trainer, job, &splats, None);
        assert!(pixels.iter().filter(|pixel| pixel.guide != Vec3::ZERO).count() > 300);
        // The groups are the corners, the opacity, σ, the constant harmonic and the other harmonics.
        for (group, fields) in [0..9, 9..10, 10..11, 11..14, 14..59].into_iter().enumerate() {
            let mut squared_error = 0.0;
            let mut squared_norm = 0.0;
            for splat in 0..3 {
                let gradient: [f32; FIELDS] = bytemuck::cast(gradients[splat]);
                for field in fields.clone() {
                    let [less, more] = [-0.01, 0.01].map(|step| {
                        let mut moved = splats.clone();
                        bytemuck::cast_mut::<_, [f32; FIELDS]>(&mut moved[splat])[field] += step;
                        evaluate(&mut *trainer, job, &moved, Some(&pixels)).loss
                    });
                    let found = f64::from(gradient[field]);
                    let expected = (more - less) / 0.02;
                    squared_error += (found - expected).powi(2);
                    squared_norm += expected * expected;
                }
            }
            let relative_error = (squared_error / squared_norm).sqrt();
            println!("loss {number}, group {group}: {relative_error}");
            assert!(squared_error < 1e-4 * squared_norm, "loss {number}, group {group}: {relative_error}");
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
    let mut optimiser = Optimiser::new(device, &set, None).unwrap();
    let first = optimiser.score().unwrap().unwrap();
    let seeds = optimiser.splats;
    for step in 1..=300 {
        optimiser.step(f64::from(step) / 300.0).unwrap();
    }
    let last = optimiser.score().unwrap().unwrap();
    println!("{} to {} dB, {seeds} to {} splats", first.psnr, last.psnr, optimiser.splats);
    assert!(
        last.views == 2
            && last.psnr > (first.psnr + 5.0).max(28.0)
            && last.ssim > first.ssim
            && (seeds + 1..=1500).contains(&optimiser.splats)
    );
    let shots = [mesh(), shot(text, &[("a", optimiser.asset().unwrap())])];
    let [truth, trained] = shots.map(|shot| render(device, &shot, Mode::Fast));
    assert!(difference(&truth, &trained) < 0.03, "{}", difference(&truth, &trained));
}

on_each_device!(
    a_fits_rays_match_the_sorted_reference_through_distorting_lenses,
    gradients_match_finite_differences_for_every_loss,
    a_fit_improves_on_held_out_views_and_renders_as_its_mesh_does,
);

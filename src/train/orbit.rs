//! Renders a shot from all around, as pictures to fit to. What its rays hit gives the points to start from.

use super::Plan;
use crate::asset::{AnimatedTransform, Image};
use crate::compile::{Packed, TraceOptions};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::import::capture::{Calibration, Capture, Photo, Point};
use crate::output::FrameImage;
use crate::random::Random;
use crate::renderer::Renderer;
use crate::scene::{Camera, Frames, Mode, Mount, Pass, PassSet, Scene, Settings, Size};
use glam::{DAffine3, DVec2, DVec3, Vec3, Vec4};
use rayon::prelude::*;

const FOV_DEGREES: f64 = 40.0;
/// The sines of the lowest and the highest camera's elevation.
const HEIGHTS: [f64; 2] = [-0.25, 0.98];
/// Each view is a frame, and at this rate nothing moves between them.
const FPS: f64 = 1e12;

#[derive(Clone, Copy)]
pub struct Orbit {
    /// For training. An eighth as many more are held out.
    pub views: usize,
    pub side: u32,
    pub samples: u32,
}

/// On a golden spiral, so that any run of them is spread evenly.
fn places(scene: &Scene, count: usize) -> Vec<DAffine3> {
    let (centre, mut radius) = (scene.seen_extent().centre(), f64::MIN_POSITIVE);
    for copy in &scene.copies {
        let (mesh, place) = (
            scene.models[copy.model].asset.frozen(copy.clip, copy.clip_time(0.0)),
            copy.place_at(0.0.into()),
        );
        radius = mesh
            .positions
            .iter()
            .map(|own| place.transform_point3(own.as_dvec3()).distance(centre))
            .fold(radius, f64::max);
    }
    let place = |view: usize| {
        let y = HEIGHTS[0] + (HEIGHTS[1] - HEIGHTS[0]) * (view as f64 + 0.5) / count as f64;
        let level = DVec2::from_angle(view as f64 * std::f64::consts::PI * (3.0 - 5_f64.sqrt()))
            * (1.0 - y * y).sqrt();
        let back = DVec3::new(level.x, y, level.y);
        Mount::facing(centre + back * radius / (FOV_DEGREES / 2.0).to_radians().sin(), -back, DVec3::Y)
    };
    (0..count).map(place).collect()
}

fn texel(pixel: Vec4, gain: f32) -> [u8; 4] {
    let color = (pixel.truncate() * gain / pixel.w.max(1e-6))
        .min(Vec3::ONE)
        .map(|own| Image::linear_to_srgb(own).into());
    (color.extend(255.0) * pixel.w).round().to_array().map(|own| own as u8)
}

fn points(film: &FrameImage, texels: &[[u8; 4]], count: usize, mut random: Random) -> Vec<Point> {
    let channel =
        |name: &str| &film.channels.iter().find(|own| own.name == name).expect("it was asked for").values;
    let (depths, [positions, normals]) =
        (channel("Z"), [["P.X", "P.Y", "P.Z"], ["N.X", "N.Y", "N.Z"]].map(|names| names.map(channel)));
    let covered: Vec<usize> =
        (0..texels.len()).filter(|&pixel| depths[pixel] < 1e10 && texels[pixel][3] > 0).collect();
    let point = |pixel: usize| Point {
        position: positions.map(|own| own[pixel]).into(),
        color: Vec4::from(texels[pixel].map(f32::from)).truncate() / f32::from(texels[pixel][3]),
        normal: normals.map(|own| own[pixel]).into(),
    };
    covered
        .iter()
        .filter(|_| random.unit() * (covered.len() as f64) < count as f64)
        .copied()
        .map(point)
        .collect()
}

/// The shot keeps its lights, its materials and its exposure. `seen` is called after each view.
pub fn photograph(
    mut scene: Scene,
    orbit: Orbit,
    plan: Plan,
    device: &Device,
    seen: impl Fn(),
) -> Result<Capture> {
    if scene.copies.is_empty() {
        return Err(Error::Input("the shot has nothing to fit splats to".into()));
    }
    let (count, own) = (orbit.views + orbit.views.div_ceil(8), scene.settings);
    (scene.fps, scene.frames) = (FPS, Frames::span(scene.first_frame, count));
    scene.settings = Settings {
        size: Size { width: orbit.side, height: orbit.side },
        samples: orbit.samples,
        transparent: true,
        aovs: PassSet::of(&[Pass::Depth, Pass::Position, Pass::Normal]),
        bounces: own.bounces,
        clamps: own.clamps,
        ..Settings::default()
    };
    let places = places(&scene, count);
    let stops = places.clone();
    let route = AnimatedTransform::moving(move |moment| {
        Some(stops[((moment.frame_time * FPS).round() as usize).min(count - 1)])
    });
    scene.camera = Camera::pinhole(Mount::Routed(route), FOV_DEGREES.to_radians());
    crate::prepare::prepare(&mut scene, Mode::Exact)?;
    let packed = Packed::new(&scene, TraceOptions { mode: Mode::Exact, epsilon: None })?;
    let (mut renderer, mut capture) =
        (Renderer::new(device, &packed)?, Capture { photos: vec![], points: vec![] });
    let middle = DVec2::splat(f64::from(orbit.side) / 2.0);
    let calibration = Calibration {
        focal: middle / (FOV_DEGREES / 2.0).to_radians().tan(),
        centre: middle,
        ..Calibration::default()
    };
    for (view, (&frame, place)) in scene.frames.iter().zip(places).enumerate() {
        let film = renderer.frame(frame, |_| ())?.0;
        let texels: Vec<[u8; 4]> =
            film.pixels.par_iter().map(|&pixel| texel(pixel, own.exposure.exp2())).collect();
        let held = |view: usize| (view * (count - orbit.views) + count / 2) / count;
        let is_held_out = held(view + 1) > held(view);
        if !is_held_out {
            capture.points.extend(points(
                &film,
                &texels,
                plan.most_splats.div_ceil(orbit.views),
                Random::new(plan.seed, view as u64),
            ));
        }
        let picture = image::RgbaImage::from_raw(orbit.side, orbit.side, texels.into_flattened())
            .expect("the film is that large");
        capture.photos.push(Photo { place, calibration, picture, is_held_out });
        seen();
    }
    Ok(capture)
}

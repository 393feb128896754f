//! Renders a scene from all around, as pictures to train on. What its rays hit gives the points to start from.

use super::pictures::TrainingPlan;
use crate::asset::{AnimatedTransform, Image};
use crate::compile::CompiledScene;
use crate::context::Context;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::import::capture::{Calibration, Capture, Photo, Point};
use crate::layout::BACKGROUND_DEPTH;
use crate::output::FrameImage;
use crate::random::Random;
use crate::renderer::Renderer;
use crate::scene::{Camera, Frames, Mode, Mount, Pass, PassSet, Scene, Settings, Size};
use glam::{DAffine3, DVec2, DVec3, Vec3, Vec4};
use rayon::prelude::*;
use std::f64::consts::PI;

const FOV_DEGREES: f64 = 40.0;
/// The sines of the lowest and the highest camera's elevation.
const LOWEST: f64 = -0.25;
const HIGHEST: f64 = 0.98;
/// Each view is a frame, and at this rate nothing moves between them.
const FPS: f64 = 1e12;
/// One more view is rendered and held out for every so many.
const VIEWS_PER_HELD_OUT: usize = 8;

/// The views to render.
#[derive(Clone, Copy)]
pub struct Orbit {
    /// How many are trained on.
    pub views: usize,
    /// The pixels on a side of each.
    pub side: u32,
    pub samples: u32,
}

impl Orbit {
    /// How many views there are, with those that are held out.
    fn count(self) -> usize {
        self.views + self.views.div_ceil(VIEWS_PER_HELD_OUT)
    }

    /// Whether a view is one of those, which are evenly spread among the others.
    fn is_held_out(self, view: usize) -> bool {
        let count = self.count();
        let held_out_before = |view: usize| (view * (count - self.views) + count / 2) / count;
        held_out_before(view + 1) > held_out_before(view)
    }

    fn calibration(self) -> Calibration {
        let centre = DVec2::splat(f64::from(self.side) / 2.0);
        Calibration {
            focal: centre / (FOV_DEGREES / 2.0).to_radians().tan(),
            centre,
            ..Calibration::default()
        }
    }
}

/// The distance from a point to the scene's farthest vertex, at time zero.
fn radius_around(scene: &Scene, centre: DVec3) -> f64 {
    let mut radius = f64::MIN_POSITIVE;
    for copy in scene.copies.iter() {
        let mesh = scene.models[copy.model].asset.baked(copy.clip, copy.clip_time(0.0));
        let to_world = copy.transform_at(0.0.into());
        for position in &mesh.positions {
            radius = radius.max(to_world.transform_point3(position.as_dvec3()).distance(centre));
        }
    }
    radius
}

/// The cameras' places. They lie on a golden spiral, so that any run of them is spread evenly.
fn camera_places(scene: &Scene, count: usize) -> Vec<DAffine3> {
    let centre = scene.seen_extent().centre();
    let radius = radius_around(scene, centre);
    let place = |view: usize| {
        let height = LOWEST + (HIGHEST - LOWEST) * (view as f64 + 0.5) / count as f64;
        let golden_angles = view as f64 * PI * (3.0 - 5_f64.sqrt());
        let level = DVec2::from_angle(golden_angles) * (1.0 - height * height).sqrt();
        let back = DVec3::new(level.x, height, level.y);
        Mount::facing(centre + back * radius / (FOV_DEGREES / 2.0).to_radians().sin(), -back, DVec3::Y)
    };
    (0..count).map(place).collect()
}

/// Gives the scene one frame for each view, and the passes that points are taken from. Returns the cameras' places.
fn set_up_orbit(scene: &mut Scene, orbit: Orbit) -> Vec<DAffine3> {
    let count = orbit.count();
    scene.fps = FPS;
    scene.frames = Frames::span(scene.first_frame, count);
    scene.settings = Settings {
        size: Size { width: orbit.side, height: orbit.side },
        samples: orbit.samples,
        transparent: true,
        aovs: PassSet::of(&[Pass::Depth, Pass::Position, Pass::Normal]),
        bounces: scene.settings.bounces,
        clamps: scene.settings.clamps,
        ..Settings::default()
    };
    let places = camera_places(scene, count);
    let stops = places.clone();
    let path = AnimatedTransform::moving(move |moment| {
        let view = (moment.frame_time * FPS).round() as usize;
        Some(stops[view.min(count - 1)])
    });
    scene.camera = Camera::pinhole(Mount::Animated(path), FOV_DEGREES.to_radians());
    places
}

/// A linear pixel as a photo holds it: in sRGB values, which are then multiplied by alpha.
fn texel(pixel: Vec4, gain: f32) -> [u8; 4] {
    let straight = (pixel.truncate() * gain / pixel.w.max(1e-6)).min(Vec3::ONE);
    let encoded = straight.map(|value| Image::linear_to_srgb(value).into());
    (encoded.extend(255.0) * pixel.w).round().to_array().map(|value| value as u8)
}

/// About `count` of the points that a view shows, chosen at random.
fn surface_points(image: &FrameImage, texels: &[[u8; 4]], count: usize, mut random: Random) -> Vec<Point> {
    let channel = |name: &str| {
        &image.channels.iter().find(|channel| channel.name == name).expect("it was asked for").values
    };
    let depths = channel("Z");
    let positions = ["P.X", "P.Y", "P.Z"].map(channel);
    let normals = ["N.X", "N.Y", "N.Z"].map(channel);
    let alpha = |pixel: usize| f32::from(texels[pixel][3]);
    let point = |pixel: usize| Point {
        position: positions.map(|values| values[pixel]).into(),
        color: Vec4::from(texels[pixel].map(f32::from)).truncate() / alpha(pixel),
        normal: normals.map(|values| values[pixel]).into(),
    };
    let covered: Vec<usize> =
        (0..texels.len()).filter(|&pixel| depths[pixel] < BACKGROUND_DEPTH && alpha(pixel) > 0.0).collect();
    let covered_count = covered.len() as f64;
    covered.into_iter().filter(|_| random.uniform() * covered_count < count as f64).map(point).collect()
}

/// Renders the views. The scene keeps its lights, its materials and its exposure.
///
/// `on_view` is called after each view, with the count of all.
pub fn photograph(
    mut scene: Scene,
    orbit: Orbit,
    plan: TrainingPlan,
    device: &Device,
    context: &Context,
    on_view: &dyn Fn(usize),
) -> Result<Capture> {
    if scene.copies.is_empty() {
        return Err(Error::Input("the shot has nothing to fit splats to".into()));
    }
    let gain = scene.settings.exposure.exp2();
    let places = set_up_orbit(&mut scene, orbit);
    let frames = scene.frames.clone();
    let mut renderer = Renderer::new(CompiledScene::new(scene, Mode::Exact.into(), context)?, device.clone());

    let mut capture = Capture { photos: vec![], points: vec![] };
    for (view, (&frame, place)) in frames.iter().zip(places).enumerate() {
        let image = renderer.render(frame)?.image;
        let texels: Vec<[u8; 4]> = image.pixels.par_iter().map(|&pixel| texel(pixel, gain)).collect();
        let is_held_out = orbit.is_held_out(view);
        if !is_held_out {
            let count = plan.most_splats.div_ceil(orbit.views);
            capture.points.extend(surface_points(
                &image,
                &texels,
                count,
                Random::new(plan.seed, view as u64),
            ));
        }
        let picture = image::RgbaImage::from_raw(orbit.side, orbit.side, texels.into_flattened());
        let picture = picture.expect("the frame is that large");
        capture.photos.push(Photo {
            camera_to_world: place,
            calibration: orbit.calibration(),
            picture,
            is_held_out,
        });
        on_view(orbit.count());
    }
    Ok(capture)
}

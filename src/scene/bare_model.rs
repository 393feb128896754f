//! Makes a shot of a bare model: its own camera and lights if it has them, else a framing camera and a sky.

use super::{
    Camera, Curve, Environment, Frames, Lens, Light, Model, ModelCopy, Mount, Scene, Settings, Size,
};
use crate::asset::{Emitter, Extent, LightKind, Projection};
use crate::error::ensure;
use glam::{DAffine3, DVec3, Vec3};

pub const DEFAULT_FPS: f64 = 24.0;
pub const DEFAULT_FOV_DEGREES: f64 = 40.0;

impl Camera {
    /// From the front, a little above and to the right, with the whole box in view.
    pub fn framing(extent: Extent, size: Size) -> Self {
        let fov = DEFAULT_FOV_DEGREES.to_radians();
        let back = DVec3::new(0.6, 0.35, 1.0).normalize();
        let view = Mount::facing(extent.centre(), -back, DVec3::Y).inverse();
        let slope = (fov / 2.0).tan() / 1.05;
        let needed = |corner| {
            let seen = view.transform_point3(corner);
            seen.z + (seen.x.abs() / size.aspect()).max(seen.y.abs()) / slope
        };
        let distance = extent.corners().map(needed).into_iter().fold(f64::MIN_POSITIVE, f64::max);
        Self::pinhole(Mount::Fixed(Mount::facing(extent.centre() + back * distance, -back, DVec3::Y)), fov)
    }

    /// A model's own. Also returns its picture's aspect, if it has one.
    pub fn of_model(mount: Mount, projection: Projection) -> Result<(Self, Option<f32>), String> {
        match projection {
            Projection::Perspective { fov, aspect } => {
                ensure!(
                    fov > 0.0 && fov < std::f32::consts::PI,
                    "its camera's field of view is {fov} radians"
                );
                Ok((Self::pinhole(mount, fov.into()), aspect.filter(|&aspect| aspect > 0.0)))
            }
            Projection::Orthographic { half_width, half_height } => {
                ensure!(
                    half_width.is_normal() && half_height.is_normal(),
                    "its orthographic camera has no size"
                );
                let zoom = Curve::constant(DVec3::splat(half_height.abs().recip().into()));
                Ok((
                    Self { lens: Lens::Orthographic, zoom, ..Self::pinhole(mount, 0.0) },
                    Some((half_width / half_height).abs()),
                ))
            }
        }
    }
}

/// Stops that bring a model's own lights, which are in lux and candelas, to a viewable level.
fn exposure_for(scene: &Scene) -> f32 {
    let (extent, locate, mut irradiance) = (scene.extent(), scene.locator(0.0.into()), 0.0);
    for light in &scene.lights {
        let distance =
            locate(&light.mount).translation.distance(extent.centre()).max(extent.size().length() / 4.0);
        let falloff = if matches!(light.emitter.kind, LightKind::Sun { .. }) {
            1.0
        } else {
            (distance * distance) as f32
        };
        irradiance += light.emitter.power.max_element() / falloff;
    }
    if irradiance.is_normal() { (std::f32::consts::PI / irradiance).log2() } else { 0.0 }
}

impl Scene {
    pub fn of_model(model: Model, clip: Option<&str>, size: Option<Size>) -> Result<Scene, String> {
        let clip = model.clip(clip)?;
        let mut settings = Settings::default();
        let own = model
            .asset
            .cameras
            .first()
            .map(|camera| Camera::of_model(Mount::Node(camera.node), camera.projection));
        let (own_camera, aspect) = own.transpose()?.unzip();
        settings.size = aspect.flatten().map_or(settings.size, |aspect| settings.size.with_aspect(aspect));
        settings.size = size.unwrap_or(settings.size);
        let duration = clip.map_or(0.0, |clip| model.asset.rig.clips[clip].duration);
        let mut scene = Scene {
            fps: DEFAULT_FPS,
            first_frame: 1,
            frames: Frames::span(1, (duration * DEFAULT_FPS).round() as usize),
            settings,
            camera: own_camera.unwrap_or_else(|| Camera::framing(model.range_of_motion(clip), settings.size)),
            sky: Environment::default(),
            lights: model
                .asset
                .lights
                .iter()
                .map(|light| Light::new(Mount::Node(light.node), light.emitter))
                .collect(),
            copies: vec![ModelCopy::at_origin(0, &model.name, clip)],
            models: vec![model],
        };
        if scene.lights.is_empty() {
            scene.light_with_daylight();
        } else {
            scene.settings.exposure = exposure_for(&scene);
        }
        Ok(scene)
    }

    pub(super) fn light_with_daylight(&mut self) {
        let sun: DAffine3 = Mount::facing(DVec3::ZERO, DVec3::new(0.25, -0.8, -0.6), DVec3::Y);
        let emitter =
            Emitter { kind: LightKind::Sun { radius: 0.02 }, power: Vec3::new(2.6, 2.4, 2.1), range: None };
        self.lights = vec![Light::new(Mount::Fixed(sun), emitter)];
        self.sky = Environment { color: Vec3::new(0.45, 0.53, 0.65), ..Environment::default() };
    }
}

//! Makes a scene of a model that has no shot file.
//!
//! The model's own camera and lights are used if it has them, and a framing camera and default lighting if not.

use super::{
    Camera, DEFAULT_FPS, Environment, ExactLevelFor, Frames, Light, Model, ModelCopy, Mount, Scene, Settings,
    Size,
};
use crate::asset::Projection;
use std::f32::consts::PI;

impl Scene {
    /// One copy of a model at the origin, over one cycle of a clip. The clip is the first, unless one is named.
    pub fn from_model(model: Model, clip: Option<&str>, size: Option<Size>) -> Result<Scene, String> {
        let clip = model.find_clip(clip)?;
        let duration = clip.map_or(0.0, |clip| model.asset.rig.clips[clip].duration);

        let model_camera = model.asset.cameras.first();
        let mut settings = Settings::default();
        if let Some(size) = size {
            settings.size = size;
        } else if let Some(aspect) = model_camera.and_then(|camera| aspect_of(camera.projection)) {
            settings.size = settings.size.with_aspect(aspect);
        }
        let camera = match model_camera {
            Some(camera) => Camera::from_projection(Mount::Node(camera.node), camera.projection)?,
            None => Camera::framing(model.range_of_motion(clip), settings.size),
        };

        let model_lights = model.asset.lights.iter();
        let mut scene = Scene {
            fps: DEFAULT_FPS,
            first_frame: 1,
            frames: Frames::span(1, (duration * DEFAULT_FPS).round() as usize),
            settings,
            camera,
            environment: Environment::default(),
            lights: model_lights.map(|light| Light::new(Mount::Node(light.node), light.emitter)).collect(),
            atmosphere: None,
            volumes: vec![],
            copies: vec![ModelCopy::at_origin(0, &model.name, clip)].into(),
            models: vec![model],
            winds: Default::default(),
            exact_level_for: ExactLevelFor::NoModel,
            level_memory: Default::default(),
            excerpt: None,
            block: None,
        };
        if scene.lights.is_empty() {
            scene.use_default_lighting();
        } else {
            scene.settings.exposure = viewable_exposure(&scene);
        }
        Ok(scene)
    }
}

/// The picture's width over its height, if the projection says.
fn aspect_of(projection: Projection) -> Option<f32> {
    match projection {
        Projection::Perspective { aspect, .. } => aspect.filter(|&aspect| aspect > 0.0),
        Projection::Orthographic { half_width, half_height } => Some((half_width / half_height).abs()),
    }
}

/// The stops that bring a model's own lights, which are in lux and candelas, to a viewable level.
///
/// A white surface at the scene's centre that faced all the lights would then have a radiance of one.
fn viewable_exposure(scene: &Scene) -> f32 {
    let extent = scene.extent();
    // A light near the centre counts as half the scene's radius away, so that it does not darken all the rest.
    let min_distance = extent.size().length() / 4.0;
    let locate = scene.locator(0.0.into());

    let mut irradiance = 0.0;
    for light in &scene.lights {
        let power = light.emitter().map_or(0.0, |emitter| emitter.power.max_element());
        if light.is_sun() {
            irradiance += power;
        } else {
            let distance = locate(&light.mount).translation.distance(extent.centre()).max(min_distance);
            irradiance += power / (distance * distance) as f32;
        }
    }
    if irradiance.is_normal() { (PI / irradiance).log2() } else { 0.0 }
}

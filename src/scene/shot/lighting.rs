//! Gives a scene the lights and the environment of its shot file.

use super::keys::ShotFile;
use crate::loader::Folder;
use crate::scene::{Environment, Light, Scene};
use glam::Vec3;

/// Adds the shot's lights to the stage's, and replaces the stage's environment if the shot has one.
pub fn add_lighting(scene: &mut Scene, shot: &ShotFile, folder: &Folder) -> Result<(), String> {
    for (keys, number) in shot.light.iter().zip(1..) {
        let light =
            Light::from_keys(keys, scene.clock()).map_err(|cause| format!("light {number}: {cause}"))?;
        scene.lights.push(light);
    }

    if let Some(keys) = &shot.environment {
        let (environment, sun) =
            Environment::from_keys(keys, folder).map_err(|cause| format!("the environment: {cause}"))?;
        scene.environment = environment;
        scene.lights.extend(sun);
        return Ok(());
    }

    // A stage with no light at all gets some, unless its `lights` key says what is wanted.
    let stage_takes_default = shot.stage.as_ref().is_some_and(|keys| keys.lights.is_none());
    let is_unlit = scene.lights.is_empty() && scene.environment.color == Vec3::ZERO;
    if stage_takes_default && is_unlit {
        scene.use_default_lighting();
    }
    Ok(())
}

//! Gives a scene the lights and the environment of its shot file.

use super::keys::{self, ShotFile};
use crate::asset::Material;
use crate::import::stage::LuxLight;
use crate::loader::Folder;
use crate::scene::{Environment, Light, Scene};

/// A dome lies on its side if the cosine between its other axis and the world's up is above this, about 8°.
const SIDEWAYS_COSINE: f64 = 0.99;

/// Adds the shot's lights to the stage's, and replaces the stage's domes if the shot has an environment.
pub fn add_lighting(scene: &mut Scene, shot: &ShotFile, folder: &Folder) -> Result<(), String> {
    for (keys, number) in shot.light.iter().zip(1..) {
        let light =
            Light::from_keys(keys, scene.clock()).map_err(|cause| format!("light {number}: {cause}"))?;
        scene.lights.push(light);
    }

    let domes = std::mem::take(&mut scene.environment.domes);
    if let Some(keys) = &shot.environment {
        warn_of_replaced(&domes, keys, folder);
        let (environment, sun) =
            Environment::from_keys(keys, folder).map_err(|cause| format!("the environment: {cause}"))?;
        scene.environment = environment;
        scene.lights.extend(sun);
        return Ok(());
    }

    for dome in &domes {
        dome.check().map_err(|cause| format!("the stage: {cause}"))?;
        warn_if_sideways(dome, folder);
    }
    scene.environment = Environment::of_domes(domes);

    // A stage with no light at all gets some, unless the shot says what it wants of the stage's lights.
    let stage_takes_default = (shot.stage.as_ref())
        .is_some_and(|keys| keys.lights.is_none() && keys.edit.iter().all(|edit| edit.light.is_none()));
    let has_mesh_light = scene.models.iter().flat_map(|model| &model.asset.materials).any(Material::is_light);
    let is_unlit = scene.lights.is_empty() && scene.environment.is_black() && !has_mesh_light;
    if stage_takes_default && is_unlit {
        scene.use_default_lighting();
    }
    Ok(())
}

/// Says that an `[environment]` replaces a stage's domes, and gives the edit that would keep them.
fn warn_of_replaced(domes: &[LuxLight], keys: &keys::Environment, folder: &Folder) {
    let Some(LuxLight { path, .. }) = domes.first() else { return };
    let paths: Vec<&str> = domes.iter().map(|dome| &*dome.path).collect();
    let intensity = keys.intensity.map_or(1.0, |intensity| intensity.0);
    folder.loader.context.warn(format!(
        "the [environment] replaces the stage's dome {}, with any image; to change one value and keep the rest, \
         use `--set {path}.light.intensity={intensity}`, or a [[stage.edit]] with `path = \"{path}\"` and \
         `light.intensity = {intensity}`",
        paths.join(" and ")
    ));
}

/// A DomeLight has its pole on Y even if its stage has Z up, though some programs put it on Z.
fn warn_if_sideways(dome: &LuxLight, folder: &Folder) {
    let has_z_up = dome.environment_axes(0.0).is_some_and(|axes| -axes.z_axis.y > SIDEWAYS_COSINE);
    if has_z_up && dome.emitter.image.is_some() && !dome.emitter.has_pole_on_z {
        folder.loader.context.warn(format!(
            "the dome {0} lies on its side, since UsdLux puts its pole on its own Y; \
             `--set {0}.light.pole=z` stands it up",
            dome.path
        ));
    }
}

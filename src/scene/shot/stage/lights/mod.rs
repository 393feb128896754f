//! Gives a scene the lights and the domes of its stage.

mod edit;

use crate::error::ensure;
use crate::import::stage::{LuxKind, LuxLight, Timeline};
use crate::loader::Folder;
use crate::scene::shot::keys;
use crate::scene::{Light, Scene};

/// The domes wait in the environment, until `add_lighting` knows whether the shot replaces them.
pub fn add_lights(
    scene: &mut Scene,
    mut lights: Vec<LuxLight>,
    keys: &keys::Stage,
    timeline: Timeline,
    folder: &Folder,
) -> Result<(), String> {
    if keys.lights == Some(false) {
        let is_edited = keys.edit.iter().any(|edit| edit.light.is_some());
        ensure!(!is_edited, "an edit changes a light, but `lights = false` leaves them all out");
        return Ok(());
    }

    let mut is_enabled = vec![true; lights.len()];
    for (edit, number) in keys.edit.iter().zip(1..) {
        if let Some(changes) = &edit.light {
            edit::apply(&edit.path, changes, &mut lights, &mut is_enabled, folder)
                .map_err(|cause| format!("edit {number} (`{}`): {cause}", edit.path))?;
        }
    }

    let enabled = lights.into_iter().zip(is_enabled).filter_map(|(light, is_on)| is_on.then_some(light));
    for light in enabled.filter(|light| light.is_ever_on(timeline)) {
        if light.emitter.kind == LuxKind::Dome {
            scene.environment.domes.push(light);
        } else {
            light.check()?;
            scene.lights.push(Light::from_stage(light));
        }
    }
    Ok(())
}

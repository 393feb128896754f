//! Gives a scene the lights and the dome of its stage.

use super::curve_over_frames;
use crate::import::stage::{DomeLight, Domes, StageLight, Timeline};
use crate::loader::Folder;
use crate::scene::shot::keys;
use crate::scene::{Environment, Light, Mount, Scene};

pub fn add_lights(
    scene: &mut Scene,
    lights: Vec<StageLight>,
    domes: Domes,
    keys: &keys::Stage,
    timeline: Timeline,
    _: &Folder,
) -> Result<(), String> {
    if keys.lights != Some(false) {
        scene.lights.extend(lights.into_iter().map(|lamp| light_from_stage(lamp, timeline)));
        scene.environment = domes.map(environment_from_dome).unwrap_or_default();
    }
    Ok(())
}

fn light_from_stage(lamp: StageLight, timeline: Timeline) -> Light {
    let gain = curve_over_frames(timeline, lamp.gains.into_iter());
    Light { gain: Some(gain), ..Light::new(Mount::following(lamp.transform), lamp.emitter) }
}

fn environment_from_dome(dome: DomeLight) -> Environment {
    let (image, primaries) = dome.image.unzip();
    Environment { color: dome.color, image, primaries: primaries.flatten(), rotation: dome.rotation }
}

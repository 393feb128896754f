//! Brings a USD or Alembic stage into a scene: its timeline, camera, lights, volumes, models and copies.

mod camera;
mod camera_edit;
mod copies;
mod copy_edit;
mod cycles;
mod lights;
mod plant_edit;
mod primvar_edits;

pub use camera::add_camera;
pub use copy_edit::Selector;

use super::keys;
use crate::asset::Material;
use crate::cook;
use crate::import::stage::{Portion, Stage};
use crate::loader::Folder;
use crate::scene::wind::WindList;
use crate::scene::{Frames, Model, Scene, media};
use crate::warnings::Ignored;

/// A body whose agents have more different animations than this is cooked in some of their poses.
const MOST_CLIPS_COOKED_WHOLE: usize = 8;

/// Fills an empty scene with all of a stage but its camera.
pub fn add_stage(
    scene: &mut Scene,
    stage: Stage,
    keys: &keys::Stage,
    winds: &mut WindList,
    folder: &Folder,
) -> Result<(), String> {
    let timeline = stage.timeline;
    scene.fps = timeline.fps;
    scene.first_frame = timeline.first_frame;
    scene.frames = Frames::span(timeline.first_frame, stage.own_frames);
    scene.excerpt = (stage.caches.portion != Portion::Whole).then_some((timeline, stage.caches.portion));

    lights::add_lights(scene, stage.lights, keys, timeline, folder)?;

    let mut ignored = Ignored::default();
    scene.volumes = media::from_stage(stage.volumes, &keys.edit, timeline, &mut ignored)?;
    ignored.report(Some(&folder.resolve(&keys.file)), &folder.loader.context.warnings);

    scene.models.extend(stage.models.into_iter().map(|(name, asset)| Model::new(&name, asset, None)));
    if keys.lights == Some(false) {
        scene.models.iter_mut().flat_map(|model| &mut model.asset.materials).for_each(Material::remove_light);
    }
    let mut copies = copies::from_instances(
        stage.copies,
        &stage.caches,
        &keys.edit,
        &mut scene.models,
        timeline,
        winds,
        folder,
    )?;
    cycles::loop_at_own_lengths(&mut copies, &mut scene.models, &stage.sampled_spans);
    scene.copies = copies.into();

    for rig in scene.models.iter_mut().map(|model| &mut model.asset.rig) {
        if rig.clips.len() > MOST_CLIPS_COOKED_WHOLE {
            rig.cooked_times = cook::representative_times(rig);
        }
    }
    Ok(())
}

//! Builds a scene from a shot's keys. It starts from the shot's stage, if it has one, and adds the other tables in turn.

use super::keys::{ShotFile, StageEdit};
use super::lighting::add_lighting;
use super::stage;
use crate::asset::CONTROL_MESHES;
use crate::error::ensure;
use crate::import::stage::Stage;
use crate::loader::Folder;
use crate::scene::placement::{self, Placer};
use crate::scene::wind::WindList;
use crate::scene::{
    Atmosphere, Camera, DEFAULT_FPS, Environment, ExactLevelFor, Frames, Model, Mount, Scene, Settings, Size,
    Volume,
};
use crate::scene::{plants, variety};
use crate::warnings::{Ignored, Warning};
use glam::DAffine3;
use std::path::Path;

/// Keeps rounding from dropping the last frame when a span of frames is converted to another rate.
const FRAME_ROUNDING_SLACK: f64 = 1e-6;

/// `stage` is the file that the shot's `[stage]` names, already read. If that has no camera, and neither has the shot, the
/// camera is `framing` or else one that frames this scene.
pub fn build_scene(
    shot: &ShotFile,
    stage: Option<Stage>,
    folder: &Folder,
    size: Option<Size>,
    framing: Option<Camera>,
) -> Result<Scene, String> {
    let size = size.or(shot.render.size);
    let mut scene = empty_scene();
    scene.settings.size = size.unwrap_or(scene.settings.size);
    scene.settings.pixel_aspect = shot.render.pixel_aspect.map_or(1.0, |ratio| ratio.0);
    let mut has_camera = false;
    let is_part = stage.as_ref().is_some_and(|stage| stage.is_part);
    let mut winds = WindList::new(shot.wind.as_ref());
    ensure!(
        shot.render.product.is_none() || stage.is_some(),
        "`render.product` is for a shot with a [stage]"
    );

    // The stage comes first, since it gives the defaults of the keys that follow.
    if let Some((stage, keys)) = stage.zip(shot.stage.as_ref()) {
        has_camera = !stage.cameras.is_empty();
        stage::add_camera(&mut scene, &stage, keys, shot, size, folder)
            .and_then(|()| stage::add_stage(&mut scene, stage, keys, &mut winds, folder))
            .map_err(|cause| format!("the stage: {cause}"))?;
        scene.models.iter_mut().for_each(|model| model.follow_job(false, &folder.loader));
        if keys.edit.iter().any(StageEdit::subdivides) {
            warn_of_control_meshes(&scene.models, &keys.file, folder);
        }
    }
    set_timeline(&mut scene, shot);

    if let Some(keys) = &shot.camera {
        scene.camera = Camera::from_keys(keys, folder, scene.settings.aspect(), scene.clock())
            .map_err(|cause| format!("the camera: {cause}"))?;
        has_camera = true;
    }
    scene.settings = Settings::from_keys(&shot.render, scene.settings, scene.camera.shutter)?;
    if shot.render.exact_memory.is_some() {
        scene.exact_level_for = ExactLevelFor::AnyCage;
    }

    // Too many copies are refused before any time goes into reading images and assets.
    placement::check_copy_count(shot, 0)?;
    add_lighting(&mut scene, shot, folder)?;
    add_media(&mut scene, shot, folder)?;
    for (name, keys) in &shot.assets {
        let model = Model::from_keys(name, keys, folder, scene.fps);
        scene.models.push(model.map_err(|cause| format!("asset `{name}`: {cause}"))?);
    }
    variety::add_to_models(&mut scene.models, &shot.assets, folder)?;

    // A fixed level comes before any copy is placed, so that those can stand on the true surface.
    for model in &mut scene.models {
        model.tessellate_if_fixed(&folder.loader.context).map_err(|cause| cause.to_string())?;
    }

    let frame_times: Vec<f64> = scene.frames.iter().map(|&frame| scene.time_of(frame)).collect();
    Placer::new(shot, folder, &scene.models, scene.clock(), &frame_times)
        .add_copies(&mut scene.copies, &mut winds)?;
    variety::check_rows(&scene)?;
    scene.add_agent_poses();
    scene.winds =
        winds.finish(shot.wind.as_ref(), scene.clock()).map_err(|cause| format!("the [wind]: {cause}"))?;
    plants::warn_of_split_entries(shot, &scene.models, &folder.loader.context);

    if !is_part {
        warn_of_idle_wind(&scene, shot, folder);
    }
    scene.check_links(scene.light_tags())?;

    if !has_camera {
        scene.camera = framing.map_or_else(|| default_camera(&scene, shot), Ok)?;
    }
    Ok(scene)
}

/// Adds the shot's atmosphere and its volumes. The scene must have its environment.
fn add_media(scene: &mut Scene, shot: &ShotFile, folder: &Folder) -> Result<(), String> {
    if let Some(keys) = &shot.atmosphere {
        scene.atmosphere = Atmosphere::from_keys(keys, &scene.environment, shot.wind.as_ref(), scene.clock())
            .map_err(|cause| format!("the atmosphere: {cause}"))?;
    }
    for (keys, number) in shot.volume.iter().zip(1..) {
        let volume = Volume::from_keys(keys, folder, scene.clock());
        scene.volumes.push(volume.map_err(|cause| format!("volume {number}: {cause}"))?);
    }
    scene.survey_volumes(folder)
}

/// Names the models of a stage whose meshes name no scheme, and that its edits have not asked to subdivide.
fn warn_of_control_meshes(models: &[Model], file: &Path, folder: &Folder) {
    let mut ignored = Ignored::default();
    for model in models.iter().filter(|model| model.asset.has_unasked_surface()) {
        ignored.at_prim(&model.name).approximate(CONTROL_MESHES);
    }
    ignored.report(Some(&folder.resolve(file)), &folder.loader.context.warnings);
}

/// Names the keys that have no effect because nothing stands in a physical wind.
fn warn_of_idle_wind(scene: &Scene, shot: &ShotFile, folder: &Folder) {
    if !scene.winds.fields.is_empty() {
        return;
    }
    let entry_pushes = shot.place.iter().chain(&shot.scatter).map(|entry| entry.push);
    let edit_pushes = shot.stage.iter().flat_map(|stage| &stage.edit).map(|edit| edit.push);
    let has_pusher = entry_pushes.chain(edit_pushes).flatten().any(|push| push.pusher().is_some());
    let moves_patches = shot.atmosphere.as_ref().is_some_and(|keys| keys.drifts_with_wind());
    for (key, is_given) in [("`[wind]`", shot.wind.is_some() && !moves_patches), ("`push`", has_pusher)] {
        if is_given {
            let what = format!("{key}, since no copy has `wind = true` or a wind with a `speed`");
            folder.loader.context.give(Warning::left_out(what));
        }
    }
}

/// When the camera that the shot renders from opens and closes its shutter.
pub fn camera_shutter(shot: &ShotFile, stage: &Stage, folder: &Folder) -> Result<[f64; 2], String> {
    let mut scene = empty_scene();
    if let Some(keys) = &shot.camera {
        scene.camera = Camera::from_keys(keys, folder, scene.settings.aspect(), scene.clock())?;
    } else if let Some(keys) = &shot.stage {
        stage::add_camera(&mut scene, stage, keys, shot, shot.render.size, folder)?;
    }
    Ok(scene.camera.shutter)
}

/// A scene with nothing in it. Its camera is a placeholder, which `build_scene` always replaces.
fn empty_scene() -> Scene {
    Scene {
        fps: DEFAULT_FPS,
        first_frame: 1,
        frames: Frames::span(1, 1),
        settings: Settings::default(),
        camera: Camera::pinhole(Mount::Fixed(DAffine3::IDENTITY), 1.0),
        environment: Environment::default(),
        lights: vec![],
        atmosphere: None,
        volumes: vec![],
        models: vec![],
        copies: Default::default(),
        winds: Default::default(),
        exact_level_for: ExactLevelFor::ChosenCages,
        level_memory: Default::default(),
        excerpt: None,
        block: None,
    }
}

/// Sets the frame rate and the frames. Unless the shot lists its frames, they last as many seconds as the stage's.
fn set_timeline(scene: &mut Scene, shot: &ShotFile) {
    let fps = shot.fps.map_or(scene.fps, |fps| fps.0);
    let first_frame = shot.first_frame.unwrap_or(scene.first_frame);
    scene.frames = shot.render.frames.clone().unwrap_or_else(|| {
        let frames_after_first = (scene.frames.len() - 1) as f64 * fps / scene.fps;
        Frames::span(first_frame, (frames_after_first + FRAME_ROUNDING_SLACK) as usize + 1)
    });
    scene.fps = fps;
    scene.first_frame = first_frame;
}

/// A camera that frames all the copies, for a shot that has none of its own.
fn default_camera(scene: &Scene, shot: &ShotFile) -> Result<Camera, String> {
    let what_is_missing = if shot.stage.is_some() {
        "it has no camera, and nothing to point one at"
    } else {
        "it has no [camera], and no [[place]] or [[scatter]] to point one at"
    };
    ensure!(!scene.copies.is_empty() || scene.volume_corners().next().is_some(), "{what_is_missing}");
    Ok(Camera::framing(scene.seen_extent(), scene.settings.size.unsqueezed(scene.settings.pixel_aspect)))
}

//! Brings a USD or Alembic stage into a scene: its timeline, camera, lights, models and copies.

use super::keys::{self, StageEdit};
use super::{PathPattern, stage_edit};
use crate::error::{self, ensure};
use crate::import::stage::{self, DomeLight, Optics, Stage, StageCopy, StageLight, Timeline};
use crate::scene::camera::Aperture;
use crate::scene::{Camera, Curve, Environment, Frames, Lens, Light, Model, ModelCopy, Mount, Scene, Size};
use glam::DVec3;
use rayon::prelude::*;

/// Fills an empty scene from a stage. `size` is the picture's size, if the shot or the command has chosen one.
pub fn add_stage(
    scene: &mut Scene,
    stage: Stage,
    keys: &keys::Stage,
    size: Option<Size>,
) -> Result<(), String> {
    let timeline = stage.timeline;
    scene.fps = timeline.fps;
    scene.first_frame = timeline.first_frame;
    scene.frames = Frames::span(timeline.first_frame, timeline.frames);

    // With no size given anywhere, the picture has the default width and the shape of the camera's film.
    let camera = choose_camera(&stage.cameras, keys.camera.as_deref())?;
    if let Some(size) = size {
        scene.settings.size = size;
    } else if let Some(size) = stage.size {
        scene.settings.size = size.try_into()?;
    } else if let Some(camera) = camera {
        let film = camera.optics[0].window;
        scene.settings.size = scene.settings.size.with_aspect((film.x / film.y) as f32);
    }
    if let Some(camera) = camera {
        scene.camera = Camera::from_stage(camera, timeline, scene.settings.size)?;
    }

    if keys.lights != Some(false) {
        scene.lights.extend(stage.lights.into_iter().map(|lamp| light_from_stage(lamp, timeline)));
        scene.environment = stage.dome.map(environment_from_dome).unwrap_or_default();
    }

    scene.models.extend(stage.models.into_iter().map(|(name, asset)| Model::new(&name, asset, None)));
    scene.copies = copies_from_instances(stage.copies, &keys.edit, &mut scene.models, timeline)?;
    Ok(())
}

/// The first camera with this path or name or, if none is asked for, the stage's first.
fn choose_camera<'a>(
    cameras: &'a [stage::Camera],
    wanted: Option<&str>,
) -> Result<Option<&'a stage::Camera>, String> {
    let Some(wanted) = wanted else {
        return Ok(cameras.first());
    };
    let as_path = PathPattern::new(wanted);
    let as_name = PathPattern::new(&format!("*/{wanted}"));
    let found = cameras.iter().find(|camera| as_path.covers(&camera.path) || as_name.covers(&camera.path));

    let paths = cameras.iter().map(|camera| camera.path.as_str());
    ensure!(found.is_some(), "it has no camera `{wanted}`; {}", error::suggest(wanted, paths));
    Ok(found)
}

/// A curve through one value for each frame, or through a single value for all of them.
fn curve_over_frames(timeline: Timeline, values: impl Iterator<Item = DVec3>) -> Curve {
    Curve::through(timeline.times().zip(values)).expect("there is a first frame")
}

impl Camera {
    /// A stage's camera, for a picture that fills as much of its film as it can.
    pub(in crate::scene) fn from_stage(
        camera: &stage::Camera,
        timeline: Timeline,
        size: Size,
    ) -> Result<Self, String> {
        let has_film = |optics: &Optics| optics.window.is_finite() && optics.window.min_element() > 0.0;
        ensure!(camera.optics.iter().all(has_film), "camera {} has no focal length, or no film", camera.path);

        let zooms = camera.optics.iter().map(|optics| {
            let picture_height = (optics.window.x / size.aspect()).min(optics.window.y);
            2.0 / picture_height
        });
        let lens_radius = camera.optics[0].lens_radius;
        let focus_distances = camera.optics.iter().map(|optics| optics.focus_distance.max(lens_radius));
        Ok(Self {
            mount: Mount::following(camera.transform.clone()),
            lens: Lens::orthographic_or_perspective(camera.orthographic),
            zoom: curve_over_frames(timeline, zooms.map(DVec3::splat)),
            focus_distance: (lens_radius > 0.0)
                .then(|| curve_over_frames(timeline, focus_distances.map(DVec3::splat))),
            aperture: Aperture { radius: lens_radius, radius_per_zoom: 0.0 },
        })
    }
}

fn light_from_stage(lamp: StageLight, timeline: Timeline) -> Light {
    let gain = curve_over_frames(timeline, lamp.gains.into_iter());
    Light { gain: Some(gain), ..Light::new(Mount::following(lamp.transform), lamp.emitter) }
}

fn environment_from_dome(dome: DomeLight) -> Environment {
    let (image, primaries) = dome.image.unzip();
    Environment { color: dome.color, image, primaries: primaries.flatten(), rotation: dome.rotation }
}

/// Makes a copy of each instance that some frame shows, and applies the shot's edits to those.
///
/// `models` must be the stage's, in its order.
fn copies_from_instances(
    instances: Vec<StageCopy>,
    edits: &[StageEdit],
    models: &mut [Model],
    timeline: Timeline,
) -> Result<Vec<ModelCopy>, String> {
    let frame_times: Vec<f64> = timeline.times().collect();
    let template = ModelCopy::at_origin(0, "", None);
    let copy_if_shown = |instance: StageCopy| {
        let unplaced = ModelCopy {
            model: instance.model,
            clip: instance.clip,
            number: instance.number,
            entry: instance.path.clone(),
            matte: instance.path.clone(),
            ..template.clone()
        };
        let copy = unplaced.following(instance.transform.clone(), &frame_times)?;
        Some((copy, instance))
    };
    let (mut copies, shown_instances): (Vec<ModelCopy>, Vec<StageCopy>) =
        instances.into_par_iter().filter_map(copy_if_shown).unzip();

    for (edit, number) in edits.iter().zip(1..) {
        stage_edit::apply(edit, &shown_instances, &mut copies, models)
            .map_err(|cause| format!("edit {number} (`{}`): {cause}", edit.path))?;
    }
    Ok(copies)
}

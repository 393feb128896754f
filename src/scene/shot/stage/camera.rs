//! Gives a scene the camera and the picture's size of its stage.

use super::curve_over_frames;
use crate::error::{self, ensure};
use crate::import::stage::{self, Optics, Stage, Timeline};
use crate::scene::camera::Aperture;
use crate::scene::shot::{PathPattern, keys};
use crate::scene::{Camera, Lens, Mount, Scene, Size};
use glam::DVec3;

/// `size` is the picture's size, if the shot or the command has chosen one.
pub fn add_camera(
    scene: &mut Scene,
    stage: &Stage,
    keys: &keys::Stage,
    size: Option<Size>,
) -> Result<(), String> {
    // With no size given anywhere, the picture has the default width and the shape of the camera's film.
    let camera = choose_camera(&stage.cameras, keys.camera.as_deref())?;
    if let Some(size) = size {
        scene.settings.size = size;
    } else if let Some(size) = stage.product.size {
        scene.settings.size = size.try_into()?;
    } else if let Some(camera) = camera {
        let film = camera.optics[0].window;
        scene.settings.size = scene.settings.size.with_aspect((film.x / film.y) as f32);
    }
    if let Some(camera) = camera {
        scene.camera = Camera::from_stage(camera, stage.timeline, scene.settings.size)?;
    }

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

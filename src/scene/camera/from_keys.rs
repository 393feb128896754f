//! Turns a shot file's `[camera]` into a camera.

use crate::error::ensure;
use crate::import;
use crate::loader::{Folder, Loader};
use crate::scene::bare::DEFAULT_FOV_DEGREES;
use crate::scene::shot::Clock;
use crate::scene::shot::keys::{self, Angle, CameraKey, FilmBack, Positive};
use crate::scene::{Camera, Curve, Lens, Mount, Size, Track};
use glam::DVec3;
use std::path::Path;

/// Full frame, in millimetres.
const FILM_WIDTH: f64 = 36.0;

/// The millimetres of film that the picture's height covers. The picture fills as much of the film as it can.
fn film_height(back: Option<FilmBack>, size: Size) -> f64 {
    match back {
        None => FILM_WIDTH / size.aspect(),
        Some(FilmBack::Width(width)) => width.0 / size.aspect(),
        Some(FilmBack::Both([width, height])) => (width.0 / size.aspect()).min(height.0),
    }
}

fn zoom(
    fov: Option<Angle>,
    focal_length: Option<Positive>,
    height: Option<Positive>,
    film: f64,
) -> Result<Option<DVec3>, String> {
    ensure!(fov.is_none_or(|fov| fov.0 > 0.0), "its `fov` must be above 0");
    let ways = [
        fov.map(|fov| (fov.0.to_radians() / 2.0).tan().recip()),
        focal_length.map(|length| 2.0 * length.0 / film),
        height.map(|height| 2.0 / height.0),
    ];
    ensure!(
        ways.iter().flatten().count() <= 1,
        "it takes only one of `fov`, `focal_length` and `orthographic`"
    );
    Ok(ways.into_iter().flatten().next().map(DVec3::splat))
}

fn numbered<'a, T>(cameras: &'a [T], number: usize, path: &Path) -> Result<&'a T, String> {
    let chosen = number.checked_sub(1).and_then(|index| cameras.get(index));
    chosen
        .ok_or_else(|| format!("{} has {} cameras, and so no number {number}", path.display(), cameras.len()))
}

fn from_file(path: &Path, number: usize, size: Size, loader: &Loader) -> Result<Camera, String> {
    if import::is_stage(path) {
        let stage = import::read_stage(path, loader).map_err(|cause| cause.to_string())?;
        return crate::scene::shot::stage::camera(
            numbered(&stage.cameras, number, path)?,
            stage.timeline,
            size,
        );
    }
    let asset = import::read_cameras(path, loader).map_err(|cause| cause.to_string())?;
    let chosen = numbered(&asset.cameras, number, path)?;
    // Exporters often write a clip for each object, and a camera may ride on several.
    let mut rig = asset.rig.clone();
    let moving: Vec<_> = (0..rig.clips.len()).filter(|&clip| rig.moves(clip, chosen.node)).collect();
    for &later in moving.iter().skip(1) {
        let (other, first) = (rig.clips[later].clone(), &mut rig.clips[moving[0]]);
        let taken: Vec<u32> = first.channels.iter().map(|channel| channel.node).collect();
        first.duration = first.duration.max(other.duration);
        first.channels.extend(other.channels.into_iter().filter(|channel| !taken.contains(&channel.node)));
    }
    let mount = Mount::Rigged { rig: rig.into(), clip: moving.first().copied(), node: chosen.node };
    Ok(Camera::of_model(mount, chosen.projection)?.0)
}

pub fn camera(source: &keys::Camera, folder: &Folder, size: Size, clock: Clock) -> Result<Camera, String> {
    let times = clock.times(source.key.iter().map(|key| key.frame))?;
    let curve = |of: &dyn Fn(&CameraKey) -> Option<DVec3>, otherwise| {
        Curve::through(
            times.iter().zip(&source.key).filter_map(|(&time, key)| Some((time, of(key)?))),
            otherwise,
        )
    };
    let position = curve(&|key| key.position.map(DVec3::from), source.position.map(DVec3::from));
    let aim = curve(&|key| key.look_at.map(DVec3::from), source.look_at.map(DVec3::from));
    let up = curve(&|key| key.up.map(DVec3::from), source.up.map(DVec3::from));
    let mut camera = match (&source.file, position, aim) {
        (Some(file), None, None) if up.is_none() => {
            from_file(&folder.locate(file), source.number.unwrap_or(1), size, &folder.loader)?
        }
        (None, Some(position), Some(aim)) if source.number.is_none() => {
            let track =
                Track { position, aim, aims_at_point: true, up: up.unwrap_or(Curve::constant(DVec3::Y)) };
            ensure!(track.is_aimed(), "its `position` and `look_at` are the same point");
            let (distance, mount) = (track.forward(0.0).length(), track.mount());
            let focus = matches!(mount, Mount::Fixed(_)).then(|| Curve::constant(DVec3::splat(distance)));
            Camera { focus, ..Camera::pinhole(mount, DEFAULT_FOV_DEGREES.to_radians()) }
        }
        _ => return Err(
            "it needs either `position` and `look_at`, with perhaps `up`, or `file`, with perhaps `number`"
                .into(),
        ),
    };

    let wide = match (source.fisheye, source.panorama) {
        (Some(_), true) => return Err("it takes only one of `fisheye` and `panorama`".into()),
        (Some(degrees), _) => Some((Lens::Fisheye, degrees.0)),
        (None, panorama) => panorama.then_some((Lens::Panorama, 180.0_f64)),
    };
    let film = film_height(source.film_back, size);
    let of_key = |key: &CameraKey| zoom(key.fov, key.focal_length, key.orthographic, film);
    source.key.iter().try_for_each(|key| of_key(key).map(drop))?;
    if let Some(zoom) =
        curve(&|key| of_key(key).ok()?, zoom(source.fov, source.focal_length, source.orthographic, film)?)
    {
        let flat = source.orthographic.is_some() || source.key.iter().any(|key| key.orthographic.is_some());
        let deep = source.fov.is_some()
            || source.focal_length.is_some()
            || source.key.iter().any(|key| key.fov.is_some() || key.focal_length.is_some());
        ensure!(!(flat && deep), "it cannot be orthographic for only some of its keys");
        ensure!(
            wide.is_none(),
            "a `fisheye` or a `panorama` takes no `fov`, `focal_length` or `orthographic`"
        );
        (camera.zoom, camera.lens) = (zoom, Lens::flat_if(flat));
    }
    if let Some((lens, degrees)) = wide {
        ensure!(source.aperture.is_none(), "a `fisheye` or a `panorama` has no `aperture`");
        (camera.zoom, camera.lens, camera.aperture) =
            (Curve::constant(DVec3::splat(2.0 / degrees.to_radians())), lens, [0.0; 2]);
    }

    let distance = |distance: Option<Positive>| distance.map(|distance| DVec3::splat(distance.0));
    camera.focus =
        curve(&|key| distance(key.focus_distance), distance(source.focus_distance)).or(camera.focus);
    ensure!(
        source.f_stop.is_none() || source.aperture.is_none() && camera.lens == Lens::Perspective,
        "`f_stop` is for a perspective camera with no `aperture`"
    );
    // The focal length is half the film's height times the zoom, and a shot with an f-stop is in metres.
    if source.aperture.is_some() || source.f_stop.is_some() {
        camera.aperture = [
            source.aperture.map_or(0.0, |width| width.0 / 2.0),
            source.f_stop.map_or(0.0, |stop| film / 4000.0 / stop.0),
        ];
    }
    ensure!(
        camera.aperture == [0.0; 2] || source.file.is_none() || camera.focus.is_some(),
        "depth of field needs a `focus_distance`"
    );
    Ok(camera)
}

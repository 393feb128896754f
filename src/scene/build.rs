//! Turns a parsed shot file into a shot, reading the files that it names.

use super::bare::{DEFAULT_FOV_DEGREES, DEFAULT_FPS};
use super::file::{self, Color, LightType};
use super::{
    Camera, Frames, Light, MAX_BOUNCES, MAX_SAMPLES, Model, Mount, Settings, Shot, Size, Sky, place,
};
use crate::asset::{Emitter, LightKind};
use crate::cook::Recipe;
use crate::error::{Error, Result, ensure};
use crate::numbered::Numbered;
use crate::{files, import};
use glam::{DAffine3, DVec3};
use std::path::Path;

const SUN_DEGREES: f64 = 0.53;
const SPOT_DEGREES: f64 = 90.0;

fn settings(render: &file::Render, size: Option<Size>) -> Result<Settings, String> {
    ensure!(
        render.shutter.is_none_or(|shutter| shutter.0 == 0.0),
        "`shutter`: motion blur is not supported; set it to 0"
    );
    let default = Settings::default();
    let settings = Settings {
        size: size.or(render.size).unwrap_or(default.size),
        samples: render.spp.unwrap_or(default.samples),
        bounces: render.bounces.unwrap_or(default.bounces),
        seed: render.seed.unwrap_or(default.seed),
        transparent: render.transparent.unwrap_or(default.transparent),
        exposure: render.exposure.map_or(default.exposure, |stops| stops.0 as f32),
        lod: render.lod.map_or(default.lod, |pixels| pixels.0),
    };
    ensure!((1..=MAX_SAMPLES).contains(&settings.samples), "`spp` must be 1 to {MAX_SAMPLES}");
    ensure!(settings.bounces <= MAX_BOUNCES, "`bounces` must be at most {MAX_BOUNCES}");
    Ok(settings)
}

fn camera(source: &file::Camera) -> Result<Camera, String> {
    let (position, target) = (DVec3::from(source.position), DVec3::from(source.look_at));
    ensure!(position != target, "the camera's `position` and `look_at` are the same point");
    let fov = source.fov.map_or(DEFAULT_FOV_DEGREES, |angle| angle.0);
    ensure!(fov > 0.0, "the camera's `fov` must be above 0");
    let mount =
        Mount::Fixed(Mount::facing(position, target - position, source.up.map_or(DVec3::Y, DVec3::from)));
    Ok(Camera { mount, fov: fov.to_radians() })
}

fn light(source: &file::Light) -> Result<Light, String> {
    let (sun, spot) = (source.r#type == LightType::Sun, source.r#type == LightType::Spot);
    for (key, given, wanted) in [
        ("position", source.position.is_some(), !sun),
        ("direction", source.direction.is_some(), sun || spot),
    ] {
        ensure!(given == wanted, "this type of light {} `{key}`", if wanted { "needs a" } else { "has no" });
    }
    ensure!(source.angle.is_none() || sun || spot, "a point light has no `angle`");
    ensure!(source.inner_angle.is_none() || spot, "only a spot has an `inner_angle`");
    let direction = source.direction.map_or(DVec3::NEG_Y, DVec3::from);
    ensure!(direction != DVec3::ZERO, "its `direction` is zero");
    let half = |angle: Option<file::Angle>, default: f64| {
        (angle.map_or(default, |angle| angle.0) / 2.0).to_radians() as f32
    };
    let kind = match source.r#type {
        LightType::Sun => LightKind::Sun { radius: half(source.angle, SUN_DEGREES) },
        LightType::Point => LightKind::Point,
        LightType::Spot => {
            let (inner, outer) = (half(source.inner_angle, 0.0), half(source.angle, SPOT_DEGREES));
            ensure!(inner <= outer, "its `inner_angle` is wider than its `angle`");
            LightKind::Spot { inner, outer }
        }
    };
    let mount =
        Mount::Fixed(Mount::facing(source.position.map_or(DVec3::ZERO, DVec3::from), direction, DVec3::Y));
    Ok(Light {
        mount,
        emitter: Emitter { kind, power: Color::times(source.color, source.intensity), range: None },
    })
}

fn model(name: &str, source: &file::Asset, folder: &Path, fps: f64) -> Result<Model, String> {
    let file::Asset { tolerance, tets, strain_limit, .. } = *source;
    let (grid, binding) = (source.grid.map(|grid| grid.0), source.binding.unwrap_or_default());
    let recipe = Recipe { grid, tolerance, tets, binding, strain_limit, wind_cells: None };
    let is_numbered = source.drive.is_some() || source.file.as_deref().and_then(Numbered::parse).is_some();
    ensure!(source.fps.is_none() || is_numbered, "`fps` is for a vertex cache, or for `drive`");
    let fps = source.fps.map_or(fps, |fps| fps.0);
    let mut model = match (&source.file, &source.builtin) {
        (Some(file), None) => {
            ensure!(source.triangles.is_none(), "`triangles` is for built-in assets");
            Model::read(&folder.join(file), fps).map_err(|cause| cause.to_string())?
        }
        (None, Some(builtin)) => Model::builtin(builtin, source.triangles)?,
        _ => return Err("it needs either `file` or `builtin`".into()),
    };
    ensure!(
        recipe == Recipe::default() || model.cage.is_none(),
        "a .cage is already cooked, so it takes no `grid`, `tolerance`, `tets`, `binding` or `strain_limit`"
    );
    (model.name, model.mode) = (name.into(), source.mode);
    model.follow(recipe.checked()?);
    if let Some(pattern) = &source.drive {
        model.drive(&folder.join(pattern), fps).map_err(|cause| cause.to_string())?;
    }
    Ok(model)
}

fn assemble(text: &str, folder: &Path, size: Option<Size>) -> Result<Shot, String> {
    let source = file::parse(text)?;
    let settings = settings(&source.render, size)?;
    let own_camera = source.camera.as_ref().map(camera).transpose()?;
    let lights = source
        .light
        .iter()
        .zip(1..)
        .map(|(source, number)| light(source).map_err(|cause| format!("light {number}: {cause}")));
    let lights = lights.collect::<Result<_, _>>()?;
    place::check_count(&source)?;
    let sky = match &source.environment {
        Some(sky) => Sky {
            color: Color::times(sky.color, sky.intensity),
            image: sky
                .file
                .as_ref()
                .map(|file| import::read_sky(&folder.join(file)))
                .transpose()
                .map_err(|cause| cause.to_string())?,
        },
        None => Sky::default(),
    };
    let fps = source.fps.map_or(DEFAULT_FPS, |fps| fps.0);
    let models = source.assets.iter().map(|(name, asset)| {
        model(name, asset, folder, fps).map_err(|cause| format!("asset `{name}`: {cause}"))
    });
    let models: Vec<Model> = models.collect::<Result<_, _>>()?;
    let first_frame = source.first_frame.unwrap_or(1);
    let mut shot = Shot {
        fps,
        first_frame,
        copies: place::copies(&source, &models)?,
        frames: source.render.frames.unwrap_or(Frames::span(first_frame, 1)),
        settings,
        camera: Camera { mount: Mount::Fixed(DAffine3::IDENTITY), fov: 0.0 },
        sky,
        lights,
        models,
    };
    ensure!(
        own_camera.is_some() || !shot.copies.is_empty(),
        "it has no [camera], and no [[place]] or [[scatter]] to point one at"
    );
    shot.camera = own_camera.unwrap_or_else(|| Camera::framing(shot.extent(), settings.size));
    Ok(shot)
}

pub fn shot(text: &str, path: &Path, size: Option<Size>) -> Result<Shot> {
    assemble(text, files::folder_of(path), size).map_err(|cause| Error::input(path, cause))
}

//! Turns a parsed shot file into a shot, reading the files that it names.

use super::bare::DEFAULT_FPS;
use super::edit::{self, Edit};
use super::file::{self, Number};
use super::{Aovs, Camera, Frames, Model, Mount, Settings, Shot, Size, lens, lighting, overrides, place};
use crate::cook::Recipe;
use crate::error::{Error, Result, ensure};
use crate::files;
use crate::numbered::Numbered;
use glam::DAffine3;
use std::path::Path;

/// Turns keys' frames into seconds.
#[derive(Clone, Copy)]
pub struct Clock {
    first_frame: i32,
    fps: f64,
}

impl Clock {
    pub fn times(self, frames: impl Iterator<Item = Number>) -> Result<Vec<f64>, String> {
        let times: Vec<f64> =
            frames.map(|frame| (frame.0 - f64::from(self.first_frame)) / self.fps).collect();
        ensure!(times.is_sorted_by(|a, b| a < b), "its keys' frames must rise");
        Ok(times)
    }
}

fn settings(render: &file::Render, size: Option<Size>) -> Result<Settings, String> {
    let default = Settings::default();
    let settings = Settings {
        size: size.or(render.size).unwrap_or(default.size),
        crop: render.crop,
        overscan: render.overscan.unwrap_or_default(),
        filter: render.filter.unwrap_or_default(),
        filter_width: render.filter_width.map(|pixels| pixels.0 as f32),
        shutter: render.shutter.map_or(default.shutter, |frames| frames.0),
        samples: render.spp.unwrap_or(default.samples),
        noise: render.noise.map_or(default.noise, |noise| noise.0 as f32),
        least_samples: render.min_spp,
        time_limit: render.time_limit.map(|seconds| seconds.0),
        bounces: render.bounces.unwrap_or(default.bounces),
        bounce_limits: [render.diffuse_bounces, render.specular_bounces, render.transmission_bounces],
        clamps: [render.clamp_direct, render.clamp_indirect].map(|clamp| clamp.map(|most| most.0 as f32)),
        seed: render.seed.unwrap_or(default.seed),
        transparent: render.transparent.unwrap_or_default(),
        lod: render.lod.map_or(default.lod, |pixels| pixels.0),
        aovs: Aovs::of(&render.aov),
        denoise: render.denoise.unwrap_or_default(),
        space: render.color_space.unwrap_or_default(),
        half: render.half.unwrap_or_default(),
        compression: render.compression.unwrap_or_default(),
        view: render.view,
        exposure: render.exposure.map_or(default.exposure, |stops| stops.0 as f32),
        ..default
    };
    settings.check().map(|()| settings)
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
            Model::read(&crate::inputs::locate(folder, file), fps).map_err(|cause| cause.to_string())?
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
    overrides::apply(&source.materials, &mut model.asset.materials)?;
    if let Some(pattern) = &source.drive {
        model.drive(&crate::inputs::locate(folder, pattern), fps).map_err(|cause| cause.to_string())?;
    }
    Ok(model)
}

fn assemble(source: file::ShotFile, folder: &Path, size: Option<Size>) -> Result<Shot, String> {
    let settings = settings(&source.render, size)?;
    let (fps, first_frame) = (source.fps.map_or(DEFAULT_FPS, |fps| fps.0), source.first_frame.unwrap_or(1));
    let clock = Clock { first_frame, fps };
    let own_camera = source.camera.as_ref().map(|camera| lens::camera(camera, folder, settings.size, clock));
    let own_camera = own_camera.transpose().map_err(|cause| format!("the camera: {cause}"))?;
    place::check_count(&source)?;
    let (sky, lights) = lighting::read(&source, folder, clock)?;
    let models = source.assets.iter().map(|(name, asset)| {
        model(name, asset, folder, fps).map_err(|cause| format!("asset `{name}`: {cause}"))
    });
    let models: Vec<Model> = models.collect::<Result<_, _>>()?;
    let mut shot = Shot {
        fps,
        first_frame,
        copies: place::copies(&source, &models)?,
        frames: source.render.frames.unwrap_or(Frames::span(first_frame, 1)),
        settings,
        camera: Camera::pinhole(Mount::Fixed(DAffine3::IDENTITY), 1.0),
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

pub fn shot(text: &str, path: &Path, size: Option<Size>, edits: &[Edit]) -> Result<Shot> {
    let mut source = file::parse(text).map_err(|cause| Error::input(path, cause))?;
    if !edits.is_empty() {
        source = edit::edited(text, edits).map_err(Error::Usage)?;
    }
    assemble(source, files::folder_of(path), size).map_err(|cause| Error::input(path, cause))
}

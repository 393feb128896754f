//! A volume: grids of OpenVDB files, how they scatter and glow, and where they are.
//!
//! A scene only names the grids. They are read when it is compiled or, in a sequence, when a frame needs them.

use crate::asset::{AnimatedTransform, Moment};
use crate::context::Context;
use crate::error::ensure;
use crate::import::vdb::{GridSource, Survey, VdbFile};
use crate::loader::Folder;
use crate::numbered::{self, Numbered};
use crate::scene::lights::Linkable;
use crate::scene::placement::variation;
use crate::scene::shot::keys::{self, Varying, VolumeEdit};
use crate::scene::shot::{Clock, Keyframes};
use crate::scene::{Curve, Scene};
use crate::warnings::Ignored;
use glam::{DAffine3, DVec3, Vec3};
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

/// Every ray looks at the box of every volume.
const MAX_VOLUMES: usize = 1024;
const DEFAULT_ALBEDO: Vec3 = Vec3::splat(0.8);
/// The grid that a black body takes its temperature from, unless another is named.
const TEMPERATURE: &str = "temperature";

/// A grid over time. Before its first frame and after its last, it stays as it is there.
#[derive(Clone)]
pub struct GridFrames {
    /// The time of the first, and the seconds from one to the next.
    pub(super) start: f64,
    pub(super) step: f64,
    /// There is at least one. A frame may have no grid.
    pub frames: Arc<[Option<GridSource>]>,
}

/// How a volume gives light.
#[derive(Clone)]
pub struct VolumeEmission {
    pub grid: GridFrames,
    pub color: Vec3,
    /// For a black body: its kelvins where the grid is one.
    pub kelvins: Option<f32>,
}

/// A cloud, smoke or fire.
#[derive(Clone)]
pub struct Volume {
    /// Its name in a shot, or its path in a stage.
    pub name: Arc<str>,
    /// From its file's space to the world.
    pub transform: AnimatedTransform,
    pub density: Option<GridFrames>,
    /// What makes those values into the extinction for each unit of the world's length.
    pub density_scale: f32,
    pub albedo: Vec3,
    pub anisotropy: f32,
    pub emission: Option<VolumeEmission>,
    /// What the files of its first frame say of themselves.
    survey: Survey,
}

impl GridFrames {
    pub fn at(&self, frame_time: f64) -> Option<&GridSource> {
        /// Keeps rounding from giving a frame the grid before its own.
        const SLACK: f64 = 1e-6;
        let index = ((frame_time - self.start) / self.step + SLACK).max(0.0) as usize;
        self.frames[index.min(self.frames.len() - 1)].as_ref()
    }
}

/// The files that a volume's `file` names, which are counted among the inputs, with their start and their step.
fn list_files(
    keys: &keys::Volume,
    folder: &Folder,
    clock: Clock,
) -> Result<(Vec<VdbFile>, f64, f64), String> {
    let pattern = folder.locate(&keys.file);
    let in_file = |path: &Path, cause: String| format!("{}: {cause}", path.display());
    let (paths, first, step) = match Numbered::of_input(&pattern) {
        Some(numbered) => {
            let frames =
                folder.loader.list_frames(&pattern, &numbered).map_err(|cause| in_file(&pattern, cause))?;
            let paths = frames.iter().map(|&frame| numbered.of(frame)).collect();
            (paths, frames[0], numbered::least_step(&frames))
        }
        None => {
            ensure!(keys.frame_offset.is_none(), "`frame_offset` is for a numbered sequence of files");
            (vec![pattern], 0, 1)
        }
    };
    for path in &paths {
        folder.loader.count(path).map_err(|cause| in_file(path, cause))?;
    }
    let first_frame = f64::from(first) - f64::from(keys.frame_offset.unwrap_or(0));
    let start = clock.time_of(first_frame);
    let step = clock.time_of(first_frame + f64::from(step)) - start;
    Ok((paths.into_iter().map(VdbFile::Disk).collect(), start, step))
}

fn transform_of(keys: &keys::Volume, clock: Clock) -> Result<AnimatedTransform, String> {
    for (key, value) in [("rotation", keys.rotation), ("scale", keys.scale)] {
        ensure!(!matches!(value, Some(Varying::Range(_))), "its `{key}` must be one number or three");
    }
    let rotation = variation::rotation(variation::degrees(keys.rotation, 0.0).unwrap_or_default());
    let scale = variation::scale(keys.scale, 0.0);
    ensure!(scale.abs().min_element() > 0.0, "its `scale` is zero");

    let keyframes = Keyframes::new(&keys.key, |key| key.frame, clock)?;
    let position =
        keyframes.curve(|key| Some(key.position), keys.position).unwrap_or(Curve::constant(DVec3::ZERO));
    Ok(AnimatedTransform::moving(move |moment: Moment| {
        Some(DAffine3::from_scale_rotation_translation(scale, rotation, position.at(moment.time)))
    }))
}

impl Volume {
    /// A volume with these keys. `grid_named` finds a grid, or with no name that of the densities, and
    /// `meters_per_unit` is the length that the keys' values are for.
    pub(super) fn with_look(
        name: Arc<str>,
        transform: AnimatedTransform,
        look: &VolumeEdit,
        meters_per_unit: f64,
        mut grid_named: impl FnMut(Option<&str>) -> Result<Option<GridFrames>, String>,
    ) -> Result<Self, String> {
        let albedo = look.albedo.map_or(DEFAULT_ALBEDO, Vec3::from);
        ensure!(albedo.max_element() <= 1.0, "its `albedo` must be at most 1");
        let glows = look.emission.is_some() || look.temperature.is_some();
        ensure!(
            glows || look.emission_grid.is_none(),
            "`emission_grid` needs an `emission` or a `temperature`"
        );

        let density_scale = look.density.map_or(1.0, |density| density.0) / meters_per_unit;
        let emission_grid = look.emission_grid.as_deref().or(look.temperature.map(|_| TEMPERATURE));
        let emission = |grid: GridFrames| VolumeEmission {
            grid,
            color: look.emission.map_or(Vec3::ONE, Vec3::from) / meters_per_unit as f32,
            kelvins: look.temperature.map(|kelvins| kelvins.0 as f32),
        };
        Ok(Self {
            name,
            transform,
            density: if density_scale > 0.0 { grid_named(look.grid.as_deref())? } else { None },
            density_scale: density_scale as f32,
            albedo,
            anisotropy: look.anisotropy.map_or(0.0, |cosine| cosine.0 as f32),
            emission: if glows {
                grid_named(emission_grid.or(look.grid.as_deref()))?.map(emission)
            } else {
                None
            },
            survey: Survey::default(),
        })
    }

    pub(in crate::scene) fn from_keys(
        keys: &keys::Volume,
        folder: &Folder,
        clock: Clock,
    ) -> Result<Self, String> {
        let (files, start, step) = list_files(keys, folder, clock)?;
        let grid_named = |name: Option<&str>| {
            let source = |file: &VdbFile| Some(GridSource { file: file.clone(), name: name.map(Arc::from) });
            Ok(Some(GridFrames { start, step, frames: files.iter().map(source).collect() }))
        };
        let name = keys.name.clone().unwrap_or_else(|| numbered::stem(&keys.file));
        Self::with_look(name.into(), transform_of(keys, clock)?, &keys.look(), 1.0, grid_named)
    }

    pub fn grids(&self) -> impl Iterator<Item = &GridFrames> + Clone {
        self.density.iter().chain(self.emission.as_ref().map(|emission| &emission.grid))
    }

    pub fn linkable(&self) -> Linkable<'_> {
        Linkable { name: &self.name, asset: None }
    }
}

impl Scene {
    /// Looks at the grids that its volumes have in the shot's first frame, and warns of what will be left out of them.
    pub(in crate::scene) fn survey_volumes(&mut self, folder: &Folder) -> Result<(), String> {
        let count = self.volumes.len();
        ensure!(count <= MAX_VOLUMES, "it has {count} volumes, and the limit is {MAX_VOLUMES}");
        let time = self.time_of(self.frames[0]);
        let mut known: HashMap<GridSource, Survey> = HashMap::new();
        for volume in &mut self.volumes {
            let mut whole = Survey::default();
            for source in volume.grids().filter_map(|grid| grid.at(time)) {
                if !known.contains_key(source) {
                    let mut ignored = Ignored::default();
                    let in_volume = |cause| format!("the volume `{}`: {cause}", volume.name);
                    known.insert(source.clone(), source.survey(&mut ignored).map_err(in_volume)?);
                    ignored.report(Some(source.file.path()), &folder.loader.context.warnings);
                }
                whole.corners.extend(&known[source].corners);
                whole.has_velocities |= known[source].has_velocities;
            }
            volume.survey = whole;
        }
        Ok(())
    }

    /// The corners of its volumes' boxes in the shot's first frame.
    pub fn volume_corners(&self) -> impl Iterator<Item = DVec3> {
        let time = self.time_of(self.frames[0]);
        let placed =
            self.volumes.iter().filter_map(move |volume| Some((volume, volume.transform.within_life(time)?)));
        placed.flat_map(|(volume, to_world)| {
            volume.survey.corners.iter().map(move |&corner| to_world.transform_point3(corner))
        })
    }

    /// Names the volumes whose own motion is not blurred, though the shot is.
    pub fn warn_of_unblurred_volumes(&self, context: &Context) {
        let mut ignored = Ignored::default();
        for volume in
            self.volumes.iter().filter(|volume| volume.survey.has_velocities && self.settings.shutter > 0.0)
        {
            ignored.at_prim(&volume.name).leave_out("the blur of a volume's own velocities");
        }
        ignored.report(None, &context.warnings);
    }
}

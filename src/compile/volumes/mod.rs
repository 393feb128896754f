//! A scene's volumes as kernels see them. A grid is read when a frame first needs it, and freed once none does.

mod bricks;

pub use bricks::GridTables;

use super::CompiledScene;
use super::pose::Pose;
use crate::error::{Error, Result};
use crate::import::stage::blackbody_color;
use crate::import::vdb::GridSource;
use crate::layout::{self, BLACKBODY_FIRST_KELVINS, BLACKBODY_STEP_KELVINS};
use crate::scene::{GridFrames, Volume};
use bytemuck::Zeroable;
use glam::{DAffine3, Vec3};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

/// The grids of one frame.
#[derive(Clone, Default)]
pub struct FrameGrids(Arc<HashMap<GridSource, GridTables>>);

impl FrameGrids {
    pub fn bytes(&self) -> usize {
        self.0.values().map(GridTables::bytes).sum()
    }
}

/// The grids that were last asked for, which the next frame shares as far as it can.
#[derive(Clone, Default)]
pub(super) struct GridCache(Arc<Mutex<FrameGrids>>);

impl GridCache {
    pub fn last(&self) -> FrameGrids {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// One volume in a pose. Its record lacks the addresses of its two grids, of density and of emission.
pub struct PosedVolume {
    pub record: layout::Volume,
    pub grids: [GridTables; 2],
}

impl CompiledScene {
    /// Reads the grids of a frame that the last one did not have.
    pub fn grids_of(&self, frame: i32) -> Result<FrameGrids> {
        let time = self.scene.time_of(frame);
        let sources = self.scene.volumes.iter().flat_map(Volume::grids).filter_map(|grid| grid.at(time));
        let mut last = self.grids.0.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = sources.clone().filter_map(|source| Some((source.clone(), last.0.get(source)?.clone())));
        let mut grids: HashMap<GridSource, GridTables> = kept.collect();
        // The others are freed before any more are read.
        *last = FrameGrids(grids.clone().into());

        for source in sources {
            if !grids.contains_key(source) {
                let sparse = source.read().map_err(Error::from_reader)?;
                let tables =
                    bricks::compile(&sparse).map_err(|cause| Error::input(source.file.path(), cause))?;
                grids.insert(source.clone(), tables);
            }
        }
        *last = FrameGrids(grids.into());
        Ok(last.clone())
    }

    /// Returns `None` while the volume is hidden or has collapsed.
    fn posed_volume(&self, index: usize, pose: &Pose, grids: &FrameGrids) -> Option<PosedVolume> {
        let volume = &self.scene.volumes[index];
        let to_world = volume.transform.at(pose.moment)?;
        let from_camera = to_world.inverse() * DAffine3::from_translation(pose.origin);
        let tables_of = |frames: Option<&GridFrames>| {
            frames
                .and_then(|frames| grids.0.get(frames.at(pose.moment.frame_time)?))
                .cloned()
                .unwrap_or_default()
        };
        let grid = |tables: &GridTables, scale: f32| layout::Grid {
            size: tables.size.to_array(),
            scale,
            to_voxels: (tables.to_voxels * from_camera).into(),
            ..Zeroable::zeroed()
        };

        let emission = volume.emission.as_ref();
        let kelvins = emission.and_then(|emission| emission.kelvins);
        let grids = [tables_of(volume.density.as_ref()), tables_of(emission.map(|emission| &emission.grid))];
        let to_film = self.scene.settings.space.matrix_from_rec709();
        // A black body's colours are converted with the tint in them.
        let tint = emission.map_or(Vec3::ZERO, |emission| emission.color);
        let blackbody = |step: usize| {
            let kelvins = BLACKBODY_FIRST_KELVINS + step as u32 * BLACKBODY_STEP_KELVINS;
            to_film * (tint * blackbody_color(kelvins.into()).as_vec3())
        };
        let record = layout::Volume {
            density: grid(&grids[0], volume.density_scale),
            emission: grid(&grids[1], kelvins.unwrap_or(1.0)),
            albedo: to_film * volume.albedo,
            anisotropy: volume.anisotropy,
            emission_color: if kelvins.is_some() { Vec3::ONE } else { to_film * tint },
            is_blackbody: kelvins.is_some().into(),
            blackbody_colors: std::array::from_fn(blackbody),
            link_class: self.links.volume_class(index),
            unused: 0,
        };
        from_camera.is_finite().then_some(PosedVolume { record, grids })
    }

    /// The same pose with its volumes, which only sampling needs. `grids` must be those of its frame.
    pub fn with_volumes(&self, mut pose: Pose, grids: &FrameGrids) -> Pose {
        let indices = 0..self.scene.volumes.len();
        pose.0.volumes = indices.filter_map(|index| self.posed_volume(index, &pose, grids)).collect();
        pose
    }
}

//! Volumes as UsdVol describes them.

use crate::asset::AnimatedTransform;
use crate::import::vdb::GridSource;
use glam::Vec3;
use std::sync::Arc;

/// A volume on a stage, and where it is.
#[derive(Clone)]
pub struct StageVolume {
    pub path: Arc<str>,
    /// It is absent while the volume is invisible.
    pub transform: AnimatedTransform,
    /// The instances of a volume share these.
    pub fields: Arc<[Field]>,
    /// Its `displayColor`.
    pub color: Option<Vec3>,
    /// Its densities are for each of the stage's own units.
    pub meters_per_unit: f64,
}

/// One of a volume's grids.
pub struct Field {
    /// Its name on the volume, such as `density`.
    pub name: String,
    /// Its grid in each frame, or once for all frames. A frame may have none.
    pub frames: Arc<[Option<GridSource>]>,
}

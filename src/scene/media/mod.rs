//! What lies between a scene's surfaces: its atmosphere, and its volumes.

mod atmosphere;
mod stage_volumes;
mod volume;

pub use atmosphere::Atmosphere;
pub(super) use stage_volumes::from_stage;
pub use volume::{GridFrames, Volume};

use super::Scene;

impl Scene {
    /// Whether anything scatters or dims light between its surfaces.
    pub fn has_media(&self) -> bool {
        self.atmosphere.is_some() || !self.volumes.is_empty()
    }
}

//! What the view can show of a frame.

use crate::scene::{Pass, PassSet};
use serde::{Deserialize, Serialize};

/// The beauty, a pass, or a picture of how the scene is traced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Look {
    #[default]
    Beauty,
    Alpha,
    Cages,
    Levels,
    Error,
    #[serde(untagged)]
    Pass(Pass),
}

impl Look {
    pub fn all() -> Vec<Self> {
        let own = [Self::Beauty, Self::Alpha, Self::Cages, Self::Levels, Self::Error];
        own.into_iter().chain(Pass::ALL.map(Self::Pass)).collect()
    }

    /// The passes that the film needs for it.
    pub fn passes(self) -> PassSet {
        if let Self::Pass(pass) = self { PassSet::of(&[pass]) } else { PassSet::default() }
    }

    /// Whether it is made from one ray for each pixel, with no film.
    pub fn is_inspection(self) -> bool {
        matches!(self, Self::Cages | Self::Levels | Self::Error)
    }

    /// Whether a denoiser can change it.
    pub fn can_be_denoised(self) -> bool {
        matches!(self, Self::Beauty | Self::Alpha | Self::Pass(Pass::Splits | Pass::Lights | Pass::Shadow))
    }
}

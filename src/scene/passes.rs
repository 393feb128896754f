//! The passes that a frame may have beside its beauty, and the one table that describes them.

use crate::layout::{
    SUM_AERIAL, SUM_ALBEDO, SUM_GROUPS, SUM_MATTES, SUM_MOMENTS, SUM_NORMAL, SUM_SHADOW, SUM_SPLITS,
};
use serde::{Deserialize, Serialize};

/// A pass that `aov` can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Aov")]
pub enum Pass {
    Depth,
    Normal,
    Position,
    Albedo,
    Motion,
    Variance,
    Samples,
    Tet,
    Splits,
    Cryptomatte,
    Lights,
    Shadow,
    Aerial,
}

/// How a pixel of a pass is gathered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PassFilter {
    /// From all the pixel's samples, through the pixel filter. The film adds them up in this `layout::SUM_`.
    Samples(u32),
    /// From one ray through the pixel's centre, so that nothing is averaged across an edge.
    Centre,
}

/// How exactly a channel must be stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Precision {
    /// It may be rounded to halves, or compressed with loss.
    Color,
    /// It must keep every bit.
    Data,
}

/// One row of the table of passes.
pub struct PassInfo {
    pub pass: Pass,
    /// Its name in `aov`.
    pub name: &'static str,
    /// Its channels are each of the `components` of each of these layers. A layer may have no name.
    pub layers: &'static [&'static str],
    pub components: &'static [&'static str],
    pub filter: PassFilter,
    pub precision: Precision,
}

const RGB: &[&str] = &["R", "G", "B"];
const XYZ: &[&str] = &["X", "Y", "Z"];

/// The layers that `splits` also has in a scene with media, in the order of the layout's `VOLUME_` planes.
pub const VOLUME_SPLITS: [&str; 3] = ["volume_direct", "volume_indirect", "volume_emission"];
/// The one layer of `aerial`.
pub const AERIAL_LAYER: &str = "aerial";
/// What comes before a group's name in that of its layer.
pub const GROUP_PREFIX: &str = "light_";

/// The names of the channels of a layer of colours.
pub fn color_channels(layer: &str) -> [String; 3] {
    [0, 1, 2].map(|component| format!("{layer}.{}", RGB[component]))
}

/// Every pass, in the order of `Pass`.
const PASSES: [PassInfo; 13] = [
    PassInfo {
        pass: Pass::Depth,
        name: "depth",
        layers: &[""],
        components: &["Z"],
        filter: PassFilter::Centre,
        precision: Precision::Data,
    },
    PassInfo {
        pass: Pass::Normal,
        name: "normal",
        layers: &["N"],
        components: XYZ,
        filter: PassFilter::Samples(SUM_NORMAL),
        precision: Precision::Data,
    },
    PassInfo {
        pass: Pass::Position,
        name: "position",
        layers: &["P"],
        components: XYZ,
        filter: PassFilter::Centre,
        precision: Precision::Data,
    },
    PassInfo {
        pass: Pass::Albedo,
        name: "albedo",
        layers: &["albedo"],
        components: RGB,
        filter: PassFilter::Samples(SUM_ALBEDO),
        precision: Precision::Color,
    },
    PassInfo {
        pass: Pass::Motion,
        name: "motion",
        layers: &["forward", "backward"],
        components: &["u", "v"],
        filter: PassFilter::Centre,
        precision: Precision::Data,
    },
    PassInfo {
        pass: Pass::Variance,
        name: "variance",
        layers: &["variance"],
        components: RGB,
        filter: PassFilter::Samples(SUM_MOMENTS),
        precision: Precision::Data,
    },
    PassInfo {
        pass: Pass::Samples,
        name: "samples",
        layers: &[""],
        components: &["samples"],
        filter: PassFilter::Samples(SUM_MOMENTS),
        precision: Precision::Data,
    },
    PassInfo {
        pass: Pass::Tet,
        name: "tet",
        layers: &[""],
        components: &["tet"],
        filter: PassFilter::Centre,
        precision: Precision::Data,
    },
    PassInfo {
        pass: Pass::Splits,
        name: "splits",
        layers: &[
            "diffuse_direct",
            "diffuse_indirect",
            "specular_direct",
            "specular_indirect",
            "transmission_direct",
            "transmission_indirect",
            "emission",
            "background",
        ],
        components: RGB,
        filter: PassFilter::Samples(SUM_SPLITS),
        precision: Precision::Color,
    },
    PassInfo {
        pass: Pass::Cryptomatte,
        name: "cryptomatte",
        layers: &[
            "CryptoObject00",
            "CryptoObject01",
            "CryptoObject02",
            "CryptoAsset00",
            "CryptoAsset01",
            "CryptoAsset02",
            "CryptoMaterial00",
            "CryptoMaterial01",
            "CryptoMaterial02",
        ],
        components: &["r", "g", "b", "a"],
        filter: PassFilter::Samples(SUM_MATTES),
        precision: Precision::Data,
    },
    // Its layers are the scene's groups.
    PassInfo {
        pass: Pass::Lights,
        name: "lights",
        layers: &[],
        components: RGB,
        filter: PassFilter::Samples(SUM_GROUPS),
        precision: Precision::Color,
    },
    PassInfo {
        pass: Pass::Shadow,
        name: "shadow",
        layers: &["shadow"],
        components: &["R", "G", "B", "A"],
        filter: PassFilter::Samples(SUM_SHADOW),
        precision: Precision::Color,
    },
    PassInfo {
        pass: Pass::Aerial,
        name: "aerial",
        layers: &[AERIAL_LAYER],
        components: RGB,
        filter: PassFilter::Samples(SUM_AERIAL),
        precision: Precision::Color,
    },
];

impl Pass {
    pub const ALL: [Self; PASSES.len()] = {
        let mut all = [Self::Depth; PASSES.len()];
        let mut row = 0;
        while row < all.len() {
            assert!(PASSES[row].pass as usize == row, "the table must be in the order of `Pass`");
            all[row] = PASSES[row].pass;
            row += 1;
        }
        all
    };

    pub fn info(self) -> &'static PassInfo {
        &PASSES[self as usize]
    }
}

impl PassInfo {
    pub fn channel_count(&self) -> usize {
        self.layers.len() * self.components.len()
    }

    /// The names of its channels in an EXR, layer after layer.
    pub fn channel_names(&self) -> impl Iterator<Item = String> {
        self.layers.iter().flat_map(|layer| {
            let dot = if layer.is_empty() { "" } else { "." };
            self.components.iter().map(move |component| format!("{layer}{dot}{component}"))
        })
    }
}

/// The passes that a render is asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PassSet(u32);

impl PassSet {
    pub fn of(passes: &[Pass]) -> Self {
        Self(passes.iter().fold(0, |bits, &pass| bits | 1 << pass as u32))
    }

    pub fn with(self, passes: &[Pass]) -> Self {
        Self(self.0 | Self::of(passes).0)
    }

    pub fn has(self, pass: Pass) -> bool {
        self.0 & 1 << pass as u32 != 0
    }

    /// Their rows in the table.
    pub fn iter(self) -> impl Iterator<Item = &'static PassInfo> {
        PASSES.iter().filter(move |info| self.has(info.pass))
    }

    /// Whether lossy compression would damage any of them.
    pub fn has_data(self) -> bool {
        self.iter().any(|info| info.precision == Precision::Data)
    }
}

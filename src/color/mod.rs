//! Linear colour spaces, and the matrices between them. `encoding` has the spaces that textures come in.

mod encoding;

pub use encoding::{Curve, Encoding, OcioSpace, standard_space};

use glam::{DMat3, DVec3, Mat3};
use serde::{Deserialize, Serialize};

const REC709: Primaries = Primaries([[0.64, 0.33], [0.3, 0.6], [0.15, 0.06], [0.3127, 0.329]]);
const ACESCG: Primaries = Primaries([[0.713, 0.293], [0.165, 0.83], [0.128, 0.044], [0.32168, 0.33767]]);

/// From CIE XYZ to the cone responses of the Bradford chromatic adaptation transform.
const XYZ_TO_CONES: DMat3 = DMat3::from_cols(
    DVec3::new(0.8951, -0.7502, 0.0389),
    DVec3::new(0.2664, 1.7135, -0.0685),
    DVec3::new(-0.1614, 0.0367, 1.0296),
);

/// A linear colour space, for the light that is rendered or for an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Space")]
pub enum ColorSpace {
    /// Linear Rec.709, which has the primaries of sRGB.
    #[default]
    Rec709,
    /// ACEScg, which has the AP1 primaries.
    Acescg,
}

impl ColorSpace {
    pub fn primaries(self) -> Primaries {
        match self {
            Self::Rec709 => REC709,
            Self::Acescg => ACESCG,
        }
    }

    /// The matrix to this space from linear Rec.709, which shots and models are written in.
    pub fn matrix_from_rec709(self) -> Mat3 {
        REC709.to(self.primaries())
    }
}

/// The CIE xy chromaticities of a colour space's red, green, blue and white, in that order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Primaries(pub [[f32; 2]; 4]);

impl Primaries {
    /// The matrix from RGB in these primaries to RGB in others. It adapts the white point, so white stays white.
    pub fn to(self, other: Self) -> Mat3 {
        if self == other {
            return Mat3::IDENTITY;
        }
        (other.rgb_to_cones().inverse() * self.rgb_to_cones()).as_mat3()
    }

    /// The matrix from RGB to Bradford's cone responses, scaled so that white gives ones.
    fn rgb_to_cones(self) -> DMat3 {
        let [red, green, blue, white] = self.0.map(cone_response);
        let unscaled = DMat3::from_cols(red, green, blue);
        // A chromaticity has no brightness, so each primary is scaled until the three add up to the white.
        let primary_scales = unscaled.inverse() * white;
        DMat3::from_diagonal(white.recip()) * unscaled * DMat3::from_diagonal(primary_scales)
    }
}

fn cone_response([x, y]: [f32; 2]) -> DVec3 {
    let z = 1.0 - x - y;
    XYZ_TO_CONES * DVec3::new(x.into(), y.into(), z.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rec709_goes_to_acescg_as_in_opencolorio() {
        let config = ocio::Config::create_from_builtin_config("cg-config-latest").unwrap();
        let processor = config.get_processor("lin_rec709", "ACEScg").unwrap().default_cpu_processor();
        for color in glam::Vec3::AXES {
            let mut expected = color.to_array();
            processor.apply_rgb(&mut expected);
            assert!((ColorSpace::Acescg.matrix_from_rec709() * color).abs_diff_eq(expected.into(), 1e-5));
        }
    }
}

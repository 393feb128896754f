//! Linear colour spaces, and the matrices between them.

use glam::{DMat3, DVec3, Mat3};

/// The chromaticities of red, green, blue and white.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Primaries(pub [[f32; 2]; 4]);

/// What light is multiplied and summed in, and what an EXR holds.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Space {
    #[default]
    Rec709,
    Acescg,
}

impl Space {
    pub fn primaries(self) -> Primaries {
        Primaries(match self {
            Self::Rec709 => [[0.64, 0.33], [0.3, 0.6], [0.15, 0.06], [0.3127, 0.329]],
            Self::Acescg => [[0.713, 0.293], [0.165, 0.83], [0.128, 0.044], [0.32168, 0.33767]],
        })
    }

    /// From linear Rec.709, which shots and models are written in.
    pub fn matrix(self) -> Mat3 {
        Self::Rec709.primaries().to(self.primaries())
    }
}

impl Primaries {
    /// To Bradford's cone responses, scaled so that white gives ones.
    fn to_cones(self) -> DMat3 {
        let bradford = [[0.8951, -0.7502, 0.0389], [0.2664, 1.7135, -0.0685], [-0.1614, 0.0367, 1.0296]];
        let [red, green, blue, white] = self.0.map(|[x, y]| {
            DMat3::from_cols_array_2d(&bradford) * DVec3::new(x.into(), y.into(), f64::from(1.0 - x - y))
        });
        let unscaled = DMat3::from_cols(red, green, blue);
        DMat3::from_diagonal(white.recip()) * unscaled * DMat3::from_diagonal(unscaled.inverse() * white)
    }

    /// White stays white.
    pub fn to(self, other: Self) -> Mat3 {
        if self == other { Mat3::IDENTITY } else { (other.to_cones().inverse() * self.to_cones()).as_mat3() }
    }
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
            assert!((Space::Acescg.matrix() * color).abs_diff_eq(expected.into(), 1e-5));
        }
    }
}

//! glTF's iridescence, dispersion and anisotropy as OpenPBR's inputs. MaterialX's `gltf_pbr` has them too.

use crate::asset::{Input, Math, Operation, Pattern};

/// glTF's dispersion is this, over the Abbe number.
const UNIT_DISPERSION: f32 = 20.0;
const NANOMETRES_IN_MICROMETRE: f32 = 1000.0;

pub struct GltfLayers {
    pub iridescence: Pattern,
    pub iridescence_ior: Pattern,
    pub iridescence_nanometres: Pattern,
    pub dispersion: Pattern,
    pub roughness: Pattern,
    pub anisotropy_strength: Pattern,
    /// In radians, anticlockwise from `tangent`.
    pub anisotropy_rotation: Pattern,
    /// In tangent space.
    pub tangent: Pattern,
}

impl GltfLayers {
    /// The inputs of the layers that it has. Anisotropy changes the roughness too.
    pub fn inputs(self) -> Vec<(Input, Pattern)> {
        let zero = Pattern::from(0.0);
        let mut inputs = Vec::new();
        if self.iridescence != zero {
            inputs.extend([
                (Input::ThinFilm, self.iridescence),
                (Input::ThinFilmIor, self.iridescence_ior),
                (Input::ThinFilmThickness, self.iridescence_nanometres / NANOMETRES_IN_MICROMETRE),
            ]);
        }
        if self.dispersion != zero {
            inputs.push((Input::Dispersion, self.dispersion / UNIT_DISPERSION));
        }
        if self.anisotropy_strength != zero {
            // glTF widens the slopes along the tangent, and leaves them across it.
            let across = &self.roughness * &self.roughness;
            let along = across.mix(1.0, &self.anisotropy_strength * &self.anisotropy_strength);
            let mean_square = (&along * &along + &across * &across) * 0.5;
            let degrees = self.anisotropy_rotation * 1.0_f32.to_degrees();
            let turn = [self.tangent, 1.0.into(), degrees, 0.0.into()];
            inputs.extend([
                (Input::Roughness, mean_square.apply(Math::Sqrt).apply(Math::Sqrt)),
                (Input::Anisotropy, 1.0 - across / along),
                (Input::Tangent, Pattern::new(Operation::Transform2d, turn)),
            ]);
        }
        // glTF's coat never darkens what is under it.
        if !inputs.is_empty() {
            inputs.push((Input::CoatDarkening, zero));
        }
        inputs
    }
}

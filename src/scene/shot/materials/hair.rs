//! The keys that make a material hair.

use crate::asset::hair::{HAIR_IOR, Hair};
use crate::asset::{Input, Material};
use crate::error::ensure;
use crate::scene::shot::keys::{self, Share};
use glam::Vec3;

/// The greatest tilt of the cuticle, in degrees. The TRT lobe turns by four times that.
const GREATEST_CUTICLE_ANGLE: f64 = 20.0;

/// Makes the material hair if the keys ask for that, and gives it the values that they have.
pub fn change(material: &mut Material, keys: &keys::Material) -> Result<(), String> {
    let Some(hair) = &keys.hair else { return Ok(()) };
    if !material.is_hair() {
        material.patterns.extend(Material::hair("", Vec3::ONE, Hair::default()).patterns);
        material.ior = HAIR_IOR;
    }
    if let Some(Share(melanin)) = hair.melanin {
        // The pigment takes the place of the colour that the material had.
        material.base_color = Vec3::ONE.extend(material.base_color.w);
        material.disconnect(Input::HairAbsorption);
        material.connect(Input::HairMelanin, (melanin as f32).into());
    }
    if let Some(Share(redness)) = hair.redness {
        material.connect(Input::HairRedness, (redness as f32).into());
    }
    if let Some(Share(roughness)) = hair.roughness {
        material.set_hair_roughness(roughness as f32);
    }
    if let Some(Share(roughness)) = hair.azimuthal_roughness {
        material.set_hair_azimuthal_roughness(roughness as f32);
    }
    if let Some(degrees) = hair.cuticle_angle {
        ensure!(
            degrees.0.abs() <= GREATEST_CUTICLE_ANGLE,
            "`hair.cuticle_angle` must be within {GREATEST_CUTICLE_ANGLE} degrees of zero"
        );
        material.connect(Input::HairCuticleAngle, (degrees.0.to_radians() as f32).into());
    }
    if let Some(ior) = hair.ior {
        ensure!(ior.0 >= 1.0, "`hair.ior` must be at least 1");
        material.connect(Input::Ior, (ior.0 as f32).into());
    }
    Ok(())
}

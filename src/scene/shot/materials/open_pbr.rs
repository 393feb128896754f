//! The keys for the inputs that OpenPBR has beyond glTF's.

use crate::asset::{Input, Material, Pattern};
use crate::error::ensure;
use crate::scene::shot::keys::{self, Color, Positive, Share};
use glam::{Vec2, Vec3, Vec4};

/// Gives the material each such input that the keys have. A value replaces all that its input had.
pub fn change(material: &mut Material, keys: &keys::Material) -> Result<(), String> {
    let share = |given: Option<Share>| given.map(|share| Vec3::splat(share.0 as f32));
    let positive = |given: Option<Positive>| given.map(|number| Vec3::splat(number.0 as f32));
    let color = |given: Option<Color>| given.map(Vec3::from);
    let mean_cosine = keys.subsurface_anisotropy.map(|number| number.0 as f32);
    ensure!(
        mean_cosine.is_none_or(|cosine| cosine.abs() <= 1.0),
        "`subsurface_anisotropy` must be from -1 to 1"
    );
    ensure!(keys.thin_film_ior.is_none_or(|ior| ior.0 >= 1.0), "`thin_film_ior` must be at least 1");
    let tangent =
        keys.anisotropy_rotation.map(|degrees| Vec2::from_angle(degrees.0.to_radians() as f32).extend(0.0));

    // A subsurface that is new is that of a solid, unless `thin` says otherwise.
    let has_subsurface = material.pattern(Input::Subsurface).is_some();
    if keys.subsurface.is_some() && !has_subsurface && keys.thin.is_none() && material.transmission == 0.0 {
        material.solid = true;
    }

    let values = [
        (Input::DiffuseRoughness, share(keys.diffuse_roughness)),
        (Input::Anisotropy, share(keys.anisotropy)),
        (Input::Tangent, tangent),
        (Input::Dispersion, positive(keys.abbe_number).map(Vec3::recip)),
        (Input::Subsurface, share(keys.subsurface)),
        (Input::SubsurfaceColor, color(keys.subsurface_color)),
        (Input::SubsurfaceRadius, color(keys.subsurface_radius)),
        (Input::SubsurfaceAnisotropy, mean_cosine.map(Vec3::splat)),
        (Input::CoatColor, color(keys.clearcoat_color)),
        (Input::CoatDarkening, share(keys.clearcoat_darkening)),
        (Input::Fuzz, share(keys.fuzz)),
        (Input::FuzzColor, color(keys.fuzz_color)),
        (Input::FuzzRoughness, share(keys.fuzz_roughness)),
        (Input::ThinFilm, share(keys.thin_film)),
        (Input::ThinFilmThickness, positive(keys.thin_film_thickness)),
        (Input::ThinFilmIor, positive(keys.thin_film_ior)),
    ];
    for (input, value) in values {
        if let Some(value) = value {
            material.connect(input, Pattern::from(Vec4::from((value, 1.0))));
        }
    }
    Ok(())
}

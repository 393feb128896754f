//! A physical sun and sky. The sky is Hosek and Wilkie's (2012). The sun is dimmed by Rayleigh and aerosol
//! scattering as in Preetham, Shirley and Smits, "A Practical Analytic Model for Daylight" (1999).

use super::{Light, Mount};
use crate::asset::{Emitter, LightKind};
use crate::error::ensure;
use crate::import::EnvironmentMap;
use crate::scene::shot::keys::Daylight;
use glam::{DVec3, Vec3};
use hw_skymodel::rgb::{Channel, SkyParams, SkyState};
use std::f32::consts::{PI, TAU};

pub const SUN_DEGREES: f64 = 0.53;
/// An irradiance of one, in lux. A white card in the noon sun is then a little over one.
const UNIT_LUX: f32 = 25_000.0;
const LUMENS_PER_WATT: f32 = 683.0;
/// Above the air.
const SUN_LUX: f32 = 128_000.0;
const SUN_COLOR: Vec3 = Vec3::new(1.05, 0.99, 0.96);
/// Red, green and blue, in micrometres.
const WAVELENGTHS: Vec3 = Vec3::new(0.61, 0.55, 0.465);
const ROWS: usize = 256;

fn sun_irradiance(elevation: f32, turbidity: f32) -> Vec3 {
    let air_mass = (elevation.sin() + 0.15 * (elevation.to_degrees() + 3.885).powf(-1.253)).recip();
    let depth = 0.008735 * WAVELENGTHS.powf(-4.08) + (0.04608 * turbidity - 0.04586) * WAVELENGTHS.powf(-1.3);
    SUN_COLOR * (-depth * air_mass).exp() * (SUN_LUX / UNIT_LUX)
}

/// `color` multiplies the sun. The image is left for the sky's own colour to multiply.
pub fn bake(source: Daylight, color: Vec3) -> Result<(EnvironmentMap, Light), String> {
    let turbidity = source.turbidity.map_or(3.0, |turbidity| turbidity.0 as f32);
    ensure!((0.0..=90.0).contains(&source.elevation.0), "the sun's `elevation` must be 0 to 90 degrees");
    ensure!((1.0..=10.0).contains(&turbidity), "`turbidity` must be 1 to 10");
    let (elevation, ground) =
        (source.elevation.0.to_radians() as f32, source.ground.map_or(0.2, |albedo| albedo.0 as f32));
    let state = SkyState::new(&SkyParams { elevation, turbidity, albedo: [ground; 3] })
        .map_err(|cause| cause.to_string())?;
    let towards = |zenith: f32, azimuth: f32| {
        Vec3::new(zenith.sin() * azimuth.sin(), zenith.cos(), -zenith.sin() * azimuth.cos())
    };
    let to_sun = towards(
        PI / 2.0 - elevation,
        source.azimuth.map_or(0.0, |degrees| (degrees.0 % 360.0).to_radians() as f32),
    );

    let (sun, step) = (sun_irradiance(elevation, turbidity), PI / ROWS as f32);
    let (mut texels, mut on_ground) = (Vec::new(), sun * to_sun.y);
    for (row, column) in (0..ROWS / 2).flat_map(|row| (0..2 * ROWS).map(move |column| (row, column))) {
        let zenith = (row as f32 + 0.5) * step;
        let from_sun = towards(zenith, (column as f32 + 0.5) * step - TAU / 2.0).angle_between(to_sun);
        let radiance =
            [Channel::R, Channel::G, Channel::B].map(|channel| state.radiance(zenith, from_sun, channel));
        let radiance = Vec3::from_array(radiance).max(Vec3::ZERO) * (LUMENS_PER_WATT / UNIT_LUX);
        on_ground += radiance * (zenith.cos() * zenith.sin() * step * step);
        texels.push(radiance);
    }
    texels.resize(2 * ROWS * ROWS, on_ground * (ground / PI));
    let kind = LightKind::Sun { radius: (SUN_DEGREES / 2.0).to_radians() as f32 };
    let mount = Mount::Fixed(Mount::facing(DVec3::ZERO, -to_sun.as_dvec3(), DVec3::Y));
    Ok((
        EnvironmentMap { width: 2 * ROWS, texels },
        Light {
            mount,
            emitter: Emitter { kind, power: sun * color, range: None },
            visible: true,
            gain: None,
        },
    ))
}

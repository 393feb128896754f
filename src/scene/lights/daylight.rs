//! A physical sun and sky.
//!
//! The sky is Hosek and Wilkie's (2012). The sun is dimmed by Rayleigh and aerosol scattering as in Preetham, Shirley
//! and Smits, "A Practical Analytic Model for Daylight" (1999).

use super::Light;
use crate::asset::{Emitter, LightKind};
use crate::error::ensure;
use crate::import::EnvironmentMap;
use crate::scene::Mount;
use crate::scene::shot::keys::Daylight;
use glam::{DVec3, Vec3};
use hw_skymodel::rgb::{Channel, SkyParams, SkyState};
use std::f32::consts::{FRAC_PI_2, PI};

/// The width of the real sun's disc.
pub const SUN_DIAMETER_DEGREES: f64 = 0.53;
/// The sun's illuminance and colour above the atmosphere.
const SUN_LUX: f32 = 128_000.0;
const SUN_COLOR: Vec3 = Vec3::new(1.05, 0.99, 0.96);

/// The lux that an irradiance of one stands for. A white card in the noon sun is then a little over one.
const LUX_PER_UNIT: f32 = 25_000.0;
const LUMENS_PER_WATT: f32 = 683.0;
/// The wavelengths that stand for red, green and blue, in micrometres.
const WAVELENGTHS: Vec3 = Vec3::new(0.61, 0.55, 0.465);

const DEFAULT_TURBIDITY: f32 = 3.0;
const DEFAULT_GROUND_ALBEDO: f32 = 0.2;

/// The size of the latitude-longitude image that the sky is baked into.
const MAP_HEIGHT: usize = 256;
const MAP_WIDTH: usize = 2 * MAP_HEIGHT;

/// Daylight, as a light and an image of everything but the sun's disc.
pub struct SunAndSky {
    pub sun: Light,
    pub sky: EnvironmentMap,
    pub turbidity: f32,
}

/// One constituent of the air.
#[derive(Clone, Copy)]
pub struct AirLayer {
    /// For each metre at the ground.
    pub extinction: Vec3,
    /// The metres over which that falls by a factor of e.
    pub height: f64,
}

/// The optical depths straight overhead, of the air's molecules and of its aerosols. The constants are Preetham's.
fn zenith_depths(turbidity: f32) -> [Vec3; 2] {
    [0.008735 * WAVELENGTHS.powf(-4.08), (0.04608 * turbidity - 0.04586) * WAVELENGTHS.powf(-1.3)]
}

/// The molecules and the aerosols that dim this daylight's sun, each `factor` times as dense.
pub fn air_layers(turbidity: f32, factor: f32) -> [AirLayer; 2] {
    /// Their scale heights, as in Bruneton and Neyret, "Precomputed Atmospheric Scattering" (2008).
    const HEIGHTS: [f32; 2] = [8000.0, 1200.0];
    let depths = zenith_depths(turbidity);
    [0, 1].map(|layer| AirLayer {
        extinction: depths[layer] * factor / HEIGHTS[layer],
        height: HEIGHTS[layer].into(),
    })
}

/// `color` multiplies the sun. The image is left for the environment's own colour to multiply.
pub fn bake(keys: &Daylight, color: Vec3) -> Result<SunAndSky, String> {
    let turbidity = keys.turbidity.map_or(DEFAULT_TURBIDITY, |turbidity| turbidity.0 as f32);
    ensure!((0.0..=90.0).contains(&keys.elevation.0), "the sun's `elevation` must be 0 to 90 degrees");
    ensure!((1.0..=10.0).contains(&turbidity), "`turbidity` must be 1 to 10");
    let elevation = keys.elevation.0.to_radians() as f32;
    let azimuth = keys.azimuth.map_or(0.0, |degrees| (degrees.0 % 360.0).to_radians() as f32);
    let ground_albedo = keys.ground.map_or(DEFAULT_GROUND_ALBEDO, |albedo| albedo.0 as f32);

    let to_sun = direction(FRAC_PI_2 - elevation, azimuth);
    let sun_irradiance = sun_irradiance(elevation, turbidity);
    let sky_model = SkyState::new(&SkyParams { elevation, turbidity, albedo: [ground_albedo; 3] })
        .map_err(|cause| cause.to_string())?;
    let sky = bake_sky(&sky_model, to_sun, sun_irradiance, ground_albedo);

    let mount = Mount::Fixed(Mount::facing(DVec3::ZERO, -to_sun.as_dvec3(), DVec3::Y));
    let kind = LightKind::Sun { radius: (SUN_DIAMETER_DEGREES / 2.0).to_radians() as f32 };
    let emitter = Emitter { kind, power: sun_irradiance * color, range: None };
    Ok(SunAndSky { sun: Light { visible: true, ..Light::new(mount, emitter) }, sky, turbidity })
}

/// The unit vector at an angle from +Y, and at a bearing from -Z towards +X. Both are in radians.
fn direction(zenith: f32, azimuth: f32) -> Vec3 {
    Vec3::new(zenith.sin() * azimuth.sin(), zenith.cos(), -zenith.sin() * azimuth.cos())
}

/// The irradiance that reaches a surface which faces the sun. The formulas and their constants are Preetham's.
fn sun_irradiance(elevation: f32, turbidity: f32) -> Vec3 {
    // The air that the light crosses, relative to that straight overhead.
    let air_mass = (elevation.sin() + 0.15 * (elevation.to_degrees() + 3.885).powf(-1.253)).recip();

    let [rayleigh_depth, aerosol_depth] = zenith_depths(turbidity);
    let transmittance = (-(rayleigh_depth + aerosol_depth) * air_mass).exp();
    SUN_COLOR * transmittance * (SUN_LUX / LUX_PER_UNIT)
}

/// An image with the sky in its upper half, and in its lower half diffuse ground that the sun and the sky light.
fn bake_sky(sky_model: &SkyState, to_sun: Vec3, sun_irradiance: Vec3, ground_albedo: f32) -> EnvironmentMap {
    let texel_angle = PI / MAP_HEIGHT as f32;
    let mut texels = Vec::with_capacity(MAP_WIDTH * MAP_HEIGHT);
    let mut ground_irradiance = sun_irradiance * to_sun.y;
    for row in 0..MAP_HEIGHT / 2 {
        let zenith = (row as f32 + 0.5) * texel_angle;
        let projected_solid_angle = zenith.cos() * zenith.sin() * texel_angle * texel_angle;
        for column in 0..MAP_WIDTH {
            let azimuth = (column as f32 + 0.5) * texel_angle - PI;
            let angle_to_sun = direction(zenith, azimuth).angle_between(to_sun);
            let radiance = sky_radiance(sky_model, zenith, angle_to_sun);
            ground_irradiance += radiance * projected_solid_angle;
            texels.push(radiance);
        }
    }

    let ground_radiance = ground_irradiance * (ground_albedo / PI);
    texels.resize(MAP_WIDTH * MAP_HEIGHT, ground_radiance);
    EnvironmentMap { width: MAP_WIDTH, texels }
}

/// The model's radiance, converted from watts to the shot's units.
fn sky_radiance(sky_model: &SkyState, zenith: f32, angle_to_sun: f32) -> Vec3 {
    let channels = [Channel::R, Channel::G, Channel::B];
    let radiance =
        Vec3::from_array(channels.map(|channel| sky_model.radiance(zenith, angle_to_sun, channel)));
    radiance.max(Vec3::ZERO) * (LUMENS_PER_WATT / LUX_PER_UNIT)
}

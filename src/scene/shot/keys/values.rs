//! The numbers, vectors and colours that keys of every table take.

use crate::error::ensure;
use glam::{DVec3, Vec3};
use schemars::JsonSchema;
use serde::Deserialize;

/// Declares a number that must be in a range. An error says that `$expected` was expected.
macro_rules! checked_number {
    ($(#[$doc:meta])* $name:ident, $min:expr, $max:expr, $expected:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
        #[serde(try_from = "f64")]
        #[schemars(extend("minimum" = $min, "maximum" = $max))]
        pub struct $name(pub f64);

        impl TryFrom<f64> for $name {
            type Error = String;

            fn try_from(value: f64) -> Result<Self, String> {
                ensure!(($min..=$max).contains(&value), "expected {}", $expected);
                Ok(Self(value))
            }
        }
    };
}

checked_number! {
    /// A number of either sign.
    Number, -1e15, 1e15, "a number within ±1e15"
}
checked_number! {
    /// A number that is not negative.
    Amount, 0.0, 1e15, "a number from 0 to 1e15"
}
checked_number! {
    /// A number above 0.
    Positive, 1e-15, 1e15, "a number from 1e-15 to 1e15"
}
checked_number! {
    /// A number from 0 to 1.
    Share, 0.0, 1.0, "a number from 0 to 1"
}
checked_number! {
    /// An angle from 1 to 360 degrees.
    Sweep, 1.0, 360.0, "an angle from 1 to 360 degrees"
}
checked_number! {
    /// An angle from 0 to under 180 degrees.
    Angle, 0.0, 180_f64.next_down(), "an angle from 0 to under 180 degrees"
}
checked_number! {
    /// A number from 0.001 to 1000.
    Factor, 1e-3, 1e3, "a number from 0.001 to 1000"
}
checked_number! {
    /// A speed from 0 to 200 metres a second.
    WindSpeed, 0.0, 200.0, "a speed from 0 to 200 metres a second"
}
checked_number! {
    /// A damping ratio from 0.02 to 0.95.
    Damping, 0.02, 0.95, "a damping ratio from 0.02 to 0.95"
}
checked_number! {
    /// A mean cosine from −0.99 to 0.99.
    Anisotropy, -0.99, 0.99, "a number from -0.99 to 0.99"
}

/// Three numbers, `[x, y, z]`.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub struct Triple([Number; 3]);

impl From<Triple> for DVec3 {
    fn from(Triple(numbers): Triple) -> Self {
        Self::from_array(numbers.map(|Number(value)| value))
    }
}

/// A colour in linear Rec.709, `[r, g, b]`.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub struct Color([Amount; 3]);

impl From<Color> for Vec3 {
    fn from(Color(channels): Color) -> Self {
        Self::from_array(channels.map(|Amount(value)| value as f32))
    }
}

impl Color {
    /// The product of a colour and an intensity, which are white and 1 if they are left out.
    pub fn with_intensity(color: Option<Self>, intensity: Option<Amount>) -> Vec3 {
        color.map_or(Vec3::ONE, Vec3::from) * intensity.map_or(1.0, |Amount(value)| value as f32)
    }
}

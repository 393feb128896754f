//! The operations that USD and Alembic stack to make a transform. Each is interpolated by itself.

use super::{MAX_MAGNITUDE, TimeSamples};
use crate::asset::{AnimatedTransform, Moment, Motion};
use crate::error::ensure;
use glam::{DAffine3, DMat4, DQuat, DVec3, DVec4, FloatExt};

/// A kind of transform operation, whose value is a list of numbers. Angles are in degrees, and axes count from X.
#[derive(Clone, Copy)]
pub enum XformOp {
    Translate,
    TranslateAlong(usize),
    Scale,
    ScaleAlong(usize),
    RotateAbout(usize),
    /// Euler angles, which are listed for X, Y and Z and applied in the order of these axes.
    RotateEuler([usize; 3]),
    /// An axis, and then the angle about it.
    RotateAxisAngle,
    /// A quaternion, with W first.
    Orient,
    /// The rows of a 4×4 matrix that multiplies row vectors from the right.
    Matrix,
}

/// An operation whose value varies with time. Each value has as many numbers as its kind needs.
pub struct SampledOp {
    kind: XformOp,
    samples: TimeSamples<Option<Vec<f64>>>,
}

impl SampledOp {
    pub fn kind(&self) -> XformOp {
        self.kind
    }

    /// A blocked sample is `None`.
    pub fn samples(&self) -> &TimeSamples<Option<Vec<f64>>> {
        &self.samples
    }
}

impl Motion for SampledOp {
    fn at(&self, moment: Moment) -> Option<DAffine3> {
        Some(self.kind.evaluate(&self.samples, moment.time))
    }
}

impl XformOp {
    /// How many numbers its value has.
    pub fn component_count(self) -> usize {
        match self {
            Self::TranslateAlong(_) | Self::ScaleAlong(_) | Self::RotateAbout(_) => 1,
            Self::Translate | Self::Scale | Self::RotateEuler(_) => 3,
            Self::RotateAxisAngle | Self::Orient => 4,
            Self::Matrix => 16,
        }
    }

    /// The operation's transform over time, given the samples of its value. It is the identity where it has none.
    pub fn transform(self, samples: TimeSamples<Option<Vec<f64>>>) -> Result<AnimatedTransform, String> {
        for value in samples.values.iter().flatten() {
            self.check(value)?;
        }
        Ok(if samples.is_time_varying() {
            AnimatedTransform::of(SampledOp { kind: self, samples })
        } else {
            AnimatedTransform::Fixed(self.evaluate(&samples, 0.0))
        })
    }

    fn check(self, value: &[f64]) -> Result<(), String> {
        let needed = self.component_count();
        ensure!(value.len() == needed, "a transform has {} numbers where {needed} are needed", value.len());
        ensure!(
            value.iter().all(|number| number.abs() <= MAX_MAGNITUDE),
            "a transform is not made of numbers within ±{MAX_MAGNITUDE:e}"
        );
        Ok(())
    }

    /// Interpolates a quaternion spherically, and any other value component by component.
    fn evaluate(self, samples: &TimeSamples<Option<Vec<f64>>>, time: f64) -> DAffine3 {
        let bracket = samples.bracket(time);
        let Some(lower) = &samples.values[bracket.lower] else { return DAffine3::IDENTITY };
        let upper = samples.values[bracket.upper].as_ref().unwrap_or(lower);
        let component = |index: usize| lower[index].lerp(upper[index], bracket.weight);
        let vector = || DVec3::new(component(0), component(1), component(2));

        match self {
            Self::Translate => DAffine3::from_translation(vector()),
            Self::TranslateAlong(axis) => DAffine3::from_translation(DVec3::AXES[axis] * component(0)),
            Self::Scale => DAffine3::from_scale(vector()),
            Self::ScaleAlong(axis) => {
                DAffine3::from_scale(DVec3::ONE + DVec3::AXES[axis] * (component(0) - 1.0))
            }
            Self::RotateAbout(axis) => rotation(DVec3::AXES[axis], component(0)),
            Self::RotateEuler(order) => {
                let mut product = DAffine3::IDENTITY;
                for axis in order {
                    product = rotation(DVec3::AXES[axis], component(axis)) * product;
                }
                product
            }
            Self::RotateAxisAngle => match vector().try_normalize() {
                Some(axis) => rotation(axis, component(3)),
                None => DAffine3::IDENTITY,
            },
            Self::Orient => DAffine3::from_quat(unit_quat(lower).slerp(unit_quat(upper), bracket.weight)),
            Self::Matrix => DAffine3::from_mat4(DMat4::from_cols_array(&std::array::from_fn(component))),
        }
    }
}

fn rotation(axis: DVec3, degrees: f64) -> DAffine3 {
    DAffine3::from_axis_angle(axis, degrees.to_radians())
}

/// The rotation that the value of an `Orient` stands for.
pub fn unit_quat(wxyz: &[f64]) -> DQuat {
    DQuat::from_vec4(DVec4::new(wxyz[1], wxyz[2], wxyz[3], wxyz[0]).normalize_or(DVec4::W))
}

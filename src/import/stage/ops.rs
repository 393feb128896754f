//! Transforms as stacks of operations, each of which is interpolated by itself.

use super::Samples;
use crate::asset::AnimatedTransform;
use crate::error::ensure;
use glam::{DAffine3, DMat4, DQuat, DVec3, DVec4, FloatExt};

/// Angles are in degrees.
#[derive(Clone, Copy)]
pub enum Op {
    Translate,
    TranslateAlong(usize),
    Scale,
    ScaleAlong(usize),
    RotateAbout(usize),
    /// Its numbers are for X, Y and Z, and it turns about these axes in turn.
    Euler([usize; 3]),
    AxisAngle,
    /// W comes first.
    Orient,
    /// Rows, which multiply from the right.
    Matrix,
}

impl Op {
    pub fn numbers(self) -> usize {
        match self {
            Self::TranslateAlong(_) | Self::ScaleAlong(_) | Self::RotateAbout(_) => 1,
            Self::Translate | Self::Scale | Self::Euler(_) => 3,
            Self::AxisAngle | Self::Orient => 4,
            Self::Matrix => 16,
        }
    }

    fn between(self, [from, to]: [&[f64]; 2], share: f64) -> DAffine3 {
        let number = |place: usize| from[place].lerp(to[place], share);
        let vector = || DVec3::from_array([0, 1, 2].map(number));
        let about = |axis: DVec3, degrees: f64| DAffine3::from_axis_angle(axis, degrees.to_radians());
        let turn =
            |own: &[f64]| DQuat::from_vec4(DVec4::new(own[1], own[2], own[3], own[0]).normalize_or(DVec4::W));
        match self {
            Self::Translate => DAffine3::from_translation(vector()),
            Self::TranslateAlong(axis) => DAffine3::from_translation(DVec3::AXES[axis] * number(0)),
            Self::Scale => DAffine3::from_scale(vector()),
            Self::ScaleAlong(axis) => {
                DAffine3::from_scale(DVec3::ONE + DVec3::AXES[axis] * (number(0) - 1.0))
            }
            Self::RotateAbout(axis) => about(DVec3::AXES[axis], number(0)),
            Self::Euler(axes) => axes
                .iter()
                .fold(DAffine3::IDENTITY, |first, &axis| about(DVec3::AXES[axis], number(axis)) * first),
            Self::AxisAngle => {
                vector().try_normalize().map_or(DAffine3::IDENTITY, |axis| about(axis, number(3)))
            }
            Self::Orient => DAffine3::from_quat(turn(from).slerp(turn(to), share)),
            Self::Matrix => DAffine3::from_mat4(DMat4::from_cols_array(&std::array::from_fn(number))),
        }
    }
}

pub fn route_of(op: Op, samples: Samples<Vec<f64>>) -> Result<AnimatedTransform, String> {
    for own in &samples.values {
        ensure!(
            own.len() == op.numbers(),
            "a transform has {} numbers where {} are needed",
            own.len(),
            op.numbers()
        );
        ensure!(
            own.iter().all(|number| number.abs() <= 1e15),
            "a transform is not made of numbers within ±1e15"
        );
    }
    let varies = samples.varies();
    let at = move |time: f64| {
        let (ends, share) = samples.around(time);
        op.between(ends.map(|end| &samples.values[end][..]), share)
    };
    Ok(if varies {
        AnimatedTransform::moving(move |moment| Some(at(moment.time)))
    } else {
        AnimatedTransform::Fixed(at(0.0))
    })
}

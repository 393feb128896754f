//! Compiles the sampled operations of a stage's transforms, and its visibility.

use super::factors::factor;
use super::{GrowingTables, append, push};
use crate::asset::Visibility;
use crate::import::stage::{SampledOp, XformOp, unit_quat};
use crate::layout::{self, FACTOR_ROTATE, FACTOR_SCALE, FACTOR_TRANSLATE, Factor};
use glam::{DAffine3, DMat4, DVec3};

pub(super) fn add_visibility(tables: &mut GrowingTables, visibility: &Visibility) -> Factor {
    let times = append(&mut tables.numbers, visibility.toggles.iter().copied());
    factor(layout::FACTOR_VISIBILITY, push(&mut tables.ops, layout::SampledOp { times, first_number: 0 }))
}

/// Returns the operation's factors. Euler angles have one for each axis, and any other has just one.
pub(super) fn add_op(tables: &mut GrowingTables, op: &SampledOp) -> Vec<Factor> {
    let samples = op.samples();
    assert!(!samples.times.is_empty() && samples.times.len() == samples.values.len());
    let mut writer =
        OpWriter { times: append(&mut tables.numbers, samples.times.iter().copied()), tables, op };
    let rotation = |axis: DVec3, degrees: f64| axis.extend(degrees.to_radians()).to_array();
    let about = |axis: usize, degrees: f64| rotation(DVec3::AXES[axis], degrees);
    let factor = match op.kind() {
        XformOp::RotateEuler(order) => {
            let last_first = order.into_iter().rev();
            return last_first
                .map(|axis| writer.add(FACTOR_ROTATE, |value| about(axis, value[axis])))
                .collect();
        }
        XformOp::Translate => writer.add(FACTOR_TRANSLATE, |value| DVec3::from_slice(value).to_array()),
        XformOp::TranslateAlong(axis) => {
            writer.add(FACTOR_TRANSLATE, |value| (DVec3::AXES[axis] * value[0]).to_array())
        }
        XformOp::Scale => writer.add(FACTOR_SCALE, |value| DVec3::from_slice(value).to_array()),
        XformOp::ScaleAlong(axis) => {
            writer.add(FACTOR_SCALE, |value| (DVec3::ONE + DVec3::AXES[axis] * (value[0] - 1.0)).to_array())
        }
        XformOp::RotateAbout(axis) => writer.add(FACTOR_ROTATE, |value| about(axis, value[0])),
        XformOp::RotateAxisAngle => {
            writer.add(FACTOR_ROTATE, |value| rotation(DVec3::from_slice(value), value[3]))
        }
        XformOp::Orient => writer.add(layout::FACTOR_ORIENT, |value| unit_quat(value).to_array()),
        XformOp::Matrix => writer.add(layout::FACTOR_MATRIX, |value| {
            DAffine3::from_mat4(DMat4::from_cols_slice(value)).to_cols_array()
        }),
    };
    vec![factor]
}

/// An operation whose times are in the tables already.
struct OpWriter<'a> {
    tables: &'a mut GrowingTables,
    op: &'a SampledOp,
    times: layout::Slice,
}

impl OpWriter<'_> {
    /// Adds a factor of one kind, whose numbers `convert` makes from each of the operation's values.
    fn add<const N: usize>(&mut self, kind: u32, convert: impl Fn(&[f64]) -> [f64; N]) -> Factor {
        let values = self.op.samples().values.iter();
        let numbers = values.flat_map(|value| value.as_deref().map_or([f64::NAN; N], &convert));
        let first_number = append(&mut self.tables.numbers, numbers).first;
        factor(kind, push(&mut self.tables.ops, layout::SampledOp { times: self.times, first_number }))
    }
}

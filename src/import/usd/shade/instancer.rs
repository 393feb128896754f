//! The primvars that a PointInstancer gives its instances.

use super::primvar::{InheritedPrimvars, NAMESPACE, Primvar};
use crate::asset::{ConstantPrimvars, Moment, PrimvarTable};
use crate::import::Ignored;
use crate::import::stage::{FrameSet, TimeSamples};
use crate::import::usd::point_instancer::PointInstancer;
use crate::import::usd::prim::Prim;
use crate::import::usd::samples::read_samples;
use crate::import::usd::value;
use glam::Vec4;
use std::collections::HashSet;
use std::sync::Arc;

/// A primvar that has an element for each slot of the instancer's arrays.
struct Column {
    name: Arc<str>,
    values: TimeSamples<Vec<Vec4>>,
    /// Where a sample of this is empty, the values are in the slots' order.
    indices: TimeSamples<Vec<u32>>,
    /// How many values each slot has. Only the first is read.
    element_size: usize,
}

/// A PointInstancer's primvars, whose rows are its instances' ids.
struct InstancerPrimvars {
    instancer: Arc<PointInstancer>,
    /// Whether an instance's slot may change over time.
    ids_vary: bool,
    columns: Vec<Column>,
    /// Those that all instances share, which the instancer may have inherited.
    constants: ConstantPrimvars,
}

/// The primvars of an instancer that are `wanted`, unless it has none. `inherited` includes the instancer's own.
pub fn primvars(
    prim: &Prim,
    instancer: &Arc<PointInstancer>,
    inherited: &InheritedPrimvars,
    wanted: &HashSet<Arc<str>>,
    ignored: &mut Ignored,
) -> Result<Option<Arc<dyn PrimvarTable>>, String> {
    let mut constants = inherited.constants(prim, wanted)?;
    let mut columns = Vec::new();
    for property in prim.property_names() {
        let Some(name) = property.strip_prefix(NAMESPACE).and_then(|name| wanted.get(name)) else { continue };
        let Some(primvar) = Primvar::of(prim, name)? else { continue };
        match primvar.interpolation()?.as_str() {
            "" | "constant" => {}
            // An instancer has one "face".
            "uniform" => constants.0.extend(primvar.keys()?.map(|keys| (name.clone(), keys))),
            _ => columns.extend(Column::read(name, &primvar, instancer.frames, ignored)?),
        }
    }
    if columns.is_empty() && constants.0.is_empty() {
        return Ok(None);
    }
    let ids_vary = prim.any_time_varying(&["ids"])?;
    Ok(Some(Arc::new(InstancerPrimvars { instancer: instancer.clone(), ids_vary, columns, constants })))
}

impl Column {
    /// `None` if it never has a value.
    fn read(
        name: &Arc<str>,
        primvar: &Primvar,
        frames: FrameSet,
        ignored: &mut Ignored,
    ) -> Result<Option<Self>, String> {
        let prim = &primvar.prim;
        let element_size = value::last_number(prim.property_metadata(&primvar.attribute, "elementSize"));
        let indices = primvar.indices_attribute();
        let indices_at = |time| prim.array(&indices, time, value::to_index);
        let column = Self {
            name: name.clone(),
            values: primvar.samples(frames)?,
            indices: read_samples(&prim.sample_times_for(&indices, frames)?, indices_at)?,
            element_size: element_size.unwrap_or(1.0).max(1.0) as usize,
        };
        if column.values.values.iter().all(Vec::is_empty) {
            return Ok(None);
        }
        let start = frames.first as f64 / prim.timeline().fps;
        let instance_count = prim.array("protoIndices", start, value::to_index)?.len();
        let first_sample = column.values.floor_index(start);
        if (0..instance_count).any(|slot| column.element(first_sample, slot, start).is_none()) {
            ignored.leave_out(format!("the primvar `{name}`, where it lacks an instance's value"));
        }
        Ok(Some(column))
    }

    /// A slot's value in one sample, through the indices that hold at `time`.
    fn element(&self, sample: usize, slot: usize, time: f64) -> Option<Vec4> {
        let indices = self.indices.held(time);
        let element = if indices.is_empty() { slot } else { *indices.get(slot)? as usize };
        self.values.values[sample].get(element.checked_mul(self.element_size)?).copied()
    }
}

impl InstancerPrimvars {
    fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| *column.name == *name)
    }
}

impl PrimvarTable for InstancerPrimvars {
    fn value(&self, name: &str, id: i64, moment: Moment) -> Option<Vec4> {
        let Some(column) = self.column(name) else { return self.constants.value(name, id, moment) };

        // Where the ids vary, each sample is in the order of the ids at its own time.
        let element_in = |sample: usize| {
            let has_own_order = self.ids_vary && column.values.is_time_varying();
            let time = if has_own_order { column.values.times[sample] } else { moment.frame_time };
            column.element(sample, self.instancer.slot(id, time)?, time)
        };
        let bracket = column.values.bracket(moment.time);
        let can_match = self.ids_vary
            || column.values.values[bracket.lower].len() == column.values.values[bracket.upper].len();
        match (element_in(bracket.lower), element_in(bracket.upper)) {
            (Some(lower), Some(upper)) if can_match => Some(lower.lerp(upper, bracket.weight as f32)),
            (lower, upper) => element_in(column.values.floor_index(moment.frame_time)).or(lower).or(upper),
        }
    }

    fn is_animated(&self, name: &str) -> bool {
        match self.column(name) {
            Some(column) => {
                self.ids_vary || column.values.is_time_varying() || column.indices.is_time_varying()
            }
            None => self.constants.is_animated(name),
        }
    }
}

//! Primvars of any numeric type, as the four components that patterns work on, and how prims inherit them.

use crate::asset::{ConstantPrimvars, Keys, Operation, Pattern, PrimvarTable};
use crate::import::stage::{FrameSet, MAX_MAGNITUDE, TimeSamples};
use crate::import::usd::attribute;
use crate::import::usd::prim::Prim;
use crate::import::usd::samples::read_samples;
use crate::import::usd::value;
use crate::import::usd_core::{Scalar, ValueType};
use glam::Vec4;
use openusd::sdf::Path;
use std::collections::HashSet;
use std::sync::Arc;

pub const NAMESPACE: &str = "primvars:";

/// The primvar that stands for a gprim's own points at rest.
pub const POINTS: &str = "points";

/// The primvar that has random numbers for each copy.
const RANDOM: &str = "tetrace:random";

/// The pattern of a primvar, which has a fallback wherever there is none of that name.
pub fn primvar_of_name(name: &str, fallback: Pattern) -> Pattern {
    match name {
        "" => fallback,
        RANDOM => Pattern::new(Operation::CopyRandom, []),
        _ => Pattern::new(Operation::CopyPrimvar(name.into()), [fallback]),
    }
}

/// A scalar fills all four components. Otherwise a missing Z is zero and a missing W is one.
/// What is not a number becomes zero.
pub fn widen(components: &[f64]) -> Vec4 {
    let finite =
        |number: f64| if number.is_nan() { 0.0 } else { number.clamp(-MAX_MAGNITUDE, MAX_MAGNITUDE) as f32 };
    if let &[scalar] = components {
        return Vec4::splat(finite(scalar));
    }
    let mut value = Vec4::W;
    for (index, &component) in components.iter().take(4).enumerate() {
        value[index] = finite(component);
    }
    value
}

fn widen_array<const N: usize>(components: [f64; N]) -> Vec4 {
    widen(&components)
}

/// The number of components in a type such as `color3f[]`, unless it is not a number or a vector.
fn component_count(type_name: &str) -> Option<usize> {
    let element = ValueType::named(type_name.trim_end_matches("[]"))?;
    let is_matrix = type_name.to_lowercase().starts_with("matrix");
    (element.scalar != Scalar::Text && element.width <= 4 && !is_matrix).then_some(element.width)
}

/// A numeric primvar that a prim declares.
#[derive(Clone)]
pub struct Primvar<'a> {
    pub prim: Prim<'a>,
    pub attribute: String,
    components: usize,
}

impl<'a> Primvar<'a> {
    /// `name` has no namespace.
    pub fn of(prim: &Prim<'a>, name: &str) -> Result<Option<Self>, String> {
        let attribute = format!("{NAMESPACE}{name}");
        let type_name = value::tokens(prim.property_metadata(&attribute, "typeName")).concat();
        Ok(component_count(&type_name).map(|components| Self { prim: prim.clone(), attribute, components }))
    }

    pub fn interpolation(&self) -> Result<String, String> {
        Ok(value::tokens(self.prim.property_metadata(&self.attribute, "interpolation")).concat())
    }

    pub fn is_constant(&self) -> Result<bool, String> {
        Ok(matches!(self.interpolation()?.as_str(), "" | "constant"))
    }

    /// Whether it has just two components, as texture coordinates do.
    pub fn is_pair(&self) -> bool {
        self.components == 2
    }

    pub fn indices_attribute(&self) -> String {
        format!("{}:indices", self.attribute)
    }

    pub fn is_time_varying(&self) -> Result<bool, String> {
        self.prim.any_time_varying(&[&self.attribute, &self.indices_attribute()])
    }

    /// Its values with its indices applied, unless it has none.
    pub fn at(&self, time: f64) -> Result<Option<attribute::Primvar<Vec4>>, String> {
        match self.components {
            1 => self.prim.primvar(&self.attribute, time, widen_array::<1>),
            2 => self.prim.primvar(&self.attribute, time, widen_array::<2>),
            3 => self.prim.primvar(&self.attribute, time, widen_array::<3>),
            _ => self.prim.primvar(&self.attribute, time, widen_array::<4>),
        }
    }

    /// Its samples that bear on some frames, without its indices.
    pub fn samples(&self, frames: FrameSet) -> Result<TimeSamples<Vec<Vec4>>, String> {
        let times = self.prim.sample_times_for(&self.attribute, frames)?;
        let numbers = read_samples(&times, |time| self.prim.array(&self.attribute, time, value::to_f64))?;
        Ok(numbers.map(|numbers| numbers.chunks_exact(self.components).map(widen).collect()))
    }

    /// Its first element at each frame.
    pub fn keys(&self) -> Result<Option<Keys>, String> {
        let first = |time| Ok(self.at(time)?.map(|primvar| primvar.values[0]));
        keys_over_frames(&self.prim, self.is_time_varying()?, first)
    }
}

/// A value at each of a stage's frames, or just at the first if it does not vary. A frame that has no value takes the
/// one before it, or else the first that there is.
pub fn keys_over_frames(
    prim: &Prim,
    is_time_varying: bool,
    value_at: impl Fn(f64) -> Result<Option<Vec4>, String>,
) -> Result<Option<Keys>, String> {
    let timeline = prim.timeline();
    let values = timeline.sample_times(is_time_varying).map(value_at).collect::<Result<Vec<_>, _>>()?;
    let Some(mut held) = values.iter().flatten().next().copied() else { return Ok(None) };
    let hold = |value: Option<Vec4>| {
        held = value.unwrap_or(held);
        held
    };
    Ok(Some(Keys { fps: timeline.fps, values: values.into_iter().map(hold).collect() }))
}

/// The ancestors that a prim may inherit primvars from, from the nearest up.
#[derive(Clone, Default)]
pub struct InheritedPrimvars(Option<Arc<Ancestor>>);

/// A prim that declares primvars.
struct Ancestor {
    path: Path,
    /// They have no namespace.
    names: Vec<String>,
    above: InheritedPrimvars,
}

impl InheritedPrimvars {
    /// What a prim that has these properties passes down.
    pub fn with_prim(&self, path: &Path, property_names: &[String]) -> Self {
        let names: Vec<String> =
            property_names.iter().filter_map(|name| name.strip_prefix(NAMESPACE)).map(String::from).collect();
        if names.is_empty() {
            return self.clone();
        }
        Self(Some(Arc::new(Ancestor { path: path.clone(), names, above: self.clone() })))
    }

    fn ancestors(&self) -> impl Iterator<Item = &Ancestor> {
        std::iter::successors(self.0.as_deref(), |ancestor| ancestor.above.0.as_deref())
    }

    /// The paths of the prims that it has, which tell it from any other.
    pub fn paths(&self) -> Vec<Path> {
        self.ancestors().map(|ancestor| ancestor.path.clone()).collect()
    }

    /// Parts what the prim at `path`, which must be the nearest or not among them, declares from what is above it.
    pub fn split_at(&self, path: &Path) -> (Self, Self) {
        match self.0.as_deref() {
            Some(Ancestor { path: nearest, names, above }) if nearest == path => {
                let own = Ancestor { path: path.clone(), names: names.clone(), above: Self::default() };
                (Self(Some(own.into())), above.clone())
            }
            _ => (Self::default(), self.clone()),
        }
    }

    /// Leaves out the prim at `path` and all its ancestors.
    pub fn without_ancestors_of(&self, path: &Path) -> Self {
        match self.0.as_deref() {
            Some(Ancestor { path: own, names, above }) if !path.has_prefix(own) => {
                let above = above.without_ancestors_of(path);
                Self(Some(Arc::new(Ancestor { path: own.clone(), names: names.clone(), above })))
            }
            _ => Self::default(),
        }
    }

    /// Leaves out all but the prim at `path` and its ancestors.
    pub fn at_and_above(&self, path: &Path) -> Self {
        match self.0.as_deref() {
            Some(Ancestor { path: own, above, .. }) if !path.has_prefix(own) => above.at_and_above(path),
            _ => self.clone(),
        }
    }

    /// The value of the nearest primvar of this name, unless that is not constant, which blocks any above it.
    /// `stage` is any prim of the stage.
    pub fn find(&self, stage: &Prim, name: &str) -> Result<Option<Keys>, String> {
        for ancestor in self.ancestors().filter(|ancestor| ancestor.names.iter().any(|own| own == name)) {
            let Some(primvar) = Primvar::of(&stage.prim_at(&ancestor.path), name)? else { continue };
            if primvar.is_constant()? {
                if let Some(keys) = primvar.keys()? {
                    return Ok(Some(keys));
                }
            } else if primvar.prim.has_value(&primvar.attribute)? {
                break;
            }
        }
        Ok(None)
    }

    /// The values of those that are `wanted`.
    pub fn constants(&self, stage: &Prim, wanted: &HashSet<Arc<str>>) -> Result<ConstantPrimvars, String> {
        let declared = self.ancestors().flat_map(|ancestor| &ancestor.names);
        let mut names: Vec<&Arc<str>> = declared.filter_map(|name| wanted.get(name.as_str())).collect();
        names.sort();
        names.dedup();
        let mut constants = Vec::new();
        for name in names {
            constants.extend(self.find(stage, name)?.map(|keys| (name.clone(), keys)));
        }
        Ok(ConstantPrimvars(constants))
    }

    /// The same as a table, unless there are none.
    pub fn table(
        &self,
        stage: &Prim,
        wanted: &HashSet<Arc<str>>,
    ) -> Result<Option<Arc<dyn PrimvarTable>>, String> {
        let constants = self.constants(stage, wanted)?;
        Ok(if constants.0.is_empty() { None } else { Some(Arc::new(constants)) })
    }
}

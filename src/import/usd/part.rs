//! A part of a live stage: some prims in USD's own schemas, which another program describes field by field.
//!
//! It becomes a layer, and is then read as any stage is. Its one frame is at time code zero.

#![allow(missing_docs, reason = "it is hidden from the library's manual")]

use crate::error::ensure;
use crate::import::usd_core::sdf::{
    Array, Components, Layer, LayerOffset, Lazy, ListOp, PrimSpec, PropertySpec, Reference, Role, Samples,
    Specifier, Value,
};
use indexmap::IndexMap;
use openusd::sdf::Path;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::hash::Hash;
use std::rc::Rc;
use std::sync::Arc;
use xxhash_rust::xxh3::Xxh3;

/// The components of a value, as its owner has them.
#[derive(Clone, Copy)]
pub enum Elements<'a> {
    Booleans(&'a [u8]),
    Integers(&'a [i32]),
    LongIntegers(&'a [i64]),
    Floats(&'a [f32]),
    Doubles(&'a [f64]),
    /// The real part of each comes first.
    Quaternions(&'a [f32]),
    Texts(&'a [&'a str]),
}

/// One value of a field.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    /// The frames after the current one. Only `timeSamples` has a use for it.
    pub time: f64,
    pub elements: Elements<'a>,
    /// How many components an element has.
    pub width: usize,
}

/// The twin of `Components` that threads may share.
enum Owned {
    Integers(Vec<i64>),
    Floats(Vec<f32>),
    Doubles(Vec<f64>),
    Texts(Vec<String>),
}

/// A value that a part holds.
struct Stored {
    digest: u128,
    components: Owned,
    width: usize,
    role: Role,
}

impl Sample<'_> {
    fn digest(&self) -> u128 {
        let hasher = &mut Xxh3::new();
        (std::mem::discriminant(&self.elements), self.width).hash(hasher);
        match self.elements {
            Elements::Booleans(list) => list.hash(hasher),
            Elements::Integers(list) => list.hash(hasher),
            Elements::LongIntegers(list) => list.hash(hasher),
            Elements::Floats(list) | Elements::Quaternions(list) => hasher.update(bytemuck::cast_slice(list)),
            Elements::Doubles(list) => hasher.update(bytemuck::cast_slice(list)),
            Elements::Texts(list) => list.hash(hasher),
        }
        hasher.digest128()
    }

    fn stored(&self, digest: u128) -> Stored {
        let (components, role) = match self.elements {
            Elements::Booleans(list) => {
                (Owned::Integers(list.iter().map(|&flag| flag.into()).collect()), Role::Boolean)
            }
            Elements::Integers(list) => {
                (Owned::Integers(list.iter().map(|&number| number.into()).collect()), Role::Plain)
            }
            Elements::LongIntegers(list) => (Owned::Integers(list.into()), Role::Plain),
            Elements::Floats(list) => (Owned::Floats(list.into()), Role::Plain),
            Elements::Doubles(list) => (Owned::Doubles(list.into()), Role::Plain),
            Elements::Quaternions(list) => (Owned::Floats(list.into()), Role::Quaternion),
            Elements::Texts(list) => {
                (Owned::Texts(list.iter().map(|&text| text.into()).collect()), Role::Plain)
            }
        };
        Stored { digest, components, width: self.width.max(1), role }
    }
}

impl Stored {
    fn value(&self) -> Value {
        let components = match &self.components {
            Owned::Integers(list) => Components::Integers(list.clone()),
            Owned::Floats(list) => Components::Floats(list.clone()),
            Owned::Doubles(list) => Components::Doubles(list.clone()),
            Owned::Texts(list) => Components::Texts(list.iter().map(|text| text.as_str().into()).collect()),
        };
        Value::Array(Array { role: self.role, ..Array::new(components, self.width) })
    }

    /// The name of an array type that has as many components, unless it is text.
    fn type_name(&self) -> Option<String> {
        let width = if self.width > 1 { self.width.to_string() } else { String::new() };
        (!matches!(self.components, Owned::Texts(_))).then(|| format!("float{width}[]"))
    }

    /// Its value as metadata. Some keys take their texts as a list that layers may edit.
    fn metadata(&self, key: &str) -> Value {
        let value = self.value();
        let paths = || value.texts().iter().map(|text| Path::from(&**text));
        match key {
            "apiSchemas" => Value::TokenList(ListOp::explicit(value.texts().into()).into()),
            "targetPaths" | "connectionPaths" => Value::PathList(ListOp::explicit(paths().collect()).into()),
            "references" => {
                let internal = |prim| Reference { asset: "".into(), prim, offset: LayerOffset::IDENTITY };
                Value::ReferenceList(ListOp::explicit(paths().map(internal).collect()).into())
            }
            _ => value,
        }
    }
}

/// The fields of a prim or of a property, each with its samples. There is at least one.
type Spec = BTreeMap<String, Vec<(f64, Arc<Stored>)>>;

#[derive(Default)]
struct PartPrim {
    fields: Spec,
    properties: BTreeMap<String, Spec>,
    children: IndexMap<String, PartPrim>,
}

/// Some prims. Equal values are held once, so a crowd's agents may each be given the same mesh.
#[derive(Default)]
pub struct Part {
    root: PartPrim,
    values: FxHashMap<u128, Arc<Stored>>,
    reach: f64,
}

impl Part {
    /// Sets a field of a prim, of a property, or with `/` of the stage. The prim and its ancestors are defined.
    ///
    /// The fields are Sdf's: `typeName`, `specifier`, `apiSchemas`, `references`, `default`, `timeSamples`,
    /// `targetPaths`, `connectionPaths`, or any plain metadata.
    pub fn set(&mut self, path: &str, field: &str, samples: &[Sample]) -> Result<(), String> {
        ensure!(path.starts_with('/'), "`{path}` is not an absolute path");
        let times_rise = samples.is_sorted_by(|a, b| a.time < b.time);
        let are_finite = samples.iter().all(|sample| sample.time.is_finite());
        ensure!(
            !samples.is_empty() && times_rise && are_finite,
            "{path}: `{field}` needs samples at rising times"
        );

        let (prim_path, property) = path.split_once('.').unzip();
        let names = prim_path.unwrap_or(path).split('/').filter(|name| !name.is_empty());
        ensure!(names.clone().count() <= super::super::stage::MAX_DEPTH, "{path} nests too deeply");
        let prim = names.fold(&mut self.root, |parent, name| parent.children.entry(name.into()).or_default());
        let spec = match property {
            Some(name) => prim.properties.entry(name.into()).or_default(),
            None => &mut prim.fields,
        };
        let hold = |sample: &Sample| {
            let digest = sample.digest();
            self.reach = self.reach.max(sample.time.abs());
            (sample.time, self.values.entry(digest).or_insert_with(|| sample.stored(digest).into()).clone())
        };
        spec.insert(field.into(), samples.iter().map(hold).collect());
        Ok(())
    }

    /// How far its samples are from the current frame, at most.
    pub fn reach(&self) -> f64 {
        self.reach
    }

    pub(super) fn layer(&self) -> Layer {
        let mut root = prim_spec(&self.root, &mut FxHashMap::default());
        root.fields.set("startTimeCode", Value::from_number(0.0));
        root.fields.set("endTimeCode", Value::from_number(0.0));
        Layer { root: root.into(), ..Layer::default() }
    }
}

/// Equal properties get one spec from `known`. That is how the reader tells, without reading them, that they are equal.
fn prim_spec(prim: &PartPrim, known: &mut FxHashMap<u128, Rc<PropertySpec>>) -> PrimSpec {
    let mut spec = PrimSpec { specifier: Specifier::Def, ..PrimSpec::default() };
    for (key, samples) in &prim.fields {
        let value = samples[0].1.metadata(key);
        match (key.as_str(), value.text().map(|text| &**text)) {
            ("specifier", Some("class")) => spec.specifier = Specifier::Class,
            _ => spec.fields.set(key.as_str(), value),
        }
    }
    for (name, property) in &prim.properties {
        let shared = known.entry(digest_of(property)).or_insert_with(|| property_spec(property).into());
        spec.properties.insert(name.as_str().into(), shared.clone());
    }
    for (name, child) in &prim.children {
        spec.children.insert(name.as_str().into(), prim_spec(child, known).into());
    }
    spec
}

fn digest_of(property: &Spec) -> u128 {
    let hasher = &mut Xxh3::new();
    for (key, samples) in property {
        key.hash(hasher);
        samples.iter().for_each(|(time, value)| (time.to_bits(), value.digest).hash(hasher));
    }
    hasher.digest128()
}

fn property_spec(property: &Spec) -> PropertySpec {
    let is_relationship = property.contains_key("targetPaths");
    let mut spec = PropertySpec { is_relationship, ..PropertySpec::default() };
    let values = property.get("default").or(property.get("timeSamples"));
    if let Some(name) = values.and_then(|samples| samples[0].1.type_name()) {
        spec.fields.set("typeName", Value::from_text(name));
    }
    for (key, samples) in property {
        let (codes, values): (Vec<f64>, Vec<Arc<Stored>>) = samples.iter().cloned().unzip();
        match key.as_str() {
            "default" => spec.default = Some(Lazy::Stored(Box::new(move || Ok(values[0].value())))),
            "timeSamples" => {
                let read = Box::new(move |index: usize| Ok(values[index].value()));
                spec.samples = Some(Samples { codes: codes.into(), read, has_edits: false });
            }
            _ => spec.fields.set(key.as_str(), values[0].metadata(key)),
        }
    }
    spec
}

//! Builds a layer's tree of specs from a crate's flat tables of specs, field sets and fields.

use super::arrays::ElementType;
use super::tables::{File, columns, entry};
use super::values::{Representation, skip_nested, type_number};
use super::{compression, spline};
use crate::error::ensure;
use crate::import::bytes::{Cursor, cut_off};
use crate::import::usd_core::sdf::{
    Fields, LayerOffset, Lazy, ListOp, PrimSpec, PropertySpec, Reference, Samples, Specifier, Token, Value,
};
use openusd::sdf::Path;
use rustc_hash::FxHashMap;
use std::rc::Rc;

// The values of OpenUSD's `SdfSpecType`.
const ATTRIBUTE: i64 = 1;
const PRIM: i64 = 6;
const RELATIONSHIP: i64 = 8;
const VARIANT: i64 = 10;

/// The index that ends a field set.
const END_OF_SET: i64 = -1;

/// Fields that can be large, and that nothing reads.
const SKIPPED_FIELDS: [&str; 6] =
    ["assetInfo", "comment", "customData", "customLayerData", "documentation", "properties"];

#[derive(Clone, Copy)]
struct Spec {
    spec_type: i64,
    /// Where its field set starts.
    first_field: usize,
}

struct Builder<'a> {
    file: &'a Rc<File>,
    fields: Vec<(Token, Representation)>,
    /// Runs of indices into `fields`.
    field_sets: Vec<i64>,
    /// The spec at each index of the table of paths.
    specs: Vec<Option<Spec>>,
    /// The time codes of samples, by their representation. Most attributes of a file share theirs.
    codes: FxHashMap<u64, Rc<Vec<f64>>>,
    /// The attributes so far, by where their field sets start. Equal ones share a set, as a flattened crowd's meshes do.
    attributes: FxHashMap<usize, Rc<PropertySpec>>,
}

pub fn pseudo_root(file: &Rc<File>) -> Result<Rc<PrimSpec>, String> {
    let [field_sets] = columns(&mut file.section("FIELDSETS")?)?;
    let mut builder = Builder {
        file,
        fields: read_fields(file)?,
        field_sets,
        specs: read_specs(file)?,
        codes: FxHashMap::default(),
        attributes: FxHashMap::default(),
    };
    let root = entry(&builder.specs, file.root_path)?.ok_or_else(cut_off)?;
    builder.prim(file.root_path, root)
}

fn read_fields(file: &File) -> Result<Vec<(Token, Representation)>, String> {
    let mut section = file.section("FIELDS")?;
    let [names] = columns(&mut section)?;
    let values = compression::bytes(&mut section, names.len() * size_of::<u64>())?;
    let mut values = Cursor(&values);
    names
        .into_iter()
        .map(|name| Ok((file.token(name as usize)?, Representation::read(&mut values)?)))
        .collect()
}

fn read_specs(file: &File) -> Result<Vec<Option<Spec>>, String> {
    let [paths, field_sets, types] = columns(&mut file.section("SPECS")?)?;
    let mut specs = vec![None; file.paths.len()];
    for (row, path) in paths.into_iter().enumerate() {
        let spec = specs.get_mut(path as usize).ok_or_else(cut_off)?;
        *spec = Some(Spec { spec_type: types[row], first_field: field_sets[row] as usize });
    }
    Ok(specs)
}

impl Builder<'_> {
    fn fields_of(&self, spec: Spec) -> Result<Vec<(Token, Representation)>, String> {
        let indices = self.field_sets.get(spec.first_field..).ok_or_else(cut_off)?;
        let mut fields = Vec::new();
        for &index in indices.iter().take_while(|&&index| index != END_OF_SET) {
            fields.push(entry(&self.fields, index)?.clone());
        }
        fields.retain(|(name, _)| !SKIPPED_FIELDS.contains(&&**name));
        Ok(fields)
    }

    /// The pseudo-root, a prim or a variant.
    fn prim(&mut self, path: usize, spec: Spec) -> Result<Rc<PrimSpec>, String> {
        let file = self.file;
        let mut prim = PrimSpec::default();
        let mut child_order = Value::Opaque;
        for (name, value) in self.fields_of(spec)? {
            match &*name {
                "specifier" => {
                    prim.specifier =
                        *entry(&[Specifier::Def, Specifier::Over, Specifier::Class], value.payload())?
                }
                "primChildren" => child_order = file.metadata(value)?,
                _ => prim.fields.set(name, file.metadata(value)?),
            }
        }
        if path == file.root_path {
            join_sublayers(&mut prim.fields);
        }

        let mut children = FxHashMap::default();
        for &child in &file.paths[path].children {
            let Some(spec) = self.specs[child] else { continue };
            let name = file.paths[child].element.clone();
            match spec.spec_type {
                PRIM => drop(children.insert(name, self.prim(child, spec)?)),
                ATTRIBUTE => drop(prim.properties.insert(name, self.attribute(spec)?)),
                RELATIONSHIP => drop(prim.properties.insert(name, self.property(spec)?)),
                VARIANT => {
                    let (set, variant) = name.trim_matches(['{', '}']).split_once('=').ok_or_else(cut_off)?;
                    prim.variant_sets
                        .entry(set.into())
                        .or_default()
                        .insert(variant.into(), self.prim(child, spec)?);
                }
                _ => {}
            }
        }
        prim.children = child_order.texts().iter().filter_map(|name| children.remove_entry(name)).collect();
        Ok(Rc::new(prim))
    }

    fn attribute(&mut self, spec: Spec) -> Result<Rc<PropertySpec>, String> {
        if let Some(attribute) = self.attributes.get(&spec.first_field) {
            return Ok(attribute.clone());
        }
        let attribute = self.property(spec)?;
        self.attributes.insert(spec.first_field, attribute.clone());
        Ok(attribute)
    }

    fn property(&mut self, spec: Spec) -> Result<Rc<PropertySpec>, String> {
        let mut property =
            PropertySpec { is_relationship: spec.spec_type == RELATIONSHIP, ..PropertySpec::default() };
        for (name, value) in self.fields_of(spec)? {
            match (&*name, value.type_number()) {
                ("default", _) => property.default = Some(self.default_value(value)?),
                ("timeSamples", type_number::TIME_SAMPLES) => property.samples = self.samples(value)?,
                ("spline", type_number::SPLINE) => {
                    property.spline = Some(spline::read(self.file.at(value.payload())?)?)
                }
                ("timeSamples" | "spline", _) => return Err(cut_off()),
                _ => property.fields.set(name, self.file.metadata(value)?),
            }
        }
        Ok(Rc::new(property))
    }

    fn default_value(&self, value: Representation) -> Result<Lazy, String> {
        if value.is_array_edit() || ElementType::of(value).is_none() {
            return Ok(Lazy::Ready(self.file.metadata(value)?));
        }
        let file = self.file.clone();
        Ok(Lazy::Stored(Box::new(move || file.value(value))))
    }

    /// Samples are a nested list of time codes, and then a nested list of representations.
    fn samples(&mut self, samples: Representation) -> Result<Option<Samples>, String> {
        let mut cursor = self.file.at(samples.payload())?;
        skip_nested(&mut cursor)?;
        let codes = self.time_codes(Representation::read(&mut cursor)?)?;
        skip_nested(&mut cursor)?;
        ensure!(cursor.integer(size_of::<u64>())? == codes.len(), "{}", cut_off());

        let start = self.file.offset_of(&cursor);
        let values = cursor.bytes(codes.len() * size_of::<u64>())?.as_chunks().0;
        let has_edits = values.iter().any(|&value| Representation(u64::from_le_bytes(value)).is_array_edit());
        let file = self.file.clone();
        let read =
            move |index| file.value(Representation::read(&mut file.at(start + index * size_of::<u64>())?)?);
        Ok((!codes.is_empty()).then(|| Samples { codes, read: Box::new(read), has_edits }))
    }

    fn time_codes(&mut self, value: Representation) -> Result<Rc<Vec<f64>>, String> {
        if let Some(codes) = self.codes.get(&value.0) {
            return Ok(codes.clone());
        }
        let codes = Rc::new(self.file.value(value)?.numbers().ok_or_else(cut_off)?);
        let are_valid = codes.iter().all(|code| code.is_finite()) && codes.is_sorted_by(|a, b| a < b);
        ensure!(are_valid, "the times of an attribute's samples do not rise");
        self.codes.insert(value.0, codes.clone());
        Ok(codes)
    }
}

/// Makes one list, as a text layer has, of the sublayers' paths and their offsets.
fn join_sublayers(fields: &mut Fields) {
    let Some(paths) = fields.get("subLayers") else { return };
    let numbers = fields.get("subLayerOffsets").and_then(Value::numbers).unwrap_or_default();
    let offsets = numbers.as_chunks().0.iter().map(|&[offset, scale]| LayerOffset { offset, scale });
    let offsets = offsets.chain(std::iter::repeat(LayerOffset::IDENTITY));
    let sublayers = paths.texts().iter().zip(offsets).map(|(asset, offset)| Reference {
        asset: asset.clone(),
        prim: Path::default(),
        offset,
    });
    let sublayers = ListOp::explicit(sublayers.collect());
    fields.set("subLayers", Value::ReferenceList(sublayers.into()));
}

//! Reads an archive as a USD layer, with the prims and the names that OpenUSD's usdAbc plug-in gives it.

mod attributes;

use super::archive::{Archive, Object};
use super::curves::{self, Kind};
use super::instance_source_path;
use super::property::CompoundProperty;
use crate::error::ensure;
use crate::file_bytes::FileBytes;
use crate::import::bytes::cut_off;
use crate::import::stage::{MAX_DEPTH, error_at};
use crate::import::usd_core::sdf::{
    Layer, LayerOffset, ListOp, PrimSpec, Reference, Specifier, Token, TokenMap, Value,
};
use attributes::Attributes;
use std::collections::HashSet;
use std::rc::Rc;

/// The metadata that says what an object has and its prim does not. It counts only if that prim is used.
pub const LEFT_OUT: &str = "tetrace:leftOut";

/// The USD type of each of AbcGeom's schemas.
const TYPE_NAMES: [(&str, &str); 8] = [
    ("Xform", "Xform"),
    ("PolyMesh", "Mesh"),
    ("SubD", "Mesh"),
    ("FaceSet", "GeomSubset"),
    ("Camera", "Camera"),
    ("Curve", "BasisCurves"),
    ("Points", "Points"),
    ("NuPatch", "NurbsPatch"),
];

/// Its time codes are the archive's frames, and its default prim is the first object.
pub fn read_layer(bytes: FileBytes) -> Result<Layer, String> {
    let file = Rc::new(bytes);
    let archive = Archive::open(&file)?;
    let mut builder =
        Builder { archive: &archive, file: &file, sources: TokenMap::default(), visited: HashSet::new() };
    let mut root = PrimSpec::default();
    builder.add_children(archive.top, "", 0, &mut root)?;
    root.fields.set("timeCodesPerSecond", Value::from_number(archive.timeline.fps));
    if let Some(first) = root.children.keys().next() {
        root.fields.set("defaultPrim", Value::from_text(first.clone()));
    }

    let guesses_default_prim = root.children.len() > 1;

    // Reading the source of some instances may bring up further ones.
    let mut next = 0;
    while let Some((path, ())) = builder.sources.get_index(next) {
        let path = path.clone();
        let source =
            archive.find(&path)?.ok_or_else(|| format!("it has an instance of {path}, which is missing"))?;
        let mut prototype = PrimSpec::default();
        builder.visited.clear();
        builder.add_child(source, &path, 0, &mut prototype)?;
        root.children.insert(prototype_name(next).into(), prototype.into());
        next += 1;
    }
    Ok(Layer { root: root.into(), guesses_default_prim, ..Layer::default() })
}

fn prototype_name(index: usize) -> String {
    format!("__AlembicPrototype_{index}")
}

struct Builder<'a> {
    archive: &'a Archive<'a>,
    file: &'a Rc<FileBytes>,
    /// The paths of the objects that instances show.
    sources: TokenMap<()>,
    /// The file offsets of the objects so far. Only a malformed file leads to one of them twice.
    visited: HashSet<usize>,
}

impl<'a> Builder<'a> {
    fn add_children(
        &mut self,
        object: Object<'a>,
        path: &str,
        depth: usize,
        prim: &mut PrimSpec,
    ) -> Result<(), String> {
        let children = self.archive.children(object)?;
        for &child in &children {
            let path = format!("{path}/{}", child.name);
            // A transform and its only shape are one prim.
            let is_shape = !matches!(child.schema_name(), "" | "Xform" | "FaceSet") && !child.is_instance();
            if object.schema_name() == "Xform" && children.len() == 1 && is_shape {
                self.read_object(child, &path, depth + 1, prim)?;
            } else {
                self.add_child(child, &path, depth + 1, prim)?;
            }
        }
        Ok(())
    }

    fn add_child(
        &mut self,
        object: Object<'a>,
        path: &str,
        depth: usize,
        parent: &mut PrimSpec,
    ) -> Result<(), String> {
        let mut prim = PrimSpec { specifier: Specifier::Def, ..PrimSpec::default() };
        self.read_object(object, path, depth, &mut prim)?;

        let name = identifier(object.name);
        let numbered = (1..).map(|number| format!("{name}_{number}"));
        let free_name =
            [name.clone()].into_iter().chain(numbered).find(|name| !parent.children.contains_key(&**name));
        parent.children.insert(free_name.unwrap_or_default().into(), prim.into());
        Ok(())
    }

    fn read_object(
        &mut self,
        object: Object<'a>,
        path: &str,
        depth: usize,
        prim: &mut PrimSpec,
    ) -> Result<(), String> {
        ensure!(depth < MAX_DEPTH, "it nests over {MAX_DEPTH} levels deep");
        ensure!(object.group.is_empty() || self.visited.insert(object.group.offset), "{}", cut_off());
        let properties = CompoundProperty::of_object(self.archive, object)?;
        if object.is_instance() {
            let (index, _) = self.sources.insert_full(instance_source_path(&properties)?.into(), ());
            let prototype = format!("/{}", prototype_name(index)).into();
            let reference =
                Reference { asset: Token::default(), prim: prototype, offset: LayerOffset::IDENTITY };
            prim.fields.set("references", Value::ReferenceList(ListOp::explicit(vec![reference]).into()));
            prim.fields.set("instanceable", Value::from_number(1.0));
            return Ok(());
        }

        let schema = object.schema_name();
        if let Some(&(_, type_name)) = TYPE_NAMES.iter().find(|(name, _)| *name == schema) {
            prim.fields.set("typeName", Value::from_text(type_name));
        }
        if let Some(what) = left_out(schema, &properties).map_err(|cause| error_at(path, cause))? {
            prim.fields.set(LEFT_OUT, Value::from_text(what));
        }
        let mut attributes = Attributes { prim, file: self.file, timeline: self.archive.timeline };
        attributes.add_all(schema, &properties).map_err(|cause| error_at(path, cause))?;
        self.add_children(object, path, depth, prim)
    }
}

/// What an object has that its prim does not.
fn left_out(schema: &str, properties: &CompoundProperty) -> Result<Option<String>, String> {
    Ok(match schema {
        "Curve" => {
            Kind::read(schema, &properties.compound(".geom")?)?.is_none().then(|| curves::OTHER_BASES.into())
        }
        "Camera" => {
            let operations = properties.compound(".geom")?.simple(".filmBackOps")?;
            (!operations.samples.values[0].is_empty())
                .then(|| "the operations on a camera's film back".into())
        }
        _ if schema.is_empty() || TYPE_NAMES.iter().any(|(name, _)| *name == schema) => None,
        _ => Some(format!("{schema} objects")),
    })
}

/// A name with `_` for whatever USD does not allow in one, such as the colon of a Maya namespace.
fn identifier(name: &str) -> String {
    let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    if name.starts_with(|first: char| !first.is_ascii_digit()) { name } else { format!("_{name}") }
}

//! A composed prim, and its place in the stage's namespace. `attribute` adds the methods that read its values.

use super::time_code::TimeCodeMap;
use crate::import::stage::Timeline;
use crate::import::usd_core::sdf::{Specifier, Value};
use crate::import::usd_core::{self, Stage};
use openusd::sdf::Path;
use std::borrow::Cow;

/// A path in a stage, with what is needed to read the attributes there over time. There may be no prim at it.
#[derive(Clone)]
pub struct Prim<'a> {
    pub(super) stage: &'a Stage,
    pub(super) composed: Option<&'a usd_core::Prim>,
    path: Cow<'a, Path>,
    pub time_codes: &'a TimeCodeMap,
}

impl<'a> Prim<'a> {
    pub fn pseudo_root(stage: &'a Stage, time_codes: &'a TimeCodeMap) -> Self {
        let root = &stage.pseudo_root;
        Self { stage, composed: Some(root), path: Cow::Borrowed(root.path()), time_codes }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The last element of its path.
    pub fn name(&self) -> &str {
        self.path().name().unwrap_or_default()
    }

    /// The frames of its stage.
    pub fn timeline(&self) -> Timeline {
        self.time_codes.timeline
    }

    /// The prim of the same stage that is at a path, or that has the property there.
    pub fn prim_at(&self, path: &Path) -> Self {
        let path = path.prim_path();
        Self { composed: self.stage.prim_at(&path), path: Cow::Owned(path), ..*self }
    }

    /// Its ancestors from the top down, without the pseudo-root, and then itself.
    pub fn ancestors_and_self(&self) -> Vec<Self> {
        let mut prims: Vec<Self> =
            self.path().ancestors_below_root().map(|path| self.prim_at(&path)).collect();
        prims.reverse();
        prims
    }

    pub fn children(&self) -> Vec<Self> {
        let children = self.composed.into_iter().flat_map(|prim| self.stage.children(prim));
        children
            .map(|child| Self { composed: Some(child), path: Cow::Borrowed(child.path()), ..*self })
            .collect()
    }

    /// The name of its schema, which is empty for a typeless prim.
    pub fn type_name(&self) -> &'a str {
        self.composed.map_or("", |prim| &prim.type_name)
    }

    /// Whether its kind is `component`, which marks a leaf of the model hierarchy.
    pub fn is_component(&self) -> bool {
        self.composed
            .and_then(|prim| prim.metadata("kind")?.text())
            .is_some_and(|kind| &**kind == "component")
    }

    /// Whether the stage has a prim at this path.
    pub fn exists(&self) -> bool {
        self.composed.is_some()
    }

    /// Whether it is a `def`, rather than a class or a bare over.
    pub fn is_defined(&self) -> bool {
        self.composed.is_some_and(|prim| prim.specifier == Specifier::Def)
    }

    pub fn is_active(&self) -> bool {
        self.composed.is_some_and(|prim| prim.is_active)
    }

    /// If it is an instance: a path that stands for its prototype, and is the same for all that share that.
    pub fn prototype(&self) -> Option<Path> {
        self.composed.and_then(|prim| prim.prototype).map(|number| format!("/__Prototype_{number}").into())
    }

    /// The names of its applied API schemas, such as `MeshLightAPI` or `CollectionAPI:shadowLink`.
    pub fn api_schemas(&self) -> Vec<String> {
        self.composed
            .iter()
            .flat_map(|prim| prim.token_list("apiSchemas"))
            .map(|name| name.to_string())
            .collect()
    }

    /// Its metadata `key`, which is a list of integers that layers edit.
    pub fn integer_list(&self, key: &str) -> Vec<i64> {
        self.composed.map(|prim| prim.integer_list(key)).unwrap_or_default()
    }

    /// Metadata of its stage, such as `upAxis`.
    pub fn stage_metadata(&self, key: &str) -> Option<Value> {
        self.stage.metadata(key).cloned()
    }

    /// The metadata `key` of the property `name`.
    pub fn property_metadata(&self, name: &str, key: &str) -> Option<Value> {
        self.composed.and_then(|prim| prim.property_metadata(name, key)).cloned()
    }

    /// The paths that an attribute is connected to.
    pub fn connections(&self, attribute: &str) -> Vec<Path> {
        self.composed.map(|prim| prim.connections(attribute, self.stage)).unwrap_or_default()
    }

    /// The names of the properties that some layer has an opinion on, in OpenUSD's order.
    pub fn property_names(&self) -> Vec<String> {
        self.composed.iter().flat_map(|prim| prim.property_names()).map(|name| name.to_string()).collect()
    }

    /// The paths that a relationship finally leads to.
    pub fn targets(&self, relationship: &str) -> Vec<Path> {
        self.composed.map(|prim| prim.forwarded_targets(relationship, self.stage)).unwrap_or_default()
    }
}

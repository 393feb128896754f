//! A composed prim, and its place in the stage's namespace. `attribute` adds the methods that read its values.

use super::error_text;
use super::time_code::TimeCodeMap;
use crate::import::stage::Timeline;
use crate::loader::Loader;
use openusd::sdf::{Path, Specifier, Value};
use openusd::usd;

/// A prim, with what is needed to read its attributes over time and the files that they name.
#[derive(Clone)]
pub struct Prim<'a> {
    pub(super) handle: usd::Prim,
    pub time_codes: &'a TimeCodeMap,
    pub loader: &'a Loader,
}

impl Prim<'_> {
    pub fn path(&self) -> &Path {
        self.handle.path()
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
        Self { handle: self.handle.stage().prim(path.prim_path()), ..*self }
    }

    /// Its ancestors from the top down, without the pseudo-root, and then itself.
    pub fn ancestors_and_self(&self) -> Vec<Self> {
        let mut prims: Vec<Self> =
            self.path().ancestors_below_root().map(|path| self.prim_at(&path)).collect();
        prims.reverse();
        prims
    }

    pub fn children(&self) -> Result<Vec<Self>, String> {
        let handles = self.handle.children().map_err(error_text)?;
        Ok(handles.into_iter().map(|handle| Self { handle, ..*self }).collect())
    }

    /// The name of its schema, which is empty for a typeless prim.
    pub fn type_name(&self) -> Result<String, String> {
        let name = self.handle.type_name().map_err(error_text)?;
        Ok(name.map(|name| name.to_string()).unwrap_or_default())
    }

    /// Whether its kind is `component`, which marks a leaf of the model hierarchy.
    pub fn is_component(&self) -> Result<bool, String> {
        let kind = self.handle.kind().map_err(error_text)?;
        Ok(kind.is_some_and(|kind| kind.as_str() == "component"))
    }

    /// Whether the stage has a prim at this path.
    pub fn exists(&self) -> Result<bool, String> {
        self.handle.is_valid().map_err(error_text)
    }

    /// Whether it is a `def`, rather than a class or a bare over.
    pub fn is_defined(&self) -> Result<bool, String> {
        Ok(self.handle.specifier().map_err(error_text)? == Some(Specifier::Def))
    }

    pub fn is_active(&self) -> Result<bool, String> {
        self.handle.is_active().map_err(error_text)
    }

    /// If it is an instance: a path that stands for its prototype, and is the same for all that share that.
    pub fn prototype(&self) -> Result<Option<Path>, String> {
        self.handle.prototype().map_err(error_text)
    }

    /// The names of its applied API schemas, such as `MeshLightAPI` or `CollectionAPI:shadowLink`.
    pub fn api_schemas(&self) -> Result<Vec<String>, String> {
        Ok(self.handle.api_schemas().map_err(error_text)?.iter().map(ToString::to_string).collect())
    }

    /// Metadata of its stage, such as `upAxis`.
    pub fn stage_metadata(&self, key: &str) -> Result<Option<Value>, String> {
        self.handle.stage().stage_metadata(key).map_err(error_text)
    }

    /// The paths that an attribute is connected to.
    pub fn connections(&self, attribute: &str) -> Result<Vec<Path>, String> {
        self.handle.attribute(attribute).connections().map_err(error_text)
    }

    /// The names of the properties that some layer has an opinion on.
    pub fn property_names(&self) -> Result<Vec<String>, String> {
        let names = self.handle.property_names().map_err(error_text)?;
        Ok(names.iter().map(ToString::to_string).collect())
    }

    /// The paths that a relationship finally leads to.
    pub fn targets(&self, relationship: &str) -> Result<Vec<Path>, String> {
        self.handle.relationship(relationship).forwarded_targets().map_err(error_text)
    }
}

//! Reads Alembic archives in the Ogawa format: transforms, meshes, curves, points, instances and cameras. An archive
//! has no units, and Y is up.
//!
//! `ogawa` reads the container, `archive` and `property` the objects and properties in it, and `xform`, `mesh`,
//! `curves` and `camera` give AbcGeom's schemas their meanings. This file traverses the objects. `layer` reads them instead
//! as a USD layer, for a stage that refers to the archive.

mod archive;
mod camera;
mod curves;
mod geom_param;
mod layer;
mod mesh;
mod ogawa;
mod points;
mod property;
mod time_sampling;
mod xform;

pub use layer::{LEFT_OUT, read_layer};

use super::Ignored;
use super::bytes::cut_off;
use super::stage::{Excerpt, InstanceName, MAX_DEPTH, Stage, StageBuilder, Subtree, error_at};
use crate::asset::AnimatedTransform;
use crate::error::ensure;
use archive::{Archive, Object};
use glam::Vec3;
use points::PointSamples;
use property::CompoundProperty;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

pub fn read(bytes: &[u8], excerpt: Excerpt, ignored: &mut Ignored) -> Result<Stage, String> {
    let mut archive = Archive::open(bytes)?;
    archive.timeline.excerpt = excerpt;
    let builder = StageBuilder::new(archive.timeline);
    let mut traversal = Traversal { archive: &archive, builder, ignored, instance_sources: HashMap::new() };
    let root = traversal.collect(archive.top, "", 0)?;
    traversal.builder.finish(root)
}

/// What an object inherits from its parent.
struct Inherited {
    transform: AnimatedTransform,
    /// An identity transform that is absent while the object is hidden.
    visibility: AnimatedTransform,
    depth: usize,
}

/// A depth-first traversal of an archive. The source of instances is traversed once for all of them.
struct Traversal<'a> {
    archive: &'a Archive<'a>,
    builder: StageBuilder,
    ignored: &'a mut Ignored,
    /// What instances show, by their sources' paths. An entry is `None` while its source is being traversed.
    instance_sources: HashMap<String, Option<Rc<Subtree>>>,
}

impl<'a> Traversal<'a> {
    /// Collects an object and its descendants, in the space of the object's parent.
    fn collect(&mut self, root: Object<'a>, path: &str, depth: usize) -> Result<Subtree, String> {
        let inherited = Inherited {
            transform: AnimatedTransform::IDENTITY,
            visibility: AnimatedTransform::IDENTITY,
            depth,
        };
        let mut subtree = Subtree::default();
        self.visit(root, path, &inherited, &mut HashSet::new(), &mut subtree)?;
        let archive = self.archive;
        self.builder.plant_grooms(
            &mut subtree,
            &|path, time| points_at(archive, path, time),
            self.ignored,
        )?;
        Ok(subtree)
    }

    /// `visited` has the file offsets of the objects so far. Only a malformed file leads to one of them twice.
    fn visit(
        &mut self,
        object: Object<'a>,
        path: &str,
        inherited: &Inherited,
        visited: &mut HashSet<usize>,
        subtree: &mut Subtree,
    ) -> Result<(), String> {
        ensure!(inherited.depth < MAX_DEPTH, "it nests over {MAX_DEPTH} levels deep");
        if !object.group.is_empty() && !visited.insert(object.group.offset) {
            return Err(cut_off());
        }
        let with_path = |cause| error_at(path, cause);
        let passed_down = self.read_object(object, path, inherited, subtree).map_err(with_path)?;
        for child in self.archive.children(object).map_err(with_path)? {
            self.visit(child, &format!("{path}/{}", child.name), &passed_down, visited, subtree)?;
        }
        Ok(())
    }

    /// Adds what the object itself holds to `subtree`, and returns what its children inherit.
    fn read_object(
        &mut self,
        object: Object<'a>,
        path: &str,
        inherited: &Inherited,
        subtree: &mut Subtree,
    ) -> Result<Inherited, String> {
        let properties = CompoundProperty::of_object(self.archive, object)?;
        let visibility = xform::visibility(&properties, &inherited.visibility)?;
        let visible_transform = visibility.compose(&inherited.transform);
        let mut transform = inherited.transform.clone();

        match object.schema_name() {
            _ if object.is_instance() => {
                let source = self.instance_source(&instance_source_path(&properties)?, inherited.depth)?;
                let name = InstanceName { path: &Arc::from(path), id: None };
                subtree.instantiate(&source, &visible_transform, Some(name))?;
            }
            "Xform" => transform = xform::transform(&properties.compound(".xform")?, &inherited.transform)?,
            "PolyMesh" | "SubD" => {
                let caches = &mut self.builder.caches;
                let drawables = mesh::read(
                    self.archive,
                    object,
                    &properties,
                    path,
                    caches,
                    &mut self.ignored.at_prim(path),
                )?;
                subtree.add_drawables(drawables, &visible_transform, &Default::default());
            }
            name @ ("Curve" | "Points") => {
                let ignored = &mut self.ignored.at_prim(path);
                let drawables =
                    curves::read(self.archive, name, &properties, path, &mut self.builder.caches, ignored)?;
                subtree.add_drawables(drawables, &visible_transform, &Default::default());
            }
            "Camera" => {
                let schema = properties.compound(".geom")?;
                let timeline = self.archive.timeline;
                subtree.cameras.push(camera::read(&schema, path, transform.clone(), timeline)?);
            }
            // An object with no schema only groups others, and a face set is read with its mesh.
            "" | "FaceSet" => {}
            other => {
                self.ignored.at_prim(path).leave_out(format!("{other} objects"));
            }
        }
        Ok(Inherited { transform, visibility, depth: inherited.depth + 1 })
    }

    /// The contents of the object at `path`, for an instance at `depth`.
    fn instance_source(&mut self, path: &str, depth: usize) -> Result<Rc<Subtree>, String> {
        match self.instance_sources.get(path) {
            Some(Some(source)) => return Ok(source.clone()),
            Some(None) => return Err(format!("it is an instance of {path}, which is a cycle")),
            None => {}
        }
        self.instance_sources.insert(path.into(), None);
        let Some(object) = self.archive.find(path)? else {
            return Err(format!("it is an instance of {path}, which is missing"));
        };
        let mut source = self.collect(object, path, depth + 1)?;
        self.builder.copy_drawables(&mut source);
        let source = Rc::new(source);
        self.instance_sources.insert(path.into(), Some(source.clone()));
        Ok(source)
    }
}

/// The points of the shape at a path, at a time in the archive's excerpt or at its start.
fn points_at(archive: &Archive, path: &str, time: f64) -> Result<Vec<Vec3>, String> {
    let Some(object) = archive.find(path)? else { return Ok(Vec::new()) };
    let schema = CompoundProperty::of_object(archive, object)?.compound(".geom")?;
    Ok(PointSamples::read(&schema)?.at(time, false))
}

fn instance_source_path(properties: &CompoundProperty) -> Result<String, String> {
    let bytes = properties.simple(".instanceSource")?.samples.values[0];
    Ok(String::from_utf8_lossy(bytes).trim_end_matches('\0').into())
}

//! Alembic archives in the Ogawa format: transforms, meshes, instances and cameras. They have no units, and Y is up.

mod archive;
mod mesh;
mod ogawa;

use super::Ignored;
use super::bytes::cut_off;
use super::stage::{Camera, Found, Library, MAX_DEPTH, Op, Optics, Samples, Stage, route_of};
use crate::asset::AnimatedTransform;
use crate::error::ensure;
use archive::{Archive, Object, Property, tag};
use glam::DVec2;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

struct Walk<'a> {
    archive: &'a Archive<'a>,
    library: Library,
    ignored: &'a mut Ignored,
    /// What instances show, by their sources' paths. `None` while one is being gathered.
    sources: HashMap<String, Option<Rc<Found>>>,
}

impl<'a> Walk<'a> {
    fn transform(
        &self,
        schema: &[Property<'a>],
        parent: &AnimatedTransform,
    ) -> Result<AnimatedTransform, String> {
        let track = |name| self.archive.track(schema, name);
        let inherits = track(".inherits")?.held(0.0) != [0.0];
        let (values, mut route, mut first) = (track(".vals")?, AnimatedTransform::HOME, 0);
        let numbers: Vec<Vec<f64>> =
            (0..values.samples.times.len()).map(|sample| values.numbers(sample)).collect();
        for code in track(".ops")?.indices(0.0) {
            let op = match code >> 4 {
                0 => Op::Scale,
                1 => Op::Translate,
                2 => Op::AxisAngle,
                3 => Op::Matrix,
                axis @ 4..7 => Op::RotateAbout(axis as usize - 4),
                other => return Err(format!("{other} is not a transform operation")),
            };
            ensure!(first < 1024, "its transform has too many operations");
            let own = numbers
                .iter()
                .map(|all| all.iter().copied().skip(first).take(op.numbers()).collect())
                .collect();
            route = route.carrying(&route_of(op, Samples::new(values.samples.times.clone(), own))?);
            first += op.numbers();
        }
        Ok(if inherits { parent.carrying(&route) } else { route })
    }

    /// Its lens is in millimetres and its film in centimetres. With no unit for the scene, it can have no depth of field.
    fn camera(
        &mut self,
        schema: &[Property<'a>],
        path: &str,
        route: AnimatedTransform,
    ) -> Result<Camera, String> {
        let core = self.archive.track(schema, ".core")?;
        let optics = |time: f64| {
            let [focal, width, across, height, up, squeeze, ..] = core.blended(time)[..] else {
                return Err(cut_off());
            };
            if across != 0.0 || up != 0.0 {
                self.ignored.insert("a camera's film offset".into());
            }
            Ok(Optics {
                window: DVec2::new(width * squeeze, height) * 10.0 / focal,
                focus: 0.0,
                lens_radius: 0.0,
            })
        };
        let optics =
            self.archive.timeline.times_if(core.samples.varies()).map(optics).collect::<Result<_, _>>()?;
        Ok(Camera { path: path.into(), route, orthographic: false, optics })
    }

    fn source(&mut self, path: &str, depth: usize) -> Result<Rc<Found>, String> {
        if let Some(known) = self.sources.get(path) {
            return known.clone().ok_or_else(|| format!("it is an instance of {path}, which is a cycle"));
        }
        self.sources.insert(path.into(), None);
        let object =
            path.split('/').filter(|name| !name.is_empty()).try_fold(self.archive.top, |parent, name| {
                let child = self.archive.children(parent)?.into_iter().find(|own| own.name == name);
                child.ok_or_else(|| format!("it is an instance of {path}, which is missing"))
            })?;
        let mut found = Found::default();
        self.visit(object, path, [&AnimatedTransform::HOME; 2], depth + 1, &mut HashSet::new(), &mut found)?;
        found
            .copies
            .extend(std::mem::take(&mut found.loose).into_iter().map(|member| self.library.copy_of(member)));
        let found = Rc::new(found);
        self.sources.insert(path.into(), Some(found.clone()));
        Ok(found)
    }

    /// Returns its route, and the one that only comes and goes.
    fn content(
        &mut self,
        object: Object<'a>,
        path: &str,
        [above, shown]: [&AnimatedTransform; 2],
        depth: usize,
        into: &mut Found,
    ) -> Result<[AnimatedTransform; 2], String> {
        let (archive, schema) = (self.archive, tag(object.metadata, "schema"));
        let properties = archive.properties(object)?;
        let visible = archive.track(&properties, "visible")?;
        let flags = (0..visible.samples.times.len()).map(|sample| visible.numbers(sample) != [0.0]).collect();
        let flags = Samples::new(visible.samples.times, flags);
        let shown = if flags.values == [true] {
            shown.clone()
        } else {
            shown.carrying(&AnimatedTransform::blinking(move |time| *flags.held(time)))
        };
        let route = shown.carrying(above);
        match schema.split('_').nth(1).unwrap_or_default() {
            _ if tag(object.metadata, "isInstance") == "1" => {
                let source =
                    String::from_utf8_lossy(archive.track(&properties, ".instanceSource")?.samples.values[0]);
                into.place(
                    &*self.source(source.trim_end_matches('\0'), depth)?,
                    &route,
                    Some((&Arc::from(path), None)),
                )?;
            }
            "Xform" => return Ok([self.transform(&archive.inside(&properties, ".xform")?, above)?, shown]),
            "PolyMesh" | "SubD" => {
                let members = mesh::read(archive, object, path, self.ignored)?;
                into.loose.extend(
                    members
                        .into_iter()
                        .map(|own| super::stage::Member { route: route.carrying(&own.route), ..own }),
                );
            }
            "Camera" => {
                into.cameras.push(self.camera(&archive.inside(&properties, ".geom")?, path, above.clone())?)
            }
            "" | "FaceSet" => {}
            other => _ = self.ignored.insert(format!("{other} objects")),
        }
        Ok([above.clone(), shown])
    }

    fn visit(
        &mut self,
        object: Object<'a>,
        path: &str,
        routes: [&AnimatedTransform; 2],
        depth: usize,
        seen: &mut HashSet<usize>,
        into: &mut Found,
    ) -> Result<(), String> {
        ensure!(depth < MAX_DEPTH, "it nests over {MAX_DEPTH} levels deep");
        ensure!(object.group.count() == 0 || seen.insert(object.group.offset), "{}", cut_off());
        let here = |cause: String| {
            if cause.starts_with('/') || path.is_empty() { cause } else { format!("{path}: {cause}") }
        };
        let [route, shown] = self.content(object, path, routes, depth, into).map_err(here)?;
        for child in self.archive.children(object).map_err(here)? {
            self.visit(child, &format!("{path}/{}", child.name), [&route, &shown], depth + 1, seen, into)?;
        }
        Ok(())
    }
}

pub fn read(bytes: &[u8], ignored: &mut Ignored) -> Result<Stage, String> {
    let (archive, mut found) = (Archive::open(bytes)?, Found::default());
    let mut walk =
        Walk { archive: &archive, library: Library::new(archive.timeline), ignored, sources: HashMap::new() };
    walk.visit(archive.top, "", [&AnimatedTransform::HOME; 2], 0, &mut HashSet::new(), &mut found)?;
    walk.library.finish(found, None)
}

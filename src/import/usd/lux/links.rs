//! Finds which of a stage's copies and volumes are in each light's `lightLink` and `shadowLink`.

use crate::import::Ignored;
use crate::import::stage::{Link, Stage};
use crate::import::usd::prim::Prim;
use crate::import::usd::shade::collection::{Collections, Members, Rule, Rules};
use crate::import::usd::{curves, implicit};
use openusd::sdf::{self, Path};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

/// How much of what a prim draws is in a collection.
#[derive(Clone, Copy, Default)]
struct Share {
    has_members: bool,
    has_others: bool,
}

fn has_by_rules(rules: &Rules, path: &Path) -> bool {
    if let Some(&own) = rules.get(path) {
        return own != Rule::Exclude;
    }
    let ancestors = std::iter::successors(path.parent(), Path::parent);
    let inherited =
        ancestors.filter_map(|ancestor| rules.get(&ancestor)).find(|&&rule| rule != Rule::ExplicitOnly);
    inherited == Some(&Rule::Expand)
}

fn has(members: &Members, path: &Path) -> bool {
    match members {
        Members::Rules(rules) => has_by_rules(rules, path),
        Members::Expression(expression) => expression.includes(&expression.at_path(path)),
    }
}

fn is_gprim(prim: &Prim) -> bool {
    let name = prim.type_name();
    matches!(name, "Mesh" | "Volume") || implicit::TYPES.contains(&name) || curves::TYPES.contains(&name)
}

fn draws_anything(prim: &Prim) -> bool {
    is_gprim(prim)
        || prim.type_name() == "PointInstancer"
        || prim.children().iter().any(|child| child.is_active() && draws_anything(child))
}

/// One collection, as it is asked about a stage's objects.
struct Query {
    members: Members,
    /// The paths at or under which a rule lies.
    ruled: HashSet<Path>,
}

impl Query {
    fn new(members: Members) -> Self {
        let mut ruled = HashSet::new();
        if let Members::Rules(rules) = &members {
            ruled.extend(
                rules.keys().flat_map(|path| std::iter::successors(Some(path.clone()), Path::parent)),
            );
        }
        Self { members, ruled }
    }

    /// Whether all that is under a path is as the path itself is.
    fn is_settled(&self, path: &Path) -> bool {
        match &self.members {
            Members::Rules(_) => !self.ruled.contains(path),
            Members::Expression(expression) => expression.at_path(path).is_over(),
        }
    }

    /// Adds what is drawn at or under a prim. A PointInstancer is linked as a whole, or by its prototypes.
    fn add(&self, prim: &Prim, share: &mut Share) {
        let is_member = has(&self.members, prim.path());
        let is_settled = self.is_settled(prim.path());
        let is_matched_instancer = is_member
            && prim.type_name() == "PointInstancer"
            && matches!(self.members, Members::Expression(_));
        if is_gprim(prim) || is_matched_instancer || (is_settled && draws_anything(prim)) {
            share.has_members |= is_member;
            share.has_others |= !is_member;
        } else if !is_settled {
            prim.children().iter().filter(|child| child.is_active()).for_each(|child| self.add(child, share));
        }
    }
}

/// The link that one of a light's collections amounts to among these objects, unless it has all of them.
fn link_of(
    light: &Prim,
    name: &str,
    objects: &BTreeSet<Arc<str>>,
    collections: &mut Collections,
    ignored: &mut Ignored,
) -> Result<Option<Arc<Link>>, String> {
    let Some(members) = collections.of_light(light, name, ignored)? else { return Ok(None) };
    // What a shot adds to the stage has no path, and is as a new prim at the root would be.
    let includes_rest = has(&members, &sdf::path("/_").map_err(|cause| cause.to_string())?);
    let query = Query::new(members);
    let mut exceptions = BTreeSet::new();
    for object in objects {
        let Ok(path) = sdf::path(&**object) else { continue };
        let mut share = Share::default();
        query.add(&light.prim_at(&path), &mut share);
        if share.has_members && share.has_others {
            ignored.at_prim(object).approximate(format!(
                "a `{name}` that has only a part of an instance, a component or an agent, and is given all of it"
            ));
        }
        let is_member = share.has_members || (!share.has_others && has(&query.members, &path));
        if is_member != includes_rest {
            exceptions.insert(object.clone());
        }
    }
    Ok((!includes_rest || !exceptions.is_empty()).then(|| Link::Prims { includes_rest, exceptions }.into()))
}

/// Gives each of a stage's lights its links.
pub fn link_lights(pseudo_root: &Prim, stage: &mut Stage, ignored: &mut Ignored) -> Result<(), String> {
    let mut objects = None;
    let mut collections = Collections::default();
    // The lights of a PointInstancer's instances have one path.
    let mut known: HashMap<Arc<str>, [Option<Arc<Link>>; 2]> = HashMap::new();
    for light in &mut stage.lights {
        let Ok(path) = sdf::path(&*light.path) else { continue };
        let prim = pseudo_root.prim_at(&path);
        if !known.contains_key(&light.path) {
            let mut links = [None, None];
            for (link, name) in links.iter_mut().zip(super::LINKS) {
                if super::may_leave_some_out(&prim, name)? {
                    let objects = objects.get_or_insert_with(|| {
                        let copies = stage.copies.chunk_by(|a, b| a.path == b.path).map(|run| &run[0].path);
                        copies.chain(stage.volumes.iter().map(|volume| &volume.path)).cloned().collect()
                    });
                    // A part of a live stage lacks the objects, and excludes each by its own path.
                    let of_part = stage.is_part.then(|| {
                        let excluded = prim.targets(&format!("collection:{name}:excludes"));
                        excluded.iter().map(|path| path.as_str().into()).collect()
                    });
                    *link =
                        link_of(&prim, name, of_part.as_ref().unwrap_or(objects), &mut collections, ignored)?;
                }
            }
            known.insert(light.path.clone(), links);
        }
        [light.tags.light_link, light.tags.shadow_link] = known[&light.path].clone();
    }
    Ok(())
}

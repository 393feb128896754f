//! Finds which of a stage's copies and volumes are in each light's `lightLink` and `shadowLink`.

use crate::import::Ignored;
use crate::import::stage::{Link, Stage};
use crate::import::usd::prim::Prim;
use crate::import::usd::shade::collection::{Collections, Members, Rule, Rules};
use crate::import::usd::{curves, implicit};
use openusd::sdf::{self, Path};
use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Bound;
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

    /// Whether it has what a shot adds to the stage. That has no path, and is as a new prim at the root would be.
    fn includes_rest(&self) -> Result<bool, String> {
        Ok(match &self.members {
            Members::Rules(rules) => rules.get(&Path::abs_root()) == Some(&Rule::Expand),
            expression => has(expression, &sdf::path("/_").map_err(|cause| cause.to_string())?),
        })
    }

    /// The objects that a rule lies at, under or above, if that rule is not the root's. An expression may match any.
    fn may_differ_from_rest<'a>(&self, objects: &'a Objects) -> BTreeSet<&'a Arc<str>> {
        let Members::Rules(rules) = &self.members else { return objects.iter().collect() };
        let mut found = BTreeSet::from_iter(self.ruled.iter().filter_map(|path| objects.get(path.as_str())));
        for path in rules.keys().filter(|&path| *path != Path::abs_root()) {
            let prefix = format!("{path}/");
            let from_prefix = objects.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
            found.extend(from_prefix.take_while(|object| object.starts_with(&prefix)));
        }
        found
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

/// The paths of a stage's copies and volumes.
type Objects = BTreeSet<Arc<str>>;

/// The link that a light's collection amounts to among these objects, unless it has all of them.
fn link_of(
    light: &Prim,
    name: &str,
    members: Members,
    objects: &Objects,
    ignored: &mut Ignored,
) -> Result<Option<Arc<Link>>, String> {
    let query = Query::new(members);
    let includes_rest = query.includes_rest()?;
    let mut exceptions = BTreeSet::new();
    for object in query.may_differ_from_rest(objects) {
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

/// Finds the links of a stage's lights. Thousands of lamps may have equal collections, and those share one link.
struct Linker<'a> {
    stage: &'a Stage,
    objects: Option<Objects>,
    collections: Collections,
    /// The links so far, by their collections' names and the digests of their members.
    links: HashMap<(&'static str, u128), Option<Arc<Link>>>,
}

impl Linker<'_> {
    fn link(
        &mut self,
        light: &Prim,
        name: &'static str,
        ignored: &mut Ignored,
    ) -> Result<Option<Arc<Link>>, String> {
        if !super::may_leave_some_out(light, name)? {
            return Ok(None);
        }
        let Some(members) = self.collections.of_light(light, name, ignored)? else { return Ok(None) };
        // A part of a live stage lacks the objects, and excludes each by its own path.
        if self.stage.is_part {
            let excluded = light.targets(&format!("collection:{name}:excludes"));
            let objects = excluded.iter().map(|path| path.as_str().into()).collect();
            return link_of(light, name, members, &objects, ignored);
        }

        let objects = self.objects.get_or_insert_with(|| {
            let copies = self.stage.copies.chunk_by(|a, b| a.path == b.path).map(|run| &run[0].path);
            copies.chain(self.stage.volumes.iter().map(|volume| &volume.path)).cloned().collect()
        });
        let link = match self.links.entry((name, members.digest())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(link_of(light, name, members, objects, ignored)?),
        };
        Ok(link.clone())
    }
}

/// Gives each of a stage's lights its links.
pub fn link_lights(pseudo_root: &Prim, stage: &mut Stage, ignored: &mut Ignored) -> Result<(), String> {
    let mut linker =
        Linker { stage, objects: None, collections: Collections::default(), links: HashMap::new() };
    // The lights of a PointInstancer's instances have one path.
    let mut by_path = HashMap::new();
    for light in &stage.lights {
        let Ok(path) = sdf::path(&*light.path) else { continue };
        if let Entry::Vacant(new) = by_path.entry(light.path.clone()) {
            let prim = pseudo_root.prim_at(&path);
            let [light_link, shadow_link] = super::LINKS.map(|name| linker.link(&prim, name, ignored));
            new.insert([light_link?, shadow_link?]);
        }
    }
    for light in &mut stage.lights {
        if let Some(links) = by_path.get(&light.path) {
            [light.tags.light_link, light.tags.shadow_link] = links.clone();
        }
    }
    Ok(())
}

//! The groups and the links of a scene's lights.

use super::Environment;
use crate::error::{self, ensure};
use crate::import::stage::{LightTags, Link};
use crate::scene::Scene;
use crate::scene::shot::{PathPattern, keys};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;
use std::sync::Arc;

/// The groups that every scene has, in the order of the layout's `GROUP_` constants.
const FIXED_GROUPS: [&str; 3] = ["other", "sky", "emission"];
/// The most bytes in a group's name.
const MAX_NAME_BYTES: usize = 64;

/// What a link can tell a copy or a volume by.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Linkable<'a> {
    /// Its entry's name, or its path in the stage.
    pub name: &'a str,
    pub asset: Option<&'a str>,
}

/// One of the names in a shot's link.
struct Name<'a> {
    text: &'a str,
    pattern: PathPattern,
}

impl<'a> Name<'a> {
    fn all(texts: &'a [String]) -> Vec<Self> {
        texts.iter().map(|text| Self { text, pattern: PathPattern::new(text) }).collect()
    }

    fn names(&self, thing: Linkable) -> bool {
        thing.name == self.text || thing.asset == Some(self.text) || self.pattern.covers(thing.name)
    }
}

impl Link {
    /// The test of whether something is in it.
    pub fn test(&self) -> Box<dyn Fn(Linkable) -> bool + Sync + '_> {
        match self {
            Self::Names { include, exclude } => {
                let include = include.as_deref().map(Name::all);
                let exclude = Name::all(exclude);
                let any = |names: &[Name], thing: Linkable| names.iter().any(|name| name.names(thing));
                Box::new(move |thing| {
                    include.as_ref().is_none_or(|names| any(names, thing)) && !any(&exclude, thing)
                })
            }
            Self::Prims { includes_rest, exceptions } => {
                Box::new(|thing| exceptions.contains(thing.name) != *includes_rest)
            }
        }
    }

    /// Whether it has whatever it does not name.
    pub fn includes_rest(&self) -> bool {
        matches!(self, Self::Names { include: None, .. } | Self::Prims { includes_rest: true, .. })
    }
}

impl LightTags {
    /// These tags, with whichever of a light's keys are given on top.
    pub(in crate::scene) fn with_keys(
        &self,
        group: Option<&str>,
        links: [&Option<keys::Link>; 2],
    ) -> Result<Self, String> {
        if let Some(name) = group {
            let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter));
            ensure!(
                is_plain && (1..=MAX_NAME_BYTES).contains(&name.len()),
                "a group's name is a part of its channels', and so must be 1 to {MAX_NAME_BYTES} bytes of letters, digits, `_` and `-`"
            );
        }
        let link = |keys: &Option<keys::Link>, earlier: &Option<Arc<Link>>| match keys.clone() {
            Some(keys::Link { include: None, exclude }) if exclude.is_empty() => None,
            Some(keys::Link { include, exclude }) => Some(Link::Names { include, exclude }.into()),
            None => earlier.clone(),
        };
        Ok(Self {
            group: group.map(Arc::from).or(self.group.clone()),
            light_link: link(links[0], &self.light_link),
            shadow_link: link(links[1], &self.shadow_link),
        })
    }
}

impl Environment {
    pub fn group(&self) -> &str {
        self.group.as_deref().unwrap_or(FIXED_GROUPS[crate::layout::GROUP_SKY as usize])
    }
}

impl Scene {
    /// The tags of its lights and its domes.
    pub fn light_tags(&self) -> impl Iterator<Item = &LightTags> {
        let of_domes = self.environment.domes.iter().map(|dome| &dome.tags);
        self.lights.iter().map(|light| &light.tags).chain(of_domes)
    }

    /// The names of its groups of lights: those that every scene has, and then the rest in alphabetical order.
    pub fn light_groups(&self) -> Vec<String> {
        let named = self.light_tags().filter_map(|tags| tags.group.as_deref());
        let mut named: BTreeSet<&str> = named.chain([self.environment.group()]).collect();
        named.retain(|name| !FIXED_GROUPS.contains(name));
        FIXED_GROUPS.into_iter().chain(named).map(String::from).collect()
    }

    /// Refuses a link with a name that nothing has, since that is most likely misspelt.
    pub(in crate::scene) fn check_links<'a>(
        &self,
        tags: impl Iterator<Item = &'a LightTags>,
    ) -> Result<(), String> {
        let mut names = BTreeSet::new();
        for link in tags.flat_map(LightTags::links) {
            if let Link::Names { include, exclude } = &**link {
                names.extend(include.iter().flatten().chain(exclude));
            }
        }
        // A part of a long cache may lack what another part has.
        if names.is_empty() || self.excerpt.is_some() {
            return Ok(());
        }
        let of_copies = self.copies.groups().map(|(_, copy)| self.linkable(copy));
        let things: FxHashSet<Linkable> =
            of_copies.chain(self.volumes.iter().map(|volume| volume.linkable())).collect();
        for text in names {
            let name = Name { text, pattern: PathPattern::new(text) };
            if !things.iter().any(|&thing| name.names(thing)) {
                let known: BTreeSet<&str> =
                    things.iter().flat_map(|thing| thing.asset.into_iter().chain([thing.name])).collect();
                return Err(format!(
                    "a link names `{text}`, which no copy or volume is; {}",
                    error::suggest(text, known)
                ));
            }
        }
        Ok(())
    }

    pub fn linkable<'a>(&'a self, copy: &'a crate::scene::ModelCopy) -> Linkable<'a> {
        Linkable { name: &copy.matte, asset: Some(&self.models[copy.model].name) }
    }
}

//! Numbers the groups and the links of a scene's lights, and sorts its copies and volumes into classes by those links.

use super::{CompiledScene, Table};
use crate::error::ensure;
use crate::import::stage::{LightTags, Link};
use crate::layout::{self, LINK_WORDS, LightControls, LinkClass, NO_LINK, UNNAMED_CLASS};
use crate::prepare::Arrangement;
use crate::scene::{Linkable, Pass, Scene};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A shadow ray has a byte for its link and one for its group. Each group is also a plane of the film.
const MAX_LINKS: usize = (LINK_WORDS * u32::BITS - 1) as usize;
const MAX_GROUPS: usize = 64;

/// A bit for each link.
type LinkBits = [u32; LINK_WORDS as usize];

/// A scene's links. Its tables are empty if it has none.
#[derive(Clone, Default)]
pub(super) struct Links {
    /// The distinct links, of which the first has the number one.
    links: IndexSet<Arc<Link>>,
    pub classes: Table<LinkClass>,
    /// One for each number that a hit can name.
    pub copy_classes: Table<u16>,
    volume_classes: Vec<u16>,
}

fn link_bits(is_in_each: impl Iterator<Item = bool>) -> LinkBits {
    let mut bits = LinkBits::default();
    for (is_in, number) in is_in_each.zip(1..) {
        bits[number / 32] |= u32::from(is_in) << (number % 32);
    }
    bits
}

impl Links {
    pub fn new(scene: &Scene, arrangement: &Arrangement) -> Result<Self, String> {
        let links: IndexSet<Arc<Link>> = scene.light_tags().flat_map(LightTags::links).cloned().collect();
        if links.is_empty() {
            return Ok(Self::default());
        }
        ensure!(
            links.len() <= MAX_LINKS,
            "its lights have {} different links, and the limit is {MAX_LINKS}",
            links.len()
        );

        let tests = Vec::from_iter(links.iter().map(|link| link.test()));
        let mut classes = IndexSet::from([link_bits(links.iter().map(|link| link.includes_rest()))]);
        let mut known: FxHashMap<Linkable, usize> = FxHashMap::default();
        let mut class_of = |thing| {
            let new = || classes.insert_full(link_bits(tests.iter().map(|test| test(thing)))).0;
            *known.entry(thing).or_insert_with(new) as u16
        };
        let volume_classes = scene.volumes.iter().map(|volume| class_of(volume.linkable())).collect();
        let mut by_copy = vec![0; scene.copies.len()];
        for (indices, template) in scene.copies.groups() {
            by_copy[indices].fill(class_of(scene.linkable(template)));
        }
        ensure!(classes.len() <= 1 << u16::BITS, "its links sort its copies in over {} ways", 1 << u16::BITS);

        drop(tests);
        Ok(Self {
            links,
            classes: classes.into_iter().map(|words| LinkClass { words }).collect(),
            copy_classes: arrangement.hit_targets(scene).map(|(copy, _)| by_copy[copy as usize]).collect(),
            volume_classes,
        })
    }

    fn number_of(&self, link: &Option<Arc<Link>>) -> u32 {
        link.as_ref().and_then(|link| self.links.get_index_of(link)).map_or(NO_LINK, |index| index as u32 + 1)
    }

    pub fn volume_class(&self, volume: usize) -> u32 {
        self.volume_classes.get(volume).map_or(UNNAMED_CLASS, |&class| class.into())
    }
}

/// The groups that a scene's film keeps apart. There are none unless it has their pass.
pub(super) fn light_groups(scene: &Scene) -> Result<Vec<String>, String> {
    let groups = if scene.settings.aovs.has(Pass::Lights) { scene.light_groups() } else { vec![] };
    ensure!(
        groups.len() <= MAX_GROUPS,
        "it has {} groups of lights, and the limit is {MAX_GROUPS}",
        groups.len()
    );
    Ok(groups)
}

impl CompiledScene {
    /// The number of the environment's group of lights.
    pub fn sky_group(&self) -> u32 {
        self.group_number(self.scene.environment.group())
    }

    fn group_number(&self, name: &str) -> u32 {
        self.light_groups.iter().position(|group| group == name).unwrap_or_default() as u32
    }

    /// A light's controls with its tags. `default_group` is for a light that names none.
    pub(super) fn tagged(
        &self,
        controls: LightControls,
        tags: &LightTags,
        default_group: u32,
    ) -> LightControls {
        LightControls {
            flags: controls.flags | if tags.has_links() { layout::CONTROL_LINKS } else { 0 },
            light_link: self.links.number_of(&tags.light_link),
            shadow_link: self.links.number_of(&tags.shadow_link),
            group: tags.group.as_deref().map_or(default_group, |name| self.group_number(name)),
            ..controls
        }
    }
}

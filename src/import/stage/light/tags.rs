//! What a lighter says of a light beside its physics: its group, and its links.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// A light's group and links. By default it has none.
#[derive(Clone, Debug, Default)]
pub struct LightTags {
    pub group: Option<Arc<str>>,
    /// What it shines on, if that is not everything.
    pub light_link: Option<Arc<Link>>,
    /// What casts its shadows, if that is not everything.
    pub shadow_link: Option<Arc<Link>>,
}

/// A set of copies and volumes.
#[derive(Debug, PartialEq, Eq)]
pub enum Link {
    /// Those that a shot names: by an entry's name, an asset, or a pattern of paths. With no `include`, all are in.
    Names { include: Option<Vec<String>>, exclude: Vec<String> },
    /// Those in a stage's collection: all or none, but for those with just these paths.
    Prims { includes_rest: bool, exceptions: BTreeSet<Arc<str>> },
}

/// Thousands of lights may share a link of thousands of paths, so only the ends of those are hashed.
impl Hash for Link {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Names { include, exclude } => (include, exclude).hash(state),
            Self::Prims { includes_rest, exceptions } => {
                (includes_rest, exceptions.len(), exceptions.first(), exceptions.last()).hash(state);
            }
        }
    }
}

impl LightTags {
    pub fn links(&self) -> impl Iterator<Item = &Arc<Link>> {
        self.light_link.iter().chain(&self.shadow_link)
    }

    pub fn has_links(&self) -> bool {
        self.links().next().is_some()
    }
}

//! The patterns by which a shot names objects in a stage.

use wildmatch::WildMatch;

/// A path in a stage, which may have `*` and `?`. It stands for the objects that it matches, and all under them.
pub struct PathPattern {
    object: WildMatch,
    descendants: WildMatch,
}

impl PathPattern {
    pub fn new(pattern: &str) -> Self {
        let descendants = format!("{}/*", pattern.trim_end_matches('/'));
        Self { object: WildMatch::new(pattern), descendants: WildMatch::new(&descendants) }
    }

    /// Whether `path` is at or under a match. A name that does not start with `/` is not a path, and never is.
    pub fn covers(&self, path: &str) -> bool {
        path.starts_with('/') && (self.object.matches(path) || self.descendants.matches(path))
    }
}

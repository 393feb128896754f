//! Maps paths across a composition arc, from the namespace that it leads to into the one that it is written in.

use openusd::sdf::Path;

/// Pairs of a source and a target, which each stand for their descendants too. The longest match counts, and a source
/// with an empty target is not mapped.
#[derive(Clone, PartialEq)]
pub struct MapFunction(Vec<[Path; 2]>);

const SOURCE: usize = 0;
const TARGET: usize = 1;

impl MapFunction {
    /// Drops the pairs that the others imply, so that equal maps compare equal.
    pub fn new(mut pairs: Vec<[Path; 2]>) -> Self {
        pairs.sort_by(|a, b| a[SOURCE].cmp(&b[SOURCE]));
        pairs.dedup_by(|a, b| a[SOURCE] == b[SOURCE]);
        let mut map = Self(pairs);
        for index in (0..map.0.len()).rev() {
            let pair = map.0.remove(index);
            if map.to_target(&pair[SOURCE]).unwrap_or_default() != pair[TARGET] {
                map.0.insert(index, pair);
            }
        }
        map
    }

    pub fn identity() -> Self {
        Self(vec![[Path::abs_root(), Path::abs_root()]])
    }

    /// The same, but that a path which no pair covers maps to itself.
    pub fn with_root_identity(&self) -> Self {
        Self::new([Self::identity().0, self.0.clone()].concat())
    }

    pub fn inverse(&self) -> Self {
        let mapped = self.0.iter().filter(|pair| !pair[TARGET].is_empty());
        Self::new(mapped.map(|[source, target]| [target.clone(), source.clone()]).collect())
    }

    /// The map that applies `inner` first.
    pub fn compose(&self, inner: &Self) -> Self {
        let mut pairs = Vec::new();
        for [source, between] in &inner.0 {
            pairs.push([source.clone(), self.to_target(between).unwrap_or_default()]);
        }
        for [between, target] in &self.0 {
            pairs.extend(inner.to_source(between).map(|source| [source, target.clone()]));
        }
        Self::new(pairs)
    }

    pub fn to_target(&self, path: &Path) -> Option<Path> {
        self.map(path, SOURCE, TARGET)
    }

    pub fn to_source(&self, path: &Path) -> Option<Path> {
        self.map(path, TARGET, SOURCE)
    }

    /// A path is mapped only if the result would map back to it.
    fn map(&self, path: &Path, from: usize, to: usize) -> Option<Path> {
        let pair = self.best_match(path, from).filter(|pair| !pair[to].is_empty())?;
        let mapped = path.replace_prefix(&pair[from], &pair[to])?;
        (self.best_match(&mapped, to)?[to] == pair[to]).then_some(mapped)
    }

    fn best_match(&self, path: &Path, side: usize) -> Option<&[Path; 2]> {
        let matches = self.0.iter().filter(|pair| !pair[side].is_empty() && path.has_prefix(&pair[side]));
        matches.max_by_key(|pair| pair[side].as_str().len())
    }
}

//! Relocates, by which a layer stack moves prims that it gets from its references to other paths.

use super::stack::Sublayer;
use crate::import::usd_core::sdf::Value;
use openusd::sdf::Path;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Relocates {
    /// The target of each source. It is empty for a prim that is removed.
    pub targets: BTreeMap<Path, Path>,
    /// The source of each target.
    pub sources: BTreeMap<Path, Path>,
}

impl Relocates {
    /// Those that OpenUSD finds invalid are left out.
    pub fn of_layers(layers: &[Sublayer], left_out: &mut BTreeSet<String>) -> Self {
        let mut targets = BTreeMap::new();
        for layer in layers {
            let Some(Value::Relocates(pairs)) = layer.file.layer.root.fields.get("layerRelocates") else {
                continue;
            };
            for (source, target) in pairs.iter() {
                if source.prim_element_count() < 2 || !target.is_empty() && source.is_nested_with(target) {
                    left_out.insert(format!("the invalid relocate of {source}"));
                } else {
                    targets.entry(source.clone()).or_insert_with(|| target.clone());
                }
            }
        }

        let mut uses: FxHashMap<&Path, usize> = FxHashMap::default();
        targets
            .values()
            .filter(|target| !target.is_empty())
            .for_each(|target| *uses.entry(target).or_default() += 1);
        let is_vacated = |path: &Path| path.ancestors().any(|ancestor| targets.contains_key(&ancestor));
        let mut relocates = Self::default();
        for (source, target) in &targets {
            let shares_a_path = uses.contains_key(source) || uses.get(target).is_some_and(|&uses| uses > 1);
            if shares_a_path
                || is_vacated(target)
                || source.parent().is_some_and(|parent| is_vacated(&parent))
            {
                left_out.insert(format!("the relocate of {source}, which conflicts with another"));
                continue;
            }
            relocates.targets.insert(source.clone(), target.clone());
            if !target.is_empty() {
                relocates.sources.insert(target.clone(), source.clone());
            }
        }
        relocates
    }

    pub fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }

    /// Where the prims under `root` end up, each paired with the path that it had before any relocate.
    pub fn moves_under(&self, root: &Path) -> Vec<(Path, Path)> {
        let mut moves = Vec::new();
        for (target, source) in &self.sources {
            let original = self.original(source);
            let first_under_root = [&original, source].into_iter().find(|path| path.has_prefix(root));
            moves.extend(first_under_root.map(|source| (source.clone(), target.clone())));
        }
        moves
    }

    /// Undoes the relocates of a path's ancestors.
    fn original(&self, path: &Path) -> Path {
        let mut path = path.clone();
        for _ in 0..self.sources.len() {
            let moved = path.ancestors().find_map(|ancestor| self.sources.get_key_value(&ancestor));
            match moved.and_then(|(target, source)| path.replace_prefix(target, source)) {
                Some(earlier) => path = earlier,
                None => break,
            }
        }
        path
    }
}

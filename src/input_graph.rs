//! The files that a job has read, which of them refers to which, and the hash of it all.
//!
//! No path goes into the hash, since nodes may mount a folder anywhere. A file is known by its name and its bytes,
//! and a reference by the file that holds it and the text that is written there.

use crate::context::Warnings;
use crate::error::ensure;
use crate::files::Places;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::{Xxh3, xxh3_64, xxh3_128};

/// The hash of all that a frame or a fit is made from. Users' files hold it, so what goes into it is released.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct InputHash {
    /// The hash of the settings, and of the set of the files' names and bytes. The first release stored only this.
    pub contents: u128,
    /// The hash of that, and of which reference leads to which bytes.
    pub references: u128,
    /// Why work of the first release may be stale although its `contents` are right, as a clause about that release.
    pub doubt: Option<&'static str>,
}

impl InputHash {
    /// Accepts the hash in the checkpoint at `path`, or says why not. One that leaves a doubt costs a warning.
    pub fn admit_checkpoint(self, stored: u128, path: &Path, warnings: &Warnings) -> Result<(), String> {
        ensure!(
            stored == self.references || stored == self.contents,
            "the inputs or the settings have changed"
        );
        if let Some(doubt) = self.doubt.filter(|_| stored == self.contents) {
            warnings.warn(format!(
                "{}: it is resumed, though it is from the first release, which {doubt}; \
                 delete what comes of it to start afresh",
                path.display()
            ));
        }
        Ok(())
    }
}

/// The seed of a file's digest, which is the hash of its name.
pub fn name_seed(path: &Path) -> u64 {
    xxh3_64(path.file_name().unwrap_or_default().as_encoded_bytes())
}

/// A file, or something else that refers to files: a folder of photos, or the name of a numbered sequence.
#[derive(Default)]
struct Node {
    /// The digest of its name and its bytes. It has none if it was never read, and more if it changed meanwhile.
    digests: BTreeSet<u128>,
    /// The hash of the text of each of its references, with the index of the node that this leads to.
    references: BTreeSet<(u64, usize)>,
}

impl Node {
    /// Whether anything was taken from it. A file that is only named has no say in the hash.
    fn is_used(&self) -> bool {
        !self.digests.is_empty() || !self.references.is_empty()
    }
}

/// The inputs of one scene. The order in which they are added does not matter.
#[derive(Default)]
pub struct InputGraph {
    /// Each node by its place, which is the same however its path was spelled.
    nodes: IndexMap<PathBuf, Node>,
    /// The index of the node for each path as it was spelled.
    indices: FxHashMap<PathBuf, usize>,
    places: Places,
}

impl InputGraph {
    fn index_of(&mut self, path: &Path) -> usize {
        if let Some(&index) = self.indices.get(path) {
            return index;
        }
        let entry = self.nodes.entry(self.places.of(path));
        let index = entry.index();
        entry.or_default();
        self.indices.insert(path.into(), index);
        index
    }

    /// Notes that a file was read. Its digest must be seeded by `name_seed`.
    pub fn add_file(&mut self, path: &Path, digest: u128) {
        let index = self.index_of(path);
        self.nodes[index].digests.insert(digest);
    }

    /// Notes that the text `written`, in the file `referrer`, leads to `target`.
    pub fn add_reference(&mut self, referrer: &Path, written: &[u8], target: &Path) {
        let reference = (xxh3_64(written), self.index_of(target));
        let index = self.index_of(referrer);
        self.nodes[index].references.insert(reference);
    }

    /// Every file that was read or named.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.nodes.keys()
    }

    /// The hash of the graph, and of the text of some settings.
    pub fn hash(&self, settings: &[u8]) -> InputHash {
        let digests: BTreeSet<u128> = self.nodes.values().flat_map(|node| &node.digests).copied().collect();
        let contents = hash_of_set(&digests, settings);
        let references = hash_of_set(&self.labels(), &contents.to_le_bytes());

        // As long as a name has one content, the set of both also tells where each reference leads.
        let read_files = self.nodes.iter().filter(|(_, node)| !node.digests.is_empty());
        let names: BTreeSet<u64> = read_files.map(|(place, _)| name_seed(place)).collect();
        let doubt = (names.len() < digests.len()).then_some("could not tell files of one name apart");
        InputHash { contents, references, doubt }
    }

    /// A label for each node that is used, which stands for its bytes and for all that its references lead to.
    ///
    /// This is colour refinement (Weisfeiler and Leman, 1968), which copes with layers that refer to each other. Each
    /// round mixes a node's label with those of its targets, until that tells no more nodes apart. Nodes that are alike
    /// share a label, so it does not matter whether two references lead to one file or to copies of it.
    fn labels(&self) -> BTreeSet<u128> {
        let distinct = |labels: &[u128]| -> BTreeSet<u128> {
            let used = labels.iter().zip(self.nodes.values()).filter(|(_, node)| node.is_used());
            used.map(|(&label, _)| label).collect()
        };
        let mut labels: Vec<u128> = self.nodes.values().map(|node| hash_of_set(&node.digests, &[])).collect();
        let mut earlier_count = distinct(&labels).len();
        loop {
            labels = (0..labels.len()).map(|index| self.refined_label(index, &labels)).collect();
            let refined = distinct(&labels);
            if refined.len() <= earlier_count {
                return refined;
            }
            earlier_count = refined.len();
        }
    }

    fn refined_label(&self, index: usize, labels: &[u128]) -> u128 {
        let references = self.nodes[index].references.iter();
        let followed = references.filter(|&&(_, target)| self.nodes[target].is_used());
        let targets: BTreeSet<(u64, u128)> =
            followed.map(|&(written, target)| (written, labels[target])).collect();

        let mut hasher = Xxh3::new();
        hasher.update(&labels[index].to_le_bytes());
        for (written, label) in targets {
            hasher.update(&written.to_le_bytes());
            hasher.update(&label.to_le_bytes());
        }
        hasher.digest128()
    }
}

fn hash_of_set(digests: &BTreeSet<u128>, more: &[u8]) -> u128 {
    let mut bytes: Vec<u8> = digests.iter().flat_map(|digest| digest.to_le_bytes()).collect();
    bytes.extend(more);
    xxh3_128(&bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The hash of files with these digests, and of references from a file, by a text, to a file.
    fn hash(files: &[(&str, u128)], references: &[[&str; 3]]) -> u128 {
        let mut graph = InputGraph::default();
        for &(path, digest) in files {
            graph.add_file(Path::new(path), digest);
        }
        for [referrer, written, target] in references {
            graph.add_reference(Path::new(referrer), written.as_bytes(), Path::new(target));
        }
        graph.hash(&[]).references
    }

    #[test]
    fn a_swap_shows_beyond_any_number_of_like_files_and_in_any_order() {
        let files = |oak, pine| {
            [("shot", 1), ("a/1", 2), ("b/1", 2), ("a/2", 3), ("b/2", 3), ("a/3", oak), ("b/3", pine)]
        };
        let mut references = [
            ["shot", "a/1", "a/1"],
            ["shot", "b/1", "b/1"],
            ["a/1", "2", "a/2"],
            ["b/1", "2", "b/2"],
            ["a/2", "3", "a/3"],
            ["b/2", "3", "b/3"],
            ["a/2", "1", "a/1"],
            ["b/2", "1", "b/1"],
        ];
        let before = hash(&files(4, 5), &references);
        assert_ne!(hash(&files(5, 4), &references), before);

        let mut backwards = files(4, 5);
        backwards.reverse();
        references.reverse();
        assert_eq!(hash(&backwards, &references), before);
    }

    #[test]
    fn one_file_counts_as_two_copies_of_it_do_but_not_as_one_that_is_missing() {
        let apart = [["shot", "x", "a/leaf"], ["shot", "y", "b/leaf"]];
        let shared = hash(&[("shot", 1), ("a/leaf", 2)], &[apart[0], ["shot", "y", "a/leaf"]]);
        assert_eq!(hash(&[("shot", 1), ("a/leaf", 2), ("b/leaf", 2)], &apart), shared);
        assert_ne!(hash(&[("shot", 1), ("a/leaf", 2)], &apart), shared);
    }
}

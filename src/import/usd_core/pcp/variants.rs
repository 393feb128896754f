//! Selects a variant from each variant set. That waits until all other arcs are followed, since any site may select.

use super::graph::{Arc, Node, NodeId, ROOT};
use super::indexer::{Following, Indexer};
use super::strength::ranks;
use crate::import::usd_core::sdf::Token;
use openusd::sdf::{Path, PathElement};

/// A variant set from which nothing has been selected yet.
pub struct OpenVariantSet {
    node: NodeId,
    /// The path that has the set. It is the node's, or an ancestor's if an arc led to the node from below a root prim.
    owner: Path,
    name: Token,
    place_in_list: usize,
}

impl Node {
    /// The path of the variant that its arc selects, if it is such an arc.
    fn variant(&self) -> Option<Path> {
        (self.arc == Arc::Variant).then(|| self.path_of_arc())
    }
}

impl Indexer<'_> {
    pub fn open_variant_sets_of(&mut self, id: NodeId, with_ancestors: bool) {
        if self.is_nested() {
            return;
        }
        let node = &self.graph[id];
        let mut owners = Vec::from_iter(node.active_site().map(|site| (None, site.clone())));
        for ancestor in node.path.strict_ancestors().take_while(|_| with_ancestors) {
            let is_variant = ancestor.is_prim_variant_selection_path();
            if node.has_say_at(&ancestor) {
                owners.extend(node.stack.site(&ancestor).map(|site| (Some(ancestor), site)));
            }
            // The sets above a variant were open when that variant was selected.
            if is_variant {
                break;
            }
        }
        for (ancestor, site) in owners {
            let Ok(arcs) = site.arcs(&node.stack, &self.composer.layers) else { continue };
            for (place_in_list, name) in arcs.variant_sets.iter().enumerate() {
                let owner = ancestor.as_ref().unwrap_or(&node.path).clone();
                self.open_variant_sets.push(OpenVariantSet {
                    node: id,
                    owner,
                    name: name.clone(),
                    place_in_list,
                });
            }
        }
    }

    /// Adds the variant of the strongest set that has a selection, if any has. The rest stay open, since that variant may
    /// select for them.
    pub fn select_next_variant(&mut self) -> bool {
        if self.open_variant_sets.is_empty() {
            return false;
        }
        let order = self.graph.subtree(ROOT);
        let ranks = ranks(&order);
        let graph = &self.graph;
        self.open_variant_sets.retain(|set| graph[set.node].has_say_at(&set.owner));
        self.open_variant_sets.sort_by_key(|set| {
            let is_own = set.owner == graph[set.node].path;
            (is_own, ranks[set.node], set.owner.as_str().len(), set.place_in_list)
        });

        let mut sets = self.open_variant_sets.iter().enumerate();
        let Some((index, variant)) =
            sets.find_map(|(index, set)| Some((index, self.selection(set, &order)?)))
        else {
            return false;
        };
        let set = self.open_variant_sets.remove(index);
        self.add_variant(&set, &variant);
        true
    }

    fn selection(&self, set: &OpenVariantSet, strength_order: &[NodeId]) -> Option<Token> {
        let paths = self.paths_in_nodes(set);
        let nodes = || strength_order.iter().filter_map(|&id| Some((&self.graph[id], paths[id].as_ref()?)));
        let sites = || {
            nodes().filter(|(node, path)| node.has_say_at(path)).filter_map(|(node, path)| {
                Some((node, node.stack.site(&within_variant(path, node.variant()))?))
            })
        };

        // A prim gets the same variant wherever it has a set of this name.
        if let Some(earlier) = nodes().find_map(|(node, path)| selected_variant(node, path, &set.name)) {
            return Some(earlier);
        }
        let offered = || {
            sites()
                .flat_map(|(_, site)| {
                    Vec::from_iter(site.variants(&set.name).into_iter().flat_map(|set| set.keys().cloned()))
                })
                .collect()
        };
        if let Some(chosen) = self.composer.choices.choose(&self.graph[ROOT].path, &set.name, offered) {
            return Some(chosen);
        }
        let mut written = sites().filter_map(|(node, site)| {
            site.arcs(&node.stack, &self.composer.layers).ok()?.selections.get(&set.name).cloned()
        });
        written.next().filter(|variant| !variant.is_empty())
    }

    /// The path that a set's owner has in each node, where the arcs between them map it.
    fn paths_in_nodes(&self, set: &OpenVariantSet) -> Vec<Option<Path>> {
        let graph = &self.graph;
        let mut top = set.node;
        let mut path = set.owner.strip_all_variant_selections();
        while top != ROOT
            && let Some(above) = graph[top].to_parent.to_target(&path)
        {
            top = graph[top].parent;
            path = above;
        }
        let mut paths = vec![None; graph.nodes.len()];
        paths[top] = Some(path);
        for id in top + 1..graph.nodes.len() {
            paths[id] = paths[graph[id].parent].as_ref().and_then(|path| graph[id].to_parent.to_source(path));
        }
        paths
    }

    fn add_variant(&mut self, set: &OpenVariantSet, variant: &str) {
        let graph = &self.graph;
        let parent = &graph[set.node];
        let selected = set.owner.append_variant_selection(&set.name, variant);
        let Some(path) = parent.path.replace_prefix(&set.owner, &selected) else { return };
        let levels_below_arc = parent.path.prim_element_count() - set.owner.prim_element_count();

        let has_ancestors = levels_below_arc > 0;
        let is_own_class =
            |node: &Node| node.arc.is_class() && node.levels_below_arc == 0 && !node.is_inert();
        let skips_duplicates = has_ancestors && graph.chain(set.node).any(|id| is_own_class(&graph[id]));
        let node = self.new_node(set.node, Arc::Variant, &parent.stack, path);
        let node = Node { levels_below_arc, place_in_list: set.place_in_list, ..node };
        self.add_arc(node, Following { has_ancestors, skips_duplicates });
    }
}

/// The variant that a node stands for, if that is of the set `name` of the prim at `owner`.
fn selected_variant(node: &Node, owner: &Path, name: &str) -> Option<Token> {
    let path = node.variant()?;
    let prim = path.ancestors().find(|ancestor| !ancestor.is_prim_variant_selection_path())?;
    match path.last_element()? {
        PathElement::Variant { set, selection } if set == name && prim == *owner => Some(selection.into()),
        _ => None,
    }
}

/// Puts a path that has no variant selections into a variant, if it is at or under the prim that has that variant.
pub fn within_variant(path: &Path, variant: Option<Path>) -> Path {
    let within =
        variant.and_then(|variant| path.replace_prefix(&variant.strip_all_variant_selections(), &variant));
    within.unwrap_or_else(|| path.clone())
}

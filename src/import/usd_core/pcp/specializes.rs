//! Makes what a prim specializes weaker than all else, however deep in its graph the arc is written.
//!
//! Such an arc leaves an inert placeholder where it is written. A copy of that is propagated to the root, where it comes
//! last, and only the copy gives opinions and has children.

use super::graph::{Arc, Graph, Node, NodeId, ROOT};
use super::indexer::{Following, Indexer};

impl Graph {
    pub fn is_propagated(&self, id: NodeId) -> bool {
        let node = &self[id];
        node.arc == Arc::Specialize && node.parent == ROOT && node.has_site_of(&self[node.origin])
    }

    /// The node that a propagated one is a copy of. Any other stands for itself.
    pub fn placeholder_of(&self, id: NodeId) -> NodeId {
        if self.is_propagated(id) { self[id].origin } else { id }
    }

    /// The copy of a placeholder. Any other node stands for itself.
    pub fn propagated_of(&self, id: NodeId) -> NodeId {
        let specializes =
            self[ROOT].children.iter().rev().take_while(|&&child| self[child].arc == Arc::Specialize);
        specializes
            .copied()
            .find(|&child| self[child].origin == id && self.is_propagated(child))
            .unwrap_or(id)
    }
}

impl Indexer<'_> {
    /// Gives the node at the root for a placeholder, which may have been there already.
    pub fn propagate(&mut self, placeholder: NodeId) -> Option<NodeId> {
        let graph = &self.graph;
        let written = &graph[placeholder];
        if let Some(&existing) = graph[ROOT].children.iter().find(|&&child| graph[child].has_site_of(written))
        {
            return Some(existing);
        }
        let node = Node {
            origin: placeholder,
            to_parent: graph.to_root(placeholder).into(),
            offset: written.offset,
            place_in_list: written.place_in_list,
            ..self.new_node(ROOT, Arc::Specialize, &written.stack, written.path.clone())
        };
        let following = Following { has_ancestors: !node.path.is_root_prim(), skips_duplicates: true };
        self.add_arc(node, following)
    }

    /// Propagates the placeholders that a nested indexer has left under a node.
    pub fn propagate_all(&mut self, top: NodeId) {
        for id in self.graph.subtree(top) {
            if self.graph[id].arc == Arc::Specialize && self.graph[id].parent != ROOT {
                self.propagate(id);
            }
        }
    }
}

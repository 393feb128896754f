//! Gives a relocated prim the opinions that references have at the path that it was moved from.

use super::graph::{Arc, Node, NodeId, ROOT};
use super::indexer::{Following, Indexer};

impl Node {
    fn is_relocation_source(&self) -> bool {
        !self.is_inert() && self.stack.relocates.targets.contains_key(&self.path)
    }
}

impl Indexer<'_> {
    /// Whether the prim has been moved elsewhere, so that nothing is left at this path.
    pub fn is_relocated_away(&self) -> bool {
        self.graph.nodes.iter().any(Node::is_relocation_source)
    }

    /// `target` is a node whose path its stack moves a prim to.
    pub fn relocate(&mut self, target: NodeId) {
        let stack = self.graph[target].stack.clone();
        let source = stack.relocates.sources.get(&self.graph[target].path);
        let Some(source) = source.filter(|_| !self.graph[target].is_inert()) else { return };

        // What the ancestors' arcs have at the target's path gives way to what they have at the source's.
        for child in self.graph[target].children.clone() {
            if self.graph[child].arc != Arc::Variant {
                self.graph.silence(child);
            }
        }
        let node =
            Node { inert_from: Some(0), ..self.new_node(target, Arc::Relocate, &stack, source.clone()) };
        if let Some(id) = self.add_arc(node, Following { has_ancestors: true, skips_duplicates: false }) {
            self.silence_other_sources(id);
        }
    }

    /// Opinions that another relocate takes elsewhere do not come along.
    fn silence_other_sources(&mut self, id: NodeId) {
        for child in self.graph[id].children.clone() {
            if self.graph[child].arc == Arc::Relocate {
                continue;
            }
            if self.graph[child].is_relocation_source() {
                self.graph.silence(child);
            } else {
                self.silence_other_sources(child);
            }
        }
    }

    /// Marks a relocate's source in the next stack up too, so that classes can be implied there.
    pub fn imply_relocate(&mut self, origin: NodeId) {
        let graph = &self.graph;
        let parent = graph[origin].parent;
        if parent == ROOT || graph[origin].levels_below_arc > 0 {
            return;
        }
        let Some(path) = graph[parent].to_parent.to_target(&graph[origin].path) else { return };
        let above = graph[parent].parent;
        if !graph[above].children.iter().any(|&id| graph[id].arc == Arc::Relocate && graph[id].path == path) {
            let node = Node {
                origin,
                inert_from: Some(0),
                ..self.new_node(above, Arc::Relocate, &graph[above].stack, path)
            };
            self.add_arc(node, Following::default());
        }
    }
}

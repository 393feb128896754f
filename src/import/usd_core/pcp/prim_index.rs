//! A prim index: a prim's finished graph, with its nodes in order of strength.

use super::graph::{Arc, Graph, Node, NodeId, ROOT};
use super::indexer::Composer;
use super::strength::ranks;
use crate::import::usd_core::child_path;
use crate::import::usd_core::faults::Faults;
use crate::import::usd_core::layers::LayerStack;
use crate::import::usd_core::sdf::{PrimSpec, Token, TokenMap, apply_order};
use openusd::sdf::Path;
use rustc_hash::FxHashSet;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

/// A graph with more nodes than this passes on to each child only those that matter to it.
const LARGE_GRAPH: usize = 256;

pub struct PrimIndex {
    graph: Graph,
    /// The nodes that have a say, from the strongest to the weakest. One with no specs may still have value clips.
    order: Vec<NodeId>,
    pub is_instance: bool,
    /// The paths of the instances among its ancestors and itself.
    instances: Vec<Path>,
    for_children: OnceCell<ForChildren>,
}

/// What composing each of a prim's children needs.
struct ForChildren {
    /// The nodes that every child's graph starts with, whether or not they have that child.
    needed: Vec<NodeId>,
    /// The place of each node in the order of strength.
    ranks: Vec<usize>,
}

impl PrimIndex {
    pub fn of_pseudo_root(stack: &Rc<LayerStack>) -> Self {
        Self::new(Graph::new(Node::root(stack, Path::abs_root())), &[])
    }

    fn new(mut graph: Graph, instances_above: &[Path]) -> Self {
        graph.nodes.shrink_to_fit();
        let mut order = graph.subtree(ROOT);
        let is_live = live_nodes(&graph);
        order.retain(|&id| is_live[id] && !graph[id].is_inert());
        let is_instance = graph.is_instance(false);
        let own = is_instance.then(|| graph[ROOT].path.clone());
        let instances = instances_above.iter().cloned().chain(own).collect();
        Self { graph, order, is_instance, instances, for_children: OnceCell::new() }
    }

    /// Composes a child. `sources` are the nodes that have it, as `children` lists them.
    pub fn of_child(&self, name: &str, sources: &[NodeId], composer: &Composer) -> (Self, Faults) {
        let ForChildren { needed, ranks } = self.for_children.get_or_init(|| ForChildren {
            needed: self.nodes_that_children_need(),
            ranks: ranks(&self.graph.subtree(ROOT)),
        });
        let mut pending = [needed, sources].concat();
        let mut kept = BTreeMap::new();
        while let Some(id) = pending.pop() {
            if kept.insert(ranks[id], id).is_none() {
                pending.extend([self.graph[id].parent, self.graph[id].origin]);
            }
        }
        let mut graph = self.graph.subgraph(&Vec::from_iter(kept.into_values()));
        if self.is_instance {
            graph.keep_only_shareable(false);
        }
        graph.descend(name);
        let (graph, faults) = composer.compose(graph, &self.instances);
        (Self::new(graph, &self.instances), faults)
    }

    /// A node without a child's spec can still have clips, relocate prims, select variants, imply classes, or make a
    /// class a duplicate. The last is rare, and is given up in a large graph, where it would take quadratic time.
    fn nodes_that_children_need(&self) -> Vec<NodeId> {
        let graph = &self.graph;
        let is_live = live_nodes(graph);
        let mut needed = Vec::from_iter(graph.ids().filter(|&id| id == ROOT || is_live[id]));
        if needed.len() > LARGE_GRAPH && graph.nodes.iter().all(|node| node.stack.relocates.is_empty()) {
            let selects = |node: &Node| {
                node.specs().iter().any(|(_, spec)| spec.fields.get("variantSelection").is_some())
            };
            let is_plain = |node: &Node| {
                matches!(node.arc, Arc::Reference | Arc::Payload) && !node.has_clips() && !selects(node)
            };
            needed.retain(|&id| !is_plain(&graph[id]));
        }
        needed
    }

    pub fn path(&self) -> &Path {
        &self.graph[ROOT].path
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.graph[id]
    }

    /// The nodes that have a say, from the strongest to the weakest.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = (NodeId, &Node)> {
        self.order.iter().map(|&id| (id, &self.graph[id]))
    }

    /// The prim's specs, from the strongest to the weakest.
    pub fn specs(&self) -> impl DoubleEndedIterator<Item = &PrimSpec> {
        self.nodes().flat_map(|(_, node)| node.specs()).map(|(_, spec)| &**spec)
    }

    /// The nodes that have a say in its descendants. An instance's own opinions have none.
    pub fn nodes_for_descendants(&self) -> impl DoubleEndedIterator<Item = (NodeId, &Node)> {
        let is_shareable = self.is_instance.then(|| self.graph.shareable_nodes(false));
        self.nodes().filter(move |&(id, _)| is_shareable.as_ref().is_none_or(|is_shareable| is_shareable[id]))
    }

    /// Whether a node is there because the prim itself inherits a class.
    pub fn is_inherited(&self, id: NodeId) -> bool {
        self.graph
            .chain(id)
            .any(|id| self.graph[id].arc == Arc::Inherit && self.graph[id].levels_below_arc == 0)
    }

    /// What takes paths from a node's namespace to the stage's. It gives `None` for those that no arc brings in.
    pub fn to_root(&self, id: NodeId) -> impl Fn(&Path) -> Option<Path> + use<> {
        let map = self.graph.to_root(id);
        move |path| map.to_target(&path.strip_all_variant_selections())
    }

    /// The names of its children in order, each with the nodes that have it.
    pub fn children(&self) -> TokenMap<Vec<NodeId>> {
        let mut children: TokenMap<Vec<NodeId>> = TokenMap::default();
        let mut moved_away = FxHashSet::default();
        for (id, node) in self.nodes_for_descendants().rev() {
            relocate_children(node, &mut children, &mut moved_away);
            for (_, spec) in node.specs().iter().rev() {
                for name in spec.children.keys() {
                    children.entry(name.clone()).or_default().push(id);
                }
                if let Some(order) = spec.fields.get("primOrder") {
                    let mut names = Vec::from_iter(children.keys().cloned());
                    apply_order(&mut names, order.texts());
                    children =
                        names.into_iter().filter_map(|name| children.swap_remove_entry(&name)).collect();
                }
            }
        }
        children.retain(|name, _| !moved_away.contains(name));
        children
    }
}

/// For each node, whether OpenUSD passes it on to the prim's children. That decides which classes they imply anew.
fn live_nodes(graph: &Graph) -> Vec<bool> {
    let is_local_class = |id: NodeId| {
        graph[id].arc == Arc::Inherit
            && graph[id].is_in(&graph[ROOT].stack)
            && !graph[graph.written_arc(id).0].path_of_arc().is_root_prim()
    };
    let matters = |id: NodeId| {
        graph[id].active_site().is_some()
            || graph[id].levels_below_arc == 0
            || graph[id].has_clips()
            || is_local_class(id)
    };
    let mut is_live = Vec::from_iter(graph.ids().map(matters));
    for id in graph.ids().rev() {
        is_live[graph[id].parent] |= is_live[id];
    }
    is_live
}

/// Applies the relocates of a node's stack to the children that weaker nodes have given.
fn relocate_children(node: &Node, children: &mut TokenMap<Vec<NodeId>>, moved_away: &mut FxHashSet<Token>) {
    let relocates = &node.stack.relocates;
    if relocates.is_empty() {
        return;
    }
    let child_name =
        |path: &Path| path.name().filter(|name| child_path(&node.path, name) == *path).map(Token::from);
    for (source, target) in &relocates.targets {
        let Some(name) = child_name(source) else { continue };
        // A child that is only renamed keeps its place.
        if let Some((place, ..)) = children.shift_remove_full(&name)
            && let Some(new_name) = child_name(target).filter(|new_name| !children.contains_key(new_name))
        {
            children.shift_insert(place, new_name, Vec::new());
        }
        moved_away.insert(name);
    }
    for (target, source) in &relocates.sources {
        if let (Some(name), None) = (child_name(target), child_name(source)) {
            children.entry(name).or_default();
        }
    }
}

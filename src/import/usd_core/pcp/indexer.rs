//! Grows a prim's graph until each arc at each of its sites has been followed.

use super::graph::{Arc, Graph, Node, NodeId, ROOT};
use super::map_function::MapFunction;
use super::variant_choice::VariantChoices;
use super::variants::OpenVariantSet;
use crate::import::stage::MAX_DEPTH;
use crate::import::usd_core::faults::Faults;
use crate::import::usd_core::layers::{LayerStack, Layers};
use openusd::sdf::Path;
use std::collections::BTreeSet;
use std::rc::Rc;

/// The most sites that one prim can be composed from, as in OpenUSD.
const MAX_NODES: usize = u16::MAX as usize;

/// What composing any prim of a stage needs.
pub struct Composer {
    pub layers: Layers,
    pub choices: VariantChoices,
}

/// Work that waits to be done at a node, in the order in which it is done. Implied classes and then variants wait for all of it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Task {
    Relocate(NodeId),
    ImplyRelocate(NodeId),
    References(NodeId),
    Payloads(NodeId),
    Inherits(NodeId),
    Specializes(NodeId),
    Propagate(NodeId),
}

/// How a new arc is followed.
#[derive(Clone, Copy, Default)]
pub struct Following {
    /// Whether it leads below a root prim, and so also to what that prim's ancestors bring in.
    pub has_ancestors: bool,
    /// Whether a site that the prim already has is left out.
    pub skips_duplicates: bool,
}

/// The arc for which a nested indexer is composing a prim that lies below a root.
pub struct OuterArc<'a> {
    indexer: &'a Indexer<'a>,
    node: &'a Node,
    following: Following,
    nesting: usize,
}

pub struct Indexer<'a> {
    pub composer: &'a Composer,
    /// The paths of the instances that the prim being composed is within.
    instances: &'a [Path],
    pub graph: Graph,
    pub faults: Faults,
    pub tasks: BTreeSet<Task>,
    /// The nodes whose classes have yet to be implied in their parents.
    pub class_users: BTreeSet<NodeId>,
    pub open_variant_sets: Vec<OpenVariantSet>,
    outer: Option<&'a OuterArc<'a>>,
}

impl Composer {
    /// Completes the graph that a prim has from its parent.
    pub(super) fn compose(&self, graph: Graph, instances: &[Path]) -> (Graph, Faults) {
        let first_new_node = graph.nodes.len();
        let mut indexer = Indexer::new(self, instances, graph, None);
        indexer.run();
        indexer.report_missing_prims(first_new_node);
        (indexer.graph, indexer.faults)
    }
}

impl<'a> Indexer<'a> {
    fn new(
        composer: &'a Composer,
        instances: &'a [Path],
        graph: Graph,
        outer: Option<&'a OuterArc<'a>>,
    ) -> Self {
        Self {
            composer,
            instances,
            class_users: BTreeSet::new(),
            graph,
            faults: Faults::default(),
            tasks: BTreeSet::new(),
            open_variant_sets: Vec::new(),
            outer,
        }
    }

    fn run(&mut self) {
        if self.is_relocated_away() {
            return self.graph.silence(ROOT);
        }
        for id in self.graph.ids() {
            self.queue_arcs(id);
            self.open_variant_sets_of(id, false);
        }
        while self.graph.nodes.len() <= MAX_NODES {
            match self.tasks.pop_first() {
                Some(Task::Relocate(id)) => self.relocate(id),
                Some(Task::ImplyRelocate(id)) => self.imply_relocate(id),
                Some(Task::References(id)) => self.add_references(id, Arc::Reference),
                Some(Task::Payloads(id)) => self.add_references(id, Arc::Payload),
                Some(Task::Inherits(id)) => self.add_classes(id, Arc::Inherit),
                Some(Task::Specializes(id)) => self.add_classes(id, Arc::Specialize),
                Some(Task::Propagate(id)) => self.propagate_all(id),
                None if self.imply_next_classes() || self.select_next_variant() => {}
                None => return,
            }
        }
        self.faults.fail(format!("it is composed from over {MAX_NODES} sites"));
    }

    /// A nested indexer leaves variants to the outermost, which alone knows the strongest selections.
    pub fn is_nested(&self) -> bool {
        self.outer.is_some()
    }

    /// The arc that leads to a node, which for a nested graph's root is in the graph outside.
    pub fn arc_to(&self, id: NodeId) -> Arc {
        self.outer.filter(|_| id == ROOT).map_or(self.graph[id].arc, |outer| outer.node.arc)
    }

    fn queue_arcs(&mut self, id: NodeId) {
        let node = &self.graph[id];
        if !node.is_inert() && node.stack.relocates.sources.contains_key(&node.path) {
            self.tasks.insert(Task::Relocate(id));
        }
        match node.active_site().map(|site| site.arcs(&node.stack, &self.composer.layers)) {
            Some(Ok(arcs)) => {
                let lists = [
                    (arcs.references.len(), Task::References(id)),
                    (arcs.payloads.len(), Task::Payloads(id)),
                    (arcs.inherits.len(), Task::Inherits(id)),
                    (arcs.specializes.len(), Task::Specializes(id)),
                ];
                self.tasks.extend(lists.into_iter().filter(|&(length, _)| length > 0).map(|(_, task)| task));
            }
            Some(Err(cause)) => self.faults.fail(cause.clone()),
            None => {}
        }
    }

    /// A node for an arc that is written at `parent`, and that maps neither paths nor times.
    pub fn new_node(&self, parent: NodeId, arc: Arc, stack: &Rc<LayerStack>, path: Path) -> Node {
        Node { arc, parent, origin: parent, offset: self.graph[parent].offset, ..Node::root(stack, path) }
    }

    /// The map of an arc from `parent` to `source`, with the relocates of the parent's stack.
    pub fn map_of_arc(&self, parent: NodeId, source: &Path) -> MapFunction {
        let parent = &self.graph[parent];
        let target = parent.path.strip_all_variant_selections();
        let moves = parent.stack.relocates.moves_under(&target);
        let map = MapFunction::new(vec![[source.clone(), target]]);
        if moves.is_empty() {
            return map;
        }
        MapFunction::new(moves.into_iter().map(Into::into).collect()).with_root_identity().compose(&map)
    }

    /// Adds a node, and queues the work that it brings. `None` if it is left out.
    pub fn add_arc(&mut self, node: Node, mut following: Following) -> Option<NodeId> {
        if let Err(cause) = self.check_for_cycle(&node) {
            self.faults.fail(cause);
            return None;
        }
        following.skips_duplicates |= self.outer.is_some_and(|outer| outer.following.skips_duplicates);
        if self.graph.nodes.len() > MAX_NODES
            || following.skips_duplicates && self.has_site(&node.stack, &node.path)
        {
            return None;
        }

        let id = if following.has_ancestors {
            let nesting = self.outer.map_or(0, |outer| outer.nesting + 1);
            let (graph, faults) =
                OuterArc { indexer: self, node: &node, following, nesting }.compose(&node.path);
            self.faults.append(faults);
            let id = self.graph.graft(node, graph);
            if !self.is_nested() {
                self.tasks.insert(Task::Propagate(id));
            }
            id
        } else {
            let id = self.graph.add(node);
            self.queue_arcs(id);
            id
        };

        // A placeholder's classes are implied once it has been propagated.
        if self.graph[id].arc != Arc::Specialize
            || !self.graph[id].is_inert()
            || self.graph[id].parent == ROOT && !self.is_nested()
        {
            self.queue_implied_classes(id);
        }
        for added in id..self.graph.nodes.len() {
            self.open_variant_sets_of(added, following.has_ancestors);
            if self.graph[added].arc == Arc::Relocate {
                self.tasks.insert(Task::ImplyRelocate(added));
            }
        }
        Some(id)
    }

    /// Whether this graph or one outside it already takes opinions from a site.
    fn has_site(&self, stack: &Rc<LayerStack>, path: &Path) -> bool {
        self.graph.nodes.iter().any(|node| node.is_in(stack) && !node.is_inert() && node.path == *path)
            || self
                .outer
                .is_some_and(|outer| outer.indexer.has_site(stack, &outer.descend(&self.graph, path)))
    }

    fn check_for_cycle(&self, node: &Node) -> Result<(), String> {
        let nesting = self.outer.map_or(0, |outer| outer.nesting);
        if nesting + self.graph.chain(node.parent).count() > MAX_DEPTH {
            return Err(format!("its references nest over {MAX_DEPTH} levels deep"));
        }
        // A class that is implied at a relocated prim's source may well be an ancestor of its target.
        let is_implied_at_source = node.arc.is_class()
            && node.origin != node.parent
            && self.arcs_above(node.parent).into_iter().find(|arc| !arc.is_class()) == Some(Arc::Relocate);
        if node.arc != Arc::Variant
            && !is_implied_at_source
            && self.leads_back(node.parent, &node.stack, &node.path)
        {
            return Err(format!("its arc to {} in {} is a cycle", node.path, node.stack.root().path));
        }
        Ok(())
    }

    /// The arcs from a node up to the outermost root.
    fn arcs_above(&self, id: NodeId) -> Vec<Arc> {
        let mut arcs = Vec::from_iter(self.graph.chain(id).map(|id| self.arc_to(id)));
        arcs.extend(self.outer.into_iter().flat_map(|outer| outer.indexer.arcs_above(outer.node.parent)));
        arcs
    }

    /// Whether a site is an ancestor or a descendant of one on the way to `from`.
    fn leads_back(&self, from: NodeId, stack: &Rc<LayerStack>, path: &Path) -> bool {
        self.graph
            .chain(from)
            .any(|id| self.graph[id].is_in(stack) && self.graph[id].path.is_nested_with(path))
            || self.outer.is_some_and(|outer| {
                outer.indexer.leads_back(outer.node.parent, stack, &outer.descend(&self.graph, path))
            })
    }
}

impl OuterArc<'_> {
    /// The graph of the arc's target or of an ancestor of that, but for its variants.
    fn compose(&self, path: &Path) -> (Graph, Faults) {
        let mut faults = Faults::default();
        let mut graph = match (path.parent(), path.name()) {
            (Some(parent), Some(name)) if !path.is_prim_variant_selection_path() => {
                let (mut graph, ancestors_faults) = self.compose(&parent);
                faults = ancestors_faults;
                if self.is_instance(&graph) {
                    graph.keep_only_shareable(true);
                }
                graph.descend(name);
                graph
            }
            _ => Graph::new(Node::root(&self.node.stack, path.clone())),
        };
        if self.node.is_inert() && *path == self.node.path {
            graph[ROOT].make_inert();
        }
        let mut indexer = Indexer::new(self.indexer.composer, self.indexer.instances, graph, Some(self));
        indexer.run();
        faults.append(indexer.faults);
        (indexer.graph, faults)
    }

    /// An ancestor of the prim being composed is known to be an instance or not. Its graph here may lack the arcs that
    /// make it one, since they are duplicates.
    fn is_instance(&self, ancestor: &Graph) -> bool {
        let mut outermost = self.indexer;
        while let Some(outer) = outermost.outer {
            outermost = outer.indexer;
        }
        let [prim, root] = [&outermost.graph[ROOT], &ancestor[ROOT]];
        if root.is_in(&prim.stack) && prim.path.has_prefix(&root.path) {
            outermost.instances.contains(&root.path)
        } else {
            ancestor.is_instance(true)
        }
    }

    /// What a path in the graph of an ancestor of the arc's target will be once the target is reached.
    fn descend(&self, graph: &Graph, path: &Path) -> Path {
        self.node.path.replace_prefix(&graph[ROOT].path, path).unwrap_or_else(|| path.clone())
    }
}

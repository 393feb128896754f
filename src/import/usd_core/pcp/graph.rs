//! The graph of a prim: a tree of the sites that composition arcs lead to, with the prim's own site at its root.

use super::map_function::MapFunction;
use crate::import::usd_core::child_path;
use crate::import::usd_core::layers::{LayerStack, Site};
use crate::import::usd_core::sdf::{LayerOffset, PrimSpec, Value};
use openusd::sdf::Path;
use rustc_hash::FxHashMap;
use std::ops::{Index, IndexMut};
use std::rc::Rc;

/// An index into a graph. A node comes after its parent.
pub type NodeId = usize;

pub const ROOT: NodeId = 0;

/// The kinds of composition arc, from the strongest to the weakest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Arc {
    Root,
    Inherit,
    Variant,
    Relocate,
    Reference,
    Payload,
    Specialize,
}

impl Arc {
    /// Whether the stacks that refer to the one with this arc have it too, by implication.
    pub fn is_class(self) -> bool {
        matches!(self, Self::Inherit | Self::Specialize)
    }
}

/// A path in a layer stack, and the arc that leads there.
pub struct Node {
    pub stack: Rc<LayerStack>,
    pub path: Path,
    /// `None` if no layer has a spec there.
    pub(super) site: Option<Rc<Site>>,
    /// From its stack's time codes to the stage's.
    pub offset: LayerOffset,
    pub(super) arc: Arc,
    /// The root is its own parent.
    pub(super) parent: NodeId,
    /// The node that implies it. For an arc that is written out, this is its parent.
    pub(super) origin: NodeId,
    /// From the strongest to the weakest.
    pub(super) children: Vec<NodeId>,
    pub(super) to_parent: Rc<MapFunction>,
    /// How many levels above this prim the arc was written. It is zero for the prim's own arcs.
    pub(super) levels_below_arc: usize,
    /// Its place in the list of arcs that it was written in.
    pub(super) place_in_list: usize,
    /// Whether its site had value clips on an ancestor, which can give values where it has no specs.
    pub(super) has_clips_above: bool,
    /// If it is inert, and so gives no opinions: how many names its path had when it became so.
    pub(super) inert_from: Option<usize>,
}

impl Node {
    pub(super) fn root(stack: &Rc<LayerStack>, path: Path) -> Self {
        Self {
            site: stack.site(&path),
            stack: stack.clone(),
            path,
            offset: LayerOffset::IDENTITY,
            arc: Arc::Root,
            parent: ROOT,
            origin: ROOT,
            children: Vec::new(),
            to_parent: MapFunction::identity().into(),
            levels_below_arc: 0,
            place_in_list: 0,
            has_clips_above: false,
            inert_from: None,
        }
    }

    pub(super) fn is_inert(&self) -> bool {
        self.inert_from.is_some()
    }

    pub(super) fn make_inert(&mut self) {
        self.inert_from.get_or_insert_with(|| self.path.prim_element_count());
    }

    /// Whether it gives its opinions on an ancestor of its path, or on that path.
    pub(super) fn has_say_at(&self, path: &Path) -> bool {
        self.inert_from.is_none_or(|depth| path.prim_element_count() < depth)
    }

    /// Its site, unless it has none or is inert.
    pub(super) fn active_site(&self) -> Option<&Rc<Site>> {
        self.site.as_ref().filter(|_| !self.is_inert())
    }

    /// The specs that it gives, each with the index of its layer, from the strongest to the weakest.
    pub fn specs(&self) -> &[(usize, Rc<PrimSpec>)] {
        self.active_site().map_or(&[], |site| &site.specs)
    }

    /// Whether it has value clips, here or on an ancestor.
    pub fn has_clips(&self) -> bool {
        self.has_clips_above || self.active_site().is_some_and(|site| site.has_clips)
    }

    /// From the time codes of one of its layers to the stage's.
    pub fn layer_offset(&self, layer: usize) -> LayerOffset {
        self.offset.compose(self.stack.layers[layer].offset)
    }

    pub fn is_in(&self, stack: &Rc<LayerStack>) -> bool {
        Rc::ptr_eq(&self.stack, stack)
    }

    pub(super) fn has_site_of(&self, other: &Self) -> bool {
        self.is_in(&other.stack) && self.path == other.path
    }

    /// The path that its arc named, before the names of descendants were added.
    pub(super) fn path_of_arc(&self) -> Path {
        let mut path = self.path.clone();
        for _ in 0..self.levels_below_arc {
            let prim = path.ancestors().find(|ancestor| !ancestor.is_prim_variant_selection_path());
            path = prim.and_then(|prim| prim.parent()).unwrap_or_else(Path::abs_root);
        }
        path
    }
}

pub struct Graph {
    pub nodes: Vec<Node>,
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

impl IndexMut<NodeId> for Graph {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id]
    }
}

impl Graph {
    pub fn new(root: Node) -> Self {
        Self { nodes: vec![root] }
    }

    pub fn ids(&self) -> std::ops::Range<NodeId> {
        0..self.nodes.len()
    }

    /// A node, its parent, and so on to the root.
    pub fn chain(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(id), |&id| (id != ROOT).then(|| self[id].parent))
    }

    /// A node and its descendants, from the strongest to the weakest.
    pub fn subtree(&self, id: NodeId) -> Vec<NodeId> {
        let mut subtree = Vec::new();
        let mut pending = vec![id];
        while let Some(next) = pending.pop() {
            subtree.push(next);
            pending.extend(self[next].children.iter().rev());
        }
        subtree
    }

    /// Adds a node in its place among its siblings.
    pub fn add(&mut self, node: Node) -> NodeId {
        let id = self.nodes.len();
        let parent = node.parent;
        self.nodes.push(node);
        let siblings = &self[parent].children;
        let is_weaker = |&sibling: &NodeId| self.compare_siblings(id, sibling).is_lt();
        let place =
            if siblings.last().is_some_and(is_weaker) { siblings.iter().position(is_weaker) } else { None };
        let place = place.unwrap_or(siblings.len());
        self[parent].children.insert(place, id);
        id
    }

    /// Adds all of another graph. `arc` says how its root is joined on.
    pub fn graft(&mut self, arc: Node, other: Self) -> NodeId {
        let offset = arc.offset;
        let Node { inert_from, has_clips_above, .. } = other[ROOT];
        let first = self.add(Node { inert_from, has_clips_above, ..arc });
        let shifted = |ids: &[NodeId]| ids.iter().map(|id| first + id).collect();
        self[first].children = shifted(&other[ROOT].children);
        self.nodes.extend(other.nodes.into_iter().skip(1).map(|node| Node {
            offset: offset.compose(node.offset),
            parent: first + node.parent,
            origin: first + node.origin,
            children: shifted(&node.children),
            ..node
        }));
        first
    }

    /// Makes a node and its descendants give no opinions at all.
    pub fn silence(&mut self, id: NodeId) {
        for id in self.subtree(id) {
            self[id].inert_from = Some(0);
        }
    }

    /// The nodes that give specs through the prim's own arcs, and so are the same for all instances of a prototype.
    /// In a nested graph, OpenUSD leaves out what the ancestors of those arcs' targets bring.
    pub fn shareable_nodes(&self, is_nested: bool) -> Vec<bool> {
        let mut is_own = vec![false; self.nodes.len()];
        for id in self.ids().skip(1) {
            is_own[id] = self[id].levels_below_arc == 0 || is_own[self[id].parent] && !is_nested;
        }
        self.ids().map(|id| is_own[id] && self[id].active_site().is_some()).collect()
    }

    /// A prim is an instance if it is marked as instanceable, and has something to share.
    pub fn is_instance(&self, is_nested: bool) -> bool {
        let mut specs = self.subtree(ROOT).into_iter().flat_map(|id| self[id].specs());
        specs.find_map(|(_, spec)| spec.fields.get("instanceable")).and_then(Value::flag) == Some(true)
            && self.shareable_nodes(is_nested).contains(&true)
    }

    /// Takes the say on its descendants from all of an instance's nodes that are not shareable.
    pub fn keep_only_shareable(&mut self, is_nested: bool) {
        for (id, is_shareable) in self.shareable_nodes(is_nested).into_iter().enumerate() {
            if !is_shareable {
                self[id].make_inert();
            }
        }
    }

    /// The graph of some nodes, which are in order of strength and include their parents and origins.
    pub fn subgraph(&self, kept: &[NodeId]) -> Self {
        let new_ids: FxHashMap<NodeId, NodeId> = kept.iter().copied().zip(0..).collect();
        let mut graph = Self { nodes: Vec::with_capacity(kept.len()) };
        for &id in kept {
            let node = &self[id];
            graph.nodes.push(Node {
                stack: node.stack.clone(),
                path: node.path.clone(),
                site: node.site.clone(),
                parent: new_ids[&node.parent],
                origin: new_ids[&node.origin],
                children: Vec::new(),
                to_parent: node.to_parent.clone(),
                ..*node
            });
            if id != ROOT {
                graph[new_ids[&node.parent]].children.push(new_ids[&id]);
            }
        }
        graph
    }

    /// Makes it the graph that a child starts from.
    pub fn descend(&mut self, name: &str) {
        for node in &mut self.nodes {
            node.has_clips_above = node.has_clips();
            node.path = child_path(&node.path, name);
            node.site = node.site.as_ref().and_then(|site| site.child(name)).cloned();
            node.levels_below_arc += 1;
        }
    }

    /// The map from a node's namespace to the stage's.
    pub fn to_root(&self, id: NodeId) -> MapFunction {
        let arcs = self.chain(id).filter(|&id| id != ROOT).map(|id| &*self[id].to_parent);
        arcs.cloned().reduce(|inner, outer| outer.compose(&inner)).unwrap_or_else(MapFunction::identity)
    }
}

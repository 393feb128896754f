//! Follows inherits and specializes. A class stays live across references: each stack on the way to the root may have
//! its own opinions on it, so the arc is implied in all of them.

use super::graph::{Arc, Node, NodeId, ROOT};
use super::indexer::{Following, Indexer};
use super::map_function::MapFunction;
use super::variants::within_variant;
use openusd::sdf::Path;

impl Indexer<'_> {
    pub fn add_classes(&mut self, parent: NodeId, arc: Arc) {
        let stack = self.graph[parent].stack.clone();
        let Some(site) = self.graph[parent].active_site().cloned() else { return };
        let Ok(arcs) = site.arcs(&stack, &self.composer.layers) else { return };
        let classes = if arc == Arc::Inherit { &arcs.inherits } else { &arcs.specializes };
        for (place_in_list, class) in classes.iter().enumerate() {
            if class.prim_element_count() == 0 || class.as_str().contains(['{', '.']) {
                self.faults.leave_out(format!("the class <{class}>, which is not a prim's path"));
                continue;
            }
            let to_parent = self.map_of_arc(parent, class).with_root_identity().into();
            self.add_class(Node {
                to_parent,
                place_in_list,
                ..self.new_node(parent, arc, &stack, class.clone())
            });
        }
    }

    /// Gives the class's node, which may have been there already.
    fn add_class(&mut self, mut class: Node) -> Option<NodeId> {
        if let Some(existing) = self.same_class(&class) {
            // Of two specializes that are implied at the root, the one with the stronger origin counts.
            let is_rival = class.arc == Arc::Specialize && class.parent == ROOT && class.origin != ROOT;
            if !is_rival || self.graph.compare(class.origin, self.graph[existing].origin).is_ge() {
                return Some(existing);
            }
            self.graph.silence(existing);
        }
        if class.arc == Arc::Specialize && (class.parent != ROOT || self.is_nested()) {
            return self.add_placeholder(class);
        }

        // A site that is there already gives nothing more, but its node is needed to imply the class further up.
        let is_repeat = [class.parent, class.origin].iter().any(|&id| self.graph[id].has_site_of(&class));
        class.inert_from = is_repeat.then_some(0);
        let following = Following {
            has_ancestors: !is_repeat && !class.path.is_root_prim(),
            skips_duplicates: !is_repeat,
        };
        self.add_arc(class, following)
    }

    /// The children of a relocated prim's source do not have their final paths, so they are told apart by their maps.
    fn same_class(&self, class: &Node) -> Option<NodeId> {
        let graph = &self.graph;
        let level = |node: &Node| graph[node.origin].levels_below_arc;
        let is_same = |other: &Node| match self.arc_to(class.parent) {
            Arc::Relocate => {
                other.arc == class.arc && other.to_parent == class.to_parent && level(other) == level(class)
            }
            _ => other.has_site_of(class),
        };
        graph[class.parent].children.iter().copied().find(|&child| is_same(&graph[child]))
    }

    /// A nested indexer leaves its placeholders for the outermost to propagate.
    fn add_placeholder(&mut self, specialize: Node) -> Option<NodeId> {
        let placeholder = self.add_arc(Node { inert_from: Some(0), ..specialize }, Following::default())?;
        if self.is_nested() {
            return Some(placeholder);
        }
        let propagated = self.propagate(placeholder)?;
        if self.graph[propagated].origin != placeholder {
            self.queue_implied_classes(placeholder);
        }
        Some(propagated)
    }

    /// Has the classes that a new node brings implied, from the node that uses their whole hierarchy.
    pub fn queue_implied_classes(&mut self, id: NodeId) {
        let graph = &self.graph;
        let mut start = id;
        while graph[start].arc.is_class() {
            let (user, first_class) = graph.class_hierarchy_of(start);
            start = user;
            // A class that is nested in another is implied within that one first.
            if graph[user].arc.is_class() && graph[first_class].path.has_prefix(&graph[user].path_of_arc()) {
                break;
            }
        }
        if start != ROOT && (start != id || !graph[id].children.is_empty()) {
            self.class_users.insert(start);
        }
    }

    /// Gives the parent of one waiting node the classes that it has. Descendants go first, and then stronger nodes.
    pub fn imply_next_classes(&mut self) -> bool {
        let graph = &self.graph;
        let is_under = |inner, outer| graph.chain(inner).any(|id| id == outer);
        let goes_first = |a, b| is_under(a, b) || !is_under(b, a) && graph.compare(a, b).is_lt();
        let Some(user) = self.class_users.iter().copied().reduce(|a, b| if goes_first(a, b) { a } else { b })
        else {
            return false;
        };
        self.class_users.remove(&user);
        let transfer = graph[user].to_parent.with_root_identity();
        self.imply_tree(user, graph[user].parent, &transfer, true);
        true
    }

    /// Copies the classes under `from` to `to`. `transfer` maps the namespace of the one to that of the other.
    fn imply_tree(&mut self, from: NodeId, to: NodeId, transfer: &MapFunction, is_top: bool) {
        if self.graph[to].arc == Arc::Relocate {
            self.imply_tree(from, self.graph[to].parent, transfer, is_top);
            self.class_users.insert(to);
            return;
        }
        for origin in self.graph[self.graph.propagated_of(from)].children.clone() {
            let graph = &self.graph;
            let class = &graph[origin];
            // The classes of a class are implied along with it, and not by themselves.
            let is_in_same_chain =
                graph[from].arc.is_class() && graph[from].levels_below_arc == class.levels_below_arc;
            if !class.arc.is_class() || is_top && is_in_same_chain {
                continue;
            }
            let is_implied = |&id: &NodeId| graph[id].origin == origin && !graph.is_propagated(id);
            let existing = graph[to].children.iter().copied().find(is_implied);
            if let Some(implied) = existing.or_else(|| self.imply_class(origin, to, transfer)) {
                self.imply_tree(origin, self.graph.propagated_of(implied), transfer, false);
            }
        }
    }

    fn imply_class(&mut self, origin: NodeId, parent: NodeId, transfer: &MapFunction) -> Option<NodeId> {
        let class = &self.graph[origin];
        let path = transfer.to_target(&class.path.strip_all_variant_selections())?;
        let path = within_variant(
            &path,
            self.graph[parent].path.ancestors().find(Path::is_prim_variant_selection_path),
        );
        let to_parent =
            transfer.compose(&class.to_parent.compose(&transfer.inverse())).with_root_identity().into();
        let node = self.new_node(parent, class.arc, &self.graph[parent].stack, path);
        self.add_class(Node { origin, to_parent, place_in_list: class.place_in_list, ..node })
    }
}

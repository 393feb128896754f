//! Follows inherits and specializes. A class stays live across references: each stack on the way to the root may have
//! its own opinions on it, so the arc is implied in all of them.

use super::graph::{Arc, Node, NodeId, ROOT};
use super::indexer::{Following, Indexer, Task};
use super::map_function::MapFunction;
use openusd::sdf::Path;
use std::cmp::Reverse;

/// An inherit or a specialize that is about to be added.
struct ClassArc {
    arc: Arc,
    parent: NodeId,
    origin: NodeId,
    to_parent: MapFunction,
    place_in_list: usize,
}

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
            let to_parent = self.map_of_arc(parent, class).with_root_identity();
            self.add_class(ClassArc { arc, parent, origin: parent, to_parent, place_in_list });
        }
    }

    /// Gives the class's node, which may have been there already.
    fn add_class(&mut self, class: ClassArc) -> Option<NodeId> {
        let ClassArc { arc, parent, origin, to_parent, place_in_list } = class;
        let graph = &self.graph;
        let stack = &graph[parent].stack;
        let path = class_path(&graph[parent].path, &to_parent)?;

        // The children of a relocated prim's source do not have their final paths, so they are told apart by their maps.
        let is_at_source = self.arc_to(parent) == Arc::Relocate;
        let is_same = |other: &Node| {
            if is_at_source {
                other.arc == arc
                    && *other.to_parent == to_parent
                    && graph[other.origin].levels_below_arc == graph[origin].levels_below_arc
            } else {
                other.is_in(stack) && other.path == path
            }
        };
        if let Some(&existing) = graph[parent].children.iter().find(|&&child| is_same(&graph[child])) {
            return Some(existing);
        }

        // A site that is there already gives nothing more, but its node is needed to imply the class further up.
        let is_repeat = [parent, origin].iter().any(|&id| graph[id].is_in(stack) && graph[id].path == path);
        let following =
            Following { has_ancestors: !is_repeat && !path.is_root_prim(), skips_duplicates: !is_repeat };
        let node = Node {
            origin,
            to_parent: to_parent.into(),
            place_in_list,
            inert_from: is_repeat.then_some(0),
            ..self.new_node(parent, arc, stack, path)
        };
        self.add_arc(node, following)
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
        if start != id || !graph[id].children.is_empty() {
            self.tasks.insert(Task::ImplyClasses(Reverse(start)));
        }
    }

    /// Gives a node's parent the classes that the node has.
    pub fn imply_classes(&mut self, id: NodeId) {
        if id != ROOT {
            let transfer = self.graph[id].to_parent.with_root_identity();
            self.imply_tree(id, self.graph[id].parent, &transfer, true);
        }
    }

    /// Copies the classes under `from` to `to`. `transfer` maps the namespace of the one to that of the other.
    fn imply_tree(&mut self, from: NodeId, to: NodeId, transfer: &MapFunction, is_top: bool) {
        if self.graph[to].arc == Arc::Relocate {
            let transfer = self.graph[to].to_parent.with_root_identity().compose(transfer);
            self.imply_tree(from, self.graph[to].parent, &transfer, is_top);
            self.tasks.insert(Task::ImplyClasses(Reverse(to)));
            return;
        }
        for origin in self.graph[from].children.clone() {
            let class = &self.graph[origin];
            // The classes of a class are implied along with it, and not by themselves.
            let is_in_same_chain = self.graph[from].arc.is_class()
                && self.graph[from].levels_below_arc == class.levels_below_arc;
            if !class.arc.is_class() || is_top && is_in_same_chain {
                continue;
            }

            let across = transfer.compose(&class.to_parent);
            let to_parent = across.compose(&transfer.inverse()).with_root_identity();
            let inner_transfer = to_parent.inverse().compose(&across);
            let mut siblings = self.graph[to].children.iter().copied();
            let existing = siblings
                .find(|&id| self.graph[id].origin == origin && *self.graph[id].to_parent == to_parent);
            let implied = ClassArc {
                arc: class.arc,
                parent: to,
                origin,
                to_parent,
                place_in_list: class.place_in_list,
            };
            if let Some(implied) = existing.or_else(|| self.add_class(implied)) {
                self.imply_tree(origin, implied, &inner_transfer, false);
            }
        }
    }
}

/// The path of the class that a prim gets through a map. One that is within the same variant stays within it.
fn class_path(prim: &Path, to_prim: &MapFunction) -> Option<Path> {
    let class = to_prim.to_source(&prim.strip_all_variant_selections())?;
    let variant = prim.ancestors().find(Path::is_prim_variant_selection_path);
    let within =
        variant.and_then(|variant| class.replace_prefix(&variant.strip_all_variant_selections(), &variant));
    Some(within.unwrap_or(class))
}

//! Says which of two nodes is the stronger. A depth-first walk of a graph goes from its strongest node to its weakest.

use super::graph::{Arc, Graph, NodeId, ROOT};
use std::cmp::Ordering;

impl Graph {
    /// `Less` if `a` is the stronger. Either may still be waiting for its place among the siblings.
    pub fn compare_siblings(&self, a: NodeId, b: NodeId) -> Ordering {
        let by_origin = match self[a].arc.cmp(&self[b].arc) {
            Ordering::Equal if self[a].arc == Arc::Specialize => self.compare_specializes(a, b),
            Ordering::Equal => {
                self.compare_levels(a, b).then_with(|| self.compare(self[a].origin, self[b].origin))
            }
            by_arc => by_arc,
        };
        by_origin.then(self[a].place_in_list.cmp(&self[b].place_in_list))
    }

    /// An arc that is written on a prim is stronger than one on its ancestor.
    fn compare_levels(&self, a: NodeId, b: NodeId) -> Ordering {
        self[a].levels_below_arc.cmp(&self[b].levels_below_arc)
    }

    /// `Less` if `a` is the stronger.
    pub fn compare(&self, a: NodeId, b: NodeId) -> Ordering {
        if a == b {
            return Ordering::Equal;
        }
        let chains = [a, b].map(|id| Vec::from_iter(self.chain(id)));
        let mut from_root = chains[0].iter().rev().zip(chains[1].iter().rev());
        let place = |id: NodeId| self[self[id].parent].children.iter().position(|&child| child == id);
        match from_root.find(|(a, b)| a != b) {
            Some((&a, &b)) => place(a).cmp(&place(b)),
            None => chains[0].len().cmp(&chains[1].len()),
        }
    }

    /// Specializes rank by the written arcs that they come from. Of those from one arc, the furthest implied is strongest.
    fn compare_specializes(&self, a: NodeId, b: NodeId) -> Ordering {
        let (written_a, steps_a) = self.written_arc(a);
        let (written_b, steps_b) = self.written_arc(b);
        let are_nested =
            self.is_written_within(written_a, written_b) || self.is_written_within(written_b, written_a);
        let by_level = if are_nested { Ordering::Equal } else { self.compare_levels(a, b) };
        let implied_first = || self.is_propagated(a).cmp(&self.is_propagated(b));
        if self[a].origin == self[b].origin {
            return by_level.then_with(implied_first);
        }
        let are_in_root_stack =
            [a, b].iter().all(|&id| self[id].is_in(&self[ROOT].stack) && self[id].origin != self[id].parent);
        by_level
            .then_with(|| self.compare(written_a, written_b))
            .then_with(|| self.depth_of_class_user(a).cmp(&self.depth_of_class_user(b)))
            .then(steps_b.cmp(&steps_a))
            .then_with(|| if are_in_root_stack { implied_first() } else { Ordering::Equal })
            .then_with(|| self.compare(self[a].origin, self[b].origin))
    }

    /// The node of the arc that a layer has written, and how many implications lead from there to `id`.
    pub fn written_arc(&self, mut id: NodeId) -> (NodeId, usize) {
        let mut steps = 0;
        while self[id].origin != self[id].parent {
            id = self[id].origin;
            steps += 1;
        }
        (id, steps)
    }

    fn is_written_within(&self, inner: NodeId, outer: NodeId) -> bool {
        let above = |&id: &NodeId| (id != ROOT).then(|| self.placeholder_of(self[id].parent));
        std::iter::successors(Some(inner), above).any(|id| id == outer)
    }

    /// How deep in namespace the arc is that brings in the prim which uses the origin of a class.
    fn depth_of_class_user(&self, class: NodeId) -> usize {
        if self[class].origin == self[class].parent {
            return 0;
        }
        let (user, _) = self.class_hierarchy_of(self[class].origin);
        match self.chain(user).find(|&id| self[id].arc != Arc::Relocate) {
            None | Some(ROOT) => 0,
            Some(id) => {
                self[self[id].parent].path.prim_element_count().saturating_sub(self[id].levels_below_arc)
            }
        }
    }

    /// The node that uses the chain of classes that `class` is in, and the first class of that chain.
    pub fn class_hierarchy_of(&self, class: NodeId) -> (NodeId, NodeId) {
        let class = self.placeholder_of(class);
        let mut first = class;
        loop {
            let user = self.placeholder_of(self[first].parent);
            if !self[user].arc.is_class() || self[user].levels_below_arc != self[class].levels_below_arc {
                return (user, first);
            }
            first = user;
        }
    }
}

/// The place of each node in an order of all of them.
pub fn ranks(order: &[NodeId]) -> Vec<usize> {
    let mut ranks = vec![0; order.len()];
    order.iter().enumerate().for_each(|(rank, &id)| ranks[id] = rank);
    ranks
}

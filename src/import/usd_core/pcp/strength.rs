//! Puts a graph's nodes in order of strength.

use super::graph::{Arc, Graph, NodeId, ROOT};
use std::cmp::Ordering;

impl Graph {
    /// `Less` if `a` is the stronger.
    pub fn compare_siblings(&self, a: NodeId, b: NodeId) -> Ordering {
        let kind = |id: NodeId| (self[id].arc, self[id].levels_below_arc);
        let place = |id: NodeId| (self[id].place_in_list, id);
        kind(a)
            .cmp(&kind(b))
            .then_with(|| self.compare_in_tree(self[a].origin, self[b].origin))
            .then(place(a).cmp(&place(b)))
    }

    /// `Less` if a depth-first walk comes to `a` first.
    fn compare_in_tree(&self, a: NodeId, b: NodeId) -> Ordering {
        if a == b {
            return Ordering::Equal;
        }
        let chains = [a, b].map(|id| Vec::from_iter(self.chain(id)));
        let mut from_root = chains[0].iter().rev().zip(chains[1].iter().rev());
        match from_root.find(|(a, b)| a != b) {
            Some((&a, &b)) => self.compare_siblings(a, b),
            None => chains[0].len().cmp(&chains[1].len()),
        }
    }

    /// Every node, from the strongest to the weakest. The order is depth first, but for what is specialized, which is
    /// weaker than all else however deep it lies.
    pub fn strength_order(&self) -> Vec<NodeId> {
        let tree_order = self.subtree(ROOT);
        let mut specializes = Vec::from_iter(self.ids().filter(|&id| self[id].arc == Arc::Specialize));
        if specializes.is_empty() {
            return tree_order;
        }

        // The comparison is not transitive, which a library's sort would not allow.
        let tree_ranks = ranks(&tree_order);
        for sorted in 1..specializes.len() {
            let id = specializes[sorted];
            let place = specializes[..sorted]
                .partition_point(|&other| self.compare_specializes(other, id, &tree_ranks).is_lt());
            specializes[place..=sorted].rotate_right(1);
        }

        let mut branches = [vec![ROOT], specializes].concat();
        let mut order = Vec::with_capacity(self.nodes.len());
        branches.reverse();
        while let Some(id) = branches.pop() {
            order.push(id);
            branches
                .extend(self[id].children.iter().rev().filter(|&&child| self[child].arc != Arc::Specialize));
        }
        order
    }

    /// Specializes rank by the written arcs that they come from. Of those from one arc, the furthest implied is strongest.
    fn compare_specializes(&self, a: NodeId, b: NodeId, tree_ranks: &[usize]) -> Ordering {
        let (written_a, steps_a) = self.written_arc(a);
        let (written_b, steps_b) = self.written_arc(b);
        let is_within = |inner, outer| self.chain(inner).any(|id| id == outer);
        let by_level = if is_within(written_a, written_b) || is_within(written_b, written_a) {
            Ordering::Equal
        } else {
            self[a].levels_below_arc.cmp(&self[b].levels_below_arc)
        };
        by_level
            .then(tree_ranks[written_a].cmp(&tree_ranks[written_b]))
            .then_with(|| self.depth_of_class_user(a).cmp(&self.depth_of_class_user(b)))
            .then(steps_b.cmp(&steps_a))
            .then(tree_ranks[a].cmp(&tree_ranks[b]))
    }

    /// The node of the arc that a layer has written, and how many implications lead from there to `id`.
    fn written_arc(&self, mut id: NodeId) -> (NodeId, usize) {
        let mut steps = 0;
        while self[id].origin != self[id].parent {
            id = self[id].origin;
            steps += 1;
        }
        (id, steps)
    }

    /// How deep in namespace the arc is that brings in the prim which uses a class.
    fn depth_of_class_user(&self, class: NodeId) -> usize {
        let (user, _) = self.class_hierarchy_of(class);
        match self.chain(user).find(|&id| self[id].arc != Arc::Relocate) {
            None | Some(ROOT) => 0,
            Some(id) => {
                self[self[id].parent].path.prim_element_count().saturating_sub(self[id].levels_below_arc)
            }
        }
    }

    /// The node that uses the chain of classes that `class` is in, and the first class of that chain.
    pub fn class_hierarchy_of(&self, class: NodeId) -> (NodeId, NodeId) {
        let is_in_chain = |&id: &NodeId| {
            self[id].arc.is_class() && self[id].levels_below_arc == self[class].levels_below_arc
        };
        let first = self.chain(class).take_while(is_in_chain).last().unwrap_or(class);
        (self[first].parent, first)
    }
}

/// The place of each node in an order of all of them.
pub fn ranks(order: &[NodeId]) -> Vec<usize> {
    let mut ranks = vec![0; order.len()];
    order.iter().enumerate().for_each(|(rank, &id)| ranks[id] = rank);
    ranks
}

//! Follows references and payloads. Every payload is loaded.

use super::graph::{Arc, Node, NodeId};
use super::indexer::{Following, Indexer};
use crate::error::ensure;
use crate::import::usd_core::layers::ArcTarget;

impl Indexer<'_> {
    pub fn add_references(&mut self, parent: NodeId, arc: Arc) {
        let stack = self.graph[parent].stack.clone();
        let Some(site) = self.graph[parent].active_site().cloned() else { return };
        let Ok(arcs) = site.arcs(&stack, &self.composer.layers) else { return };
        let targets = if arc == Arc::Payload { &arcs.payloads } else { &arcs.references };
        for (place_in_list, target) in targets.iter().enumerate() {
            match self.referenced_node(parent, arc, target) {
                Ok(node) => {
                    let following =
                        Following { has_ancestors: !node.path.is_root_prim(), skips_duplicates: false };
                    self.add_arc(Node { place_in_list, ..node }, following);
                }
                Err(cause) => self.faults.fail(format!("its {} {cause}", noun(arc))),
            }
        }
    }

    /// An error is a phrase that follows the arc's noun.
    fn referenced_node(&self, parent: NodeId, arc: Arc, target: &ArcTarget) -> Result<Node, String> {
        let layers = &self.composer.layers;
        let from = &self.graph[parent];
        let mut stack = from.stack.clone();
        // An internal reference leads to layers that already have their offsets in this stack.
        let mut offset = target.offset;
        if let Some(path) = &target.file {
            let file = layers.open_named(path).map_err(|cause| format!("to {cause}"))?;
            let outer = &from.stack.layers[target.layer];
            let outer_rate = outer.file.layer.time_codes_per_second();
            offset =
                outer.offset.compose(offset).between_rates(file.layer.time_codes_per_second(), outer_rate);
            stack =
                layers.stack(&file, &from.stack.variables).map_err(|cause| format!("to {path}: {cause}"))?;
        }

        let file = &stack.root().path;
        ensure!(offset.is_invertible(), "to {file} has a time scale of {}", offset.scale);
        let named = (!target.prim.is_empty()).then(|| target.prim.clone());
        let Some(path) = named.or_else(|| stack.root().layer.default_prim()) else {
            return Err(format!("to {file} names no prim, and that layer has no `defaultPrim`"));
        };
        ensure!(
            !path.is_abs_root() && !path.as_str().contains(['{', '.']),
            "to {path} in {file} does not name a prim"
        );

        if target.prim.is_empty() && stack.root().layer.guesses_default_prim {
            let file = file.without_folder();
            let phrase =
                format!("all but {path} of {file}, since a {} that names no prim gets the first", noun(arc));
            layers.left_out.borrow_mut().insert(phrase);
        }

        let mut to_parent = self.map_of_arc(parent, &path);
        if target.file.is_none() {
            to_parent = to_parent.with_root_identity();
        }
        let node = self.new_node(parent, arc, &stack, path);
        Ok(Node { to_parent: to_parent.into(), offset: from.offset.compose(offset), ..node })
    }

    /// Reports the new references that found nothing, as they do once a prim has been renamed.
    pub fn report_missing_prims(&mut self, first_new_node: NodeId) {
        let graph = &self.graph;
        for id in first_new_node..graph.nodes.len() {
            let node = &graph[id];
            if matches!(node.arc, Arc::Reference | Arc::Payload)
                && node.levels_below_arc == 0
                && node.site.is_none()
                && graph.subtree(id).into_iter().all(|id| graph[id].site.is_none())
            {
                let file = node.stack.root().path.without_folder();
                self.faults.leave_out(format!(
                    "the {} to {}, which is not in {file}",
                    noun(node.arc),
                    node.path
                ));
            }
        }
    }
}

fn noun(arc: Arc) -> &'static str {
    if arc == Arc::Payload { "payload" } else { "reference" }
}

//! A site: the specs that all the layers of one stack have at one path.
//!
//! Sites form a tree that is merged as it is walked, so that no lookup has to ask each layer.

use super::Layers;
use super::stack::LayerStack;
use crate::import::usd_core::resolver::AssetPath;
use crate::import::usd_core::sdf::{LayerOffset, PrimSpec, Reference, Token, TokenMap, Value};
use openusd::sdf::Path;
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::rc::Rc;

/// Specs, each with the index of its layer in the stack, from the strongest to the weakest.
type Specs = Vec<(usize, Rc<PrimSpec>)>;

pub struct Site {
    pub specs: Specs,
    pub has_clips: bool,
    children: OnceCell<TokenMap<Rc<Site>>>,
    variant_sets: OnceCell<TokenMap<TokenMap<Rc<Site>>>>,
    arcs: OnceCell<Result<Box<Arcs>, String>>,
}

/// What a reference or a payload leads to.
#[derive(Clone)]
pub struct ArcTarget {
    /// `None` for the stack that it is in.
    pub file: Option<AssetPath>,
    /// It is empty for the default prim.
    pub prim: Path,
    pub offset: LayerOffset,
    /// The index of the layer that names it.
    pub layer: usize,
}

/// The composition arcs at a site, once each layer's list edits are applied.
#[derive(Default)]
pub struct Arcs {
    pub references: Vec<ArcTarget>,
    pub payloads: Vec<ArcTarget>,
    pub inherits: Vec<Path>,
    pub specializes: Vec<Path>,
    pub variant_sets: Vec<Token>,
    /// The strongest selection for each variant set. An empty one selects nothing.
    pub selections: FxHashMap<Token, Token>,
}

impl Site {
    pub fn new(specs: Specs) -> Rc<Self> {
        Rc::new(Self {
            has_clips: specs.iter().any(|(_, spec)| spec.fields.get("clips").is_some()),
            specs,
            children: OnceCell::new(),
            variant_sets: OnceCell::new(),
            arcs: OnceCell::new(),
        })
    }

    pub fn child(&self, name: &str) -> Option<&Rc<Self>> {
        self.children.get_or_init(|| self.merge(|spec| Some(&spec.children))).get(name)
    }

    /// The variants of one variant set.
    pub fn variants(&self, set: &str) -> Option<&TokenMap<Rc<Self>>> {
        let merge_all = || {
            let mut sets = TokenMap::default();
            for name in self.specs.iter().flat_map(|(_, spec)| spec.variant_sets.keys()) {
                sets.entry(name.clone()).or_insert_with(|| self.merge(|spec| spec.variant_sets.get(name)));
            }
            sets
        };
        self.variant_sets.get_or_init(merge_all).get(set)
    }

    /// The sites of the specs that `members` finds in each of this site's.
    fn merge(&self, members: impl Fn(&PrimSpec) -> Option<&TokenMap<Rc<PrimSpec>>>) -> TokenMap<Rc<Self>> {
        let mut merged: TokenMap<Specs> = TokenMap::default();
        for (layer, spec) in &self.specs {
            for (name, member) in members(spec).into_iter().flatten() {
                merged
                    .entry(name.clone())
                    .or_insert_with(|| Vec::with_capacity(1))
                    .push((*layer, member.clone()));
            }
        }
        merged.into_iter().map(|(name, specs)| (name, Self::new(specs))).collect()
    }

    /// `stack` is the one that the site is in.
    pub fn arcs(&self, stack: &LayerStack, layers: &Layers) -> Result<&Arcs, &String> {
        self.arcs.get_or_init(|| self.compose_arcs(stack, layers).map(Box::new)).as_deref()
    }

    fn compose_arcs(&self, stack: &LayerStack, layers: &Layers) -> Result<Arcs, String> {
        let mut arcs = Arcs {
            references: self.compose_targets("references", stack, layers)?,
            payloads: self.compose_targets("payload", stack, layers)?,
            ..Arcs::default()
        };
        for (_, spec) in self.specs.iter().rev() {
            for (key, classes) in
                [("inheritPaths", &mut arcs.inherits), ("specializes", &mut arcs.specializes)]
            {
                if let Some(Value::PathList(edits)) = spec.fields.get(key) {
                    edits.apply(classes, |path| Some(path.clone()));
                }
            }
            if let Some(Value::TokenList(edits)) = spec.fields.get("variantSetNames") {
                edits.apply(&mut arcs.variant_sets, |name| Some(name.clone()));
            }
            for (set, selection) in
                spec.fields.get("variantSelection").and_then(Value::dictionary).into_iter().flatten()
            {
                let Some(selection) = selection.text() else { continue };
                arcs.selections.insert(set.clone(), stack.variables.evaluate(selection)?.unwrap_or_default());
            }
        }
        Ok(arcs)
    }

    /// Two items of a list edit are the same if they lead to the same file, however their paths are written.
    fn compose_targets(
        &self,
        key: &str,
        stack: &LayerStack,
        layers: &Layers,
    ) -> Result<Vec<ArcTarget>, String> {
        let mut list = Vec::new();
        let mut targets = FxHashMap::default();
        let mut error = None;
        for &(layer, ref spec) in self.specs.iter().rev() {
            let Some(Value::ReferenceList(edits)) = spec.fields.get(key) else { continue };
            edits.apply(&mut list, |Reference { asset, prim, offset }| {
                let written = stack.variables.evaluate(asset).map_err(|cause| error = Some(cause)).ok()??;
                let anchor = &stack.layers[layer].file.path;
                let file = (!written.is_empty()).then(|| layers.resolver.resolve(&written, anchor));
                let identity = (file.clone(), prim.clone(), offset.bits());
                targets
                    .insert(identity.clone(), ArcTarget { file, prim: prim.clone(), offset: *offset, layer });
                Some(identity)
            });
        }
        error.map_or_else(|| Ok(list.iter().map(|identity| targets[identity].clone()).collect()), Err)
    }
}

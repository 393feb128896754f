//! A composed prim, with its metadata and the opinions on its properties.

use super::attribute::Attribute;
use super::clips::ClipSet;
use super::pcp::{NodeId, PrimIndex};
use super::sdf::{PropertySpec, Specifier, Token, TokenMap, Value};
use super::stage::Stage;
use openusd::sdf::Path;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::OnceCell;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

pub struct Prim {
    pub(super) index: PrimIndex,
    /// It is empty for a typeless prim.
    pub type_name: Token,
    pub specifier: Specifier,
    pub is_active: bool,
    /// Whether it is a class, or is under one.
    pub(super) is_abstract: bool,
    /// If it is an instance: a number that is the same for all that share its prototype.
    pub prototype: Option<usize>,
    /// Its own clip sets and then its ancestors', from the strongest to the weakest.
    pub(super) clips: Vec<Rc<ClipSet>>,
    children: OnceCell<TokenMap<Child>>,
    /// The opinions on each property, from the strongest to the weakest.
    properties: OnceCell<TokenMap<Vec<Opinion>>>,
}

/// A child, which may not have been composed yet.
pub struct Child {
    /// The parent's nodes that have it.
    pub sources: Vec<NodeId>,
    pub prim: OnceCell<Box<Prim>>,
}

/// One layer's spec of a property.
pub struct Opinion {
    pub node: NodeId,
    /// The index of the layer in the node's stack.
    pub layer: usize,
    pub spec: Rc<PropertySpec>,
}

impl Prim {
    pub(super) fn new(index: PrimIndex, parent: Option<&Self>) -> Self {
        let specifier = composed_specifier(&index);
        let type_names = index.specs().filter_map(|spec| spec.fields.get("typeName")?.text());
        let type_name = type_names.into_iter().find(|name| !matches!(&***name, "" | "__AnyType__")).cloned();
        let is_active = index.specs().find_map(|spec| spec.fields.get("active")?.flag());
        Self {
            index,
            type_name: type_name.unwrap_or_default(),
            specifier,
            is_active: is_active.unwrap_or(true),
            is_abstract: specifier == Specifier::Class || parent.is_some_and(|parent| parent.is_abstract),
            prototype: None,
            clips: Vec::new(),
            children: OnceCell::new(),
            properties: OnceCell::new(),
        }
    }

    pub fn path(&self) -> &Path {
        self.index.path()
    }

    /// An inactive prim has none.
    pub(super) fn children(&self) -> &TokenMap<Child> {
        self.children.get_or_init(|| {
            let children = if self.is_active { self.index.children() } else { TokenMap::default() };
            children
                .into_iter()
                .map(|(name, sources)| (name, Child { sources, prim: OnceCell::new() }))
                .collect()
        })
    }

    /// The strongest opinion on some metadata.
    pub fn metadata(&self, key: &str) -> Option<&Value> {
        self.index.specs().find_map(|spec| spec.fields.get(key))
    }

    /// Metadata that is a list of names, with each layer's edits applied.
    pub fn token_list(&self, key: &str) -> Vec<Token> {
        let mut list = Vec::new();
        for spec in self.index.specs().rev() {
            if let Some(Value::TokenList(edits)) = spec.fields.get(key) {
                edits.apply(&mut list, |name| Some(name.clone()));
            }
        }
        list
    }

    /// Metadata that is a list of integers, with each layer's edits applied.
    pub fn integer_list(&self, key: &str) -> Vec<i64> {
        let mut list = Vec::new();
        for spec in self.index.specs().rev() {
            if let Some(Value::IntegerList(edits)) = spec.fields.get(key) {
                edits.apply(&mut list, |&integer| Some(integer));
            }
        }
        list
    }

    /// The properties that some layer has a spec of, in OpenUSD's order.
    fn properties(&self) -> &TokenMap<Vec<Opinion>> {
        self.properties.get_or_init(|| {
            let mut properties: TokenMap<Vec<Opinion>> = TokenMap::default();
            for (node, site) in self.index.nodes() {
                for &(layer, ref prim) in site.specs() {
                    for (name, spec) in &prim.properties {
                        let opinions =
                            properties.entry(name.clone()).or_insert_with(|| Vec::with_capacity(1));
                        opinions.push(Opinion { node, layer, spec: spec.clone() });
                    }
                }
            }
            properties.sort_by(|a, _, b, _| dictionary_order(a, b));
            properties
        })
    }

    pub fn property_names(&self) -> Vec<Token> {
        let mut names = Vec::from_iter(self.properties().keys().cloned());
        if let Some(order) = self.metadata("propertyOrder") {
            // Unlike in other lists, the names that the order leaves out come last.
            let ranks: FxHashMap<&Token, usize> = order.texts().iter().zip(0..).collect();
            names.sort_by_key(|name| ranks.get(name).copied().unwrap_or(usize::MAX));
        }
        names
    }

    pub(super) fn opinions(&self, property: &str) -> &[Opinion] {
        self.properties().get(property).map_or(&[], Vec::as_slice)
    }

    /// Hashes which opinions an attribute has, without reading them. Prims that hash alike have equal values for it.
    pub fn hash_opinions(
        &self,
        attribute: &str,
        stage: &Stage,
        hasher: &mut impl Hasher,
    ) -> Result<(), String> {
        attribute.hash(hasher);
        for Opinion { node, layer, spec } in self.opinions(attribute) {
            if !spec.is_relationship {
                Rc::as_ptr(spec).hash(hasher);
            }
            if spec.samples.is_some() || spec.spline.is_some() {
                self.index.node(*node).layer_offset(*layer).bits().hash(hasher);
            }
        }
        if !self.clips.is_empty() && Attribute::new(stage, self, attribute)?.has_clips() {
            self.path().hash(hasher);
        }
        Ok(())
    }

    pub fn property_metadata(&self, property: &str, key: &str) -> Option<&Value> {
        self.opinions(property).iter().find_map(|opinion| opinion.spec.fields.get(key))
    }

    /// The paths that an attribute is connected to.
    pub fn connections(&self, attribute: &str, stage: &Stage) -> Vec<Path> {
        self.path_list(attribute, "connectionPaths", stage)
    }

    /// The paths that a relationship leads to, through any other relationships that it targets.
    pub fn forwarded_targets(&self, relationship: &str, stage: &Stage) -> Vec<Path> {
        let mut targets = Vec::new();
        let mut seen = FxHashSet::default();
        let mut pending =
            Vec::from_iter(self.path_list(relationship, "targetPaths", stage).into_iter().rev());
        while let Some(target) = pending.pop() {
            if !seen.insert(target.clone()) {
                continue;
            }
            let property =
                target.split_property().and_then(|(prim, name)| Some((stage.prim_at(&prim)?, name)));
            match property {
                Some((prim, name))
                    if prim.opinions(name).first().is_some_and(|opinion| opinion.spec.is_relationship) =>
                {
                    pending.extend(prim.path_list(name, "targetPaths", stage).into_iter().rev());
                }
                _ => targets.push(target),
            }
        }
        targets
    }

    fn path_list(&self, property: &str, key: &str, stage: &Stage) -> Vec<Path> {
        let mut list = Vec::new();
        let mut stray = Vec::new();
        for opinion in self.opinions(property).iter().rev() {
            let Some(Value::PathList(edits)) = opinion.spec.fields.get(key) else { continue };
            if edits.is_explicit() {
                stray.clear();
            }
            let to_root = self.index.to_root(opinion.node);
            edits.apply(&mut list, |path| {
                let mapped = to_root(path);
                stray.extend(mapped.is_none().then(|| path.clone()));
                mapped
            });
        }
        for path in stray {
            let phrase =
                format!("the target {path} of `{property}`, which is outside the prim that was referenced");
            stage.ignored.borrow_mut().at_prim(self.path()).leave_out(phrase);
        }
        list
    }
}

/// The strongest specifier that is not `over`. Inheriting a class does not make a prim one, if anything defines it.
fn composed_specifier(index: &PrimIndex) -> Specifier {
    let mut composed = Specifier::Over;
    for (id, node) in index.nodes() {
        for (_, spec) in node.specs() {
            match spec.specifier {
                Specifier::Over => {}
                Specifier::Class if index.is_inherited(id) => composed = Specifier::Class,
                defining => return defining,
            }
        }
    }
    composed
}

/// The order of names in OpenUSD, in which case only breaks ties, and runs of digits count as numbers.
fn dictionary_order(a: &str, b: &str) -> Ordering {
    fn parts(name: &str) -> impl Iterator<Item = (u8, u128)> {
        let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
        runs.map(|run| match str::from_utf8(run).ok().and_then(|digits| digits.parse().ok()) {
            Some(number) => (b'0', number),
            None => (run[0].to_ascii_lowercase(), 0),
        })
    }
    parts(a).cmp(parts(b)).then_with(|| a.cmp(b))
}

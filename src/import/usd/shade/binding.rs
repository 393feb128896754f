//! Finds the material that is bound to a prim, as UsdShadeMaterialBindingAPI::ComputeBoundMaterial does for the
//! purpose `full`.
//!
//! OpenUSD asks every collection about every prim. Here a prim's state follows from its parent's, so a prim pays only
//! for the collections that name it or may still include it.

use super::collection::{Collections, Expression, Members, Progress, Rule};
use crate::import::Ignored;
use crate::import::usd::prim::Prim;
use crate::import::usd::value;
use openusd::sdf::Path;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use xxhash_rust::xxh3::Xxh3;

const BINDING: &str = "material:binding";
const COLLECTION_BINDING: &str = "material:binding:collection:";

/// The purposes that are followed, from the strongest. The empty one is "all purposes".
const PURPOSES: [&str; 3] = ["full", "", "preview"];
/// The last of them is not rendered. It is followed only so that a warning can name it.
const PREVIEW: usize = 2;

/// One relationship that binds a material.
struct Binding {
    material: Path,
    is_stronger_than_descendants: bool,
}

impl Binding {
    fn new(prim: &Prim, relationship: &str, material: &Path) -> Result<Self, String> {
        let strength = value::tokens(prim.property_metadata(relationship, "bindMaterialAs"));
        let is_stronger_than_descendants = strength == ["strongerThanDescendants"];
        Ok(Self { material: material.clone(), is_stronger_than_descendants })
    }
}

/// The rules of several collections, as a tree of names.
#[derive(Default)]
struct RuleTree {
    /// Its root's rules, each with the rank of the binding whose collection has it.
    rules: Vec<(usize, Rule)>,
    children: BTreeMap<String, Rc<RuleTree>>,
}

impl RuleTree {
    fn insert(&mut self, path: &Path, rank: usize, rule: Rule) {
        let mut node = self;
        for name in names_in(path) {
            let child = node.children.entry(name.into()).or_default();
            node = Rc::get_mut(child).expect("nothing shares a tree that is being made");
        }
        node.rules.push((rank, rule));
    }

    fn hash_descendants(&self, hasher: &mut impl Hasher) {
        self.children.len().hash(hasher);
        for (name, child) in &self.children {
            (name, &child.rules).hash(hasher);
            child.hash_descendants(hasher);
        }
    }
}

fn names_in(path: &Path) -> impl Iterator<Item = &str> {
    path.as_str().split('/').filter(|name| !name.is_empty())
}

/// The bindings that one prim has for one purpose.
struct Level {
    owner: Path,
    direct: Option<Binding>,
    /// The bindings to collections, by rank from the strongest.
    to_collections: Vec<Binding>,
    /// Those of the collections that are expressions, by rank.
    expressions: BTreeMap<usize, Expression>,
}

/// A level, as it bears on its owner or on one of that prim's descendants.
#[derive(Clone)]
struct Cursor {
    level: Rc<Level>,
    /// The rules at and under the prim.
    rules: Option<Rc<RuleTree>>,
    /// The ranks of the collections that include the prim and, unless a rule says otherwise, its descendants.
    expanding: Rc<BTreeSet<usize>>,
    /// The expressions that may yet decide otherwise for a descendant.
    undecided: Vec<(usize, Progress)>,
}

impl Cursor {
    /// `None` if the prim has no binding for this purpose. `names` are those of its relationships that bind.
    fn of_owner(
        prim: &Prim,
        names: &[String],
        purpose: &str,
        collections: &mut Collections,
        ignored: &mut Ignored,
    ) -> Result<Option<Self>, String> {
        let mut level = Level {
            owner: prim.path().clone(),
            direct: None,
            to_collections: vec![],
            expressions: BTreeMap::new(),
        };
        let mut rules = RuleTree::default();
        for name in names.iter().filter(|name| purpose_of(name) == Some(purpose)) {
            let (properties, prims): (Vec<Path>, Vec<Path>) =
                prim.targets(name).into_iter().partition(|path| path.split_property().is_some());
            match (name.starts_with(COLLECTION_BINDING), &properties[..], &prims[..]) {
                (false, [], [material]) => level.direct = Some(Binding::new(prim, name, material)?),
                (true, [collection], [material]) => {
                    let rank = level.to_collections.len();
                    match collections.members(prim, collection, &mut ignored.at_prim(prim.path()))? {
                        Some(Members::Rules(own)) => {
                            own.iter().for_each(|(path, &rule)| rules.insert(path, rank, rule))
                        }
                        Some(Members::Expression(expression)) => {
                            drop(level.expressions.insert(rank, expression))
                        }
                        None => continue,
                    }
                    level.to_collections.push(Binding::new(prim, name, material)?);
                }
                (_, [], []) => {}
                _ => {
                    ignored.at_prim(prim.path()).leave_out(format!("`{name}`, whose targets make no binding"))
                }
            }
        }
        if level.direct.is_none() && level.to_collections.is_empty() {
            return Ok(None);
        }

        // A collection's paths start at the root, so the cursor is brought down from there.
        let undecided =
            level.expressions.iter().map(|(&rank, expression)| (rank, expression.at_root())).collect();
        let mut cursor =
            Self { level: level.into(), rules: Some(rules.into()), expanding: Rc::default(), undecided };
        cursor.apply_rules();
        Ok(Some(names_in(prim.path()).fold(cursor, |cursor, name| cursor.for_child(name))))
    }

    /// Whether it is the same for all descendants.
    fn is_settled(&self) -> bool {
        self.rules.is_none() && self.undecided.is_empty()
    }

    fn for_child(&self, name: &str) -> Self {
        let mut child = Self {
            level: self.level.clone(),
            rules: self.rules.as_ref().and_then(|rules| rules.children.get(name).cloned()),
            expanding: self.expanding.clone(),
            undecided: Vec::new(),
        };
        child.apply_rules();
        for (rank, progress) in &self.undecided {
            let expression = &self.level.expressions[rank];
            let progress = expression.for_child(progress, name);
            if !progress.is_over() {
                child.undecided.push((*rank, progress));
            } else if expression.includes(&progress) {
                Rc::make_mut(&mut child.expanding).insert(*rank);
            }
        }
        child
    }

    fn apply_rules(&mut self) {
        for &(rank, rule) in self.rules.iter().flat_map(|tree| &tree.rules) {
            match rule {
                Rule::Expand => drop(Rc::make_mut(&mut self.expanding).insert(rank)),
                Rule::Exclude => drop(Rc::make_mut(&mut self.expanding).remove(&rank)),
                Rule::ExplicitOnly => {}
            }
        }
    }

    /// The ranks of the collections that include the prim, in no order.
    fn including(&self) -> impl Iterator<Item = usize> {
        let own_rules = self.rules.iter().flat_map(|tree| &tree.rules);
        let explicit = own_rules.filter(|(_, rule)| *rule == Rule::ExplicitOnly).map(|&(rank, _)| rank);
        let matching =
            self.undecided.iter().filter(|(rank, progress)| self.level.expressions[rank].includes(progress));
        self.expanding.iter().copied().chain(explicit).chain(matching.map(|&(rank, _)| rank))
    }

    /// The binding that wins at this level, given the one that has won at those below it.
    fn winner<'a>(&'a self, below: Option<&'a Binding>) -> Option<&'a Binding> {
        let Level { direct, to_collections, .. } = &*self.level;
        let direct = direct.as_ref().filter(|direct| below.is_none() || direct.is_stronger_than_descendants);

        // A collection's binding also beats a direct one on the same prim.
        let any_wins = below.is_none() || direct.is_some();
        let winning =
            self.including().filter(|&rank| any_wins || to_collections[rank].is_stronger_than_descendants);
        winning.min().map(|rank| &to_collections[rank]).or(direct).or(below)
    }
}

/// The purpose in the name of a relationship that binds.
fn purpose_of(relationship: &str) -> Option<&str> {
    match relationship.strip_prefix(COLLECTION_BINDING) {
        Some(rest) => Some(rest.split_once(':').map_or("", |(purpose, _)| purpose)),
        None if relationship == BINDING => Some(""),
        None => relationship.strip_prefix(BINDING)?.strip_prefix(':'),
    }
}

/// For each purpose, the levels that bear on a prim, from the root down.
type State = [Vec<Cursor>; PURPOSES.len()];

/// The bindings of a stage's prims, as far as they have been asked for.
#[derive(Default)]
pub struct Bindings {
    states: HashMap<Path, Rc<State>>,
    collections: Collections,
    /// The patterns so far that start with `//`, by their digests. One that is written within a prototype can match
    /// the names of an instance and of its ancestors.
    unanchored: BTreeMap<u128, Expression>,
}

impl Bindings {
    pub fn bound_material(&mut self, prim: &Prim, ignored: &mut Ignored) -> Result<Option<Path>, String> {
        let state = self.state(prim, ignored)?;
        for (purpose, cursors) in state.iter().enumerate() {
            if let Some(binding) = cursors.iter().rev().fold(None, |below, cursor| cursor.winner(below)) {
                if purpose != PREVIEW {
                    return Ok(Some(binding.material.clone()));
                }
                ignored.leave_out("materials that are bound only for previews");
            }
        }
        Ok(None)
    }

    /// A number that two instances of one prototype share only if their descendants are bound alike. It is
    /// final once the prototype's own bindings have been asked for.
    pub fn digest(&mut self, instance: &Prim, ignored: &mut Ignored) -> Result<u128, String> {
        // A path into the instance stands for the same prim in every other.
        let hash_path = |path: &Path, hasher: &mut Xxh3| {
            let is_inside = path.has_prefix(instance.path());
            (is_inside, &path.as_str()[if is_inside { instance.path().as_str().len() } else { 0 }..])
                .hash(hasher);
        };
        let hash_binding = |binding: &Binding, hasher: &mut Xxh3| {
            hash_path(&binding.material, hasher);
            binding.is_stronger_than_descendants.hash(hasher);
        };

        let hasher = &mut Xxh3::new();
        for cursors in &self.state(instance, ignored)?[..PREVIEW] {
            cursors.len().hash(hasher);
            for Cursor { level, rules, expanding, undecided } in cursors {
                (level.direct.is_some(), expanding, rules.is_some(), undecided.len()).hash(hasher);
                level.direct.iter().for_each(|direct| hash_binding(direct, hasher));
                if level.owner == *instance.path() {
                    level.to_collections.iter().for_each(|binding| hash_binding(binding, hasher));
                } else if !level.to_collections.is_empty() {
                    hash_path(&level.owner, hasher);
                }
                rules.iter().for_each(|rules| rules.hash_descendants(hasher));
                for (rank, progress) in undecided {
                    rank.hash(hasher);
                    level.expressions[rank].hash_remainder(progress, hasher);
                }
            }
        }
        for (digest, pattern) in &self.unanchored {
            let progress = pattern.at_path(instance.path());
            if progress != pattern.at_root() {
                (digest, progress).hash(hasher);
            }
        }
        Ok(hasher.digest128())
    }

    fn note_unanchored(&mut self, level: &Level) {
        for pattern in level.expressions.values().flat_map(Expression::unanchored_patterns) {
            let mut hasher = Xxh3::new();
            pattern.hash(&mut hasher);
            self.unanchored.insert(hasher.digest128(), pattern);
        }
    }

    fn state(&mut self, prim: &Prim, ignored: &mut Ignored) -> Result<Rc<State>, String> {
        let Some(parent) = prim.path().parent() else { return Ok(Rc::default()) };
        let mut state = match self.states.get(&parent) {
            Some(state) => state.clone(),
            None => {
                let state = self.state(&prim.prim_at(&parent), ignored)?;
                self.states.insert(parent, state.clone());
                state
            }
        };
        if !state.iter().flatten().all(Cursor::is_settled) {
            let for_child =
                |cursors: &Vec<Cursor>| cursors.iter().map(|cursor| cursor.for_child(prim.name())).collect();
            state = Rc::new(state.each_ref().map(for_child));
        }

        let mut names = prim.property_names();
        names.retain(|name| name.starts_with(BINDING));
        for (index, purpose) in PURPOSES.into_iter().enumerate() {
            if let Some(cursor) = Cursor::of_owner(prim, &names, purpose, &mut self.collections, ignored)? {
                self.note_unanchored(&cursor.level);
                Rc::make_mut(&mut state)[index].push(cursor);
            }
        }
        Ok(state)
    }
}

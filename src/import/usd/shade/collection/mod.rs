//! UsdCollectionAPI: a set of prims, given by paths to include and exclude, or else by an expression.

mod expression;
mod glob;

pub use expression::{Expression, Progress};

use crate::import::Ignored;
use crate::import::usd::prim::Prim;
use openusd::sdf::Path;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::Hash;
use std::rc::Rc;
use xxhash_rust::xxh3::Xxh3;

/// What a collection says of one path.
#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Rule {
    /// The prim is in, and so are its descendants.
    Expand,
    /// The prim is in. Its descendants are as they would be without this rule.
    ExplicitOnly,
    /// The prim is out, and so are its descendants.
    Exclude,
}

/// The rule of each path that a collection names, itself or through the collections that it includes.
pub type Rules = HashMap<Path, Rule>;

/// The members of a collection.
pub enum Members {
    Rules(Rc<Rules>),
    Expression(Expression),
}

impl Members {
    /// A digest that is the same for collections with equal rules, or with equal expressions.
    pub fn digest(&self) -> u128 {
        let mut hasher = Xxh3::new();
        std::mem::discriminant(self).hash(&mut hasher);
        match self {
            Self::Rules(rules) => {
                let in_order = BTreeMap::from_iter(rules.iter().map(|(path, rule)| (path.as_str(), rule)));
                in_order.hash(&mut hasher);
            }
            Self::Expression(expression) => expression.hash(&mut hasher),
        }
        hasher.digest128()
    }
}

/// The collections of a stage that have been read.
#[derive(Default)]
pub struct Collections {
    rules: HashMap<Path, Rc<Rules>>,
    /// The API schemas of each prim that has been asked for a collection. One prim may hold thousands.
    schemas: HashMap<Path, HashSet<String>>,
}

/// The name in a path such as `/World.collection:trees`.
fn collection_name(path: &Path) -> Option<&str> {
    path.split_property()?.1.strip_prefix("collection:")
}

impl Collections {
    /// The members of the collection at a path of the stage that `anchor` is in. `None` if there is no such collection.
    pub fn members(
        &mut self,
        anchor: &Prim,
        path: &Path,
        ignored: &mut Ignored,
    ) -> Result<Option<Members>, String> {
        let owner = anchor.prim_at(path);
        let Some(name) = collection_name(path) else { return Ok(None) };
        if !owner.exists() || !self.is_applied(&owner, name)? {
            ignored
                .leave_out(format!("the binding to {path}, since no CollectionAPI of that name is applied"));
            return Ok(None);
        }
        let rules = self.rules(&owner, path, name)?;
        if !rules.is_empty() {
            return Ok(Some(Members::Rules(rules)));
        }
        match Expression::of_collection(&owner, name) {
            Ok(expression) => Ok(Some(Members::Expression(expression))),
            Err(cause) => {
                ignored.leave_out(format!("the binding to {path}, whose expression {cause}"));
                Ok(None)
            }
        }
    }

    /// The members of one of the collections that every light has, which include the root unless they say otherwise.
    pub fn of_light(
        &mut self,
        light: &Prim,
        name: &str,
        ignored: &mut Ignored,
    ) -> Result<Option<Members>, String> {
        let property = |property: &str| format!("collection:{name}:{property}");
        let path = openusd::sdf::path(format!("{}.collection:{name}", light.path()))
            .map_err(|cause| cause.to_string())?;
        let mut rules = self.rules(light, &path, name)?;
        let is_explicit = light.token(&property("expansionRule"))? == "explicitOnly";
        if !is_explicit && !light.has_value(&property("includeRoot"))? {
            Rc::make_mut(&mut rules).entry(Path::abs_root()).or_insert(Rule::Expand);
        }
        if !rules.is_empty() {
            if light.has_value(&property("membershipExpression"))? {
                ignored.at_prim(light.path()).advise(format!(
                    "the expression of `{name}` counts only with `includeRoot = 0` and no paths, as in OpenUSD"
                ));
            }
            return Ok(Some(Members::Rules(rules)));
        }
        let expression = Expression::of_collection(light, name).inspect_err(|cause| {
            ignored.at_prim(light.path()).leave_out(format!("a `{name}` whose expression {cause}"));
        });
        Ok(expression.ok().map(Members::Expression))
    }

    fn is_applied(&mut self, owner: &Prim, name: &str) -> Result<bool, String> {
        if !self.schemas.contains_key(owner.path()) {
            self.schemas.insert(owner.path().clone(), owner.api_schemas().into_iter().collect());
        }
        Ok(self.schemas[owner.path()].contains(&format!("CollectionAPI:{name}")))
    }

    fn rules(&mut self, owner: &Prim, path: &Path, name: &str) -> Result<Rc<Rules>, String> {
        if let Some(rules) = self.rules.get(path) {
            return Ok(rules.clone());
        }
        // A collection that includes itself adds nothing by that.
        self.rules.insert(path.clone(), Rc::default());

        let property = |property: &str| format!("collection:{name}:{property}");
        let is_explicit = owner.token(&property("expansionRule"))? == "explicitOnly";
        let mut rules = Rules::new();
        for included in owner.targets(&property("includes")) {
            if let Some(included_name) = collection_name(&included) {
                let included_rules = self.rules(&owner.prim_at(&included), &included, included_name)?;
                rules.extend(included_rules.iter().map(|(path, &rule)| (path.clone(), rule)));
            } else {
                rules.insert(included, if is_explicit { Rule::ExplicitOnly } else { Rule::Expand });
            }
        }
        if !is_explicit && owner.number(&property("includeRoot"), 0.0, 0.0)? != 0.0 {
            rules.insert(Path::abs_root(), Rule::Expand);
        }
        rules.extend(owner.targets(&property("excludes")).into_iter().map(|path| (path, Rule::Exclude)));

        let rules = Rc::new(rules);
        self.rules.insert(path.clone(), rules.clone());
        Ok(rules)
    }
}

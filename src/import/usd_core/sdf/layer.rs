//! A layer, which is a tree of specs: one file's opinions on prims and their properties.

use super::{LayerOffset, Samples, Spline, Token, TokenMap, Value};
use openusd::sdf::Path;
use std::rc::Rc;

const DEFAULT_TIME_CODES_PER_SECOND: f64 = 24.0;

/// What one file holds.
#[derive(Default)]
pub struct Layer {
    /// The pseudo-root. Its fields are the layer's metadata.
    pub root: Rc<PrimSpec>,
    /// What the file has that the layer leaves out, as phrases for a warning.
    pub left_out: Vec<String>,
    /// Whether its default prim is merely the first of several, which its author did not choose.
    pub guesses_default_prim: bool,
}

impl Layer {
    pub fn time_codes_per_second(&self) -> f64 {
        let number = |key| self.root.fields.get(key)?.number();
        number("timeCodesPerSecond").or(number("framesPerSecond")).unwrap_or(DEFAULT_TIME_CODES_PER_SECOND)
    }

    /// The prim that a reference gets if it names none.
    pub fn default_prim(&self) -> Option<Path> {
        let name = self.root.fields.get("defaultPrim")?.text()?.trim_start_matches('/');
        (!name.is_empty()).then(|| format!("/{name}").into())
    }

    /// The spec at a path with no variant selections.
    pub fn prim(&self, path: &Path) -> Option<&PrimSpec> {
        let mut names = path.as_str().split('/').filter(|name| !name.is_empty());
        names.try_fold(&*self.root, |parent, name| parent.children.get(name).map(Rc::as_ref))
    }
}

/// A spec's metadata, under the names that a .usdc gives them.
#[derive(Default)]
pub struct Fields(Vec<(Token, Value)>);

impl Fields {
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.iter().rfind(|(name, _)| &**name == key).map(|(_, value)| value)
    }

    /// Adds a field, which hides any earlier one with its key.
    pub fn set(&mut self, key: impl Into<Token>, value: Value) {
        // Most specs have a field or two, and a stage has millions of specs.
        if self.0.len() < 2 {
            self.0.reserve_exact(1);
        }
        self.0.push((key.into(), value));
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Specifier {
    Def,
    #[default]
    Over,
    Class,
}

/// One layer's opinions on a prim, or the contents of a variant.
#[derive(Default)]
pub struct PrimSpec {
    pub specifier: Specifier,
    pub fields: Fields,
    pub properties: TokenMap<Rc<PropertySpec>>,
    pub children: TokenMap<Rc<PrimSpec>>,
    /// The variants of each variant set.
    pub variant_sets: TokenMap<TokenMap<Rc<PrimSpec>>>,
}

/// One layer's opinions on an attribute or a relationship.
#[derive(Default)]
pub struct PropertySpec {
    pub is_relationship: bool,
    pub fields: Fields,
    pub default: Option<Lazy>,
    pub samples: Option<Samples>,
    pub spline: Option<Box<Spline>>,
}

/// A value that may still be in its file's bytes.
pub enum Lazy {
    Ready(Value),
    Stored(Box<dyn Fn() -> Result<Value, String>>),
}

impl Lazy {
    pub fn read(&self) -> Result<Value, String> {
        match self {
            Self::Ready(value) => Ok(value.clone()),
            Self::Stored(read) => read(),
        }
    }

    /// Whether it is a whole value, rather than a block or an edit of a weaker one. Only such values are left stored.
    pub fn is_whole(&self) -> bool {
        !matches!(self, Self::Ready(Value::Block | Value::AnimationBlock | Value::ArrayEdit(_)))
    }
}

/// A reference, a payload or a sublayer, as it is written.
#[derive(Clone, Debug)]
pub struct Reference {
    /// It is empty for an internal reference.
    pub asset: Token,
    /// It is empty for the default prim.
    pub prim: Path,
    pub offset: LayerOffset,
}

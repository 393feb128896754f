//! SdfPathExpression: patterns of paths, joined by the operators of sets. It is matched one name at a time, from the
//! root down, so that a traversal pays for each prim once.
//!
//! An error here is a phrase that follows "the expression".

use super::glob::Glob;
use crate::error::ensure;
use crate::import::usd::prim::Prim;
use std::hash::{Hash, Hasher};

/// How deeply groups, complements and references to other collections may nest.
const MAX_NESTING: usize = 64;
/// The most terms in an expression, with those of the collections that it refers to.
const MAX_TERMS: usize = 1 << 20;
/// The binary operators, from the loosest to the tightest. White space alone is a union that is tighter still.
const OPERATORS: [char; 3] = ['-', '&', '+'];

/// One step of a path pattern.
#[derive(Clone, Hash)]
enum Step {
    Name(Glob),
    /// `//`, which stands for any number of levels, or none.
    AnyLevels,
}

/// A set of prims.
#[derive(Hash)]
enum Term {
    /// Those that match the pattern with this index.
    Pattern(usize),
    Complement(Box<Term>),
    Union(Vec<Term>),
    Intersection(Vec<Term>),
    /// Those in the first and in no other.
    Difference(Vec<Term>),
}

/// A collection's `membershipExpression`.
#[derive(Hash)]
pub struct Expression {
    patterns: Vec<Vec<Step>>,
    whole: Term,
}

/// How far a path has come through an expression: pairs of a pattern, and a number of its steps that the path fulfils.
/// They are in rising order.
#[derive(Clone, PartialEq, Hash)]
pub struct Progress(Vec<(usize, usize)>);

impl Progress {
    /// Whether no descendant can match any pattern.
    pub fn is_over(&self) -> bool {
        self.0.is_empty()
    }
}

impl Expression {
    pub fn of_collection(owner: &Prim, name: &str) -> Result<Self, String> {
        let mut parser = Parser { patterns: Vec::new(), terms: 0 };
        let whole = parser.collection(owner, name, 0)?;
        Ok(Self { patterns: parser.patterns, whole })
    }

    /// Each of its patterns that starts with `//`, and so may start to match at any prim, as an expression by itself.
    pub fn unanchored_patterns(&self) -> impl Iterator<Item = Self> {
        let unanchored = self.patterns.iter().filter(|steps| matches!(steps.first(), Some(Step::AnyLevels)));
        unanchored.map(|steps| Self { patterns: vec![steps.clone()], whole: Term::Pattern(0) })
    }

    pub fn at_root(&self) -> Progress {
        self.settled((0..self.patterns.len()).map(|pattern| (pattern, 0)))
    }

    pub fn at_path(&self, path: &openusd::sdf::Path) -> Progress {
        let names = path.as_str().split('/').filter(|name| !name.is_empty());
        names.fold(self.at_root(), |progress, name| self.for_child(&progress, name))
    }

    pub fn for_child(&self, parent: &Progress, name: &str) -> Progress {
        self.settled(parent.0.iter().filter_map(|&(pattern, done)| match self.patterns[pattern].get(done)? {
            Step::AnyLevels => Some((pattern, done)),
            Step::Name(glob) => glob.matches(name).then_some((pattern, done + 1)),
        }))
    }

    /// Adds the places that `//` leads to when it stands for no level.
    fn settled(&self, places: impl Iterator<Item = (usize, usize)>) -> Progress {
        let mut all = Vec::new();
        for (pattern, done) in places {
            all.push((pattern, done));
            if let Some(Step::AnyLevels) = self.patterns[pattern].get(done) {
                all.push((pattern, done + 1));
            }
        }
        all.sort_unstable();
        all.dedup();
        Progress(all)
    }

    pub fn includes(&self, progress: &Progress) -> bool {
        self.holds(&self.whole, progress)
    }

    fn holds(&self, term: &Term, progress: &Progress) -> bool {
        let holds = |term| self.holds(term, progress);
        match term {
            Term::Pattern(pattern) => {
                progress.0.binary_search(&(*pattern, self.patterns[*pattern].len())).is_ok()
            }
            Term::Complement(term) => !holds(term),
            Term::Union(terms) => terms.iter().any(holds),
            Term::Intersection(terms) => terms.iter().all(holds),
            Term::Difference(terms) => holds(&terms[0]) && !terms[1..].iter().any(holds),
        }
    }

    /// Hashes all that decides which descendants are included.
    pub fn hash_remainder(&self, progress: &Progress, hasher: &mut impl Hasher) {
        self.whole.hash(hasher);
        for &(pattern, done) in &progress.0 {
            (pattern, &self.patterns[pattern][done..]).hash(hasher);
        }
    }
}

/// The text that is left of one collection's expression.
struct Source<'a> {
    owner: &'a Prim<'a>,
    rest: &'a str,
}

impl<'a> Source<'a> {
    fn peek(&mut self) -> Option<char> {
        self.rest = self.rest.trim_start();
        self.rest.chars().next()
    }

    /// Skips the next character if it is this one.
    fn skip(&mut self, symbol: char) -> bool {
        let is_next = self.peek() == Some(symbol);
        if is_next {
            self.rest = &self.rest[symbol.len_utf8()..];
        }
        is_next
    }

    /// The next pattern or reference. A `-` within brackets is no operator.
    fn word(&mut self) -> &'a str {
        let mut is_in_class = false;
        let ends_word = |character: char| {
            is_in_class = character == '[' || (is_in_class && character != ']');
            !is_in_class && (character.is_whitespace() || "()~+&-".contains(character))
        };
        let (word, rest) = self.rest.split_at(self.rest.find(ends_word).unwrap_or(self.rest.len()));
        self.rest = rest;
        word
    }

    /// A pattern's or a path's text from the root, where a relative one starts at the collection's prim.
    fn absolute(&self, text: &str) -> String {
        if text.starts_with('/') {
            return text.into();
        }
        let mut anchor = self.owner.path().as_str();
        let mut rest = text;
        while let Some(after) = rest.strip_prefix("..") {
            anchor = anchor.rsplit_once('/').map_or("", |(parent, _)| parent);
            rest = if after.starts_with("//") { after } else { after.trim_start_matches('/') };
        }
        if rest == "." || rest.starts_with("./") {
            rest = &rest[1..];
        }
        let separator = if rest.is_empty() || rest.starts_with('/') { "" } else { "/" };
        format!("{anchor}{separator}{rest}")
    }
}

/// Parses an expression, and those that it refers to.
struct Parser {
    patterns: Vec<Vec<Step>>,
    terms: usize,
}

const NOTHING: Term = Term::Union(Vec::new());

impl Parser {
    fn collection(&mut self, owner: &Prim, name: &str, nesting: usize) -> Result<Term, String> {
        let text = owner.path_expression(&format!("collection:{name}:membershipExpression"))?;
        ensure!(!text.contains('{'), "has a predicate");
        let mut source = Source { owner, rest: &text };
        if source.peek().is_none() {
            return Ok(NOTHING);
        }
        let term = self.operation(&mut source, 0, nesting)?;
        ensure!(source.peek().is_none(), "cannot be read at `{}`", source.rest);
        Ok(term)
    }

    /// Terms that are joined by `OPERATORS[level]` or by tighter operators.
    fn operation(&mut self, source: &mut Source, level: usize, nesting: usize) -> Result<Term, String> {
        let Some(&operator) = OPERATORS.get(level) else {
            let mut terms = vec![self.factor(source, nesting)?];
            while source.peek().is_some_and(|next| next != ')' && !OPERATORS.contains(&next)) {
                terms.push(self.factor(source, nesting)?);
            }
            return Ok(Term::Union(terms));
        };
        let mut terms = vec![self.operation(source, level + 1, nesting)?];
        while source.skip(operator) {
            terms.push(self.operation(source, level + 1, nesting)?);
        }
        Ok(match operator {
            '-' => Term::Difference(terms),
            '&' => Term::Intersection(terms),
            _ => Term::Union(terms),
        })
    }

    fn factor(&mut self, source: &mut Source, nesting: usize) -> Result<Term, String> {
        self.terms += 1;
        ensure!(nesting < MAX_NESTING, "refers to itself, or nests over {MAX_NESTING} levels deep");
        ensure!(self.terms <= MAX_TERMS, "has over {MAX_TERMS} terms");
        if source.skip('~') {
            return Ok(Term::Complement(self.factor(source, nesting + 1)?.into()));
        }
        if source.skip('(') {
            let term = self.operation(source, 0, nesting + 1)?;
            ensure!(source.skip(')'), "has a `(` with no `)`");
            return Ok(term);
        }
        let word = source.word();
        ensure!(!word.is_empty(), "lacks a pattern at `{}`", source.rest);
        match word.strip_prefix('%') {
            Some(reference) => self.reference(source, reference, nesting + 1),
            None => self.pattern(&source.absolute(word)),
        }
    }

    /// `%_`, the weaker opinion, has nothing left to stand for once layers have been composed.
    fn reference(&mut self, source: &Source, reference: &str, nesting: usize) -> Result<Term, String> {
        let Some((path, name)) = reference.split_once(':') else { return Ok(NOTHING) };
        let path =
            openusd::sdf::path(source.absolute(path)).map_err(|_| format!("refers to `{reference}`"))?;
        self.collection(&source.owner.prim_at(&path), name, nesting)
    }

    /// A pattern of properties matches no prim, since no prim's name has a dot.
    fn pattern(&mut self, text: &str) -> Result<Term, String> {
        let mut steps = Vec::new();
        for (index, stretch) in text.split("//").enumerate() {
            if index > 0 && !matches!(steps.last(), Some(Step::AnyLevels)) {
                steps.push(Step::AnyLevels);
            }
            for name in stretch.split('/').filter(|name| !name.is_empty()) {
                steps.push(Step::Name(Glob::parse(name)?));
            }
        }
        self.patterns.push(steps);
        Ok(Term::Pattern(self.patterns.len() - 1))
    }
}

//! Variants that the user chooses, which are stronger than any layer's selection.

use crate::import::usd_core::faults::Faults;
use crate::import::usd_core::sdf::Token;
use openusd::sdf::Path;
use std::cell::RefCell;
use std::collections::BTreeSet;

/// The variant that a set gets on each prim at or under a path.
#[derive(Clone)]
pub struct VariantChoice {
    /// It may have `*` and `?`.
    pub path: String,
    pub set: String,
    pub variant: String,
}

/// What came of a choice.
#[derive(Default)]
struct Outcome {
    is_taken: bool,
    /// The first prim that has the set but not the variant, and the variants that it has.
    refusal: Option<(Path, BTreeSet<Token>)>,
}

/// How a choice's pattern stands to a prim's path.
#[derive(PartialEq, Eq, Hash)]
pub enum Reach {
    /// It matches the path or an ancestor.
    Covers,
    /// The places in the pattern at which the rest of a descendant's path would go on.
    Below(Vec<usize>),
}

pub struct VariantChoices(Vec<(VariantChoice, RefCell<Outcome>)>);

impl VariantChoices {
    /// Of two choices for one set of one prim, the later counts.
    pub fn new(choices: &[VariantChoice]) -> Self {
        Self(choices.iter().map(|choice| (choice.clone(), RefCell::default())).collect())
    }

    /// The variant that is chosen from a prim's set, whose variants `offered` lists.
    pub fn choose(&self, prim: &Path, set: &str, offered: impl Fn() -> BTreeSet<Token>) -> Option<Token> {
        let mut chosen = None;
        for (choice, outcome) in &self.0 {
            if choice.set != set || reach(&choice.path, prim) != Reach::Covers {
                continue;
            }
            let offered = offered();
            let mut outcome = outcome.borrow_mut();
            if let Some(variant) = offered.get(&*choice.variant) {
                chosen = Some(variant.clone());
                outcome.is_taken = true;
            } else {
                outcome.refusal.get_or_insert((prim.clone(), offered));
            }
        }
        chosen
    }

    /// Two instances can share a prototype only if this is equal for them.
    pub fn reaches(&self, instance: &Path) -> Vec<Reach> {
        self.0.iter().map(|(choice, _)| reach(&choice.path, instance)).collect()
    }

    /// Reports the choices that were not followed, once the whole stage is composed.
    pub fn report(&self, faults: &mut Faults) {
        for (VariantChoice { path, set, variant }, outcome) in &self.0 {
            let outcome = outcome.borrow();
            match &outcome.refusal {
                Some((prim, _)) if outcome.is_taken => {
                    faults
                        .leave_out(format!("the choice of `{variant}` where `{set}` lacks it, as on {prim}"));
                }
                Some((prim, offered)) => {
                    let offered = Vec::from_iter(offered.iter().map(|name| format!("`{name}`"))).join(", ");
                    faults.fail(format!(
                        "the variant set `{set}` of {prim} has no `{variant}`; it has {offered}"
                    ));
                }
                None if outcome.is_taken => {}
                None => faults.fail(format!("no prim at or under {path} has a variant set named `{set}`")),
            }
        }
    }
}

/// Follows a path through a pattern, keeping every place in the pattern that it can have come to.
fn reach(pattern: &str, path: &Path) -> Reach {
    let pattern = Vec::from_iter(pattern.trim_end_matches('/').chars());
    let past_stars =
        |place: usize| place..=place + pattern[place..].iter().take_while(|&&letter| letter == '*').count();
    let mut places = Vec::from_iter(past_stars(0));
    for letter in path.as_str().chars().chain(['/']) {
        if letter == '/' && places.contains(&pattern.len()) {
            return Reach::Covers;
        }
        let advance = |&place: &usize| match *pattern.get(place)? {
            '*' => Some(place),
            wanted => (wanted == letter || wanted == '?').then_some(place + 1),
        };
        places = places.iter().filter_map(advance).flat_map(past_stars).collect();
        places.sort_unstable();
        places.dedup();
    }
    Reach::Below(places)
}

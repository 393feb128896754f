//! The pattern for one name in a path expression, with `*`, `?` and classes such as `[a-c]` and `[!x]`.

use std::ops::RangeInclusive;

/// A pattern for a prim's name.
#[derive(Clone, Hash)]
pub struct Glob(Vec<Piece>);

/// What a part of a glob matches.
#[derive(Clone, Hash)]
enum Piece {
    AnyRun,
    /// One character that is in the ranges or, if the class is negated, in none of them.
    Class {
        ranges: Vec<RangeInclusive<char>>,
        is_negated: bool,
    },
}

/// The class whose text is between its brackets.
fn class(text: &str) -> Piece {
    let characters: Vec<char> = text.strip_prefix('!').unwrap_or(text).chars().collect();
    let mut rest = &characters[..];
    let mut ranges = Vec::new();
    while let [first, others @ ..] = rest {
        let (last, after) =
            if let ['-', last, after @ ..] = others { (last, after) } else { (first, others) };
        ranges.push(*first..=*last);
        rest = after;
    }
    Piece::Class { ranges, is_negated: text.starts_with('!') }
}

impl Glob {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut pieces = Vec::new();
        let mut characters = text.chars();
        while let Some(character) = characters.next() {
            pieces.push(match character {
                '*' => Piece::AnyRun,
                '?' => class("!"),
                '[' => {
                    let (inside, after) =
                        characters.as_str().split_once(']').ok_or("has a `[` with no `]`")?;
                    characters = after.chars();
                    class(inside)
                }
                _ => Piece::Class { ranges: vec![character..=character], is_negated: false },
            });
        }
        Ok(Self(pieces))
    }

    pub fn matches(&self, name: &str) -> bool {
        let mut pieces = &self.0[..];
        let mut characters = name.chars();
        // After a mismatch, the latest `*` takes one more character.
        let mut retry = None;
        loop {
            match (pieces, characters.clone().next()) {
                ([], None) => return true,
                ([Piece::AnyRun, later @ ..], _) => {
                    pieces = later;
                    retry = Some((later, characters.clone()));
                }
                ([Piece::Class { ranges, is_negated }, later @ ..], Some(character))
                    if ranges.iter().any(|range| range.contains(&character)) != *is_negated =>
                {
                    pieces = later;
                    characters.next();
                }
                _ => {
                    let Some((later, resumed)) = &mut retry else { return false };
                    if resumed.next().is_none() {
                        return false;
                    }
                    pieces = later;
                    characters = resumed.clone();
                }
            }
        }
    }
}

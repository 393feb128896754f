//! Composes path expressions as text. Their meaning is left to the schemas that use them.

use crate::error::ensure;
use openusd::sdf::Path;

/// Stands for the next weaker opinion, and for nothing once there is none.
pub const WEAKER: &str = "%_";

/// The longest that an expression may grow. Each layer could use the weaker opinion twice.
const MAX_LENGTH: usize = 1 << 26;

/// Puts `weaker` where `text` asks for it, and maps the paths in `text`, which may be relative to `anchor`.
pub fn compose(
    text: &str,
    weaker: &str,
    anchor: &Path,
    map: impl Fn(&Path) -> Option<Path>,
) -> Result<String, String> {
    let mut composed = String::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let (word, after) = rest.split_at(word_length(rest).max(first.len_utf8()));
        rest = after;
        if is_operator(first) {
            composed += word;
        } else if word == WEAKER {
            composed += &format!("({weaker})");
        } else {
            composed += &map_word(word, anchor, &map).unwrap_or(WEAKER.into());
        }
        ensure!(composed.len() <= MAX_LENGTH, "a path expression is over {MAX_LENGTH} bytes long");
    }
    Ok(if composed.trim().is_empty() { WEAKER.into() } else { composed })
}

fn is_operator(letter: char) -> bool {
    letter.is_whitespace() || "+-&~()".contains(letter)
}

/// The length of the pattern or the reference that a text starts with. Brackets and braces may hold anything.
fn word_length(text: &str) -> usize {
    let mut depth = 0;
    let end = text.find(|letter| {
        match letter {
            '[' | '{' => depth += 1,
            ']' | '}' => depth -= 1,
            _ => {}
        }
        depth <= 0 && is_operator(letter)
    });
    end.unwrap_or(text.len())
}

/// Maps the plain path that a pattern or a reference to a collection starts with.
fn map_word(word: &str, anchor: &Path, map: impl Fn(&Path) -> Option<Path>) -> Option<String> {
    if let Some((path, name)) = word.strip_prefix('%').and_then(|reference| reference.split_once(':')) {
        return Some(format!("%{}:{name}", map_word(if path.is_empty() { "." } else { path }, anchor, map)?));
    }
    if word.starts_with("//") {
        return Some(word.into());
    }

    let mut prefix = if word.starts_with('/') { Path::abs_root() } else { anchor.clone() };
    let mut names = word.strip_prefix('/').unwrap_or(word).split('/').peekable();
    let is_plain = |name: &&str| matches!(*name, "." | "..") || Path::is_valid_identifier(name);
    while let Some(name) = names.next_if(is_plain) {
        prefix = match name {
            "." => prefix,
            ".." => prefix.parent()?,
            _ => super::child_path(&prefix, name),
        };
    }
    let mapped = map(&prefix)?;
    let rest: String = names.flat_map(|name| ["/", name]).collect();
    Some(if mapped.is_abs_root() && !rest.is_empty() { rest } else { format!("{mapped}{rest}") })
}

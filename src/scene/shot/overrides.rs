//! Overrides of a shot's keys, which `--set` gives on the command line.

use super::keys::{self, ShotFile};
use toml::{Table, Value};

/// A new value for one key of a shot.
#[derive(Clone, Debug)]
pub struct KeyOverride {
    /// The parts of the dotted key, outermost first. Within a list, a part is an item's number, counted from 1.
    keys: Vec<String>,
    value: Value,
}

impl std::str::FromStr for KeyOverride {
    type Err = &'static str;

    /// Parses `KEY=VALUE`. A value that is not TOML is taken as text, so a shell need not keep its quotes.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected KEY=VALUE, such as render.bounces=4";
        let (dotted_key, value) = text.split_once('=').ok_or(EXPECTED)?;
        Ok(Self {
            keys: split_dotted_key(dotted_key).ok_or(EXPECTED)?,
            value: value.trim().parse().unwrap_or_else(|_| value.into()),
        })
    }
}

/// The parts of a key such as `assets."old oak".tets`. The TOML parser splits it, since a part may be quoted.
fn split_dotted_key(dotted_key: &str) -> Option<Vec<String>> {
    let mut nested = Value::Table(format!("{dotted_key} = 0").parse().ok()?);
    let mut parts = Vec::new();
    while let Value::Table(table) = nested {
        let (part, inner) = table.into_iter().next()?;
        parts.push(part);
        nested = inner;
    }
    Some(parts)
}

impl KeyOverride {
    /// Sets a key of a table to some text, which is not parsed.
    pub fn text(keys: [&str; 2], text: &str) -> Self {
        Self { keys: keys.map(Into::into).into(), value: text.into() }
    }

    pub fn keys(&self) -> &[String] {
        &self.keys
    }

    pub fn value(&self) -> &Value {
        &self.value
    }

    fn apply(&self, root: &mut Value) -> Result<(), String> {
        let mut target = root;
        for key in &self.keys {
            target = child(target, key)?;
        }
        *target = self.value.clone();
        Ok(())
    }
}

/// A table's value for a key, which starts as an empty table if it is new, or a list's item with that number.
fn child<'a>(parent: &'a mut Value, key: &str) -> Result<&'a mut Value, String> {
    match parent {
        Value::Table(table) => Ok(table.entry(key).or_insert_with(|| Table::new().into())),
        Value::Array(list) => match key.parse::<usize>() {
            Ok(number) if (1..=list.len()).contains(&number) => Ok(&mut list[number - 1]),
            _ => Err(format!("`{key}` is not a number from 1 to {}", list.len())),
        },
        _ => Err(format!("what comes before `{key}` has no keys")),
    }
}

/// Parses a shot file with overrides on top. The text must be a valid shot by itself, so any error is theirs.
pub fn parse_with_overrides(text: &str, overrides: &[KeyOverride]) -> Result<ShotFile, String> {
    let mut root = Value::Table(text.parse::<Table>().map_err(|cause| cause.to_string())?);
    for key_override in overrides {
        key_override
            .apply(&mut root)
            .map_err(|cause| format!("--set {}: {cause}", key_override.keys.join(".")))?;
    }

    // Only an error's last line is kept. Those before it point into this text, which nobody wrote.
    let overridden_text = toml::to_string(&root).map_err(|cause| cause.to_string())?;
    keys::parse(&overridden_text)
        .map_err(|cause| format!("--set: {}", cause.lines().last().unwrap_or_default()))
}

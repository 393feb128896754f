//! Changes to a shot's keys that are given on the command line.

use super::keys::{self, ShotFile};
use toml::{Table, Value};

#[derive(Clone, Debug, serde::Serialize)]
pub struct KeyOverride {
    keys: Vec<String>,
    value: Value,
}

impl std::str::FromStr for KeyOverride {
    type Err = &'static str;

    /// A value that is not TOML is text, so a shell need not keep its quotes.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let expected = "expected KEY=VALUE, such as render.bounces=4";
        let (key, value) = text.split_once('=').ok_or(expected)?;
        let (mut nested, mut keys) =
            (Value::Table(format!("{key} = 0").parse().map_err(|_| expected)?), Vec::new());
        while let Value::Table(table) = nested {
            let key;
            (key, nested) = table.into_iter().next().ok_or(expected)?;
            keys.push(key);
        }
        Ok(Self { keys, value: value.trim().parse().unwrap_or_else(|_| value.into()) })
    }
}

impl KeyOverride {
    pub fn text(keys: [&str; 2], text: &str) -> Self {
        Self { keys: keys.map(Into::into).into(), value: text.into() }
    }

    fn apply(&self, mut place: &mut Value) -> Result<(), String> {
        for key in &self.keys {
            place = match place {
                Value::Table(table) => table.entry(key).or_insert_with(|| Table::new().into()),
                Value::Array(list) => {
                    let (count, index) =
                        (list.len(), key.parse::<usize>().ok().and_then(|number| number.checked_sub(1)));
                    index
                        .and_then(|index| list.get_mut(index))
                        .ok_or(format!("`{key}` is not a number from 1 to {count}"))?
                }
                _ => return Err(format!("what comes before `{key}` has no keys")),
            };
        }
        *place = self.value.clone();
        Ok(())
    }
}

/// The text must be a sound shot already, so any fault is the edits'.
pub fn edited(text: &str, edits: &[KeyOverride]) -> Result<ShotFile, String> {
    let mut root = Value::Table(text.parse().map_err(|cause: toml::de::Error| cause.to_string())?);
    for edit in edits {
        edit.apply(&mut root).map_err(|cause| format!("--set {}: {cause}", edit.keys.join(".")))?;
    }
    // The lines before an error's last point into this text, which nobody wrote.
    let text = toml::to_string(&root).map_err(|cause| cause.to_string())?;
    keys::parse(&text).map_err(|cause| format!("--set: {}", cause.lines().last().unwrap_or_default()))
}

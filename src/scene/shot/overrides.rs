//! Overrides of a shot's keys, which `--set` gives on the command line.
//!
//! A key may also start with a path in the stage, as `/World/key.light.exposure` does. It then sets a key of a
//! `[[stage.edit]]` for that path, which comes after the shot's own edits.

use super::keys::{self, ShotFile};
use crate::error::ensure;
use toml::{Table, Value};

/// A new value for one key of a shot.
#[derive(Clone, Debug)]
pub struct KeyOverride {
    /// The parts of the dotted key, outermost first. Within a list, a part is an item's number, counted from 1.
    /// The first part may be a path in the stage.
    keys: Vec<String>,
    value: Value,
}

impl std::str::FromStr for KeyOverride {
    type Err = &'static str;

    /// Parses `KEY=VALUE`. A value that is not TOML is taken as text, so a shell need not keep its quotes.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (dotted_key, value) =
            text.split_once('=').ok_or("expected KEY=VALUE, such as render.bounces=4")?;
        let keys = if is_stage_path(dotted_key) {
            split_edit_key(dotted_key)?
        } else {
            split_dotted_key(dotted_key)?
        };

        // A variant's name is text, even if it reads as a number.
        let names_variant =
            matches!(&keys[..], [path, table, _] if is_stage_path(path) && table == "variants");
        let parsed = value.trim().parse().ok().filter(|parsed: &Value| parsed.is_str() || !names_variant);
        Ok(Self { keys, value: parsed.unwrap_or_else(|| value.into()) })
    }
}

/// Whether a key starts with a path in the stage, or with a pattern of those.
fn is_stage_path(key: &str) -> bool {
    key.starts_with(['/', '*'])
}

/// The parts of a key such as `/World/key.light.exposure`. A prim's path has no dot in it.
fn split_edit_key(edit_key: &str) -> Result<Vec<String>, &'static str> {
    let (path, dotted_key) =
        edit_key.split_once('.').ok_or("expected PATH.KEY=VALUE, such as /World/key.light.intensity=2")?;
    let mut parts = split_dotted_key(dotted_key)?;
    parts.insert(0, path.into());
    Ok(parts)
}

/// The parts of a key such as `assets."old oak".tets`. The TOML parser splits it, since a part may be quoted.
/// The `*` that stands for every material need not be.
fn split_dotted_key(dotted_key: &str) -> Result<Vec<String>, &'static str> {
    const EXPECTED: &str = "expected KEY=VALUE; a part of KEY with anything but letters, digits, _ and - needs \
                            quotes that the shell keeps, as in 'assets.\"old oak\".tets=500'";
    let parse = |key: &str| format!("{key} = 0").parse::<Table>();
    let table = parse(dotted_key).or_else(|_| parse(&dotted_key.replace(".*", ".'*'")));
    let mut nested = Value::Table(table.map_err(|_| EXPECTED)?);
    let mut parts = Vec::new();
    while let Value::Table(table) = nested {
        let (part, inner) = table.into_iter().next().ok_or(EXPECTED)?;
        parts.push(part);
        nested = inner;
    }
    Ok(parts)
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

    /// `added_edits` holds the edits that the overrides so far have made, one for each path.
    fn apply(&self, root: &mut Value, added_edits: &mut Vec<Value>) -> Result<(), String> {
        let (mut target, keys) = match &self.keys[..] {
            [path, keys @ ..] if is_stage_path(path) => {
                ensure!(root.get("stage").is_some(), "a path is for a stage, and this shot has no [stage]");
                (edit_of_path(added_edits, path), keys)
            }
            keys => (root, keys),
        };
        for key in keys {
            target = child(target, key)?;
        }
        *target = self.value.clone();
        Ok(())
    }
}

/// The edit that has this path, which is added if there is none.
fn edit_of_path<'a>(edits: &'a mut Vec<Value>, path: &str) -> &'a mut Value {
    let found = edits.iter().position(|edit| edit.get("path").and_then(Value::as_str) == Some(path));
    let index = found.unwrap_or_else(|| {
        edits.push(Table::from_iter([("path".into(), path.into())]).into());
        edits.len() - 1
    });
    &mut edits[index]
}

/// Puts edits after the shot's own. Keys of the wrong type are left for the parser to refuse.
fn append_edits(root: &mut Value, edits: Vec<Value>) {
    if !edits.is_empty()
        && let Some(Value::Table(stage)) = root.get_mut("stage")
        && let Value::Array(list) = stage.entry("edit").or_insert(Value::Array(Vec::new()))
    {
        list.extend(edits);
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
    let mut added_edits = Vec::new();
    for key_override in overrides {
        key_override
            .apply(&mut root, &mut added_edits)
            .map_err(|cause| format!("--set {}: {cause}", key_override.keys.join(".")))?;
    }
    append_edits(&mut root, added_edits);

    let overridden_text = toml::to_string(&root).map_err(|cause| cause.to_string())?;
    keys::parse_generated(&overridden_text).map_err(|cause| format!("--set: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn overridden(text: &str, overrides: &[&str]) -> Result<ShotFile, String> {
        let overrides: Vec<KeyOverride> = overrides.iter().map(|text| text.parse().unwrap()).collect();
        parse_with_overrides(text, &overrides)
    }

    #[test]
    fn each_path_adds_one_edit_after_the_shots_own() {
        let text = "stage = { file = 'a.usda', edit = [{ path = '/Set', seed = 1 }] }";
        let overrides = ["/Set.variants.lod=0", "*/oak?.seed=7", "/Set.variants.season=autumn"];
        let edits = overridden(text, &overrides).unwrap().stage.unwrap().edit;

        let paths_and_seeds: Vec<_> = edits.iter().map(|edit| (edit.path.as_str(), edit.seed)).collect();
        assert_eq!(paths_and_seeds, [("/Set", Some(1)), ("/Set", None), ("*/oak?", Some(7))]);
        assert_eq!(edits[1].variants["lod"], "0");
        assert_eq!(edits[1].variants["season"], "autumn");
    }

    #[test]
    fn a_star_needs_no_quotes_and_the_error_for_any_other_name_asks_for_them() {
        let keys = |key: &str| format!("{key}=1").parse::<KeyOverride>().map(|parsed| parsed.keys);
        assert_eq!(keys("assets.a.materials.*.ior").unwrap(), ["assets", "a", "materials", "*", "ior"]);
        assert_eq!(keys("/Set.materials.*.ior").unwrap(), ["/Set", "materials", "*", "ior"]);
        assert_eq!(keys("assets.'a.*'.tets").unwrap(), ["assets", "a.*", "tets"]);
        for key in ["assets.old oak.tets", "/Set.materials./Looks/Bark.ior"] {
            assert!(keys(key).unwrap_err().contains("needs quotes"));
        }
    }

    #[test]
    fn a_path_needs_a_key_and_a_stage() {
        assert!("/Set=1".parse::<KeyOverride>().unwrap_err().contains("PATH.KEY=VALUE"));
        assert!(overridden("", &["/Set.seed=1"]).err().unwrap().contains("has no [stage]"));
    }
}

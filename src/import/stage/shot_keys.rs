//! Keys of a shot that a stage holds itself, in properties whose names have the namespace `tetrace:`.

use std::collections::BTreeMap;
use std::sync::Arc;
use toml::{Table, Value};

/// Values by their names, such as `wind:speed`. It is cheap to copy, and takes no memory while it is empty.
#[derive(Clone, Default, PartialEq)]
pub struct ShotKeys(Option<Arc<BTreeMap<String, Value>>>);

impl ShotKeys {
    pub fn new(values: BTreeMap<String, Value>) -> Self {
        Self((!values.is_empty()).then(|| values.into()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// A number that only its clones have, while it lives.
    pub fn identity(&self) -> usize {
        self.0.as_ref().map_or(0, |values| Arc::as_ptr(values).addr())
    }

    fn iter(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0.iter().flat_map(|values| values.iter())
    }

    /// Its own values, and those of `weaker` that it lacks.
    pub fn over(&self, weaker: &Self) -> Self {
        if self.is_empty() || weaker.is_empty() {
            return Self(self.0.clone().or(weaker.0.clone()));
        }
        Self::new(
            weaker.iter().chain(self.iter()).map(|(name, value)| (name.clone(), value.clone())).collect(),
        )
    }

    pub fn has_wind(&self) -> bool {
        let first = self.iter().find(|(name, _)| name.starts_with("wind"));
        first.is_some_and(|(_, value)| value.as_bool() != Some(false))
    }

    /// Its values as a shot file has them. A switch that is off wins over the keys under it.
    pub fn table(&self) -> Table {
        let mut root = Table::new();
        for (name, value) in self.iter() {
            insert(&mut root, name, value);
        }
        root
    }
}

fn insert(table: &mut Table, name: &str, value: &Value) {
    let Some((key, rest)) = name.split_once(':') else {
        table.insert(name.into(), value.clone());
        return;
    };
    let inner = table.entry(key).or_insert(true.into());
    if inner.as_bool() == Some(true) {
        *inner = Table::new().into();
    }
    if let Value::Table(inner) = inner {
        insert(inner, rest, value);
    }
}

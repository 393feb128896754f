//! The primvars of a copy: named values that its model's patterns read, so that copies which look different can
//! share one model.

use super::{Keys, Moment};
use glam::Vec4;
use std::sync::Arc;

/// Primvars by name, with a row for each instance's id.
pub trait PrimvarTable: Send + Sync {
    fn value(&self, name: &str, row: i64, moment: Moment) -> Option<Vec4>;
    /// Whether any row's value may change over time.
    fn is_animated(&self, name: &str) -> bool;
}

/// A table of one row.
pub struct ConstantPrimvars(pub Vec<(Arc<str>, Keys)>);

impl ConstantPrimvars {
    fn keys(&self, name: &str) -> Option<&Keys> {
        self.0.iter().find(|(listed, _)| **listed == *name).map(|(_, keys)| keys)
    }
}

impl PrimvarTable for ConstantPrimvars {
    fn value(&self, name: &str, _: i64, moment: Moment) -> Option<Vec4> {
        Some(self.keys(name)?.at(moment.time))
    }

    fn is_animated(&self, name: &str) -> bool {
        self.keys(name).is_some_and(Keys::is_animated)
    }
}

/// A copy's row in a table for each level of instances that has placed it. The innermost that has a name decides.
#[derive(Clone, Default)]
pub struct CopyPrimvars(Option<Arc<Level>>);

/// The outermost level of some `CopyPrimvars`.
struct Level {
    table: Arc<dyn PrimvarTable>,
    row: i64,
    inner: CopyPrimvars,
}

impl std::fmt::Debug for CopyPrimvars {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(if self.0.is_some() { "primvars" } else { "no primvars" })
    }
}

impl CopyPrimvars {
    /// Adds a level, which is weaker than all those so far.
    pub fn add_outer(&mut self, table: &Arc<dyn PrimvarTable>, row: i64) {
        let inner = std::mem::take(self);
        self.0 = Some(Arc::new(Level { table: table.clone(), row, inner }));
    }

    pub fn value(&self, name: &str, moment: Moment) -> Option<Vec4> {
        let Level { table, row, inner } = self.0.as_deref()?;
        inner.value(name, moment).or_else(|| table.value(name, *row, moment))
    }

    pub fn is_animated(&self, name: &str) -> bool {
        self.0.as_ref().is_some_and(|level| level.table.is_animated(name) || level.inner.is_animated(name))
    }
}

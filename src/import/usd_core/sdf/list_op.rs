//! List edits, by which a layer changes a list that weaker layers have made.

use rustc_hash::{FxHashMap, FxHashSet};
use std::hash::Hash;

/// The kinds of edit, in the order in which they are applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ListEdit {
    /// Replaces the list.
    Explicit,
    Delete,
    /// Appends the items that the list lacks.
    Add,
    Prepend,
    Append,
    Reorder,
}

/// One layer's edits of one list.
#[derive(Clone, Debug)]
pub struct ListOp<T> {
    edits: Vec<(ListEdit, Vec<T>)>,
}

impl<T> Default for ListOp<T> {
    fn default() -> Self {
        Self { edits: Vec::new() }
    }
}

impl<T> ListOp<T> {
    pub fn explicit(items: Vec<T>) -> Self {
        Self { edits: vec![(ListEdit::Explicit, items)] }
    }

    /// Sets the items of one kind of edit. An explicit list and the other kinds replace each other.
    pub fn set(&mut self, edit: ListEdit, mut items: Vec<T>) {
        items.shrink_to_fit();
        self.edits.reserve_exact(1);
        let is_explicit = edit == ListEdit::Explicit;
        self.edits.retain(|&(other, _)| other != edit && (other == ListEdit::Explicit) == is_explicit);
        let place = self.edits.partition_point(|&(other, _)| other < edit);
        self.edits.insert(place, (edit, items));
    }

    pub fn is_explicit(&self) -> bool {
        matches!(self.edits[..], [(ListEdit::Explicit, _)])
    }

    /// The items of an explicit list, with any repeats.
    pub fn explicit_items(&self) -> &[T] {
        match &self.edits[..] {
            [(ListEdit::Explicit, items)] => items,
            _ => &[],
        }
    }

    /// Edits `list` with what `translate` makes of each item. Items for which it gives nothing are skipped.
    pub fn apply<U: Clone + Eq + Hash>(&self, list: &mut Vec<U>, mut translate: impl FnMut(&T) -> Option<U>) {
        for (edit, items) in &self.edits {
            let mut named = FxHashSet::default();
            let mut items: Vec<U> = items.iter().filter_map(&mut translate).collect();
            items.retain(|item| named.insert(item.clone()));
            match edit {
                ListEdit::Explicit => *list = items,
                ListEdit::Delete => list.retain(|item| !named.contains(item)),
                ListEdit::Add => {
                    let present: FxHashSet<&U> = list.iter().collect();
                    items.retain(|item| !present.contains(item));
                    list.extend(items);
                }
                ListEdit::Prepend => {
                    list.retain(|item| !named.contains(item));
                    list.splice(0..0, items);
                }
                ListEdit::Append => {
                    list.retain(|item| !named.contains(item));
                    list.extend(items);
                }
                ListEdit::Reorder => apply_order(list, &items),
            }
        }
    }
}

/// Puts the items that `order` names into that order. Any other item stays behind the one that it followed.
pub fn apply_order<T: Eq + Hash>(list: &mut Vec<T>, order: &[T]) {
    let ranks: FxHashMap<&T, usize> = order.iter().zip(1..).collect();
    let mut rank = 0;
    let mut ranked = Vec::with_capacity(list.len());
    for item in list.drain(..) {
        rank = ranks.get(&item).copied().unwrap_or(rank);
        ranked.push((rank, item));
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    list.extend(ranked.into_iter().map(|(_, item)| item));
}

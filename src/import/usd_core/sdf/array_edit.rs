//! Array edits, which change some elements of the array that weaker opinions give. They follow `VtArrayEdit`.

use super::{Array, Components};
use crate::error::ensure;
use std::ops::Range;
use std::rc::Rc;

/// An edit may not grow an array past this many elements, since a few bytes could ask for any number.
const MAX_ELEMENTS: usize = 1 << 28;

/// Where an operation takes an element from. A negative index counts from the array's end.
#[derive(Clone, Copy, Debug)]
pub enum Element {
    /// An index into the edit's literals.
    Literal(i64),
    /// An index into the array.
    At(i64),
}

/// One step of an edit. A step whose index is out of range does nothing.
#[derive(Clone, Copy, Debug)]
pub enum EditOp {
    Write(Element, i64),
    /// With no index, it appends.
    Insert(Element, Option<i64>),
    Erase(i64),
    /// Brings the length within these bounds. New elements are a literal, or else zero.
    Resize {
        min: i64,
        max: i64,
        fill: Option<i64>,
    },
}

#[derive(Debug)]
pub struct ArrayEdit {
    pub literals: Array,
    pub ops: Vec<EditOp>,
}

impl ArrayEdit {
    /// The edited array. With no weaker array, the edit starts from an empty one.
    pub fn apply(&self, weaker: Option<&Array>) -> Result<Array, String> {
        let weaker = weaker.map(|array| &*array.components);
        let components = match (&*self.literals.components, weaker) {
            (Components::Integers(literals), Some(Components::Integers(list))) => {
                Components::Integers(self.edit(list.clone(), literals)?)
            }
            (Components::Integers(literals), _) => Components::Integers(self.edit(Vec::new(), literals)?),
            (Components::Texts(literals), Some(Components::Texts(list))) => {
                Components::Texts(self.edit(list.clone(), literals)?)
            }
            (Components::Texts(literals), _) => Components::Texts(self.edit(Vec::new(), literals)?),
            (literals, _) => {
                let list = weaker.and_then(Components::to_doubles).unwrap_or_default();
                Components::Doubles(self.edit(list, &literals.to_doubles().unwrap_or_default())?)
            }
        };
        Ok(Array { components: Rc::new(components), ..self.literals })
    }

    fn edit<T: Clone + Default>(&self, mut list: Vec<T>, literals: &[T]) -> Result<Vec<T>, String> {
        let width = self.literals.width;
        let fetch = |list: &[T], element| {
            let (from, index) = match element {
                Element::Literal(index) => (literals, index),
                Element::At(index) => (list, index),
            };
            Some(from.get(element_range(index, width, from.len())?)?.to_vec())
        };
        for &op in &self.ops {
            match op {
                EditOp::Write(element, index) => {
                    if let Some(element) = fetch(&list, element)
                        && let Some(range) = element_range(index, width, list.len())
                        && let Some(place) = list.get_mut(range)
                    {
                        place.clone_from_slice(&element);
                    }
                }
                EditOp::Insert(element, index) => {
                    let index = index.unwrap_or((list.len() / width) as i64);
                    if let Some(element) = fetch(&list, element)
                        && let Some(Range { start, .. }) = element_range(index, width, list.len())
                    {
                        list.splice(start..start, element);
                    }
                }
                EditOp::Erase(index) => {
                    if let Some(range) = element_range(index, width, list.len())
                        && range.end <= list.len()
                    {
                        list.drain(range);
                    }
                }
                EditOp::Resize { min, max, fill } => {
                    let (Ok(min), Ok(max)) = (usize::try_from(min), usize::try_from(max)) else { continue };
                    ensure!(min <= MAX_ELEMENTS, "an array edit asks for over {MAX_ELEMENTS} elements");
                    let fill = fill.and_then(|index| fetch(&list, Element::Literal(index)));
                    let fill = fill.unwrap_or_else(|| vec![T::default(); width]);
                    list.truncate(max.saturating_mul(width));
                    while list.len() < min * width {
                        list.extend_from_slice(&fill);
                    }
                }
            }
        }
        Ok(list)
    }
}

/// The components of an element, in a list that has `length` of them. It may be the one just past the end.
fn element_range(index: i64, width: usize, length: usize) -> Option<Range<usize>> {
    let count = length / width;
    let index = usize::try_from(if index < 0 { index + count as i64 } else { index }).ok()?;
    (index <= count).then(|| index * width..(index + 1) * width)
}

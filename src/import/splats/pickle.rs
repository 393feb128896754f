//! Python's pickle format, as data alone. A call is kept as its name and its arguments, and nothing is ever run.

use crate::error::ensure;
use crate::import::bytes::Cursor;
use std::collections::HashMap;

/// Values refer to each other by their places in one list, so sharing and cycles cost nothing.
pub type Id = usize;

pub enum Value<'a> {
    /// None, or anything else that a checkpoint has no use for.
    Other,
    Integer(i64),
    Text(&'a [u8]),
    /// A tuple or a list, or a dictionary's keys and values in turn.
    Items(Vec<Id>),
    /// Without its module.
    Name(&'a [u8]),
    /// With any items that were then set in its result.
    Call {
        name: Id,
        arguments: Id,
        items: Vec<Id>,
    },
}

#[derive(Default)]
pub struct Pickle<'a> {
    pub values: Vec<Value<'a>>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<usize, Id>,
}

const MALFORMED: &str = "its pickle is malformed";

impl<'a> Pickle<'a> {
    fn push(&mut self, value: Value<'a>) {
        self.stack.push(self.values.len());
        self.values.push(value);
    }

    fn top(&self) -> Result<Id, String> {
        Ok(*self.stack.last().ok_or(MALFORMED)?)
    }

    /// So many from the top, or else all since the last mark.
    fn take(&mut self, count: Option<usize>) -> Result<Vec<Id>, String> {
        let first = count.map_or_else(|| self.marks.pop(), |count| self.stack.len().checked_sub(count));
        Ok(self.stack.split_off(first.filter(|&first| first <= self.stack.len()).ok_or(MALFORMED)?))
    }

    fn extend(&mut self, count: Option<usize>) -> Result<(), String> {
        let (more, target) = (self.take(count)?, self.top()?);
        if let Value::Items(items) | Value::Call { items, .. } = &mut self.values[target] {
            items.extend(more);
        }
        Ok(())
    }

    /// The opcodes are those of CPython's `pickletools`. Returns any value that it pushes.
    fn step(&mut self, code: u8, cursor: &mut Cursor<'a>) -> Result<Option<Value<'a>>, String> {
        match code {
            b'K' | b'M' => {
                return Ok(Some(Value::Integer(cursor.integer(if code == b'K' { 1 } else { 2 })? as i64)));
            }
            b'J' => return Ok(Some(Value::Integer((cursor.integer(4)? as i32).into()))),
            0x8a => {
                let bytes = cursor.counted(1)?;
                let sign = -i64::from(bytes.last().is_some_and(|&last| last > 127));
                return Ok(Some(Value::Integer(
                    bytes.iter().rfold(sign, |high, &byte| high << 8 | i64::from(byte)),
                )));
            }
            b'X' | b'B' | b'T' => return Ok(Some(Value::Text(cursor.counted(4)?))),
            0x8c | b'C' | b'U' => return Ok(Some(Value::Text(cursor.counted(1)?))),
            b'N' | 0x88 | 0x89 => return Ok(Some(Value::Other)),
            b'G' => return cursor.bytes(8).map(|_| Some(Value::Other)),
            b')' | b']' | b'}' => return Ok(Some(Value::Items(vec![]))),
            0x85..=0x87 => return Ok(Some(Value::Items(self.take(Some(usize::from(code - 0x84)))?))),
            b't' => return Ok(Some(Value::Items(self.take(None)?))),
            b'c' => {
                return cursor
                    .until(b'\n')
                    .and_then(|_| cursor.until(b'\n'))
                    .map(|name| Some(Value::Name(name)));
            }
            0x93 => {
                let name = self.take(Some(2))?[1];
                return Ok(Some(if let Value::Text(name) = self.values[name] {
                    Value::Name(name)
                } else {
                    Value::Other
                }));
            }
            b'R' | 0x81 => {
                let pair = self.take(Some(2))?;
                return Ok(Some(Value::Call { name: pair[0], arguments: pair[1], items: vec![] }));
            }
            0x80 => _ = cursor.bytes(1)?,
            0x95 => _ = cursor.bytes(8)?,
            b'(' => self.marks.push(self.stack.len()),
            // A persistent id stands for itself.
            b'Q' => {}
            b'b' => _ = self.take(Some(1))?,
            b'a' => self.extend(Some(1))?,
            b's' => self.extend(Some(2))?,
            b'e' | b'u' => self.extend(None)?,
            b'q' | b'r' => {
                _ = self.memo.insert(cursor.integer(if code == b'q' { 1 } else { 4 })?, self.top()?)
            }
            0x94 => _ = self.memo.insert(self.memo.len(), self.top()?),
            b'h' | b'j' => self
                .stack
                .push(*self.memo.get(&cursor.integer(if code == b'h' { 1 } else { 4 })?).ok_or(MALFORMED)?),
            _ => return Err(format!("its pickle has the opcode {code:#04x}, which no checkpoint needs")),
        }
        Ok(None)
    }

    /// With its outermost value.
    pub fn parse(bytes: &'a [u8]) -> Result<(Self, Id), String> {
        ensure!(bytes.first() == Some(&0x80), "{MALFORMED}");
        let (mut pickle, mut cursor) = (Self::default(), Cursor(bytes));
        while let Some(code) = Some(cursor.bytes(1)?[0]).filter(|&code| code != b'.') {
            pickle.step(code, &mut cursor)?.into_iter().for_each(|value| pickle.push(value));
        }
        pickle.top().map(|root| (pickle, root))
    }

    pub fn items(&self, id: Id) -> &[Id] {
        if let Value::Items(items) | Value::Call { items, .. } = &self.values[id] { items } else { &[] }
    }

    pub fn text(&self, id: Id) -> Option<&'a [u8]> {
        if let Value::Text(text) | Value::Name(text) = self.values[id] { Some(text) } else { None }
    }

    pub fn size(&self, id: Id) -> Option<usize> {
        if let Value::Integer(number) = self.values[id] { number.try_into().ok() } else { None }
    }

    pub fn entry(&self, dictionary: Id, key: &str) -> Option<Id> {
        self.items(dictionary)
            .as_chunks()
            .0
            .iter()
            .find(|[own, _]| self.text(*own) == Some(key.as_bytes()))
            .map(|pair| pair[1])
    }

    /// The arguments, if it is a call of this name.
    pub fn call(&self, id: Id, wanted: &str) -> Option<&[Id]> {
        let Value::Call { name, arguments, .. } = self.values[id] else { return None };
        (self.text(name)? == wanted.as_bytes()).then(|| self.items(arguments))
    }
}

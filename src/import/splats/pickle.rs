//! Python's pickle format, as data alone. A call is kept as its name and its arguments, and nothing is ever run.
//!
//! A pickle is a program for a small stack machine, of which this has the opcodes that checkpoints use.

use crate::error::ensure;
use crate::import::bytes::Cursor;
use std::collections::HashMap;

/// The opcodes, with the names that CPython's `pickletools` gives them.
mod opcode {
    pub const PROTO: u8 = 0x80;
    pub const FRAME: u8 = 0x95;
    pub const STOP: u8 = b'.';
    pub const MARK: u8 = b'(';

    pub const NONE: u8 = b'N';
    pub const NEWTRUE: u8 = 0x88;
    pub const NEWFALSE: u8 = 0x89;
    pub const BININT: u8 = b'J';
    pub const BININT1: u8 = b'K';
    pub const BININT2: u8 = b'M';
    pub const LONG1: u8 = 0x8a;
    pub const BINFLOAT: u8 = b'G';

    pub const BINUNICODE: u8 = b'X';
    pub const BINBYTES: u8 = b'B';
    pub const BINSTRING: u8 = b'T';
    pub const SHORT_BINUNICODE: u8 = 0x8c;
    pub const SHORT_BINBYTES: u8 = b'C';
    pub const SHORT_BINSTRING: u8 = b'U';

    pub const EMPTY_TUPLE: u8 = b')';
    pub const EMPTY_LIST: u8 = b']';
    pub const EMPTY_DICT: u8 = b'}';
    pub const TUPLE: u8 = b't';
    pub const TUPLE1: u8 = 0x85;
    pub const TUPLE2: u8 = 0x86;
    pub const TUPLE3: u8 = 0x87;
    pub const APPEND: u8 = b'a';
    pub const APPENDS: u8 = b'e';
    pub const SETITEM: u8 = b's';
    pub const SETITEMS: u8 = b'u';

    pub const GLOBAL: u8 = b'c';
    pub const STACK_GLOBAL: u8 = 0x93;
    pub const REDUCE: u8 = b'R';
    pub const NEWOBJ: u8 = 0x81;
    pub const BUILD: u8 = b'b';
    pub const BINPERSID: u8 = b'Q';

    pub const BINPUT: u8 = b'q';
    pub const LONG_BINPUT: u8 = b'r';
    pub const MEMOIZE: u8 = 0x94;
    pub const BINGET: u8 = b'h';
    pub const LONG_BINGET: u8 = b'j';
}

const MALFORMED: &str = "its pickle is malformed";

/// A value's index in a pickle's one list of them. Values refer to each other by these, so sharing and cycles cost
/// nothing.
pub type Id = usize;

/// A Python object, as far as a checkpoint's reader needs to know it.
enum Value<'a> {
    /// `None`, or anything else that a checkpoint has no use for.
    Other,
    Integer(i64),
    Text(&'a [u8]),
    /// A tuple or a list, or a dictionary's keys and values in turn.
    Items(Vec<Id>),
    /// The name of a class or a function, without its module.
    Global(&'a [u8]),
    /// A call of a global, with any items that were then put into its result.
    Call {
        callable: Id,
        arguments: Id,
        items: Vec<Id>,
    },
}

/// A little-endian integer in two's complement, of any length. Only its lowest 64 bits are kept.
fn signed_integer(bytes: &[u8]) -> i64 {
    let is_negative = bytes.last().is_some_and(|&highest| (highest as i8) < 0);
    let sign_extension = if is_negative { -1 } else { 0 };
    bytes.iter().rfold(sign_extension, |higher, &byte| higher << 8 | i64::from(byte))
}

/// The stack machine, while it runs a pickle.
#[derive(Default)]
struct Machine<'a> {
    values: Vec<Value<'a>>,
    stack: Vec<Id>,
    /// The stack's height at each `MARK` that is still open.
    marks: Vec<usize>,
    /// The values that the pickle has stored for later use, by its own numbers for them.
    memo: HashMap<usize, Id>,
}

impl<'a> Machine<'a> {
    fn push(&mut self, value: Value<'a>) {
        self.stack.push(self.values.len());
        self.values.push(value);
    }

    fn top(&self) -> Result<Id, String> {
        Ok(*self.stack.last().ok_or(MALFORMED)?)
    }

    fn pop(&mut self) -> Result<Id, String> {
        Ok(self.stack.pop().ok_or(MALFORMED)?)
    }

    /// The topmost `count` values, in the order in which they were pushed.
    fn pop_many(&mut self, count: usize) -> Result<Vec<Id>, String> {
        let first = self.stack.len().checked_sub(count).ok_or(MALFORMED)?;
        Ok(self.stack.split_off(first))
    }

    /// All the values since the last mark, in the order in which they were pushed.
    fn pop_to_mark(&mut self) -> Result<Vec<Id>, String> {
        let first = self.marks.pop().filter(|&mark| mark <= self.stack.len()).ok_or(MALFORMED)?;
        Ok(self.stack.split_off(first))
    }

    /// Pops the items that an opcode takes: a fixed count of them, or all since the last mark.
    fn pop_items_for(&mut self, code: u8) -> Result<Vec<Id>, String> {
        match code {
            opcode::TUPLE1 | opcode::APPEND => self.pop_many(1),
            opcode::TUPLE2 | opcode::SETITEM => self.pop_many(2),
            opcode::TUPLE3 => self.pop_many(3),
            _ => self.pop_to_mark(),
        }
    }

    fn memoize_top(&mut self, key: usize) -> Result<(), String> {
        self.memo.insert(key, self.top()?);
        Ok(())
    }

    fn push_memoized(&mut self, key: usize) -> Result<(), String> {
        self.stack.push(*self.memo.get(&key).ok_or(MALFORMED)?);
        Ok(())
    }

    /// Runs one opcode, whose argument is next in `cursor`.
    fn step(&mut self, code: u8, cursor: &mut Cursor<'a>) -> Result<(), String> {
        use opcode::*;
        match code {
            // Neither the protocol's version nor a frame's length changes what follows.
            PROTO => cursor.skip(1)?,
            FRAME => cursor.skip(8)?,
            MARK => self.marks.push(self.stack.len()),

            // Constants.
            NONE | NEWTRUE | NEWFALSE => self.push(Value::Other),
            BININT1 => self.push(Value::Integer(cursor.integer(1)? as i64)),
            BININT2 => self.push(Value::Integer(cursor.integer(2)? as i64)),
            BININT => self.push(Value::Integer(signed_integer(cursor.bytes(4)?))),
            LONG1 => self.push(Value::Integer(signed_integer(cursor.length_prefixed(1)?))),
            BINFLOAT => {
                cursor.skip(size_of::<f64>())?;
                self.push(Value::Other);
            }
            BINUNICODE | BINBYTES | BINSTRING => self.push(Value::Text(cursor.length_prefixed(4)?)),
            SHORT_BINUNICODE | SHORT_BINBYTES | SHORT_BINSTRING => {
                self.push(Value::Text(cursor.length_prefixed(1)?));
            }

            // Containers.
            EMPTY_TUPLE | EMPTY_LIST | EMPTY_DICT => self.push(Value::Items(vec![])),
            TUPLE | TUPLE1 | TUPLE2 | TUPLE3 => {
                let items = self.pop_items_for(code)?;
                self.push(Value::Items(items));
            }
            APPEND | APPENDS | SETITEM | SETITEMS => {
                let new_items = self.pop_items_for(code)?;
                let container = self.top()?;
                if let Value::Items(items) | Value::Call { items, .. } = &mut self.values[container] {
                    items.extend(new_items);
                }
            }

            // Objects.
            GLOBAL => {
                let _module = cursor.until(b'\n')?;
                self.push(Value::Global(cursor.until(b'\n')?));
            }
            STACK_GLOBAL => {
                let name = self.pop()?;
                let _module = self.pop()?;
                match self.values[name] {
                    Value::Text(name) => self.push(Value::Global(name)),
                    _ => self.push(Value::Other),
                }
            }
            REDUCE | NEWOBJ => {
                let arguments = self.pop()?;
                let callable = self.pop()?;
                self.push(Value::Call { callable, arguments, items: vec![] });
            }
            BUILD => {
                let _state = self.pop()?;
            }
            // A persistent id stands for itself, so it stays on the stack.
            BINPERSID => {}

            // The memo.
            BINPUT => self.memoize_top(cursor.integer(1)?)?,
            LONG_BINPUT => self.memoize_top(cursor.integer(4)?)?,
            MEMOIZE => self.memoize_top(self.memo.len())?,
            BINGET => self.push_memoized(cursor.integer(1)?)?,
            LONG_BINGET => self.push_memoized(cursor.integer(4)?)?,

            _ => return Err(format!("its pickle has the opcode {code:#04x}, which no checkpoint needs")),
        }
        Ok(())
    }
}

/// The values of a pickle that has been read.
pub struct Pickle<'a> {
    values: Vec<Value<'a>>,
    /// The value that was pickled, which holds the others.
    pub root: Id,
}

impl<'a> Pickle<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, String> {
        ensure!(bytes.first() == Some(&opcode::PROTO), "{MALFORMED}");
        let mut machine = Machine::default();
        let mut cursor = Cursor(bytes);
        loop {
            match cursor.bytes(1)?[0] {
                opcode::STOP => return Ok(Self { root: machine.top()?, values: machine.values }),
                code => machine.step(code, &mut cursor)?,
            }
        }
    }

    /// A container's items. Any other value has none.
    pub fn items(&self, id: Id) -> &[Id] {
        match &self.values[id] {
            Value::Items(items) | Value::Call { items, .. } => items,
            _ => &[],
        }
    }

    /// A string, or a global's name.
    pub fn text(&self, id: Id) -> Option<&'a [u8]> {
        match self.values[id] {
            Value::Text(text) | Value::Global(text) => Some(text),
            _ => None,
        }
    }

    /// An integer that is not negative.
    pub fn unsigned(&self, id: Id) -> Option<usize> {
        match self.values[id] {
            Value::Integer(integer) => integer.try_into().ok(),
            _ => None,
        }
    }

    /// A dictionary's value for a string.
    pub fn lookup(&self, dictionary: Id, wanted_key: &str) -> Option<Id> {
        let (entries, _) = self.items(dictionary).as_chunks();
        let &[_, value] = entries.iter().find(|&&[key, _]| self.text(key) == Some(wanted_key.as_bytes()))?;
        Some(value)
    }

    /// The arguments, if the value is a call of the function that has this name.
    pub fn arguments_of(&self, id: Id, function: &str) -> Option<&[Id]> {
        let Value::Call { callable, arguments, .. } = self.values[id] else { return None };
        (self.text(callable)? == function.as_bytes()).then(|| self.items(arguments))
    }
}

//! Decodes any value from its representation: metadata here, and the values of attributes through `arrays`.

use super::arrays::ElementType;
use super::tables::File;
use crate::error::ensure;
use crate::import::bytes::{Cursor, cut_off};
use crate::import::usd_core::sdf::{
    Array, Components, Dictionary, LayerOffset, ListEdit, ListOp, Reference, Token, Value,
};
use openusd::sdf::Path;
use std::rc::Rc;

/// How deeply dictionaries may nest. A damaged one can contain itself.
const MAX_NESTING: usize = 64;

/// A payload has a layer offset from this version on.
const PAYLOAD_OFFSETS_VERSION: u8 = 8;

/// The numbers of the types that are not those of attributes, from OpenUSD's `crateDataTypes.h`.
pub mod type_number {
    pub const DICTIONARY: usize = 31;
    pub const TOKEN_LIST_OP: usize = 32;
    pub const STRING_LIST_OP: usize = 33;
    pub const PATH_LIST_OP: usize = 34;
    pub const REFERENCE_LIST_OP: usize = 35;
    pub const INT64_LIST_OP: usize = 37;
    pub const TOKEN_VECTOR: usize = 41;
    pub const VARIANT_SELECTIONS: usize = 45;
    pub const TIME_SAMPLES: usize = 46;
    pub const PAYLOAD: usize = 47;
    pub const DOUBLE_VECTOR: usize = 48;
    pub const LAYER_OFFSET_VECTOR: usize = 49;
    pub const STRING_VECTOR: usize = 50;
    pub const VALUE_BLOCK: usize = 51;
    pub const VALUE: usize = 52;
    pub const UNREGISTERED_VALUE: usize = 53;
    pub const PAYLOAD_LIST_OP: usize = 55;
    pub const RELOCATES: usize = 58;
    pub const SPLINE: usize = 59;
    pub const ANIMATION_BLOCK: usize = 60;
}

/// Four flags, a type, and 48 bits of payload, which are either the value itself or its offset in the file.
#[derive(Clone, Copy)]
pub struct Representation(pub u64);

impl Representation {
    const PAYLOAD_BITS: u32 = 48;

    pub fn read(cursor: &mut Cursor) -> Result<Self, String> {
        Ok(Self(cursor.integer(size_of::<u64>())? as u64))
    }

    pub fn is_array(self) -> bool {
        self.0 & 1 << 63 != 0
    }

    pub fn is_inlined(self) -> bool {
        self.0 & 1 << 62 != 0
    }

    pub fn is_compressed(self) -> bool {
        self.0 & 1 << 61 != 0
    }

    pub fn is_array_edit(self) -> bool {
        self.0 & 1 << 60 != 0
    }

    pub fn type_number(self) -> usize {
        usize::from((self.0 >> Self::PAYLOAD_BITS) as u8)
    }

    pub fn payload(self) -> usize {
        (self.0 & ((1 << Self::PAYLOAD_BITS) - 1)) as usize
    }
}

/// Skips to the end of a nested value's own data, whose length comes first and counts itself.
pub fn skip_nested(cursor: &mut Cursor) -> Result<(), String> {
    let length = Cursor(cursor.0).integer(size_of::<u64>())?;
    cursor.skip(length)
}

impl File {
    /// An attribute's value. It is not kept, since it may be large.
    pub fn value(&self, value: Representation) -> Result<Value, String> {
        Decoder { file: self, nesting: 0 }.decode(value)
    }

    /// A value that many specs may share.
    pub fn metadata(&self, value: Representation) -> Result<Value, String> {
        Decoder { file: self, nesting: 0 }.decode_once(value)
    }
}

#[derive(Clone, Copy)]
struct Decoder<'a> {
    file: &'a File,
    nesting: usize,
}

impl Decoder<'_> {
    fn decode_once(self, value: Representation) -> Result<Value, String> {
        if let Some(decoded) = self.file.decoded.borrow().get(&value.0) {
            return Ok(decoded.clone());
        }
        let decoded = self.decode(value)?;
        self.file.decoded.borrow_mut().insert(value.0, decoded.clone());
        Ok(decoded)
    }

    fn decode(self, value: Representation) -> Result<Value, String> {
        use type_number::*;
        match ElementType::of(value) {
            Some(element) if value.is_array_edit() => {
                return Ok(Value::ArrayEdit(element.read_edit(self.file, value)?.into()));
            }
            Some(element) => return Ok(Value::Array(element.read(self.file, value)?)),
            None => {}
        }
        match value.type_number() {
            VALUE_BLOCK => return Ok(Value::Block),
            ANIMATION_BLOCK => return Ok(Value::AnimationBlock),
            DICTIONARY if value.is_inlined() => return Ok(Value::Dictionary(Rc::default())),
            _ if value.is_inlined() => return Ok(Value::Opaque),
            _ => {}
        }

        let cursor = &mut self.file.at(value.payload())?;
        let doubles = |numbers, width| Value::Array(Array::new(Components::Doubles(numbers), width));
        Ok(match value.type_number() {
            DICTIONARY => Value::Dictionary(self.dictionary(cursor)?.into()),
            TOKEN_LIST_OP => Value::TokenList(list_op(cursor, |cursor| self.token(cursor))?),
            STRING_LIST_OP => Value::TokenList(list_op(cursor, |cursor| self.string(cursor))?),
            PATH_LIST_OP => Value::PathList(list_op(cursor, |cursor| self.path(cursor))?),
            REFERENCE_LIST_OP => Value::ReferenceList(list_op(cursor, |cursor| self.reference(cursor))?),
            PAYLOAD_LIST_OP => Value::ReferenceList(list_op(cursor, |cursor| self.payload(cursor))?),
            INT64_LIST_OP => {
                Value::IntegerList(list_op(cursor, |cursor| Ok(cursor.integer(size_of::<i64>())? as i64))?)
            }
            PAYLOAD => {
                let mut payloads = vec![self.payload(cursor)?];
                payloads.retain(|payload| !payload.asset.is_empty());
                Value::ReferenceList(ListOp::explicit(payloads).into())
            }
            TOKEN_VECTOR => Value::from_texts(cursor.list(|cursor| self.token(cursor))?),
            STRING_VECTOR => Value::from_texts(cursor.list(|cursor| self.string(cursor))?),
            DOUBLE_VECTOR => doubles(cursor.list(Cursor::float)?, 1),
            LAYER_OFFSET_VECTOR => {
                doubles(cursor.list(|cursor| Ok([cursor.float()?, cursor.float()?]))?.concat(), 2)
            }
            VARIANT_SELECTIONS => {
                let pairs = cursor
                    .list(|cursor| Ok((self.string(cursor)?, Value::from_text(self.string(cursor)?))))?;
                Value::Dictionary(Dictionary::from_iter(pairs).into())
            }
            RELOCATES => {
                Value::Relocates(cursor.list(|cursor| Ok((self.path(cursor)?, self.path(cursor)?)))?.into())
            }
            VALUE | UNREGISTERED_VALUE => self.nested(cursor)?,
            _ => Value::Opaque,
        })
    }

    fn nested(self, cursor: &mut Cursor) -> Result<Value, String> {
        ensure!(self.nesting < MAX_NESTING, "{}", cut_off());
        skip_nested(cursor)?;
        Self { nesting: self.nesting + 1, ..self }.decode_once(Representation::read(cursor)?)
    }

    fn dictionary(self, cursor: &mut Cursor) -> Result<Dictionary, String> {
        Ok(cursor.list(|cursor| Ok((self.string(cursor)?, self.nested(cursor)?)))?.into_iter().collect())
    }

    fn token(self, cursor: &mut Cursor) -> Result<Token, String> {
        self.file.token(cursor.integer(size_of::<u32>())?)
    }

    fn string(self, cursor: &mut Cursor) -> Result<Token, String> {
        self.file.string(cursor.integer(size_of::<u32>())?)
    }

    fn path(self, cursor: &mut Cursor) -> Result<Path, String> {
        self.file.path(cursor.integer(size_of::<u32>())?)
    }

    fn reference(self, cursor: &mut Cursor) -> Result<Reference, String> {
        let reference = Reference {
            asset: self.string(cursor)?,
            prim: self.path(cursor)?,
            offset: layer_offset(cursor)?,
        };
        let _custom_data = self.dictionary(cursor)?;
        Ok(reference)
    }

    fn payload(self, cursor: &mut Cursor) -> Result<Reference, String> {
        let asset = self.string(cursor)?;
        let prim = self.path(cursor)?;
        let offset = if self.file.version < PAYLOAD_OFFSETS_VERSION {
            LayerOffset::IDENTITY
        } else {
            layer_offset(cursor)?
        };
        Ok(Reference { asset, prim, offset })
    }
}

fn layer_offset(cursor: &mut Cursor) -> Result<LayerOffset, String> {
    Ok(LayerOffset { offset: cursor.float()?, scale: cursor.float()? })
}

/// A byte of flags, and then each list whose flag is set.
fn list_op<T>(
    cursor: &mut Cursor,
    item: impl Fn(&mut Cursor) -> Result<T, String>,
) -> Result<Rc<ListOp<T>>, String> {
    const IS_EXPLICIT: usize = 1;
    const LIST_BITS: [(ListEdit, u32); 6] = [
        (ListEdit::Explicit, 1),
        (ListEdit::Add, 2),
        (ListEdit::Prepend, 5),
        (ListEdit::Append, 6),
        (ListEdit::Delete, 3),
        (ListEdit::Reorder, 4),
    ];
    let flags = cursor.integer(size_of::<u8>())?;
    let mut list = if flags & IS_EXPLICIT == 0 { ListOp::default() } else { ListOp::explicit(Vec::new()) };
    for (edit, bit) in LIST_BITS {
        if flags & 1 << bit != 0 {
            list.set(edit, cursor.list(&item)?);
        }
    }
    Ok(Rc::new(list))
}

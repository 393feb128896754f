//! Decodes scalars, arrays and array edits of the types that an attribute can have.

use super::compression::{self, sign_extend};
use super::tables::{File, entry};
use super::values::Representation;
use crate::import::bytes::{Cursor, cut_off};
use crate::import::usd_core::sdf::{Array, ArrayEdit, Components, EditOp, Element, Role};
use openusd::gf::f16;

/// Shorter arrays are stored plainly, even if they are marked as compressed.
const MIN_COMPRESSED_LENGTH: usize = 16;

/// Arrays start with a count of their dimensions before this version.
const FLAT_ARRAYS_VERSION: u8 = 5;
/// An array's length has 64 bits from this version on.
const LONG_ARRAYS_VERSION: u8 = 7;

/// How one component is stored.
#[derive(Clone, Copy, PartialEq)]
enum Scalar {
    /// With its size in bytes.
    Unsigned(usize),
    Signed(usize),
    Half,
    Float,
    Double,
    /// An index into the table of tokens, or of strings.
    Token,
    String,
}

impl Scalar {
    fn size(self) -> usize {
        match self {
            Self::Unsigned(size) | Self::Signed(size) => size,
            Self::Half => size_of::<f16>(),
            Self::Float | Self::Token | Self::String => size_of::<u32>(),
            Self::Double => size_of::<f64>(),
        }
    }

    fn read(self, file: &File, cursor: &mut Cursor, count: usize) -> Result<Components, String> {
        let bytes = cursor.bytes(count.checked_mul(self.size()).ok_or_else(cut_off)?)?;
        let words = bytes.chunks_exact(self.size()).flat_map(|word| Cursor(word).integer(word.len()));
        Ok(match self {
            Self::Unsigned(_) => Components::Integers(words.map(|word| word as i64).collect()),
            Self::Signed(size) => {
                Components::Integers(words.map(|word| sign_extend(word as i64, size)).collect())
            }
            Self::Half => {
                let halves = bytes.as_chunks().0.iter().copied().map(f16::from_le_bytes);
                Components::Floats(halves.map(f16::to_f32).collect())
            }
            Self::Float => {
                Components::Floats(bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
            }
            Self::Double => {
                Components::Doubles(bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect())
            }
            Self::Token => Components::Texts(words.map(|index| file.token(index)).collect::<Result<_, _>>()?),
            Self::String => {
                Components::Texts(words.map(|index| file.string(index)).collect::<Result<_, _>>()?)
            }
        })
    }

    /// Components of this type that were stored as whole numbers.
    fn convert(self, integers: Vec<i64>) -> Components {
        match self {
            Self::Half | Self::Float | Self::Double => {
                Components::Doubles(integers.into_iter().map(|integer| integer as f64).collect())
            }
            Self::Unsigned(4) => {
                Components::Integers(integers.iter().map(|&bits| (bits as u32).into()).collect())
            }
            _ => Components::Integers(integers),
        }
    }

    /// Integers are compressed as they are. Real numbers are either all whole, or indices into a short table.
    fn read_compressed(self, file: &File, cursor: &mut Cursor, count: usize) -> Result<Components, String> {
        if let Self::Signed(size @ (4 | 8)) | Self::Unsigned(size @ (4 | 8)) = self {
            return Ok(self.convert(compression::integers(cursor, count, size)?));
        }
        match cursor.bytes(1)? {
            b"i" => Ok(self.convert(compression::integers(cursor, count, size_of::<i32>())?)),
            b"t" => {
                let table_length = cursor.integer(size_of::<u32>())?;
                let table = self.read(file, cursor, table_length)?.to_doubles().ok_or_else(cut_off)?;
                let indices = compression::integers(cursor, count, size_of::<u32>())?;
                let numbers = indices.into_iter().map(|index| entry(&table, index).copied());
                Ok(Components::Doubles(numbers.collect::<Result<_, _>>()?))
            }
            _ => Err(cut_off()),
        }
    }
}

/// The type of a scalar, or of each element of an array.
#[derive(Clone, Copy)]
pub struct ElementType {
    scalar: Scalar,
    /// A vector has one row.
    rows: usize,
    columns: usize,
    role: Role,
}

impl ElementType {
    /// The type of a value, if an attribute can have it. The numbers are those of OpenUSD's `crateDataTypes.h`.
    pub fn of(value: Representation) -> Option<Self> {
        const FAMILY: [Scalar; 4] = [Scalar::Double, Scalar::Float, Scalar::Half, Scalar::Signed(4)];
        let plain = |scalar| Self { scalar, rows: 1, columns: 1, role: Role::Plain };
        Some(match value.type_number() {
            1 => Self { role: Role::Boolean, ..plain(Scalar::Unsigned(1)) },
            2 => plain(Scalar::Unsigned(1)),
            3 => plain(Scalar::Signed(4)),
            4 => plain(Scalar::Unsigned(4)),
            5 => plain(Scalar::Signed(8)),
            6 => plain(Scalar::Unsigned(8)),
            7 => plain(Scalar::Half),
            8 => plain(Scalar::Float),
            // A double, or a time code.
            9 | 56 => plain(Scalar::Double),
            11 => plain(Scalar::Token),
            // A single asset path is a token, and those of an array are strings, as are path expressions.
            12 if value.is_inlined() => plain(Scalar::Token),
            10 | 12 | 57 => plain(Scalar::String),
            matrix @ 13..=15 => Self { rows: matrix - 11, columns: matrix - 11, ..plain(Scalar::Double) },
            quaternion @ 16..=18 => {
                Self { columns: 4, role: Role::Quaternion, ..plain(FAMILY[quaternion - 16]) }
            }
            vector @ 19..=30 => Self { columns: 2 + (vector - 19) / 4, ..plain(FAMILY[(vector - 19) % 4]) },
            _ => return None,
        })
    }

    fn width(self) -> usize {
        self.rows * self.columns
    }

    pub fn read(self, file: &File, value: Representation) -> Result<Array, String> {
        let mut components = if value.is_array() {
            self.read_array(file, value)?
        } else if value.is_inlined() {
            self.read_inlined(file, (value.payload() as u32).to_le_bytes())?
        } else {
            self.scalar.read(file, &mut file.at(value.payload())?, self.width())?
        };

        // A quaternion is stored with its real part last.
        match (&mut components, self.role) {
            (Components::Floats(list), Role::Quaternion) => {
                list.chunks_mut(4).for_each(|each| each.rotate_right(1))
            }
            (Components::Doubles(list), Role::Quaternion) => {
                list.chunks_mut(4).for_each(|each| each.rotate_right(1))
            }
            _ => {}
        }
        Ok(Array { role: self.role, is_scalar: !value.is_array(), ..Array::new(components, self.width()) })
    }

    /// A value in four bytes. Wide scalars are narrowed, and a vector or a matrix's diagonal has a byte to a component.
    fn read_inlined(self, file: &File, bytes: [u8; 4]) -> Result<Components, String> {
        let narrowed = match self.scalar {
            Scalar::Double => Scalar::Float,
            Scalar::Signed(8) => Scalar::Signed(4),
            Scalar::Unsigned(8) => Scalar::Unsigned(4),
            other => other,
        };
        if narrowed.size() * self.width() <= bytes.len() {
            return narrowed.read(file, &mut Cursor(&bytes), self.width());
        }
        let stride = if self.rows == 1 { 1 } else { self.columns + 1 };
        let mut integers = vec![0; self.width()];
        for (component, byte) in integers.iter_mut().step_by(stride).zip(bytes) {
            *component = i64::from(byte as i8);
        }
        Ok(self.scalar.convert(integers))
    }

    fn read_array(self, file: &File, value: Representation) -> Result<Components, String> {
        let mut cursor = file.at(value.payload())?;
        if value.payload() == 0 {
            return self.scalar.read(file, &mut cursor, 0);
        }
        if file.version < FLAT_ARRAYS_VERSION {
            cursor.skip(size_of::<u32>())?;
        }
        let length_size =
            if file.version < LONG_ARRAYS_VERSION { size_of::<u32>() } else { size_of::<u64>() };
        let length = cursor.integer(length_size)?;
        if value.is_compressed() && self.width() == 1 && length >= MIN_COMPRESSED_LENGTH {
            self.scalar.read_compressed(file, &mut cursor, length)
        } else {
            self.scalar.read(file, &mut cursor, length.checked_mul(self.width()).ok_or_else(cut_off)?)
        }
    }

    /// An edit is an array of literals and an array of words, which are runs of steps of one kind.
    pub fn read_edit(self, file: &File, value: Representation) -> Result<ArrayEdit, String> {
        let mut cursor = file.at(value.payload())?;
        if value.payload() == 0 {
            let literals = Array::new(self.scalar.read(file, &mut cursor, 0)?, self.width());
            return Ok(ArrayEdit { literals: Array { role: self.role, ..literals }, ops: Vec::new() });
        }
        let literals = self.read(file, Representation::read(&mut cursor)?)?;
        let words = Self { scalar: Scalar::Signed(8), rows: 1, columns: 1, role: Role::Plain };
        let Components::Integers(words) = words.read_array(file, Representation::read(&mut cursor)?)? else {
            return Err(cut_off());
        };
        Ok(ArrayEdit { literals, ops: edit_ops(&words).ok_or_else(cut_off)? })
    }
}

/// Each run starts with a word that has the kind of step in its top byte, and their count below that.
fn edit_ops(words: &[i64]) -> Option<Vec<EditOp>> {
    const COUNT_BITS: u32 = 56;
    const END_INDEX: i64 = i64::MIN;
    let unless_end = |index| (index != END_INDEX).then_some(index);

    let mut words = words.iter().copied();
    let mut ops = Vec::new();
    while let Some(run) = words.next() {
        for _ in 0..run & ((1 << COUNT_BITS) - 1) {
            let first = words.next()?;
            ops.push(match run >> COUNT_BITS {
                0 => EditOp::Write(Element::Literal(first), words.next()?),
                1 => EditOp::Write(Element::At(first), words.next()?),
                2 => EditOp::Insert(Element::Literal(first), unless_end(words.next()?)),
                3 => EditOp::Insert(Element::At(first), unless_end(words.next()?)),
                4 => EditOp::Erase(first),
                5 => EditOp::Resize { min: first, max: i64::MAX, fill: None },
                6 => EditOp::Resize { min: first, max: i64::MAX, fill: Some(words.next()?) },
                7 => EditOp::Resize { min: first, max: first, fill: None },
                8 => EditOp::Resize { min: first, max: first, fill: Some(words.next()?) },
                9 => EditOp::Resize { min: 0, max: first, fill: None },
                _ => return None,
            });
        }
    }
    Some(ops)
}

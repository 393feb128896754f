//! Unpacks the values of one node of an OpenVDB tree.

use crate::error::ensure;
use crate::import::bytes::{Cursor, cut_off};
use half::f16;
use libdeflater::Decompressor;

/// The flags of a grid's compression. With the second, a node may store only its active values.
const ZIP: usize = 1;
const ACTIVE_ONLY: usize = 2;
const BLOSC: usize = 4;

/// The type of a grid's values.
#[derive(Clone, Copy)]
pub enum Scalar {
    Half,
    Float,
    Double,
}

impl Scalar {
    fn bytes(self) -> usize {
        match self {
            Self::Half => size_of::<f16>(),
            Self::Float => size_of::<f32>(),
            Self::Double => size_of::<f64>(),
        }
    }

    fn decode(self, bytes: &[u8]) -> f32 {
        match self {
            Self::Half => bytemuck::pod_read_unaligned::<f16>(bytes).into(),
            Self::Float => bytemuck::pod_read_unaligned(bytes),
            Self::Double => bytemuck::pod_read_unaligned::<f64>(bytes) as f32,
        }
    }
}

/// A bit for each of a node's values.
#[derive(Clone, Copy)]
pub struct Mask<'a>(&'a [u8]);

impl<'a> Mask<'a> {
    pub fn read(cursor: &mut Cursor<'a>, bits: usize) -> Result<Self, String> {
        cursor.bytes(bits / 8).map(Self)
    }

    fn len(self) -> usize {
        self.0.len() * 8
    }

    pub fn has(self, index: usize) -> bool {
        self.0[index / 8] >> (index % 8) & 1 != 0
    }

    fn count(self) -> usize {
        self.0.iter().map(|byte| byte.count_ones() as usize).sum()
    }
}

/// How a grid stores its values.
#[derive(Clone, Copy)]
pub struct Encoding {
    /// The type of a value that stands alone, and of those in an array.
    single: Scalar,
    in_array: Scalar,
    compression: usize,
}

/// Fills `target` from a Blosc buffer, and returns whether that held just so many bytes.
#[allow(unsafe_code)]
fn unpack_blosc(packed: &[u8], target: &mut [u8]) -> bool {
    let mut length = 0;
    // SAFETY: the first call checks that the buffer is as long as its header says, and the second writes no more
    // than it is given room for.
    unsafe {
        blosc_src::blosc_cbuffer_validate(packed.as_ptr().cast(), packed.len(), &mut length) == 0
            && length == target.len()
            && blosc_src::blosc_decompress_ctx(packed.as_ptr().cast(), target.as_mut_ptr().cast(), length, 1)
                == length as i32
    }
}

impl Encoding {
    pub fn new(scalar: Scalar, is_half: bool, compression: usize) -> Self {
        Self { single: scalar, in_array: if is_half { Scalar::Half } else { scalar }, compression }
    }

    pub fn read_one(self, cursor: &mut Cursor) -> Result<f32, String> {
        cursor.bytes(self.single.bytes()).map(|bytes| self.single.decode(bytes))
    }

    fn read_array(self, cursor: &mut Cursor, count: usize) -> Result<Vec<f32>, String> {
        let decode = |bytes: &[u8]| {
            bytes.chunks_exact(self.in_array.bytes()).map(|value| self.in_array.decode(value)).collect()
        };
        let length = count * self.in_array.bytes();
        // An empty array of halves has not even a length.
        if self.compression & (ZIP | BLOSC) == 0 || (count == 0 && matches!(self.in_array, Scalar::Half)) {
            return cursor.bytes(length).map(decode);
        }

        // A length that is not positive is that of bytes which are stored as they are.
        let packed_length = cursor.integer(size_of::<i64>())? as i64;
        let packed = cursor.bytes(packed_length.unsigned_abs() as usize)?;
        if packed_length <= 0 {
            ensure!(packed.len() == length, "{}", cut_off());
            return Ok(decode(packed));
        }
        let mut bytes = vec![0; length];
        let is_whole = match self.compression & BLOSC {
            _ if length == 0 => true,
            0 => Decompressor::new().zlib_decompress(packed, &mut bytes) == Ok(length),
            _ => unpack_blosc(packed, &mut bytes),
        };
        ensure!(is_whole, "a block of its voxels is damaged");
        Ok(decode(&bytes))
    }

    /// All the values of a node that has these active ones.
    pub fn read_node(self, cursor: &mut Cursor, active: Mask, background: f32) -> Result<Vec<f32>, String> {
        // A byte tells which values the inactive voxels have, and whether a mask chooses between two.
        const ALL_STORED: usize = 6;
        let form = cursor.integer(1)?;
        let inactive = match form {
            0 | ALL_STORED => [background; 2],
            1 | 3 => [-background, background],
            2 | 4 => [self.read_one(cursor)?, background],
            5 => [self.read_one(cursor)?, self.read_one(cursor)?],
            _ => return Err(cut_off()),
        };
        let choice = (3..=5).contains(&form).then(|| Mask::read(cursor, active.len())).transpose()?;

        if form == ALL_STORED || self.compression & ACTIVE_ONLY == 0 {
            return self.read_array(cursor, active.len());
        }
        let mut stored = self.read_array(cursor, active.count())?.into_iter();
        let value = |index: usize| match active.has(index) {
            true => stored.next().expect("there is one for each active voxel"),
            false => inactive[usize::from(choice.is_some_and(|choice| choice.has(index)))],
        };
        Ok((0..active.len()).map(value).collect())
    }
}

//! Long arrays of numbers, stored as their bytes so that they are copied in bulk.

use crate::asset::DualBlend;
use bytemuck::Pod;
use glam::{DVec3, Vec2, Vec3, Vec4};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::marker::PhantomData;

const _: () = assert!(cfg!(target_endian = "little"), "packed arrays are stored as they lie in memory");

/// An array whose items are each `N` little-endian numbers of type `T`. It is stored as a postcard byte array,
/// and borrows its bytes from the live array or from the file.
pub struct Packed<'a, T, const N: usize> {
    bytes: &'a [u8],
    number: PhantomData<T>,
}

/// A live type that lies in memory as `N` numbers of type `T`, in the order in which they are stored.
pub trait Item<T, const N: usize>: Pod {}

impl Item<u8, 1> for u8 {}
impl Item<u16, 4> for [u16; 4] {}
impl Item<u32, 3> for crate::cook::CurveArc {}
impl Item<u32, 8> for crate::asset::CurveSegment {}
impl Item<f32, 1> for f32 {}
impl Item<f32, 2> for Vec2 {}
impl Item<f32, 3> for Vec3 {}
impl Item<f32, 4> for Vec4 {}
impl Item<f32, 4> for [f32; 4] {}
impl Item<f32, 4> for DualBlend {}
impl Item<f64, 3> for DVec3 {}

impl<'a, T, const N: usize> Packed<'a, T, N> {
    pub fn store(items: &'a [impl Item<T, N>]) -> Self {
        Self { bytes: bytemuck::cast_slice(items), number: PhantomData }
    }

    pub fn load<I: Item<T, N>, List: FromIterator<I>>(self) -> List {
        self.bytes.chunks_exact(size_of::<I>()).map(bytemuck::pod_read_unaligned).collect()
    }
}

impl<T, const N: usize> Serialize for Packed<'_, T, N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.bytes)
    }
}

impl<'de: 'a, 'a, T, const N: usize> Deserialize<'de> for Packed<'a, T, N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = <&[u8]>::deserialize(deserializer)?;
        if !bytes.len().is_multiple_of(size_of::<[T; N]>()) {
            return Err(D::Error::custom("an array ends within an item"));
        }
        Ok(Self { bytes, number: PhantomData })
    }
}

//! Arrays that pass between a device and the host's other threads, while the device goes on with other work.

use super::buffer::Buffer;
use crate::error::{Error, Result};
use crate::layout::{Ptr, RAY_KINDS, RayQuery, TRACE_KIND_SHIFT};
use bytemuck::Pod;
use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A `Buffer` of any device.
trait Storage: Send + Sync {
    fn address(&self) -> u64;
    fn bytes(&self) -> usize;
    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()>;
    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()>;
}

impl<B: Buffer> Storage for B {
    fn address(&self) -> u64 {
        Buffer::address(self)
    }

    fn bytes(&self) -> usize {
        Buffer::bytes(self)
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.read_idle(offset, bytes)
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.write_idle(offset, bytes)
    }
}

/// A buffer that an array has left, and the type of that array's values.
type Spare = (TypeId, Box<dyn Storage>);

/// The buffers of one back end's arrays that have been dropped. They are used again, since a card must stop to free one.
#[derive(Clone, Default)]
pub struct Spares(Arc<Mutex<Vec<Spare>>>);

impl Spares {
    fn list(&self) -> MutexGuard<'_, Vec<Spare>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An array with the values of an earlier one of its type. If there is none, `allocate` gives this many zeroed bytes.
    pub fn array<T: Pod, B: Buffer>(
        &self,
        count: usize,
        allocate: impl FnOnce(usize) -> Result<B>,
    ) -> Result<DeviceArray<T>> {
        let bytes = count * size_of::<T>();
        let mut list = self.list();
        list.retain(|(values, storage)| *values != TypeId::of::<T>() || storage.bytes() == bytes);
        let storage = match list.iter().position(|(values, _)| *values == TypeId::of::<T>()) {
            Some(index) => list.swap_remove(index).1,
            None => Box::new(allocate(bytes)?),
        };
        Ok(DeviceArray { storage: Some(storage), spares: self.clone(), values: PhantomData })
    }

    /// Whether the array is one of its own.
    pub fn has_lent<T: Pod>(&self, array: &DeviceArray<T>) -> bool {
        Arc::ptr_eq(&self.0, &array.spares.0)
    }
}

/// Values in a device's memory. No kernel uses them while they are outside their back end, so any thread may read them.
pub struct DeviceArray<T: Pod> {
    /// `None` only once it is dropped.
    storage: Option<Box<dyn Storage>>,
    spares: Spares,
    values: PhantomData<T>,
}

impl<T: Pod> DeviceArray<T> {
    fn storage(&self) -> &dyn Storage {
        self.storage.as_deref().expect("it has not been dropped")
    }

    pub fn count(&self) -> usize {
        self.storage().bytes() / size_of::<T>()
    }

    pub(super) fn pointer<U>(&self) -> Ptr<U> {
        Ptr::new(self.storage().address())
    }

    /// Fills `values`, from its value number `first` on. Panics if it has too few.
    pub fn read(&self, first: usize, values: &mut [T]) -> Result<()> {
        self.storage().read(first * size_of::<T>(), bytemuck::cast_slice_mut(values))
    }

    pub(super) fn write(&mut self, first: usize, values: &[T]) -> Result<()> {
        let storage = self.storage.as_deref_mut().expect("it has not been dropped");
        storage.write(first * size_of::<T>(), bytemuck::cast_slice(values))
    }
}

impl<T: Pod> Drop for DeviceArray<T> {
    fn drop(&mut self) {
        self.spares.list().extend(self.storage.take().map(|storage| (TypeId::of::<T>(), storage)));
    }
}

/// Rays in a device's memory, each of which asks for its nearest hit. Any thread may fill it.
pub struct RayList(pub(super) DeviceArray<RayQuery>);

impl RayList {
    /// Replaces its rays from number `first` on. Panics if they do not fit.
    pub fn write(&mut self, first: usize, queries: &[RayQuery]) -> Result<()> {
        // With any option but its kind, a ray's hit might name no fragment, and so could not be located.
        if queries.iter().any(|query| query.options & !(RAY_KINDS << TRACE_KIND_SHIFT) != 0) {
            return Err(Error::Bug("a device was given a ray whose hit could not be located".into()));
        }
        self.0.write(first, queries)
    }
}

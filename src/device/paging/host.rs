//! Paging on the CPU, where a lookup that lacks a page loads it there and then.
//!
//! Threads read the pool with no lock. So each counts itself as a reader while it runs a kernel, and pages are dropped
//! only while there is none.

use super::PageCache;
use crate::device::buffer::Buffer;
use crate::device::cpu::HostBuffer;
use crate::error::{Error, Result};
use crate::layout::{PAGE_ABSENT, PAGE_FIRST_PLACE, Paging, Ptr};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// What the threads share.
struct State<'a> {
    cache: &'a mut PageCache<HostBuffer>,
    /// The threads that may be reading the pool.
    readers: usize,
    /// Whether a thread is waiting for those to leave, so as to drop pages.
    is_evicting: bool,
    failure: Option<String>,
}

/// Loads pages for the kernels of one job.
pub struct HostPager<'a> {
    state: Mutex<State<'a>>,
    changed: Condvar,
    paging: Paging,
}

/// What `Paging::load` points to.
extern "C" fn load_page(pager: &HostPager, page: u32) -> u32 {
    pager.load(page)
}

impl<'a> HostPager<'a> {
    pub fn new(cache: &'a mut PageCache<HostBuffer>) -> Self {
        let paging = cache.paging;
        let state = State { cache, readers: 0, is_evicting: false, failure: None };
        Self { state: Mutex::new(state), changed: Condvar::new(), paging }
    }

    fn lock(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn lock_between_evictions(&self) -> MutexGuard<'_, State<'a>> {
        self.changed
            .wait_while(self.lock(), |state| state.is_evicting)
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn leave(&self) {
        let mut state = self.lock();
        state.readers -= 1;
        if state.is_evicting && state.readers == 0 {
            self.changed.notify_all();
        }
    }

    /// Runs a kernel, which is given the value of `KernelScene::paging`.
    pub fn run(&self, kernel: impl FnOnce(Ptr<Paging>)) {
        let load: extern "C" fn(&HostPager, u32) -> u32 = load_page;
        let loader = std::ptr::from_ref(self).expose_provenance() as u64;
        let paging = Paging { load: load as usize as u64, loader, ..self.paging };
        self.lock_between_evictions().readers += 1;
        kernel(Ptr::new(std::ptr::from_ref(&paging).expose_provenance() as u64));
        self.leave();
    }

    /// Fails if any page could not be loaded.
    pub fn finish(self) -> Result<()> {
        self.lock().failure.take().map_or(Ok(()), |cause| Err(Error::from_reader(cause)))
    }

    fn entry(&self, page: u32) -> &AtomicU32 {
        // SAFETY: kernels name only pages of the table, which outlives this, and they too reach its entries atomically.
        unsafe { AtomicU32::from_ptr(self.paging.entries.at(page.into()).0 as *mut u32) }
    }

    /// Returns a page's entry once it is in the pool, or `PAGE_ABSENT` if the job is bound to fail.
    fn load(&self, page: u32) -> u32 {
        let tables = {
            let state = self.lock();
            if state.failure.is_some() {
                return PAGE_ABSENT;
            }
            state.cache.tables.clone()
        };
        self.leave();
        let (mip_map, own_page) = tables.locate(page);
        let texels = mip_map.read_pages([own_page]);

        let mut state = self.lock_between_evictions();
        match texels {
            Err(cause) => state.failure = Some(cause),
            // Another thread may have been quicker.
            Ok(_) if self.entry(page).load(Ordering::Relaxed) >= PAGE_FIRST_PLACE => {}
            Ok(texels) => state = self.insert(state, page, &texels[0]),
        }
        state.readers += 1;
        self.entry(page).load(Ordering::Relaxed)
    }

    fn insert<'g>(
        &self,
        mut state: MutexGuard<'g, State<'a>>,
        page: u32,
        texels: &[u8],
    ) -> MutexGuard<'g, State<'a>> {
        let bytes = state.cache.tables.padded_bytes(page);
        if state.cache.ring.must_evict(bytes) {
            state.is_evicting = true;
            state = self
                .changed
                .wait_while(state, |state| state.readers > 0)
                .unwrap_or_else(PoisonError::into_inner);
            state.is_evicting = false;
            self.changed.notify_all();
        }
        let mut evicted = Vec::new();
        let placed = state.cache.ring.place(page, bytes, &mut evicted);
        for page in evicted {
            self.entry(page).store(PAGE_ABSENT, Ordering::Relaxed);
        }
        match state.cache.pool.write(placed.offset as usize, texels) {
            Ok(()) => self.entry(page).store(placed.entry(), Ordering::Release),
            Err(error) => state.failure = Some(error.to_string()),
        }
        state.cache.bytes_read += bytes;
        state
    }
}

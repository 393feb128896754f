//! Opens a render's cards on a thread of their own, since that takes about as long as reading and compiling a shot.

use super::args;
use crate::cache::Cache;
use crate::device::{Choice, Device, Gpus};
use crate::error::Result;
use crate::host_kernels;
use crate::loader::Loader;
use crate::memory::Room;
use std::thread::{self, JoinHandle};

pub fn open(choice: Choice, gpus: Option<&Gpus>, cache: &Cache) -> Result<Vec<Device>> {
    let devices = match gpus {
        Some(gpus) => Device::open_gpus(choice, gpus, cache)?,
        None => vec![Device::open(choice, cache)?],
    };
    devices.iter().for_each(Device::preload_posing);
    Ok(devices)
}

/// A render's devices, which may be on their way. Nothing is heard of a failure until they are asked for.
#[derive(Default)]
pub struct Opening(Option<JoinHandle<Result<Vec<Device>>>>);

impl Opening {
    /// Starts to open them, unless it has. They are left to `finish` if no card is wanted, or no thread can start.
    pub fn begin(&mut self, arguments: &args::Render, loader: &Loader) {
        let choice = arguments.subject.device;
        // Under a `ulimit`, the driver and the shot would race for memory, and either might be the one to fail.
        if self.0.is_some() || choice == Choice::Cpu || Room::under_ulimits().is_some() {
            return;
        }
        let gpus = arguments.gpu.clone();
        let cache = loader.context.cache.clone();
        // Every shot needs these tables, and they take a core for a while.
        let _ = thread::Builder::new().spawn(|| host_kernels::albedo_tables(false, 0));
        self.0 = thread::Builder::new().spawn(move || open(choice, gpus.as_ref(), &cache)).ok();
    }

    pub fn is_under_way(&self) -> bool {
        self.0.as_ref().is_some_and(|thread| !thread.is_finished())
    }

    /// Returns once they are open.
    pub fn finish(mut self, arguments: &args::Render, loader: &Loader) -> Result<Vec<Device>> {
        match self.0.take() {
            Some(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            None => open(arguments.subject.device, arguments.gpu.as_ref(), &loader.context.cache),
        }
    }
}

impl Drop for Opening {
    /// The process must not end while the driver is starting.
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}

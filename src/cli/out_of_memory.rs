//! The command's last resorts, for a lack of memory that nothing has foreseen. Each ends it with exit code 6.

use crate::error::{Error, Result};
use crate::memory::{OWN_CGROUPS, Resident, Room};
use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{CStr, c_int};
use std::fmt::Arguments;
use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// The longest path that Linux takes. No message is longer either.
const BUFFER_BYTES: usize = 4096;
/// Files get the lowest descriptor that is free, and Tetrace keeps far fewer open than this.
const DESCRIPTORS: c_int = 1024;

/// A cgroup with fewer free bytes than this counts as full.
const CGROUP_MARGIN: u64 = 16 << 20;
/// A cgroup is looked at again before it could be filled at this rate, and within these times.
const FASTEST_BYTES_PER_SECOND: f64 = 8e9;
const WATCH_SECONDS: [f64; 2] = [0.005, 1.0];

/// The end of a message, which names the nearest limit. It is written while there is still memory for that.
static LIMIT: OnceLock<String> = OnceLock::new();

/// Deletes the files that are still being written. It finds them by their descriptors, which takes no lock.
fn remove_part_files() {
    crate::files::forbid_part_files();
    for descriptor in 0..DESCRIPTORS {
        let mut link = [0_u8; 32];
        let mut path = [0_u8; BUFFER_BYTES];
        let _ = write!(&mut link[..], "/proc/self/fd/{descriptor}");
        // SAFETY: `link` ends in a zero, and the call leaves the last zero of `path` alone.
        unsafe { libc::readlink(link.as_ptr().cast(), path.as_mut_ptr().cast(), BUFFER_BYTES - 1) };
        let Ok(path) = CStr::from_bytes_until_nul(&path) else { continue };
        let name = path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        if crate::files::is_part_file(name) {
            // SAFETY: the path ends in a zero.
            unsafe { libc::unlink(path.as_ptr()) };
        }
    }
}

/// Moves standard error to a descriptor of this thread's own, so that no other that fails can have the last line.
fn take_standard_error() -> c_int {
    // SAFETY: it only copies a descriptor.
    let own = unsafe { libc::dup(libc::STDERR_FILENO) };
    if own < 0 {
        return libc::STDERR_FILENO;
    }
    // SAFETY: the process is ending, and a write to a closed descriptor only fails.
    unsafe { libc::close(libc::STDERR_FILENO) };
    own
}

/// Ends the process at once. It allocates nothing and takes no lock, so any thread may call it at any time.
#[cold]
fn exit(cause: Arguments) -> ! {
    static IS_EXITING: AtomicBool = AtomicBool::new(false);
    // Several threads often fail together, and one message is enough.
    while IS_EXITING.swap(true, Relaxed) {
        std::thread::sleep(Duration::from_secs(1));
    }
    let mut line = io::Cursor::new([0_u8; BUFFER_BYTES]);
    let _ = writeln!(line, "error: out of memory: {cause}");
    let descriptor = take_standard_error();
    // SAFETY: that many bytes of the buffer have been written.
    unsafe { libc::write(descriptor, line.get_ref().as_ptr().cast(), line.position() as usize) };
    remove_part_files();
    signal_hook::low_level::exit(Error::Memory(String::new()).exit_code().into())
}

fn limit() -> &'static str {
    LIMIT.get().map_or("", String::as_str)
}

/// The system's allocator, except that a failure ends the process with exit code 6 instead of aborting it.
///
/// The `tetrace` command has it as its `#[global_allocator]`. The library never installs it.
pub struct CommandAllocator;

/// Passes on what the system has allocated, unless that is nothing.
#[inline]
fn or_exit(allocated: *mut u8, bytes: usize) -> *mut u8 {
    if allocated.is_null() {
        exit(format_args!("the process needs {bytes} more bytes{}", limit()));
    }
    allocated
}

// SAFETY: each call goes to the system's allocator as it is, and none unwinds.
unsafe impl GlobalAlloc for CommandAllocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller vouches for the layout.
        or_exit(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller vouches for the layout.
        or_exit(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, start: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller vouches for the block, which the system allocated.
        or_exit(unsafe { System.realloc(start, layout, bytes) }, bytes.saturating_sub(layout.size()))
    }

    #[inline]
    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the caller vouches for the block, which the system allocated.
        unsafe { System.dealloc(start, layout) }
    }
}

/// Handles SIGABRT. C and C++ libraries abort when they get no memory, as does a new thread that gets no signal stack.
extern "C" fn on_abort(signal: c_int) {
    if io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM) {
        exit(format_args!("a library or a new thread needs more{}", limit()));
    }
    remove_part_files();
    let _ = signal_hook::low_level::emulate_default_handler(signal);
}

/// Keeps glibc's arenas to a sixteenth of a `ulimit -v`. Otherwise each thread reserves one, and many cores leave no room.
fn limit_arenas(allowed: u64) {
    const ARENA_BYTES: u64 = 64 << 20;
    let arenas = (allowed / 16 / ARENA_BYTES).max(1);
    #[cfg(target_env = "gnu")]
    if arenas <= std::thread::available_parallelism().map_or(1, usize::from) as u64 + 1 {
        // SAFETY: it only sets a number.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, arenas as c_int) };
    }
}

/// Returns once the process has grown into the last bytes of a cgroup. `room` measures the group, if there is one.
fn wait_until_full(mut room: impl FnMut() -> Option<Room>) -> Option<Room> {
    let [shortest, longest] = WATCH_SECONDS;
    let mut last = room()?;
    loop {
        let seconds = (last.free as f64 / FASTEST_BYTES_PER_SECOND).clamp(shortest, longest);
        std::thread::sleep(Duration::from_secs_f64(seconds));
        let now = room()?;
        // A group that other processes have filled is for the kernel to deal with.
        if now.free < CGROUP_MARGIN && now.held > last.held {
            return Some(now);
        }
        last = now;
    }
}

/// In a cgroup no allocation fails: the kernel kills the process instead. So a thread tries to stop it first.
fn watch_cgroups() -> Result<()> {
    let room = || OWN_CGROUPS.room(Resident::measure().now);
    if room().is_none() {
        return Ok(());
    }
    let watch = move || {
        if let Some(room) = wait_until_full(room) {
            exit(format_args!("the process holds {} bytes and needs more, and {room}", room.held));
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop).map_err(Error::no_thread)
}

/// Sets up all but the allocator, and starts the threads that compute. It must come before any other thread starts.
pub fn prepare() -> Result<()> {
    if let Some(room) = Room::in_address_space() {
        limit_arenas(room.allowed());
    }
    LIMIT.get_or_init(|| format!(", and {}", Room::under_ulimits().unwrap_or_else(Room::now)));
    // SAFETY: the handler allocates nothing, and takes no lock.
    unsafe { libc::signal(libc::SIGABRT, on_abort as extern "C" fn(c_int) as libc::sighandler_t) };

    // A program that calls `run` may have started the pool already, and that error has no source.
    if let Err(cause) = rayon::ThreadPoolBuilder::new().build_global()
        && std::error::Error::source(&cause).is_some()
    {
        return Err(Error::no_thread(cause));
    }
    watch_cgroups()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::Limit;

    /// The megabytes that are held when the watch ends, given those that are held and free at each look.
    fn held_when_full(looks: &[[u64; 2]]) -> Option<u64> {
        let room =
            |&[held, free]: &[u64; 2]| Room { limit: Limit::Machine, held: held << 20, free: free << 20 };
        let mut rooms = looks.iter().map(room);
        wait_until_full(|| rooms.next()).map(|room| room.held >> 20)
    }

    #[test]
    fn a_full_cgroup_stops_only_a_process_that_is_growing() {
        assert_eq!(held_when_full(&[[10, 90], [60, 40], [90, 10], [99, 1]]), Some(90));
        assert_eq!(held_when_full(&[[10, 90], [60, 40], [60, 1], [50, 1]]), None);
    }
}

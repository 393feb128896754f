//! How much more of the host's memory this process may take, as Linux tells it.
//!
//! Work whose size is known asks here first. A kernel that runs out kills the process, and leaves no message.

mod cgroup;
#[cfg(test)]
mod tests;

pub use cgroup::Cgroups;

use indicatif::DecimalBytes;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// Work that takes fewer bytes than this is not worth asking about.
const LEAST_CHECKED: u64 = 8 << 20;

/// The control groups of this process, which are looked for only once.
pub static OWN_CGROUPS: LazyLock<Cgroups> = LazyLock::new(|| Cgroups::find(Path::new("/")));

/// The number that follows a name at the start of a line, in bytes if it is in kB. `unlimited` gives `None`.
fn field(text: &str, name: &str) -> Option<u64> {
    let is_whole_name = |rest: &&str| rest.starts_with([' ', '\t']);
    let rest = text.lines().find_map(|line| line.strip_prefix(name).filter(is_whole_name))?;
    let mut words = rest.split_whitespace();
    let number: u64 = words.next()?.parse().ok()?;
    Some(if words.next() == Some("kB") { number * 1024 } else { number })
}

/// One of the kernel's files. It is empty if this system has no such file.
fn read(path: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
}

/// A figure in bytes, for both scripts and people.
pub struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, text: &mut fmt::Formatter) -> fmt::Result {
        write!(text, "{} bytes ({})", self.0, DecimalBytes(self.0))
    }
}

/// The memory that this process has in RAM.
#[derive(Clone, Copy, Debug, Default)]
pub struct Resident {
    pub now: u64,
    /// The most that it has had.
    pub peak: u64,
}

impl Resident {
    pub fn measure() -> Self {
        let status = read("/proc/self/status");
        let bytes = |name| field(&status, name).unwrap_or_default();
        Self { now: bytes("VmRSS:"), peak: bytes("VmHWM:") }
    }
}

/// What sets a bound on a process's memory.
#[derive(Clone, Debug, PartialEq)]
pub enum Limit {
    Machine,
    /// A control group, by its folder.
    Cgroup(PathBuf),
    AddressSpace,
    Data,
}

impl fmt::Display for Limit {
    fn fmt(&self, text: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Machine => write!(text, "this machine's memory"),
            Self::Cgroup(folder) => write!(text, "the cgroup {}", folder.display()),
            Self::AddressSpace => write!(text, "`ulimit -v`"),
            Self::Data => write!(text, "`ulimit -d`"),
        }
    }
}

/// How far this process is from one limit.
#[derive(Clone, Debug, PartialEq)]
pub struct Room {
    pub limit: Limit,
    /// What it holds, as that limit counts. A `ulimit` counts addresses that have never been used, too.
    pub held: u64,
    pub free: u64,
}

impl Room {
    /// The room under the nearest of all limits.
    pub fn now() -> Self {
        Self::least(Path::new("/proc"), &OWN_CGROUPS)
    }

    /// The room under the nearer `ulimit`, if either is set.
    pub fn under_ulimits() -> Option<Self> {
        Self::under_each_ulimit(&read("/proc/self/status"), &read("/proc/self/limits"))
            .min_by_key(|room| room.free)
    }

    /// The room under `ulimit -v`, if that is set.
    pub fn in_address_space() -> Option<Self> {
        Self::under_each_ulimit(&read("/proc/self/status"), &read("/proc/self/limits"))
            .find(|room| room.limit == Limit::AddressSpace)
    }

    fn under_each_ulimit(status: &str, limits: &str) -> impl Iterator<Item = Self> {
        let kinds = [
            (Limit::AddressSpace, "Max address space", "VmSize:"),
            (Limit::Data, "Max data size", "VmData:"),
        ];
        kinds.into_iter().filter_map(|(limit, name_of_limit, name_of_use)| {
            let held = field(status, name_of_use)?;
            Some(Self { limit, held, free: field(limits, name_of_limit)?.saturating_sub(held) })
        })
    }

    /// `proc` is the folder that stands for `/proc`.
    fn least(proc: &Path, cgroups: &Cgroups) -> Self {
        let status = read(proc.join("self/status"));
        let limits = read(proc.join("self/limits"));
        let held = field(&status, "VmRSS:").unwrap_or_default();
        let available = field(&read(proc.join("meminfo")), "MemAvailable:").unwrap_or(u64::MAX);
        let machine = Self { limit: Limit::Machine, held, free: available };
        let others = cgroups.room(held).into_iter().chain(Self::under_each_ulimit(&status, &limits));
        others.fold(machine, |least, room| if room.free < least.free { room } else { least })
    }

    /// The most that the process may hold.
    pub fn allowed(&self) -> u64 {
        self.held.saturating_add(self.free)
    }

    /// Refuses `work` that takes `more` bytes than are held now. `how_surely` is "about" or "at least".
    pub fn check(&self, more: u64, work: impl fmt::Display, how_surely: &str) -> Result<(), String> {
        if more <= self.free {
            return Ok(());
        }
        let needed = Bytes(self.held.saturating_add(more));
        Err(format!("out of memory: for {work} the process needs {how_surely} {needed}, and {self}"))
    }
}

impl fmt::Display for Room {
    fn fmt(&self, text: &mut fmt::Formatter) -> fmt::Result {
        write!(text, "{} allows it {}", self.limit, Bytes(self.allowed()))
    }
}

/// Refuses `work` that takes at least this many more bytes, unless they are free.
///
/// The message stays an `Error::Memory` through any reader that passes it on.
pub fn check_bytes(bytes: u64, work: impl fmt::Display) -> Result<(), String> {
    if bytes < LEAST_CHECKED { Ok(()) } else { Room::now().check(bytes, work, "at least") }
}

/// The same for making `count` things of `bytes_each`. `things` is what the message calls them.
pub fn check(count: usize, things: &str, bytes_each: usize) -> Result<(), String> {
    check_bytes((count as u64).saturating_mul(bytes_each as u64), format_args!("{count} {things}"))
}

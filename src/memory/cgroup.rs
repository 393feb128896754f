//! The limits of a process's control group and of all those above it, in both of Linux's versions.
//!
//! Slurm puts its limit on the job or the step, a few groups above the task's own. A container may see only its own
//! part of the tree. The files are those of the kernel's `cgroup-v2.rst` and `cgroup-v1/memory.rst`.

use super::{Limit, Room, field, read};
use std::path::{Path, PathBuf};

/// Version 1 writes a number near 2^63 for a group that has no limit.
const NO_LIMIT: u64 = 1 << 62;

/// The names that one version has for the same things.
struct Version {
    file_system: &'static str,
    /// The controller that `/proc/self/cgroup` and the mount's options name. Version 2 names none.
    controller: &'static str,
    limit_file: &'static str,
    usage_file: &'static str,
    /// The keys in `memory.stat` of what the kernel takes back before it kills anything.
    reclaimable: &'static [&'static str],
    /// Version 1 does not tell which of the kernel's own memory is cache, so all that this file counts is taken for it.
    kernel_usage_file: Option<&'static str>,
}

const VERSIONS: [Version; 2] = [
    Version {
        file_system: "cgroup",
        controller: "memory",
        limit_file: "memory.limit_in_bytes",
        usage_file: "memory.usage_in_bytes",
        reclaimable: &["total_active_file", "total_inactive_file"],
        kernel_usage_file: Some("memory.kmem.usage_in_bytes"),
    },
    Version {
        file_system: "cgroup2",
        controller: "",
        limit_file: "memory.max",
        usage_file: "memory.current",
        reclaimable: &["active_file", "inactive_file", "slab_reclaimable"],
        kernel_usage_file: None,
    },
];

/// A path in `mountinfo`, which writes these characters in octal.
fn unescape(path: &str) -> String {
    path.replace("\\040", " ").replace("\\011", "\t").replace("\\134", "\\")
}

impl Version {
    fn is_listed(&self, controllers: &str) -> bool {
        controllers.split(',').any(|controller| controller == self.controller)
    }

    /// The group's path from the top of the tree, given a line of `/proc/self/cgroup`.
    fn group<'a>(&self, membership: &'a str) -> Option<&'a str> {
        let (_, after_number) = membership.split_once(':')?;
        let (controllers, path) = after_number.split_once(':')?;
        self.is_listed(controllers).then_some(path)
    }

    /// The folders of a group and of those above it, if this line of `mountinfo` mounts them.
    fn folders(&self, mount: &str, group: &str, root: &Path) -> Option<Vec<PathBuf>> {
        let (place, kind) = mount.split_once(" - ")?;
        let [_, _, _, top_group, mount_point, ..] = place.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let [file_system, _, options] = kind.split(' ').collect::<Vec<_>>()[..] else { return None };
        if file_system != self.file_system || !(self.controller.is_empty() || self.is_listed(options)) {
            return None;
        }
        let top = root.join(unescape(mount_point).trim_start_matches('/'));
        let below_top = Path::new(group).strip_prefix(unescape(top_group)).ok()?;
        Some(below_top.ancestors().map(|path| top.components().chain(path.components()).collect()).collect())
    }
}

/// One control group.
struct Group {
    folder: PathBuf,
    version: &'static Version,
}

impl Group {
    fn number(&self, file: &str) -> Option<u64> {
        read(self.folder.join(file)).trim().parse().ok()
    }

    /// The bytes that all its processes together could still take, if it has a limit.
    fn free(&self) -> Option<u64> {
        // Version 2 writes `max` for no limit.
        let own_limit = self.number(self.version.limit_file)?;
        let statistics = read(self.folder.join("memory.stat"));
        // Version 1 also tells of the limits of groups that are out of sight.
        let limit =
            field(&statistics, "hierarchical_memory_limit").map_or(own_limit, |above| above.min(own_limit));
        let caches = self.version.reclaimable.iter().filter_map(|key| field(&statistics, key));
        let reclaimable =
            caches.chain(self.version.kernel_usage_file.and_then(|file| self.number(file))).sum();
        let used = self.number(self.version.usage_file).unwrap_or_default().saturating_sub(reclaimable);
        (limit < NO_LIMIT).then(|| limit.saturating_sub(used))
    }
}

/// The groups that limit one process's memory.
pub struct Cgroups(Vec<Group>);

impl Cgroups {
    /// `root` is the folder that stands for `/`.
    pub(super) fn find(root: &Path) -> Self {
        let memberships = read(root.join("proc/self/cgroup"));
        let mounts = read(root.join("proc/self/mountinfo"));
        let mut groups = Vec::new();
        for version in &VERSIONS {
            let Some(group) = memberships.lines().find_map(|line| version.group(line)) else { continue };
            // A later mount may hide an earlier one.
            let folders = mounts.lines().rev().find_map(|mount| version.folders(mount, group, root));
            groups.extend(folders.into_iter().flatten().map(|folder| Group { folder, version }));
        }
        groups.retain(|group| group.free().is_some());
        Self(groups)
    }

    /// The room in the fullest group, for a process that has `held` bytes in RAM. Of equals, it names the highest.
    pub fn room(&self, held: u64) -> Option<Room> {
        let room = |group: &Group| {
            Some(Room { limit: Limit::Cgroup(group.folder.clone()), held, free: group.free()? })
        };
        self.0.iter().rev().filter_map(room).min_by_key(|room| room.free)
    }
}

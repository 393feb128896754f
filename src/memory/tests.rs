//! Tests on files that are laid out as Slurm and containers lay out the kernel's.

use super::{Cgroups, Limit, Room};

const MB: u64 = 1_000_000;
/// The 100,000 kB that the process has in RAM.
const HELD: u64 = 102_400_000;
const V1_UNLIMITED: &str = "9223372036854771712";
const V2_MOUNT: &str = "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";

/// A root folder, with a process on a machine that has 64 GiB to spare.
struct System(tempfile::TempDir);

impl System {
    fn new(memberships: &str, mounts: &str) -> Self {
        let system = Self(tempfile::tempdir().unwrap());
        system.write("proc/meminfo", "MemTotal:  99999999 kB\nMemAvailable:   67108864 kB\n");
        system.write("proc/self/status", "VmSize:\t  900000 kB\nVmRSS:\t  100000 kB\nVmData:\t  200000 kB\n");
        system.write("proc/self/cgroup", memberships);
        system.write("proc/self/mountinfo", &format!("22 1 8:1 / / rw - ext4 /dev/sda1 rw\n{mounts}"));
        system
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    fn write_group(&self, folder: &str, files: [(&str, &str); 3]) {
        for (name, text) in files {
            self.write(&format!("sys/fs/cgroup/{folder}/memory.{name}"), &format!("{text}\n"));
        }
    }

    fn version_1(&self, folder: &str, limit: &str, usage: &str, statistics: &str) {
        self.write_group(
            folder,
            [("limit_in_bytes", limit), ("usage_in_bytes", usage), ("stat", statistics)],
        );
    }

    fn version_2(&self, folder: &str, limit: &str, usage: &str, statistics: &str) {
        self.write_group(folder, [("max", limit), ("current", usage), ("stat", statistics)]);
    }

    fn room(&self) -> Room {
        Room::least(&self.0.path().join("proc"), &Cgroups::find(self.0.path()))
    }

    fn room_in(&self, folder: &str, free: u64) -> Room {
        Room { limit: Limit::Cgroup(self.0.path().join("sys/fs/cgroup").join(folder)), held: HELD, free }
    }
}

#[test]
fn the_fullest_group_above_a_task_limits_it_and_file_cache_counts_as_free() {
    let system = System::new("0::/slurm/job_7/step_0/task_0\n", V2_MOUNT);
    system.version_2("slurm", "max", "9000000000", "");
    system.version_2("slurm/job_7/step_0/task_0", "max", "110000000", "");
    system.version_2("slurm/job_7/step_0", "800000000", "110000000", "");
    system.version_2("slurm/job_8", "1000", "1000", "");
    // Shared memory counts under `file`, and cannot be taken back.
    let statistics = "file 350000000\nshmem 50000000\ninactive_file 200000000\nactive_file 100000000";
    system.version_2("slurm/job_7", "2000000000", "900000000", statistics);
    assert_eq!(system.room(), system.room_in("slurm/job_7/step_0", 690 * MB));

    // Another step of the job takes a gigabyte.
    system.version_2("slurm/job_7", "2000000000", "1900000000", statistics);
    assert_eq!(system.room(), system.room_in("slurm/job_7", 400 * MB));
}

#[test]
fn version_1_is_found_among_other_controllers_and_beside_version_2() {
    let mounts = "31 24 0:27 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct
32 24 0:28 / /sys/fs/cgroup/memory rw shared:9 - cgroup cgroup rw,memory
33 24 0:29 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n";
    let system = System::new("5:cpu,cpuacct:/other\n4:memory:/slurm/job_7/task_0\n0::/\n", mounts);
    system.version_1("memory", V1_UNLIMITED, "9000000000", "");
    system.version_1("memory/slurm/job_7/task_0", V1_UNLIMITED, "110000000", "");
    assert_eq!(system.room(), Room { limit: Limit::Machine, held: HELD, free: 64 << 30 });

    let statistics = "inactive_file 1\ntotal_inactive_file 200000000\ntotal_active_file 100000000";
    system.version_1("memory/slurm/job_7", "1000000000", "700000000", statistics);
    assert_eq!(system.room(), system.room_in("memory/slurm/job_7", 600 * MB));

    system.write("sys/fs/cgroup/memory/slurm/job_7/memory.kmem.usage_in_bytes", "50000000\n");
    assert_eq!(system.room(), system.room_in("memory/slurm/job_7", 650 * MB));
}

#[test]
fn a_container_finds_its_limit_at_the_top_of_what_it_sees() {
    let with_namespace = System::new("0::/\n", V2_MOUNT);
    with_namespace.version_2("", "500000000", "120000000", "");
    assert_eq!(with_namespace.room(), with_namespace.room_in("", 380 * MB));

    // Without a namespace it knows its whole path. Here the limit is on a pod, which it cannot see.
    let mount = "32 24 0:28 /pod\\134x2d1/box /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n";
    let without = System::new("4:memory:/pod\\x2d1/box\n", mount);
    without.version_1("memory", V1_UNLIMITED, "120000000", "hierarchical_memory_limit 300000000");
    assert_eq!(without.room(), without.room_in("memory", 180 * MB));
}

#[test]
fn each_soft_ulimit_is_held_against_what_it_counts() {
    let system = System::new("", "");
    let limits = |data: &str, addresses: &str| {
        let text = format!(
            "Max data size   {data}  unlimited  bytes\nMax address space  {addresses}  unlimited  bytes\n"
        );
        system.write("proc/self/limits", &text);
        system.room()
    };
    assert_eq!(limits("unlimited", "unlimited").limit, Limit::Machine);
    assert_eq!(
        limits("500000000", "2000000000"),
        Room { limit: Limit::Data, held: 204_800_000, free: 295_200_000 }
    );

    let room = limits("500000000", "1000000000");
    assert!(room.check(78_400_000, "this", "about").is_ok());
    let message = room.check(78_400_001, "this", "about").unwrap_err();
    assert!(
        message.contains("about 1000000001 bytes")
            && message.contains("`ulimit -v` allows it 1000000000 bytes")
    );
}

//! `tetrace doctor`.

use super::{args, say};
use crate::cache::Cache;
use crate::device::health::{self, Card, Driver};
use crate::device::{Choice, Device};
use crate::error::{Error, Result};
use crate::files;
use crate::loader::Loader;
use crate::validate::SelfTest;

fn check_cache(cache: &Cache) -> Result<String> {
    let Some(folder) = cache.folder() else { return Ok("it is turned off".into()) };
    let remedy = |cause| Error::Write(format!("{cause}; set TETRACE_CACHE to a folder that can be written"));
    files::check_writable(&folder.join("test")).map_err(remedy)?;
    Ok(folder.display().to_string())
}

/// The checks of one machine, each of which prints a line.
struct Checks<'a> {
    /// The back end that must work.
    choice: Choice,
    cache: &'a Cache,
    self_test: SelfTest,
    /// The names of those that have failed.
    failed: Vec<String>,
}

impl Checks<'_> {
    /// Prints a check's outcome. One that is not needed cannot fail, and is only noted.
    fn tell(&mut self, name: &str, is_needed: bool, outcome: Result<String>) {
        let verdict = match (&outcome, is_needed) {
            (Ok(_), _) => "ok",
            (Err(_), false) => "note",
            (Err(_), true) => {
                self.failed.push(name.into());
                "FAIL"
            }
        };
        say!("{verdict:<5}{name}: {}", outcome.unwrap_or_else(|cause| cause.to_string().replace('\n', " ")));
    }

    fn check_device(&mut self, name: &str, is_needed: bool, device: Result<Device>) {
        let outcome = device.and_then(|device| self.self_test.run(device));
        self.tell(name, is_needed, outcome.map(|()| "the test image is right".into()));
    }

    fn check_card(&mut self, number: u32) {
        let name = format!("GPU {number}");
        let card = match Card::open(number, self.cache) {
            Ok(card) => card,
            Err(cause) => return self.tell(&name, true, Err(cause)),
        };
        let uses_optix = card.uses_optix(self.choice);
        self.tell(&name, true, card.check_memory());
        self.check_device(&format!("cuda on {name}"), !uses_optix, Ok(card.cuda()));
        self.check_device(&format!("optix on {name}"), uses_optix, card.optix());
    }

    fn check_gpus(&mut self) {
        let driver = match Driver::start() {
            Ok(Ok(driver)) => driver,
            Ok(Err(absence)) => {
                let remedy = "to render on a GPU, install driver 535 or later, and check CUDA_VISIBLE_DEVICES and the container's GPUs";
                let cause = Error::Device(format!("{absence}; {remedy}"));
                return self.tell("driver", self.choice != Choice::Auto, Err(cause));
            }
            Err(cause) => return self.tell("driver", true, Err(cause)),
        };
        self.tell("driver", true, Ok(driver.describe()));
        // The cache may hold the test's kernels, and still lack those of a shot.
        self.tell("NVRTC", true, driver.check_nvrtc());
        for number in 0..driver.gpus {
            self.check_card(number);
        }
    }
}

pub fn run(arguments: &args::Doctor, loader: &Loader) -> Result<()> {
    let cache = &loader.context.cache;
    let mut checks =
        Checks { choice: arguments.device, cache, self_test: SelfTest::new(loader)?, failed: vec![] };
    checks.tell("cache", true, check_cache(cache));
    checks.tell("memory", true, Ok(health::describe_host_memory()));
    checks.check_device("cpu", true, Ok(Device::cpu()));
    if arguments.device != Choice::Cpu {
        checks.check_gpus();
    }
    if checks.failed.is_empty() {
        return Ok(());
    }
    Err(Error::Device(format!("these checks failed: {}", checks.failed.join(", "))))
}

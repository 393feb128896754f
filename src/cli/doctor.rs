//! `tetrace doctor`.

use super::{args, say};
use crate::cache::Cache;
use crate::device::health::{self, Card, Driver};
use crate::device::{Choice, Device};
use crate::error::{Error, Result};
use crate::files;
use crate::loader::Loader;
use crate::scene::Denoise;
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
    /// The denoiser that must work.
    denoise: Denoise,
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

    fn tell_of_denoiser(&mut self, name: &str, is_needed: bool, outcome: Result<()>) {
        self.tell(name, is_needed, outcome.map(|()| "it denoises the test image".into()));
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
        let is_needed = matches!(self.denoise, Denoise::Optix | Denoise::Auto);
        let outcome = health::check_optix_denoiser(&card.cuda());
        self.tell_of_denoiser(&format!("optix denoiser on {name}"), is_needed, outcome);
    }

    /// Returns whether a render would take a GPU.
    fn check_gpus(&mut self) -> bool {
        let driver = match Driver::start() {
            Ok(Ok(driver)) => driver,
            Ok(Err(absence)) => {
                let remedy = "to render on a GPU, install driver 535 or later, and check CUDA_VISIBLE_DEVICES and the container's GPUs";
                let cause = Error::Device(format!("{absence}; {remedy}"));
                self.tell("driver", self.choice != Choice::Auto, Err(cause));
                return self.choice != Choice::Auto;
            }
            Err(cause) => {
                self.tell("driver", true, Err(cause));
                return true;
            }
        };
        self.tell("driver", true, Ok(driver.describe()));
        // The cache may hold the test's kernels, and still lack those of a shot.
        self.tell("NVRTC", true, driver.check_nvrtc());
        for number in 0..driver.gpus {
            self.check_card(number);
        }
        true
    }

    /// Checks Open Image Denoise, and that a render on the CPU does not ask for OptiX's denoiser.
    fn check_cpu_denoiser(&mut self, renders_on_cpu: bool) {
        let is_needed = self.denoise == Denoise::Oidn || self.denoise == Denoise::Auto && renders_on_cpu;
        self.tell_of_denoiser("oidn denoiser", is_needed, health::check_oidn());
        if self.denoise == Denoise::Optix && renders_on_cpu {
            self.tell_of_denoiser("optix denoiser", true, health::check_optix_denoiser(&Device::cpu()));
        }
    }
}

pub fn run(arguments: &args::Doctor, loader: &Loader) -> Result<()> {
    let cache = &loader.context.cache;
    let mut checks = Checks {
        choice: arguments.device,
        denoise: arguments.denoise.unwrap_or_default(),
        cache,
        self_test: SelfTest::new(loader)?,
        failed: vec![],
    };
    checks.tell("cache", true, check_cache(cache));
    checks.tell("memory", true, Ok(health::describe_host_memory()));
    checks.check_device("cpu", true, Ok(Device::cpu()));
    let renders_on_gpu = arguments.device != Choice::Cpu && checks.check_gpus();
    checks.check_cpu_denoiser(!renders_on_gpu);
    if checks.failed.is_empty() {
        return Ok(());
    }
    Err(Error::Device(format!("these checks failed: {}", checks.failed.join(", "))))
}

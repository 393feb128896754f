//! `tetrace doctor`.

use super::{args, say};
use crate::compile::{Packed, TraceOptions};
use crate::device::health::{self, Card, Driver};
use crate::device::{Choice, Device};
use crate::error::{Error, Result};
use crate::files;
use crate::renderer::Renderer;
use crate::scene::Scene;

/// A convex, matte, caged ball under an even sky shows its own albedo.
const TEST_SHOT: &str = "
    render = { size = [15, 15], spp = 16 }
    camera = { position = [0, 0, 9], look_at = [0, 0, 0], fov = 30 }
    environment.color = [1, 1, 1]
    assets.ball = { builtin = 'sphere', triangles = 5000, materials.'*' = { base_color = [0.5, 0.5, 0.5], specular = 0 } }
    place = [{ asset = 'ball', wind = { strength = 0.05 } }]";

fn test_image(device: &Device, packed: &Packed) -> Result<String> {
    let pixels = Renderer::new(device, packed)?.frame(1, |_| ())?.0.pixels;
    let (sky, ball) = (pixels[0].x, pixels[pixels.len() / 2].x);
    if (sky - 1.0).abs() < 0.001 && (ball - 0.5).abs() < 0.04 {
        return Ok("the test image is right".into());
    }
    Err(Error::Device(format!(
        "the test image has {sky} and {ball} for 1 and 0.5; empty the cache, and then try another driver or card"
    )))
}

fn check_cache() -> Result<String> {
    let cache = super::loader().context.cache;
    let Some(folder) = cache.folder() else { return Ok("it is turned off".into()) };
    let remedy = |cause| Error::Write(format!("{cause}; set TETRACE_CACHE to a folder that can be written"));
    files::check_writable(&folder.join("test")).map_err(remedy)?;
    Ok(folder.display().to_string())
}

/// The names of what has failed.
#[derive(Default)]
struct Checks(Vec<String>);

impl Checks {
    /// What is not `needed` is only noted.
    fn tell(&mut self, name: &str, needed: bool, outcome: Result<String>) {
        let verdict = match (&outcome, needed) {
            (Ok(_), _) => "ok",
            (Err(_), false) => "note",
            (Err(_), true) => "FAIL",
        };
        self.0.extend((verdict == "FAIL").then(|| name.to_owned()));
        say!("{verdict:<5}{name}: {}", outcome.unwrap_or_else(|cause| cause.to_string().replace('\n', " ")));
    }

    fn card(&mut self, number: u32, choice: Choice, packed: &Packed) {
        let name = format!("GPU {number}");
        let card = match Card::open(number) {
            Ok(card) => card,
            Err(cause) => return self.tell(&name, true, Err(cause)),
        };
        let uses_optix = card.uses_optix(choice);
        self.tell(&name, true, card.memory().map(|memory| format!("{}, {memory}", card.name())));
        self.tell(&format!("cuda on {name}"), !uses_optix, test_image(&card.cuda(), packed));
        self.tell(
            &format!("optix on {name}"),
            uses_optix,
            card.optix().and_then(|device| test_image(&device, packed)),
        );
    }

    fn gpus(&mut self, choice: Choice, packed: &Packed) {
        let driver = match Driver::find() {
            Ok(Ok(driver)) => driver,
            Ok(Err(absence)) => {
                let remedy = "to render on a GPU, install driver 535 or later, and check CUDA_VISIBLE_DEVICES and the container's GPUs";
                return self.tell(
                    "driver",
                    choice != Choice::Auto,
                    Err(Error::Device(format!("{absence}; {remedy}"))),
                );
            }
            Err(cause) => return self.tell("driver", true, Err(cause)),
        };
        self.tell("driver", true, Ok(driver.describe()));
        // The cache may hold the test's kernels, and still lack those of a shot.
        self.tell("NVRTC", true, driver.nvrtc());
        (0..driver.gpus).for_each(|number| self.card(number, choice, packed));
    }
}

pub fn run(arguments: &args::Doctor) -> Result<()> {
    let (mut checks, mut scene) = (Checks::default(), Scene::parse(TEST_SHOT, &super::loader())?);
    checks.tell("cache", true, check_cache());
    checks.tell("memory", true, Ok(health::host_memory()));
    scene.cook(TraceOptions::default().mode)?;
    let packed = Packed::new(&scene, TraceOptions::default())?;
    checks.tell("cpu", true, test_image(&Device::Cpu(None), &packed));
    if arguments.device != Choice::Cpu {
        checks.gpus(arguments.device, &packed);
    }
    if checks.0.is_empty() {
        Ok(())
    } else {
        Err(Error::Device(format!("these checks failed: {}", checks.0.join(", "))))
    }
}

//! USD. The `openusd` crate parses and composes the layers, and these modules give the schemas their meanings.

mod gprim;
mod inherited;
mod instancer;
mod material;
mod mesh;
mod optics;
mod prim;
mod resolver;
mod skel;
mod walk;
mod xform;

use super::Ignored;
use super::stage::{Library, Stage, Timeline};
use crate::asset::AnimatedTransform;
use crate::error::ensure;
use crate::loader::Loader;
use glam::{DAffine3, DMat3, DVec3};
use openusd::pcp::Error as Fault;
use openusd::{sdf, usd};
use prim::{Clock, Prim, cause, numbers, texts};
use std::path::Path;
use walk::{Gathered, Site, Walk};

/// Composition and the walk both recurse.
const STACK_BYTES: usize = 1 << 28;

fn number(stage: &usd::Stage, key: &str) -> Result<Option<f64>, String> {
    Ok(stage.stage_metadata(key).map_err(cause)?.and_then(|value| numbers(&value)?.pop()))
}

/// A stage that names no unit keeps its numbers, since its author did not choose USD's centimetres.
fn upright(stage: &usd::Stage) -> Result<DMat3, String> {
    let unit = number(stage, "metersPerUnit")?.unwrap_or(1.0);
    ensure!((1e-15..=1e15).contains(&unit), "its `metersPerUnit` is {unit}");
    let z_is_up = texts(stage.stage_metadata("upAxis").map_err(cause)?) == ["Z"];
    Ok(if z_is_up { DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y) } else { DMat3::IDENTITY } * unit)
}

/// The library composes as it is asked, so its faults are known only after a walk.
fn check_composition(stage: &usd::Stage, ignored: &mut Ignored) -> Result<(), String> {
    for fault in stage.composition_errors() {
        match fault {
            Fault::InvalidExternalTargetPath { .. }
            | Fault::InvalidInstanceTargetPath { .. }
            | Fault::InconsistentPropertyType { .. } => {
                ignored.insert(fault.to_string());
            }
            _ => return Err(fault.to_string()),
        }
    }
    Ok(())
}

/// The stage's RenderSettings choose its size and its camera.
fn apply_settings(root: &Prim, found: &mut Stage) -> Result<(), String> {
    let path = texts(root.own.stage().stage_metadata("renderSettingsPrimPath").map_err(cause)?).pop();
    let Some(path) = path.filter(|path| !path.is_empty()) else { return Ok(()) };
    let settings = root.other(&sdf::Path::new(&path).map_err(cause)?);
    found.size = settings.array("resolution", 0.0, |sides: [f64; 2]| sides.map(|side| side as u32))?.pop();
    let chosen = settings.targets("camera")?.pop().unwrap_or_default();
    found.cameras.sort_by_key(|camera| camera.path != chosen.as_str());
    Ok(())
}

fn gather(
    stage: &usd::Stage,
    clock: &Clock,
    loader: &Loader,
    ignored: &mut Ignored,
) -> Result<Stage, String> {
    let (root, upright) = (Prim { own: stage.prim(sdf::Path::abs_root()), clock, loader }, upright(stage)?);
    let route = AnimatedTransform::Fixed(DAffine3::from_mat3(upright));
    let site = Site {
        stage: route.clone(),
        route,
        shown: Some(AnimatedTransform::HOME),
        inherited: Default::default(),
        root: root.path().clone(),
        depth: 0,
    };
    let (mut walk, mut gathered) =
        (Walk::new(Library::new(clock.timeline), upright, ignored), Gathered::default());
    let walked = walk.children(&root, &site, &mut gathered);
    check_composition(stage, walk.ignored).and(walked)?;
    let mut found = walk.library.finish(gathered.finish()?, walk.dome)?;
    apply_settings(&root, &mut found).map(|()| found)
}

fn compose(path: &Path, loader: &Loader, ignored: &mut Ignored) -> Result<Stage, String> {
    let name = path.to_str().ok_or("a USD file's path must be Unicode")?;
    let stage = usd::Stage::builder().resolver(resolver::Resolver::new(loader)).open(name).map_err(cause)?;
    let codes_per_second = stage.time_codes_per_second();
    ensure!((1e-3..=1e12).contains(&codes_per_second), "it has {codes_per_second} time codes a second");
    let fps = number(&stage, "framesPerSecond")?.unwrap_or(if codes_per_second <= 240.0 {
        codes_per_second
    } else {
        24.0
    });
    let clock = |codes: [f64; 2]| {
        let timeline = Timeline::new(codes.map(|code| code * fps / codes_per_second), fps)?;
        Ok::<_, String>(Clock { timeline, codes_per_second, seen: None.into() })
    };
    let end = |modern, legacy| Ok::<_, String>(number(&stage, modern)?.or(number(&stage, legacy)?));
    let range = end("startTimeCode", "startFrame")?.zip(end("endTimeCode", "endFrame")?);
    let first = clock(range.map_or([codes_per_second / fps; 2], Into::into))?;
    let found = gather(&stage, &first, loader, ignored)?;
    // With no range of its own, it lasts as long as its samples do.
    match first.seen.get().filter(|_| range.is_none()) {
        Some(seen) => gather(&stage, &clock(seen)?, loader, ignored),
        None => Ok(found),
    }
}

pub fn read(path: &Path, loader: &Loader, ignored: &mut Ignored) -> Result<Stage, String> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, || compose(path, loader, ignored));
        thread.map_err(cause)?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

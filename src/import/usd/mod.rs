//! Reads USD. The `openusd` crate parses and composes the layers, and these modules give the schemas their meanings.
//!
//! This file opens the stage and reads its metadata. `traversal` then visits the prims, and hands each one to the
//! module for its schema, which reads it through `prim` and `attribute`.

mod attribute;
mod camera;
mod gprim;
mod implicit;
mod inherited;
mod lux;
mod mesh;
mod point_instancer;
mod prim;
mod prim_state;
mod render;
mod resolver;
mod shade;
mod skel;
mod time_code;
mod traversal;
mod value;
mod xformable;

use super::Ignored;
use super::stage::Stage;
use crate::error::ensure;
use crate::loader::Loader;
use glam::{DMat3, DVec3};
use openusd::{pcp, sdf, usd};
use prim::Prim;
use resolver::Resolver;
use std::ops::RangeInclusive;
use std::path::Path;
use time_code::TimeCodeMap;
use traversal::Traversal;

/// A stage is read on a thread with this much stack, since composition and the traversal both recurse.
const STACK_BYTES: usize = 1 << 28;

const METERS_PER_UNIT_RANGE: RangeInclusive<f64> = 1e-15..=1e15;
const TIME_CODES_PER_SECOND_RANGE: RangeInclusive<f64> = 1e-3..=1e12;

/// A stage that names no frame rate has a frame for each time code, up to this rate. Faster codes are only ticks.
const MAX_IMPLIED_FPS: f64 = 240.0;
const DEFAULT_FPS: f64 = 24.0;

pub fn read(path: &Path, loader: &Loader, ignored: &mut Ignored) -> Result<Stage, String> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, || open_and_convert(path, loader, ignored))
            .map_err(error_text)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// An error's message, with the chain of causes that `openusd`'s errors carry.
fn error_text(error: impl std::fmt::Display) -> String {
    format!("{error:#}")
}

fn open_and_convert(path: &Path, loader: &Loader, ignored: &mut Ignored) -> Result<Stage, String> {
    let name = path.to_str().ok_or("a USD file's path must be Unicode")?;
    let stage = usd::Stage::builder().resolver(Resolver::new(loader)).open(name).map_err(error_text)?;

    let codes_per_second = stage.time_codes_per_second();
    ensure!(
        TIME_CODES_PER_SECOND_RANGE.contains(&codes_per_second),
        "it has {codes_per_second} time codes a second"
    );
    let implied_fps = if codes_per_second <= MAX_IMPLIED_FPS { codes_per_second } else { DEFAULT_FPS };
    let fps = metadata_number(&stage, "framesPerSecond")?.unwrap_or(implied_fps);

    let authored_range = authored_time_code_range(&stage)?;
    let frame_one = codes_per_second / fps;
    let time_codes = TimeCodeMap::new(authored_range.unwrap_or([frame_one; 2]), codes_per_second, fps)?;
    let converted = convert(&stage, &time_codes, loader, ignored)?;

    // A stage with no range of its own lasts as long as its samples do, which only a first traversal can tell.
    if authored_range.is_none()
        && let Some(sampled_range) = time_codes.sampled_range()
    {
        return convert(&stage, &TimeCodeMap::new(sampled_range, codes_per_second, fps)?, loader, ignored);
    }
    Ok(converted)
}

/// Traverses the composed stage, and makes one of ours from it.
fn convert(
    stage: &usd::Stage,
    time_codes: &TimeCodeMap,
    loader: &Loader,
    ignored: &mut Ignored,
) -> Result<Stage, String> {
    let pseudo_root = Prim { handle: stage.prim(sdf::Path::abs_root()), time_codes, loader };
    let mut traversal = Traversal::new(time_codes.timeline, stage_to_world(stage)?, ignored);
    let collected = traversal.collect_stage(&pseudo_root);

    // `openusd` composes prims as they are asked for, so its errors are known only after the traversal.
    // They are reported before the traversal's own.
    check_composition(stage, traversal.ignored)?;
    let mut converted = traversal.finish(collected?)?;
    render::apply_settings(&pseudo_root, &mut converted, ignored)?;
    Ok(converted)
}

fn metadata_number(stage: &usd::Stage, key: &str) -> Result<Option<f64>, String> {
    Ok(value::last_number(stage.stage_metadata(key).map_err(error_text)?))
}

fn metadata_tokens(stage: &usd::Stage, key: &str) -> Result<Vec<String>, String> {
    Ok(value::tokens(stage.stage_metadata(key).map_err(error_text)?))
}

/// The stage's first and last time codes, if it has both. Old files call them frames.
fn authored_time_code_range(stage: &usd::Stage) -> Result<Option<[f64; 2]>, String> {
    let start = metadata_number(stage, "startTimeCode")?.or(metadata_number(stage, "startFrame")?);
    let end = metadata_number(stage, "endTimeCode")?.or(metadata_number(stage, "endFrame")?);
    Ok(start.zip(end).map(Into::into))
}

/// The map from the stage's units and up axis to metres with Y up. A stage that names no unit keeps its numbers,
/// since its author did not choose USD's centimetres.
fn stage_to_world(stage: &usd::Stage) -> Result<DMat3, String> {
    let meters_per_unit = metadata_number(stage, "metersPerUnit")?.unwrap_or(1.0);
    ensure!(METERS_PER_UNIT_RANGE.contains(&meters_per_unit), "its `metersPerUnit` is {meters_per_unit}");
    let rotation = if metadata_tokens(stage, "upAxis")? == ["Z"] {
        DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y)
    } else {
        DMat3::IDENTITY
    };
    Ok(rotation * meters_per_unit)
}

/// Fails on the first composition error, apart from those that spoil only one property, which become warnings.
fn check_composition(stage: &usd::Stage, ignored: &mut Ignored) -> Result<(), String> {
    for error in stage.composition_errors() {
        match error {
            pcp::Error::InvalidExternalTargetPath { .. }
            | pcp::Error::InvalidInstanceTargetPath { .. }
            | pcp::Error::InconsistentPropertyType { .. } => {
                ignored.insert(error.to_string());
            }
            _ => return Err(error.to_string()),
        }
    }
    Ok(())
}

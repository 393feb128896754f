//! Reads USD. `usd_core` parses and composes the layers, and these modules give the schemas their meanings.
//!
//! This file opens the stage and reads its metadata. `traversal` then visits the prims, and hands each one to the
//! module for its schema, which reads it through `prim` and `attribute`.

mod attribute;
mod camera;
mod curves;
mod gprim;
mod grooms;
mod implicit;
mod inherited;
mod lone_material;
mod lux;
mod mesh;
mod part;
mod point_instancer;
mod prim;
mod prim_state;
mod referenced_file;
mod render;
mod samples;
mod shade;
mod shot_keys;
mod skel;
mod time_code;
mod traversal;
mod unread;
mod value;
mod volume;
mod xformable;

pub use lone_material::{MaterialChoice, read_material};
pub use part::{Elements, Part, Sample};
pub use point_instancer::{ArrayChoice, InstanceMotion, PointInstancer, RateChoice};
pub use shade::materialx::surface_inputs;

use super::stage::{Clock, ClockOf, Excerpt, Stage, StageCopy};
use super::usd_core::sdf::Value;
use super::usd_core::{self, AssetPath, Resolver, VariantChoice};
use super::{Ignored, Images};
use crate::error::ensure;
use crate::loader::Loader;
use glam::{DMat3, DVec3};
use prim::Prim;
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

pub fn read(
    path: &Path,
    choices: &[VariantChoice],
    excerpt: Excerpt,
    clock_of: ClockOf,
    loader: &Loader,
    ignored: &mut Ignored,
) -> Result<Stage, String> {
    let reading = Reading { excerpt, clock_of, images: &mut Images::new(loader), is_part: false };
    on_large_stack(|| convert_whole(&open(path, choices, loader)?, reading, ignored))
}

/// Reads a part of a live stage. `images` has those of earlier parts, and is given this one's.
pub fn read_part(
    part: &Part,
    excerpt: Excerpt,
    images: &mut Images,
    loader: &Loader,
    ignored: &mut Ignored,
) -> Result<Stage, String> {
    let reading = Reading { excerpt, clock_of: &|_| Clock::Stage, images, is_part: true };
    on_large_stack(|| {
        let stage = usd_core::Stage::of_layer(part.layer(), Resolver::new(loader), foreign_format)?;
        convert_whole(&stage, reading, ignored)
    })
}

/// How a stage is to be read.
struct Reading<'a> {
    excerpt: Excerpt,
    clock_of: ClockOf<'a>,
    images: &'a mut Images,
    is_part: bool,
}

fn on_large_stack<T: Send>(read: impl FnOnce() -> Result<T, String> + Send) -> Result<T, String> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, read)
            .map_err(|cause| crate::error::Error::no_thread(cause).to_string())?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

pub fn open(path: &Path, choices: &[VariantChoice], loader: &Loader) -> Result<usd_core::Stage, String> {
    usd_core::Stage::open(&AssetPath::of_file(path), Resolver::new(loader), foreign_format, choices)
}

/// What makes a layer of a file that is not USD.
fn foreign_format(extension: &str) -> Option<usd_core::ParseLayer> {
    match extension {
        "abc" => Some(|bytes, _, _| super::alembic::read_layer(bytes)),
        "mtlx" => Some(super::materialx::read_layer),
        _ => None,
    }
}

/// Converts a stage over all of its frames.
fn convert_whole(
    stage: &usd_core::Stage,
    mut reading: Reading,
    ignored: &mut Ignored,
) -> Result<Stage, String> {
    let excerpt = reading.excerpt;
    let codes_per_second = stage.root_layer().time_codes_per_second();
    ensure!(
        TIME_CODES_PER_SECOND_RANGE.contains(&codes_per_second),
        "it has {codes_per_second} time codes a second"
    );
    let implied_fps = if codes_per_second <= MAX_IMPLIED_FPS { codes_per_second } else { DEFAULT_FPS };
    let fps = metadata_number(stage, "framesPerSecond").unwrap_or(implied_fps);

    let authored_range = authored_time_code_range(stage);
    let frame_one = codes_per_second / fps;
    let time_codes =
        TimeCodeMap::new(authored_range.unwrap_or([frame_one; 2]), codes_per_second, fps, excerpt)?;
    let mut converted = convert(stage, &time_codes, &mut reading, ignored)?;

    // A stage with no range of its own lasts as long as its samples do, which only a first traversal can tell.
    if authored_range.is_none()
        && let Some(sampled_range) = time_codes.sampled_range()
    {
        *ignored = Ignored::default();
        *reading.images = Images::new(&stage.loader);
        converted = convert(
            stage,
            &TimeCodeMap::new(sampled_range, codes_per_second, fps, excerpt)?,
            &mut reading,
            ignored,
        )?;
    }
    ignored.append(stage.take_ignored());
    Ok(converted)
}

/// Traverses the composed stage, and makes one of ours from it.
fn convert(
    stage: &usd_core::Stage,
    time_codes: &TimeCodeMap,
    reading: &mut Reading,
    ignored: &mut Ignored,
) -> Result<Stage, String> {
    let pseudo_root = Prim::pseudo_root(stage, time_codes);
    let mut traversal = Traversal::new(time_codes.timeline, stage_to_world(stage)?, reading.images, ignored);
    let collected = traversal.collect_stage(&pseudo_root);

    // Prims are composed as they are asked for, so those faults are known only after the traversal.
    // They are reported before the traversal's own, which they may have caused.
    stage.check()?;
    // Wind plays a copy's own motion as a clip, whether an edit or a primvar gives it.
    let clock_of = |copy: &StageCopy| match (reading.clock_of)(copy) {
        Clock::Stage if copy.keys.has_wind() => Clock::Looped,
        clock => clock,
    };
    let finished = traversal.finish(&pseudo_root, collected?, &clock_of);
    stage.check()?;
    let mut converted = finished?;
    converted.is_part = reading.is_part;
    converted.own_frames -= time_codes.timeline.excerpt.further_frames;
    converted.sampled_spans.last_sample =
        time_codes.sampled_range().map_or(0.0, |[_, last]| time_codes.time_at(last));
    if time_codes.has_cut_agents.get() {
        converted.caches.add_cut_agents();
    }
    if time_codes.has_cut_transforms.get() {
        converted.caches.add_transforms();
    }
    lux::link_lights(&pseudo_root, &mut converted, ignored)?;
    render::apply_settings(&pseudo_root, &mut converted, ignored)?;
    stage.check_choices()?;
    Ok(converted)
}

fn metadata_number(stage: &usd_core::Stage, key: &str) -> Option<f64> {
    stage.metadata(key).and_then(Value::number)
}

/// The stage's first and last time codes, if it has both. Old files call them frames.
fn authored_time_code_range(stage: &usd_core::Stage) -> Option<[f64; 2]> {
    let start = metadata_number(stage, "startTimeCode").or(metadata_number(stage, "startFrame"));
    let end = metadata_number(stage, "endTimeCode").or(metadata_number(stage, "endFrame"));
    start.zip(end).map(Into::into)
}

/// The map from the stage's units and up axis to metres with Y up. A stage that names no unit keeps its numbers,
/// since its author did not choose USD's centimetres.
fn stage_to_world(stage: &usd_core::Stage) -> Result<DMat3, String> {
    let meters_per_unit = metadata_number(stage, "metersPerUnit").unwrap_or(1.0);
    ensure!(METERS_PER_UNIT_RANGE.contains(&meters_per_unit), "its `metersPerUnit` is {meters_per_unit}");
    let rotation = if value::tokens(stage.metadata("upAxis").cloned()) == ["Z"] {
        DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y)
    } else {
        DMat3::IDENTITY
    };
    Ok(rotation * meters_per_unit)
}

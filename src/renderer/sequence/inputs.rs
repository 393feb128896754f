//! The hash of all that a frame is made from, which tells whether a stored frame or checkpoint still holds.
//!
//! Users' files hold this hash, so what goes into it is released. The keys below are its own, and stay as they are
//! whatever the fields are called. A setting that has its default of version 1 is left out, so a new setting changes
//! no hash as long as its default keeps the old pixels.

use crate::cook::{BindMethod, Recipe};
use crate::input_graph::InputHash;
use crate::loader::Loader;
use crate::prepare::TraceOptions;
use crate::scene::{KeyOverride, Pass, PassSet, Settings, ViewTransform, Window};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::path::Path;

/// What has shaped a scene beside its files and its settings.
#[derive(Clone, Default)]
pub struct SceneOrigin {
    /// The `builtin:NAME` that stands in place of a file.
    pub builtin: Option<String>,
    pub trace: TraceOptions,
    /// The clip that a bare model plays.
    pub clip: Option<String>,
    /// The camera that was chosen from a stage.
    pub camera: Option<String>,
    pub overrides: Vec<KeyOverride>,
    /// The recipe that was given in place of the models' own.
    pub recipe: Recipe,
    /// A hash of the edits that were made after loading, in their order.
    pub edits: Option<u64>,
}

impl SceneOrigin {
    /// The origin of a scene that was opened from this input, with no flags.
    pub fn of_input(input: &Path) -> Self {
        let builtin = input.to_str().filter(|input| input.starts_with("builtin:"));
        Self { builtin: builtin.map(String::from), ..Self::default() }
    }
}

/// The passes as bits, each in the place that version 1 gave it.
fn pass_bits(passes: PassSet) -> u32 {
    let place = |pass: Pass| match pass {
        Pass::Depth => 0,
        Pass::Normal => 1,
        Pass::Position => 2,
        Pass::Albedo => 3,
        Pass::Motion => 4,
        Pass::Variance => 5,
        Pass::Samples => 6,
        Pass::Tet => 7,
        Pass::Splits => 8,
        Pass::Cryptomatte => 9,
        Pass::Lights => 10,
        Pass::Shadow => 11,
        Pass::Aerial => 12,
    };
    passes.iter().map(|info| 1 << place(info.pass)).sum()
}

/// Each setting's key, its value, and its default of version 1. A choice is spelled as it is in a shot file.
fn setting_entries(settings: &Settings) -> Vec<(&'static str, Value, Value)> {
    // Every field is named, so that a new one cannot be forgotten.
    let Settings {
        size,
        pixel_aspect,
        data_window,
        crop,
        overscan,
        filter,
        filter_width,
        shutter,
        shutter_centre,
        samples,
        noise,
        least_samples,
        time_limit,
        bounces,
        bounce_limits,
        clamps,
        strategy,
        seed,
        transparent,
        lod,
        exact_memory,
        cage_memory,
        triangle_budget,
        // No pixel depends on it.
        texture_memory: _,
        aovs,
        denoise,
        denoise_passes,
        // No pixel of the flat frame depends on it.
        is_deep: _,
        deep_samples,
        deep_tolerance,
        space,
        half,
        compression,
        view,
        exposure,
        film_exposure,
    } = *settings;
    let size_entry = |width: u32, height: u32| json!({ "width": width, "height": height });
    let window_entry =
        data_window.map(|Window { left, top, size }| json!([left, top, size.width, size.height]));
    vec![
        ("size", size_entry(size.width, size.height), size_entry(1280, 720)),
        ("pixel_aspect", json!(pixel_aspect), json!(1.0)),
        ("data_window", json!(window_entry), Value::Null),
        ("crop", json!(crop), Value::Null),
        ("overscan", json!(overscan), json!(0)),
        ("filter", json!(filter), json!("blackman-harris")),
        ("filter_width", json!(filter_width), Value::Null),
        ("shutter", json!(shutter), json!(0.0)),
        ("shutter_centre", json!(shutter_centre), json!(0.0)),
        ("samples", json!(samples), json!(64)),
        ("noise", json!(noise), json!(0.0)),
        ("least_samples", json!(least_samples), Value::Null),
        ("time_limit", json!(time_limit), Value::Null),
        ("bounces", json!(bounces), json!(8)),
        ("bounce_limits", json!(bounce_limits), json!([null, null, null])),
        ("clamps", json!(clamps), json!([null, null])),
        ("strategy", json!(strategy), json!(0)),
        ("seed", json!(seed), json!(0)),
        ("transparent", json!(transparent), json!(false)),
        ("lod", json!(lod), json!(0.5)),
        ("exact_memory", json!(exact_memory), json!(256_000_000)),
        ("cage_memory", json!(cage_memory), json!(6_000_000_000_u64)),
        ("triangle_budget", json!(triangle_budget), json!(4_000_000)),
        ("aovs", json!(pass_bits(aovs)), json!(0)),
        ("denoise", json!(denoise), json!("off")),
        ("denoise_passes", json!(denoise_passes), json!(false)),
        ("deep_samples", json!(deep_samples), json!(16)),
        ("deep_tolerance", json!(deep_tolerance), json!(0.01_f32)),
        ("space", json!(space), json!("rec709")),
        ("half", json!(half), json!(false)),
        ("compression", json!(compression), json!("zip")),
        ("view", json!(view.map(ViewTransform::name)), Value::Null),
        ("exposure", json!(exposure), json!(0.0)),
        ("film_exposure", json!(film_exposure), json!(0.0)),
    ]
}

/// Each key and its value, which is left out of the hash if it is null.
fn origin_entries(origin: &SceneOrigin) -> Vec<(&'static str, Value)> {
    let SceneOrigin { builtin, trace, clip, camera, overrides, recipe, edits } = origin;
    let binding = match recipe.binding {
        BindMethod::Fitted => 0,
        BindMethod::Nearest => 1,
    };
    let overrides: Vec<Value> =
        overrides.iter().map(|given| json!({ "keys": given.keys(), "value": given.value() })).collect();
    vec![
        ("builtin", json!(builtin)),
        ("mode", json!(trace.mode)),
        ("epsilon", json!(trace.epsilon)),
        ("clip", json!(clip)),
        ("camera", json!(camera)),
        ("set", json!(overrides)),
        ("tolerance", json!(recipe.tolerance)),
        ("tets", json!(recipe.tets)),
        ("grid", json!(recipe.grid.map(|grid| grid.to_string()))),
        ("binding", json!(binding)),
        ("strain_limit", json!(recipe.strain_limit)),
        ("edits", json!(edits)),
    ]
}

/// The hash of a scene's inputs. `loader` must have read all of its files.
pub fn inputs_hash(loader: &Loader, origin: &SceneOrigin, settings: &Settings) -> InputHash {
    // Version 1 drew every control mesh as it was, and displaced nothing.
    let tessellation =
        loader.has_tessellation().then(|| ("tessellation", json!({ "level": loader.subdivision_level })));
    let origin =
        origin_entries(origin).into_iter().chain(tessellation).map(|(key, value)| (key, value, Value::Null));
    let entries = setting_entries(settings).into_iter().chain(origin);
    let sorted: BTreeMap<&str, Value> =
        entries.filter(|(_, value, default)| value != default).map(|(key, value, _)| (key, value)).collect();
    let object: Map<String, Value> = sorted.into_iter().map(|(key, value)| (key.into(), value)).collect();
    loader.hash(Value::Object(object).to_string().as_bytes())
}

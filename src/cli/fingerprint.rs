//! The hash of all that a frame is made from, which tells whether a stored frame or checkpoint still holds.

use super::args::Subject;
use crate::cook::BindMethod;
use crate::scene::Settings;
use serde_json::{Value, json};

/// The shot must have been read. Whatever is at its default is left out, so a later release with more
/// settings gives the same hash.
pub fn of(subject: &Subject, settings: &Settings) -> u128 {
    let (defaults, cage) = (json!(Settings::default()), &subject.cage);
    let flags = json!({
        "builtin": subject.input.to_str().filter(|input| input.starts_with("builtin:")),
        "mode": subject.mode,
        "epsilon": subject.epsilon,
        "clip": subject.clip,
        "camera": subject.camera,
        "set": subject.set,
        "tolerance": cage.tolerance,
        "tets": cage.tets,
        "grid": cage.grid.map(|grid| grid.to_string()),
        "binding": match cage.binding { BindMethod::Fitted => 0, BindMethod::Nearest => 1 },
        "strain_limit": cage.strain_limit,
    });
    let all = [json!(settings), flags].into_iter().flat_map(|part| part.as_object().cloned()).flatten();
    let given: std::collections::BTreeMap<String, Value> =
        all.filter(|(name, value)| defaults[name] != *value).collect();
    super::loader().digest(json!(given).to_string().as_bytes())
}

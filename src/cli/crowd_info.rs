//! What `tetrace info` says of a scene's crowds.

use super::{count, say};
use crate::layout::NONE;
use crate::scene::Scene;
use std::collections::HashSet;
use std::sync::Arc;

/// Prints each crowd of a model: its size, its legs, and what has been measured of its clips.
pub fn print_crowds(scene: &Scene, model: usize) {
    let mut printed = HashSet::new();
    let agents =
        scene.copies.groups().filter(|(_, copy)| copy.model == model).filter_map(|(_, copy)| copy.agent());
    for crowd in agents.map(|agent| &agent.crowd).filter(|crowd| printed.insert(Arc::as_ptr(crowd))) {
        let gaits = &crowd.gaits;
        let [agents, keys] = [crowd.agents.len(), crowd.keys.len()].map(count);
        say!("  crowd: {agents} agents, {keys} keys, {} planted legs", gaits.legs.len());
        for (gait, pace) in gaits.records.iter().zip(&gaits.paces).filter(|(gait, _)| gait.clip != NONE) {
            let name = &scene.models[model].asset.rig.clips[gait.clip as usize].name;
            match gait.stride.length() {
                0.0 => say!("    {name}: stands"),
                stride => say!("    {name}: a pace of {pace:.3}, in strides of {stride:.3}"),
            }
        }
    }
}

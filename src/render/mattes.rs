//! Cryptomatte's ranked channels and its manifests.

use super::develop::Sums;
use crate::layout::{MATTE_SLOTS, PASS_MATTES};
use crate::output::{Channel, Manifest};
use crate::pack::{MATTES, matte_id, matte_names};
use crate::scene::{Aov, Shot};
use rayon::prelude::*;
use std::collections::BTreeMap;

/// The specification's default.
const RANKS: usize = 6;

pub fn manifests(shot: &Shot) -> Vec<Manifest> {
    let kinds =
        MATTES.into_iter().zip(matte_names(shot)).filter(|_| shot.settings.aovs.has(Aov::Cryptomatte));
    let manifest = |(layer, names): (&'static str, Box<dyn Iterator<Item = String> + '_>)| {
        let ids: BTreeMap<_, _> = names
            .map(|name| (format!("{:08x}", matte_id(&name)), name))
            .map(|(id, name)| (name, id))
            .collect();
        let json = serde_json::to_string(&ids).expect("strings make JSON").into();
        Manifest { layer, key: format!("{:07x}", matte_id(layer) >> 4), json }
    };
    kinds.map(manifest).collect()
}

/// Each rank has an id and then its coverage, and the greatest coverage comes first.
pub fn channels(sums: &Sums, layer: &str, first_plane: u32) -> Vec<Channel> {
    let ranked = |pixel: usize| {
        let planes: [_; MATTE_SLOTS as usize / 2] =
            std::array::from_fn(|part| sums.at(PASS_MATTES, first_plane + part as u32, pixel));
        let mut slots: [[u32; 2]; MATTE_SLOTS as usize] = bytemuck::cast(planes);
        slots.sort_unstable_by_key(|&[id, count]| (std::cmp::Reverse(count), id));
        std::array::from_fn(|rank| {
            [f32::from_bits(slots[rank][0]), slots[rank][1] as f32 / sums.samples(pixel)]
        })
    };
    let pixels: Vec<[[f32; 2]; RANKS]> = sums.pixels().into_par_iter().map(ranked).collect();
    let channel = |i: usize| {
        let name = format!("{layer}{:02}.{}", i / 4, ["r", "g", "b", "a"][i % 4]);
        Channel::data(&name, pixels.iter().map(|ranks| ranks.as_flattened()[i]))
    };
    (0..2 * RANKS).into_par_iter().map(channel).collect()
}

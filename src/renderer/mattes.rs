//! Cryptomatte's ranked channels and its manifests.

use super::develop::Sums;
use crate::compile::{MATTES, matte_id, matte_names};
use crate::layout::{MATTE_SLOTS, SUM_MATTES};
use crate::output::{Channel, FrameImage, Manifest};
use crate::scene::{Pass, Scene};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// The specification's default.
const RANKS: usize = 6;
/// With more copies, their names would outweigh the pixels.
const MOST_NAMES: usize = 1 << 20;

fn manifests(scene: &Scene, lists: impl Fn(u32) -> bool) -> Vec<Manifest> {
    let kinds =
        MATTES.into_iter().zip(matte_names(scene)).filter(|_| scene.settings.aovs.has(Pass::Cryptomatte));
    let manifest = |(layer, names): (&'static str, Box<dyn Iterator<Item = String> + '_>)| {
        let listed = names.map(|name| (matte_id(&name), name)).filter(|named| lists(named.0));
        let ids: BTreeMap<_, _> = listed.map(|(id, name)| (name, format!("{id:08x}"))).collect();
        let json = serde_json::to_string(&ids).expect("strings make JSON").into();
        Manifest { layer, key: format!("{:07x}", matte_id(layer) >> 4), json }
    };
    kinds.map(manifest).collect()
}

/// `None` if they would be too long.
pub fn whole_manifests(scene: &Scene) -> Option<Vec<Manifest>> {
    (scene.copies.len() <= MOST_NAMES).then(|| manifests(scene, |_| true))
}

/// Only the names that the film shows.
pub fn seen_manifests(scene: &Scene, film: &FrameImage) -> Vec<Manifest> {
    let ids = film.channels.iter().filter(|channel| channel.name.ends_with(['r', 'b']));
    let seen: FxHashSet<u32> = ids.flat_map(|channel| &channel.values).map(|id| id.to_bits()).collect();
    manifests(scene, |id| seen.contains(&id))
}

/// Each rank has an id and then its coverage, and the greatest coverage comes first.
pub fn channels(sums: &Sums, layer: &str, first_plane: u32) -> Vec<Channel> {
    let ranked = |pixel: usize| {
        let planes: [_; MATTE_SLOTS as usize / 2] =
            std::array::from_fn(|part| sums.at(SUM_MATTES, first_plane + part as u32, pixel));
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{compile::Packed, device::Device, renderer::Renderer};

    #[test]
    fn a_short_manifest_names_just_what_is_seen() {
        let text = "
            render = { size = [2, 2], spp = 1, aov = ['cryptomatte'] }
            camera = { position = [0, 0, 9], look_at = [0, 0, 0], fov = 1 }
            assets.ball = { builtin = 'sphere', triangles = 100 }
            place = [{ asset = 'ball', name = 'bunny' }, { asset = 'ball', name = 'unseen', position = [9, 0, 0] }]";
        let scene = Scene::parse(text, &Default::default()).unwrap();
        let packed = Packed::new(&scene, Default::default()).unwrap();
        let film = Renderer::new(&Device::Cpu(None), &packed).unwrap().frame(1, |_| ()).unwrap().0;
        assert!(film.manifests[0].json.contains("unseen"));
        assert_eq!(&*seen_manifests(&scene, &film)[0].json, r#"{"bunny":"13851a76"}"#);
    }
}

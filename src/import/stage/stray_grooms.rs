//! Warns of still grooms that lie on a moving skin in another component or instance, which they cannot join.

use super::{Stage, StageCopy};
use crate::asset::Asset;
use crate::import::Ignored;
use crate::import::groom::{self, Kinship, Pose, Skin};
use glam::DAffine3;
use rustc_hash::FxHashMap;

/// This many copies of each model are looked at, and this many skins around each groom.
const SAMPLED_COPIES: usize = 4;
const MOST_SKINS: usize = 8;

fn is_still_groom(asset: &Asset) -> bool {
    asset.deforming.is_none() && asset.has_curves() && asset.meshes.iter().all(groom::is_groom)
}

fn is_moving_skin(asset: &Asset) -> bool {
    asset.deforming.as_ref().is_some_and(|mesh| !mesh.triangles.is_empty())
}

/// The first copies of each model of one kind, with their transforms at the first frame.
fn sampled_copies(stage: &Stage, is_of_kind: fn(&Asset) -> bool) -> Vec<(&StageCopy, DAffine3)> {
    let mut wanted = Vec::from_iter(
        stage.models.iter().map(|(_, asset)| if is_of_kind(asset) { SAMPLED_COPIES } else { 0 }),
    );
    let mut sampled = Vec::new();
    for copy in &stage.copies {
        if wanted[copy.model] > 0 {
            wanted[copy.model] -= 1;
            sampled.extend(copy.transform.at(0.0).map(|transform| (copy, transform)));
        }
    }
    sampled
}

pub fn note_stray_grooms(stage: &Stage, ignored: &mut Ignored) {
    if !stage.models.iter().any(|(_, asset)| is_still_groom(asset)) {
        return;
    }
    let asset_of = |copy: &StageCopy| &stage.models[copy.model].1;
    let bodies = sampled_copies(stage, is_moving_skin);
    if bodies.is_empty() {
        return;
    }
    let reaches =
        Vec::from_iter(bodies.iter().map(|(body, _)| groom::reach_of(asset_of(body).extent(body.clip, 0.0))));
    let mut skins: FxHashMap<usize, Skin> = FxHashMap::default();

    for (copy, to_world) in sampled_copies(stage, is_still_groom) {
        let strands = asset_of(copy).baked(copy.clip, 0.0);
        let Some(first) = strands.segments.first() else { continue };
        let root = first.centre_line(&strands.positions).0[0];
        let to_body = |index: usize| bodies[index].1.inverse() * to_world;
        let is_in_reach = |&index: &usize| {
            let root = to_body(index).transform_point3(root);
            root.cmpge(reaches[index].low).all() && root.cmple(reaches[index].high).all()
        };
        let lies_on = |index: usize| {
            let (body, _) = bodies[index];
            let skin = skins
                .entry(index)
                .or_insert_with(|| Skin::new(asset_of(body), Pose::Start(body.clip), false));
            skin.fit(&strands, to_body(index)).is_some_and(|fit| fit.holds(Kinship::Strangers))
        };
        if (0..bodies.len()).filter(is_in_reach).take(MOST_SKINS).any(lies_on) {
            groom::note_unfollowed_skin(&mut ignored.at_prim(&copy.path));
        }
    }
}

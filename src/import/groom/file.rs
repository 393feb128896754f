//! A groom in a file of its own, which a shot gives to any asset.

use super::skin::{Pose, Skin, mean_distance};
use super::{Planted, select};
use crate::asset::{Asset, Mesh};
use crate::error::{Error, Result, ensure};
use crate::import::file::warn_of_ignored;
use crate::import::{Ignored, TEXTURE_WITHOUT_UVS, is_stage, read_stage_file, stage};
use crate::loader::Loader;
use glam::{DAffine3, DMat3};
use std::path::Path;

/// The groom is tried on the first frames of this many of the asset's clips.
const MOST_CLIPS_TRIED: usize = 16;

/// Reads the curves of a USD or Alembic file, and grows them on an asset that is in the same space.
pub fn add_groom(asset: &mut Asset, path: &Path, loader: &Loader) -> Result<()> {
    if !is_stage(path) {
        return Err(Error::input(path, "a groom is a .usd, .usda, .usdc, .usdz or .abc file"));
    }
    warn_of_ignored(path, loader, |ignored| {
        let mut of_file = Ignored::default();
        let stage = read_stage_file(
            path,
            &[],
            stage::Excerpt::default(),
            &|_| stage::Clock::Looped,
            loader,
            &mut of_file,
        )?;
        let in_file = |cause| Error::input(path, cause);
        let groom = stage.flatten(&mut of_file).map_err(in_file)?;
        // The strands will have UVs and motion, whatever the rest of their own file gave them.
        of_file.retain(|what| {
            ![TEXTURE_WITHOUT_UVS, super::FOLLOWS_SKIN, super::PARTLY_ON_SKIN].contains(&what)
        });
        grow(asset, &groom, ignored).map_err(in_file)?;
        ignored.append(of_file);
        Ok(())
    })
}

/// The poses that an asset's groom may have been exported in, the likeliest first.
fn likely_poses(asset: &Asset) -> Vec<Pose> {
    let clips = 0..asset.rig.clips.len().min(MOST_CLIPS_TRIED);
    match &asset.deforming {
        Some(mesh) if mesh.binding.has_keys() => {
            let first_key = |clip: usize| mesh.binding.key(mesh.binding.spans[clip].first as usize);
            clips.map(|clip| Pose::Given(first_key(clip).to_vec())).collect()
        }
        _ => [Pose::Start(None), Pose::Bind]
            .into_iter()
            .chain(clips.map(|clip| Pose::Start(Some(clip))))
            .collect(),
    }
}

fn nearest_skin(asset: &Asset, strands: &Mesh) -> Option<Skin> {
    let mut nearest: Option<(Skin, f32)> = None;
    for skin in likely_poses(asset).into_iter().map(|pose| Skin::new(asset, pose, true)) {
        if skin.is_empty() {
            continue;
        }
        let distance = mean_distance(&skin.sampled_roots(strands, DAffine3::IDENTITY));
        if skin.is_exact(distance) {
            return Some(skin);
        }
        if nearest.as_ref().is_none_or(|(_, least)| distance < *least) {
            nearest = Some((skin, distance));
        }
    }
    nearest.map(|(skin, _)| skin)
}

fn grow(asset: &mut Asset, groom: &Asset, ignored: &mut Ignored) -> Result<(), String> {
    groom.check_contents()?;
    ensure!(groom.has_curves(), "it holds no curves");
    ensure!(asset.materials.iter().all(|material| material.splats.is_none()), "splats can have no groom");
    if groom.triangles() > 0 {
        ignored.advise("only the curves of a groom's file are used, and not its meshes");
    }
    if !groom.rig.clips.is_empty() {
        ignored
            .advise("a groom follows its asset from its own first frame on, and its animation is not used");
    }
    let first_frame = groom.baked((!groom.rig.clips.is_empty()).then_some(0), 0.0);
    let strands = select(&first_frame, &Vec::from_iter(first_frame.strands()));
    drop(first_frame);
    strands.check_geometry()?;

    let skin = nearest_skin(asset, &strands).ok_or("its asset has no triangles for it to grow on")?;
    let roots = skin.roots(&strands, DAffine3::IDENTITY);
    let far_count = roots.iter().filter(|root| !root.is_near).count();
    ensure!(
        2 * far_count <= roots.len(),
        "{far_count} of its {} roots are far from its asset's skin, by {:.3} on average; export the two with the same units \
         and axes, in the bind pose or at the first frame of a clip",
        roots.len(),
        mean_distance(&roots)
    );
    if far_count > 0 {
        ignored.approximate(format!("the motion of {far_count} strands whose roots are far from the skin, and follow its nearest point"));
    }

    let planted = Planted::with_roots(&strands, groom, DAffine3::IDENTITY, (&skin, asset), roots);
    drop(strands);
    planted.note_missing_uvs(ignored);
    planted.add_to(asset, DMat3::IDENTITY, &skin.pose)?;
    asset.check()
}

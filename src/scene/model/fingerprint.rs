//! Tells whether a model that has been read again is one that is cooked already, and hands on what can be kept.

use super::Model;
use crate::asset::{Asset, Image, Material};
use crate::cache::Cache;
use crate::cook::{self, DEFAULT_TOLERANCE};
use crate::import::stage::digest;
use crate::scene::{ModelCopy, Scene};
use rayon::prelude::*;
use std::sync::Arc;

/// A cage is tried in a pose from each of at most this many new clips.
const MOST_TRIED_CLIPS: usize = 256;
/// With no tolerance asked for, a cage is kept while it strays at most this many times as far as a new one may.
const ALLOWED_DRIFT: f64 = 2.0;

/// Hashes of all that a model's triangles and cages follow from, as it was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint {
    /// All but its clips. Materials count only by their number, unless they shape it.
    pub body: u128,
    pub clips: u128,
}

/// A model as it was before it was subdivided or displaced.
#[derive(Clone)]
pub struct Untessellated {
    model: Arc<Model>,
    /// The length that spanned one pixel on its nearest copy then, in its own units.
    pub pixel_length: f64,
}

/// The kinds of wind that a model's copies stand in. Each has it prepared in another way.
#[derive(Clone, Copy, Default, serde::Serialize)]
struct WindUse {
    has_wind: bool,
    has_plants: bool,
}

impl WindUse {
    fn add(&mut self, copy: &ModelCopy) {
        self.has_wind |= copy.wind.is_some();
        self.has_plants |= copy.is_plant();
    }
}

fn materials_shape(asset: &Asset) -> bool {
    asset.splats().is_some() || asset.materials.iter().any(Material::displaces)
}

/// Whether two images are known to hold the same. Paged ones that were opened twice are not.
fn are_same_images(a: &Image, b: &Image) -> bool {
    let are_plain = a.paged().is_none() && b.paged().is_none();
    a.identity() == b.identity() || are_plain && a.plain_bytes() == b.plain_bytes()
}

impl Scene {
    /// Gives a fingerprint to each model that has none. That must come before they are tessellated or cooked.
    pub fn fingerprint_models(&mut self) {
        let mut uses = vec![WindUse::default(); self.models.len()];
        for (_, copy) in self.copies.groups() {
            uses[copy.model].add(copy);
        }
        let new = self.models.par_iter_mut().zip(uses).filter(|(model, _)| model.fingerprint.is_none());
        new.for_each(|(model, wind)| model.fingerprint = Some(model.fingerprint_in(wind)));
    }
}

impl Model {
    fn fingerprint_in(&self, wind: WindUse) -> Fingerprint {
        let Asset { meshes, parts, prop_count, deforming, rig, materials, images, .. } = &self.asset;
        let skeleton = (&rig.nodes, &rig.joints, &rig.morphs, &rig.body_morphs);
        let contents =
            images.iter().map(|image| (image.plain_bytes(), image.paged().map(|_| image.identity())));
        let shaping_materials = materials_shape(&self.asset).then(|| (materials, Vec::from_iter(contents)));
        let given_cage = self.cage.as_deref().map(|cage| (&cage.vertices, &cage.tets, &cage.binding));
        let cooking = (format!("{:?}", self.recipe), self.mode, self.has_builtin_grid, given_cage, wind);
        let geometry = (meshes, parts, prop_count, deforming, skeleton);
        Fingerprint {
            body: digest(&(geometry, materials.len(), shaping_materials, cooking)),
            clips: digest(&(&rig.clips, &rig.cooked_times, &rig.agent_poses)),
        }
    }

    /// A hash of how it looks, which its fingerprint leaves out.
    pub fn looks_digest(&self) -> u128 {
        digest(&(&self.asset.materials, Vec::from_iter(self.asset.images.iter().map(Image::identity))))
    }

    /// Whether its skinned cage also suits the clips of a model with the same body.
    pub(in crate::scene) fn cage_suits_clips_of(&self, other: &Self, cache: &Cache) -> bool {
        let (Some(cage), Some(mesh)) = (&self.cage, &self.asset.deforming) else { return false };
        let rig = &other.asset.rig;
        // Wind has changed the rig, and keys are a part of the cage.
        if self.recipe.wind_cells.is_some() || !mesh.binding.has_joints() || rig.clips.is_empty() {
            return false;
        }
        let tried = (0..rig.clips.len()).step_by(rig.clips.len().div_ceil(MOST_TRIED_CLIPS));
        let poses =
            Vec::from_iter(tried.map(|clip| rig.rig_pose(Some(clip), rig.clips[clip].duration / 2.0)));
        let allowed = self.recipe.tolerance.unwrap_or(ALLOWED_DRIFT * DEFAULT_TOLERANCE);
        cook::error_in_poses(cage, mesh, rig, &poses, cache) <= allowed
    }

    /// Takes the clips of a model with the same body.
    pub(in crate::scene) fn take_clips(&mut self, other: &mut Self) {
        self.asset.rig = std::mem::take(&mut other.asset.rig);
        self.fingerprint = other.fingerprint;
        self.has_clips_after_cook = true;
        self.forget_motion();
    }

    /// Takes all of a model with the same body that no cook has seen. Returns whether its materials have changed.
    pub(in crate::scene) fn take_looks(&mut self, other: Self) -> bool {
        let keeps_materials = materials_shape(&self.asset) || materials_shape(&other.asset);
        let has_variety = self.variety.row_width() + other.variety.row_width() > 0;
        self.name = other.name;
        self.joined_from = other.joined_from;
        self.variety = other.variety;
        self.asset.cameras = other.asset.cameras;
        self.asset.lights = other.asset.lights;
        if keeps_materials {
            return has_variety;
        }

        // An image that is kept is not decoded or uploaded again.
        let earlier_looks = self.looks_digest();
        let kept_or_new = |image: Image| {
            self.asset.images.iter().find(|own| are_same_images(own, &image)).cloned().unwrap_or(image)
        };
        self.asset.images = other.asset.images.into_iter().map(kept_or_new).collect();
        self.asset.materials = other.asset.materials;
        has_variety || self.looks_digest() != earlier_looks
    }

    /// Keeps it as it is now, to be tessellated again when a camera comes nearer. Only a model with a fingerprint is.
    pub fn keep_untessellated(&mut self, pixel_length: f64) {
        if self.fingerprint.is_some() {
            self.untessellated = Some(Untessellated { model: self.clone().into(), pixel_length });
        }
    }

    /// Becomes what `keep_untessellated` kept, with the looks and the clips that it has been given since.
    pub fn undo_tessellation(&mut self) {
        let Some(kept) = self.untessellated.take() else { return };
        let mut tessellated = std::mem::replace(self, Arc::unwrap_or_clone(kept.model));
        if self.fingerprint != tessellated.fingerprint {
            self.take_clips(&mut tessellated);
        }
        self.take_looks(tessellated);
    }

    /// A model with no geometry, whose materials only let those of later models keep their numbers.
    pub fn vacant(material_count: usize) -> Self {
        let materials = vec![Material::plain(false); material_count];
        Self::new("", Asset { materials, ..Asset::default() }, None)
    }
}

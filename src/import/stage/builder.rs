//! Builds a stage from what a traversal collects, so that equal geometry shares one model, and so one cook.

use super::copy::{fold_shared_primvars, primvar_pattern};
use super::grooms::{self, PointsAt};
use super::merge::{PlacedModel, merge, transform_keys};
use super::sampled_span::{self, SampledSpans};
use super::{Caches, Camera, Drawable, Product, ShotKeys, Stage, StageCopy, Subtree, Timeline, up_axis};
use crate::asset::{AnimatedTransform, Asset, Clip, Material};
use crate::import::Ignored;
use glam::DVec3;
use std::collections::HashMap;
use std::sync::Arc;

/// Maya exports the cameras of its viewports too. They are the last choices to render from, in this order.
const MAYA_VIEWPORT_CAMERAS: [&str; 4] = ["/persp/", "/front/", "/side/", "/top/"];

/// The warning for meshes that become one copy, and do not agree.
pub const UNEQUAL_PRIMVARS: &str =
    "`tetrace:` primvars that differ among the meshes of one model, and hold for all of it";

/// The models of a stage that is being read.
pub struct StageBuilder {
    pub timeline: Timeline,
    pub caches: Caches,
    sampled_spans: SampledSpans,
    models: Vec<(String, Asset)>,
    /// Each model's index, by its digest. That leaves its clips out, so objects that only move differently share a model.
    model_indices: HashMap<u128, usize>,
    /// Each clip's index in its model, by the model's index and the digest of the clip's channels.
    clip_indices: HashMap<(usize, u128), usize>,
    /// How many models are named after each path.
    name_counts: HashMap<Arc<str>, usize>,
}

impl StageBuilder {
    pub fn new(timeline: Timeline) -> Self {
        Self {
            timeline,
            caches: Caches::default(),
            sampled_spans: SampledSpans::default(),
            models: Vec::new(),
            model_indices: HashMap::new(),
            clip_indices: HashMap::new(),
            name_counts: HashMap::new(),
        }
    }

    /// Puts each groom among a subtree's drawables on the mesh among them that it grows on, if there is one.
    pub fn plant_grooms(
        &self,
        subtree: &mut Subtree,
        points_at: PointsAt,
        ignored: &mut Ignored,
    ) -> Result<(), String> {
        grooms::plant(&mut subtree.drawables, self.timeline, &self.caches, points_at, ignored)
    }

    /// Turns each of a subtree's drawables into a copy of its own.
    pub fn copy_drawables(&mut self, subtree: &mut Subtree) {
        let drawables = std::mem::take(&mut subtree.drawables);
        subtree.copies.extend(drawables.into_iter().map(|drawable| self.copy_of(drawable)));
    }

    /// Turns a prototype's drawables into one copy of one model, so that wind and time offsets move them together.
    /// The keyed ones make a second model, and any that is ever hidden, shears as it moves or has a playback stays
    /// by itself.
    pub fn merge_drawables(
        &mut self,
        path: &str,
        subtree: &mut Subtree,
        ignored: &mut Ignored,
    ) -> Result<(), String> {
        let mut unkeyed = Vec::new();
        let mut keyed = Vec::new();
        for drawable in std::mem::take(&mut subtree.drawables) {
            if drawable.playback.is_some() {
                subtree.copies.push(self.copy_of(Drawable { path: path.into(), ..drawable }));
                continue;
            }
            let keys = transform_keys(&drawable.transform, self.timeline);
            let can_merge = keys.is_some_and(|keys| keys.iter().all(Option::is_some));
            if !can_merge {
                subtree.copies.push(self.copy_of(drawable));
            } else if drawable.is_keyed() {
                keyed.push(drawable);
            } else {
                unkeyed.push(drawable);
            }
        }
        for group in [unkeyed, keyed] {
            if group.len() > 1 {
                group.iter().for_each(|drawable| note_uneven_displacement(drawable, ignored));
            }
            if !group.is_empty() {
                let keys = group.iter().fold(ShotKeys::default(), |keys, drawable| keys.over(&drawable.keys));
                if group.iter().any(|drawable| drawable.keys != keys) {
                    ignored.at_prim(path).approximate(UNEQUAL_PRIMVARS);
                }
                let merged = merge_group(path, group, self.timeline)?;
                subtree.copies.push(self.copy_of(Drawable { keys, ..merged }));
            }
        }
        Ok(())
    }

    /// Makes the stage whose contents are `root`.
    pub fn finish(mut self, mut root: Subtree) -> Result<Stage, String> {
        root.check_room_for(root.drawables.len())?;
        self.copy_drawables(&mut root);
        let Subtree { mut copies, lights, volumes, mut cameras, .. } = root;
        let timeline = self.timeline;

        let mut models = remove_unused_models(self.models, &mut copies);
        fold_shared_primvars(&mut models, &mut copies);
        up_axis::turn_models_upright(&mut models, &mut copies, timeline);
        cameras.sort_by_key(viewport_rank);
        Ok(Stage {
            timeline,
            own_frames: timeline.frames,
            is_part: false,
            caches: self.caches,
            sampled_spans: self.sampled_spans,
            product: Product::default(),
            models,
            copies,
            cameras,
            lights,
            volumes,
        })
    }

    fn copy_of(
        &mut self,
        Drawable { path, mut asset, transform, primvars, keys, playback, sampled_span }: Drawable,
    ) -> StageCopy {
        let clip = asset.rig.clips.pop();
        let model = self.find_or_add_model(&path, asset);
        let clip = clip.map(|clip| self.find_or_add_clip(model, clip));
        if let Some(clip) = clip {
            let (name, _) = &self.models[model];
            self.sampled_spans.add(name, clip, sampled_span);
        }
        StageCopy { model, clip, primvars, keys, playback, ..StageCopy::new(path, transform) }
    }

    pub fn model_count(&self) -> usize {
        self.models.len()
    }

    /// Adds a model that is named after a path, whether or not another equals it.
    pub fn add_model(&mut self, path: &Arc<str>, asset: Asset) {
        let name = self.unique_name(path);
        self.models.push((name, asset));
    }

    /// The index of the model that equals an asset with no clips. Images are compared by their names alone.
    fn find_or_add_model(&mut self, path: &Arc<str>, mut asset: Asset) -> usize {
        let images = std::mem::take(&mut asset.images);
        let image_names: Vec<&String> = images.iter().map(|image| &image.name).collect();
        let key = digest(&(&asset, image_names));
        if let Some(&index) = self.model_indices.get(&key) {
            return index;
        }
        let index = self.models.len();
        self.add_model(path, Asset { images, ..asset });
        self.model_indices.insert(key, index);
        index
    }

    fn unique_name(&mut self, path: &Arc<str>) -> String {
        let count = self.name_counts.entry(path.clone()).or_default();
        *count += 1;
        if *count == 1 { path.to_string() } else { format!("{path} ({count})") }
    }

    fn find_or_add_clip(&mut self, model: usize, clip: Clip) -> usize {
        let (_, asset) = &mut self.models[model];
        let key = (model, digest(&clip.channels));
        *self.clip_indices.entry(key).or_insert_with(|| {
            asset.rig.clips.push(clip);
            asset.rig.clips.len() - 1
        })
    }
}

/// A hash of all that a value holds.
pub fn digest(value: &impl serde::Serialize) -> u128 {
    xxhash_rust::xxh3::xxh3_128(&postcard::to_allocvec(value).expect("memory can be written"))
}

/// Notes a displaced mesh whose transform is about to be baked into it, if that stretches it unevenly.
fn note_uneven_displacement(drawable: &Drawable, ignored: &mut Ignored) {
    /// The most that one axis may be stretched over another without a warning.
    const MOST_UNEVENNESS: f64 = 1.05;
    let AnimatedTransform::Fixed(transform) = drawable.transform else { return };
    let stretches = DVec3::from_array([0, 1, 2].map(|axis| transform.matrix3.col(axis).length()));
    if stretches.max_element() > MOST_UNEVENNESS * stretches.min_element()
        && drawable.asset.materials.iter().any(Material::displaces)
    {
        ignored.at_prim(&drawable.path).approximate(
            "the height of a displacement under an uneven scale within a component or an instance, which grows as the surface's area does",
        );
    }
}

/// Makes one drawable, named `path`, of several.
fn merge_group(path: &str, mut group: Vec<Drawable>, timeline: Timeline) -> Result<Drawable, String> {
    if let [only] = &group[..]
        && (only.is_static() || only.asset.deforming.is_some())
    {
        return Ok(Drawable { path: path.into(), ..group.remove(0) });
    }

    // One copy cannot carry what each of them inherits, so that goes into their materials.
    for Drawable { asset, primvars, .. } in &mut group {
        for material in &mut asset.materials {
            material.replace_primvars(&mut |name, _| primvar_pattern(primvars, name, timeline));
        }
    }

    // The static drawables become one mesh, which each copy traces as one instance.
    let (statics, mut parts): (Vec<_>, Vec<_>) = group.into_iter().partition(Drawable::is_static);
    if !statics.is_empty() {
        let one_mesh = merged_asset(&statics, timeline)?.at_rest();
        parts.push(Drawable::new(path, one_mesh, AnimatedTransform::IDENTITY)?);
    }
    let spans =
        parts.iter().flat_map(|part| [part.sampled_span, sampled_span::of_transform(&part.transform)]);
    let sampled_span = spans.fold(None, sampled_span::union);
    Ok(Drawable {
        sampled_span,
        ..Drawable::new(path, merged_asset(&parts, timeline)?, AnimatedTransform::IDENTITY)?
    })
}

fn merged_asset(drawables: &[Drawable], timeline: Timeline) -> Result<Asset, String> {
    let mut models = Vec::new();
    let mut copies = Vec::new();
    for (model, Drawable { asset, transform, .. }) in drawables.iter().enumerate() {
        let clip = if asset.rig.clips.is_empty() { None } else { Some(0) };
        models.push(asset);
        copies.push(PlacedModel { model, clip, path: None, transform: transform.clone() });
    }
    merge(&models, &copies, timeline)
}

/// Returns the models that have copies, and renumbers the copies' models to match.
fn remove_unused_models(models: Vec<(String, Asset)>, copies: &mut [StageCopy]) -> Vec<(String, Asset)> {
    let mut is_used = vec![false; models.len()];
    for copy in copies.iter() {
        is_used[copy.model] = true;
    }
    let mut used_models = Vec::new();
    let mut new_indices = Vec::new();
    for (model, is_used) in models.into_iter().zip(is_used) {
        new_indices.push(used_models.len());
        if is_used {
            used_models.push(model);
        }
    }
    for copy in copies {
        copy.model = new_indices[copy.model];
    }
    used_models
}

/// `None`, which sorts first, for a camera that is not one of Maya's viewports.
fn viewport_rank(camera: &Camera) -> Option<usize> {
    MAYA_VIEWPORT_CAMERAS.iter().position(|prefix| camera.path.starts_with(prefix))
}

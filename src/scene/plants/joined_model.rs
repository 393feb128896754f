//! Makes one model of a plant's parts.

use super::looks::Looks;
use super::motion::relative_transform;
use super::piece::{Piece, Pieces, axis_scales};
use crate::asset::{AnimatedTransform, Asset};
use crate::cook::Recipe;
use crate::import::stage::{PlacedModel, Timeline, digest, merge};
use crate::scene::{Mode, Model};
use glam::{DAffine3, DMat3, DVec3};
use indexmap::IndexMap;

/// A root whose axes' scales differ by more than this factor would distort its plant's space.
const MOST_DISTORTION: f64 = 2.0;

/// The transform from a plant's space to its root's.
///
/// Wind needs a model that is upright, has its true proportions and stands at its origin. The root's space is kept as
/// far as it is such a one.
pub fn plant_to_root(root: &Piece) -> DAffine3 {
    let scales = axis_scales(root.place);
    let to_root = root.place.inverse();
    let matrix3 = if !root.is_upright {
        to_root.matrix3
    } else if scales.max_element() > MOST_DISTORTION * scales.min_element() {
        DMat3::from_diagonal(scales.recip())
    } else {
        DMat3::IDENTITY
    };
    let is_at_origin = root.place.translation.distance(root.foot) <= root.size() / 2.0;
    let translation = if is_at_origin { DVec3::ZERO } else { to_root.transform_point3(root.foot) };
    DAffine3 { matrix3, translation }
}

/// The model of a plant with these parts, the first of which is its root. It has no name yet.
pub fn joined_model(
    parts: &[u32],
    pieces: &Pieces,
    looks: &Looks,
    to_root: DAffine3,
    timeline: Timeline,
) -> Result<Model, String> {
    let root = pieces.copy(parts[0]);
    let from_root = AnimatedTransform::Fixed(to_root.inverse());
    let mut assets: IndexMap<(usize, u128), Asset> = IndexMap::new();
    let mut counts: IndexMap<usize, usize> = IndexMap::new();
    let mut placed = Vec::new();
    for (&part, look) in parts.iter().zip(&looks.of_parts) {
        let copy = pieces.copy(part);
        let relative = relative_transform(copy, root, timeline).expect("only such parts are joined");
        let entry = assets.entry((copy.model, digest(look)));
        placed.push(PlacedModel {
            path: None,
            model: entry.index(),
            clip: copy.clip,
            transform: from_root.compose(&relative),
        });
        entry.or_insert_with(|| look.applied_to(&pieces.models[copy.model].asset));
        *counts.entry(copy.model).or_default() += 1;
    }
    let mut asset = merge(&Vec::from_iter(assets.values()), &placed, timeline)?;

    // As one mesh, a distant plant is one rigid instance, however many leaves it has.
    if asset.deforming.is_none() && asset.rig.clips.is_empty() {
        asset = asset.at_rest();
    }
    asset.check()?;

    // The plant is traced as finely as any of its parts was to be.
    let sources = || counts.keys().map(|&model| &pieces.models[model]);
    let tolerance = sources().filter_map(|model| model.recipe.tolerance).min_by(f64::total_cmp);
    let tets = sources().filter_map(|model| model.recipe.tets).max();
    let is_asked_for = |mode: &Mode| sources().any(|model| model.mode == Some(*mode));
    let mut model = Model::new("", asset, None);
    model.recipe = Recipe { tolerance, tets, ..Recipe::default() };
    model.mode = [Mode::Exact, Mode::Strict, Mode::Fast].into_iter().find(is_asked_for);
    model.joined_from = sources().map(|source| source.name.clone()).zip(counts.values().copied()).collect();
    Ok(model)
}

//! Merges copies of models into one keyed mesh, for motion that a rig cannot express.

use super::Timeline;
use super::merge::{MaterialIndices, PlacedModel, remap_materials};
use crate::asset::{Asset, Mesh};
use crate::import::keyed_mesh::{check_size, keyed};
use glam::{DAffine3, DMat3};

/// Makes one asset that has a key of every copy's vertices at each frame, or as often as any model has one.
pub fn bake(models: &[&Asset], copies: &[PlacedModel], timeline: Timeline) -> Result<Asset, String> {
    let spans = models.iter().flat_map(|model| &model.deforming).flat_map(|mesh| &mesh.binding.spans);
    let substeps = spans.map(|span| span.steps as usize / timeline.frames).fold(1, usize::max);
    let key_timeline = timeline.subdivided(substeps);
    let mut asset = Asset::default();
    let mut adopted = MaterialIndices::default();
    let material_indices: Vec<Vec<u32>> =
        models.iter().map(|model| adopted.adopt(&mut asset, model)).collect();

    let vertex_counts: Vec<usize> =
        models.iter().map(|model| model.baked(None, 0.0).positions.len()).collect();
    check_size(key_timeline.frames, copies.iter().map(|copy| vertex_counts[copy.model]).sum())?;

    // Every key needs every vertex, so a hidden copy shrinks to the point where it is first seen.
    let hidden_transforms: Vec<DAffine3> = copies
        .iter()
        .map(|copy| DAffine3 { matrix3: DMat3::ZERO, ..copy.first_visible_transform(timeline) })
        .collect();
    let mesh_at = |time: f64| {
        let mut merged = Mesh::default();
        for (copy, &hidden_transform) in copies.iter().zip(&hidden_transforms) {
            let transform = copy.transform.at(time).unwrap_or(hidden_transform);
            let posed = models[copy.model].baked(copy.clip, time);
            merged.append(&remap_materials(&posed, &material_indices[copy.model]), transform);
        }
        merged
    };

    let mut keys = Vec::new();
    let mut key_normals = Vec::new();
    for time in key_timeline.times() {
        let mesh = mesh_at(time);
        keys.extend(mesh.positions);
        key_normals.extend(mesh.normals);
    }

    // Widths have no keys, so a hidden copy's curves keep those that they are first seen with.
    let mut first = mesh_at(0.0);
    let mut segments = first.segments.iter_mut();
    for copy in copies.iter().filter(|copy| models[copy.model].has_curves()) {
        let mut seen = Mesh::default();
        seen.append(&models[copy.model].baked(copy.clip, 0.0), copy.first_visible_transform(timeline));
        seen.segments.iter().zip(segments.by_ref()).for_each(|(seen, segment)| segment.radii = seen.radii);
    }
    let (mesh, rig) = keyed(first, keys, key_normals, timeline.duration());
    Ok(Asset { deforming: Some(mesh), rig, ..asset })
}

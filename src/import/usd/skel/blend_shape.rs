//! UsdSkel's BlendShape, with its in-betweens.

use crate::asset::normal_matrix;
use crate::error::ensure;
use crate::import::blend_shape::BlendShape;
use crate::import::deforming::Target;
use crate::import::usd::prim::Prim;
use crate::import::usd::value::{last_number, to_index, to_vector};
use glam::{DAffine3, Vec3};

/// Reads a BlendShape prim for a mesh that is bound at `geom_bind_transform`. It has no curves yet.
pub fn read(prim: &Prim, name: &str, geom_bind_transform: DAffine3) -> Result<BlendShape, String> {
    let point_indices = prim.array("pointIndices", 0.0, to_index)?;
    let read_target = |offsets_name: &str, normal_offsets_name: &str| {
        let mut offsets = prim.array(offsets_name, 0.0, to_vector)?;
        let normal_offsets = prim.array(normal_offsets_name, 0.0, to_vector)?;
        // A shape may change normals alone, or nothing at all.
        if offsets.is_empty() {
            offsets = vec![Vec3::ZERO; point_indices.len().max(normal_offsets.len())];
        }
        target(&point_indices, &offsets, &normal_offsets, geom_bind_transform)
    };

    // The primary shape is at weight one. An in-between is an attribute with its weight in its metadata.
    let mut stops = vec![(1.0, read_target("offsets", "normalOffsets")?)];
    for name in prim.property_names() {
        let is_inbetween = name.starts_with("inbetweens:") && !name.ends_with(":normalOffsets");
        if is_inbetween && let Some(weight) = last_number(prim.property_metadata(&name, "weight")) {
            stops.push((weight as f32, read_target(&name, &format!("{name}:normalOffsets"))?));
        }
    }
    Ok(BlendShape {
        name: name.into(),
        modelled_name: prim.name().into(),
        stops,
        rest: 0.0,
        curves: Vec::new(),
    })
}

/// Pairs each point with its offsets, taken to the bind pose. With no `point_indices`, every point has an offset.
fn target(
    point_indices: &[u32],
    offsets: &[Vec3],
    normal_offsets: &[Vec3],
    geom_bind_transform: DAffine3,
) -> Result<Target, String> {
    ensure!(
        point_indices.is_empty() || point_indices.len() == offsets.len(),
        "it has {} offsets for {} points",
        offsets.len(),
        point_indices.len()
    );
    let offset_matrix = geom_bind_transform.matrix3.as_mat3();
    let normal_matrix = normal_matrix(geom_bind_transform.matrix3).as_mat3();
    // The mesh's normals keep their unit length, so their offsets must not be scaled either.
    let normal_scale = normal_matrix.x_axis.length();

    let mut target = Target::with_capacity(offsets.len());
    for (index, &offset) in offsets.iter().enumerate() {
        let point = point_indices.get(index).copied().unwrap_or(index as u32);
        let normal_offset = normal_offsets.get(index).copied().unwrap_or_default();
        target.push((point, [offset_matrix * offset, normal_matrix * normal_offset / normal_scale]));
    }
    Ok(target)
}

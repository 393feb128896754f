//! UsdGeom's Mesh: its points, its faces and its normals.

use super::prim::Prim;
use super::value::{to_index, to_vector};
use crate::import::surface::Surface;

/// A Mesh is read anew at each frame if any of these attributes varies.
pub const SHAPE_ATTRIBUTES: [&str; 5] =
    ["points", "faceVertexCounts", "faceVertexIndices", "normals", "primvars:normals"];

/// A Mesh's polygons and normals. A subdivision surface is its control mesh, with smooth normals.
pub fn surface_at(prim: &Prim, time: f64) -> Result<Surface, String> {
    let mut surface = Surface { points: prim.array("points", time, to_vector)?, ..Surface::default() };
    if !surface.points.is_empty() {
        surface.sizes = prim.array("faceVertexCounts", time, to_index)?;
        surface.corners = prim.array("faceVertexIndices", time, to_index)?;
    }
    surface.clockwise = prim.token("orientation")? == "leftHanded";
    surface.check()?;

    if matches!(prim.token("subdivisionScheme")?.as_str(), "none" | "bilinear") {
        surface.normals = primvar_on_corners(prim, &surface, "primvars:normals", time)?;
        if surface.normals.is_empty() {
            surface.normals = primvar_on_corners(prim, &surface, "normals", time)?;
        }
    } else {
        // All faces are in one smoothing group.
        surface.smooth(|_| 1);
    }
    Ok(surface)
}

/// A primvar's value at each corner. One that does not match its mesh is left out, as Hydra leaves it.
pub fn primvar_on_corners<const N: usize, T: Copy + From<[f32; N]>>(
    prim: &Prim,
    surface: &Surface,
    name: &str,
    time: f64,
) -> Result<Vec<T>, String> {
    let Some(primvar) = prim.primvar(name, time, to_vector::<N, T>)? else { return Ok(Vec::new()) };
    Ok(surface.on_corners(&primvar.values, primvar.interpolation).unwrap_or_default())
}

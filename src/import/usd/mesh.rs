//! UsdGeom's Mesh: its points, its faces, its normals and its velocities.

use super::prim::Prim;
use super::value::{to_index, to_vector};
use crate::import::stage::{PointMotion, PointRates, aligned_sample};
use crate::import::surface::Surface;
use glam::Vec3;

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

/// The time and the elements of the sample of `name` that gives the rate at which `base` changes at `time`. `None` unless
/// the two attributes' samples line up and are equally long.
fn aligned_rates(prim: &Prim, name: &str, base: &str, time: f64) -> Result<Option<(f64, Vec<Vec3>)>, String> {
    let rate_times = prim.sample_times_around(name, [time; 2])?;
    if rate_times.is_empty() {
        return Ok(None);
    }
    let Some(start) = aligned_sample(&prim.sample_times_around(base, [time; 2])?, &rate_times, time) else {
        return Ok(None);
    };
    let rates: Vec<Vec3> = prim.array(name, rate_times[0], to_vector)?;
    let count = prim.array(base, start, to_vector::<3, Vec3>)?.len();
    Ok((rates.len() == count).then_some((start, rates)))
}

impl PointMotion for Prim<'_> {
    fn point_times(&self, range: [f64; 2]) -> Result<Vec<f64>, String> {
        self.sample_times_around("points", range)
    }

    fn has_velocities(&self) -> Result<bool, String> {
        Ok(!self.sample_times_around("velocities", [0.0; 2])?.is_empty())
    }

    fn rates_at(&self, time: f64) -> Result<Option<PointRates>, String> {
        let Some((start, velocities)) = aligned_rates(self, "velocities", "points", time)? else {
            return Ok(None);
        };
        let accelerations = aligned_rates(self, "accelerations", "velocities", time)?;
        let accelerations = accelerations.map(|(_, accelerations)| accelerations).unwrap_or_default();
        Ok(Some(PointRates { start, velocities, accelerations }))
    }
}

//! UsdGeom's Mesh: its points, its faces, its normals and its velocities.

mod subdivision;

use super::prim::Prim;
use super::value::{to_index, to_vector};
use crate::asset::{CONTROL_MESHES, Scheme};
use crate::import::Ignored;
use crate::import::stage::{PointMotion, PointRates, aligned_sample};
use crate::import::subdivision::is_own_limit;
use crate::import::surface::Surface;
use glam::Vec3;

/// A Mesh is read anew at each frame if any of these attributes varies.
pub const SHAPE_ATTRIBUTES: [&str; 5] =
    ["points", "faceVertexCounts", "faceVertexIndices", "normals", "primvars:normals"];

/// A Mesh's polygons and normals. A subdivision surface is its control mesh, with its rules and with smooth normals.
pub fn surface_at(prim: &Prim, time: f64) -> Result<Surface, String> {
    let mut surface = polygons_at(prim, time)?;
    subdivision::add_rules(prim, time, &mut surface)?;
    if surface.rules.as_ref().is_none_or(|rules| rules.scheme == Scheme::Bilinear) {
        add_normals(prim, "primvars:normals", time, &mut surface)?;
        if surface.normals.is_empty() {
            add_normals(prim, "normals", time, &mut surface)?;
        }
    } else {
        // All faces are in one smoothing group.
        surface.smooth(|_| 1);
    }
    Ok(surface)
}

fn polygons_at(prim: &Prim, time: f64) -> Result<Surface, String> {
    let mut surface = Surface { points: prim.array("points", time, to_vector)?, ..Surface::default() };
    if !surface.points.is_empty() {
        surface.sizes = prim.array("faceVertexCounts", time, to_index)?;
        surface.corners = prim.array("faceVertexIndices", time, to_index)?;
    }
    surface.clockwise = prim.token("orientation")? == "leftHanded";
    surface.check()?;

    Ok(surface)
}

/// Whether subdividing a Mesh would leave its shape as it is.
fn keeps_its_shape(prim: &Prim) -> Result<bool, String> {
    let has_sharp_corners = matches!(prim.token("interpolateBoundary")?.as_str(), "" | "edgeAndCorner");
    if !has_sharp_corners || prim.any_time_varying(&["faceVertexCounts", "faceVertexIndices"])? {
        return Ok(false);
    }
    Ok(is_own_limit(&polygons_at(prim, 0.0)?, prim.any_time_varying(&["points"])?))
}

/// Notes what is left out of a Mesh's shape or approximated, as far as its first frame shows.
pub fn note_unsupported(prim: &Prim, ignored: &mut Ignored) -> Result<(), String> {
    if let Some((scheme, is_stated)) = subdivision::scheme(prim)? {
        if is_stated && scheme != Scheme::Bilinear && subdivision::has_varying_primvars(prim) {
            ignored.approximate(
                "`varying` primvars on a subdivision surface, which are smoothed as `vertex` ones are",
            );
        }
        if !is_stated && !keeps_its_shape(prim)? {
            ignored.approximate(CONTROL_MESHES);
        }
        if subdivision::has_animated_creases(prim)? && !prim.any_time_varying(&["faceVertexIndices"])? {
            ignored.leave_out("the animation of creases");
        }
    }
    let lacks_points =
        prim.sample_times_around("points", [0.0; 2])?.is_empty() && !prim.has_value("points")?;
    if lacks_points && !prim.array("faceVertexCounts", 0.0, to_index)?.is_empty() {
        ignored.leave_out("the faces of a mesh that has no `points`");
    }

    let has_rates = |name, base| aligned_rates(prim, name, base, 0.0).map(|rates| rates.is_some());
    if !prim.sample_times_around("accelerations", [0.0; 2])?.is_empty()
        && !has_rates("accelerations", "velocities")?
    {
        ignored.leave_out("`accelerations` where they do not line up with `velocities`");
    }
    Ok(())
}

/// Gives a surface the normals in a primvar. One that does not match its mesh is left out, as Hydra leaves it.
fn add_normals(prim: &Prim, name: &str, time: f64, surface: &mut Surface) -> Result<(), String> {
    let Some(primvar) = prim.primvar(name, time, to_vector::<3, Vec3>)? else { return Ok(()) };
    match surface.on_corners(&primvar.values, primvar.interpolation) {
        Ok(normals) => surface.normals = normals,
        Err(_) => surface.left_out.push("normals that do not match their mesh"),
    }
    Ok(())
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

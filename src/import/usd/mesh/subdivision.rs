//! The attributes of UsdGeom's Mesh that say how it is subdivided.

use crate::asset::{BorderRule, Rules, Scheme, SeamRule};
use crate::import::subdivision::Creases;
use crate::import::surface::Surface;
use crate::import::usd::prim::Prim;
use crate::import::usd::shade::primvar::NAMESPACE;
use crate::import::usd::value;
use crate::import::usd::value::{to_f32, to_index};

const CREASE_ATTRIBUTES: [&str; 5] =
    ["creaseIndices", "creaseLengths", "creaseSharpnesses", "cornerIndices", "cornerSharpnesses"];

/// A Mesh's scheme, and whether any layer states one that USD defines. `None` if it is plain polygons.
pub fn scheme(prim: &Prim) -> Result<Option<(Scheme, bool)>, String> {
    Ok(match prim.token("subdivisionScheme")?.as_str() {
        "none" => None,
        "catmullClark" => Some((Scheme::CatmullClark, true)),
        "loop" => Some((Scheme::Loop, true)),
        "bilinear" => Some((Scheme::Bilinear, true)),
        _ => Some((Scheme::CatmullClark, false)),
    })
}

/// Gives a Mesh's polygons their rules, if it is a subdivision surface.
pub fn add_rules(prim: &Prim, time: f64, surface: &mut Surface) -> Result<(), String> {
    let Some((scheme, is_stated)) = scheme(prim)? else { return Ok(()) };
    let borders = match prim.token("interpolateBoundary")?.as_str() {
        "none" => BorderRule::Hidden,
        "edgeOnly" => BorderRule::Edges,
        _ => BorderRule::EdgesAndCorners,
    };
    let seams = match prim.token("faceVaryingLinearInterpolation")?.as_str() {
        "none" => SeamRule::None,
        "cornersOnly" => SeamRule::CornersOnly,
        "cornersPlus2" => SeamRule::CornersPlus2,
        "boundaries" => SeamRule::Boundaries,
        "all" => SeamRule::All,
        _ => SeamRule::CornersPlus1,
    };
    let smooths_triangles = prim.token("triangleSubdivisionRule")? == "smooth";
    let creases = Creases {
        points: prim.array("creaseIndices", time, to_index)?,
        lengths: prim.array("creaseLengths", time, to_index)?,
        sharpnesses: prim.array("creaseSharpnesses", time, to_f32)?,
        corner_points: prim.array("cornerIndices", time, to_index)?,
        corner_sharpnesses: prim.array("cornerSharpnesses", time, to_f32)?,
    };
    creases
        .add_to(surface, Rules { scheme, is_stated, borders, seams, smooths_triangles, ..Rules::default() });
    Ok(())
}

pub fn has_animated_creases(prim: &Prim) -> Result<bool, String> {
    prim.any_time_varying(&CREASE_ATTRIBUTES)
}

/// Whether any of a Mesh's primvars is to be linear between its points, however those are smoothed.
pub fn has_varying_primvars(prim: &Prim) -> bool {
    let is_varying = |name: &str| value::tokens(prim.property_metadata(name, "interpolation")) == ["varying"];
    let is_drawn = |name: &str| {
        name.starts_with(NAMESPACE) && name != "primvars:normals" && !name.starts_with("primvars:skel:")
    };
    prim.property_names().into_iter().any(|name| is_drawn(&name) && is_varying(&name))
}

//! UsdLux's MeshLightAPI, and LightAPI on a gprim. Both sides of the surface emit.

use super::Look;
use crate::asset::{Input, Keys, Material, Mesh, Pattern};
use crate::import::Ignored;
use crate::import::surface::Surface;
use crate::import::usd::lux;
use crate::import::usd::prim::Prim;
use crate::import::usd::prim_state::PrimState;
use glam::{DMat3, Vec3, Vec4};

/// `light:materialSyncMode`: how a bound material bears on the light.
#[derive(Clone, Copy, PartialEq)]
enum SyncMode {
    GlowTintsLight,
    Independent,
    NoMaterialResponse,
}

/// The light that a gprim is.
pub struct MeshLight {
    radiance: Pattern,
    sync_mode: SyncMode,
}

/// The inputs that change a light of any other kind, with the values at which they do nothing.
const UNSUPPORTED_INPUTS: [(&str, f64); 8] = [
    ("diffuse", 1.0),
    ("specular", 1.0),
    ("shaping:focus", 0.0),
    ("shaping:cone:angle", 180.0),
    ("shaping:cone:softness", 0.0),
    ("shadow:enable", 1.0),
    ("shadow:color", 0.0),
    ("shadow:distance", -1.0),
];

impl MeshLight {
    /// `None` for a gprim that is no light. `surface` reads its shape, which only a normalised light needs.
    pub fn read(
        prim: &Prim,
        surface: impl FnOnce() -> Result<Surface, String>,
        ignored: &mut Ignored,
    ) -> Result<Option<Self>, String> {
        let schemas = prim.api_schemas();
        let has_schema = |name: &str| schemas.iter().any(|schema| schema == name);
        if !has_schema("MeshLightAPI") && !has_schema("LightAPI") {
            return Ok(None);
        }
        let sync_mode = match prim.token("light:materialSyncMode")?.as_str() {
            "materialGlowTintsLight" => SyncMode::GlowTintsLight,
            "independent" => SyncMode::Independent,
            "" if has_schema("MeshLightAPI") => SyncMode::GlowTintsLight,
            _ => SyncMode::NoMaterialResponse,
        };

        lux::note_unsupported_in_mesh(prim, ignored)?;
        for (name, neutral) in UNSUPPORTED_INPUTS {
            if prim.ever_differs(&format!("inputs:{name}"), neutral)? {
                ignored.leave_out(format!("a mesh light's `{name}`"));
            }
        }
        for name in ["shaping:ies:file", "texture:file"] {
            if prim.file(&format!("inputs:{name}"))?.is_some() {
                ignored.leave_out(format!("a mesh light's `{name}`"));
            }
        }

        let area = if lux::is_normalized(prim)? { area_in_stage(prim, &surface()?, ignored)? } else { 1.0 };
        let scale = if area.is_normal() { area.recip() } else { 0.0 };
        let radiances =
            lux::radiances(prim, 1.0)?.into_iter().map(|radiance| (radiance * scale).as_vec3().extend(1.0));
        let keys = Keys { fps: prim.timeline().fps, values: radiances.collect() };
        Ok(Some(Self { radiance: keys.into(), sync_mode }))
    }

    /// The look of faces that are `bound` to a material, or to none. The camera sees a material's own glow, and
    /// sees the light itself only where no material responds.
    pub fn apply_to(&self, bound: Option<Look>, ignored: &mut Ignored) -> Look {
        let mut radiance = self.radiance.clone();
        let is_seen = bound.is_none() || self.sync_mode == SyncMode::NoMaterialResponse;
        let mut look = bound.unwrap_or_else(Look::of_display_primvars);
        if self.sync_mode == SyncMode::NoMaterialResponse {
            let material =
                Material { specular: 0.0, ..Material::dielectric(&look.material.name, Vec3::ZERO, 1.0) };
            look = Look { material, inputs: Vec::new() };
        }
        if self.sync_mode == SyncMode::GlowTintsLight
            && let Some(glow) = look.input(Input::Emission)
        {
            if glow.constant().is_some_and(|glow| glow.truncate() == Vec3::ZERO) {
                ignored.leave_out("the light of a mesh whose material must tint it, and does not glow");
            }
            radiance = glow.clone().multiply_add(radiance, Vec4::ZERO.into());
        }
        if is_seen {
            look.inputs.push((Input::SeenLight, radiance.clone()));
        }
        look.inputs.push((Input::Light, radiance));
        look
    }
}

/// A gprim's area at the first frame, in the stage's units.
fn area_in_stage(prim: &Prim, surface: &Surface, ignored: &mut Ignored) -> Result<f64, String> {
    for ancestor in prim.ancestors_and_self() {
        if ancestor.prototype().is_some() || ancestor.type_name() == "PointInstancer" {
            ignored.leave_out("the scale of each instance in a mesh light's `normalize`");
        }
    }
    let transform = PrimState::of_pseudo_root(DMat3::IDENTITY).transform_of(prim)?;
    let mut placed = Mesh::default();
    placed.append(&surface.mesh(ignored)?, transform.at(0.0).unwrap_or_default());
    Ok(placed.area())
}

//! Tessellation: subdivides an asset's control meshes, and bakes its materials' displacement into it.
//!
//! What comes out is an ordinary mesh with an ordinary binding, which every copy shares and any cage can hold.

mod accuracy;
mod control_mesh;
mod dicing;
mod displacement;
mod limit_surface;
mod masks;
mod morphs;
mod normals;
mod piece;
mod plan;
mod request;
mod skin;
mod strands;
mod survey;
mod topology;

pub use request::Request;

use crate::asset::displacement::{Displacer, mark_as_baked};
use crate::asset::{Asset, Control, MAX_KEYED_VERTICES, MAX_TRIANGLES, Material, Mesh, Rig};
use crate::error::ensure;
use crate::memory;
use crate::warnings::{Warning, Warnings};
use plan::{Baker, Plan, Subdivided};
use std::fmt;
use std::ops::RangeInclusive;
use survey::{Dicing, MeshSurvey};

/// About what a triangle takes on the host while it is being made, and what each key adds to that.
const BYTES_PER_TRIANGLE: usize = 200;
const BYTES_PER_KEYED_TRIANGLE: usize = 25;
/// Dual quaternions cost a warning once they stray by this share of the mesh's diagonal.
const NOTABLE_DUAL_ERROR: f64 = 1e-4;

/// Errors grow by this factor at a time until they fit a budget.
const EASING_STEP: f64 = 1.125;

/// The least factor on all errors at which their cost is within a budget. With errors large enough, nothing costs anything.
pub fn least_easing(budget: u64, cost_at: impl Fn(f64) -> f64) -> f64 {
    let mut factors =
        std::iter::successors(Some(1.0_f64), |factor| factor.is_finite().then(|| factor * EASING_STEP));
    factors.find(|&factor| cost_at(factor) <= budget as f64).unwrap_or(f64::INFINITY)
}

/// What tessellation has made of an asset.
#[derive(Clone, Debug, Default)]
pub struct Tessellation {
    /// How many triangles it had before.
    pub control_triangles: usize,
    /// The lowest and the highest level of its subdivision surfaces, if it has any.
    pub levels: Option<RangeInclusive<u8>>,
    /// Whether its displacement has been baked, if it has any.
    pub is_displaced: Option<bool>,
}

impl fmt::Display for Tessellation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let levels = self.levels.clone().map(|levels| match levels.into_inner() {
            (lowest, highest) if lowest == highest => format!("subdivided to level {lowest}"),
            (lowest, highest) => format!("subdivided to levels {lowest} to {highest}"),
        });
        let displacement =
            self.is_displaced.map(|is_baked| if is_baked { "displaced" } else { "displaced only as bump" });
        let phrases = Vec::from_iter(levels.as_deref().into_iter().chain(displacement));
        formatter.write_str(if phrases.is_empty() { "unchanged".into() } else { phrases.join(", ") }.as_str())
    }
}

impl Asset {
    /// Whether it has a surface to subdivide, or a displacement to bake.
    pub fn needs_tessellation(&self) -> bool {
        let mut surfaces = self.all_meshes().flat_map(|mesh| &mesh.control.surfaces);
        surfaces.any(|surface| surface.scheme.is_some()) || self.materials.iter().any(Material::displaces)
    }

    /// Whether it has a surface that nobody has asked to subdivide, and whose default scheme would change its shape.
    pub fn has_unasked_surface(&self) -> bool {
        self.all_meshes().any(|mesh| {
            let mut unasked = mesh.control.surfaces.iter().filter(|surface| surface.scheme.is_none());
            unasked.any(|surface| accuracy::is_curved_by_default(mesh, &self.rig, surface))
        })
    }

    /// Frees what only tessellation needs.
    pub fn forget_control(&mut self) {
        self.all_meshes_mut().for_each(|mesh| mesh.control = Control::default());
    }
}

/// What has been measured of an asset, from which it can be tessellated to any error down to some least one.
pub struct Survey {
    /// In the order of `Asset::all_meshes`.
    meshes: Vec<MeshSurvey>,
    /// What one triangle of each mesh counts for in a budget.
    triangle_costs: Vec<f64>,
    displacer: Option<Displacer>,
}

impl Survey {
    /// `shares_parts` says whether parts with one mesh will go on sharing it, as they do outside a cage.
    pub fn new(
        asset: &Asset,
        least_error: f64,
        shares_parts: bool,
        warnings: &Warnings,
    ) -> Result<Self, String> {
        let node_transforms = asset.rig.node_transforms(None, 0.0);
        let mut scales = vec![f64::MIN_POSITIVE; asset.meshes.len()];
        let mut triangle_costs = vec![0.0; asset.meshes.len()];
        for part in &asset.parts {
            let [mesh, node] = [part.mesh as usize, part.node as usize];
            let to_asset = crate::asset::bind_transform(node_transforms[node]).matrix3;
            scales[mesh] = (0..3).map(|axis| to_asset.col(axis).length()).fold(scales[mesh], f64::max);
            triangle_costs[mesh] = if shares_parts { 1.0 } else { triangle_costs[mesh] + 1.0 };
        }
        if let Some(mesh) = &asset.deforming {
            scales.push(1.0);
            triangle_costs.push(bytes_per_triangle(mesh) as f64 / BYTES_PER_TRIANGLE as f64);
        }

        let has_displacement = asset.materials.iter().any(Material::displaces);
        let displacer = has_displacement
            .then(|| Displacer::new(&asset.materials, &asset.images, warnings))
            .transpose()?;
        let mut meshes = Vec::new();
        for (mesh, scale) in asset.all_meshes().zip(scales) {
            let mut survey = MeshSurvey::new(mesh, &asset.rig, scale, least_error);
            displacer
                .iter()
                .try_for_each(|displacer| survey.add_relief(mesh, &asset.materials, displacer))?;
            meshes.push(survey);
        }
        Ok(Self { meshes, triangle_costs, displacer })
    }

    /// About how many triangles an error adds, in the meshes whose level is not fixed. Keys make one count for more.
    pub fn cost(&self, allowed: f64) -> f64 {
        let chosen =
            self.meshes.iter().zip(&self.triangle_costs).filter(|(mesh, _)| mesh.fixed_level.is_none());
        chosen.map(|(mesh, cost)| mesh.added_triangles(allowed) as f64 * cost).sum()
    }

    /// Tessellates the asset that it was made of, which warnings call by this name.
    pub fn tessellate(
        self,
        asset: &mut Asset,
        allowed: f64,
        name: &str,
        warnings: &Warnings,
    ) -> Result<Tessellation, String> {
        let dicings = Vec::from_iter(self.meshes.iter().map(|mesh| mesh.dicing(allowed)));
        let is_displaced = dicings.iter().flatten().map(|&dicing| dicing != Dicing::Bump).max();
        let tessellation = Tessellation {
            control_triangles: asset.triangles(),
            levels: self.levels(asset, allowed),
            is_displaced,
        };

        // A material is baked in all of its meshes or in none.
        let baker = self.displacer.as_ref().filter(|_| is_displaced == Some(true)).map(|displacer| Baker {
            displacer,
            displaces: asset.materials.iter().map(Material::displaces).collect(),
            first_primvar: displacer.first_primvar(asset),
        });
        let Asset { meshes, deforming, rig, materials, .. } = asset;
        for ((mesh, survey), dicing) in meshes.iter_mut().chain(deforming).zip(&self.meshes).zip(dicings) {
            check_size(mesh, survey.added_triangles(allowed))?;
            let surfaces = survey.surfaces.iter().map(|surface| Subdivided {
                control: &surface.control,
                triangles: surface.triangles.clone(),
                level: survey.level(surface, allowed),
            });
            let plan = Plan {
                surfaces: surfaces.filter(|surface| surface.level > 0).collect(),
                baking: baker.as_ref().zip(dicing),
            };
            if !plan.surfaces.is_empty() || plan.baking.is_some() {
                warn_of_dual_quaternions(mesh, rig, &plan.surfaces, name, warnings);
                *mesh = plan.tessellated(mesh, rig)?;
            }
        }
        if let Some(baker) = baker {
            materials.iter_mut().for_each(|material| mark_as_baked(material, baker.first_primvar));
        }
        asset.forget_control();
        Ok(tessellation)
    }

    fn levels(&self, asset: &Asset, allowed: f64) -> Option<RangeInclusive<u8>> {
        let surfaces = asset.all_meshes().flat_map(|mesh| &mesh.control.surfaces);
        let of_meshes = self
            .meshes
            .iter()
            .flat_map(|mesh| mesh.surfaces.iter().map(|surface| mesh.level(surface, allowed)));
        // Those that were left out of the survey stay at level 0.
        let mut levels = Vec::from_iter(of_meshes);
        levels.resize(surfaces.filter(|surface| surface.scheme.is_some()).count(), 0);
        Some(*levels.iter().min()?..=*levels.iter().max()?)
    }
}

fn bytes_per_triangle(mesh: &Mesh) -> usize {
    BYTES_PER_TRIANGLE + mesh.binding.key_count() * BYTES_PER_KEYED_TRIANGLE
}

/// Refuses a mesh that would grow too large, before any of it is made.
fn check_size(mesh: &Mesh, added_triangles: u64) -> Result<(), String> {
    let remedy = "lower `subdivide`, or `render.triangle_budget`";
    let triangles = added_triangles.saturating_add(mesh.triangles.len() as u64);
    ensure!(
        triangles <= MAX_TRIANGLES as u64,
        "it would be subdivided into {triangles} triangles, over the limit of {MAX_TRIANGLES}; {remedy}"
    );
    let key_count = mesh.binding.key_count();
    let vertices = mesh.positions.len() + added_triangles as usize / 2;
    ensure!(
        vertices.saturating_mul(key_count) <= MAX_KEYED_VERTICES,
        "subdivided, its {key_count} keys of {vertices} vertices are over the limit of {MAX_KEYED_VERTICES} positions; {remedy}"
    );
    memory::check(added_triangles as usize, "subdivided triangles", bytes_per_triangle(mesh))
}

fn warn_of_dual_quaternions(
    mesh: &Mesh,
    rig: &Rig,
    surfaces: &[Subdivided],
    name: &str,
    warnings: &Warnings,
) {
    if !mesh.binding.has_dual_quaternions() {
        return;
    }
    let poses = accuracy::sample_poses(rig);
    let errors =
        surfaces.iter().map(|surface| accuracy::dual_quaternion_error(mesh, surface.control, &poses));
    let error = errors.fold(0.0, f64::max) / mesh.extent().size().length();
    if error > NOTABLE_DUAL_ERROR {
        let what = format!(
            "dual quaternions under a subdivision surface, which strays from the limit surface of its posed control mesh \
             by about {error:.1e} of the diagonal"
        );
        warnings.give(&Warning::approximated(what).at_prim(name));
    }
}

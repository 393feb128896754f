//! Tells what one mesh needs for any error that it is allowed: a level for each surface, and a length for its displaced edges.

use super::accuracy::{LevelErrors, sample_poses};
use super::control_mesh::ControlMesh;
use crate::asset::displacement::{Displacer, Relief};
use crate::asset::{ControlSurface, MAX_SUBDIVISION_LEVEL, Material, Mesh, Rig};
use rayon::prelude::*;
use std::ops::Range;

/// No displaced edge need be shorter than this many times the allowed error. Finer detail shows as well in bump.
const SHORTEST_EDGE: f64 = 4.0;
/// Dicing leaves about this many triangles in a square whose side is the longest edge.
const TRIANGLES_IN_A_SQUARE: f64 = 7.0;
/// An edge that is within this factor of a length is not split for it.
const EDGE_SLACK: f64 = 1.25;

fn longest_edge(mesh: &Mesh, triangle: usize) -> f64 {
    let [a, b, c] = mesh.corners(triangle);
    a.distance(b).max(b.distance(c)).max(c.distance(a))
}

/// A surface that may be subdivided.
pub struct SurfaceSurvey {
    pub triangles: Range<usize>,
    pub control: ControlMesh,
    /// There are none if its level is fixed.
    errors: Option<LevelErrors>,
}

/// The displaced triangles of a mesh.
struct DisplacedSurvey {
    relief: Relief,
    /// The mean of their longest edges, by area, and the sum of those edges.
    usual_edge: f64,
    total_edge: f64,
    area: f64,
    count: u64,
    /// How many of them are in a surface that is subdivided.
    subdivided_count: u64,
}

/// How a mesh's displaced triangles are split.
#[derive(Clone, Copy, PartialEq)]
pub enum Dicing {
    /// They are not even moved, and their displacement is all bump.
    Bump,
    /// Each edge of those that are not subdivided is halved so many times.
    Halvings(u8),
    /// Until no edge is longer than this.
    LongestEdge(f64),
}

/// What has been measured of a mesh. Its errors are in the asset's units.
pub struct MeshSurvey {
    pub fixed_level: Option<u8>,
    pub surfaces: Vec<SurfaceSurvey>,
    displaced: Option<DisplacedSurvey>,
    /// The asset's units in one of the mesh's.
    scale: f64,
}

impl MeshSurvey {
    /// Measures no more than it must, if it will be asked for no less of an error than `least_error`.
    pub fn new(mesh: &Mesh, rig: &Rig, scale: f64, least_error: f64) -> Self {
        let fixed_level = mesh.control.level;
        let allowed = least_error / scale;
        let is_measured =
            fixed_level.is_none() && mesh.control.surfaces.iter().any(|surface| surface.scheme.is_some());
        let poses = if is_measured && !mesh.binding.is_empty() { sample_poses(rig) } else { vec![] };
        let survey = |surface: &ControlSurface| {
            let scheme = surface.scheme.filter(|_| fixed_level != Some(0))?;
            // The limit surface is never farther away than the longest edge is long.
            let size =
                surface.triangles.clone().map(|triangle| longest_edge(mesh, triangle)).fold(0.0, f64::max);
            if fixed_level.is_none() && size <= allowed {
                return None;
            }
            let control = ControlMesh::new(mesh, surface, scheme);
            let errors =
                fixed_level.is_none().then(|| LevelErrors::measure(mesh, &control, &poses, size, allowed));
            let is_needed = errors.as_ref().is_none_or(|errors| errors.level_for(allowed) > 0);
            (is_needed && control.triangles_at(1) > 0).then(|| SurfaceSurvey {
                triangles: surface.triangles.clone(),
                control,
                errors,
            })
        };
        let surfaces = mesh.control.surfaces.par_iter().filter_map(survey).collect();
        Self { fixed_level, surfaces, displaced: None, scale }
    }

    /// Measures its displacement too.
    pub fn add_relief(
        &mut self,
        mesh: &Mesh,
        materials: &[Material],
        displacer: &Displacer,
    ) -> Result<(), String> {
        let displaces = Vec::from_iter(materials.iter().map(Material::displaces));
        let is_displaced = |triangle: &usize| displaces[mesh.materials[*triangle] as usize];
        let [mut area, mut edge_by_area, mut total_edge] = [0.0; 3];
        let mut count = 0;
        for triangle in (0..mesh.triangles.len()).filter(is_displaced) {
            area += mesh.triangle_area(triangle);
            edge_by_area += mesh.triangle_area(triangle) * longest_edge(mesh, triangle);
            total_edge += longest_edge(mesh, triangle);
            count += 1;
        }
        if count > 0 {
            let subdivided = self.surfaces.iter().flat_map(|surface| surface.triangles.clone());
            self.displaced = Some(DisplacedSurvey {
                relief: if self.fixed_level.is_none() { displacer.relief(mesh)? } else { Relief::default() },
                usual_edge: edge_by_area / area.max(f64::MIN_POSITIVE),
                total_edge,
                area,
                count,
                subdivided_count: subdivided.filter(is_displaced).count() as u64,
            });
        }
        Ok(())
    }

    pub fn level(&self, surface: &SurfaceSurvey, allowed: f64) -> u8 {
        let chosen = surface.errors.as_ref().map(|errors| errors.level_for(allowed / self.scale));
        chosen.or(self.fixed_level).unwrap_or_default()
    }

    /// `None` if nothing in it is displaced.
    pub fn dicing(&self, allowed: f64) -> Option<Dicing> {
        let DisplacedSurvey { relief, usual_edge, .. } = self.displaced.as_ref()?;
        let allowed = allowed / self.scale;
        Some(match self.fixed_level {
            Some(0) => Dicing::Bump,
            Some(level) => Dicing::Halvings(level),
            None if f64::from(relief.reach) <= allowed => Dicing::Halvings(0),
            None => {
                // A coarse sample may miss a fine wave, so every later level must be good enough too.
                let last_too_coarse = relief.errors.iter().rposition(|&error| f64::from(error) > allowed);
                let halvings = match last_too_coarse {
                    None => return Some(Dicing::Halvings(0)),
                    Some(last) if last + 1 == relief.errors.len() => MAX_SUBDIVISION_LEVEL.into(),
                    Some(last) => last + 1,
                };
                let edge = EDGE_SLACK * usual_edge * 0.5_f64.powi(halvings as i32);
                Dicing::LongestEdge(edge.max(SHORTEST_EDGE * allowed))
            }
        })
    }

    /// About how many triangles it gains.
    pub fn added_triangles(&self, allowed: f64) -> u64 {
        let of_surface = |surface: &SurfaceSurvey| match self.level(surface, allowed) {
            0 => 0,
            level => surface.control.triangles_at(level).saturating_sub(surface.triangles.len() as u64),
        };
        let by_subdividing: u64 = self.surfaces.iter().map(of_surface).sum();
        let Some((displaced, dicing)) = self.displaced.as_ref().zip(self.dicing(allowed)) else {
            return by_subdividing;
        };
        let by_dicing = match dicing {
            Dicing::Bump => 0,
            Dicing::Halvings(count) => {
                (displaced.count - displaced.subdivided_count) * ((1 << (2 * count)) - 1)
            }
            Dicing::LongestEdge(edge) => {
                let of_area = TRIANGLES_IN_A_SQUARE * displaced.area / (edge * edge);
                (of_area.max(displaced.total_edge / edge) as u64).saturating_sub(displaced.count)
            }
        };
        // Dicing splits only what subdividing has left too large.
        let is_all_subdivided = displaced.subdivided_count == displaced.count;
        if is_all_subdivided {
            by_subdividing.max(by_dicing)
        } else {
            by_subdividing.saturating_add(by_dicing)
        }
    }
}

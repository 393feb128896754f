//! Tessellates one mesh, once its levels have been chosen: subdivides it, dices and displaces it, and moves its strands along.

use super::control_mesh::ControlMesh;
use super::piece::{Piece, select_curves};
use super::strands::Reshaping;
use super::survey::Dicing;
use super::{dicing, displacement, limit_surface};
use crate::asset::displacement::Displacer;
use crate::asset::{Mesh, Rig};
use glam::Vec3;
use rayon::prelude::*;
use std::ops::Range;

/// Far from the origin, rounding may leave an edge as long as it was, so no edge is halved more often than this.
const MOST_HALVINGS: u32 = f32::MANTISSA_DIGITS;

/// One of a mesh's surfaces, with a level that is not the first.
pub struct Subdivided<'a> {
    pub control: &'a ControlMesh,
    pub triangles: Range<usize>,
    pub level: u8,
}

/// What bakes an asset's displacement into its meshes.
pub struct Baker<'a> {
    pub displacer: &'a Displacer,
    /// For each material, whether it has any.
    pub displaces: Vec<bool>,
    /// The first of the primvars that keep the surface as it was, for the bump that is left.
    pub first_primvar: u32,
}

/// What is to be done to a mesh.
pub struct Plan<'a> {
    pub surfaces: Vec<Subdivided<'a>>,
    pub baking: Option<(&'a Baker<'a>, Dicing)>,
}

impl Plan<'_> {
    pub fn tessellated(&self, mesh: &Mesh, rig: &Rig) -> Result<Mesh, String> {
        let mut is_subdivided = vec![false; mesh.triangles.len()];
        self.surfaces.iter().for_each(|surface| is_subdivided[surface.triangles.clone()].fill(true));
        let is_displaced = |triangle: usize| {
            self.baking.is_some_and(|(baker, _)| baker.displaces[mesh.materials[triangle] as usize])
        };

        let subdivide =
            |surface: &Subdivided| limit_surface::subdivide(mesh, rig, surface.control, surface.level);
        let mut pieces: Vec<Piece> = self.surfaces.par_iter().map(subdivide).collect();
        let others = (0..mesh.triangles.len() as u32).filter(|&triangle| !is_subdivided[triangle as usize]);
        pieces.push(Piece::unchanged(mesh, others.collect()));
        let mut piece = Piece::join(pieces);

        let mut smooth_positions = None;
        if let Some((baker, dicing)) = self.baking {
            // A fixed level has split the subdivided triangles already.
            let is_fixed = matches!(dicing, Dicing::Halvings(_));
            let is_diced =
                |source: u32| is_displaced(source as usize) && !(is_fixed && is_subdivided[source as usize]);
            smooth_positions = Some(baker.bake(&mut piece, rig, dicing, is_diced)?);
        }

        let mut curves = mesh.has_curves().then(|| select_curves(mesh));
        if let Some(curves) = &mut curves {
            let reshaping = Reshaping {
                original: mesh,
                piece: &piece,
                smooth_positions: smooth_positions.as_ref().unwrap_or(&piece.mesh.positions),
                is_subdivided: !self.surfaces.is_empty(),
            };
            reshaping.carry_strands(curves, |triangle| is_subdivided[triangle] || is_displaced(triangle));
        }
        let tessellated = piece.in_place_of(mesh, curves);
        tessellated.check_geometry()?;
        Ok(tessellated)
    }
}

impl Baker<'_> {
    /// Dices the triangles whose sources are chosen, and displaces all. Returns where the vertices were before that.
    fn bake(
        &self,
        piece: &mut Piece,
        rig: &Rig,
        dicing: Dicing,
        is_diced: impl Fn(u32) -> bool,
    ) -> Result<Vec<Vec3>, String> {
        let displaces = |material: u32| self.displaces[material as usize];
        dicing::give_normals(&mut piece.mesh, displaces);
        let mut points = dicing::weld(&piece.mesh);
        let (halvings, longest_edge) = match dicing {
            Dicing::Bump => (0, 0.0),
            Dicing::Halvings(count) => (count.into(), 0.0),
            Dicing::LongestEdge(length) => (MOST_HALVINGS, length as f32),
        };
        for _ in 0..halvings {
            if !dicing::halve_edges(piece, &mut points, longest_edge, &is_diced) {
                break;
            }
        }

        let smooth_positions = piece.mesh.positions.clone();
        let offsets = self.displacer.offsets(&piece.mesh)?;
        displacement::displace(&mut piece.mesh, rig, &points, &offsets.vectors, displaces);
        offsets.record(&mut piece.mesh, self.first_primvar);
        Ok(smooth_positions)
    }
}

//! What a shot or a command asks of an asset's subdivision, over what its file says.

use crate::asset::{Asset, ControlFaces, ControlSurface, Mesh, Scheme};
use std::ops::Range;

/// A request to subdivide. It includes the meshes whose scheme is only their format's default.
#[derive(Clone, Copy, Default)]
pub struct Request {
    /// With none, a level is chosen to suit the shot.
    pub level: Option<u8>,
    /// The scheme of all faces, whatever their file says.
    pub scheme: Option<Scheme>,
    /// Whether plain polygons are smoothed, if the asset has no others.
    pub smooths_polygons: bool,
}

/// The faces of triangles that have none on record. They are quads if each pair is a fan, as the built-in assets' are.
fn recovered_surface(mesh: &Mesh, triangles: Range<usize>) -> ControlSurface {
    let (pairs, left_over) = mesh.triangles[triangles.clone()].as_chunks::<2>();
    let materials = mesh.materials[triangles.clone()].as_chunks::<2>().0;
    let are_quads = left_over.is_empty()
        && pairs.iter().all(|[first, second]| [first[0], first[2]] == second[..2])
        && materials.iter().all(|[first, second]| first == second);
    let mut faces = ControlFaces::default();
    if are_quads {
        faces.sizes = vec![4; pairs.len()];
        faces.corners = pairs.iter().flat_map(|&[[a, b, c], [_, _, d]]| [a, b, c, d]).collect();
    }
    ControlSurface { faces: faces.into(), first_vertex: 0, triangles, is_mirrored: false, scheme: None }
}

/// Gives a surface to each run of triangles that is in none.
fn cover_all_triangles(mesh: &mut Mesh) {
    let mut surfaces = Vec::new();
    let mut covered = 0;
    for surface in std::mem::take(&mut mesh.control.surfaces).into_iter().map(Some).chain([None]) {
        let start = surface.as_ref().map_or(mesh.triangles.len(), |surface| surface.triangles.start);
        if covered < start {
            surfaces.push(recovered_surface(mesh, covered..start));
        }
        covered = surface.as_ref().map_or(start, |surface| surface.triangles.end);
        surfaces.extend(surface);
    }
    mesh.control.surfaces = surfaces;
}

impl Request {
    pub fn apply(self, asset: &mut Asset) {
        if asset.splats().is_some() {
            return;
        }
        let mut surfaces = asset.all_meshes().flat_map(|mesh| &mesh.control.surfaces);
        let has_only_polygons = surfaces.all(|surface| surface.faces.rules.is_none());
        drop(surfaces);
        let takes_polygons = self.scheme.is_some() || self.smooths_polygons && has_only_polygons;

        for mesh in asset.all_meshes_mut() {
            if takes_polygons {
                cover_all_triangles(mesh);
            }
            mesh.control.level = self.level.or(mesh.control.level);
            for surface in &mut mesh.control.surfaces {
                let of_file = surface.faces.rules.as_ref().map(|rules| rules.scheme);
                let of_faces =
                    if surface.faces.sizes.is_empty() { Scheme::Loop } else { Scheme::CatmullClark };
                surface.scheme =
                    self.scheme.or(surface.scheme).or(of_file).or(takes_polygons.then_some(of_faces));
            }
        }
    }
}

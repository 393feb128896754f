//! Faces of any size, and how they are split into triangles.

use super::Ignored;
use crate::asset::Mesh;
use glam::{DVec2, DVec3, Vec3};

#[derive(Default)]
pub struct Polygons {
    /// It has no triangles.
    pub vertices: Mesh,
    /// Face after face.
    pub corners: Vec<u32>,
    /// Each one's count of corners, and its material.
    pub faces: Vec<(u32, u32)>,
}

impl Polygons {
    pub fn triangulated(self, ignored: &mut Ignored) -> Result<Mesh, String> {
        let (mut mesh, mut rest) = (self.vertices, &self.corners[..]);
        for (corners, material) in self.faces {
            let polygon = rest.split_off(..corners as usize).ok_or("a face is cut off")?;
            if corners < 3 {
                ignored.insert("points and lines".into());
            }
            triangulate(polygon, &mesh.positions, &mut mesh.triangles)?;
            mesh.materials.resize(mesh.triangles.len(), material);
        }
        Ok(mesh)
    }
}

/// A convex polygon becomes a fan, and a concave one has its ears clipped. The winding is kept.
fn triangulate(polygon: &[u32], positions: &[Vec3], triangles: &mut Vec<[u32; 3]>) -> Result<(), String> {
    if let &[a, b, c] = polygon {
        triangles.push([a, b, c]);
        return Ok(());
    }
    let point = |i: usize| (positions[polygon[i] as usize] - positions[polygon[0] as usize]).as_dvec3();
    let fan = (2..polygon.len()).map(|i| [0, i - 1, i]);
    let facing = |[a, b, c]: [usize; 3]| (point(b) - point(a)).cross(point(c) - point(a));
    let normal = fan.clone().map(facing).sum::<DVec3>().normalize_or(DVec3::Z);
    if !fan.clone().any(|triangle| facing(triangle).dot(normal) < 0.0) {
        triangles.extend(fan.map(|triangle| triangle.map(|i| polygon[i])));
        return Ok(());
    }
    let (u, v) = normal.any_orthonormal_pair();
    let flat: Vec<f64> =
        (0..polygon.len()).flat_map(|i| DVec2::new(point(i).dot(u), point(i).dot(v)).to_array()).collect();
    let ears = earcutr::earcut(&flat, &[], 2).map_err(|_| "a face cannot be split into triangles")?;
    let ears = ears.as_chunks::<3>().0;
    if ears.len() != fan.len() {
        // A warped face can cross itself when flattened, and a missing ear would open the mesh.
        triangles.extend(fan.map(|triangle| triangle.map(|i| polygon[i])));
        return Ok(());
    }
    let backwards = ears.iter().map(|&ear| facing(ear).dot(normal)).sum::<f64>() < 0.0;
    triangles.extend(
        ears.iter().map(|&[a, b, c]| if backwards { [a, c, b] } else { [a, b, c] }.map(|i| polygon[i])),
    );
    Ok(())
}

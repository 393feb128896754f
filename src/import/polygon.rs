//! Faces of any size over a mesh's vertices, and how they are split into triangles.

use super::Ignored;
use super::surface::HOLE;
use crate::asset::{Control, ControlFaces, Mesh, Rules, Scheme};
use glam::{DVec3, Vec3};

/// One of the faces of `Polygons`.
pub struct Face {
    /// Its count of corners.
    pub size: u32,
    pub material: u32,
}

/// A mesh whose faces are not triangulated yet.
#[derive(Default)]
pub struct Polygons {
    /// The vertices' attributes, in a mesh that has no triangles.
    pub vertices: Mesh,
    /// The vertex at each corner, face after face.
    pub corners: Vec<u32>,
    pub faces: Vec<Face>,
    /// If it is a subdivision surface: its rules, and the point of each vertex.
    pub subdivision: Option<(Rules, Vec<u32>)>,
    /// As in `Surface::left_out`.
    pub left_out: Vec<&'static str>,
}

impl Polygons {
    pub fn triangulated(self, ignored: &mut Ignored) -> Result<Mesh, String> {
        self.left_out.iter().for_each(|what| ignored.leave_out(what));
        let mut mesh = self.vertices;
        let mut remaining_corners = &self.corners[..];
        for face in &self.faces {
            let polygon = remaining_corners.split_off(..face.size as usize).ok_or("a face is cut off")?;
            if face.material == HOLE {
                continue;
            }
            if face.size < 3 {
                ignored.leave_out("points and lines");
            }
            triangulate(polygon, &mesh.positions, &mut mesh.triangles)?;
            mesh.materials.resize(mesh.triangles.len(), face.material);
        }

        // Plain triangles need no record of their faces.
        let has_polygons = self.faces.iter().any(|face| face.size != 3);
        let (rules, points) = self.subdivision.unzip();
        if has_polygons && rules.as_ref().is_some_and(|rules| rules.scheme == Scheme::Loop) {
            ignored.approximate(
                "Loop subdivision of faces that are not triangles, which are triangulated first",
            );
        }
        if !mesh.triangles.is_empty() && (has_polygons || rules.is_some()) {
            let holes = (0..).zip(&self.faces).filter(|(_, face)| face.material == HOLE);
            let faces = ControlFaces {
                sizes: self.faces.iter().map(|face| face.size).collect(),
                corners: self.corners,
                holes: holes.map(|(index, _)| index).collect(),
                points: points.unwrap_or_default(),
                rules,
            };
            mesh.control = Control::of_faces(faces, mesh.triangles.len());
        }
        Ok(mesh)
    }
}

/// Appends a polygon's triangles, with its winding. A convex one becomes a fan, and a concave one has its ears
/// clipped.
fn triangulate(polygon: &[u32], positions: &[Vec3], triangles: &mut Vec<[u32; 3]>) -> Result<(), String> {
    if let &[a, b, c] = polygon {
        triangles.push([a, b, c]);
        return Ok(());
    }

    // From here on, a triangle is three of the polygon's corners.
    let vertices_of = |triangle: [usize; 3]| triangle.map(|corner| polygon[corner]);
    let position = |corner: usize| positions[polygon[corner] as usize];
    let offset = |corner: usize| (position(corner) - position(0)).as_dvec3();
    let area_normal = |[a, b, c]: [usize; 3]| (offset(b) - offset(a)).cross(offset(c) - offset(a));

    // A fan will do if none of its triangles faces away from the polygon's normal.
    let fan = (2..polygon.len()).map(|corner| [0, corner - 1, corner]);
    let normal = fan.clone().map(area_normal).sum::<DVec3>().normalize_or(DVec3::Z);
    let fan_folds_over = fan.clone().any(|triangle| area_normal(triangle).dot(normal) < 0.0);
    if !fan_folds_over {
        triangles.extend(fan.map(vertices_of));
        return Ok(());
    }

    // Ears are clipped in the polygon's plane.
    let (u, v) = normal.any_orthonormal_pair();
    let project = |corner| [offset(corner).dot(u), offset(corner).dot(v)];
    let projected: Vec<f64> = (0..polygon.len()).flat_map(project).collect();
    let ears = earcutr::earcut(&projected, &[], 2).map_err(|_| "a face cannot be split into triangles")?;
    let (ears, _) = ears.as_chunks::<3>();
    if ears.len() != fan.len() {
        // A warped face can cross itself when it is projected, and a missing ear would open the mesh.
        triangles.extend(fan.map(vertices_of));
        return Ok(());
    }

    let signed_area: f64 = ears.iter().map(|&ear| area_normal(ear).dot(normal)).sum();
    let rewound = |&[a, b, c]: &[usize; 3]| if signed_area < 0.0 { [a, c, b] } else { [a, b, c] };
    triangles.extend(ears.iter().map(rewound).map(vertices_of));
    Ok(())
}

//! Draws the outer edges of cages, as the device has posed them, over a picture of their copies.

use super::inspection::Survey;
use crate::compile::CompiledScene;
use crate::cook::Cage;
use crate::error::Result;
use crate::prepare::Arrangement;
use crate::renderer::Worker;
use glam::{DVec2, DVec3, Vec3};
use image::{Rgb, RgbImage};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;

pub const COLOR: [u8; 3] = [235; 3];
/// More cages than this would blot out a forest.
const MOST_CAGES: usize = 3;
/// An edge shows if it is no farther than this many times the surface in its pixel.
const DEPTH_SLACK: f64 = 1.002;

/// A face of a tet: its corners, and then the tet's fourth.
type Face = ([u32; 3], u32);

/// The faces that only one tet has.
fn outer_faces(cage: &Cage) -> Vec<Face> {
    let mut faces = FxHashMap::default();
    for &[a, b, c, d] in &cage.tets {
        // A tet's corners rise, so two tets give a face that they share in the same order.
        for (face, fourth) in [([b, c, d], a), ([a, c, d], b), ([a, b, d], c), ([a, b, c], d)] {
            if faces.remove(&face).is_none() {
                faces.insert(face, fourth);
            }
        }
    }
    faces.into_iter().collect()
}

impl Survey {
    /// Where an offset from the camera lands on the grid.
    fn project(&self, offset: DVec3) -> Option<DVec2> {
        let scale = f64::from(self.grid.height) / f64::from(self.view.size.height);
        self.view.project(offset).map(|pixel| pixel * scale)
    }

    /// How many cells of the grid an edge spans, if both its ends are ahead.
    fn span(&self, [from, to]: [DVec3; 2]) -> Option<f64> {
        Some(self.project(from)?.distance(self.project(to)?))
    }

    /// The cell in which a point shows, unless it is hidden.
    fn cell_showing(&self, offset: DVec3) -> Option<[u32; 2]> {
        let place = self.project(offset).filter(|place| place.min_element() >= 0.0)?;
        let [x, y] = place.as_uvec2().to_array();
        let surface = (x < self.grid.width && y < self.grid.height)
            .then(|| self.surfaces[y as usize * self.grid.width as usize + x as usize])?;
        let is_before =
            |surface: Vec3| self.view.depth(offset) <= self.view.depth(surface.into()) * DEPTH_SLACK;
        surface.is_none_or(|surface| is_before(surface.offset)).then_some([x, y])
    }

    /// The cells that one posed cage's edges show in.
    fn cells_of_cage(&self, faces: &[Face], vertices: &[Vec3]) -> Vec<[u32; 2]> {
        let vertex = |index: u32| vertices[index as usize].as_dvec3();
        let faces_camera = |&&(corners, fourth): &&Face| {
            let [a, b, c] = corners.map(vertex);
            let normal = (b - a).cross(c - a);
            let ray = self.view.project(a).and_then(|pixel| self.view.ray(pixel));
            ray.is_some_and(|(_, direction)| normal.dot(direction) * normal.dot(vertex(fourth) - a) > 0.0)
        };
        let edges: FxHashSet<[u32; 2]> =
            faces.iter().filter(faces_camera).flat_map(|&([a, b, c], _)| [[a, b], [b, c], [a, c]]).collect();
        let ends = edges.into_iter().map(|edge| edge.map(vertex));
        let spans = ends.filter_map(|ends| Some((ends, self.span(ends)?)));
        let longest = f64::from(self.grid.width + self.grid.height);
        let points = spans.flat_map(|([from, to], span)| {
            let steps = span.clamp(1.0, longest).ceil();
            (0..=steps as u32).map(move |step| from.lerp(to, f64::from(step) / steps))
        });
        points.filter_map(|point| self.cell_showing(point)).collect()
    }
}

/// The numbers, among the deforming copies, of those whose cages are drawn.
fn outlined(survey: &Survey, compiled: &CompiledScene, picked: Option<u32>) -> Vec<usize> {
    let Arrangement { deforming, shapes, .. } = compiled.arrangement();
    let mut caged = Vec::from_iter(
        (0..deforming.len()).filter(|&copy| shapes[deforming[copy].shape as usize].cage.is_some()),
    );
    if let Some(&picked) = caged.iter().find(|&&copy| Some(deforming[copy].copy) == picked) {
        return vec![picked];
    }
    let mut pixels = vec![0_u32; deforming.len()];
    for surface in
        survey.surfaces.iter().flatten().filter(|surface| (surface.copy as usize) < deforming.len())
    {
        pixels[surface.copy as usize] += 1;
    }
    caged.retain(|&copy| pixels[copy] > 0);
    caged.sort_by_key(|&copy| Reverse(pixels[copy]));
    caged.truncate(MOST_CAGES);
    caged
}

/// Draws the cage of the copy with this index in the scene, if it has one, or else those of the largest copies in view.
/// The worker must be posed as it was for the survey.
pub fn draw(
    picture: &mut RgbImage,
    survey: &Survey,
    (worker, compiled): (&Worker, &CompiledScene),
    picked: Option<u32>,
) -> Result<()> {
    let vertices = worker.backend.posed_vertices()?;
    for copy in outlined(survey, compiled, picked) {
        let record = &worker.tables().copies.deforming[copy];
        let cage = compiled.arrangement().shapes[record.shape as usize].cage.as_ref().expect("it is caged");
        for [x, y] in survey.cells_of_cage(&outer_faces(cage), &vertices[record.first_vertex as usize..]) {
            picture.put_pixel(x, y, Rgb(COLOR));
        }
    }
    Ok(())
}

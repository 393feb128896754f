//! Guides: the strands that stand for a groom while its cage is fitted, as strips of thin triangles.

use crate::asset::{Binding, CurveSegment, JointTerm, Mesh};
use crate::cook::spread;
use glam::{DQuat, DVec3, I64Vec3};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// About the most triangles that the guides of one fit have, and that a later fit adds.
const GUIDE_TRIANGLES: usize = 24_000;
/// The straight steps that follow a cubic segment, and a line.
const STEPS_PER_CUBIC: usize = 3;
const STEPS_PER_LINE: usize = 1;
/// A guide's width, as a share of the mesh's diagonal.
const GUIDE_WIDTH: f64 = 1e-3;
/// The cells along the diagonal of the finest grid that guides are spread over, and the factor to the next.
const FINEST_SPREAD: f64 = 256.0;
const SPREAD_COARSENING: f64 = 1.3;

/// A mesh that is put together from another's points, with their motion and nothing else.
struct Rebuilt<'a> {
    source: &'a Mesh,
    mesh: Mesh,
    /// Each vertex's position in every key.
    paths: Vec<Vec<DVec3>>,
}

impl<'a> Rebuilt<'a> {
    /// The source's triangles, in their order, with only the vertices that those use.
    fn surface(source: &'a Mesh) -> Self {
        let mut rebuilt = Self { source, mesh: Mesh::default(), paths: Vec::new() };
        let mut numbers = vec![None; source.positions.len()];
        for triangle in &source.triangles {
            let corners = triangle.map(|vertex| {
                *numbers[vertex as usize].get_or_insert_with(|| rebuilt.add_vertex(vertex as usize))
            });
            rebuilt.mesh.triangles.push(corners);
        }
        rebuilt
    }

    fn keys(&self) -> impl Iterator<Item = &'a [glam::Vec3]> + use<'a> {
        let binding = &self.source.binding;
        (0..binding.key_count()).map(|key| binding.key(key))
    }

    fn add_vertex(&mut self, vertex: usize) -> u32 {
        let binding = &self.source.binding;
        if binding.has_joints() {
            self.mesh.binding.push_blended(binding.terms(vertex), binding.dual_blend(vertex));
        }
        let path = self.keys().map(|key| key[vertex].as_dvec3()).collect();
        self.add_point(self.source.positions[vertex].as_dvec3(), path)
    }

    fn add_point(&mut self, position: DVec3, path: Vec<DVec3>) -> u32 {
        self.mesh.positions.push(position.as_vec3());
        self.paths.push(path);
        self.mesh.positions.len() as u32 - 1
    }

    /// The skin at a point of a segment: those of its control vertices, mixed.
    fn terms_on(&self, segment: &CurveSegment, u: f64) -> Vec<JointTerm> {
        let share_of = |vertex| segment.weight_of(vertex, u).max(0.0) as f32;
        let total: f32 = segment.vertices().map(share_of).sum();
        let mut terms: Vec<JointTerm> = Vec::new();
        for vertex in segment.vertices() {
            let share = share_of(vertex) / total;
            for JointTerm { joint, weight, offset, .. } in
                self.source.binding.terms(vertex).filter(|_| share > 0.0)
            {
                let index = terms.iter().position(|term| term.joint == joint).unwrap_or_else(|| {
                    terms.push(JointTerm::plain(joint, 0.0));
                    terms.len() - 1
                });
                terms[index].weight += weight * share;
                terms[index].offset += offset * share;
            }
        }
        terms
    }

    /// Adds a vertex that lies this far from a point of a segment. Keys turn that offset as they turn the curve.
    fn add_beside(&mut self, segment: &CurveSegment, u: f64, offset: DVec3) -> u32 {
        let binding = &self.source.binding;
        if binding.has_joints() {
            let blend = binding.dual_blend(segment.first_vertex as usize);
            self.mesh.binding.push_blended(self.terms_on(segment, u), blend);
        }
        let at_rest = segment.centre_line(&self.source.positions);
        let heading = at_rest.derivative(u).try_normalize();
        let in_key = |key| {
            let line = segment.centre_line(key);
            let headings = heading.zip(line.derivative(u).try_normalize());
            line.at(u)
                + headings.map_or(DQuat::IDENTITY, |(from, to)| DQuat::from_rotation_arc(from, to)) * offset
        };
        let path = self.keys().map(in_key).collect();
        self.add_point(at_rest.at(u) + offset, path)
    }

    /// Adds a triangle for each step along a strand. Each touches the next, so they stay in one piece.
    fn add_guide(&mut self, strand: &[CurveSegment], width: f64) {
        let mut start = self.add_beside(&strand[0], 0.0, DVec3::ZERO);
        for segment in strand {
            let line = segment.centre_line(&self.source.positions);
            let steps = steps_of(segment);
            for step in 0..steps {
                let [from, to] = [step, step + 1].map(|step| step as f64 / steps as f64);
                let chord = (line.at(to) - line.at(from)).try_normalize();
                let (side, other_side) = chord.unwrap_or(DVec3::Y).any_orthonormal_pair();
                let beside = self.add_beside(segment, from.midpoint(to), side * width);
                let end = self.add_beside(
                    segment,
                    to,
                    if chord.is_some() { DVec3::ZERO } else { other_side * width },
                );
                self.mesh.triangles.push([start, beside, end]);
                start = end;
            }
        }
    }

    fn finish(self) -> Mesh {
        let Self { source, mut mesh, paths } = self;
        if source.binding.has_keys() {
            let in_key = |key: usize| paths.iter().map(move |path| path[key].as_vec3());
            let keys = (0..source.binding.key_count()).flat_map(in_key).collect();
            mesh.binding = Binding { spans: source.binding.spans.clone(), keys, ..Binding::default() };
        }
        mesh.materials = vec![0; mesh.triangles.len()];
        mesh
    }
}

fn steps_of(segment: &CurveSegment) -> usize {
    if segment.vertices().len() > 2 { STEPS_PER_CUBIC } else { STEPS_PER_LINE }
}

/// A mesh's triangles with their motion, and without its curves.
pub fn surface_of(mesh: &Mesh) -> Mesh {
    Rebuilt::surface(mesh).finish()
}

/// Some of a mesh's strands.
pub struct Guides<'a> {
    mesh: &'a Mesh,
    strands: Vec<&'a [CurveSegment]>,
    /// The chosen ones, by their places in `strands`.
    chosen: BTreeSet<usize>,
    /// How many strands have about `GUIDE_TRIANGLES`.
    most: usize,
    diagonal: f64,
}

impl<'a> Guides<'a> {
    /// All the strands if they are few. Otherwise one for each place where any starts or ends.
    pub fn spread_over(mesh: &'a Mesh) -> Self {
        let strands = Vec::from_iter(mesh.strands());
        let triangles: usize = mesh.segments.iter().map(steps_of).sum();
        let most = (GUIDE_TRIANGLES * strands.len()).div_ceil(triangles);
        let diagonal = mesh.extent().size().length();
        let mut guides = Self { mesh, strands, chosen: BTreeSet::new(), most, diagonal };
        if guides.strands.len() <= most {
            guides.chosen.extend(0..guides.strands.len());
            return guides;
        }

        let ends_of = |strand: &&[CurveSegment]| {
            let line = |segment: &CurveSegment| segment.centre_line(&mesh.positions);
            [line(&strand[0]).0[0], line(&strand[strand.len() - 1]).0[3]]
        };
        let ends = Vec::from_iter(guides.strands.iter().map(ends_of));
        let cell_sizes =
            std::iter::successors(Some(diagonal / FINEST_SPREAD), |size| Some(size * SPREAD_COARSENING));
        let mut choices = cell_sizes.filter_map(|size| first_in_each_cell(&ends, size, most.max(16)));
        guides.chosen.extend(choices.next().expect("a few cells hold all"));
        guides
    }

    /// Adds some of these strands, which are given by their places among all.
    pub fn add(&mut self, strands: Vec<usize>) {
        self.chosen.extend(spread(&strands, self.most));
    }

    /// The mesh's own triangles, and after them those of the guides.
    pub fn as_triangles(&self) -> Mesh {
        let mut rebuilt = Rebuilt::surface(self.mesh);
        for &strand in &self.chosen {
            rebuilt.add_guide(self.strands[strand], GUIDE_WIDTH * self.diagonal);
        }
        rebuilt.finish()
    }
}

/// The strands that are the first to have an end in some cell, unless they are more than `most`.
fn first_in_each_cell(ends: &[[DVec3; 2]], cell_size: f64, most: usize) -> Option<Vec<usize>> {
    let mut cells: FxHashSet<I64Vec3> = FxHashSet::default();
    let mut chosen = Vec::new();
    for (strand, ends) in ends.iter().enumerate() {
        let are_new = ends.map(|end| cells.insert((end / cell_size).floor().as_i64vec3()));
        if are_new.contains(&true) {
            chosen.push(strand);
        }
        if chosen.len() > most {
            return None;
        }
    }
    Some(chosen)
}

//! Polygons as modelling programs hold them: shared points, and attributes on the faces' corners.

use super::Ignored;
use super::polygon::Polygons;
use crate::asset::{MAX_TRIANGLES, Mesh};
use crate::error::ensure;
use glam::{DVec3, Vec2, Vec3, Vec4};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The material of a face that is not drawn.
pub const HOLE: u32 = u32::MAX;

/// What an attribute has one value for.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Whole,
    Face,
    Point,
    Corner,
}

#[derive(Clone, Default)]
pub struct Surface {
    pub points: Vec<Vec3>,
    /// Each face's count of corners.
    pub sizes: Vec<u32>,
    /// Points, face after face.
    pub corners: Vec<u32>,
    /// Empty, or one for each face.
    pub materials: Vec<u32>,
    /// Each of these three is empty, or beside `corners`. A zero normal is a flat face's.
    pub normals: Vec<Vec3>,
    /// From the image's bottom left.
    pub uvs: Vec<Vec2>,
    /// Linear.
    pub colors: Vec<Vec4>,
    pub clockwise: bool,
}

/// The values that `indices` pick.
pub fn picked<T: Copy>(values: &[T], indices: &[u32]) -> Result<Vec<T>, String> {
    let pick = |&index: &u32| values.get(index as usize).copied().ok_or(index);
    let picks: Result<Vec<T>, u32> = indices.iter().map(pick).collect();
    picks.map_err(|index| format!("it uses value {}, but there are {}", index as i32, values.len()))
}

impl Surface {
    /// The methods below need this to hold.
    pub fn check(&self) -> Result<(), String> {
        let (points, corners) = (self.points.len(), self.corners.len());
        let needed: u64 = self.sizes.iter().copied().map(u64::from).sum();
        ensure!(needed == corners as u64, "its faces need {needed} corners, and it has {corners}");
        ensure!(
            points.max(corners / 3) <= MAX_TRIANGLES,
            "it has over {MAX_TRIANGLES} triangles or vertices"
        );
        match self.corners.iter().find(|&&point| point as usize >= points) {
            Some(&point) => Err(format!("a face uses vertex {}, but there are {points}", point as i32)),
            None => Ok(()),
        }
    }

    fn faces(&self) -> impl Iterator<Item = Range<usize>> {
        self.sizes.iter().scan(0, |end, &size| {
            *end += size as usize;
            Some(*end - size as usize..*end)
        })
    }

    /// One value for each corner.
    pub fn on_corners<T: Copy>(&self, values: &[T], scope: Scope) -> Result<Vec<T>, String> {
        let needed = match scope {
            Scope::Whole => 1,
            Scope::Face => self.sizes.len(),
            Scope::Point => self.points.len(),
            Scope::Corner => self.corners.len(),
        };
        ensure!(values.len() >= needed, "it has {} values where {needed} are needed", values.len());
        Ok(match scope {
            Scope::Whole => vec![values[0]; self.corners.len()],
            Scope::Face => {
                self.faces().zip(values).flat_map(|(face, &value)| face.map(move |_| value)).collect()
            }
            Scope::Point => picked(values, &self.corners)?,
            Scope::Corner => values[..needed].to_vec(),
        })
    }

    /// A corner that has no normal gets the mean of its group's faces around it. Group zero stays flat.
    pub fn smooth(&mut self, group: impl Fn(usize) -> u32) {
        let mut sums = FxHashMap::<(u32, u32), DVec3>::default();
        let smooth = || self.faces().zip((0..).map(&group)).filter(|face| face.1 != 0);
        for (face, group) in smooth() {
            let corners = &self.corners[face];
            let point = |i: usize| self.points[corners[i] as usize].as_dvec3();
            let area: DVec3 =
                (2..corners.len()).map(|i| (point(i - 1) - point(0)).cross(point(i) - point(0))).sum();
            corners.iter().for_each(|&corner| *sums.entry((corner, group)).or_default() += area);
        }
        if sums.is_empty() {
            return;
        }
        let (mut normals, sign) = (self.normals.clone(), if self.clockwise { -1.0 } else { 1.0 });
        normals.resize(self.corners.len(), Vec3::ZERO);
        for (corner, group) in smooth().flat_map(|(face, group)| face.map(move |corner| (corner, group))) {
            if normals[corner] == Vec3::ZERO {
                normals[corner] = (sums[&(self.corners[corner], group)] * sign).normalize_or_zero().as_vec3();
            }
        }
        self.normals = normals;
    }

    pub fn mesh(&self, ignored: &mut Ignored) -> Result<Mesh, String> {
        self.welded()?.0.triangulated(ignored)
    }

    /// A vertex for each different corner of a point. Also returns each vertex's point.
    pub fn welded(&self) -> Result<(Polygons, Vec<u32>), String> {
        let bits = |corner: usize| -> [u32; 9] {
            let normal = self.normals.get(corner).copied().unwrap_or_default();
            let uv = self.uvs.get(corner).copied().unwrap_or_default();
            let color = self.colors.get(corner).copied().unwrap_or_default();
            [normal.x, normal.y, normal.z, uv.x, uv.y, color.x, color.y, color.z, color.w].map(f32::to_bits)
        };
        // Each vertex is made from a corner. Most points have one vertex, which needs no table.
        let (mut firsts, mut others) = (vec![None; self.points.len()], FxHashMap::default());
        let (mut polygons, mut made_from) = (Polygons::default(), Vec::<usize>::new());
        for (number, face) in self.faces().enumerate() {
            let material = self.materials.get(number).copied().unwrap_or_default();
            if material == HOLE {
                continue;
            }
            polygons.faces.push((face.len() as u32, material));
            for step in 0..face.len() {
                let corner =
                    face.start + if self.clockwise { (face.len() - step) % face.len() } else { step };
                let (point, next) = (self.corners[corner], made_from.len() as u32);
                let mut vertex = *firsts[point as usize].get_or_insert(next);
                if vertex != next && bits(made_from[vertex as usize]) != bits(corner) {
                    vertex = *others.entry((point, bits(corner))).or_insert(next);
                }
                made_from.extend((vertex == next).then_some(corner));
                polygons.corners.push(vertex);
            }
        }
        let points: Vec<u32> = made_from.iter().map(|&corner| self.corners[corner]).collect();
        let corners = || made_from.iter().copied();
        polygons.vertices = Mesh {
            positions: picked(&self.points, &points)?,
            normals: corners().flat_map(|at| self.normals.get(at)).map(|n| n.normalize_or_zero()).collect(),
            uvs: corners().flat_map(|at| self.uvs.get(at)).map(|uv| Vec2::new(uv.x, 1.0 - uv.y)).collect(),
            colors: corners().flat_map(|at| self.colors.get(at).copied()).map(Mesh::encode_color).collect(),
            ..Mesh::default()
        };
        polygons.vertices.check_geometry()?;
        Ok((polygons, points))
    }
}

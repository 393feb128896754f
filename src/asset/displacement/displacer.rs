//! Works out how far an asset's materials move the vertices of its meshes.

use super::baked::Record;
use super::images::LoadedImage;
use super::program::{MeshPoint, Program};
use crate::asset::{Asset, Image, Lookup, Material, Mesh, Operation, Pattern, flip_v};
use crate::host_kernels::FilteredValue;
use crate::random::Random;
use crate::warnings::{Ignored, Warnings};
use glam::{Mat3, Vec2, Vec3, Vec4, Vec4Swizzles};
use rayon::prelude::*;
use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;

/// The points that a `Relief` is measured at.
const RELIEF_SAMPLES: u64 = 512;
/// The levels that it has an error for.
const RELIEF_LEVELS: usize = 11;
/// Its errors are this many times the root mean square, which few points exceed.
const ERROR_OVER_MEAN: f32 = 2.0;

/// How far and how finely a mesh is displaced, in its own units. It is estimated from samples.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Relief {
    /// The greatest offset.
    pub reach: f32,
    /// How far the true surface is from the baked one, if each edge is halved so many times.
    pub errors: [f32; RELIEF_LEVELS],
}

/// One material's displacement, ready to evaluate.
struct MaterialProgram {
    /// It gives a vector in tangent space.
    program: Program,
    space: Operation,
}

/// The displacements of an asset's materials, with their images.
pub struct Displacer {
    materials: Vec<Option<MaterialProgram>>,
}

/// What displacement does to each vertex of a mesh.
pub struct Offsets {
    /// In the mesh's space. One is zero if none of its vertex's triangles is displaced.
    pub vectors: Vec<Vec3>,
    positions: Vec<Vec4>,
    /// Each with the mesh's units in one of the displacement's.
    normals: Vec<Vec4>,
}

/// Notes what a mesh that all copies and all frames share cannot show of a displacement.
fn note_variation(amount: &Pattern, ignored: &mut Ignored) {
    for operation in amount.operations() {
        let is_animated = match operation {
            Operation::Texture(lookup) => !lookup.later_images.is_empty(),
            other => matches!(other, Operation::Keys(_)),
        };
        if is_animated {
            ignored.approximate(
                "an animated displacement, which keeps its first shape and changes only as bump",
            );
        }
        if matches!(operation, Operation::CopyPrimvar(_) | Operation::CopyRandom) {
            ignored.approximate(
                "a displacement that differs by copy, which has one shape and differs only as bump",
            );
        }
    }
}

/// The smooth directions at each vertex of a mesh.
struct VertexFrames<'a> {
    mesh: &'a Mesh,
    /// The sums over each vertex's triangles, by area, of their normals and of the directions in which U and V rise.
    sums: Vec<Mat3>,
}

impl<'a> VertexFrames<'a> {
    fn new(mesh: &'a Mesh) -> Self {
        let mut sums = vec![Mat3::ZERO; mesh.positions.len()];
        for corners in &mesh.triangles {
            let [a, b, c] = corners.map(|vertex| mesh.positions[vertex as usize]);
            let uvs = corners.map(|vertex| mesh.uvs.get(vertex as usize).copied().map_or(Vec2::ZERO, flip_v));
            let [first, second] = [uvs[1] - uvs[0], uvs[2] - uvs[0]];
            let normal = (b - a).cross(c - a);
            let weight = normal.length() * first.perp_dot(second).signum();
            let tangent = ((b - a) * second.y - (c - a) * first.y).normalize_or_zero() * weight;
            let bitangent = ((c - a) * first.x - (b - a) * second.x).normalize_or_zero() * weight;
            for &vertex in corners {
                sums[vertex as usize] += Mat3::from_cols(tangent, bitangent, normal);
            }
        }
        Self { mesh, sums }
    }

    /// The tangent, the bitangent and the normal, as kernels choose them. They are orthonormal.
    fn at(&self, vertex: u32) -> Mat3 {
        let sums = self.sums[vertex as usize];
        let own_normal = self.mesh.normals.get(vertex as usize).and_then(|normal| normal.try_normalize());
        let normal = own_normal.unwrap_or(sums.z_axis.normalize_or(Vec3::Y));
        let (tangent, sign) = match self.mesh.tangents.get(vertex as usize) {
            Some(&[x, y, z, sign]) if sign != 0.0 => (Vec3::new(x, y, z), sign),
            _ if self.mesh.uvs.is_empty() => (Vec3::new(normal.z, 0.0, -normal.x).normalize_or(Vec3::X), 1.0),
            _ => (sums.x_axis, normal.cross(sums.x_axis).dot(sums.y_axis).signum()),
        };
        let tangent = tangent.reject_from_normalized(normal).normalize_or(normal.any_orthonormal_vector());
        Mat3::from_cols(tangent, normal.cross(tangent) * sign, normal)
    }
}

impl MaterialProgram {
    /// The mesh's units in one of the displacement's.
    fn scale(&self, point: &MeshPoint) -> f32 {
        let [own, other] = [&Operation::RestPosition, &self.space].map(|space| {
            let [first, second] = point.edges(space);
            first.as_dvec3().cross(second.as_dvec3()).length()
        });
        Some((own / other).sqrt() as f32).filter(|scale| scale.is_normal()).unwrap_or(1.0)
    }

    /// The offset in the mesh's space.
    fn offset(&self, point: &MeshPoint, values: &mut Vec<FilteredValue>) -> Result<Vec3, String> {
        let offset = point.frame * self.program.evaluate(point, values)?.xyz() * self.scale(point);
        Ok(if offset.is_finite() { offset } else { Vec3::ZERO })
    }

    /// The offset's length at a point, and at each level how far it is from the mean of those at an edge's ends.
    fn measure(&self, point: MeshPoint, edge: Vec3) -> Result<Relief, String> {
        let values = &mut Vec::new();
        let here = self.offset(&point, values)?;
        let mut relief = Relief { reach: here.length(), ..Relief::default() };
        for (level, error) in relief.errors.iter_mut().enumerate() {
            // The edge is moved along itself until both of its ends are in the triangle.
            let room = |sign: f32| (0..3).filter(|&k| edge[k] == sign).map(|k| point.weights[k]).sum::<f32>();
            let [behind, ahead] = [room(1.0), room(-1.0)];
            let length = 0.5_f32.powi(level as i32).min(behind + ahead);
            let start = (-0.5 * length).min(ahead - length).max(-behind);
            let mut offset_at = |along: f32| {
                self.offset(
                    &MeshPoint { weights: point.weights + edge * (start + along * length), ..point },
                    values,
                )
            };
            let between = (-start / length).clamp(0.0, 1.0);
            *error = offset_at(0.0)?.lerp(offset_at(1.0)?, between).distance(here);
        }
        Ok(relief)
    }
}

impl Displacer {
    /// It reads only the headers of images, and warns of whatever cannot be baked whole.
    pub fn new(materials: &[Material], images: &[Image], warnings: &Warnings) -> Result<Self, String> {
        let store = Arc::default();
        let mut loaded = HashMap::new();
        let mut load = |lookup: &Lookup| {
            let image = &images[lookup.texture.image as usize];
            Ok(match loaded.entry((image.identity(), lookup.is_color)) {
                Entry::Occupied(entry) => Arc::clone(entry.get()),
                Entry::Vacant(entry) => Arc::clone(entry.insert(Arc::new(LoadedImage::new(
                    image,
                    lookup.is_color,
                    &store,
                    warnings,
                )?))),
            })
        };
        let mut ignored = Ignored::default();
        let mut programs = Vec::new();
        for material in materials {
            let Some(displacement) = material.displacement().filter(|_| material.displaces()) else {
                programs.push(None);
                continue;
            };
            note_variation(&displacement.amount, &mut ignored.in_material(&material.name));
            let local = displacement.offset([Vec4::X, Vec4::Y, Vec4::Z].map(Pattern::from));
            let program = Program::new(&local, &mut load)?;
            programs.push(Some(MaterialProgram { program, space: displacement.space.operation.clone() }));
        }
        ignored.report(None, warnings);
        Ok(Self { materials: programs })
    }

    /// The first index that no primvar of the asset has, and that none of its materials reads.
    pub fn first_primvar(&self, asset: &Asset) -> u32 {
        let held = asset.all_meshes().map(|mesh| mesh.primvars.len() as u32);
        let patterns = asset.materials.iter().flat_map(|material| &material.patterns);
        let read = patterns.flat_map(|(_, pattern)| pattern.operations()).map(|operation| match operation {
            Operation::VertexPrimvar(index) => index.saturating_add(1).min(u16::MAX.into()),
            _ => 0,
        });
        held.chain(read).max().unwrap_or(0)
    }

    fn of_triangle(&self, mesh: &Mesh, triangle: usize) -> Option<&MaterialProgram> {
        self.materials[mesh.materials[triangle] as usize].as_ref()
    }

    pub fn relief(&self, mesh: &Mesh) -> Result<Relief, String> {
        let displaced =
            (0..mesh.triangles.len()).filter(|&triangle| self.of_triangle(mesh, triangle).is_some());
        let mut area = 0.0;
        let running_areas = Vec::from_iter(displaced.map(|triangle| {
            area += mesh.triangle_area(triangle);
            (area, triangle)
        }));
        if !area.is_normal() {
            return Ok(Relief::default());
        }

        let measure = |sample: u64| {
            let random = &mut Random::new(0, sample);
            let wanted = area * (sample as f64 + random.uniform()) / RELIEF_SAMPLES as f64;
            let place = running_areas.partition_point(|&(so_far, _)| so_far < wanted);
            let (_, triangle) = running_areas[place.min(running_areas.len() - 1)];
            let [u, v] = [(); 2].map(|()| random.range(0.0, 1.0));
            let weights = Vec3::new(u.min(v), (u - v).abs(), 1.0 - u.max(v));
            let [a, b, c] = mesh.corners(triangle).map(|corner| corner.as_vec3());
            let normal = (b - a).cross(c - a).normalize_or(Vec3::Y);
            let tangent = (b - a).normalize_or(Vec3::X);
            let frame = Mat3::from_cols(tangent, normal.cross(tangent), normal);
            let point =
                MeshPoint { mesh, corners: mesh.triangles[triangle], weights, frame, relative_width: 0.0 };
            let from = random.below(3);
            let edge = Vec3::AXES[(from + 1) % 3] - Vec3::AXES[from];
            self.of_triangle(mesh, triangle)
                .map_or(Ok(Relief::default()), |material| material.measure(point, edge))
        };
        let samples: Vec<_> = (0..RELIEF_SAMPLES).into_par_iter().map(measure).collect();
        let samples: Vec<Relief> = samples.into_iter().collect::<Result<_, _>>()?;
        let error = |level: usize| {
            let squares: f32 = samples.iter().map(|sample| sample.errors[level].powi(2)).sum();
            ERROR_OVER_MEAN * (squares / RELIEF_SAMPLES as f32).sqrt()
        };
        let reach = samples.iter().map(|sample| sample.reach).fold(0.0, f32::max);
        Ok(Relief { reach, errors: std::array::from_fn(error) })
    }

    /// Each vertex takes the material of its largest displaced triangle, and filters textures over that one's size.
    pub fn offsets(&self, mesh: &Mesh) -> Result<Offsets, String> {
        let mut largest: Vec<Option<(f32, u32)>> = vec![None; mesh.positions.len()];
        for triangle in
            (0..mesh.triangles.len()).filter(|&triangle| self.of_triangle(mesh, triangle).is_some())
        {
            let area = mesh.triangle_area(triangle) as f32;
            for vertex in mesh.triangles[triangle] {
                let chosen = &mut largest[vertex as usize];
                if chosen.is_none_or(|(other, _)| area > other) {
                    *chosen = Some((area, triangle as u32));
                }
            }
        }

        let frames = VertexFrames::new(mesh);
        let displace = |values: &mut Vec<FilteredValue>, (vertex, chosen): (usize, &Option<(f32, u32)>)| {
            let frame = frames.at(vertex as u32);
            let triangle = chosen.map(|(_, triangle)| triangle as usize);
            let Some((triangle, material)) = triangle.and_then(|at| Some((at, self.of_triangle(mesh, at)?)))
            else {
                return Ok((Vec3::ZERO, frame.z_axis.extend(1.0)));
            };
            let corners = mesh.triangles[triangle];
            let weights =
                Vec3::AXES[corners.iter().position(|&corner| corner as usize == vertex).unwrap_or(0)];
            let point = MeshPoint { mesh, corners, weights, frame, relative_width: 1.0 };
            Ok((material.offset(&point, values)?, frame.z_axis.extend(material.scale(&point))))
        };
        // All are done before any error is chosen, so that every run reports the same one.
        let results: Vec<Result<_, String>> =
            largest.par_iter().enumerate().map_init(Vec::new, displace).collect();
        let (vectors, normals) = results.into_iter().collect::<Result<_, _>>()?;
        let positions = mesh.positions.iter().map(|position| position.extend(1.0)).collect();
        Ok(Offsets { vectors, positions, normals })
    }
}

impl Offsets {
    /// Gives the mesh the primvars that its baked materials read, from `first_primvar` on. Its vertices must be the ones
    /// that these offsets are of, and must have been moved and given the normals of the displaced surface.
    pub fn record(self, mesh: &mut Mesh, first_primvar: u32) {
        assert!(
            mesh.positions.len() == self.positions.len() && mesh.primvars.len() <= first_primvar as usize
        );
        let frames = VertexFrames::new(mesh);
        let vertices = (0..mesh.positions.len() as u32).into_par_iter();
        let displaced_normals = vertices.map(|vertex| frames.at(vertex).z_axis.extend(0.0)).collect();
        let records = [
            (Record::Position, self.positions),
            (Record::Normal, self.normals),
            (Record::DisplacedNormal, displaced_normals),
        ];
        mesh.primvars.resize(first_primvar as usize + records.len(), Vec::new());
        for (record, values) in records {
            mesh.primvars[first_primvar as usize + record as usize] = values;
        }
    }
}

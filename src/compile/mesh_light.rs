//! Compiles a shape's emissive triangles to a light. One that is left out is still found by scattered rays.

use super::MeshLightTables;
use super::light_tree::{self, LightTree};
use super::materials::Materials;
use crate::asset::{Asset, Input, Material, Mesh, Operation, Pattern, flip_v};
use crate::cook::Cage;
use crate::layout::{self, Bounds, EmissiveFragment, LightNode, NONE};
use crate::prepare::Shape;
use crate::scene::Scene;
use glam::{Vec2, Vec3, Vec4, Vec4Swizzles};
use rayon::prelude::*;
use std::ops::{Add, Mul, Sub};

/// An emissive texture is read on a grid with this many points along each side of a triangle.
const TEXTURE_STEPS: u32 = 6;

/// A point of a mesh's triangle.
#[derive(Clone, Copy)]
struct TrianglePoint {
    corners: [u32; 3],
    /// The weights of the second corner and the third.
    weights: Vec2,
}

impl TrianglePoint {
    fn interpolate<T>(self, values: &[T]) -> T
    where
        T: Copy + Default + Add<Output = T> + Sub<Output = T> + Mul<f32, Output = T>,
    {
        let [a, b, c] = self.corners.map(|vertex| values.get(vertex as usize).copied().unwrap_or_default());
        a + (b - a) * self.weights.x + (c - a) * self.weights.y
    }
}

/// The mean of a colour over a triangle.
fn mean_over(corners: [u32; 3], color_at: impl Fn(TrianglePoint) -> Vec4) -> Vec3 {
    let mut sum = Vec3::ZERO;
    for i in 0..TEXTURE_STEPS {
        for j in 0..TEXTURE_STEPS - i {
            let weights = (Vec2::new(i as f32, j as f32) + 1.0 / 3.0) / TEXTURE_STEPS as f32;
            sum += color_at(TrianglePoint { corners, weights }).xyz().max(Vec3::ZERO);
        }
    }
    sum / (TEXTURE_STEPS * (TEXTURE_STEPS + 1) / 2) as f32
}

/// Estimates what the triangles of one mesh emit.
struct Estimator<'a> {
    asset: &'a Asset,
    mesh: &'a Mesh,
    materials: &'a Materials,
    model: usize,
}

impl Estimator<'_> {
    fn mean_radiance(&self, triangle: usize) -> Vec3 {
        let index = self.mesh.materials[triangle] as usize;
        let material = &self.asset.materials[index];
        let corners = self.mesh.triangles[triangle];
        if let Some(light) = material.pattern(Input::Light) {
            return self.mean_of_pattern(light, material, corners);
        }

        let mut radiance = material.emission;
        let map = self.materials.of_model(self.model)[index].maps[layout::MAP_EMISSION as usize];
        if map != NONE && radiance != Vec3::ZERO {
            radiance *= mean_over(corners, |point| {
                self.materials.texel_of_map(map, point.interpolate(&self.mesh.uvs))
            });
        }
        if let Some(pattern) = material.pattern(Input::Emission) {
            radiance *= self.mean_of_pattern(pattern, material, corners);
        }
        radiance
    }

    /// All copies and all frames share the estimate, so a copy's primvar counts as white, and keys as their greatest.
    fn mean_of_pattern(&self, pattern: &Pattern, material: &Material, corners: [u32; 3]) -> Vec3 {
        let value_at = |point: TrianglePoint| {
            pattern.evaluate(&|operation, operands| match operation {
                Operation::Keys(keys) => keys.values.iter().copied().fold(Vec4::MIN, Vec4::max),
                Operation::Uvs => flip_v(point.interpolate(&self.mesh.uvs)).extend(0.0).extend(1.0),
                Operation::RestPosition | Operation::WorldPosition => {
                    point.interpolate(&self.mesh.positions).extend(1.0)
                }
                Operation::VertexPrimvar(index) => {
                    point.interpolate(self.mesh.primvars.get(*index as usize).map_or(&[], Vec::as_slice))
                }
                Operation::Texture(lookup) => self.materials.texel_of_lookup(
                    lookup,
                    material,
                    &self.asset.images,
                    flip_v(operands[0].xy()),
                ),
                _ => Vec4::ONE,
            })
        };
        if pattern.varies_over_surface() {
            return mean_over(corners, value_at);
        }
        value_at(TrianglePoint { corners, weights: Vec2::ZERO }).xyz().max(Vec3::ZERO)
    }
}

/// A fragment of an emissive triangle, as it is found in a cage.
struct FoundFragment {
    source: u32,
    twice_area: f64,
    fragment: EmissiveFragment,
}

/// The fragments that have any area, of the triangles that have any power, by rising triangle.
fn find_fragments(cage: &Cage, powers: &[f32]) -> Vec<FoundFragment> {
    let mut found = Vec::new();
    for (micro_mesh, tet) in cage.meshes.iter().zip(0..) {
        let to_rest = cage.rest_map(tet as usize).matrix3;
        for fragment in micro_mesh.fragments.iter().filter(|fragment| powers[fragment.source as usize] > 0.0)
        {
            let corners = fragment.corners.map(|corner| micro_mesh.vertices[corner as usize]);
            let [a, b, c] = corners.map(|corner| to_rest * corner.as_dvec3());
            found.push(FoundFragment {
                source: fragment.source,
                twice_area: (b - a).cross(c - a).length(),
                fragment: EmissiveFragment { corners, tet, covered: 0.0 },
            });
        }
    }
    found.retain(|found| found.twice_area > 0.0);
    found.sort_by_key(|found| found.source);
    found
}

/// Returns where each triangle's fragments start, and the fragments. A triangle that has none loses its power.
fn fragments_by_triangle(cage: &Cage, powers: &mut [f32]) -> (Vec<u32>, Vec<EmissiveFragment>) {
    let found = find_fragments(cage, powers);
    let mut starts = Vec::with_capacity(powers.len() + 1);
    let mut fragments = Vec::with_capacity(found.len());
    for (power, source) in powers.iter_mut().zip(0..) {
        starts.push(fragments.len() as u32);
        let later = &found[fragments.len()..];
        let of_triangle = &later[..later.iter().take_while(|found| found.source == source).count()];
        if of_triangle.is_empty() {
            *power = 0.0;
        }
        let whole: f64 = of_triangle.iter().map(|found| found.twice_area).sum();
        let mut covered = 0.0;
        for found in of_triangle {
            covered += found.twice_area / whole;
            fragments.push(EmissiveFragment { covered: covered as f32, ..found.fragment });
        }
    }
    starts.push(fragments.len() as u32);
    (starts, fragments)
}

fn triangle_leaf(mesh: &Mesh, triangle: u32, power: f32) -> LightNode {
    let corners @ [a, b, c] = mesh.corners(triangle as usize);
    let bounds = corners.into_iter().map(|corner| Bounds::of(corner.as_vec3())).collect();
    let axis = (b - a).cross(c - a).normalize_or_zero().as_vec3();
    LightNode { axis, tilt: 0.0, ..light_tree::leaf(bounds, power, triangle) }
}

pub fn compile(scene: &Scene, shape: &Shape, materials: &Materials) -> MeshLightTables {
    let model = &scene.models[shape.model];
    if model.asset.materials.iter().all(|material| material.emission == Vec3::ZERO && !material.is_light()) {
        return MeshLightTables::default();
    }
    let mesh = shape.mesh(scene);
    let estimator = Estimator { asset: &model.asset, mesh, materials, model: shape.model };
    let power = |triangle: usize| {
        // This is the mean of three channels, and on average a triangle shows half of its area.
        estimator.mean_radiance(triangle).element_sum() / 6.0 * mesh.triangle_area(triangle) as f32
    };
    let mut powers: Vec<f32> = (0..mesh.triangles.len()).into_par_iter().map(power).collect();
    let (starts, fragments) =
        shape.cage.as_ref().map(|cage| fragments_by_triangle(cage, &mut powers)).unwrap_or_default();

    let emissive = powers.iter().zip(0..).filter(|&(&power, _)| power > 0.0);
    let leaves = emissive.map(|(&power, triangle)| triangle_leaf(mesh, triangle, power));
    let LightTree { nodes, leaves } = LightTree::new(leaves.collect(), powers.len());
    let moves_freely =
        shape.mode.is_some() && (model.asset.deforming.is_some() || shape.branch_binding.is_some());
    let slack = if moves_freely { model.range_of_all_motion().size().max_element() as f32 } else { 0.0 };
    MeshLightTables { nodes, leaves, starts: starts.into(), fragments: fragments.into(), slack }
}

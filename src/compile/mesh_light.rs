//! Compiles a shape's emissive triangles to a light. One that is left out is still found by scattered rays.

use super::MeshLightTables;
use super::light_tree::{self, LightTree};
use super::materials::Materials;
use crate::asset::{Image, Mesh};
use crate::cook::Cage;
use crate::layout::{self, Bounds, EmissiveFragment, LightNode, NONE};
use crate::prepare::Shape;
use crate::scene::Scene;
use glam::{Vec2, Vec3};
use rayon::prelude::*;

/// An emissive texture is read on a grid with this many points along each side of a triangle.
const TEXTURE_STEPS: u32 = 6;

fn wrapped(coordinate: f32, wrap: u32) -> f32 {
    match wrap {
        layout::WRAP_REPEAT => coordinate.rem_euclid(1.0),
        layout::WRAP_MIRROR => (coordinate - 2.0 * (coordinate / 2.0).round()).abs(),
        _ => coordinate,
    }
}

/// A texture's mean colour over a triangle.
fn mean_texel(materials: &Materials, texture: u32, mesh: &Mesh, triangle: usize) -> Vec3 {
    let (texture, image) = materials.texture(texture);
    let uv_of = |vertex: u32| mesh.uvs.get(vertex as usize).copied().unwrap_or_default();
    let [a, b, c] = mesh.triangles[triangle].map(uv_of);
    let [u_axis, v_axis, origin] = texture.transform;

    let mut sum = Vec3::ZERO;
    for i in 0..TEXTURE_STEPS {
        for j in 0..TEXTURE_STEPS - i {
            let weights = (Vec2::new(i as f32, j as f32) + 1.0 / 3.0) / TEXTURE_STEPS as f32;
            let mesh_uv = a + (b - a) * weights.x + (c - a) * weights.y;
            let uv = u_axis * mesh_uv.x + v_axis * mesh_uv.y + origin;
            let [rgb @ .., _] =
                image.at(Vec2::new(wrapped(uv.x, texture.wrap[0]), wrapped(uv.y, texture.wrap[1])));
            sum += Vec3::from_array(rgb.map(|byte| Image::srgb_to_linear(f32::from(byte) / 255.0)));
        }
    }
    sum / (TEXTURE_STEPS * (TEXTURE_STEPS + 1) / 2) as f32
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
    if model.asset.materials.iter().all(|material| material.emission == Vec3::ZERO) {
        return MeshLightTables::default();
    }
    let mesh = shape.mesh(scene);
    let own_materials = materials.of_model(shape.model);
    let power = |triangle: usize| {
        let material = &own_materials[mesh.materials[triangle] as usize];
        let texture = material.maps[layout::MAP_EMISSION as usize];
        let is_textured = texture != NONE && material.emission != Vec3::ZERO;
        let texel = if is_textured { mean_texel(materials, texture, mesh, triangle) } else { Vec3::ONE };
        // This is the mean of three channels, and on average a triangle shows half of its area.
        (material.emission * texel).element_sum() / 6.0 * mesh.triangle_area(triangle) as f32
    };
    let mut powers: Vec<f32> = (0..mesh.triangles.len()).into_par_iter().map(power).collect();
    let (starts, fragments) =
        shape.cage.as_ref().map(|cage| fragments_by_triangle(cage, &mut powers)).unwrap_or_default();

    let emissive = powers.iter().zip(0..).filter(|&(&power, _)| power > 0.0);
    let leaves = emissive.map(|(&power, triangle)| triangle_leaf(mesh, triangle, power));
    let LightTree { nodes, leaves } = LightTree::new(leaves.collect(), powers.len());
    let has_clips = shape.mode.is_some() && model.asset.deforming.is_some();
    let slack = if has_clips { model.range_of_all_motion().size().max_element() as f32 } else { 0.0 };
    MeshLightTables { nodes, leaves, starts: starts.into(), fragments: fragments.into(), slack }
}

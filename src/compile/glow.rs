//! A shape's emissive triangles, as lights. One that is left out is still found by scattered rays.

use super::light_tree::{self, LightTree};
use super::{Look, PackedShape};
use crate::asset::{Image, Mesh};
use crate::cook::Cage;
use crate::layout::{self, Bounds, EmissiveFragment, NONE};
use crate::scene::Model;
use glam::{Vec2, Vec3};
use rayon::prelude::*;

/// An emissive texture is read at about half this number squared of a triangle's points.
const TEXTURE_STEPS: u32 = 6;

/// As `layout::Glow`.
#[derive(Default)]
pub struct Glow {
    pub tree: LightTree,
    pub starts: Vec<u32>,
    pub pieces: Vec<EmissiveFragment>,
    pub slack: f32,
}

fn mean_texel(look: &Look, texture: u32, mesh: &Mesh, triangle: usize) -> Vec3 {
    let (texture, image) = &look.textures[texture as usize];
    let [a, b, c] =
        mesh.triangles[triangle].map(|vertex| mesh.uvs.get(vertex as usize).copied().unwrap_or_default());
    let wrapped = |x: f32, wrap| match wrap {
        layout::WRAP_REPEAT => x.rem_euclid(1.0),
        layout::WRAP_MIRROR => (x - 2.0 * (x / 2.0).round()).abs(),
        _ => x,
    };
    let read = |(i, j): (u32, u32)| {
        let at = (Vec2::new(i as f32, j as f32) + 1.0 / 3.0) / TEXTURE_STEPS as f32;
        let (uv, [x, y, origin]) = (a + (b - a) * at.x + (c - a) * at.y, texture.transform);
        let uv = x * uv.x + y * uv.y + origin;
        let [r, g, b, _] =
            look.images[*image].at(Vec2::new(wrapped(uv.x, texture.wrap[0]), wrapped(uv.y, texture.wrap[1])));
        Vec3::from_array([r, g, b].map(|byte| Image::srgb_to_linear(f32::from(byte) / 255.0)))
    };
    let sum: Vec3 =
        (0..TEXTURE_STEPS).flat_map(|i| (0..TEXTURE_STEPS - i).map(move |j| (i, j))).map(read).sum();
    sum / (TEXTURE_STEPS * (TEXTURE_STEPS + 1) / 2) as f32
}

impl Glow {
    /// Takes the power from any triangle that clipping has left no piece of.
    fn cut(&mut self, cage: &Cage, powers: &mut [f32]) {
        let mut pieces = Vec::new();
        for (tet, micro) in cage.meshes.iter().enumerate() {
            let to_rest = cage.rest_map(tet).matrix3;
            for fragment in micro.fragments.iter().filter(|fragment| powers[fragment.source as usize] > 0.0) {
                let corners = fragment.corners.map(|corner| micro.vertices[corner as usize]);
                let [a, b, c] = corners.map(|corner| to_rest * corner.as_dvec3());
                pieces.push((
                    fragment.source,
                    (b - a).cross(c - a).length(),
                    EmissiveFragment { corners, tet: tet as u32, covered: 0.0 },
                ));
            }
        }
        pieces.retain(|piece| piece.1 > 0.0);
        pieces.sort_by_key(|piece| piece.0);
        let mut left = &pieces[..];
        for (power, source) in powers.iter_mut().zip(0..) {
            let own;
            (own, left) = left.split_at(left.iter().take_while(|piece| piece.0 == source).count());
            let (whole, mut covered) = (own.iter().map(|piece| piece.1).sum::<f64>(), 0.0);
            self.starts.push(self.pieces.len() as u32);
            for (_, area, piece) in own {
                covered += area / whole;
                self.pieces.push(EmissiveFragment { covered: covered as f32, ..*piece });
            }
            *power = if own.is_empty() { 0.0 } else { *power };
        }
        self.starts.push(self.pieces.len() as u32);
    }

    pub fn of(shape: &PackedShape, model: &Model, look: &Look) -> Self {
        let (mesh, materials, mut glow) =
            (&*shape.mesh, &look.materials[shape.first_material as usize..], Self::default());
        if model.asset.materials.iter().all(|material| material.emission == Vec3::ZERO) {
            return glow;
        }
        // A triangle shows half of its area, on average.
        let power = |triangle: usize| {
            let material = &materials[mesh.materials[triangle] as usize];
            let texture = Some(material.maps[layout::MAP_EMISSION as usize])
                .filter(|&map| map != NONE && material.emission != Vec3::ZERO);
            let radiance = material.emission
                * texture.map_or(Vec3::ONE, |texture| mean_texel(look, texture, mesh, triangle));
            radiance.element_sum() / 6.0 * mesh.triangle_area(triangle) as f32
        };
        let mut powers: Vec<f32> = (0..mesh.triangles.len()).into_par_iter().map(power).collect();
        if let Some(cage) = shape.cage {
            glow.cut(cage, &mut powers);
        }
        let leaves = powers.iter().zip(0..).filter(|triangle| *triangle.0 > 0.0).map(|(&power, triangle)| {
            let corners @ [a, b, c] = mesh.corners(triangle as usize);
            let bounds = corners.into_iter().map(|corner| Bounds::of(corner.as_vec3())).collect();
            let axis = (b - a).cross(c - a).normalize_or_zero().as_vec3();
            layout::LightNode { axis, tilt: 0.0, ..light_tree::leaf(bounds, power, triangle) }
        });
        glow.tree = LightTree::new(leaves.collect(), powers.len());
        if shape.mode.is_some() && model.asset.deforming.is_some() {
            glow.slack = model.range_of_all_motion().size().max_element() as f32;
        }
        glow
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.tree.nodes[..])
            + size_of_val(&self.pieces[..])
            + 4 * (self.tree.leaves.len() + self.starts.len())
    }
}

//! Sorts a shot's copies into caged and rigid ones, and gives each mesh in use one shape.

use super::{Packed, PackedShape, RigidParts, pose::affine};
use crate::asset::{Binding, Extent, Mesh};
use crate::layout::{self, DeformingCopy, NONE};
use crate::scene::{Mode, ModelCopy, Mount};
use bytemuck::Zeroable;
use glam::{DAffine3, DVec3};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

fn wind(copy: &ModelCopy, place: DAffine3, height: f32) -> layout::Wind {
    let height = f64::from(height) * place.matrix3.y_axis.length();
    let Some(wind) = copy.wind.filter(|_| height > 0.0) else { return layout::Wind::zeroed() };
    layout::Wind {
        gust_delay: wind.gust_delay,
        reach: (wind.direction * wind.strength * height).as_vec3(),
        gust_frequency: wind.gust_period.recip() as f32,
        // A gust shorter than the plant would wring it rather than bend it.
        gust_gradient: (wind.gust_speed * wind.gust_period).max(4.0 * height).recip() as f32,
        frequency: wind.frequency as f32,
        phase: wind.phase as f32,
        height: height as f32,
    }
}

/// What moves the vertices that this binding ties, in order, as the layout lists it.
fn deformers(binding: &Binding, copy: &ModelCopy) -> u16 {
    let candidates = [
        (layout::DEFORMER_KEYS, binding.has_keys()),
        (layout::DEFORMER_JOINTS, binding.has_joints()),
        (layout::DEFORMER_WIND, copy.wind.is_some()),
    ];
    let kinds = candidates.into_iter().filter_map(|(kind, applies)| applies.then_some(kind as u16));
    kinds.rev().fold(0, |later, kind| later << layout::DEFORMER_BITS | kind)
}

/// For a part of the copy that this map puts in the world.
pub fn flags(copy: &ModelCopy, map: DAffine3) -> u32 {
    copy.flags | if map.matrix3.determinant() < 0.0 { layout::COPY_MIRRORED } else { 0 }
}

/// A copy of a mesh with this extent, as it stands at `place`, and how wind blows on it. It has no shape yet.
pub fn standing(copy: &ModelCopy, place: DAffine3, extent: Extent) -> DeformingCopy {
    let m = place.matrix3;
    DeformingCopy {
        position: place.translation.to_array(),
        time_offset: copy.time_offset,
        speed: copy.speed,
        wind: wind(copy, place, extent.size().y as f32),
        linear: affine(DAffine3::from_mat3(m)),
        rotation: affine(Mount::facing(DVec3::ZERO, -m.z_axis, m.y_axis)),
        tint: copy.tint,
        flags: flags(copy, place),
        ..DeformingCopy::zeroed()
    }
}

impl<'a> PackedShape<'a> {
    fn rigid(model: usize, mesh: Cow<'a, Mesh>, first_material: u32) -> Self {
        Self {
            model,
            level: 0,
            twin: None,
            extent: mesh.extent(),
            mesh,
            mode: None,
            cage: None,
            copies: vec![],
            first_material,
            derived_epsilon: 0.0,
            epsilon: 0.0,
        }
    }
}

impl<'a> Packed<'a> {
    /// The mesh that the copy's cage moves, at its level of detail.
    fn add_deformable(
        &mut self,
        copy: &ModelCopy,
        mode: Mode,
        first_material: u32,
        twin: Option<usize>,
    ) -> u32 {
        let (model, level) = (&self.scene.models[copy.model], copy.level);
        let mode =
            Some(model.traced(mode)).filter(|_| model.level(level).is_none_or(|level| level.cage.is_some()));
        let cage = model.level(level).map_or(&model.cage, |level| &level.cage);
        self.shapes.push(PackedShape {
            level,
            twin,
            mode,
            cage: cage.as_deref().filter(|_| mode != Some(Mode::Exact)),
            ..PackedShape::rigid(copy.model, model.asset.deformable(), first_material)
        });
        self.shapes.len() as u32 - 1
    }

    pub(super) fn add_caged(&mut self, copy: &'a ModelCopy, shape: u32) {
        let (counts, packed) = (&mut self.counts, &mut self.shapes[shape as usize]);
        // Normals follow the mesh's own motion, whatever moves the cage.
        let skinned = packed.mesh.binding.has_joints();
        let keyed = packed.binding().has_keys() || packed.mesh.binding.has_keys();
        let index = self.caged.len() as u32;
        packed.copies.push(index);
        let standing = standing(copy, copy.transform, packed.extent);
        let seamless = keyed && copy.clip.is_some_and(|clip| self.scene.models[copy.model].is_seamless(clip));
        self.caged.push(DeformingCopy {
            flags: standing.flags | if seamless { layout::COPY_SEAMLESS } else { 0 },
            shape,
            first_vertex: counts.cage_vertices as u32,
            first_tet: counts.tets as u32,
            first_joint: if skinned { counts.joints as u32 } else { NONE },
            clip: if keyed { copy.clip.unwrap_or(0) as u32 } else { NONE },
            cage_deformers: deformers(packed.binding(), copy),
            mesh_deformers: deformers(&packed.mesh.binding, copy),
            ..standing
        });
        self.caged_sources.push(copy);
        if copy.travel.is_some() {
            self.to_last_traveller = self.caged.len();
        }
        counts.cage_vertices += packed.moving_vertices() as u64;
        counts.tets += packed.cage.map_or(0, |cage| cage.tets.len() as u64);
        counts.animated_triangles += packed.mesh.triangles.len() as u64;
        if skinned {
            self.skinned.push(index);
            counts.joints += self.scene.models[copy.model].asset.rig.joints.len() as u64;
        }
    }

    pub(super) fn caged_at(&self, index: usize, place: DAffine3) -> DeformingCopy {
        let own = self.caged[index];
        let DeformingCopy { position, wind, linear, rotation, flags, .. } =
            standing(self.caged_sources[index], place, self.shapes[own.shape as usize].extent);
        DeformingCopy {
            position,
            wind,
            linear,
            rotation,
            flags: flags | own.flags & layout::COPY_SEAMLESS,
            ..own
        }
    }

    pub(super) fn add_copies(&mut self, copies: Vec<&'a ModelCopy>, first_materials: &[u32], mode: Mode) {
        let scene = self.scene;
        let (mut levels, mut twins) = (FxHashMap::default(), vec![None; scene.models.len()]);
        let mut rigid_shapes = vec![None; scene.models.len()];
        for copy in copies {
            let (model, first_material) = (&scene.models[copy.model], first_materials[copy.model]);
            let asset = &model.asset;
            let deforms = scene.deforms(copy);
            if deforms {
                let shape = *levels
                    .entry((copy.model, copy.level))
                    .or_insert_with(|| self.add_deformable(copy, mode, first_material, twins[copy.model]));
                twins[copy.model].get_or_insert(shape as usize);
                if self.shapes[shape as usize].mode.is_some() {
                    self.add_caged(copy, shape);
                } else {
                    self.rigid.push(RigidParts { copy, first_shape: shape, stiff: true });
                    self.counts.rigid_copies += 1;
                    self.counts.rigid_triangles += self.shapes[shape as usize].mesh.triangles.len() as u64;
                }
            }
            // If nothing else deforms, a cage holds the parts themselves.
            if asset.parts.is_empty() || deforms && asset.deforming.is_none() {
                continue;
            }
            let first_shape = *rigid_shapes[copy.model].get_or_insert_with(|| {
                let first = self.shapes.len() as u32;
                for mesh in &asset.meshes {
                    self.shapes.push(PackedShape::rigid(copy.model, Cow::Borrowed(mesh), first_material));
                }
                first
            });
            self.rigid.push(RigidParts { copy, first_shape, stiff: false });
            self.counts.rigid_copies += asset.parts.len() as u64;
            self.counts.rigid_triangles += asset.part_triangles() as u64;
        }
    }
}

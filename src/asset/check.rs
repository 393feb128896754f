//! The one gate that every imported or stored asset passes, so that later code can index freely.

use super::{Asset, Binding, Channel, KeySpan, MAX_TRIANGLES, Mesh, Property, Rig};
use crate::error::ensure;
use glam::Vec3;

/// Squares of coordinates must stay within f32.
const MAX_COORDINATE: f32 = 1e15;

impl Binding {
    pub fn check(&self, vertices: usize, rig: &Rig) -> Result<(), String> {
        let (slots, joints) = (self.influences.len(), rig.joints.len());
        let listed = match self.starts.last() {
            Some(&last) => {
                self.starts.len() == vertices + 1 && self.starts.is_sorted() && last as usize == slots
            }
            None => slots == 0,
        };
        let beside = |list: &[Vec3], length: usize| list.is_empty() || list.len() == length;
        ensure!(
            listed && beside(&self.offsets, slots) && beside(&self.normal_offsets, slots),
            "the skin weights do not match the vertices"
        );
        for pull in &self.influences {
            ensure!(
                (pull.joint as usize) < joints,
                "a vertex follows joint {}, but there are {joints}",
                pull.joint
            );
            ensure!(pull.weight.is_finite(), "a skin weight is not a number");
        }
        let keys = self.key_count();
        let in_range = |span: &KeySpan| {
            span.count > 0
                && (span.count - 1..=span.count).contains(&span.steps)
                && span.first as usize + span.count as usize <= keys
        };
        ensure!(
            (!self.has_keys() || self.spans.len() == rig.clips.len() && !self.has_joints())
                && self.spans.iter().all(in_range)
                && keys.checked_mul(vertices) == Some(self.keys.len())
                && beside(&self.key_normals, self.keys.len()),
            "the keys do not match the vertices and the clips"
        );
        let mut vectors =
            [&self.offsets, &self.normal_offsets, &self.keys, &self.key_normals].into_iter().flatten();
        ensure!(
            vectors.all(|vector| vector.abs().cmple(Vec3::splat(MAX_COORDINATE)).all()),
            "a morph target or a key is not a number within ±{MAX_COORDINATE:e}"
        );
        Ok(())
    }
}

impl Mesh {
    /// What must hold before a mesh can be read or appended.
    pub fn check_geometry(&self) -> Result<(), String> {
        let vertices = self.positions.len();
        ensure!(
            vertices.max(self.triangles.len()) <= MAX_TRIANGLES,
            "a mesh has over {MAX_TRIANGLES} triangles or vertices"
        );
        for (name, count) in [
            ("normals", self.normals.len()),
            ("tangents", self.tangents.len()),
            ("UVs", self.uvs.len()),
            ("colours", self.colors.len()),
        ] {
            ensure!(count == 0 || count == vertices, "a mesh has {vertices} positions but {count} {name}");
        }
        if let Some(vertex) =
            self.positions.iter().position(|p| !p.abs().cmple(Vec3::splat(MAX_COORDINATE)).all())
        {
            return Err(format!(
                "vertex {vertex} is at {}; coordinates must be numbers within ±{MAX_COORDINATE:e}",
                self.positions[vertex]
            ));
        }
        ensure!(self.uvs.iter().all(|uv| uv.is_finite()), "a texture coordinate is not a number");
        if let Some(vertex) =
            self.triangles.as_flattened().iter().find(|&&vertex| vertex as usize >= vertices)
        {
            return Err(format!("a face uses vertex {vertex}, but the mesh has {vertices}"));
        }
        ensure!(self.materials.len() == self.triangles.len(), "the materials do not match the triangles");
        Ok(())
    }
}

impl Channel {
    fn check(&self, rig: &Rig) -> Result<(), String> {
        ensure!((self.node as usize) < rig.nodes.len(), "it moves a node that does not exist");
        ensure!(
            !matches!(self.property, Property::Morph(morph) if morph as usize >= rig.morphs.len()),
            "it moves a morph target that does not exist"
        );
        let keys = self.times.len();
        ensure!(
            keys > 0 && self.values.len() == keys * self.values_per_key(),
            "it has {keys} times but {} values",
            self.values.len()
        );
        ensure!(
            self.times.iter().all(|time| time.is_finite()) && self.times.is_sorted(),
            "its key times do not rise"
        );
        ensure!(self.values.iter().all(|value| value.is_finite()), "a key is not a number");
        Ok(())
    }
}

impl Asset {
    pub fn check(&self) -> Result<(), String> {
        self.check_contents()?;
        ensure!(self.triangles() > 0, "it holds no triangles");
        Ok(())
    }

    /// All but that it has something to show.
    pub fn check_contents(&self) -> Result<(), String> {
        let rig = &self.rig;
        let nodes = rig.nodes.len();
        for mesh in self.meshes.iter().chain(&self.deforming) {
            mesh.check_geometry()?;
            mesh.binding.check(mesh.positions.len(), rig)?;
            ensure!(
                mesh.binding.spans.iter().all(|span| span.count == span.steps),
                "a mesh lacks a key for each step"
            );
            ensure!(!mesh.triangles.is_empty(), "it holds no triangles");
            ensure!(
                mesh.materials.iter().all(|&index| (index as usize) < self.materials.len()),
                "a material is missing"
            );
        }
        ensure!(self.meshes.iter().all(|mesh| mesh.binding.is_empty()), "a rigid part has skin weights");
        ensure!(
            self.parts.is_empty() || self.deforming.iter().all(|mesh| mesh.binding.has_joints()),
            "it mixes rigid parts with keys"
        );
        ensure!(
            rig.joints.iter().flat_map(|joint| joint.morph).all(|morph| (morph as usize) < rig.morphs.len()),
            "a morph target is missing"
        );
        ensure!(
            self.parts.iter().all(|part| (part.mesh as usize) < self.meshes.len()),
            "a part's mesh is missing"
        );

        let mut used = (self.parts.iter().map(|part| part.node))
            .chain(rig.joints.iter().map(|joint| joint.node))
            .chain(self.cameras.iter().map(|camera| camera.node))
            .chain(self.lights.iter().map(|light| light.node));
        ensure!(used.all(|node| (node as usize) < nodes), "a node is missing");
        let ordered =
            rig.nodes.iter().zip(0..).all(|(node, index)| node.parent.is_none_or(|parent| parent < index));
        ensure!(ordered, "a node comes before its parent");
        let rest = rig.pose(None, 0.0);
        ensure!(
            rest.iter().chain(&rig.rig_pose(None, 0.0).joints).all(|map| map.is_finite()),
            "a node's transform is not finite"
        );
        for clip in &rig.clips {
            ensure!(clip.duration.is_finite(), "clip `{}` has no finite length", clip.name);
            for channel in &clip.channels {
                channel.check(rig).map_err(|cause| format!("clip `{}`: {cause}", clip.name))?;
            }
        }

        for material in &self.materials {
            material.splats.iter().try_for_each(|splats| splats.check(self))?;
            ensure!(
                material.is_sound(),
                "material `{}` has a factor that is negative or not a number",
                material.name
            );
            ensure!(
                material.textures.iter().all(|(_, texture)| (texture.image as usize) < self.images.len()),
                "material `{}` lacks an image",
                material.name
            );
        }
        let sound = |power: Vec3| power.is_finite() && power.min_element() >= 0.0;
        ensure!(
            self.lights.iter().all(|light| sound(light.emitter.power)),
            "a light's intensity is negative or not a number"
        );
        Ok(())
    }
}

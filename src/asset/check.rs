//! The checks that every imported or stored asset passes, so that later code can index freely.

use super::{Asset, Binding, Channel, KeySpan, MAX_TRIANGLES, Mesh, Property, Rig};
use crate::error::ensure;
use glam::Vec3;

/// The largest coordinate allowed. Squares of coordinates must stay within f32.
const MAX_COORDINATE: f32 = 1e15;

/// Whether every coordinate is a number within the limit.
fn is_in_range(vector: &Vec3) -> bool {
    vector.abs().cmple(Vec3::splat(MAX_COORDINATE)).all()
}

/// Whether an optional list is either absent or of the length that it must have.
fn is_empty_or_of_length(list: &[Vec3], length: usize) -> bool {
    list.is_empty() || list.len() == length
}

impl Binding {
    /// Checks that it can move this many vertices with this rig.
    pub fn check(&self, vertex_count: usize, rig: &Rig) -> Result<(), String> {
        self.check_influences(vertex_count, rig)?;
        self.check_keys(vertex_count, rig)?;
        let vector_lists = [&self.offsets, &self.normal_offsets, &self.keys, &self.key_normals];
        ensure!(
            vector_lists.into_iter().flatten().all(is_in_range),
            "a morph target or a key is not a number within ±{MAX_COORDINATE:e}"
        );
        Ok(())
    }

    fn check_influences(&self, vertex_count: usize, rig: &Rig) -> Result<(), String> {
        let influence_count = self.influences.len();
        let starts_match = match self.starts.last() {
            Some(&end) => {
                self.starts.len() == vertex_count + 1
                    && self.starts.is_sorted()
                    && end as usize == influence_count
            }
            None => influence_count == 0,
        };
        let offsets_match = is_empty_or_of_length(&self.offsets, influence_count)
            && is_empty_or_of_length(&self.normal_offsets, influence_count);
        ensure!(starts_match && offsets_match, "the skin weights do not match the vertices");
        let blends_match =
            !self.has_dual_quaternions() || self.has_joints() && self.dual_blends.len() == vertex_count;
        ensure!(blends_match, "the shares of dual quaternions do not match the vertices");
        ensure!(
            self.dual_blends.iter().all(|blend| blend.share.is_finite() && is_in_range(&blend.pivot)),
            "a share of dual quaternions is not a number"
        );

        let joint_count = rig.joints.len();
        for influence in &self.influences {
            let joint = influence.joint as usize;
            ensure!(joint < joint_count, "a vertex follows joint {joint}, but there are {joint_count}");
            ensure!(influence.weight.is_finite(), "a skin weight is not a number");
        }
        Ok(())
    }

    fn check_keys(&self, vertex_count: usize, rig: &Rig) -> Result<(), String> {
        let key_count = self.key_count();
        // A span has a key at the start of each step, and may have one more at the clip's end.
        let is_valid = |span: &KeySpan| {
            span.count > 0
                && (span.count - 1..=span.count).contains(&span.steps)
                && span.first as usize + span.count as usize <= key_count
        };
        let clips_match = !self.has_keys() || (self.spans.len() == rig.clips.len() && !self.has_joints());
        let vertices_match = key_count.checked_mul(vertex_count) == Some(self.keys.len())
            && is_empty_or_of_length(&self.key_normals, self.keys.len());
        ensure!(
            clips_match && self.spans.iter().all(is_valid) && vertices_match,
            "the keys do not match the vertices and the clips"
        );
        Ok(())
    }
}

impl Mesh {
    /// Checks what must hold before a mesh can be read or appended.
    pub fn check_geometry(&self) -> Result<(), String> {
        let vertex_count = self.positions.len();
        ensure!(
            vertex_count.max(self.triangles.len()) <= MAX_TRIANGLES,
            "a mesh has over {MAX_TRIANGLES} triangles or vertices"
        );
        let primvar_counts = self.primvars.iter().map(|values| ("values of a primvar", values.len()));
        let counts = [
            ("normals", self.normals.len()),
            ("tangents", self.tangents.len()),
            ("UVs", self.uvs.len()),
            ("colours", self.colors.len()),
        ];
        for (name, count) in counts.into_iter().chain(primvar_counts) {
            ensure!(
                count == 0 || count == vertex_count,
                "a mesh has {vertex_count} positions but {count} {name}"
            );
        }
        if let Some(vertex) = self.positions.iter().position(|position| !is_in_range(position)) {
            return Err(format!(
                "vertex {vertex} is at {}; coordinates must be numbers within ±{MAX_COORDINATE:e}",
                self.positions[vertex]
            ));
        }
        ensure!(self.uvs.iter().all(|uv| uv.is_finite()), "a texture coordinate is not a number");
        ensure!(self.primvars.iter().flatten().all(|value| value.is_finite()), "a primvar is not a number");
        for &vertex in self.triangles.as_flattened() {
            ensure!(
                (vertex as usize) < vertex_count,
                "a face uses vertex {vertex}, but the mesh has {vertex_count}"
            );
        }
        ensure!(self.materials.len() == self.triangles.len(), "the materials do not match the triangles");
        self.check_curves(MAX_COORDINATE)
    }
}

impl Channel {
    fn check(&self, rig: &Rig) -> Result<(), String> {
        ensure!((self.node as usize) < rig.nodes.len(), "it moves a node that does not exist");
        if let Property::Morph(morph) = self.property {
            ensure!((morph as usize) < rig.morphs.len(), "it moves a morph target that does not exist");
        }
        let key_count = self.times.len();
        let value_count = self.values.len();
        ensure!(
            key_count > 0 && value_count == key_count * self.values_per_key(),
            "it has {key_count} times but {value_count} values"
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
        ensure!(self.triangles() + self.segments() > 0, "it holds no triangles");
        Ok(())
    }

    /// Makes every check but one: the asset need not have any triangles.
    pub fn check_contents(&self) -> Result<(), String> {
        self.check_meshes()?;
        self.check_references()?;
        self.check_rig()?;
        self.check_materials()?;
        let is_valid_power = |power: Vec3| power.is_finite() && power.min_element() >= 0.0;
        ensure!(
            self.lights.iter().all(|light| is_valid_power(light.emitter.power)),
            "a light's intensity is negative or not a number"
        );
        Ok(())
    }

    fn check_meshes(&self) -> Result<(), String> {
        for mesh in self.meshes.iter().chain(&self.deforming) {
            mesh.check_geometry()?;
            ensure!(mesh.normals.iter().all(|normal| normal.is_finite()), "a normal is not a number");
            mesh.binding.check(mesh.positions.len(), &self.rig)?;
            ensure!(
                mesh.binding.spans.iter().all(|span| span.count == span.steps),
                "a mesh lacks a key for each step"
            );
            ensure!(!mesh.is_empty(), "it holds no triangles");
            let of_curves = mesh.segments.iter().map(|segment| &segment.material);
            ensure!(
                mesh.materials
                    .iter()
                    .chain(of_curves)
                    .all(|&material| (material as usize) < self.materials.len()),
                "a material is missing"
            );
        }
        ensure!(self.meshes.iter().all(|mesh| mesh.binding.is_empty()), "a rigid part has skin weights");
        ensure!(
            self.parts.is_empty() || self.deforming.iter().all(|mesh| mesh.binding.has_joints()),
            "it mixes rigid parts with keys"
        );
        Ok(())
    }

    /// Checks that each morph target, mesh and node that something refers to exists.
    fn check_references(&self) -> Result<(), String> {
        let rig = &self.rig;
        let mut used_morphs = rig.joints.iter().filter_map(|joint| joint.morph);
        ensure!(used_morphs.all(|morph| (morph as usize) < rig.morphs.len()), "a morph target is missing");

        let mut used_meshes = self.parts.iter().map(|part| part.mesh);
        ensure!(used_meshes.all(|mesh| (mesh as usize) < self.meshes.len()), "a part's mesh is missing");

        let mut used_nodes = (self.parts.iter().map(|part| part.node))
            .chain(rig.joints.iter().map(|joint| joint.node))
            .chain(self.cameras.iter().map(|camera| camera.node))
            .chain(self.lights.iter().map(|light| light.node));
        ensure!(used_nodes.all(|node| (node as usize) < rig.nodes.len()), "a node is missing");
        Ok(())
    }

    /// This poses the rig, so the references must have been checked.
    fn check_rig(&self) -> Result<(), String> {
        let rig = &self.rig;
        for (node, index) in rig.nodes.iter().zip(0..) {
            ensure!(node.parent.is_none_or(|parent| parent < index), "a node comes before its parent");
        }
        let node_transforms = rig.node_transforms(None, 0.0);
        let joint_transforms = rig.rig_pose(None, 0.0).joints;
        ensure!(
            node_transforms.iter().chain(&joint_transforms).all(|transform| transform.is_finite()),
            "a node's transform is not finite"
        );
        for clip in &rig.clips {
            ensure!(clip.duration.is_finite(), "clip `{}` has no finite length", clip.name);
            for channel in &clip.channels {
                channel.check(rig).map_err(|cause| format!("clip `{}`: {cause}", clip.name))?;
            }
        }
        Ok(())
    }

    fn check_materials(&self) -> Result<(), String> {
        for material in &self.materials {
            let name = &material.name;
            if let Some(splats) = &material.splats {
                splats.check(self)?;
            }
            ensure!(material.is_valid(), "material `{name}` has a factor that is negative or not a number");
            for image in material.images() {
                ensure!((image as usize) < self.images.len(), "material `{name}` lacks an image");
            }
            let is_plain = |texture: &super::Texture| self.images[texture.image as usize].paged().is_none();
            ensure!(
                material.textures.iter().all(|(_, map)| is_plain(map)),
                "material `{name}` has a paged image as a map"
            );
        }
        Ok(())
    }
}

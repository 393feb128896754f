//! The one gate that every imported or stored asset passes, so that later code can index freely.

use super::{Asset, Channel, MAX_TRIANGLES, Mesh, Skin};
use crate::error::ensure;

/// Squares of coordinates must stay within f32.
const MAX_COORDINATE: f32 = 1e15;

impl Skin {
    pub fn check(&self, vertices: usize, joints: usize) -> Result<(), String> {
        ensure!(
            self.influences.len() == vertices * self.per_vertex as usize,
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
        for (name, count) in
            [("normals", self.normals.len()), ("UVs", self.uvs.len()), ("colours", self.colors.len())]
        {
            ensure!(count == 0 || count == vertices, "a mesh has {vertices} positions but {count} {name}");
        }
        if let Some(vertex) =
            self.positions.iter().position(|p| !p.abs().cmple(glam::Vec3::splat(MAX_COORDINATE)).all())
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
    fn check(&self, nodes: usize) -> Result<(), String> {
        ensure!((self.node as usize) < nodes, "it moves a node that does not exist");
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
        let rig = &self.rig;
        let nodes = rig.nodes.len();
        for mesh in self.meshes.iter().chain(&self.skinned) {
            mesh.check_geometry()?;
            mesh.skin.check(mesh.positions.len(), rig.joints.len())?;
            ensure!(!mesh.triangles.is_empty(), "it holds no triangles");
            ensure!(
                mesh.materials.iter().all(|&index| (index as usize) < self.materials.len()),
                "a material is missing"
            );
        }
        ensure!(self.meshes.iter().all(|mesh| mesh.skin.is_empty()), "a rigid part has skin weights");
        ensure!(self.skinned.iter().all(|mesh| !mesh.skin.is_empty()), "the skinned mesh has no weights");
        ensure!(
            self.parts.iter().all(|part| (part.mesh as usize) < self.meshes.len()),
            "a part's mesh is missing"
        );
        ensure!(self.triangles() > 0, "it holds no triangles");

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
            rest.iter().chain(&rig.joint_maps(&rest)).all(|map| map.is_finite()),
            "a node's transform is not finite"
        );
        for clip in &rig.clips {
            ensure!(clip.duration.is_finite(), "clip `{}` has no finite length", clip.name);
            for channel in &clip.channels {
                channel.check(nodes).map_err(|cause| format!("clip `{}`: {cause}", clip.name))?;
            }
        }

        for material in &self.materials {
            let factors = [
                material.metallic,
                material.roughness,
                material.specular,
                material.base_color.min_element(),
                material.emission.min_element(),
            ];
            let sound = material.base_color.is_finite()
                && material.emission.is_finite()
                && factors.iter().all(|&x| x >= 0.0);
            ensure!(sound, "material `{}` has a factor that is negative or not a number", material.name);
            let mut textures = material.textures().into_iter().flatten();
            ensure!(
                textures.all(|texture| (texture.image as usize) < self.images.len()),
                "material `{}` lacks an image",
                material.name
            );
        }
        let sound = |power: glam::Vec3| power.is_finite() && power.min_element() >= 0.0;
        ensure!(
            self.lights.iter().all(|light| sound(light.emitter.power)),
            "a light's intensity is negative or not a number"
        );
        Ok(())
    }
}

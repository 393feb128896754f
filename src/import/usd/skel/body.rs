//! A body: a skeleton with the meshes that it deforms, and no animation. Any number of agents share one.

use super::animation::BlendShapeWeights;
use super::groom::BodyGroom;
use super::influences::{self, inherited};
use super::skeleton::{SKELETON_NODE, Skeleton};
use super::{SkelBinding, blend_shape, blend_shape_names, has_binding_api};
use crate::asset::{Asset, Binding, BodyShape, Extent, Rig};
use crate::import::Ignored;
use crate::import::blend_shape::BlendShape;
use crate::import::deforming::{DeformingMeshBuilder, Source};
use crate::import::stage::{digest, error_at};
use crate::import::usd::gprim::{self, Gprim};
use crate::import::usd::inherited::Inherited;
use crate::import::usd::prim::Prim;
use crate::import::usd::shade::MaterialCache;
use crate::import::usd::shade::primvar::NAMESPACE;
use crate::import::usd::value::to_affine;
use glam::DAffine3;
use openusd::sdf::Path;
use std::hash::Hash;
use std::rc::Rc;
use xxhash_rust::xxh3::Xxh3;

const SKINNING_METHOD: &str = "primvars:skel:skinningMethod";
const GEOM_BIND_TRANSFORM: &str = "primvars:skel:geomBindTransform";

#[derive(Clone)]
pub struct Body {
    /// It has no joints if the body has only blend shapes.
    pub skeleton: Skeleton,
    /// An asset with no geometry, which has the materials that the faces refer to.
    pub(super) materials: Asset,
    pub(super) meshes: Rc<Vec<BodyMesh>>,
    pub(super) grooms: Vec<Rc<BodyGroom>>,
}

/// One of a body's meshes as it is at the first frame, in the bind pose.
#[derive(Clone)]
pub(super) struct BodyMesh {
    pub path: Path,
    pub source: Source,
    pub geom_bind_transform: DAffine3,
    /// The point that each vertex was made from.
    vertex_points: Vec<u32>,
    /// They have no curves yet.
    blend_shapes: Vec<(Path, BlendShape)>,
}

/// A number that two bindings share only if their bodies are read from the very same opinions. It reads no mesh.
/// `stage` is any prim of the stage.
pub fn opinions_digest(
    binding: &SkelBinding,
    stage: &Prim,
    materials: &mut MaterialCache,
    ignored: &mut Ignored,
) -> Result<u128, String> {
    let hasher = &mut Xxh3::new();
    if binding.has_joint_influences {
        stage.prim_at(&binding.skeleton).hash_opinions(&Skeleton::ATTRIBUTES, hasher)?;
    }
    let common_ancestor = binding.common_ancestor();
    for (path, _) in &binding.targets {
        let mesh = stage.prim_at(path);
        gprim::hash_opinions(&mesh, materials, hasher, &mut ignored.at_prim(path))
            .and_then(|()| hash_skinning(&mesh, &common_ancestor, hasher))
            .map_err(|cause| error_at(path.as_str(), cause))?;
    }
    Ok(hasher.digest128())
}

/// Hashes the opinions on what a mesh inherits, and on its blend shapes.
fn hash_skinning(mesh: &Prim, common_ancestor: &Path, hasher: &mut Xxh3) -> Result<(), String> {
    for ancestor in mesh.ancestors_and_self().iter().filter(|ancestor| ancestor.path() != mesh.path()) {
        let has_bodys_primvars = !common_ancestor.has_prefix(ancestor.path());
        let is_inherited = |name: &str| match name.strip_prefix(NAMESPACE) {
            Some(primvar) => has_bodys_primvars || primvar.starts_with("skel:"),
            None => name == influences::JOINT_ORDER,
        };
        (ancestor.type_name() == "SkelRoot", has_binding_api(ancestor)).hash(hasher);
        ancestor.hash_opinions_where(is_inherited, hasher)?;
    }
    for path in mesh.targets("skel:blendShapeTargets") {
        let shape = mesh.prim_at(&path);
        shape.type_name().hash(hasher);
        shape.hash_opinions_where(|_| true, hasher)?;
    }
    Ok(())
}

impl Body {
    pub fn read(
        binding: &SkelBinding,
        stage: &Prim,
        materials: &mut MaterialCache,
        ignored: &mut Ignored,
    ) -> Result<Self, String> {
        let mut body = Self {
            skeleton: Skeleton::default(),
            materials: Asset::default(),
            meshes: Rc::default(),
            grooms: Vec::new(),
        };
        if binding.has_joint_influences {
            let (first_target, _) = &binding.targets[0];
            body.skeleton = Skeleton::read(&stage.prim_at(&binding.skeleton))
                .map_err(|cause| error_at(first_target.as_str(), cause))?;
        }
        let common_ancestor = binding.common_ancestor();
        for (path, inherited) in &binding.targets {
            let prim = stage.prim_at(path);
            let ignored = &mut ignored.at_prim(path);
            let primvars = inherited.primvars.without_ancestors_of(&common_ancestor);
            let inherited = Inherited { primvars, ..inherited.clone() };
            let mesh = Gprim::new(&prim, &inherited, materials, &mut body.materials, ignored)
                .and_then(|gprim| BodyMesh::read(&prim, &gprim, &body.skeleton, ignored))
                .map_err(|cause| error_at(path.as_str(), cause))?;
            Rc::make_mut(&mut body.meshes).push(mesh);
        }
        body.paint_curves(ignored)?;
        Ok(body)
    }

    pub fn is_empty(&self) -> bool {
        self.meshes.iter().all(|mesh| mesh.source.mesh.is_empty())
    }

    /// A hash of all that it holds. Images are compared by their names alone.
    pub fn digest(&self) -> u128 {
        let of_mesh = |BodyMesh { source, vertex_points, blend_shapes, .. }: &BodyMesh| {
            let weights = Binding::of_terms(source.weights.iter().cloned());
            let shapes = Vec::from_iter(blend_shapes.iter().map(|(_, shape)| (&shape.name, &shape.stops)));
            digest(&(&source.mesh, weights, &source.dual_shares, vertex_points, shapes))
        };
        let image_names = Vec::from_iter(self.materials.images.iter().map(|image| &image.name));
        let meshes = Vec::from_iter(self.meshes.iter().map(of_mesh));
        digest(&(&self.skeleton, &self.materials.materials, image_names, meshes))
    }

    /// The length of its diagonal, in its skeleton's space.
    pub fn size(&self) -> f64 {
        let to_rest = self.skeleton.bind_to_rest();
        let positions = self.meshes.iter().flat_map(|mesh| &mesh.source.mesh.positions);
        Extent::from_iter(positions.map(|position| to_rest.transform_point3(position.as_dvec3())))
            .size()
            .length()
    }

    /// The sum of each joint's weights.
    pub fn joint_weights(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.skeleton.joint_count() as usize];
        for term in self.meshes.iter().flat_map(|mesh| &mesh.source.weights).flatten() {
            // The fallback joint is not one of the skeleton's.
            if let Some(sum) = sums.get_mut(term.joint as usize) {
                *sum += f64::from(term.weight);
            }
        }
        sums
    }

    /// The body as one asset, with a rig of its skeleton. Each of the rig's clips has the weights with the same index.
    pub fn asset(
        &self,
        mut rig: Rig,
        weights: &[BlendShapeWeights],
        body_shapes: &[BodyShape],
    ) -> Result<Asset, String> {
        let mut deforming = DeformingMeshBuilder::new(rig.node_transforms(None, 0.0));
        let skin = self.skeleton.add_skin(&mut deforming);
        for mesh in self.meshes.iter() {
            let mut source = mesh.source.clone();
            let first_morph = rig.morphs.len() as u32;
            for (path, shape) in &mesh.blend_shapes {
                let curves = weights.iter().map(|of_clip| of_clip.curve(&shape.name)).collect();
                BlendShape { curves, ..shape.clone() }
                    .add_to(&mut source, &mesh.vertex_points, &mut rig, SKELETON_NODE, body_shapes)
                    .map_err(|cause| format!("{}: blend shape {path}: {cause}", mesh.path))?;
            }
            deforming.add(source, skin, first_morph).map_err(|cause| format!("{}: {cause}", mesh.path))?;
        }
        let (deforming, joints) = deforming.finish();
        let mut asset = Asset { deforming, rig: Rig { joints, ..rig }, ..self.materials.clone() };
        self.grooms.iter().try_for_each(|groom| groom.add_to(&mut asset, self))?;
        asset.check()?;
        Ok(asset)
    }
}

impl BodyMesh {
    fn read(prim: &Prim, gprim: &Gprim, skeleton: &Skeleton, ignored: &mut Ignored) -> Result<Self, String> {
        if gprim.is_time_varying()? {
            ignored.leave_out("animated points under a skin or blend shapes");
        }
        let mut authored =
            inherited(prim, GEOM_BIND_TRANSFORM, |owner, name| owner.array(name, 0.0, to_affine))?;
        let geom_bind_transform = match authored.pop() {
            Some(transform) if skeleton.joint_count() > 0 => transform,
            _ => DAffine3::IDENTITY,
        };

        // Welding splits points into vertices, while influences and offsets are given for points.
        let (polygons, mut vertex_points) = gprim.surface_at(0.0)?.welded()?;
        if let Some(file_points) = gprim.nearest_file_points()? {
            ignored
                .approximate("the skin of NURBS and Hermite curves, whose Béziers follow the nearest points");
            vertex_points.iter_mut().for_each(|point| *point = file_points[*point as usize]);
        }
        let mut source = Source::default();
        source.mesh.append(&polygons.triangulated(ignored)?, geom_bind_transform);
        source.mesh.name_triangles_from(0, prim.path().as_str());
        source.weights = influences::read(prim, skeleton, &vertex_points, ignored)?;
        if inherited(prim, SKINNING_METHOD, |owner, name| owner.token(name))? == "dualQuaternion" {
            source.dual_shares = vec![1.0; vertex_points.len()];
        }

        let shape_names = blend_shape_names(prim)?;
        let shape_paths = prim.targets("skel:blendShapeTargets");
        let is_missing = |path: &Path| prim.prim_at(path).type_name() != "BlendShape";
        if shape_names.len() > shape_paths.len() || shape_paths.iter().any(is_missing) {
            ignored.leave_out("blend shapes whose targets are missing");
        }
        let mut blend_shapes = Vec::new();
        for (name, path) in shape_names.iter().zip(shape_paths) {
            let shape = blend_shape::read(&prim.prim_at(&path), name, geom_bind_transform)
                .map_err(|cause| format!("blend shape {path}: {cause}"))?;
            blend_shapes.push((path, shape));
        }
        Ok(Self { path: prim.path().clone(), source, geom_bind_transform, vertex_points, blend_shapes })
    }
}

//! UsdSkel. A skeleton, its animation, and the meshes that it skins and blends become one asset.

mod animation;
mod blend_shape;
mod influences;
mod skeleton;

use super::gprim::Gprim;
use super::inherited::Inherited;
use super::prim::Prim;
use super::prim_state::PrimState;
use super::shade::MaterialCache;
use super::value::to_affine;
use crate::asset::{AnimatedTransform, Asset};
use crate::import::Ignored;
use crate::import::deforming::{DeformingMeshBuilder, PlacedSkin, Source};
use crate::import::stage::Drawable;
use animation::BlendShapeWeights;
use glam::DAffine3;
use influences::{JOINT_INDICES, inherited, owner_of};
use openusd::sdf::Path;
use skeleton::{SKELETON_NODE, Skeleton};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

const SKINNING_METHOD: &str = "primvars:skel:skinningMethod";
const GEOM_BIND_TRANSFORM: &str = "primvars:skel:geomBindTransform";

/// Whether SkelBindingAPI is applied to a prim. Without it, OpenUSD ignores the prim's `skel:` properties.
pub fn has_binding_api(prim: &Prim) -> bool {
    prim.api_schemas().iter().any(|schema| schema == "SkelBindingAPI")
}

/// The names of a mesh's blend shapes, which it cannot inherit.
fn blend_shape_names(mesh: &Prim) -> Result<Vec<String>, String> {
    let names = mesh.tokens("skel:blendShapes")?;
    Ok(if names.is_empty() || has_binding_api(mesh) { names } else { Vec::new() })
}

/// A gprim that a skeleton deforms, by its joints or by blend shapes.
pub struct SkinningTarget<'a> {
    prim: Prim<'a>,
    skeleton: Prim<'a>,
    has_joint_influences: bool,
}

impl<'a> SkinningTarget<'a> {
    /// Returns `None` unless the gprim is under a SkelRoot, is bound to a Skeleton, and has something to deform it by.
    pub fn of(prim: &Prim<'a>, inherited: &Inherited, ignored: &mut Ignored) -> Result<Option<Self>, String> {
        if !inherited.is_in_skel_root {
            if inherited.skeleton.is_some() {
                ignored.leave_out("the skeleton of a mesh that is not under a SkelRoot");
            }
            return Ok(None);
        }
        let has_joint_influences = owner_of(prim, JOINT_INDICES)?.is_some();
        if !has_joint_influences && blend_shape_names(prim)?.is_empty() {
            return Ok(None);
        }
        let skeleton = inherited.skeleton.as_ref().map(|path| prim.prim_at(path));
        let Some(skeleton) = skeleton.filter(|skeleton| skeleton.type_name() == "Skeleton") else {
            ignored.leave_out("the skin and the blend shapes of a mesh that is bound to no Skeleton");
            return Ok(None);
        };
        Ok(Some(Self { prim: prim.clone(), skeleton, has_joint_influences }))
    }
}

/// The skinning targets of a subtree, grouped into the assets that they will become.
#[derive(Default)]
pub struct SkelBindings {
    /// The key is the skeleton's path. A target that cannot move with the others of its skeleton, since it has no
    /// joint influences or its visibility varies, is under its own path.
    by_path: BTreeMap<Path, SkelBinding>,
}

impl SkelBindings {
    /// Adds a target, given its `state` and the `visibility` in that.
    pub fn add(
        &mut self,
        target: &SkinningTarget,
        state: &PrimState,
        visibility: &AnimatedTransform,
        materials: &mut MaterialCache,
        ignored: &mut Ignored,
    ) -> Result<(), String> {
        let is_always_visible = matches!(visibility, AnimatedTransform::Fixed(_));
        let owner =
            if target.has_joint_influences && is_always_visible { &target.skeleton } else { &target.prim };
        let binding = match self.by_path.entry(owner.path().clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(SkelBinding::new(target, state, visibility, ignored)?),
        };
        let gprim = Gprim::new(&target.prim, &state.inherited, materials, &mut binding.asset, ignored)?;
        binding.add_mesh(&target.prim, &gprim, ignored)
    }

    /// One drawable for each group that has triangles.
    pub fn into_drawables(self) -> Result<Vec<Drawable>, String> {
        let mut drawables = Vec::new();
        for (path, binding) in self.by_path {
            let drawable =
                binding.into_drawable(path.as_str()).map_err(|cause| format!("{path}: {cause}"))?;
            drawables.extend(drawable);
        }
        Ok(drawables)
    }
}

/// A skeleton and its animation, with the targets that have been added to it.
struct SkelBinding {
    /// It has the rig and the materials. Its mesh is in `deforming` until the end.
    asset: Asset,
    transform: AnimatedTransform,
    skeleton: Skeleton,
    blend_shape_weights: BlendShapeWeights,
    deforming: DeformingMeshBuilder,
    skin: PlacedSkin,
}

impl SkelBinding {
    /// Starts the binding for a target. One with joint influences is in its skeleton's space. One with only blend
    /// shapes stays in its own, and takes nothing from the skeleton but its animation.
    fn new(
        target: &SkinningTarget,
        state: &PrimState,
        visibility: &AnimatedTransform,
        ignored: &mut Ignored,
    ) -> Result<Self, String> {
        let animation_source = Inherited::compute(&target.skeleton)?.animation_source;
        let mut transform = state.transform.clone();
        let mut skeleton = Skeleton::default();
        if target.has_joint_influences {
            transform = state.transform_of(&target.skeleton)?;
            skeleton = Skeleton::read(&target.skeleton)?;
        }

        let mut rig = skeleton.rig();
        let mut blend_shape_weights = BlendShapeWeights::none();
        if let Some(path) = animation_source {
            let animation = target.prim.prim_at(&path);
            if animation.type_name() != "SkelAnimation" {
                ignored
                    .at_prim(target.skeleton.path())
                    .leave_out("a `skel:animationSource` that is no SkelAnimation");
            }
            animation::add_clip(&mut rig, &animation, &skeleton)
                .map_err(|cause| format!("animation {}: {cause}", animation.path()))?;
            blend_shape_weights = BlendShapeWeights::read(&animation)?;
        }

        let mut deforming = DeformingMeshBuilder::new(rig.node_transforms(None, 0.0));
        let skin = skeleton.add_skin(&mut deforming);
        Ok(Self {
            asset: Asset { rig, ..Asset::default() },
            transform: visibility.compose(&transform),
            skeleton,
            blend_shape_weights,
            deforming,
            skin,
        })
    }

    /// Adds a target's mesh as it is at the first frame, with its joint influences and its blend shapes.
    fn add_mesh(&mut self, prim: &Prim, gprim: &Gprim, ignored: &mut Ignored) -> Result<(), String> {
        if gprim.is_time_varying()? {
            ignored.leave_out("animated points under a skin or blend shapes");
        }
        if inherited(prim, SKINNING_METHOD, |owner, name| owner.token(name))? == "dualQuaternion" {
            ignored.approximate("dual quaternions, so skins blend linearly");
        }
        let mut authored =
            inherited(prim, GEOM_BIND_TRANSFORM, |owner, name| owner.array(name, 0.0, to_affine))?;
        let geom_bind_transform = match authored.pop() {
            Some(transform) if self.skeleton.joint_count() > 0 => transform,
            _ => DAffine3::IDENTITY,
        };

        // Welding splits points into vertices, while influences and offsets are given for points.
        let (polygons, vertex_points) = gprim.surface_at(0.0)?.welded()?;
        let mut source = Source::default();
        source.mesh.append(&polygons.triangulated(ignored)?, geom_bind_transform);
        source.mesh.name_triangles_from(0, prim.path().as_str());
        source.weights = influences::read(prim, &self.skeleton, &vertex_points, ignored)?;

        let first_morph = self.asset.rig.morphs.len() as u32;
        let shape_names = blend_shape_names(prim)?;
        let shape_paths = prim.targets("skel:blendShapeTargets");
        let is_missing = |path: &Path| prim.prim_at(path).type_name() != "BlendShape";
        if shape_names.len() > shape_paths.len() || shape_paths.iter().any(is_missing) {
            ignored.leave_out("blend shapes whose targets are missing");
        }
        for (name, path) in shape_names.iter().zip(shape_paths) {
            let with_path = |cause| format!("blend shape {path}: {cause}");
            let weight_curve = self.blend_shape_weights.curve(name);
            let shape = blend_shape::read(&prim.prim_at(&path), name, geom_bind_transform, weight_curve)
                .map_err(with_path)?;
            shape
                .add_to(
                    &mut source,
                    &vertex_points,
                    &mut self.asset.rig,
                    SKELETON_NODE,
                    &prim.stage.loader.body_shapes,
                )
                .map_err(with_path)?;
        }
        self.deforming.add(source, self.skin, first_morph)
    }

    /// Returns `None` if it has no triangles.
    fn into_drawable(self, path: &str) -> Result<Option<Drawable>, String> {
        let (Some(mesh), joints) = self.deforming.finish() else { return Ok(None) };
        let mut asset = self.asset;
        asset.deforming = Some(mesh);
        asset.rig.joints = joints;
        Drawable::new(path, asset, self.transform).map(Some)
    }
}

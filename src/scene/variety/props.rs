//! Props: other assets that a joint holds. Each becomes a rigid part on that joint's node, so it follows any pose.

use super::Item;
use super::build::VarietyBuilder;
use crate::asset::{Asset, Mesh, Part, Rig};
use crate::context::Context;
use crate::error::{self, ensure};
use crate::scene::Model;
use crate::scene::placement::variation;
use crate::scene::shot::keys::{self, Grip, Prop, Varying};
use crate::warnings::Warning;
use glam::{DAffine3, DMat3, DVec3};
use std::collections::{BTreeMap, BTreeSet};

impl Prop {
    /// How it is held, with its trait's keys for any that it leaves out.
    pub(super) fn grip(&self, keys: &keys::Trait) -> Grip {
        let own = match self {
            Self::Asset(name) => Grip { asset: name.clone(), ..Grip::default() },
            Self::Table(grip) => grip.clone(),
        };
        Grip {
            asset: own.asset,
            joint: own.joint.or_else(|| keys.joint.clone()),
            position: own.position.or(keys.position),
            rotation: own.rotation.or(keys.rotation),
            scale: own.scale.or(keys.scale),
        }
    }
}

/// A shot's assets by name. Each that is ever held is here as one static mesh.
pub(super) struct Props(BTreeMap<String, Option<Asset>>);

impl Props {
    /// `models` are those of `assets`, before any has its variety.
    pub fn new(models: &[Model], assets: &BTreeMap<String, keys::Asset>, context: &Context) -> Self {
        let traits = assets.values().flat_map(|asset| asset.variety.values());
        let held: BTreeSet<String> =
            traits.flat_map(|keys| keys.props.iter().flatten().map(|prop| prop.grip(keys).asset)).collect();
        let as_prop = |Model { name, asset, .. }: &Model| {
            if !asset.rig.clips.is_empty() {
                context.give(
                    Warning::left_out("the clips of an asset where it is held as a prop").at_prim(name),
                );
            }
            if !assets[name].variety.is_empty() {
                let what = "the `variety` of an asset where it is held as a prop; its holder's can name its materials";
                context.give(Warning::left_out(what).at_prim(name));
            }
            Asset {
                images: asset.images.clone(),
                ..Asset::of_mesh(asset.baked(None, 0.0), asset.materials.clone())
            }
        };
        Self(
            models
                .iter()
                .map(|model| (model.name.clone(), held.contains(&model.name).then(|| as_prop(model))))
                .collect(),
        )
    }

    fn find(&self, name: &str) -> Result<&Asset, String> {
        let unknown = || {
            format!("there is no asset `{name}`; {}", error::suggest(name, self.0.keys().map(String::as_str)))
        };
        let asset = self.0.get(name).and_then(Option::as_ref).ok_or_else(unknown)?;
        ensure!(asset.splats().is_none(), "`{name}` is made of splats, which cannot be held");
        Ok(asset)
    }
}

/// The node with this name. A mesh often has the name of the joint that it hangs from, which comes before it.
fn find_joint(rig: &Rig, name: &str) -> Result<u32, String> {
    let known = || rig.node_names.iter().map(String::as_str).filter(|name| !name.is_empty());
    let named =
        Vec::from_iter((0..).zip(&rig.node_names).filter(|(_, own)| *own == name).map(|(node, _)| node));
    let is_joint = |node: &&u32| rig.joints.iter().any(|joint| joint.node == **node);
    let is_parent = |node: &&u32| rig.nodes.iter().any(|child| child.parent == Some(**node));
    let best = named.iter().find(is_parent).or(named.iter().find(is_joint)).or(named.first());
    best.copied().ok_or_else(|| format!("the asset has no joint `{name}`; {}", error::suggest(name, known())))
}

/// The transform from a prop's space to that of its joint's node.
fn offset(grip: &Grip, joint_at_rest: DAffine3) -> Result<DAffine3, String> {
    let is_range = |value| matches!(value, Some(Varying::Range(_)));
    ensure!(
        !is_range(grip.rotation) && !is_range(grip.scale),
        "a prop's `rotation` and `scale` take no range"
    );
    let rotation = variation::rotation(variation::degrees(grip.rotation, 0.0).unwrap_or_default());
    let position = grip.position.map_or(DVec3::ZERO, DVec3::from);
    let offset =
        DAffine3::from_scale_rotation_translation(variation::scale(grip.scale, 0.0), rotation, position);

    // Skeletons are often scaled by 100 or 0.01, which a prop should not be.
    let DMat3 { x_axis, y_axis, z_axis } = joint_at_rest.matrix3;
    let unscale = DVec3::new(x_axis.length(), y_axis.length(), z_axis.length()).recip();
    ensure!(unscale.is_finite(), "its joint has a scale of zero");
    Ok(DAffine3::from_scale(unscale) * offset)
}

impl VarietyBuilder<'_> {
    /// Adds a part for each of a trait's `props`, if it has those.
    pub(super) fn add_props(&mut self, keys: &keys::Trait, column: u32, props: &Props) -> Result<(), String> {
        let asset = &mut *self.asset;
        for (grip, number) in keys.props.iter().flatten().map(|prop| prop.grip(keys)).zip(1..) {
            let prop = props.find(&grip.asset)?;
            let joint =
                grip.joint.as_ref().ok_or_else(|| format!("`{}` needs a `joint` to hold it", grip.asset))?;
            let node = find_joint(&asset.rig, joint)?;

            // The offset goes into the mesh, since a further node would change the rig, and so call for a new cook.
            let mut mesh = Mesh::default();
            mesh.append(&prop.meshes[0], offset(&grip, asset.rig.node_transforms(None, 0.0)[node as usize])?);
            mesh.check_geometry().map_err(|cause| format!("`{}`, as it is held: {cause}", grip.asset))?;
            let materials =
                Vec::from_iter(prop.materials.iter().map(|own| asset.add_material(own, &prop.images)));
            mesh.materials_mut().for_each(|material| *material = materials[*material as usize]);

            asset.parts.push(Part { mesh: asset.meshes.len() as u32, node });
            asset.meshes.push(mesh);
            asset.prop_count += 1;
            self.part_items.push(Some(Item { column, number }));
        }
        Ok(())
    }
}

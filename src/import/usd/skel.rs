//! UsdSkel: a skeleton, its animation, and the meshes that it skins and blends, as one asset.

use super::mesh::Geometry;
use super::prim::{Prim, affine, index, numbers, single, turn};
use crate::asset::{Asset, Channel, Clip, Interpolation, JointTerm, Node, Property, Rig, normal_map};
use crate::error::ensure;
use crate::import::Ignored;
use crate::import::blend::BlendShape;
use crate::import::deforming::{Deforming, PlacedSkin, Source, Target, Weights};
use crate::import::stage::Samples;
use crate::import::surface::Scope;
use glam::{DAffine3, Vec3, Vec4};
use std::collections::HashMap;

pub const JOINT_INDICES: &str = "primvars:skel:jointIndices";

/// Node zero is the skeleton's own space, and its joints follow.
pub struct Character {
    pub asset: Asset,
    joints: HashMap<String, u32>,
    count: u32,
    deforming: Deforming,
    skin: PlacedSkin,
    shapes: Vec<String>,
    shape_weights: Samples<Vec<f32>>,
}

fn animate(rig: &mut Rig, animation: &Prim, joints: &HashMap<String, u32>) -> Result<(), String> {
    let (names, vector) = (animation.texts("joints")?, |own: [f64; 3]| single::<3, Vec3>(own).extend(0.0));
    let lists = [
        (Property::Translation, animation.arrays("translations", vector)?),
        (Property::Rotation, animation.arrays("rotations", |own| Vec4::from(turn(own).as_quat()))?),
        (Property::Scale, animation.arrays("scales", vector)?),
    ];
    let mut channels = Vec::new();
    for (property, samples) in lists.iter().filter(|own| own.1.values.iter().any(|list| !list.is_empty())) {
        ensure!(
            samples.values.iter().all(|list| list.len() == names.len()),
            "its {property:?} keys are not one for each of its {} joints",
            names.len()
        );
        for (place, node) in
            names.iter().enumerate().filter_map(|(place, name)| Some((place, joints.get(name)? + 1)))
        {
            let Samples { times, values } =
                Samples::new(samples.times.clone(), samples.values.iter().map(|list| list[place]).collect());
            let times = times.into_iter().map(|time| time as f32).collect();
            rig.nodes[node as usize].matrix = None;
            channels.push(Channel {
                node,
                property: *property,
                interpolation: Interpolation::Linear,
                times,
                values,
            });
        }
    }
    let (name, duration) =
        (animation.path().name().unwrap_or_default().into(), animation.clock.timeline.duration());
    rig.clips.push(Clip { name, duration, channels });
    Ok(())
}

impl Character {
    /// With no skeleton it only blends shapes, in the space of its one mesh.
    pub fn new(skeleton: Option<&Prim>, animation: Option<&Prim>) -> Result<Self, String> {
        let names = skeleton.map_or(Ok(vec![]), |own| own.texts("joints"))?;
        let maps = |name| skeleton.map_or(Ok(vec![]), |own| own.array(name, 0.0, affine));
        let (binds, rests, count) = (maps("bindTransforms")?, maps("restTransforms")?, names.len());
        ensure!(binds.len() == count, "its skeleton has {count} joints and {} bind transforms", binds.len());
        ensure!(
            binds.iter().all(|bind| bind.inverse().is_finite()),
            "a bind transform of its skeleton has no inverse"
        );
        let (mut rig, mut joints) =
            (Rig { nodes: vec![Node::default()], ..Rig::default() }, HashMap::<String, u32>::new());
        for (place, name) in names.iter().enumerate() {
            let parent = name.rmatch_indices('/').find_map(|(end, _)| joints.get(&name[..end])).copied();
            let bound = || {
                parent.map_or(DAffine3::IDENTITY, |parent| binds[parent as usize].inverse()) * binds[place]
            };
            rig.nodes.push(Node::of(
                Some(parent.map_or(0, |parent| parent + 1)),
                rests.get(place).copied().unwrap_or_else(bound),
            ));
            joints.insert(name.clone(), place as u32);
        }
        let (mut shapes, mut shape_weights) = (vec![], Samples::constant(vec![]));
        if let Some(animation) = animation {
            animate(&mut rig, animation, &joints)
                .map_err(|cause| format!("animation {}: {cause}", animation.path()))?;
            (shapes, shape_weights) =
                (animation.texts("blendShapes")?, animation.arrays("blendShapeWeights", |[own]| own as f32)?);
        }
        // A point that no joint pulls stays with the skeleton, which is the last.
        let nodes: Vec<u32> = (1..=count as u32).chain([0]).collect();
        let inverses: Vec<DAffine3> =
            binds.iter().map(DAffine3::inverse).chain([DAffine3::IDENTITY]).collect();
        let mut deforming = Deforming::new(rig.pose(None, 0.0));
        let skin = deforming.place(&nodes, &inverses);
        Ok(Self {
            asset: Asset { rig, ..Asset::default() },
            joints,
            count: count as u32,
            deforming,
            skin,
            shapes,
            shape_weights,
        })
    }

    /// `order` has the mesh's own names for the joints, if it has any.
    fn weights(&self, mesh: &Prim, order: &[String], points: &[u32]) -> Result<Weights, String> {
        let Some((indices, scope)) = mesh.primvar(JOINT_INDICES, 0.0, index)?.filter(|_| self.count > 0)
        else {
            return Ok(vec![]);
        };
        let weights =
            mesh.primvar("primvars:skel:jointWeights", 0.0, |[own]| own as f32)?.map_or(vec![], |own| own.0);
        let each = mesh
            .metadata(JOINT_INDICES, "elementSize")?
            .and_then(|size| numbers(&size)?.pop())
            .unwrap_or(1.0) as usize;
        let joint = |own: u32| match order.get(own as usize) {
            Some(name) => Ok(self.joints.get(name).copied().unwrap_or(self.count)),
            None if order.is_empty() && own < self.count => Ok(own),
            None => Err(format!("a point follows joint {}, which is not there", own as i32)),
        };
        let of_point = |&point: &u32| {
            let first = if scope == Scope::Whole { 0 } else { (point as usize).saturating_mul(each) };
            let slots = first..first.saturating_add(each);
            let own = indices
                .get(slots.clone())
                .zip(weights.get(slots))
                .ok_or("its joint indices and weights are too few for its points")?;
            let pulls = own
                .0
                .iter()
                .zip(own.1)
                .filter(|pull| *pull.1 > 0.0)
                .map(|(&own, &weight)| Ok(JointTerm::plain(joint(own)?, weight)));
            let pulls: Vec<JointTerm> = pulls.collect::<Result<_, String>>()?;
            Ok(if pulls.is_empty() { vec![JointTerm::plain(self.count, 1.0)] } else { pulls })
        };
        points.iter().map(of_point).collect()
    }

    fn blend_shape(&self, name: &str, shape: &Prim, bind: DAffine3) -> Result<BlendShape, String> {
        let points = shape.array("pointIndices", 0.0, index)?;
        let target = |offsets: &str, normals: &str| -> Result<Target, String> {
            let (offsets, normals) = (
                shape.array(offsets, 0.0, single::<3, Vec3>)?,
                shape.array(normals, 0.0, single::<3, Vec3>)?,
            );
            ensure!(
                points.is_empty() || points.len() == offsets.len(),
                "it has {} offsets for {} points",
                offsets.len(),
                points.len()
            );
            let (map, turn) = (bind.matrix3.as_mat3(), normal_map(bind.matrix3).as_mat3());
            let shifts = |place: usize| {
                [
                    map * offsets[place],
                    turn * normals.get(place).copied().unwrap_or_default() / turn.x_axis.length(),
                ]
            };
            Ok((0..offsets.len())
                .map(|place| (points.get(place).copied().unwrap_or(place as u32), shifts(place)))
                .collect())
        };
        let mut stops = vec![(1.0, target("offsets", "normalOffsets")?)];
        for own in shape
            .properties()?
            .iter()
            .filter(|own| own.starts_with("inbetweens:") && !own.ends_with(":normalOffsets"))
        {
            if let Some(weight) = shape.metadata(own, "weight")?.and_then(|weight| numbers(&weight)?.pop()) {
                stops.push((weight as f32, target(own, &format!("{own}:normalOffsets"))?));
            }
        }
        let (place, Samples { times, values }) =
            (self.shapes.iter().position(|own| own == name), &self.shape_weights);
        let curve = times
            .iter()
            .zip(values)
            .filter_map(|(&time, list)| Some((time as f32, *list.get(place?)?)))
            .collect();
        Ok(BlendShape { stops, rest: 0.0, curves: vec![curve] })
    }

    pub fn add(&mut self, mesh: &Prim, geometry: &Geometry, ignored: &mut Ignored) -> Result<(), String> {
        if geometry.varies()? {
            ignored.insert("animated points under a skin or blend shapes".into());
        }
        if mesh.text("primvars:skel:skinningMethod")? == "dualQuaternion" {
            ignored.insert("dual quaternions, so skins blend linearly".into());
        }
        let bind = mesh
            .array("primvars:skel:geomBindTransform", 0.0, affine)?
            .pop()
            .filter(|_| self.count > 0)
            .unwrap_or_default();
        let (polygons, points) = geometry.surface(0.0)?.welded()?;
        let (mut source, first_morph) = (Source::default(), self.asset.rig.morphs.len() as u32);
        source.mesh.append(&polygons.triangulated(ignored)?, bind);
        let orders =
            mesh.line().iter().map(|prim| prim.texts("skel:joints")).collect::<Result<Vec<_>, _>>()?;
        source.weights =
            self.weights(mesh, orders.iter().rfind(|order| !order.is_empty()).unwrap_or(&vec![]), &points)?;
        for (name, path) in
            mesh.texts("skel:blendShapes")?.iter().zip(mesh.targets("skel:blendShapeTargets")?)
        {
            let shape = self.blend_shape(name, &mesh.other(&path), bind);
            shape
                .and_then(|shape| shape.add_to(&mut source, &points, &mut self.asset.rig, 0))
                .map_err(|cause| format!("blend shape {path}: {cause}"))?;
        }
        self.deforming.add(source, self.skin, first_morph)
    }

    /// `None` if it has no triangles.
    pub fn finish(mut self) -> Option<Asset> {
        (self.asset.deforming, self.asset.rig.joints) = self.deforming.finish();
        self.asset.deforming.is_some().then_some(self.asset)
    }
}

//! The node tree and its animations.

use super::{data::Data, morph::Morphs};
use crate::asset::{Channel, Clip, Interpolation, Node, Property};
use crate::error::ensure;
use glam::{DAffine3, Mat4, Quat, Vec3};
use gltf::animation::{Interpolation as Curve, Property as Target};
use gltf::scene::Transform;

/// The file's nodes, ordered so that parents come first.
pub struct Tree<'a> {
    ordered: Vec<gltf::Node<'a>>,
    /// By the file's own numbers.
    places: Vec<u32>,
    parents: Vec<Option<usize>>,
    in_scene: Vec<bool>,
}

pub fn interpolation(sampler: &gltf::animation::Sampler) -> Interpolation {
    match sampler.interpolation() {
        Curve::Step => Interpolation::Step,
        Curve::Linear => Interpolation::Linear,
        Curve::CubicSpline => Interpolation::CubicSpline,
    }
}

impl<'a> Tree<'a> {
    pub fn new(document: &'a gltf::Document) -> Result<Self, String> {
        let count = document.nodes().len();
        let mut parents = vec![None; count];
        for node in document.nodes() {
            for child in node.children() {
                ensure!(
                    parents[child.index()].replace(node.index()).is_none(),
                    "node {} has two parents",
                    child.index()
                );
            }
        }
        let scene = document.default_scene().or_else(|| document.scenes().next());
        let mut in_scene = vec![scene.is_none(); count];
        scene.iter().flat_map(gltf::Scene::nodes).for_each(|root| in_scene[root.index()] = true);

        let mut tree = Self { ordered: Vec::new(), places: vec![0; count], parents, in_scene };
        let mut pending: Vec<_> =
            document.nodes().filter(|node| tree.parents[node.index()].is_none()).collect();
        pending.reverse();
        while let Some(node) = pending.pop() {
            tree.places[node.index()] = tree.ordered.len() as u32;
            tree.in_scene[node.index()] |=
                tree.parents[node.index()].is_some_and(|parent| tree.in_scene[parent]);
            pending.extend(node.children().collect::<Vec<_>>().into_iter().rev());
            tree.ordered.push(node);
        }
        ensure!(tree.ordered.len() == count, "its nodes form a cycle");
        Ok(tree)
    }

    pub fn index(&self, node: &gltf::Node) -> u32 {
        self.places[node.index()]
    }

    pub fn shown(&self) -> impl Iterator<Item = &gltf::Node<'a>> {
        self.ordered.iter().filter(|node| self.in_scene[node.index()])
    }

    pub fn nodes(&self) -> Vec<Node> {
        let convert = |node: &gltf::Node| {
            let parent = self.parents[node.index()].map(|parent| self.places[parent]);
            match node.transform() {
                Transform::Matrix { matrix } => Node {
                    parent,
                    matrix: Some(DAffine3::from_mat4(Mat4::from_cols_array_2d(&matrix).as_dmat4())),
                    ..Node::default()
                },
                Transform::Decomposed { translation, rotation, scale } => Node {
                    parent,
                    translation: Vec3::from_array(translation).as_dvec3(),
                    rotation: Quat::from_array(rotation).as_dquat().normalize(),
                    scale: Vec3::from_array(scale).as_dvec3(),
                    matrix: None,
                },
            }
        };
        self.ordered.iter().map(convert).collect()
    }

    /// The nodes of a skin's joints, and their inverse binds.
    pub fn joints(&self, skin: &gltf::Skin, data: &Data) -> Result<(Vec<u32>, Vec<DAffine3>), String> {
        let nodes: Vec<u32> = skin.joints().map(|joint| self.index(&joint)).collect();
        let affine = |m: [f32; 16]| DAffine3::from_mat4(Mat4::from_cols_array(&m).as_dmat4());
        let binds: Vec<DAffine3> = match skin.inverse_bind_matrices() {
            Some(matrices) => data.floats(&matrices)?.into_iter().map(affine).collect(),
            None => vec![DAffine3::IDENTITY; nodes.len()],
        };
        let (joints, matrices) = (nodes.len(), binds.len());
        ensure!(
            joints > 0 && matrices >= joints,
            "its skin has {joints} joints and {matrices} inverse bind matrices"
        );
        Ok((nodes, binds))
    }

    pub fn clip(&self, animation: &gltf::Animation, morphs: &Morphs, data: &Data) -> Result<Clip, String> {
        let name = animation.name().map_or_else(|| animation.index().to_string(), str::to_owned);
        let mut clip = Clip { name, duration: 0.0, channels: Vec::new() };
        for source in animation.channels() {
            let (node, sampler) = (source.target().node(), source.sampler());
            let times = data.scalars(&sampler.input())?;
            clip.duration = clip.duration.max(f64::from(times.last().copied().unwrap_or_default()));
            let interpolation = interpolation(&sampler);
            let property = match source.target().property() {
                Target::Translation => Property::Translation,
                Target::Rotation => Property::Rotation,
                Target::Scale => Property::Scale,
                Target::MorphTargetWeights => {
                    clip.channels.extend(morphs.channels(&source, self.index(&node), data)?);
                    continue;
                }
            };
            ensure!(
                matches!(node.transform(), Transform::Decomposed { .. }),
                "clip `{}` moves node {}, which has a matrix",
                clip.name,
                node.index()
            );
            clip.channels.push(Channel {
                node: self.index(&node),
                property,
                interpolation,
                times,
                values: data.quads(&sampler.output())?,
            });
        }
        Ok(clip)
    }
}

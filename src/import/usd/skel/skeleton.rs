//! UsdSkel's Skeleton: a tree of joints, with their bind and rest poses.

use crate::asset::{Node, Rig};
use crate::error::ensure;
use crate::import::deforming::{DeformingMeshBuilder, PlacedSkin};
use crate::import::usd::prim::Prim;
use crate::import::usd::value::to_affine;
use glam::DAffine3;
use serde::Serialize;
use std::collections::HashMap;

/// The rig's first node is the skeleton's own space. The joints' nodes follow it, in order.
pub const SKELETON_NODE: u32 = 0;

pub fn node_of_joint(joint: u32) -> u32 {
    joint + 1
}

/// A skeleton's joints, with parents before their children. The default has none.
#[derive(Clone, Default, Serialize)]
pub struct Skeleton {
    joints: Vec<Joint>,
    /// Each joint's index, by its path, such as `Hips/Spine`.
    #[serde(skip)]
    joint_indices: HashMap<String, u32>,
}

/// One of a skeleton's joints.
#[derive(Clone, Serialize)]
struct Joint {
    path: String,
    parent: Option<u32>,
    /// Its transform in the bind pose, to the world.
    bind_transform: DAffine3,
    /// Its transform at rest, to its parent.
    rest_transform: DAffine3,
}

impl Skeleton {
    /// The attributes that it is read from.
    pub const ATTRIBUTES: [&str; 3] = ["joints", "bindTransforms", "restTransforms"];

    pub fn read(prim: &Prim) -> Result<Self, String> {
        let paths = prim.tokens("joints")?;
        let bind_transforms = prim.array("bindTransforms", 0.0, to_affine)?;
        let rest_transforms = prim.array("restTransforms", 0.0, to_affine)?;
        ensure!(
            bind_transforms.len() == paths.len(),
            "its skeleton has {} joints and {} bind transforms",
            paths.len(),
            bind_transforms.len()
        );
        ensure!(
            bind_transforms.iter().all(|transform| transform.inverse().is_finite()),
            "a bind transform of its skeleton has no inverse"
        );

        let mut skeleton = Self::default();
        for (index, path) in paths.into_iter().enumerate() {
            let parent = skeleton.nearest_ancestor(&path);
            let bind_transform = bind_transforms[index];
            // A joint with no rest transform rests in its bind pose.
            let rest_transform = rest_transforms.get(index).copied().unwrap_or_else(|| {
                let to_parent =
                    parent.map_or(DAffine3::IDENTITY, |parent| bind_transforms[parent as usize].inverse());
                to_parent * bind_transform
            });
            skeleton.joints.push(Joint { path: path.clone(), parent, bind_transform, rest_transform });
            skeleton.joint_indices.insert(path, index as u32);
        }
        Ok(skeleton)
    }

    /// The joint whose path is the longest prefix of this one.
    fn nearest_ancestor(&self, path: &str) -> Option<u32> {
        path.rmatch_indices('/').find_map(|(slash, _)| self.joint_index(&path[..slash]))
    }

    pub fn joint_index(&self, path: &str) -> Option<u32> {
        self.joint_indices.get(path).copied()
    }

    pub fn joint_count(&self) -> u32 {
        self.joints.len() as u32
    }

    /// The index of the extra joint that `add_skin` puts last. A point that no joint influences follows it, and so
    /// stays with the skeleton.
    pub fn fallback_joint(&self) -> u32 {
        self.joint_count()
    }

    /// The transform that takes its first joint from the bind pose to where it rests.
    pub fn bind_to_rest(&self) -> DAffine3 {
        self.joints
            .first()
            .map_or(DAffine3::IDENTITY, |root| root.rest_transform * root.bind_transform.inverse())
    }

    /// A rig with the skeleton's nodes at rest, and no clips.
    pub fn rig(&self) -> Rig {
        let mut nodes = vec![Node::default()];
        for joint in &self.joints {
            let parent = joint.parent.map_or(SKELETON_NODE, node_of_joint);
            nodes.push(Node::of(Some(parent), joint.rest_transform));
        }
        let mut node_names = vec![String::new(); nodes.len()];
        for (path, &joint) in &self.joint_indices {
            node_names[node_of_joint(joint) as usize] = path.rsplit('/').next().unwrap_or(path).into();
        }
        Rig { nodes, node_names, ..Rig::default() }
    }

    /// Adds the joints to `deforming` as one skin, followed by the fallback joint.
    pub fn add_skin(&self, deforming: &mut DeformingMeshBuilder) -> PlacedSkin {
        let mut nodes: Vec<u32> = (0..self.joint_count()).map(node_of_joint).collect();
        let mut inverse_binds: Vec<DAffine3> =
            self.joints.iter().map(|joint| joint.bind_transform.inverse()).collect();
        nodes.push(SKELETON_NODE);
        inverse_binds.push(DAffine3::IDENTITY);
        deforming.place(&nodes, &inverse_binds)
    }
}

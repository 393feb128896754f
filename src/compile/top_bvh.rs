//! The topology of the BVH over all copies. It follows from the scene and a frame's number, so no frame depends on those before it.
//!
//! One topology serves a whole shot, unless many of its copies travel. Their boxes would then soon overlap, so each key time
//! has its own.

use super::CompiledScene;
use crate::asset::Extent;
use crate::bvh::{Costs, Item, Topology};
use crate::layout::{self, Bounds};
use crate::prepare::Arrangement;
use glam::{DAffine3, DVec3, Vec3};
use rayon::prelude::*;
use std::sync::{Arc, Mutex, PoisonError};

/// The BVH builder sees nothing farther than this, so that areas stay finite.
const BUILDER_REACH: Vec3 = Vec3::splat(1e16);
/// Each key time has a topology if at least this many copies travel, and they are one in this many of all.
const FEWEST_TRAVELLERS: usize = 64;
const INSTANCES_PER_TRAVELLER: usize = 64;

/// A key time, and the topology that was built for it.
type KeyedTopology = (f64, Arc<Topology>);

/// The topologies of a scene's copies.
#[derive(Clone, Default)]
pub(super) struct TopBvhs {
    follows_keys: bool,
    /// The one for the key time that was last asked for.
    latest: Arc<Mutex<Option<KeyedTopology>>>,
}

impl TopBvhs {
    /// `travellers` is how many of the arrangement's entries move through the world.
    pub fn new(arrangement: &Arrangement, travellers: usize) -> Self {
        let instances = arrangement.deforming.len() + arrangement.counts.rigid_instances as usize;
        let follows_keys = travellers >= FEWEST_TRAVELLERS.max(instances / INSTANCES_PER_TRAVELLER);
        Self { follows_keys, latest: Arc::default() }
    }
}

/// The box around an extent's corners, once `transform` has moved them.
fn transformed_bounds(extent: Extent, transform: impl Fn(DVec3) -> DVec3) -> Bounds {
    let corners = extent.corners().map(|corner| transform(corner).as_vec3());
    corners.into_iter().map(|corner| Bounds::of(corner.clamp(-BUILDER_REACH, BUILDER_REACH))).collect()
}

impl CompiledScene {
    /// With no key time, a deforming copy is where it is largest, and a rigid one is in the scene's first frame.
    fn build_top_bvh(&self, key_time: Option<f64>) -> Topology {
        let scene = &*self.scene;
        let Arrangement { shapes, deforming, rigid, counts, .. } = &self.arrangement;
        let moment = key_time.map_or(self.first_moment(), Into::into);
        let camera = scene.view(moment).camera_to_world.translation;
        let mut items: Vec<Item> = bytemuck::zeroed_vec(deforming.len() + counts.rigid_instances as usize);
        items.par_iter_mut().enumerate().for_each(|(index, item)| item.index = index as u32);

        let (deforming_items, rigid_items) = items.split_at_mut(deforming.len());
        deforming_items.par_iter_mut().for_each(|item| {
            let copy = self.deforming_source(item.index as usize);
            let range = scene.models[copy.model].range_of_motion(copy.clip);
            let to_world = key_time.map_or(copy.transform, |time| copy.transform_near(time));
            item.bounds = transformed_bounds(range, |point| to_world.transform_point3(point) - camera);
        });
        // With millions of copies, the kept records would add much to the builder's own memory.
        self.for_each_rigid(rigid, moment, rigid_items, |item, instance| {
            let layout::Affine { x, y, z, origin } = instance.relative_to(camera);
            let to_world = DAffine3::from_cols(x.into(), y.into(), z.into(), origin.into());
            let extent = shapes[instance.shape as usize].extent;
            item.bounds = transformed_bounds(extent, |point| to_world.transform_point3(point));
        });
        Topology::new(items, Costs::SUBTREES)
    }

    /// The topology for a frame at this time, if each key time has its own.
    pub(super) fn top_bvh_at(&self, frame_time: f64) -> Option<Arc<Topology>> {
        if !self.top_bvhs.follows_keys {
            return None;
        }
        let frame = f64::from(self.scene.first_frame) + (frame_time * self.scene.fps).round();
        let key_time = self.key_time_of(frame as i32);
        let latest = || self.top_bvhs.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, topology)) = latest().clone().filter(|&(time, _)| time == key_time) {
            return Some(topology);
        }
        // It is built outside the lock, since a thread that waits for its tasks may take up another that comes here.
        let topology = Arc::new(self.build_top_bvh(Some(key_time)));
        *latest() = Some((key_time, topology.clone()));
        Some(topology)
    }

    /// The topology that a device starts with.
    pub(super) fn first_top_bvh(&self) -> Arc<Topology> {
        self.top_bvh_at(self.first_moment().frame_time).unwrap_or_else(|| self.build_top_bvh(None).into())
    }
}

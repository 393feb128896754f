//! Finds the copies whose records change from pose to pose, and shares them out between the device and the host.
//!
//! The device places all that it can. The host places the rest, and also those that give light, since it needs their
//! records to refit the light tree.

use super::moved::{Moved, Runs};
use super::pose::PLACED_PER_TASK;
use super::rigid::instance_count;
use super::travel::{TravelBuilder, Travellers};
use super::{CompiledScene, MeshLightTables};
use crate::asset::Moment;
use crate::layout::{DeformingCopy, RigidCopy};
use crate::prepare::Arrangement;
use crate::scene::Scene;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// An entry of `Arrangement::deforming` or of `Arrangement::rigid` that moves.
#[derive(Clone, Copy)]
struct MovingEntry {
    index: u32,
    /// The index of its first record, among those of its kind.
    first_record: u32,
    is_on_device: bool,
}

/// The entries that the host places in each pose.
#[derive(Clone, Default)]
pub(super) struct HostCopies {
    pub deforming: Runs,
    rigid: Runs,
    /// The index of the first instance of each of those rigid entries.
    first_instances: FxHashMap<usize, usize>,
    /// How many instances the rigid runs have.
    pub rigid_instances: usize,
}

/// The copies that move through the world, have a playback, or have parts that a clip moves.
#[derive(Clone, Default)]
pub(super) struct MovingCopies {
    deforming: Vec<MovingEntry>,
    rigid: Vec<MovingEntry>,
    /// How many of those entries move through the world.
    pub travelling: usize,
    pub travellers: Travellers,
    pub on_host: HostCopies,
}

fn moving_deforming(
    scene: &Scene,
    arrangement: &Arrangement,
    builder: &mut TravelBuilder,
) -> Vec<MovingEntry> {
    let mut moving = Vec::new();
    for (entry, index) in arrangement.deforming.iter().zip(0..) {
        let template = scene.copies.template(entry.copy as usize);
        if template.travel.is_some() || template.playback.is_some() {
            let copy = &scene.copies.get(entry.copy as usize);
            let mesh_height = arrangement.shapes[entry.shape as usize].extent.size().y as f32;
            let is_on_device = builder.add_deforming(copy, index as usize, mesh_height);
            moving.push(MovingEntry { index, first_record: index, is_on_device });
        }
    }
    moving
}

fn moving_rigid(scene: &Scene, arrangement: &Arrangement, builder: &mut TravelBuilder) -> Vec<MovingEntry> {
    let mut moving = Vec::new();
    let mut clips_that_move_parts = FxHashMap::default();
    let mut first_record = 0;
    for (&entry, index) in arrangement.rigid.iter().zip(0..) {
        let copy = scene.copies.template(entry.copy as usize);
        let asset = &scene.models[copy.model].asset;
        let moves_parts = |&clip: &usize| {
            let moves_any = || asset.parts.iter().any(|part| asset.rig.moves(clip, part.node));
            *clips_that_move_parts.entry((copy.model, clip)).or_insert_with(moves_any)
        };
        let has_own_clip = copy.clip.is_some() && !entry.is_coarsest_level();
        let clip =
            has_own_clip.then(|| scene.copies.get(entry.copy as usize).clip).flatten().filter(moves_parts);
        if copy.travel.is_some() || clip.is_some() {
            let number = arrangement.deforming.len() + first_record as usize;
            moving.push(MovingEntry {
                index,
                first_record,
                is_on_device: builder.add_rigid(entry, number, clip),
            });
        }
        first_record += entry.instances(scene).len() as u32;
    }
    moving
}

impl MovingCopies {
    /// The host has none of them until `choose_for_host`.
    pub fn new(scene: &Scene, arrangement: &Arrangement) -> Self {
        let mut builder = TravelBuilder::new(scene);
        let deforming = moving_deforming(scene, arrangement, &mut builder);
        let rigid = moving_rigid(scene, arrangement, &mut builder);
        let of_deforming = deforming.iter().map(|moving| arrangement.deforming[moving.index as usize].copy);
        let of_rigid = rigid.iter().map(|moving| arrangement.rigid[moving.index as usize].copy);
        let travels = |&copy: &u32| scene.copies.template(copy as usize).travel.is_some();
        let travelling = of_deforming.chain(of_rigid).filter(travels).count();
        Self { deforming, rigid, travelling, travellers: builder.finish(), on_host: HostCopies::default() }
    }

    /// Whether poses replace any rigid instance.
    pub fn has_rigid(&self) -> bool {
        !self.rigid.is_empty()
    }

    /// Finds those that the host places. `mesh_lights` has one for each shape.
    pub fn choose_for_host(
        &mut self,
        scene: &Scene,
        arrangement: &Arrangement,
        mesh_lights: &[MeshLightTables],
    ) {
        let gives_light = |shape: u32| !mesh_lights[shape as usize].nodes.is_empty();
        let mut on_host = HostCopies::default();
        for moving in &self.deforming {
            let index = moving.index as usize;
            if !moving.is_on_device || gives_light(arrangement.deforming[index].shape) {
                on_host.deforming.push(index);
            }
        }
        for moving in &self.rigid {
            let index = moving.index as usize;
            let mut shapes = arrangement.rigid[index].instances(scene).map(|(shape, _)| shape);
            if !moving.is_on_device || shapes.any(gives_light) {
                on_host.rigid.push(index);
                on_host.first_instances.insert(index, moving.first_record as usize);
            }
        }
        on_host.rigid_instances =
            on_host.rigid.iter().map(|run| instance_count(scene, &arrangement.rigid[run])).sum();
        self.on_host = on_host;
    }
}

impl CompiledScene {
    /// The deforming copies that the host places, at a moment.
    pub(super) fn moved_deforming(&self, moment: Moment) -> Moved<DeformingCopy> {
        let moved_record =
            |index| self.moved_record(index, moment, self.deforming_source(index).transform_at(moment));
        Moved::new(&self.moving.on_host.deforming, |run| {
            (run.start, run.into_par_iter().with_min_len(PLACED_PER_TASK).map(moved_record).collect())
        })
    }

    /// The rigid instances that the host places, at a moment.
    pub(super) fn moved_rigid(&self, moment: Moment) -> Moved<RigidCopy> {
        let on_host = &self.moving.on_host;
        Moved::new(&on_host.rigid, |run| {
            (on_host.first_instances[&run.start], self.place_rigid(&self.arrangement.rigid[run], moment))
        })
    }
}

//! Compiles a scene's copies: the records of those that deform, and the tables of all.

use super::{CompiledScene, CopyTables, Table, Traversal};
use crate::asset::{Binding, Moment};
use crate::layout::{self, DeformingCopy, NONE};
use crate::prepare::{Arrangement, DeformingEntry, deforming_copy};
use crate::scene::{ModelCopy, Scene};
use glam::DAffine3;
use rayon::prelude::*;
use std::borrow::Cow;
use std::sync::Arc;

/// What moves the vertices that this binding ties, in order, as the layout lists it.
fn deformers(binding: &Binding, copy: &ModelCopy) -> u16 {
    let candidates = [
        (layout::DEFORMER_KEYS, binding.has_keys()),
        (layout::DEFORMER_JOINTS, binding.has_joints()),
        (layout::DEFORMER_BRANCHES, copy.is_plant()),
        (layout::DEFORMER_WIND, copy.simple_wind().is_some()),
    ];
    let kinds = candidates.into_iter().filter_map(|(kind, applies)| applies.then_some(kind as u16));
    kinds.rev().fold(0, |later, kind| later << layout::DEFORMER_BITS | kind)
}

/// The copies that deform.
#[derive(Clone, Default)]
pub(super) struct DeformingCopies {
    /// One for each of `Arrangement::deforming`.
    pub records: Table<DeformingCopy>,
}

impl DeformingCopies {
    pub fn new(scene: &Scene, arrangement: &Arrangement) -> Self {
        let record = |entry: &DeformingEntry| unnumbered_record(scene, arrangement, entry);
        let mut records: Vec<DeformingCopy> = arrangement.deforming.par_iter().map(record).collect();

        // Each copy's vertices, tets, joints and branches follow those of the one before it.
        let mut first_vertex = 0;
        let mut first_tet = 0;
        let mut first_joint = 0;
        let mut first_branch = 0;
        for record in &mut records {
            let shape = &arrangement.shapes[record.shape as usize];
            record.first_vertex = first_vertex;
            record.first_tet = first_tet;
            record.first_joint = if shape.mesh(scene).binding.has_joints() { first_joint } else { NONE };
            record.plant.first_branch = first_branch;
            first_vertex += shape.posed_vertices(scene) as u32;
            first_tet += shape.tets() as u32;
            first_joint += shape.joints(scene) as u32;
            first_branch += shape.branches(scene) as u32;
        }
        Self { records: records.into() }
    }
}

/// All of a copy's record but where its vertices, tets, joints and branches start.
fn unnumbered_record(scene: &Scene, arrangement: &Arrangement, entry: &DeformingEntry) -> DeformingCopy {
    let copy = &scene.copies.get(entry.copy as usize);
    let shape = &arrangement.shapes[entry.shape as usize];
    let cage_binding = shape.binding(scene);
    let mesh_binding = &shape.mesh(scene).binding;

    let has_keys = cage_binding.has_keys() || mesh_binding.has_keys();
    let clip = copy.clip.filter(|_| has_keys || mesh_binding.has_joints());
    let is_seamless = clip.is_some_and(|clip| scene.models[copy.model].is_seamless(clip));
    let placed = deforming_copy(copy, copy.transform, shape.extent);
    let agent_flag = if copy.agent().is_some() { layout::COPY_AGENT } else { 0 };
    DeformingCopy {
        flags: placed.flags | agent_flag | if is_seamless { layout::COPY_SEAMLESS } else { 0 },
        shape: entry.shape,
        clip: clip.map_or(if has_keys { 0 } else { NONE }, |clip| clip as u32),
        cage_deformers: deformers(cage_binding, copy),
        mesh_deformers: deformers(mesh_binding, copy),
        ..placed
    }
}

impl CompiledScene {
    /// The scene's copy that a deforming copy stands for.
    pub fn deforming_source(&self, index: usize) -> Cow<'_, ModelCopy> {
        self.scene.copies.get(self.arrangement.deforming[index].copy as usize)
    }

    /// A deforming copy's record at a moment, under the transform that it has then.
    pub(super) fn moved_record(&self, index: usize, moment: Moment, transform: DAffine3) -> DeformingCopy {
        let mut record = self.deforming.records[index];
        let copy = self.deforming_source(index);
        if let Some(playback) = &copy.playback {
            record.speed = 0.0;
            record.time_offset = playback.clip_time(moment);
        }
        let extent = self.arrangement.shapes[record.shape as usize].extent;
        let DeformingCopy { position, wind, linear, rotation, flags, .. } =
            deforming_copy(&copy, transform, extent);
        let flags = flags | record.flags & (layout::COPY_SEAMLESS | layout::COPY_AGENT);
        DeformingCopy { position, wind, linear, rotation, flags, ..record }
    }

    pub(super) fn copy_tables(&self, traversal: Traversal, with_mattes: bool) -> CopyTables {
        let arrangement = &self.arrangement;
        let top_bvh = if traversal == Traversal::Software { self.first_top_bvh() } else { Arc::default() };
        CopyTables {
            deforming: self.deforming.records.clone(),
            rigid: self.rigid_records().clone(),
            moves_rigid: self.moving.has_rigid(),
            travel: self.moving.travellers.tables.clone(),
            batches: arrangement.shapes.iter().map(|shape| shape.copies.clone().into()).collect(),
            counts: arrangement.counts,
            top_bvh,
            copy_ids: if with_mattes { self.copy_ids() } else { Table::default() },
            material_ids: if with_mattes { self.material_ids() } else { Table::default() },
            variety: self.variety_tables(),
        }
    }
}

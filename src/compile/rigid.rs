//! Compiles the instances of meshes that move only as a whole.
//!
//! Their places are in the world, in f64, and a device takes them relative to the camera.

use super::CompiledScene;
use super::pose::PLACED_PER_TASK;
use super::table::Table;
use crate::asset::Moment;
use crate::layout::{self, Affine, RigidCopy};
use crate::prepare::{RigidEntry, copy_flags};
use crate::scene::Scene;
use glam::{DAffine3, DMat3, DVec3};
use rayon::prelude::*;
use std::sync::OnceLock;

/// Entries are shared among no more tasks than this.
const MOST_TASKS: usize = 4096;
/// The fewest entries whose instances are worth a task to count.
const COUNTED_PER_TASK: usize = 1 << 16;

/// A scene's rigid instances.
#[derive(Clone, Default)]
pub(super) struct RigidCopies {
    /// They are made only when asked for, by which time the scene is known to fit.
    records: OnceLock<Table<RigidCopy>>,
}

pub(super) fn instance_count(scene: &Scene, entries: &[RigidEntry]) -> usize {
    entries.par_iter().with_min_len(COUNTED_PER_TASK).map(|entry| entry.instances(scene).len()).sum()
}

/// Instances are traced through their inverse. So a flat transform is given a trace of thickness, and one
/// that has collapsed further has nothing to show.
fn invertible(transform: DAffine3) -> Option<DAffine3> {
    /// The least thickness, as a share of the width.
    const THINNEST: f64 = 1e-5;
    let norm = |matrix: DMat3| matrix.to_cols_array().iter().map(|x| x * x).sum::<f64>().sqrt();
    let linear = transform.matrix3;
    let DMat3 { x_axis, y_axis, z_axis } = linear;
    let cofactors = DMat3::from_cols(y_axis.cross(z_axis), z_axis.cross(x_axis), x_axis.cross(y_axis));
    let length = norm(linear);
    let area = norm(cofactors);
    let fits_f32 = (1e-10..1e10).contains(&length) && transform.translation.length() < 1e20;
    let has_area = area > 1e-9 * length * length;
    if !(fits_f32 && has_area) {
        return None;
    }

    // Near flat, the cofactors are the map from the lost direction to the plane's normal.
    let thickness = linear.determinant() / area;
    let least = THINNEST * area / length;
    let matrix3 =
        if thickness.abs() < least { linear + cofactors * ((least - thickness) / area) } else { linear };
    Some(DAffine3 { matrix3, ..transform })
}

impl RigidCopy {
    /// Its map to the world, relative to a camera that stands here.
    pub fn relative_to(&self, camera: DVec3) -> Affine {
        let [x, y, z] = self.linear;
        Affine { x, y, z, origin: (DVec3::from(self.position) - camera).as_vec3() }
    }
}

impl CompiledScene {
    fn rigid_instances(&self, entry: RigidEntry, moment: Moment) -> impl Iterator<Item = RigidCopy> {
        let copy = self.scene.copies.get(entry.copy as usize);
        let nodes =
            if entry.is_coarsest_level() { vec![] } else { self.scene.node_transforms(&copy, moment) };
        let placement = copy.transform_at(moment);
        entry.instances(&self.scene).map(move |(shape, node)| {
            let transform = placement * node.map_or(DAffine3::IDENTITY, |node| nodes[node as usize]);
            let shown = invertible(transform);
            let to_world = shown.unwrap_or(DAffine3 { matrix3: DMat3::ZERO, ..placement });
            let Affine { x, y, z, .. } = to_world.into();
            RigidCopy {
                position: to_world.translation.to_array(),
                linear: [x, y, z],
                tint: copy.tint,
                shape,
                flags: copy_flags(&copy, transform)
                    | if shown.is_none() { layout::COPY_COLLAPSED } else { 0 },
            }
        })
    }

    /// Gives `visit` each instance of these entries at a moment, with its place in `slots`, which has one for each.
    pub(super) fn for_each_rigid<T: Send>(
        &self,
        entries: &[RigidEntry],
        moment: Moment,
        mut slots: &mut [T],
        visit: impl Fn(&mut T, RigidCopy) + Sync,
    ) {
        let mut tasks = Vec::new();
        for entries in entries.chunks(entries.len().div_ceil(MOST_TASKS).max(PLACED_PER_TASK)) {
            let part = slots.split_off_mut(..instance_count(&self.scene, entries));
            tasks.push((entries, part.expect("it has room for all")));
        }
        tasks.into_par_iter().for_each(|(entries, part)| {
            let instances = entries.iter().flat_map(|&entry| self.rigid_instances(entry, moment));
            for (slot, instance) in part.iter_mut().zip(instances) {
                visit(slot, instance);
            }
        });
    }

    /// The instances of these entries at a moment.
    pub(super) fn place_rigid(&self, entries: &[RigidEntry], moment: Moment) -> Vec<RigidCopy> {
        let mut records = bytemuck::zeroed_vec(instance_count(&self.scene, entries));
        self.for_each_rigid(entries, moment, &mut records, |record, instance| *record = instance);
        records
    }

    /// Every rigid instance, as it stands in the scene's first frame.
    pub fn rigid_records(&self) -> &Table<RigidCopy> {
        if let Some(records) = self.rigid.records.get() {
            return records;
        }
        // They are made outside the lock, since a thread that waits for its tasks may take up another that comes here.
        let records = self.place_rigid(&self.arrangement.rigid, self.first_moment());
        self.rigid.records.get_or_init(|| records.into())
    }
}

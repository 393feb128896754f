//! Takes an animated transform apart into the factors that kernels know.

use super::instancers::InstancerSlices;
use super::{GroundTables, TravelBuilder, identity, ops, push};
use crate::asset::{AnimatedTransform, Inverse, Motion, Product, Visibility};
use crate::import::InstanceMotion;
use crate::import::stage::SampledOp;
use crate::layout::{self, Factor, NONE, Slice};
use crate::scene::{Ground, Walk};
use glam::DAffine3;
use std::any::Any;
use std::sync::Arc;

/// Each traveller has a list of its own, so a transform with more factors than this is left to the host.
const MOST_FACTORS: usize = 64;
/// The tables hold a second copy of each ground and of each instancer's samples, up to this many bytes in all.
const MOST_COPIED_BYTES: usize = 1 << 30;

pub(super) fn factor(kind: u32, index: u32) -> Factor {
    Factor { kind: kind as u16, is_inverted: 0, index }
}

impl TravelBuilder<'_> {
    /// Adds a transform's factors, or returns `None` if a device cannot evaluate it.
    pub(super) fn factors(&mut self, transform: &AnimatedTransform) -> Option<Slice> {
        let first = self.tables.factors.len();
        if self.add_factors(transform, first + MOST_FACTORS).is_none() {
            self.tables.factors.truncate(first);
            return None;
        }
        Some(Slice { first: first as u64, count: (self.tables.factors.len() - first) as u64 })
    }

    /// It fails once the table is longer than `limit`.
    fn add_factors(&mut self, transform: &AnimatedTransform, limit: usize) -> Option<()> {
        match transform {
            AnimatedTransform::Fixed(matrix) => self.add_matrix(*matrix),
            AnimatedTransform::Moving(motion) => self.add_motion(motion, limit)?,
        }
        (self.tables.factors.len() <= limit).then_some(())
    }

    fn add_matrix(&mut self, matrix: DAffine3) {
        let place = self.matrix_places.entry(matrix.to_cols_array().map(f64::to_bits));
        let index = *place.or_insert_with(|| push(&mut self.tables.matrices, matrix.into()));
        self.tables.factors.push(factor(layout::FACTOR_FIXED, index));
    }

    fn add_motion(&mut self, motion: &Arc<dyn Motion>, limit: usize) -> Option<()> {
        let any: &dyn Any = &**motion;
        if let Some(Product { parent, child }) = any.downcast_ref() {
            self.add_factors(parent, limit)?;
            self.add_factors(child, limit)?;
        } else if let Some(Inverse(transform)) = any.downcast_ref() {
            // The inverse of a product is the product of the inverses, from the other end.
            let first = self.tables.factors.len();
            self.add_factors(transform, limit)?;
            let factors = &mut self.tables.factors[first..];
            factors.reverse();
            factors.iter_mut().for_each(|factor| factor.is_inverted ^= 1);
        } else if let Some(walk) = any.downcast_ref() {
            self.add_walker(walk)?;
        } else if let Some(instance) = any.downcast_ref() {
            self.add_instance(instance)?;
        } else if let Some(visibility) = any.downcast_ref::<Visibility>() {
            let factors = self.op_factors.entry(identity(motion));
            let factors = factors.or_insert_with(|| vec![ops::add_visibility(&mut self.tables, visibility)]);
            self.tables.factors.extend(&*factors);
        } else {
            let op = any.downcast_ref::<SampledOp>()?;
            let factors = self.op_factors.entry(identity(motion));
            let factors = factors.or_insert_with(|| ops::add_op(&mut self.tables, op));
            self.tables.factors.extend(&*factors);
        }
        Some(())
    }

    fn add_walker(&mut self, walk: &Walk) -> Option<()> {
        let ground = walk.footing.ground.as_ref().map_or(Some(NONE), |ground| self.ground_if_room(ground))?;
        let walker = layout::Walker {
            start: walk.start.into(),
            velocity: walk.stride.velocity.to_array(),
            root_motion_cycle: walk.stride.root_motion_cycle.unwrap_or(0.0),
            speed: walk.speed,
            time_offset: walk.time_offset,
            start_height: walk.footing.start_height,
            align: walk.footing.align,
            ground,
            unused: 0,
        };
        let index = push(&mut self.tables.walkers, walker);
        self.tables.factors.push(factor(layout::FACTOR_WALKER, index));
        Some(())
    }

    /// Counts these bytes as copied, unless they are too many.
    fn take_room(&mut self, bytes: usize) -> Option<()> {
        self.copied_bytes = Some(self.copied_bytes + bytes).filter(|&sum| sum <= MOST_COPIED_BYTES)?;
        Some(())
    }

    fn ground_if_room(&mut self, ground: &Arc<Ground>) -> Option<u32> {
        if !self.places.contains_key(&identity(ground)) {
            self.take_room(size_of_val(ground.kernel_triangles()) + size_of_val(ground.kernel_nodes()))?;
        }
        Some(self.ground(ground))
    }

    /// The place of a ground's tables.
    pub(super) fn ground(&mut self, ground: &Arc<Ground>) -> u32 {
        *self.places.entry(identity(ground)).or_insert_with(|| {
            let triangles = ground.kernel_triangles().to_vec().into();
            push(&mut self.grounds, GroundTables { triangles, nodes: ground.kernel_nodes().to_vec().into() })
        })
    }

    fn add_instance(&mut self, InstanceMotion { instancer, instance }: &InstanceMotion) -> Option<()> {
        let place = match self.places.get(&identity(instancer)) {
            Some(&NONE) => return None,
            Some(&place) => place,
            None => {
                // Its bytes are counted only once, even if they turn out to be too many.
                self.places.insert(identity(instancer), NONE);
                self.take_room(InstancerSlices::bytes_for(instancer))?;
                let slices = InstancerSlices::new(&mut self.tables, instancer);
                let place = push(&mut self.instancers, (Arc::clone(instancer), slices));
                self.places.insert(identity(instancer), place);
                place
            }
        };
        let record =
            layout::PointInstance { id: instance.id as u64, prototype: instance.prototype, instancer: place };
        let index = push(&mut self.tables.instances, record);
        self.tables.factors.push(factor(layout::FACTOR_INSTANCE, index));
        Some(())
    }
}

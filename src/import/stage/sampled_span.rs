//! When the motion in a stage's clips was sampled. A clip has keys at all frames, so it cannot tell that itself.

use super::SampledOp;
use crate::asset::{AnimatedTransform, Inverse, Product};
use std::any::Any;
use std::collections::HashMap;

/// The times of a motion's first and last samples, unless it has none.
pub type SampledSpan = Option<[f64; 2]>;

/// The spans of the clips of caches and of rigid parts.
#[derive(Default)]
pub struct SampledSpans {
    /// The key is a model's name, with the index of a clip.
    by_clip: HashMap<(String, usize), [f64; 2]>,
    /// The time of the last sample of anything that was read. A clip's own span stops one sample after the stage's frames.
    pub last_sample: f64,
}

impl SampledSpans {
    pub fn of(&self, model: &str, clip: usize) -> SampledSpan {
        self.by_clip.get(&(model.into(), clip)).copied()
    }

    pub(super) fn add(&mut self, model: &str, clip: usize, span: SampledSpan) {
        let wider = union(self.of(model, clip), span);
        self.by_clip.extend(wider.map(|span| ((model.into(), clip), span)));
    }
}

pub fn union(a: SampledSpan, b: SampledSpan) -> SampledSpan {
    a.into_iter().chain(b).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
}

pub fn of_times(times: &[f64]) -> SampledSpan {
    Some([*times.first()?, *times.last()?])
}

/// A transform that is not made of sampled operations counts as sampled at all times.
pub fn of_transform(transform: &AnimatedTransform) -> SampledSpan {
    let AnimatedTransform::Moving(motion) = transform else { return None };
    let any: &dyn Any = &**motion;
    if let Some(Product { parent, child }) = any.downcast_ref() {
        union(of_transform(parent), of_transform(child))
    } else if let Some(Inverse(transform)) = any.downcast_ref() {
        of_transform(transform)
    } else if let Some(op) = any.downcast_ref::<SampledOp>() {
        of_times(&op.samples().times)
    } else {
        Some([f64::MIN, f64::MAX])
    }
}

//! A scatter whose copies stand still. Each follows from its index, so none need be stored.

use super::ModelCopy;
use super::builder::CopyBuilder;
use super::points::Points;
use super::rules::{CopyRules, PlayedClip};
use crate::import::table::Row;
use thread_local::ThreadLocal;

/// All that the copies of a scatter with a `count` and no `heading` are made from.
pub struct Scatter {
    rules: CopyRules,
    points: Points,
    /// The clips that a copy chooses from.
    clips: Vec<Option<PlayedClip>>,
    /// Its first copy.
    template: ModelCopy,
    /// The same with each thread's own names, so that threads do not contend for one count of references.
    thread_templates: ThreadLocal<ModelCopy>,
}

impl Scatter {
    /// There must be a point.
    pub(super) fn new(builder: CopyBuilder, points: Points) -> Result<Self, String> {
        let mut scatter = Self {
            clips: builder.clips()?,
            rules: builder.rules,
            points,
            template: builder.template,
            thread_templates: ThreadLocal::new(),
        };
        scatter.template = scatter.copy(0);
        Ok(scatter)
    }

    pub fn count(&self) -> usize {
        self.points.count
    }

    pub fn template(&self) -> &ModelCopy {
        &self.template
    }

    pub fn copy(&self, index: u32) -> ModelCopy {
        let with_own_names = || {
            let ModelCopy { entry, matte, variety, .. } = &self.template;
            let variety = variety.unshared();
            ModelCopy { entry: (**entry).into(), matte: (**matte).into(), variety, ..self.template.clone() }
        };
        let mut copy = self.thread_templates.get_or(with_own_names).clone();
        copy.number = Some(i64::from(index) + 1);

        let point = self.points.get(index);
        let row = Row { position: point.position, ..Row::default() };
        self.rules.apply(&mut copy, &row, *point.random.choose_clip(&self.clips), None, point.random);
        if let Some(surface) = point.surface {
            copy.transform = surface.settle(copy.transform, self.rules.align);
        }
        copy
    }
}

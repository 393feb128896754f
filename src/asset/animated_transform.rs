//! Transforms that vary with time, and that also say whether their object is visible.

use glam::DAffine3;
use std::any::Any;
use std::ops::RangeInclusive;
use std::sync::Arc;

/// A time in seconds, with the time of the frame whose shutter it belongs to.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub time: f64,
    pub frame_time: f64,
}

impl From<f64> for Moment {
    fn from(time: f64) -> Self {
        Self { time, frame_time: time }
    }
}

/// A transform that varies with time. `compile` tells the kinds apart by their types, and devices evaluate those it knows.
pub trait Motion: Any + Send + Sync {
    /// `None` while the object is hidden, which the frame's time alone decides.
    fn at(&self, moment: Moment) -> Option<DAffine3>;

    /// The times from its object's birth to its death, if it is shown in just those.
    fn life(&self) -> Option<RangeInclusive<f64>> {
        None
    }
}

impl<F: Fn(Moment) -> Option<DAffine3> + Send + Sync + 'static> Motion for F {
    fn at(&self, moment: Moment) -> Option<DAffine3> {
        self(moment)
    }
}

/// A child's transform under its parent's.
pub struct Product {
    pub parent: AnimatedTransform,
    pub child: AnimatedTransform,
}

impl Motion for Product {
    fn at(&self, moment: Moment) -> Option<DAffine3> {
        Some(self.parent.at(moment)? * self.child.at(moment)?)
    }
}

/// The inverse of a transform.
pub struct Inverse(pub AnimatedTransform);

impl Motion for Inverse {
    fn at(&self, moment: Moment) -> Option<DAffine3> {
        Some(self.0.at(moment)?.inverse())
    }
}

/// The identity in the frames that show an object.
pub struct Visibility {
    /// The rising times from which it is hidden, shown again, hidden again, and so on.
    pub toggles: Vec<f64>,
}

impl Motion for Visibility {
    fn at(&self, moment: Moment) -> Option<DAffine3> {
        let passed = self.toggles.partition_point(|&time| time <= moment.frame_time);
        (passed % 2 == 0).then_some(DAffine3::IDENTITY)
    }
}

/// An object's transform as a function of time.
#[derive(Clone)]
pub enum AnimatedTransform {
    Fixed(DAffine3),
    Moving(Arc<dyn Motion>),
}

impl std::fmt::Debug for AnimatedTransform {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Fixed(transform) => transform.fmt(formatter),
            Self::Moving(_) => formatter.write_str("moving"),
        }
    }
}

impl AnimatedTransform {
    /// The identity, at all times.
    pub const IDENTITY: Self = Self::Fixed(DAffine3::IDENTITY);

    pub fn of(motion: impl Motion) -> Self {
        Self::Moving(Arc::new(motion))
    }

    /// Any function of time, which only the host can evaluate.
    pub fn moving(transform_at: impl Fn(Moment) -> Option<DAffine3> + Send + Sync + 'static) -> Self {
        Self::of(transform_at)
    }

    /// The transform at a moment, or `None` if the object is hidden then.
    pub fn at(&self, moment: impl Into<Moment>) -> Option<DAffine3> {
        match self {
            Self::Fixed(transform) => Some(*transform),
            Self::Moving(motion) => motion.at(moment.into()),
        }
    }

    /// The same, at the nearest time in the object's life.
    pub fn within_life(&self, time: f64) -> Option<DAffine3> {
        let life = if let Self::Moving(motion) = self { motion.life() } else { None };
        self.at(life.map_or(time, |life| time.clamp(*life.start(), *life.end())))
    }

    pub fn inverse(&self) -> Self {
        match self.clone() {
            Self::Fixed(transform) => Self::Fixed(transform.inverse()),
            moving => Self::of(Inverse(moving)),
        }
    }

    /// The product of this transform and a child's. It hides the child whenever either of them does.
    pub fn compose(&self, child: &Self) -> Self {
        match (self, child) {
            (Self::Fixed(parent), Self::Fixed(child)) => Self::Fixed(*parent * *child),
            (Self::Fixed(fixed), moving) | (moving, Self::Fixed(fixed)) if *fixed == DAffine3::IDENTITY => {
                moving.clone()
            }
            _ => Self::of(Product { parent: self.clone(), child: child.clone() }),
        }
    }
}

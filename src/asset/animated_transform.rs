//! Transforms that vary with time, and that also say whether their object is visible.

use glam::DAffine3;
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

/// An object's transform as a function of time.
#[derive(Clone)]
pub enum AnimatedTransform {
    Fixed(DAffine3),
    /// The function gives `None` while the object is hidden, which the frame's time alone decides.
    Moving(Arc<dyn Fn(Moment) -> Option<DAffine3> + Send + Sync>),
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

    pub fn moving(transform_at: impl Fn(Moment) -> Option<DAffine3> + Send + Sync + 'static) -> Self {
        Self::Moving(Arc::new(transform_at))
    }

    /// The identity in the frames at whose time `is_visible` holds. The object is hidden in the others.
    pub fn visible_when(is_visible: impl Fn(f64) -> bool + Send + Sync + 'static) -> Self {
        Self::moving(move |moment| is_visible(moment.frame_time).then_some(DAffine3::IDENTITY))
    }

    /// The transform at a moment, or `None` if the object is hidden then.
    pub fn at(&self, moment: impl Into<Moment>) -> Option<DAffine3> {
        match self {
            Self::Fixed(transform) => Some(*transform),
            Self::Moving(transform_at) => transform_at(moment.into()),
        }
    }

    pub fn inverse(&self) -> Self {
        match self.clone() {
            Self::Fixed(transform) => Self::Fixed(transform.inverse()),
            Self::Moving(transform_at) => Self::moving(move |moment| Some(transform_at(moment)?.inverse())),
        }
    }

    /// The product of this transform and a child's. It hides the child whenever either of them does.
    pub fn compose(&self, child: &Self) -> Self {
        match (self, child) {
            (Self::Fixed(parent), Self::Fixed(child)) => Self::Fixed(*parent * *child),
            (Self::Fixed(fixed), moving) | (moving, Self::Fixed(fixed)) if *fixed == DAffine3::IDENTITY => {
                moving.clone()
            }
            _ => {
                let parent = self.clone();
                let child = child.clone();
                Self::moving(move |moment| Some(parent.at(moment)? * child.at(moment)?))
            }
        }
    }
}

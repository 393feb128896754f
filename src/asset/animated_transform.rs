//! Where something is over time, and whether it is there at all.

use glam::DAffine3;
use std::sync::Arc;

/// A time in seconds, with that of the frame whose shutter it belongs to.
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

#[derive(Clone)]
pub enum AnimatedTransform {
    Fixed(DAffine3),
    /// `None` while it is hidden, which the frame's time alone decides.
    Moving(Arc<dyn Fn(Moment) -> Option<DAffine3> + Send + Sync>),
}

impl std::fmt::Debug for AnimatedTransform {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Fixed(place) => place.fmt(out),
            Self::Moving(_) => out.write_str("moving"),
        }
    }
}

impl AnimatedTransform {
    pub const HOME: Self = Self::Fixed(DAffine3::IDENTITY);

    pub fn moving(place: impl Fn(Moment) -> Option<DAffine3> + Send + Sync + 'static) -> Self {
        Self::Moving(Arc::new(place))
    }

    pub fn at(&self, moment: impl Into<Moment>) -> Option<DAffine3> {
        match self {
            Self::Fixed(place) => Some(*place),
            Self::Moving(place) => place(moment.into()),
        }
    }

    /// It stays put, and is there when `shown` says so.
    pub fn blinking(shown: impl Fn(f64) -> bool + Send + Sync + 'static) -> Self {
        Self::moving(move |moment| shown(moment.frame_time).then_some(DAffine3::IDENTITY))
    }

    pub fn inverse(&self) -> Self {
        match self.clone() {
            Self::Fixed(place) => Self::Fixed(place.inverse()),
            Self::Moving(place) => Self::moving(move |moment| Some(place(moment)?.inverse())),
        }
    }

    /// The route of something that follows `inner` within this one.
    pub fn carrying(&self, inner: &Self) -> Self {
        match (self, inner) {
            (Self::Fixed(outer), Self::Fixed(inner)) => Self::Fixed(*outer * *inner),
            (Self::Fixed(still), only) | (only, Self::Fixed(still)) if *still == DAffine3::IDENTITY => {
                only.clone()
            }
            _ => {
                let (outer, inner) = (self.clone(), inner.clone());
                Self::moving(move |moment| Some(outer.at(moment)? * inner.at(moment)?))
            }
        }
    }
}

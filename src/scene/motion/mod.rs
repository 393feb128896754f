//! Motion that a shot adds to its assets: keyed curves, the mounts of cameras and lights, and walkers' strides.

mod curve;
mod mount;
mod stride;

pub use curve::{Curve, Track};
pub use mount::Mount;
pub use stride::Stride;

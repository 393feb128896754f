//! Motion that a shot adds to its assets: keyframed curves, the mounts of cameras and lights, and walkers' strides.

mod curve;
mod mount;
mod stride;
mod track;

pub use curve::Curve;
pub use mount::Mount;
pub use stride::{PLANTED_HEIGHT, Stride, posed_vertices, vertex_nodes};
pub use track::{Aim, Track};

//! Tetrace path-traces shots in which thousands of dense meshes each move in their own way.
//!
//! This library reads a [`Shot`], and gives it to a [`Renderer`] to edit, to render, and to trace rays at. It also
//! [cooks](cook()) models, [validates](Shot::validate) their seams and [fits](fit()) splats.
//! [`run`] is the whole `tetrace` command.
//!
//! ```
//! use tetrace::{Device, Ray, Renderer, Shot};
//!
//! let shot = Shot::parse("
//!     render = { size = [8, 8], spp = 1 }
//!     assets.ball = { builtin = 'sphere', triangles = 5000 }
//!     place = [{ asset = 'ball', position = [0, 2, 0] }]")?;
//! let mut renderer = Renderer::new(shot, Device::Cpu)?;
//!
//! let down = Ray { origin: [0.0, 10.0, 0.0], direction: [0.0, -1.0, 0.0] };
//! let hits = renderer.pose(1)?.trace(&[down])?;
//! assert!(hits[0].as_ref().is_some_and(|hit| hit.copy == "ball" && (hit.point[1] - 3.0).abs() < 0.01));
//!
//! renderer.add_light("type = 'sun'\ndirection = [0, -1, -1]")?;
//! assert!(renderer.render(1)?.pixels().iter().any(|[red, ..]| *red > 0.0));
//! # Ok::<(), tetrace::Error>(())
//! ```

#![deny(missing_docs, unsafe_code, clippy::undocumented_unsafe_blocks)]

mod api;
mod arrays;
mod asset;
mod bench;
mod bvh;
mod cache;
mod cancel;
mod cli;
mod color;
mod compile;
mod context;
mod cook;
#[allow(unsafe_code)]
mod device;
mod disjoint_sets;
mod error;
mod farm;
mod file_bytes;
mod files;
#[allow(unsafe_code)]
mod host_kernels;
mod import;
mod input_graph;
mod layout;
#[doc(hidden)]
pub mod live;
mod loader;
mod memory;
mod numbered;
mod ocio_config;
mod output;
mod plant;
mod prepare;
mod random;
mod renderer;
mod scene;
mod subdivision;
mod temporal;
#[cfg(test)]
mod tests;
mod texture;
mod threads;
mod train;
mod validate;
mod view;
mod warnings;

pub use api::{
    Cooked, Device, Error, Event, Fitted, Frame, Hit, Job, Posed, Ray, Renderer, Scene, Shot, Validated,
    cook, fit,
};
pub use arrays::{Column, Mesh};
pub use cancel::Canceller;
pub use cli::{CommandAllocator, run};
pub use scene::{CopyId, LightId, MaterialId};

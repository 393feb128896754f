//! Tetrace path-traces shots in which thousands of dense meshes each move in their own way.
//!
//! This library [cooks](cook()) models, and [loads](Shot::load) a [`Shot`] on a device to pose it, trace rays at it and
//! render it. Warnings go to standard error. [`run`] is the whole `tetrace` command.
//!
//! ```
//! use tetrace::{Device, Ray, Shot};
//!
//! let shot = Shot::parse("
//!     assets.ball = { builtin = 'sphere', triangles = 5000 }
//!     place = [{ asset = 'ball', position = [0, 2, 0] }]")?;
//! let down = Ray { origin: [0.0, 10.0, 0.0], direction: [0.0, -1.0, 0.0] };
//! let hits = shot.load(Device::Cpu, |scene| scene.pose(1)?.trace(&[down]))?;
//! assert!(hits[0].as_ref().is_some_and(|hit| hit.copy == "ball" && (hit.point[1] - 3.0).abs() < 0.01));
//! # Ok::<(), tetrace::Error>(())
//! ```

#![deny(missing_docs, unsafe_code, clippy::undocumented_unsafe_blocks)]

mod api;
mod asset;
mod bench;
mod cache;
mod cli;
mod color;
mod compile;
mod context;
mod cook;
#[allow(unsafe_code)]
mod device;
mod error;
mod farm;
mod files;
mod import;
mod layout;
mod loader;
mod numbered;
mod output;
mod prepare;
mod random;
mod renderer;
mod scene;
#[cfg(test)]
mod tests;
mod train;
mod validate;

pub use api::{Cooked, Device, Error, Frame, Hit, Posed, Ray, Scene, Shot, cook};
pub use cli::run;

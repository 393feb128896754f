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
#[allow(unsafe_code)]
mod backend;
mod bench;
mod cache;
mod cli;
mod color;
mod cook;
mod detail;
mod error;
mod farm;
mod files;
mod fit;
mod import;
mod inputs;
mod numbered;
mod output;
mod pack;
mod random;
mod render;
mod scene;
#[cfg(test)]
mod tests;
mod validate;

/// The structs that kernels see.
#[allow(dead_code, reason = "some constants are read by kernels alone")]
mod layout {
    use bytemuck::{Pod, Zeroable};
    use glam::{Vec2, Vec3};
    use std::marker::PhantomData;

    /// An address in a back end's memory; zero is null.
    #[repr(transparent)]
    #[derive(Clone, Copy, Debug, Pod, Zeroable)]
    pub struct Ptr<T>(pub u64, PhantomData<T>);

    impl<T> Ptr<T> {
        pub fn new(address: u64) -> Self {
            Self(address, PhantomData)
        }

        /// The address of an element of the array that starts here.
        pub fn at(self, index: u64) -> Self {
            Self::new(self.0 + index * size_of::<T>() as u64)
        }
    }

    macro_rules! kernel_layout {
        (
            $($(#[$const_doc:meta])* const $constant:ident: u32 = $value:expr;)*
            ---
            $($(#[$doc:meta])* struct $name:ident {
                $($(#[$field_doc:meta])* $field:ident: $kind:ty,)*
            })*
        ) => {
            $($(#[$const_doc])* pub const $constant: u32 = $value;)*
            $(
                $(#[$doc])*
                #[repr(C)]
                #[derive(Clone, Copy, Debug, Pod, Zeroable)]
                pub struct $name {
                    $($(#[$field_doc])* pub $field: $kind,)*
                }
            )*
        };
    }
    include!("layout.rs");
    include!("fit/layout.rs");
}

pub use api::{Cooked, Device, Error, Frame, Hit, Posed, Ray, Scene, Shot, cook};
pub use cli::run;

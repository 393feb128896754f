//! Tetrace path-traces shots in which thousands of dense meshes each move in their own way.
//!
//! The command line is the product's interface, and [`run`] is this library's only item.
//! Modules import one way, from `cli` down to `asset`.

#![deny(unsafe_code, clippy::undocumented_unsafe_blocks)]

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
}

pub use cli::run;

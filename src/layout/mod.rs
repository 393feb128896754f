//! The constants and structs that the host and the kernels share.
//!
//! The files beside this one are the only definition of each. This module expands them to `repr(C)` Rust, and
//! `build.rs` to C++. The Rust side derives `Pod`, so a struct with hidden padding does not compile.

#![allow(dead_code, reason = "some constants are read by kernels alone")]

use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, Vec2, Vec3};
use std::marker::PhantomData;

/// The address of an array in a device's memory. Zero is null.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Ptr<T>(pub u64, PhantomData<T>);

impl<T> Ptr<T> {
    pub const NULL: Self = Self(0, PhantomData);

    pub fn new(address: u64) -> Self {
        Self(address, PhantomData)
    }

    pub fn is_null(&self) -> bool {
        self.0 == 0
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

include!("bvh.rs");
include!("texture.rs");
include!("material.rs");
include!("pattern.rs");
include!("light.rs");
include!("deform.rs");
include!("wind.rs");
include!("rig.rs");
include!("travel.rs");
include!("crowd.rs");
include!("curve.rs");
include!("geometry.rs");
include!("ray.rs");
include!("volume.rs");
include!("scene.rs");
include!("film.rs");
include!("wavefront.rs");
include!("validate.rs");
include!("device.rs");
include!("training.rs");

/// The distance that stands for infinity. It is finite, so that no arithmetic on it makes a NaN.
pub const FAR: f32 = 1e30;
/// The depth that the `depth` pass and a deep frame give the environment.
pub const BACKGROUND_DEPTH: f32 = 1e10;

impl Bounds {
    pub const EMPTY: Self = Self { low: Vec3::splat(FAR), high: Vec3::splat(-FAR) };

    /// The box that holds one point.
    pub fn of(point: Vec3) -> Self {
        Self { low: point, high: point }
    }
}

impl FromIterator<Self> for Bounds {
    fn from_iter<I: IntoIterator<Item = Self>>(boxes: I) -> Self {
        boxes.into_iter().fold(Self::EMPTY, |a, b| Self { low: a.low.min(b.low), high: a.high.max(b.high) })
    }
}

impl From<DAffine3> for Affine {
    fn from(map: DAffine3) -> Self {
        let linear = map.matrix3.as_mat3();
        Self { x: linear.x_axis, y: linear.y_axis, z: linear.z_axis, origin: map.translation.as_vec3() }
    }
}

impl From<DAffine3> for PreciseAffine {
    fn from(map: DAffine3) -> Self {
        Self { values: map.to_cols_array() }
    }
}

impl Ray {
    /// All of a half-line.
    pub fn endless(origin: Vec3, direction: Vec3) -> Self {
        Self { origin, t_min: 0.0, direction, t_max: FAR }
    }
}

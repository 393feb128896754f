//! Conversions from ufbx's vectors and matrices to glam's.

use glam::{DAffine3, DQuat, DVec2, DVec3, DVec4, Vec2, Vec3, Vec4};

pub fn vec2(vector: ufbx::Vec2) -> Vec2 {
    DVec2::new(vector.x, vector.y).as_vec2()
}

pub fn vec3(vector: ufbx::Vec3) -> Vec3 {
    dvec3(vector).as_vec3()
}

pub fn vec4(vector: ufbx::Vec4) -> Vec4 {
    DVec4::new(vector.x, vector.y, vector.z, vector.w).as_vec4()
}

pub fn dvec3(vector: ufbx::Vec3) -> DVec3 {
    DVec3::new(vector.x, vector.y, vector.z)
}

pub fn dquat(rotation: ufbx::Quat) -> DQuat {
    DQuat::from_xyzw(rotation.x, rotation.y, rotation.z, rotation.w)
}

pub fn daffine3(matrix: &ufbx::Matrix) -> DAffine3 {
    DAffine3::from_cols(
        DVec3::new(matrix.m00, matrix.m10, matrix.m20),
        DVec3::new(matrix.m01, matrix.m11, matrix.m21),
        DVec3::new(matrix.m02, matrix.m12, matrix.m22),
        DVec3::new(matrix.m03, matrix.m13, matrix.m23),
    )
}

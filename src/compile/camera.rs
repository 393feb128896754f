//! The camera as kernels see it, and its rays for lists.

use crate::layout::{self, FAR, Ray, RayQuery};
use crate::scene::View;
use bytemuck::Zeroable;
use glam::{DVec2, Vec3};

pub(super) fn kernel_camera(view: &View) -> layout::Camera {
    let axes = view.camera_to_world.matrix3;
    let mut camera = layout::Camera {
        right: (axes.x_axis * view.half_extent.x).as_vec3(),
        up: (axes.y_axis * view.half_extent.y).as_vec3(),
        forward: -axes.z_axis.as_vec3(),
        lens: view.lens as u32,
        lens_radius: view.lens_radius as f32,
        focus: view.focus_distance as f32,
        pixel_size: view.pixel_size(1.0) as f32,
        shift: (view.centre / view.half_extent).as_vec2(),
        ..Zeroable::zeroed()
    };
    if let Some(clipping) = &view.clipping {
        camera.is_clipped = true.into();
        camera.near = clipping.near as f32;
        camera.far = clipping.far as f32;
        camera.plane_count = clipping.planes().len() as u32;
        for (index, plane) in clipping.planes().iter().enumerate() {
            camera.plane_normals[index] = plane.truncate().as_vec3();
            camera.plane_constants[index] = plane.w as f32;
        }
    }
    camera
}

/// What the camera sees of its ray through a place in the picture, if anything.
fn visible_ray(view: &View, pixel: DVec2) -> Option<Ray> {
    let (origin, direction) = view.ray(pixel)?;
    let span = view.clipping.map_or(0.0..FAR.into(), |clipping| clipping.visible_span(origin, direction));
    (!span.is_empty()).then(|| Ray {
        origin: (origin + direction * span.start).as_vec3(),
        t_min: 0.0,
        direction: direction.as_vec3(),
        t_max: FAR.min((span.end - span.start) as f32),
    })
}

/// The camera's ray through a place in the picture. Where it has none, the query hits nothing.
pub fn camera_query(view: &View, pixel: DVec2, options: u32, seed: u32) -> RayQuery {
    let empty = Ray { origin: Vec3::ZERO, t_min: 0.0, direction: Vec3::X, t_max: 0.0 };
    let ray = visible_ray(view, pixel).unwrap_or(empty);
    RayQuery { ray, options: options | layout::RAY_CAMERA << layout::TRACE_KIND_SHIFT, seed }
}

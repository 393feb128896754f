//! Writes one frame as plain meshes and instances, with rays through it, for the scripts in `bench/`.
//! docs/performance.md gives the formats. Everything is relative to the camera.

use crate::compile::{CompiledScene, MicroMeshTables, Pose};
use crate::device::Backend;
use crate::error::Result;
use crate::layout::{Affine, DeformingCopy, Fragment, NONE, Ray, RayQuery, TRACE_ANY};
use crate::random::Random;
use crate::renderer::{Renderer, milliseconds};
use crate::scene::{Settings, Size};
use crate::{files, output};
use bytemuck::{bytes_of, cast_slice};
use glam::{DVec3, Vec3};
use std::io::{self, Write};
use std::path::Path;
use std::time::Instant;

/// Rays are traced this often, and the quickest time is kept.
const REPEATS: usize = 3;
/// A ray starts this far before the hit that it goes on from.
const RAY_OFFSET: f32 = 1e-3;

/// Writes a mesh, followed by the transform of each of its instances.
fn write_mesh(
    file: &mut impl Write,
    vertices: &[Vec3],
    fragments: &[Fragment],
    instances: &[Affine],
) -> io::Result<()> {
    file.write_all(cast_slice(&[vertices.len() as u32, fragments.len() as u32]))?;
    file.write_all(cast_slice(vertices))?;
    for fragment in fragments {
        file.write_all(cast_slice(&fragment.corners))?;
    }
    file.write_all(bytes_of(&(instances.len() as u32)))?;
    file.write_all(cast_slice(instances))
}

/// A scene's geometry in one pose.
struct PosedGeometry<'a> {
    compiled: &'a CompiledScene,
    pose: &'a Pose,
    records: &'a [DeformingCopy],
    /// The vertices of every deforming copy.
    vertices: Vec<Vec3>,
}

impl PosedGeometry<'_> {
    /// Writes one shape: each tet with an instance in every copy, each exact copy by itself, or a rigid mesh.
    fn write_shape(&self, file: &mut impl Write, index: usize, meshes: &MicroMeshTables) -> io::Result<()> {
        let shape = &self.compiled.arrangement().shapes[index];
        let copies = || shape.copies.iter().map(|&copy| &self.records[copy as usize]);
        if let Some(cage) = &shape.cage {
            for (tet, corners) in cage.tets.iter().enumerate() {
                let instance = |copy: &DeformingCopy| {
                    let [a, b, c, d] =
                        corners.map(|corner| self.vertices[(copy.first_vertex + corner) as usize]);
                    Affine { x: b - a, y: c - b, z: d - c, origin: a }
                };
                let instances: Vec<Affine> = copies().map(instance).collect();
                let vertices = &meshes.vertices[meshes.vertex_range(tet)];
                write_mesh(file, vertices, &meshes.fragments[meshes.fragment_range(tet)], &instances)?;
            }
        } else if shape.mode.is_some() {
            for copy in copies() {
                let origin = (DVec3::from(copy.position) - self.pose.origin).as_vec3();
                let vertices = &self.vertices[copy.first_vertex as usize..][..meshes.vertices.len()];
                write_mesh(file, vertices, &meshes.fragments, &[Affine { origin, ..copy.rotation }])?;
            }
        } else {
            let of_shape = self.compiled.rigid_records().iter().filter(|copy| copy.shape as usize == index);
            let instances: Vec<Affine> = of_shape.map(|copy| copy.relative_to(self.pose.origin)).collect();
            write_mesh(file, &meshes.vertices, &meshes.fragments, &instances)?;
        }
        Ok(())
    }
}

fn query(origin: Vec3, direction: Vec3, options: u32) -> RayQuery {
    RayQuery { ray: Ray::endless(origin, direction), options, seed: 0 }
}

fn camera_rays(pose: &Pose, Size { width, height }: Size) -> Vec<RayQuery> {
    let camera = pose.camera;
    let through = |pixel: u32| {
        let x = ((pixel % width) as f32 + 0.5) / width as f32;
        let y = ((pixel / width) as f32 + 0.5) / height as f32;
        let direction = camera.forward + camera.right * (2.0 * x - 1.0) + camera.up * (1.0 - 2.0 * y);
        query(Vec3::ZERO, direction.normalize(), 0)
    };
    (0..width * height).map(through).collect()
}

/// A path through each pixel, wave after wave. From each hit go a shadow ray to the sun, and a ray back at random.
fn path_rays(backend: &mut dyn Backend, settings: &Settings, pose: &Pose) -> Result<Vec<RayQuery>> {
    let to_sun = -pose.lights[0].direction;
    let mut random = Random::new(0, 0);
    let mut wave = camera_rays(pose, settings.size);
    let mut all = Vec::new();
    for _ in 0..settings.bounces {
        let hits = backend.trace(&wave)?;
        let mut next_wave = Vec::new();
        all.extend_from_slice(&wave);
        for (RayQuery { ray, .. }, hit) in wave.iter().zip(hits).filter(|(_, hit)| hit.copy != NONE) {
            let origin = ray.origin + ray.direction * (hit.t - RAY_OFFSET).max(0.0);
            all.push(query(origin, to_sun, TRACE_ANY));
            next_wave.push(query(
                origin,
                (random.direction() - ray.direction).normalize_or(-ray.direction),
                0,
            ));
        }
        wave = next_wave;
    }
    Ok(all)
}

/// The names of the files that `export` writes.
pub const EXPORTED_FILES: [&str; 3] = ["geometry.bin", "rays.bin", "view.json"];

/// Writes a field at time zero.
pub fn export(folder: &Path, renderer: &mut Renderer) -> Result<()> {
    let [geometry_path, rays_path, view_path] = EXPORTED_FILES.map(|name| folder.join(name));
    let (worker, compiled) = renderer.lead()?;
    let scene = compiled.scene();
    let pose = compiled.pose(0.0);
    worker.set_pose(compiled, &pose)?;

    let records = &worker.tables().copies.deforming;
    let geometry =
        PosedGeometry { compiled, pose: &pose, records, vertices: worker.backend.posed_vertices()? };
    let shapes = 0..compiled.arrangement().shapes.len();
    let meshes: Vec<MicroMeshTables> =
        shapes.map(|shape| compiled.plain_micro_meshes(shape)).collect::<Result<_>>()?;
    files::write_atomically(&geometry_path, |file| {
        meshes.iter().enumerate().try_for_each(|(shape, meshes)| geometry.write_shape(file, shape, meshes))
    })?;

    let queries = path_rays(&mut *worker.backend, &scene.settings, &pose)?;
    files::write_atomically(&rays_path, |file| file.write_all(cast_slice(&queries)))?;
    let mut trace_ms = f64::INFINITY;
    let mut hits = 0;
    for _ in 0..REPEATS {
        let start = Instant::now();
        hits = worker.backend.trace(&queries)?.iter().filter(|hit| hit.copy != NONE).count();
        trace_ms = trace_ms.min(milliseconds(start.elapsed()));
    }

    let view = serde_json::json!({
        "size": [scene.settings.size.width, scene.settings.size.height],
        "bounces": scene.settings.bounces,
        "fov": scene.view(0.0).fov_degrees(),
        "forward": pose.camera.forward,
        "up": pose.camera.up,
        "sky": scene.environment.color,
        "sun_direction": pose.lights[0].direction,
        "sun_irradiance": pose.lights[0].power,
        "rays": queries.len(),
        "hits": hits,
        "trace_ms": trace_ms,
    });
    output::write_report(&view_path, &view)
}

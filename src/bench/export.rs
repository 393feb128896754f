//! Writes one frame as plain meshes and instances, with rays through it, for the scripts in `bench/`.
//! docs/performance.md gives the formats. Everything is relative to the camera.

use crate::compile::{Packed, Pose};
use crate::device::Backend;
use crate::error::Result;
use crate::layout::{Affine, Fragment, NONE, Ray, RayQuery, TRACE_ANY};
use crate::random::Random;
use crate::renderer::milliseconds;
use crate::{files, output};
use bytemuck::{bytes_of, cast_slice};
use glam::Vec3;
use std::io::{self, Write};
use std::path::Path;
use std::time::Instant;

/// Rays are traced this often, and the quickest time is kept.
const REPEATS: usize = 3;

fn write_mesh(file: &mut impl Write, vertices: &[Vec3], fragments: &[Fragment]) -> io::Result<()> {
    file.write_all(cast_slice(&[vertices.len() as u32, fragments.len() as u32]))?;
    file.write_all(cast_slice(vertices))?;
    fragments.iter().try_for_each(|fragment| file.write_all(cast_slice(&fragment.corners)))
}

/// Each mesh is followed by its instances: a tet's by every copy's tet, and an exact copy's by itself.
fn write_geometry(file: &mut impl Write, packed: &Packed, pose: &Pose, posed: &[Vec3]) -> io::Result<()> {
    let mut write = |vertices: &[Vec3], fragments: &[Fragment], maps: Vec<Affine>| {
        write_mesh(file, vertices, fragments)?;
        file.write_all(bytes_of(&(maps.len() as u32)))?;
        file.write_all(cast_slice(&maps))
    };
    for (shape, index) in packed.shapes.iter().zip(0..) {
        let (arrays, copies) =
            (packed.instanced(shape, false), shape.copies.iter().map(|&copy| &packed.caged[copy as usize]));
        if let Some(cage) = shape.cage {
            for (tet, mesh) in arrays.meshes.iter().enumerate() {
                let maps = copies.clone().map(|copy| {
                    let [a, b, c, d] =
                        cage.tets[tet].map(|corner| posed[(copy.first_vertex + corner) as usize]);
                    Affine { x: b - a, y: c - b, z: d - c, origin: a }
                });
                let (vertices, fragments) = arrays.sizes(tet);
                let vertices = &arrays.vertices[mesh.first_vertex as usize..][..vertices as usize];
                write(
                    vertices,
                    &arrays.fragments[mesh.first_fragment as usize..][..fragments as usize],
                    maps.collect(),
                )?;
            }
        } else if shape.mode.is_some() {
            for copy in copies {
                let map = Affine {
                    origin: (glam::DVec3::from(copy.position) - pose.origin).as_vec3(),
                    ..copy.rotation
                };
                write(
                    &posed[copy.first_vertex as usize..][..arrays.vertices.len()],
                    &arrays.fragments,
                    vec![map],
                )?;
            }
        } else {
            let maps = pose.rigid.iter().filter(|copy| copy.shape == index).map(|copy| copy.to_world);
            write(&arrays.vertices, &arrays.fragments, maps.collect())?;
        }
    }
    Ok(())
}

/// A path through each pixel, wave after wave: from each hit, a shadow ray and a ray back at random.
fn paths(backend: &mut dyn Backend, packed: &Packed, pose: &Pose) -> Result<Vec<RayQuery>> {
    let (settings, camera, mut random) = (packed.scene.settings, pose.camera, Random::new(0, 0));
    let probe = |origin, direction, options| RayQuery {
        ray: Ray { origin, t_min: 0.0, direction, t_max: 1e30 },
        options,
        seed: 0,
    };
    let (width, height) = (settings.size.width, settings.size.height);
    let through = |pixel: u32| {
        let (x, y) =
            (((pixel % width) as f32 + 0.5) / width as f32, ((pixel / width) as f32 + 0.5) / height as f32);
        probe(
            Vec3::ZERO,
            (camera.forward + camera.right * (2.0 * x - 1.0) + camera.up * (1.0 - 2.0 * y)).normalize(),
            0,
        )
    };
    let (mut wave, mut all): (Vec<RayQuery>, _) = ((0..width * height).map(through).collect(), Vec::new());
    for _ in 0..settings.bounces {
        let hits = wave.iter().zip(backend.trace(&wave)?).filter(|(_, hit)| hit.copy != NONE);
        let ends: Vec<_> = hits
            .map(|(RayQuery { ray, .. }, hit)| {
                (ray.origin + ray.direction * (hit.t - 1e-3).max(0.0), ray.direction)
            })
            .collect();
        all.append(&mut wave);
        all.extend(ends.iter().map(|end| probe(end.0, -pose.lamps[0].direction, TRACE_ANY)));
        wave.extend(ends.iter().map(|&(origin, arrived)| {
            probe(origin, (random.direction() - arrived).normalize_or(-arrived), 0)
        }));
    }
    Ok(all)
}

pub fn export(folder: &Path, backend: &mut dyn Backend, packed: &Packed) -> Result<()> {
    let (scene, pose) = (packed.scene, packed.pose(0.0));
    backend.set_pose(&pose)?;
    let (posed, probes) = (backend.posed_vertices()?, paths(backend, packed, &pose)?);
    files::write_atomically(&folder.join("geometry.bin"), |file| {
        write_geometry(file, packed, &pose, &posed)
    })?;
    files::write_atomically(&folder.join("rays.bin"), |file| file.write_all(cast_slice(&probes)))?;
    let (mut trace_ms, mut hits) = (f64::INFINITY, 0);
    for _ in 0..REPEATS {
        let start = Instant::now();
        hits = backend.trace(&probes)?.iter().filter(|hit| hit.copy != NONE).count();
        trace_ms = trace_ms.min(milliseconds(start.elapsed()));
    }
    let view = serde_json::json!({
        "size": [scene.settings.size.width, scene.settings.size.height],
        "bounces": scene.settings.bounces,
        "fov": scene.view(0.0).fov_degrees(),
        "forward": pose.camera.forward,
        "up": pose.camera.up,
        "sky": scene.sky.color,
        "sun_direction": pose.lamps[0].direction,
        "sun_irradiance": pose.lamps[0].power,
        "rays": probes.len(),
        "hits": hits,
        "trace_ms": trace_ms,
    });
    output::write_report(&folder.join("view.json"), &view)
}

//! `tetrace info`.

use super::{args, count, say};
use crate::compile::{Packed, TraceOptions};
use crate::device::estimate::{Estimate, Kind};
use crate::error::Result;
use crate::scene::{self, Lens, Model, Scene};

fn print_model(model: &Model) {
    let asset = &model.asset;
    let (rig, extent) = (&asset.rig, model.range_of_motion(None));
    say!("asset {}", model.name);
    say!(
        "  triangles: {} ({} deforming, {} rigid parts)",
        count(asset.triangles()),
        count(asset.triangles() - asset.part_triangles()),
        asset.parts.len()
    );
    if let Some(splats) = asset.splats() {
        say!("  splats: harmonics to degree {}", splats.terms().isqrt() - 1);
    }
    say!("  bounds: {:.4} to {:.4}", extent.low, extent.high);
    let names: Vec<&str> = asset.materials.iter().map(|material| material.name.as_str()).collect();
    say!("  materials: {}", names.join(", "));
    say!(
        "  images: {}, joints: {}, morph targets: {}, cameras: {}, lights: {}",
        asset.images.len(),
        rig.joints.iter().filter(|joint| joint.morph.is_none()).count(),
        rig.morphs.len(),
        asset.cameras.len(),
        asset.lights.len()
    );
    for clip in &rig.clips {
        say!("  clip {}: {:.3} s", clip.name, clip.duration);
    }
    if let Some(cage) = &model.cage {
        let [x, y, z] = cage.grid;
        say!(
            "  cage: {} tets, {} vertices, {} fragments, grid {x}x{y}x{z}",
            count(cage.tets.len()),
            count(cage.vertices.len()),
            count(cage.fragments())
        );
    }
}

fn print_memory(packed: &Packed) {
    for (device, kind) in [("cpu", Kind::Cpu), ("cuda", Kind::Cuda), ("optix", Kind::Optix)] {
        say!("memory on {device}: {}", Estimate::of(packed, kind));
    }
}

fn print_shot(scene: &Scene, tracing: TraceOptions) -> Result<()> {
    let packed = Packed::new(scene, tracing)?;
    let (settings, frames, counts) = (scene.settings, &scene.frames, packed.counts);
    say!("frames: {} ({} to {}) at {} fps", frames.len(), frames[0], frames[frames.len() - 1], scene.fps);
    say!(
        "render: {}x{}, {} spp, {} bounces",
        settings.size.width,
        settings.size.height,
        settings.samples,
        settings.bounces
    );
    let view = scene.view(0.0);
    let lens = match view.lens {
        Lens::Perspective => format!("fov {:.2}", view.fov_degrees()),
        Lens::Orthographic => format!("orthographic, {:.4} high", 2.0 * view.half.y),
        Lens::Fisheye => format!("fisheye {:.2}", 2.0 * view.half.y.to_degrees()),
        Lens::Panorama => "panorama".into(),
    };
    say!("camera: at {:.4}, facing {:.4}, {lens}", view.place.translation, -view.place.matrix3.z_axis);
    say!(
        "lights: {}, sky: {}{}",
        scene.lights.len(),
        scene.sky.color,
        if scene.sky.image.is_some() { " times an image" } else { "" }
    );
    say!("animated triangles: {} in {} tets", count(counts.animated_triangles), count(counts.tets));
    say!("rigid triangles: {} in {} instances", count(counts.rigid_triangles), count(counts.rigid_copies));
    print_memory(&packed);
    let mut levels = vec![vec![]; scene.models.len()];
    scene.copies.iter().for_each(|copy| levels[copy.model].push(copy.level));
    for (index, model) in scene.models.iter().enumerate() {
        print_model(model);
        say!("  copies: {}", count(levels[index].len()));
        if let Some(epsilon) = packed.epsilon_of(index) {
            say!("  epsilon: {epsilon}");
        }
        for (level, number) in model.levels.iter().zip(1..) {
            let copies = levels[index].iter().filter(|&&own| own == number).count();
            let kind =
                level.cage.as_ref().map_or("rigid".into(), |cage| format!("{} tets", count(cage.tets.len())));
            if copies > 0 {
                say!("  level {number} ({kind}): {} copies", count(copies));
            }
        }
    }
    Ok(())
}

pub fn run(arguments: &args::Info) -> Result<()> {
    if !scene::is_shot_file(&arguments.input) {
        print_model(&Model::open(&arguments.input, scene::DEFAULT_FPS, &super::loader())?);
        return Ok(());
    }
    let mut scene = Scene::read(&arguments.input, None, &[], &super::loader())?;
    crate::prepare::prepare(&mut scene, arguments.mode)?;
    print_shot(&scene, TraceOptions { mode: arguments.mode, epsilon: None })
}

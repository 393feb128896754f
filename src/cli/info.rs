//! `tetrace info`.

use super::{args, count, say};
use crate::compile::{CompiledScene, DeviceKind};
use crate::error::Result;
use crate::loader::Loader;
use crate::scene::{self, Lens, Model, Scene, Size, View};

fn print_model(model: &Model) {
    let asset = &model.asset;
    let rig = &asset.rig;
    let extent = model.range_of_motion(None);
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

fn print_camera(view: &View) {
    let lens = match view.lens {
        Lens::Perspective => format!("fov {:.2}", view.fov_degrees()),
        Lens::Orthographic => format!("orthographic, {:.4} high", 2.0 * view.half_extent.y),
        Lens::Fisheye => format!("fisheye {:.2}", 2.0 * view.half_extent.y.to_degrees()),
        Lens::Panorama => "panorama".into(),
    };
    say!(
        "camera: at {:.4}, facing {:.4}, {lens}",
        view.camera_to_world.translation,
        -view.camera_to_world.matrix3.z_axis
    );
}

/// Prints a model's copies, given the level of detail of each.
fn print_copies(model: &Model, copy_levels: &[u8], epsilon: Option<f64>) {
    say!("  copies: {}", count(copy_levels.len()));
    if let Some(epsilon) = epsilon {
        say!("  epsilon: {epsilon}");
    }
    for (level, number) in model.levels.iter().zip(1..) {
        let copies = copy_levels.iter().filter(|&&copy_level| copy_level == number).count();
        let kind =
            level.cage.as_ref().map_or("rigid".into(), |cage| format!("{} tets", count(cage.tets.len())));
        if copies > 0 {
            say!("  level {number} ({kind}): {} copies", count(copies));
        }
    }
}

fn print_shot(compiled: &CompiledScene) {
    let scene = compiled.scene();
    let frames = &scene.frames;
    let Size { width, height } = scene.settings.size;
    say!("frames: {} ({} to {}) at {} fps", frames.len(), frames[0], frames[frames.len() - 1], scene.fps);
    say!("render: {width}x{height}, {} spp, {} bounces", scene.settings.samples, scene.settings.bounces);
    print_camera(&scene.view(0.0));
    let image = if scene.environment.image.is_some() { " times an image" } else { "" };
    let domes: Vec<&str> = scene.environment.domes.iter().map(|dome| &*dome.path).collect();
    let sky =
        if domes.is_empty() { format!("{}{image}", scene.environment.color) } else { domes.join(" + ") };
    say!("lights: {}, sky: {sky}", scene.lights.len());

    let counts = compiled.arrangement().counts;
    say!("animated triangles: {} in {} tets", count(counts.animated_triangles), count(counts.tets));
    say!("rigid triangles: {} in {} instances", count(counts.rigid_triangles), count(counts.rigid_instances));
    for device in DeviceKind::ALL {
        say!("memory on {}: {}", device.name(), compiled.estimate(device));
    }

    let mut copy_levels = vec![vec![]; scene.models.len()];
    for copy in &scene.copies {
        copy_levels[copy.model].push(copy.level);
    }
    for (index, model) in scene.models.iter().enumerate() {
        print_model(model);
        print_copies(model, &copy_levels[index], compiled.arrangement().epsilon_of(index));
    }
}

pub fn run(arguments: &args::Info, loader: &Loader) -> Result<()> {
    if scene::is_shot_file(&arguments.input) {
        let scene = Scene::open(&arguments.input, loader)?;
        print_shot(&CompiledScene::new(scene, arguments.mode.into(), &loader.context)?);
    } else {
        print_model(&Model::open(&arguments.input, scene::DEFAULT_FPS, loader)?);
    }
    Ok(())
}

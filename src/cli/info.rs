//! `tetrace info`.

use super::plant_info::PlantCounts;
use super::{args, count, say};
use crate::asset::Asset;
use crate::compile::{CompiledScene, DeviceKind, Purpose};
use crate::cook::DEFAULT_TOLERANCE;
use crate::error::Result;
use crate::loader::Loader;
use crate::scene::{self, EXACT_LEVEL, Lens, LevelMemory, Model, Scene, Size, UnseenError, View, Window};
use indexmap::IndexSet;
use indicatif::DecimalBytes;
use std::collections::BTreeMap;

/// Prints each name that is not empty once, if there are any.
fn print_names<'a>(label: &str, names: impl Iterator<Item = &'a str>) {
    let distinct: IndexSet<&str> = names.filter(|name| !name.is_empty()).collect();
    if !distinct.is_empty() {
        say!("  {label}: {}", Vec::from_iter(distinct).join(", "));
    }
}

/// Prints the names that a shot's `variety` can use, if the asset has joints.
fn print_rig_names(Asset { rig, parts, deforming, .. }: &Asset) {
    if rig.joints.is_empty() {
        return;
    }
    let node_name = |node: u32| rig.node_names.get(node as usize).map(String::as_str);
    let skinned = deforming.iter().flat_map(|mesh| &mesh.named_triangles).map(|(name, _)| name.as_str());
    print_names("joint names", rig.joints.iter().filter_map(|joint| node_name(joint.node)));
    print_names("mesh names", skinned.chain(parts.iter().filter_map(|part| node_name(part.node))));
}

fn print_paged_images(asset: &crate::asset::Asset) {
    let tiles = asset.images.iter().filter_map(|image| image.paged()).flat_map(|set| &set.tiles);
    let bytes_by_file: BTreeMap<&str, u64> =
        tiles.map(|tile| (&*tile.file.name, tile.file.texel_bytes())).collect();
    if !bytes_by_file.is_empty() {
        let bytes = DecimalBytes(bytes_by_file.values().sum());
        say!("  paged image files: {}, with {bytes} of texels", count(bytes_by_file.len()));
    }
}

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
    if let Some(made) = &model.tessellation {
        say!("  tessellated from {} triangles: {made}", count(made.control_triangles));
    }
    if asset.has_curves() {
        let meshes = asset.parts.iter().map(|part| &asset.meshes[part.mesh as usize]).chain(&asset.deforming);
        let strands: usize = meshes.map(|mesh| mesh.strands().count()).sum();
        say!("  curves and points: {}, in {} segments", count(strands), count(asset.segments()));
    }
    if let Some(splats) = asset.splats() {
        say!("  splats: harmonics to degree {}", splats.terms().isqrt() - 1);
    }
    say!("  bounds: {:.4} to {:.4}", extent.low, extent.high);
    // Variety repeats materials under their names, and adds a clear one at the end.
    let own_count = model.variety.clear_material.map_or(asset.materials.len(), |clear| clear as usize);
    print_names("materials", asset.materials[..own_count].iter().map(|material| material.name.as_str()));
    print_names("variety", model.variety.trait_names());
    say!(
        "  images: {}, joints: {}, morph targets: {}, cameras: {}, lights: {}",
        asset.images.len(),
        rig.joints.iter().filter(|joint| joint.morph.is_none()).count(),
        rig.morphs.len(),
        asset.cameras.len(),
        asset.lights.len()
    );
    print_paged_images(asset);
    if asset.deforming.as_ref().is_some_and(|mesh| mesh.binding.has_dual_quaternions()) {
        say!("  skinning: dual quaternions");
    }
    if rig.cooked_times.is_empty() {
        for clip in &rig.clips {
            say!("  clip {}: {:.3} s", clip.name, clip.duration);
        }
    } else {
        say!("  clips: {}, of which the cook sees {} poses", count(rig.clips.len()), rig.cooked_times.len());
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
    if let Some(UnseenError { max, poses }) = model.unseen_error {
        let tolerance = model.recipe.tolerance.unwrap_or(DEFAULT_TOLERANCE);
        let ratio = max / tolerance;
        say!(
            "  error in {poses} of the shot's poses: {max:.3e} of the diagonal, {ratio:.2} times {tolerance}"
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
    if let Some(clipping) = &view.clipping {
        let planes = clipping.planes().len();
        say!(
            "clipping: depths from {:?} to {:?}, and {planes} more planes",
            clipping.near as f32,
            clipping.far as f32
        );
    }
}

/// Prints what is unusual of the picture and of its exposure.
fn print_picture(scene: &Scene) {
    let settings = &scene.settings;
    if settings.pixel_aspect != 1.0 {
        say!("pixel aspect: {:.4}", settings.pixel_aspect);
    }
    if let Some(Window { left, top, size }) = settings.data_window {
        say!("data window: {}x{} from ({left}, {top})", size.width, size.height);
    }
    if settings.shutter > 0.0 {
        let [open, close] = [-0.5, 0.5].map(|side| settings.shutter_centre + side * settings.shutter);
        say!("shutter: {open:.4} to {close:.4} frames");
    }
    let exposure_scale = scene.exposure_scale(scene.frames[0]);
    if exposure_scale != 1.0 {
        say!("exposure: {:.2} stops", exposure_scale.log2());
    }
}

/// Prints a model's copies, given the level of detail of each.
fn print_copies(model: &Model, copy_levels: &[u8], epsilon: Option<f64>) {
    say!("  copies: {}", count(copy_levels.len()));
    if !model.joined_from.is_empty() {
        say!("  joined from: {}", list_parts(&model.joined_from));
    }
    if let Some(epsilon) = epsilon {
        say!("  epsilon: {epsilon}");
    }
    let exact = copy_levels.iter().filter(|&&level| level == EXACT_LEVEL).count();
    if exact > 0 && model.plant.is_none() {
        say!("  traced exactly: {} copies", count(exact));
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

/// For each model, how many of its copies have fewer strands, at each level of those.
fn copies_by_strand_level(compiled: &CompiledScene) -> Vec<BTreeMap<u8, u64>> {
    let mut by_model = vec![BTreeMap::new(); compiled.scene().models.len()];
    for shape in &compiled.arrangement().shapes {
        if let Some(curves) = shape.curves.filter(|curves| curves.thinning > 0) {
            *by_model[shape.model].entry(curves.thinning).or_insert(0) +=
                shape.copies.len() as u64 + shape.instances;
        }
    }
    by_model
}

fn print_strand_levels(copies_by_level: &BTreeMap<u8, u64>) {
    for (&level, &copies) in copies_by_level {
        say!("  strands up to {} times as wide: {} copies", 4_u32.pow(level.into()), count(copies));
    }
}

/// The first few kinds of part in a plant, each with how many there are.
fn list_parts(parts: &[(String, usize)]) -> String {
    const MOST_NAMED: usize = 6;
    let (named, others) = parts.split_at(parts.len().min(MOST_NAMED));
    let mut items =
        Vec::from_iter(named.iter().map(|(name, copies)| format!("{} of {name}", count(*copies))));
    if !others.is_empty() {
        items.push(format!("{} more", count(others.iter().map(|(_, copies)| copies).sum::<usize>())));
    }
    items.join(", ")
}

/// Prints how many plants stand in wind, and how many of those were joined.
fn print_plants(scene: &Scene) {
    let parts_in = |model: &Model| model.joined_from.iter().map(|(_, copies)| copies).sum();
    let part_counts: Vec<usize> = scene.models.iter().map(parts_in).collect();
    let [mut plants, mut joined, mut parts] = [0; 3];
    for (group, template) in scene.copies.groups().filter(|(_, template)| template.wind.is_some()) {
        plants += group.len();
        joined += if part_counts[template.model] > 0 { group.len() } else { 0 };
        parts += group.len() * part_counts[template.model];
    }
    if plants > 0 {
        say!("plants in wind: {}, with {} joined from {} parts", count(plants), count(joined), count(parts));
    }
}

/// Prints what exact mode takes as the finest level of detail, and what the caps on memory have cost.
fn print_level_memory(scene: &Scene) {
    let LevelMemory { copies, bytes, refused_copies, refused_pixels, pixels_allowed, .. } =
        scene.level_memory;
    if pixels_allowed > scene.settings.lod {
        say!("distant plants: they stray by up to {pixels_allowed:.2} pixels, to fit `cage_memory`");
    }
    if copies + refused_copies > 0 {
        let cap = DecimalBytes(scene.settings.exact_memory);
        say!("exact copies: {} in {} of {cap}", count(copies), DecimalBytes(bytes));
    }
    if refused_copies > 0 {
        say!(
            "copies beyond that: {}, which stray by up to {refused_pixels:.2} pixels",
            count(refused_copies)
        );
    }
}

fn print_shot(compiled: &CompiledScene) {
    let scene = compiled.scene();
    let frames = &scene.frames;
    let Size { width, height } = scene.settings.size;
    say!("frames: {} ({} to {}) at {} fps", frames.len(), frames[0], frames[frames.len() - 1], scene.fps);
    say!("render: {width}x{height}, {} spp, {} bounces", scene.settings.samples, scene.settings.bounces);
    print_camera(&scene.view(0.0));
    print_picture(scene);
    let image = if scene.environment.image.is_some() { " times an image" } else { "" };
    let domes: Vec<&str> = scene.environment.domes.iter().map(|dome| &*dome.path).collect();
    let sky =
        if domes.is_empty() { format!("{}{image}", scene.environment.color) } else { domes.join(" + ") };
    say!("lights: {}, sky: {sky}", scene.lights.len());
    if !scene.volumes.is_empty() {
        say!("volumes: {}", scene.volumes.len());
    }

    let counts = compiled.arrangement().counts;
    say!("animated triangles: {} in {} tets", count(counts.animated_triangles), count(counts.tets));
    say!("rigid triangles: {} in {} instances", count(counts.rigid_triangles), count(counts.rigid_instances));
    print_level_memory(scene);
    print_plants(scene);
    for device in DeviceKind::ALL {
        say!("memory on {}: {}", device.name(), compiled.estimate(device));
    }
    for device in DeviceKind::ALL {
        say!("host memory with {}: {}", device.name(), compiled.host_estimate(device, Purpose::Frames));
    }

    let mut copy_levels = vec![vec![]; scene.models.len()];
    let mut has_agents = vec![false; scene.models.len()];
    for (group, template) in scene.copies.groups() {
        has_agents[template.model] |= template.agent().is_some();
        copy_levels[template.model].extend(group.map(|index| scene.copies.level(index)));
    }
    let plant_counts = PlantCounts::new(scene);
    let strand_levels = copies_by_strand_level(compiled);
    for (index, model) in scene.models.iter().enumerate() {
        print_model(model);
        print_copies(model, &copy_levels[index], compiled.arrangement().epsilon_of(index));
        print_strand_levels(&strand_levels[index]);
        if has_agents[index] {
            super::crowd_info::print_crowds(scene, index);
        }
        model.plant.iter().for_each(|plant| plant_counts.print(index, plant));
    }
}

pub fn run(arguments: &args::Info, loader: &Loader) -> Result<()> {
    if scene::is_shot_file(&arguments.input) {
        let scene = Scene::open(&arguments.input, loader)?;
        print_shot(&CompiledScene::new(scene, arguments.mode.into(), &loader.context)?);
    } else {
        let mut model = Model::open(&arguments.input, scene::DEFAULT_FPS, loader)?;
        model.tessellate_to_tolerance(&loader.context)?;
        print_model(&model);
        print_rig_names(&model.asset);
    }
    Ok(())
}

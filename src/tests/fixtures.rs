//! Small assets and shots to test with, and ways to look at them.

use crate::asset::{Asset, Channel, Clip, Input, Interpolation, Material, Mesh, Property, builtin::Builtin};
use crate::compile::{CompiledScene, Pose};
use crate::context::Context;
use crate::device::{Choice, Device};
use crate::layout::{Hit, Ray, RayQuery};
use crate::output::FrameImage;
use crate::prepare::{self, TraceOptions};
use crate::random::Random;
use crate::renderer::{Renderer, Worker};
use crate::scene::{Mode, Model, Scene};
use glam::{DVec4, Vec3, Vec4};
use proptest::test_runner::{Config, RngSeed};

/// The modes that use a cage.
pub const CAGED_MODES: [Mode; 2] = [Mode::Fast, Mode::Strict];

pub const ALL_MODES: [Mode; 3] = [Mode::Fast, Mode::Strict, Mode::Exact];

/// Settings for `proptest` that draw the same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn mesh(positions: Vec<Vec3>, triangles: Vec<[u32; 3]>) -> Mesh {
    Mesh { materials: vec![0; triangles.len()], positions, triangles, ..Mesh::default() }
}

/// A purely diffuse grey.
pub fn matte(albedo: f32) -> Material {
    Material { specular: 0.0, ..Material::dielectric("matte", Vec3::splat(albedo), 1.0) }
}

/// A material for each kind of lobe.
pub fn materials_of_each_lobe(color: Vec3, roughness: f32) -> Vec<(&'static str, Material)> {
    let base = || Material::dielectric("finish", color, roughness);
    vec![
        ("plastic", base()),
        ("metal", Material { metallic: 1.0, ..base() }),
        ("half metal", Material { metallic: 0.5, ior: 2.0, specular: 0.7, ..base() }),
        ("glass", Material { transmission: 1.0, solid: true, ..base() }),
        ("dense glass", Material { transmission: 1.0, solid: true, ior: 2.42, ..base() }),
        ("thin glass", Material { transmission: 0.8, ..base() }),
        ("leaf", Material { translucency: 0.4, translucency_color: color, ..base() }),
        ("cloth", Material { sheen_color: color, sheen_roughness: roughness, ..base() }),
        (
            "lacquer",
            Material { clearcoat: 1.0, clearcoat_roughness: 0.8 * roughness, metallic: 0.5, ..base() },
        ),
        ("clay", base().with(Input::DiffuseRoughness, 1.0 - 0.5 * roughness)),
        ("brushed metal", Material { metallic: 1.0, ..base() }.with(Input::Anisotropy, 0.6)),
        ("brushed plastic", Material { specular: 0.6, ior: 2.0, ..base() }.with(Input::Anisotropy, 0.4)),
        ("brushed glass", Material { transmission: 1.0, solid: true, ..base() }.with(Input::Anisotropy, 0.5)),
        (
            "pearl",
            Material { metallic: 0.3, ..base() }.with(Input::ThinFilm, 1.0).with(Input::ThinFilmIor, 2.0),
        ),
        ("filmed glass", Material { transmission: 1.0, solid: true, ..base() }.with(Input::ThinFilm, 0.8)),
        ("bubble", Material { transmission: 1.0, ior: 1.0, ..base() }.with(Input::ThinFilm, 1.0)),
        ("velvet", base().with(Input::Fuzz, 1.0).with(Input::FuzzRoughness, roughness)),
        (
            "varnish",
            Material { clearcoat: 1.0, clearcoat_roughness: 0.8 * roughness, clearcoat_ior: 1.7, ..base() }
                .with(Input::CoatColor, color.extend(1.0))
                .with(Input::CoatAnisotropy, 0.3),
        ),
        ("thin-walled leaf", base().with(Input::Subsurface, 0.7).with(Input::SubsurfaceAnisotropy, 0.3)),
    ]
}

/// A parallelogram that reaches `across` and `along` either way from its centre.
pub fn card(centre: Vec3, across: Vec3, along: Vec3, material: Material) -> Asset {
    let corners = [-across - along, across - along, across + along, along - across];
    Asset::of_mesh(
        mesh(corners.map(|corner| centre + corner).into(), vec![[0, 1, 2], [0, 2, 3]]),
        vec![material],
    )
}

/// A closed sphere of radius 1 around the origin.
pub fn ball(triangles: u64, material: Material) -> Asset {
    let mut asset = Builtin::named("sphere").unwrap().generate(Some(triangles)).unwrap();
    asset.materials = vec![material];
    asset
}

/// A point in the cube that reaches from -1 to 1 on each axis.
pub fn random_point(random: &mut Random) -> Vec3 {
    Vec3::from_array(std::array::from_fn(|_| random.range(-1.0, 1.0)))
}

/// Parses a shot, and cooks nothing. The text may place these assets by name, beside any that it declares.
pub fn uncooked(text: &str, assets: &[(&str, Asset)]) -> Scene {
    // The parser needs every asset declared, so each is a placeholder at first.
    let mut text = text.to_owned();
    for (name, _) in assets {
        text += &format!("\n[assets.{name}]\nbuiltin = 'ground'\ntriangles = 2");
    }
    let mut shot = Scene::parse(&text, &Default::default()).unwrap_or_else(|error| panic!("{error}"));
    for (name, asset) in assets {
        let index = shot.models.iter().position(|model| model.name == *name).unwrap();
        asset.check().unwrap();
        shot.models[index] = Model::new(name, asset.clone(), None);
        let clip = shot.models[index].find_clip(None).unwrap();
        for copy in shot.copies.to_mut().iter_mut().filter(|copy| copy.model == index) {
            copy.clip = clip;
        }
    }
    shot
}

/// Gives each model that needs a cage the one of its recipe. There are no levels of detail.
pub fn cook(shot: &mut Scene) {
    prepare::cook_as_given(shot, Mode::Fast, &Context::default().cache).unwrap();
}

/// The shot with the cages and the levels of detail that a render would choose.
pub fn prepared(shot: Scene) -> Scene {
    CompiledScene::new(shot, TraceOptions::default(), &Context::default()).unwrap().into_scene()
}

/// Parses a shot as [`uncooked`] does, and cooks its cages.
pub fn shot(text: &str, assets: &[(&str, Asset)]) -> Scene {
    let mut shot = uncooked(text, assets);
    cook(&mut shot);
    shot
}

pub fn open(choice: Choice) -> Device {
    Device::open(choice, &Context::default().cache).unwrap()
}

/// Compiles a shot with the cages that it has.
pub fn compile(shot: &Scene, options: impl Into<TraceOptions>) -> CompiledScene {
    CompiledScene::with_given_cages(shot.clone(), options.into(), &Context::default()).unwrap()
}

/// A shot on a device, for tests that call its back end themselves.
pub struct Loaded {
    pub compiled: CompiledScene,
    pub worker: Worker,
}

impl Loaded {
    pub fn new(device: &Device, shot: &Scene, mode: Mode) -> Self {
        let mut compiled = compile(shot, mode);
        let worker = Worker::load(device, &mut compiled).unwrap();
        Self { compiled, worker }
    }

    pub fn pose_at(&mut self, time: f64) -> Pose {
        let pose = self.compiled.pose(time);
        self.worker.set_pose(&self.compiled, &pose).unwrap();
        pose
    }

    pub fn pose_frame(&mut self, frame: i32) -> Pose {
        let pose = self.compiled.pose_of_frame(frame, 0.0);
        self.worker.set_pose(&self.compiled, &pose).unwrap();
        pose
    }

    pub fn trace(&mut self, queries: &[RayQuery]) -> Vec<Hit> {
        self.worker.backend.trace(queries).unwrap()
    }

    pub fn posed_vertices(&self) -> Vec<Vec3> {
        self.worker.backend.posed_vertices().unwrap()
    }
}

/// Renders these frames in order with one renderer, and checks that every pixel is finite.
pub fn render_frames(
    device: &Device,
    shot: &Scene,
    options: impl Into<TraceOptions>,
    frames: &[i32],
) -> Vec<FrameImage> {
    let mut renderer = Renderer::new(compile(shot, options), device.clone());
    let images: Vec<FrameImage> = frames.iter().map(|&frame| renderer.render(frame).unwrap().image).collect();
    assert!(images.iter().flat_map(|image| &image.pixels).all(|pixel| pixel.is_finite()));
    images
}

pub fn render_frame(
    device: &Device,
    shot: &Scene,
    options: impl Into<TraceOptions>,
    frame: i32,
) -> FrameImage {
    render_frames(device, shot, options, &[frame]).remove(0)
}

/// Renders frame 1.
pub fn render(device: &Device, shot: &Scene, options: impl Into<TraceOptions>) -> FrameImage {
    render_frame(device, shot, options, 1)
}

/// Renders frame 1 of a shot's text in fast mode.
pub fn picture(device: &Device, text: &str, assets: &[(&str, Asset)]) -> FrameImage {
    render(device, &shot(text, assets), Mode::Fast)
}

pub fn channel<'a>(image: &'a FrameImage, name: &str) -> &'a [f32] {
    let channel = image.channels.iter().find(|channel| channel.name == name);
    &channel.unwrap_or_else(|| panic!("no {name}")).values
}

/// A material that emits a radiance of one, and reflects nothing.
pub fn emissive() -> Material {
    Material { emission: Vec3::ONE, ..matte(0.0) }
}

/// A square of two units a side that faces +Z.
pub fn square(material: Material) -> Asset {
    card(Vec3::ZERO, Vec3::X, Vec3::Y, material)
}

/// A square of two units a side that faces up.
pub fn floor(material: Material) -> Asset {
    card(Vec3::ZERO, Vec3::X, -Vec3::Z, material)
}

/// Gives a one-part asset a clip that moves it through these values, evenly over `seconds`.
pub fn animated(mut asset: Asset, property: Property, values: &[Vec4], seconds: f32) -> Asset {
    let times = (0..values.len()).map(|key| seconds * key as f32 / (values.len() - 1) as f32).collect();
    let channel =
        Channel { node: 0, property, interpolation: Interpolation::Linear, times, values: values.into() };
    asset.rig.clips = vec![Clip { name: "move".into(), duration: seconds.into(), channels: vec![channel] }];
    asset
}

pub fn mean(image: &FrameImage) -> Vec4 {
    let sum: DVec4 = image.pixels.iter().map(|pixel| pixel.as_dvec4()).sum();
    (sum / image.pixels.len() as f64).as_vec4()
}

/// The root mean square of the difference between two images, over red, green, blue and alpha.
pub fn difference(a: &FrameImage, b: &FrameImage) -> f32 {
    let squares = a.pixels.iter().zip(&b.pixels).map(|(a, b)| a.distance_squared(*b));
    (squares.sum::<f32>() / (4 * a.pixels.len()) as f32).sqrt()
}

pub fn ray_query(origin: Vec3, direction: Vec3, seed: u32) -> RayQuery {
    RayQuery { ray: Ray { origin, t_min: 0.0, direction, t_max: 1e30 }, options: 0, seed }
}

#[track_caller]
pub fn assert_near(found: f32, expected: f32, tolerance: f32) {
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}

/// A temporary folder that has these files.
pub fn folder(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    folder
}

/// Reads a shot from a folder of these files. The first of them is the shot's own file.
pub fn shot_of_files(files: &[(&str, &[u8])]) -> Result<Scene, String> {
    let folder = folder(files);
    let (shot_name, _) = files[0];
    Scene::read(&folder.path().join(shot_name), None, &[], &Default::default())
        .map_err(|error| error.to_string())
}

pub fn png(width: u32, texels: &[[u8; 4]]) -> Vec<u8> {
    let height = texels.len() as u32 / width;
    let image = image::RgbaImage::from_raw(width, height, texels.concat()).unwrap();
    let mut bytes = std::io::Cursor::new(vec![]);
    image.write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}

/// Runs a script of tests/oracles, which must succeed, and gives what it prints.
pub fn run_oracle(script: &str, arguments: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>) -> String {
    let python = std::env::var_os("TETRACE_PYTHON").unwrap_or("python3".into());
    let output = std::process::Command::new(python)
        .arg(format!("tests/oracles/{script}"))
        .args(arguments)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}

/// Every vertex of the copies that are shown, truly posed.
pub fn world_points(shot: &Scene, frame: i32) -> Vec<Vec3> {
    world_at(shot, frame, 0.0).positions
}

/// All that is shown, `offset` frames after a frame's own time.
pub fn world_at(scene: &Scene, frame: i32, offset: f64) -> Mesh {
    let moment = scene.moment(frame, offset);
    let mut world = Mesh::default();
    for copy in scene.copies.iter() {
        if let Some(transform) = copy.transform_if_shown(moment) {
            world.append(
                &scene.models[copy.model].asset.baked(copy.clip, scene.clip_time(&copy, moment)),
                transform,
            );
        }
    }
    world
}

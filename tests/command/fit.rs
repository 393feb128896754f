//! `tetrace fit`, on photos that the command itself has rendered.

use crate::{Studio, relative_error};
use glam::{DAffine3, DMat3, DMat4, DQuat, DVec3};
use serde_json::json;
use std::f64::consts::FRAC_PI_2;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

const VIEWS: usize = 17;
/// The focal length in pixels, which gives a field of 40 degrees over 32 pixels.
const FOCAL: f64 = 43.9596;
/// The shot that is photographed. It lacks only the camera's position.
const SUBJECT: &str = "render = { size = [40, 32], spp = 8, transparent = true }
    environment.color = [0.2, 0.4, 0.6]
    light = [{ type = 'sun', direction = [-1, -2, -0.5], intensity = 3 }]
    assets.cube.file = 'cube.obj'
    place = [{ asset = 'cube', position = [-0.5, -0.5, -0.5] }]
    camera.look_at = [0, 0, 0]\n";

/// The camera of one view. The views spiral around the origin, and all look at it from 3 units away.
fn camera_to_world(view: usize) -> DAffine3 {
    let rotation =
        DQuat::from_rotation_y(2.4 * view as f64) * DQuat::from_rotation_x(0.3 - 0.06 * view as f64);
    DAffine3::from_rotation_translation(rotation, rotation * DVec3::Z * 3.0)
}

/// A studio with photos in `set/images`, which `nerf.json` and COLMAP's text in `set/sparse` both describe.
pub fn studio_with_photos() -> Studio {
    let studio = Studio::new();
    let key = |view| format!("{{ frame = {view}, position = {} }},", camera_to_world(view).translation);
    let keys: String = (0..VIEWS).map(key).collect();
    studio.write("a.toml", format!("{SUBJECT}camera.key = [{keys}]"));
    studio.run(&format!("render a.toml --frames 0-{} -o set/images/#.png", VIEWS - 1), 0);
    write_nerf_json(&studio);
    write_colmap_text(&studio);
    studio
}

fn write_nerf_json(studio: &Studio) {
    let y_up_to_z_up = DAffine3::from_rotation_x(FRAC_PI_2);
    let frame = |view| {
        let rows = DMat4::from(y_up_to_z_up * camera_to_world(view)).transpose().to_cols_array_2d();
        json!({ "file_path": format!("./set/images/{view}"), "transform_matrix": rows })
    };
    let frames: Vec<_> = (0..VIEWS).map(frame).collect();
    let transforms = json!({ "camera_angle_x": 2.0 * (20.0 / FOCAL).atan(), "frames": frames });
    studio.write("nerf.json", transforms.to_string());
}

/// A view's pose as COLMAP stores it: the quaternion and the translation from the world to the camera.
/// COLMAP's world has Y down, as its cameras have.
fn colmap_pose(view: usize) -> [f64; 7] {
    let flip = DAffine3::from_mat3(DMat3::from_diagonal(DVec3::new(1.0, -1.0, -1.0)));
    let world_to_camera = (flip * camera_to_world(view) * flip).inverse();
    let (_, rotation, translation) = world_to_camera.to_scale_rotation_translation();
    [rotation.w, rotation.x, rotation.y, rotation.z, translation.x, translation.y, translation.z]
}

/// The points of a 7 x 7 x 7 lattice that lie on the cube's surface.
fn surface_points() -> impl Iterator<Item = [f64; 3]> {
    (0..343)
        .map(|i| [i % 7, i / 7 % 7, i / 49].map(|step| f64::from(step) / 6.0 - 0.5))
        .filter(|point| point.iter().any(|coordinate| coordinate.abs() == 0.5))
}

/// Writes COLMAP's text model to `set/sparse`. Its camera has twice the size of the photos.
fn write_colmap_text(studio: &Studio) {
    std::fs::create_dir_all(studio.path("set/sparse/0")).unwrap();
    let words = |numbers: &[f64]| -> String { numbers.iter().map(|number| format!("{number} ")).collect() };
    let image_line = |view| format!("{view} {}1 {view}.png\n\n", words(&colmap_pose(view)));
    let point_line = |point: [f64; 3]| format!("1 {}99 99 99 0.5 1 2\n", words(&point));

    let cameras = format!("# Camera list\r\n1 SIMPLE_RADIAL 80 64 {} 40 32 0\r\n", 2.0 * FOCAL);
    let images: String = (0..VIEWS).map(image_line).collect();
    let points: String = surface_points().map(point_line).collect();
    studio.write("set/sparse/cameras.txt", cameras);
    studio.write("set/sparse/images.txt", images);
    studio.write("set/sparse/points3D.txt", points);
}

/// Writes COLMAP's binary model to `set/sparse/0`, where `fit` looks first.
pub fn write_colmap_binary(studio: &Studio) {
    let f64_bytes = |numbers: &[f64]| bytemuck::cast_slice::<f64, u8>(numbers).to_vec();
    let u64_bytes = |number: usize| number.to_le_bytes().to_vec();

    let mut cameras = u64_bytes(1);
    cameras.extend([1, 0, 0, 0, 1, 0, 0, 0]); // The camera's id, and the PINHOLE model.
    cameras.extend(u64_bytes(40));
    cameras.extend(u64_bytes(32));
    cameras.extend(f64_bytes(&[FOCAL, FOCAL, 20.0, 16.0]));
    studio.write("set/sparse/0/cameras.bin", cameras);

    let mut images = u64_bytes(VIEWS);
    for view in 0..VIEWS {
        images.extend([view as u8, 0, 0, 0]); // The image's id.
        images.extend(f64_bytes(&colmap_pose(view)));
        images.extend([1, 0, 0, 0]); // Its camera's id.
        images.extend(format!("{view}.png\0").bytes());
        images.extend(u64_bytes(1)); // A list of one 2D point.
        images.extend([0; 24]);
    }
    studio.write("set/sparse/0/images.bin", images);

    let mut points = u64_bytes(surface_points().count());
    for position in surface_points() {
        points.extend(u64_bytes(1)); // The point's id.
        points.extend(f64_bytes(&position));
        points.extend([99; 3]); // Its colour.
        points.extend(f64_bytes(&[0.5])); // Its reprojection error.
        points.extend(u64_bytes(2)); // A track of two observations.
        points.extend([0; 16]);
    }
    studio.write("set/sparse/0/points3D.bin", points);
}

#[test]
fn nerf_and_colmap_photos_give_upright_splats_that_look_like_their_subject() {
    let studio = studio_with_photos();
    studio.write("view.toml", format!("{SUBJECT}camera.position = [1.5, 1.5, 2]"));
    studio.run("render view.toml -o truth.exr", 0);
    for (input, binary) in [("nerf.json", false), ("set", false), ("set", true)] {
        if binary {
            write_colmap_binary(&studio);
        }
        studio.run(
            &format!("fit {input} --steps 250 --degree 0 -o a.ply --report report.json --compare a.png"),
            0,
        );
        let report = studio.report();
        println!("{input}: {report}");
        assert!(report["views"] == 14 && report["held_out"]["views"] == 3, "{report}");
        assert!(report["held_out"]["psnr"].as_f64().unwrap() > 25.0, "{report}");

        let line = "render view.toml --set assets.cube.file=a.ply --set place.1.position=[0,0,0] -o a.exr";
        studio.run(line, 0);
        let error = relative_error(&studio.all_values("a.exr"), &studio.all_values("truth.exr"));
        assert!(error < 0.2, "{input}: {error}");
    }
}

#[test]
fn a_fit_that_is_stopped_goes_on_from_its_checkpoint() {
    let studio = Studio::new();
    let line = "fit cube.obj --size 32 --views 4 --spp 1 --splats 200 --progress json --report report.json";

    // A signal stops the training part way, and only a checkpoint is left.
    let mut command = studio.command(&format!("{line} --steps 1000000 --time-limit 100"));
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("\"percent\":11")));
    let kill = format!("kill {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert_eq!(child.wait().unwrap().code(), Some(143));
    let checkpoint = studio.read("cube.splats.ply.checkpoint");
    assert!(!studio.path("cube.splats.ply").exists());

    // The next run goes on from it, and removes it.
    let text = studio.run(&format!("{line} --steps 2"), 0);
    assert!(!text.contains("from step 0"));
    assert!(studio.report()["steps"].as_u64().unwrap() > 2);
    assert!(!studio.path("cube.splats.ply.checkpoint").exists());

    // A run with another seed cannot use it.
    studio.write("cube.splats.ply.checkpoint", checkpoint);
    studio.says(&format!("{line} --steps 2 --seed 1"), 0, "starts again");
}

#[test]
fn the_library_fits_as_the_command_does() {
    let studio = studio_with_photos();
    studio.run("fit nerf.json --steps 20 -o command.ply --report report.json", 0);
    let fitted =
        tetrace::fit(studio.path("nerf.json"), studio.path("library.ply"), tetrace::Device::Cpu, 20).unwrap();
    let report = studio.report();
    assert_eq!(report["splats"], fitted.splats);
    // Gradients are summed in any order, so the two differ in their last bits.
    assert!((fitted.psnr.unwrap() - report["held_out"]["psnr"].as_f64().unwrap()).abs() < 0.1);
    assert_eq!(studio.read("library.ply").len(), studio.read("command.ply").len());
}

#[test]
fn what_cannot_be_fitted_is_refused_with_its_cause() {
    let studio = studio_with_photos();
    studio.says("fit cube.obj -o a.pt", 2, "must end in .ply");
    studio.says("fit nerf.json --views 3", 2, "pictures are given");
    studio.says("fit nerf.json --hold-out 1", 3, "needs two pictures");
    studio.says("fit nerf.json --size 32", 3, "at least 32 pixels");
    studio.says("fit set/images", 3, "neither a transforms.json nor");
    studio.write("set/sparse/cameras.txt", "1 FOV 80 64 1 1 1 1 1");
    studio.says("fit set", 3, "image_undistorter");
    std::fs::remove_file(studio.path("set/images/3.png")).unwrap();
    studio.says("fit nerf.json", 3, "3.png");
}

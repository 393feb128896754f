//! `tetrace fit`, on photos that the command itself has rendered.

use crate::Studio;
use glam::{DAffine3, DMat3, DMat4, DQuat, DVec3};
use serde_json::json;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

const VIEWS: usize = 17;
/// For a field of 40 degrees over 32 pixels.
const FOCAL: f64 = 43.9596;
const SUBJECT: &str = "render = { size = [40, 32], spp = 8, transparent = true }
    environment.color = [0.2, 0.4, 0.6]
    light = [{ type = 'sun', direction = [-1, -2, -0.5], intensity = 3 }]
    assets.cube.file = 'cube.obj'
    place = [{ asset = 'cube', position = [-0.5, -0.5, -0.5] }]
    camera.look_at = [0, 0, 0]\n";

fn place(view: usize) -> DAffine3 {
    let turn = DQuat::from_rotation_y(2.4 * view as f64) * DQuat::from_rotation_x(0.3 - 0.06 * view as f64);
    DAffine3::from_rotation_translation(turn, turn * DVec3::Z * 3.0)
}

/// Writes the pictures to `set/images`, and describes them in `nerf.json` and as COLMAP's text in `set/sparse`.
pub fn photographed() -> Studio {
    let studio = Studio::new();
    let keys =
        (0..VIEWS).map(|view| format!("{{ frame = {view}, position = {} }},", place(view).translation));
    studio.write("a.toml", format!("{SUBJECT}camera.key = [{}]", String::from_iter(keys)));
    studio.run(&format!("render a.toml --frames 0-{} -o set/images/#.png", VIEWS - 1), 0);
    let frame = |view| {
        let rows = DMat4::from(DAffine3::from_rotation_x(std::f64::consts::FRAC_PI_2) * place(view))
            .transpose()
            .to_cols_array_2d();
        json!({ "file_path": format!("./set/images/{view}"), "transform_matrix": rows })
    };
    studio.write("nerf.json", json!({ "camera_angle_x": 2.0 * (20.0 / FOCAL).atan(), "frames": Vec::from_iter((0..VIEWS).map(frame)) }).to_string());
    std::fs::create_dir_all(studio.path("set/sparse/0")).unwrap();
    let words = |numbers: &[f64]| String::from_iter(numbers.iter().map(|own| format!("{own} ")));
    studio.write(
        "set/sparse/cameras.txt",
        format!("# Camera list\r\n1 SIMPLE_RADIAL 80 64 {} 40 32 0\r\n", 2.0 * FOCAL),
    );
    studio.write(
        "set/sparse/images.txt",
        String::from_iter((0..VIEWS).map(|view| format!("{view} {}1 {view}.png\n\n", words(&pose(view))))),
    );
    studio.write(
        "set/sparse/points3D.txt",
        String::from_iter(points().map(|point| format!("1 {}99 99 99 0.5 1 2\n", words(&point)))),
    );
    studio
}

/// COLMAP's world has Y down, as its cameras have.
fn pose(view: usize) -> [f64; 7] {
    let flip = DAffine3::from_mat3(DMat3::from_diagonal(DVec3::new(1.0, -1.0, -1.0)));
    let (_, turn, shift) = (flip * place(view) * flip).inverse().to_scale_rotation_translation();
    [turn.w, turn.x, turn.y, turn.z, shift.x, shift.y, shift.z]
}

fn points() -> impl Iterator<Item = [f64; 3]> {
    (0..343)
        .map(|i| [i % 7, i / 7 % 7, i / 49].map(|step| f64::from(step) / 6.0 - 0.5))
        .filter(|point| point.iter().any(|own| own.abs() == 0.5))
}

/// In `set/sparse/0`, which is looked at first.
pub fn write_binary_model(studio: &Studio) {
    let (floats, long) = (
        |numbers: &[f64]| bytemuck::cast_slice::<f64, u8>(numbers).to_vec(),
        |number: usize| number.to_le_bytes().to_vec(),
    );
    let image = |view: usize| {
        [
            vec![view as u8, 0, 0, 0],
            floats(&pose(view)),
            vec![1, 0, 0, 0],
            format!("{view}.png\0").into(),
            long(1),
            vec![0; 24],
        ]
        .concat()
    };
    let point =
        |own: [f64; 3]| [long(1), floats(&own), vec![99; 3], floats(&[0.5]), long(2), vec![0; 16]].concat();
    let camera =
        [long(1), vec![1, 0, 0, 0, 1, 0, 0, 0], long(40), long(32), floats(&[FOCAL, FOCAL, 20.0, 16.0])];
    studio.write("set/sparse/0/cameras.bin", camera.concat());
    studio.write("set/sparse/0/images.bin", [long(VIEWS), (0..VIEWS).flat_map(image).collect()].concat());
    studio.write(
        "set/sparse/0/points3D.bin",
        [long(points().count()), points().flat_map(point).collect()].concat(),
    );
}

#[test]
fn nerf_and_colmap_photos_give_upright_splats_that_look_like_their_subject() {
    let studio = photographed();
    studio.write("view.toml", format!("{SUBJECT}camera.position = [1.5, 1.5, 2]"));
    studio.run("render view.toml -o truth.exr", 0);
    for (input, binary) in [("nerf.json", false), ("set", false), ("set", true)] {
        if binary {
            write_binary_model(&studio);
        }
        studio.run(
            &format!("fit {input} --steps 250 --degree 0 -o a.ply --report report.json --compare a.png"),
            0,
        );
        let report = studio.report();
        println!("{input}: {report}");
        assert!(
            report["views"] == 14
                && report["held_out"]["views"] == 3
                && report["held_out"]["psnr"].as_f64().unwrap() > 25.0,
            "{report}"
        );
        studio
            .run("render view.toml --set assets.cube.file=a.ply --set place.1.position=[0,0,0] -o a.exr", 0);
        let [truth, fitted] =
            ["truth.exr", "a.exr"].map(|name| Vec::from_iter(studio.pixels(name).into_values().flatten()));
        let error =
            truth.iter().zip(&fitted).map(|(a, b)| (a - b).abs()).sum::<f32>() / truth.iter().sum::<f32>();
        assert!(error < 0.2, "{input}: {error}");
    }
}

#[test]
fn a_fit_that_is_stopped_goes_on_from_its_checkpoint() {
    let (studio, line) = (
        Studio::new(),
        "fit cube.obj --size 32 --views 4 --spp 1 --splats 200 --progress json --report report.json",
    );
    let mut child = studio
        .command(&format!("{line} --steps 1000000 --time-limit 100"))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("\"percent\":11")));
    assert!(
        std::process::Command::new("sh")
            .args(["-c", &format!("kill {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(child.wait().unwrap().code(), Some(143));
    let kept = studio.read("cube.splats.ply.checkpoint");
    assert!(!studio.path("cube.splats.ply").exists());
    let text = studio.run(&format!("{line} --steps 2"), 0);
    assert!(
        !text.contains("from step 0")
            && studio.report()["steps"].as_u64().unwrap() > 2
            && !studio.path("cube.splats.ply.checkpoint").exists()
    );
    studio.write("cube.splats.ply.checkpoint", kept);
    studio.says(&format!("{line} --steps 2 --seed 1"), 0, "starts again");
}

#[test]
fn a_stored_version_1_checkpoint_goes_on() {
    let studio = Studio::new();
    studio.write("a.ply.checkpoint", include_bytes!("../data/version1.fit"));
    studio.says(
        "fit cube.obj --size 32 --views 2 --spp 1 --splats 4 --steps 1 -o a.ply",
        0,
        "splats, from step 46",
    );
}

#[test]
fn the_library_fits_as_the_command_does() {
    let studio = photographed();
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
    let studio = photographed();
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

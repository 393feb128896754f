//! The library's public items, as a program would use them.

use super::fixtures::folder;
use crate::{Device, Ray, Shot};

fn cooks_poses_traces_and_renders(device: Device, flag: &str) {
    let folder = folder(&[(
        "shot.toml",
        b"render = { size = [16, 12], spp = 2 }\nenvironment.color = [1, 1, 1]\nassets.deer.file = 'deer.cage'
        assets.ground = { builtin = 'ground', triangles = 2 }
        camera = { position = [1000, 1, 5], look_at = [1000, 1, 0] }
        place = [{ asset = 'ground', position = [1000, 0, 0] }, { asset = 'deer', name = 'doe', position = [1000, 0, 0], heading = 90, pace = 3 }]",
    )]);
    let path = |name: &str| folder.path().join(name).display().to_string();
    let cooked = crate::cook("builtin:creature:1000", path("deer.cage"), Some(0.03)).unwrap();
    assert!(cooked.tets > 5 && cooked.max_error.unwrap() <= 0.03);
    let rays = [1000.0, 1003.0, 0.0].map(|x| Ray { origin: [x, 10.0, 0.0], direction: [0.0, -5.0, 0.0] });
    let shot = Shot::open(path("shot.toml")).unwrap();
    let pixels = shot.load(device, |scene| {
        for (frame, on_doe) in [(1, 0), (25, 1)] {
            let hits = scene.pose(frame)?.trace(&rays)?;
            let doe = hits[on_doe].as_ref().unwrap();
            let ground = hits[1 - on_doe].as_ref().unwrap();
            assert!(doe.copy == "doe" && (1.0..1.3).contains(&doe.point[1]) && hits[2].is_none(), "{hits:?}");
            assert!(ground.copy == "ground" && (ground.distance - 10.0).abs() < 1e-4);
        }
        let without_direction = Ray { direction: [0.0; 3], ..rays[0] };
        assert_eq!(scene.pose(1)?.trace(&[without_direction]).unwrap_err().exit_code(), 2);
        let frame = scene.render(3)?;
        frame.save(path("library.#.exr"))?;
        Ok((frame.size(), frame.pixels().len()))
    });
    assert_eq!(pixels.unwrap(), ([16, 12], 192));

    // The command renders the same frame.
    crate::cli::run_with(&[
        "render",
        &path("shot.toml"),
        "--frames=3",
        "--device",
        flag,
        "-o",
        &path("command.exr"),
    ])
    .unwrap();
    let read =
        |name| exr::prelude::read_first_flat_layer_from_file(path(name)).unwrap().layer_data.channel_data;
    assert!(read("library.3.exr") == read("command.exr"));
    assert_eq!(Shot::open(path("absent.usd")).err().unwrap().exit_code(), 3);
}

#[test]
fn the_library_gives_the_commands_pixels() {
    cooks_poses_traces_and_renders(Device::Cpu, "cpu");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_the_library_gives_the_commands_pixels() {
    cooks_poses_traces_and_renders(Device::Cuda, "cuda");
    cooks_poses_traces_and_renders(Device::Optix, "optix");
}

//! The library's public items, as a program would use them.

use super::fixtures::folder;
use crate::{Column, Device, Job, Mesh, Ray, Renderer, Shot};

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

const LEAVES: &str = "render.size = [4, 4]\nassets.leaf.file = 'leaf'
    scatter = [{ asset = 'leaf', table = 'rows', wind = { strength = 0.1 } }]";

fn leaf() -> Mesh {
    let points = vec![vec![[0.0, 0.0, 0.0], [0.0, 1.0, 1.0], [1.0, 1.0, 0.0]]];
    Mesh { points, face_sizes: vec![3], corners: vec![0, 1, 2], ..Mesh::default() }
}

/// A job that has all that `LEAVES` names.
fn job_with(mesh: Mesh) -> Job {
    let mut job = Job::new(|_| ());
    job.add_mesh("leaf", mesh);
    job.add_table("rows", ["x", "y", "z"].map(|name| (name.into(), Column::Numbers(vec![0.0, 5.0]))).into());
    job
}

#[test]
fn a_mesh_whose_arrays_disagree_is_refused_with_the_cause() {
    let cases = [
        (Mesh::default(), "it holds no triangles"),
        (Mesh { corners: vec![0, 1], ..leaf() }, "its faces need 3 corners"),
        (Mesh { corners: vec![0, 1, 3], smooth: true, ..leaf() }, "a face uses vertex 3"),
        (Mesh { uvs: vec![[0.0; 2]], ..leaf() }, "it has 3 corners but 1 UVs"),
        (Mesh { face_materials: vec![0, 0], ..leaf() }, "it has 1 faces, and materials for 2"),
        (Mesh { face_materials: vec![u32::MAX], ..leaf() }, "but there are 1"),
        (Mesh { points: vec![leaf().points.remove(0), vec![]], ..leaf() }, "different numbers of points"),
    ];
    for (mesh, cause) in cases {
        let error = job_with(mesh).parse(LEAVES, "shot.toml").err().unwrap();
        assert!(error.exit_code() == 3 && error.to_string().contains(cause), "{error}");
    }
    for (text, cause) in [
        (LEAVES.replace("table = 'rows'", "table = 'leaf'"), "it is a mesh, and not a table"),
        (LEAVES.replace("file = 'leaf'", "file = 'rows'"), "it is a table, and not a mesh"),
    ] {
        assert!(job_with(leaf()).parse(&text, "shot.toml").err().unwrap().to_string().contains(cause));
    }
}

#[test]
fn a_job_can_be_cancelled_at_each_step_until_its_renderer_is_made() {
    let cancelled = || {
        let job = job_with(leaf());
        job.canceller().cancel();
        job
    };
    assert_eq!(cancelled().parse(LEAVES, "shot.toml").err().unwrap().exit_code(), 130);
    let folder = folder(&[]);
    let cage = folder.path().join("leaf.cage");
    assert_eq!(cancelled().cook("leaf", &cage, None).unwrap_err().exit_code(), 130);
    assert!(!cage.exists());

    let read = || {
        let job = job_with(leaf());
        (job.canceller(), job.parse(LEAVES, "shot.toml").unwrap())
    };
    let (canceller, shot) = read();
    canceller.cancel();
    assert_eq!(shot.validate(Device::Cpu, Some(64)).unwrap_err().exit_code(), 130);
    let (canceller, shot) = read();
    canceller.cancel();
    assert_eq!(Renderer::new(shot, Device::Cpu).err().unwrap().exit_code(), 130);

    // A later request stops nothing, not even the reading of a file for an edit.
    let (canceller, shot) = read();
    let mut renderer = Renderer::new(shot, Device::Cpu).unwrap();
    canceller.cancel();
    let absent = renderer.set_camera("file = 'absent.glb'").unwrap_err();
    assert!(absent.to_string().contains("cannot be read"), "{absent}");
    assert_eq!(renderer.render(1).unwrap().size(), [4, 4]);
}

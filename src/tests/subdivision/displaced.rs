//! The geometry that displacement makes.

use super::{open, open_edges, stray, world_mesh, worst_normal};
use crate::asset::Mesh;
use crate::scene::Scene;
use crate::tests::fixtures::png;
use glam::{Vec3, vec3};
use std::f32::consts::TAU;

/// A flat-shaded cube with a UV square on each face. Its top, at Y = 1, has a material of its own.
const CUBE: &str = "mtllib a.mtl
v -1 -1 1\nv 1 -1 1\nv -1 1 1\nv 1 1 1\nv -1 1 -1\nv 1 1 -1\nv -1 -1 -1\nv 1 -1 -1
vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1
usemtl top\nf 3/1 4/2 6/3 5/4
usemtl side\nf 1/1 2/2 4/3 3/4\nf 5/1 6/2 8/3 7/4\nf 7/1 8/2 2/3 1/4\nf 2/1 8/2 6/3 4/4\nf 7/1 1/2 3/3 5/4\n";
const HEIGHT: f32 = 0.2;

/// The height of one wave along U, from 0 to 1.
fn wave(u: f32) -> f32 {
    0.5 + 0.5 * (TAU * u).sin()
}

/// A shot of one asset with these keys, whose materials of this name are displaced by the wave.
fn waved(keys: &str, material: &str, distance: f32, more: &[(&str, &[u8])]) -> Scene {
    let shot = format!(
        "render.size = [200, 200]
        camera = {{ position = [0, 0, {distance}], look_at = [0, 0, 0], fov = 30 }}
        place = [{{ asset = 'it' }}]
        [assets.it]\n{keys}
        materials.'{material}' = {{ displacement_texture = 'wave.png', displacement_height = {HEIGHT} }}"
    );
    let texel = |index: u32| [(255.0 * wave((index % 128) as f32 / 128.0 + 0.5 / 128.0)).round() as u8; 3];
    let image = png(128, &Vec::from_iter((0..128 * 128).map(texel).map(|[r, g, b]| [r, g, b, 255])));
    let files: [(&str, &[u8]); 4] = [
        ("shot.toml", shot.as_bytes()),
        ("wave.png", &image),
        ("a.obj", CUBE.as_bytes()),
        ("a.mtl", b"newmtl top\nnewmtl side"),
    ];
    open(&[&files, more].concat(), None).0
}

/// How far the middles of the top's triangles are from the wave, at worst.
fn error_of_top(mesh: &Mesh) -> f32 {
    let middles = (0..mesh.triangles.len())
        .map(|triangle| (mesh.corners(triangle).iter().sum::<glam::DVec3>() / 3.0).as_vec3());
    let on_top = middles.filter(|at| at.y > 0.99 && at.x.abs().max(at.z.abs()) < 0.999);
    on_top.map(|at| (at.y - 1.0 - HEIGHT * wave(at.x / 2.0 + 0.5)).abs()).reduce(f32::max).unwrap()
}

#[test]
fn a_lone_quad_is_diced_to_the_pixels_allowed_and_its_neighbours_follow() {
    let [near, middling, far] =
        [6.0, 24.0, 2000.0].map(|distance| world_mesh(&waved("file = 'a.obj'", "top", distance, &[]), 1));
    let pixel = 2.0 * 15_f32.to_radians().tan() * 5.0 / 200.0;
    assert!(error_of_top(&near) < 0.5 * pixel, "{} pixels", error_of_top(&near) / pixel);
    assert!(middling.triangles.len() < near.triangles.len() / 2 && far.triangles.len() == 12);
    assert_eq!([&near, &middling, &far].map(open_edges), [0; 3]);

    // The sides gain only a fan along the top's edges.
    let on_sides = near.materials.iter().filter(|&&material| material != near.materials[0]).count();
    assert!(on_sides < near.triangles.len() / 4, "{on_sides} of {}", near.triangles.len());
}

#[test]
fn no_crack_opens_at_seams_or_hard_edges_and_the_normals_are_the_new_surfaces() {
    for keys in ["subdivide = 4\nscheme = 'bilinear'", "subdivide = 4", "subdivide = true"] {
        let mesh = world_mesh(&waved(&format!("file = 'a.obj'\n{keys}"), "*", 6.0, &[]), 1);
        assert_eq!(open_edges(&mesh), 0, "{keys}");
    }
    let mesh = world_mesh(&waved("file = 'a.obj'\nsubdivide = 5\nscheme = 'bilinear'", "top", 6.0, &[]), 1);
    let triangles =
        mesh.triangles.iter().zip(&mesh.materials).filter(|&(_, &material)| material == mesh.materials[0]);
    let top = Mesh { triangles: triangles.map(|(&triangle, _)| triangle).collect(), ..mesh.clone() };
    assert!(
        worst_normal(&top) < 6.0
            && stray(&[vec3(-HEIGHT * TAU / 4.0, 1.0, 0.0).normalize()], &top.normals) < 0.02
    );
}

#[test]
fn at_level_zero_it_stays_bump() {
    let asset = &waved("file = 'a.obj'\nsubdivide = 0", "top", 6.0, &[]).models[0].asset;
    assert!(asset.triangles() == 12 && asset.materials.iter().any(|material| material.displaces()));
    assert_eq!(asset.extent(None, 0.0).high.y, 1.0);
}

#[test]
fn offsets_turn_with_keys() {
    // The second frame is the first, upside down.
    let turned = |line: &str| match Vec::from_iter(line.split(' '))[..] {
        ["v", x, y, z] => format!("v {} {} {z}\n", -x.parse::<i32>().unwrap(), -y.parse::<i32>().unwrap()),
        _ => format!("{line}\n"),
    };
    let second = String::from_iter(CUBE.lines().map(turned));
    let frames = [("c.1.obj", CUBE.as_bytes()), ("c.2.obj", second.as_bytes())];
    let scene = waved("file = 'c.#.obj'", "top", 12.0, &frames);
    let [first, second] = [1, 2].map(|frame| world_mesh(&scene, frame));
    assert!(first.extent().high.y > 1.15 && open_edges(&second) == 0);
    for (found, expected) in [(&second.positions, &first.positions), (&second.normals, &first.normals)] {
        assert!(found.iter().zip(expected).all(|(a, &b)| a.distance(b * vec3(-1.0, -1.0, 1.0)) < 1e-4));
    }
}

#[test]
fn offsets_turn_with_a_skin() {
    let creature = "builtin = 'creature'\ntriangles = 600\nsubdivide = 1";
    let shot = format!("place = [{{ asset = 'it' }}]\n[assets.it]\n{creature}");
    let smooth = world_mesh(&open(&[("shot.toml", shot.as_bytes())], None).0, 6);
    let shot = format!(
        "{shot}\nmaterials.coat = {{ displacement_texture = 'white.png', displacement_height = 0.01 }}"
    );
    let displaced =
        world_mesh(&open(&[("shot.toml", shot.as_bytes()), ("white.png", &png(1, &[[255; 4]]))], None).0, 6);
    assert_eq!(open_edges(&displaced), open_edges(&smooth));

    let offset_at = |vertex: usize| displaced.positions[vertex] - smooth.positions[vertex];
    let errors =
        (0..smooth.positions.len()).map(|vertex| (offset_at(vertex) / 0.01).distance(smooth.normals[vertex]));
    let mean = errors.sum::<f32>() / smooth.positions.len() as f32;
    assert!(mean < 0.03 && offset_at(0) != Vec3::ZERO, "{mean}");
}

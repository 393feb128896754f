//! Curves that Blender, OpenUSD and Pixar wrote, against those programs' own numbers.

use super::{assert_points, centre_points, control_points, open, with_curves, world};
use crate::asset::Mesh;
use crate::tests::fixtures::{assert_near, run_oracle};
use crate::tests::real_assets;
use glam::{DVec3, Vec3};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The control points of some curves, in each frame.
type Frames = Vec<Vec<Vec3>>;

fn written_by_blender<T: serde::de::DeserializeOwned>(what: &str) -> (tempfile::TempDir, T) {
    let folder = tempfile::tempdir().unwrap();
    run_oracle("blender_grooms.py", [Path::new(what), folder.path()]);
    let expected =
        serde_json::from_slice(&std::fs::read(folder.path().join("expected.json")).unwrap()).unwrap();
    (folder, expected)
}

/// Writes a stage that has an archive's objects as a layer.
fn as_layer(archive: &Path) -> PathBuf {
    let path = archive.with_extension("layer.usda");
    std::fs::write(&path, format!("#usda 1.0\n(\nsubLayers = [@{}@]\n)", archive.display())).unwrap();
    path
}

/// How far the furthest of some points is from a mesh's centre lines.
fn distance_from_curves(points: &[DVec3], mesh: &Mesh) -> f64 {
    let on_curves = centre_points(mesh, 96);
    let to_chord = |point: DVec3, ends: &[DVec3]| {
        let chord = ends[1] - ends[0];
        point.distance(
            ends[0] + chord * ((point - ends[0]).dot(chord) / chord.length_squared()).clamp(0.0, 1.0),
        )
    };
    let distance =
        |&point: &DVec3| on_curves.windows(2).map(|ends| to_chord(point, ends)).fold(f64::MAX, f64::min);
    points.iter().map(distance).fold(0.0, f64::max)
}

#[test]
#[ignore = "needs Blender's bpy"]
fn blenders_curves_pass_through_the_points_that_it_evaluates() {
    let (folder, expected): (_, BTreeMap<String, Vec<DVec3>>) = written_by_blender("curves");
    for (name, points) in &expected {
        let usd = folder.path().join(format!("{name}.usdc"));
        let archive = usd.with_extension("abc");
        let paths = if name == "cloud" { vec![usd] } else { vec![usd, as_layer(&archive), archive] };
        for path in paths {
            let (scene, warnings) = open(&path).unwrap();
            let mesh = world(&scene, 1);
            if name == "cloud" {
                assert_points(
                    &mesh.positions,
                    &Vec::from_iter(points.iter().map(|point| point.as_vec3())),
                    1e-6,
                    name,
                );
                continue;
            }
            // Blender repeats the end points of its hair, where a pinned curve mirrors their neighbours.
            let tolerance = if name == "hair" { 0.003 } else { 1e-4 };
            let distance = distance_from_curves(points, &mesh);
            // It writes no knots to Alembic, so nothing tells that a curve there is clamped.
            let is_excused = name == "nurbs_clamped" && warnings.contains("knots are missing");
            assert!(distance < tolerance || is_excused, "{}: {distance}", path.display());
            assert_eq!(
                warnings.contains("knots are missing"),
                name.starts_with("nurbs") && !path.ends_with(format!("{name}.usdc"))
            );
            assert!(mesh.segments.iter().all(|segment| !segment.is_ribbon()));
            if name == "hair" {
                assert_near(mesh.segments[0].radii[0], 0.004, 1e-6);
                assert_near(mesh.segments[5].radii[3], 0.001, 1e-6);
            }
        }
    }
}

#[test]
#[ignore = "needs Blender's bpy"]
fn a_still_groom_moves_as_blender_deforms_it_on_its_surface() {
    let (folder, frames): (_, Frames) = written_by_blender("grooms");
    for (file, groom) in [("limb.glb", "hair.usdc"), ("limb.fbx", "hair.abc")] {
        let shot = format!("[assets.a]\nfile = \"{file}\"\ngroom = \"{groom}\"\n[[place]]\nasset = \"a\"");
        std::fs::write(folder.path().join(format!("{file}.toml")), shot).unwrap();
    }
    // The hair is 46 mm long, and goes 1.5 m. Blender turns it with the surface, which leans up to 0.4 radians from
    // the blend of joints where the weights change. Alembic's quads are split along their other diagonals.
    let cases = [
        ("animated.usdc", 2, [1e-5, 1e-5]),
        ("animated.abc", 1, [1e-5, 1e-5]),
        ("bind.usdc", 1, [1e-5, 0.02]),
        ("posed.usdc", 1, [1e-5, 0.02]),
        ("posed.abc", 1, [1e-3, 0.003]),
        ("limb.glb.toml", 1, [1e-5, 0.02]),
        ("limb.fbx.toml", 1, [1e-5, 0.02]),
    ];
    for (name, model_count, [of_roots, of_tips]) in cases {
        let (scene, warnings) = open(&folder.path().join(name)).unwrap();
        assert_eq!(scene.models.len(), model_count, "{name}");
        assert_eq!(warnings.contains("follow the skin"), name.starts_with(['b', 'p']), "{name}: {warnings}");
        let (asset, mesh) = with_curves(&scene);
        assert!(asset.materials[mesh.segments[0].material as usize].is_hair(), "{name}");

        // An asset's clip starts again at its last frame.
        for (frame, expected) in (1..5).zip(&frames) {
            let found = control_points(&world(&scene, frame));
            let roots = |points: &[Vec3]| Vec::from_iter(points.iter().step_by(4).copied());
            assert_points(&roots(&found), &roots(expected), of_roots, name);
            assert_points(&found, expected, of_tips, name);
        }
    }
}

#[test]
#[ignore = "needs usd-core"]
fn segments_and_skinning_are_as_openusd_computes_them() {
    let folder = tempfile::tempdir().unwrap();
    let (forms, frames): (BTreeMap<String, (usize, f32)>, Frames) =
        serde_json::from_str(&run_oracle("usd_curves.py", [folder.path()])).unwrap();

    let (scene, warnings) = open(&folder.path().join("forms.usdc")).unwrap();
    assert_eq!(warnings, "");
    assert_eq!(scene.copies.iter().count(), forms.len());
    for model in &scene.models {
        let segments = &model.asset.meshes[0].segments;
        let widest = 2.0 * segments[segments.len() - 1].greatest_radius();
        assert_eq!((segments.len(), widest), forms[&model.name], "{}", model.name);
    }

    let (scene, _) = open(&folder.path().join("skinned.usdc")).unwrap();
    for (frame, expected) in (1..).zip(&frames) {
        assert_points(&control_points(&world(&scene, frame)), expected, 1e-5, "skinned");
    }
}

#[test]
#[ignore = "needs the real assets in TETRACE_ASSETS"]
fn real_grooms_and_pixars_curves_have_all_their_strands() {
    let cases = [
        ("groom/bear.usdc", 48_113, 3 * 48_113),
        ("groom/Ratboy_mohawk.usdc", 2_228, 31 * 2_228),
        ("usd/curves/pinnedCurves.usda", 3, 4 + 2 + 1),
        ("usd/curves/basicCurves.usda", 7, 1 + 4 + 1 + 1 + 2 + 3 + 4),
    ];
    for (name, strands, segments) in cases {
        let mesh = world(&open(&real_assets::path(name)).unwrap().0, 1);
        assert_eq!((mesh.strands().count(), mesh.segments.len()), (strands, segments), "{name}");
    }
    let (scene, warnings) = open(&real_assets::path("usd/curves/moreCurves.usda")).unwrap();
    assert!(world(&scene, 1).segments.iter().any(|segment| segment.is_ribbon()));
    assert!(!warnings.contains("do not match"), "{warnings}");
}

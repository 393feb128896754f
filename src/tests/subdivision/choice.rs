//! What is subdivided, and to which level.

use super::{CATMULL_CLARK, CUBE, open, stage_of_mesh, subdivided, try_open, world_mesh};
use crate::cook::nearest_barycentrics;
use crate::scene::Scene;
use crate::tests::fixtures::folder;

/// A shot of two smooth cubes, one at the origin and one far behind it, from a distance.
fn cubes(distance: f64, render: &str) -> (Scene, String) {
    let shot = format!(
        "render = {{ size = [400, 400] {render} }}
        camera = {{ position = [0, 0, {distance}], look_at = [0, 0, 0], fov = 30 }}
        assets = {{ near.file = 'a.usda', remote.file = 'a.usda' }}
        place = [{{ asset = 'near' }}, {{ asset = 'remote', position = [0, 0, -100] }}]"
    );
    let stage = stage_of_mesh(&format!("{CUBE}{CATMULL_CLARK}"));
    open(&[("shot.toml", shot.as_bytes()), ("a.usda", stage.as_bytes())], None)
}

fn levels(scene: &Scene) -> Vec<u8> {
    scene
        .models
        .iter()
        .map(|model| *model.tessellation.as_ref().unwrap().levels.as_ref().unwrap().end())
        .collect()
}

#[test]
fn the_level_is_about_the_lowest_that_stays_within_the_pixels_allowed() {
    let truth = subdivided(&format!("{CUBE}{CATMULL_CLARK}"), 5);
    let pixels_at = |level: u8, distance: f64| {
        let mesh = subdivided(&format!("{CUBE}{CATMULL_CLARK}"), level);
        let from_mesh = |point: &glam::Vec3| {
            let from_triangle = |corners @ [a, b, c]: [glam::DVec3; 3]| {
                let weights = nearest_barycentrics(corners, point.as_dvec3());
                (a * weights.x + b * weights.y + c * weights.z).distance(point.as_dvec3())
            };
            (0..mesh.triangles.len())
                .map(|triangle| from_triangle(mesh.corners(triangle)))
                .fold(f64::MAX, f64::min)
        };
        let pixel = 2.0 * 15_f64.to_radians().tan() * (distance - 1.0) / 400.0;
        truth.positions.iter().step_by(37).map(from_mesh).fold(0.0, f64::max) / pixel
    };
    for distance in [12.0, 50.0] {
        let (scene, warnings) = cubes(distance, "");
        let level = levels(&scene)[0];
        let [chosen, coarser] = [level, level - 1].map(|level| pixels_at(level, distance));
        assert!(chosen < 0.5 && coarser > 0.4 && warnings.is_empty(), "{level}: {chosen} {coarser}");
    }
    assert_eq!(cubes(5000.0, "").0.models[0].asset.triangles(), 12);
}

#[test]
fn a_budget_takes_from_the_costliest_model_and_says_what_would_be_enough() {
    let (free, _) = cubes(5.0, "");
    let (tight, warning) = cubes(5.0, ", triangle_budget = 1000");
    assert!(tight.models.iter().map(|model| model.asset.triangles() - 12).sum::<usize>() <= 1000);
    assert!(
        levels(&tight)[0] < levels(&free)[0]
            && levels(&tight)[0] > levels(&tight)[1]
            && levels(&tight)[1] > 0
    );

    let needed = warning.split("triangle_budget = ").nth(1).unwrap().split('`').next().unwrap();
    let (ample, warning) = cubes(5.0, &format!(", triangle_budget = {needed}"));
    assert_eq!((levels(&ample), &*warning), (levels(&free), ""));
}

#[test]
fn a_flat_sheet_costs_nothing_and_a_sharp_cube_one_level_for_its_normals() {
    let triangles = |attributes: String| {
        open(&[("a.usda", stage_of_mesh(&attributes).as_bytes())], None).0.models[0].asset.triangles()
    };
    let sheet = "int[] faceVertexCounts = [4, 4]\nint[] faceVertexIndices = [0, 1, 4, 3, 1, 2, 5, 4]
        point3f[] points = [(0, 0, 0), (1, 0, 0), (5, 0, 0), (0, 1, 0), (1, 1, 0), (5, 1, 0)]\n";
    assert_eq!(triangles(format!("{sheet}{CATMULL_CLARK}")), 4);
    let creases = "int[] creaseIndices = [0, 1, 3, 2, 0, 6, 7, 5, 4, 6, 1, 7, 3, 5, 2, 4]
        int[] creaseLengths = [10, 2, 2, 2]\nfloat[] creaseSharpnesses = [10, 10, 10, 10]";
    assert_eq!(triangles(format!("{CUBE}{CATMULL_CLARK}{creases}")), 48);
}

#[test]
fn a_mesh_that_names_no_scheme_stays_with_its_warning_unless_it_is_asked() {
    let stage =
        format!("{}\ndef Mesh \"N\" {{\n{}}}", stage_of_mesh(CUBE), CUBE.replace("(1, 1, 1)", "(2, 2, 2)"));
    let outcome = |shot: &str, level| {
        let (scene, warnings) = open(&[("shot.toml", shot.as_bytes()), ("a.usda", stage.as_bytes())], level);
        let warned = warnings
            .split_once("a.usda: ")
            .map_or("", |(_, rest)| rest.split(": approximated: subdivision").next().unwrap());
        (world_mesh(&scene, scene.first_frame).triangles.len(), warned.to_owned())
    };
    let as_stage = "stage.file = 'a.usda'\n";
    assert_eq!(outcome(as_stage, None), (24, "/M, /N".into()));
    assert_eq!(outcome(as_stage, Some(0)), (24, "".into()));
    assert_eq!(outcome(as_stage, Some(1)), (96, "".into()));
    assert_eq!(
        outcome(&format!("{as_stage}stage.edit = [{{ path = '/M', subdivide = 1 }}]"), None),
        (60, "/N".into())
    );

    let as_asset =
        |keys: &str| format!("assets.it = {{ file = 'a.usda', {keys} }}\nplace = [{{ asset = 'it' }}]");
    assert_eq!(outcome(&as_asset("subdivide = 2"), None), (384, "".into()));
    assert_eq!(outcome(&as_asset("subdivide = 2"), Some(1)), (96, "".into()));
    assert_eq!(outcome(&as_asset("subdivide = 1, scheme = 'loop'"), None), (96, "".into()));
    assert!(outcome(&as_asset("subdivide = true"), None).0 > 384);
}

#[test]
fn a_level_that_is_too_high_is_refused_at_once() {
    let error = |keys: &str| {
        let shot = format!(
            "assets.it = {{ builtin = 'creature', triangles = 600, {keys} }}\nplace = [{{ asset = 'it' }}]"
        );
        try_open(&folder(&[("shot.toml", shot.as_bytes())]).path().join("shot.toml"), None).err().unwrap()
    };
    assert!(error("subdivide = 12").contains("over the limit of 268435456; lower `subdivide`"));
    assert!(error("subdivide = 13").contains("the highest level is 12"));
    assert!(error("subdivide = 'fine'").contains("a level of subdivision"));
}

#[test]
fn the_level_is_the_same_in_every_block_of_frames() {
    let shot = "render = { size = [400, 400], frames = '1-2' }
        camera.look_at = [0, 0, 0]
        camera.key = [{ frame = 1, position = [0, 0, 50] }, { frame = 200, position = [0, 0, 3] }]
        assets.it.file = 'a.usda'
        place = [{ asset = 'it' }]";
    let stage = stage_of_mesh(&format!("{CUBE}{CATMULL_CLARK}"));
    let folder = folder(&[("shot.toml", shot.as_bytes()), ("a.usda", stage.as_bytes())]);
    let [own, later] = [1, 200].map(|frame| {
        let mut scene = Scene::open(&folder.path().join("shot.toml"), &Default::default()).unwrap();
        scene.enter_block(scene.blocks().of(frame));
        crate::prepare::tessellate(&mut scene, &Default::default()).unwrap();
        (levels(&scene), scene.block.is_some())
    });
    assert_eq!((own.0, own.1, later.1), (later.0, false, true));
}

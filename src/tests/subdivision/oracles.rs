//! Files that other programs wrote, and Blender's OpenSubdiv.

use super::{open_edges, stray, try_open, world_mesh};
use crate::asset::flip_v;
use crate::tests::fixtures::run_oracle;
use crate::tests::real_assets::path;

#[test]
#[ignore = "needs Blender's bpy"]
fn blenders_exports_have_the_positions_and_the_uvs_of_its_own_limit_surfaces() {
    let folder = tempfile::tempdir().unwrap();
    run_oracle("blender_subdivision.py", [folder.path()]);
    let layer = "#usda 1.0\n(\nmetersPerUnit = 1\nsubLayers = [@head.abc@]\n)";
    std::fs::write(folder.path().join("head.layer.usda"), layer).unwrap();

    for file in ["head.usda", "head.fbx", "head.abc", "head.layer.usda", "limb.usda", "limb.fbx", "limb.abc"]
    {
        let truth = std::fs::read(folder.path().join(format!("{}.json", &file[..4]))).unwrap();
        let (scene, warnings) = try_open(&folder.path().join(file), Some(2)).unwrap();
        assert_eq!(warnings, "");
        for (frame, corners) in serde_json::from_slice::<Vec<(i32, Vec<[f32; 5]>)>>(&truth).unwrap() {
            let mesh = world_mesh(&scene, scene.first_frame + frame - 1);
            let points = Vec::from_iter(corners.iter().map(|corner| glam::Vec3::from_slice(corner)));
            let position_error = stray(&points, &mesh.positions).max(stray(&mesh.positions, &points));

            let tree = rstar::RTree::bulk_load(corners);
            let with_uv = |(position, &uv): (&glam::Vec3, _)| {
                let own = [position.x, position.y, position.z, flip_v(uv).x, flip_v(uv).y];
                let nearest = tree.nearest_neighbor(own).unwrap();
                own.iter().zip(nearest).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
            };
            let uv_error = mesh.positions.iter().zip(&mesh.uvs).map(with_uv).reduce(f32::max).unwrap();
            assert!(
                position_error.max(uv_error) < 2e-5,
                "{file} at frame {frame}: {position_error} {uv_error}"
            );
        }
    }
}

#[test]
#[ignore = "needs the real assets"]
fn pixars_schemes_and_creases_are_read() {
    for (scheme, triangles) in
        [("none", 12), ("bilinear", 192), ("catmullClark", 192), ("loop_triangles", 192), ("loop_quads", 192)]
    {
        let file = path(&format!("usd/subdiv_schemes/subdiv_{scheme}/subdiv_{scheme}.usda"));
        let (scene, warnings) = try_open(&file, Some(2)).unwrap();
        let mesh = world_mesh(&scene, scene.first_frame);
        assert_eq!((mesh.triangles.len(), open_edges(&mesh)), (triangles, 0), "{scheme}");
        assert_eq!(warnings.is_empty(), scheme != "loop_quads", "{warnings}");
    }
}

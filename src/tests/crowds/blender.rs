//! Crossfades and borrowed clips, against Blender.

use super::*;
use crate::tests::fixtures::run_oracle;
use crate::tests::real_assets::{self, matched};
use glam::Vec3;
use std::path::Path;

/// Panics unless both are the same points, to this share of their size.
fn assert_same_points(ours: &[DVec3], file: &Path, tolerance: f32, name: &str) {
    let theirs: Vec<Vec3> = bytemuck::pod_collect_to_vec(&std::fs::read(file).unwrap());
    let size = ours.iter().copied().collect::<crate::asset::Extent>().size().length() as f32;
    let ours = Vec::from_iter(ours.iter().map(|point| point.as_vec3()));
    matched(&theirs, &ours, tolerance * size, name);
    matched(&ours, &theirs, tolerance * size, name);
}

#[test]
#[ignore = "needs the shared assets and Blender's bpy"]
fn a_crossfade_is_blenders_blend_of_two_strips() {
    for (model, from, to) in [("Fox", "Walk", "Run"), ("mannequiny", "idle_root.001", "fight_punch_root.001")]
    {
        let file = std::path::absolute(real_assets::path(&format!("characters/{model}.glb"))).unwrap();
        let text = format!(
            "assets.real.file = {file:?}\nscatter = [{{ asset = 'real', tracks = 'a.csv', plant_feet = false }}]"
        );
        let rows = format!("name,frame,x,y,z,clip\na,1,0,0,0,{from}\na,13,0,0,50,{to}\na,25,0,0,100,");
        let (scene, _) = read(&text, &[("a.csv", rows.as_bytes())]).unwrap();
        let copy = agent(&scene, "a");

        let moments = [14.0, 16.6, 18.5].map(moment);
        let blends = moments.map(|moment| copy.agent().unwrap().blend(moment));
        assert!(blends.iter().all(|blend| (0.01..0.99).contains(&blend.weight)));
        let folder = tempfile::tempdir().unwrap();
        let poses = blends.map(|blend| format!("{}:{}:{}", blend.times[0], blend.times[1], blend.weight));
        let arguments = ["blend", file.to_str().unwrap(), folder.path().to_str().unwrap(), from, to];
        run_oracle("blender_crowds.py", arguments.map(String::from).into_iter().chain(poses));
        for (number, moment) in moments.into_iter().enumerate() {
            let to_model = copy.transform_at(moment).inverse();
            let ours = Vec::from_iter(
                world_vertices(&scene, &copy, moment).iter().map(|&point| to_model.transform_point3(point)),
            );
            // Between keys, Blender blends quaternions linearly where glTF asks for slerp.
            assert_same_points(&ours, &folder.path().join(number.to_string()), 1e-3, model);
        }
    }
}

#[test]
#[ignore = "needs the shared assets and Blender's bpy"]
fn clips_that_blender_exported_without_a_mesh_play_on_the_body() {
    let folder = tempfile::tempdir().unwrap();
    let fox = real_assets::path("characters/Fox.glb");
    run_oracle("blender_crowds.py", ["split".as_ref(), fox.as_os_str(), folder.path().as_os_str()]);
    let with_clips = |body: &str, clips: &str| {
        let [body, clips] = [body, clips].map(|name| folder.path().join(name));
        let text = format!(
            "assets.fox = {{ file = {body:?}, clips = {{ dash = {clips:?} }} }}\nplace = [{{ asset = 'fox', clip = 'dash' }}]"
        );
        read(&text, &[])
    };
    for format in ["glb", "fbx"] {
        let (scene, warnings) = with_clips(&format!("body.{format}"), &format!("run.{format}")).unwrap();
        assert!(!warnings.contains("lacks"), "{warnings}");
        let ours = world_vertices(&scene, &scene.copies.get(0), 0.5.into());
        assert_same_points(&ours, &folder.path().join("pose"), 1e-3, format);
    }
    let man = std::path::absolute(real_assets::path("characters/CesiumMan.glb")).unwrap();
    let error = with_clips("body.glb", man.to_str().unwrap()).err().unwrap();
    assert!(
        error.contains("CesiumMan.glb: its clip") && error.contains("moves nothing that the asset has"),
        "{error}"
    );
    let error = with_clips("body.glb", "stretched.glb").err().unwrap();
    assert!(error.contains("stretched.glb: its skeleton is not the asset's"), "{error}");
}

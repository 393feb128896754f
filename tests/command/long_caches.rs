//! A stage with a long cache is rendered in parts, which must not show.

use crate::Studio;
use serde_json::json;

/// A studio with `cache.usda`: 200 frames of a triangle whose corners circle, and no camera.
fn studio_with_cache() -> Studio {
    let sample = |frame: i32| {
        let (sine, cosine) = (frame as f32 / 3.0).sin_cos();
        format!("{frame}: [(-2, {sine}, 0), (2, {cosine}, {sine}), ({cosine}, 3, 0)]")
    };
    let studio = Studio::new();
    studio.write(
        "cache.usda",
        format!(
            "#usda 1.0
            def Mesh \"Triangle\" {{
                int[] faceVertexCounts = [3]
                int[] faceVertexIndices = [0, 1, 2]
                point3f[] points.timeSamples = {{ {} }}
            }}",
            Vec::from_iter((1..=200).map(sample)).join(", ")
        ),
    );
    studio
}

const RENDER: &str = "render cache.usda --size 16x12 --spp 4 --shutter 1 --aov motion";

#[test]
fn a_frame_by_itself_is_the_same_as_in_a_long_run() {
    let studio = studio_with_cache();
    studio.run(&format!("{RENDER} --frames 63-66,130,201 -o run.#.exr --report report.json --review"), 0);
    assert_eq!(studio.report()["frames"].as_array().unwrap().len(), 6);
    for frame in [64, 66, 130, 201] {
        studio.run(&format!("{RENDER} --frames {frame} -o task.#.exr"), 0);
        assert_eq!(studio.pixels(&format!("task.{frame}.exr")), studio.pixels(&format!("run.{frame}.exr")));
    }
    assert_ne!(studio.pixels("run.65.exr"), studio.pixels("run.66.exr"));
}

#[test]
fn frames_from_separate_tasks_count_as_whole() {
    let studio = studio_with_cache();
    for frame in [64, 130] {
        studio.run(&format!("{RENDER} --frames {frame} -o a.#.exr"), 0);
    }
    let all = "--frames 64,65,130 -o a.#.exr";
    studio.says(&format!("{} {all} --dry-run", RENDER.replace("render", "submit")), 0, "missing: 65");
    studio.run(&format!("{RENDER} {all} --skip-existing --report report.json"), 0);
    assert_eq!(studio.report()["skipped"], json!([64, 130]));
}

#[test]
fn rays_meet_each_frame_of_each_part() {
    let studio = studio_with_cache();
    studio.write("rays.csv", "x,y,z,dx,dy,dz\n0,1.5,9,0,0,-1\n");
    studio.run("trace cache.usda --rays rays.csv --frames 2,150 -o both.#.csv", 0);
    studio.run("trace cache.usda --rays rays.csv --frames 150 -o one.#.csv", 0);
    assert_eq!(studio.read_text("both.150.csv"), studio.read_text("one.150.csv"));
    assert_ne!(studio.read_text("both.150.csv"), studio.read_text("both.2.csv"));
}

/// A studio with `crowd.usda`: 200 frames of ten triangles, whose skeletons carry them along and turn one corner.
/// Their idle joints make so many keys that they are read in segments.
fn studio_with_crowd() -> Studio {
    const IDLE_JOINTS: usize = 200;
    let list = |count: usize, item: &dyn Fn(usize) -> String| Vec::from_iter((0..count).map(item)).join(", ");
    let mut usd = format!(
        r#"#usda 1.0
        class "Body" {{
            def Skeleton "Bones" {{
                uniform token[] joints = ["root", "root/top", {}]
                uniform matrix4d[] bindTransforms = [{}]
            }}
            def Mesh "Triangle" (apiSchemas = ["SkelBindingAPI"]) {{
                int[] faceVertexCounts = [3]
                int[] faceVertexIndices = [0, 1, 2]
                point3f[] points = [(-1, 0, 0), (1, 0, 0), (0, 2, 0)]
                rel skel:skeleton = </Body/Bones>
                int[] primvars:skel:jointIndices = [0, 0, 1] (interpolation = "vertex")
                float[] primvars:skel:jointWeights = [1, 1, 1] (interpolation = "vertex")
            }}
        }}"#,
        list(IDLE_JOINTS, &|joint| format!("\"root/idle{joint}\"")),
        list(2 + IDLE_JOINTS, &|_| "((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))".into()),
    );
    for agent in 0..10 {
        let sample = |index: usize| {
            let sway = ((index + agent) as f32 / 3.0).sin();
            format!("{}: [({}, {}, 0), ({sway}, 0, 0)]", index + 1, index as f32 / 10.0, 2 * agent)
        };
        usd += &format!(
            r#"
            def SkelRoot "Agent{agent}" (references = </Body>; instanceable = true; apiSchemas = ["SkelBindingAPI"]) {{
                rel skel:animationSource = </Walk{agent}>
            }}
            def SkelAnimation "Walk{agent}" {{
                uniform token[] joints = ["root", "root/top"]
                float3[] translations.timeSamples = {{ {} }}
            }}"#,
            list(200, &sample)
        );
    }
    let studio = Studio::new();
    studio.write("crowd.usda", usd);
    studio
}

#[test]
fn a_frame_of_a_crowd_is_the_same_by_itself_and_its_unseen_error_is_reported() {
    let studio = studio_with_crowd();
    let render = RENDER.replace("cache.usda", "crowd.usda");
    studio.run(&format!("{render} --frames 64,65,130 -o run.#.exr --report report.json"), 0);
    let error = &studio.report()["unseen_error"]["/Agent0"];
    assert!(error["poses"] == 256 && error["max"].as_f64().unwrap() < 0.002, "{error}");
    for frame in [65, 130] {
        studio.run(&format!("{render} --frames {frame} -o task.#.exr"), 0);
        assert_eq!(studio.pixels(&format!("task.{frame}.exr")), studio.pixels(&format!("run.{frame}.exr")));
    }
    assert_ne!(studio.pixels("run.64.exr"), studio.pixels("run.65.exr"));
    studio.says("info crowd.usda", 0, "error in 256 of the shot's poses");
}

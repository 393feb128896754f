//! UsdSkel crowds, in which each agent has an animation of its own.

use super::segments::read_file_for;
use super::{read_file, written_by_oracle};
use crate::compile::CompiledScene;
use crate::context::{Context, Warnings};
use crate::cook::{self, Motion, Recipe};
use crate::device::Device;
use crate::scene::{EXACT_LEVEL, Mode, Scene};
use crate::tests::fixtures::{difference, folder, mean, prepared, render_frame};
use crate::tests::travellers::check_placements;
use glam::DVec3;
use std::path::Path;

on_each_device!(travel_in_a_root_joint_looks_like_travel_in_a_transform);

/// The vertices of all that is shown of the agent with this number.
fn points_of_agent(scene: &Scene, number: usize, frame: i32, offset: f64) -> Vec<DVec3> {
    let moment = scene.moment(frame, offset);
    let name = format!("agent{number}");
    let mut points = Vec::new();
    for copy in scene.copies.iter().filter(|copy| copy.entry.split('/').nth(2) == Some(&name)) {
        let Some(to_world) = copy.transform_if_shown(moment) else { continue };
        let mesh = scene.models[copy.model].asset.deforming.as_ref().unwrap();
        points
            .extend(mesh.posed(&scene.rig_pose(&copy, moment)).map(|point| to_world.transform_point3(point)));
    }
    points
}

/// Holds a scene against the moments in the oracle's folder, in those frames that it holds. Returns how many those are.
fn check_against_openusd(scene: &Scene, folder: &Path, form: &str) -> usize {
    let json = std::fs::read(folder.join("crowd.json")).unwrap();
    let mut moments: Vec<(i32, f64, Vec<Vec<DVec3>>)> = serde_json::from_slice(&json).unwrap();
    moments.retain(|&(frame, ..)| scene.holds(frame));
    let is_within = |some: &[DVec3], others: &[DVec3]| {
        some.iter().all(|point| others.iter().any(|other| point.distance(*other) < 2e-4))
    };
    for (frame, offset, agents) in &moments {
        for (number, theirs) in agents.iter().enumerate() {
            let ours = points_of_agent(scene, number, *frame, *offset);
            assert!(
                is_within(&ours, theirs) && is_within(theirs, &ours),
                "{form}, agent {number} at frame {frame} and {offset}: {ours:?} against {theirs:?}"
            );
        }
    }
    let times = Vec::from_iter(moments.iter().map(|&(frame, offset, _)| scene.moment(frame, offset)));
    check_placements(&Device::cpu(), scene, Mode::Exact, &times, 1e-4);
    moments.len()
}

#[test]
#[ignore = "needs usd-core"]
fn each_form_of_crowd_has_a_model_for_each_body_and_moves_as_in_openusd() {
    for form in ["instanced", "inherited", "referenced", "flattened", "nested", "clips"] {
        let folder = written_by_oracle("usd_crowd.py", &[form, "12", "30"]);
        let (scene, warnings) = read_file(&folder.path().join("crowd.usdc"), "render.shutter = 1");
        assert_eq!((scene.models.len(), scene.copies.len(), &*warnings), (2, 12, ""), "{form}");
        assert_eq!(check_against_openusd(&scene, folder.path(), form), 20);

        for copy in scene.copies.iter() {
            let name = copy.entry.split('/').nth(2).unwrap();
            let number: f32 = name.trim_start_matches("agent").parse().unwrap();
            assert_eq!(copy.primvars.value("displayColor", 0.0.into()).unwrap().x, number / 64.0, "{form}");
            // A body is 2 high, and walks up to 15 from a start that is 200 away.
            let range = scene.models[copy.model].range_of_motion(copy.clip);
            assert!(range.low.abs().max(range.high.abs()).length() < 4.0, "{form}: {range:?}");
        }
    }
}

#[test]
#[ignore = "needs usd-core"]
fn a_segment_of_a_crowd_opens_only_its_own_value_clips_and_those_at_the_ends() {
    let folder = written_by_oracle("usd_crowd.py", &["clips", "6", "140"]);
    let path = folder.path().join("crowd.usdc");
    for (frame, moments) in [(1, 15), (100, 20), (140, 10)] {
        let scene = read_file_for(&path, frame, &["/Crowd/agent1.holdout=true"]);
        assert_eq!(check_against_openusd(&scene, folder.path(), "clips"), moments);
    }
    for start in (16..48).step_by(8) {
        std::fs::remove_file(folder.path().join(format!("clip{start}.usdc"))).unwrap();
    }
    check_against_openusd(&read_file_for(&path, 100, &[]), folder.path(), "clips");
}

/// What each agent of `crowd` is given: the samples of its root's X, of its upper joint's bend, and of its own X.
type Gait<'a> = &'a dyn Fn(usize, i32) -> [f64; 3];

/// A stage of instances of a strip that is 2 high, and whose weights pass from its root to a joint halfway up.
fn crowd(agents: usize, frames: i32, idle_joints: usize, gait: Gait) -> tempfile::TempDir {
    let list = |count: usize, item: &dyn Fn(usize) -> String| Vec::from_iter((0..count).map(item)).join(", ");
    let matrix = |y: usize| format!("((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, {y}, 0, 1))");
    let mut usd = format!(
        r#"#usda 1.0
        (startTimeCode = 1; endTimeCode = {frames})
        class "Body" {{
            def Skeleton "Bones" {{
                uniform token[] joints = ["root", "root/top", {}]
                uniform matrix4d[] bindTransforms = [{}]
            }}
            def Mesh "Strip" (apiSchemas = ["SkelBindingAPI"]) {{
                uniform token subdivisionScheme = "none"
                int[] faceVertexCounts = [{}]
                int[] faceVertexIndices = [{}]
                point3f[] points = [{}]
                rel skel:skeleton = </Body/Bones>
                int[] primvars:skel:jointIndices = [{}] (elementSize = 2; interpolation = "vertex")
                float[] primvars:skel:jointWeights = [{}] (elementSize = 2; interpolation = "vertex")
            }}
        }}
        def "Crowd" {{"#,
        list(idle_joints, &|joint| format!("\"root/idle{joint}\"")),
        list(2 + idle_joints, &|joint| matrix(usize::from(joint == 1))),
        list(16, &|_| "4".into()),
        list(16, &|row| format!("{}, {}, {}, {}", 2 * row, 2 * row + 1, 2 * row + 3, 2 * row + 2)),
        list(34, &|point| format!("({}, {}, 0)", (point % 2) as f32 - 0.5, (point / 2) as f32 / 8.0)),
        list(34, &|_| "0, 1".into()),
        list(34, &|point| format!("{}, {}", 1.0 - (point / 2) as f32 / 16.0, (point / 2) as f32 / 16.0)),
    );
    for agent in 0..agents {
        let samples = |value: &dyn Fn([f64; 3]) -> String| {
            list(frames as usize, &|index| format!("{}: {}", index + 1, value(gait(agent, index as i32 + 1))))
        };
        usd += &format!(
            r#"
            def SkelRoot "agent{agent}" (references = </Body>; instanceable = true; apiSchemas = ["SkelBindingAPI"]) {{
                rel skel:animationSource = </Crowd/animation{agent}>
                double xformOp:translateX.timeSamples = {{ {} }}
                uniform token[] xformOpOrder = ["xformOp:translateX"]
            }}
            def SkelAnimation "animation{agent}" {{
                uniform token[] joints = ["root", "root/top"]
                float3[] translations.timeSamples = {{ {} }}
                quatf[] rotations.timeSamples = {{ {} }}
            }}"#,
            samples(&|[.., own_x]| own_x.to_string()),
            samples(&|[root_x, ..]| format!("[({root_x}, 0, 0), (0, 1, 0)]")),
            samples(&|[_, bend, _]| format!(
                "[(1, 0, 0, 0), ({}, 0, 0, {})]",
                (bend / 2.0).cos(),
                (bend / 2.0).sin()
            )),
        );
    }
    folder(&[("a.usda", (usd + "\n}").as_bytes())])
}

fn read_crowd(agents: usize, keys: &str, gait: Gait) -> Scene {
    read_file(&crowd(agents, 12, 0, gait).path().join("a.usda"), keys).0
}

fn travel_in_a_root_joint_looks_like_travel_in_a_transform(device: &Device) {
    // At 65,536 from its origin, `f32` would round a model's vertices by an eighth of a pixel.
    let keys = "render = {size=[64,32],spp=8,shutter=1,transparent=true}
camera = {position=[65539,1,9],look_at=[65539,1,0],orthographic=2}";
    let way = |agent: usize, frame: i32| 65_536.0 + agent as f64 + f64::from(frame) / 2.0;
    let bend = |agent: usize, frame: i32| (agent as f64 + f64::from(frame) / 3.0).sin();
    let in_joint = read_crowd(2, keys, &|agent, frame| [way(agent, frame), bend(agent, frame), 0.0]);
    let in_transform = read_crowd(2, keys, &|agent, frame| [0.0, bend(agent, frame), way(agent, frame)]);
    for mode in [Mode::Exact, Mode::Strict, Mode::Fast] {
        let [ours, expected] = [&in_joint, &in_transform].map(|scene| render_frame(device, scene, mode, 5));
        assert!(mean(&expected).w > 0.1);
        assert!(difference(&ours, &expected) < 5e-3, "{mode:?}: {}", difference(&ours, &expected));
    }
}

#[test]
fn a_retimed_agent_takes_the_travel_in_its_joints_with_it() {
    let scene =
        read_crowd(2, "/Crowd/agent1.time_offset = 0.25", &|_, frame| [f64::from(10 * frame), 0.0, 0.0]);
    let left_edges = [0, 1].map(|agent| points_of_agent(&scene, agent, 2, 0.0)[0].x);
    assert!((left_edges[0] - 19.5).abs() < 1e-4 && (left_edges[1] - 79.5).abs() < 1e-4, "{left_edges:?}");
}

#[test]
fn a_long_crowd_has_only_the_keys_of_its_segment_unless_it_is_small() {
    let gait = |_, frame: i32| [f64::from(frame), f64::from(frame).sin(), 0.0];
    let most_keys = |scene: &Scene| {
        let channels = scene.models[0].asset.rig.clips.iter().flat_map(|clip| &clip.channels);
        channels.map(|channel| channel.times.len()).max().unwrap()
    };
    let small = read_file_for(&crowd(1, 300, 0, &gait).path().join("a.usda"), 150, &[]);
    assert!(small.holds(1) && most_keys(&small) == 300);

    let large = read_file_for(&crowd(1, 300, 1000, &gait).path().join("a.usda"), 150, &[]);
    assert_eq!(Vec::from_iter((1..=300).filter(|&frame| large.holds(frame))), Vec::from_iter(129..=192));
    assert!(most_keys(&large) <= 64 + 5);
    for (frame, offset) in [(129, -0.5), (150, 0.25), (192, 0.5)] {
        let [part, whole] = [&large, &small].map(|scene| points_of_agent(scene, 0, frame, offset));
        assert!(part.iter().zip(&whole).all(|(ours, right)| ours.distance(*right) < 1e-4), "frame {frame}");
    }
}

/// Agents that sway a little, but for one that bends far over in one frame.
fn one_stumbles(agent: usize, frame: i32) -> [f64; 3] {
    let sway = (agent as f64 + f64::from(frame)).sin() / 20.0;
    [0.0, if (agent, frame) == (101, 7) { 2.0 } else { sway }, 0.0]
}

#[test]
fn a_crowds_cook_sees_few_poses_but_finds_the_one_that_goes_farthest() {
    let scene = prepared(read_crowd(300, "/Crowd.tolerance = 0.01", &one_stumbles));
    let model = &scene.models[0];
    let mut rig = model.asset.rig.clone();
    assert!(rig.clips.len() == 300 && rig.cooked_times.len() <= 256);

    rig.cooked_times.clear();
    let all_poses = Motion::new(model.asset.deforming.as_ref().unwrap(), &rig);
    assert!(cook::measure(model.cage.as_ref().unwrap(), &all_poses).max <= 0.01);
    assert!(model.unseen_error.is_some_and(|error| error.max <= 0.01 && error.poses == 256));
}

/// A crowd that stands straight in its first frame and is bent in all others, and whose cook is to see just the first.
fn crowd_with_blind_cook(agents: usize, keys: &str) -> Scene {
    let mut scene = read_crowd(agents, keys, &|_, frame| [0.0, if frame == 1 { 0.0 } else { 2.0 }, 0.0]);
    scene.models[0].asset.rig.cooked_times = vec![(0, 0.0)];
    scene
}

#[test]
fn a_tolerance_that_unseen_poses_miss_is_warned_of_with_the_error() {
    let context = Context::new(Warnings::new(|_| ()));
    let scene = crowd_with_blind_cook(2, "/Crowd.tolerance = 0.001");
    let scene = CompiledScene::new(scene, Mode::Fast.into(), &context).unwrap().into_scene();
    let model = &scene.models[0];

    let rig = crate::asset::Rig { cooked_times: Vec::new(), ..model.asset.rig.clone() };
    let all_poses = Motion::new(model.asset.deforming.as_ref().unwrap(), &rig);
    let worst = cook::measure(model.cage.as_ref().unwrap(), &all_poses).max;
    assert!(worst > 0.002 && (model.unseen_error.unwrap().max / worst - 1.0).abs() < 0.01);
    let warning = context.warnings.omissions()[0].to_string();
    assert!(warning.contains(&format!("{:.2} times its tolerance of 0.001", worst / 0.001)), "{warning}");
}

#[test]
fn levels_of_detail_go_by_the_error_in_unseen_poses() {
    let coarser_copies = |distance: f64| {
        let keys = format!("camera = {{position=[0,1,{distance}],look_at=[0,1,0]}}");
        let mut scene = crowd_with_blind_cook(400, &keys);
        let model = &mut scene.models[0];
        let rig = crate::asset::Rig { cooked_times: Vec::new(), ..model.asset.rig.clone() };
        let recipe = Recipe { tets: Some(200), ..Recipe::default() };
        model.cage = Some(cook::cook(model.asset.deforming.as_ref().unwrap(), &rig, &recipe).unwrap().into());
        prepared(scene).copies.iter().filter(|copy| (1..EXACT_LEVEL).contains(&copy.level)).count()
    };
    // A coarser cage has no error in the one pose that its cook sees.
    assert_eq!([30.0, 3000.0].map(coarser_copies), [0, 400]);
}

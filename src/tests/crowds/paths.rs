//! Where agents are, which way they face, and what they play.

use super::*;
use glam::DQuat;
use serde_json::json;

fn facing(copy: &ModelCopy, frame: f64) -> DVec3 {
    transform(copy, frame).matrix3.z_axis.normalize()
}

#[test]
fn an_agent_rounds_a_circle_from_a_few_keys_and_faces_along_it() {
    let deer = agent(&herd(&circle(4.0, 3.0, 193, |_| "Trot"), ""), "a");
    for frame in (26..360).map(|half| f64::from(half) / 2.0) {
        let angle = 0.75 * (frame - 1.0) / 24.0;
        let outward = DVec3::new(angle.cos(), 0.0, angle.sin());
        // Straight lines between the keys would be 0.07 inside it.
        assert!(transform(&deer, frame).translation.distance(4.0 * outward) < 0.01, "{frame}");
        assert!(facing(&deer, frame).angle_between(outward.cross(DVec3::Y)) < 0.02, "{frame}");
    }
}

#[test]
fn an_agent_stays_put_between_equal_keys_and_turns_only_as_it_sets_off() {
    let deer = agent(&herd("name,frame,x,y,z\na,1,0,0,0\na,25,1,0,0\na,121,1,0,0\na,145,1,0,-1", ""), "a");
    for frame in [25.0, 60.5, 105.0] {
        assert!(transform(&deer, frame).translation.distance(DVec3::X) < 1e-6);
        assert!(facing(&deer, frame).angle_between(DVec3::X) < 0.02);
    }
    assert!(facing(&deer, 130.0).angle_between(DVec3::NEG_Z) < 0.02);
    for frame in (1..145).map(f64::from) {
        assert!(facing(&deer, frame).angle_between(facing(&deer, frame + 1.0)) < 0.27, "{frame}");
    }
}

#[test]
fn an_agent_that_is_only_jostled_keeps_its_heading() {
    let jostled = (26..60).map(|frame| {
        format!("a,{frame},{},0,{}\n", 1.0 + 0.001 * f64::from(frame % 2), 0.001 * f64::from(frame % 3))
    });
    let rows = format!("name,frame,x,y,z\na,1,0,0,0\na,25,1,0,0\n{}", jostled.collect::<String>());
    let deer = agent(&herd(&rows, ""), "a");
    assert!((35..60).all(|frame| facing(&deer, frame.into()).angle_between(DVec3::X) < 0.1));
}

#[test]
fn a_rotation_overrides_the_path_and_comes_after_the_entrys() {
    let rows = "name,frame,x,y,z,heading,scale\na,1,0,0,0,350,2\na,25,5,0,0,50,2";
    let deer = agent(&herd(rows, "rotation = [90, 0, 0]\nposition = [0, 1, 7]"), "a");
    let turn = DQuat::from_rotation_y(20_f64.to_radians()) * DQuat::from_rotation_x(90_f64.to_radians());
    let expected =
        DAffine3::from_scale_rotation_translation(DVec3::splat(2.0), turn, DVec3::new(2.5, 1.0, 7.0));
    assert!(transform(&deer, 13.0).abs_diff_eq(expected, 1e-4));
}

#[test]
fn a_flier_pitches_with_its_path_if_it_is_aligned() {
    let rows = "name,frame,x,y,z\na,1,0,0,0\na,25,3,4,0";
    assert!(facing(&agent(&herd(rows, ""), "a"), 9.0).abs_diff_eq(DVec3::X, 0.01));
    assert!(facing(&agent(&herd(rows, "align = 1"), "a"), 9.0).abs_diff_eq(DVec3::new(0.6, 0.8, 0.0), 0.01));
}

#[test]
fn an_agent_lives_from_its_first_key_to_its_last_and_moves_through_those_shutters() {
    // The shot's own frames end before it is born.
    let rows = b"name,frame,x,y,z\na,10,0,0,0\na,20,10,0,0\nA,15,0,0,3";
    let (scene, warnings) =
        read("scatter = [{ asset = 'deer', tracks = 'a.csv' }]", &[("a.csv", rows)]).unwrap();
    assert!(warnings.contains("A: it has one row") && warnings.contains("other letter case"), "{warnings}");
    let shown = |name| {
        let copy = agent(&scene, name);
        Vec::from_iter((-5..40).filter(|&frame| copy.transform_if_shown(scene.moment(frame, 0.3)).is_some()))
    };
    assert_eq!(shown("a"), Vec::from_iter(10..=20));
    assert_eq!(shown("A"), [15]);
    for (frame, offset, x) in [(10, -0.25, -0.25), (20, 0.25, 10.25)] {
        assert!(
            (agent(&scene, "a").transform_at(scene.moment(frame, offset)).translation.x - x).abs() < 1e-5
        );
    }
}

#[test]
fn heights_may_be_above_the_ground_or_in_the_world() {
    for heights in [[0.0, 0.5, 0.0], [3.0, 6.5, 9.0]] {
        let [a, b, c] = heights;
        let rows = format!("name,frame,x,y,z\na,1,10,{a},0\na,25,20,{b},0\na,49,30,{c},0");
        let deer = agent(&herd(&rows, "on = 'slope'"), "a");
        for (frame, y) in [(1.0, 3.0), (25.0, 6.5), (49.0, 9.0)] {
            assert!((transform(&deer, frame).translation.y - y).abs() < 1e-5, "{heights:?} at {frame}");
        }
    }
}

#[test]
fn playback_follows_the_distance_and_a_clip_that_stands_follows_the_clock() {
    // The walk's hooves go back by 0.46 in 65% of its 1.25 seconds.
    let stride = 0.46 / 0.65;
    let rows =
        "name,frame,x,y,z,clip\na,1,0,0,0,Walk\na,9,0,0,1,\na,49,0,0,2,\na,73,0,0,2,Graze\na,99,0,0,2,";
    let deer = agent(&herd(rows, "time_offset = 0.1\npace = { Graze = 0 }\nspeed = 2\ncrossfade = 0.5"), "a");
    let blend = |frame: f64| deer.agent().unwrap().blend(moment(frame));
    for frame in [1.0, 4.5, 9.0, 30.0, 49.0, 60.0] {
        let expected = (0.1 + 1.25 * transform(&deer, frame).translation.z / stride) % 1.25;
        assert!((blend(frame).times[1] - expected).abs() < 0.04, "{frame}");
    }
    assert_eq!((blend(79.0).clips, blend(79.0).weight), ([Some(0), Some(2)], 0.5));
    assert!((blend(91.0).times[1] - 1.5).abs() < 1e-9 && blend(91.0).weight == 1.0);
}

#[test]
fn root_motion_is_taken_out_of_a_clip() {
    // A triangle around the origin, whose clip takes it 8 units along -X in a second.
    let numbers: [f32; 17] =
        [1.0, 0.0, 0.0, -1.0, 1.0, 0.0, 0.0, -1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, -8.0, 0.0, 0.0];
    let accessor = |first: u32, count: u32, kind: &str| json!({ "bufferView": 0, "byteOffset": 4 * first, "componentType": 5126, "count": count, "type": kind });
    let sled = json!({
        "asset": { "version": "2.0" }, "scenes": [{ "nodes": [0] }], "nodes": [{ "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 } }] }],
        "buffers": [{ "uri": "sled.bin", "byteLength": 68 }], "bufferViews": [{ "buffer": 0, "byteLength": 68 }],
        "accessors": [accessor(0, 3, "VEC3"), accessor(9, 2, "SCALAR"), accessor(11, 2, "VEC3")],
        "animations": [{
            "samplers": [{ "input": 1, "output": 2 }],
            "channels": [{ "sampler": 0, "target": { "node": 0, "path": "translation" } }],
        }],
    }).to_string();
    let text = "assets.sled.file = 'sled.gltf'\nscatter = [{ asset = 'sled', tracks = 'a.csv' }]";
    let rows = b"name,frame,x,y,z\na,1,0,0,0\na,25,0,0,30";
    let files =
        [("sled.gltf", sled.as_bytes()), ("sled.bin", bytemuck::cast_slice(&numbers)), ("a.csv", rows)];
    let (scene, _) = read(text, &files).unwrap();
    for frame in (4..100).map(|quarter| f64::from(quarter) / 4.0) {
        let corners = world_vertices(&scene, &agent(&scene, "a"), moment(frame));
        let centre = corners.iter().sum::<DVec3>() / corners.len() as f64;
        assert!(centre.distance(DVec3::Z * 1.25 * (frame - 1.0)) < 1e-3, "{centre} at {frame}");
    }
}

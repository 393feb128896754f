//! Devices pose agents as the host does, and blur, motion vectors and mattes follow them.

use super::*;
use crate::asset::Part;
use crate::compile::IsolatedShape;
use crate::device::Device;
use crate::layout::{COPY_COLLAPSED, NONE};
use crate::prepare::TraceOptions;
use crate::renderer::Worker;
use crate::scene::Mode;
use crate::tests::fixtures::{
    ALL_MODES, Loaded, ball, channel, cook, difference, matte, ray_query, render_frame, render_frames,
};
use crate::tests::seams::{assert_sound, validate};
use glam::Vec3;

const TRACKS: &str = "name,frame,x,y,z,clip,scale
    a,1,0,0,0,Walk,1\na,13,1,0,0.3,Trot\na,25,2,0,2,Graze\na,37,2,0,2,Walk\na,49,1,0,3
    b,7,-3,0,0,Trot,-0.5\nb,30,-5,0,1,Walk";

/// Agents on a slope, each with a ball on its head and another on a shin.
fn decorated_herd() -> Scene {
    let mut scene = herd(TRACKS, "on = 'slope'\nalign = 0.5\npace = { Graze = 0 }");
    let asset = &mut scene.models[0].asset;
    asset.meshes = ball(20, matte(1.0)).meshes;
    asset.parts = vec![Part { mesh: 0, node: 2 }, Part { mesh: 0, node: 5 }];
    scene
}

pub fn skins_and_parts_are_posed_as_on_the_host(device: &Device) {
    let scene = decorated_herd();
    let mut loaded = Loaded::new(device, &scene, Mode::Exact);
    let vertex_count = scene.models[0].asset.deforming.as_ref().unwrap().positions.len();
    for (frame, offset) in [(16, 0.3), (1, -0.2), (28, 0.0), (7, 0.0), (40, -0.4), (31, 0.0), (900, 0.0)] {
        let moment = scene.moment(frame, offset);
        let pose = loaded.compiled.pose(moment);
        loaded.worker.set_pose(&loaded.compiled, &pose).unwrap();
        let (deforming, rigid) = loaded.worker.backend.copy_records().unwrap();
        let posed = loaded.posed_vertices();
        for (index, name) in ["a", "b"].into_iter().enumerate() {
            let copy = agent(&scene, name);
            let record = deforming[index];
            let parts = &rigid[1 + 2 * index..][..2];
            let is_hidden = copy.transform_if_shown(moment).is_none();
            assert!(
                [record.flags, parts[0].flags].iter().all(|flags| (flags & COPY_COLLAPSED != 0) == is_hidden)
            );
            if is_hidden {
                continue;
            }
            let frame = record.rotation;
            let skin = posed[record.first_vertex as usize..][..vertex_count].iter();
            let skin = skin.map(|p| {
                DVec3::from(record.position) + (frame.x * p.x + frame.y * p.y + frame.z * p.z).as_dvec3()
            });
            let balls = parts.iter().flat_map(|part| {
                let points = scene.models[0].asset.meshes[0].positions.iter();
                points.map(|&p| {
                    DVec3::from(part.position)
                        + (glam::Mat3::from_cols_array_2d(&part.linear.map(Into::into)) * p).as_dvec3()
                })
            });
            let expected = world_vertices(&scene, &copy, moment);
            let errors =
                Vec::from_iter(skin.chain(balls).zip(&expected).map(|(found, truth)| found.distance(*truth)));
            assert!(
                errors.len() == expected.len() && errors.iter().all(|&error| error < 2e-4),
                "{name} at {moment:?}"
            );
        }
    }
}

/// A deer that runs 2 units a frame along X, and is at the origin in frame 5.
fn dash(render: &str) -> Scene {
    let text = format!(
        "camera.orthographic = 8\nrender = {{ size = [64, 32], transparent = true, frames = '1-12', {render} }}
        scatter = [{{ asset = 'deer', tracks = 'a.csv', pace = 0 }}]"
    );
    let (mut scene, _) =
        read(&text, &[("a.csv", b"name,frame,x,y,z\ndasher,5,0,0,0\ndasher,6,2,0,0")]).unwrap();
    cook(&mut scene);
    scene
}

fn blur_motion_vectors_and_mattes_follow_an_agent_while_it_lives(device: &Device) {
    let columns = |image: &crate::output::FrameImage| {
        let is_covered =
            |column: &usize| image.pixels.iter().skip(*column).step_by(64).any(|pixel| pixel.w > 0.0);
        (0..64).filter(is_covered).count() as f32
    };
    for mode in ALL_MODES {
        let sharp = dash("spp = 4, filter = 'box', aov = ['motion', 'cryptomatte']");
        let [before, born, after] = render_frames(device, &sharp, mode, &[4, 5, 7]).try_into().ok().unwrap();
        assert_eq!((columns(&before), columns(&after)), (0.0, 0.0));

        let pixels_per_frame = 2.0 / sharp.view(0.0).pixel_size(1.0) as f32;
        let shifts = Vec::from_iter(channel(&born, "forward.u").iter().filter(|&&shift| shift != 0.0));
        assert!(
            shifts.len() > 5 && shifts.iter().all(|&shift| (shift / pixels_per_frame - 1.0).abs() < 0.1),
            "{shifts:?}"
        );
        let id = crate::compile::matte_id("dasher");
        assert!(channel(&born, "CryptoObject00.r").iter().any(|found| found.to_bits() == id));

        let blurred = render_frame(device, &dash("spp = 32, filter = 'box', shutter = 1"), mode, 5);
        assert!((columns(&blurred) - columns(&born) - pixels_per_frame).abs() <= 3.0);
    }
}

/// A hundred deer in a row, which trade places from end to end.
fn crossing() -> Scene {
    let row = |i: i32| format!("{i:02},1,{},0,0\n{i:02},49,{},0,40\n", 3 * i, 3 * (i * 37 % 100));
    let mut scene = herd(&(String::from("name,frame,x,y,z\n") + &(0..100).map(row).collect::<String>()), "");
    scene.frames = crate::scene::Frames::span(1, 49);
    cook(&mut scene);
    scene
}

fn rays_find_agents_that_have_traded_places(device: &Device) {
    let scene = crossing();
    let mut loaded = Loaded::new(device, &scene, Mode::Fast);
    let mut topologies = Vec::new();
    for frame in [49, 1, 2] {
        let pose = loaded.pose_frame(frame);
        let down_at = |copy: &ModelCopy| {
            let above = transform(copy, frame.into()).translation + DVec3::Y * 5.0 - pose.origin;
            ray_query(above.as_vec3(), Vec3::NEG_Y, 0)
        };
        let hits = loaded.trace(&Vec::from_iter(scene.copies.iter().map(|copy| down_at(&copy))));
        assert!(hits.iter().all(|hit| hit.copy != NONE));
        assert!(frame == 2 || hits.iter().map(|hit| hit.copy).eq(0..100), "{frame}");
        topologies.push(pose.top_bvh.as_ref().unwrap().order.clone());
    }
    assert!(topologies[0] != topologies[1] && topologies[1] == topologies[2]);
}

fn a_frame_is_the_same_whichever_came_before_it(device: &Device) {
    let mut scene = crossing();
    scene.settings.size = [24, 16].try_into().unwrap();
    scene.settings.samples = 2;
    scene.settings.shutter = 0.5;
    let [_, early, again] = render_frames(device, &scene, Mode::Fast, &[40, 2, 1]).try_into().ok().unwrap();
    assert_eq!(difference(&again, &render_frame(device, &scene, Mode::Fast, 1)), 0.0);
    assert!(difference(&again, &early) > 0.0);
}

fn validation_finds_the_leaks_of_agents_also_outside_their_lives(device: &Device) {
    // `b` lives from frame 7 to frame 30.
    let mut scene = herd(TRACKS, "on = 'slope'\nalign = 0.5\npace = { Graze = 0 }");
    scene.frames = crate::scene::Frames::span(1, 49);
    cook(&mut scene);
    let with_overlap = |epsilon| validate(device, &scene, TraceOptions { mode: Mode::Fast, epsilon }, 40_000);

    let found = with_overlap(None);
    assert_sound(&found);
    let tets = scene.models[0].cage.as_ref().unwrap().tets.len() as u64;
    assert!(found.flat_tets < tets && 2 * found.decisive_rays > found.sampled_rays, "{found:?}");
    assert!(with_overlap(Some(0.0)).leaks > 100);
}

fn an_isolated_agent_has_the_cage_that_it_has_in_its_crowd(device: &Device) {
    let mut scene = herd(TRACKS, "on = 'slope'\nalign = 0.5\npace = { Graze = 0 }");
    cook(&mut scene);
    let mut loaded = Loaded::new(device, &scene, Mode::Fast);
    // Both are in a crossfade or a turn then.
    let frame = 16;
    loaded.pose_frame(frame);
    let in_crowd = loaded.posed_vertices();

    let shape = loaded.compiled.arrangement().deforming[0].shape as usize;
    let mut isolated = IsolatedShape::new(&loaded.compiled, shape, 0.0, false);
    assert_eq!(loaded.compiled.arrangement().deforming.len(), 2);
    for (index, expected) in in_crowd.chunks(in_crowd.len() / 2).enumerate() {
        assert!(isolated.stand_in_for(index));
        let mut worker = Worker::load(device, isolated.compiled()).unwrap();
        let [key_pose, pose] = isolated.poses_of_frame(index, frame);
        worker.backend.set_key_pose(&key_pose).unwrap();
        worker.set_pose(isolated.compiled(), &pose).unwrap();
        assert!(worker.backend.posed_vertices().unwrap() == expected, "{index}");
    }
}

on_each_device!(
    validation_finds_the_leaks_of_agents_also_outside_their_lives,
    an_isolated_agent_has_the_cage_that_it_has_in_its_crowd,
    skins_and_parts_are_posed_as_on_the_host,
    blur_motion_vectors_and_mattes_follow_an_agent_while_it_lives,
    rays_find_agents_that_have_traded_places,
    a_frame_is_the_same_whichever_came_before_it,
);

#[test]
fn agents_that_come_near_get_levels_that_hold_in_every_frame() {
    // They run towards the camera in files, of which the outer ones leave its view.
    let row = |i: i32| {
        format!("{i},1,{0},0,{1}\n{i},13,{0},0,{2}\n", 3 * (i % 20 - 10), -12 - 4 * (i / 20), -4 * (i / 20))
    };
    let rows = String::from("name,frame,x,y,z\n") + &(0..400).map(row).collect::<String>();
    let text = "render = { size = [160, 90], frames = '1-13' }
        assets.runner = { builtin = 'creature', triangles = 6000, tets = 1500 }
        scatter = [{ asset = 'runner', tracks = 'a.csv', clip = 'Trot' }]";
    let (scene, _) = read(text, &[("a.csv", rows.as_bytes())]).unwrap();
    let mut compiled =
        crate::compile::CompiledScene::new(scene, Mode::Fast.into(), &Context::default()).unwrap();
    let errors =
        crate::validate::PixelErrors::measure(&mut compiled, &Device::cpu(), &[1, 7, 13]).unwrap().errors;
    let coarser = Vec::from_iter(errors.iter().filter(|error| error.level > 0));
    assert!(coarser.iter().any(|error| error.samples > 100), "{errors:?}");
    assert!(coarser.iter().all(|error| error.max_pixels < 0.5), "{errors:?}");
}

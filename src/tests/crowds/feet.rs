//! Planted feet stay where they are and meet the ground. Both are measured on the truly skinned vertices.

use super::*;
use crate::tests::real_assets;
use rayon::prelude::*;
use std::ops::Range;

/// What an agent's feet do over some frames.
#[derive(Debug)]
struct Footwork {
    /// The farthest that any vertex goes while it touches the ground.
    slide: f64,
    /// The least height of any vertex above the ground.
    lowest: f64,
    /// The share of the time in which some vertex touches it.
    contact: f64,
    /// The farthest that any vertex strays in one step from where its last step would have taken it.
    jerk: f64,
}

/// A vertex touches the ground while it is less than `touch` above it.
fn footwork(scene: &Scene, frames: Range<u32>, touch: f64, ground: fn(DVec3) -> f64) -> Footwork {
    const STEPS_PER_FRAME: u32 = 4;
    let copy = scene.copies.get(scene.copies.len() - 1);
    let steps = (frames.start * STEPS_PER_FRAME..frames.end * STEPS_PER_FRAME).into_par_iter();
    let pose = |step| world_vertices(scene, &copy, moment(f64::from(step) / f64::from(STEPS_PER_FRAME)));
    let poses: Vec<Vec<DVec3>> = steps.map(pose).collect();

    let height = |point: &DVec3| point.y - ground(*point);
    let mut slide: f64 = 0.0;
    for vertex in 0..poses[0].len() {
        let mut landing = None;
        for point in poses.iter().map(|pose| pose[vertex]) {
            landing = (height(&point) < touch).then(|| landing.unwrap_or(point));
            slide = slide.max(landing.map_or(0.0, |landing| (point - landing).with_y(0.0).length()));
        }
    }
    let lows = Vec::from_iter(poses.iter().map(|pose| pose.iter().map(height).fold(f64::INFINITY, f64::min)));
    let jerks = poses
        .windows(3)
        .flat_map(|run| (0..run[0].len()).map(|i| (run[0][i] + run[2][i] - 2.0 * run[1][i]).length()));
    Footwork {
        slide,
        lowest: lows.iter().copied().fold(f64::INFINITY, f64::min),
        contact: lows.iter().filter(|&&low| low < touch).count() as f64 / lows.len() as f64,
        jerk: jerks.fold(0.0, f64::max),
    }
}

fn level(_: DVec3) -> f64 {
    0.0
}

/// The creature's strides, from how far its hooves go back and for what share of a cycle.
const WALK_STRIDE: f64 = 0.46 / 0.65;
const TROT_STRIDE: f64 = 0.56 / 0.45;
/// Its hooves touch the ground within a two-hundredth of its height.
const HOOF_TOUCH: f64 = 0.0085;
/// Its clips alone hold them this far above it.
const HOOF_HOVER: f64 = 0.02;

#[test]
fn hooves_hold_while_the_agent_speeds_up_and_slows_down() {
    let rows = "name,frame,x,y,z\na,1,0,0,0\na,25,0.3,0,0\na,49,2,0,0\na,73,2.4,0,0";
    let found = footwork(&herd(rows, ""), 1..73, HOOF_TOUCH, level);
    assert!(found.slide < 0.03 * WALK_STRIDE && found.contact > 0.95, "{found:?}");
}

#[test]
fn hooves_hold_in_a_turn_only_if_they_are_planted() {
    let rows = circle(2.0, 0.7, 73, |_| "Walk");
    let [planted, loose] = ["", "plant_feet = false"].map(|keys| {
        footwork(
            &herd(&rows, keys),
            1..73,
            HOOF_TOUCH + if keys.is_empty() { 0.0 } else { HOOF_HOVER },
            level,
        )
    });
    assert!(planted.slide < 0.03 * WALK_STRIDE && planted.contact > 0.95, "{planted:?}");
    assert!(loose.slide > 0.1 * WALK_STRIDE, "{loose:?}");
    assert!(planted.jerk < 2.0 * loose.jerk, "{planted:?} {loose:?}");
}

#[test]
fn hooves_meet_a_slope_whether_the_body_leans_or_not() {
    let rows = circle(3.0, 0.9, 121, |_| "Walk");
    for keys in ["", "align = 1", "align = 0.5\nscale = [-1, 1, 1]"] {
        let found =
            footwork(&herd(&rows, &format!("on = 'slope'\n{keys}")), 1..121, HOOF_TOUCH, slope_height);
        assert!(
            found.slide < 0.03 * WALK_STRIDE && found.contact > 0.95 && found.lowest > -0.02,
            "{keys}: {found:?}"
        );
    }
    let loose = footwork(&herd(&rows, "on = 'slope'\nplant_feet = false"), 1..121, HOOF_TOUCH, slope_height);
    assert!(loose.lowest < -0.1, "{loose:?}");
}

#[test]
fn hooves_hold_through_a_change_of_gait_wherever_in_the_step_it_comes() {
    let rows = circle(6.0, 1.2, 73, |frame| if (25..49).contains(&frame) { "Trot" } else { "Walk" });
    let steady = footwork(&herd(&circle(6.0, 1.2, 73, |_| "Walk"), ""), 13..73, HOOF_TOUCH, level);
    for offset in [0.0, 0.25, 0.5, 0.75, 1.0] {
        let found = footwork(&herd(&rows, &format!("time_offset = {offset}")), 13..73, HOOF_TOUCH, level);
        assert!(found.slide < 0.03 * TROT_STRIDE && found.lowest > -0.02, "{offset}: {found:?}");
        assert!(found.jerk < 2.0 * steady.jerk, "{offset}: {found:?} {steady:?}");
    }
}

#[test]
fn hooves_hold_at_any_scale_and_across_the_end_of_a_lap() {
    let text = "[[scatter]]\nasset = 'deer'\ncount = 1\nscale = 2\nspeed = 3\nwidth = 1
        curves = [[[4, 0, 0], [0, 0, 4], [-4, 0, 0], [0, 0, -4], [4, 0, 0]]]";
    let found = footwork(&read(text, &[]).unwrap().0, 1..200, 2.0 * HOOF_TOUCH, level);
    assert!(found.slide < 0.03 * 2.0 * WALK_STRIDE && found.contact > 0.95, "{found:?}");
}

/// A real character, with a clip that travels.
struct Character {
    file: &'static str,
    scale: f64,
    clip: &'static str,
    /// In metres a second.
    speed: f64,
    /// About the metres of one stride, from plots of its feet.
    stride: f64,
}

const MANNEQUINY: Character =
    Character { file: "mannequiny", scale: 1.0, clip: "run_root.001", speed: 3.0, stride: 4.0 };
const FOX_WALKING: Character = Character { file: "Fox", scale: 0.02, clip: "Walk", speed: 1.8, stride: 2.0 };
const FOX_RUNNING: Character = Character { file: "Fox", scale: 0.02, clip: "Run", speed: 3.0, stride: 5.0 };
const CESIUM_MAN: Character = Character { file: "CesiumMan", scale: 1.0, clip: "0", speed: 1.0, stride: 2.0 };
/// All of them are about this high, and their soles touch the ground within a two-hundredth of that.
const HEIGHT: f64 = 1.6;

impl Character {
    /// What its feet do over two seconds on a track, as a share of its stride and of its height.
    fn footwork(&self, rows: &str, keys: &str) -> Footwork {
        let file = std::path::absolute(real_assets::path(&format!("characters/{}.glb", self.file))).unwrap();
        let text = format!(
            "assets.real.file = {file:?}\nplace = [{{ asset = 'slope' }}]\n[[scatter]]\nasset = 'real'\ntracks = 'a.csv'\nscale = {}\n{keys}",
            self.scale
        );
        let (scene, warnings) = read(&text, &[("a.csv", rows.as_bytes())]).unwrap();
        assert!(!warnings.contains("slide"), "{warnings}");
        let found = footwork(
            &scene,
            1..49,
            0.005 * HEIGHT,
            if keys.contains("slope") { slope_height } else { level },
        );
        let found = Footwork { slide: found.slide / self.stride, lowest: found.lowest / HEIGHT, ..found };
        println!("{} {} {keys:?}: {found:.3?}", self.file, self.clip);
        found
    }

    /// A track on which it slows down, stands in another clip, and sets off again.
    fn halting(&self, standing_clip: &str) -> String {
        let keys = [
            (1, 0.0, self.clip),
            (13, 0.4, standing_clip),
            (20, 0.48, ""),
            (30, 0.48, self.clip),
            (37, 0.56, ""),
            (49, 0.96, ""),
        ];
        let rows =
            keys.map(|(frame, seconds, clip)| format!("a,{frame},{},0,0,{clip}\n", seconds * self.speed));
        format!("name,frame,x,y,z,clip\n{}", rows.concat())
    }
}

#[test]
#[ignore = "needs the shared assets"]
fn real_characters_plant_their_feet_in_turns_and_on_slopes() {
    for character in [MANNEQUINY, FOX_WALKING, FOX_RUNNING, CESIUM_MAN] {
        let turning = circle(2.0 * character.speed, character.speed, 49, |_| character.clip);
        assert!(character.footwork(&turning, "plant_feet = false").slide > 0.1);
        let on_slope = if character.file == "Fox" { "on = 'slope'\nalign = 1" } else { "on = 'slope'" };
        for keys in ["", on_slope] {
            let found = character.footwork(&turning, keys);
            assert!(found.slide < 0.03 && found.lowest > -0.005 && found.contact > 0.7);
        }
    }
}

#[test]
#[ignore = "needs the shared assets"]
fn real_characters_plant_their_feet_through_crossfades() {
    let changing = circle(20.0, FOX_WALKING.speed, 49, |frame| if frame == 13 { "Run" } else { "Walk" });
    for (character, rows) in [
        (FOX_WALKING, changing),
        (FOX_WALKING, FOX_WALKING.halting("Survey")),
        (FOX_RUNNING, FOX_RUNNING.halting("Survey")),
        (MANNEQUINY, MANNEQUINY.halting("idle_root.001")),
    ] {
        let found = character.footwork(&rows, "");
        assert!(found.slide < 0.03 && found.lowest > -0.01 && found.contact > 0.5);
    }
}

#[test]
#[ignore = "needs the shared assets"]
fn only_the_clips_that_go_somewhere_travel() {
    let travelling = |file: &str| {
        let path = real_assets::path(&format!("characters/{file}.glb"));
        let model = crate::scene::Model::read(&path, 24.0, &Default::default()).unwrap();
        let names = model.asset.rig.clips.iter().map(|clip| &clip.name);
        let rows = String::from_iter(
            names.clone().zip(1..).map(|(name, frame)| format!("a,{frame},0,0,0,{name}\n")),
        );
        let text = format!(
            "assets.real.file = {:?}\nscatter = [{{ asset = 'real', tracks = 'a.csv' }}]",
            std::path::absolute(path).unwrap()
        );
        let (scene, _) =
            read(&text, &[("a.csv", format!("name,frame,x,y,z,clip\n{rows}").as_bytes())]).unwrap();
        let crowd = agent(&scene, "a").agent().unwrap().crowd.clone();
        Vec::from_iter(
            names.zip(0..).filter(|&(_, gait)| crowd.gaits.travels(gait)).map(|(name, _)| name.clone()),
        )
    };
    assert_eq!(travelling("Fox"), ["Walk", "Run"]);
    assert_eq!(travelling("mannequiny"), ["run_root.001", "dash_root.001"]);
    assert_eq!(travelling("RobotExpressive"), ["Running", "Walking"]);
}

#[test]
#[ignore = "needs the shared assets"]
fn a_cage_follows_a_knee_that_only_planting_bends() {
    let file = std::path::absolute(real_assets::path("characters/mannequiny.glb")).unwrap();
    let text = format!(
        "render.frames = '1-49'\nassets.real = {{ file = {file:?}, tolerance = 0.005 }}\nplace = [{{ asset = 'slope' }}]
        scatter = [{{ asset = 'real', tracks = 'a.csv', on = 'slope' }}]"
    );
    let (scene, _) = read(&text, &[("a.csv", MANNEQUINY.halting("idle_root.001").as_bytes())]).unwrap();
    let error = |scene| crate::tests::fixtures::prepared(scene).models[1].unseen_error.unwrap().max;
    let mut unprepared = scene.clone();
    unprepared.models[1].asset.rig.agent_poses.clear();
    let [with_poses, without] = [scene, unprepared].map(error);
    assert!(with_poses < 0.006 && without > 0.01, "{with_poses} {without}");
}

#[test]
#[ignore = "needs the shared assets"]
fn feet_that_hang_from_the_root_are_left_as_they_are_with_a_warning() {
    let file = std::path::absolute(real_assets::path("characters/RobotExpressive.glb")).unwrap();
    let text = format!("assets.real.file = {file:?}\nscatter = [{{ asset = 'real', tracks = 'a.csv' }}]");
    let (scene, warnings) =
        read(&text, &[("a.csv", circle(9.0, 4.0, 25, |_| "Walking").as_bytes())]).unwrap();
    assert!(warnings.contains("no hip and knee to bend"), "{warnings}");
    assert!(agent(&scene, "a").agent().unwrap().crowd.gaits.legs.is_empty());
}

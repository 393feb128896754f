//! The view follows its files as they are saved, and survives their mistakes.

use super::{CAMERA, View, rendered, shot_with, studio};
use crate::{CUBE, Studio};
use image::RgbImage;
use serde_json::{Value, json};

/// Saves a file as most editors do, by renaming another over it.
fn save(studio: &Studio, name: &str, text: impl AsRef<[u8]>) {
    studio.write("saving", text);
    std::fs::rename(studio.path("saving"), studio.path(name)).unwrap();
}

/// The finished picture that follows a change to the files.
#[track_caller]
fn after_saving(view: &View, change: impl FnOnce()) -> RgbImage {
    let reloads = view.finished_when(|_| true).1["reloads"].as_u64();
    change();
    view.finished_when(|caption| caption["reloads"].as_u64() > reloads).0
}

#[test]
fn saving_the_shot_or_an_input_gives_the_picture_of_a_fresh_render() {
    let studio = studio();
    studio.write("cube.obj", format!("mtllib cube.mtl\nusemtl paint\n{CUBE}"));
    studio.write("cube.mtl", "newmtl paint\nKd 0.8 0.1 0.1\n");
    let view = View::open(&studio, "shot.toml");
    let mut before = view.finished();
    for (name, old, new) in [
        ("shot.toml", "intensity = 2", "intensity = 4"),
        ("shot.toml", "grid = [2, 3, 2]", "grid = [2, 3, 2]\nmaterials.paint.metallic = 1"),
        ("cube.mtl", "0.8 0.1", "0.1 0.8"),
        ("cube.obj", "v 1 1 1", "v 1 2 1"),
        ("shot.toml", "size = [160, 90]", "size = [50, 60]\nexposure = 1"),
    ] {
        let after = after_saving(&view, || save(&studio, name, studio.read_text(name).replace(old, new)));
        assert!(after != before && after == rendered(&studio, "shot.toml --frames 1"), "{new}");
        before = after;
    }
}

#[test]
fn a_bare_model_follows_its_texture_and_keeps_a_moved_camera_as_it_grows() {
    let studio = studio();
    let paint =
        |color: [u8; 3]| RgbImage::from_pixel(2, 2, color.into()).save(studio.path("paint.png")).unwrap();
    let card = "mtllib card.mtl\nusemtl paint\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0.5 0.5\nf 1/1 2/1 3/1\n";
    studio.write("card.obj", card);
    studio.write("card.mtl", "newmtl paint\nKd 1 1 1\nmap_Kd paint.png\n");
    paint([200, 0, 0]);
    let view = View::open(&studio, "card.obj --size 48x32 --spp 2");
    let red = view.finished();
    let green = after_saving(&view, || paint([0, 200, 0]));
    assert!(green != red && green == rendered(&studio, "card.obj --size 48x32 --spp 2"));

    view.after(json!({ "do": "move", "dolly": -1 }));
    let camera = view.status()["camera"].take();
    after_saving(&view, || save(&studio, "card.obj", card.replace("v 0 1 0", "v 0 3 0")));
    assert_eq!(view.status()["camera"], camera);
}

#[test]
fn a_mistake_shows_its_error_and_keeps_the_last_good_shot() {
    let studio = studio();
    let view = View::open(&studio, "shot.toml");
    let good = view.finished();
    let says = |words: &'static str| {
        move |status: &Value| status["mistake"].as_str().is_some_and(|text| text.contains(words))
    };

    studio.write("shot.toml", shot_with(CAMERA).replace("intensity", "intensty"));
    view.status_when(says("intensty"));
    assert!(view.finished() == good);
    assert!(view.after(json!({ "do": "move", "dolly": 0.5 })).0 != good);
    assert!(view.after(json!({ "do": "shot_camera" })).0 == good);

    // Mending it to what it was renders nothing again.
    save(&studio, "shot.toml", shot_with(CAMERA));
    view.status_when(|status| status["mistake"].is_null());
    assert_eq!(view.finished_when(|_| true).1["reloads"], 0);

    // A file that is missing is watched for.
    save(&studio, "shot.toml", shot_with(CAMERA).replace("cube.obj", "tall.obj"));
    view.status_when(says("tall.obj"));
    let tall = after_saving(&view, || save(&studio, "tall.obj", CUBE.replace("v 1 1 1", "v 1 2 1")));
    assert!(tall != good && tall == rendered(&studio, "shot.toml --frames 1"));
    assert_eq!(view.status()["mistake"], Value::Null);
}

#[test]
fn a_moved_camera_stays_until_the_shots_own_is_edited() {
    let studio = studio();
    let view = View::open(&studio, "shot.toml");
    view.after(json!({ "do": "move", "orbit": [30, 20] }));
    let moved = view.status()["camera"].as_str().unwrap().to_owned();

    let brighter = |camera: &str| shot_with(camera).replace("intensity = 2", "intensity = 4");
    let seen = after_saving(&view, || save(&studio, "shot.toml", brighter(CAMERA)));
    assert_eq!(view.status()["is_camera_free"], true);
    let pasted = after_saving(&view, || save(&studio, "shot.toml", brighter(&moved)));
    assert_eq!(view.status()["is_camera_free"], false);
    assert!(seen == pasted && seen == rendered(&studio, "shot.toml --frames 1"));
}

#[test]
fn the_timeline_reaches_every_part_of_a_long_cache_and_follows_a_shorter_shot() {
    let studio = studio();
    let triangle =
        |frame: i32| format!("{frame}: [(0, 0, 0), (1, 0, 0), ({}, 1, 0)]", f64::from(frame) / 100.0);
    let samples = Vec::from_iter((1..=200).map(triangle)).join(", ");
    let stage = format!(
        "#usda 1.0\n(\nstartTimeCode = 1\nendTimeCode = 200\nupAxis = \"Y\"\nmetersPerUnit = 1\n)\ndef Mesh \"Sail\" {{
        uniform token subdivisionScheme = \"none\"\nint[] faceVertexCounts = [3]\nint[] faceVertexIndices = [0, 1, 2]
        point3f[] points.timeSamples = {{ {samples} }}\n}}"
    );
    studio.write("sail.usda", stage);
    let shot = format!(
        "stage.file = 'sail.usda'\nenvironment.color = [1, 1, 1]\n{CAMERA}[render]\nsize = [64, 36]\nspp = 2\n"
    );
    studio.write("shot.toml", &shot);
    let view = View::open(&studio, "shot.toml --mode exact");
    let first = view.finished();
    let (late, _) = view.after(json!({ "do": "frame", "frame": 190 }));
    assert!(late != first && late == rendered(&studio, "shot.toml --mode exact --frames 190"));

    let last = after_saving(&view, || save(&studio, "shot.toml", shot + "frames = '1-20'"));
    assert_eq!(view.status()["frames"], json!([1, 20]));
    assert!(last == rendered(&studio, "shot.toml --mode exact --frames 20"));
}

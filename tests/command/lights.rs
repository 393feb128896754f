//! A stage's lights, held against other renderers' pictures of the same scenes.

use crate::{Studio, relative_error};
use std::collections::BTreeMap;

/// Renders the direct light of each stage that an oracle writes, and compares it with the oracle's own picture.
fn assert_stages_agree(script: &str, stage_count: usize) {
    let studio = Studio::new();
    let pictures: BTreeMap<String, String> = serde_json::from_value(studio.oracle(script, &[])).unwrap();
    assert_eq!(pictures.len(), stage_count);
    for (stage, picture) in pictures {
        let shot = format!(
            "render = {{ size = [24, 24], spp = 1024, bounces = 1, filter = 'box', filter_width = 1 }}
            stage = {{ file = '{stage}', edit = [{{ path = '/', materials.'*'.specular = 0 }}] }}"
        );
        studio.write("a.toml", shot);
        studio.run("render a.toml -o a.exr", 0);

        let [ours, theirs] = ["a.exr", &picture].map(|name| {
            let channels = studio.pixels(name);
            ["R", "G", "B"].map(|channel| channels[channel].as_slice()).concat()
        });
        let ratio = ours.iter().sum::<f32>() / theirs.iter().sum::<f32>();
        let error = relative_error(&ours, &theirs);
        println!("{stage}: {ratio} times as bright, with an error of {error}");
        assert!((ratio - 1.0).abs() < 0.005 && error < 0.01, "{stage}: {ratio}, {error}");
    }
}

#[test]
#[ignore = "needs Python's usd-core and Mitsuba"]
fn lights_that_openusd_wrote_agree_with_mitsuba() {
    assert_stages_agree("usd_lights.py", 4);
}

#[test]
#[ignore = "needs Blender's bpy"]
fn lights_that_blender_exported_agree_with_cycles() {
    assert_stages_agree("blender_lights.py", 6);
}

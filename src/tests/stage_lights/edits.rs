//! Edits of a stage's lights and domes.

use super::domes::{dome, octants, seen_towards};
use super::{Rig, above, assert_close, light};
use glam::{DAffine3, Vec3, vec3};
use std::f32::consts::PI;

#[test]
fn an_edit_gives_the_picture_of_the_attribute_that_it_stands_for() {
    let tilted = above(2.0) * DAffine3::from_rotation_x(0.5);
    let shaped = "float inputs:shaping:cone:angle = 40; float inputs:shaping:focus = 2";
    for (type_name, others, attribute, edit) in [
        ("RectLight", "", "float inputs:intensity = 3", "intensity=3"),
        ("RectLight", "float inputs:intensity = 3", "float inputs:exposure = -1", "exposure=-1"),
        ("RectLight", "", "color3f inputs:color = (1, 0.5, 0)", "color=[1, 0.5, 0]"),
        ("RectLight", "", "float inputs:width = 3", "width=3"),
        ("RectLight", "", "float inputs:height = 3", "height=3"),
        ("RectLight", "", "float inputs:diffuse = 0.25", "diffuse=0.25"),
        ("RectLight", "", "asset inputs:texture:file = @sky.png@", "file=sky.png"),
        ("DiskLight", "", "float inputs:radius = 2", "radius=2"),
        ("DiskLight", "", "bool inputs:normalize = 1", "normalize=true"),
        ("CylinderLight", "", "float inputs:length = 4", "length=4"),
        ("DistantLight", "", "float inputs:angle = 20", "angle=20"),
        ("SphereLight", "", "float inputs:shaping:cone:angle = 30", "cone_angle=30"),
        ("SphereLight", "", "float inputs:shaping:focus = 4", "focus=4"),
        ("SphereLight", shaped, "float inputs:shaping:cone:softness = 0.5", "cone_softness=0.5"),
        ("SphereLight", shaped, "color3f inputs:shaping:focusTint = (1, 0, 0)", "focus_tint=[1, 0, 0]"),
        (
            "DomeLight",
            "",
            "float inputs:colorTemperature = 3000; bool inputs:enableColorTemperature = 1",
            "temperature=3000",
        ),
    ] {
        let rig = |attribute: &str| {
            let usd = light(type_name, &format!("{others}; {attribute}"), tilted);
            Rig::new(usd).file("sky.png", octants()).set("render.spp=4")
        };
        let authored = rig(attribute).irradiance(1);
        assert_ne!(rig("").irradiance(1), authored, "{edit}");
        assert_eq!(rig("").set(&format!("/L.light.{edit}")).irradiance(1), authored, "{edit}");
    }
}

#[test]
fn an_edit_of_a_dome_keeps_its_image_and_its_other_animation() {
    let rig = dome("DomeLight", "float inputs:intensity.timeSamples = { 1: 1, 2: 4 }", DAffine3::IDENTITY);
    let unit = PI * vec3(0.5, 0.5, 1.0);
    assert_close(rig.clone().set("/L.light.intensity=0.6").irradiance(2), 0.6 * unit);
    assert_close(rig.clone().set("/L.light.gain=0.6").irradiance(2), 2.4 * unit);
    assert_close(rig.clone().set("/L.light.exposure=1").irradiance(2), 8.0 * unit);
    assert_close(rig.clone().set("/L.light.rotation=90").irradiance(2), 4.0 * PI * vec3(0.0, 0.5, 0.5));

    let hidden = rig.set("/L.light.visible=false");
    assert_close(hidden.irradiance(1), unit);
    assert_eq!(seen_towards(&hidden, [1, 1, 1]), Vec3::ZERO);
}

#[test]
fn edits_apply_in_order_and_a_stage_that_they_darken_gets_no_daylight() {
    let rig = Rig::new(light("DomeLight", "float inputs:intensity = 0", DAffine3::IDENTITY))
        .set("stage.edit=[{ path = '/', light = { intensity = 2, enabled = false } }]");
    assert_eq!(rig.irradiance(1), Vec3::ZERO);
    assert_close(
        rig.set("/L.light.enabled=true").set("/L.light.gain=3").irradiance(1),
        Vec3::splat(6.0 * PI),
    );
}

#[test]
fn an_environment_replaces_the_dome_and_gives_the_edit_that_would_keep_it() {
    let rig = dome("DomeLight", "", DAffine3::IDENTITY).set("environment.intensity=0.6");
    assert_close(rig.irradiance(1), Vec3::splat(0.6 * PI));
    assert!(rig.warnings().contains("`--set /L.light.intensity=0.6`"), "{}", rig.warnings());
    assert_eq!(Rig::new(light("RectLight", "", above(1.0))).set("environment.intensity=0.6").warnings(), "");
}

#[test]
fn an_edit_that_can_change_nothing_is_refused() {
    let rig = Rig::new(format!("def \"Rig\" {{\n{}}}", light("RectLight", "", above(1.0))));
    for (edit, cause) in [
        (
            "/Rig/K.light.gain=2",
            "edit 1 (`/Rig/K`): no light or dome is at or under it; did you mean `/Rig/L`?",
        ),
        ("/Rig.light.radius=2", "of a kind that has `radius`"),
        ("/Rig.light.intensty=2", "did you mean `intensity`?"),
        ("/Rig.light.file=gone.exr", "gone.exr"),
        ("/Rig.light.exposure=900", "/Rig/L: its brightness is not a number"),
    ] {
        let error = rig.clone().set(edit).error();
        assert!(error.contains(cause), "{edit}: {error}");
    }
    assert!(rig.set("stage.lights=false").set("/Rig.light.gain=2").error().contains("`lights = false`"));
}

//! The shapes and the units of lights, and their animation.

use super::{Rig, above, assert_close, light};
use crate::device::Device;
use crate::tests::fixtures::png;
use glam::{DAffine3, DVec3, Vec3, dvec3, vec3};
use std::f64::consts::{PI, TAU};

on_each_device!(sheared_lights_of_each_shape_match_a_sum_over_their_surfaces);

/// A point of a light's surface, for two numbers from 0 to 1. Their tangents' cross product points outwards.
type Surface = fn(f64, f64) -> DVec3;

/// Each shape with the sizes that its schema falls back to.
const SHAPES: [(&str, Surface); 4] = [
    ("RectLight", |u, v| dvec3(v - 0.5, u - 0.5, 0.0)),
    ("DiskLight", |u, v| 0.5 * v * dvec3((TAU * u).cos(), (TAU * u).sin(), 0.0)),
    ("CylinderLight", |u, v| dvec3(v - 0.5, 0.5 * (TAU * u).cos(), 0.5 * (TAU * u).sin())),
    ("SphereLight", |u, v| {
        let (sine, cosine) = (PI * u).sin_cos();
        0.5 * dvec3(sine * (TAU * v).cos(), sine * (TAU * v).sin(), cosine)
    }),
];

/// The irradiance from a surface of radiance one, and its area, summed over small patches.
fn irradiance_and_area(surface: Surface, to_world: DAffine3) -> (f64, f64) {
    const STEPS: u32 = 150;
    let at = |u: f64, v: f64| to_world.transform_point3(surface(u / f64::from(STEPS), v / f64::from(STEPS)));
    let mut irradiance = 0.0;
    let mut area = 0.0;
    for patch in 0..STEPS * STEPS {
        let (u, v) = (f64::from(patch % STEPS) + 0.5, f64::from(patch / STEPS) + 0.5);
        let normal = (at(u + 0.5, v) - at(u - 0.5, v)).cross(at(u, v + 0.5) - at(u, v - 0.5));
        let centre = at(u, v);
        irradiance += (-normal.dot(centre)).max(0.0) * centre.z.max(0.0) / centre.length().powi(4);
        area += normal.length();
    }
    (irradiance, area)
}

fn sheared_lights_of_each_shape_match_a_sum_over_their_surfaces(device: &Device) {
    let turn = DAffine3::from_rotation_z(0.7) * DAffine3::from_rotation_x(0.4);
    let to_world =
        DAffine3::from_translation(dvec3(0.4, -0.3, 1.3)) * DAffine3::from_scale(dvec3(3.0, 1.5, 1.0)) * turn;
    for (type_name, surface) in SHAPES {
        let (irradiance, _) = irradiance_and_area(surface, to_world);
        Rig::new(light(type_name, "", to_world))
            .assert_each_strategy_finds(device, Vec3::splat(irradiance as f32));
    }
}

#[test]
fn a_normalized_light_is_divided_by_its_area_in_the_stages_units() {
    let to_world = above(200.0) * DAffine3::from_scale(dvec3(300.0, 100.0, 200.0));
    for (type_name, surface) in SHAPES {
        let (irradiance, area) = irradiance_and_area(surface, to_world);
        let usd =
            format!("(metersPerUnit = 0.01)\n{}", light(type_name, "bool inputs:normalize = 1", to_world));
        assert_close(Rig::new(usd).irradiance(1), Vec3::splat((irradiance / area) as f32));
    }
}

#[test]
fn a_normalized_light_of_no_size_keeps_its_intensity() {
    // The projected share of a surface: all of a flat one, a quarter of a sphere, and 1/π of a cylinder.
    for (type_name, share) in [("DiskLight", 1.0), ("SphereLight", 0.25), ("CylinderLight", 1.0 / PI)] {
        let attributes = "bool inputs:normalize = 1; float inputs:radius = 0; float inputs:length = 0.1";
        let found = Rig::new(light(type_name, attributes, above(2.0))).irradiance(1);
        assert_close(found, Vec3::splat(share as f32 / 4.0));
    }
}

#[test]
fn a_long_thin_tube_close_by_needs_few_samples() {
    // An endless cylinder of radius r gives π r / h at a height h.
    let tube = light("CylinderLight", "float inputs:radius = 0.001; float inputs:length = 100", above(0.1));
    assert_close(Rig::new(tube).set("render.spp=16").irradiance(1), Vec3::splat(0.01 * PI as f32));
}

#[test]
fn nothing_shines_inwards_or_from_a_back_or_a_cylinders_end() {
    let end_on = above(2.0) * DAffine3::from_rotation_y(PI / 2.0);
    let turned_away = above(2.0) * DAffine3::from_rotation_y(PI);
    let mirrored = above(2.0) * DAffine3::from_scale(dvec3(1.0, 1.0, -1.0));
    let around = DAffine3::from_scale(dvec3(1.0, 2.0, 3.0));
    for (type_name, to_world) in [
        ("CylinderLight", end_on),
        ("DiskLight", turned_away),
        ("RectLight", mirrored),
        ("SphereLight", around),
    ] {
        assert_eq!(Rig::new(light(type_name, "", to_world)).irradiance(1), Vec3::ZERO, "{type_name}");
    }
}

#[test]
fn a_distant_light_may_be_wider_than_a_hemisphere() {
    // The card sees a whole hemisphere of it, and the schema's size factor is (2 - sin² 120°) π.
    let rig =
        Rig::new(light("DistantLight", "float inputs:angle = 240; float inputs:intensity = 1", above(0.0)));
    assert_close(rig.irradiance(1), Vec3::splat(PI as f32));
    assert_close(rig.set("/L.light.normalize=true").irradiance(1), Vec3::splat(0.8));
}

#[test]
fn a_rectangles_texture_has_its_top_left_corner_at_plus_x_and_plus_y() {
    let image = png(2, &[[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 188, 255], [0, 0, 0, 255]]);
    let attributes = "asset inputs:texture:file = @a.png@; float inputs:width = 2; float inputs:height = 2";
    let over = |x: f64, y: f64| {
        let to_world = DAffine3::from_translation(dvec3(-x, -y, 0.015));
        Rig::new(light("RectLight", attributes, to_world)).file("a.png", image.clone())
    };
    // So close, the card sees only the texel above it.
    let pi = PI as f32;
    assert_close(over(0.75, 0.75).irradiance(1), vec3(pi, 0.0, 0.0));
    assert_close(over(-0.75, 0.75).irradiance(1), vec3(0.0, pi, 0.0));
    assert_close(over(0.75, -0.75).irradiance(1), vec3(0.0, 0.0, 0.503 * pi));
}

#[test]
fn size_scale_colour_and_cone_follow_their_samples() {
    // A disc of radius r gives π r² / (r² + h²) on its axis.
    let disc = |radius: f32| Vec3::splat(PI as f32 * radius.powi(2) / (radius.powi(2) + 4.0));
    let growing = "float inputs:radius.timeSamples = { 1: 0.5, 3: 2.5 }
        color3f inputs:color.timeSamples = { 1: (1, 1, 1), 3: (1, 3, 0) }";
    let rig = Rig::new(light("DiskLight", growing, above(2.0)));
    assert_close(rig.irradiance(1), disc(0.5));
    assert_close(rig.irradiance(2), disc(1.5) * vec3(1.0, 2.0, 0.5));

    let scaled = r#"def DiskLight "L" {
        double3 xformOp:translate = (0, 0, 2)
        float3 xformOp:scale.timeSamples = { 1: (1, 1, 1), 2: (4, 4, 4) }
        uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:scale"]
    }"#;
    assert_close(Rig::new(scaled).irradiance(2), disc(2.0));

    // A cone of 45° leaves a radius of 2 lit.
    let closing = "float inputs:radius = 4; float inputs:shaping:cone:angle.timeSamples = { 1: 90, 2: 45 }";
    let rig = Rig::new(light("DiskLight", closing, above(2.0)));
    assert_close(rig.irradiance(1), disc(4.0));
    assert_close(rig.irradiance(2), disc(2.0));
}

#[test]
fn lights_of_every_shape_share_the_light_tree() {
    let places = [dvec3(1.5, 0.0, 1.0), dvec3(-1.0, 0.5, 1.0), dvec3(0.0, 1.5, 0.8), dvec3(0.0, -1.0, 1.5)];
    let mut usd = String::new();
    let mut expected = 0.0;
    for ((type_name, surface), place) in SHAPES.into_iter().zip(places) {
        let to_world = DAffine3::from_translation(place) * DAffine3::from_scale(dvec3(2.0, 1.0, 0.7));
        usd += &format!("def \"{type_name}\" {{\n{}}}\n", light(type_name, "", to_world));
        expected += irradiance_and_area(surface, to_world).0;
    }
    Rig::new(usd).assert_each_strategy_finds(&Device::cpu(), Vec3::splat(expected as f32));
}

#[test]
fn what_a_light_has_and_tetrace_lacks_is_named() {
    for (attributes, phrase) in [
        (
            "uniform bool collection:lightLink:includeRoot = 0; uniform pathExpression collection:lightLink:membershipExpression = \"//{isa:Mesh}\"",
            "a `lightLink` whose expression has a predicate",
        ),
        ("rel light:filters = </Barn>", "light filters"),
        ("float inputs:intensity = -1", "negative light"),
        ("color3f inputs:color.connect = </Ramp.outputs:rgb>", "the connection of a light's `inputs:color`"),
        ("asset inputs:texture:file = @gone.png@", "gone.png"),
        ("asset inputs:texture:file = @box.tex@", "a light's .tex image"),
    ] {
        let warnings = Rig::new(light("RectLight", attributes, above(1.0))).warnings();
        assert!(warnings.contains(phrase), "{attributes}: {warnings}");
    }
    assert_eq!(Rig::new(light("RectLight", "", above(1.0))).warnings(), "");
}

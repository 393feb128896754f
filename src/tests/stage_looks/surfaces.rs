//! What UsdPreviewSurface's inputs do to light, and mesh lights.

use super::*;
use crate::tests::fixtures::{assert_near, mean};
use glam::Vec4;

/// A dielectric's reflectance at normal incidence.
fn fresnel(ior: f32) -> f32 {
    ((ior - 1.0) / (ior + 1.0)).powi(2)
}

/// The mean of a card that is seen face on under a white sky, which the film leaves out.
fn under_white_sky(device: &Device, usd: &str) -> Vec4 {
    let keys = "render = { size = [8, 8], spp = 256, transparent = true }
        camera = { position = [0, 0, 5], look_at = [0, 0, 0], orthographic = 0.5 }
        environment.color = [1, 1, 1]";
    let (shot, _) = open_stage(usd, keys, &[]).unwrap();
    mean(&render_frame(device, &shot, Mode::Fast, 1))
}

fn smooth_card(inputs: &str) -> String {
    material("M", &format!("float inputs:roughness = 0\n{inputs}"), "")
        + &card("Card", 0, "rel material:binding = </M>")
}

fn opacity_fades_only_the_base_unless_it_is_presence(device: &Device) {
    let gloss = fresnel(3.0);
    for (mode, opacity, expected_gloss) in
        [("transparent", 0.0, gloss), ("transparent", 0.5, gloss), ("presence", 0.5, gloss / 2.0)]
    {
        let inputs = format!(
            "color3f inputs:diffuseColor = (1, 0, 0)
            float inputs:ior = 3
            float inputs:opacity = {opacity}
            token inputs:opacityMode = \"{mode}\""
        );
        let seen = under_white_sky(device, &smooth_card(&inputs));
        let expected =
            Vec4::new(expected_gloss + opacity * (1.0 - gloss), expected_gloss, expected_gloss, opacity);
        assert!(seen.abs_diff_eq(expected, 0.015), "{mode} {opacity}: {seen} is not {expected}");
    }
}

/// A matte floor that faces a square lamp of one unit a side, ten units above it and scaled by `scale`.
fn lamp_over_floor(schema: &str, scale: f32, more: &str) -> String {
    let floor = material("White", "color3f inputs:diffuseColor = (1, 1, 1)\nfloat inputs:ior = 1", "")
        + &card("Floor", 0, "rel material:binding = </White>");
    let lamp = card("Lamp", 0, &format!("float inputs:intensity = 50\nfloat inputs:exposure = 1\n{more}"))
        .replace("\"Lamp\"", &format!("\"Lamp\" (apiSchemas = [\"{schema}\"])"));
    let place = format!(
        "double3 xformOp:translate = (0, 0, 10)\nfloat3 xformOp:scale = ({scale}, {scale}, 1)
        uniform token[] xformOpOrder = [\"xformOp:translate\", \"xformOp:scale\"]"
    );
    let glow = material(
        "Glow",
        "color3f inputs:diffuseColor = (0, 0, 0)\ncolor3f inputs:emissiveColor = (0.5, 0.25, 0)",
        "",
    );
    format!("{floor}{glow}def Xform \"Rig\" {{\n{place}\n{lamp}}}")
}

/// What a camera at a height sees straight below it.
fn seen_from(device: &Device, usd: &str, height: u32, more: &str) -> Vec3 {
    let keys = format!(
        "render = {{ size = [2, 2], spp = 64, bounces = 1 }}
        camera = {{ position = [0, 0, {height}], look_at = [0, 0, 0], orthographic = 0.01 }}\n{more}"
    );
    let (shot, _) = open_stage(usd, &keys, &[]).unwrap();
    mean(&render_frame(device, &shot, Mode::Fast, 1)).truncate()
}

fn a_mesh_light_has_the_brightness_of_usdlux_in_each_sync_mode(device: &Device) {
    let bound = |mode: &str| {
        format!("rel material:binding = </Glow>\nuniform token light:materialSyncMode = \"{mode}\"")
    };
    let glow = Vec3::new(0.5, 0.25, 0.0);
    let white = Vec3::splat(100.0);
    for (schema, scale, more, radiance, seen) in [
        ("MeshLightAPI", 1.0, String::new(), white, white),
        ("MeshLightAPI", 0.5, "bool inputs:normalize = 1".into(), white * 4.0, white * 4.0),
        ("MeshLightAPI", 1.0, "rel material:binding = </Glow>".into(), glow * 100.0, glow),
        ("MeshLightAPI", 1.0, bound("independent"), white, glow),
        ("LightAPI", 1.0, "rel material:binding = </Glow>".into(), white, white),
    ] {
        // A small lamp of area A at a distance d gives an irradiance of L A / d², of which a matte floor returns 1 / π.
        let usd = lamp_over_floor(schema, scale, &more);
        let expected = radiance * scale * scale / 100.0 / std::f32::consts::PI;
        let floor = seen_from(device, &usd, 5, "");
        assert!(floor.abs_diff_eq(expected, 0.01 * expected.x), "{schema} {more}: {floor} is not {expected}");
        let lamp = seen_from(device, &usd, 15, "");
        assert!(lamp.abs_diff_eq(seen, 0.01 * seen.x), "{schema} {more}: {lamp} is not {seen}");
    }
}

on_each_device!(
    opacity_fades_only_the_base_unless_it_is_presence,
    a_mesh_light_has_the_brightness_of_usdlux_in_each_sync_mode
);

#[test]
fn a_shot_dims_a_mesh_light_or_leaves_it_out() {
    let usd = lamp_over_floor("MeshLightAPI", 1.0, "");
    let dimmed = "stage.edit = [{ path = '/Rig', materials.'*'.emission_strength = 0.25 }]";
    assert_near(seen_from(&Device::cpu(), &usd, 15, dimmed).x, 25.0, 0.01);
    assert_eq!(
        seen_from(&Device::cpu(), &usd, 15, "stage.lights = false\nenvironment.color = [0, 0, 0]"),
        Vec3::ZERO
    );
}

#[test]
fn reflectance_follows_the_workflow_the_index_and_the_coat() {
    let coat = fresnel(2.0);
    for (inputs, expected) in [
        ("float inputs:ior = 2", fresnel(2.0)),
        (
            "int inputs:useSpecularWorkflow = 1\ncolor3f inputs:specularColor = (0.3, 0.3, 0.3)\nfloat inputs:ior = 1",
            0.3,
        ),
        (
            "float inputs:ior = 2\nfloat inputs:clearcoat = 1\nfloat inputs:clearcoatRoughness = 0",
            coat + (1.0 - coat) * coat,
        ),
    ] {
        let usd = smooth_card(&format!("color3f inputs:diffuseColor = (0, 0, 0)\n{inputs}"));
        assert_near(under_white_sky(&Device::cpu(), &usd).x, expected, 0.003);
    }
}

#[test]
fn every_input_means_the_same_from_a_primvar_as_it_does_as_a_value() {
    let plain = "color3f inputs:diffuseColor = (0.8, 0.3, 0.1)";
    for (input, kind, value, others) in [
        ("diffuseColor", "color3f", "(0.1, 0.7, 0.2)", ""),
        ("emissiveColor", "color3f", "(2, 1, 0)", plain),
        ("specularColor", "color3f", "(0.5, 0.2, 0.1)", "int inputs:useSpecularWorkflow = 1"),
        ("metallic", "float", "0.75", plain),
        ("roughness", "float", "0.2", plain),
        ("clearcoat", "float", "0.5", "float inputs:clearcoatRoughness = 0.2"),
        ("clearcoatRoughness", "float", "0.25", "float inputs:clearcoat = 1"),
        ("ior", "float", "2", "float inputs:clearcoat = 1\nfloat inputs:clearcoatRoughness = 0.2"),
        ("opacity", "float", "0.5", plain),
        ("opacityThreshold", "float", "0.75", "float inputs:opacity = 0.5"),
        ("normal", "normal3f", "(0, 0.6, 0.8)", plain),
    ] {
        let keys = "render = { size = [1, 1], spp = 64, transparent = true }
            camera = { position = [0, 0, 5], look_at = [0, 0, 0], orthographic = 0.5 }
            light = [{ type = 'sun', direction = [0, -0.05, -1] }]";
        let more = format!(
            "rel material:binding = </M>
            texCoord2f[] primvars:st = [(0, 0), (1, 0), (1, 1), (0, 1)] (interpolation = \"vertex\")
            {kind}[] primvars:given = [{value}] (interpolation = \"uniform\")"
        );
        let seen = |line: String| {
            let usd =
                material("M", &format!("{line}\n{others}"), &reader("given", "")) + &card("Card", 0, &more);
            first_frame(&open_stage(&usd, keys, &[]).unwrap().0).pixels[0]
        };
        let of_value = seen(format!("{kind} inputs:{input} = {value}"));
        let of_primvar = seen(format!("{kind} inputs:{input}.connect = <~given.outputs:result>"));
        assert!(of_primvar.abs_diff_eq(of_value, 2e-3), "{input}: {of_primvar} is not {of_value}");
        assert!(!seen(String::new()).abs_diff_eq(of_value, 0.02), "{input} changes nothing");
    }
}

#[test]
fn an_animated_input_is_followed_through_the_shutter() {
    // The emission rises by one a frame until frame 3, and then holds. Over frames 2.5 to 3.5, its mean is 1.875.
    let usd = "(startTimeCode = 1\nendTimeCode = 5)\n".to_owned()
        + &smooth_card("color3f inputs:emissiveColor.timeSamples = { 1: (0, 0, 0), 3: (2, 2, 2) }");
    let mut shot = open_stage(&usd, &row_view(1, 64), &[]).unwrap().0;
    assert_near(render_frame(&Device::cpu(), &shot, Mode::Fast, 2).pixels[0].x, 1.0, 1e-5);
    shot = open_stage(&usd, &row_view(1, 64).replace("bounces", "shutter = 1, bounces"), &[]).unwrap().0;
    assert_near(render_frame(&Device::cpu(), &shot, Mode::Fast, 3).pixels[0].x, 1.875, 0.01);
}

//! Domes: how they are turned, how they change, and several at once.

use super::{Rig, assert_close, irradiance, light};
use crate::device::Device;
use crate::scene::Mode;
use crate::tests::fixtures::{mean, png, render};
use glam::{DAffine3, DVec3, Vec3, vec3};
use std::f32::consts::PI;

on_each_device!(tilted_domes_add_up);

pub const IMAGE: &str = "asset inputs:texture:file = @sky.png@";

/// A latitude-longitude image that is red where the dome's X is positive, green where its Y is and blue where its Z
/// is. As in OpenEXR, its centre is on +Z, and +X is to the left of that.
pub fn octants() -> Vec<u8> {
    let texel = |index: usize| {
        let (column, row) = (index % 128, index / 128);
        [column < 64, row < 32, (32..96).contains(&column), true].map(|is_on| u8::from(is_on) * 255)
    };
    png(128, &(0..128 * 64).map(texel).collect::<Vec<_>>())
}

pub fn dome(type_name: &str, attributes: &str, to_world: DAffine3) -> Rig {
    Rig::new(light(type_name, &format!("{IMAGE}; {attributes}"), to_world)).file("sky.png", octants())
}

/// What the camera sees in a direction of the world, with the card out of the way.
pub fn seen_towards(rig: &Rig, [x, y, z]: [i32; 3]) -> Vec3 {
    let camera = format!("camera={{ position = [0, 0, 9], look_at = [{x}, {y}, {}], fov = 1 }}", 9 + z);
    rig.clone().set(&camera).set("render.spp=1").irradiance(1) / PI
}

fn tilted_domes_add_up(device: &Device) {
    // Light from a half-space whose normal is θ from the card's gives π (1 + cos θ) / 2.
    let turn = DAffine3::from_rotation_x(0.6) * DAffine3::from_rotation_y(2.0);
    let half_spaces = PI * (1.0 + turn.matrix3.row(2).as_vec3()) / 2.0;
    let mut rig = dome("DomeLight", "", turn);
    rig.usd += &format!(
        "def DomeLight \"Upright\" {{\n{IMAGE}\nfloat inputs:intensity = 2\n}}
        def DomeLight_1 \"Fill\" {{\ncolor3f inputs:color = (0.5, 0, 0)\n}}"
    );
    rig.assert_each_strategy_finds(device, half_spaces + PI * vec3(1.0, 1.0, 2.0) + PI * vec3(0.5, 0.0, 0.0));
}

#[test]
fn an_image_is_turned_and_mirrored_with_its_dome() {
    let upright = dome("DomeLight", "", DAffine3::IDENTITY);
    assert!(upright.shot().environment.image.is_some(), "a plain dome is the environment");
    assert_close(seen_towards(&upright, [1, -1, -1]), Vec3::X);
    assert_close(seen_towards(&upright, [-1, 1, 1]), Vec3::Y + Vec3::Z);

    // A quarter turn about Y takes the dome's Z to the world's X, and its X to -Z.
    let turned = dome("DomeLight", "", DAffine3::from_rotation_y(f64::from(PI) / 2.0));
    assert_close(seen_towards(&turned, [1, -1, 1]), Vec3::Z);
    let mirrored = dome("DomeLight", "", DAffine3::from_scale(DVec3::new(-2.0, 1.0, 1.0)));
    assert_close(seen_towards(&mirrored, [-1, 1, -1]), Vec3::X + Vec3::Y);
}

#[test]
fn only_the_second_version_of_a_dome_follows_the_stages_up_axis() {
    let with_z_up = |type_name, attributes| {
        let rig = dome(type_name, attributes, DAffine3::IDENTITY);
        Rig { usd: format!("(upAxis = \"Z\")\n{}", rig.usd), ..rig }
    };
    // The stage's Z is the world's Y, and the stage's Y is the world's -Z.
    let upright = with_z_up("DomeLight_1", "");
    assert_close(seen_towards(&upright, [-1, 1, -1]), Vec3::Y);
    assert_eq!(upright.warnings(), "");
    for sideways in [with_z_up("DomeLight", ""), with_z_up("DomeLight_1", "uniform token poleAxis = \"Y\"")] {
        assert_close(seen_towards(&sideways, [-1, 1, 1]), Vec3::Z);
        assert!(sideways.warnings().contains("--set /L.light.pole=z"));
        assert_close(seen_towards(&sideways.set("/L.light.pole=z"), [-1, 1, -1]), Vec3::Y);
    }
}

#[test]
fn a_dome_brightens_turns_and_hides_over_time() {
    let usd = format!(
        r#"def DomeLight "L" {{
            {IMAGE}
            float inputs:intensity.timeSamples = {{ 1: 1, 3: 5 }}
            float xformOp:rotateY.timeSamples = {{ 1: 0, 3: 180 }}
            uniform token[] xformOpOrder = ["xformOp:rotateY"]
            token visibility.timeSamples = {{ 1: "inherited", 4: "invisible" }}
        }}"#
    );
    let shot = Rig::new(usd).file("sky.png", octants()).shot();
    let expected = [vec3(0.5, 0.5, 1.0), 3.0 * vec3(0.0, 0.5, 0.5), 5.0 * vec3(0.5, 0.5, 0.0), Vec3::ZERO];
    for (frame, expected) in (1..).zip(expected) {
        assert_close(irradiance(&Device::cpu(), &shot, frame), PI * expected);
    }
}

#[test]
fn a_catcher_is_shadowed_from_its_share_of_the_domes() {
    // A wall hides half of the sky, and one of the two equal domes casts no shadow.
    let usd = r#"def DomeLight "A" {}
        def DomeLight "B" { bool inputs:shadow:enable = 0 }
        def Mesh "Wall" {
            int[] faceVertexCounts = [4]
            int[] faceVertexIndices = [0, 1, 2, 3]
            point3f[] points = [(0.01, -99, -1), (0.01, 99, -1), (0.01, 99, 99), (0.01, -99, 99)]
        }"#;
    let rig = Rig::new(usd).set("place.1.shadow_catcher=true").set("render.transparent=true");
    let alpha = mean(&render(&Device::cpu(), &rig.shot(), Mode::Fast)).w;
    assert!((alpha - 0.25).abs() < 0.01, "{alpha}");
}

#[test]
fn a_missing_hdri_is_an_error_only_while_the_shot_uses_it() {
    let rig = Rig::new(light("DomeLight", "asset inputs:texture:file = @gone.exr@", DAffine3::IDENTITY));
    assert!(rig.error().contains("gone.exr"));
    assert_close(rig.clone().set("/L.light.file=").irradiance(1), Vec3::splat(PI));
    assert_close(rig.set("environment.intensity=2").irradiance(1), Vec3::splat(2.0 * PI));
}

//! ShapingAPI: cones, focus and IES profiles.

use super::{Rig, above, assert_close, light};
use crate::device::Device;
use crate::import::stage::IesProfile;
use crate::tests::fixtures::png;
use glam::{DAffine3, DQuat, DVec3, Vec3, vec3};
use std::f32::consts::PI;

on_each_device!(a_cone_a_focus_a_profile_and_a_texture_multiply);

/// An IES file of this photometric type, whose candelas are doubled.
fn ies(photometric_type: u32, verticals: &[i32], horizontals: &[i32], candelas: &[i32]) -> String {
    let line = |numbers: &[i32]| numbers.iter().map(i32::to_string).collect::<Vec<_>>().join(" ");
    format!(
        "IESNA:LM-63-2002\n[TEST] none\nTILT=NONE\n1 -1 2 {} {} {photometric_type} 2 0 0 0\n1 1 10\n{}\n{}\n{}\n",
        verticals.len(),
        horizontals.len(),
        line(verticals),
        line(horizontals),
        line(candelas)
    )
}

/// A point of intensity one, one unit above the card. It is turned so that the card is this many degrees off its
/// axis, and this many round from its -X towards its -Y.
fn point_seen_at(off_axis: f64, round: f64, attributes: &str) -> Rig {
    let (sine, cosine) = off_axis.to_radians().sin_cos();
    let to_light = DVec3::new(sine * round.to_radians().cos(), sine * round.to_radians().sin(), cosine);
    let turn = DAffine3::from_quat(DQuat::from_rotation_arc(to_light, DVec3::Z));
    let point = "float inputs:radius = 0; bool inputs:normalize = 1; float inputs:intensity = 4";
    Rig::new(light("SphereLight", &format!("{point}; {attributes}"), above(1.0) * turn)).set("render.spp=1")
}

fn through_profile(profile: &str, off_axis: f64, round: f64, attributes: &str) -> Vec3 {
    let attributes = format!("asset inputs:shaping:ies:file = @a.ies@; {attributes}");
    point_seen_at(off_axis, round, &attributes).file("a.ies", profile).irradiance(1)
}

fn a_cone_a_focus_a_profile_and_a_texture_multiply(device: &Device) {
    let attributes = "float inputs:width = 9; float inputs:height = 9; float inputs:shaping:cone:angle = 60
        float inputs:shaping:focus = 2; color3f inputs:shaping:focusTint = (0, 1, 0)
        asset inputs:shaping:ies:file = @a.ies@; asset inputs:texture:file = @a.png@";
    let rig = Rig::new(light("RectLight", attributes, above(1.0)))
        .file("a.ies", ies(1, &[0, 90], &[0], &[3, 3]))
        .file("a.png", png(1, &[[255, 255, 0, 255]]));
    // The cone is filled, so a radiance of cosⁿ gives 2π (1 - cosⁿ⁺² 60°) / (n + 2).
    let within_cone = |n: i32| 2.0 * PI * (1.0 - 0.5_f32.powi(n + 2)) / (n + 2) as f32;
    rig.assert_each_strategy_finds(device, 6.0 * vec3(within_cone(2), within_cone(0), 0.0));
}

#[test]
fn a_soft_cone_fades_by_a_smoothstep_in_angle() {
    let cone = "float inputs:shaping:cone:angle = 120; float inputs:shaping:cone:softness = 0.5";
    for (off_axis, expected) in [(59.0, 1.0), (75.0, 27.0 / 32.0), (90.0, 0.5), (121.0, 0.0)] {
        assert_close(point_seen_at(off_axis, 30.0, cone).irradiance(1), Vec3::splat(expected));
    }
}

#[test]
fn applying_the_schema_brings_a_cone_of_ninety_degrees() {
    for (off_axis, expected) in [(85.0, 1.0), (95.0, 0.0)] {
        let mut rig = point_seen_at(off_axis, 0.0, "");
        assert_close(rig.irradiance(1), Vec3::ONE);
        rig.usd = rig.usd.replace("\"L\"", "\"L\" (prepend apiSchemas = [\"ShapingAPI\"])");
        assert_close(rig.irradiance(1), Vec3::splat(expected));
    }
}

#[test]
fn focus_acts_behind_a_light_too_and_under_its_old_name() {
    let focus = "float shaping:focus = 3; color3f shaping:focusTint = (0, 1, 0.5)";
    for off_axis in [60.0, 120.0] {
        assert_close(point_seen_at(off_axis, 0.0, focus).irradiance(1), vec3(0.125, 1.0, 0.5625));
    }
}

#[test]
fn a_cone_narrows_a_distant_light() {
    let attributes =
        "float inputs:angle = 170; float inputs:intensity = 1; float inputs:shaping:cone:angle = 45";
    let rig = Rig::new(light("DistantLight", attributes, above(0.0)));
    rig.assert_each_strategy_finds(&Device::cpu(), Vec3::splat(PI / 2.0));
}

#[test]
fn a_profile_is_interpolated_and_completed_by_its_symmetry() {
    let quadrant = ies(1, &[0, 40, 80], &[0, 90], &[10, 6, 2, 10, 2, 0]);
    let half = ies(1, &[0, 80], &[0, 90, 180], &[1, 1, 2, 2, 5, 5]);
    let sideways_half = ies(1, &[0, 80], &[90, 180, 270], &[1, 1, 2, 2, 5, 5]);
    let unclosed = ies(1, &[0, 80], &[0, 120, 240], &[1, 1, 2, 2, 5, 5]);
    for (profile, off_axis, round, expected) in [
        (&quadrant, 20.0, 0.0, 16.0),
        (&quadrant, 40.0, 225.0, 8.0),
        (&quadrant, 60.0, 270.0, 2.0),
        (&quadrant, 85.0, 0.0, 0.0),
        (&half, 30.0, 225.0, 7.0),
        (&sideways_half, 30.0, 315.0, 7.0),
        (&sideways_half, 30.0, 45.0, 3.0),
        (&unclosed, 30.0, 300.0, 6.0),
    ] {
        assert_close(through_profile(profile, off_axis, round, ""), Vec3::splat(expected));
    }
}

#[test]
fn profiles_of_types_a_and_b_have_their_beam_on_the_lights_axis() {
    // It falls from 8 to 0 at 40° horizontally, and by half at 80° vertically.
    let table = |photometric_type| ies(photometric_type, &[0, 80], &[0, 40], &[8, 4, 0, 0]);
    for photometric_type in [2, 3] {
        assert_close(through_profile(&table(photometric_type), 20.0, 180.0, ""), Vec3::splat(8.0));
        assert_close(through_profile(&table(photometric_type), 40.0, 90.0, ""), Vec3::splat(12.0));
    }
    // Type B turns about the horizontal axis, so a ray at 30° on both axes is atan(tan 30° sin 45°) up and
    // asin(sin 30° cos 45°) across. Type A has those the other way round.
    let at = |vertical: f32, horizontal: f32| 16.0 * (1.0 - vertical / 160.0) * (1.0 - horizontal / 40.0);
    assert_close(through_profile(&table(2), 30.0, 45.0, ""), Vec3::splat(at(22.21, 20.70)));
    assert_close(through_profile(&table(3), 30.0, 45.0, ""), Vec3::splat(at(20.70, 22.21)));
}

#[test]
fn a_profile_is_scaled_in_angle_and_normalized() {
    let angles: Vec<i32> = (0..=180).step_by(10).collect();
    let ramp = ies(1, &angles, &[0], &angles);
    let scale = |factor: f32| format!("float inputs:shaping:ies:angleScale = {factor}");
    assert_close(through_profile(&ramp, 30.0, 0.0, &scale(0.5)), Vec3::splat(120.0));
    assert_close(through_profile(&ramp, 100.0, 0.0, &scale(0.5)), Vec3::ZERO);
    assert_close(through_profile(&ramp, 150.0, 0.0, &scale(-0.5)), Vec3::splat(240.0));
    // The mean angle over a sphere is 90°.
    assert_close(
        through_profile(&ramp, 45.0, 0.0, "bool inputs:shaping:ies:normalize = 1"),
        Vec3::splat(0.5),
    );
}

#[test]
fn a_profile_is_read_however_it_is_laid_out() {
    let plain = ies(1, &[0, 90], &[0], &[3, 1]);
    for text in [
        plain.replace('\n', "\r\n") + "\u{1a}",
        plain.replace('\n', "\r"),
        plain.replace("3 1", "3,\t1.0E0\nEND"),
        plain.replace("TILT=NONE", "TILT = INCLUDE\n1\n2\n0 90\n1 0.9"),
    ] {
        assert_eq!(
            IesProfile::parse(text.as_bytes(), &mut Default::default()).unwrap().rows[0],
            [6.0, 2.0],
            "{text}"
        );
    }
}

#[test]
fn a_broken_profile_is_refused_with_its_name_and_the_cause() {
    let plain = ies(1, &[0, 90], &[0], &[3, 1]);
    for (text, cause) in [
        ("a photograph".into(), "no `TILT=` line"),
        (plain.replace("3 1", "3"), "it ends before the candelas"),
        (plain.replace("3 1", "3 nan"), "line 8: expected a number for the candelas"),
        (plain.replace("3 1", "3,5 1,5"), "line 8: it has more numbers"),
        (plain.replace("0 90", "90 0"), "the vertical angles do not rise"),
        (plain.replace("2 2 1 1", "2 999999999 1 1"), "it ends before the vertical angles"),
        (ies(4, &[0, 90], &[0], &[3, 1]), "its photometric type is 4"),
    ] {
        let error =
            point_seen_at(0.0, 0.0, "asset inputs:shaping:ies:file = @a.ies@").file("a.ies", text).error();
        assert!(error.contains("/L: ") && error.contains("a.ies") && error.contains(cause), "{error}");
    }
}

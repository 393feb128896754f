//! The diffuse and specular multipliers, and ShadowAPI.

use super::{Rig, above, assert_close, irradiance, light};
use crate::asset::Material;
use crate::device::Device;
use crate::scene::Mode;
use crate::tests::fixtures::{channel, matte, mean, render};
use glam::{DAffine3, Vec3, vec3};
use std::f32::consts::PI;

on_each_device!(multipliers_weight_each_lobe_alone, shadows_take_their_colour_and_end_at_their_distance);

/// A light of each way of sampling, with the irradiance that it gives. Each has a radiance of one.
fn lights(attributes: &str) -> [(Rig, f32); 3] {
    let rig = |type_name, own: &str| Rig::new(light(type_name, &format!("{own}; {attributes}"), above(4.0)));
    [
        (rig("DiskLight", "float inputs:radius = 4"), PI / 2.0),
        (rig("DistantLight", "float inputs:angle = 90; float inputs:intensity = 1"), PI / 2.0),
        (rig("DomeLight", ""), PI),
    ]
}

/// A black sheet at this height, which hides every light from the card.
fn roof(height: f32) -> String {
    format!(
        "def Mesh \"Roof\" {{
            int[] faceVertexCounts = [4]
            int[] faceVertexIndices = [0, 1, 2, 3]
            point3f[] points = [(-99, -99, {height}), (99, -99, {height}), (99, 99, {height}), (-99, 99, {height})]
        }}"
    )
}

fn sum_of_channel(image: &crate::output::FrameImage, name: &str) -> f32 {
    channel(image, name).iter().sum()
}

fn multipliers_weight_each_lobe_alone(device: &Device) {
    let plastic = Material { ior: 3.0, ..Material::dielectric("plastic", vec3(0.8, 0.4, 0.1), 0.4) };
    let multiplied = lights("float inputs:diffuse = 0.5; float inputs:specular = 3");
    for ((plain, _), (multiplied, _)) in lights("").into_iter().zip(multiplied) {
        let splits = |rig: Rig, device: &Device| {
            let rig = rig.material(plastic.clone()).set("render.aov=['splits']").set("render.spp=1024");
            let image = render(device, &rig.shot(), Mode::Fast);
            let [diffuse, specular] = ["diffuse", "specular"].map(|lobe| {
                Vec3::from_array(
                    ["R", "G", "B"].map(|name| sum_of_channel(&image, &format!("{lobe}_direct.{name}"))),
                )
            });
            assert_close((diffuse + specular) / image.pixels.len() as f32, mean(&image).truncate());
            (diffuse, specular)
        };
        let (diffuse, specular) = splits(plain, &Device::cpu());
        let (multiplied_diffuse, multiplied_specular) = splits(multiplied, device);
        assert_close(multiplied_diffuse, 0.5 * diffuse);
        assert_close(multiplied_specular, 3.0 * specular);
    }
}

#[test]
fn translucency_counts_as_diffuse_and_glass_as_specular() {
    let leaf = Material { translucency: 1.0, translucency_color: Vec3::ONE, ..matte(1.0) };
    let glass =
        Material { transmission: 1.0, specular: 0.0, ..Material::dielectric("glass", Vec3::ONE, 0.1) };
    let behind = above(-1.0) * DAffine3::from_rotation_x(PI.into());
    let attributes = "float inputs:radius = 1; float inputs:diffuse = 0.5; float inputs:specular = 3";
    let rig = Rig::new(light("DiskLight", attributes, behind));
    rig.clone().material(leaf).assert_each_strategy_finds(&Device::cpu(), Vec3::splat(0.5 * PI / 2.0));
    assert_close(rig.material(glass).irradiance(1), Vec3::splat(3.0 * PI));
}

fn shadows_take_their_colour_and_end_at_their_distance(device: &Device) {
    for (mut rig, unshadowed) in lights("color3f inputs:shadow:color = (1, 0.5, 0)") {
        assert_close(irradiance(device, &rig.shot(), 1), Vec3::splat(unshadowed));
        rig.usd += &roof(1.0);
        rig.assert_each_strategy_finds(device, unshadowed * vec3(1.0, 0.5, 0.0));
    }
    // The roof is within √(4/3) of the card up to 30° from its normal, so only the light beyond that arrives.
    for (mut rig, unshadowed) in lights("float inputs:shadow:distance = 1.1547") {
        rig.usd += &roof(1.0);
        rig.assert_each_strategy_finds(device, Vec3::splat(unshadowed - PI / 4.0));
    }
}

#[test]
fn a_light_without_shadows_leaves_those_of_others() {
    let shadowless = light("DiskLight", "float inputs:radius = 4; bool inputs:shadow:enable = 0", above(4.0));
    let others = light("SphereLight", "float inputs:radius = 2", above(4.0)) + "def DomeLight \"Sky\" {}";
    let rig = Rig::new(format!("{shadowless}def \"Others\" {{\n{others}\n}}\n{}", roof(1.0)));
    rig.assert_each_strategy_finds(&Device::cpu(), Vec3::splat(PI / 2.0));
}

#[test]
fn a_shadow_fades_over_its_falloff_in_the_stages_units() {
    // The roof is a quarter of the falloff short of the distance, so it casts (1/4)^γ of a shadow.
    let sun = "float inputs:angle = 0; float inputs:intensity = 1; float inputs:shadow:distance = 120
        float inputs:shadow:falloff = 80; float inputs:shadow:falloffGamma = 0.5";
    let usd = format!("(metersPerUnit = 0.01)\n{}{}", light("DistantLight", sun, above(0.0)), roof(100.0));
    assert_close(Rig::new(usd).set("render.spp=4096").irradiance(1), Vec3::splat(0.5));

    // With a disc, scattered rays must agree with light samples.
    let (mut rig, _) = lights("float inputs:shadow:distance = 2; float inputs:shadow:falloff = 2")[0].clone();
    rig.usd += &roof(1.0);
    // The light that passes is half the distance to the roof, which is sec θ / 2.
    rig.assert_each_strategy_finds(&Device::cpu(), Vec3::splat(PI * (1.0 - 0.5_f32.sqrt())));
}

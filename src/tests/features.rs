//! Khronos's test models, held to what their authors say should be seen.

use super::fixtures::{assert_near, channel, picture, render};
use super::real_assets::path;
use crate::compile::matte_id;
use crate::device::Device;
use crate::output::FrameImage;
use crate::scene::{Mode, Model, Scene};
use glam::Vec3;

const SIDE: usize = 160;
const WHITE_SKY: &str = "environment.color = [1, 1, 1]";

/// A render of a model from the front, with no perspective.
struct FrontView {
    image: FrameImage,
    centre: [f32; 2],
    height: f32,
}

impl FrontView {
    fn of(file: &str, centre: [f32; 2], height: f32, light: &str) -> Self {
        let [x, y] = centre;
        let file = path(&format!("features/{file}"));
        let text = format!("render = {{ size = [{SIDE}, {SIDE}], spp = 16, aov = ['cryptomatte', 'splits', 'normal', 'albedo'] }}
            camera = {{ position = [{x}, {y}, {height}], look_at = [{x}, {y}, 0], orthographic = {height} }}
            assets.a.file = {file:?}
            place = [{{ asset = 'a' }}]
            {light}");
        Self { image: picture(&Device::cpu(), &text, &[]), centre, height }
    }

    fn vector(&self, layer: &str, pixel: usize) -> Vec3 {
        let parts = if layer == "N" { ["X", "Y", "Z"] } else { ["R", "G", "B"] };
        match layer {
            "beauty" => self.image.pixels[pixel].truncate(),
            _ => Vec3::from_array(parts.map(|part| channel(&self.image, &format!("{layer}.{part}"))[pixel])),
        }
    }

    fn at(&self, layer: &str, x: f32, y: f32) -> Vec3 {
        let [column, row] = [x - self.centre[0], self.centre[1] - y]
            .map(|at| ((at / self.height + 0.5) * SIDE as f32) as usize);
        self.vector(layer, row * SIDE + column)
    }

    /// The pixels that this material fills.
    fn filled(&self, material: &str) -> Vec<usize> {
        let ids = channel(&self.image, "CryptoMaterial00.r");
        let coverage = channel(&self.image, "CryptoMaterial00.g");
        let id = matte_id(&format!("a/{material}"));
        (0..SIDE * SIDE).filter(|&i| ids[i].to_bits() == id && coverage[i] == 1.0).collect()
    }

    fn mean(&self, layer: &str, material: &str) -> Vec3 {
        let pixels = self.filled(material);
        assert!(!pixels.is_empty(), "{material} is not seen");
        pixels.iter().map(|&pixel| self.vector(layer, pixel)).sum::<Vec3>() / pixels.len() as f32
    }
}

#[test]
#[ignore = "needs ../shared/assets"]
fn each_emissive_cube_is_twice_as_bright_as_the_last() {
    let view = FrontView::of("EmissiveStrengthTest.glb", [0.0, 0.0], 17.0, "");
    for strength in [1, 2, 4, 8, 16_u8] {
        let emission = view.mean("emission", &format!("Emit{strength}"));
        assert!(emission.abs_diff_eq(Vec3::new(0.1, 0.5, 0.9) * f32::from(strength), 1e-3));
    }
    assert!(view.at("beauty", 6.0, 1.2).z > 8.0 * view.at("beauty", -6.0, 1.2).z);
}

#[test]
#[ignore = "needs ../shared/assets"]
fn glass_deepens_with_its_thickness_and_with_a_shorter_attenuation_distance() {
    let view = FrontView::of("AttenuationTest.glb", [-1.0, 1.0], 18.0, WHITE_SKY);
    for row in [
        ["R2_ThicknessFac_0.50", "R2_ThicknessFac_1.5", "R2_ThicknessFac_2.0"],
        ["R5_Attenuation_0.25", "R5_Attenuation_1.0", "R5_Attenuation_2.0"],
    ] {
        let greens =
            row.map(|material| view.mean("transmission_indirect", material)).map(|light| light.y / light.z);
        assert!(greens[0] > 1.1 * greens[1] && greens[1] > 1.1 * greens[2], "{greens:?}");
    }
}

#[test]
#[ignore = "needs ../shared/assets"]
fn a_coat_adds_its_own_reflection_and_keeps_its_own_normals() {
    let view = FrontView::of("ClearCoatTest.glb", [0.0, 0.0], 13.0, WHITE_SKY);
    let shine = |material: &str| view.mean("specular_direct", material).y;
    assert_near(shine("Simple_Coated") / (shine("Simple_Base") + shine("Simple_Coating")), 1.0, 0.15);
    assert!(
        shine("Partial_Base") < 0.9 * shine("Partial_Coated")
            && shine("Partial_Coated") < 0.9 * shine("Simple_Coated")
    );
    let facing = |material: &str| view.mean("N", material).z;
    assert!(facing("BaseNorm_Coated") < facing("Simple_Coated") - 0.02);
    assert_near(facing("CoatNorm_Coated"), facing("Simple_Coated"), 0.01);
}

#[test]
#[ignore = "needs ../shared/assets"]
fn sheen_gathers_at_the_rim() {
    let view = FrontView::of("Sheen.glb", [2.0, 0.0], 6.5, WHITE_SKY);
    let added = |y: f32| view.at("specular_direct", 4.0, y).y - view.at("specular_direct", 0.0, y).y;
    assert!(view.mean("specular_direct", "SheenSigma").y > 2.0 * view.mean("specular_direct", "NoSheen").y);
    assert!(added(0.92) > added(0.0));
}

#[test]
#[ignore = "needs ../shared/assets"]
fn denser_glass_reflects_more_and_the_opaque_row_passes_nothing() {
    let view = FrontView::of("TransmissionRoughnessTest.glb", [0.0, 0.0], 1.4, WHITE_SKY);
    let shine =
        ["1.0", "1.33", "1.76", "2.42"].map(|ior| view.mean("specular_direct", &format!("Mat_IOR_{ior}")).y);
    assert!(shine.is_sorted() && shine[3] > 0.1, "{shine:?}");
    assert!(
        view.mean("transmission_indirect", "Mat_IOR_1.50").y > 0.05
            && view.mean("transmission_indirect", "Mat_Opaque") == Vec3::ZERO
    );
}

#[test]
#[ignore = "needs ../shared/assets"]
fn masks_are_cut_at_their_cutoffs() {
    let view = FrontView::of("AlphaBlendModeTest.glb", [0.0, 1.0], 8.0, WHITE_SKY);
    let areas = ["MatCutoff75", "MatCutoffDefault", "MatCutoff25", "MatOpaque"]
        .map(|material| view.filled(material).len() as f32);
    assert!(areas.is_sorted_by(|a, b| a < b), "{areas:?}");
    assert_near((areas[2] - areas[1]) / (areas[1] - areas[0]), 1.0, 0.25);
}

#[test]
#[ignore = "needs ../shared/assets"]
fn transformed_textures_show_their_ticks_and_point_at_the_green_marks() {
    let view = FrontView::of("TextureTransformTest/TextureTransformTest.gltf", [0.0, 0.0], 3.4, WHITE_SKY);
    let [u, v, both] = [-1.5, -0.4, 0.7].map(|x| view.at("albedo", x, 0.95));
    assert!(
        u.y > 3.0 * (u.x + u.z) && v.z > 3.0 * (v.x + v.y) && both.y.min(both.z) > 3.0 * both.x,
        "{u} {v} {both}"
    );
    // Each arrow runs from its card's top left corner to its mark.
    for (x, y) in [(-1.39, -0.56), (-0.24, -0.31), (0.92, -0.58)] {
        assert!(view.at("albedo", x, y).x < 0.3, "no arrow at {x}, {y}");
    }
}

#[test]
#[ignore = "needs ../shared/assets"]
fn normal_mapped_bumps_face_as_the_real_ones_do_however_they_are_mirrored() {
    let view = FrontView::of("NormalTangentMirrorTest.glb", [0.0, 0.0], 3.0, WHITE_SKY);
    for x in [-1.275, -0.95, -0.63, -0.3] {
        for y in [0.8, 0.4, 0.0, -0.4, -0.8] {
            let right = view.at("N", x + 0.06, y);
            let left = view.at("N", x - 0.06, y);
            let above = view.at("N", x, y + 0.06);
            let below = view.at("N", x, y - 0.06);
            assert!(
                (right - left).normalize().x > 0.95 && (above - below).normalize().y > 0.95,
                "at {x}, {y}: {right} {left} {above} {below}"
            );
        }
    }
}

#[test]
#[ignore = "needs ../shared/assets"]
fn a_models_own_point_light_lights_it() {
    let model = Model::read(&path("features/Cubes.glb"), 24.0, &Default::default()).unwrap();
    let mut shot = Scene::from_model(model, None, Some([32, 32].try_into().unwrap())).unwrap();
    shot.settings.samples = 4;
    shot.settings.bounces = 1;
    let image = render(&Device::cpu(), &shot, Mode::Fast);
    let lit = |channel: usize| {
        image.pixels.iter().any(|pixel| pixel[channel] > 0.0 && pixel[channel] > 2.0 * pixel.y)
    };
    assert!(shot.lights.len() == 1 && lit(0) && lit(2) && image.pixels[0] == glam::Vec4::W);
}

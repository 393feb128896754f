//! Hair, and other materials, on real curves.

use super::sources::document;
use crate::asset::hair::Hair;
use crate::asset::{Asset, CurveSegment, Input, Material, Mesh};
use crate::compile::CompiledScene;
use crate::context::{Context, Warnings};
use crate::device::Device;
use crate::layout::{SEGMENT_BSPLINE, SEGMENT_RIBBON};
use crate::output::FrameImage;
use crate::random::Random;
use crate::scene::{Mode, Scene};
use crate::tests::fixtures::{
    ALL_MODES, assert_near, channel, matte, mean, picture, random_point, render, run_oracle, shot, square,
};
use crate::tests::stage_looks::{assert_colors, colors, open_files, pass};
use glam::Vec3;

/// Strands that hang along Y, each of one segment of this kind and this radius.
fn strands(controls: Vec<[Vec3; 4]>, kind: u32, radius: f32, material: Material) -> Asset {
    let segment =
        |strand| CurveSegment { radii: [radius; 4], first_vertex: 4 * strand, kind, material: 0, strand };
    let mesh = Mesh {
        segments: (0..controls.len() as u32).map(segment).collect(),
        normals: vec![
            Vec3::new(0.6, 0.0, 0.8);
            if kind & SEGMENT_RIBBON != 0 { 4 * controls.len() } else { 0 }
        ],
        positions: controls.concat(),
        ..Mesh::default()
    };
    Asset::of_mesh(mesh, vec![material])
}

fn hanging_at(place: Vec3) -> [Vec3; 4] {
    [3.0, 1.0, -1.0, -3.0].map(|height| place + Vec3::Y * height)
}

/// A tangle that hides most of the middle of `VIEW`.
fn tangle(kind: u32, material: Material) -> Asset {
    let random = &mut Random::new(1, 0);
    let mut strand =
        |_| hanging_at(random_point(random) * 0.5).map(|point| point + random_point(random) * 0.3);
    strands((0..80).map(&mut strand).collect(), kind, 0.012, material)
}

const VIEW: &str = "camera = { position = [0, 0, 5], look_at = [0, 0, 0], orthographic = 0.8 }\n";

fn white_hair_vanishes_in_a_furnace(device: &Device) {
    let text = format!(
        "{VIEW}render = {{ size = [16, 16], spp = 16, bounces = 200, aov = ['albedo'] }}
        environment.color = [1, 1, 1]
        place = [{{ asset = 'a', wind = {{ strength = 0 }} }}]"
    );
    for kind in [SEGMENT_BSPLINE, SEGMENT_BSPLINE | SEGMENT_RIBBON] {
        let shot = shot(&text, &[("a", tangle(kind, Material::hair("hair", Vec3::ONE, Hair::default())))]);
        for mode in ALL_MODES {
            let image = render(device, &shot, mode);
            assert!(pass(&image, "albedo").iter().map(|albedo| albedo.x).sum::<f32>() > 128.0);
            assert_near(mean(&image).x, 1.0, 0.002);
        }
    }
}

/// One thick strand, across which there are eight pixels.
fn one_strand(device: &Device, kind: u32, material: Material, keys: &str, aov: &str) -> FrameImage {
    let text = format!(
        "camera = {{ position = [0, 0, 5], look_at = [0, 0, 0], orthographic = 0.025 }}
        render = {{ size = [8, 1], spp = 64, filter = 'box', filter_width = 0.01, aov = [{aov}] }}
        place = [{{ asset = 'a', tint = [1, 0.5, 1] }}]\n{keys}"
    );
    // A ribbon is turned from the camera, and is wider to make up for that.
    let radius = if kind & SEGMENT_RIBBON != 0 { 0.125 } else { 0.1 };
    picture(device, &text, &[("a", strands(vec![hanging_at(Vec3::ZERO)], kind, radius, material))])
}

const SUN: &str =
    "environment.color = [0, 0, 0]\nlight = [{ type = 'sun', direction = [-1, 0.1, -0.3], angle = 0 }]";

fn a_ribbon_of_hair_looks_like_a_tube(device: &Device) {
    let hair = || Material::hair("hair", Vec3::new(0.8, 0.5, 0.2), Hair::default());
    let [tube, ribbon] =
        [0, SEGMENT_RIBBON].map(|flag| colors(&one_strand(device, SEGMENT_BSPLINE | flag, hair(), SUN, "")));
    // The highlight is on the sun's side.
    assert!(tube[6].z > 10.0 * tube[3].z, "{tube:?}");
    assert_colors(&ribbon, &Vec::from_iter(tube.iter().map(|color| color.to_array())), 0.02 * tube[6].z);
}

fn hair_has_its_colour_for_an_albedo_and_no_diffuse_light(device: &Device) {
    let hair = Material::hair("hair", Vec3::new(0.8, 0.5, 0.2), Hair::default());
    let image = one_strand(
        device,
        SEGMENT_BSPLINE,
        hair,
        "environment.color = [1, 1, 1]",
        "'albedo', 'normal', 'splits'",
    );
    assert_colors(&pass(&image, "albedo"), &[[0.8, 0.25, 0.2]; 8], 1e-3);
    assert_colors(&pass(&image, "N")[5..6], &[[0.375, 0.0, 0.927]], 0.01);
    let sum = |lobe: &str| {
        let of_lobe = image.channels.iter().filter(|of| of.name.starts_with(lobe) && of.name.ends_with(".R"));
        of_lobe.flat_map(|of| channel(&image, &of.name)).sum::<f32>() / 8.0
    };
    assert_eq!(sum("diffuse"), 0.0);
    assert!(sum("specular") > 0.05 && sum("transmission") > 0.5);
    assert_near(sum("specular") + sum("transmission"), mean(&image).x, 2e-3);
}

fn glass_and_subsurface_on_a_tube_are_thin_sheets(device: &Device) {
    let glass = Material { transmission: 1.0, ..Material::dielectric("glass", Vec3::ONE, 0.3) };
    for sheet in [glass, matte(0.8).with(Input::Subsurface, 1.0)] {
        let [thin, solid] = [false, true].map(|solid| {
            let material = Material { solid, ..sheet.clone() };
            one_strand(device, SEGMENT_BSPLINE, material, "environment.color = [1, 1, 1]", "").pixels
        });
        assert_eq!(thin, solid);
        assert!(thin[4].x > 0.7);
    }
}

fn a_strands_colours_and_primvars_follow_its_basis(device: &Device) {
    // In the middle of a segment, a B-spline gives its last vertex a 48th of the weight.
    let usd = "#usda 1.0
        def Scope \"Looks\" (references = @a.mtlx@</MaterialX/Materials>) {}
        def BasisCurves \"Strand\" {
            uniform token basis = \"bspline\"
            int[] curveVertexCounts = [4]
            point3f[] points = [(0, 3, 0), (0, 1, 0), (0, -1, 0), (0, -3, 0)]
            float[] widths = [0.2] (interpolation = \"constant\")
            color3f[] primvars:displayColor = [(0.5, 0, 1), (0.5, 0, 1), (0.5, 0, 1), (0.5, 0.96, 0.04)] (interpolation = \"vertex\")
            BINDING
        }";
    let nodes = "<geomcolor name='C' type='color3'/>
        <chiang_hair_absorption_from_color name='A' type='vector3'>
            <input name='color' type='color3' nodename='C'/>
            <input name='azimuthal_roughness' type='float' value='0.2'/>
        </chiang_hair_absorption_from_color>
        <chiang_hair_roughness name='R' type='multioutput'/>";
    let inputs = "<input name='absorption_coefficient' type='vector3' nodename='A'/>
        <input name='roughness_TT' type='vector2' nodename='R' output='roughness_TT'/>";
    let text = "camera = { position = [0, 0, 5], look_at = [0, 0, 0], orthographic = 0.01 }
        render = { size = [1, 1], spp = 1, filter = 'box', filter_width = 0.01, aov = ['albedo'] }
        stage.file = 'a.usda'\n";
    let by_keys = "[[stage.edit]]\npath = '/Strand'\nmaterials.'*'.hair = {}";
    for (binding, edit) in [("rel material:binding = </Looks/M>", ""), ("", by_keys)] {
        let [text, usd, mtlx] =
            [text.to_owned() + edit, usd.replace("BINDING", binding), document(nodes, inputs)];
        let files = [("shot.toml", text.as_bytes()), ("a.usda", usd.as_bytes()), ("a.mtlx", mtlx.as_bytes())];
        let (shot, warnings) = open_files(&files).unwrap();
        assert!(warnings.is_empty() && shot.models[0].asset.materials[0].is_hair(), "{warnings}");
        assert_colors(&pass(&render(device, &shot, Mode::Fast), "albedo"), &[[0.5, 0.02, 0.98]], 1e-3);
    }
}

on_each_device!(
    a_ribbon_of_hair_looks_like_a_tube,
    a_strands_colours_and_primvars_follow_its_basis,
    glass_and_subsurface_on_a_tube_are_thin_sheets,
    hair_has_its_colour_for_an_albedo_and_no_diffuse_light,
    white_hair_vanishes_in_a_furnace,
);

#[test]
fn hair_on_triangles_is_named_and_keeps_its_colour() {
    let hair = Material::hair("hair", Vec3::ONE, Hair { melanin: 0.3, ..Hair::default() });
    let context = Context::new(Warnings::new(|_| ()));
    let shot = shot("place = [{ asset = 'a' }]", &[("a", square(hair))]);
    let compiled = CompiledScene::with_given_cages(shot, Mode::Fast.into(), &context).unwrap();
    let warnings = String::from_iter(context.warnings.all().iter().map(ToString::to_string));
    assert_eq!(
        warnings,
        "material `hair`: approximated: hair on triangles or points, which is drawn as plastic"
    );
    let color = compiled.into_scene().models[0].asset.materials[0].as_shaded().base_color;
    assert!(color.x < 0.2 && color.z < color.y && color.y < color.x);
}

#[test]
#[ignore = "needs Mitsuba"]
fn a_lock_of_hair_looks_as_it_does_in_mitsuba() {
    let folder = tempfile::tempdir().unwrap();
    let printed = run_oracle("mitsuba_hair.py", ["strands".as_ref(), folder.path().as_os_str()]);
    let expected: Vec<[f32; 3]> = serde_json::from_str(&printed).unwrap();
    let errors = |cuticle_angle: f32, samples: u32| {
        let text = format!(
            "render = {{ size = [6, 6], spp = {samples}, bounces = 32, filter = 'box', filter_width = 1 }}
            camera = {{ position = [0, 0, 5], look_at = [0, 0, 0], fov = 18 }}
            environment.color = [0.2, 0.2, 0.2]
            light = [
                {{ type = 'point', position = [2, 1.5, 5], intensity = 100 }},
                {{ type = 'point', position = [-2, 1, -4], intensity = 20 }},
            ]
            place = [{{ asset = 'a' }}]
            [assets.a]
            file = 'strands.usda'
            materials.'*'.hair = {{ melanin = 0.4, redness = 0.5, roughness = 0.25, azimuthal_roughness = 0.4, cuticle_angle = {cuticle_angle} }}"
        );
        let path = folder.path().join("shot.toml");
        std::fs::write(&path, text).unwrap();
        let shot = Scene::read(&path, None, &[], &Default::default()).unwrap();
        let found = colors(&render(&Device::cpu(), &shot, Mode::Fast));
        let total: Vec3 = expected.iter().copied().map(Vec3::from).sum();
        let differences =
            || found.iter().zip(&expected).map(|(found, &expected)| found - Vec3::from(expected));
        let in_all = differences().sum::<Vec3>() / total;
        let by_pixel = differences().map(Vec3::abs).sum::<Vec3>() / total;
        [in_all.abs().max_element(), by_pixel.max_element()]
    };
    let [in_all, by_pixel] = errors(4.0, 8192);
    assert!(in_all < 0.01 && by_pixel < 0.04, "{in_all}, {by_pixel}");
    // The comparison must be sharp enough to notice scales that lean the other way.
    assert!(errors(-4.0, 1024)[1] > 0.2);
}

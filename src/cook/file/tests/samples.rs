//! Stored files open with the values that went into them, which are those in make_version1.py.

use super::{SAMPLES, sample_bytes, sample_path};
use crate::asset::{
    Alpha, Asset, Binding, Interpolation, LightKind, Map, Material, Projection, Property, Splats, Texture,
    Wrap,
};
use crate::cook::{Cage, file};
use crate::loader::Loader;
use glam::{Affine2, DQuat, DVec3, Mat3, Vec2, Vec3, Vec4, dvec3, vec2, vec3, vec4};

/// The triangle that every sample is made of.
const TRIANGLE: [Vec3; 3] = [Vec3::ZERO, vec3(2.0, 0.0, 0.0), vec3(0.0, 1.0, 0.5)];

fn open(name: &str, version: u32) -> (Asset, Cage) {
    file::read(&sample_path(name, version), &Loader::default()).unwrap()
}

/// Every field, with enough digits to tell any two numbers apart.
fn describe(contents: &(Asset, Cage)) -> String {
    format!("{contents:?}")
}

fn spans(binding: &Binding) -> Vec<[u32; 3]> {
    binding.spans.iter().map(|span| [span.first, span.count, span.steps]).collect()
}

/// The greatest distance between two poses of the same vertices.
fn distance(first: &[DVec3], second: &[DVec3]) -> f64 {
    assert_eq!(first.len(), second.len());
    first.iter().zip(second).map(|(a, b)| a.distance(*b)).fold(0.0, f64::max)
}

#[test]
fn version_1_survives_being_written_as_version_2() {
    let folder = tempfile::tempdir().unwrap();
    let rewritten = folder.path().join("rewritten.cage");
    let paths = SAMPLES.map(|name| sample_path(name, 1));
    for path in paths.into_iter().chain(["tests/data/version1.cage".into()]) {
        let (asset, cage) = file::read(&path, &Loader::default()).unwrap();
        file::write(&rewritten, &asset, &cage, &[]).unwrap();
        assert_eq!(describe(&file::read(&rewritten, &Loader::default()).unwrap()), describe(&(asset, cage)));
    }
}

/// If this fails, the layout of version 2 has changed. Put what is new in a new chunk instead.
#[test]
fn version_2_is_read_and_written_as_it_was_stored() {
    let folder = tempfile::tempdir().unwrap();
    let rewritten = folder.path().join("rewritten.cage");
    for name in SAMPLES {
        assert_eq!(describe(&open(name, 2)), describe(&open(name, 1)));
        let (asset, cage) = open(name, 2);
        file::write(&rewritten, &asset, &cage, &[]).unwrap();
        assert!(std::fs::read(&rewritten).unwrap() == sample_bytes(name, 2), "{name}");
    }
}

#[test]
fn each_cage_holds_its_mesh_in_a_grid_of_one_voxel() {
    for name in SAMPLES {
        let (asset, cage) = open(name, 1);
        let mesh = asset.deformable();
        assert_eq!(cage.grid, [1; 3]);
        assert!(cage.voxel.abs_diff_eq(mesh.extent().size() * (1.0 + 1.0 / 1024.0), 1e-9), "{name}");
        assert!((cage.area() / mesh.area() - 1.0).abs() < 1e-6, "{name}");

        // Each fragment lies in the plane of its source.
        for (tet, micro) in cage.meshes.iter().enumerate() {
            for fragment in &micro.fragments {
                let [a, b, c] = mesh.corners(fragment.source as usize);
                let normal = (b - a).cross(c - a).normalize();
                let corners = micro.corners(fragment, &cage.rest_map(tet));
                assert!(corners.iter().all(|corner| (corner - a).dot(normal).abs() < 1e-5), "{name}");
            }
        }
    }
}

#[test]
fn a_skin_and_a_morph_target_keep_their_values() {
    let (asset, cage) = open("skinned", 1);
    let mesh = asset.deforming.as_ref().unwrap();
    assert_eq!(mesh.positions, TRIANGLE);
    assert_eq!(mesh.normals, [Vec3::Z, Vec3::Y, Vec3::X]);
    let weights: Vec<_> = mesh.binding.terms(1).map(|term| (term.joint, term.weight)).collect();
    assert_eq!(weights, [(0, 0.75), (1, 0.25)]);

    let morph = mesh.binding.terms(2).last().unwrap();
    assert_eq!((morph.offset, morph.normal_offset), (vec3(0.125, 0.25, 0.5), vec3(0.0, 0.5, 0.25)));
    assert_eq!(asset.rig.joints[morph.joint as usize].morph, Some(0));
    assert_eq!(asset.rig.morphs, [0.25]);

    let joint = asset.rig.joints[1];
    let node = asset.rig.nodes[joint.node as usize];
    assert_eq!(joint.inverse_bind, glam::DAffine3::from_translation(DVec3::NEG_Y));
    assert_eq!((node.parent, node.translation), (Some(asset.rig.joints[0].node), DVec3::Y));

    // These are what the first release reported as it cooked the file.
    let error = cage.error.unwrap();
    assert_eq!([error.rms, error.max, error.inverted], [0.0008010661517095419, 0.0036266933132448804, 0.0]);
}

#[test]
fn clips_keep_every_property_and_interpolation() {
    let (asset, _) = open("skinned", 1);
    let [bend, bulge] = &asset.rig.clips[..] else { panic!("there should be two clips") };
    assert_eq!((&*bend.name, bend.duration), ("bend", 0.125));
    assert_eq!((&*bulge.name, bulge.duration), ("bulge", 0.0625));

    let channels = bend.channels.iter().chain(&bulge.channels);
    let kinds: Vec<_> = channels.map(|channel| (channel.property, channel.interpolation)).collect();
    let expected = [
        (Property::Translation, Interpolation::Step),
        (Property::Rotation, Interpolation::Linear),
        (Property::Scale, Interpolation::CubicSpline),
        (Property::Morph(0), Interpolation::Linear),
    ];
    assert_eq!(kinds, expected);

    let rotation = &bend.channels[1];
    assert_eq!(rotation.node, asset.rig.joints[1].node);
    assert_eq!(rotation.times, [0.0, 0.125]);
    assert_eq!(rotation.values, [Vec4::W, vec4(0.0, 0.0, 0.6, 0.8)]);
    assert_eq!(bend.channels[2].values[3].truncate(), vec3(0.0, 3.0, 0.0));
}

#[test]
fn a_strain_limited_cage_keeps_48_keys_a_second() {
    let (asset, cage) = open("strained", 1);
    assert_eq!(spans(&cage.binding), [[0, 7, 6], [7, 4, 3]]);

    // At the start of a clip no tet is strained, so the keys are where the joints would put the cage.
    let (_, skinned) = open("skinned", 1);
    let rig_pose = asset.rig.rig_pose(Some(1), 0.0);
    assert!(distance(&cage.posed(&rig_pose), &skinned.posed(&rig_pose)) < 1e-6);
}

#[test]
fn a_vertex_cache_keeps_its_keys_and_their_normals() {
    let (asset, cage) = open("keyed", 1);
    let binding = &asset.deforming.as_ref().unwrap().binding;
    assert_eq!(asset.rig.clips[0].duration, 0.5);
    assert_eq!(binding.key(0), TRIANGLE);
    assert_eq!(binding.key(1), [TRIANGLE[0], TRIANGLE[1], vec3(0.0, 1.0, 0.75)]);
    assert_eq!(binding.key_normals, [[Vec3::Z; 3], [Vec3::Y; 3]].concat());
    assert_eq!(spans(binding), [[0, 2, 2]]);
    assert_eq!(spans(&cage.binding), [[0, 2, 2]]);
}

#[test]
fn a_simulated_cage_keeps_its_frames() {
    let (asset, cage) = open("simulated", 1);
    assert!(asset.is_simulated() && cage.error.is_none());
    for (time, height) in [(0.0, 0.0), (0.25, 1.0)] {
        let lifted: Vec<DVec3> = cage.vertices.iter().map(|rest| rest + DVec3::Y * height).collect();
        assert!(distance(&cage.posed(&asset.rig.rig_pose(Some(0), time)), &lifted) < 1e-6);
    }
}

#[test]
fn parts_keep_their_attributes_and_transforms() {
    let (asset, _) = open("still", 1);
    assert_eq!(Vec::from_iter(asset.parts.iter().map(|part| part.mesh)), [0, 1, 1]);
    let mesh = &asset.meshes[0];
    assert_eq!(mesh.positions, TRIANGLE);
    assert_eq!(mesh.normals, [Vec3::Z; 3]);
    assert_eq!(mesh.tangents, [[1.0, 0.0, 0.0, -1.0]; 3]);
    assert_eq!(mesh.uvs, [vec2(0.0, 0.25), vec2(1.0, 0.25), vec2(0.5, 1.0)]);
    assert_eq!(mesh.colors, [[65_535, 0, 13_107, 26_214]; 3]);
    assert_eq!(mesh.triangles, [[0, 1, 2]]);
    assert_eq!(asset.meshes[1].materials, [1]);

    let node_of = |part: usize| asset.rig.nodes[asset.parts[part].node as usize];
    assert_eq!((node_of(0).translation, node_of(0).scale), (dvec3(0.5, 0.25, 0.125), dvec3(1.0, 2.0, 3.0)));
    assert!(node_of(0).rotation.abs_diff_eq(DQuat::from_xyzw(0.0, 0.6, 0.0, 0.8), 1e-6));
    let shear = node_of(1).matrix.unwrap();
    assert_eq!((shear.matrix3.y_axis, shear.translation), (dvec3(0.5, 1.0, 0.0), dvec3(0.25, 0.5, 0.75)));
}

#[test]
fn materials_keep_every_factor_map_and_alpha_mode() {
    let plain = Texture { image: 1, nearest: true, ..Texture::default() };
    let base_color = Texture {
        image: 0,
        wrap: [Wrap::Clamp, Wrap::Mirror],
        nearest: false,
        transform: Affine2::from_cols(vec2(2.0, 0.0), vec2(0.0, 3.0), vec2(0.25, 0.5)),
        strength: 1.0,
    };
    let layered = Material {
        base_color: vec4(0.1, 0.2, 0.3, 0.4),
        metallic: 0.5,
        specular: 0.7,
        specular_color: vec3(0.11, 0.12, 0.13),
        ior: 1.33,
        transmission: 0.8,
        solid: true,
        attenuation_color: vec3(0.21, 0.22, 0.23),
        attenuation_distance: Some(4.0),
        translucency: 0.9,
        translucency_color: vec3(0.31, 0.32, 0.33),
        sheen_color: vec3(0.41, 0.42, 0.43),
        sheen_roughness: 0.15,
        clearcoat: 0.25,
        clearcoat_roughness: 0.35,
        emission: vec3(0.51, 0.52, 0.53),
        alpha: Alpha::Mask { cutoff: 0.125 },
        textures: vec![
            (Map::BaseColor, base_color),
            (Map::MetallicRoughness, plain),
            (Map::Emission, plain),
            (Map::Normal, Texture { strength: 0.75, ..plain }),
            (Map::Specular, plain),
            (Map::SpecularColor, plain),
            (Map::Transmission, plain),
            (Map::Translucency, plain),
            (Map::TranslucencyColor, plain),
            (Map::SheenColor, plain),
            (Map::SheenRoughness, plain),
            (Map::Clearcoat, plain),
            (Map::ClearcoatRoughness, plain),
            (Map::ClearcoatNormal, plain),
        ],
        ..Material::dielectric("layered", Vec3::ONE, 0.6)
    };
    let default = Material { metallic: 1.0, ..Material::dielectric("default", Vec3::ONE, 1.0) };
    let veil = Material {
        name: "veil".into(),
        translucency_color: vec3(0.61, 0.62, 0.63),
        tints_translucency: true,
        alpha: Alpha::Blend,
        ..default.clone()
    };
    let (asset, _) = open("still", 1);
    assert_eq!(asset.materials, [layered, veil, default]);
}

#[test]
fn images_keep_their_names_and_pixels() {
    let (asset, _) = open("still", 1);
    let images: Vec<_> =
        asset.images.iter().map(|image| (&*image.name, image.decode().unwrap().into_raw())).collect();
    assert_eq!(images, [("orange", vec![255, 128, 0, 255]), ("blue", vec![128, 128, 255, 255])]);
}

#[test]
fn cameras_and_lights_keep_every_kind() {
    let (asset, _) = open("still", 1);
    let position = |node: u32| asset.rig.nodes[node as usize].translation;
    assert!(asset.cameras.iter().all(|camera| position(camera.node) == dvec3(1.0, 1.0, 6.0)));
    assert!(asset.lights.iter().all(|light| position(light.node) == dvec3(1.0, 1.0, 4.0)));

    let projections: Vec<_> = asset.cameras.iter().map(|camera| camera.projection).collect();
    assert!(matches!(
        projections[..],
        [
            Projection::Perspective { fov: 0.75, aspect: Some(1.5) },
            Projection::Orthographic { half_width: 3.0, half_height: 2.0 }
        ]
    ));
    let kinds: Vec<_> = asset.lights.iter().map(|light| light.emitter.kind).collect();
    assert!(matches!(
        kinds[..],
        [
            LightKind::Sun { radius: 0.01 },
            LightKind::Point,
            LightKind::Spot { inner: 0.25, outer: 0.5 },
            LightKind::Sphere { radius: 0.3 },
            LightKind::Rectangle { width: 0.35, height: 0.7 }
        ]
    ));
    let [sun, point] = [0, 1].map(|light| asset.lights[light].emitter);
    assert_eq!((sun.power, sun.range), (vec3(3.0, 1.5, 0.75), None));
    assert_eq!((point.power, point.range), (Vec3::ONE, Some(20.0)));
}

#[test]
fn splats_keep_their_windows_harmonics_and_frame() {
    let expected = Splats {
        windows: vec![Vec2::new(0.75, 1.5)],
        harmonics: (0..4).map(|term| (vec3(0.0, 1.0, 2.0) + 3.0 * term as f32) / 16.0).collect(),
        frame: Mat3::from_cols(Vec3::Y, Vec3::NEG_X, Vec3::Z),
    };
    let (asset, _) = open("splats", 1);
    assert_eq!(asset.splats(), Some(&expected));
}

#[test]
fn a_strand_is_read_and_written_as_it_was_stored() {
    let (asset, cage) = open("curves", 2);
    let mesh = asset.deformable();
    let [segment] = mesh.segments[..] else { panic!("{:?}", mesh.segments) };
    assert_eq!(segment.radii, [0.25, 0.1875, 0.125, 0.0625]);
    assert_eq!(segment.centre_line(&mesh.positions).at(0.5), dvec3(0.125, 1.5, 0.3125));
    let covered: f64 = cage.arcs.iter().map(|arc| arc.parameters()[1] - arc.parameters()[0]).sum();
    assert!(cage.arcs.len() > 1 && covered == 1.0, "{:?}", cage.arcs);

    let folder = tempfile::tempdir().unwrap();
    let rewritten = folder.path().join("rewritten.cage");
    file::write(&rewritten, &asset, &cage, &[]).unwrap();
    assert!(std::fs::read(&rewritten).unwrap() == sample_bytes("curves", 2));
}

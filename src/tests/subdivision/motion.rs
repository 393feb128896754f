//! A subdivided mesh moves as the limit surface of its moving control mesh does.

use super::{CATMULL_CLARK, CUBE, open, open_edges, stage_of_mesh, stray, subdivided, world_mesh};
use crate::asset::builtin::Builtin;
use crate::asset::{Asset, Joint, JointTerm, Mesh, Skinning};
use crate::context::Context;
use crate::device::Device;
use crate::scene::{Mode, Model};
use crate::subdivision::Request;
use crate::tests::fixtures::{difference, render_frame, shot};
use crate::warnings::Warnings;
use glam::Vec3;

fn creature() -> Asset {
    Builtin::named("creature").unwrap().generate(Some(600)).unwrap()
}

/// An asset at a level, and its warnings.
fn at_level(mut asset: Asset, level: u8) -> (Asset, String) {
    Request { level: Some(level), scheme: None, smooths_polygons: true }.apply(&mut asset);
    let context = Context::new(Warnings::new(|_| ()));
    let mut model = Model::new("it", asset, None);
    model.tessellate_if_fixed(&context).unwrap();
    model.asset.check().unwrap();
    (model.asset, context.warnings.all().iter().map(ToString::to_string).collect())
}

/// An asset that is subdivided and then posed, and the same in the other order.
fn in_both_orders(asset: &Asset, clip: Option<usize>, time: f64) -> [Mesh; 2] {
    let posed_first = Asset::of_mesh(asset.baked(clip, time), asset.materials.clone());
    [at_level(asset.clone(), 2).0.baked(clip, time), at_level(posed_first, 2).0.baked(None, 0.0)]
}

fn worst_distance([found, expected]: &[Mesh; 2]) -> f32 {
    assert_eq!(found.triangles, expected.triangles);
    found.positions.iter().zip(&expected.positions).map(|(a, &b)| a.distance(b)).fold(0.0, f32::max)
}

#[test]
fn a_linear_skin_is_exact() {
    for time in [0.1, 0.4] {
        let meshes = in_both_orders(&creature(), Some(0), time);
        assert!(worst_distance(&meshes) < 1e-6, "{}", worst_distance(&meshes));
        assert_eq!(meshes[0].triangles.len(), 16 * creature().triangles());
    }
}

#[test]
fn a_morph_target_is_exact_and_turns_the_normals() {
    // The target shears the body, and rests at its full weight.
    let mut asset = creature();
    let joint_count = asset.rig.joints.len() as u32;
    asset
        .rig
        .joints
        .extend(asset.rig.joints.clone().into_iter().map(|joint| Joint { morph: Some(0), ..joint }));
    asset.rig.morphs = vec![1.0];
    let mesh = asset.deforming.as_mut().unwrap();
    let own = std::mem::take(&mut mesh.binding);
    for (vertex, position) in mesh.positions.iter().enumerate() {
        let of_target = |term: JointTerm| JointTerm {
            offset: Vec3::X * position.y * term.weight,
            ..JointTerm::plain(term.joint + joint_count, 0.0)
        };
        mesh.binding.push(own.terms(vertex).chain(own.terms(vertex).map(of_target)));
    }
    assert!(worst_distance(&in_both_orders(&asset, Some(0), 0.3)) < 2e-6);

    let [found, expected] = in_both_orders(&asset, None, 0.0);
    let angles = found.normals.iter().zip(&expected.normals).map(|(a, &b)| a.angle_between(b).to_degrees());
    let mean = angles.sum::<f32>() / found.normals.len() as f32;
    assert!(mean < 3.0, "{mean}");
}

#[test]
fn dual_quaternions_stray_by_about_what_their_warning_says() {
    let mut asset = creature();
    asset.set_skinning(Skinning::DualQuaternion).unwrap();
    let (_, warning) = at_level(asset.clone(), 2);
    let stated: f32 = warning.split("by about ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    let diagonal = asset.extent(None, 0.0).size().length() as f32;
    let found = worst_distance(&in_both_orders(&asset, Some(0), 0.2)) / diagonal;
    assert!(found < 2.0 * stated && stated < 0.002, "{found} {warning}");
}

#[test]
fn keys_are_subdivided_one_by_one() {
    let (faces, points) = CUBE.split_once("point3f[] points = ").unwrap();
    let pulled = points.replace("(1, 1, 1)", "(3, 2, 1)");
    let attributes = format!(
        "{faces}{CATMULL_CLARK}point3f[] points.timeSamples = {{ 1: {}, 2: {} }}",
        points.trim(),
        pulled.trim()
    );
    let stage = stage_of_mesh(&attributes)
        .replace("metersPerUnit", "startTimeCode = 1\nendTimeCode = 2\nmetersPerUnit");
    let found = world_mesh(&open(&[("a.usda", stage.as_bytes())], Some(2)).0, 2);
    let expected = subdivided(&format!("{faces}{CATMULL_CLARK}point3f[] points = {pulled}"), 2);
    assert!(
        stray(&found.positions, &expected.positions) < 1e-6
            && stray(&found.normals, &expected.normals) < 1e-5
    );
    assert_eq!((found.triangles.len(), open_edges(&found)), (192, 0));
}

#[test]
fn curves_and_names_outlast_subdivision() {
    let mut asset = creature();
    crate::asset::builtin::add_coat(&mut asset, 50).unwrap();
    let count = asset.triangles();
    asset.deforming.as_mut().unwrap().named_triangles = vec![("hind".into(), 10..count)];
    let (fine, _) = at_level(asset.clone(), 1);
    assert_eq!(fine.deforming.as_ref().unwrap().named_triangles, [("hind".into(), 40..4 * count)]);

    let [before, after] = [asset, fine].map(|asset| asset.baked(Some(0), 0.3));
    let lines = |mesh: &Mesh| {
        Vec::from_iter(mesh.segments.iter().map(|segment| segment.centre_line(&mesh.positions).0))
    };
    assert!(!before.segments.is_empty() && lines(&before) == lines(&after));
}

fn a_device_poses_the_limit_surface_exactly_and_in_a_cage(device: &Device) {
    let picture = |asset: Asset, mode: Mode| {
        let text = "render = { size = [48, 32], spp = 4, bounces = 0 }
            camera = { position = [3, 0.8, 0], look_at = [0, 0.8, 0], fov = 35 }
            environment.color = [1, 1, 1]
            place = [{ asset = 'it' }]";
        render_frame(device, &shot(text, &[("it", asset)]), mode, 5)
    };
    let still = |asset: &Asset| Asset::of_mesh(asset.baked(Some(0), 4.0 / 24.0), asset.materials.clone());
    let expected = picture(at_level(still(&creature()), 1).0, Mode::Exact);
    let of_control = difference(&picture(creature(), Mode::Exact), &expected);
    for (mode, share) in [(Mode::Exact, 0.01), (Mode::Fast, 0.4)] {
        let found = difference(&picture(at_level(creature(), 1).0, mode), &expected);
        assert!(found < share * of_control, "{mode:?}: {found} of {of_control}");
    }
}

on_each_device!(a_device_poses_the_limit_surface_exactly_and_in_a_cage);

//! Strands in cages: they are whole, they keep their motion, and validation notices when they do not.

use super::{shot_of_stage, usd_points};
use crate::context::Context;
use crate::cook::{self, Cage};
use crate::device::Device;
use crate::layout::NONE;
use crate::prepare::warn_of_curves;
use crate::random::Random;
use crate::scene::{Mode, Scene, Size};
use crate::tests::fixtures::{
    CAGED_MODES, Loaded, compile, difference, random_point, ray_query, render, shot, uncooked,
};
use crate::tests::seams::assert_sound;
use crate::validate::{CagedShape, FaultKind, Findings, PixelErrors, RayPlan, give_motion};
use glam::{DVec3, Quat, Vec3, vec3};
use std::sync::Arc;

on_each_device!(
    strands_have_no_gap_and_count_once_in_a_running_coat,
    strands_stay_whole_in_bends_twists_and_crushes,
    an_animated_groom_is_hit_where_it_truly_is,
    validation_finds_gaps_by_the_arcs_and_by_rays_alone,
);

fn coated_deer() -> Scene {
    let text = "
        render = { size = [24, 24], spp = 4, frames = '1-12' }
        camera = { position = [3, 1, 0], look_at = [0, 1, 0] }
        environment.color = [1, 1, 1]
        assets.deer = { builtin = 'creature', triangles = 1200, strands = 1200, tets = 300 }
        place = [{ asset = 'deer', clip = 'Trot', scale = 1.3 }]";
    shot(text, &[])
}

fn validate(device: &Device, shot: &Scene, mode: Mode) -> Findings {
    let compiled = compile(shot, mode);
    let mut total = Findings::default();
    let plan = RayPlan { frames: shot.frames.spread(6).collect(), rays: 24_000, aimed: 0.75, seed: 0 };
    for shape in CagedShape::all(&compiled) {
        total.add(&shape.validate(device, &plan, &|_| ()).unwrap().findings);
    }
    assert!(total.strand_rays > 3000, "{total:?}");
    total
}

fn strands_have_no_gap_and_count_once_in_a_running_coat(device: &Device) {
    let shot = coated_deer();
    for mode in CAGED_MODES {
        assert_sound(&validate(device, &shot, mode));
    }
}

const LOCKS: usize = 12;
const LOCK_POINTS: usize = 14;

/// Long curls that hang from a ring, and swing and twist ever more towards their tips.
fn curls(frame: u8) -> Vec<Vec3> {
    let point = |lock: usize, index: usize| {
        let along = index as f32 / LOCK_POINTS as f32;
        let angle = lock as f32 / LOCKS as f32 * std::f32::consts::TAU;
        let curl = Quat::from_rotation_y(9.0 * along + angle) * Vec3::X * 0.06;
        let at_rest = Quat::from_rotation_y(angle) * vec3(0.25, -along, 0.0) + curl;
        let swing = along * f32::from(frame - 1);
        Quat::from_rotation_z(0.25 * swing) * Quat::from_rotation_y(0.3 * swing) * at_rest
    };
    (0..LOCKS).flat_map(|lock| (0..LOCK_POINTS).map(move |index| point(lock, index))).collect()
}

fn swinging_curls(properties: &str, keys: &str) -> Scene {
    let samples = Vec::from_iter((1..=4).map(|frame| format!("{frame}: {}", usd_points(&curls(frame)))));
    let prims = format!(
        "def BasisCurves \"curls\" {{
            uniform token basis = \"catmullRom\"
            int[] curveVertexCounts = {:?}
            point3f[] points.timeSamples = {{ {} }}
            {properties}
        }}",
        [LOCK_POINTS; LOCKS],
        samples.join(", ")
    );
    let text = "render.frames = '1-4'\ncamera = { position = [0, 0, 3], look_at = [0, 0, 0] }\nplace = [{ asset = 'it' }]";
    shot_of_stage(&prims, keys, text)
}

const THIN: &str = "float[] widths = [0.004] (interpolation = \"constant\")";

fn strands_stay_whole_in_bends_twists_and_crushes(device: &Device) {
    let ribbon = format!("{THIN}\nnormal3f[] normals = [(0, 0.6, 0.8)] (interpolation = \"constant\")");
    for properties in [THIN, &ribbon] {
        let prims = super::usd_curves(
            &curls(1),
            LOCK_POINTS,
            &format!("uniform token basis = \"bspline\"\n{properties}"),
        );
        let text = "camera = { position = [0, 0, 3], look_at = [0, 0, 0] }\nplace = [{ asset = 'it' }]";
        let mut shot = super::uncooked_stage(&prims, ", grid = [7, 9, 6]", text);
        give_motion(&mut shot, false, &Context::default().cache).unwrap();
        for mode in CAGED_MODES {
            assert_sound(&validate(device, &shot, mode));
        }
    }
}

fn an_animated_groom_is_hit_where_it_truly_is(device: &Device) {
    // A Catmull-Rom curve passes through its inner points. The strands are a little thicker than the tolerance.
    let shot =
        swinging_curls("float[] widths = [0.0132] (interpolation = \"constant\")", ", tolerance = 0.005");
    let diagonal = shot.models[0].asset.deformable().extent().size().length();
    assert!(0.005 * diagonal < 0.0066 && shot.models[0].cage.as_ref().unwrap().error.unwrap().max <= 0.005);
    let mut random = Random::new(3, 0);
    for mode in CAGED_MODES {
        let mut loaded = Loaded::new(device, &shot, mode);
        for frame in 1..=4 {
            let camera = loaded.pose_frame(frame.into()).origin.as_vec3();
            let points = curls(frame);
            let inner = points.chunks(LOCK_POINTS).flat_map(|lock| &lock[1..LOCK_POINTS - 1]);
            let queries = Vec::from_iter(inner.map(|&point| {
                let direction = random_point(&mut random).normalize();
                ray_query(point - camera - 2.0 * direction, direction, 0)
            }));
            assert!(
                loaded.trace(&queries).iter().all(|hit| hit.copy != NONE && hit.t < 2.01),
                "frame {frame}"
            );
        }
    }
}

fn validation_finds_gaps_by_the_arcs_and_by_rays_alone(device: &Device) {
    let mut shot = swinging_curls(THIN, ", grid = [3, 4, 3]");
    assert_sound(&validate(device, &shot, Mode::Fast));

    // Each arc loses a quarter at each end. Rays are then aimed at the seams of the cage that was whole.
    let whole = compile(&shot, Mode::Fast);
    let cage: &mut Cage = Arc::make_mut(shot.models[0].cage.as_mut().unwrap());
    for arc in &mut cage.arcs {
        let quarter = (arc.range[1] - arc.range[0]) / 4;
        arc.range = [arc.range[0] + quarter, arc.range[1] - quarter];
    }
    let gapped = validate(device, &shot, Mode::Fast);
    assert!(gapped.faults.iter().any(|fault| fault.kind == FaultKind::BrokenStrand));

    let compiled = compile(&shot, Mode::Fast);
    let shape =
        CagedShape::all(&compiled).next().unwrap().with_strands_of(CagedShape::all(&whole).next().unwrap());
    let plan = RayPlan { frames: vec![2], rays: 4000, aimed: 0.75, seed: 0 };
    let found = shape.validate(device, &plan, &|_| ()).unwrap().findings;
    assert!(found.structure_faults == 0 && 2 * found.leaks > found.strand_rays, "{found:?}");
    let replayed = shape.replay(device, &found.faults).unwrap();
    assert!(
        !replayed.is_empty()
            && replayed.iter().all(|&(fault, happens)| fault.kind == FaultKind::StrandLeak && happens)
    );
}

#[test]
fn errors_in_pixels_are_measured_on_strands() {
    let worst_pixels = |keys: &str| {
        let mut shot = swinging_curls("float[] widths = [0.02] (interpolation = \"constant\")", keys);
        shot.settings.size = Size { width: 200, height: 200 };
        let measured = PixelErrors::measure(&mut compile(&shot, Mode::Fast), &Device::cpu(), &[4]).unwrap();
        assert!(measured.errors[0].samples > 300);
        measured.errors[0].max_pixels
    };
    assert!(worst_pixels(", grid = [1, 1, 1]") > 2.0);
    assert!(worst_pixels(", tolerance = 0.002") < 0.5);
}

#[test]
fn a_strand_is_bridged_over_the_tets_that_its_guide_has_missed() {
    // Guides are chords, so curls pass through corners of a fine grid that none of them touches.
    let shot = swinging_curls(THIN, ", grid = [20, 30, 20]");
    let model = &shot.models[0];
    let cage = model.cage.as_ref().unwrap();
    let mesh = model.asset.deformable();
    let overhang = |arc: &cook::CurveArc| {
        let [from, to] = arc.parameters();
        let middle: DVec3 =
            mesh.segments[arc.segment as usize].centre_line(&mesh.positions).at(from.midpoint(to));
        let local = cage.rest_map(arc.tet as usize).inverse().transform_point3(middle);
        -cook::corner_weights(local.as_vec3()).into_iter().fold(f32::MAX, f32::min)
    };
    let worst = cage.arcs.iter().map(overhang).fold(0.0, f32::max);
    assert!(worst < 3.0, "an arc lies {worst} tets outside its own");
    assert!(cage.error.unwrap().max < 0.003, "{:?}", cage.error);
}

#[test]
fn a_coat_comes_back_from_a_cage_file_with_the_same_pixels() {
    let shot = coated_deer();
    let model = &shot.models[0];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("deer.cage");
    cook::file::write(&path, &model.asset, model.cage.as_ref().unwrap(), &[]).unwrap();
    let (asset, cage) = cook::file::read(&path, &Default::default()).unwrap();
    let mut stored = shot.clone();
    stored.models[0].asset = asset;
    stored.models[0].cage = Some(cage.into());
    let [before, after] = [&shot, &stored].map(|shot| render(&Device::cpu(), shot, Mode::Fast));
    assert_eq!(difference(&before, &after), 0.0);

    let mut broken = Cage::clone(model.cage.as_ref().unwrap());
    broken.arcs[0].tet = broken.tets.len() as u32;
    cook::file::write(&path, &model.asset, &broken, &[]).unwrap();
    let error = cook::file::read(&path, &Default::default()).unwrap_err().to_string();
    assert!(error.contains("its arcs do not match"), "{error}");
}

#[test]
fn joints_that_scale_a_coat_cost_a_warning() {
    let warnings_of = |scale: f64| {
        let text = "assets.deer = { builtin = 'creature', triangles = 1000, strands = 100 }
            place = [{ asset = 'deer', clip = 'Trot' }]";
        let mut shot = uncooked(text, &[]);
        let nodes = &mut shot.models[0].asset.rig.nodes;
        nodes.iter_mut().filter(|node| node.parent.is_none()).for_each(|node| node.scale *= scale);
        let context = Context::default();
        warn_of_curves(&shot, &context);
        context.warnings.omissions().len()
    };
    assert_eq!([1.0, 1.1, 2.0, 0.5].map(warnings_of), [0, 0, 1, 1]);
}

//! The triangles that a stage draws at several times, with their normals, colours, UVs and materials, against OpenUSD's.

use super::{Stages, assert_only_known, run_oracle};
use crate::asset::{Extent, Mesh, flip_v};
use crate::context::{Context, Warnings};
use crate::error::ensure;
use crate::import::read_stage;
use crate::import::stage::Stage;
use crate::loader::Loader;
use crate::scene::Scene;
use bytemuck::{Pod, Zeroable};
use glam::{DVec4, I64Vec3, Vec2, Vec3};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// Two positions are the same if they are this near, as a share of the stage's reach from the origin. Orientations in
/// halves are no more exact than that.
const POSITION_TOLERANCE: f64 = 5e-4;
/// How far apart the components of normals, colours and UVs may be.
const VALUE_TOLERANCE: f32 = 5e-3;
/// How much a material's area vector may differ, as a share of its area.
const VECTOR_TOLERANCE: f64 = 2e-3;
/// How much its area may. The triangles of a polygon that is not flat cover more than its outline does.
const AREA_TOLERANCE: f64 = 0.05;

/// A corner of a face. A value that is NaN matches any.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Corner {
    position: Vec3,
    normal: Vec3,
    color: Vec3,
    uv: Vec2,
    /// An index into the oracle's list.
    material: f32,
    /// It is 1 for a corner on the line between its neighbours, which no triangle need have.
    is_needless: f32,
}

impl Corner {
    fn matches(&self, other: &Self, distance: f32) -> bool {
        let [own, others] = [self, other].map(|corner| &bytemuck::cast_ref::<_, [f32; 13]>(corner)[3..12]);
        let differ = |(a, b): (&f32, &f32)| (a - b).abs() > VALUE_TOLERANCE * a.abs().max(1.0);
        self.position.distance(other.position) <= distance && !own.iter().zip(others).any(differ)
    }
}

/// What a stage draws at one time.
#[derive(Default)]
struct Drawing {
    corners: Vec<Corner>,
    /// For each material, the sum of its faces' area vectors, and then their whole area.
    areas: BTreeMap<String, DVec4>,
}

impl Drawing {
    fn of_stage(stage: &Stage, time: f64, materials: &[&str]) -> Self {
        let mut drawing = Self::default();
        for copy in &stage.copies {
            let Some(transform) = copy.transform.at(time) else { continue };
            let (_, asset) = &stage.models[copy.model];
            let mut mesh = Mesh::default();
            mesh.append(&asset.baked(copy.clip, time), transform);
            for (triangle, vertices) in mesh.triangles.iter().enumerate() {
                let [a, b, c] = mesh.corners(triangle);
                let area = (b - a).cross(c - a) / 2.0;
                if area.length() == 0.0 {
                    continue;
                }
                let name = &asset.materials[mesh.materials[triangle] as usize].name;
                *drawing.areas.entry(name.clone()).or_default() += area.extend(area.length());
                for (corner, vertex) in vertices.iter().map(|&vertex| vertex as usize).enumerate() {
                    drawing.corners.push(Corner {
                        is_needless: 0.0,
                        position: mesh.positions[vertex],
                        normal: mesh.normals.get(vertex).copied().unwrap_or_default(),
                        color: copy.base_color(asset, &mesh, triangle, corner, time).unwrap_or(Vec3::NAN),
                        uv: mesh.uvs.get(vertex).copied().map_or(Vec2::ZERO, flip_v),
                        material: materials
                            .iter()
                            .position(|other| other == name)
                            .map_or(-1.0, |index| index as f32),
                    });
                }
            }
        }
        drawing
    }

    /// Faces are compared by their corners and their areas, since a polygon can be cut into triangles in many ways.
    fn compare(&self, expected: &Self) -> Result<(), String> {
        let extent: Extent =
            expected.corners.iter().chain(&self.corners).map(|corner| corner.position.as_dvec3()).collect();
        let distance = (POSITION_TOLERANCE * extent.low.abs().max(extent.high.abs()).max_element()) as f32;
        check_matched(&expected.corners, &self.corners, distance)
            .map_err(|cause| format!("OpenUSD has {cause}"))?;
        check_matched(&self.corners, &expected.corners, distance)
            .map_err(|cause| format!("we have {cause}"))?;
        for (name, area) in &expected.areas {
            let found = self.areas.get(name).copied().unwrap_or_default();
            let is_near = found.truncate().abs_diff_eq(area.truncate(), VECTOR_TOLERANCE * area.w)
                && (found.w - area.w).abs() <= AREA_TOLERANCE * area.w;
            ensure!(is_near, "`{name}` covers {found} and not {area}");
        }
        Ok(())
    }
}

/// Fails on the first of `corners` that none of `others` matches.
fn check_matched(corners: &[Corner], others: &[Corner], distance: f32) -> Result<(), String> {
    let cell_of = |position: Vec3| (position / (2.0 * distance)).floor().as_i64vec3();
    let mut cells: FxHashMap<I64Vec3, Vec<&Corner>> = FxHashMap::default();
    others.iter().for_each(|other| cells.entry(cell_of(other.position)).or_default().push(other));
    for corner in corners.iter().filter(|corner| corner.is_needless == 0.0) {
        let low = cell_of(corner.position - distance);
        let around = (0..8).map(|bits| low + I64Vec3::new(bits & 1, bits >> 1 & 1, bits >> 2));
        let mut near = around.filter_map(|cell| cells.get(&cell)).flatten();
        let first = near.clone().next();
        ensure!(
            near.any(|other| other.matches(corner, distance)),
            "{corner:?}, where the other has {first:?}"
        );
    }
    Ok(())
}

/// What came of each stage that does not draw what OpenUSD does.
#[derive(Default)]
struct Outcomes {
    refused: Vec<(String, String)>,
    /// Each difference ends with the stage's warnings.
    different: Vec<(String, String)>,
    corners: usize,
}

/// A stage, and its warnings. If it shows anything at first, it must open as a shot too.
fn open(stages: &Stages, name: &str) -> Result<(Stage, String), String> {
    let warnings = Arc::new(Mutex::new(String::new()));
    let heard = warnings.clone();
    let context = Context::new(Warnings::new(move |message| heard.lock().unwrap().push_str(message)));
    let loader = Loader::new(context, Vec::new());
    let stage =
        read_stage(&stages.path(name), Default::default(), &loader).map_err(|error| error.to_string())?;
    let warnings = warnings.lock().unwrap().clone();
    if stage.copies.iter().any(|copy| copy.transform.at(0.0).is_some()) {
        Scene::read(&stages.path(name), None, &[], &loader).map_err(|error| error.to_string())?;
    }
    Ok((stage, warnings))
}

/// The times of up to four frames, which span a stage.
fn times_of(stage: &Stage) -> Vec<f64> {
    let mut frames = Vec::from_iter((0..4).map(|third| (stage.timeline.frames - 1) * third / 3));
    frames.dedup();
    frames.into_iter().map(|frame| frame as f64 / stage.timeline.fps).collect()
}

fn compare_all(stages: &Stages) -> Outcomes {
    let mut outcomes = Outcomes::default();
    let mut opened = Vec::new();
    let mut jobs = Vec::new();
    for name in &stages.names {
        match open(stages, name) {
            Ok((stage, warnings)) => {
                let times = times_of(&stage).into_iter().map(|time| time + stage.timeline.start_in_file());
                jobs.push((stages.path(name), Vec::from_iter(times)));
                opened.push((name, stage, warnings));
            }
            Err(error) => outcomes.refused.push((name.clone(), error)),
        }
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("jobs.json"), serde_json::to_vec(&jobs).unwrap()).unwrap();
    let output = run_oracle("usd_drawn.py", [folder.path()]);
    assert_eq!(output.lines().count(), opened.len());

    for (number, ((name, stage, warnings), line)) in opened.iter().zip(output.lines()).enumerate() {
        let frames: Vec<Vec<(String, DVec4)>> = serde_json::from_str(line).unwrap();
        for (index, (time, areas)) in times_of(stage).into_iter().zip(frames).enumerate() {
            let found =
                Drawing::of_stage(stage, time, &Vec::from_iter(areas.iter().map(|(name, _)| &**name)));
            let bytes = std::fs::read(folder.path().join(format!("{number}.{index}"))).unwrap();
            let expected =
                Drawing { corners: bytemuck::pod_collect_to_vec(&bytes), areas: areas.into_iter().collect() };
            outcomes.corners += expected.corners.len();
            if let Err(difference) = found.compare(&expected) {
                outcomes.different.push(((*name).clone(), format!("at {time} s, {difference}. {warnings}")));
                break;
            }
        }
    }
    outcomes
}

/// The public stages that are refused, and what the error says.
const REFUSED: [(&str, &str); 2] = [
    ("testUsdviewInfGeom/infGeom.usda", "vertex 2 is at [inf, inf, inf]"),
    ("test_2285.1/data/test.usda", "uses prototype 26791536, but there are 1"),
];

/// The public stages that are drawn otherwise, and the warning that says so.
const WARNED: [(&str, &str); 2] = [
    ("color_opacity_primvar.usda", "`primvars:displayColor` where it does not match its Cube"),
    ("wireframe_opacity.usda", "`primvars:displayColor` where it does not match its Cube"),
];

/// A stage whose corners all match, but whose quads twist so far that their triangles cover more than their outlines do.
/// The figure is the area of those triangles on OpenUSD's points.
const TWISTED: [(&str, &str); 1] = [("testUsdImagingGLSkelSkinning/test_dqs.usda", ", 31.6109")];

#[test]
#[ignore = "needs the shared assets and usd-core"]
fn public_stages_draw_what_openusd_does() {
    let outcomes = compare_all(&Stages::corpus());
    assert!(outcomes.corners > 1_000_000, "{}", outcomes.corners);
    assert_only_known(
        &[outcomes.refused, outcomes.different].concat(),
        &[&REFUSED[..], &WARNED, &TWISTED].concat(),
    );
}

#[test]
#[ignore = "needs usd-core"]
fn generated_stages_draw_what_openusd_does() {
    let outcomes = compare_all(&Stages::generated());
    assert!(outcomes.corners > 10_000, "{}", outcomes.corners);
    assert_only_known(&[outcomes.refused, outcomes.different].concat(), &[]);
}

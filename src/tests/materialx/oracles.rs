//! Each node against MaterialX's own shading language, and Blender's graphs against Cycles.

use super::LOOKS;
use crate::device::Device;
use crate::scene::{Mode, Scene};
use crate::tests::fixtures::{render, run_oracle};
use crate::tests::stage_looks::{assert_colors, card, colors, first_frame, open_stage};
use glam::Vec3;
use serde::Deserialize;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// The nodes that are left out with a warning, of those that the oracle tries.
const LEFT_OUT: [&str; 2] = ["flake2d", "flake3d"];

const COLUMNS: usize = 38;

/// What tests/oracles/materialx_nodes.py prints.
#[derive(Deserialize)]
struct Cases {
    side: usize,
    scale: f32,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    material: String,
    node: String,
    graph: String,
    /// A number is absent where the shading language leaves it undefined.
    pixels: Vec<[Option<f32>; 3]>,
}

impl Case {
    /// OpenGL filters textures with eight bits, and a hexagon's hash magnifies rounding.
    fn tolerance(&self) -> f32 {
        match self.node.as_str() {
            "hextiledimage" | "hextilednormalmap" => 0.03,
            "image" | "tiledimage" | "triplanarprojection" | "latlongimage" | "heighttonormal" | "bump" => {
                0.006
            }
            _ => 0.002,
        }
    }
}

/// The oracle's folder, with its answers in it. A machine that has no MaterialX names one that another has filled.
fn answers(scratch: &tempfile::TempDir) -> PathBuf {
    if let Some(folder) = std::env::var_os("TETRACE_MATERIALX_NODES") {
        return folder.into();
    }
    std::fs::write(scratch.path().join("nodes.json"), run_oracle("materialx_nodes.py", [scratch.path()]))
        .unwrap();
    scratch.path().into()
}

fn each_node_agrees_with_materialx(device: &Device) {
    let scratch = tempfile::tempdir().unwrap();
    let folder = answers(&scratch);
    let read = |name: &str| std::fs::read(folder.join(name)).unwrap();
    let Cases { side, scale, cases } = serde_json::from_slice(&read("nodes.json")).unwrap();
    assert!(cases.len() > 700);

    let uvs = "texCoord2f[] primvars:st = [(0, 0), (1, 0), (1, 1), (0, 1)] (interpolation = \"vertex\")";
    // The cards lie in rows, where f32 places each more finely than in one long row.
    let bound = |(index, case): (usize, &Case)| {
        let card = card(
            "Card",
            index % COLUMNS,
            &format!("{uvs}\nrel material:binding = </Looks/{}>", case.material),
        );
        let row = index / COLUMNS;
        format!(
            "def Xform \"Place{index}\" {{\ndouble3 xformOp:translate = (0, -{row}, 0)
            uniform token[] xformOpOrder = [\"xformOp:translate\"]\n{card}}}\n"
        )
    };
    let usd = LOOKS.to_owned() + &String::from_iter(cases.iter().enumerate().map(bound));
    assert!(cases.len() <= COLUMNS * COLUMNS);
    let width = side * COLUMNS;
    let middle = (COLUMNS as f32 - 1.0) / 2.0;
    let keys = format!(
        "render = {{ size = [{width}, {width}], spp = 1, bounces = 0, filter = 'box', filter_width = 0.0001 }}
        camera = {{ position = [{middle}, -{middle}, 5], look_at = [{middle}, -{middle}, 0], orthographic = {COLUMNS} }}"
    );
    let files = [("a.mtlx", &read("nodes.mtlx")[..]), ("noise.png", &read("noise.png"))];
    let (shot, warnings) = open_stage(&usd, &keys, &files).unwrap();
    let image = render(device, &shot, Mode::Fast);

    let is_named =
        |node: &&str| [format!("`ND_{node}_"), format!("`ND_{node}`")].iter().any(|id| warnings.contains(id));
    let left_out = BTreeSet::from_iter(cases.iter().map(|case| case.node.as_str()).filter(is_named));
    assert_eq!(left_out, BTreeSet::from(LEFT_OUT), "{warnings}");
    assert!(
        warnings.matches("left out: ").count() == warnings.matches("left out: the shader").count(),
        "{warnings}"
    );

    let mut faults = Vec::new();
    for (index, case) in cases.iter().enumerate().filter(|(_, case)| !left_out.contains(case.node.as_str())) {
        let is_wrong = |(pixel, expected): &(usize, &[Option<f32>; 3])| {
            let row = index / COLUMNS * side + pixel / side;
            let found = image.pixels[row * width + index % COLUMNS * side + pixel % side].truncate();
            let expected = Vec3::from_array(expected.map(|channel| channel.unwrap_or(f32::NAN).max(0.0)));
            let [found, expected] = [found, expected].map(|emitted| (emitted - 0.5) / scale);
            (found - expected).abs().cmpgt(case.tolerance() * expected.abs().max(Vec3::ONE)).any()
        };
        // A step in a pattern may fall between the two programs' points of a few pixels.
        let wrong = case.pixels.iter().enumerate().filter(is_wrong).count();
        if wrong > side / 4 {
            faults.push(format!("{} ({}): {wrong} pixels", case.graph, case.material));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
#[ignore = "needs Python's MaterialX and OpenGL"]
fn each_node_agrees_with_materialx_on_the_cpu() {
    each_node_agrees_with_materialx(&Device::cpu());
}

#[test]
#[ignore = "needs a GPU, and Python's MaterialX and OpenGL"]
fn gpu_each_node_agrees_with_materialx() {
    for choice in [crate::device::Choice::Cuda, crate::device::Choice::Optix] {
        each_node_agrees_with_materialx(&crate::tests::fixtures::open(choice));
    }
}

#[test]
#[ignore = "needs Blender's bpy"]
fn the_graphs_that_blender_exports_look_as_its_own_do_in_cycles() {
    let folder = tempfile::tempdir().unwrap();
    run_oracle("blender_materialx.py", [folder.path()]);
    let expected = std::fs::read(folder.path().join("expected.json")).unwrap();
    let expected: Vec<[f32; 3]> = serde_json::from_slice(&expected).unwrap();
    let keys = "render = { size = [40, 8], spp = 1, bounces = 0, filter = 'box', filter_width = 0.01 }
        camera = { position = [2, 0, 5], look_at = [2, 0, 0], orthographic = 1 }
        stage = { file = 'cards.usda', lights = false }";
    let path = folder.path().join("shot.toml");
    std::fs::write(&path, keys).unwrap();
    let shot = Scene::read(&path, None, &[], &Default::default()).unwrap();
    assert_colors(&colors(&first_frame(&shot)), &expected, 0.005);
}

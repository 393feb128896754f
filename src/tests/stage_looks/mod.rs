//! How a stage's surfaces look: primvars, shaders, bindings, mesh lights, and the textures that a shot assigns.
//!
//! Most tests put a row of cards side by side, and give each card one pixel.

mod bindings;
mod oracles;
mod overrides;
mod primvars;
mod surfaces;
mod textures;

use super::fixtures::{channel, folder, render_frame};
use crate::context::{Context, Warnings};
use crate::device::Device;
use crate::output::FrameImage;
use crate::scene::{Mode, Scene};
use glam::Vec3;
use std::sync::{Arc, Mutex};

/// A mesh that fills the pixel at `x`, and has `more` among its properties. It has no texture coordinates of its own.
pub fn card(name: &str, x: usize, more: &str) -> String {
    format!(
        r#"def Mesh "{name}" {{
            uniform token subdivisionScheme = "none"
            int[] faceVertexCounts = [4]
            int[] faceVertexIndices = [0, 1, 2, 3]
            point3f[] points = [(-0.5, -0.5, 0), (0.5, -0.5, 0), (0.5, 0.5, 0), (-0.5, 0.5, 0)]
            {}
            {more}
        }}
        "#,
        placed_at(x)
    )
}

fn placed_at(x: usize) -> String {
    format!("double3 xformOp:translate = ({x}, 0, 0)\nuniform token[] xformOpOrder = [\"xformOp:translate\"]")
}

/// A set of texture coordinates that is at `(u, v)` all over a card.
fn uvs_at(name: &str, u: f32, v: f32) -> String {
    let uv = format!("({u}, {v})");
    format!("texCoord2f[] primvars:{name} = [{uv}, {uv}, {uv}, {uv}] (interpolation = \"vertex\")\n")
}

pub fn shader(name: &str, id: &str, inputs: &str) -> String {
    format!("def Shader \"{name}\" {{\nuniform token info:id = \"{id}\"\n{inputs}\n}}\n")
}

/// A shader that is named after the primvar that it reads.
fn reader(primvar: &str, more: &str) -> String {
    shader(primvar, "UsdPrimvarReader_float3", &format!("string inputs:varname = \"{primvar}\"\n{more}"))
}

/// A material at the root. In `inputs` and `shaders`, `<~` starts a path within it.
fn material(name: &str, inputs: &str, shaders: &str) -> String {
    let surface = shader("Surface", "UsdPreviewSurface", inputs);
    let body = format!("token outputs:surface.connect = <~Surface.outputs:surface>\n{surface}{shaders}");
    format!("def Material \"{name}\" {{\n{}}}\n", body.replace("<~", &format!("</{name}/")))
}

/// The keys of a shot that looks at `count` cards, with only what they emit and the albedo pass to see them by.
pub fn row_view(count: usize, samples: u32) -> String {
    let middle = (count as f32 - 1.0) / 2.0;
    format!(
        "render = {{ size = [{count}, 1], spp = {samples}, bounces = 0, filter = 'box', filter_width = 0.01, transparent = true, aov = ['albedo', 'normal'] }}
        camera = {{ position = [{middle}, 0, 5], look_at = [{middle}, 0, 0], orthographic = 1 }}
        environment.color = [0, 0, 0]
        "
    )
}

/// A shot of these files, whose first is the shot's own, and all the warnings of reading it.
pub fn open_files(files: &[(&str, &[u8])]) -> Result<(Scene, String), String> {
    open_with_warnings(files).map(|(shot, warnings)| (shot, warnings.concat()))
}

/// The same, with each warning apart.
pub fn open_with_warnings(files: &[(&str, &[u8])]) -> Result<(Scene, Vec<String>), String> {
    let warnings = Arc::new(Mutex::new(Vec::new()));
    let heard = warnings.clone();
    let context = Context::new(Warnings::new(move |message| heard.lock().unwrap().push(message.to_owned())));
    let folder = folder(files);
    let loader = crate::loader::Loader::new(context, Vec::new());
    let shot = Scene::read(&folder.path().join(files[0].0), None, &[], &loader)
        .map_err(|error| error.to_string())?;
    Ok((shot, warnings.lock().unwrap().clone()))
}

pub fn open_stage(usd: &str, keys: &str, more: &[(&str, &[u8])]) -> Result<(Scene, String), String> {
    let shot = format!("stage.file = 'a.usda'\n{keys}");
    let usd = format!("#usda 1.0\n{usd}");
    open_files(&[&[("shot.toml", shot.as_bytes()), ("a.usda", usd.as_bytes())], more].concat())
}

/// A stage of `count` cards that opens with no warning.
fn row(usd: &str, count: usize, more: &[(&str, &[u8])]) -> Scene {
    let (shot, warnings) = open_stage(usd, &row_view(count, 1), more).unwrap();
    assert_eq!(warnings, "");
    shot
}

pub fn first_frame(shot: &Scene) -> FrameImage {
    render_frame(&Device::cpu(), shot, Mode::Fast, shot.first_frame)
}

/// Each pixel's colour.
pub fn colors(image: &FrameImage) -> Vec<Vec3> {
    image.pixels.iter().map(|pixel| pixel.truncate()).collect()
}

/// Each pixel of the pass `albedo` or `N`.
pub fn pass(image: &FrameImage, name: &str) -> Vec<Vec3> {
    let parts = if name == "N" { ["X", "Y", "Z"] } else { ["R", "G", "B"] };
    let channels = parts.map(|part| channel(image, &format!("{name}.{part}")));
    (0..image.pixels.len()).map(|pixel| Vec3::from_array(channels.map(|channel| channel[pixel]))).collect()
}

#[track_caller]
pub fn assert_colors(found: &[Vec3], expected: &[[f32; 3]], tolerance: f32) {
    let is_near = |(found, expected): (&Vec3, &[f32; 3])| found.abs_diff_eq((*expected).into(), tolerance);
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_near),
        "{found:?} is not {expected:?}"
    );
}

/// The inverse of sRGB's transfer function, for a byte above 10.
fn linear(byte: u8) -> f32 {
    ((f32::from(byte) / 255.0 + 0.055) / 1.055).powf(2.4)
}

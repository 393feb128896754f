//! How layers are parsed and composed, and what values come of them. The expected values are OpenUSD's.

mod alembic;
mod arcs;
mod files;
mod values;
mod variants;

use super::fixtures::{folder, shot_of_files, world_points};
use crate::import::open_usd;
use crate::import::usd_core::{Attribute, Stage};
use crate::scene::Scene;
use glam::Vec3;
use tempfile::TempDir;

/// A mesh of one triangle, which has a corner at its origin.
const TRIANGLE: &str = r#"def Mesh "Triangle" {
    int[] faceVertexCounts = [3]
    int[] faceVertexIndices = [0, 1, 2]
    point3f[] points = [(0, 0, 0), (0.5, 0, 0), (0, 0.5, 0)]
}
"#;

/// The properties that move a prim along X.
fn moved(x: i32) -> String {
    format!("double xformOp:translateX = {x}\nuniform token[] xformOpOrder = [\"xformOp:translateX\"]\n")
}

/// A stage, with the folder that its files are read from as they are needed.
struct Opened {
    stage: Stage,
    _folder: TempDir,
}

impl Opened {
    /// The first file is the root layer.
    fn files(files: &[(&str, &[u8])]) -> Result<Self, String> {
        let folder = folder(files);
        Ok(Self {
            stage: open_usd(&folder.path().join(files[0].0), &[], &Default::default())?,
            _folder: folder,
        })
    }

    /// Each text is a layer without its first line.
    fn layers(layers: &[(&str, &str)]) -> Self {
        with_headers(layers, Self::files).unwrap()
    }

    /// The numbers of the attribute at a path. There are none if it has no value.
    fn numbers(&self, path: &str, code: f64) -> Vec<f64> {
        let (prim, name) = path.split_once('.').unwrap();
        let attribute = Attribute::new(&self.stage, self.stage.prim_at(&prim.into()).unwrap(), name).unwrap();
        attribute.value(code).unwrap().map_or(Vec::new(), |value| value.numbers().unwrap())
    }

    /// A scalar at several time codes. Those at which it has no value are left out.
    fn over_time(&self, path: &str, codes: &[f64]) -> Vec<f64> {
        codes.iter().flat_map(|&code| self.numbers(path, code)).collect()
    }

    /// What it has left out so far.
    fn left_out(&self) -> String {
        self.stage.check().unwrap();
        let warnings = crate::warnings::Warnings::new(|_| ());
        self.stage.take_ignored().report(None, &warnings);
        Vec::from_iter(warnings.all().into_iter().map(|warning| warning.message)).join("; ")
    }
}

/// Hands on files, of which the .usda ones get their first line.
fn with_headers<T>(layers: &[(&str, &str)], read: impl FnOnce(&[(&str, &[u8])]) -> T) -> T {
    let whole = |&(name, text): &(&str, &str)| {
        if name.ends_with(".usda") { format!("#usda 1.0\n{text}") } else { text.into() }
    };
    let texts = Vec::from_iter(layers.iter().map(whole));
    read(&Vec::from_iter(layers.iter().zip(&texts).map(|((name, _), text)| (*name, text.as_bytes()))))
}

/// A shot of the stage in the first of some layers.
fn shot_of_layers(layers: &[(&str, &str)], keys: &str) -> Result<Scene, String> {
    let shot = format!("stage.file = '{}'\n{keys}", layers[0].0);
    with_headers(&[&[("shot.toml", &*shot)], layers].concat(), shot_of_files)
}

/// The X of each `TRIANGLE` that a shot shows, in rising order.
fn triangle_places(shot: &Scene) -> Vec<i32> {
    let is_origin = |point: &Vec3| point.abs_diff_eq(Vec3::X * point.x.round(), 1e-4);
    let mut places = Vec::from_iter(
        world_points(shot, shot.first_frame)
            .into_iter()
            .filter(is_origin)
            .map(|point| point.x.round() as i32),
    );
    places.sort_unstable();
    places
}

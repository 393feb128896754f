//! A stage's lights and domes. Each test measures the light at the origin, on a card that faces +Z.

mod controls;
mod domes;
mod edits;
mod shapes;
mod shaping;

use super::fixtures::{cook, folder, matte, mean, render_frame, square};
use crate::asset::{Asset, Material};
use crate::context::{Context, Warnings};
use crate::device::Device;
use crate::layout::{STRATEGY_BSDF, STRATEGY_LIGHTS, STRATEGY_MIS};
use crate::loader::Loader;
use crate::scene::{KeyOverride, Mode, Model, Scene};
use glam::{DAffine3, DMat4, DVec3, Vec3};
use std::f32::consts::PI;
use std::sync::{Arc, Mutex};

const SHOT: &str = "
    stage.file = 'a.usda'
    render = { size = [4, 4], spp = 256, bounces = 1 }
    camera = { position = [0, 0, 0.01], look_at = [0, 0, 0], orthographic = 1e-4 }
    assets.card = { builtin = 'ground', triangles = 2 }
    place = [{ asset = 'card' }]";

/// A stage of lights, and all else that a test gives its shot.
#[derive(Clone)]
struct Rig {
    usd: String,
    files: Vec<(&'static str, Vec<u8>)>,
    overrides: Vec<KeyOverride>,
    card: Asset,
}

impl Rig {
    fn new(usd: impl Into<String>) -> Self {
        Self { usd: usd.into(), files: vec![], overrides: vec![], card: square(matte(1.0)) }
    }

    fn file(mut self, name: &'static str, bytes: impl Into<Vec<u8>>) -> Self {
        self.files.push((name, bytes.into()));
        self
    }

    /// Adds what `--set` would.
    fn set(mut self, text: &str) -> Self {
        self.overrides.push(text.parse().unwrap());
        self
    }

    fn material(self, material: Material) -> Self {
        Self { card: square(material), ..self }
    }

    /// The shot and its warnings.
    fn read(&self) -> Result<(Scene, String), String> {
        let usd = format!("#usda 1.0\n{}", self.usd);
        let mut files = vec![("shot.toml", SHOT.as_bytes()), ("a.usda", usd.as_bytes())];
        files.extend(self.files.iter().map(|(name, bytes)| (*name, &bytes[..])));
        let folder = folder(&files);

        let heard = Arc::new(Mutex::new(String::new()));
        let log = heard.clone();
        let context = Context::new(Warnings::new(move |warning| log.lock().unwrap().push_str(warning)));
        let mut shot = Scene::read(
            &folder.path().join("shot.toml"),
            None,
            &self.overrides,
            &Loader::new(context, vec![]),
        )
        .map_err(|error| error.to_string())?;
        *shot.models.last_mut().unwrap() = Model::new("card", self.card.clone(), None);
        cook(&mut shot);
        let warnings = heard.lock().unwrap().clone();
        Ok((shot, warnings))
    }

    fn shot(&self) -> Scene {
        self.read().unwrap().0
    }

    fn warnings(&self) -> String {
        self.read().unwrap().1
    }

    fn error(&self) -> String {
        self.read().err().expect("it was read")
    }

    /// The irradiance in a frame, on the CPU.
    fn irradiance(&self, frame: i32) -> Vec3 {
        irradiance(&Device::cpu(), &self.shot(), frame)
    }

    /// Checks the irradiance that light samples find, that scattered rays find, and that both find together.
    #[track_caller]
    fn assert_each_strategy_finds(&self, device: &Device, expected: Vec3) {
        let mut shot = self.shot();
        shot.settings.samples = 2048;
        for strategy in [STRATEGY_MIS, STRATEGY_LIGHTS, STRATEGY_BSDF] {
            shot.settings.strategy = strategy;
            let found = irradiance(device, &shot, 1);
            assert!(is_close(found, expected), "strategy {strategy}: {found}, not {expected}\n{}", self.usd);
        }
    }
}

/// The irradiance that would make a white, matte card as bright as the picture is.
fn irradiance(device: &Device, shot: &Scene, frame: i32) -> Vec3 {
    PI * mean(&render_frame(device, shot, Mode::Fast, frame)).truncate()
}

/// Whether each channel is within 1.5% of the brightest expected one.
fn is_close(found: Vec3, expected: Vec3) -> bool {
    found.abs_diff_eq(expected, 0.015 * expected.max_element())
}

#[track_caller]
fn assert_close(found: Vec3, expected: Vec3) {
    assert!(is_close(found, expected), "{found}, not {expected}");
}

/// A light named `/L`, with these attributes, which semicolons separate.
fn light(type_name: &str, attributes: &str, to_world: DAffine3) -> String {
    let rows = DMat4::from(to_world).to_cols_array_2d().map(|[x, y, z, w]| format!("({x}, {y}, {z}, {w})"));
    format!(
        "def {type_name} \"L\" {{
            {}
            matrix4d xformOp:transform = ({})
            uniform token[] xformOpOrder = [\"xformOp:transform\"]
        }}\n",
        attributes.replace("; ", "\n"),
        rows.join(", ")
    )
}

/// The transform of a light that faces the card from this far above it.
fn above(height: f64) -> DAffine3 {
    DAffine3::from_translation(DVec3::Z * height)
}

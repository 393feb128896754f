//! A live stage's view: its camera, its frame and its settings, which together make the shot that its parts are read in.

use super::layers;
use crate::error::{Error, Result};
use crate::import::stage::{Camera, LuxLight, Product, Stage, StageVolume, Timeline};
use crate::loader::Loader;
use crate::scene::{Scene, in_live_settings};
use toml::{Table, Value};

/// The tables of a shot that render settings may give.
const TABLES: [&str; 4] = ["render", "wind", "atmosphere", "environment"];
/// The keys of `[render]` that the other program decides.
const KEYS_OF_CALLER: [&str; 7] = ["size", "crop", "overscan", "pixel_aspect", "frames", "product", "aov"];

/// The moment that a live stage shows, in its time codes.
#[derive(Clone, Copy)]
pub struct Frame {
    pub current: f64,
    /// The stage's first, which is when winds start.
    pub first: f64,
}

pub struct View {
    frame: Frame,
    timeline: Timeline,
    cameras: Vec<Camera>,
    product: Product,
    /// The keys of the shot.
    keys: Table,
}

fn table(keys: impl IntoIterator<Item = (&'static str, Value)>) -> Table {
    keys.into_iter().map(|(key, value)| (key.into(), value)).collect()
}

impl View {
    pub fn new(stage: Stage, frame: Frame, layers: &[&str]) -> Result<Self> {
        let Stage { timeline, cameras, mut product, .. } = stage;
        if cameras.is_empty() {
            return Err(Error::Usage("a live stage's view needs a camera".into()));
        }
        let mut keys = std::mem::take(&mut product.keys).table();
        if let Some(unknown) = keys.keys().find(|key| !TABLES.contains(&key.as_str())) {
            return Err(in_live_settings(format!(
                "unknown key `{unknown}`; {}",
                crate::error::suggest(unknown, TABLES)
            )));
        }
        let Value::Table(render) = keys.entry("render").or_insert(Table::new().into()) else {
            return Err(in_live_settings("`render` is no key by itself".into()));
        };
        if let Some(key) = KEYS_OF_CALLER.iter().find(|&&key| render.contains_key(key)) {
            return Err(in_live_settings(format!("`render:{key}` is for the host to choose")));
        }
        let passes = layers.iter().filter_map(|layer| layers::pass_of(layer));
        render.insert("aov".into(), Vec::from_iter(passes.map(|pass| pass.info().name)).into());
        keys.insert("first_frame".into(), (frame.current.round() as i64).into());
        Ok(Self { frame, timeline, cameras, product, keys })
    }

    /// Whether both make the same environment of the same domes.
    pub fn has_environment_of(&self, other: &Self) -> bool {
        self.keys.get("environment") == other.keys.get("environment")
    }

    /// The scene of one part's models and copies.
    pub fn scene_of_geometry(&self, mut stage: Stage, loader: &Loader) -> Result<Scene> {
        stage.cameras = self.cameras.clone();
        let mut keys = table([("stage", table([("lights", true.into())]).into())]);
        keys.extend(self.keys.get("wind").map(|wind| ("wind".into(), wind.clone())));
        let mut scene = Scene::of_part(keys, stage, loader)?;
        scene.fingerprint_models();
        Ok(scene)
    }

    /// The scene of all but the models and the copies. Unless it `is_lit` by what is not given here, it may get daylight.
    pub fn scene(
        &self,
        lights: Vec<LuxLight>,
        volumes: Vec<StageVolume>,
        is_lit: bool,
        loader: &Loader,
    ) -> Result<Scene> {
        let stage = Stage {
            timeline: self.timeline,
            own_frames: 1,
            is_part: true,
            caches: Default::default(),
            sampled_spans: Default::default(),
            product: self.product.clone(),
            models: Vec::new(),
            copies: Vec::new(),
            cameras: self.cameras.clone(),
            lights,
            volumes,
        };
        let mut keys = self.keys.clone();
        keys.insert("stage".into(), table(is_lit.then_some(("lights", true.into()))).into());
        let mut scene = Scene::of_part(keys, stage, loader)?;
        scene.winds.head_start = (self.frame.current - self.frame.first) / scene.fps;
        Ok(scene)
    }
}

//! The benchmark's shots: a square field of one asset on the ground, under a sun and a sky.
//! The copies stand as densely at any count, and the camera looks down on them so that they fill the picture.

use crate::cook::Resolution;
use crate::error::{Error, Result};
use crate::scene::{Mode, Model, Scene, Settings};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Crop {
    Tree,
    Grass,
    Creature,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Motion {
    /// Ordinary instances, which do not move.
    Rigid,
    Exact,
    Fast,
    Strict,
}

impl Motion {
    pub fn mode(self) -> Mode {
        match self {
            Self::Rigid | Self::Fast => Mode::Fast,
            Self::Exact => Mode::Exact,
            Self::Strict => Mode::Strict,
        }
    }
}

/// One asset, generated and cooked once for all of its shots.
pub struct Field {
    crop: Crop,
    model: Model,
    settings: Settings,
    frames: i32,
}

impl Field {
    pub fn new(
        crop: Crop,
        triangles: Option<u64>,
        grid: Option<Resolution>,
        settings: Settings,
        frames: i32,
    ) -> Result<Self> {
        let name = format!("{crop:?}").to_lowercase();
        let mut model = Model::builtin(&name, triangles).map_err(Error::Usage)?;
        model.recipe.grid = grid.or(model.recipe.grid);
        _ = model.cook(&crate::context::Context::default().cache)?;
        Ok(Self { crop, model, settings, frames })
    }

    fn text(&self, copies: u32, moves: bool) -> String {
        let (size, name) = (self.model.range_of_motion(None).size(), &self.model.name);
        let side = 0.75 * size.x.max(size.z) * f64::from(copies).sqrt();
        let motion = match self.crop {
            _ if !moves => "",
            Crop::Tree => "wind = { strength = 0.1 }",
            Crop::Grass => "wind = { strength = 0.4, frequency = 0.9 }",
            Crop::Creature => "clip = ['Walk', 'Trot', 'Graze']",
        };
        let (eye, back, aim, ahead) = (size.y + 0.25 * side, 0.5 * side, 0.6 * size.y, 0.15 * side);
        format!(
            "render.frames = '1-{last}'
            camera = {{ position = [0, {eye}, {back}], look_at = [0, {aim}, {ahead}], fov = 35 }}
            environment.color = [0.5, 0.68, 1.0]
            light = [{{ type = 'sun', direction = [-0.85, -0.7, -0.35], intensity = 5 }}]
            assets.{name} = {{ builtin = '{name}', triangles = 100 }}
            assets.ground.builtin = 'ground'
            [[place]]
            asset = 'ground'
            [[scatter]]
            asset = '{name}'
            count = {copies}
            area = [{side}, {side}]
            scale = [0.85, 1.15]
            {motion}",
            last = self.frames + 1
        )
    }

    pub fn scene(&self, copies: u32, motion: Motion) -> Result<Scene> {
        let (moves, Model { name, asset, cage, .. }) = (motion != Motion::Rigid, &self.model);
        let mut scene = Scene {
            settings: self.settings,
            ..Scene::parse(&self.text(copies, moves), &Default::default())?
        };
        let model = scene.models.iter_mut().find(|model| model.name == *name).expect("the text names it");
        if moves {
            *model = Model::new(name, asset.clone(), cage.clone());
        } else {
            *model = Model::new(name, asset.at_rest(), None);
            scene.copies.iter_mut().for_each(|copy| copy.clip = None);
        }
        crate::prepare::prepare(&mut scene, motion.mode())?;
        Ok(scene)
    }
}

//! Renders a small shot whose pixels are known, to show that a device works.

use crate::compile::CompiledScene;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::loader::Loader;
use crate::prepare::TraceOptions;
use crate::renderer::Renderer;
use crate::scene::Scene;

/// A convex, matte, caged ball under an even sky shows its own albedo.
const TEST_SHOT: &str = "
    render = { size = [15, 15], spp = 16 }
    camera = { position = [0, 0, 9], look_at = [0, 0, 0], fov = 30 }
    environment.color = [1, 1, 1]
    assets.ball = { builtin = 'sphere', triangles = 5000, materials.'*' = { base_color = [0.5, 0.5, 0.5], specular = 0 } }
    place = [{ asset = 'ball', wind = { strength = 0.05 } }]";
/// How far the sky may be from one, and the ball, which is noisy, from a half.
const SKY_TOLERANCE: f32 = 0.001;
const BALL_TOLERANCE: f32 = 0.04;

/// The test shot, cooked once for all devices.
pub struct SelfTest {
    scene: Scene,
    loader: Loader,
}

impl SelfTest {
    pub fn new(loader: &Loader) -> Result<Self> {
        let scene = Scene::parse(TEST_SHOT, loader)?;
        let cooked = CompiledScene::with_given_cages(scene, TraceOptions::default(), &loader.context)?;
        Ok(Self { scene: cooked.into_scene(), loader: loader.clone() })
    }

    /// Fails unless the device renders it rightly.
    pub fn run(&self, device: Device) -> Result<()> {
        let compiled = CompiledScene::with_given_cages(
            self.scene.clone(),
            TraceOptions::default(),
            &self.loader.context,
        )?;
        let pixels = Renderer::new(compiled, device).render(1)?.image.pixels;
        let sky = pixels[0].x;
        let ball = pixels[pixels.len() / 2].x;
        if (sky - 1.0).abs() < SKY_TOLERANCE && (ball - 0.5).abs() < BALL_TOLERANCE {
            return Ok(());
        }
        Err(Error::Device(format!(
            "the test image has {sky} and {ball} for 1 and 0.5; empty the cache, and then try another driver or card"
        )))
    }
}

//! Renders assets at rest, side by side, and rings each fault. Faults on the far side show too.

use super::{Fault, FaultKind};
use crate::compile::CompiledScene;
use crate::context::Context;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::output::PreviewTransform;
use crate::prepare::TraceOptions;
use crate::renderer::Renderer;
use crate::scene::{Model, Scene, Size};
use glam::DVec2;
use image::{Rgba, RgbaImage};

/// The pixels on a side of each asset's picture, and their samples.
const SIDE: u32 = 640;
const SAMPLES: u32 = 4;
const MOST_ASSETS: usize = 4;
/// A fault's mark is a dot inside a ring. These are in pixels.
const DOT_RADIUS: f64 = 1.5;
const RING_RADIUS: f64 = 6.0;
const RING_HALF_WIDTH: f64 = 1.0;

fn color(kind: FaultKind) -> Rgba<u8> {
    match kind {
        FaultKind::Leak | FaultKind::StrandLeak => Rgba([255, 0, 0, 255]),
        FaultKind::DoubleHit | FaultKind::StrandDoubleHit => Rgba([255, 200, 0, 255]),
        FaultKind::SourceHole | FaultKind::SourceCrack => Rgba([0, 60, 255, 255]),
        FaultKind::Area | FaultKind::UnpairedEdge | FaultKind::StrayVertex | FaultKind::BrokenStrand => {
            Rgba([255, 0, 255, 255])
        }
    }
}

fn ring(picture: &mut RgbaImage, centre: DVec2, color: Rgba<u8>) {
    for (x, y, pixel) in picture.enumerate_pixels_mut() {
        let distance = centre.distance(DVec2::new(x.into(), y.into()) + 0.5);
        if distance < DOT_RADIUS || (distance - RING_RADIUS).abs() < RING_HALF_WIDTH {
            *pixel = color;
        }
    }
}

/// One asset at rest, in direct light.
fn portrait(model: &Model, faults: &[Fault], context: &Context) -> Result<RgbaImage> {
    let mut at_rest = Model::new(&model.name, model.asset.at_rest(), None);
    // It is drawn as it was tested, and is not tessellated again.
    at_rest.tessellation = Some(Default::default());
    let mut scene =
        Scene::from_model(at_rest, None, Some(Size { width: SIDE, height: SIDE })).map_err(Error::Bug)?;
    scene.settings.samples = SAMPLES;
    scene.settings.bounces = 1;
    let preview = PreviewTransform::new(&scene.settings)?;
    let view = scene.view(0.0);
    let frame = scene.first_frame;
    let compiled = CompiledScene::new(scene, TraceOptions::default(), context)?;
    let mut picture = preview.picture(&Renderer::new(compiled, Device::cpu()).render(frame)?.image);

    for fault in faults.iter().filter(|fault| fault.asset == model.name) {
        if let Some(centre) = view.project(fault.rest_position - view.camera_to_world.translation) {
            ring(&mut picture, centre, color(fault.kind));
        }
    }
    Ok(picture)
}

/// Shows the assets that have faults or, if none has, those that have cages.
pub fn draw(scene: &Scene, faults: &[Fault], context: &Context) -> Result<RgbaImage> {
    let is_shown = |model: &&Model| {
        if faults.is_empty() {
            model.cage.is_some() || model.plant.is_some()
        } else {
            faults.iter().any(|fault| fault.asset == model.name)
        }
    };
    let models: Vec<&Model> = scene.models.iter().filter(is_shown).take(MOST_ASSETS).collect();
    let mut sheet = RgbaImage::new(SIDE * models.len().max(1) as u32, SIDE);
    for (model, column) in models.into_iter().zip(0..) {
        image::imageops::replace(&mut sheet, &portrait(model, faults, context)?, column * i64::from(SIDE), 0);
    }
    Ok(sheet)
}

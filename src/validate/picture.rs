//! Renders assets at rest, side by side, and rings each fault. Faults on the far side show too.

use super::{Fault, FaultKind};
use crate::compile::{Packed, TraceOptions};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::renderer::Renderer;
use crate::scene::{Model, Scene, Size};
use glam::DVec2;
use image::{Rgba, RgbaImage};

const SIDE: u32 = 640;
const MOST_ASSETS: usize = 4;
const RING_RADIUS: f64 = 6.0;

fn color(kind: FaultKind) -> Rgba<u8> {
    match kind {
        FaultKind::Leak => Rgba([255, 0, 0, 255]),
        FaultKind::DoubleHit => Rgba([255, 200, 0, 255]),
        FaultKind::SourceHole => Rgba([0, 60, 255, 255]),
        FaultKind::Area | FaultKind::UnpairedEdge | FaultKind::StrayVertex => Rgba([255, 0, 255, 255]),
    }
}

fn ring(picture: &mut RgbaImage, centre: DVec2, color: Rgba<u8>) {
    for (x, y, pixel) in picture.enumerate_pixels_mut() {
        let distance = centre.distance(DVec2::new(x.into(), y.into()) + 0.5);
        if distance < 1.5 || (distance - RING_RADIUS).abs() < 1.0 {
            *pixel = color;
        }
    }
}

fn portrait(model: &Model, faults: &[Fault]) -> Result<RgbaImage> {
    let asset = model.asset.at_rest();
    let mut scene =
        Scene::of_model(Model::new(&model.name, asset, None), None, Some(Size { width: SIDE, height: SIDE }))
            .map_err(Error::Bug)?;
    (scene.settings.samples, scene.settings.bounces) = (4, 1);
    let packed = Packed::new(&scene, TraceOptions::default())?;
    let film = Renderer::new(&Device::Cpu(None), &packed)?.frame(scene.first_frame, |_| ())?.0;
    let (mut picture, view) =
        (crate::output::PreviewTransform::new(&scene.settings).picture(&film), scene.view(0.0));
    for fault in faults.iter().filter(|fault| fault.asset == model.name) {
        if let Some(centre) = view.project(fault.rest_position - view.place.translation) {
            ring(&mut picture, centre, color(fault.kind));
        }
    }
    Ok(picture)
}

/// Shows the assets that have faults or, if none has, those that have cages.
pub fn draw(scene: &Scene, faults: &[Fault]) -> Result<RgbaImage> {
    let shown = |model: &&Model| {
        if faults.is_empty() {
            model.cage.is_some()
        } else {
            faults.iter().any(|fault| fault.asset == model.name)
        }
    };
    let models: Vec<&Model> = scene.models.iter().filter(shown).take(MOST_ASSETS).collect();
    let mut sheet = RgbaImage::new(SIDE * models.len().max(1) as u32, SIDE);
    for (model, column) in models.into_iter().zip(0..) {
        image::imageops::replace(&mut sheet, &portrait(model, faults)?, column * i64::from(SIDE), 0);
    }
    Ok(sheet)
}

//! Measures speed and memory: on fields of built-in assets in every mode, so that each figure stands beside its
//! baselines, and on whole shots.

mod export;
mod field;
mod measure;

pub use export::EXPORTED_FILES;
pub use field::{FieldAsset, FieldMode};
pub use measure::Measures;

use crate::compile::CompiledScene;
use crate::cook::Resolution;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::loader::Loader;
use crate::numbered;
use crate::prepare::TraceOptions;
use crate::renderer::Renderer;
use crate::scene::{Frames, Scene, Settings};
use crate::validate::PixelErrors;
use field::Field;
use serde::Serialize;
use std::path::Path;

/// Fields to measure: every combination of an asset, a count of copies and a mode.
pub struct Fields<'a> {
    pub assets: &'a [FieldAsset],
    pub copies: &'a [u32],
    pub modes: &'a [FieldMode],
    /// The triangles and the grid of each asset, in place of its own.
    pub triangles: Option<u64>,
    pub grid: Option<Resolution>,
    pub settings: Settings,
}

/// How each scene is measured.
pub struct Benchmark<'a> {
    pub devices: &'a [Device],
    /// How many frames are timed, after one to warm up.
    pub frames: i32,
    /// A folder to write a field to, for other renderers.
    pub export: Option<&'a Path>,
    pub loader: &'a Loader,
}

/// What a case has rendered.
#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum Workload {
    Field { asset: FieldAsset, copies: u32, mode: FieldMode },
    Shot { shot: String },
}

/// The entry in the report for one workload on one device.
#[derive(Serialize)]
pub struct Case {
    #[serde(flatten)]
    pub workload: Workload,
    pub device: &'static str,
    triangles: u64,
    pub tets: u64,
    estimated_bytes: u64,
    /// The worst error that was seen on any copy of a field with a coarser level of detail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lod_pixels: Option<f64>,
    #[serde(flatten)]
    pub measures: Option<Measures>,
    /// Why there are no measures.
    #[serde(skip_serializing_if = "Option::is_none")]
    skipped: Option<String>,
}

/// The worst error of the coarser levels of detail, if a copy that has one is in view.
fn lod_pixels(compiled: &mut CompiledScene, device: &Device) -> Result<Option<f64>> {
    if compiled.arrangement().shapes.iter().all(|shape| shape.level == 0) {
        return Ok(None);
    }
    let frames = compiled.scene().frames.clone();
    let errors = PixelErrors::measure(compiled, device, &frames)?.errors;
    compiled.forget_tables();
    Ok(errors.iter().filter(|error| error.level > 0).map(|error| error.max_pixels).reduce(f64::max))
}

impl Benchmark<'_> {
    /// Measures one case from the scene's first frame on, and exports it if that is wanted.
    ///
    /// A case that does not fit gives the reason in place of its measures.
    fn measure(&self, renderer: &mut Renderer) -> Result<Result<Measures, String>> {
        let frames = Frames::span(renderer.scene().frames[0], self.frames as usize + 1);
        match (measure::measure(renderer, &frames), self.export) {
            (Err(Error::Memory(cause)), None) => Ok(Err(cause)),
            (Err(other), _) => Err(other),
            (Ok(measures), None) => Ok(Ok(measures)),
            (Ok(measures), Some(folder)) => export::export(folder, renderer).map(|()| Ok(measures)),
        }
    }

    fn run_on_each_device(
        &self,
        workload: Workload,
        mut compiled: CompiledScene,
        on_case: &mut dyn FnMut(Case),
    ) -> Result<()> {
        for device in self.devices {
            let mut renderer = Renderer::new(compiled, device.clone());
            let outcome = self.measure(&mut renderer)?;
            compiled = renderer.into_compiled();
            let counts = compiled.arrangement().counts;
            let is_measured_field = outcome.is_ok() && matches!(workload, Workload::Field { .. });
            on_case(Case {
                workload: workload.clone(),
                device: device.kind().name(),
                triangles: counts.animated_triangles + counts.rigid_triangles,
                tets: counts.tets,
                estimated_bytes: compiled.estimate(device.kind()).total(),
                lod_pixels: if is_measured_field { lod_pixels(&mut compiled, device)? } else { None },
                skipped: outcome.as_ref().err().cloned(),
                measures: outcome.ok(),
            });
        }
        Ok(())
    }

    /// Measures every field on every device, and hands each case over as soon as it is done.
    pub fn run_fields(&self, fields: &Fields, on_case: &mut dyn FnMut(Case)) -> Result<()> {
        for &asset in fields.assets {
            let field = Field::new(asset, fields.triangles, fields.grid, self.loader)?;
            for &copies in fields.copies {
                for &mode in fields.modes {
                    let compiled = field.compile(copies, mode, fields.settings, self.frames + 1)?;
                    self.run_on_each_device(Workload::Field { asset, copies, mode }, compiled, on_case)?;
                }
            }
        }
        Ok(())
    }

    /// The same for a shot, with its own settings.
    pub fn run_shot(&self, path: &Path, on_case: &mut dyn FnMut(Case)) -> Result<()> {
        let compiled = CompiledScene::new(
            Scene::open(path, self.loader)?,
            TraceOptions::default(),
            &self.loader.context,
        )?;
        self.run_on_each_device(Workload::Shot { shot: numbered::stem(path).to_string() }, compiled, on_case)
    }
}

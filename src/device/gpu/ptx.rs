//! The GPU kernels' entry files, and where their PTX comes from: a release's own folder, the cache, or else NVRTC.

use super::LEAST_CUDA;
use super::nvrtc::{Nvrtc, SOURCES};
use crate::cache::{self, Cache, Key};
use crate::error::{Error, Result};
use crate::layout::{
    FEATURE_ALL, FEATURE_ALL_SURFACES, FEATURE_ALPHA, FEATURE_CURVES, FEATURE_DEEP, FEATURE_DUAL_QUATERNIONS,
    FEATURE_LUX, FEATURE_OPEN_PBR, FEATURE_PAGING, FEATURE_PASSES, FEATURE_PATTERNS, FEATURE_RICH,
    FEATURE_SPLATS, FEATURE_VOLUMES, FEATURE_WORLD_TETS,
};
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::path::Path;

/// Where a release keeps its PTX, under the folder that also has `bin/tetrace`.
const SHIPPED: &str = "lib/tetrace";
/// The kind of entry that PTX is, there and in the cache.
const KIND: &str = "ptx";

/// A file under kernels/device that is compiled by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Entry {
    Update,
    Crowd,
    Instances,
    Train,
    Shade,
    CudaWalk,
    OptixWalk,
    CudaRenderSplats,
    CudaRays,
    CudaSeams,
    OptixRenderSplats,
    OptixRays,
    OptixSeams,
}

/// An entry file, and the `FEATURE_` flags that it is compiled with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variant {
    entry: Entry,
    features: u32,
}

impl Entry {
    const ALL: [Self; 13] = [
        Self::Update,
        Self::Crowd,
        Self::Instances,
        Self::Train,
        Self::Shade,
        Self::CudaWalk,
        Self::OptixWalk,
        Self::CudaRenderSplats,
        Self::CudaRays,
        Self::CudaSeams,
        Self::OptixRenderSplats,
        Self::OptixRays,
        Self::OptixSeams,
    ];

    fn file(self) -> &'static str {
        match self {
            Self::Update => "device/cuda/update.cu",
            Self::Crowd => "device/cuda/crowd.cu",
            Self::Instances => "device/cuda/instances.cu",
            Self::Train => "device/cuda/train.cu",
            Self::Shade => "device/cuda/shade.cu",
            Self::CudaWalk => "device/cuda/walk.cu",
            Self::OptixWalk => "device/optix/walk.cu",
            Self::CudaRenderSplats => "device/cuda/render_splats.cu",
            Self::CudaRays => "device/cuda/rays.cu",
            Self::CudaSeams => "device/cuda/seams.cu",
            Self::OptixRenderSplats => "device/optix/render_splats.cu",
            Self::OptixRays => "device/optix/rays.cu",
            Self::OptixSeams => "device/optix/seams.cu",
        }
    }

    /// The variant that serves a scene with these features. Only the kernels that render are specialised.
    ///
    /// Shading has a ladder of variants, each with the features of the one before, so a new feature adds one at most.
    /// Paging is apart from it, since its code slows every pattern, even where it never runs.
    pub fn variant(self, features: u32) -> Variant {
        let has = |feature: u32| features & feature != 0;
        let patterned = FEATURE_ALL_SURFACES | FEATURE_PATTERNS | FEATURE_LUX;
        let whole = if has(FEATURE_PATTERNS | FEATURE_LUX) { patterned } else { FEATURE_ALL_SURFACES };
        let skinned = patterned | FEATURE_DUAL_QUATERNIONS;
        let shaded = if has(FEATURE_OPEN_PBR) {
            skinned | FEATURE_OPEN_PBR
        } else if has(FEATURE_DUAL_QUATERNIONS | FEATURE_PAGING) {
            skinned
        } else {
            whole
        };
        let paging = features & FEATURE_PAGING;
        // The rarer kernels have paging in all of their larger variants, and in no more variants.
        let paging_with = |feature: u32, features: u32| {
            if features & feature != 0 { features | FEATURE_PAGING } else { features }
        };
        let features = match self {
            Self::Update | Self::Instances => FEATURE_ALL_SURFACES | FEATURE_CURVES,
            Self::Shade if has(FEATURE_VOLUMES | FEATURE_DEEP) => shading_with_media(features),
            Self::CudaRenderSplats | Self::OptixRenderSplats if has(FEATURE_VOLUMES | FEATURE_DEEP) => {
                FEATURE_ALL
            }
            _ if has(FEATURE_CURVES) => self.with_curves(features),
            Self::CudaRenderSplats | Self::OptixRenderSplats => {
                paging_with(FEATURE_DUAL_QUATERNIONS, shaded) | FEATURE_SPLATS
            }
            Self::CudaRays | Self::OptixRays if has(FEATURE_SPLATS) => {
                paging_with(FEATURE_PATTERNS, whole) | FEATURE_SPLATS
            }
            // A pattern may decide an alpha.
            Self::CudaRays | Self::OptixRays if has(FEATURE_PATTERNS) => patterned | FEATURE_PAGING,
            Self::CudaWalk | Self::OptixWalk if has(FEATURE_PATTERNS | FEATURE_PAGING) => patterned | paging,
            Self::CudaWalk => features & (FEATURE_WORLD_TETS | FEATURE_ALPHA) | FEATURE_RICH,
            // Its program for world-space tets costs nothing unless it runs.
            Self::OptixWalk => features & FEATURE_ALPHA | FEATURE_WORLD_TETS | FEATURE_RICH,
            Self::Shade if has(FEATURE_PASSES) || shaded != FEATURE_ALL_SURFACES => shaded | paging,
            Self::Shade => features & FEATURE_RICH,
            _ => FEATURE_ALL_SURFACES,
        };
        Variant { entry: self, features }
    }

    /// The features of the variant for a scene with curves. These have a shorter ladder of their own.
    fn with_curves(self, features: u32) -> u32 {
        let has = |feature: u32| features & feature != 0;
        let surfaces = FEATURE_ALL_SURFACES | FEATURE_CURVES;
        let patterned = surfaces | FEATURE_PATTERNS | FEATURE_LUX;
        match self {
            Self::CudaRenderSplats | Self::OptixRenderSplats => FEATURE_ALL,
            Self::CudaRays | Self::OptixRays => patterned | FEATURE_PAGING | features & FEATURE_SPLATS,
            Self::CudaWalk | Self::OptixWalk if has(FEATURE_ALPHA) => patterned | FEATURE_PAGING,
            // Our own walk reads patterns only for alpha, so without that they cost nothing.
            Self::CudaWalk => patterned & !FEATURE_ALPHA | FEATURE_PAGING,
            Self::OptixWalk if has(FEATURE_PATTERNS | FEATURE_PAGING) => patterned | FEATURE_PAGING,
            Self::OptixWalk => FEATURE_WORLD_TETS | FEATURE_RICH | FEATURE_CURVES,
            Self::Shade if has(FEATURE_DUAL_QUATERNIONS | FEATURE_OPEN_PBR | FEATURE_PAGING) => {
                FEATURE_ALL & !(FEATURE_SPLATS | FEATURE_VOLUMES | FEATURE_DEEP)
            }
            Self::Shade if has(FEATURE_PATTERNS | FEATURE_LUX) => patterned,
            Self::Shade => surfaces,
            _ => FEATURE_ALL_SURFACES,
        }
    }
}

/// The features of the variant that shades a scene with media or a deep film.
fn shading_with_media(features: u32) -> u32 {
    const OF_WALK: u32 = FEATURE_WORLD_TETS | FEATURE_ALPHA;
    let with_passes = FEATURE_ALL_SURFACES | FEATURE_VOLUMES | FEATURE_DEEP;
    let ladder = [FEATURE_RICH | FEATURE_VOLUMES, with_passes, with_passes | FEATURE_PATTERNS | FEATURE_LUX];
    let is_enough = |variant: &u32| features & !(variant | OF_WALK) == 0;
    ladder.into_iter().find(is_enough).unwrap_or(FEATURE_ALL & !FEATURE_SPLATS)
}

impl Variant {
    /// Every variant that any scene can ask for.
    fn all() -> BTreeSet<Self> {
        Entry::ALL
            .into_iter()
            .flat_map(|entry| (0..=FEATURE_ALL).map(move |features| entry.variant(features)))
            .collect()
    }

    pub fn features(self) -> u32 {
        self.features
    }

    pub fn has_splats(self) -> bool {
        self.features & FEATURE_SPLATS != 0
    }

    fn nvrtc_options(self) -> Vec<String> {
        // OptiX rejects its own calls in PTX for newer targets. The driver compiles for the real card.
        let common = ["--gpu-architecture=compute_75", "--std=c++17", "--device-as-default-execution-space"];
        let mut options = Vec::from(common.map(String::from));
        // Cages move in full precision. Tracing spells out the arithmetic that must be exact.
        if !matches!(self.entry, Entry::Update | Entry::Crowd | Entry::Instances) {
            options.push("--use_fast_math".into());
        }
        options.push(format!("-DFEATURES={}", self.features));
        options
    }

    fn key(self) -> Key {
        let key =
            Key::new().with(self.entry.file().as_bytes()).with(self.nvrtc_options().concat().as_bytes());
        SOURCES.iter().fold(key, |key, (_, text)| key.with(text.as_bytes()))
    }

    fn shipped(self) -> Option<String> {
        let program = std::env::current_exe().ok()?;
        cache::read_entry(&program.parent()?.parent()?.join(SHIPPED), KIND, &self.key())
    }

    /// Compiles it with any further option, and takes a warning for an error.
    fn compile_cleanly(self, nvrtc: &Nvrtc, option: Option<&str>) -> Result<String> {
        let mut options = self.nvrtc_options();
        options.extend(option.map(String::from));
        let compiled = nvrtc.compile(self.entry.file(), &options)?;
        if !compiled.warnings.trim().is_empty() {
            return Err(Error::Bug(format!("NVRTC warns of {}: {}", self.entry.file(), compiled.warnings)));
        }
        Ok(compiled.ptx)
    }

    /// Checks that its PTX has the costly functions of only its own features, since they slow it even where they never run.
    fn check_functions(self, ptx: &str) -> Result<()> {
        for (feature, name) in
            [(FEATURE_PAGING, "filter_paged_texture"), (FEATURE_PATTERNS, "evaluate_pattern")]
        {
            let has_feature = self.features & feature != 0;
            let is_right = if has_feature {
                self.entry != Entry::Shade || ptx.contains(name)
            } else {
                !ptx.contains(name)
            };
            if !is_right {
                return Err(Error::Bug(format!("{self:?} and its PTX disagree on `{name}`")));
            }
        }
        Ok(())
    }

    /// Its PTX, for a driver of this CUDA version.
    pub fn ptx(self, driver: i32, cache: &Cache) -> Result<String> {
        if let Some(ptx) = self.shipped() {
            return Ok(ptx);
        }
        let compile = || Ok(Nvrtc::find(driver)?.compile(self.entry.file(), &self.nvrtc_options())?.ptx);
        cache.get_or_make(KIND, &self.key().with(&[driver]), compile)
    }
}

/// Whether this program came with every kernel.
pub fn are_shipped() -> bool {
    Variant::all().into_iter().all(|variant| variant.shipped().is_some())
}

/// Compiles every kernel for the oldest driver that Tetrace runs on, into a release's folder.
pub fn ship(prefix: &Path) -> Result<()> {
    let nvrtc = Nvrtc::find(LEAST_CUDA)?;
    Vec::from_iter(Variant::all()).into_par_iter().with_max_len(1).try_for_each(|variant| {
        let ptx = variant.compile_cleanly(&nvrtc, None)?;
        variant.check_functions(&ptx)?;
        cache::write_entry(&prefix.join(SHIPPED), KIND, &variant.key(), &ptx)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cu_file_is_an_entry() {
        let files = SOURCES.iter().map(|&(name, _)| name).filter(|name| name.ends_with(".cu"));
        assert_eq!(BTreeSet::from_iter(files), BTreeSet::from(Entry::ALL.map(Entry::file)));
    }

    #[test]
    fn every_variant_has_the_features_that_its_kernels_read() {
        let walking = FEATURE_CURVES | FEATURE_WORLD_TETS | FEATURE_ALPHA | FEATURE_PATTERNS | FEATURE_PAGING;
        let shading = FEATURE_RICH
            | FEATURE_CURVES
            | FEATURE_PASSES
            | FEATURE_PATTERNS
            | FEATURE_LUX
            | FEATURE_DUAL_QUATERNIONS
            | FEATURE_OPEN_PBR
            | FEATURE_VOLUMES
            | FEATURE_DEEP
            | FEATURE_PAGING;
        for features in 0..=FEATURE_ALL {
            for (entry, read) in
                [(Entry::CudaWalk, walking), (Entry::OptixWalk, walking), (Entry::Shade, shading)]
            {
                assert_eq!(
                    features & read & !entry.variant(features).features,
                    0,
                    "{entry:?} for {features}"
                );
            }
        }
    }

    /// A release's own NVRTC also optimises every variant, in the command's tests.
    #[test]
    #[ignore = "needs NVRTC"]
    fn the_newest_nvrtc_compiles_every_kernel_without_warnings() {
        let nvrtc = Nvrtc::find(i32::MAX).unwrap();
        // Warnings come before the optimiser, which takes nine tenths of the time.
        let unoptimised = (nvrtc.version >= 13_000).then_some("--Ofast-compile=max");
        for variant in Variant::all() {
            let ptx = variant.compile_cleanly(&nvrtc, unoptimised).unwrap_or_else(|fault| panic!("{fault}"));
            assert!(ptx.contains(".entry"), "{variant:?} has no entry point");
        }
    }

    #[test]
    fn a_variant_with_the_wrong_functions_is_refused() {
        let [plain, patterned] = [0, FEATURE_PATTERNS].map(|features| Entry::Shade.variant(features));
        assert!(plain.check_functions("").is_ok() && patterned.check_functions("evaluate_pattern").is_ok());
        assert!(plain.check_functions("evaluate_pattern").is_err() && patterned.check_functions("").is_err());
        assert!(patterned.check_functions("evaluate_pattern filter_paged_texture").is_err());
    }
}

//! Where kernels come from: a release's own folder, the cache, or else NVRTC.

use super::LEAST_CUDA;
use super::nvrtc::{Nvrtc, SOURCES, options};
use crate::cache::{self, Key};
use crate::error::{Error, Result};
use crate::layout::{FEATURE_ALL, FEATURE_ALL_SURFACES, FEATURE_IRREGULAR};
use rayon::prelude::*;
use std::path::Path;

/// Under the folder that also has `bin/tetrace`.
const SHIPPED: &str = "lib/tetrace";

/// Each entry file, with each set of features that it can be asked for.
fn variants() -> Vec<(&'static str, u32)> {
    let of_entry = |entry: &'static str| {
        let surfaces = 0..=FEATURE_ALL_SURFACES;
        let sets: Vec<u32> = match entry {
            "device/cuda/render.cu" => surfaces.collect(),
            "device/optix/render.cu" => {
                surfaces.filter(|set| set & FEATURE_IRREGULAR != 0).chain([FEATURE_ALL]).collect()
            }
            "device/cuda/render_splats.cu" => vec![FEATURE_ALL],
            "device/cuda/rays.cu" | "device/optix/rays.cu" => vec![FEATURE_ALL_SURFACES, FEATURE_ALL],
            _ => vec![FEATURE_ALL_SURFACES],
        };
        sets.into_iter().map(move |features| (entry, features))
    };
    SOURCES.iter().map(|source| source.0).filter(|name| name.ends_with(".cu")).flat_map(of_entry).collect()
}

fn key(entry: &str, features: u32) -> Key {
    let key = Key::new().with(entry.as_bytes()).with(options(entry, features).concat().as_bytes());
    SOURCES.iter().fold(key, |key, source| key.with(source.1.as_bytes()))
}

fn shipped(entry: &str, features: u32) -> Option<String> {
    let program = std::env::current_exe().ok()?;
    cache::read_entry(&program.parent()?.parent()?.join(SHIPPED), "ptx", &key(entry, features))
}

/// Whether this program came with every kernel.
pub fn are_shipped() -> bool {
    variants().into_iter().all(|(entry, features)| shipped(entry, features).is_some())
}

/// For a driver of this CUDA version.
pub fn get(entry: &str, features: u32, driver: i32) -> Result<String> {
    let compile = || Ok(Nvrtc::find(driver)?.compile(entry, features)?.0);
    let cached = || {
        crate::context::Context::default().cache.get_or_make(
            "ptx",
            &key(entry, features).with(&[driver]),
            compile,
        )
    };
    shipped(entry, features).map_or_else(cached, Ok)
}

/// Compiles every kernel for the oldest driver that Tetrace runs on. A warning is an error.
pub fn ship(prefix: &Path) -> Result<()> {
    let nvrtc = Nvrtc::find(LEAST_CUDA)?;
    variants().into_par_iter().with_max_len(1).try_for_each(|(entry, features)| {
        let (ptx, log) = nvrtc.compile(entry, features)?;
        if !log.trim().is_empty() {
            return Err(Error::Bug(format!("NVRTC warns of {entry}: {log}")));
        }
        cache::write_entry(&prefix.join(SHIPPED), "ptx", &key(entry, features), &ptx)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A release's own NVRTC compiles every variant, in the command's tests.
    #[test]
    #[ignore = "needs NVRTC"]
    fn the_newest_nvrtc_compiles_every_kernel_without_warnings() {
        let nvrtc = Nvrtc::find(i32::MAX).unwrap();
        let whole: Vec<_> =
            variants().into_iter().filter(|variant| variant.1 >= FEATURE_ALL_SURFACES).collect();
        assert!(whole.len() >= 8);
        for (entry, features) in whole {
            let (ptx, log) = nvrtc.compile(entry, features).unwrap_or_else(|fault| panic!("{fault}"));
            assert!(log.trim().is_empty(), "{entry}: {log}");
            assert!(ptx.contains(".entry"), "{entry} has no entry point");
        }
    }
}

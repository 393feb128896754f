//! Reads one material of a MaterialX file, for a mesh of any format.

use super::prim::Prim;
use super::shade::MaterialCache;
use super::shade::primvar::POINTS;
use super::time_code::TimeCodeMap;
use super::{DEFAULT_FPS, on_large_stack, open};
use crate::asset::{Image, Material, Pattern};
use crate::error::{self, ensure};
use crate::import::Ignored;
use crate::import::materialx::MATERIALS;
use crate::import::stage::Excerpt;
use crate::loader::Loader;
use std::path::Path;

/// The names that programs give a mesh's first texture coordinates.
const UV_NAMES: [&str; 4] = ["st", "uv", "UV0", "UVMap"];

/// Which of a file's materials is wanted, and how it is read.
#[derive(Clone, Copy)]
pub struct MaterialChoice<'a> {
    /// It may be left out if the file has just one.
    pub name: Option<&'a str>,
    /// The shot's units in one of the material's.
    pub unit: f64,
}

/// The material, and the images that it indexes.
pub fn read_material(
    path: &Path,
    choice: MaterialChoice,
    loader: &Loader,
    ignored: &mut Ignored,
) -> Result<(Material, Vec<Image>), String> {
    on_large_stack(|| {
        let stage = open(path, &[], loader)?;
        let time_codes = TimeCodeMap::new([1.0; 2], DEFAULT_FPS, DEFAULT_FPS, Excerpt::default())?;
        let materials = Prim::pseudo_root(&stage, &time_codes).prim_at(&MATERIALS.into()).children();
        let prim = chosen(&materials, choice.name)?;

        let mut cache = MaterialCache::with_unit(choice.unit, loader);
        let look = cache.get(prim, ignored)?;
        stage.check()?;
        let mut look = look.ok_or_else(|| {
            format!("its material `{}` has no surface shader that Tetrace reads", prim.name())
        })?;
        let ignored = &mut ignored.in_material(prim.name());
        for (_, pattern) in &mut look.inputs {
            *pattern = pattern.with_primvars(&mut |name, fallback| {
                if UV_NAMES.contains(&&**name) {
                    return Some(Pattern::uvs());
                }
                if &**name != POINTS {
                    ignored.leave_out(format!("the primvar `{name}`, in a material that a shot assigns"));
                }
                Some(fallback.clone())
            });
        }
        let material = look.into_material(None, &mut cache.images, ignored)?;
        Ok((material, cache.images.list))
    })
}

fn chosen<'m, 'a>(materials: &'m [Prim<'a>], name: Option<&str>) -> Result<&'m Prim<'a>, String> {
    let names = || materials.iter().map(Prim::name);
    ensure!(!materials.is_empty(), "it has no material");
    let Some(name) = name else {
        ensure!(
            materials.len() == 1,
            "it has {} materials; name one with `materialx_material`, such as `{}`",
            materials.len(),
            materials[0].name()
        );
        return Ok(&materials[0]);
    };
    let found = materials.iter().find(|material| material.name() == name);
    found.ok_or_else(|| format!("it has no material `{name}`; {}", error::suggest(name, names())))
}

//! Readers for models, stages, tables, captures and environment maps.
//!
//! A model comes back checked. Whatever it holds that Tetrace cannot render is named: in an error if its shape
//! would be wrong, and in a warning if only its look would be.

// Formats.
mod alembic;
mod arrays;
pub mod capture;
mod environment_map;
mod fbx;
mod gltf;
mod materialx;
pub mod medit;
mod obj;
mod ply;
mod simulation;
pub mod splats;
pub mod table;
mod usd;
pub mod usd_core;
pub mod vdb;
mod vertex_cache;

// What several formats share.
mod blend_shape;
mod bytes;
mod color_spaces;
mod curves;
mod deforming;
mod file;
mod gltf_layers;
pub mod groom;
mod image_file;
mod image_header;
mod keyed_mesh;
mod mesh_file;
mod polygon;
pub mod stage;
mod statements;
mod subdivision;
mod surface;
mod textures;

pub use color_spaces::{ColorSpaces, SpaceRule};
pub use environment_map::{EnvironmentMap, read_environment_map};
pub use groom::add_groom;
pub use image_file::{note_texture, open_image, paged_source};
pub use image_header::note_image;
pub use simulation::read_simulation;
pub use textures::{Images, TEXTURE_WITHOUT_UVS};
#[cfg(test)]
pub use usd::open as open_usd;
pub use usd::{
    ArrayChoice, Elements, InstanceMotion, MaterialChoice, Part, PointInstancer, RateChoice, Sample,
};
pub use usd_core::VariantChoice;

use crate::arrays::Arrays;
use crate::asset::{Asset, Image};
use crate::error::{Error, Result, ensure};
use crate::files;
use crate::loader::Loader;
use crate::numbered::Numbered;
use crate::warnings::Ignored;
use file::{blame_file, parse_file, warn_of_ignored};
use stage::{Clock, ClockOf, Excerpt, Selection, Stage};
use std::path::Path;

/// The start of each phrase for something that is left out of a model's camera.
const OF_A_CAMERA: &str = "a camera's";

/// Each phrase for something that is left out of a model's clips has one of these.
const WORDS_OF_MOTION: [&str; 3] = ["anim", "clip", "constraint"];

/// What messages call a live stage, in place of a file.
pub const LIVE_STAGE: &str = "the stage";

/// The extensions of models, as a message lists them.
const MODEL_EXTENSIONS: &str =
    ".gltf, .glb, .usd, .usda, .usdc, .usdz, .fbx, .abc, .obj, .ply, .pt, .off or .cage";

/// Reads one material of a MaterialX file, with the images that it indexes.
pub fn read_materialx(
    path: &Path,
    choice: MaterialChoice,
    loader: &Loader,
) -> Result<(crate::asset::Material, Vec<Image>)> {
    if files::extension(path) != "mtlx" {
        return Err(Error::input(path, "it is not a .mtlx file"));
    }
    warn_of_ignored(path, loader, |ignored| {
        blame_file(path, || usd::read_material(path, choice, loader, ignored))
    })
}

/// Reads a model of any format. A name with a frame token, such as `####`, is a vertex cache whose frames are
/// numbered at `fps`.
pub fn read_model(path: &Path, fps: f64, loader: &Loader) -> Result<Asset> {
    warn_of_ignored(path, loader, |ignored| {
        let asset = match (loader.read_arrays(path), Numbered::of_input(path)) {
            (Some(Arrays::Mesh(mesh)), _) => blame_file(path, || arrays::read(mesh, fps, ignored))?,
            (Some(Arrays::Table(_)), _) => return Err(Error::input(path, "it is a table, and not a mesh")),
            (None, Some(numbered)) => vertex_cache::read(path, &numbered, fps, loader, ignored)?,
            (None, None) => read_model_file(path, loader, ignored)?,
        };
        asset.check().map_err(|cause| Error::input(path, cause))?;
        Ok(asset)
    })
}

/// Chooses a model's reader by the file's extension.
fn read_model_file(path: &Path, loader: &Loader, ignored: &mut Ignored) -> Result<Asset> {
    let in_file = |cause| Error::input(path, cause);
    let folder = loader.folder_of(path);
    match files::extension(path).as_str() {
        "gltf" | "glb" => parse_file(path, loader, |bytes| gltf::read(bytes, &folder, ignored)),
        "fbx" => parse_file(path, loader, |bytes| fbx::read(bytes, &folder, ignored)),
        "obj" => {
            let file = parse_file(path, loader, |bytes| obj::read(bytes, &folder, ignored))?;
            file.into_asset(ignored).map_err(in_file)
        }
        "ply" => {
            let file = parse_file(path, loader, |bytes| ply::read(bytes, &folder, ignored))?;
            file.into_asset(ignored).map_err(in_file)
        }
        "pt" => parse_file(path, loader, |bytes| splats::torch::read(bytes, ignored)),
        "off" => parse_file(path, loader, |bytes| splats::off::read(bytes, ignored)),
        _ if is_stage(path) => {
            read_stage(path, Excerpt::default(), loader)?.flatten(ignored).map_err(in_file)
        }
        // The file is opened first, so that a missing one is reported as missing.
        other => parse_file(path, loader, |_| {
            Err(format!("`.{other}` files are not supported; models are {MODEL_EXTENSIONS}"))
        }),
    }
}

/// Whether the file is USD or Alembic, which can hold a whole shot.
pub fn is_stage(path: &Path) -> bool {
    matches!(files::extension(path).as_str(), "usd" | "usda" | "usdc" | "usdz" | "abc")
}

pub fn read_stage(path: &Path, excerpt: Excerpt, loader: &Loader) -> Result<Stage> {
    read_stage_with_variants(path, &[], excerpt, &|_| Clock::Looped, loader)
}

pub fn read_stage_with_variants(
    path: &Path,
    choices: &[VariantChoice],
    excerpt: Excerpt,
    clock_of: ClockOf,
    loader: &Loader,
) -> Result<Stage> {
    warn_of_ignored(path, loader, |ignored| {
        read_stage_file(path, choices, excerpt, clock_of, loader, ignored)
    })
}

/// Reads a part of a live stage. `images` has those of earlier parts, and is given this one's.
pub fn read_part(part: &Part, images: &mut Images, loader: &Loader) -> Result<Stage> {
    let name = Path::new(LIVE_STAGE);
    let mut read = |excerpt| {
        let stage = warn_of_ignored(name, loader, |ignored| {
            blame_file(name, || usd::read_part(part, excerpt, images, loader, ignored))
        });
        // A traversal that fails does not give its images back.
        stage.inspect_err(|_| *images = Images::new(loader))
    };
    let stage = read(Excerpt { selection: Selection::All, reach: part.reach(), ..Excerpt::default() })?;
    if stage.has_cache_in_wind() { read(Excerpt::default()) } else { Ok(stage) }
}

/// Chooses a stage's reader by the file's extension.
fn read_stage_file(
    path: &Path,
    choices: &[VariantChoice],
    excerpt: Excerpt,
    clock_of: ClockOf,
    loader: &Loader,
    ignored: &mut Ignored,
) -> Result<Stage> {
    match files::extension(path).as_str() {
        "abc" => blame_file(path, || {
            let bytes = loader.map(path)?;
            ensure!(choices.is_empty(), "an edit chooses a variant, and Alembic has none");
            alembic::read(&bytes, excerpt, ignored)
        }),
        _ if is_stage(path) => {
            blame_file(path, || usd::read(path, choices, excerpt, clock_of, loader, ignored))
        }
        _ => parse_file(path, loader, |_| Err("a stage is a .usd, .usda, .usdc, .usdz or .abc file".into())),
    }
}

/// Reads a stage for its cameras, which keep what is left out of them. The rest is not drawn, and costs no warning.
pub fn read_stage_for_cameras(path: &Path, loader: &Loader) -> Result<Stage> {
    read_stage_file(path, &[], Excerpt::OVERVIEW, &|_| Clock::Stage, loader, &mut Ignored::default())
}

/// Reads a glTF or an FBX for its cameras, so it need have no triangles, and only they can cost a warning.
pub fn read_cameras(path: &Path, loader: &Loader) -> Result<Asset> {
    if !matches!(files::extension(path).as_str(), "gltf" | "glb" | "fbx") {
        return Err(Error::input(path, "a camera's file must be glTF, FBX, USD or Alembic"));
    }
    let asset = warn_of_ignored(path, loader, |ignored| {
        let asset = read_model_file(path, loader, ignored);
        ignored.retain(|what| what.starts_with(OF_A_CAMERA));
        asset
    })?;
    asset.check_contents().map_err(|cause| Error::input(path, cause))?;
    Ok(asset)
}

/// Reads a model for its clips, so it need have no triangles. Only what bears on motion costs a warning.
pub fn read_rig(path: &Path, loader: &Loader) -> Result<crate::asset::Rig> {
    let asset = warn_of_ignored(path, loader, |ignored| {
        let asset = read_model_file(path, loader, ignored);
        ignored.retain(|what| WORDS_OF_MOTION.iter().any(|word| what.to_lowercase().contains(word)));
        asset
    })?;
    asset.check_contents().map_err(|cause| Error::input(path, cause))?;
    Ok(asset.rig)
}

pub fn read_image(path: &Path, loader: &Loader) -> Result<image::RgbaImage> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    parse_file(path, loader, |bytes| {
        loader.context.warn_of(path, |ignored| note_image(bytes, ignored));
        Image::plain(&name, bytes).decode()
    })
}

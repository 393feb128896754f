//! Version 2: tagged chunks, each of which holds some stored types in postcard's wire format.
//!
//! Postcard keeps no names, so the order of a stored type's fields and variants is the format. Once a chunk
//! has been released, its types are frozen, and anything new goes in a new chunk. Each stored type means what
//! the live type of its name does, with matrices column by column and a quaternion as X, Y, Z and W.

mod cage;
mod chunk;
mod curves;
mod dual_skin;
mod image_sets;
mod looks;
mod lookup;
mod meshes;
mod omissions;
mod optics;
mod packed;
mod patterns;
mod rig;

pub(super) use chunk::Tag;
pub use image_sets::names_image_files;

use super::{Contents, convert_all};
use crate::asset::Asset;
use crate::cook::Cage;
use crate::loader::Folder;
use crate::warnings::Warning;
use chunk::{Chunks, write_chunk, write_end};
use curves::Curves;
use dual_skin::DualSkin;
use image_sets::ImageSets;
use looks::{Looks, Splats};
use meshes::Meshes;
use omissions::Omission;
use optics::{Camera, Light};
use patterns::Patterns;
use rig::{Clip, Names, Rig};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

const MESHES: Tag = Tag::new("MESHES");
const RIG: Tag = Tag::new("RIG");
const CLIPS: Tag = Tag::new("CLIPS");
const LOOKS: Tag = Tag::new("LOOKS");
const PATTERNS: Tag = Tag::new("PATTERNS");
const IMAGESET: Tag = Tag::new("IMAGESET");
const SPLATS: Tag = Tag::new("SPLATS");
const CAMERAS: Tag = Tag::new("CAMERAS");
const LIGHTS: Tag = Tag::new("LIGHTS");
const CAGE: Tag = Tag::new("CAGE");
const NAMES: Tag = Tag::new("names");
const DUALSKIN: Tag = Tag::new("DUALSKIN");
const CURVES: Tag = Tag::new("CURVES");
const OMITTED: Tag = Tag::new("omitted");

/// The chunks that this release reads.
const KNOWN_TAGS: [Tag; 14] = [
    MESHES, RIG, CLIPS, LOOKS, IMAGESET, PATTERNS, SPLATS, CAMERAS, LIGHTS, CAGE, DUALSKIN, CURVES, NAMES,
    OMITTED,
];

/// Writes all that follows the file's version. Only one chunk is in memory at a time.
pub(super) fn write(
    file: &mut impl Write,
    path: &Path,
    asset: &Asset,
    cage: &Cage,
    omissions: &[Warning],
) -> io::Result<()> {
    let clips: Vec<Clip> = asset.rig.clips.iter().map(Clip::store).collect();
    let cameras: Vec<Camera> = asset.cameras.iter().map(Camera::store).collect();
    let lights: Vec<Light> = asset.lights.iter().map(Light::store).collect();
    write_chunk(file, MESHES, |data| data.push(&Meshes::store(asset)))?;
    write_chunk(file, RIG, |data| data.push(&Rig::store(&asset.rig)))?;
    write_chunk(file, CLIPS, |data| data.push(&clips))?;
    write_chunk(file, LOOKS, |data| data.push(&Looks::store(asset)))?;
    let held_images = image_sets::held_bytes(asset).map_err(io::Error::other)?;
    if !held_images.is_empty() {
        write_chunk(file, IMAGESET, |data| data.push(&ImageSets::store(asset, &held_images, path)))?;
    }
    if let Some(patterns) = Patterns::store(asset) {
        write_chunk(file, PATTERNS, |data| data.push(&patterns))?;
    }
    write_chunk(file, SPLATS, |data| data.push(&asset.splats().map(Splats::store)))?;
    write_chunk(file, CAMERAS, |data| data.push(&cameras))?;
    write_chunk(file, LIGHTS, |data| data.push(&lights))?;
    write_chunk(file, CAGE, |data| cage::write(data, cage))?;
    if let Some(names) = Names::store(asset) {
        write_chunk(file, NAMES, |data| data.push(&names))?;
    }
    if let Some(skin) = DualSkin::store(asset, cage) {
        write_chunk(file, DUALSKIN, |data| data.push(&skin))?;
    }
    if let Some(curves) = Curves::store(asset, cage) {
        write_chunk(file, CURVES, |data| data.push(&curves))?;
    }
    if !omissions.is_empty() {
        write_chunk(file, OMITTED, |data| data.push(&Vec::from_iter(omissions.iter().map(Omission::store))))?;
    }
    write_end(file)
}

/// Decodes all that follows the file's version.
pub(super) fn decode(bytes: &[u8], folder: &Folder) -> Result<Contents, String> {
    let chunks = Chunks::split(bytes)?;
    let skipped_chunks: Vec<Tag> = chunks.tags().filter(|tag| !KNOWN_TAGS.contains(tag)).collect();
    if let Some(tag) = skipped_chunks.iter().find(|tag| !tag.is_optional()) {
        return Err(format!(
            "it needs the chunk `{tag}`, which is unknown to this Tetrace; use a newer Tetrace"
        ));
    }
    let mut asset = read_asset(&chunks)?;
    if chunks.tags().any(|tag| tag == IMAGESET) {
        chunks.read::<ImageSets>(IMAGESET)?.load_into(&mut asset, folder)?;
    }
    let mut cage = chunks.read_with(CAGE, cage::read)?;
    if chunks.tags().any(|tag| tag == DUALSKIN) {
        chunks.read::<DualSkin>(DUALSKIN)?.load_into(&mut asset, &mut cage)?;
    }
    if chunks.tags().any(|tag| tag == CURVES) {
        chunks.read::<Curves>(CURVES)?.load_into(&mut asset, &mut cage)?;
    }
    let omissions = if chunks.tags().any(|tag| tag == OMITTED) { chunks.read(OMITTED)? } else { Vec::new() };
    Ok(Contents { asset, cage, skipped_chunks, omissions: convert_all(omissions, Omission::load) })
}

fn read_asset(chunks: &Chunks) -> Result<Asset, String> {
    let mut asset = Asset::default();
    chunks.read::<Meshes>(MESHES)?.load_into(&mut asset);
    chunks.read::<Rig>(RIG)?.load_into(&mut asset.rig);
    asset.rig.clips = convert_all(chunks.read(CLIPS)?, Clip::load);
    if chunks.tags().any(|tag| tag == NAMES) {
        chunks.read::<Names>(NAMES)?.load_into(&mut asset)?;
    }
    chunks.read::<Looks>(LOOKS)?.load_into(&mut asset);
    if chunks.tags().any(|tag| tag == PATTERNS) {
        chunks.read::<Patterns>(PATTERNS)?.load_into(&mut asset)?;
    }
    if let Some(splats) = chunks.read::<Option<Splats>>(SPLATS)? {
        let material = asset.materials.first_mut().ok_or("its splats have no material")?;
        material.splats = Some(Arc::new(splats.load()));
    }
    asset.cameras = convert_all(chunks.read(CAMERAS)?, Camera::load);
    asset.lights = convert_all(chunks.read(LIGHTS)?, Light::load);
    Ok(asset)
}

//! The textures and the IES profiles that lights name.

use super::inputs::input_attribute;
use crate::files;
use crate::import::Ignored;
use crate::import::stage::{IesProfile, LightFile, LightImage, LuxKind, is_light_image};
use crate::import::usd::prim::Prim;
use crate::import::usd::referenced_file::ReferencedFile;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

/// The files that a stage's lights have named so far. Each is read once, however many lights share it.
#[derive(Default)]
pub struct LightFiles {
    images: HashMap<String, Result<Arc<LightImage>, String>>,
    profiles: HashMap<String, Result<Arc<IesProfile>, String>>,
}

impl LightFiles {
    /// The texture of a rectangle or a dome.
    pub(super) fn image(
        &mut self,
        prim: &Prim,
        kind: LuxKind,
        ignored: &mut Ignored,
    ) -> Result<LightFile<LightImage>, String> {
        let Some(file) = file_input(prim, "texture:file", ignored)? else { return Ok(None) };
        // A file within a package is named as `shot.usdz[sky.exr]`.
        let path = Path::new(file.name().trim_end_matches(']'));
        let extension = files::extension(path);
        if !is_light_image(&extension) {
            ignored.leave_out(format!("a light's .{extension} image"));
            return Ok(None);
        }
        let is_essential = kind == LuxKind::Dome && matches!(extension.as_str(), "exr" | "hdr");
        Ok(read_once(&mut self.images, &file, is_essential, ignored, |bytes, ignored| {
            LightImage::decode(path, bytes, ignored)
        }))
    }

    pub(super) fn profile(
        &mut self,
        prim: &Prim,
        ignored: &mut Ignored,
    ) -> Result<LightFile<IesProfile>, String> {
        let file = file_input(prim, "shaping:ies:file", ignored)?;
        Ok(file.and_then(|file| read_once(&mut self.profiles, &file, false, ignored, IesProfile::parse)))
    }
}

/// The file that an input names at the first frame.
pub(super) fn file_input<'a>(
    prim: &Prim<'a>,
    name: &str,
    ignored: &mut Ignored,
) -> Result<Option<ReferencedFile<'a>>, String> {
    let attribute = input_attribute(prim, name)?;
    if prim.any_time_varying(&[&attribute])? {
        ignored.leave_out(format!("all but the first frame's `{name}` of a light"));
    }
    prim.file(&attribute)
}

/// A file that is missing is left out with a warning, unless it is essential.
fn read_once<T>(
    known: &mut HashMap<String, Result<Arc<T>, String>>,
    file: &ReferencedFile,
    is_essential: bool,
    ignored: &mut Ignored,
    decode: impl FnOnce(&[u8], &mut Ignored) -> Result<T, String>,
) -> LightFile<T> {
    if let Some(contents) = known.get(file.name()) {
        return Some(contents.clone());
    }
    let contents = match file.read() {
        Ok(bytes) => {
            decode(&bytes, ignored).map(Arc::new).map_err(|cause| format!("{}: {cause}", file.name()))
        }
        Err(cause) if is_essential => return Some(Err(cause)),
        Err(_) => {
            ignored.leave_out(format!("a light's file {}, which cannot be read", file.short_name()));
            return None;
        }
    };
    known.insert(file.name().into(), contents.clone());
    Some(contents)
}

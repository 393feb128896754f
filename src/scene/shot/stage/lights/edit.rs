//! Applies the `light` of a `[[stage.edit]]` to a stage's lights and domes.

use crate::asset::AnimatedTransform;
use crate::error::{self, ensure};
use crate::files;
use crate::import::stage::LuxKind::{Cylinder, Disk, Distant, Dome, Rect, Sphere};
use crate::import::stage::{
    IesProfile, LightImage, LuxEmitter, LuxInputs, LuxKind, LuxLight, is_light_image,
};
use crate::loader::Folder;
use crate::scene::shot::PathPattern;
use crate::scene::shot::keys::{Color, LightEdit, PoleAxis};
use crate::warnings::Ignored;
use glam::{DAffine3, DVec3, Vec3};
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

const ALL_BUT_DOMES: &[LuxKind] = &[Cylinder, Disk, Distant, Rect, Sphere];

/// Changes the lights at or under a path. `is_enabled` has a flag for each of `lights`.
pub fn apply(
    path: &str,
    edit: &LightEdit,
    lights: &mut [LuxLight],
    is_enabled: &mut [bool],
    folder: &Folder,
) -> Result<(), String> {
    let pattern = PathPattern::new(path);
    let selected: Vec<usize> =
        (0..lights.len()).filter(|&index| pattern.covers(&lights[index].path)).collect();
    if selected.is_empty() {
        let paths: BTreeSet<&str> = lights.iter().map(|light| &*light.path).collect();
        return Err(format!("no light or dome is at or under it; {}", error::suggest(path, paths)));
    }
    for (key, is_given, kinds) in keys_of_some_kinds(edit) {
        let is_used = selected.iter().any(|&index| kinds.contains(&lights[index].emitter.kind));
        ensure!(!is_given || is_used, "no light at or under it is of a kind that has `{key}`");
    }

    let files = Files {
        image: edit.file.as_deref().map(|path| read_file(path, folder, decode_image)).transpose()?,
        profile: (edit.profile.as_deref())
            .map(|path| read_file(path, folder, |_, bytes, ignored| IesProfile::parse(bytes, ignored)))
            .transpose()?,
    };

    // Instances go on sharing an emitter. The old one is kept, so that no other takes its address.
    let mut edited: HashMap<*const LuxEmitter, [Arc<LuxEmitter>; 2]> = HashMap::new();
    for index in selected {
        let light = &mut lights[index];
        let [_, new] = edited
            .entry(Arc::as_ptr(&light.emitter))
            .or_insert_with(|| [light.emitter.clone(), edited_emitter(&light.emitter, edit, &files).into()]);
        light.emitter = new.clone();
        light.tags = light.tags.with_keys(edit.group.as_deref(), [&edit.light_link, &edit.shadow_link])?;

        if let Some(degrees) = edit.rotation.filter(|_| matches!(new.kind, Distant | Dome)) {
            let turn = AnimatedTransform::Fixed(DAffine3::from_rotation_y(degrees.0.to_radians()));
            light.transform = turn.compose(&light.transform);
        }
        set(&mut is_enabled[index], edit.enabled);
    }
    Ok(())
}

/// Each key that only some kinds of light have, whether the edit gives it, and those kinds.
fn keys_of_some_kinds(edit: &LightEdit) -> [(&'static str, bool, &'static [LuxKind]); 14] {
    [
        ("normalize", edit.normalize.is_some(), ALL_BUT_DOMES),
        ("radius", edit.radius.is_some(), &[Cylinder, Disk, Sphere]),
        ("width", edit.width.is_some(), &[Rect]),
        ("height", edit.height.is_some(), &[Rect]),
        ("length", edit.length.is_some(), &[Cylinder]),
        ("angle", edit.angle.is_some(), &[Distant]),
        ("cone_angle", edit.cone_angle.is_some(), ALL_BUT_DOMES),
        ("cone_softness", edit.cone_softness.is_some(), ALL_BUT_DOMES),
        ("focus", edit.focus.is_some(), ALL_BUT_DOMES),
        ("focus_tint", edit.focus_tint.is_some(), ALL_BUT_DOMES),
        ("profile", edit.profile.is_some(), ALL_BUT_DOMES),
        ("file", edit.file.is_some(), &[Dome, Rect]),
        ("rotation", edit.rotation.is_some(), &[Distant, Dome]),
        ("pole", edit.pole.is_some(), &[Dome]),
    ]
}

/// The files that an edit names. An inner `None` takes a light's file away.
struct Files {
    image: Option<Option<Arc<LightImage>>>,
    profile: Option<Option<Arc<IesProfile>>>,
}

/// Reads a file that an edit names, unless its path is empty.
fn read_file<T>(
    written: &Path,
    folder: &Folder,
    decode: impl FnOnce(&Path, &[u8], &mut Ignored) -> Result<T, String>,
) -> Result<Option<Arc<T>>, String> {
    if written.as_os_str().is_empty() {
        return Ok(None);
    }
    let path = folder.locate(written);
    let mut ignored = Ignored::default();
    let contents = folder.loader.read(&path).and_then(|bytes| decode(&path, &bytes, &mut ignored));
    ignored.report(Some(&path), &folder.loader.context.warnings);
    Ok(Some(contents.map_err(|cause| format!("{}: {cause}", path.display()))?.into()))
}

fn decode_image(path: &Path, bytes: &[u8], ignored: &mut Ignored) -> Result<LightImage, String> {
    ensure!(
        is_light_image(&files::extension(path)),
        "a light's image must be EXR, HDR, TIFF, .tx, PNG, JPEG, WebP, TGA or BMP"
    );
    LightImage::decode(path, bytes, ignored)
}

fn edited_emitter(original: &LuxEmitter, edit: &LightEdit, files: &Files) -> LuxEmitter {
    let mut emitter = original.clone();
    emitter.frames.iter_mut().for_each(|inputs| edit_inputs(inputs, edit));
    set(&mut emitter.visible, edit.visible);
    set(&mut emitter.has_pole_on_z, edit.pole.map(|pole| pole == PoleAxis::Z));
    if matches!(emitter.kind, Dome | Rect) {
        set(&mut emitter.image, files.image.clone().map(|image| image.map(Ok)));
    }
    if emitter.kind != Dome {
        set(&mut emitter.profile, files.profile.clone().map(|profile| profile.map(Ok)));
    }
    emitter
}

fn edit_inputs(inputs: &mut LuxInputs, edit: &LightEdit) {
    let amounts = [
        (&mut inputs.intensity, edit.intensity),
        (&mut inputs.diffuse, edit.diffuse),
        (&mut inputs.specular, edit.specular),
        (&mut inputs.radius, edit.radius),
        (&mut inputs.width, edit.width),
        (&mut inputs.height, edit.height),
        (&mut inputs.length, edit.length),
        (&mut inputs.angle, edit.angle),
        (&mut inputs.cone_angle, edit.cone_angle),
        (&mut inputs.focus, edit.focus),
    ];
    for (input, amount) in amounts {
        set(input, amount.map(|amount| amount.0));
    }
    let to_vector = |color: Color| -> DVec3 { Vec3::from(color).as_dvec3() };
    set(&mut inputs.color, edit.color.map(to_vector));
    set(&mut inputs.focus_tint, edit.focus_tint.map(to_vector));
    set(&mut inputs.shadow_color, edit.shadow_color.map(to_vector));
    set(&mut inputs.exposure, edit.exposure.map(|stops| stops.0));
    set(&mut inputs.cone_softness, edit.cone_softness.map(|share| share.0));
    set(&mut inputs.normalize, edit.normalize);
    set(&mut inputs.shadow_enable, edit.shadows);
    if let Some(kelvins) = edit.temperature {
        inputs.color_temperature = kelvins.0;
        inputs.enable_color_temperature = true;
    }
    inputs.intensity *= edit.gain.map_or(1.0, |gain| gain.0);
}

/// Replaces a value if the edit gives one.
fn set<T>(value: &mut T, given: Option<T>) {
    if let Some(given) = given {
        *value = given;
    }
}

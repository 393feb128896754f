//! Adds the clips of other files to an asset, by its `clips` key.

use super::keys::ClipFiles;
use crate::asset::{Clip, Rig, RigMatch};
use crate::error::{self, ensure};
use crate::import;
use crate::loader::Folder;
use crate::scene::Model;
use crate::warnings::{Subject, Warning};
use std::collections::BTreeSet;
use std::path::Path;

/// A file's clips, for this rig. With a `name`, it is the file's only clip or else the one of that name, and is given it.
fn read_clips(path: &Path, name: Option<&str>, rig: &Rig, folder: &Folder) -> Result<Vec<Clip>, String> {
    let source = import::read_rig(path, &folder.loader).map_err(|cause| cause.to_string())?;
    let in_file = |cause: String| format!("{}: {cause}", path.display());
    let chosen = match (name, &source.clips[..]) {
        (_, []) => return Err(in_file("it has no clips".into())),
        (None, all) | (_, all @ [_]) => all,
        (Some(name), all) => {
            let names = || all.iter().map(|clip| clip.name.as_str());
            let lacks_it = || {
                in_file(format!(
                    "it has several clips, and none is `{name}`; {}",
                    error::suggest(name, names())
                ))
            };
            std::slice::from_ref(all.iter().find(|clip| clip.name == name).ok_or_else(lacks_it)?)
        }
    };

    let matched = RigMatch::new(&source, rig).map_err(in_file)?;
    let mut missing = BTreeSet::new();
    let mut clips = Vec::new();
    for clip in chosen {
        let clip = matched.clip(clip, &mut missing).map_err(in_file)?;
        clips.push(Clip { name: name.map_or(clip.name, String::from), ..clip });
    }
    if !missing.is_empty() {
        let mut warning =
            Warning::left_out("the motion of joints and morph targets that the asset lacks").in_file(path);
        missing.into_iter().for_each(|name| warning.add_subject(|| Subject::Prim(name)));
        folder.loader.context.give(warning);
    }
    Ok(clips)
}

pub fn add_clips(model: &mut Model, files: &ClipFiles, folder: &Folder) -> Result<(), String> {
    let mesh_binding = model.asset.deforming.as_ref().map(|mesh| &mesh.binding);
    let mut bindings = mesh_binding.into_iter().chain(model.cage.as_ref().map(|cage| &cage.binding));
    ensure!(
        bindings.all(|binding| !binding.has_keys()),
        "its motion is stored as keys, so it takes no `clips`"
    );

    let files: Vec<(Option<&str>, &Path)> = match files {
        ClipFiles::Whole(files) => files.iter().map(|file| (None, file.as_path())).collect(),
        ClipFiles::Named(files) => {
            files.iter().map(|(name, file)| (Some(name.as_str()), file.as_path())).collect()
        }
    };
    for (name, file) in files {
        let path = folder.locate(file);
        for clip in read_clips(&path, name, &model.asset.rig, folder)? {
            ensure!(
                model.asset.rig.clips.iter().all(|own| own.name != clip.name),
                "{}: the asset already has a clip `{}`; give it another name, as in `clips = {{ walk = \"{}\" }}`",
                path.display(),
                clip.name,
                file.display()
            );
            model.add_clip(clip);
        }
    }
    Ok(())
}

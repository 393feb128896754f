//! Turns a shot file's `[assets.NAME]` into a model.

use super::asset_source::read_or_generate;
use super::{keys, materials};
use crate::cook::Recipe;
use crate::error::ensure;
use crate::loader::Folder;
use crate::numbered::Numbered;
use crate::scene::Model;
use crate::warnings::Warning;
use glam::DVec3;

impl Model {
    pub(super) fn from_keys(
        name: &str,
        keys: &keys::Asset,
        folder: &Folder,
        shot_fps: f64,
    ) -> Result<Self, String> {
        let may_have_frames = |file| Numbered::parse(file).is_some() || folder.loader.holds(file);
        let is_vertex_cache = keys.file.as_deref().is_some_and(may_have_frames);
        ensure!(
            keys.fps.is_none() || is_vertex_cache || keys.drive.is_some(),
            "`fps` is for a vertex cache, or for `drive`"
        );
        let fps = keys.fps.map_or(shot_fps, |fps| fps.0);
        let request = keys::subdivision_request(keys.subdivide, keys.scheme)?;
        let mut model = read_or_generate(keys, &folder.subdividing(request.is_some()), fps)?;

        if let Some(files) = &keys.clips {
            super::clips::add_clips(&mut model, files, folder)?;
        }

        let recipe = recipe_from_keys(keys);
        let is_cooked = model.cage.is_some();
        ensure!(
            !is_cooked || recipe == Recipe::default(),
            "a .cage is already cooked, so it takes no `grid`, `tolerance`, `tets`, `binding` or `strain_limit`"
        );
        if let Some(skinning) = keys.skinning {
            ensure!(!is_cooked, "a .cage is already cooked, so it takes no `skinning`; give `cook` the flag");
            model.asset.set_skinning(skinning)?;
        }
        if let Some(request) = request {
            ensure!(
                !is_cooked,
                "a .cage is already cooked, so it takes no `subdivide` or `scheme`; give `cook` the flag"
            );
            ensure!(model.asset.splats().is_none(), "splats cannot be subdivided");
            request.apply(&mut model.asset);
        }
        if let Some(up) = keys.up {
            ensure!(!is_cooked, "a .cage is already cooked, so it takes no `up`");
            model.asset.rotate_splats_up(DVec3::from(up).as_vec3())?;
        }

        if let Some(file) = keys.file.as_ref().filter(|_| !model.asset.lights.is_empty()) {
            let warning = Warning::left_out("the lights of a model that is used as an asset");
            folder.loader.context.give(warning.in_file(&folder.locate(file)).at_prim(name));
        }

        model.name = name.into();
        model.mode = keys.mode;
        model.set_recipe(recipe.checked()?);
        materials::change_by_name(vec![&mut model.asset], &keys.materials, folder)?;
        model.follow_job(false, &folder.loader);
        if let Some(pattern) = &keys.drive {
            model.drive(&folder.locate(pattern), fps, &folder.loader).map_err(|cause| cause.to_string())?;
        }
        Ok(model)
    }
}

fn recipe_from_keys(keys: &keys::Asset) -> Recipe {
    Recipe {
        grid: keys.grid.map(|grid| grid.0),
        tolerance: keys.tolerance,
        tets: keys.tets,
        binding: keys.binding.unwrap_or_default(),
        strain_limit: keys.strain_limit,
        wind_cells: None,
    }
}

//! Takes a scene that has been read again, and forgets what was made of the models that have been replaced.

use super::volumes::GridCache;
use super::{CompiledScene, RigTables, materials, prepare_models};
use crate::error::Result;
use crate::prepare;
use crate::scene::{Changes, Scene};
use std::sync::Arc;

impl CompiledScene {
    /// Becomes a scene that has been read again. A model with the fingerprint of the one in its place keeps its cages
    /// and its tables. After a failure it is of no use, so call this on a clone.
    pub fn adopt(&mut self, scene: Scene) -> Result<()> {
        let cache = self.context.cache.clone();
        // A grid is known only by its file's name, so it is kept only for a clone of this scene.
        if !scene.models.iter().any(|model| model.fingerprint.is_some()) {
            self.grids = GridCache::default();
        }
        self.edit().adopt(scene, &cache);
        self.update()?;
        self.grids_of(self.scene.frames_chosen_for()[0]).map(drop)
    }

    /// How many models edits have had compiled anew.
    pub fn models_made(&self) -> u64 {
        self.models_made
    }

    /// Has the models tessellated again that the camera has come too near to.
    pub(super) fn undo_coarse_tessellations(&mut self) {
        let changes = &mut self.edits.changes;
        let may_be_nearer = changes.camera || !changes.copies.is_empty();
        if may_be_nearer && self.scene.models.iter().any(|model| model.untessellated.is_some()) {
            let scene = Arc::make_mut(&mut self.scene);
            for index in prepare::too_coarse(scene) {
                scene.models[index].undo_tessellation();
                changes.add_model(index);
            }
        }
    }

    /// Forgets all that these changes have made void, and tessellates any new models.
    pub(super) fn forget_replaced(&mut self, changes: &Changes) -> Result<()> {
        if changes.environment {
            self.tables.forget_environment();
        }
        for &model in &changes.clips {
            let rig = RigTables::new(&self.scene.models[model].asset.rig)?;
            self.tables.shapes().for_each(|shapes| shapes.set_rig(model, &rig));
        }
        if changes.models.is_empty() && !changes.has_fewer_models {
            return Ok(());
        }

        let are_new = changes.models.iter().filter(|&&model| self.scene.models[model].fingerprint.is_some());
        self.models_made += are_new.count() as u64;
        let count = self.scene.models.len();
        let is_kept = |model: usize| model < count && !changes.models.contains(&model);
        self.arrangement = self.arrangement.with_models(is_kept);
        self.tables.shapes().for_each(|shapes| shapes.keep_models(is_kept));
        self.cage_chooser.iter_mut().for_each(|chooser| chooser.keep_models(is_kept));
        prepare_models(Arc::make_mut(&mut self.scene), &self.context)?;
        materials::warn_of_approximations(&self.scene, &self.context.warnings);
        Ok(())
    }
}

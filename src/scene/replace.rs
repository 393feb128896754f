//! Edits that replace whole parts of a loaded scene by those of one that has just been read.

use super::{Environment, Light, Model, ModelCopy, Scene, SceneEditor, Winds};
use crate::cache::Cache;
use crate::import::stage::LuxLight;
use std::collections::BTreeSet;
use std::sync::Arc;

impl Environment {
    /// Whether both are known to have the same tables on a device.
    fn has_same_tables(&self, other: &Self) -> bool {
        let image_of = |dome: &LuxLight| dome.emitter.image().map(Arc::as_ptr);
        self.domes.iter().map(image_of).eq(other.domes.iter().map(image_of))
            && (self.color, self.primaries, self.rotation) == (other.color, other.primaries, other.rotation)
            && self.image == other.image
    }
}

/// The addresses of the textures and the profiles of a scene's lights.
fn light_files(scene: &Scene) -> BTreeSet<usize> {
    let emitters = scene.lights.iter().filter_map(Light::lux);
    let images = emitters.clone().filter_map(|emitter| Some(Arc::as_ptr(emitter.image()?).addr()));
    images.chain(emitters.filter_map(|emitter| Some(Arc::as_ptr(emitter.profile()?).addr()))).collect()
}

impl SceneEditor<'_> {
    /// Replaces a model, or adds one after the last. Whatever has been made of the earlier one stays, as far as their
    /// fingerprints agree.
    pub fn set_model(&mut self, index: usize, mut model: Model, cache: &Cache) {
        let changes = &mut self.log.changes;
        let Some(earlier) = self.scene.models.get_mut(index) else {
            changes.add_model(self.scene.models.len());
            self.scene.models.push(model);
            return;
        };
        let both = earlier.fingerprint.zip(model.fingerprint).filter(|(old, new)| old.body == new.body);
        match both {
            Some((old, new)) if old.clips == new.clips => {}
            Some(_) if earlier.cage_suits_clips_of(&model, cache) => {
                earlier.take_clips(&mut model);
                changes.clips.insert(index);
                changes.copies.insert(index);
            }
            _ => {
                *earlier = model;
                changes.add_model(index);
                return;
            }
        }
        if earlier.take_looks(model) {
            changes.materials.insert(index);
        }
    }

    /// All the copies, of which the caller changes only those of these models. Earlier ids of copies are void.
    pub fn copies_of(&mut self, models: impl IntoIterator<Item = usize>) -> &mut Vec<ModelCopy> {
        self.log.changes.copies.extend(models);
        self.log.copy_ids = Default::default();
        self.scene.copies.to_mut()
    }

    pub fn set_winds(&mut self, winds: Winds) {
        self.scene.winds = winds;
        self.log.changes.camera = true;
    }

    /// Takes another scene's frames, settings, lights and media. Earlier ids of lights are void.
    pub fn take_surroundings(&mut self, other: &mut Scene) {
        let changes = &mut self.log.changes;
        let scene = &mut *self.scene;
        let (old, new) = (scene.settings, other.settings);
        changes.lights = true;
        changes.light_files |= old.space != new.space || light_files(scene) != light_files(other);
        changes.settings |= old != new;
        changes.camera |= old != new || (scene.fps, scene.first_frame) != (other.fps, other.first_frame);
        changes.environment |=
            (old.space, old.filter, old.filter_width) != (new.space, new.filter, new.filter_width);
        if (old.space, old.texture_memory) != (new.space, new.texture_memory) {
            changes.materials.extend(0..scene.models.len());
        }
        scene.settings = new;
        scene.fps = other.fps;
        scene.first_frame = other.first_frame;
        scene.frames = other.frames.clone();
        scene.exact_level_for = other.exact_level_for;
        scene.lights = std::mem::take(&mut other.lights);
        scene.atmosphere = other.atmosphere.take();
        scene.volumes = std::mem::take(&mut other.volumes);
        self.log.light_ids = Default::default();
    }

    pub fn set_environment(&mut self, environment: Environment) {
        self.log.changes.environment |= !self.scene.environment.has_same_tables(&environment);
        self.log.changes.lights = true;
        self.scene.environment = environment;
    }

    /// Becomes a scene that has been read again. Each model is held against the one in its place.
    pub fn adopt(&mut self, mut scene: Scene, cache: &Cache) {
        scene.fingerprint_models();
        self.take_surroundings(&mut scene);
        self.set_environment(scene.environment);
        self.set_camera(scene.camera);
        self.set_winds(scene.winds);

        let count = scene.models.len();
        if self.scene.models.len() > count {
            self.scene.models.truncate(count);
            self.log.changes.drop_models_from(count);
        }
        for (index, model) in scene.models.into_iter().enumerate() {
            self.set_model(index, model, cache);
        }
        self.scene.copies = scene.copies;
        self.scene.excerpt = scene.excerpt;
        self.scene.block = scene.block;
        self.log.changes.copies.extend(0..count);
        self.log.copy_ids = Default::default();
    }
}

//! Keeps the models and the copies of a live stage's parts in one scene.
//!
//! Each model has a slot, which is its index in that scene. Parts share a slot if their models are equal, and a model
//! that has been edited takes the slot of what it was, to keep as much of that as it can.

use crate::asset::Material;
use crate::cache::Cache;
use crate::scene::{Fingerprint, Model, ModelCopy, Scene, SceneEditor, Wind, WindField};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

/// All that tells one model from another.
type Identity = (Fingerprint, u128);

fn identity_of(model: &Model) -> Identity {
    (model.fingerprint.expect("a part's models have fingerprints"), model.looks_digest())
}

/// One place in the scene's list of models.
struct Slot {
    /// `None` once it has been vacated.
    identity: Option<Identity>,
    material_count: usize,
    has_light: bool,
    /// How many times parts use it.
    users: usize,
}

/// What the scene holds of one part.
struct Held {
    slots: Vec<usize>,
    copy_count: usize,
    wind_fields: Vec<WindField>,
}

/// What has been read of one part, and is not in the scene yet.
struct Waiting {
    models: Vec<Model>,
    copies: Vec<ModelCopy>,
    wind_fields: Vec<WindField>,
}

#[derive(Default)]
pub struct Geometry {
    /// In the order of their copies and of their winds.
    held: IndexMap<String, Held>,
    removed: BTreeSet<String>,
    waiting: BTreeMap<String, Waiting>,
    slots: Vec<Slot>,
}

fn has_light(model: &Model) -> bool {
    model.asset.materials.iter().any(Material::is_light)
}

/// Renumbers the physical winds of a part's copies, whose first has moved from one place in the scene's list to another.
fn move_winds(copies: &mut [ModelCopy], from: usize, to: usize) {
    for wind in copies.iter_mut().flat_map(|copy| &mut copy.wind) {
        if let Wind::Physical { field, .. } | Wind::Stirring { field, .. } = wind {
            *field = *field - from as u32 + to as u32;
        }
    }
}

impl Geometry {
    pub fn put(&mut self, name: &str, mut scene: Scene) {
        let copies = std::mem::take(scene.copies.to_mut());
        self.waiting
            .insert(name.into(), Waiting { models: scene.models, copies, wind_fields: scene.winds.fields });
    }

    pub fn remove(&mut self, name: &str) {
        self.waiting.remove(name);
        if self.held.contains_key(name) {
            self.removed.insert(name.into());
        }
    }

    pub fn has_changed(&self) -> bool {
        !(self.removed.is_empty() && self.waiting.is_empty())
    }

    pub fn model_count(&self) -> usize {
        self.slots.iter().filter(|slot| slot.users > 0).count()
    }

    /// Whether any mesh will be a light, once the changes are applied.
    pub fn has_mesh_light(&self) -> bool {
        let mut kept = self.held.iter().filter(|(name, _)| !self.removed.contains(*name));
        let is_kept = self.slots.iter().any(|slot| slot.has_light)
            && kept.any(|(_, part)| part.slots.iter().any(|&slot| self.slots[slot].has_light));
        is_kept || self.waiting.values().flat_map(|part| &part.models).any(has_light)
    }

    pub fn wind_fields(&self) -> Vec<WindField> {
        self.held.values().flat_map(|part| part.wind_fields.iter().cloned()).collect()
    }

    /// Brings a scene up to date. It must be the one that has had all earlier changes.
    pub fn apply(&mut self, editor: &mut SceneEditor, cache: &Cache) {
        if !self.has_changed() {
            return;
        }
        self.take_out_removed(editor);
        let mut waiting = std::mem::take(&mut self.waiting);
        let model_counts = Vec::from_iter(waiting.values().map(|part| part.models.len()));
        let models = waiting.values_mut().flat_map(|part| std::mem::take(&mut part.models)).collect();
        let mut unused_slots = &self.place_models(models, editor, cache)[..];

        let mut first_wind: usize = self.held.values().map(|part| part.wind_fields.len()).sum();
        for ((name, Waiting { mut copies, wind_fields, .. }), model_count) in
            waiting.into_iter().zip(model_counts)
        {
            let slots = unused_slots.split_off(..model_count).expect("each model has a slot").to_vec();
            copies.iter_mut().for_each(|copy| copy.model = slots[copy.model]);
            move_winds(&mut copies, 0, first_wind);
            first_wind += wind_fields.len();
            let copy_count = copies.len();
            editor.copies_of(slots.iter().copied()).extend(copies);
            self.held.insert(name, Held { slots, copy_count, wind_fields });
        }

        for (index, slot) in self.slots.iter_mut().enumerate().filter(|(_, slot)| slot.users == 0) {
            if slot.identity.take().is_some() {
                editor.set_model(index, Model::vacant(slot.material_count), cache);
            }
        }
    }

    /// Takes the copies of the parts that have gone out of the scene. Their models stay for now.
    fn take_out_removed(&mut self, editor: &mut SceneEditor) {
        let removed = std::mem::take(&mut self.removed);
        let freed = Vec::from_iter(removed.iter().flat_map(|name| self.held[name].slots.iter().copied()));
        freed.iter().for_each(|&slot| self.slots[slot].users -= 1);
        let copies = editor.copies_of(freed);

        let mut unvisited = &mut copies[..];
        let mut first_wind = 0;
        let mut removed_winds = 0;
        for (name, part) in &self.held {
            let own = unvisited.split_off_mut(..part.copy_count).expect("the scene has each part's copies");
            if removed.contains(name) {
                removed_winds += part.wind_fields.len();
            } else if removed_winds > 0 {
                move_winds(own, first_wind, first_wind - removed_winds);
            }
            first_wind += part.wind_fields.len();
        }

        let parts = self.held.iter();
        let mut are_kept =
            parts.flat_map(|(name, part)| std::iter::repeat_n(!removed.contains(name), part.copy_count));
        copies.retain(|_| are_kept.next() == Some(true));
        self.held.retain(|name, _| !removed.contains(name));
    }

    /// Gives each model a slot, and returns those.
    fn place_models(&mut self, models: Vec<Model>, editor: &mut SceneEditor, cache: &Cache) -> Vec<usize> {
        let identities = Vec::from_iter(models.iter().map(identity_of));
        let all = self.slots.iter().enumerate();
        let mut by_identity: FxHashMap<Identity, usize> =
            all.filter_map(|(index, slot)| Some((slot.identity?, index))).collect();

        // Models that the scene has already keep their slots from the others.
        let mut is_free = Vec::from_iter(self.slots.iter().map(|slot| slot.users == 0));
        identities
            .iter()
            .filter_map(|identity| by_identity.get(identity))
            .for_each(|&slot| is_free[slot] = false);

        // The rest take a slot with the same body, or else any that leaves the later materials their numbers.
        let bodies = BTreeSet::from_iter(identities.iter().map(|(fingerprint, _)| fingerprint.body));
        let mut by_body: FxHashMap<u128, Vec<usize>> = FxHashMap::default();
        let mut by_material_count: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        for (index, slot) in self.slots.iter().enumerate().filter(|&(index, _)| is_free[index]) {
            match slot.identity.map(|(fingerprint, _)| fingerprint.body).filter(|body| bodies.contains(body))
            {
                Some(body) => by_body.entry(body).or_default().push(index),
                None => by_material_count.entry(slot.material_count).or_default().push(index),
            }
        }

        let place = |(model, identity): (Model, Identity)| {
            let index = *by_identity.entry(identity).or_insert_with(|| {
                let material_count = model.asset.materials.len();
                let slot =
                    Slot { identity: Some(identity), material_count, has_light: has_light(&model), users: 0 };
                let alike = by_body.get_mut(&identity.0.body).and_then(Vec::pop);
                let index = alike.or_else(|| by_material_count.get_mut(&material_count)?.pop());
                let index = index.unwrap_or(self.slots.len());
                match self.slots.get_mut(index) {
                    Some(earlier) => *earlier = slot,
                    None => self.slots.push(slot),
                }
                editor.set_model(index, model, cache);
                index
            });
            self.slots[index].users += 1;
            index
        };
        models.into_iter().zip(identities).map(place).collect()
    }
}

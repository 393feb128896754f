//! Edits to a scene that is loaded. Each names what it changes by an id, and is noted for the next compile.

use super::{Block, Camera, Light, MAX_SCENE_COPIES, ModelCopy, Mount, Scene};
use crate::asset::Material;
use crate::error::{Error, Result};
use glam::{DAffine3, Vec3};
use std::borrow::Cow;
use std::collections::BTreeSet;

/// A light of a loaded scene. It stays the same while other lights come and go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LightId(usize);

/// A copy in a loaded scene. It stays the same while other copies come and go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CopyId(usize);

/// A material of one asset in a loaded scene.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MaterialId {
    model: usize,
    material: usize,
}

/// The ids of a list that grows only at its end. An item's id is the index that it would have if none were removed.
#[derive(Clone, Default)]
pub(super) struct Ids {
    /// In rising order.
    removed: Vec<usize>,
}

impl Ids {
    /// Every id that is or will be in use, in the list's order.
    fn all(&self) -> impl Iterator<Item = usize> {
        (0..).filter(|id| self.removed.binary_search(id).is_err())
    }

    /// The id that an item gets when it is added to a list of this length.
    fn next(&self, length: usize) -> usize {
        length + self.removed.len()
    }

    fn index(&self, id: usize, length: usize) -> Option<usize> {
        let removed_before = self.removed.binary_search(&id).err()?;
        Some(id - removed_before).filter(|&index| index < length)
    }

    fn remove(&mut self, ids: impl IntoIterator<Item = usize>) {
        self.removed.extend(ids);
        self.removed.sort_unstable();
        self.removed.dedup();
    }
}

/// What has been edited since a scene was last compiled.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Changes {
    pub camera: bool,
    pub lights: bool,
    /// Whether the lights may have other textures or profiles.
    pub light_files: bool,
    /// Whether the environment, the filter or the colour space has changed.
    pub environment: bool,
    pub settings: bool,
    /// The models that are new, or have taken another's place.
    pub models: BTreeSet<usize>,
    /// The models that have other clips for the same cages.
    pub clips: BTreeSet<usize>,
    /// Whether the last models have gone.
    pub has_fewer_models: bool,
    /// The models whose materials have changed.
    pub materials: BTreeSet<usize>,
    /// The models whose copies have changed, come or gone.
    pub copies: BTreeSet<usize>,
}

impl Changes {
    /// The changes from no scene at all to this one.
    pub fn everything(scene: &Scene) -> Self {
        let models = || (0..scene.models.len()).collect();
        Self { camera: true, lights: true, materials: models(), copies: models(), ..Self::default() }
    }

    pub fn add_model(&mut self, index: usize) {
        self.models.insert(index);
        self.materials.insert(index);
        self.copies.insert(index);
    }

    pub(super) fn drop_models_from(&mut self, first: usize) {
        for models in [&mut self.models, &mut self.clips, &mut self.materials, &mut self.copies] {
            models.retain(|&index| index < first);
        }
        self.has_fewer_models = true;
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// What a scene's owner keeps between edits: the ids, and the changes that are not compiled yet.
#[derive(Clone, Default)]
pub struct EditLog {
    pub(super) light_ids: Ids,
    pub(super) copy_ids: Ids,
    pub changes: Changes,
}

impl EditLog {
    pub fn lights<'a>(&self, scene: &'a Scene) -> impl Iterator<Item = (LightId, &'a Light)> {
        self.light_ids.all().map(LightId).zip(&scene.lights)
    }

    pub fn copies<'a>(&self, scene: &'a Scene) -> impl Iterator<Item = (CopyId, Cow<'a, ModelCopy>)> {
        self.copy_ids.all().map(CopyId).zip(scene.copies.iter())
    }

    /// Each material's id, and its name as Cryptomatte has it.
    pub fn materials(scene: &Scene) -> impl Iterator<Item = (MaterialId, String)> {
        scene.models.iter().enumerate().flat_map(|(model, source)| {
            let names = source.material_names().enumerate();
            names.map(move |(material, name)| (MaterialId { model, material }, name))
        })
    }
}

/// The only way to change a scene that has been compiled. An edit that is refused changes nothing.
pub struct SceneEditor<'a> {
    pub(super) scene: &'a mut Scene,
    pub(super) log: &'a mut EditLog,
}

fn absent(id: impl std::fmt::Debug) -> Error {
    Error::Usage(format!("{id:?} has been removed, or belongs to another renderer"))
}

/// The same limit as a shot file's numbers have.
fn check_transform(transform: DAffine3) -> Result<()> {
    if transform.to_cols_array().iter().all(|number| number.abs() <= 1e15) {
        return Ok(());
    }
    Err(Error::Usage("a copy's transform must be made of numbers within ±1e15".into()))
}

impl<'a> SceneEditor<'a> {
    pub fn new(scene: &'a mut Scene, log: &'a mut EditLog) -> Self {
        Self { scene, log }
    }

    fn light_index(&self, id: LightId) -> Result<usize> {
        self.log.light_ids.index(id.0, self.scene.lights.len()).ok_or_else(|| absent(id))
    }

    fn copy_index(&self, id: CopyId) -> Result<usize> {
        self.log.copy_ids.index(id.0, self.scene.copies.len()).ok_or_else(|| absent(id))
    }

    /// The copy, noted as changed.
    fn change_copy(&mut self, id: CopyId) -> Result<&mut ModelCopy> {
        let index = self.copy_index(id)?;
        self.log.changes.copies.insert(self.scene.copies.template(index).model);
        Ok(self.scene.copies.get_mut(index))
    }

    pub fn set_camera(&mut self, camera: Camera) {
        self.scene.camera = camera;
        self.log.changes.camera = true;
    }

    /// Has all that the camera decides chosen again, for another block of frames.
    pub fn enter_block(&mut self, block: Option<Block>) {
        self.scene.enter_block(block);
        self.log.changes.camera = true;
    }

    pub fn set_light(&mut self, id: LightId, light: Light) -> Result<()> {
        let index = self.light_index(id)?;
        self.scene.lights[index] = light;
        self.log.changes.lights = true;
        Ok(())
    }

    pub fn add_light(&mut self, light: Light) -> LightId {
        let id = self.log.light_ids.next(self.scene.lights.len());
        self.scene.lights.push(light);
        self.log.changes.lights = true;
        LightId(id)
    }

    pub fn remove_light(&mut self, id: LightId) -> Result<()> {
        let index = self.light_index(id)?;
        self.scene.lights.remove(index);
        self.log.light_ids.remove([id.0]);
        self.log.changes.lights = true;
        Ok(())
    }

    /// Replaces a material with what `change` makes of it.
    pub fn change_material(
        &mut self,
        id: MaterialId,
        change: impl FnOnce(&Material) -> Result<Material>,
    ) -> Result<()> {
        let model = self.scene.models.get_mut(id.model).ok_or_else(|| absent(id))?;
        let material = model.asset.materials.get_mut(id.material).ok_or_else(|| absent(id))?;
        *material = change(material)?;
        self.log.changes.materials.insert(id.model);
        Ok(())
    }

    pub fn move_copy(&mut self, id: CopyId, transform: DAffine3) -> Result<()> {
        check_transform(transform)?;
        self.change_copy(id)?.move_to(transform);
        Ok(())
    }

    pub fn tint_copy(&mut self, id: CopyId, tint: Vec3) -> Result<()> {
        if !(tint.is_finite() && tint.min_element() >= 0.0) {
            return Err(Error::Usage(format!("the tint {tint} is not a colour")));
        }
        self.change_copy(id)?.tint = tint;
        Ok(())
    }

    /// Adds a copy that is like another, but for its name and its place.
    pub fn add_copy(&mut self, like: CopyId, name: &str, transform: DAffine3) -> Result<CopyId> {
        check_transform(transform)?;
        let count = self.scene.copies.len();
        if count >= MAX_SCENE_COPIES {
            return Err(Error::Usage(format!("the scene has {count} copies, which is the limit")));
        }
        let original = self.change_copy(like)?.clone();
        let mut copy = ModelCopy { entry: name.into(), matte: name.into(), number: None, ..original };
        copy.move_to(transform);
        self.scene.copies.push(copy);
        Ok(CopyId(self.log.copy_ids.next(count)))
    }

    pub fn remove_copies(&mut self, ids: &[CopyId]) -> Result<()> {
        let indices: BTreeSet<usize> = ids.iter().map(|&id| self.copy_index(id)).collect::<Result<_>>()?;
        let mut mounts = self.scene.lights.iter().map(|light| &light.mount).chain([&self.scene.camera.mount]);
        if indices.contains(&0) && mounts.any(|mount| matches!(mount, Mount::Node(_))) {
            let name = self.scene.copies.get(0).name();
            return Err(Error::Usage(format!("the camera or a light rides on {name}; replace that first")));
        }
        self.log.changes.copies.extend(indices.iter().map(|&index| self.scene.copies.template(index).model));
        self.scene.copies.remove(&indices);
        self.log.copy_ids.remove(ids.iter().map(|id| id.0));
        Ok(())
    }
}

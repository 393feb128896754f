//! Traits that change a material: its colour, or its whole look.

use super::build::VarietyBuilder;
use super::{Looks, MaterialVariety};
use crate::asset::Material;
use crate::error::{self, ensure};
use crate::loader::Folder;
use crate::scene::shot::keys::{self, TextureKey};
use crate::scene::shot::materials::MaterialChanger;
use glam::Vec3;
use std::collections::BTreeSet;

impl VarietyBuilder<'_> {
    /// Adds a material, and returns its index.
    pub(super) fn push_material(&mut self, material: Material, variety: MaterialVariety) -> u32 {
        self.asset.materials.push(material);
        self.variety.materials.push(variety);
        self.asset.materials.len() as u32 - 1
    }

    /// The indices of the materials that a trait's `material` names.
    fn named_materials(&self, keys: &keys::Trait) -> Result<Vec<usize>, String> {
        let names = keys.material.as_ref().map_or(&[][..], keys::Names::as_slice);
        ensure!(!names.is_empty(), "its list of materials is empty");
        let materials = &self.asset.materials;
        let known: BTreeSet<&str> = materials.iter().map(|material| material.name.as_str()).collect();
        if let Some(name) = names.iter().find(|name| !known.contains(name.as_str())) {
            return Err(format!("the asset has no material `{name}`; {}", error::suggest(name, known)));
        }
        Ok((0..materials.len()).filter(|&index| names.contains(&materials[index].name)).collect())
    }

    /// Adds a material for each of a trait's `textures` or `looks`, if it has those.
    pub(super) fn add_looks(
        &mut self,
        keys: &keys::Trait,
        column: u32,
        folder: &Folder,
    ) -> Result<(), String> {
        let with_texture = |texture: &TextureKey| keys::Material {
            base_color_texture: Some(TextureKey::Table(texture.table())),
            ..keys::Material::default()
        };
        let textured: Vec<keys::Material> = keys.textures.iter().flatten().map(with_texture).collect();
        let changes =
            Vec::from_iter(textured.iter().chain(keys.looks.iter().flat_map(|looks| looks.values())));
        if changes.is_empty() {
            return Ok(());
        }

        let mut changer = MaterialChanger::new(folder);
        for index in self.named_materials(keys)? {
            ensure!(
                self.variety.materials[index].looks.is_none(),
                "another trait has `textures` or `looks` for the material `{}`",
                self.asset.materials[index].name
            );
            let first_material = self.asset.materials.len() as u32;
            for change in &changes {
                let look = changer.changed(self.asset, index, change)?;
                self.push_material(look, MaterialVariety::default());
            }
            self.variety.materials[index].looks =
                Some(Looks { column, first_material, count: changes.len() as u32 });
        }
        changer.finish();
        Ok(())
    }

    /// Has each copy give a trait's materials their base colour, if it has `colors` or `between`.
    pub(super) fn add_colors(&mut self, keys: &keys::Trait, column: u32) -> Result<(), String> {
        if keys.colors.is_none() && keys.between.is_none() {
            return Ok(());
        }
        for index in self.named_materials(keys)? {
            let material = &mut self.asset.materials[index];
            let earlier_column = self.variety.materials[index].color_column.replace(column);
            ensure!(earlier_column.is_none(), "another trait colours the material `{}`", material.name);
            material.base_color = Vec3::ONE.extend(material.base_color.w);
        }
        Ok(())
    }
}

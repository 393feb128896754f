//! Optional parts: the meshes, nodes or materials of an asset that only some copies have.

use super::build::VarietyBuilder;
use super::{Item, MaterialVariety};
use crate::asset::{Alpha, Asset, Material, Part};
use crate::error::{self, ensure};
use crate::scene::shot::keys;
use glam::{Vec3, Vec4};
use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

/// A rigid entry has a byte for its group of parts, of which zero is those that are not optional.
const MOST_GROUPS: usize = u8::MAX as usize;

/// A material that no ray meets, and that gives no light.
fn clear_material() -> Material {
    Material {
        base_color: Vec4::ZERO,
        alpha: Alpha::Mask { cutoff: 1.0 },
        ..Material::dielectric("absent", Vec3::ZERO, 1.0)
    }
}

/// The names that a node or a mesh goes by. One from a stage has its path, and the name of each prim along that.
fn aliases(name: &str) -> impl Iterator<Item = &str> {
    let prims = name.strip_prefix('/').into_iter().flat_map(|path| path.split('/'));
    prims.chain([name]).filter(|alias| !alias.is_empty())
}

impl VarietyBuilder<'_> {
    /// Makes each of a trait's `parts` optional, if it has those.
    pub(super) fn add_parts(&mut self, keys: &keys::Trait, column: u32) -> Result<(), String> {
        for (names, number) in keys.parts.iter().flatten().zip(1..) {
            ensure!(!names.as_slice().is_empty(), "a list among its `parts` is empty");
            for name in names.as_slice() {
                self.make_optional(name, Item { column, number })?;
            }
        }
        Ok(())
    }

    /// For each node, whether it has this name or is under one that has.
    ///
    /// A mesh often has the name of the joint that it hangs from, and then only the mesh is meant.
    fn nodes_under(&self, name: &str) -> Vec<bool> {
        let Asset { rig, deforming, .. } = &*self.asset;
        let mut has_part = vec![false; rig.nodes.len()];
        self.asset.own_parts().iter().for_each(|part| has_part[part.node as usize] = true);
        let names_a_part =
            rig.node_names.iter().zip(&has_part).any(|(own, &has_part)| has_part && own == name);
        let names_a_mesh = names_a_part
            || deforming.iter().flat_map(|mesh| &mesh.named_triangles).any(|(own, _)| own == name);

        let mut is_under: Vec<bool> = Vec::new();
        for ((node, own), has_part) in rig.nodes.iter().zip(&rig.node_names).zip(has_part) {
            let is_named = aliases(own).any(|alias| alias == name) && (has_part || !names_a_mesh);
            is_under.push(is_named || node.parent.is_some_and(|parent| is_under[parent as usize]));
        }
        is_under
    }

    /// Makes optional the meshes with this name or under the nodes with it, or else the materials.
    fn make_optional(&mut self, name: &str, item: Item) -> Result<(), String> {
        let overlap = |()| format!("`{name}` is, or holds, a part that is optional already");
        let has_any = self.claim_meshes(name, &self.nodes_under(name), item).map_err(overlap)?
            || self.claim_materials(name, item).map_err(overlap)?;
        ensure!(
            has_any,
            "the asset has no mesh or material `{name}`, and no mesh under a node of that name; {}",
            error::suggest(name, self.part_names())
        );
        Ok(())
    }

    /// The names of the asset's meshes and materials.
    fn part_names(&self) -> BTreeSet<&str> {
        let asset = &*self.asset;
        let rigid = asset.own_parts().iter().filter_map(|part| asset.rig.node_names.get(part.node as usize));
        let deforming = asset.deforming.iter().flat_map(|mesh| &mesh.named_triangles).map(|(name, _)| name);
        let materials = asset.materials.iter().map(|material| &material.name);
        rigid
            .chain(deforming)
            .chain(materials)
            .flat_map(|name| aliases(name))
            .filter(|name| !name.starts_with('/'))
            .collect()
    }

    /// Gives an item the meshes with this name or on the chosen nodes. Returns whether there are any, and fails if
    /// another item has one.
    fn claim_meshes(&mut self, name: &str, is_chosen: &[bool], item: Item) -> Result<bool, ()> {
        let mut has_any = false;
        for (part, owner) in self.asset.own_parts().iter().zip(&mut self.part_items) {
            if is_chosen.get(part.node as usize) == Some(&true) {
                has_any = true;
                if owner.replace(item).is_some_and(|earlier| earlier != item) {
                    return Err(());
                }
            }
        }

        let Some(mesh) = &self.asset.deforming else { return Ok(has_any) };
        let chosen_nodes =
            self.asset.rig.node_names.iter().zip(is_chosen).filter(|&(_, &is_chosen)| is_chosen);
        let names: BTreeSet<&str> = chosen_nodes.map(|(name, _)| name.as_str()).collect();
        let is_claimed = |own: &str| names.contains(own) || aliases(own).any(|alias| alias == name);
        let named = mesh.named_triangles.iter().filter(|(own, _)| is_claimed(own));
        let ranges = Vec::from_iter(named.map(|(_, range)| range.clone()));
        let mut materials = mesh.materials.clone();
        for range in ranges {
            has_any = true;
            self.give_own_materials(&mut materials[range], item, false)?;
        }
        self.asset.deforming.get_or_insert_default().materials = materials;
        Ok(has_any)
    }

    /// The same for the materials with this name.
    fn claim_materials(&mut self, name: &str, item: Item) -> Result<bool, ()> {
        let mut has_any = false;
        for (material, variety) in self.asset.materials.iter().zip(&mut self.variety.materials) {
            if material.name == name {
                has_any = true;
                if variety.part.replace(item).is_some_and(|earlier| earlier != item) {
                    return Err(());
                }
            }
        }
        Ok(has_any)
    }

    /// Replaces some triangles' materials by copies that belong to an item. It fails if one belongs to another.
    fn give_own_materials<'m>(
        &mut self,
        materials: impl IntoIterator<Item = &'m mut u32>,
        item: Item,
        is_in_group: bool,
    ) -> Result<(), ()> {
        let mut copies = HashMap::new();
        for material in materials {
            let index = *material as usize;
            let shared = self.variety.materials[index];
            if shared.part.is_some_and(|earlier| earlier != item) {
                return Err(());
            }
            let own = MaterialVariety { part: Some(item), is_in_group, ..shared };
            let add_copy = || self.push_material(self.asset.materials[index].clone(), own);
            *material = *copies.entry(index).or_insert_with(add_copy);
        }
        Ok(())
    }

    /// Sorts the rigid parts into a group for each item, once all are known. The props stay last.
    pub(super) fn group_parts(&mut self) -> Result<(), String> {
        let own_count = self.asset.own_parts().len();
        let mut parts =
            Vec::from_iter(std::mem::take(&mut self.asset.parts).into_iter().zip(self.part_items.clone()));
        parts[..own_count].sort_by_key(|(_, item)| item.map(|item| (item.column, item.number)));

        // A mesh that several parts share becomes one for each of their items.
        let shared_meshes = std::mem::take(&mut self.asset.meshes);
        for group in parts.chunk_by(|(_, a), (_, b)| a == b) {
            let (_, item) = group[0];
            let start = self.asset.parts.len();
            let mut own_meshes = HashMap::new();
            for &(Part { mesh: shared, node }, _) in group {
                if let Entry::Vacant(entry) = own_meshes.entry(shared) {
                    let mut mesh = shared_meshes[shared as usize].clone();
                    if let Some(item) = item {
                        let overlap =
                            |()| "an optional mesh or a prop has a material that is an optional part too";
                        self.give_own_materials(mesh.materials_mut(), item, true).map_err(overlap)?;
                    }
                    entry.insert(self.asset.meshes.len() as u32);
                    self.asset.meshes.push(mesh);
                }
                self.asset.parts.push(Part { mesh: own_meshes[&shared], node });
            }
            self.variety.part_groups.extend(item.map(|item| (item, start..start + group.len())));
        }
        ensure!(
            self.variety.part_groups.len() <= MOST_GROUPS,
            "its `variety` has over {MOST_GROUPS} props and rigid parts to choose from"
        );

        if self.variety.materials.iter().any(|material| material.part.is_some()) {
            self.variety.clear_material =
                Some(self.push_material(clear_material(), MaterialVariety::default()));
        }
        Ok(())
    }
}

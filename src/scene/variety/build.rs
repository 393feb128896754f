//! Turns the `variety` of a shot's assets into their models' traits.

use super::props::Props;
use super::{Item, Kind, MaterialVariety, Odds, Trait, Variety, shapes};
use crate::asset::Asset;
use crate::error::ensure;
use crate::loader::Folder;
use crate::scene::shot::keys;
use crate::scene::{Model, Scene};
use crate::warnings::Warning;
use glam::Vec3;
use std::collections::BTreeMap;
use xxhash_rust::xxh3::xxh3_64;

/// Gives each of a shot's assets its variety. They are the last of `models`, in order.
pub fn add_to_models(
    models: &mut [Model],
    assets: &BTreeMap<String, keys::Asset>,
    folder: &Folder,
) -> Result<(), String> {
    let first_asset = models.len() - assets.len();
    let models = &mut models[first_asset..];
    let props = Props::new(models, assets, &folder.loader.context);
    for (model, keys) in models.iter_mut().zip(assets.values()).filter(|(_, keys)| !keys.variety.is_empty()) {
        let variety = VarietyBuilder::build(&mut model.asset, &keys.variety, &props, folder);
        model.variety = variety.map_err(|cause| format!("asset `{}`: {cause}", model.name))?;

        // A cage of rigid parts refers to their triangles in the order that they had.
        let has_new_order = model.asset.deforming.is_none() && !model.variety.part_groups.is_empty();
        if has_new_order && model.cage.take().is_some() {
            model.has_given_cage = false;
            let what =
                "the cage of a rigid .cage with props or optional meshes, for which a wind cooks another";
            folder.loader.context.give(Warning::left_out(what).at_prim(&model.name));
        }
    }
    Ok(())
}

/// Refuses a scene whose copies' rows kernels could not index, which they do with 32 bits.
pub fn check_rows(scene: &Scene) -> Result<(), String> {
    let width_of = |model: usize| u64::from(scene.models[model].variety.row_width);
    let values: u64 =
        scene.copies.groups().map(|(group, copy)| group.len() as u64 * width_of(copy.model)).sum();
    ensure!(
        values < u32::MAX.into(),
        "its copies' traits have {values} numbers, and the limit is {}; use fewer copies or traits",
        u32::MAX - 1
    );
    Ok(())
}

/// Refuses keys that do not go together.
pub(super) fn check_trait(keys: &keys::Trait) -> Result<(), String> {
    let has_colors = keys.colors.is_some() || keys.between.is_some();
    let has_looks = keys.textures.is_some() || keys.looks.is_some();
    let has_items = has_looks || keys.parts.is_some() || keys.props.is_some();
    let kinds = [
        keys.colors.is_some(),
        keys.between.is_some(),
        keys.textures.is_some(),
        keys.looks.is_some(),
        keys.parts.is_some(),
        keys.props.is_some(),
        keys.morph.is_some(),
    ];
    ensure!(
        kinds.into_iter().filter(|&is_given| is_given).count() == 1,
        "it needs exactly one of `colors`, `between`, `textures`, `looks`, `parts`, `props` and `morph`"
    );
    ensure!(
        keys.material.is_some() == (has_colors || has_looks),
        "`colors`, `between`, `textures` and `looks` need a `material`, and nothing else takes one"
    );
    let has_grip = keys.joint.is_some() || keys.position.is_some() || keys.rotation.or(keys.scale).is_some();
    ensure!(!has_grip || keys.props.is_some(), "`joint`, `position`, `rotation` and `scale` are for `props`");
    ensure!(keys.range.is_none() || keys.morph.is_some(), "`range` is for a `morph`");
    ensure!(keys.chance.is_none() || has_items, "`chance` is for `parts`, `props`, `textures` and `looks`");
    ensure!(
        keys.odds.is_none() || has_items || keys.colors.is_some(),
        "`odds` are for a list to choose from"
    );
    Ok(())
}

/// The odds that the keys give a list of this many items.
fn odds(keys: &keys::Trait, count: usize) -> Result<Odds, String> {
    ensure!(count > 0, "its list is empty");
    let odds = keys.odds.as_ref().map_or(vec![1.0; count], |odds| odds.iter().map(|odds| odds.0).collect());
    ensure!(odds.len() == count, "it has {} `odds` for {count} items", odds.len());
    let total: f64 = odds.iter().sum();
    ensure!(total > 0.0, "its `odds` are all 0");
    let mut sum = 0.0;
    let accumulate = |odds: &f64| {
        sum += odds;
        sum / total
    };
    Ok(Odds { cumulative: odds.iter().map(accumulate).collect() })
}

/// The names of the items that a trait chooses from.
fn item_names(keys: &keys::Trait) -> Vec<String> {
    let stem = |texture: &keys::TextureKey| {
        texture.table().file.file_stem().unwrap_or_default().to_string_lossy().into()
    };
    let textures = keys.textures.iter().flatten().map(stem);
    let looks = keys.looks.iter().flat_map(BTreeMap::keys).cloned();
    let parts =
        keys.parts.iter().flatten().map(|names| names.as_slice().first().cloned().unwrap_or_default());
    let props = keys.props.iter().flatten().map(|prop| prop.grip(keys).asset);
    textures.chain(looks).chain(parts).chain(props).collect()
}

/// Changes an asset so that its copies can differ, and notes how.
pub(super) struct VarietyBuilder<'a> {
    pub asset: &'a mut Asset,
    pub variety: Variety,
    /// For each of the asset's rigid parts, the optional item that it belongs to.
    pub part_items: Vec<Option<Item>>,
}

impl<'a> VarietyBuilder<'a> {
    fn build(
        asset: &'a mut Asset,
        traits: &BTreeMap<String, keys::Trait>,
        props: &Props,
        folder: &Folder,
    ) -> Result<Variety, String> {
        ensure!(asset.splats().is_none(), "splats take no `variety`; a `tint` can change their look");
        let variety = Variety { row_width: asset.rig.body_morphs.len() as u32, ..Variety::default() };
        let mut builder = Self { part_items: vec![None; asset.parts.len()], asset, variety };
        let mut columns = Vec::new();
        for (name, keys) in traits {
            columns
                .push(builder.add_trait(name, keys).map_err(|cause| format!("`variety.{name}`: {cause}"))?);
        }

        // Each step copies materials that the one before it has added or changed.
        let mut for_each_trait = |step: &dyn Fn(&mut Self, &keys::Trait, u32) -> Result<(), String>| {
            builder.variety.materials.resize(builder.asset.materials.len(), MaterialVariety::default());
            traits.iter().zip(&columns).try_for_each(|((name, keys), &column)| {
                step(&mut builder, keys, column).map_err(|cause| format!("`variety.{name}`: {cause}"))
            })
        };
        for_each_trait(&|builder, keys, column| builder.add_props(keys, column, props))?;
        for_each_trait(&|builder, keys, column| builder.add_looks(keys, column, folder))?;
        for_each_trait(&Self::add_colors)?;
        for_each_trait(&Self::add_parts)?;
        builder.group_parts()?;
        Ok(builder.variety)
    }

    /// Adds a trait, and returns its column.
    fn add_trait(&mut self, name: &str, keys: &keys::Trait) -> Result<u32, String> {
        check_trait(keys)?;
        let (kind, width) = if let Some(colors) = &keys.colors {
            (Kind::Palette(colors.iter().copied().map(Vec3::from).collect(), odds(keys, colors.len())?), 3)
        } else if let Some(colors) = keys.between {
            (Kind::Between(colors.map(Vec3::from)), 3)
        } else if let Some(morph) = &keys.morph {
            let is_shape = |earlier: &&Trait| matches!(earlier.kind, Kind::Shape { .. });
            let shape = self.variety.traits.iter().filter(is_shape).count() as u32;
            let has_targets = self.asset.rig.body_morphs.iter().any(|morph| morph.shape == shape);
            ensure!(has_targets, "the asset has no morph target `{morph}` that can move it");
            (Kind::Shape { shape, range: shapes::range(keys)? }, 0)
        } else {
            let names = item_names(keys);
            let chance = keys.chance.map_or(1.0, |chance| chance.0);
            (Kind::Choice { odds: odds(keys, names.len())?, names, chance }, 1)
        };
        let column = self.variety.row_width;
        self.variety.traits.push(Trait { name: name.into(), stream: xxh3_64(name.as_bytes()), kind, column });
        self.variety.row_width += width;
        Ok(column)
    }
}

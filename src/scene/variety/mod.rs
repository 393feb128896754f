//! Variety: what sets the copies of one model apart, with no cook for any combination.
//!
//! An asset declares *traits*. A copy's value of each follows from its seed, unless its entry or its table gives one.
//! Those values make the copy's *row*, which is all that a device needs:
//!
//! - A colour multiplies a material that has been made white.
//! - A *look* is a further material, which takes another's place.
//! - An optional part has materials of its own, which are clear on a copy that lacks it. If the part is rigid, as a prop
//!   is, that copy has no instance of it at all.
//! - A body shape adds to the weights of morph targets.

mod build;
mod given;
mod looks;
mod parts;
mod props;
mod shapes;

pub use build::{add_to_models, check_rows};
pub use shapes::read_model;

use super::{Model, ModelCopy, Scene};
use crate::asset::{Alpha, Moment, Part, Rig, RigPose};
use crate::random::Random;
use glam::{FloatExt, Vec3};
use std::ops::Range;
use std::sync::Arc;

/// The items that a copy chooses from, by their odds.
#[derive(Clone)]
struct Odds {
    /// For each item, the chance of it or an earlier one.
    cumulative: Vec<f64>,
}

impl Odds {
    /// The index of the item that a random number in [0, 1) chooses.
    fn choose(&self, random: f64) -> usize {
        self.cumulative.partition_point(|&chance| chance <= random).min(self.cumulative.len() - 1)
    }
}

/// What a trait's value is drawn from.
#[derive(Clone)]
enum Kind {
    Palette(Vec<Vec3>, Odds),
    Between([Vec3; 2]),
    /// One of some named items, which count from one, or else zero for none.
    Choice {
        names: Vec<String>,
        odds: Odds,
        chance: f64,
    },
    /// The weight of the body shape with this index.
    Shape {
        shape: u32,
        range: [f32; 2],
    },
}

/// One way in which a model's copies differ.
#[derive(Clone)]
struct Trait {
    name: String,
    /// Its random stream, which follows from its name. So adding a trait leaves the others as they were.
    stream: u64,
    kind: Kind,
    /// Where its value starts in a row, unless it is a shape.
    column: u32,
}

/// What an entry or a table says of one trait.
#[derive(Clone, Debug)]
enum Given {
    Color(Vec3),
    /// One of these items, where zero is none.
    OneOf(Vec<u32>),
    /// Any item, by its odds.
    Any,
    Weight([f32; 2]),
}

/// What a copy's values of its model's traits follow from.
#[derive(Clone, Debug, Default)]
pub struct CopyVariety {
    pub seed: u64,
    given: Option<Arc<GivenTraits>>,
}

/// The traits that are not left to chance, by their indices. Of two values for one trait, the later counts.
#[derive(Clone, Debug)]
struct GivenTraits(Vec<(usize, Given)>);

impl CopyVariety {
    /// The same, with a count of references of its own.
    pub fn unshared(&self) -> Self {
        Self { seed: self.seed, given: self.given.as_deref().cloned().map(Arc::new) }
    }

    fn given(&self, trait_index: usize) -> Option<&Given> {
        let GivenTraits(given) = self.given.as_deref()?;
        given.iter().rfind(|(index, _)| *index == trait_index).map(|(_, value)| value)
    }
}

/// The materials that may take another's place.
#[derive(Clone, Copy)]
pub struct Looks {
    pub column: u32,
    pub first_material: u32,
    count: u32,
}

/// An item that a copy has only if its row has this number in this column.
#[derive(Clone, Copy, PartialEq)]
pub struct Item {
    pub column: u32,
    pub number: u32,
}

/// How one material differs from copy to copy.
#[derive(Clone, Copy, Default)]
pub struct MaterialVariety {
    pub color_column: Option<u32>,
    pub looks: Option<Looks>,
    /// The optional part that it belongs to.
    pub part: Option<Item>,
    /// Whether only the rigid instances of that part have it.
    is_in_group: bool,
}

/// What sets a model's copies apart. The default is nothing.
#[derive(Clone, Default)]
pub struct Variety {
    traits: Vec<Trait>,
    row_width: u32,
    /// As many as the asset has materials, or none.
    materials: Vec<MaterialVariety>,
    /// The material of the parts that a copy lacks.
    pub clear_material: Option<u32>,
    /// The optional rigid parts, which are the last of the asset's. These are the groups from one up.
    part_groups: Vec<(Item, Range<usize>)>,
}

impl Variety {
    /// How many numbers a copy's row has.
    pub fn row_width(&self) -> u32 {
        self.row_width
    }

    pub fn trait_names(&self) -> impl Iterator<Item = &str> {
        self.traits.iter().map(|own| own.name.as_str())
    }

    pub fn of_material(&self, material: usize) -> MaterialVariety {
        self.materials.get(material).copied().unwrap_or_default()
    }

    /// A copy's value of one trait: a colour, or else a number in X.
    fn value(&self, trait_index: usize, copy: &CopyVariety) -> Vec3 {
        let Trait { stream, kind, .. } = &self.traits[trait_index];
        let mut random = Random::new(copy.seed, *stream);
        let drawn = random.uniform();
        match (copy.given(trait_index), kind) {
            (Some(Given::Color(color)), _) => *color,
            (Some(Given::OneOf(items)), _) => Vec3::X * items[random.below(items.len())] as f32,
            (Some(Given::Weight([low, high])), _) | (_, Kind::Shape { range: [low, high], .. }) => {
                Vec3::X * low.lerp(*high, drawn as f32)
            }
            (_, Kind::Palette(colors, odds)) => colors[odds.choose(drawn)],
            (_, Kind::Between([from, to])) => from.lerp(*to, drawn as f32),
            (None, Kind::Choice { chance, .. }) if random.uniform() >= *chance => Vec3::ZERO,
            (_, Kind::Choice { odds, .. }) => Vec3::X * (odds.choose(drawn) + 1) as f32,
        }
    }

    /// A copy's row: what it adds to each of the rig's `body_morphs`, and then its other traits' values.
    pub fn row(&self, rig: &Rig, copy: &CopyVariety) -> Vec<f32> {
        let mut row = vec![0.0; self.row_width as usize];
        for (index, Trait { kind, column, .. }) in self.traits.iter().enumerate() {
            let value = self.value(index, copy);
            match kind {
                Kind::Palette(..) | Kind::Between(_) => value.write_to_slice(&mut row[*column as usize..]),
                Kind::Choice { .. } => row[*column as usize] = value.x,
                Kind::Shape { shape, .. } => {
                    let of_shape =
                        rig.body_morphs.iter().zip(&mut row).filter(|(morph, _)| morph.shape == *shape);
                    of_shape.for_each(|(morph, added)| *added = morph.added_weight(value.x));
                }
            }
        }
        row
    }
}

impl Model {
    /// The rigid parts of one group. Group zero has those that every copy has.
    pub fn parts_of_group(&self, group: u8) -> &[Part] {
        let parts = &self.asset.parts;
        let groups = &self.variety.part_groups;
        match usize::from(group).checked_sub(1) {
            Some(index) => &parts[groups[index].1.clone()],
            None => &parts[..groups.first().map_or(parts.len(), |(_, optional)| optional.start)],
        }
    }

    /// Whether copies may differ in where a material is clear, so that only a ray's own test can tell.
    pub fn has_varied_alpha(&self, material: usize) -> bool {
        let MaterialVariety { looks, part, is_in_group, .. } = self.variety.of_material(material);
        let looks =
            looks.map(|looks| looks.first_material as usize..(looks.first_material + looks.count) as usize);
        let is_partly_clear = |index: usize| self.asset.materials[index].alpha != Alpha::Opaque;
        // In wind, one cage holds the rigid parts too.
        let is_instanced = is_in_group && self.recipe.wind_cells.is_none();
        part.is_some() && !is_instanced
            || looks.is_some_and(|looks| looks.chain([material]).any(is_partly_clear))
    }
}

impl Scene {
    /// The groups of rigid parts that a copy of this model has. None of them is empty.
    pub fn part_groups(&self, model: usize, copy: usize) -> impl Iterator<Item = u8> {
        let model = &self.models[model];
        let groups = &model.variety.part_groups;
        let row = match groups.is_empty() {
            true => Vec::new(),
            false => model.variety.row(&model.asset.rig, &self.copies.get(copy).variety),
        };
        let optional = groups.iter().zip(1..=u8::MAX);
        let had = optional.filter(move |((item, _), _)| row[item.column as usize] == item.number as f32);
        let common = (!model.parts_of_group(0).is_empty()).then_some(0);
        common.into_iter().chain(had.map(|(_, group)| group))
    }

    /// The pose of a copy's rig at a moment, once its body shapes are added.
    pub(super) fn with_body(&self, mut pose: RigPose, copy: &ModelCopy, moment: Moment) -> RigPose {
        let Model { asset, variety, .. } = &self.models[copy.model];
        if !asset.rig.body_morphs.is_empty() {
            let row = variety.row(&asset.rig, &copy.variety);
            asset.rig.add_body(&mut pose, &self.node_transforms(copy, moment), &row);
        }
        pose
    }
}

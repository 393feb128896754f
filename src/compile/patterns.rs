//! Compiles materials' patterns to lists of nodes, and works out the values that they read of copies and of time.
//!
//! Those values are in one table: first the animated ones of the materials, and then a row for each copy.

use super::{CompiledScene, Table};
use crate::asset::{self, Input, Keys, Lookup, Map, Moment, Operation, Pattern};
use crate::layout::{self, FAR, Float4, NONE, PatternNode, PatternSet};
use crate::scene::{Copies, ModelCopy};
use bytemuck::Zeroable;
use glam::{Vec3, Vec4};
use rayon::prelude::*;
use std::sync::Arc;

const _: () = assert!(asset::MAX_PATTERN_DEPTH == layout::PATTERN_STACK as usize);

/// The value of a primvar that a copy lacks.
const ABSENT: Vec4 = Vec4::splat(FAR);
/// What a dielectric with an index of 1.5 reflects at normal incidence.
const USUAL_REFLECTANCE: f32 = 0.04;
/// A frame that is this many seconds before an image's start still shows that image.
const TIME_TOLERANCE: f64 = 1e-6;

/// The arrays of a `layout::Patterns`. Each pose replaces the first of the `values`.
#[derive(Clone, Default)]
pub struct PatternTables {
    pub sets: Table<PatternSet>,
    pub nodes: Table<PatternNode>,
    pub rows: Table<u32>,
    pub values: Table<Float4>,
}

/// A value of a material that changes over time.
#[derive(Clone)]
enum Animated {
    Keys(Keys),
    /// The index of a texture, which is one higher from each of these times on.
    Sequence {
        first_texture: u32,
        starts: Vec<f64>,
    },
}

impl Animated {
    fn at(&self, moment: Moment) -> Float4 {
        match self {
            Self::Keys(keys) => bytemuck::cast(keys.at(moment.time)),
            Self::Sequence { first_texture, starts } => {
                let shown = starts.partition_point(|&start| start <= moment.frame_time + TIME_TOLERANCE);
                Float4 { xyz: Vec3::ZERO, w: f32::from_bits(first_texture + shown as u32) }
            }
        }
    }
}

/// The patterns of all of a scene's materials.
#[derive(Clone, Default)]
pub struct Patterns {
    sets: Vec<PatternSet>,
    nodes: Vec<PatternNode>,
    animated: Vec<Animated>,
    /// For each model, the names of the primvars in its copies' rows.
    columns: Vec<Vec<Arc<str>>>,
}

/// The primvar whose texture coordinates a material's normal pattern reads, or `NONE` for the first set.
fn tangent_primvar(material: &asset::Material) -> u32 {
    let normal = material.pattern(Input::Normal).or(material.pattern(Input::ClearcoatNormal));
    let of_coordinates = |pattern: &Pattern| match pattern.operations()[0] {
        Operation::VertexPrimvar(index) if pattern.lookups().next().is_some() => *index,
        _ => NONE,
    };
    normal.map_or(NONE, of_coordinates)
}

/// About what the clear part of a transparent material reflects at normal incidence.
fn sheet_reflectance(material: &asset::Material, parameters: &layout::BsdfParameters) -> f32 {
    let is_mapped = material.textures.iter().any(|&(map, _)| map == Map::SpecularColor);
    let varies = is_mapped || material.pattern(Input::SpecularColor).is_some();
    let gloss = if varies { USUAL_REFLECTANCE } else { parameters.reflectance.max_element() };
    (gloss * parameters.specular + parameters.coat * parameters.coat_reflectance).min(1.0)
}

impl Patterns {
    /// The `FEATURE_` flags that they need.
    pub fn features(&self) -> u32 {
        if self.sets.is_empty() { 0 } else { layout::FEATURE_ALL_SURFACES | layout::FEATURE_PATTERNS }
    }

    /// Comes before the materials of each model.
    pub fn start_model(&mut self, materials: &[asset::Material]) {
        let mut names: Vec<Arc<str>> =
            materials.iter().flat_map(asset::Material::copy_primvars).cloned().collect();
        names.sort();
        names.dedup();
        self.columns.push(names);
    }

    /// Adds a material's set, and returns its index, or `NONE` if it needs none. `add_textures` compiles all the
    /// images of a lookup, and returns the index of the first.
    pub fn add(
        &mut self,
        material: &asset::Material,
        parameters: &layout::BsdfParameters,
        _to_film: glam::Mat3,
        add_textures: &mut impl FnMut(&Lookup) -> u32,
    ) -> u32 {
        let has_own_coat_ior = material.clearcoat > 0.0 && material.clearcoat_ior != asset::USUAL_IOR;
        if material.patterns.is_empty() && material.alpha != asset::Alpha::Transparent && !has_own_coat_ior {
            return NONE;
        }
        let mut first_nodes = [NONE; layout::INPUT_COUNT as usize];
        for (input, pattern) in &material.patterns {
            first_nodes[*input as usize] = self.nodes.len() as u32;
            self.add_nodes(pattern, 0, add_textures);
            self.nodes.push(PatternNode { operation: layout::NODE_END, ..Zeroable::zeroed() });
        }
        self.sets.push(PatternSet {
            first_nodes,
            tangent_primvar: tangent_primvar(material),
            sheet_reflectance: sheet_reflectance(material, parameters),
        });
        self.sets.len() as u32 - 1
    }

    /// Adds the nodes that leave a pattern's value at this place on the stack.
    fn add_nodes(&mut self, pattern: &Pattern, place: u32, add_textures: &mut impl FnMut(&Lookup) -> u32) {
        assert!(place < layout::PATTERN_STACK && pattern.operands.len() == pattern.operation.operand_count());
        for (operand, operand_place) in pattern.operands.iter().zip(place..) {
            self.add_nodes(operand, operand_place, add_textures);
        }
        let (operation, index) = match &pattern.operation {
            Operation::Constant(_) => (layout::NODE_CONSTANT, 0),
            Operation::Keys(keys) => (layout::NODE_KEYS, self.add_animated(Animated::Keys(keys.clone()))),
            Operation::Uvs => (layout::NODE_UVS, 0),
            Operation::VertexPrimvar(index) => (layout::NODE_VERTEX_PRIMVAR, *index),
            Operation::CopyPrimvar(name) => (layout::NODE_COPY_PRIMVAR, self.column(name)),
            Operation::Transform2d => (layout::NODE_TRANSFORM_2D, 0),
            Operation::Texture(lookup) if lookup.later_images.is_empty() => {
                (layout::NODE_TEXTURE, add_textures(lookup))
            }
            Operation::Texture(lookup) => {
                let starts = lookup.later_images.iter().map(|&(start, _)| start).collect();
                let sequence = Animated::Sequence { first_texture: add_textures(lookup), starts };
                (layout::NODE_TEXTURE_SEQUENCE, self.add_animated(sequence))
            }
            Operation::MultiplyAdd => (layout::NODE_MULTIPLY_ADD, 0),
            Operation::Channel(index) => (layout::NODE_CHANNEL, *index),
        };
        let constant = bytemuck::cast(pattern.constant().unwrap_or_default());
        self.nodes.push(PatternNode { operation, index, place, constant });
    }

    fn add_animated(&mut self, value: Animated) -> u32 {
        self.animated.push(value);
        self.animated.len() as u32 - 1
    }

    /// A primvar's place in the rows of the model that is being compiled.
    fn column(&self, name: &Arc<str>) -> u32 {
        let column = self.columns.last().and_then(|names| names.binary_search(name).ok());
        column.expect("the model has been started") as u32
    }

    fn has_rows(&self) -> bool {
        self.columns.iter().any(|names| !names.is_empty())
    }

    /// The table of values at a moment, with the rows of the first `count` copies.
    fn values(&self, copies: &Copies, count: usize, moment: Moment) -> Vec<Float4> {
        let mut values: Vec<Float4> = self.animated.iter().map(|value| value.at(moment)).collect();
        values.par_extend((0..count).into_par_iter().flat_map_iter(|index| {
            let copy = copies.template(index);
            let value = move |name: &Arc<str>| copy.primvars.value(name, moment).unwrap_or(ABSENT);
            self.columns[copy.model].iter().map(value).map(bytemuck::cast::<Vec4, Float4>)
        }));
        values
    }
}

impl CompiledScene {
    pub(super) fn pattern_tables(&self) -> PatternTables {
        let patterns = &self.materials.patterns;
        let copies = &self.scene.copies;
        let count = if patterns.has_rows() { copies.len() } else { 0 };
        let mut row_starts = Vec::with_capacity(count);
        let mut next_start = patterns.animated.len();
        for index in 0..count {
            row_starts.push(next_start as u32);
            next_start += patterns.columns[copies.template(index).model].len();
        }
        let targets = self.arrangement.hit_targets(&self.scene);
        PatternTables {
            sets: patterns.sets.clone().into(),
            nodes: patterns.nodes.clone().into(),
            rows: targets.map_while(|(copy, _)| row_starts.get(copy as usize).copied()).collect(),
            values: patterns.values(copies, count, 0.0.into()).into(),
        }
    }

    /// The values that replace the first of `PatternTables::values` at a moment.
    pub(super) fn pattern_values(&self, moment: Moment) -> Vec<Float4> {
        let patterns = &self.materials.patterns;
        let is_animated = |copy: &ModelCopy| {
            patterns.columns[copy.model].iter().any(|name| copy.primvars.is_animated(name))
        };
        let copies = &self.scene.copies;
        let count = if patterns.has_rows() { copies.len() } else { 0 };
        let last_animated =
            (0..count).into_par_iter().position_last(|index| is_animated(copies.template(index)));
        patterns.values(copies, last_animated.map_or(0, |last| last + 1), moment)
    }
}

//! Compiles materials' patterns to lists of nodes, and works out the values that they read of copies and of time.
//!
//! Those values are in one table: first the constant and the animated ones of the materials, and then a row for each copy.

use super::bsdf::open_pbr_constants;
use super::{CompiledScene, Table};
use crate::asset::{self, Input, Keys, Lookup, Map, Moment, Operation, Pattern, Step};
use crate::layout::{self, FAR, Float4, NONE, PATTERN_REGISTERS, PatternNode, PatternSet};
use crate::random::Random;
use crate::scene::{Copies, ModelCopy};
use bytemuck::Zeroable;
use glam::{Mat3, Vec3, Vec4};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use xxhash_rust::xxh3::xxh3_64;

/// The name of the column that holds each copy's random numbers. No primvar can have it.
const RANDOM_COLUMN: &str = "";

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

/// A value that a material's patterns read, which may change over time.
#[derive(Clone)]
enum Shared {
    Constant(Vec4),
    Keys(Keys),
    /// The index of a texture, which is one higher from each of these times on.
    Sequence {
        first_texture: u32,
        starts: Vec<f64>,
    },
}

impl Shared {
    fn at(&self, moment: Moment) -> Float4 {
        match self {
            Self::Constant(value) => bytemuck::cast(*value),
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
    shared: Vec<Shared>,
    /// Where each constant is among those.
    constants: FxHashMap<Pattern, u32>,
    /// For each model, the names of the primvars in its copies' rows.
    columns: Vec<Vec<Arc<str>>>,
}

/// The primvar whose texture coordinates a material's normal pattern reads, or `NONE` for the first set.
fn tangent_primvar(material: &asset::Material) -> u32 {
    let normal = material.pattern(Input::Normal).or(material.pattern(Input::ClearcoatNormal));
    let of_coordinates = |pattern: &Pattern| {
        // A pattern that works with the surface's directions has those of the first set.
        let parts = pattern.parts();
        let has_directions = parts.iter().any(|part| matches!(part.operation, Operation::Derived(_)));
        match parts[0].operation {
            Operation::VertexPrimvar(index) if pattern.lookups().next().is_some() && !has_directions => index,
            _ => NONE,
        }
    };
    normal.map_or(NONE, of_coordinates)
}

/// The node that reads an attribute, or something derived from it.
fn attribute_node(attribute: &Operation, derivation: u32) -> PatternNode {
    let (operation, index) = match attribute {
        Operation::Uvs => (layout::NODE_UVS, 0),
        Operation::VertexPrimvar(index) => (layout::NODE_VERTEX_PRIMVAR, *index),
        Operation::WorldPosition => (layout::NODE_WORLD_POSITION, 0),
        _ => (layout::NODE_REST_POSITION, 0),
    };
    PatternNode { operation, index, operands: [derivation, 0, 0, 0], ..Zeroable::zeroed() }
}

/// A copy's four random numbers. They follow from its name, so other copies may come and go.
fn random_numbers(copy: &ModelCopy) -> Vec4 {
    let mut random = Random::new(xxh3_64(copy.matte_name().as_bytes()), 0);
    Vec4::from_array([(); 4].map(|()| random.uniform() as f32))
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
        let needed_by = |set: &PatternSet| {
            let layers = if set.open_pbr_inputs == 0 { 0 } else { layout::FEATURE_OPEN_PBR };
            layout::FEATURE_ALL_SURFACES | layout::FEATURE_PATTERNS | layers
        };
        self.sets.iter().fold(0, |features, set| features | needed_by(set))
    }

    /// Comes before the materials of each model.
    pub fn start_model(&mut self, materials: &[asset::Material]) {
        let mut names: Vec<Arc<str>> =
            materials.iter().flat_map(asset::Material::copy_primvars).cloned().collect();
        let patterns = materials.iter().flat_map(|material| &material.patterns);
        if patterns
            .flat_map(|(_, pattern)| pattern.operations())
            .any(|operation| *operation == Operation::CopyRandom)
        {
            names.push(RANDOM_COLUMN.into());
        }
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
        to_film: Mat3,
        add_textures: &mut impl FnMut(&Lookup) -> u32,
    ) -> u32 {
        let has_own_coat_ior = material.clearcoat > 0.0 && material.clearcoat_ior != asset::USUAL_IOR;
        let has_patterns = material.patterns.iter().any(|(input, _)| !input.is_hair());
        if !has_patterns && material.alpha != asset::Alpha::Transparent && !has_own_coat_ior {
            return NONE;
        }
        let mut first_nodes = [NONE; layout::INPUT_COUNT as usize];
        for (input, pattern) in &material.patterns {
            if !input.is_hair() && (!input.is_open_pbr() || pattern.constant().is_none()) {
                first_nodes[*input as usize] = self.nodes.len() as u32;
                self.add_nodes(pattern, add_textures);
            }
        }
        self.sets.push(PatternSet {
            first_nodes,
            tangent_primvar: tangent_primvar(material),
            sheet_reflectance: sheet_reflectance(material, parameters),
            ..open_pbr_constants(material, to_film)
        });
        self.sets.len() as u32 - 1
    }

    /// Adds the nodes that give a pattern's value.
    fn add_nodes(&mut self, pattern: &Pattern, add_textures: &mut impl FnMut(&Lookup) -> u32) {
        let mut registers = FxHashMap::default();
        for Step { pattern: part, register } in pattern.schedule() {
            assert!(register < PATTERN_REGISTERS && part.operands.len() == part.operation.operand_count());
            let node = PatternNode { target: register, ..self.node(part, add_textures) };
            self.push_node(node, part.value_operands(), &registers);
            registers.insert(part, register);
        }
        let end = PatternNode { operation: layout::NODE_END, ..Zeroable::zeroed() };
        self.push_node(end, std::slice::from_ref(pattern), &registers);
    }

    /// Adds a node, with the places of its operands. Those that are in no register are constants.
    fn push_node(
        &mut self,
        mut node: PatternNode,
        operands: &[Pattern],
        registers: &FxHashMap<&Pattern, u32>,
    ) {
        node.operand_count = operands.len() as u32;
        for (place, operand) in node.operands.iter_mut().zip(operands) {
            *place =
                registers.get(operand).copied().unwrap_or_else(|| PATTERN_REGISTERS + self.constant(operand));
        }
        self.nodes.push(node);
    }

    /// The node of a pattern's last operation, with no target and no operands yet.
    fn node(&mut self, pattern: &Pattern, add_textures: &mut impl FnMut(&Lookup) -> u32) -> PatternNode {
        let (operation, index) = match &pattern.operation {
            Operation::Keys(keys) => (layout::NODE_KEYS, self.add_shared(Shared::Keys(keys.clone()))),
            Operation::CopyPrimvar(name) => (layout::NODE_COPY_PRIMVAR, self.column(name)),
            Operation::CopyRandom => (layout::NODE_COPY_PRIMVAR, self.column(&RANDOM_COLUMN.into())),
            Operation::Texture(lookup) if lookup.later_images.is_empty() => {
                (layout::NODE_TEXTURE, add_textures(lookup))
            }
            Operation::Texture(lookup) => {
                let starts = lookup.later_images.iter().map(|&(start, _)| start).collect();
                let sequence = Shared::Sequence { first_texture: add_textures(lookup), starts };
                (layout::NODE_TEXTURE_SEQUENCE, self.add_shared(sequence))
            }
            Operation::Channel(index) => (layout::NODE_CHANNEL, *index),
            Operation::Derived(derivation) if pattern.value_operands().is_empty() => {
                return attribute_node(&pattern.operands[0].operation, *derivation as u32);
            }
            // A copy's primvar is the same a step away, so nothing is added to it.
            Operation::Derived(_) => (layout::NODE_MATH, layout::MATH_ADD),
            other => match other.math_function() {
                Some(function) => (layout::NODE_MATH, function),
                None => return attribute_node(other, layout::DERIVE_NOTHING),
            },
        };
        PatternNode { operation, index, ..Zeroable::zeroed() }
    }

    /// The place of a constant among the values.
    fn constant(&mut self, pattern: &Pattern) -> u32 {
        if let Some(&place) = self.constants.get(pattern) {
            return place;
        }
        let place = self.add_shared(Shared::Constant(pattern.constant().expect("all else has a register")));
        self.constants.insert(pattern.clone(), place);
        place
    }

    fn add_shared(&mut self, value: Shared) -> u32 {
        self.shared.push(value);
        self.shared.len() as u32 - 1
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
        let mut values: Vec<Float4> = self.shared.iter().map(|value| value.at(moment)).collect();
        values.par_extend((0..count).into_par_iter().flat_map_iter(|index| {
            let copy = copies.template(index);
            let value = move |name: &Arc<str>| match &**name {
                RANDOM_COLUMN => random_numbers(&copies.get(index)),
                name => copy.primvars.value(name, moment).unwrap_or(ABSENT),
            };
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
        let mut next_start = patterns.shared.len();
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

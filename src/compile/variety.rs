//! Compiles what sets copies of one model apart: a row of numbers for each copy, and how materials read those.

use super::{CompiledScene, Table};
use crate::layout::{self, NONE};
use crate::scene::{MaterialVariety, Scene};
use rayon::prelude::*;

/// The arrays of a `layout::Variety`.
#[derive(Clone, Default)]
pub struct VarietyTables {
    pub materials: Table<layout::MaterialVariety>,
    pub rows: Table<u32>,
    pub values: Table<f32>,
}

/// `first_material` is the model's among the scene's, and `clear` is the model's clear material.
fn compile_material(variety: MaterialVariety, first_material: u32, clear: u32) -> layout::MaterialVariety {
    layout::MaterialVariety {
        color_column: variety.color_column.unwrap_or(NONE),
        look_column: variety.looks.map_or(NONE, |looks| looks.column),
        first_look: variety.looks.map_or(NONE, |looks| first_material + looks.first_material),
        part_column: variety.part.map_or(NONE, |part| part.column),
        part: variety.part.map_or(NONE, |part| part.number),
        clear: first_material + clear,
    }
}

/// Where each copy's row starts, as far as the last that has one, and then all of the rows.
fn rows_by_copy(scene: &Scene) -> (Vec<u32>, Vec<f32>) {
    let mut starts = Vec::new();
    let mut varied_copies = Vec::new();
    let mut next_start = 0;
    for (group, template) in scene.copies.groups() {
        let width = scene.models[template.model].variety.row_width();
        for copy in group.filter(|_| width > 0) {
            starts.resize(copy, NONE);
            starts.push(next_start);
            varied_copies.push(copy);
            next_start += width;
        }
    }
    let row_of = |&index: &usize| {
        let copy = scene.copies.get(index);
        let model = &scene.models[copy.model];
        model.variety.row(&model.asset.rig, &copy.variety)
    };
    (starts, varied_copies.par_iter().flat_map_iter(row_of).collect())
}

impl CompiledScene {
    pub(super) fn has_variety(&self) -> bool {
        self.arrangement.shapes.iter().any(|shape| self.scene.models[shape.model].variety.row_width() > 0)
    }

    pub(super) fn variety_tables(&self) -> VarietyTables {
        if !self.has_variety() {
            return VarietyTables::default();
        }
        let scene = &*self.scene;
        let mut materials = Vec::new();
        for model in &scene.models {
            let first_material = materials.len() as u32;
            let clear = model.variety.clear_material.unwrap_or_default();
            let varieties = (0..model.asset.materials.len()).map(|index| model.variety.of_material(index));
            materials.extend(varieties.map(|variety| compile_material(variety, first_material, clear)));
        }

        let (starts, values) = rows_by_copy(scene);
        let mut rows = Vec::new();
        for (number, (copy, _)) in self.arrangement.hit_targets(scene).enumerate() {
            if let Some(&start) = starts.get(copy as usize).filter(|&&start| start != NONE) {
                rows.resize(number, NONE);
                rows.push(start);
            }
        }
        VarietyTables { materials: materials.into(), rows: rows.into(), values: values.into() }
    }
}

//! Compiles the environment: its map in the film's colour space, and the tables that sample that.

use super::light_tables::address;
use super::{EnvironmentTables, Table};
use crate::color::{ColorSpace, Primaries};
use crate::error::Result;
use crate::import::EnvironmentMap;
use crate::import::stage::LuxLight;
use crate::layout;
use crate::scene::Environment;
use bytemuck::Zeroable;
use glam::{Mat3, Vec3};
use rayon::prelude::*;
use std::collections::hash_map::{Entry, HashMap};
use std::f64::consts::PI;

/// The shares of three neighbouring texels in the mean of the interpolated map over the middle one's cell.
/// So a bright texel's neighbours, which it bleeds into, are sampled too.
const CELL_SHARES: [f64; 3] = [0.125, 0.75, 0.125];

/// The cumulative distribution of the weights, and their sum. It runs from exactly 0 to exactly 1, and evenly if
/// there is no weight at all.
fn cumulative(weights: &[f64]) -> (Vec<f32>, f64) {
    let total: f64 = weights.iter().sum();
    let mut sum = 0.0;
    let mut cdf = vec![0.0];
    for (weight, count) in weights.iter().zip(1..) {
        sum += weight;
        let share = if total > 0.0 { sum / total } else { f64::from(count) / weights.len() as f64 };
        cdf.push(share as f32);
    }
    (cdf, total)
}

/// The distribution over the rows, and that within each row.
fn sampling_tables(texels: &[Vec3], width: usize) -> (Vec<f32>, Vec<f32>) {
    let height = texels.len() / width;
    // The map wraps around in longitude, and stops at the poles.
    let blurred_across = |x: usize, y: usize| -> f64 {
        let brightness =
            |step: usize| f64::from(texels[y * width + (x + width + step - 1) % width].element_sum());
        (0..3).map(|step| CELL_SHARES[step] * brightness(step)).sum()
    };
    let cell_weight = |x: usize, y: usize| -> f64 {
        (0..3).map(|step| CELL_SHARES[step] * blurred_across(x, (y + step).clamp(1, height) - 1)).sum()
    };
    let of_row = |y: usize| {
        let weights: Vec<f64> = (0..width).map(|x| cell_weight(x, y)).collect();
        let (cdf, total) = cumulative(&weights);
        let solid_angle = (PI * (y as f64 + 0.5) / height as f64).sin();
        (cdf, total * solid_angle)
    };
    let (column_cdfs, row_weights): (Vec<Vec<f32>>, Vec<f64>) =
        (0..height).into_par_iter().map(of_row).unzip();
    let (row_cdf, _) = cumulative(&row_weights);
    (row_cdf, column_cdfs.concat())
}

impl Default for EnvironmentTables {
    /// A black environment.
    fn default() -> Self {
        let none = Table::default;
        Self { constants: Zeroable::zeroed(), texels: Table::default(), row_cdf: none(), column_cdf: none() }
    }
}

pub fn compile(environment: &Environment, space: ColorSpace) -> Result<EnvironmentTables> {
    let mut tables = match &environment.image {
        Some(map) => compile_map(map, environment.primaries, space)?,
        None => EnvironmentTables::default(),
    };
    tables.constants.color = space.matrix_from_rec709() * environment.color;
    tables.constants.rotation = (environment.rotation / 360.0).rem_euclid(1.0) as f32;
    Ok(tables)
}

/// The tables of each dome's image. Domes that share an image share those.
pub fn compile_domes(domes: &[LuxLight], space: ColorSpace) -> Result<Vec<EnvironmentTables>> {
    let mut by_image = HashMap::new();
    let mut tables_of = |dome: &LuxLight| {
        let Some(image) = dome.emitter.image() else { return Ok(EnvironmentTables::default()) };
        Ok(match by_image.entry(address(image)) {
            Entry::Occupied(known) => EnvironmentTables::clone(known.get()),
            Entry::Vacant(new) => new.insert(compile_map(&image.map, image.primaries, space)?).clone(),
        })
    };
    domes.iter().map(&mut tables_of).collect()
}

/// A map's tables, with no colour and no rotation.
fn compile_map(
    map: &EnvironmentMap,
    primaries: Option<Primaries>,
    space: ColorSpace,
) -> Result<EnvironmentTables> {
    let to_film = primaries.unwrap_or(ColorSpace::Rec709.primaries()).to(space.primaries());
    let texels = if to_film == Mat3::IDENTITY {
        Table::copy_of(&map.texels)?
    } else {
        let converted: Vec<Vec3> =
            map.texels.par_iter().map(|&texel| (to_film * texel).max(Vec3::ZERO)).collect();
        Table::copy_of(&converted)?
    };
    let (row_cdf, column_cdf) = sampling_tables(&texels, map.width);
    let constants = layout::Environment {
        width: map.width as u32,
        height: (texels.len() / map.width) as u32,
        ..Zeroable::zeroed()
    };
    Ok(EnvironmentTables {
        constants,
        texels,
        row_cdf: row_cdf.into(),
        column_cdf: Table::copy_of(&column_cdf)?,
    })
}

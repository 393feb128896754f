//! The nodes for noises and random values.

use super::color::to_range;
use super::geometry::{object_position, texcoord};
use super::math::{rotate_2d, rotate_3d, switch};
use super::{Node, Value};
use crate::asset::{Math, Pattern};
use crate::layout::MAX_OCTAVES;
use glam::Vec4;

/// How far away a noise reads its further channels.
const PERLIN_SHIFT: Vec4 = Vec4::new(19.0, 73.0, 29.0, 0.0);
const FRACTAL_SHIFT: Vec4 = Vec4::new(19.0, 193.0, 17.0, 0.0);

/// A unified noise turns by this many degrees for each unit of jitter above one.
const DEGREES_PER_JITTER: f32 = 90_000.0;

/// A random number tells apart this many values in each unit of a float.
const VALUES_PER_UNIT: f32 = 4096.0;

/// A node's position, with the functions for its number of dimensions.
struct Domain {
    position: Pattern,
    is_flat: bool,
}

impl Domain {
    fn read(node: &mut Node) -> Result<Self, String> {
        let is_flat = node.id.category.ends_with("2d");
        let position = if is_flat { texcoord(node)? } else { node.input("position", object_position())? };
        Ok(Self { position, is_flat })
    }

    fn at(&self, position: Pattern) -> Self {
        Self { position, is_flat: self.is_flat }
    }

    /// `octaves` is their count, their lacunarity and how much each diminishes.
    fn perlin(&self, octaves: &[Pattern; 3]) -> Pattern {
        let function = if self.is_flat { Math::Perlin2d } else { Math::Perlin3d };
        function.of([std::slice::from_ref(&self.position), octaves].concat())
    }

    fn cell(&self) -> Pattern {
        self.position.apply(if self.is_flat { Math::Cell2d } else { Math::Cell3d }).channel(3)
    }

    fn worley(&self, jitter: Pattern, style: Pattern) -> Pattern {
        (if self.is_flat { Math::Worley2d } else { Math::Worley3d }).of([
            self.position.clone(),
            jitter,
            style,
        ])
    }
}

fn one_octave() -> [Pattern; 3] {
    [1.0; 3].map(Pattern::from)
}

fn octaves(node: &mut Node) -> Result<[Pattern; 3], String> {
    let octaves = node.inputs([("octaves", 3.0), ("lacunarity", 2.0), ("diminish", 0.5)])?;
    if octaves[0].constant().is_some_and(|count| count.x > MAX_OCTAVES as f32) {
        node.network.ignored.leave_out(format!("the octaves of a noise after the first {MAX_OCTAVES}"));
    }
    Ok(octaves)
}

/// A number from 0 to 1, for a whole number and a seed.
fn random(whole: &Pattern, seed: Pattern) -> Pattern {
    Domain { position: Pattern::vector(whole, seed, 0.0), is_flat: true }.cell()
}

pub fn read(node: &mut Node) -> Value {
    Ok(Some(match node.id.category {
        "noise2d" | "noise3d" => {
            perlin(node, &one_octave(), PERLIN_SHIFT)? * node.input("amplitude", 1.0)?
                + node.input("pivot", 0.0)?
        }
        "fractal2d" | "fractal3d" => {
            let octaves = octaves(node)?;
            perlin(node, &octaves, FRACTAL_SHIFT)? * node.input("amplitude", 1.0)?
        }
        "cellnoise2d" | "cellnoise3d" => Domain::read(node)?.cell(),
        "worleynoise2d" | "worleynoise3d" => {
            let noise = Domain::read(node)?.worley(node.input("jitter", 1.0)?, node.input("style", 0.0)?);
            if node.id.components() == 1 { noise.channel(3) } else { noise }
        }
        "unifiednoise2d" | "unifiednoise3d" => unified(node)?,
        "randomfloat" => {
            let [value, low, high, seed] =
                node.inputs([("in", 0.0), ("min", 0.0), ("max", 1.0), ("seed", 0.0)])?;
            let whole = if node.id.types == "integer" { value } else { value * VALUES_PER_UNIT };
            to_range(random(&whole, seed), [&low, &high], &1.0.into())
        }
        "randomcolor" => random_color(node)?,
        _ => return Ok(None),
    }))
}

/// Perlin's noise, with as many channels as the node has. Some of them come from `shift` away.
fn perlin(node: &mut Node, octaves: &[Pattern; 3], shift: Vec4) -> Result<Pattern, String> {
    let domain = Domain::read(node)?;
    let noise = domain.perlin(octaves);
    let further = domain.at(&domain.position + shift).perlin(octaves).channel(0);
    Ok(match node.id.components() {
        1 => noise.channel(0),
        2 if shift == FRACTAL_SHIFT => Pattern::vector(noise, further, 0.0),
        4 => noise.with_alpha(further),
        _ => noise,
    })
}

fn unified(node: &mut Node) -> Result<Pattern, String> {
    let [frequency, offset, jitter, kind, style] =
        node.inputs([("freq", 1.0), ("offset", 0.0), ("jitter", 1.0), ("type", 0.0), ("style", 0.0)])?;
    let [low, high, is_clamped] = node.inputs([("outmin", 0.0), ("outmax", 1.0), ("clampoutput", 1.0)])?;
    let domain = Domain::read(node)?;
    let placed = domain.at(&domain.position * frequency + offset);

    let degrees = (&jitter - 1.0) * DEGREES_PER_JITTER;
    let turned = placed.at(match placed.is_flat {
        true => rotate_2d(placed.position.clone(), degrees.clone()),
        false => rotate_3d(&placed.position, degrees.clone(), &Vec4::new(0.1, 1.0, 0.0, 0.0).into()),
    });
    let in_depth = match placed.is_flat {
        true => Pattern::vector(&placed.position, &placed.position, degrees),
        false => turned.position.clone(),
    };
    let kinds = [
        turned.perlin(&one_octave()).channel(0) * 0.5 + 0.5,
        turned.cell(),
        placed.worley(jitter, style).channel(3),
        Domain { position: in_depth, is_flat: false }.perlin(&octaves(node)?).channel(0),
    ];
    Ok(to_range(switch(&kind, kinds), [&low, &high], &is_clamped))
}

fn random_color(node: &mut Node) -> Result<Pattern, String> {
    let whole = node.input("in", 0.0)? * VALUES_PER_UNIT;
    let seed = node.input("seed", 0.0)?;
    // Each has its own seed, and a least value by default.
    let mut channel = |name: &str, further_seed: f32, least: f32| -> Result<Pattern, String> {
        let range = [node.input(&format!("{name}low"), least)?, node.input(&format!("{name}high"), 1.0)?];
        Ok(to_range(random(&whole, &seed + further_seed), range.each_ref(), &0.0.into()))
    };
    let hsv = Pattern::vector(
        channel("hue", 414.0, 0.0)?,
        channel("saturation", 1523.0, 0.825)?,
        channel("brightness", 1814.0, 1.0)?,
    );
    Ok(hsv.apply(Math::HsvToRgb))
}

//! The nodes that draw shapes, alone or in tiles. Each is one inside its shape, and zero outside.

use super::geometry::texcoord;
use super::math::{dot_product, magnitude};
use super::{Node, Value};
use crate::asset::{Math, Pattern};
use std::f32::consts::FRAC_1_SQRT_2;

/// The height of an equilateral triangle whose sides are one long.
const TRIANGLE_HEIGHT: f32 = 0.866_025;

/// A shape that is its own mirror image in both axes.
#[derive(Clone, Copy)]
enum Shape {
    Circle,
    /// Four circles that meet in its centre.
    Cloverleaf,
    /// Its radius reaches the middle of a side, and two sides are upright.
    Hexagon,
}

impl Shape {
    /// Whether it covers a point at an offset from its centre.
    fn covers(self, offset: &Pattern, radius: &Pattern) -> Pattern {
        let [x, y] = distances_from_axes(offset);
        let reach = match self {
            Self::Circle => magnitude(offset, 2),
            Self::Cloverleaf => {
                let along_leaf = x.with(Math::Max, &y) - radius * 0.5;
                magnitude(&Pattern::vector(along_leaf, x.with(Math::Min, y), 0.0), 2) * 2.0
            }
            Self::Hexagon => x.with(Math::Max, &x * 0.5 + y * TRIANGLE_HEIGHT),
        };
        reach.if_greater(radius, 0.0, 1.0)
    }

    /// The distance between rows of it that are staggered.
    fn row_height(self) -> f32 {
        match self {
            Self::Cloverleaf => 0.5,
            Self::Circle | Self::Hexagon => TRIANGLE_HEIGHT,
        }
    }

    fn alone(self, node: &mut Node) -> Result<Pattern, String> {
        let offset = texcoord(node)? - node.input("center", 0.0)?;
        Ok(self.covers(&offset, &node.input("radius", 0.5)?))
    }

    fn tiled(self, node: &mut Node) -> Result<Pattern, String> {
        let place = place_among_tiles(node, 1.0)?;
        let radius = node.input("size", 0.5)? * 0.5;
        let in_squares = self.covers(&(place.fract() - 0.5), &radius);

        // A point lies between two shapes on the line below it, and one on the line above.
        let height = self.row_height();
        let across = (place.channel(0) + shift_of_row(&place, height)).fract();
        let up = place.channel(1).with(Math::Modulo, height);
        let offsets =
            [(across.clone(), up.clone()), (1.0 - &across, up.clone()), (across - 0.5, height - up)];
        let [left, right, above] = offsets.map(|(x, y)| self.covers(&Pattern::vector(x, y, 0.0), &radius));
        let staggered = left.with(Math::Max, right).with(Math::Max, above);
        Ok(in_squares.mix(staggered, node.input("staggered", 0.0)?))
    }
}

fn distances_from_axes(offset: &Pattern) -> [Pattern; 2] {
    [0, 1].map(|axis| offset.apply(Math::Abs).channel(axis))
}

/// The point's coordinates, in which a tile is one unit wide.
fn place_among_tiles(node: &mut Node, default_tiling: f32) -> Result<Pattern, String> {
    Ok(texcoord(node)? * node.input("uvtiling", default_tiling)? - node.input("uvoffset", 0.0)?)
}

/// Half a tile in every second row, and else zero.
fn shift_of_row(place: &Pattern, row_height: f32) -> Pattern {
    place.channel(1).with(Math::Modulo, 2.0 * row_height).if_greater(row_height, 0.5, 0.0)
}

/// How far the point is from the middle of its square along each axis, from 0 to 1.
fn place_in_square(node: &mut Node) -> Result<[Pattern; 2], String> {
    let place = place_among_tiles(node, 1.0)?;
    let shift = shift_of_row(&place, 1.0) * node.input("staggered", 0.0)?;
    let shifted = place + Pattern::vector(shift, 0.0, 0.0);
    Ok(distances_from_axes(&(shifted.fract() * 2.0 - 1.0)))
}

pub fn read(node: &mut Node) -> Value {
    Ok(Some(match node.id.category {
        "circle" => Shape::Circle.alone(node)?,
        "cloverleaf" => Shape::Cloverleaf.alone(node)?,
        "hexagon" => Shape::Hexagon.alone(node)?,
        "tiledcircles" => Shape::Circle.tiled(node)?,
        "tiledcloverleafs" => Shape::Cloverleaf.tiled(node)?,
        "tiledhexagons" => Shape::Hexagon.tiled(node)?,
        "checkerboard" => {
            let [odd, even] = node.inputs([("color1", 1.0), ("color2", 0.0)])?;
            let square = place_among_tiles(node, 8.0)?.apply(Math::Floor);
            even.mix(odd, dot_product(&square, &1.0.into(), 2).with(Math::Modulo, 2.0))
        }
        "grid" => {
            let [x, y] = place_in_square(node)?;
            x.with(Math::Max, y).if_greater(1.0 - node.input("thickness", 0.05)?, 1.0, 0.0)
        }
        "crosshatch" => {
            let [x, y] = place_in_square(node)?;
            let from_diagonal = (x - y).apply(Math::Abs) * FRAC_1_SQRT_2;
            from_diagonal.if_greater(node.input("thickness", 0.05)?, 0.0, 1.0)
        }
        "line" => {
            let [centre, radius, start, end] =
                node.inputs([("center", 0.0), ("radius", 0.1), ("point1", 0.25), ("point2", 0.75)])?;
            let offset = texcoord(node)? - centre - &start;
            let span = end - start;
            let share = (dot_product(&offset, &span, 2) / dot_product(&span, &span, 2)).clamp(0.0, 1.0);
            magnitude(&(offset - span * share), 2).if_greater(radius, 0.0, 1.0)
        }
        _ => return Ok(None),
    }))
}

//! The nodes for ramps and splits.

use super::geometry::texcoord;
use super::math::{magnitude, smoothstep, switch};
use super::{Node, Value};
use crate::asset::{Math, Pattern};
use glam::Vec4;
use std::f32::consts::TAU;

/// The most colours of a `ramp`.
const RAMP_COLORS: u8 = 10;

/// A circular ramp ends at the corners of the unit square, by MaterialX's own rounding of the root of two.
const CIRCULAR_SCALE: f32 = 1414.0 / 1000.0;

/// One of a ramp's colours, and where it has that.
struct Stop {
    place: Pattern,
    color: Pattern,
}

impl Stop {
    /// The first is black at zero, and all others are white at one, unless the node says otherwise.
    fn read(node: &mut Node, number: u8) -> Result<Self, String> {
        let usual = f32::from(number > 1);
        let place = node.input(&format!("interval{number}"), usual)?;
        Ok(Self { place, color: node.input(&format!("color{number}"), Vec4::splat(usual).with_w(1.0))? })
    }

    /// The colour on the way to the next stop, which is linear, smooth or stepped. Before this stop it is `earlier`.
    fn towards(&self, next: &Self, at: &Pattern, interpolation: &Pattern, earlier: &Pattern) -> Pattern {
        let linear = (at.clamp(&self.place, &next.place) - &self.place) / (&next.place - &self.place);
        let stepped = next.place.if_greater(at, 0.0, 1.0);
        let share = switch(interpolation, [linear, smoothstep(at, &self.place, &next.place), stepped]);
        at.if_greater(&self.place, self.color.mix(&next.color, share), earlier)
    }
}

pub fn read(node: &mut Node) -> Value {
    Ok(Some(match node.id.category {
        category @ ("ramplr" | "ramptb" | "splitlr" | "splittb") => {
            let is_across = category.ends_with("lr");
            let [from, to] = node.inputs(
                if is_across { ["valuel", "valuer"] } else { ["valueb", "valuet"] }.map(|name| (name, 0.0)),
            )?;
            let place = texcoord(node)?.channel(u32::from(!is_across));
            match category.starts_with("ramp") {
                true => from.mix(to, place.clamp(0.0, 1.0)),
                false => node.input("center", 0.5)?.if_greater(place, from, to),
            }
        }
        "ramp4" => {
            let [top_left, top_right, bottom_left, bottom_right] =
                node.inputs(["valuetl", "valuetr", "valuebl", "valuebr"].map(|name| (name, 0.0)))?;
            let place = texcoord(node)?.clamp(0.0, 1.0);
            let top = top_left.mix(top_right, place.channel(0));
            bottom_left.mix(bottom_right, place.channel(0)).mix(top, place.channel(1))
        }
        "ramp" => ramp(node)?,
        "ramp_gradient" => {
            let [at, interpolation, number, count] = node.inputs([
                ("x", 0.0),
                ("interpolation", 1.0),
                ("interval_num", 1.0),
                ("num_intervals", 2.0),
            ])?;
            let earlier = node.input("prev_color", Vec4::W)?;
            let color = Stop::read(node, 1)?.towards(&Stop::read(node, 2)?, &at, &interpolation, &earlier);
            count.if_greater(number, color, earlier)
        }
        _ => return Ok(None),
    }))
}

fn ramp(node: &mut Node) -> Result<Pattern, String> {
    let [shape, interpolation, count] =
        node.inputs([("type", 0.0), ("interpolation", 1.0), ("num_intervals", 2.0)])?;
    let coordinates = texcoord(node)?;
    let centred = &coordinates - 0.5;
    let [x, y] = [0, 1].map(|axis| centred.channel(axis));
    let radial = x.with(Math::Atan2, &y) / TAU + 0.5;
    let circular = magnitude(&centred, 2) * CIRCULAR_SCALE;
    let boxed = x.apply(Math::Abs).with(Math::Max, y.apply(Math::Abs)) * 2.0;
    let at = switch(&shape, [coordinates.channel(0), radial, circular, boxed]);

    let stops: Vec<Stop> =
        (1..=RAMP_COLORS).map(|number| Stop::read(node, number)).collect::<Result<_, _>>()?;
    let mut color = stops[0].color.clone();
    for (pair, number) in stops.windows(2).zip(1_u8..) {
        let further = pair[0].towards(&pair[1], &at, &interpolation, &color);
        color = count.if_greater(f32::from(number), further, color);
    }
    Ok(color)
}

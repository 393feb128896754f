//! The nodes that adjust values and colours, and those that composite two.

use super::math::safe_power;
use super::{Node, Value};
use crate::asset::{Math, Pattern};
use glam::Vec4;

/// MaterialX's default weights for luminance, which are ACEScg's.
pub const LUMINANCE_WEIGHTS: Vec4 = Vec4::new(0.272_228_7, 0.674_081_8, 0.053_689_5, 0.0);

/// A divisor that is nearer to zero than this gives zero.
const LEAST_DIVISOR: f32 = 1e-8;

/// The nodes that blend `fg` with `bg`, and then mix that with `bg`.
const BLENDS: [&str; 14] = [
    "mix",
    "plus",
    "minus",
    "difference",
    "burn",
    "dodge",
    "screen",
    "overlay",
    "disjointover",
    "in",
    "mask",
    "matte",
    "out",
    "over",
];

fn contrast(value: Pattern, amount: Pattern, pivot: &Pattern) -> Pattern {
    (value - pivot) * amount + pivot
}

/// Adds the amount's X to the hue, and multiplies the saturation and the value by its Y and its Z.
fn adjust_hsv(color: &Pattern, amount: &Pattern) -> Pattern {
    let shifted = color.apply(Math::RgbToHsv) + amount * Vec4::X;
    (shifted * Pattern::vector(1.0, amount, amount)).apply(Math::HsvToRgb)
}

/// Takes a value from the range 0 to 1 to another, and keeps it within that where `is_clamped` is one.
pub fn to_range(share: Pattern, [low, high]: [&Pattern; 2], is_clamped: &Pattern) -> Pattern {
    let value = low + share * (high - low);
    is_clamped.if_equal(1.0, value.clamp(low, high), &value)
}

pub fn adjustments(node: &mut Node) -> Value {
    let category = node.id.category;
    let of_color = match category {
        "remap" | "range" => return remap(node).map(Some),
        "contrast" => {
            let [value, amount, pivot] = node.inputs([("in", 0.0), ("amount", 1.0), ("pivot", 0.5)])?;
            return Ok(Some(contrast(value, amount, &pivot)));
        }
        "luminance" | "saturate" | "rgbtohsv" | "hsvtorgb" | "hsvadjust" | "premult" | "unpremult" => {
            node.input("in", Vec4::W)?
        }
        "colorcorrect" => node.input("in", 1.0)?,
        _ => return Ok(None),
    };
    let adjusted = match category {
        "luminance" => of_color.dot(node.input("lumacoeffs", LUMINANCE_WEIGHTS)?),
        "saturate" => of_color
            .dot(node.input("lumacoeffs", LUMINANCE_WEIGHTS)?)
            .mix(&of_color, node.input("amount", 1.0)?),
        "rgbtohsv" => of_color.apply(Math::RgbToHsv),
        "hsvtorgb" => of_color.apply(Math::HsvToRgb),
        "hsvadjust" => adjust_hsv(&of_color, &node.input("amount", Vec4::new(0.0, 1.0, 1.0, 1.0))?),
        "premult" => &of_color * of_color.channel(3),
        "unpremult" => &of_color / of_color.channel(3),
        _ => correct(node, &of_color)?,
    };
    // These leave an alpha as it is.
    Ok(Some(if node.id.components() == 4 { adjusted.with_alpha(of_color) } else { adjusted }))
}

fn remap(node: &mut Node) -> Result<Pattern, String> {
    let [value, in_low, in_high, out_low, out_high] =
        node.inputs([("in", 0.0), ("inlow", 0.0), ("inhigh", 1.0), ("outlow", 0.0), ("outhigh", 1.0)])?;
    let [gamma, is_clamped] = node.inputs([("gamma", 1.0), ("doclamp", 0.0)])?;
    let share = (value - &in_low) / (in_high - in_low);
    Ok(to_range(safe_power(&share, 1.0 / gamma), [&out_low, &out_high], &is_clamped))
}

fn correct(node: &mut Node, color: &Pattern) -> Result<Pattern, String> {
    let [hue, saturation, gamma, lift, gain] =
        node.inputs([("hue", 0.0), ("saturation", 1.0), ("gamma", 1.0), ("lift", 0.0), ("gain", 1.0)])?;
    let [amount, pivot, exposure] =
        node.inputs([("contrast", 1.0), ("contrastpivot", 0.5), ("exposure", 0.0)])?;
    let turned = adjust_hsv(color, &Pattern::vector(hue, 1.0, 1.0));
    let saturated = turned.dot(LUMINANCE_WEIGHTS).mix(&turned, saturation);
    let lifted = safe_power(&saturated, 1.0 / gamma) * (1.0 - &lift) + lift;
    Ok(contrast(lifted * gain, amount, &pivot) * Pattern::from(2.0).power(exposure))
}

pub fn compositing(node: &mut Node) -> Value {
    let category = node.id.category;
    match category {
        "inside" => return Ok(Some(node.input("in", 0.0)? * node.input("mask", 1.0)?)),
        "outside" => return Ok(Some(node.input("in", 0.0)? * (1.0 - node.input("mask", 0.0)?))),
        _ if !BLENDS.contains(&category) => return Ok(None),
        _ => {}
    }
    let [front, back, share] =
        node.inputs([("fg", 0.0), ("bg", 0.0), ("mix", (category != "mix").into())])?;
    let unless_zero = |divisor: Pattern, value| {
        Pattern::from(LEAST_DIVISOR).if_greater(divisor.apply(Math::Abs), 0.0, value)
    };
    let front_alpha = front.channel(3);
    let back_alpha = back.channel(3);
    let unscreened = (1.0 - &front) * (1.0 - &back);
    let blended = match category {
        "plus" => &back + front,
        "minus" => &back - front,
        "difference" => (&back - front).apply(Math::Abs),
        "burn" => return Ok(Some(unless_zero(front.clone(), back.mix(1.0 - (1.0 - &back) / &front, share)))),
        "dodge" => return Ok(Some(unless_zero(1.0 - &front, back.mix(&back / (1.0 - &front), share)))),
        "screen" => 1.0 - unscreened,
        "overlay" => Pattern::from(0.5).if_greater(&back, 2.0 * front * &back, 1.0 - 2.0 * unscreened),
        "disjointover" => {
            let alphas = &front_alpha + &back_alpha;
            let crowded = unless_zero(back_alpha.clone(), &front + &back * (1.0 - front_alpha) / back_alpha);
            alphas.if_greater(1.0, crowded, front + &back).with_alpha(alphas.with(Math::Min, 1.0))
        }
        "in" => front * back_alpha,
        "mask" => &back * front_alpha,
        "matte" => back.mix(front.with_alpha(1.0), front_alpha),
        "out" => front * (1.0 - back_alpha),
        "over" => front + &back * (1.0 - front_alpha),
        _ => front,
    };
    Ok(Some(back.mix(blended, share)))
}

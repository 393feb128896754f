//! The nodes for arithmetic, vectors and conditions.

use super::{Node, Value};
use crate::asset::{Math, Operation, Pattern};
use glam::Vec4;

/// The nodes that are one function of `in`, each with the default of that.
const UNARY: [(&str, Math, f32); 8] = [
    ("absval", Math::Abs, 0.0),
    ("floor", Math::Floor, 0.0),
    ("sign", Math::Sign, 0.0),
    ("sqrt", Math::Sqrt, 0.0),
    ("ln", Math::Ln, 1.0),
    ("exp", Math::Exp, 0.0),
    ("sin", Math::Sin, 0.0),
    ("cos", Math::Cos, 0.0),
];

/// Those that are one of `in1` and `in2`, each with the default of the second.
const BINARY: [(&str, Math, f32); 11] = [
    ("add", Math::Add, 0.0),
    ("subtract", Math::Subtract, 0.0),
    ("multiply", Math::Multiply, 1.0),
    ("divide", Math::Divide, 1.0),
    ("modulo", Math::Modulo, 1.0),
    ("power", Math::Power, 1.0),
    ("min", Math::Min, 0.0),
    ("max", Math::Max, 0.0),
    ("crossproduct", Math::Cross, 0.0),
    ("and", Math::Min, 0.0),
    ("or", Math::Max, 0.0),
];

/// The inputs that a `switch` chooses from.
pub const SWITCH_INPUTS: usize = 10;

/// A power that keeps its base's sign.
pub fn safe_power(base: &Pattern, exponent: Pattern) -> Pattern {
    if exponent == 1.0.into() {
        return base.clone();
    }
    base.apply(Math::Sign) * base.apply(Math::Abs).power(exponent)
}

pub fn smoothstep(value: &Pattern, low: &Pattern, high: &Pattern) -> Pattern {
    let share = ((value - low) / (high - low)).clamp(0.0, 1.0);
    let smooth = &share * &share * (3.0 - 2.0 * &share);
    high.if_greater(value, value.if_greater(low, smooth, 0.0), 1.0)
}

/// The choice whose number, counted from zero, is the whole part of `which`. Beyond the last, it is zero.
pub fn switch(which: &Pattern, choices: impl IntoIterator<Item = Pattern>) -> Pattern {
    let numbered = Vec::from_iter(choices.into_iter().zip(1_u8..));
    let choose =
        |later: Pattern, (choice, end)| Pattern::from(f32::from(end)).if_greater(which, choice, later);
    numbered.into_iter().rev().fold(0.0.into(), choose)
}

/// Turns a point clockwise, as MaterialX's placements do.
pub fn rotate_2d(point: Pattern, degrees: Pattern) -> Pattern {
    if degrees == 0.0.into() {
        return point;
    }
    Pattern::new(Operation::Transform2d, [point, 1.0.into(), -degrees, 0.0.into()])
}

/// The same, about an axis (Rodrigues's formula).
pub fn rotate_3d(vector: &Pattern, degrees: Pattern, axis: &Pattern) -> Pattern {
    let axis = axis.normalize();
    let angle = degrees * 1.0_f32.to_radians();
    let cosine = angle.apply(Math::Cos);
    let along_axis = &axis * axis.dot(vector) * (1.0 - &cosine);
    vector * cosine + vector.with(Math::Cross, &axis) * angle.apply(Math::Sin) + along_axis
}

/// The dot product of vectors with this many components.
pub fn dot_product(a: &Pattern, b: &Pattern, components: u32) -> Pattern {
    match components {
        2 => (a * Vec4::new(1.0, 1.0, 0.0, 0.0)).dot(b),
        4 => a.dot(b) + (a * b).channel(3),
        _ => a.dot(b),
    }
}

pub fn magnitude(vector: &Pattern, components: u32) -> Pattern {
    dot_product(vector, vector, components).apply(Math::Sqrt)
}

pub fn arithmetic(node: &mut Node) -> Value {
    let category = node.id.category;
    if let Some(&(_, function, default)) = UNARY.iter().find(|(name, ..)| *name == category) {
        return Ok(Some(node.input("in", default)?.apply(function)));
    }
    if let Some(&(_, function, default)) = BINARY.iter().find(|(name, ..)| *name == category) {
        return Ok(Some(function.of(node.inputs([("in1", 0.0), ("in2", default)])?)));
    }
    Ok(Some(match category {
        "constant" => node.input("value", 0.0)?,
        "dot" => node.input("in", 0.0)?,
        "fract" => node.input("in", 0.0)?.fract(),
        "ceil" => -(-node.input("in", 0.0)?).apply(Math::Floor),
        "round" => {
            let value = node.input("in", 0.0)?;
            value.apply(Math::Sign) * (value.apply(Math::Abs) + 0.5).apply(Math::Floor)
        }
        "invert" => node.input("amount", 1.0)? - node.input("in", 0.0)?,
        "safepower" => safe_power(&node.input("in1", 0.0)?, node.input("in2", 1.0)?),
        "tan" => {
            let angle = node.input("in", 0.0)?;
            angle.apply(Math::Sin) / angle.apply(Math::Cos)
        }
        "asin" | "acos" => {
            let given = node.input("in", 0.0)?;
            let other = (1.0 - &given * &given).apply(Math::Sqrt);
            Math::Atan2.of(if category == "asin" { [given, other] } else { [other, given] })
        }
        "atan2" => {
            // Version 1.38 numbers these inputs.
            let [y, x] = node.inputs([("in1", 0.0), ("in2", 1.0)])?;
            Math::Atan2.of([node.input("iny", y)?, node.input("inx", x)?])
        }
        "clamp" => {
            let [value, low, high] = node.inputs([("in", 0.0), ("low", 0.0), ("high", 1.0)])?;
            value.clamp(low, high)
        }
        "smoothstep" => {
            let [value, low, high] = node.inputs([("in", 0.0), ("low", 0.0), ("high", 1.0)])?;
            smoothstep(&value, &low, &high)
        }
        "trianglewave" => 0.5 - (node.input("in", 0.0)?.apply(Math::Abs).fract() - 0.5).apply(Math::Abs),
        _ => return Ok(None),
    }))
}

pub fn vectors(node: &mut Node) -> Value {
    let components = node.id.components();
    Ok(Some(match node.id.category {
        "magnitude" => magnitude(&node.input("in", 0.0)?, components),
        "normalize" => {
            let vector = node.input("in", 0.0)?;
            &vector / magnitude(&vector, components)
        }
        "distance" => magnitude(&(node.input("in1", 0.0)? - node.input("in2", 0.0)?), components),
        "dotproduct" => dot_product(&node.input("in1", 0.0)?, &node.input("in2", 0.0)?, components),
        "rotate2d" => rotate_2d(node.input("in", 0.0)?, node.input("amount", 0.0)?),
        "rotate3d" => {
            rotate_3d(&node.input("in", 0.0)?, node.input("amount", 0.0)?, &node.input("axis", Vec4::Y)?)
        }
        "place2d" => place_2d(node)?,
        "reflect" | "refract" => bend(node)?,
        _ => return Ok(None),
    }))
}

fn place_2d(node: &mut Node) -> Result<Pattern, String> {
    let [point, pivot, scale, degrees, offset, order] = node.inputs([
        ("texcoord", 0.0),
        ("pivot", 0.0),
        ("scale", 1.0),
        ("rotate", 0.0),
        ("offset", 0.0),
        ("operationorder", 0.0),
    ])?;
    let centred = point - &pivot;
    let scaled_first = rotate_2d(&centred / &scale, degrees.clone()) - &offset;
    let scaled_last = rotate_2d(centred - offset, degrees) / scale;
    Ok(switch(&order, [scaled_first, scaled_last]) + pivot)
}

/// Reflects or refracts a direction at a normal.
fn bend(node: &mut Node) -> Result<Pattern, String> {
    let [_, _, world_normal] = node.world_frame();
    let normal = node.input("normal", world_normal)?;
    let direction = node.input("in", Vec4::X)?;
    let cosine = direction.dot(&normal);
    if node.id.category == "reflect" {
        return Ok(direction - normal * cosine * 2.0);
    }
    let ratio = node.input("ior", 1.0)?;
    let refracted_cosine2 = 1.0 - &ratio * &ratio * (1.0 - &cosine * &cosine);
    let refracted = direction * &ratio - normal * (ratio * cosine + refracted_cosine2.apply(Math::Sqrt));
    Ok(Pattern::from(0.0).if_greater(refracted_cosine2, 0.0, refracted))
}

/// What an `ifgreater`, an `ifgreatereq` or an `ifequal` node asks.
pub struct Comparison<'n> {
    category: &'n str,
    first: Pattern,
    second: Pattern,
}

impl<'n> Comparison<'n> {
    pub fn read(node: &mut Node<'n, '_, '_>) -> Result<Self, String> {
        let category = node.id.category;
        let [first, second] = node.inputs([("value1", f32::from(category != "ifequal")), ("value2", 0.0)])?;
        Ok(Self { category, first, second })
    }

    pub fn choose(&self, yes: &Pattern, no: &Pattern) -> Pattern {
        match self.category {
            "ifgreater" => self.first.if_greater(&self.second, yes, no),
            "ifgreatereq" => self.second.if_greater(&self.first, no, yes),
            _ => self.first.if_equal(&self.second, yes, no),
        }
    }
}

pub fn conditions(node: &mut Node) -> Value {
    Ok(Some(match node.id.category {
        "ifgreater" | "ifgreatereq" | "ifequal" => {
            let is_boolean = node.id.types.starts_with("boolean");
            let [yes, no] = node.inputs([("in1", is_boolean.into()), ("in2", 0.0)])?;
            Comparison::read(node)?.choose(&yes, &no)
        }
        "switch" => {
            let choices = (1..=SWITCH_INPUTS).map(|number| node.input(&format!("in{number}"), 0.0));
            let choices: Vec<Pattern> = choices.collect::<Result<_, _>>()?;
            switch(&node.input("which", 0.0)?, choices)
        }
        "not" => 1.0 - node.input("in", 0.0)?,
        "xor" => (node.input("in1", 0.0)? - node.input("in2", 0.0)?).apply(Math::Abs),
        _ => return Ok(None),
    }))
}

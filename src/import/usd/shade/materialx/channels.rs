//! The nodes that take values apart, put them together and change their types.

use super::{Node, Value};
use crate::asset::{Math, Pattern};

/// The channel that a letter such as `g` or `y` names.
fn channel_of(letter: char) -> Option<u32> {
    "rgba".find(letter).or("xyzw".find(letter)).map(|index| index as u32)
}

/// The vector of up to four numbers. One alone fills all its components.
fn combined(numbers: &[Pattern]) -> Pattern {
    if let [number] = numbers {
        return number.clone();
    }
    let component = |index: usize| numbers.get(index).cloned().unwrap_or(f32::from(index == 3).into());
    Math::Combine.of([0, 1, 2, 3].map(component))
}

pub fn read(node: &mut Node) -> Value {
    Ok(Some(match node.id.category {
        "convert" => convert(node)?,
        "extract" => {
            let index = node.fixed("index", 0.0)? as u32;
            node.input("in", 0.0)?.channel(index.min(3))
        }
        "separate2" | "separate3" | "separate4" => {
            let channel = node.output.strip_prefix("out").and_then(|name| channel_of(name.chars().next()?));
            let channel =
                channel.ok_or_else(|| format!("a `{}` has no output `{}`", node.id.category, node.output))?;
            node.input("in", 0.0)?.channel(channel)
        }
        "combine2" => {
            let [first, second] = node.inputs([("in1", 0.0), ("in2", 0.0)])?;
            match node.id.types {
                "vector2" => combined(&[first, second]),
                "vector4VV" => Math::Combine.of([first.clone(), first, second.channel(0), second.channel(1)]),
                _ => first.with_alpha(second),
            }
        }
        "combine3" => combined(&node.inputs([("in1", 0.0), ("in2", 0.0), ("in3", 0.0)])?),
        "combine4" => combined(&node.inputs([("in1", 0.0), ("in2", 0.0), ("in3", 0.0), ("in4", 0.0)])?),
        // Version 1.38 has this node.
        "swizzle" => {
            let value = node.input("in", 0.0)?;
            let pick = |letter| {
                channel_of(letter).map_or(f32::from(letter == '1').into(), |index| value.channel(index))
            };
            combined(&Vec::from_iter(node.token("channels")?.chars().take(4).map(pick)))
        }
        _ => return Ok(None),
    }))
}

/// A longer vector gets a Z of zero and a W of one.
fn convert(node: &mut Node) -> Result<Pattern, String> {
    let value = node.input("in", 0.0)?;
    let components = node.id.components();
    Ok(match components {
        1 if node.id.last_type() == "boolean" => value.if_equal(0.0, 0.0, 1.0),
        2 if node.id.last_components() > components => Pattern::vector(&value, &value, 0.0),
        3 if node.id.last_components() > components => value.with_alpha(1.0),
        _ => value,
    })
}

//! Parses an attribute's spline.

use super::scanner::Scanner;
use super::values;
use crate::import::usd_core::sdf::{Extrapolation, InnerLoop, Interpolation, Knot, Spline, Tangent};

pub fn parse(scanner: &mut Scanner) -> Result<Box<Spline>, String> {
    let mut spline = Spline::default();
    let mut inner_loop = None;
    scanner.list(b"{,}", |scanner| {
        if let Some(time) = scanner.try_number() {
            spline.knots.push(knot(scanner, time)?);
            return Ok(());
        }
        match scanner.label("a knot")? {
            "bezier" => spline.is_hermite = false,
            "hermite" => spline.is_hermite = true,
            "pre" => (spline.before, spline.loop_boundaries[0]) = extrapolation(scanner)?,
            "post" => (spline.after, spline.loop_boundaries[1]) = extrapolation(scanner)?,
            "loop" => {
                scanner.expect(b':')?;
                let [start, end, before, after, value_offset] = numbers(scanner)?[..] else {
                    return Err("a spline's loop needs five numbers".into());
                };
                inner_loop = Some(InnerLoop {
                    start,
                    end,
                    loops_before: before as i32,
                    loops_after: after as i32,
                    value_offset,
                });
            }
            other => return Err(format!("`{other}` is not a part of a spline")),
        }
        Ok(())
    })?;
    spline.finish(inner_loop)
}

/// The numbers between two parentheses. A tangent's algorithm is skipped, since its result is written beside it.
fn numbers(scanner: &mut Scanner) -> Result<Vec<f64>, String> {
    let mut numbers = Vec::new();
    scanner.list(b"(,)", |scanner| {
        if !scanner.eat_word("custom") && !scanner.eat_word("autoEase") {
            numbers.push(scanner.number()?);
        }
        Ok(())
    })?;
    Ok(numbers)
}

/// A mode of extrapolation, with the boundary of its loops if it has one.
fn extrapolation(scanner: &mut Scanner) -> Result<(Extrapolation, Option<f64>), String> {
    scanner.expect(b':')?;
    scanner.eat_word("loop");
    let mode = scanner.word("a mode of extrapolation")?;
    let argument = if scanner.peek() == Some(b'(') { numbers(scanner)?.pop() } else { None };
    Ok(match (mode, argument) {
        ("none", None) => (Extrapolation::Block, None),
        ("held", None) => (Extrapolation::Held, None),
        ("linear", None) => (Extrapolation::Linear, None),
        ("sloped", Some(slope)) => (Extrapolation::Sloped(slope), None),
        ("repeat", boundary) => (Extrapolation::Repeat, boundary),
        ("reset", boundary) => (Extrapolation::Reset, boundary),
        ("oscillate", boundary) => (Extrapolation::Oscillate, boundary),
        _ => return Err(format!("`{mode}` is not a mode of extrapolation")),
    })
}

/// The rest of a knot, after its time.
fn knot(scanner: &mut Scanner, time: f64) -> Result<Knot, String> {
    scanner.expect(b':')?;
    let mut knot = Knot { time, value: scanner.number()?, ..Knot::default() };
    if scanner.eat(b'&') {
        knot.pre_value = Some(knot.value);
        knot.value = scanner.number()?;
    }
    while scanner.eat(b';') {
        if scanner.eat_word("pre") {
            knot.pre_tangent = tangent(scanner)?;
        } else if scanner.eat_word("post") {
            knot.interpolation = match scanner.word("a mode of interpolation")? {
                "none" => Interpolation::Block,
                "held" => Interpolation::Held,
                "linear" => Interpolation::Linear,
                "curve" => Interpolation::Curve,
                other => return Err(format!("`{other}` is not a mode of interpolation")),
            };
            if scanner.peek() == Some(b'(') {
                knot.post_tangent = tangent(scanner)?;
            }
        } else if scanner.peek() == Some(b'{') {
            values::dictionary(scanner)?;
        }
    }
    Ok(knot)
}

fn tangent(scanner: &mut Scanner) -> Result<Tangent, String> {
    match numbers(scanner)?[..] {
        [slope] => Ok(Tangent { width: 0.0, slope }),
        [width, slope] => Ok(Tangent { width, slope }),
        _ => Err("a tangent needs a slope, or a width and a slope".into()),
    }
}

//! The nodes that take or give a matrix.
//!
//! A pattern holds only a vector, so a node that gives a matrix is read as if each row were an output of its own.

use super::math::{Comparison, SWITCH_INPUTS, switch};
use super::matrix::Matrix;
use super::{Node, Value};
use crate::asset::Pattern;
use crate::import::usd::shade::primvar::widen;

/// What comes before a row's number in the name of its output. No attribute's name can have it.
const ROW_PREFIX: &str = "row ";

/// A matrix input, which is as large as its default.
fn input(node: &mut Node, name: &str, default: Matrix) -> Result<Matrix, String> {
    let size = default.rows.len();
    let input = node.raw(name)?;
    if let Some(source) = &input.source {
        let row = |index| node.network.output(&source.prim, &format!("{ROW_PREFIX}{index}"), false);
        let rows: Option<Vec<Pattern>> = (0..size).map(row).collect::<Result<_, _>>()?;
        if let Some(rows) = rows {
            return Ok(Matrix { rows });
        }
    }
    if input.is_dangling {
        node.network.ignored.leave_out(format!("the connection of `{name}` to a shader that is missing"));
    }
    if input.is_time_varying()? {
        node.network.ignored.leave_out(format!("the animation of `{name}`"));
    }
    match input.numbers()? {
        numbers if numbers.is_empty() => Ok(default),
        numbers if numbers.len() == size * size => Ok(Matrix::from_rows(numbers.chunks(size).map(widen))),
        numbers => Err(format!("`{name}` has {} numbers, and is a {size}×{size} matrix", numbers.len())),
    }
}

/// The size of the matrices that a node works on, if it does.
fn matrix_size(node: &Node) -> Option<usize> {
    let types = node.id.types;
    match node.id.category {
        "transformmatrix" => Some(if types.ends_with('3') { 3 } else { 4 }),
        _ if types.contains("matrix33") => Some(3),
        _ => types.contains("matrix44").then_some(4),
    }
}

pub fn read(node: &mut Node) -> Value {
    let Some(size) = matrix_size(node) else { return Ok(None) };
    Ok(match node.id.category {
        "transformmatrix" => {
            let matrix = input(node, "mat", Matrix::identity(size))?;
            Some(matrix.transform(&node.input("in", 0.0)?, node.id.components() as usize))
        }
        "determinant" => Some(input(node, "in", Matrix::identity(size))?.determinant()),
        "extract" => {
            let index = node.fixed("index", 0.0)? as usize;
            Some(input(node, "in", Matrix::filled(size, 0.0))?.rows[index.min(size - 1)].clone())
        }
        _ => {
            let index = node.output.strip_prefix(ROW_PREFIX).and_then(|number| number.parse::<usize>().ok());
            let matrix = result(node, size)?;
            matrix.zip(index).and_then(|(matrix, index)| matrix.rows.get(index).cloned())
        }
    })
}

/// What a node gives, if that is a matrix.
fn result(node: &mut Node, size: usize) -> Result<Option<Matrix>, String> {
    let identity = || Matrix::identity(size);
    let zero = || Matrix::filled(size, 0.0);
    Ok(Some(match node.id.category {
        "constant" => input(node, "value", identity())?,
        "dot" => input(node, "in", identity())?,
        "creatematrix" => create(node, size)?,
        "transpose" => input(node, "in", identity())?.transposed(),
        "invertmatrix" => input(node, "in", identity())?.inverse(),
        "multiply" => input(node, "in1", identity())?.times(&input(node, "in2", identity())?),
        "divide" => input(node, "in1", identity())?.times(&input(node, "in2", identity())?.inverse()),
        category @ ("add" | "subtract") => {
            let second = match node.id.types.ends_with("FA") {
                true => Matrix::filled(size, node.input("in2", 0.0)?),
                false => input(node, "in2", zero())?,
            };
            let first = input(node, "in1", identity())?;
            first.zip_with(&second, |a, b| if category == "add" { a + b } else { a - b })
        }
        "ifgreater" | "ifgreatereq" | "ifequal" => {
            let comparison = Comparison::read(node)?;
            input(node, "in1", zero())?
                .zip_with(&input(node, "in2", zero())?, |yes, no| comparison.choose(yes, no))
        }
        "switch" => {
            let which = node.input("which", 0.0)?;
            let choices = (1..=SWITCH_INPUTS).map(|number| input(node, &format!("in{number}"), zero()));
            let choices: Vec<Matrix> = choices.collect::<Result<_, _>>()?;
            let row = |index: usize| switch(&which, choices.iter().map(|choice| choice.rows[index].clone()));
            Matrix::from_rows((0..size).map(row))
        }
        _ => return Ok(None),
    }))
}

/// A matrix of its rows. Rows of three components make an affine one.
fn create(node: &mut Node, size: usize) -> Result<Matrix, String> {
    let mut rows = Vec::new();
    for (usual, number) in Matrix::identity(size).rows.into_iter().zip(1..) {
        let row = node.input(&format!("in{number}"), &usual)?;
        rows.push(if node.id.components() == 4 { row } else { row.with_alpha(usual) });
    }
    Ok(Matrix { rows })
}

//! Solves a sparse, symmetric, positive definite system for many right-hand sides.
//! The arithmetic does not depend on the processor, so every farm node cooks the same cage.

use crate::cook::motion::Lanes;

pub struct Cholesky {
    /// The unknown that is eliminated at each step.
    order: Vec<usize>,
    /// The columns of L in LDLᵀ, without their diagonal.
    starts: Vec<usize>,
    rows: Vec<usize>,
    values: Vec<f64>,
    inverse_diagonal: Vec<f64>,
}

/// A row, a column and what is added there. Each pair of unknowns is given in one order only.
pub type Entry = (usize, usize, f64);

/// The upper triangle, by columns.
fn compressed(size: usize, entries: impl Iterator<Item = Entry>) -> (Vec<usize>, Vec<usize>, Vec<f64>) {
    let mut columns = vec![Vec::<(usize, f64)>::new(); size];
    for (a, b, value) in entries {
        let (column, row) = (&mut columns[a.max(b)], a.min(b));
        match column.binary_search_by_key(&row, |entry| entry.0) {
            Ok(slot) => column[slot].1 += value,
            Err(slot) => column.insert(slot, (row, value)),
        }
    }
    let mut starts = vec![0];
    columns.iter().for_each(|column| starts.push(starts[starts.len() - 1] + column.len()));
    let (rows, values) = columns.into_iter().flatten().unzip();
    (starts, rows, values)
}

impl Cholesky {
    /// `None` if the matrix is singular.
    pub fn of(size: usize, entries: impl Iterator<Item = Entry>) -> Option<Self> {
        let (starts, rows, values) = compressed(size, entries);
        let (order, steps, _) = amd::order(size, &starts, &rows, &amd::Control::default()).ok()?;
        let entries =
            (0..size).flat_map(|column| (starts[column]..starts[column + 1]).map(move |slot| (column, slot)));
        let (starts, rows, values) =
            compressed(size, entries.map(|(column, slot)| (steps[rows[slot]], steps[column], values[slot])));
        let (mut work, mut counts, mut tree) = (vec![0; 3 * size], vec![0; size], vec![None; size]);
        let filled = ldl::etree(size, &starts, &rows, &mut work, &mut counts, &mut tree).ok()?;
        let mut factor = Self {
            order,
            starts: vec![0; size + 1],
            rows: vec![0; filled],
            values: vec![0.0; filled],
            inverse_diagonal: vec![0.0; size],
        };
        let positive = ldl::factor(
            size,
            &starts,
            &rows,
            &values,
            &mut factor.starts,
            &mut factor.rows,
            &mut factor.values,
            &mut vec![0.0; size],
            &mut factor.inverse_diagonal,
            &counts,
            &tree,
            &mut vec![ldl::Marker::Unused; size],
            &mut work,
            &mut vec![0.0; size],
        );
        (positive == Ok(size)).then_some(factor)
    }

    fn column(&self, step: usize) -> impl Iterator<Item = (usize, f64)> {
        (self.starts[step]..self.starts[step + 1])
            .map(|slot| (self.order[self.rows[slot]], self.values[slot]))
    }

    /// Each lane is a right-hand side, and becomes its solution.
    pub fn solve(&self, sides: &mut [Lanes<f64>]) {
        for (step, &unknown) in self.order.iter().enumerate() {
            let known = sides[unknown];
            if known.iter().any(|&value| value != 0.0) {
                for (row, factor) in self.column(step) {
                    sides[row].iter_mut().zip(known).for_each(|(side, known)| *side -= factor * known);
                }
            }
        }
        for (step, &unknown) in self.order.iter().enumerate().rev() {
            let mut sum = sides[unknown].map(|side| side * self.inverse_diagonal[step]);
            for (row, factor) in self.column(step) {
                sum.iter_mut().zip(&sides[row]).for_each(|(sum, known)| *sum -= factor * known);
            }
            sides[unknown] = sum;
        }
    }
}

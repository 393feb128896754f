//! Solves a sparse, symmetric, positive definite system for many right-hand sides.
//! The arithmetic does not depend on the processor, so every farm node cooks the same cage.

use super::lanes::Lanes;

/// A value to add to a symmetric matrix. Each pair of unknowns is given in one order only.
pub struct Entry {
    pub row: usize,
    pub column: usize,
    pub value: f64,
}

/// The entries of a symmetric 4x4 matrix that couples a tet's corners. `value` takes two places in the tet.
pub fn tet_entries(corners: [u32; 4], value: impl Fn(usize, usize) -> f64) -> impl Iterator<Item = Entry> {
    let pairs = (0..4).flat_map(|a| (a..4).map(move |b| (a, b)));
    pairs.map(move |(a, b)| Entry {
        row: corners[a] as usize,
        column: corners[b] as usize,
        value: value(a, b),
    })
}

/// A square matrix in compressed sparse column form.
struct SparseMatrix {
    /// Where each column starts in `rows` and `values`, and lastly their length.
    starts: Vec<usize>,
    rows: Vec<usize>,
    values: Vec<f64>,
}

impl SparseMatrix {
    /// The upper triangle of the sum of these entries.
    fn upper_triangle(size: usize, entries: impl Iterator<Item = Entry>) -> Self {
        let mut columns = vec![Vec::<(usize, f64)>::new(); size];
        for entry in entries {
            let column = &mut columns[entry.row.max(entry.column)];
            let row = entry.row.min(entry.column);
            match column.binary_search_by_key(&row, |&(row, _)| row) {
                Ok(index) => {
                    let (_, sum) = &mut column[index];
                    *sum += entry.value;
                }
                Err(index) => column.insert(index, (row, entry.value)),
            }
        }
        let mut starts = vec![0];
        let mut end = 0;
        for column in &columns {
            end += column.len();
            starts.push(end);
        }
        let (rows, values) = columns.into_iter().flatten().unzip();
        Self { starts, rows, values }
    }

    /// The row and the value of each entry of a column.
    fn column(&self, column: usize) -> impl Iterator<Item = (usize, f64)> {
        (self.starts[column]..self.starts[column + 1]).map(|index| (self.rows[index], self.values[index]))
    }
}

/// The factors L and D of a matrix LDLᵀ, whose unknowns are ordered to keep L sparse.
pub struct Cholesky {
    /// The unknown that is eliminated at each step.
    order: Vec<usize>,
    /// L, without its diagonal of ones. Its rows and columns are steps.
    lower: SparseMatrix,
    inverse_diagonal: Vec<f64>,
}

impl Cholesky {
    /// Factors the sum of these entries. Returns `None` if it is singular.
    pub fn factor(size: usize, entries: impl Iterator<Item = Entry>) -> Option<Self> {
        // Order the unknowns by approximate minimum degree.
        let matrix = SparseMatrix::upper_triangle(size, entries);
        let control = amd::Control::default();
        let (order, step_of, _) = amd::order(size, &matrix.starts, &matrix.rows, &control).ok()?;
        let permuted_entries = (0..size).flat_map(|column| {
            let step_of = &step_of;
            matrix.column(column).map(move |(row, value)| Entry {
                row: step_of[row],
                column: step_of[column],
                value,
            })
        });
        let SparseMatrix { starts, rows, values } = SparseMatrix::upper_triangle(size, permuted_entries);

        // The elimination tree gives the number of entries in L.
        let mut index_scratch = vec![0; 3 * size];
        let mut column_counts = vec![0; size];
        let mut tree = vec![None; size];
        let entry_count =
            ldl::etree(size, &starts, &rows, &mut index_scratch, &mut column_counts, &mut tree).ok()?;

        let mut lower = SparseMatrix {
            starts: vec![0; size + 1],
            rows: vec![0; entry_count],
            values: vec![0.0; entry_count],
        };
        let mut diagonal = vec![0.0; size];
        let mut inverse_diagonal = vec![0.0; size];
        let mut marker_scratch = vec![ldl::Marker::Unused; size];
        let mut value_scratch = vec![0.0; size];
        let positive_pivots = ldl::factor(
            size,
            &starts,
            &rows,
            &values,
            &mut lower.starts,
            &mut lower.rows,
            &mut lower.values,
            &mut diagonal,
            &mut inverse_diagonal,
            &column_counts,
            &tree,
            &mut marker_scratch,
            &mut index_scratch,
            &mut value_scratch,
        );
        (positive_pivots == Ok(size)).then_some(Self { order, lower, inverse_diagonal })
    }

    /// Solves in place. Each lane of `vectors` is a right-hand side, and becomes its solution.
    pub fn solve(&self, vectors: &mut [Lanes<f64>]) {
        // Forward substitution undoes L. A row of zeros changes no other, and is skipped.
        for (step, &unknown) in self.order.iter().enumerate() {
            let known = vectors[unknown];
            if known.iter().any(|&value| value != 0.0) {
                for (row, factor) in self.lower.column(step) {
                    subtract_scaled(&mut vectors[self.order[row]], factor, &known);
                }
            }
        }
        // Back substitution undoes D and Lᵀ.
        for (step, &unknown) in self.order.iter().enumerate().rev() {
            let mut solution = vectors[unknown].map(|value| value * self.inverse_diagonal[step]);
            for (row, factor) in self.lower.column(step) {
                subtract_scaled(&mut solution, factor, &vectors[self.order[row]]);
            }
            vectors[unknown] = solution;
        }
    }
}

fn subtract_scaled(target: &mut Lanes<f64>, factor: f64, source: &Lanes<f64>) {
    for (target, source) in target.iter_mut().zip(source) {
        *target -= factor * source;
    }
}

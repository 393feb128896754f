//! Square matrices of patterns, which act on row vectors, as MaterialX's do.

use crate::asset::{Math, Pattern};
use glam::Vec4;

/// A matrix of three rows or of four. In one of three, the fourth component of a row means nothing.
#[derive(Clone)]
pub struct Matrix {
    pub rows: Vec<Pattern>,
}

impl Matrix {
    pub fn from_rows(rows: impl IntoIterator<Item = impl Into<Pattern>>) -> Self {
        Self { rows: rows.into_iter().map(Into::into).collect() }
    }

    pub fn identity(size: usize) -> Self {
        Self::from_rows(Vec4::AXES.into_iter().take(size))
    }

    /// The matrix that has one number everywhere.
    pub fn filled(size: usize, number: impl Into<Pattern>) -> Self {
        Self { rows: vec![number.into(); size] }
    }

    /// A function of each of its rows and the same row of another.
    pub fn zip_with(&self, other: &Self, function: impl Fn(&Pattern, &Pattern) -> Pattern) -> Self {
        Self::from_rows(self.rows.iter().zip(&other.rows).map(|(own, others)| function(own, others)))
    }

    pub fn times(&self, other: &Self) -> Self {
        Self::from_rows(self.rows.iter().map(|row| row.combine_columns(other.rows.clone())))
    }

    /// A vector of so many components, times the matrix. One that is too short is a point.
    pub fn transform(&self, vector: &Pattern, components: usize) -> Pattern {
        let translation = self.rows.get(components).cloned().unwrap_or(0.0.into());
        vector.combine_columns(self.rows.iter().take(components).cloned()) + translation
    }

    pub fn transposed(&self) -> Self {
        let column = |index: usize| {
            let element = |row: usize| self.rows.get(row).map_or(0.0.into(), |row| row.channel(index as u32));
            Math::Combine.of([0, 1, 2, 3].map(element))
        };
        Self::from_rows((0..self.rows.len()).map(column))
    }

    /// The matrix of cofactors, by the cross products of Lengyel, "Foundations of Game Engine Development", 1.7.5.
    fn cofactors(&self) -> Self {
        let cross = |a: &Pattern, b: &Pattern| a.with(Math::Cross, b);
        let [a, b, c] = [0, 1, 2].map(|index| &self.rows[index]);
        let Some(d) = self.rows.get(3) else {
            return Self::from_rows([cross(b, c), cross(c, a), cross(a, b)]);
        };

        let [x, y, z, w] = [a, b, c, d].map(|row| row.channel(3));
        let s = cross(a, b);
        let t = cross(c, d);
        let u = a * &y - b * &x;
        let v = c * &w - d * &z;
        Self::from_rows([
            (cross(b, &v) + &t * y).with_alpha(-b.dot(&t)),
            (cross(&v, a) - &t * x).with_alpha(a.dot(&t)),
            (cross(d, &u) + &s * w).with_alpha(-d.dot(&s)),
            (cross(&u, c) - &s * z).with_alpha(c.dot(&s)),
        ])
    }

    pub fn determinant(&self) -> Pattern {
        super::math::dot_product(&self.rows[0], &self.cofactors().rows[0], self.rows.len() as u32)
    }

    pub fn inverse(&self) -> Self {
        let determinant = self.determinant();
        Self::from_rows(self.cofactors().transposed().rows.iter().map(|row| row / &determinant))
    }
}

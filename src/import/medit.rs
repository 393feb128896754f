//! Medit's text format for tet meshes (`.mesh`), which most simulators read and write.
//!
//! A section is a keyword, a count and that many rows. Each row ends with a label, which Tetrace has no use for.
//! Vertices are numbered from one.

use crate::error::ensure;
use crate::files;
use glam::{DVec3, Vec3};
use std::io::{self, Write};

/// The vertices of a file, and its tets if it has any.
pub struct TetMesh {
    pub vertices: Vec<Vec3>,
    /// Each tet's vertices, numbered from zero.
    pub tets: Option<Vec<[u32; 4]>>,
}

/// Writes a tet mesh. Every tet is given a positive volume, as simulators expect.
pub fn write(file: &mut impl Write, vertices: &[DVec3], tets: &[[u32; 4]]) -> io::Result<()> {
    writeln!(file, "MeshVersionFormatted 2\nDimension 3")?;
    writeln!(file, "Vertices\n{}", vertices.len())?;
    for DVec3 { x, y, z } in vertices {
        writeln!(file, "{x} {y} {z} 0")?;
    }
    writeln!(file, "Tetrahedra\n{}", tets.len())?;
    for mut tet in tets.iter().copied() {
        let [p, q, r, s] = tet.map(|vertex| vertices[vertex as usize]);
        let is_inverted = (q - p).cross(r - p).dot(s - p) < 0.0;
        if is_inverted {
            tet.swap(2, 3);
        }
        let [a, b, c, d] = tet.map(|vertex| vertex + 1);
        writeln!(file, "{a} {b} {c} {d} 0")?;
    }
    writeln!(file, "End")
}

/// The rows of the section that starts with `keyword`, or `None` if there is no such section. Each row has
/// `numbers` words for `parse_row`, and then its label.
fn read_section<T>(
    words: &[&str],
    keyword: &str,
    numbers: usize,
    parse_row: impl Fn(&[&str]) -> Option<T>,
) -> Result<Option<Vec<T>>, String> {
    let Some(start) = words.iter().position(|word| word.eq_ignore_ascii_case(keyword)) else {
        return Ok(None);
    };
    let count = words.get(start + 1).and_then(|count| count.parse::<usize>().ok());
    let count = count.ok_or_else(|| format!("`{keyword}` needs a count"))?;

    let width = numbers + 1;
    let rest = &words[start + 2..];
    ensure!(count <= rest.len() / width, "it is cut off: it is too short for its {count} `{keyword}`");
    let (body, after) = rest.split_at(count * width);
    ensure!(
        after.first().is_none_or(|word| word.starts_with(char::is_alphabetic)),
        "it has more `{keyword}` than the {count} that it counts"
    );

    let mut rows = Vec::with_capacity(count);
    for (row_words, number) in body.chunks(width).zip(1_u64..) {
        let has_label = row_words[numbers].parse::<i64>().is_ok();
        match parse_row(row_words) {
            Some(row) if has_label => rows.push(row),
            _ => return Err(format!("row {number} of `{keyword}` needs {numbers} numbers and a label")),
        }
    }
    Ok(Some(rows))
}

fn parse_vertex(row: &[&str]) -> Option<Vec3> {
    let coordinate = |axis: usize| row[axis].parse().ok();
    Some(Vec3::new(coordinate(0)?, coordinate(1)?, coordinate(2)?))
}

fn parse_tet(row: &[&str]) -> Option<[u32; 4]> {
    let vertex = |corner: usize| row[corner].parse::<u32>().ok()?.checked_sub(1);
    Some([vertex(0)?, vertex(1)?, vertex(2)?, vertex(3)?])
}

pub fn read(bytes: &[u8]) -> Result<TetMesh, String> {
    let text = files::text(bytes);
    let words: Vec<&str> = text.lines().flat_map(super::statements::words).collect();
    let vertices = read_section(&words, "Vertices", 3, parse_vertex)?;
    let tets = read_section(&words, "Tetrahedra", 4, parse_tet)?;
    let vertices = vertices.ok_or("it is not a Medit text file: it has no `Vertices`")?;
    Ok(TetMesh { vertices, tets })
}

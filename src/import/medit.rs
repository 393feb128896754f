//! Medit's text format for tet meshes (`.mesh`), which most simulators read and write.

use crate::error::ensure;
use crate::files;
use glam::{DVec3, Vec3};
use std::io::{self, Write};

pub struct TetMesh {
    pub vertices: Vec<Vec3>,
    /// Numbered from zero.
    pub tets: Option<Vec<[u32; 4]>>,
}

/// Every tet is given a positive volume, as simulators expect.
pub fn write(file: &mut impl Write, vertices: &[DVec3], tets: &[[u32; 4]]) -> io::Result<()> {
    writeln!(file, "MeshVersionFormatted 2\nDimension 3\nVertices\n{}", vertices.len())?;
    vertices.iter().try_for_each(|DVec3 { x, y, z }| writeln!(file, "{x} {y} {z} 0"))?;
    writeln!(file, "Tetrahedra\n{}", tets.len())?;
    for &tet in tets {
        let ([p, q, r, s], [a, b, c, d]) =
            (tet.map(|corner| vertices[corner as usize]), tet.map(|id| id + 1));
        let [c, d] = if (q - p).cross(r - p).dot(s - p) < 0.0 { [d, c] } else { [c, d] };
        writeln!(file, "{a} {b} {c} {d} 0")?;
    }
    writeln!(file, "End")
}

/// The rows after a keyword and its count. Each has `width` words, of which the last is a label.
fn section<T>(
    words: &[&str],
    keyword: &str,
    width: usize,
    row: impl Fn(&[&str]) -> Option<T>,
) -> Result<Option<Vec<T>>, String> {
    let Some(start) = words.iter().position(|word| word.eq_ignore_ascii_case(keyword)) else {
        return Ok(None);
    };
    let count = words.get(start + 1).and_then(|count| count.parse::<usize>().ok());
    let count = count.ok_or_else(|| format!("`{keyword}` needs a count"))?;
    let rest = &words[start + 2..];
    ensure!(count <= rest.len() / width, "it is cut off: it is too short for its {count} `{keyword}`");
    let (body, after) = rest.split_at(count * width);
    ensure!(
        after.first().is_none_or(|word| word.starts_with(char::is_alphabetic)),
        "it has more `{keyword}` than the {count} that it counts"
    );
    let rows = body.chunks(width).zip(1..).map(|(words, number): (_, u64)| {
        row(words)
            .filter(|_| words[width - 1].parse::<i64>().is_ok())
            .ok_or_else(|| format!("row {number} of `{keyword}` needs {} numbers and a label", width - 1))
    });
    rows.collect::<Result<_, _>>().map(Some)
}

pub fn read(bytes: &[u8]) -> Result<TetMesh, String> {
    let text = files::text(bytes);
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default());
    let words: Vec<&str> = lines.flat_map(str::split_whitespace).collect();
    let vertices = section(&words, "Vertices", 4, |row| point(row.iter().copied()))?;
    let tets = section(&words, "Tetrahedra", 5, |row| {
        let corner = |k: usize| row[k].parse::<u32>().ok()?.checked_sub(1);
        Some([corner(0)?, corner(1)?, corner(2)?, corner(3)?])
    })?;
    Ok(TetMesh { vertices: vertices.ok_or("it is not a Medit text file: it has no `Vertices`")?, tets })
}

/// From the next three words.
fn point<'a>(mut words: impl Iterator<Item = &'a str>) -> Option<Vec3> {
    let mut next = || words.next()?.parse().ok();
    Some(Vec3::new(next()?, next()?, next()?))
}

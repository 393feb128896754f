//! Files of triangle splats. This module reads and writes our own PLY, which docs/splats.md describes.

pub(super) mod off;
mod pickle;
pub(super) mod torch;

use super::Ignored;
use super::ply::Element;
use super::surface::{Surface, gather};
use crate::asset::{Asset, Splats};
use crate::error::ensure;
use glam::{Vec2, Vec3};
use std::io::{self, Write};

/// The highest degree of a splat's spherical harmonics.
const MAX_DEGREE: usize = 3;

/// How many spherical harmonics there are up to a degree.
fn term_count(degree: usize) -> usize {
    (degree + 1) * (degree + 1)
}

fn note_higher_degrees(ignored: &mut Ignored) {
    ignored.leave_out(format!("spherical harmonics above degree {MAX_DEGREE}"));
}

/// The properties that hold one harmonic's red, green and blue.
fn harmonic_names(term: usize) -> [String; 3] {
    ["r", "g", "b"].map(|channel| format!("sh{term}_{channel}"))
}

/// The splats that a PLY's faces are, or `None` if they are an ordinary mesh.
pub(super) fn from_ply(
    surface: &Surface,
    faces: &Element,
    ignored: &mut Ignored,
) -> Result<Option<Asset>, String> {
    let windows: Vec<Vec2> = faces.values(["opacity", "sigma"]);
    if windows.is_empty() {
        return Ok(None);
    }
    ensure!(surface.sizes.iter().all(|&size| size == 3), "a splat needs three corners");

    // The file has a column for each term, and an asset has all of one splat's terms together.
    let mut columns: Vec<Vec<Vec3>> = Vec::new();
    for term in 0..term_count(MAX_DEGREE) {
        let [red, green, blue] = harmonic_names(term);
        let column = faces.values([&red, &green, &blue]);
        if column.is_empty() {
            break;
        }
        columns.push(column);
    }
    let [next_red, ..] = harmonic_names(term_count(MAX_DEGREE));
    if faces.scalar_properties.iter().any(|property| property.name == next_red) {
        note_higher_degrees(ignored);
    }
    let terms_of = |splat: usize| columns.iter().map(move |column| column[splat]);
    let harmonics = (0..windows.len()).flat_map(terms_of).collect();

    let corners = gather(&surface.points, &surface.corners)?;
    Ok(Some(Splats::asset(corners, windows, harmonics)))
}

/// Writes splats as a binary PLY. The asset must be as `Splats::asset` makes it.
pub fn write_ply(file: &mut impl Write, asset: &Asset) -> io::Result<()> {
    let mesh = &asset.meshes[0];
    let splats = asset.splats().expect("it has splats");

    writeln!(file, "ply")?;
    writeln!(file, "format binary_little_endian 1.0")?;
    writeln!(file, "comment Triangle splats from Tetrace")?;
    writeln!(file, "element vertex {}", mesh.positions.len())?;
    for name in ["x", "y", "z"] {
        writeln!(file, "property float {name}")?;
    }
    writeln!(file, "element face {}", mesh.triangles.len())?;
    writeln!(file, "property list uchar uint vertex_indices")?;
    writeln!(file, "property float opacity")?;
    writeln!(file, "property float sigma")?;
    for name in (0..splats.terms()).flat_map(harmonic_names) {
        writeln!(file, "property float {name}")?;
    }
    writeln!(file, "end_header")?;

    file.write_all(bytemuck::cast_slice(&mesh.positions))?;
    let harmonics_by_splat = splats.harmonics.chunks(splats.terms());
    for ((triangle, window), harmonics) in mesh.triangles.iter().zip(&splats.windows).zip(harmonics_by_splat)
    {
        file.write_all(&[triangle.len() as u8])?;
        file.write_all(bytemuck::bytes_of(triangle))?;
        file.write_all(bytemuck::bytes_of(window))?;
        file.write_all(bytemuck::cast_slice(harmonics))?;
    }
    Ok(())
}

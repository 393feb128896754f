//! Files of triangle splats. docs/splats.md describes our own PLY, which is written here too.

pub(super) mod off;
mod pickle;
pub(super) mod torch;

use super::ply::Element;
use super::surface::{Surface, picked};
use crate::asset::{Asset, Splats};
use crate::error::ensure;
use glam::Vec2;
use std::io::{self, Write};

fn harmonic_names(term: usize) -> [String; 3] {
    ["r", "g", "b"].map(|channel| format!("sh{term}_{channel}"))
}

/// `None` if the faces are not splats.
pub(super) fn of_ply(surface: &Surface, faces: &Element) -> Option<Result<Asset, String>> {
    let windows: Vec<Vec2> = faces.values(["opacity", "sigma"], false);
    let term = |term| faces.values(harmonic_names(term).each_ref().map(String::as_str), false);
    let terms: Vec<_> = (0..16).map(term).take_while(|values| !values.is_empty()).collect();
    (!windows.is_empty()).then(|| {
        ensure!(surface.sizes.iter().all(|&size| size == 3), "a splat needs three corners");
        let harmonics = (0..windows.len()).flat_map(|face| terms.iter().map(move |own| own[face])).collect();
        Ok(Splats::asset(picked(&surface.points, &surface.corners)?, windows, harmonics))
    })
}

/// The asset must be as `Splats::asset` makes it.
pub fn write_ply(file: &mut impl Write, asset: &Asset) -> io::Result<()> {
    let (mesh, splats) = (&asset.meshes[0], asset.splats().expect("it has splats"));
    let names =
        ["opacity".into(), "sigma".into()].into_iter().chain((0..splats.terms()).flat_map(harmonic_names));
    writeln!(file, "ply\nformat binary_little_endian 1.0\ncomment Triangle splats from Tetrace")?;
    writeln!(
        file,
        "element vertex {}\nproperty float x\nproperty float y\nproperty float z",
        mesh.positions.len()
    )?;
    writeln!(file, "element face {}\nproperty list uchar uint vertex_indices", mesh.triangles.len())?;
    writeln!(file, "{}end_header", String::from_iter(names.map(|name| format!("property float {name}\n"))))?;
    file.write_all(bytemuck::cast_slice(&mesh.positions))?;
    for ((corners, window), harmonics) in
        mesh.triangles.iter().zip(&splats.windows).zip(splats.harmonics.chunks(splats.terms()))
    {
        let parts =
            [&[3], bytemuck::bytes_of(corners), bytemuck::bytes_of(window), bytemuck::cast_slice(harmonics)];
        parts.into_iter().try_for_each(|part| file.write_all(part))?;
    }
    Ok(())
}

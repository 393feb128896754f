//! The stored types of the chunk `CAGE`, which is a [`Cage`] and then a [`MicroMesh`] for each of its tets.

use super::chunk::{DataReader, DataWriter};
use super::meshes::Binding;
use super::packed::Packed;
use crate::cook;
use crate::cook::file::convert_all;
use glam::DVec3;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// A cage without its μMeshes. Those are converted one at a time, so that no second copy of them all is made.
#[derive(Serialize, Deserialize)]
struct Cage<'a> {
    grid: [u32; 3],
    voxel: [f64; 3],
    #[serde(borrow)]
    vertices: Packed<'a, f64, 3>,
    tets: Cow<'a, [[u32; 4]]>,
    binding: Binding<'a>,
    error: Option<CageError>,
}

/// How far the cage strays from the true motion.
#[derive(Serialize, Deserialize)]
struct CageError {
    rms: f64,
    max: f64,
    inverted: f64,
}

/// The fragments of one tet.
#[derive(Serialize, Deserialize)]
struct MicroMesh<'a> {
    #[serde(borrow)]
    vertices: Packed<'a, f32, 3>,
    fragments: Vec<Fragment>,
}

/// A clipped triangle, and the source triangle that it is a part of.
#[derive(Serialize, Deserialize)]
struct Fragment {
    corners: [u32; 3],
    source: u32,
}

pub fn write(data: &mut DataWriter, cage: &cook::Cage) {
    data.push(&Cage {
        grid: cage.grid,
        voxel: cage.voxel.to_array(),
        vertices: Packed::store(&cage.vertices),
        tets: Cow::Borrowed(&cage.tets),
        binding: Binding::store(&cage.binding),
        error: cage.error.map(|cook::CageError { rms, max, inverted }| CageError { rms, max, inverted }),
    });
    for micro in &cage.meshes {
        data.push(&MicroMesh::store(micro));
    }
}

pub fn read(data: &mut DataReader) -> postcard::Result<cook::Cage> {
    let cage: Cage = data.take()?;
    let meshes = cage.tets.iter().map(|_| data.take().map(MicroMesh::load)).collect::<Result<_, _>>()?;
    Ok(cook::Cage {
        grid: cage.grid,
        voxel: DVec3::from_array(cage.voxel),
        vertices: cage.vertices.load(),
        tets: cage.tets.into_owned(),
        meshes,
        binding: cage.binding.load(),
        error: cage.error.map(|CageError { rms, max, inverted }| cook::CageError { rms, max, inverted }),
        arcs: Vec::new(),
        curve_tets: 0..0,
    })
}

impl<'a> MicroMesh<'a> {
    fn store(micro: &'a cook::MicroMesh) -> Self {
        let fragment = |&cook::Fragment { corners, source }| Fragment { corners, source };
        Self {
            vertices: Packed::store(&micro.vertices),
            fragments: micro.fragments.iter().map(fragment).collect(),
        }
    }

    fn load(self) -> cook::MicroMesh {
        let fragment = |Fragment { corners, source }| cook::Fragment { corners, source };
        cook::MicroMesh { vertices: self.vertices.load(), fragments: convert_all(self.fragments, fragment) }
    }
}

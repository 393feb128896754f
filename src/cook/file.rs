//! The `.cage` file: a header, then the asset and its cage in postcard's stable wire format.
//! docs/cages.md describes the layout.

use super::Cage;
use crate::asset::{Asset, MAX_TRIANGLES};
use crate::error::{Error, Result, ensure};
use crate::files;
use crate::loader::Loader;
use std::io::Write;
use std::path::Path;
use xxhash_rust::xxh3::xxh3_64;

const MAGIC: &[u8; 8] = b"TETRCAGE";
const VERSION: u32 = 1;
const HEADER_BYTES: usize = 28;

pub fn write(path: &Path, asset: &Asset, cage: &Cage) -> Result<()> {
    let body = postcard::to_allocvec(&(asset, cage)).map_err(|cause| Error::Bug(cause.to_string()))?;
    files::write_atomically(path, |file| {
        file.write_all(MAGIC)?;
        file.write_all(&VERSION.to_le_bytes())?;
        file.write_all(&(body.len() as u64).to_le_bytes())?;
        file.write_all(&xxh3_64(&body).to_le_bytes())?;
        file.write_all(&body)
    })
}

pub fn read(path: &Path, loader: &Loader) -> Result<(Asset, Cage)> {
    loader.read(path).and_then(|bytes| decode(&bytes)).map_err(|cause| Error::input(path, cause))
}

fn decode(bytes: &[u8]) -> Result<(Asset, Cage), String> {
    ensure!(bytes.starts_with(MAGIC), "this is not a .cage file; make one with `tetrace cook`");
    let (header, body) = bytes.split_at_checked(HEADER_BYTES).ok_or("the file is cut off; cook it again")?;
    let version: u32 = u32::from_le(bytemuck::pod_read_unaligned(&header[8..12]));
    let [length, checksum] = bytemuck::pod_read_unaligned::<[u64; 2]>(&header[12..]).map(u64::from_le);
    ensure!(
        version == VERSION,
        "its format version is {version}, and this Tetrace reads version {VERSION}; use a newer Tetrace"
    );
    ensure!(
        body.len() as u64 >= length,
        "the file is cut off after {} of {length} bytes of data; cook it again",
        body.len()
    );
    ensure!(
        body.len() as u64 == length && xxh3_64(body) == checksum,
        "the file is damaged: its checksum is wrong; cook it again"
    );
    let (asset, cage): (Asset, Cage) =
        postcard::from_bytes(body).map_err(|cause| format!("the file is malformed: {cause}"))?;
    asset.check()?;
    check(&cage, &asset).map_err(|cause| format!("the cage is malformed: {cause}"))?;
    Ok((asset, cage))
}

/// What kernels need in order to stay within their arrays.
fn check(cage: &Cage, asset: &Asset) -> Result<(), String> {
    let sources =
        asset.deforming.as_ref().map_or_else(|| asset.part_triangles(), |mesh| mesh.triangles.len());
    ensure!(sources.max(cage.fragments()) <= MAX_TRIANGLES, "it has over {MAX_TRIANGLES} triangles");
    ensure!(
        !cage.tets.is_empty() && cage.tets.len() == cage.meshes.len(),
        "its tets and μMeshes do not match"
    );
    ensure!(cage.binding.is_empty() == asset.deforming.is_none(), "its binding does not match the asset");
    ensure!(cage.vertices.iter().all(|vertex| vertex.is_finite()), "a vertex is not a number");
    ensure!(cage.voxel.is_finite(), "its voxel is not a number");
    ensure!(
        !cage.binding.has_joints() || asset.deforming.iter().all(|mesh| mesh.binding.has_joints()),
        "it has joints, and its mesh has none"
    );
    cage.binding.check(cage.vertices.len(), &asset.rig)?;
    for (tet, (corners, micro)) in cage.tets.iter().zip(&cage.meshes).enumerate() {
        let rising = corners.is_sorted_by(|a, b| a < b) && (corners[3] as usize) < cage.vertices.len();
        ensure!(rising && cage.rest_map(tet).matrix3.determinant().is_normal(), "tet {tet} has bad corners");
        ensure!(
            micro.vertices.iter().all(|vertex| vertex.is_finite() && vertex.abs().max_element() < 16.0),
            "tet {tet} has a stray vertex"
        );
        let in_range = micro.fragments.iter().all(|fragment| {
            (fragment.source as usize) < sources
                && fragment.corners.iter().all(|&corner| (corner as usize) < micro.vertices.len())
        });
        ensure!(in_range && !micro.fragments.is_empty(), "tet {tet} has bad fragments");
    }
    Ok(())
}

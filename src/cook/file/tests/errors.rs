//! No damage to a file passes unseen. tests/command/cook.rs has the messages for each kind of fault.

use super::{SAMPLES, sample_bytes, sample_path};
use crate::asset::Asset;
use crate::cook::Cage;
use crate::cook::file::{self, decode};
use crate::loader::Loader;

fn folder() -> crate::loader::Folder {
    Loader::default().folder(".".as_ref())
}

#[test]
fn a_file_cut_off_at_any_byte_says_so() {
    for version in [1, 2] {
        let bytes = sample_bytes("still", version);
        for length in 0..bytes.len() {
            let message = decode(&bytes[..length], &folder()).unwrap_err();
            assert!(message.contains("cut off"), "version {version} at {length}: {message}");
        }
    }
}

#[test]
fn every_flipped_bit_is_refused() {
    for (name, version) in SAMPLES.into_iter().flat_map(|name| [(name, 1), (name, 2)]) {
        let mut bytes = sample_bytes(name, version);
        for bit in 0..8 * bytes.len() {
            bytes[bit / 8] ^= 1 << (bit % 8);
            assert!(decode(&bytes, &folder()).is_err(), "{name}, version {version}, bit {bit}");
            bytes[bit / 8] ^= 1 << (bit % 8);
        }
    }
}

/// The error that a sample gives if it is changed before it is written, so that its checksums are right.
fn error_after(change: impl Fn(&mut Asset, &mut Cage)) -> String {
    let (mut asset, mut cage) = file::read(&sample_path("skinned", 2), &Loader::default()).unwrap();
    change(&mut asset, &mut cage);
    let written = tempfile::NamedTempFile::new().unwrap();
    file::write(written.path(), &asset, &cage, &[]).unwrap();
    file::read(written.path(), &Loader::default()).unwrap_err().to_string()
}

#[test]
fn what_a_whole_file_holds_is_still_checked() {
    assert!(error_after(|asset, _| asset.materials.clear()).contains("a material is missing"));
    let spoil_normals = |asset: &mut Asset, _: &mut Cage| {
        let mesh = asset.deforming.as_mut().unwrap();
        mesh.normals = vec![glam::Vec3::NAN; mesh.positions.len()];
    };
    assert!(error_after(spoil_normals).contains("a normal is not a number"));
    assert!(error_after(|_, cage| cage.tets[1][3] = 99).contains("tet 1 has bad corners"));
    assert!(
        error_after(|_, cage| cage.meshes[0].fragments[0].source = 1).contains("tet 0 has bad fragments")
    );
    assert!(error_after(|_, cage| cage.meshes.truncate(1)).contains("`CAGE` is malformed"));
}

//! The checkpoints of UTrice and Triangle Splatting: a dictionary of tensors, as `torch.save` zips it.
//!
//! The archive's `data.pkl` describes each tensor as a view of a storage, whose numbers are in `data/KEY`.

use super::pickle::{Id, Pickle};
use super::{MAX_DEGREE, note_higher_degrees, term_count};
use crate::asset::{Asset, Splats};
use crate::error::ensure;
use crate::import::Ignored;
use glam::Vec3;
use std::io::Cursor;

/// A checkpoint's tensors have three dimensions at most. The limit bounds the work for each of their numbers.
const MAX_DIMENSIONS: usize = 7;

/// A checkpoint's zip file. PyTorch compresses no entry, so each is a slice of the file.
struct Archive<'a> {
    file: &'a [u8],
    zip: zip::ZipArchive<Cursor<&'a [u8]>>,
}

impl<'a> Archive<'a> {
    fn open(file: &'a [u8]) -> Result<Self, String> {
        let zip = zip::ZipArchive::new(Cursor::new(file))
            .map_err(|cause| format!("it is not a whole checkpoint of PyTorch 1.6 or later: {cause}"))?;
        Ok(Self { file, zip })
    }

    /// An entry's name within the one folder, of any name, that all entries are in.
    fn name_at(&self, index: usize) -> Option<&str> {
        let (_folder, name) = self.zip.name_for_index(index)?.split_once('/')?;
        Some(name)
    }

    fn entry(&mut self, name: &str) -> Result<&'a [u8], String> {
        let index = (0..self.zip.len()).find(|&index| self.name_at(index) == Some(name));
        let index = index.ok_or_else(|| format!("it lacks `{name}`"))?;
        let entry = self.zip.by_index_raw(index).map_err(|cause| format!("`{name}`: {cause}"))?;
        ensure!(
            entry.compression() == zip::CompressionMethod::Stored,
            "`{name}` is compressed, which `torch.save` never does"
        );
        let bytes = entry
            .data_start()
            .and_then(|start| self.file.get(start as usize..))
            .and_then(|from_start| from_start.get(..entry.size() as usize));
        bytes.ok_or_else(|| format!("`{name}` is cut off"))
    }
}

/// A strided view of a storage. Its offset and its strides count numbers, not bytes.
struct Tensor<'a> {
    /// The name of the storage's class, which gives the type of its numbers.
    storage_type: &'a [u8],
    storage_key: &'a [u8],
    offset: usize,
    sizes: Vec<usize>,
    strides: Vec<usize>,
}

impl<'a> Tensor<'a> {
    /// The tensor that a value is, or that it wraps as a `Parameter`.
    fn from_pickle(pickle: &Pickle<'a>, id: Id) -> Option<Self> {
        let tensor = match pickle.arguments_of(id, "_rebuild_parameter") {
            Some(arguments) => *arguments.first()?,
            None => id,
        };
        let arguments = pickle.arguments_of(tensor, "_rebuild_tensor_v2")?;
        let &[storage, offset, sizes, strides] = arguments.first_chunk()?;
        // A storage's persistent id starts with the word "storage".
        let &[_, storage_type, storage_key] = pickle.items(storage).first_chunk()?;
        let integers = |tuple| -> Option<Vec<usize>> {
            pickle.items(tuple).iter().map(|&item| pickle.unsigned(item)).collect()
        };
        Some(Self {
            storage_type: pickle.text(storage_type)?,
            storage_key: pickle.text(storage_key)?,
            offset: pickle.unsigned(offset)?,
            sizes: integers(sizes)?,
            strides: integers(strides)?,
        })
    }

    /// Where the storage has the number that is at this index in row-major order.
    fn storage_index(&self, mut index: usize) -> usize {
        let mut storage_index = self.offset;
        for (&size, &stride) in self.sizes.iter().zip(&self.strides).rev() {
            storage_index = storage_index.saturating_add((index % size).saturating_mul(stride));
            index /= size;
        }
        storage_index
    }

    /// Its numbers in row-major order, however it is strided.
    fn read(&self, archive: &mut Archive) -> Result<Vec<f32>, String> {
        ensure!(
            self.storage_type == b"FloatStorage",
            "it is a {}, and not float32",
            String::from_utf8_lossy(self.storage_type)
        );
        let entry_name = format!("data/{}", String::from_utf8_lossy(self.storage_key));
        let (storage, _) = archive.entry(&entry_name)?.as_chunks();

        let too_large = "it is larger than its storage";
        let count = self.sizes.iter().copied().fold(1, usize::saturating_mul);
        let has_sound_shape = self.sizes.len() == self.strides.len() && self.sizes.len() <= MAX_DIMENSIONS;
        ensure!(count <= storage.len() && has_sound_shape, "{too_large}");
        let number_at = |index| storage.get(self.storage_index(index)).copied().map(f32::from_le_bytes);
        (0..count).map(number_at).collect::<Option<_>>().ok_or_else(|| too_large.into())
    }
}

fn read_tensor(pickle: &Pickle, archive: &mut Archive, name: &str) -> Result<Vec<f32>, String> {
    let Some(tensor) = pickle.lookup(pickle.root, name).and_then(|id| Tensor::from_pickle(pickle, id)) else {
        return Err(format!("it has no tensor `{name}`, so it is not a point_cloud_state_dict.pt"));
    };
    tensor.read(archive).map_err(|cause| format!("`{name}`: {cause}"))
}

/// Joins each splat's constant term to its higher ones, but for those above the degree that training had reached.
fn join_harmonics(constant_terms: &[Vec3], higher_terms: &[Vec3], active_degree: Option<usize>) -> Vec<Vec3> {
    let stored_per_splat = higher_terms.len() / constant_terms.len();
    let used_per_splat = match active_degree {
        Some(degree) => stored_per_splat.min(term_count(degree.min(MAX_DEGREE)) - 1),
        None => stored_per_splat,
    };
    let mut harmonics = Vec::with_capacity(constant_terms.len() * (1 + used_per_splat));
    for (splat, &constant) in constant_terms.iter().enumerate() {
        harmonics.push(constant);
        harmonics.extend_from_slice(&higher_terms[splat * stored_per_splat..][..used_per_splat]);
    }
    harmonics
}

pub fn read(file: &[u8], ignored: &mut Ignored) -> Result<Asset, String> {
    let mut archive = Archive::open(file)?;
    let pickle = Pickle::parse(archive.entry("data.pkl")?)?;
    let corners = read_tensor(&pickle, &mut archive, "triangles_points")?;
    let opacities = read_tensor(&pickle, &mut archive, "opacity")?;
    let sigmas = read_tensor(&pickle, &mut archive, "sigma")?;
    let constant_terms = read_tensor(&pickle, &mut archive, "features_dc")?;
    let higher_terms = read_tensor(&pickle, &mut archive, "features_rest")?;

    // A triangle has three corners of three coordinates, and each of its harmonics has three channels.
    let count = opacities.len();
    ensure!(count > 0, "it holds no triangles");
    ensure!(
        corners.len() == 3 * 3 * count
            && sigmas.len() == count
            && constant_terms.len() == 3 * count
            && higher_terms.len().is_multiple_of(3 * count),
        "its tensors are not all for {count} triangles"
    );

    let as_vectors = bytemuck::cast_slice::<f32, Vec3>;
    let active_degree = pickle.lookup(pickle.root, "active_sh_degree").and_then(|id| pickle.unsigned(id));
    if active_degree.is_some_and(|degree| degree > MAX_DEGREE) {
        note_higher_degrees(ignored);
    }
    let harmonics = join_harmonics(as_vectors(&constant_terms), as_vectors(&higher_terms), active_degree);
    let windows = opacities.into_iter().zip(sigmas).map(|(opacity, sigma)| Splats::window(opacity, sigma));
    Ok(Splats::asset(as_vectors(&corners).to_vec(), windows.collect(), harmonics))
}

//! The checkpoints of UTrice and Triangle Splatting: a dictionary of tensors, as `torch.save` zips it.

use super::pickle::{Id, Pickle};
use crate::asset::{Asset, Splats};
use crate::error::ensure;
use glam::Vec3;
use std::io::Cursor;

struct Archive<'a> {
    file: &'a [u8],
    zip: zip::ZipArchive<Cursor<&'a [u8]>>,
}

impl<'a> Archive<'a> {
    /// Every entry is in one folder of any name, and PyTorch compresses none.
    fn entry(&mut self, name: &str) -> Result<&'a [u8], String> {
        let is_named = |place: &usize| {
            self.zip
                .name_for_index(*place)
                .and_then(|own| own.split_once('/'))
                .is_some_and(|own| own.1 == name)
        };
        let place = (0..self.zip.len()).find(is_named).ok_or_else(|| format!("it lacks `{name}`"))?;
        let entry = self.zip.by_index_raw(place).map_err(|cause| format!("`{name}`: {cause}"))?;
        ensure!(
            entry.compression() == zip::CompressionMethod::Stored,
            "`{name}` is compressed, which `torch.save` never does"
        );
        let bytes = entry
            .data_start()
            .and_then(|start| self.file.get(start as usize..)?.get(..entry.size() as usize));
        bytes.ok_or_else(|| format!("`{name}` is cut off"))
    }
}

struct Tensor<'a> {
    kind: &'a [u8],
    storage: &'a [u8],
    offset: usize,
    sizes: Vec<usize>,
    strides: Vec<usize>,
}

impl<'a> Tensor<'a> {
    fn of(pickle: &Pickle<'a>, id: Id) -> Option<Self> {
        let id = pickle.call(id, "_rebuild_parameter").map_or(Some(&id), <[Id]>::first)?;
        let &[storage, offset, sizes, strides, ..] = pickle.call(*id, "_rebuild_tensor_v2")? else {
            return None;
        };
        let &[_, kind, key, ..] = pickle.items(storage) else { return None };
        let list = |id| pickle.items(id).iter().map(|&own| pickle.size(own)).collect::<Option<Vec<_>>>();
        Some(Self {
            kind: pickle.text(kind)?,
            storage: pickle.text(key)?,
            offset: pickle.size(offset)?,
            sizes: list(sizes)?,
            strides: list(strides)?,
        })
    }

    /// Row by row, however it is strided.
    fn numbers(&self, archive: &mut Archive) -> Result<Vec<f32>, String> {
        ensure!(
            self.kind == b"FloatStorage",
            "it is a {}, and not float32",
            String::from_utf8_lossy(self.kind)
        );
        let stored = archive.entry(&format!("data/{}", String::from_utf8_lossy(self.storage)))?.as_chunks().0;
        let count = self.sizes.iter().fold(1_usize, |count, &size| count.saturating_mul(size));
        let too_large = "it is larger than its storage";
        ensure!(
            count <= stored.len() && self.sizes.len() == self.strides.len() && self.sizes.len() < 8,
            "{too_large}"
        );
        let number = |mut index: usize| {
            let mut place = self.offset;
            for (&size, &stride) in self.sizes.iter().zip(&self.strides).rev() {
                (place, index) = (place.saturating_add((index % size).saturating_mul(stride)), index / size);
            }
            stored.get(place).map(|&bytes| f32::from_le_bytes(bytes))
        };
        (0..count).map(number).collect::<Option<_>>().ok_or(too_large.into())
    }
}

pub fn read(file: &[u8]) -> Result<Asset, String> {
    let zip = zip::ZipArchive::new(Cursor::new(file));
    let mut archive = Archive {
        file,
        zip: zip.map_err(|cause| format!("it is not a whole checkpoint of PyTorch 1.6 or later: {cause}"))?,
    };
    let (pickle, root) = Pickle::parse(archive.entry("data.pkl")?)?;
    let mut tensor = |name: &str| {
        let tensor = pickle.entry(root, name).and_then(|id| Tensor::of(&pickle, id));
        let tensor = tensor
            .ok_or_else(|| format!("it has no tensor `{name}`, so it is not a point_cloud_state_dict.pt"))?;
        tensor.numbers(&mut archive).map_err(|cause| format!("`{name}`: {cause}"))
    };
    let (corners, opacities, sigmas) = (tensor("triangles_points")?, tensor("opacity")?, tensor("sigma")?);
    let (firsts, others, count) = (tensor("features_dc")?, tensor("features_rest")?, opacities.len());
    ensure!(count > 0, "it holds no triangles");
    ensure!(
        [corners.len(), sigmas.len(), firsts.len(), others.len() % (3 * count)]
            == [9 * count, count, 3 * count, 0],
        "its tensors are not all for {count} triangles"
    );
    let (each, degree) =
        (others.len() / (3 * count), pickle.entry(root, "active_sh_degree").and_then(|id| pickle.size(id)));
    let used = degree.map_or(each, |degree| each.min(degree.min(3) * (degree.min(3) + 2)));
    let [corners, firsts, others] =
        [&corners, &firsts, &others].map(|numbers| bytemuck::cast_slice::<f32, Vec3>(numbers));
    let harmonics = (0..count)
        .flat_map(|own| firsts[own..=own].iter().chain(&others[own * each..][..used]))
        .copied()
        .collect();
    Ok(Splats::asset(
        corners.into(),
        opacities.into_iter().zip(sigmas).map(|own| Splats::window(own.0, own.1)).collect(),
        harmonics,
    ))
}

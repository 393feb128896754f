//! Buffers and accessors. The library's own readers assume floats and trust the file's offsets.

use super::compressed;
use crate::error::ensure;
use crate::import::{Ignored, read_beside};
use crate::loader::Folder;
use gltf::accessor::{DataType, sparse::IndexType};
use gltf::{Accessor, buffer};
use serde_json::Value;

/// An accessor with no buffer view costs its file nothing, so its length needs a limit of its own.
const MAX_IMPLIED_ELEMENTS: usize = 1 << 24;

pub struct Data<'a> {
    folder: &'a Folder,
    buffers: Vec<Vec<u8>>,
}

fn component(bytes: &[u8], kind: DataType, normalized: bool) -> f64 {
    let (value, full) = match kind {
        DataType::I8 => (f64::from(bytes[0] as i8), 127.0),
        DataType::U8 => (f64::from(bytes[0]), 255.0),
        DataType::I16 => (f64::from(i16::from_le_bytes([bytes[0], bytes[1]])), 32767.0),
        DataType::U16 => (f64::from(u16::from_le_bytes([bytes[0], bytes[1]])), 65535.0),
        DataType::U32 => return f64::from(u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]])),
        DataType::F32 => return f64::from(f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]])),
    };
    if normalized { (value / full).max(-1.0) } else { value }
}

impl<'a> Data<'a> {
    /// Leaves the document with nothing compressed.
    pub fn load(
        root: &mut Value,
        mut blob: Option<&[u8]>,
        folder: &'a Folder,
        ignored: &mut Ignored,
    ) -> Result<Self, String> {
        let mut data = Self { folder, buffers: Vec::new() };
        for (number, buffer) in root["buffers"].as_array().into_iter().flatten().enumerate() {
            if compressed::is_fallback(buffer) {
                data.buffers.push(vec![]);
                continue;
            }
            let bytes = match buffer["uri"].as_str() {
                None => blob.take().ok_or("the binary chunk is missing")?.to_vec(),
                Some(uri) => data.fetch(uri)?,
            };
            let (found, length) = (bytes.len() as u64, buffer["byteLength"].as_u64().unwrap_or_default());
            ensure!(found >= length, "buffer {number} is cut off after {found} of {length} bytes");
            data.buffers.push(bytes);
        }
        compressed::unpack(root, &mut data.buffers, ignored)?;
        Ok(data)
    }

    pub fn fetch(&self, uri: &str) -> Result<Vec<u8>, String> {
        match data_url::DataUrl::process(uri) {
            Ok(url) => Ok(url.decode_to_vec().map_err(|_| "a data URI is not valid base64")?.0),
            Err(_) => {
                read_beside(self.folder, &percent_encoding::percent_decode_str(uri).decode_utf8_lossy())
            }
        }
    }

    pub fn view(&self, view: &buffer::View) -> Result<&[u8], String> {
        let bytes = self.buffers[view.buffer().index()]
            .get(view.offset()..view.offset().saturating_add(view.length()));
        bytes.ok_or_else(|| format!("buffer view {} reaches past its buffer", view.index()))
    }

    /// `count` elements of `size` bytes.
    fn elements(
        &self,
        view: &buffer::View,
        offset: usize,
        count: usize,
        size: usize,
    ) -> Result<impl Iterator<Item = &[u8]> + use<'_>, String> {
        let (bytes, stride) = (self.view(view)?, view.stride().unwrap_or(size).max(size));
        let end = count.saturating_sub(1).saturating_mul(stride).saturating_add(offset).saturating_add(size);
        ensure!(count == 0 || end <= bytes.len(), "an accessor reaches past buffer view {}", view.index());
        Ok((0..count).map(move |i| &bytes[offset + i * stride..][..size]))
    }

    /// Each element's first `N` components; one that it lacks is 1, as a colour's alpha should be.
    fn read<const N: usize, T: Clone>(
        &self,
        accessor: &Accessor,
        least: usize,
        make: impl Fn([f64; N]) -> T,
    ) -> Result<Vec<T>, String> {
        let (kind, width, count) =
            (accessor.data_type(), accessor.dimensions().multiplicity(), accessor.count());
        ensure!(
            (least..=N).contains(&width),
            "accessor {} has {width} components where {N} are expected",
            accessor.index()
        );
        let element = |bytes: &[u8]| {
            make(std::array::from_fn(|i| {
                if i < width {
                    component(&bytes[i * kind.size()..], kind, accessor.normalized())
                } else {
                    1.0
                }
            }))
        };
        let mut values: Vec<T> = match accessor.view() {
            Some(view) => {
                self.elements(&view, accessor.offset(), count, accessor.size())?.map(element).collect()
            }
            None => {
                ensure!(
                    count <= MAX_IMPLIED_ELEMENTS,
                    "accessor {} has no buffer view and over {MAX_IMPLIED_ELEMENTS} elements",
                    accessor.index()
                );
                vec![make([0.0; N]); count]
            }
        };
        if let Some(sparse) = accessor.sparse() {
            let kind = match sparse.indices().index_type() {
                IndexType::U8 => DataType::U8,
                IndexType::U16 => DataType::U16,
                IndexType::U32 => DataType::U32,
            };
            let indices = self.elements(
                &sparse.indices().view(),
                sparse.indices().offset(),
                sparse.count(),
                kind.size(),
            )?;
            let changes = self.elements(
                &sparse.values().view(),
                sparse.values().offset(),
                sparse.count(),
                accessor.size(),
            )?;
            for (index, change) in indices.zip(changes) {
                *values
                    .get_mut(component(index, kind, false) as usize)
                    .ok_or("a sparse index is out of range")? = element(change);
            }
        }
        Ok(values)
    }

    pub fn floats<const N: usize, T: Clone + From<[f32; N]>>(
        &self,
        accessor: &Accessor,
    ) -> Result<Vec<T>, String> {
        self.read(accessor, N, |element| element.map(|x| x as f32).into())
    }

    /// Three or four components.
    pub fn quads(&self, accessor: &Accessor) -> Result<Vec<glam::Vec4>, String> {
        self.read(accessor, 3, |element: [f64; 4]| element.map(|x| x as f32).into())
    }

    pub fn scalars(&self, accessor: &Accessor) -> Result<Vec<f32>, String> {
        self.read(accessor, 1, |[x]| x as f32)
    }

    pub fn integers<const N: usize>(&self, accessor: &Accessor) -> Result<Vec<[u32; N]>, String> {
        self.read(accessor, N, |element| element.map(|x| x as u32))
    }
}

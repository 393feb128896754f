//! Buffers, and the reading of accessors from them. The `gltf` crate's own readers assume floats and trust the
//! file's offsets, so they are not used.

use super::compression;
use crate::error::ensure;
use crate::import::file::read_referenced;
use crate::loader::Folder;
use glam::Vec4;
use gltf::accessor::DataType;
use gltf::accessor::sparse::{IndexType, Sparse};
use gltf::{Accessor, buffer};
use serde_json::Value;
use std::path::Path;

/// An accessor with no buffer view costs its file nothing, so its length needs a limit of its own.
const MAX_IMPLIED_ELEMENTS: usize = 1 << 24;

/// The bytes of all a document's buffers, and the folder that its URIs are relative to.
pub struct Buffers<'a> {
    pub folder: &'a Folder,
    contents: Vec<Vec<u8>>,
}

/// The component at the start of `bytes`. A normalized integer is scaled to [0, 1], or to [-1, 1] if it is signed.
fn read_component(bytes: &[u8], data_type: DataType, is_normalized: bool) -> f64 {
    let two_bytes = || [bytes[0], bytes[1]];
    let four_bytes = || [bytes[0], bytes[1], bytes[2], bytes[3]];
    let scaled = |value: f64, max: f64| if is_normalized { (value / max).max(-1.0) } else { value };
    match data_type {
        DataType::I8 => scaled((bytes[0] as i8).into(), i8::MAX.into()),
        DataType::U8 => scaled(bytes[0].into(), u8::MAX.into()),
        DataType::I16 => scaled(i16::from_le_bytes(two_bytes()).into(), i16::MAX.into()),
        DataType::U16 => scaled(u16::from_le_bytes(two_bytes()).into(), u16::MAX.into()),
        DataType::U32 => u32::from_le_bytes(four_bytes()).into(),
        DataType::F32 => f32::from_le_bytes(four_bytes()).into(),
    }
}

impl<'a> Buffers<'a> {
    /// Loads a document's buffers, and leaves the document with nothing compressed. `binary_chunk` is a GLB's.
    pub fn load(
        json: &mut Value,
        mut binary_chunk: Option<&[u8]>,
        folder: &'a Folder,
    ) -> Result<Self, String> {
        let mut buffers = Self { folder, contents: Vec::new() };
        for (index, buffer) in json["buffers"].as_array().into_iter().flatten().enumerate() {
            if compression::is_meshopt_fallback(buffer) {
                buffers.contents.push(vec![]);
                continue;
            }
            let bytes = match buffer["uri"].as_str() {
                Some(uri) => buffers.read_uri(uri)?,
                None => binary_chunk.take().ok_or("the binary chunk is missing")?.to_vec(),
            };
            let found = bytes.len() as u64;
            let declared = buffer["byteLength"].as_u64().unwrap_or_default();
            ensure!(found >= declared, "buffer {index} is cut off after {found} of {declared} bytes");
            buffers.contents.push(bytes);
        }
        compression::decompress(json, &mut buffers.contents)?;
        Ok(buffers)
    }

    /// The bytes of a data URI, or of the file that any other URI names.
    pub fn read_uri(&self, uri: &str) -> Result<Vec<u8>, String> {
        if let Ok(data_uri) = data_url::DataUrl::process(uri) {
            let (bytes, _) = data_uri.decode_to_vec().map_err(|_| "a data URI is not valid base64")?;
            return Ok(bytes);
        }
        read_referenced(&self.locate(uri), &self.folder.loader)
    }

    /// The file that a URI names.
    pub fn locate(&self, uri: &str) -> std::path::PathBuf {
        self.folder.locate(Path::new(&*percent_encoding::percent_decode_str(uri).decode_utf8_lossy()))
    }

    pub fn view_bytes(&self, view: &buffer::View) -> Result<&[u8], String> {
        let buffer = &self.contents[view.buffer().index()];
        let range = view.offset()..view.offset().saturating_add(view.length());
        buffer.get(range).ok_or_else(|| format!("buffer view {} reaches past its buffer", view.index()))
    }

    /// The bytes of `count` elements of a view, each of `size` bytes, from `offset` on.
    fn elements(
        &self,
        view: &buffer::View,
        offset: usize,
        count: usize,
        size: usize,
    ) -> Result<impl Iterator<Item = &[u8]> + use<'_>, String> {
        let bytes = self.view_bytes(view)?;
        let stride = view.stride().unwrap_or(size).max(size);
        let last_start = count.saturating_sub(1).saturating_mul(stride).saturating_add(offset);
        let end = last_start.saturating_add(size);
        ensure!(count == 0 || end <= bytes.len(), "an accessor reaches past buffer view {}", view.index());
        Ok((0..count).map(move |index| &bytes[offset + index * stride..][..size]))
    }

    /// The elements that a sparse accessor replaces, each as its index and its `element_size` bytes.
    fn sparse_elements(
        &self,
        sparse: &Sparse,
        element_size: usize,
    ) -> Result<impl Iterator<Item = (usize, &[u8])> + use<'_>, String> {
        let (indices, values) = (sparse.indices(), sparse.values());
        let index_type = match indices.index_type() {
            IndexType::U8 => DataType::U8,
            IndexType::U16 => DataType::U16,
            IndexType::U32 => DataType::U32,
        };
        let indices = self.elements(&indices.view(), indices.offset(), sparse.count(), index_type.size())?;
        let values = self.elements(&values.view(), values.offset(), sparse.count(), element_size)?;
        Ok(indices.map(move |bytes| read_component(bytes, index_type, false) as usize).zip(values))
    }

    /// What `convert` makes of each element of an accessor, which must have from `least_components` to `N`
    /// components. One that it lacks is 1, as a colour's alpha should be.
    fn read<const N: usize, T: Clone>(
        &self,
        accessor: &Accessor,
        least_components: usize,
        convert: impl Fn([f64; N]) -> T,
    ) -> Result<Vec<T>, String> {
        let data_type = accessor.data_type();
        let component_count = accessor.dimensions().multiplicity();
        ensure!(
            (least_components..=N).contains(&component_count),
            "accessor {} has {component_count} components where {N} are expected",
            accessor.index()
        );
        let read_element = |bytes: &[u8]| {
            let mut components = [1.0; N];
            for (index, component) in components.iter_mut().enumerate().take(component_count) {
                *component =
                    read_component(&bytes[index * data_type.size()..], data_type, accessor.normalized());
            }
            convert(components)
        };

        // An accessor with no buffer view is all zeros, but for what it has as sparse elements.
        let count = accessor.count();
        let mut values: Vec<T> = if let Some(view) = accessor.view() {
            self.elements(&view, accessor.offset(), count, accessor.size())?.map(read_element).collect()
        } else {
            ensure!(
                count <= MAX_IMPLIED_ELEMENTS,
                "accessor {} has no buffer view and over {MAX_IMPLIED_ELEMENTS} elements",
                accessor.index()
            );
            vec![convert([0.0; N]); count]
        };
        if let Some(sparse) = accessor.sparse() {
            for (index, bytes) in self.sparse_elements(&sparse, accessor.size())? {
                let value = values.get_mut(index).ok_or("a sparse index is out of range")?;
                *value = read_element(bytes);
            }
        }
        Ok(values)
    }

    /// An accessor whose elements have exactly `N` components.
    pub fn floats<const N: usize, T: Clone + From<[f32; N]>>(
        &self,
        accessor: &Accessor,
    ) -> Result<Vec<T>, String> {
        self.read(accessor, N, |element| T::from(element.map(|component| component as f32)))
    }

    /// An accessor whose elements have three components or four. A missing fourth is 1.
    pub fn vec3s_or_vec4s(&self, accessor: &Accessor) -> Result<Vec<Vec4>, String> {
        self.read(accessor, 3, |element| Vec4::from_array(element.map(|component| component as f32)))
    }

    pub fn scalars(&self, accessor: &Accessor) -> Result<Vec<f32>, String> {
        self.read(accessor, 1, |[scalar]| scalar as f32)
    }

    pub fn integers<const N: usize>(&self, accessor: &Accessor) -> Result<Vec<[u32; N]>, String> {
        self.read(accessor, N, |element| element.map(|component| component as u32))
    }
}

//! Decodes meshopt and Draco data, and rewrites a document so that it needs neither extension.

use super::document::objects_mut;
use crate::asset::MAX_TRIANGLES;
use crate::error::ensure;
use bytemuck::{cast_slice, cast_slice_mut};
use draco_core::{DecoderBuffer, MeshDecoder, PointIndex};
use serde::Deserialize;
use serde_json::{Value, json};

const MESHOPT_EXTENSIONS: [&str; 2] = ["EXT_meshopt_compression", "KHR_meshopt_compression"];
/// No meshopt stream grows by more than this when it is decoded.
const MAX_MESHOPT_RATIO: usize = 1024;
/// The greatest stride that meshopt's vertex decoder takes. A stride must also be a whole number of words.
const MAX_MESHOPT_STRIDE: usize = 256;
const WORD_BYTES: usize = size_of::<u32>();

/// glTF's codes for a component type and for a primitive's mode.
const UNSIGNED_INT: u32 = 5125;
const TRIANGLES: u32 = 4;

/// The part of a buffer that holds compressed data.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BufferRange {
    buffer: usize,
    #[serde(default)]
    byte_offset: usize,
    byte_length: usize,
}

impl BufferRange {
    fn bytes<'a>(&self, buffers: &'a [Vec<u8>]) -> Result<&'a [u8], String> {
        let bytes = buffers
            .get(self.buffer)
            .and_then(|buffer| buffer.get(self.byte_offset..))
            .and_then(|from_offset| from_offset.get(..self.byte_length));
        bytes.ok_or_else(|| "compressed data reaches past its buffer".into())
    }
}

fn malformed_view(cause: serde_json::Error) -> String {
    format!("a compressed buffer view is malformed: {cause}")
}

/// Decodes all compressed data. Each decoded stream becomes a buffer, after the file's own.
pub fn decompress(json: &mut Value, buffers: &mut Vec<Vec<u8>>) -> Result<(), String> {
    decompress_meshopt_views(json, buffers)?;
    decompress_draco_primitives(json, buffers)?;
    json["buffers"] = buffers.iter().map(|bytes| json!({ "byteLength": bytes.len() })).collect();
    Ok(())
}

/// Whether a buffer only stands in for meshopt's data, and so need not be loaded.
pub fn is_meshopt_fallback(buffer: &Value) -> bool {
    MESHOPT_EXTENSIONS.iter().any(|name| buffer["extensions"][name]["fallback"] == true)
}

/// A buffer view's meshopt extension.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MeshoptView {
    #[serde(flatten)]
    range: BufferRange,
    byte_stride: usize,
    count: usize,
    mode: String,
    filter: Option<String>,
}

impl MeshoptView {
    /// The view's plain bytes, or `None` if its data is damaged or its properties do not go together.
    fn decode(&self, encoded: &[u8]) -> Option<Vec<u8>> {
        let Self { count, byte_stride: stride, .. } = *self;
        if count.checked_mul(stride)? > MAX_MESHOPT_RATIO * encoded.len() {
            return None;
        }
        let indices: Vec<u32> = match (self.mode.as_str(), stride) {
            ("ATTRIBUTES", _) => return self.decode_attributes(encoded),
            ("TRIANGLES", 2 | 4) if count.is_multiple_of(3) => {
                meshopt::decode_index_buffer(encoded, count).ok()?
            }
            ("INDICES", 2 | 4) => meshopt::decode_index_sequence(encoded, count).ok()?,
            _ => return None,
        };
        let low_bytes = |index: &u32| index.to_le_bytes().into_iter().take(stride);
        Some(indices.iter().flat_map(low_bytes).collect())
    }

    fn decode_attributes(&self, encoded: &[u8]) -> Option<Vec<u8>> {
        let mut words = decode_meshopt_vertices(encoded, self.count, self.byte_stride)?;
        match (self.filter.as_deref().unwrap_or("NONE"), self.byte_stride) {
            ("NONE", _) => {}
            ("OCTAHEDRAL", 4) => meshopt::decode_filter_oct::<i8>(cast_slice_mut(&mut words)),
            ("OCTAHEDRAL", 8) => meshopt::decode_filter_oct::<i16>(cast_slice_mut(&mut words)),
            ("QUATERNION", 8) => meshopt::decode_filter_quat(cast_slice_mut(&mut words)),
            ("EXPONENTIAL", _) => meshopt::decode_filter_exp::<1>(cast_slice_mut(&mut words)),
            ("COLOR", 4) => meshopt::decode_filter_color::<u8>(cast_slice_mut(&mut words)),
            ("COLOR", 8) => meshopt::decode_filter_color::<u16>(cast_slice_mut(&mut words)),
            _ => return None,
        }
        Some(cast_slice(&words).to_vec())
    }
}

/// Calls meshopt's C function, since the crate's safe one takes only strides that are known when compiling.
#[allow(unsafe_code)]
fn decode_meshopt_vertices(encoded: &[u8], count: usize, stride: usize) -> Option<Vec<u32>> {
    if !(WORD_BYTES..=MAX_MESHOPT_STRIDE).contains(&stride) || !stride.is_multiple_of(WORD_BYTES) {
        return None;
    }
    let mut words = vec![0_u32; count * stride / WORD_BYTES];
    // SAFETY: the stride is one that it takes, both buffers have the lengths given, and it checks the stream itself.
    let status = unsafe {
        meshopt::ffi::meshopt_decodeVertexBuffer(
            words.as_mut_ptr().cast(),
            count,
            stride,
            encoded.as_ptr(),
            encoded.len(),
        )
    };
    (status == 0).then_some(words)
}

/// Points each meshopt buffer view at a new buffer that holds its decoded data.
fn decompress_meshopt_views(json: &mut Value, buffers: &mut Vec<Vec<u8>>) -> Result<(), String> {
    for (index, view) in objects_mut(json, "bufferViews").enumerate() {
        let Some(extension) = MESHOPT_EXTENSIONS.iter().find_map(|name| view["extensions"].get(name)) else {
            continue;
        };
        let compressed = MeshoptView::deserialize(extension).map_err(malformed_view)?;
        let decoded = compressed.decode(compressed.range.bytes(buffers)?);
        let decoded = decoded.ok_or_else(|| format!("the meshopt data of buffer view {index} is damaged"))?;
        view["buffer"] = json!(buffers.len());
        view["byteOffset"] = json!(0);
        view["byteLength"] = json!(decoded.len());
        buffers.push(decoded);
    }
    Ok(())
}

/// The data that a Draco mesh holds for one accessor.
struct DecodedAccessor {
    index: usize,
    /// The type of the decoded components, where it replaces the accessor's own.
    component_type: Option<u32>,
    count: usize,
    bytes: Vec<u8>,
}

/// An attribute's values for every point of a Draco mesh, which stores a value once for all points that share it.
fn draco_attribute(mesh: &draco_core::Mesh, unique_id: u32) -> Option<Vec<u8>> {
    let attribute = mesh.attribute_by_unique_id(unique_id)?;
    let stride = attribute.byte_stride() as usize;
    let mut bytes = Vec::new();
    for point in 0..mesh.num_points() as u32 {
        let start = attribute.mapped_index(PointIndex(point)).0 as usize * stride;
        bytes.extend(attribute.buffer().data().get(start..start + stride)?);
    }
    Some(bytes)
}

/// The indices and the attributes of a primitive that has this Draco extension.
fn decode_draco(
    primitive: &Value,
    extension: &Value,
    encoded: &[u8],
) -> Result<Vec<DecodedAccessor>, String> {
    let mut mesh = draco_core::Mesh::new();
    MeshDecoder::new()
        .decode(&mut DecoderBuffer::new(encoded), &mut mesh)
        .map_err(|cause| format!("a Draco mesh is damaged: {cause}"))?;
    ensure!(
        mesh.num_faces().max(mesh.num_points()) <= MAX_TRIANGLES,
        "a Draco mesh has over {MAX_TRIANGLES} triangles"
    );

    let indices = primitive["indices"].as_u64().ok_or("a Draco mesh needs `indices`")?;
    let mut accessors = vec![DecodedAccessor {
        index: indices as usize,
        component_type: Some(UNSIGNED_INT),
        count: 3 * mesh.num_faces(),
        bytes: mesh.faces().iter().flatten().flat_map(|PointIndex(point)| point.to_le_bytes()).collect(),
    }];
    for (name, unique_id) in extension["attributes"].as_object().into_iter().flatten() {
        let Some(index) = primitive["attributes"][name].as_u64() else { continue };
        let bytes = unique_id.as_u64().and_then(|id| draco_attribute(&mesh, id as u32));
        accessors.push(DecodedAccessor {
            index: index as usize,
            component_type: None,
            count: mesh.num_points(),
            bytes: bytes.ok_or_else(|| format!("a Draco mesh lacks its {name}"))?,
        });
    }
    Ok(accessors)
}

/// Points each accessor of a Draco primitive at a new buffer view, whose buffer holds its decoded data.
fn decompress_draco_primitives(json: &mut Value, buffers: &mut Vec<Vec<u8>>) -> Result<(), String> {
    let mut views = json["bufferViews"].as_array().cloned().unwrap_or_default();

    let mut decoded_accessors = Vec::new();
    for primitive in objects_mut(json, "meshes").flat_map(|mesh| objects_mut(mesh, "primitives")) {
        let Some(extension) = primitive["extensions"].get("KHR_draco_mesh_compression") else { continue };
        let view = extension["bufferView"].as_u64().and_then(|index| views.get(index as usize));
        let view = view.ok_or("a Draco mesh names no buffer view")?;
        let range = BufferRange::deserialize(view).map_err(malformed_view)?;
        decoded_accessors.extend(decode_draco(primitive, extension, range.bytes(buffers)?)?);
        primitive["mode"] = json!(TRIANGLES);
    }

    for decoded in decoded_accessors {
        let accessor = json["accessors"].get_mut(decoded.index).filter(|accessor| accessor.is_object());
        let accessor = accessor.ok_or("a Draco mesh names an accessor that does not exist")?;
        accessor["bufferView"] = json!(views.len());
        accessor["byteOffset"] = json!(0);
        accessor["count"] = json!(decoded.count);
        if let Some(component_type) = decoded.component_type {
            accessor["componentType"] = json!(component_type);
        }
        views.push(json!({ "buffer": buffers.len(), "byteLength": decoded.bytes.len() }));
        buffers.push(decoded.bytes);
    }
    json["bufferViews"] = views.into();
    Ok(())
}

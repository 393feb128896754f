//! Rewrites a document so that it needs none of the extensions that only pack its data.

use crate::asset::MAX_TRIANGLES;
use crate::error::ensure;
use crate::import::Ignored;
use draco_core::{DecoderBuffer, MeshDecoder};
use serde::Deserialize;
use serde_json::{Value, json};

const MESHOPT: [&str; 2] = ["EXT_meshopt_compression", "KHR_meshopt_compression"];
/// No stream of meshopt's grows by more than this.
const MESHOPT_RATIO: usize = 1024;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Packed {
    #[serde(flatten)]
    place: Place,
    byte_stride: usize,
    count: usize,
    mode: String,
    filter: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Place {
    buffer: usize,
    #[serde(default)]
    byte_offset: usize,
    byte_length: usize,
}

impl Place {
    fn within<'a>(&self, buffers: &'a [Vec<u8>]) -> Result<&'a [u8], String> {
        let bytes =
            buffers.get(self.buffer).and_then(|bytes| bytes.get(self.byte_offset..)?.get(..self.byte_length));
        bytes.ok_or("compressed data reaches past its buffer".into())
    }
}

fn items<'a>(parent: &'a mut Value, list: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    parent.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten().filter(|item| item.is_object())
}

/// Whether a buffer only stands in for meshopt's data.
pub fn is_fallback(buffer: &Value) -> bool {
    MESHOPT.iter().any(|name| buffer["extensions"][name]["fallback"] == true)
}

/// The library's safe function takes only strides that are known when compiling.
#[allow(unsafe_code)]
fn meshopt_vertices(bytes: &[u8], count: usize, stride: usize) -> Option<Vec<u32>> {
    if !(4..=256).contains(&stride) || !stride.is_multiple_of(4) {
        return None;
    }
    let mut words = vec![0_u32; count * stride / 4];
    // SAFETY: the stride is one that it takes, both buffers have the lengths given, and it checks the stream itself.
    let status = unsafe {
        meshopt::ffi::meshopt_decodeVertexBuffer(
            words.as_mut_ptr().cast(),
            count,
            stride,
            bytes.as_ptr(),
            bytes.len(),
        )
    };
    (status == 0).then_some(words)
}

fn meshopt(packed: &Packed, bytes: &[u8]) -> Option<Vec<u8>> {
    use bytemuck::{cast_slice, cast_slice_mut};
    let Packed { count, byte_stride: stride, .. } = *packed;
    count.checked_mul(stride).filter(|&size| size <= MESHOPT_RATIO * bytes.len())?;
    let indices: Vec<u32> = match (packed.mode.as_str(), stride) {
        ("TRIANGLES", 2 | 4) if count.is_multiple_of(3) => meshopt::decode_index_buffer(bytes, count).ok()?,
        ("INDICES", 2 | 4) => meshopt::decode_index_sequence(bytes, count).ok()?,
        ("ATTRIBUTES", _) => {
            let mut words = meshopt_vertices(bytes, count, stride)?;
            match (packed.filter.as_deref().unwrap_or("NONE"), stride) {
                ("NONE", _) => {}
                ("OCTAHEDRAL", 4) => meshopt::decode_filter_oct::<i8>(cast_slice_mut(&mut words)),
                ("OCTAHEDRAL", 8) => meshopt::decode_filter_oct::<i16>(cast_slice_mut(&mut words)),
                ("QUATERNION", 8) => meshopt::decode_filter_quat(cast_slice_mut(&mut words)),
                ("EXPONENTIAL", _) => meshopt::decode_filter_exp::<1>(cast_slice_mut(&mut words)),
                ("COLOR", 4) => meshopt::decode_filter_color::<u8>(cast_slice_mut(&mut words)),
                ("COLOR", 8) => meshopt::decode_filter_color::<u16>(cast_slice_mut(&mut words)),
                _ => return None,
            }
            return Some(cast_slice(&words).to_vec());
        }
        _ => return None,
    };
    Some(indices.iter().flat_map(|index| index.to_le_bytes().into_iter().take(stride)).collect())
}

/// The data of a primitive's accessors: each one's number, its component type if that is new, its count and its bytes.
type Streams = Vec<(usize, Option<u32>, usize, Vec<u8>)>;

fn draco(primitive: &Value, extension: &Value, bytes: &[u8]) -> Result<Streams, String> {
    let mut mesh = draco_core::Mesh::new();
    let decoded = MeshDecoder::new().decode(&mut DecoderBuffer::new(bytes), &mut mesh);
    decoded.map_err(|cause| format!("a Draco mesh is damaged: {cause}"))?;
    ensure!(
        mesh.num_faces().max(mesh.num_points()) <= MAX_TRIANGLES,
        "a Draco mesh has over {MAX_TRIANGLES} triangles"
    );
    let corners = mesh.faces().iter().flatten().flat_map(|point| point.0.to_le_bytes());
    let indices = primitive["indices"].as_u64().ok_or("a Draco mesh needs `indices`")?;
    let mut streams = vec![(indices as usize, Some(5125), 3 * mesh.num_faces(), corners.collect())];
    for (name, id) in extension["attributes"].as_object().into_iter().flatten() {
        let Some(accessor) = primitive["attributes"][name].as_u64() else { continue };
        let missing = || format!("a Draco mesh lacks its {name}");
        let attribute =
            id.as_u64().and_then(|id| mesh.attribute_by_unique_id(id as u32)).ok_or_else(missing)?;
        let (stride, mut bytes) = (attribute.byte_stride() as usize, Vec::new());
        for point in 0..mesh.num_points() as u32 {
            let start = attribute.mapped_index(draco_core::PointIndex(point)).0 as usize * stride;
            bytes.extend(attribute.buffer().data().get(start..start + stride).ok_or_else(missing)?);
        }
        streams.push((accessor as usize, None, mesh.num_points(), bytes));
    }
    Ok(streams)
}

/// Each decoded stream becomes a buffer, after the file's own.
pub fn unpack(root: &mut Value, buffers: &mut Vec<Vec<u8>>, ignored: &mut Ignored) -> Result<(), String> {
    let malformed = |cause: serde_json::Error| format!("a compressed buffer view is malformed: {cause}");
    for (number, view) in items(root, "bufferViews").enumerate() {
        let Some(packed) = MESHOPT.iter().find_map(|name| view["extensions"].get(name)) else { continue };
        let packed = Packed::deserialize(packed).map_err(malformed)?;
        let bytes = meshopt(&packed, packed.place.within(buffers)?);
        let bytes = bytes.ok_or(format!("the meshopt data of buffer view {number} is damaged"))?;
        (view["buffer"], view["byteOffset"], view["byteLength"]) =
            (json!(buffers.len()), json!(0), json!(bytes.len()));
        buffers.push(bytes);
    }
    let (mut views, mut streams) =
        (root["bufferViews"].as_array().cloned().unwrap_or_default(), Streams::new());
    for primitive in items(root, "meshes").flat_map(|mesh| items(mesh, "primitives")) {
        let Some(extension) = primitive["extensions"].get("KHR_draco_mesh_compression") else { continue };
        let view = extension["bufferView"].as_u64().and_then(|view| views.get(view as usize));
        let place =
            Place::deserialize(view.ok_or("a Draco mesh names no buffer view")?).map_err(malformed)?;
        streams.extend(draco(primitive, extension, place.within(buffers)?)?);
        primitive["mode"] = json!(4);
    }
    for (number, component, count, bytes) in streams {
        let accessor = root["accessors"].get_mut(number).filter(|accessor| accessor.is_object());
        let accessor = accessor.ok_or("a Draco mesh names an accessor that does not exist")?;
        (accessor["bufferView"], accessor["byteOffset"], accessor["count"]) =
            (json!(views.len()), json!(0), json!(count));
        component.into_iter().for_each(|component| accessor["componentType"] = json!(component));
        views.push(json!({ "buffer": buffers.len(), "byteLength": bytes.len() }));
        buffers.push(bytes);
    }
    root["bufferViews"] = views.into();
    root["buffers"] = buffers.iter().map(|bytes| json!({ "byteLength": bytes.len() })).collect();
    for texture in items(root, "textures") {
        if let Some(source) = texture["extensions"]["EXT_texture_webp"].get("source") {
            texture["source"] = source.clone();
        }
    }
    for channels in items(root, "animations").filter_map(|clip| clip.get_mut("channels")?.as_array_mut()) {
        let count = channels.len();
        channels.retain(|channel| channel["target"].get("node").is_some());
        ignored.extend((channels.len() < count).then(|| "animation of anything but nodes".into()));
    }
    Ok(())
}

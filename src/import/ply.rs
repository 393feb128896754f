//! Stanford PLY, as text or binary: positions, normals, colours and faces.

use super::{Ignored, polygon::Polygons};
use crate::asset::{Asset, Image, Material, Mesh};
use crate::cache::Key;
use crate::error::ensure;
use glam::Vec3;
use ply_rs_bw::parser::{Parser, Reader};
use ply_rs_bw::ply::{Property, PropertyAccess, PropertyAccessResult};

const VERTEX_PROPERTIES: [&str; 9] = ["x", "y", "z", "nx", "ny", "nz", "red", "green", "blue"];

/// One row of any element.
#[derive(Default)]
struct Row {
    values: [f32; 9],
    polygon: Option<Vec<u32>>,
}

impl PropertyAccess for Row {
    fn new() -> Self {
        Self::default()
    }

    fn set_property(&mut self, name: &str, property: Property) -> PropertyAccessResult {
        if name == "vertex_indices" || name == "vertex_index" {
            self.polygon = property.to_u32_list();
        } else if let Some(slot) = VERTEX_PROPERTIES.iter().position(|known| *known == name) {
            self.values[slot] = match property {
                Property::UChar(value) if slot >= 6 => f32::from(value) / 255.0,
                Property::UShort(value) if slot >= 6 => f32::from(value) / 65535.0,
                other => other.to_f32_lossy().unwrap_or(f32::NAN),
            };
        }
        PropertyAccessResult::Set
    }
}

fn parse(bytes: &[u8], ignored: &mut Ignored) -> Result<Polygons, String> {
    // Only the header is sure to be text, so only a UTF-8 mark can stand before it.
    let mut reader = Reader::new(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));
    let parser = Parser::<Row>::new();
    // The parser's message ends with a dump of its own state.
    let brief = |cause: String| cause.split("\n\tError:").next().unwrap_or_default().replace("\n\t", " ");
    let header = parser
        .read_header(&mut reader)
        .map_err(|cause| format!("bad PLY header: {}", brief(cause.to_string())))?;
    for (name, element) in &header.elements {
        let fits = element.count <= bytes.len() / element.properties.len().max(1);
        ensure!(
            fits,
            "the file is cut off: it is too short for the {} `{name}` rows in its header",
            element.count
        );
    }
    let elements = parser
        .read_payload(&mut reader, &header)
        .map_err(|cause| format!("the data is cut off or malformed: {cause}"))?;
    let vertices = elements.get("vertex").ok_or("it needs a `vertex` element")?;

    let triples = |first: usize| -> Vec<Vec3> {
        let present = VERTEX_PROPERTIES[first..first + 3]
            .iter()
            .all(|name| header.elements["vertex"].properties.contains_key(*name));
        vertices.iter().filter(|_| present).map(|row| Vec3::from_slice(&row.values[first..])).collect()
    };
    let colors = triples(6)
        .iter()
        .map(|color| Mesh::encode_color(color.map(Image::srgb_to_linear).extend(1.0)))
        .collect();
    let mesh = Mesh { positions: triples(0), normals: triples(3), colors, ..Mesh::default() };
    ensure!(mesh.positions.len() == vertices.len(), "its vertices need `x`, `y` and `z`");
    let (mut corners, mut faces) = (Vec::new(), Vec::new());
    for (index, face) in elements.get("face").into_iter().flatten().enumerate() {
        let polygon = face
            .polygon
            .as_ref()
            .ok_or_else(|| format!("face {index} needs `vertex_indices` that are not negative"))?;
        corners.extend(polygon);
        faces.push((polygon.len() as u32, 0));
    }
    if header.comments.iter().any(|comment| comment.starts_with("TextureFile")) {
        ignored.insert("PLY textures".into());
    }
    let mut polygons = Polygons::default();
    polygons.append(&mesh, &corners, faces.into_iter())?;
    Ok(polygons)
}

/// The faces, and an asset that has their material and nothing else.
pub fn read(bytes: &[u8], ignored: &mut Ignored) -> Result<(Polygons, Asset), String> {
    let polygons = parse(bytes, ignored)?;
    ensure!(!polygons.faces.is_empty(), "it holds no triangles: it needs `vertex` and `face` elements");
    let materials = vec![Material::plain(!polygons.vertices.colors.is_empty())];
    Ok((polygons, Asset { materials, ..Asset::default() }))
}

/// The faces alone, and a key to the positions that they use.
pub fn shape(bytes: &[u8]) -> Result<(Polygons, Key), String> {
    let polygons = parse(bytes, &mut Ignored::new())?;
    let topology = Key::new().with(&polygons.corners);
    Ok((polygons, topology))
}

pub fn points(bytes: &[u8]) -> Result<Vec<Vec3>, String> {
    Ok(parse(bytes, &mut Ignored::new())?.vertices.positions)
}

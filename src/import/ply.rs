//! Stanford PLY, as text or binary: a mesh with its colours and textures, or plain rows of points.

use super::paint::{Images, Maps};
use super::surface::{Scope, Surface};
use super::{Ignored, locate_texture, read_named};
use crate::asset::{Asset, Image, Material};
use crate::error::ensure;
use crate::loader::Folder;
use glam::{Vec2, Vec3, Vec4};
use ply_rs_bw::parser::{Parser, Reader};
use ply_rs_bw::ply::{Header, Property, PropertyAccess, PropertyAccessResult, PropertyType, ScalarType};

/// One row of any element: its numbers, then its lists, each in the header's order.
#[derive(Default)]
struct Row(Vec<f64>, Vec<Property>);

impl PropertyAccess for Row {
    fn new() -> Self {
        Self::default()
    }

    fn set_property(&mut self, _: &str, property: Property) -> PropertyAccessResult {
        match property {
            Property::Double(number) => self.0.push(number),
            other => match other.to_f32_lossy() {
                Some(number) => self.0.push(number.into()),
                None => self.1.push(other),
            },
        }
        PropertyAccessResult::Set
    }
}

#[derive(Default)]
pub struct Element {
    /// Each number's name in lower case, and what stands for one in a colour.
    pub columns: Vec<(String, f64)>,
    lists: Vec<String>,
    rows: Vec<Row>,
}

impl Element {
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.rows.iter().map(|row| &row.0[..])
    }

    /// Empty unless it has all of them.
    pub fn values<const N: usize, T: From<[f32; N]>>(&self, names: [&str; N], as_color: bool) -> Vec<T> {
        let places = names.map(|name| self.columns.iter().position(|column| column.0 == name));
        let Some(places) = places.into_iter().collect::<Option<Vec<_>>>() else { return vec![] };
        let value =
            |row: &[f64], at: usize| (row[at] / if as_color { self.columns[at].1 } else { 1.0 }) as f32;
        self.rows().map(|row| std::array::from_fn(|i| value(row, places[i])).into()).collect()
    }

    fn colors(&self) -> Vec<Vec4> {
        let spellings =
            [["red", "green", "blue"], ["r", "g", "b"], ["diffuse_red", "diffuse_green", "diffuse_blue"]];
        let colors = spellings.into_iter().flat_map(|names| self.values::<3, Vec3>(names, true));
        colors.take(self.rows.len()).map(|color| color.map(Image::srgb_to_linear).extend(1.0)).collect()
    }

    fn list(&self, names: &[&str]) -> Option<impl Iterator<Item = &Property>> {
        let place = self.lists.iter().position(|own| names.contains(&own.as_str()))?;
        Some(self.rows.iter().map(move |row| &row.1[place]))
    }
}

/// The header, the vertices and the faces.
pub fn parse(bytes: &[u8]) -> Result<(Header, [Element; 2]), String> {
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
    let mut payload = parser
        .read_payload(&mut reader, &header)
        .map_err(|cause| format!("the data is cut off or malformed: {cause}"))?;
    ensure!(header.elements.contains_key("vertex"), "it needs a `vertex` element");
    let elements = ["vertex", "face"].map(|name| {
        let mut element =
            Element { rows: payload.swap_remove(name).unwrap_or_default(), ..Element::default() };
        for (name, property) in header.elements.get(name).into_iter().flat_map(|own| &own.properties) {
            let name = name.to_lowercase();
            match property.data_type {
                PropertyType::List(..) => element.lists.push(name),
                PropertyType::Scalar(ScalarType::UChar) => element.columns.push((name, 255.0)),
                PropertyType::Scalar(ScalarType::UShort) => element.columns.push((name, 65535.0)),
                PropertyType::Scalar(_) => element.columns.push((name, 1.0)),
            }
        }
        element
    });
    Ok((header, elements))
}

fn surface([vertices, faces]: &[Element; 2]) -> Result<Surface, String> {
    let mut surface = Surface { points: vertices.values(["x", "y", "z"], false), ..Surface::default() };
    ensure!(surface.points.len() == vertices.rows.len(), "its vertices need `x`, `y` and `z`");
    for (index, list) in faces.list(&["vertex_indices", "vertex_index"]).into_iter().flatten().enumerate() {
        let corners = list.to_u32_list().ok_or_else(|| format!("face {index} has a negative vertex"))?;
        surface.sizes.push(corners.len() as u32);
        surface.corners.extend(corners);
    }
    ensure!(surface.sizes.len() == faces.rows.len(), "its faces need `vertex_indices`");
    surface.check()?;
    let normals: Vec<Vec3> = vertices.values(["nx", "ny", "nz"], false);
    surface.normals = surface.on_corners(&normals, Scope::Point).unwrap_or_default();
    let spellings = [["s", "t"], ["u", "v"], ["texture_u", "texture_v"], ["texture_s", "texture_t"]];
    let uvs: Vec<Vec2> = spellings.into_iter().flat_map(|names| vertices.values(names, false)).collect();
    surface.uvs = surface.on_corners(&uvs, Scope::Point).unwrap_or_default();
    if let Some(lists) = faces.list(&["texcoord"]) {
        let of_face = |(list, &size): (&Property, &u32)| {
            let numbers = if let Property::ListFloat(numbers) = list { &numbers[..] } else { &[] };
            let uvs = numbers.as_chunks().0.iter().copied().map(Vec2::from_array);
            uvs.chain(std::iter::repeat(Vec2::ZERO)).take(size as usize).collect::<Vec<_>>()
        };
        surface.uvs = lists.zip(&surface.sizes).flat_map(of_face).collect();
    }
    let colors = surface.on_corners(&vertices.colors(), Scope::Point);
    surface.colors = colors.or_else(|_| surface.on_corners(&faces.colors(), Scope::Face)).unwrap_or_default();
    Ok(surface)
}

/// The faces, and an asset that has their materials and nothing else, unless they are splats.
/// Textures are named as MeshLab does it.
pub fn read(bytes: &[u8], folder: &Folder, ignored: &mut Ignored) -> Result<(Surface, Asset), String> {
    let (header, elements) = parse(bytes)?;
    let (mut surface, mut images, mut materials) = (surface(&elements)?, Images::default(), Vec::new());
    ensure!(!surface.sizes.is_empty(), "it holds no triangles: it needs `vertex` and `face` elements");
    if let Some(splats) = super::splats::of_ply(&surface, &elements[1]) {
        return Ok((surface, splats?));
    }
    let names = header.comments.iter().filter_map(|comment| comment.strip_prefix("TextureFile"));
    for name in names.map(str::trim).filter(|_| !surface.uvs.is_empty()) {
        let (path, mut material) =
            (locate_texture(folder, name), Material { name: name.into(), ..Material::plain(true) });
        let color = images.texture(&path.to_string_lossy(), ignored, || read_named(&path, &folder.loader))?;
        images.dress(&mut material, Maps { color, ..Maps::default() }, ignored)?;
        materials.push(material);
    }
    if materials.is_empty() {
        materials.push(Material::plain(!surface.colors.is_empty()));
    } else {
        surface.colors.clear();
        surface.materials = elements[1]
            .values(["texnumber"], false)
            .into_iter()
            .map(|[number]: [f32; 1]| number as u32)
            .collect();
    }
    Ok((surface, Asset { materials, images: images.list, ..Asset::default() }))
}

pub fn shape(bytes: &[u8]) -> Result<Surface, String> {
    surface(&parse(bytes)?.1)
}

//! Stanford PLY, as text or binary: a mesh with its colours and textures, triangle splats, or plain rows of points.

use super::file::locate_referenced;
use super::mesh_file::MeshFile;
use super::surface::{PrimvarInterpolation, Surface};
use super::textures::{Images, Maps};
use super::{Ignored, splats};
use crate::asset::{Asset, Image, Material};
use crate::error::ensure;
use crate::loader::Folder;
use glam::{DVec2, Vec2, Vec3, Vec4};
use ply_rs_bw::parser::{Parser, Reader};
use ply_rs_bw::ply::{
    Encoding, Header, Property, PropertyAccess, PropertyAccessResult, PropertyType, ScalarType,
};

/// The names that exporters give to colours and to UVs, of which the first that a file has is used.
const COLOR_NAMES: [[&str; 3]; 3] =
    [["red", "green", "blue"], ["r", "g", "b"], ["diffuse_red", "diffuse_green", "diffuse_blue"]];
const ALPHA_NAMES: [&str; 2] = ["alpha", "diffuse_alpha"];
const UV_NAMES: [[&str; 2]; 4] =
    [["s", "t"], ["u", "v"], ["texture_u", "texture_v"], ["texture_s", "texture_t"]];

/// The elements that cost no warning. Scanners add a `camera`, which only tells where they stood.
const READ_ELEMENTS: [&str; 3] = ["vertex", "face", "camera"];

/// One row of an element: its scalar properties and its list properties, each in the header's order.
#[derive(Default)]
struct Row {
    scalars: Vec<f64>,
    lists: Vec<Property>,
}

impl PropertyAccess for Row {
    fn new() -> Self {
        Self::default()
    }

    fn set_property(&mut self, _: &str, property: Property) -> PropertyAccessResult {
        // An f32 would round an integer of over 24 bits.
        match property {
            Property::Double(scalar) => self.scalars.push(scalar),
            Property::Int(scalar) => self.scalars.push(scalar.into()),
            Property::UInt(scalar) => self.scalars.push(scalar.into()),
            _ => match property.to_f32_lossy() {
                Some(scalar) => self.scalars.push(scalar.into()),
                None => self.lists.push(property),
            },
        }
        PropertyAccessResult::Set
    }
}

/// A scalar property of an element.
pub struct ScalarProperty {
    /// Its name, in lower case.
    pub name: String,
    /// The value of white if it is a colour's channel, which depends on its type.
    pub white: f64,
}

/// A PLY's table of vertices or of faces.
#[derive(Default)]
pub struct Element {
    pub scalar_properties: Vec<ScalarProperty>,
    /// The names of its list properties, in lower case.
    pub list_properties: Vec<String>,
    rows: Vec<Row>,
}

impl Element {
    /// The element that the header gives this name, with its rows. It is empty if there is none.
    fn new(header: &Header, name: &str, rows: Vec<Row>) -> Self {
        let mut element = Self { rows, ..Self::default() };
        let Some(declared) = header.elements.get(name) else { return element };
        for (name, property) in &declared.properties {
            let name = name.to_lowercase();
            let PropertyType::Scalar(scalar_type) = &property.data_type else {
                element.list_properties.push(name);
                continue;
            };
            let white = match scalar_type {
                ScalarType::UChar => u8::MAX.into(),
                ScalarType::UShort => u16::MAX.into(),
                _ => 1.0,
            };
            element.scalar_properties.push(ScalarProperty { name, white });
        }
        element
    }

    /// Each row's scalars, in the order of `scalar_properties`.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.rows.iter().map(|row| &row.scalars[..])
    }

    /// Each row's values of the named properties, after `convert`. The result is empty unless all of them exist.
    fn gather<const N: usize, T: From<[f32; N]>>(
        &self,
        names: [&str; N],
        convert: impl Fn(f64, &ScalarProperty) -> f64,
    ) -> Vec<T> {
        let mut indices = [0; N];
        for (index, name) in indices.iter_mut().zip(names) {
            let Some(found) = self.scalar_properties.iter().position(|property| property.name == name) else {
                return vec![];
            };
            *index = found;
        }
        let values_of =
            |row: &[f64]| indices.map(|index| convert(row[index], &self.scalar_properties[index]) as f32);
        self.rows().map(|row| T::from(values_of(row))).collect()
    }

    /// Each row's values of the named properties. The result is empty unless all of them exist.
    pub fn values<const N: usize, T: From<[f32; N]>>(&self, names: [&str; N]) -> Vec<T> {
        self.gather(names, |value, _| value)
    }

    /// Each row's sRGB colour from zero to one. The result is empty unless all the named properties exist.
    pub fn srgb_colors(&self, names: [&str; 3]) -> Vec<Vec3> {
        self.gather(names, |value, property| value / property.white)
    }

    /// Each row's opaque linear colour, if it has one under any of `COLOR_NAMES`.
    fn linear_colors(&self) -> Vec<Vec4> {
        let mut candidates = COLOR_NAMES.into_iter().map(|names| self.srgb_colors(names));
        let colors = candidates.find(|colors| !colors.is_empty()).unwrap_or_default();
        colors.into_iter().map(|color| color.map(Image::srgb_to_linear).extend(1.0)).collect()
    }

    /// Whether any row's colour is less than opaque.
    fn has_alpha(&self) -> bool {
        let shares = |name| self.gather([name], |value, property| value / property.white);
        ALPHA_NAMES.into_iter().flat_map(shares).any(|[alpha]: [f32; 1]| alpha < 1.0)
    }

    /// Each row's UV, if it has one under any of `UV_NAMES`.
    fn uvs(&self) -> Vec<Vec2> {
        let mut candidates = UV_NAMES.into_iter().map(|names| self.values(names));
        candidates.find(|uvs| !uvs.is_empty()).unwrap_or_default()
    }

    /// Each row's value of the first list property that has one of these names.
    fn lists(&self, names: &[&str]) -> Option<impl Iterator<Item = &Property>> {
        let index = self.list_properties.iter().position(|name| names.contains(&name.as_str()))?;
        Some(self.rows.iter().map(move |row| &row.lists[index]))
    }
}

/// The parts of a PLY that Tetrace reads.
pub struct Ply {
    header: Header,
    pub vertices: Element,
    pub faces: Element,
}

/// The parser's message about a header on one line, without the dump of its own state that it ends with.
fn header_error(cause: impl ToString) -> String {
    let cause = cause.to_string();
    let brief = cause.split("\n\tError:").next().unwrap_or_default();
    format!("bad PLY header: {}", brief.replace("\n\t", " "))
}

/// The fewest bytes that a property takes in a row. A list may be only its length.
fn least_bytes(property: &PropertyType, encoding: Encoding) -> usize {
    let (PropertyType::Scalar(first) | PropertyType::List(first, _)) = property;
    match first {
        // Text has a digit and a space.
        _ if encoding == Encoding::Ascii => 2,
        ScalarType::Char | ScalarType::UChar => 1,
        ScalarType::Short | ScalarType::UShort => 2,
        ScalarType::Int | ScalarType::UInt | ScalarType::Float => 4,
        ScalarType::Double => 8,
    }
}

/// Reads a header, and refuses one that promises more rows than the file can hold. The reader is left at the first row.
fn read_header(bytes: &[u8]) -> Result<(Header, Reader<&[u8]>), String> {
    // Only the header is sure to be text, so only UTF-8's byte order mark can stand before it.
    let mut reader = Reader::new(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));
    let header = Parser::<Row>::new().read_header(&mut reader).map_err(header_error)?;
    for (name, element) in &header.elements {
        let properties = element.properties.values();
        let row_bytes: usize =
            properties.map(|property| least_bytes(&property.data_type, header.encoding)).sum();
        ensure!(
            element.count <= bytes.len() / row_bytes.max(1),
            "the file is cut off: it is too short for the {} `{name}` rows in its header",
            element.count
        );
    }
    Ok((header, reader))
}

impl Ply {
    /// The number of vertices, from the header alone.
    pub fn vertex_count(bytes: &[u8]) -> Result<usize, String> {
        Ok(read_header(bytes)?.0.elements.get("vertex").map_or(0, |vertices| vertices.count))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let (header, mut reader) = read_header(bytes)?;
        let rows = header.elements.values().map(|element| element.count).sum();
        // Each row also has at least a position or a list on the heap.
        crate::memory::check(rows, "rows", size_of::<(Row, [f64; 4])>())?;
        let parser = Parser::<Row>::new();
        let mut payload = parser
            .read_payload(&mut reader, &header)
            .map_err(|cause| format!("the data is cut off or malformed: {cause}"))?;
        ensure!(header.elements.contains_key("vertex"), "it needs a `vertex` element");

        let mut take_element =
            |name| Element::new(&header, name, payload.swap_remove(name).unwrap_or_default());
        let vertices = take_element("vertex");
        let faces = take_element("face");
        Ok(Self { header, vertices, faces })
    }

    fn surface(&self) -> Result<Surface, String> {
        let Self { vertices, faces, .. } = self;
        let mut surface = Surface { points: vertices.values(["x", "y", "z"]), ..Surface::default() };
        ensure!(surface.points.len() == vertices.rows.len(), "its vertices need `x`, `y` and `z`");

        let index_lists = faces.lists(&["vertex_indices", "vertex_index"]).into_iter().flatten();
        for (face, list) in index_lists.enumerate() {
            let corners = list.to_u32_list().ok_or_else(|| format!("face {face} has a negative vertex"))?;
            surface.sizes.push(corners.len() as u32);
            surface.corners.extend(corners);
        }
        ensure!(surface.sizes.len() == faces.rows.len(), "its faces need `vertex_indices`");
        surface.check()?;

        // An attribute that the file lacks has too few values for its scope, and so stays empty.
        let normals: Vec<Vec3> = vertices.values(["nx", "ny", "nz"]);
        surface.normals = surface.on_corners(&normals, PrimvarInterpolation::Point).unwrap_or_default();
        surface.uvs = match faces.lists(&["texcoord"]) {
            Some(lists) => lists.zip(&surface.sizes).flat_map(|(list, &size)| face_uvs(list, size)).collect(),
            None => surface.on_corners(&vertices.uvs(), PrimvarInterpolation::Point).unwrap_or_default(),
        };
        surface.colors = match surface.on_corners(&vertices.linear_colors(), PrimvarInterpolation::Point) {
            Ok(colors) => colors,
            Err(_) => {
                surface.on_corners(&faces.linear_colors(), PrimvarInterpolation::Face).unwrap_or_default()
            }
        };
        Ok(surface)
    }

    /// Notes the elements beside its vertices and faces, such as edges, strips and materials.
    fn note_other_elements(&self, ignored: &mut Ignored) {
        for (name, element) in &self.header.elements {
            if element.count > 0 && !READ_ELEMENTS.contains(&name.as_str()) {
                ignored.leave_out(format!("its `{name}` elements"));
            }
        }
    }

    /// A material for each texture that the header names as MeshLab does, in a `comment TextureFile NAME`.
    fn textured_materials(
        &self,
        folder: &Folder,
        images: &mut Images,
        ignored: &mut Ignored,
    ) -> Result<Vec<Material>, String> {
        let mut materials = Vec::new();
        for comment in &self.header.comments {
            let Some(name) = comment.strip_prefix("TextureFile").map(str::trim) else { continue };
            let ignored = &mut ignored.in_material(name);
            let path = locate_referenced(folder, name);
            let color = images.texture_at(&path, &folder.loader, ignored)?;
            let mut material = Material { name: name.into(), ..Material::plain(true) };
            images.attach_textures(&mut material, Maps { color, ..Maps::default() }, ignored)?;
            materials.push(material);
        }
        Ok(materials)
    }
}

/// The UVs in a face's `texcoord` list, cut or padded with zeros to its count of corners.
fn face_uvs(list: &Property, corners: u32) -> impl Iterator<Item = Vec2> {
    let uvs: Vec<Vec2> = match list {
        Property::ListFloat(numbers) => {
            numbers.as_chunks().0.iter().map(|&uv| Vec2::from_array(uv)).collect()
        }
        Property::ListDouble(numbers) => {
            numbers.as_chunks().0.iter().map(|&uv| DVec2::from_array(uv).as_vec2()).collect()
        }
        _ => Vec::new(),
    };
    uvs.into_iter().chain(std::iter::repeat(Vec2::ZERO)).take(corners as usize)
}

/// Reads a PLY of faces, which are either splats or a mesh with its materials.
pub fn read(bytes: &[u8], folder: &Folder, ignored: &mut Ignored) -> Result<MeshFile, String> {
    let ply = Ply::parse(bytes)?;
    let mut surface = ply.surface()?;
    ensure!(!surface.sizes.is_empty(), "it holds no triangles: it needs `vertex` and `face` elements");
    ply.note_other_elements(ignored);
    if let Some(asset) = splats::from_ply(&surface, &ply.faces, ignored)? {
        return Ok(MeshFile { surface, asset });
    }

    if ply.vertices.has_alpha() || ply.faces.has_alpha() {
        ignored.leave_out("the alpha of its colours");
    }
    let mut images = Images::new(&folder.loader);
    let mut materials = Vec::new();
    if !surface.uvs.is_empty() {
        materials = ply.textured_materials(folder, &mut images, ignored)?;
    } else if ply.header.comments.iter().any(|comment| comment.starts_with("TextureFile")) {
        ignored.leave_out("its textures, since it has no UVs");
    }
    if materials.is_empty() {
        materials.push(Material::plain(!surface.colors.is_empty()));
    } else {
        // Textures take the colours' place, and a face's `texnumber` says which one it has.
        surface.colors.clear();
        let texture_numbers: Vec<[f32; 1]> = ply.faces.values(["texnumber"]);
        surface.materials = texture_numbers.into_iter().map(|[number]| number as u32).collect();
    }
    Ok(MeshFile { surface, asset: Asset { materials, images: images.list, ..Asset::default() } })
}

/// Reads only the faces of a PLY, and opens none of its textures.
pub fn read_surface(bytes: &[u8]) -> Result<Surface, String> {
    Ply::parse(bytes)?.surface()
}

//! Wavefront OBJ, with the colours and colour textures of its MTL files.

use super::{Ignored, polygon::Polygons, read_beside};
use crate::asset::{Alpha, Asset, Image, Map, Material, Mesh, Texture};
use crate::cache::Key;
use crate::files;
use glam::{Vec2, Vec3};
use std::cell::RefCell;
use std::path::Path;

fn material(
    source: &tobj::Material,
    folder: &Path,
    images: &mut Vec<Image>,
    ignored: &mut Ignored,
) -> Result<Material, String> {
    let untextured = if source.diffuse_texture.is_some() { 1.0 } else { 0.6 };
    let color = source.diffuse.map_or(Vec3::splat(untextured), Vec3::from_array);
    // The Beckmann width that matches a Phong exponent (Walter et al., 2007), as glTF's roughness.
    let roughness = source.shininess.map_or(0.6, |exponent| (2.0 / (exponent.max(0.0) + 2.0)).powf(0.25));
    let mut material = Material::dielectric(&source.name, color, roughness);
    material.emission = source.emissive.map_or(Vec3::ZERO, Vec3::from_array);
    if let Some(alpha) = source.dissolve.filter(|&alpha| alpha < 1.0) {
        (material.base_color.w, material.alpha) = (alpha, Alpha::Blend);
    }
    if let Some(name) = &source.diffuse_texture {
        let image = images.iter().position(|image| image.name == *name).unwrap_or(images.len());
        if image == images.len() {
            images.push(Image { name: name.clone(), bytes: read_beside(folder, &name.replace('\\', "/"))? });
        }
        material.textures.push((Map::BaseColor, Texture { image: image as u32, ..Texture::default() }));
    }
    let maps = [
        ("map_Bump", &source.normal_texture),
        ("map_Ks", &source.specular_texture),
        ("map_Ns", &source.shininess_texture),
        ("map_d", &source.dissolve_texture),
    ];
    let unused = maps
        .iter()
        .filter(|map| map.1.is_some())
        .map(|map| map.0)
        .chain(source.unknown_param.keys().map(String::as_str));
    ignored.extend(unused.map(|key| format!("MTL's `{key}`")));
    Ok(material)
}

fn add_group(polygons: &mut Polygons, source: &tobj::Mesh, material: u32) -> Result<(), String> {
    let vectors =
        |values: &[f32]| values.as_chunks().0.iter().copied().map(Vec3::from_array).collect::<Vec<_>>();
    let vertices = Mesh {
        positions: vectors(&source.positions),
        normals: vectors(&source.normals),
        uvs: source.texcoords.as_chunks().0.iter().map(|&[u, v]| Vec2::new(u, 1.0 - v)).collect(),
        colors: vectors(&source.vertex_color)
            .iter()
            .map(|color| Mesh::encode_color(color.map(Image::srgb_to_linear).extend(1.0)))
            .collect(),
        ..Mesh::default()
    };
    // A group of nothing but triangles has no list of arities.
    let triangles = if source.face_arities.is_empty() { source.indices.len() / 3 } else { 0 };
    let sizes = source.face_arities.iter().copied().chain(std::iter::repeat_n(3, triangles));
    polygons.append(&vertices, &source.indices, sizes.map(|size| (size, material)))
}

/// A face with no material has the one after the library's last.
fn parse(
    text: &str,
    load_library: impl Fn(&Path) -> tobj::MTLLoadResult,
) -> Result<(Polygons, Vec<tobj::Material>), String> {
    let options = tobj::LoadOptions { single_index: true, ..Default::default() };
    // The parser would take a file with old Mac line ends for one line.
    let text = &text.replace("\r\n", "\n").replace('\r', "\n");
    let mut unread = text.as_bytes();
    let (groups, library) = tobj::load_obj_buf(&mut unread, &options, load_library).map_err(|cause| {
        format!("{cause}, at or before line {}", text[..text.len() - unread.len()].lines().count())
    })?;
    let (library, mut polygons) = (library.unwrap_or_default(), Polygons::default());
    for group in &groups {
        add_group(&mut polygons, &group.mesh, group.mesh.material_id.unwrap_or(library.len()) as u32)?;
    }
    Ok((polygons, library))
}

/// The faces, and an asset that has their materials and nothing else.
pub fn read(bytes: &[u8], folder: &Path, ignored: &mut Ignored) -> Result<(Polygons, Asset), String> {
    let failure = RefCell::new(None);
    let load_library = |name: &Path| {
        let parse = |bytes: Vec<u8>| {
            tobj::load_mtl_buf(&mut files::text(&bytes).as_bytes())
                .map_err(|cause| format!("{}: {cause}", name.display()))
        };
        read_beside(folder, &name.to_string_lossy().replace('\\', "/")).and_then(parse).map_err(|cause| {
            failure.replace(Some(cause));
            tobj::LoadError::MaterialParseError
        })
    };
    let (polygons, library) = parse(&files::text(bytes), load_library)?;
    if let Some(cause) = failure.take() {
        return Err(cause);
    }
    let mut images = Vec::new();
    let materials = library.iter().map(|source| material(source, folder, &mut images, ignored));
    let mut materials = materials.collect::<Result<Vec<_>, _>>()?;
    materials.push(Material::plain(!polygons.vertices.colors.is_empty()));
    Ok((polygons, Asset { materials, images, ..Asset::default() }))
}

/// The words after `keyword`, on each line that starts with it.
fn statements<'a>(text: &'a str, keyword: &'a str) -> impl Iterator<Item = impl Iterator<Item = &'a str>> {
    let words =
        text.split(['\n', '\r']).map(|line| line.split('#').next().unwrap_or_default().split_whitespace());
    words.filter_map(move |mut words| (words.next()? == keyword).then_some(words))
}

/// The faces alone, and a key to the positions that they use. Exporters renumber normals in each frame.
pub fn shape(bytes: &[u8]) -> Result<(Polygons, Key), String> {
    let (text, mut topology) = (files::text(bytes), String::new());
    for face in statements(&text, "f") {
        topology.extend(face.flat_map(|corner| [corner.split('/').next().unwrap_or_default(), " "]));
        topology.push('\n');
    }
    Ok((parse(&text, |_| Ok(Default::default()))?.0, Key::new().with(topology.as_bytes())))
}

/// Every position in the file's order, whether or not a face uses it.
pub fn points(bytes: &[u8]) -> Result<Vec<Vec3>, String> {
    let text = files::text(bytes);
    let points = statements(&text, "v").zip(1..).map(|(words, number): (_, u64)| {
        super::point(words).ok_or_else(|| format!("vertex {number} needs three numbers"))
    });
    points.collect()
}

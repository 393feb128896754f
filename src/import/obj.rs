//! Wavefront OBJ, with the colours and colour textures of its MTL files.

use super::{Ignored, polygon::triangulate, read_beside};
use crate::asset::{Alpha, Asset, Image, Material, Mesh, Texture};
use crate::files;
use glam::{DAffine3, Vec2, Vec3};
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
        material.base_color_texture = Some(Texture { image: image as u32, ..Texture::default() });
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

fn piece(source: &tobj::Mesh, material: u32, ignored: &mut Ignored) -> Result<Mesh, String> {
    let vectors =
        |values: &[f32]| values.as_chunks().0.iter().copied().map(Vec3::from_array).collect::<Vec<_>>();
    let mut mesh = Mesh {
        positions: vectors(&source.positions),
        normals: vectors(&source.normals),
        uvs: source.texcoords.as_chunks().0.iter().map(|&[u, v]| Vec2::new(u, 1.0 - v)).collect(),
        colors: vectors(&source.vertex_color)
            .iter()
            .map(|color| Mesh::encode_color(color.map(Image::srgb_to_linear).extend(1.0)))
            .collect(),
        ..Mesh::default()
    };
    let mut rest = &source.indices[..];
    for &corners in &source.face_arities {
        let polygon = rest.split_off(..corners as usize).ok_or("a face is cut off")?;
        if corners < 3 {
            ignored.insert("points and lines".into());
        }
        triangulate(polygon, &mesh.positions, &mut mesh.triangles)?;
    }
    // A group of nothing but triangles has no list of arities.
    mesh.triangles.extend(rest.as_chunks::<3>().0);
    mesh.materials = vec![material; mesh.triangles.len()];
    mesh.check_geometry()?;
    Ok(mesh)
}

pub fn read(bytes: &[u8], folder: &Path, ignored: &mut Ignored) -> Result<Asset, String> {
    let options = tobj::LoadOptions { single_index: true, ..Default::default() };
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
    let text = files::text(bytes);
    let mut unread = text.as_bytes();
    let (groups, library) = tobj::load_obj_buf(&mut unread, &options, load_library).map_err(|cause| {
        format!("{cause}, at or before line {}", text[..text.len() - unread.len()].lines().count())
    })?;
    if let Some(cause) = failure.take() {
        return Err(cause);
    }

    let mut images = Vec::new();
    let materials =
        library.unwrap_or_default().into_iter().map(|source| material(&source, folder, &mut images, ignored));
    let mut materials = materials.collect::<Result<Vec<_>, _>>()?;
    let mut mesh = Mesh::default();
    for group in &groups {
        let material = group.mesh.material_id.unwrap_or(materials.len());
        mesh.append(&piece(&group.mesh, material as u32, ignored)?, DAffine3::IDENTITY);
    }
    materials.push(Material::plain(!mesh.colors.is_empty()));
    Ok(Asset { images, ..Asset::of_mesh(mesh, materials) })
}

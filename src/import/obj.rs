//! Wavefront OBJ: faces with their normals, UVs, colours and smoothing groups.

use super::surface::Surface;
use super::{Ignored, mtl};
use crate::asset::{Asset, Image, Material};
use crate::error::ensure;
use crate::files;
use crate::loader::Folder;
use glam::{Vec2, Vec3, Vec4};
use std::collections::HashMap;

/// Calls `each` with every statement's keyword and the rest of it. A backslash joins two lines.
pub fn statements(
    bytes: &[u8],
    mut each: impl FnMut(&str, &str) -> Result<(), String>,
) -> Result<(), String> {
    let (text, mut joined) = (files::text(bytes), String::new());
    for (line, number) in text.lines().flat_map(|line| line.split('\r')).zip(1_u64..) {
        let line = line.trim();
        if let Some(start) = line.strip_suffix('\\').filter(|_| !line.starts_with('#')) {
            joined.extend([start, " "]);
            continue;
        }
        joined.push_str(line);
        let (keyword, rest) = joined.split_once(char::is_whitespace).unwrap_or((&joined, ""));
        if !keyword.is_empty() && !keyword.starts_with('#') {
            each(keyword, rest.trim()).map_err(|cause| format!("line {number}: {cause}"))?;
        }
        joined.clear();
    }
    Ok(())
}

/// Up to a comment.
pub fn words(rest: &str) -> impl Iterator<Item = &str> {
    rest.split('#').next().unwrap_or_default().split_whitespace()
}

/// The first `N` at most, and how many those are.
pub fn numbers<const N: usize>(rest: &str, least: usize) -> Result<([f32; N], usize), String> {
    let (mut values, mut count) = ([0.0; N], 0);
    for (value, word) in values.iter_mut().zip(words(rest)) {
        (*value, count) = (word.parse().map_err(|_| format!("`{word}` is not a number"))?, count + 1);
    }
    ensure!(count >= least, "it has {count} numbers where {least} are needed");
    Ok((values, count))
}

/// Indices count from one, or back from the latest.
fn place(word: &str, count: usize, kind: &str) -> Result<usize, String> {
    let index: i64 = word.parse().map_err(|_| format!("`{word}` is not the number of a {kind}"))?;
    let place = if index < 0 { count as i64 + index } else { index - 1 };
    ensure!((0..count as i64).contains(&place), "a face uses {kind} {index}, but there are {count} so far");
    Ok(place as usize)
}

/// Keeps a list empty until it has a value, and beside the others from then on.
fn set<T: Copy>(list: &mut Vec<T>, place: usize, value: T, absent: T) {
    list.resize(place, absent);
    list.push(value);
}

#[derive(Default)]
struct File {
    surface: Surface,
    normals: Vec<Vec3>,
    uvs: Vec<Vec2>,
    colors: Vec<Vec4>,
    groups: Vec<u32>,
    libraries: Vec<String>,
    /// Numbered from one, since faces may have none.
    materials: HashMap<String, u32>,
}

impl File {
    fn add_face(&mut self, rest: &str) -> Result<(), String> {
        let (first, surface) = (self.surface.corners.len(), &mut self.surface);
        for corner in words(rest) {
            let (mut parts, at) = (corner.split('/'), surface.corners.len());
            surface
                .corners
                .push(place(parts.next().unwrap_or_default(), surface.points.len(), "vertex")? as u32);
            // Some exporters write a zero for none.
            let mut next = || parts.next().filter(|part| !matches!(*part, "" | "0"));
            if let Some(uv) = next() {
                set(
                    &mut surface.uvs,
                    at,
                    self.uvs[place(uv, self.uvs.len(), "texture coordinate")?],
                    Vec2::ZERO,
                );
            }
            if let Some(normal) = next() {
                set(
                    &mut surface.normals,
                    at,
                    self.normals[place(normal, self.normals.len(), "normal")?],
                    Vec3::ZERO,
                );
            }
        }
        surface.sizes.push((surface.corners.len() - first) as u32);
        Ok(())
    }

    fn parse(bytes: &[u8], ignored: &mut Ignored) -> Result<Self, String> {
        let (mut file, mut material, mut group) = (Self::default(), 0, 0);
        statements(bytes, |keyword, rest| {
            match keyword {
                "v" => {
                    let ([x, y, z, red, green, blue], count) = numbers(rest, 3)?;
                    if count == 6 {
                        set(
                            &mut file.colors,
                            file.surface.points.len(),
                            Vec4::new(red, green, blue, 1.0),
                            Vec4::ONE,
                        );
                    }
                    file.surface.points.push(Vec3::new(x, y, z));
                }
                "vt" => file.uvs.push(numbers::<2>(rest, 1)?.0.into()),
                "vn" => file.normals.push(numbers::<3>(rest, 3)?.0.into()),
                "f" => {
                    file.add_face(rest)?;
                    file.surface.materials.push(material);
                    file.groups.push(group);
                }
                "s" => {
                    group = words(rest).next().map_or(0, |word| word.parse().unwrap_or((word == "on").into()))
                }
                "usemtl" => {
                    let next = file.materials.len() as u32 + 1;
                    material = *file.materials.entry(rest.into()).or_insert(next);
                }
                "mtllib" => file.libraries.push(rest.into()),
                "p" | "l" => _ = ignored.insert("points and lines".into()),
                "curv" | "surf" => _ = ignored.insert("curves and free-form surfaces".into()),
                _ => {}
            }
            Ok(())
        })?;
        let Self { surface, colors, groups, .. } = &mut file;
        surface.check()?;
        let corners = surface.corners.len();
        surface.uvs.resize(if surface.uvs.is_empty() { 0 } else { corners }, Vec2::ZERO);
        surface.normals.resize(if surface.normals.is_empty() { 0 } else { corners }, Vec3::ZERO);
        if !colors.is_empty() {
            let full = if colors.iter().any(|color| color.max_element() > 1.5) { 255.0 } else { 1.0 };
            let linear = |color: &Vec4| (color.truncate() / full).map(Image::srgb_to_linear).extend(1.0);
            let of = |&point: &u32| colors.get(point as usize).map_or(Vec4::ONE, linear);
            surface.colors = surface.corners.iter().map(of).collect();
        }
        surface.smooth(|face| groups[face]);
        Ok(file)
    }
}

/// The faces, and an asset that has their materials and nothing else.
pub fn read(bytes: &[u8], folder: &Folder, ignored: &mut Ignored) -> Result<(Surface, Asset), String> {
    let File { mut surface, libraries, materials, .. } = File::parse(bytes, ignored)?;
    let mut library = mtl::Library::read(&libraries, folder)?;
    let mut names: Vec<(u32, String)> = materials.into_iter().map(|(name, number)| (number, name)).collect();
    names.sort();
    let (mut asset, plain) = (Asset::default(), Material::plain(!surface.colors.is_empty()));
    let mut images = super::paint::Images::default();
    asset.materials.extend(surface.materials.contains(&0).then(|| plain.clone()));
    let unused = 1 - asset.materials.len() as u32;
    surface.materials.iter_mut().for_each(|material| *material -= unused);
    for (_, name) in names {
        let found = library.material(&name, &mut images, ignored)?;
        if found.is_none() && !libraries.is_empty() {
            ignored.insert(format!("material `{name}`, which its MTL lacks"));
        }
        asset.materials.push(found.unwrap_or(Material { name, ..plain.clone() }));
    }
    Ok((surface, Asset { images: images.list, ..asset }))
}

pub fn shape(bytes: &[u8]) -> Result<Surface, String> {
    Ok(File::parse(bytes, &mut Ignored::new())?.surface)
}

//! Wavefront OBJ: faces with their normals, UVs, colours, smoothing groups and materials.

mod mtl;

use super::Ignored;
use super::mesh_file::MeshFile;
use super::statements::{for_each_statement, numbers, numbers_up_to, words};
use super::surface::{FLAT_GROUP, Surface};
use super::textures::{Images, TEXTURE_WITHOUT_UVS};
use crate::asset::{Asset, Image, Material};
use crate::error::ensure;
use crate::loader::Folder;
use glam::{Vec2, Vec3, Vec4};
use std::collections::HashMap;

/// The material of the faces before any `usemtl`. The named ones are numbered from one.
const NO_MATERIAL: u32 = 0;

/// If any vertex colour is greater than this, the file's colours run to 255 and not to one.
const MAX_UNIT_COLOR: f32 = 1.5;

/// The statements that describe curves and free-form surfaces.
const FREE_FORM_KEYWORDS: [&str; 18] = [
    "vp", "cstype", "deg", "bmat", "step", "curv", "curv2", "surf", "parm", "trim", "hole", "scrv", "sp",
    "end", "con", "mg", "ctech", "stech",
];

/// Turns an index of a face into one from zero, in a list that has `count` items of this `kind` so far. OBJ's
/// indices count from one, or back from the latest item if they are negative.
fn resolve_index(word: &str, count: usize, kind: &str) -> Result<usize, String> {
    let written: i64 = word.parse().map_err(|_| format!("`{word}` is not the number of a {kind}"))?;
    let index = if written < 0 { count as i64 + written } else { written - 1 };
    ensure!((0..count as i64).contains(&index), "a face uses {kind} {written}, but there are {count} so far");
    Ok(index as usize)
}

/// Appends the value at `index` to an attribute that earlier items may lack, and gives those `absent`. So an
/// attribute stays empty until some item has it.
fn push_at<T: Copy>(attribute: &mut Vec<T>, index: usize, value: T, absent: T) {
    attribute.resize(index, absent);
    attribute.push(value);
}

/// The group that an `s` statement names, by a number or as `on` or `off`.
fn smoothing_group(arguments: &str) -> u32 {
    match words(arguments).next() {
        Some("on") => 1,
        Some(word) => word.parse().unwrap_or(FLAT_GROUP),
        None => FLAT_GROUP,
    }
}

/// What an OBJ's statements have said so far.
#[derive(Default)]
struct Parser {
    surface: Surface,
    /// The `vn` and `vt` lists, which corners index.
    normals: Vec<Vec3>,
    uvs: Vec<Vec2>,
    /// The points' sRGB colours, up to the last point that has one.
    point_colors: Vec<Vec4>,
    /// Each face's smoothing group.
    face_groups: Vec<u32>,
    /// The arguments of each `mtllib`.
    libraries: Vec<String>,
    material_numbers: HashMap<String, u32>,
    current_material: u32,
    current_group: u32,
    /// The name of the latest object or group.
    current_object: String,
}

impl Parser {
    fn parse(bytes: &[u8], ignored: &mut Ignored) -> Result<Self, String> {
        let mut parser = Self { current_material: NO_MATERIAL, current_group: FLAT_GROUP, ..Self::default() };
        for_each_statement(bytes, |keyword, arguments| parser.add_statement(keyword, arguments, ignored))?;
        parser.surface.check()?;
        parser.complete_corners();
        Ok(parser)
    }

    fn add_statement(&mut self, keyword: &str, arguments: &str, ignored: &mut Ignored) -> Result<(), String> {
        match keyword {
            "v" => self.add_point(arguments)?,
            "vt" => {
                let (uv, _) = numbers_up_to(arguments, 1)?;
                self.uvs.push(Vec2::from_array(uv));
            }
            "vn" => self.normals.push(Vec3::from_array(numbers(arguments)?)),
            "f" => self.add_face(arguments)?,
            "s" => self.current_group = smoothing_group(arguments),
            "usemtl" => {
                let next_number = self.material_numbers.len() as u32 + 1;
                self.current_material = *self.material_numbers.entry(arguments.into()).or_insert(next_number);
            }
            "mtllib" => self.libraries.push(arguments.into()),
            "o" | "g" => self.current_object = arguments.into(),
            "p" | "l" => self.leave_out("points and lines", ignored),
            _ if FREE_FORM_KEYWORDS.contains(&keyword) => {
                self.leave_out("curves and free-form surfaces", ignored)
            }
            _ => self.leave_out(&format!("the statement `{keyword}`"), ignored),
        }
        Ok(())
    }

    fn leave_out(&self, what: &str, ignored: &mut Ignored) {
        match self.current_object.as_str() {
            "" => ignored.leave_out(what),
            name => ignored.at_prim(name).leave_out(what),
        }
    }

    /// Adds a `v` statement, in which a colour may follow the position.
    fn add_point(&mut self, arguments: &str) -> Result<(), String> {
        let ([x, y, z, red, green, blue], count) = numbers_up_to(arguments, 3)?;
        let has_color = count == 6;
        if has_color {
            let color = Vec4::new(red, green, blue, 1.0);
            push_at(&mut self.point_colors, self.surface.points.len(), color, Vec4::ONE);
        }
        self.surface.points.push(Vec3::new(x, y, z));
        Ok(())
    }

    fn add_face(&mut self, arguments: &str) -> Result<(), String> {
        let mut size = 0;
        for corner in words(arguments) {
            self.add_corner(corner)?;
            size += 1;
        }
        self.surface.sizes.push(size);
        self.surface.materials.push(self.current_material);
        self.face_groups.push(self.current_group);
        Ok(())
    }

    /// Adds a corner that is written as `v`, `v/vt`, `v//vn` or `v/vt/vn`.
    fn add_corner(&mut self, word: &str) -> Result<(), String> {
        let surface = &mut self.surface;
        let corner = surface.corners.len();
        let mut indices = word.split('/');
        let point = resolve_index(indices.next().unwrap_or_default(), surface.points.len(), "vertex")?;
        surface.corners.push(point as u32);

        // Some exporters write a zero for an index that they leave out.
        let is_given = |index: &&str| !matches!(*index, "" | "0");
        if let Some(index) = indices.next().filter(is_given) {
            let uv = self.uvs[resolve_index(index, self.uvs.len(), "texture coordinate")?];
            push_at(&mut surface.uvs, corner, uv, Vec2::ZERO);
        }
        if let Some(index) = indices.next().filter(is_given) {
            let normal = self.normals[resolve_index(index, self.normals.len(), "normal")?];
            push_at(&mut surface.normals, corner, normal, Vec3::ZERO);
        }
        Ok(())
    }

    /// Gives all corners the attributes that any has, and normals by their smoothing groups.
    fn complete_corners(&mut self) {
        let surface = &mut self.surface;
        if !surface.uvs.is_empty() {
            surface.uvs.resize(surface.corners.len(), Vec2::ZERO);
        }
        if !surface.normals.is_empty() {
            surface.normals.resize(surface.corners.len(), Vec3::ZERO);
        }
        if !self.point_colors.is_empty() {
            let runs_to_255 = self.point_colors.iter().any(|color| color.max_element() > MAX_UNIT_COLOR);
            let white = if runs_to_255 { 255.0 } else { 1.0 };
            let linear_color = |&point: &u32| match self.point_colors.get(point as usize) {
                Some(color) => (color.truncate() / white).map(Image::srgb_to_linear).extend(1.0),
                None => Vec4::ONE,
            };
            surface.colors = surface.corners.iter().map(linear_color).collect();
        }
        surface.smooth(|face| self.face_groups[face]);
    }
}

/// Reads an OBJ, with the materials from its libraries.
pub fn read(bytes: &[u8], folder: &Folder, ignored: &mut Ignored) -> Result<MeshFile, String> {
    let Parser { mut surface, libraries, material_numbers, .. } = Parser::parse(bytes, ignored)?;
    let mut library = mtl::Library::read(&libraries, folder)?;
    let default_material = Material::plain(!surface.colors.is_empty());

    // The default material is listed only if some face needs it.
    let mut materials = Vec::new();
    if surface.materials.contains(&NO_MATERIAL) {
        materials.push(default_material.clone());
    } else {
        for material in &mut surface.materials {
            *material -= 1;
        }
    }

    let mut named: Vec<(String, u32)> = material_numbers.into_iter().collect();
    named.sort_by_key(|&(_, number)| number);
    let mut images = Images::new(&folder.loader);
    for (name, _) in named {
        let ignored = &mut ignored.in_material(&name);
        let defined = library.take_material(&name, &mut images, ignored)?;
        if defined.is_none() && !libraries.is_empty() {
            ignored.leave_out("materials that its MTL lacks");
        }
        if defined.as_ref().is_some_and(|material| material.images().next().is_some())
            && surface.uvs.is_empty()
        {
            ignored.approximate(TEXTURE_WITHOUT_UVS);
        }
        materials.push(defined.unwrap_or_else(|| Material { name, ..default_material.clone() }));
    }
    Ok(MeshFile { surface, asset: Asset { materials, images: images.list, ..Asset::default() } })
}

/// Reads only the faces of an OBJ, and opens none of its libraries.
pub fn read_surface(bytes: &[u8]) -> Result<Surface, String> {
    Ok(Parser::parse(bytes, &mut Ignored::default())?.surface)
}

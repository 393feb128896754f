//! An OBJ's material libraries, with the keys for physical materials that Blender and others add.

use crate::asset::{Material, Texture, Wrap, from_bottom_left_uvs};
use crate::files;
use crate::import::Ignored;
use crate::import::file::{locate_referenced, read_referenced};
use crate::import::statements::{for_each_statement, numbers_up_to, words};
use crate::import::textures::{Images, Maps, ScalarMap};
use crate::loader::Folder;
use glam::{Affine2, Vec2, Vec3};
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

/// The keys that cost no warning, since they change nothing in a path tracer or follow from the others.
const NEEDLESS_KEYS: [&str; 4] = ["ka", "map_ka", "sharpness", "anisor"];

/// The options of a texture that are read, or that only choose how it is filtered.
const KNOWN_OPTIONS: [&str; 8] = ["-s", "-o", "-clamp", "-bm", "-blendu", "-blendv", "-boost", "-texres"];

/// What a material that leaves them out has, as `Material::plain` does.
const DEFAULT_GREY: f32 = 0.6;
const DEFAULT_ROUGHNESS: f32 = 0.6;

/// The Beckmann width that matches a Phong exponent (Walter et al., 2007), as glTF's roughness.
fn roughness_of_phong(exponent: f32) -> f32 {
    (2.0 / (exponent.max(0.0) + 2.0)).powf(0.25)
}

/// The factor for a colour that may have a map. Maya writes black beside a map, where it means white.
fn color_factor(written: Option<Vec3>, map: Option<Texture>, default: Vec3) -> Vec3 {
    match map {
        Some(_) => written.filter(|color| *color != Vec3::ZERO).unwrap_or(Vec3::ONE),
        None => written.unwrap_or(default),
    }
}

/// The arguments of a texture's statement, such as `-s 2 2 -clamp on old bark.png`.
struct TextureArguments<'a> {
    options: BTreeMap<&'a str, Vec<&'a str>>,
    file_name: &'a str,
}

/// Takes the first word off `text` if it passes the test. The last word is never taken, since a file's name needs it.
fn take_word<'a>(text: &mut &'a str, test: impl Fn(&str) -> bool) -> Option<&'a str> {
    let (word, rest) = text.split_once(char::is_whitespace).filter(|(word, _)| test(word))?;
    *text = rest.trim_start();
    Some(word)
}

impl<'a> TextureArguments<'a> {
    /// Options come first, each with one value of any kind and then any further numbers. The rest of the text is the
    /// file's name, spaces and all.
    fn parse(mut text: &'a str) -> Self {
        let mut options = BTreeMap::new();
        while let Some(option) = take_word(&mut text, |word| word.starts_with('-')) {
            let mut values = Vec::from_iter(take_word(&mut text, |_| true));
            while let Some(number) = take_word(&mut text, |word| word.parse::<f32>().is_ok()) {
                values.push(number);
            }
            options.insert(option, values);
        }
        Self { options, file_name: text }
    }

    fn number(&self, option: &str, index: usize) -> Option<f32> {
        self.options.get(option)?.get(index)?.parse().ok()
    }

    fn vector(&self, option: &str, default: f32) -> Vec2 {
        Vec2::new(self.number(option, 0).unwrap_or(default), self.number(option, 1).unwrap_or(default))
    }

    /// The options that are not read, unless they have the values at which they do nothing.
    fn unsupported_options(&self) -> impl Iterator<Item = &str> {
        let does_nothing = |option: &str| match option {
            "-mm" => self.number(option, 0) == Some(0.0) && self.number(option, 1).unwrap_or(1.0) == 1.0,
            "-t" => self.vector(option, 0.0) == Vec2::ZERO,
            "-cc" => self.options[option] == ["off"],
            _ => KNOWN_OPTIONS.contains(&option),
        };
        self.options.keys().copied().filter(move |option| !does_nothing(option))
    }

    /// Gives a texture the scale, offset, wrapping and bump multiplier that the options ask for.
    fn apply_to(&self, texture: Texture) -> Texture {
        let scale = self.vector("-s", 1.0);
        let offset = self.vector("-o", 0.0);
        let is_clamped = self.options.get("-clamp").is_some_and(|values| values == &["on"]);
        Texture {
            transform: from_bottom_left_uvs(Affine2::from_scale_angle_translation(scale, 0.0, offset)),
            wrap: [if is_clamped { Wrap::Clamp } else { Wrap::Repeat }; 2],
            strength: self.number("-bm", 0).unwrap_or(1.0),
            ..texture
        }
    }
}

/// The statements under one `newmtl`. Each is removed as it is read, so those that remain are not supported.
struct Definition {
    /// The library's folder, which textures' paths are relative to.
    folder: Folder,
    /// Each statement's arguments, by its keyword in lower case.
    statements: BTreeMap<String, String>,
}

impl Definition {
    /// A colour, which is grey unless it has all three numbers.
    fn take_color(&mut self, key: &str) -> Result<Option<Vec3>, String> {
        let Some(arguments) = self.statements.remove(key) else { return Ok(None) };
        let (rgb, count) = numbers_up_to(&arguments, 1).map_err(|cause| format!("`{key}`: {cause}"))?;
        Ok(Some(if count < 3 { Vec3::splat(rgb[0]) } else { Vec3::from_array(rgb) }))
    }

    fn take_number(&mut self, key: &str) -> Result<Option<f32>, String> {
        Ok(self.take_color(key)?.map(|color| color.x))
    }

    fn take_texture(
        &mut self,
        key: &str,
        images: &mut Images,
        ignored: &mut Ignored,
    ) -> Result<Option<Texture>, String> {
        let Some(arguments) = self.statements.remove(key) else { return Ok(None) };
        let arguments = TextureArguments::parse(&arguments);
        for option in arguments.unsupported_options() {
            ignored.leave_out(format!("the option `{option}` of MTL's `{key}`"));
        }
        let path = locate_referenced(&self.folder, arguments.file_name);
        let texture = images.texture_at(&path, &self.folder.loader, ignored)?;
        Ok(texture.map(|texture| arguments.apply_to(texture)))
    }

    fn take_maps(&mut self, images: &mut Images, ignored: &mut Ignored) -> Result<Maps, String> {
        let mut texture = |key: &str| self.take_texture(key, images, ignored);
        let bump = texture("map_bump")?.or(texture("bump")?);
        let normal = texture("norm")?.or(texture("map_kn")?);
        let mut maps = Maps {
            color: texture("map_kd")?,
            emission: texture("map_ke")?,
            normal,
            height: None,
            opacity: texture("map_d")?.map(ScalarMap::opacity),
            roughness: texture("map_pr")?.map(ScalarMap::grey),
            metallic: texture("map_pm")?.map(ScalarMap::grey),
        };

        // Blender writes a normal map as a bump map, which other programs fill with grey heights.
        match (bump, normal) {
            (Some(bump), _) if images.list[bump.image as usize].is_grey()? => maps.height = Some(bump),
            (Some(bump), None) => maps.normal = Some(bump),
            (Some(bump), Some(normal)) if normal.image != bump.image => {
                ignored.leave_out("a bump map beside a normal map");
            }
            _ => {}
        }
        Ok(maps)
    }

    /// Takes the statements that are not read, but that exporters write with values at which they do nothing.
    fn note_lighting_model(&mut self, ignored: &mut Ignored) {
        // Maya writes 4 for every material, and Blender writes 9 for any with alpha.
        let is_physical = self.statements.contains_key("pm");
        match self.statements.remove("illum").as_deref() {
            Some("0") => ignored.leave_out("the unlit shading of MTL's `illum 0`"),
            Some(model @ ("3" | "5" | "8")) if !is_physical => {
                ignored.leave_out(format!("the mirror reflections of MTL's `illum {model}`"))
            }
            Some(model @ ("6" | "7")) => {
                ignored.leave_out(format!("the refraction of MTL's `illum {model}`"))
            }
            _ => {}
        }
        for (key, neutral_values) in [("tf", &[Vec3::ZERO, Vec3::ONE][..]), ("aniso", &[Vec3::ZERO])] {
            if !self
                .take_color(key)
                .is_ok_and(|value| value.is_none_or(|value| neutral_values.contains(&value)))
            {
                ignored.leave_out(format!("MTL's `{key}`"));
            }
        }
    }

    fn into_material(
        mut self,
        name: &str,
        images: &mut Images,
        ignored: &mut Ignored,
    ) -> Result<Material, String> {
        self.note_lighting_model(ignored);
        let maps = self.take_maps(images, ignored)?;

        let roughness = self.take_number("pr")?;
        let phong_exponent = self.take_number("ns")?;
        let roughness = roughness.or(phong_exponent.map(roughness_of_phong)).unwrap_or(DEFAULT_ROUGHNESS);
        let diffuse = color_factor(self.take_color("kd")?, maps.color, Vec3::splat(DEFAULT_GREY));
        let mut material = Material::dielectric(name, diffuse, roughness);
        material.emission = color_factor(self.take_color("ke")?, maps.emission, Vec3::ZERO);

        // `d` is the opacity, which MTL calls dissolve, and `Tr` is one minus that.
        let opacity = self.take_number("d")?;
        let transparency = self.take_number("tr")?;
        material.base_color.w =
            opacity.or(transparency.map(|transparency| 1.0 - transparency)).unwrap_or(1.0);

        let specular = self.take_color("ks")?;
        if specular.is_some_and(|color| color.min_element() < color.max_element()) {
            ignored.leave_out("the tint of MTL's `ks`");
        }
        let is_matte = specular == Some(Vec3::ZERO);
        material.specular = if is_matte { 0.0 } else { 1.0 };
        material.ior = self.take_number("ni")?.filter(|&ior| ior > 1.0).unwrap_or(material.ior);
        material.metallic = self.take_number("pm")?.unwrap_or_default();
        material.sheen_color = self.take_color("ps")?.unwrap_or_default();
        material.clearcoat = self.take_number("pc")?.unwrap_or_default();
        material.clearcoat_roughness = self.take_number("pcr")?.unwrap_or_default();

        let unsupported = self.statements.keys().filter(|key| !NEEDLESS_KEYS.contains(&key.as_str()));
        unsupported.map(|key| format!("MTL's `{key}`")).for_each(|what| ignored.leave_out(what));
        images.attach_textures(&mut material, maps, ignored)?;
        Ok(material)
    }
}

/// The files that an `mtllib` statement names: several, or else one that may have spaces in its name.
fn library_names(arguments: &str) -> Vec<&str> {
    let is_list = words(arguments).all(|word| files::extension(word.as_ref()) == "mtl");
    if is_list { words(arguments).collect() } else { vec![arguments] }
}

/// The materials that all of an OBJ's libraries define, by name.
#[derive(Default)]
pub struct Library {
    definitions: HashMap<String, Definition>,
}

impl Library {
    /// Reads the files that these arguments of `mtllib` statements name.
    pub fn read(mtllibs: &[String], folder: &Folder) -> Result<Self, String> {
        let mut library = Self::default();
        for name in mtllibs.iter().flat_map(|arguments| library_names(arguments)) {
            let name = name.trim_matches('"').replace('\\', "/");
            let path = folder.locate(Path::new(&name));
            let bytes = read_referenced(&path, &folder.loader)?;
            let library_folder = folder.loader.folder_of(&path);
            library.add_file(&bytes, &library_folder).map_err(|cause| format!("{name}: {cause}"))?;
        }
        Ok(library)
    }

    fn add_file(&mut self, bytes: &[u8], folder: &Folder) -> Result<(), String> {
        let mut current_name = String::new();
        for_each_statement(bytes, |keyword, arguments| {
            if keyword.eq_ignore_ascii_case("newmtl") {
                current_name = arguments.into();
                let definition = Definition { folder: folder.clone(), statements: BTreeMap::new() };
                self.definitions.insert(arguments.into(), definition);
            } else if let Some(definition) = self.definitions.get_mut(&current_name) {
                definition.statements.insert(keyword.to_lowercase(), arguments.into());
            }
            Ok(())
        })
    }

    /// Removes the material that has this name, if there is one, and reads its textures.
    pub fn take_material(
        &mut self,
        name: &str,
        images: &mut Images,
        ignored: &mut Ignored,
    ) -> Result<Option<Material>, String> {
        let Some(definition) = self.definitions.remove(name) else { return Ok(None) };
        let material = definition.into_material(name, images, ignored);
        material.map(Some).map_err(|cause| format!("material `{name}`: {cause}"))
    }
}

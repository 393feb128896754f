//! An OBJ's material libraries, with the keys for physical materials that Blender and others add.

use super::obj::{numbers, statements, words};
use super::paint::{Channel, Images, Maps, Tap, from_bottom};
use super::{Ignored, locate_texture, read_beside, read_named};
use crate::asset::{Material, Texture, Wrap};
use crate::files;
use crate::loader::Folder;
use glam::{Affine2, Vec2, Vec3};
use std::collections::HashMap;

/// These change nothing in a path tracer, or follow from the others.
const NEEDLESS: [&str; 7] = ["ka", "map_ka", "tf", "sharpness", "illum", "aniso", "anisor"];

struct Source {
    folder: Folder,
    /// What follows each keyword, which is in lower case.
    keys: HashMap<String, String>,
}

pub struct Library(HashMap<String, Source>);

/// The Beckmann width that matches a Phong exponent (Walter et al., 2007), as glTF's roughness.
fn roughness_of(exponent: f32) -> f32 {
    (2.0 / (exponent.max(0.0) + 2.0)).powf(0.25)
}

impl Source {
    fn color(&mut self, key: &str) -> Result<Option<Vec3>, String> {
        let read = |rest: String| numbers::<3>(&rest, 1).map_err(|cause| format!("`{key}`: {cause}"));
        let found = self.keys.remove(key).map(read).transpose()?;
        Ok(found.map(|(rgb, count)| if count < 3 { Vec3::splat(rgb[0]) } else { rgb.into() }))
    }

    fn number(&mut self, key: &str) -> Result<Option<f32>, String> {
        Ok(self.color(key)?.map(|color| color.x))
    }

    /// Options come first, and the rest of the line is the file's name, spaces and all.
    fn texture(
        &mut self,
        key: &str,
        images: &mut Images,
        ignored: &mut Ignored,
    ) -> Result<Option<Texture>, String> {
        let Some(line) = self.keys.remove(key) else { return Ok(None) };
        let (mut rest, mut options) = (line.as_str(), HashMap::<&str, Vec<&str>>::new());
        let mut take = |fits: &dyn Fn(&str) -> bool| {
            let (word, later) = rest.split_once(char::is_whitespace).filter(|split| fits(split.0))?;
            rest = later.trim_start();
            Some(word)
        };
        while let Some(option) = take(&|word| word.starts_with('-')) {
            let first = take(&|_| true);
            let more = std::iter::from_fn(|| take(&|word| word.parse::<f32>().is_ok()));
            options.insert(option, first.into_iter().chain(more).collect());
        }
        let pair = |option: &str, absent: f32| {
            let of = |place: usize| options.get(option)?.get(place)?.parse().ok();
            Vec2::from_array([0, 1].map(|place| of(place).unwrap_or(absent)))
        };
        let (path, clamped) =
            (locate_texture(&self.folder, rest), options.get("-clamp") == Some(&vec!["on"]));
        let texture =
            images.texture(&path.to_string_lossy(), ignored, || read_named(&path, &self.folder.loader))?;
        Ok(texture.map(|texture| Texture {
            transform: from_bottom(Affine2::from_scale_angle_translation(
                pair("-s", 1.0),
                0.0,
                pair("-o", 0.0),
            )),
            wrap: [if clamped { Wrap::Clamp } else { Wrap::Repeat }; 2],
            strength: pair("-bm", 1.0).x,
            ..texture
        }))
    }

    fn material(
        mut self,
        name: &str,
        images: &mut Images,
        ignored: &mut Ignored,
    ) -> Result<Material, String> {
        let mut texture = |key: &str| self.texture(key, images, ignored);
        let tap = |texture: Option<Texture>, channel| texture.map(|texture| Tap::plain(texture, channel));
        let (bump, normal) =
            (texture("map_bump")?.or(texture("bump")?), texture("norm")?.or(texture("map_kn")?));
        let mut maps = Maps {
            color: texture("map_kd")?,
            emission: texture("map_ke")?,
            normal: normal.or(bump),
            opacity: tap(texture("map_d")?, Channel::Cover),
            roughness: tap(texture("map_pr")?, Channel::Number(0)),
            metallic: tap(texture("map_pm")?, Channel::Number(0)),
        };
        // Blender writes normal maps as bumps, which others fill with grey heights.
        if let (Some(bump), None) = (bump, normal)
            && images.list[bump.image as usize].decode()?.pixels().all(|texel| texel[0] == texel[2])
        {
            ignored.insert("bump maps of heights".into());
            maps.normal = None;
        }
        // Maya writes black beside a map.
        let factor = |given: Option<Vec3>, map: Option<Texture>, plain: f32| match map {
            Some(_) => given.filter(|color| *color != Vec3::ZERO).unwrap_or(Vec3::ONE),
            None => given.unwrap_or(Vec3::splat(plain)),
        };
        let roughness = self.number("pr")?.or(self.number("ns")?.map(roughness_of)).unwrap_or(0.6);
        let mut material = Material::dielectric(name, factor(self.color("kd")?, maps.color, 0.6), roughness);
        material.emission = factor(self.color("ke")?, maps.emission, 0.0);
        material.base_color.w =
            self.number("d")?.or(self.number("tr")?.map(|clear| 1.0 - clear)).unwrap_or(1.0);
        material.specular = f32::from(self.color("ks")? != Some(Vec3::ZERO));
        material.ior = self.number("ni")?.filter(|&ior| ior > 1.0).unwrap_or(material.ior);
        material.metallic = self.number("pm")?.unwrap_or_default();
        material.sheen_color = self.color("ps")?.unwrap_or_default();
        material.clearcoat = self.number("pc")?.unwrap_or_default();
        material.clearcoat_roughness = self.number("pcr")?.unwrap_or_default();
        let unread = self.keys.keys().filter(|key| !NEEDLESS.contains(&key.as_str()));
        ignored.extend(unread.map(|key| format!("MTL's `{key}`")));
        images.dress(&mut material, maps, ignored).map(|()| material)
    }
}

impl Library {
    /// A line names one file, which may have spaces in its name, or else several.
    pub fn read(lines: &[String], folder: &Folder) -> Result<Self, String> {
        let mut all = HashMap::new();
        for line in lines {
            let several = words(line).all(|word| files::extension(word.as_ref()) == "mtl");
            for name in if several { words(line).collect() } else { vec![line.as_str()] } {
                let (name, mut current) = (name.trim_matches('"').replace('\\', "/"), String::new());
                let own = folder.loader.folder_of(&folder.locate(name.as_ref()));
                let read = statements(&read_beside(folder, &name)?, |keyword, rest| {
                    if keyword.eq_ignore_ascii_case("newmtl") {
                        current = rest.into();
                        all.insert(rest.into(), Source { folder: own.clone(), keys: HashMap::new() });
                    } else if let Some(source) = all.get_mut(&current) {
                        source.keys.insert(keyword.to_lowercase(), rest.into());
                    }
                    Ok(())
                });
                read.map_err(|cause| format!("{name}: {cause}"))?;
            }
        }
        Ok(Self(all))
    }

    /// Each can be taken once.
    pub fn material(
        &mut self,
        name: &str,
        images: &mut Images,
        ignored: &mut Ignored,
    ) -> Result<Option<Material>, String> {
        let material = self.0.remove(name).map(|source| source.material(name, images, ignored));
        material.transpose().map_err(|cause| format!("material `{name}`: {cause}"))
    }
}

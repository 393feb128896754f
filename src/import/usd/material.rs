//! UsdPreviewSurface, with its textures.

use super::prim::{Prim, cause, single};
use super::resolver::Resolver;
use crate::asset::{Alpha, Material, Texture, Wrap};
use crate::import::Ignored;
use crate::import::paint::{Channel, Images, Maps, Tap, from_bottom};
use crate::loader::Loader;
use glam::{Affine2, Vec2, Vec3, Vec4};
use openusd::sdf::{Path, Value};
use std::collections::HashMap;

/// Interfaces that pass a value on; more than this is a loop.
const MAX_HOPS: usize = 64;

#[derive(Clone)]
pub struct Look {
    pub material: Material,
    /// The primvars that it reads.
    pub uvs: Option<String>,
    pub colors: Option<String>,
}

#[derive(Default)]
pub struct Looks {
    pub images: Images,
    known: HashMap<Path, Option<Look>>,
}

/// An attribute that has an input's value, and the shader and output that override that, if any do.
struct Input<'a> {
    holder: (Prim<'a>, String),
    feeder: Option<(Prim<'a>, String)>,
}

impl<'a> Input<'a> {
    fn follow(prim: &Prim<'a>, name: &str) -> Result<Self, String> {
        let (mut holder, mut at) = ((prim.clone(), name.to_owned()), (prim.clone(), name.to_owned()));
        for _ in 0..MAX_HOPS {
            let Some(next) =
                at.0.own.attribute(at.1.as_str()).connections().map_err(cause)?.into_iter().next()
            else {
                return Ok(Self { holder, feeder: None });
            };
            at = (prim.other(&next), next.split_property().map_or("", |split| split.1).to_owned());
            if at.1.starts_with("outputs:") && at.0.type_name()? == "Shader" {
                return Ok(Self { holder, feeder: Some(at) });
            }
            if !at.1.is_empty() && at.0.value(&at.1, 0.0)?.is_some() {
                holder = at.clone();
            }
        }
        Err(format!("the connections of `{name}` form a cycle"))
    }

    fn of(shader: &Prim<'a>, name: &str) -> Result<Self, String> {
        Self::follow(shader, &format!("inputs:{name}"))
    }

    fn value<const N: usize, T: From<[f32; N]>>(&self, absent: T) -> Result<T, String> {
        Ok(self.holder.0.array(&self.holder.1, 0.0, single)?.pop().unwrap_or(absent))
    }

    fn number(&self, absent: f32) -> Result<f32, String> {
        self.value([absent]).map(|[own]| own)
    }

    fn text(&self) -> Result<String, String> {
        self.holder.0.text(&self.holder.1)
    }

    /// The shader that feeds it, if its id has this in it.
    fn fed_by(&self, kind: &str) -> Result<Option<&Prim<'a>>, String> {
        let Some((shader, _)) = &self.feeder else { return Ok(None) };
        Ok(shader.text("info:id")?.contains(kind).then_some(shader))
    }
}

pub fn read_file(
    value: Option<Value>,
    loader: &Loader,
) -> Option<(String, impl FnOnce() -> Result<Vec<u8>, String>)> {
    let Some(Value::AssetPath(file)) =
        value.filter(|own| !matches!(own, Value::AssetPath(file) if file.is_empty()))
    else {
        return None;
    };
    let name = file.resolved_path().unwrap_or(file.asset_path()).to_owned();
    Some((name, move || {
        let found = file.resolved_path().ok_or_else(|| "cannot be found".to_owned());
        found
            .and_then(|path| Resolver::new(loader).read(path))
            .map_err(|cause| format!("it refers to {file}, which {cause}"))
    }))
}

struct Network<'a> {
    images: &'a mut Images,
    ignored: &'a mut Ignored,
    uvs: Option<String>,
}

impl Network<'_> {
    /// With its scale and its bias.
    fn texture(&mut self, input: &Input) -> Result<Option<(Texture, [Vec4; 2])>, String> {
        let Some(shader) = input.fed_by("UsdUVTexture")? else {
            if let (Some((other, _)), None) = (&input.feeder, input.fed_by("UsdPrimvarReader")?) {
                self.ignored.insert(format!("the shader `{}`", other.text("info:id")?));
            }
            return Ok(None);
        };
        let (file, name) = Input::of(shader, "file")?.holder;
        let Some((name, read)) = read_file(file.value(&name, 0.0)?, file.loader) else { return Ok(None) };
        let Some(mut texture) = self.images.texture(&name, self.ignored, read)? else { return Ok(None) };
        for (wrap, name) in texture.wrap.iter_mut().zip(["wrapS", "wrapT"]) {
            *wrap = match Input::of(shader, name)?.text()?.as_str() {
                "clamp" | "black" => Wrap::Clamp,
                "mirror" => Wrap::Mirror,
                _ => Wrap::Repeat,
            };
        }
        let mut coordinates = Input::of(shader, "st")?;
        if let Some(mover) = coordinates.fed_by("UsdTransform2d")?.cloned() {
            let of = |name| Input::of(&mover, name);
            let (scale, degrees, shift) = (
                of("scale")?.value(Vec2::ONE)?,
                of("rotation")?.number(0.0)?,
                of("translation")?.value(Vec2::ZERO)?,
            );
            texture.transform =
                from_bottom(Affine2::from_scale_angle_translation(scale, degrees.to_radians(), shift));
            coordinates = of("in")?;
        }
        if let Some(reader) = coordinates.fed_by("UsdPrimvarReader")? {
            let name = Input::of(reader, "varname")?.text()?;
            if *self.uvs.get_or_insert_with(|| name.clone()) != name {
                self.ignored.insert("a second set of UVs".into());
            }
        }
        Ok(Some((
            texture,
            [Input::of(shader, "scale")?.value(Vec4::ONE)?, Input::of(shader, "bias")?.value(Vec4::ZERO)?],
        )))
    }

    fn tap(&mut self, input: &Input) -> Result<Option<Tap>, String> {
        let outputs = ["outputs:r", "outputs:g", "outputs:b", "outputs:a"];
        let place = input
            .feeder
            .as_ref()
            .and_then(|feeder| outputs.iter().position(|own| *own == feeder.1))
            .unwrap_or(0);
        Ok(self.texture(input)?.map(|(texture, [scale, bias])| Tap {
            texture,
            channel: Channel::Number(place),
            scale: scale[place],
            bias: bias[place],
        }))
    }

    /// A factor, and the texture that it multiplies.
    fn color(&mut self, input: &Input, absent: f32) -> Result<(Vec3, Option<Texture>), String> {
        Ok(match self.texture(input)? {
            Some((texture, [scale, _])) => (scale.truncate(), Some(texture)),
            None => (input.value(Vec3::splat(absent))?, None),
        })
    }

    fn look(mut self, name: &str, shader: &Prim) -> Result<Look, String> {
        let of = |name| Input::of(shader, name);
        let (diffuse, [roughness, metallic, opacity]) =
            (of("diffuseColor")?, [of("roughness")?, of("metallic")?, of("opacity")?]);
        let colors = diffuse
            .fed_by("UsdPrimvarReader")?
            .map(|reader| Input::of(reader, "varname")?.text())
            .transpose()?;
        let ((base, color), (glow, emission)) =
            (self.color(&diffuse, 0.18)?, self.color(&of("emissiveColor")?, 0.0)?);
        let base = if colors.is_some() { Vec3::ONE } else { base.max(Vec3::ZERO) };
        let mut material = Material::dielectric(name, base, roughness.number(0.5)?.clamp(0.0, 1.0));
        material.emission = glow.max(Vec3::ZERO);
        material.metallic = metallic.number(0.0)?.clamp(0.0, 1.0);
        material.base_color.w = opacity.number(1.0)?.clamp(0.0, 1.0);
        material.ior = of("ior")?.number(1.5)?.max(1.0);
        material.clearcoat = of("clearcoat")?.number(0.0)?.clamp(0.0, 1.0);
        material.clearcoat_roughness = of("clearcoatRoughness")?.number(0.01)?.clamp(0.0, 1.0);
        let mut metal = self.tap(&metallic)?;
        if of("useSpecularWorkflow")?.number(0.0)? != 0.0 {
            let facing = ((material.ior - 1.0) / (material.ior + 1.0)).powi(2).max(1e-4);
            material.specular_color = of("specularColor")?.value(Vec3::ZERO)?.max(Vec3::ZERO) / facing;
            (material.metallic, metal) = (0.0, None);
        }
        let cutoff = of("opacityThreshold")?.number(0.0)?;
        material.alpha = if cutoff > 0.0 { Alpha::Mask { cutoff } } else { Alpha::Opaque };
        let normal = self.texture(&of("normal")?)?.map(|(texture, [scale, _])| Texture {
            // Exporters that leave out the scale still mean an ordinary map.
            strength: if scale == Vec4::ONE { 1.0 } else { scale.x / 2.0 },
            ..texture
        });
        if of("displacement")?.feeder.is_some() {
            self.ignored.insert("displacement".into());
        }
        let maps = Maps {
            color,
            emission,
            normal,
            opacity: self.tap(&opacity)?,
            roughness: self.tap(&roughness)?,
            metallic: metal,
        };
        self.images.dress(&mut material, maps, self.ignored)?;
        Ok(Look { material, uvs: self.uvs, colors })
    }
}

impl Looks {
    fn read(&mut self, material: &Prim, ignored: &mut Ignored) -> Result<Option<Look>, String> {
        for output in ["outputs:surface", "outputs:mtlx:surface"] {
            if let Some(shader) = Input::follow(material, output)?.fed_by("UsdPreviewSurface")? {
                let network = Network { images: &mut self.images, ignored, uvs: None };
                return network.look(material.path().name().unwrap_or_default(), shader).map(Some);
            }
        }
        ignored.insert("materials that have no UsdPreviewSurface".into());
        Ok(None)
    }

    /// `None` for a material that is missing, or of another kind.
    pub fn of(&mut self, material: &Prim, ignored: &mut Ignored) -> Result<Option<Look>, String> {
        if !self.known.contains_key(material.path()) {
            let look = self
                .read(material, ignored)
                .map_err(|cause| format!("material {}: {cause}", material.path()))?;
            self.known.insert(material.path().clone(), look);
        }
        Ok(self.known[material.path()].clone())
    }
}

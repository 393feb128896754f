//! A PolyMesh or a SubD, with a plain material for each of its face sets.

use super::archive::{Archive, Object, Property, Track, tag};
use crate::asset::{Asset, Material};
use crate::import::Ignored;
use crate::import::stage::{self, Member};
use crate::import::surface::{Scope, Surface, picked};
use glam::{Vec3, Vec4};

fn grouped<const N: usize, T: From<[f32; N]>>(numbers: &[f64]) -> Vec<T> {
    numbers.as_chunks().0.iter().map(|own: &[f64; N]| own.map(|number| number as f32).into()).collect()
}

/// Values over a mesh, which may be stored with indices.
struct Parameter<'a> {
    values: Track<'a>,
    indices: Track<'a>,
    scope: &'a str,
}

impl<'a> Parameter<'a> {
    fn read(archive: &Archive<'a>, properties: &[Property<'a>], name: &str) -> Result<Self, String> {
        let (inside, own) =
            (archive.inside(properties, name)?, properties.iter().find(|own| own.name == name));
        let values = if inside.is_empty() {
            archive.track(properties, name)?
        } else {
            archive.track(&inside, ".vals")?
        };
        Ok(Self {
            values,
            indices: archive.track(&inside, ".indices")?,
            scope: own.map_or("", |own| tag(own.metadata, "geoScope")),
        })
    }

    /// Empty if it does not fit the mesh.
    fn on_corners<const N: usize, T: Copy + From<[f32; N]>>(&self, surface: &Surface, time: f64) -> Vec<T> {
        let indices = self.indices.indices(time);
        let values = if indices.is_empty() {
            Ok(grouped(&self.values.blended(time)))
        } else {
            picked(&grouped(&self.values.held(time)), &indices)
        };
        let values: Vec<T> = values.unwrap_or_default();
        let scope = match self.scope {
            "con" => Scope::Whole,
            "uni" => Scope::Face,
            // Exporters label these two loosely.
            "vtx" | "var" if values.len() == surface.points.len() => Scope::Point,
            _ if values.len() == surface.corners.len() => Scope::Corner,
            _ => Scope::Point,
        };
        surface.on_corners(&values, scope).unwrap_or_default()
    }
}

pub fn read<'a>(
    archive: &Archive<'a>,
    object: Object<'a>,
    path: &str,
    ignored: &mut Ignored,
) -> Result<Vec<Member>, String> {
    let schema = archive.inside(&archive.properties(object)?, ".geom")?;
    let track = |name| archive.track(&schema, name);
    let (points, sizes, corners) = (track("P")?, track(".faceCounts")?, track(".faceIndices")?);
    let (normals, uvs) = (Parameter::read(archive, &schema, "N")?, Parameter::read(archive, &schema, "uv")?);
    let others = archive.inside(&schema, ".arbGeomParams")?;
    let painted = others.iter().find(|own| matches!(tag(own.metadata, "interpretation"), "rgb" | "rgba"));
    let colors = painted.map(|own| Parameter::read(archive, &others, own.name)).transpose()?;
    let has_alpha = painted.is_some_and(|own| tag(own.metadata, "interpretation") == "rgba");

    let plain = Material::plain(colors.is_some());
    let (mut look, mut sets) = (Asset { materials: vec![plain.clone()], ..Asset::default() }, Vec::new());
    for set in
        archive.children(object)?.into_iter().filter(|own| tag(own.metadata, "schema").contains("FaceSet"))
    {
        sets.push(archive.track(&archive.inside(&archive.properties(set)?, ".faceset")?, ".faces")?);
        look.materials.push(Material { name: set.name.into(), ..plain.clone() });
    }
    let surface = |time: f64| {
        // Points are blended only while they belong to the same faces.
        let steady = !sizes.samples.varies() && !corners.samples.varies();
        let points = grouped(&if steady { points.blended(time) } else { points.held(time) });
        let mut surface = Surface {
            points,
            sizes: sizes.indices(time),
            corners: corners.indices(time),
            clockwise: true,
            ..Surface::default()
        };
        surface.check()?;
        surface.materials = vec![0; surface.sizes.len()];
        for (face, material) in sets
            .iter()
            .zip(1..)
            .flat_map(|(set, material)| set.indices(time).into_iter().map(move |face| (face, material)))
        {
            surface.materials.get_mut(face as usize).into_iter().for_each(|own| *own = material);
        }
        (surface.normals, surface.uvs) = (normals.on_corners(&surface, time), uvs.on_corners(&surface, time));
        surface.colors = match &colors {
            Some(colors) if has_alpha => {
                colors.on_corners::<4, Vec4>(&surface, time).iter().map(|own| own.with_w(1.0)).collect()
            }
            Some(colors) => {
                colors.on_corners::<3, Vec3>(&surface, time).iter().map(|own| own.extend(1.0)).collect()
            }
            None => vec![],
        };
        if surface.normals.is_empty() {
            surface.smooth(|_| 1);
        }
        Ok(surface)
    };
    stage::members(path, &look, (archive.timeline, points.samples.varies()), &surface, ignored)
}

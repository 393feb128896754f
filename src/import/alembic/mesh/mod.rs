//! AbcGeom's PolyMesh and SubD schemas. A mesh gets a plain material for each of its face sets.

pub mod subd;

use super::archive::{Archive, Object};
use super::geom_param::GeomParam;
use super::points::PointSamples;
use super::property::{CompoundProperty, SimpleProperty};
use crate::asset::{Asset, Material};
use crate::import::Ignored;
use crate::import::stage::{Caches, Drawable, MeshSampler};
use crate::import::surface::{PrimvarInterpolation, Surface};
use glam::{Vec3, Vec4};
use subd::SubD;

/// Reads a mesh over the frames of the archive's excerpt, in its own space. `properties` are the object's.
pub fn read<'a>(
    archive: &'a Archive<'a>,
    object: Object<'a>,
    properties: &CompoundProperty<'a>,
    path: &str,
    caches: &mut Caches,
    ignored: &mut Ignored,
) -> Result<Vec<Drawable>, String> {
    let schema = properties.compound(".geom")?;
    let mesh = PolyMesh::read(archive, object, &schema)?;
    if mesh.subd.as_ref().is_some_and(SubD::is_time_varying) && !mesh.topology_varies() {
        ignored.leave_out("the animation of creases and holes");
    }
    if mesh.has_animated_looks() {
        ignored.leave_out("the animation of UVs, colours and face sets");
    }
    let sampler = MeshSampler {
        path,
        materials: &Asset { materials: mesh.materials(), ..Asset::default() },
        timeline: archive.timeline,
        is_time_varying: mesh.points.positions.is_time_varying(),
        surface_at: &|time| mesh.surface_at(time),
        motion: &mesh.points,
    };
    sampler.drawables(caches, ignored)
}

/// The properties of a PolyMesh, or of a SubD's control mesh.
struct PolyMesh<'a> {
    points: PointSamples<'a>,
    face_counts: SimpleProperty<'a>,
    face_indices: SimpleProperty<'a>,
    normals: GeomParam<'a>,
    uvs: GeomParam<'a>,
    colors: Option<(GeomParam<'a>, bool)>,
    face_sets: Vec<FaceSet<'a>>,
    subd: Option<SubD<'a>>,
}

impl<'a> PolyMesh<'a> {
    fn read(
        archive: &'a Archive<'a>,
        object: Object<'a>,
        schema: &CompoundProperty<'a>,
    ) -> Result<Self, String> {
        Ok(Self {
            points: PointSamples::read(schema)?,
            face_counts: schema.excerpted(".faceCounts")?,
            face_indices: schema.excerpted(".faceIndices")?,
            normals: GeomParam::read(schema, "N")?,
            uvs: GeomParam::read(schema, "uv")?,
            colors: GeomParam::colors(schema)?,
            face_sets: FaceSet::read_all(archive, object)?,
            subd: (object.schema_name() == "SubD").then(|| SubD::read(schema)).transpose()?,
        })
    }

    /// Whether its UVs, colours or face sets change while its faces do not. They are read anew only with those.
    fn has_animated_looks(&self) -> bool {
        let mut parameters = self.colors.iter().map(|(colors, _)| colors).chain([&self.uvs]);
        let face_sets_vary = self.face_sets.iter().any(|face_set| face_set.faces.is_time_varying());
        !self.topology_varies() && (face_sets_vary || parameters.any(GeomParam::is_time_varying))
    }

    fn topology_varies(&self) -> bool {
        self.face_counts.is_time_varying() || self.face_indices.is_time_varying()
    }

    /// The material of the faces that are in no face set, and then one for each face set.
    fn materials(&self) -> Vec<Material> {
        let plain = Material::plain(self.colors.is_some());
        let mut materials = vec![plain.clone()];
        for face_set in &self.face_sets {
            materials.push(Material { name: face_set.name.into(), ..plain.clone() });
        }
        materials
    }

    fn polygons_at(&self, time: f64) -> Result<Surface, String> {
        let surface = Surface {
            points: self.points.at(time, self.topology_varies()),
            sizes: self.face_counts.held_indices(time),
            corners: self.face_indices.held_indices(time),
            clockwise: true,
            ..Surface::default()
        };
        surface.check()?;
        Ok(surface)
    }

    fn surface_at(&self, time: f64) -> Result<Surface, String> {
        let mut surface = self.polygons_at(time)?;
        surface.materials = self.face_materials(surface.sizes.len(), time);
        self.subd.iter().for_each(|subd| subd.add_to(&mut surface, time));
        surface.normals = self.normals.on_corners(&surface, time);
        surface.uvs = self.uvs.on_corners(&surface, time);
        if surface.normals.is_empty() && self.normals.has_values(time) {
            surface.left_out.push("normals that do not match their mesh");
        }
        if surface.uvs.is_empty() && self.uvs.has_values(time) {
            surface.left_out.push("UVs that do not match their mesh");
        }
        if let Some((colors, has_alpha)) = &self.colors {
            add_colors(colors, *has_alpha, &mut surface, time);
        }
        if surface.normals.is_empty() {
            // All faces are in one smoothing group.
            surface.smooth(|_| 1);
        }
        Ok(surface)
    }

    /// Each face's index into `materials`. A face set may list faces that the mesh lacks, which are skipped.
    fn face_materials(&self, face_count: usize, time: f64) -> Vec<u32> {
        let mut materials = vec![0; face_count];
        for (face_set, material) in self.face_sets.iter().zip(1..) {
            for face in face_set.faces.held_indices(time) {
                if let Some(face_material) = materials.get_mut(face as usize) {
                    *face_material = material;
                }
            }
        }
        materials
    }
}

/// A named subset of a mesh's faces, which is stored as a child of the mesh.
struct FaceSet<'a> {
    name: &'a str,
    faces: SimpleProperty<'a>,
}

impl<'a> FaceSet<'a> {
    fn read_all(archive: &'a Archive<'a>, mesh: Object<'a>) -> Result<Vec<Self>, String> {
        let mut face_sets = Vec::new();
        for child in archive.children(mesh)? {
            if child.metadata.get("schema").contains("FaceSet") {
                let schema = CompoundProperty::of_object(archive, child)?.compound(".faceset")?;
                face_sets.push(Self { name: child.name, faces: schema.excerpted(".faces")? });
            }
        }
        Ok(face_sets)
    }
}

impl GeomParam<'_> {
    /// A value for each corner, or none at all if the parameter does not match the mesh.
    fn on_corners<const N: usize, T: Copy + From<[f32; N]>>(&self, surface: &Surface, time: f64) -> Vec<T> {
        let values: Vec<T> = self.values_at(time);
        let scope = match self.geo_scope {
            "con" => PrimvarInterpolation::Whole,
            "uni" => PrimvarInterpolation::Face,
            // Exporters label values on points and on corners loosely, so the count has a say.
            "vtx" | "var" if values.len() == surface.points.len() => PrimvarInterpolation::Point,
            _ if values.len() == surface.corners.len() => PrimvarInterpolation::Corner,
            _ => PrimvarInterpolation::Point,
        };
        surface.on_corners(&values, scope).unwrap_or_default()
    }
}

/// Gives each corner an opaque colour.
fn add_colors(parameter: &GeomParam, has_alpha: bool, surface: &mut Surface, time: f64) {
    let colors: Vec<Vec4> = if has_alpha {
        parameter.on_corners(surface, time)
    } else {
        let colors: Vec<Vec3> = parameter.on_corners(surface, time);
        colors.iter().map(|color| color.extend(1.0)).collect()
    };
    if colors.is_empty() && parameter.has_values(time) {
        surface.left_out.push("colours that do not match their mesh");
    }
    if colors.iter().any(|color| color.w < 1.0) {
        surface.left_out.push("the alpha of its colours");
    }
    surface.colors = colors.iter().map(|color| color.with_w(1.0)).collect();
}

//! AbcGeom's PolyMesh and SubD schemas. A mesh gets a plain material for each of its face sets.

pub mod subd;

use super::archive::{Archive, Object};
use super::property::{CompoundProperty, SimpleProperty};
use crate::asset::{Asset, Material};
use crate::import::Ignored;
use crate::import::stage::{
    Caches, Drawable, MeshSampler, PointMotion, PointRates, aligned_sample, indices_around,
};
use crate::import::surface::{PrimvarInterpolation, Surface, gather};
use glam::{Vec3, Vec4};
use subd::SubD;

pub const HOLES: &str = "the holes among a SubD's faces";

/// Whether a SubD marks any of its faces as holes, which are drawn all the same. `schema` is its `.geom` property.
pub fn has_holes(schema: &CompoundProperty) -> Result<bool, String> {
    Ok(schema.simple(".holes")?.samples.values.iter().any(|bytes| !bytes.is_empty()))
}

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
        is_time_varying: mesh.positions.is_time_varying(),
        surface_at: &|time| mesh.surface_at(time),
        motion: &mesh,
    };
    sampler.drawables(caches, ignored)
}

/// The properties of a PolyMesh, or of a SubD's control mesh.
struct PolyMesh<'a> {
    positions: SimpleProperty<'a>,
    position_times: Vec<f64>,
    velocities: SimpleProperty<'a>,
    velocity_times: Vec<f64>,
    face_counts: SimpleProperty<'a>,
    face_indices: SimpleProperty<'a>,
    normals: GeomParam<'a>,
    uvs: GeomParam<'a>,
    colors: Option<Colors<'a>>,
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
            positions: schema.excerpted("P")?,
            position_times: schema.sample_times("P"),
            velocities: schema.excerpted(".velocities")?,
            velocity_times: schema.sample_times(".velocities"),
            face_counts: schema.excerpted(".faceCounts")?,
            face_indices: schema.excerpted(".faceIndices")?,
            normals: GeomParam::read(schema, "N")?,
            uvs: GeomParam::read(schema, "uv")?,
            colors: Colors::find(&schema.compound(".arbGeomParams")?)?,
            face_sets: FaceSet::read_all(archive, object)?,
            subd: (object.schema_name() == "SubD").then(|| SubD::read(schema)).transpose()?,
        })
    }

    /// Whether its UVs, colours or face sets change while its faces do not. They are read anew only with those.
    fn has_animated_looks(&self) -> bool {
        let colors = self.colors.iter().map(Colors::parameter);
        let parameters =
            colors.chain([&self.uvs]).flat_map(|parameter| [&parameter.values, &parameter.indices]);
        let mut properties = parameters.chain(self.face_sets.iter().map(|face_set| &face_set.faces));
        !self.topology_varies() && properties.any(SimpleProperty::is_time_varying)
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
        // Positions are interpolated only if they always belong to the same faces.
        let points = if self.topology_varies() {
            vectors(&self.positions.held(time))
        } else {
            vectors(&self.positions.interpolated(time))
        };
        let surface = Surface {
            points,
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
        if let Some(colors) = &self.colors {
            colors.add_to(&mut surface, time);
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

impl PointMotion for PolyMesh<'_> {
    fn point_times(&self, range: [f64; 2]) -> Result<Vec<f64>, String> {
        Ok(self.position_times[indices_around(&self.position_times, range)].to_vec())
    }

    /// Some exporters write an empty array for a mesh that has none.
    fn has_velocities(&self) -> Result<bool, String> {
        Ok(self.velocities.is_time_varying() || !self.velocities.samples.values[0].is_empty())
    }

    fn rates_at(&self, time: f64) -> Result<Option<PointRates>, String> {
        let Some(start) = aligned_sample(&self.position_times, &self.velocity_times, time) else {
            return Ok(None);
        };
        // Every sample of an archive has a time, so a mesh would drift for ever before its first and after its last.
        let is_outside = time < start || self.position_times.last() == Some(&start);
        let start = if is_outside { time } else { start };
        let velocities: Vec<Vec3> = vectors(&self.velocities.held(time));
        let is_one_for_each_point = 3 * velocities.len() == self.positions.held(time).len();
        Ok(is_one_for_each_point.then_some(PointRates { start, velocities, accelerations: Vec::new() }))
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

/// A geometry parameter: values over a mesh, which may be stored with indices.
struct GeomParam<'a> {
    values: SimpleProperty<'a>,
    indices: SimpleProperty<'a>,
    /// Alembic's abbreviation for what each value belongs to.
    geo_scope: &'a str,
}

impl<'a> GeomParam<'a> {
    /// An indexed parameter is a compound of `.vals` and `.indices`, and any other is a plain array.
    fn read(parent: &CompoundProperty<'a>, name: &str) -> Result<Self, String> {
        let indexed = parent.compound(name)?;
        let values =
            if indexed.headers.is_empty() { parent.excerpted(name)? } else { indexed.excerpted(".vals")? };
        let indices = indexed.excerpted(".indices")?;
        let header = parent.headers.iter().find(|header| header.name == name);
        let geo_scope = header.map_or("", |header| header.metadata.get("geoScope"));
        Ok(Self { values, indices, geo_scope })
    }

    fn has_values(&self, time: f64) -> bool {
        !self.values.samples.held(time).is_empty()
    }

    /// A value for each corner, or none at all if the parameter does not match the mesh.
    fn on_corners<const N: usize, T: Copy + From<[f32; N]>>(&self, surface: &Surface, time: f64) -> Vec<T> {
        let indices = self.indices.held_indices(time);
        let values: Vec<T> = if indices.is_empty() {
            vectors(&self.values.interpolated(time))
        } else {
            gather(&vectors(&self.values.held(time)), &indices).unwrap_or_default()
        };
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

/// The geometry parameter that colours a mesh.
enum Colors<'a> {
    Rgb(GeomParam<'a>),
    Rgba(GeomParam<'a>),
}

impl<'a> Colors<'a> {
    /// The first of a mesh's arbitrary geometry parameters that holds colours.
    fn find(parameters: &CompoundProperty<'a>) -> Result<Option<Self>, String> {
        for header in &parameters.headers {
            match header.metadata.get("interpretation") {
                "rgb" => return Ok(Some(Self::Rgb(GeomParam::read(parameters, header.name)?))),
                "rgba" => return Ok(Some(Self::Rgba(GeomParam::read(parameters, header.name)?))),
                _ => {}
            }
        }
        Ok(None)
    }

    fn parameter(&self) -> &GeomParam<'a> {
        let (Self::Rgb(parameter) | Self::Rgba(parameter)) = self;
        parameter
    }

    /// Gives each corner an opaque colour.
    fn add_to(&self, surface: &mut Surface, time: f64) {
        let colors: Vec<Vec4> = match self {
            Self::Rgb(parameter) => {
                let colors: Vec<Vec3> = parameter.on_corners(surface, time);
                colors.iter().map(|color| color.extend(1.0)).collect()
            }
            Self::Rgba(parameter) => parameter.on_corners(surface, time),
        };
        if colors.is_empty() && self.parameter().has_values(time) {
            surface.left_out.push("colours that do not match their mesh");
        }
        if colors.iter().any(|color| color.w < 1.0) {
            surface.left_out.push("the alpha of its colours");
        }
        surface.colors = colors.iter().map(|color| color.with_w(1.0)).collect();
    }
}

/// Groups numbers into vectors of `N` components.
fn vectors<const N: usize, T: From<[f32; N]>>(numbers: &[f64]) -> Vec<T> {
    let (groups, _) = numbers.as_chunks::<N>();
    groups.iter().map(|group| group.map(|number| number as f32).into()).collect()
}

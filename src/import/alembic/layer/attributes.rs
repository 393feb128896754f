//! Gives a prim the attributes that stand for an object's properties. Arrays are decoded only when they are asked for.

use super::identifier;
use crate::asset::AnimatedTransform;
use crate::file_bytes::FileBytes;
use crate::import::alembic::camera::Core;
use crate::import::alembic::curves::{Kind, has_ribbons};
use crate::import::alembic::mesh::subd;
use crate::import::alembic::property::{CompoundProperty, SimpleProperty};
use crate::import::alembic::xform;
use crate::import::curves::{Form, Wrap};
use crate::import::stage::{Optics, Timeline};
use crate::import::usd_core::sdf::{Array, Components, Lazy, PrimSpec, PropertySpec, Samples, Value};
use crate::layout::{SEGMENT_BEZIER, SEGMENT_CATMULL_ROM, SEGMENT_LINEAR};
use glam::{DAffine2, DMat4};
use std::rc::Rc;

/// Time codes are rounded to this many parts, so that a sample at 1/24 s lies on code 1 exactly.
const PARTS_OF_A_CODE: f64 = 1e6;

pub struct Attributes<'a> {
    pub prim: &'a mut PrimSpec,
    pub file: &'a Rc<FileBytes>,
    pub timeline: Timeline,
}

impl Attributes<'_> {
    pub fn add_all(&mut self, schema: &str, properties: &CompoundProperty) -> Result<(), String> {
        self.add_visibility(&properties.simple("visible")?);
        let geometry = properties.compound(if schema == "Xform" { ".xform" } else { ".geom" })?;
        match schema {
            "Xform" => self.add_transform(&geometry)?,
            "PolyMesh" | "SubD" => self.add_mesh(&geometry, schema == "SubD")?,
            "Curve" | "Points" => {
                if let Some(kind) = Kind::read(schema, &geometry)? {
                    self.add_curves(kind, &geometry)?;
                }
            }
            "Camera" => self.add_camera(&geometry.simple(".core")?)?,
            "FaceSet" => {
                self.add_stored("indices", &properties.compound(".faceset")?.simple(".faces")?);
                self.add_tokens("elementType", &["face"]);
                self.add_tokens("familyName", &["materialBind"]);
            }
            _ => {}
        }
        let parameters = geometry.compound(".arbGeomParams")?;
        for header in &parameters.headers {
            self.add_parameter(&format!("primvars:{}", identifier(header.name)), &parameters, header.name)?;
        }
        Ok(())
    }

    /// A transform and its shape may be one prim. What the shape has counts only if it ever hides.
    fn add_visibility(&mut self, visible: &SimpleProperty) {
        if visible.all_samples().any(|sample| sample == [0.0]) {
            let token = |sample| Value::from_text(if sample == [0.0] { "invisible" } else { "inherited" });
            self.add_samples(
                "visibility",
                &visible.samples.times,
                visible.all_samples().map(token).collect(),
            );
        }
    }

    fn add_transform(&mut self, schema: &CompoundProperty) -> Result<(), String> {
        let transform = xform::transform(schema, &AnimatedTransform::IDENTITY)?;
        let times = schema.simple(".vals")?.samples.times;
        let matrix_at =
            |&time: &f64| reals(&DMat4::from(transform.at(time).unwrap_or_default()).to_cols_array());
        self.add_samples("xformOp:transform", &times, times.iter().map(matrix_at).collect());
        let inherits = schema.simple(".inherits")?.held(0.0) != [0.0];
        let order = ["!resetXformStack!", "xformOp:transform"];
        self.add_tokens("xformOpOrder", &order[usize::from(inherits)..]);
        Ok(())
    }

    fn add_mesh(&mut self, schema: &CompoundProperty, is_subdivided: bool) -> Result<(), String> {
        let names = [
            ("points", "P"),
            ("velocities", ".velocities"),
            ("faceVertexCounts", ".faceCounts"),
            ("faceVertexIndices", ".faceIndices"),
        ];
        for (attribute, property) in names {
            self.add_stored(attribute, &schema.simple(property)?);
        }
        self.add_parameter("normals", schema, "N")?;
        self.add_parameter("primvars:st", schema, "uv")?;
        self.add_tokens("orientation", &["leftHanded"]);
        if !is_subdivided {
            self.add_tokens("subdivisionScheme", &["none"]);
            return Ok(());
        }
        for (attribute, token) in subd::rules(schema)?.1 {
            self.add_tokens(attribute, &[token]);
        }
        for (attribute, property) in subd::LISTS {
            self.add_stored(attribute, &schema.simple(property)?);
        }
        Ok(())
    }

    fn add_curves(&mut self, kind: Kind, schema: &CompoundProperty) -> Result<(), String> {
        let names = [
            ("points", "P"),
            ("velocities", ".velocities"),
            ("curveVertexCounts", "nVertices"),
            ("order", ".orders"),
            ("knots", ".knots"),
            ("pointWeights", "w"),
        ];
        for (attribute, property) in names {
            self.add_stored(attribute, &schema.simple(property)?);
        }
        self.add_parameter("widths", schema, kind.widths_name())?;
        self.add_parameter("primvars:st", schema, "uv")?;
        if has_ribbons(schema)? {
            self.add_parameter("normals", schema, "N")?;
        }

        match kind {
            Kind::Points => {}
            Kind::Nurbs { is_periodic } => {
                self.prim.fields.set("typeName", Value::from_text("NurbsCurves"));
                self.add_tokens("wrap", &[if is_periodic { "periodic" } else { "nonperiodic" }]);
            }
            Kind::Basis(Form { basis, wrap }) => {
                let basis_name = match basis {
                    SEGMENT_BEZIER => "bezier",
                    SEGMENT_CATMULL_ROM => "catmullRom",
                    _ => "bspline",
                };
                self.add_tokens("type", &[if basis == SEGMENT_LINEAR { "linear" } else { "cubic" }]);
                self.add_tokens("basis", &[basis_name]);
                self.add_tokens("wrap", &[if wrap == Wrap::Periodic { "periodic" } else { "pinned" }]);
            }
        }
        Ok(())
    }

    fn add_camera(&mut self, core: &SimpleProperty) -> Result<(), String> {
        let optics = core.all_samples().map(|sample| Ok(Core::decode(&sample)?.optics(DAffine2::IDENTITY)));
        let optics: Vec<_> = optics.collect::<Result<_, String>>()?;
        let mut add = |name, numbers: &dyn Fn(&Optics) -> Value| {
            self.add_samples(name, &core.samples.times, optics.iter().map(numbers).collect());
        };
        add("focalLength", &|optics| reals(&[optics.focal_length]));
        add("horizontalAperture", &|optics| reals(&[optics.film.x]));
        add("verticalAperture", &|optics| reals(&[optics.film.y]));
        add("horizontalApertureOffset", &|optics| reals(&[optics.film_offset.x]));
        add("verticalApertureOffset", &|optics| reals(&[optics.film_offset.y]));
        add("clippingRange", &|optics| reals(&optics.clipping_range));
        Ok(())
    }

    /// A geometry parameter is a plain array, or a compound of `.vals` and `.indices`.
    fn add_parameter(
        &mut self,
        attribute: &str,
        parent: &CompoundProperty,
        name: &str,
    ) -> Result<(), String> {
        let Some(header) = parent.headers.iter().find(|header| header.name == name) else { return Ok(()) };
        let indexed = parent.compound(name)?;
        let values =
            if indexed.headers.is_empty() { parent.simple(name)? } else { indexed.simple(".vals")? };
        let Some(mut spec) = self.stored(&values) else { return Ok(()) };

        let interpolation = match header.metadata.get("geoScope") {
            "uni" => "uniform",
            "vtx" => "vertex",
            "var" => "varying",
            "fvr" => "faceVarying",
            _ => "constant",
        };
        let type_name = match values.extent {
            2 => "texCoord2f[]",
            3 => "float3[]",
            4 => "float4[]",
            _ => "float[]",
        };
        spec.fields.set("interpolation", Value::from_text(interpolation));
        spec.fields.set("typeName", Value::from_text(type_name));
        self.add(attribute, spec);
        self.add_stored(&format!("{attribute}:indices"), &indexed.simple(".indices")?);
        Ok(())
    }

    fn add(&mut self, name: &str, spec: PropertySpec) {
        self.prim.properties.insert(name.into(), spec.into());
    }

    fn add_tokens(&mut self, name: &str, tokens: &[&str]) {
        let value = Value::from_texts(tokens.iter().map(|&token| token.into()).collect());
        self.add(name, PropertySpec { default: Some(Lazy::Ready(value)), ..PropertySpec::default() });
    }

    fn add_samples(&mut self, name: &str, times: &[f64], values: Vec<Value>) {
        self.add(name, self.sampled(times, move |index| values[index].clone()));
    }

    fn add_stored(&mut self, name: &str, property: &SimpleProperty) {
        if let Some(spec) = self.stored(property) {
            self.add(name, spec);
        }
    }

    /// An attribute whose samples stay in the file. `None` if the property is absent.
    fn stored(&self, property: &SimpleProperty) -> Option<PropertySpec> {
        let samples = &property.samples;
        if samples.values.iter().all(|bytes| bytes.is_empty()) {
            return None;
        }
        let file = self.file.clone();
        let start_of =
            |bytes: &[u8]| if bytes.is_empty() { 0 } else { bytes.as_ptr().addr() - file.as_ptr().addr() };
        let ranges =
            Vec::from_iter(samples.values.iter().map(|bytes| start_of(bytes)..start_of(bytes) + bytes.len()));
        let decode = property.decoder();
        let is_real = property.is_real();
        let width = property.extent.max(1);
        Some(self.sampled(&samples.times, move |index| {
            let numbers = decode(&file[ranges[index].clone()]);
            let integers = |numbers: Vec<f64>| numbers.into_iter().map(|number| number as i64).collect();
            let components =
                if is_real { Components::Doubles(numbers) } else { Components::Integers(integers(numbers)) };
            Value::Array(Array::new(components, width))
        }))
    }

    fn sampled(&self, times: &[f64], value: impl Fn(usize) -> Value + 'static) -> PropertySpec {
        let code = |time: &f64| {
            ((time + self.timeline.start_in_file()) * self.timeline.fps * PARTS_OF_A_CODE).round()
                / PARTS_OF_A_CODE
        };
        let codes = Rc::new(times.iter().map(code).collect());
        let samples = Samples { codes, read: Box::new(move |index| Ok(value(index))), has_edits: false };
        PropertySpec { samples: Some(samples), ..PropertySpec::default() }
    }
}

/// One element of real numbers.
fn reals(numbers: &[f64]) -> Value {
    Value::Array(Array::new(Components::Doubles(numbers.to_vec()), numbers.len()))
}

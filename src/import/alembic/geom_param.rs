//! Geometry parameters, which are the attributes of meshes, curves and points.

use super::property::{CompoundProperty, SimpleProperty};
use crate::import::surface::gather;

/// A geometry parameter: values over a shape, which may be stored with indices.
pub struct GeomParam<'a> {
    values: SimpleProperty<'a>,
    indices: SimpleProperty<'a>,
    /// Alembic's abbreviation for what each value belongs to.
    pub geo_scope: &'a str,
}

impl<'a> GeomParam<'a> {
    /// An indexed parameter is a compound of `.vals` and `.indices`, and any other is a plain array.
    pub fn read(parent: &CompoundProperty<'a>, name: &str) -> Result<Self, String> {
        let indexed = parent.compound(name)?;
        let values =
            if indexed.headers.is_empty() { parent.excerpted(name)? } else { indexed.excerpted(".vals")? };
        let indices = indexed.excerpted(".indices")?;
        let header = parent.headers.iter().find(|header| header.name == name);
        let geo_scope = header.map_or("", |header| header.metadata.get("geoScope"));
        Ok(Self { values, indices, geo_scope })
    }

    /// The first of a shape's arbitrary parameters that holds colours, with whether they have an alpha.
    pub fn colors(schema: &CompoundProperty<'a>) -> Result<Option<(Self, bool)>, String> {
        let parameters = schema.compound(".arbGeomParams")?;
        for header in &parameters.headers {
            let interpretation = header.metadata.get("interpretation");
            if matches!(interpretation, "rgb" | "rgba") {
                return Ok(Some((Self::read(&parameters, header.name)?, interpretation == "rgba")));
            }
        }
        Ok(None)
    }

    pub fn has_values(&self, time: f64) -> bool {
        !self.values.samples.held(time).is_empty()
    }

    pub fn is_time_varying(&self) -> bool {
        self.values.is_time_varying() || self.indices.is_time_varying()
    }

    /// Its values with its indices applied. There are none if an index is out of range.
    pub fn values_at<const N: usize, T: Copy + From<[f32; N]>>(&self, time: f64) -> Vec<T> {
        let indices = self.indices.held_indices(time);
        if indices.is_empty() {
            vectors(&self.values.interpolated(time))
        } else {
            gather(&vectors(&self.values.held(time)), &indices).unwrap_or_default()
        }
    }
}

/// Groups numbers into vectors of `N` components.
pub fn vectors<const N: usize, T: From<[f32; N]>>(numbers: &[f64]) -> Vec<T> {
    let (groups, _) = numbers.as_chunks::<N>();
    groups.iter().map(|group| group.map(|number| number as f32).into()).collect()
}

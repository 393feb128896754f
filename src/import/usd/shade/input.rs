//! Follows a shader input's connections, through the interfaces of Materials and NodeGraphs, to what gives its value.

use super::primvar::{keys_over_frames, widen};
use crate::asset::Keys;
use crate::import::materialx::METERS_PER_UNIT;
use crate::import::usd::prim::Prim;
use crate::import::usd::referenced_file::ReferencedFile;
use crate::import::usd::value;
use glam::Vec4;

/// A chain of connections that is longer than this is taken for a cycle.
const MAX_CONNECTIONS: usize = 64;

/// An input or an output of a prim, by its attribute's full name.
#[derive(Clone)]
pub struct Port<'a> {
    pub prim: Prim<'a>,
    pub name: String,
}

impl Port<'_> {
    /// The port that this one's first connection leads to. Its name is empty if the connection names only a prim.
    fn connected_source(&self) -> Result<Option<Self>, String> {
        let connections = self.prim.connections(&self.name);
        Ok(connections.first().map(|path| {
            let name = path.split_property().map_or("", |(_, name)| name);
            Self { prim: self.prim.prim_at(path), name: name.into() }
        }))
    }

    fn is_shader_output(&self) -> Result<bool, String> {
        Ok(self.name.starts_with("outputs:") && self.prim.type_name() == "Shader")
    }
}

/// An input whose connections have been followed.
pub struct Input<'a> {
    /// The farthest attribute along the connections that has a value, or else the input itself.
    value_port: Port<'a>,
    /// The shader's output at which the connections end, if they do. It overrides the value.
    pub source: Option<Port<'a>>,
    /// Whether the connections end at a prim that is not there.
    pub is_dangling: bool,
}

impl<'a> Input<'a> {
    /// A shader's input, by its name without `inputs:`.
    pub fn of(shader: &Prim<'a>, name: &str) -> Result<Self, String> {
        Self::resolve(shader, &format!("inputs:{name}"))
    }

    /// Follows the connections of any attribute.
    pub fn resolve(prim: &Prim<'a>, attribute: &str) -> Result<Self, String> {
        let mut port = Port { prim: prim.clone(), name: attribute.into() };
        let mut value_port = port.clone();
        for _ in 0..MAX_CONNECTIONS {
            let Some(next) = port.connected_source()? else {
                return Ok(Self { value_port, source: None, is_dangling: !port.prim.exists() });
            };
            if next.is_shader_output()? {
                return Ok(Self { value_port, source: Some(next), is_dangling: false });
            }
            if !next.name.is_empty() && next.prim.has_value(&next.name)? {
                value_port = next.clone();
            }
            port = next;
        }
        Err(format!("the connections of `{attribute}` form a cycle"))
    }

    pub fn is_authored(&self) -> Result<bool, String> {
        Ok(self.source.is_some() || self.value_port.prim.has_value(&self.value_port.name)?)
    }

    pub fn is_time_varying(&self) -> Result<bool, String> {
        self.value_port.prim.any_time_varying(&[&self.value_port.name])
    }

    fn value_at(&self, time: f64) -> Result<Option<Vec4>, String> {
        let components = self.value_port.prim.array(&self.value_port.name, time, value::to_f64)?;
        Ok((!components.is_empty()).then(|| widen(&components)))
    }

    /// All of its numbers at the first frame.
    pub fn numbers(&self) -> Result<Vec<f64>, String> {
        self.value_port.prim.array(&self.value_port.name, 0.0, value::to_f64)
    }

    /// The metres in the unit of its value, if it names one.
    pub fn meters_per_unit(&self) -> Option<f64> {
        value::last_number(self.value_port.prim.property_metadata(&self.value_port.name, METERS_PER_UNIT))
    }

    /// Its number or its vector over the stage's frames, unless it has none.
    pub fn keys(&self) -> Result<Option<Keys>, String> {
        keys_over_frames(&self.value_port.prim, self.is_time_varying()?, |time| self.value_at(time))
    }

    /// Whether it has a number other than zero at the first frame.
    pub fn is_nonzero(&self) -> Result<bool, String> {
        Ok(self.value_at(0.0)?.is_some_and(|value| value.x != 0.0))
    }

    /// Its text at the first frame.
    pub fn token(&self) -> Result<String, String> {
        self.value_port.prim.token(&self.value_port.name)
    }

    /// The file that it names at each frame that has one, or just at the first, with that frame's time.
    pub fn files(&self) -> Result<Vec<(f64, ReferencedFile<'a>)>, String> {
        let Port { prim, name } = &self.value_port;
        let mut files = Vec::new();
        for time in prim.timeline().sample_times(self.is_time_varying()?) {
            files.extend(prim.file_at(name, time)?.map(|file| (time, file)));
        }
        Ok(files)
    }

    /// The `colorSpace` in its attribute's metadata, which is empty if there is none.
    pub fn color_space(&self) -> Result<String, String> {
        Ok(value::tokens(self.value_port.prim.property_metadata(&self.value_port.name, "colorSpace"))
            .concat())
    }

    /// The shader that it is connected to, if that one's `info:id` contains `id`. A part is enough, since MaterialX
    /// adds to ids.
    pub fn source_with_id(&self, id: &str) -> Result<Option<&Prim<'a>>, String> {
        let Some(Port { prim: shader, .. }) = &self.source else { return Ok(None) };
        Ok(shader.token("info:id")?.contains(id).then_some(shader))
    }
}

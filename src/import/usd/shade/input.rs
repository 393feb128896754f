//! Follows a shader input's connections, through the interfaces of Materials and NodeGraphs, to what gives its value.

use crate::import::usd::prim::Prim;
use crate::import::usd::resolver::ReferencedFile;
use crate::import::usd::value::to_vector;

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
        let connections = self.prim.connections(&self.name)?;
        Ok(connections.first().map(|path| {
            let name = path.split_property().map_or("", |(_, name)| name);
            Self { prim: self.prim.prim_at(path), name: name.into() }
        }))
    }

    fn is_shader_output(&self) -> Result<bool, String> {
        Ok(self.name.starts_with("outputs:") && self.prim.type_name()? == "Shader")
    }
}

/// An input whose connections have been followed. Its values are read at the first frame.
pub struct Input<'a> {
    /// The farthest attribute along the connections that has a value, or else the input itself.
    value_port: Port<'a>,
    /// The shader's output at which the connections end, if they do. It overrides the value.
    pub source: Option<Port<'a>>,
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
                return Ok(Self { value_port, source: None });
            };
            if next.is_shader_output()? {
                return Ok(Self { value_port, source: Some(next) });
            }
            if !next.name.is_empty() && next.prim.has_value(&next.name)? {
                value_port = next.clone();
            }
            port = next;
        }
        Err(format!("the connections of `{attribute}` form a cycle"))
    }

    pub fn vector<const N: usize, T: From<[f32; N]>>(&self, fallback: T) -> Result<T, String> {
        let Port { prim, name } = &self.value_port;
        Ok(prim.array(name, 0.0, to_vector)?.pop().unwrap_or(fallback))
    }

    pub fn number(&self, fallback: f32) -> Result<f32, String> {
        let [number] = self.vector([fallback])?;
        Ok(number)
    }

    pub fn token(&self) -> Result<String, String> {
        self.value_port.prim.token(&self.value_port.name)
    }

    pub fn file(&self) -> Result<Option<ReferencedFile<'a>>, String> {
        self.value_port.prim.file(&self.value_port.name)
    }

    /// The shader that it is connected to, if that one's `info:id` contains `id`. A part is enough, since ids carry
    /// types, as `UsdPrimvarReader_float2` does, and MaterialX adds prefixes.
    pub fn source_with_id(&self, id: &str) -> Result<Option<&Prim<'a>>, String> {
        let Some(Port { prim: shader, .. }) = &self.source else { return Ok(None) };
        Ok(shader.token("info:id")?.contains(id).then_some(shader))
    }

    /// The name of the primvar that it reads, if it is connected to a UsdPrimvarReader.
    pub fn primvar_name(&self) -> Result<Option<String>, String> {
        match self.source_with_id("UsdPrimvarReader")? {
            Some(reader) => Self::of(reader, "varname")?.token().map(Some),
            None => Ok(None),
        }
    }
}

//! The nodes of MaterialX's standard library, as patterns, and its surface shaders, as looks.
//!
//! Each means what MaterialX 1.39 defines, and has its defaults. A `.mtlx` file gets here as a layer of such shaders.

mod channels;
mod color;
mod geometry;
mod hair;
mod hex_tiles;
mod images;
mod math;
mod matrix;
mod matrix_nodes;
mod node_id;
mod noise;
mod open_pbr;
mod other_surfaces;
mod ramps;
mod shapes;
mod standard_surface;
mod surface;

pub use hair::{hair_bsdf, read_hair};
pub use surface::{is_surface, read_surface, surface_inputs};

use super::input::Input;
use super::network::NetworkReader;
use crate::asset::Pattern;
use crate::import::usd::prim::Prim;
use crate::import::usd::unread;
use node_id::NodeId;

/// A node's value, or `None` if it is of another kind than the reader's.
type Value = Result<Option<Pattern>, String>;

/// The readers of each kind of node. Only the first knows of types that a pattern cannot hold.
const READERS: [fn(&mut Node) -> Value; 13] = [
    matrix_nodes::read,
    math::arithmetic,
    math::vectors,
    math::conditions,
    channels::read,
    color::adjustments,
    color::compositing,
    geometry::read,
    hair::read,
    images::read,
    noise::read,
    ramps::read,
    shapes::read,
];

/// Inputs that change no picture.
const REMARKS: [&str; 2] = ["note", "fps"];

/// A shader that is being read.
struct Node<'n, 'r, 'p> {
    network: &'n mut NetworkReader<'r>,
    shader: &'n Prim<'p>,
    id: NodeId<'n>,
    /// The name of the output that is wanted, with no namespace.
    output: &'n str,
    /// The names of the inputs that have been read.
    read: Vec<String>,
}

impl<'n, 'r, 'p> Node<'n, 'r, 'p> {
    fn new(
        network: &'n mut NetworkReader<'r>,
        shader: &'n Prim<'p>,
        id: NodeId<'n>,
        output: &'n str,
    ) -> Self {
        Self { network, shader, id, output, read: Vec::new() }
    }

    fn input(&mut self, name: &str, default: impl Into<Pattern>) -> Result<Pattern, String> {
        self.read.push(name.into());
        self.network.input(self.shader, name, default.into())
    }

    /// Several inputs, each with the number that is its default.
    fn inputs<const N: usize>(&mut self, names: [(&str, f32); N]) -> Result<[Pattern; N], String> {
        let patterns: Vec<Pattern> =
            names.iter().map(|&(name, default)| self.input(name, default)).collect::<Result<_, _>>()?;
        Ok(std::array::from_fn(|index| patterns[index].clone()))
    }

    /// A number that may neither vary nor be animated.
    fn fixed(&mut self, name: &str, default: f32) -> Result<f32, String> {
        let value = self.input(name, default)?.constant();
        if value.is_none() {
            self.network.ignored.leave_out(format!("what varies `{name}` of a `{}` node", self.id.category));
        }
        Ok(value.map_or(default, |value| value.x))
    }

    fn token(&mut self, name: &str) -> Result<String, String> {
        self.read.push(name.into());
        self.network.token(self.shader, name)
    }

    /// An input whose value is no pattern, such as a file or a matrix.
    fn raw(&mut self, name: &str) -> Result<Input<'p>, String> {
        self.read.push(name.into());
        Input::of(self.shader, name)
    }

    /// Names the inputs that have a value, and that nothing has read.
    fn finish(self) -> Result<(), String> {
        let is_read = |name: &str| REMARKS.contains(&name) || self.read.iter().any(|read| read == name);
        unread::note_inputs(self.shader, is_read, self.network.ignored)
    }
}

/// One output of a shader with this id. `None` if it is no node of MaterialX's that is known.
pub fn read_node(network: &mut NetworkReader, shader: &Prim, id: &str, output: &str) -> Value {
    let Some(id) = NodeId::parse(id) else { return Ok(None) };
    let mut node = Node::new(network, shader, id, output.trim_start_matches("outputs:"));
    let readers = if id.has_vectors() { &READERS[..] } else { &READERS[..1] };
    for reader in readers {
        if let Some(pattern) = reader(&mut node)? {
            node.finish()?;
            return Ok(Some(pattern));
        }
    }
    Ok(None)
}

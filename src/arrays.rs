//! Meshes and tables that a program holds in memory, which a shot names as it would name their files.

use crate::cache::Key;

/// A polygon mesh. Each of `normals`, `uvs` and `colors` is empty, or has a value for each corner.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Mesh {
    /// The points in each frame. With more than one frame it is a vertex cache, which loops.
    pub points: Vec<Vec<[f32; 3]>>,
    /// Each face's count of corners.
    pub face_sizes: Vec<u32>,
    /// The point at each corner, face after face. They run anticlockwise, seen from the front.
    pub corners: Vec<u32>,
    /// Only a mesh with one frame may have these.
    pub normals: Vec<[f32; 3]>,
    /// Whether corners with no normal get the mean of the faces around them. Otherwise their faces are flat.
    pub smooth: bool,
    /// Texture coordinates, whose origin is the image's bottom left.
    pub uvs: Vec<[f32; 2]>,
    /// Linear RGB, which multiplies the base colour.
    pub colors: Vec<[f32; 3]>,
    /// The names of its materials, which are plain until a shot overrides them. With none, it has one named `default`.
    pub materials: Vec<String>,
    /// Each face's index in `materials`. If this is empty, all have the first.
    pub face_materials: Vec<u32>,
}

/// The cells under one heading of a table of copies or of tracks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Column {
    /// A number for each row. Under a heading such as `name`, it stands for its digits.
    Numbers(Vec<f64>),
    /// Text for each row. An empty one is a blank cell.
    Texts(Vec<String>),
}

/// Each column with its heading.
pub type Table = Vec<(String, Column)>;

/// What takes the place of one file.
pub enum Arrays {
    Mesh(Mesh),
    Table(Table),
}

impl Column {
    pub(crate) fn rows(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Texts(texts) => texts.len(),
        }
    }
}

fn with_texts(key: Key, texts: &[String]) -> Key {
    texts.iter().fold(key.with(&[texts.len() as u64]), |key, text| key.with(text.as_bytes()))
}

impl Mesh {
    fn add_to(&self, key: Key) -> Key {
        // Every field is named, so that a new one cannot be forgotten.
        let Self { points, face_sizes, corners, normals, smooth, uvs, colors, materials, face_materials } =
            self;
        let key = points.iter().fold(key.with(&[points.len() as u64]), |key, frame| key.with(frame));
        let key = key.with(face_sizes).with(corners).with(normals).with(&[*smooth]).with(uvs).with(colors);
        with_texts(key, materials).with(face_materials)
    }
}

impl Arrays {
    /// The hash of all its values. Users' files hold it, so what goes into it is released.
    pub fn digest(&self, seed: u64) -> u128 {
        let add_column = |key: Key, (heading, column): &(String, Column)| match column {
            Column::Numbers(numbers) => key.with(heading.as_bytes()).with(b"numbers").with(numbers),
            Column::Texts(texts) => with_texts(key.with(heading.as_bytes()).with(b"texts"), texts),
        };
        let key = Key::for_every_release().with(&[seed]);
        match self {
            Self::Mesh(mesh) => mesh.add_to(key.with(b"mesh")).digest(),
            Self::Table(table) => table.iter().fold(key.with(b"table"), add_column).digest(),
        }
    }
}

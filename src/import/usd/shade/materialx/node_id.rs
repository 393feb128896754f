//! The names of MaterialX's node definitions, such as `ND_convert_float_color3`.

/// The types that a pattern can hold, with their counts of components.
const VECTOR_TYPES: [(&str, u32); 8] = [
    ("float", 1),
    ("integer", 1),
    ("boolean", 1),
    ("vector2", 2),
    ("vector3", 3),
    ("color3", 3),
    ("vector4", 4),
    ("color4", 4),
];

const OTHER_TYPES: [&str; 8] =
    ["matrix", "string", "filename", "surfaceshader", "displacementshader", "volumeshader", "BSDF", "EDF"];

/// A kind of node, and the types that it is for.
#[derive(Clone, Copy)]
pub struct NodeId<'a> {
    pub category: &'a str,
    /// What follows that: one type or two, each of which may have letters after it for a variant.
    pub types: &'a str,
}

/// The components of the type that a word starts with.
fn components_of(word: &str) -> Option<u32> {
    VECTOR_TYPES.iter().find(|(name, _)| word.starts_with(name)).map(|&(_, components)| components)
}

impl<'a> NodeId<'a> {
    pub fn parse(id: &'a str) -> Option<Self> {
        let name = id.strip_prefix("ND_")?;
        let name = name.strip_prefix("logical_").unwrap_or(name);
        let is_type = |rest: &str| {
            components_of(rest).is_some() || OTHER_TYPES.iter().any(|other| rest.starts_with(other))
        };
        let end = name.match_indices('_').map(|(place, _)| place).find(|&place| is_type(&name[place + 1..]));
        Some(match end {
            Some(end) => Self { category: &name[..end], types: &name[end + 1..] },
            None => Self { category: name, types: "" },
        })
    }

    /// Whether a pattern can hold all of its types.
    pub fn has_vectors(&self) -> bool {
        !OTHER_TYPES.iter().any(|other| self.types.contains(other))
    }

    /// The components of its first type.
    pub fn components(&self) -> u32 {
        components_of(self.types).unwrap_or(1)
    }

    /// Its last type, which for a conversion is that of the result.
    pub fn last_type(&self) -> &'a str {
        self.types.rsplit('_').next().unwrap_or_default()
    }

    pub fn last_components(&self) -> u32 {
        components_of(self.last_type()).unwrap_or(1)
    }

    pub fn is_color(&self) -> bool {
        self.types.starts_with("color")
    }
}

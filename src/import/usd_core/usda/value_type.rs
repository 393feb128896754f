//! The names of the types that a text layer declares its values with.

use crate::import::usd_core::sdf::Role;

/// What a type's components are.
#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    Bool,
    Integer,
    Half,
    Float,
    Double,
    Text,
}

/// The type of a value, or of each element of an array.
#[derive(Clone, Copy)]
pub struct ValueType {
    pub scalar: Scalar,
    /// How many components it has.
    pub width: usize,
    pub role: Role,
}

impl ValueType {
    /// The type with a current or an old name, if there is one.
    pub fn named(name: &str) -> Option<Self> {
        let (scalar, width) = match name {
            "bool" => (Scalar::Bool, 1),
            "uchar" | "int" | "uint" | "int64" | "uint64" | "PointIndex" | "EdgeIndex" | "FaceIndex" => {
                (Scalar::Integer, 1)
            }
            "half" => (Scalar::Half, 1),
            "float" => (Scalar::Float, 1),
            "double" | "timecode" | "duration" => (Scalar::Double, 1),
            "string" | "token" | "asset" | "pathExpression" => (Scalar::Text, 1),
            "Point" | "Normal" | "Vector" | "Color" => (Scalar::Double, 3),
            "PointFloat" | "NormalFloat" | "VectorFloat" | "ColorFloat" => (Scalar::Float, 3),
            "Frame" | "Transform" => (Scalar::Double, 16),
            _ => compound_type(name)?,
        };
        let role = match scalar {
            Scalar::Bool => Role::Boolean,
            _ if name.starts_with("quat") || name.starts_with("Quat") => Role::Quaternion,
            _ => Role::Plain,
        };
        Some(Self { scalar, width, role })
    }
}

/// A type whose name has its size, as `float3`, `color3f` and `matrix4d` do, or a quaternion.
fn compound_type(name: &str) -> Option<(Scalar, usize)> {
    let scalar_of = |letter| match letter {
        "i" => Some(Scalar::Integer),
        "h" => Some(Scalar::Half),
        "f" => Some(Scalar::Float),
        "d" => Some(Scalar::Double),
        _ => None,
    };
    if let Some(letter) = name.strip_prefix("quat").or(name.strip_prefix("Quat")) {
        return Some((scalar_of(letter)?, 4));
    }

    let (role, size_and_letter) = name.split_at(name.find(['2', '3', '4'])?);
    let (size, letter) = size_and_letter.split_at(1);
    let size: usize = size.parse().ok()?;
    match role {
        "int" | "half" | "float" | "double" if letter.is_empty() => Some((scalar_of(&role[..1])?, size)),
        "matrix" | "Matrix" | "frame" => Some((scalar_of(letter)?, size * size)),
        "Vec" | "point" | "normal" | "vector" | "color" | "texCoord" => Some((scalar_of(letter)?, size)),
        _ => None,
    }
}

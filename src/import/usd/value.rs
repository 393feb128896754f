//! Converts USD's values to plain numbers and text, so that the schemas accept whatever precision a file chose.
//!
//! The `to_*` functions each make one element of an array from its components, and are given to `elements`.

use bytemuck::Pod;
use glam::{DAffine3, DMat4, DQuat, DVec4};
use openusd::gf::f16;
use openusd::sdf::Value;
use openusd::usd::TimeCode;

/// Every component of every element, with a quaternion's W first. `None` if the value is not numeric.
fn components(value: &Value) -> Option<Vec<f64>> {
    // Each row names a scalar type, and then pairs of a variant that is made of it and that variant's array.
    macro_rules! match_plain_data {
        ($($scalar:ty: $($single:ident $array:ident),*;)*) => {
            match value {
                $($(
                    Value::$single(element) => return Some(widen::<$scalar>(&[*element])),
                    Value::$array(elements) => return Some(widen::<$scalar>(elements)),
                )*)*
                _ => {}
            }
        };
    }
    match_plain_data! {
        i32: Int IntVec, Vec2i Vec2iVec;
        u32: Uint UintVec;
        f16: Half HalfVec, Vec2h Vec2hVec, Vec3h Vec3hVec, Vec4h Vec4hVec, Quath QuathVec;
        f32: Float FloatVec, Vec2f Vec2fVec, Vec3f Vec3fVec, Vec4f Vec4fVec, Quatf QuatfVec;
        f64: Double DoubleVec, Vec2d Vec2dVec, Vec3d Vec3dVec, Vec4d Vec4dVec, Quatd QuatdVec,
            Matrix4d Matrix4dVec;
    }

    match value {
        Value::Bool(flag) => Some(vec![f64::from(*flag)]),
        Value::Int64(number) => Some(vec![*number as f64]),
        Value::Int64Vec(numbers) => Some(numbers.iter().map(|&number| number as f64).collect()),
        Value::TimeCode(code) => Some(vec![TimeCode::from(*code).value()]),
        Value::ValueVec(values) => {
            let lists: Vec<Vec<f64>> = values.iter().map(components).collect::<Option<_>>()?;
            Some(lists.concat())
        }
        Value::None | Value::ValueBlock => Some(Vec::new()),
        _ => None,
    }
}

/// The components of elements that are made of nothing but `Scalar`s.
fn widen<Scalar: Pod + Into<f64>>(elements: &[impl Pod]) -> Vec<f64> {
    bytemuck::cast_slice::<_, Scalar>(elements).iter().map(|&component| component.into()).collect()
}

/// Makes an element from each `N` components of the value of the attribute `name`. An absent value has no elements.
pub fn elements<const N: usize, T>(
    name: &str,
    value: Option<Value>,
    to_element: impl Fn([f64; N]) -> T,
) -> Result<Vec<T>, String> {
    let numbers = value.map_or(Some(Vec::new()), |value| components(&value));
    match numbers.as_deref().map(<[f64]>::as_chunks) {
        Some((groups, [])) => Ok(groups.iter().copied().map(to_element).collect()),
        _ => Err(format!("`{name}` is not made of groups of {N} numbers")),
    }
}

/// A scalar's number, or an array's last.
pub fn last_number(value: Option<Value>) -> Option<f64> {
    components(&value?)?.pop()
}

/// The text of a token or a string, or of each in an array. Any other value has none.
pub fn tokens(value: Option<Value>) -> Vec<String> {
    match value {
        Some(Value::Token(token)) => vec![token.to_string()],
        Some(Value::String(string)) => vec![string],
        Some(Value::TokenVec(tokens)) => tokens.iter().map(ToString::to_string).collect(),
        Some(Value::StringVec(strings)) => strings,
        _ => Vec::new(),
    }
}

pub fn to_f64([number]: [f64; 1]) -> f64 {
    number
}

pub fn to_f32([number]: [f64; 1]) -> f32 {
    number as f32
}

/// Makes a vector of `f32`s.
pub fn to_vector<const N: usize, T: From<[f32; N]>>(components: [f64; N]) -> T {
    components.map(|component| component as f32).into()
}

/// A negative number wraps around, and so is out of any range.
pub fn to_index([number]: [f64; 1]) -> u32 {
    number as i64 as u32
}

pub fn to_unit_quat([w, x, y, z]: [f64; 4]) -> DQuat {
    DQuat::from_vec4(DVec4::new(x, y, z, w).normalize_or(DVec4::W))
}

/// USD's matrices multiply row vectors, so their rows are our columns.
pub fn to_affine(rows: [f64; 16]) -> DAffine3 {
    DAffine3::from_mat4(DMat4::from_cols_array(&rows))
}

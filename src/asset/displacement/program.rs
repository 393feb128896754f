//! Evaluates a pattern at points of a mesh, on the host. Its arithmetic and its filter widths are the kernels' own.

use super::images::LoadedImage;
use crate::asset::{Derivation, Lookup, Mesh, Operation, Pattern, flip_v};
use crate::host_kernels::{FilteredValue, filtered_pattern_math};
use glam::{Mat3, Vec3, Vec4, Vec4Swizzles};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A step to a neighbouring point is at least this share of its triangle, or rounding would hide it.
const LEAST_RELATIVE_STEP: f32 = 1.0 / 1024.0;

/// A point of one of a mesh's triangles.
#[derive(Clone, Copy)]
pub struct MeshPoint<'a> {
    pub mesh: &'a Mesh,
    pub corners: [u32; 3],
    /// The weight of each corner.
    pub weights: Vec3,
    /// The smooth tangent, bitangent and normal, in the mesh's space.
    pub frame: Mat3,
    /// The width that textures are filtered over, as a share of the root of twice the triangle's area.
    pub relative_width: f32,
}

impl MeshPoint<'_> {
    /// An attribute at each corner. The mesh's own space stands in for the world.
    fn at_corners(&self, attribute: &Operation) -> [Vec4; 3] {
        let mesh = self.mesh;
        self.corners.map(|vertex| vertex as usize).map(|vertex| match attribute {
            Operation::Uvs => {
                flip_v(mesh.uvs.get(vertex).copied().unwrap_or_default()).extend(0.0).extend(1.0)
            }
            Operation::VertexPrimvar(index) => {
                let values = mesh.primvars.get(*index as usize);
                values.and_then(|values| values.get(vertex)).copied().unwrap_or_default()
            }
            _ => mesh.positions[vertex].extend(1.0),
        })
    }

    /// The edges from the first corner, in the space in which an attribute is the position.
    pub fn edges(&self, attribute: &Operation) -> [Vec3; 2] {
        let [a, b, c] = self.at_corners(attribute);
        [(b - a).xyz(), (c - a).xyz()]
    }

    /// The map that takes a direction of the mesh to its components along the two edges and the face's normal.
    fn triangle_from_mesh(&self) -> Mat3 {
        let [first, second] = self.edges(&Operation::RestPosition);
        Mat3::from_cols(first, second, scaled_normal(first, second)).inverse()
    }

    fn attribute(&self, attribute: &Operation, weights: Vec3) -> FilteredValue {
        let [a, b, c] = self.at_corners(attribute);
        let width = self.relative_width * (b - a).xyz().cross((c - a).xyz()).length().sqrt();
        FilteredValue::new(a * weights.x + b * weights.y + c * weights.z, width)
    }

    fn derived(&self, attribute: &Operation, derivation: Derivation) -> FilteredValue {
        let axis = match derivation {
            Derivation::Tangent | Derivation::StepAcross => self.frame.x_axis,
            Derivation::Bitangent | Derivation::StepAlong => self.frame.y_axis,
            Derivation::Normal => self.frame.z_axis,
        };
        let components = self.triangle_from_mesh() * axis;
        if derivation.is_step() {
            let [first, second] = self.edges(&Operation::RestPosition);
            let length = self.relative_width.max(LEAST_RELATIVE_STEP) * first.cross(second).length().sqrt();
            let step = Vec3::new(-components.x - components.y, components.x, components.y) * length;
            return self
                .attribute(attribute, self.weights + if step.is_finite() { step } else { Vec3::ZERO });
        }
        let [first, second] = self.edges(attribute);
        let direction = Mat3::from_cols(first, second, scaled_normal(first, second)) * components;
        FilteredValue::new(direction.normalize_or(axis).extend(1.0), 0.0)
    }
}

/// A triangle's normal, which is about as long as its edges.
fn scaled_normal(first: Vec3, second: Vec3) -> Vec3 {
    let area_normal = first.cross(second);
    area_normal / area_normal.length().sqrt()
}

/// One part of a pattern.
struct Instruction {
    part: Pattern,
    /// The places of its operands among the instructions.
    operands: Vec<usize>,
    image: Option<Arc<LoadedImage>>,
}

/// A pattern's parts, each after its operands.
pub struct Program(Vec<Instruction>);

impl Program {
    /// `load` gives the image that a lookup reads.
    pub fn new(
        pattern: &Pattern,
        mut load: impl FnMut(&Lookup) -> Result<Arc<LoadedImage>, String>,
    ) -> Result<Self, String> {
        let parts = pattern.parts();
        let places: FxHashMap<&Pattern, usize> = parts.iter().copied().zip(0..).collect();
        let instruction = |part: &&Pattern| {
            let image =
                if let Operation::Texture(lookup) = &part.operation { Some(load(lookup)?) } else { None };
            let operands = part.operands.iter().map(|operand| places[operand]).collect();
            Ok(Instruction { part: (*part).clone(), operands, image })
        };
        parts.iter().map(instruction).collect::<Result<_, String>>().map(Self)
    }

    /// Its value at time zero, for a copy that has no primvars and middling random numbers. `values` is room to work in.
    pub fn evaluate(&self, point: &MeshPoint, values: &mut Vec<FilteredValue>) -> Result<Vec4, String> {
        let uniform = |value| FilteredValue::new(value, 0.0);
        values.clear();
        for Instruction { part, operands, image } in &self.0 {
            let operands: [FilteredValue; 4] = std::array::from_fn(|index| {
                operands.get(index).map_or(uniform(Vec4::ZERO), |&place| values[place])
            });
            let first = operands[0];
            values.push(match (&part.operation, image) {
                (Operation::Texture(lookup), Some(image)) => {
                    uniform(image.read(lookup, first.value().xy(), first.width)?)
                }
                (Operation::Constant(value), _) => uniform(*value),
                (Operation::Keys(keys), _) => uniform(keys.values[0]),
                (Operation::CopyRandom, _) => uniform(Vec4::splat(0.5)),
                (Operation::Channel(index), _) => {
                    FilteredValue::new(Vec4::splat(first.value()[*index as usize]), first.width)
                }
                (Operation::Derived(derivation), _) if part.value_operands().is_empty() => {
                    point.derived(&part.operands[0].operation, *derivation)
                }
                (Operation::CopyPrimvar(_) | Operation::Derived(_), _) => first,
                (other, _) => match other.math_function() {
                    Some(function) => filtered_pattern_math(function, &operands),
                    None => point.attribute(other, point.weights),
                },
            });
        }
        Ok(values.last().map_or(Vec4::ZERO, |last| last.value()))
    }
}

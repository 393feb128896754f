//! The stored types of the chunk `PATTERNS`, which only an asset that has something to put in it has.

use super::lookup::Lookup;
use super::packed::Packed;
use crate::asset::{self, Derivation, MAX_PATTERN_HEIGHT, Math, USUAL_IOR};
use crate::cook::file::convert_all;
use crate::error::ensure;
use glam::Vec4;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// The whole chunk.
#[derive(Serialize, Deserialize)]
pub struct Patterns<'a> {
    /// One for each material of the chunk `LOOKS`.
    #[serde(borrow)]
    materials: Vec<Material<'a>>,
    /// The primvars of each rigid mesh, and then those of the deforming one.
    primvars: Vec<Vec<Packed<'a, f32, 4>>>,
}

/// What a material has beyond the chunk `LOOKS`.
#[derive(Serialize, Deserialize)]
struct Material<'a> {
    clearcoat_ior: f32,
    /// Each input by its place in `INPUTS`, with its pattern's operations, each after those of its operands.
    #[serde(borrow)]
    patterns: Vec<(u32, Vec<Operation<'a>>)>,
}

/// The inputs by their stored numbers. A release refuses a file that has a number which it lacks.
const INPUTS: [asset::Input; 54] = {
    use asset::Input::*;
    [
        BaseColor,
        Alpha,
        Metallic,
        Roughness,
        Emission,
        Normal,
        Specular,
        SpecularColor,
        Transmission,
        Translucency,
        TranslucencyColor,
        SheenColor,
        SheenRoughness,
        Clearcoat,
        ClearcoatRoughness,
        ClearcoatNormal,
        Ior,
        ClearcoatIor,
        AlphaCutoff,
        Light,
        SeenLight,
        DiffuseRoughness,
        Anisotropy,
        Tangent,
        TransmissionColor,
        Scattering,
        ScatteringAnisotropy,
        Dispersion,
        Subsurface,
        SubsurfaceColor,
        SubsurfaceRadius,
        SubsurfaceAnisotropy,
        CoatColor,
        CoatDarkening,
        CoatAnisotropy,
        CoatTangent,
        Fuzz,
        FuzzColor,
        FuzzRoughness,
        ThinFilm,
        ThinFilmThickness,
        ThinFilmIor,
        HairAbsorption,
        HairMelanin,
        HairRedness,
        HairVariances,
        HairScales,
        HairCuticleAngle,
        HairTintR,
        HairTintTt,
        HairTintTrt,
        DisplacementHeight,
        DisplacementVector,
        DisplacementSpace,
    ]
};

/// The functions by their stored numbers.
const FUNCTIONS: [Math; 31] = {
    use Math::*;
    [
        Add, Subtract, Multiply, Divide, Modulo, Power, Min, Max, Atan2, Abs, Floor, Sign, Sqrt, Ln, Exp,
        Sin, Cos, Mix, IfGreater, IfEqual, Dot, Cross, Combine, RgbToHsv, HsvToRgb, Perlin2d, Perlin3d,
        Cell2d, Cell3d, Worley2d, Worley3d,
    ]
};

/// The derivations by theirs.
const DERIVATIONS: [Derivation; 5] = [
    Derivation::StepAcross,
    Derivation::StepAlong,
    Derivation::Normal,
    Derivation::Tangent,
    Derivation::Bitangent,
];

fn stored_number<T: PartialEq>(list: &[T], item: &T) -> u32 {
    list.iter().position(|listed| listed == item).expect("every one is listed") as u32
}

/// One step of a pattern.
#[derive(Serialize, Deserialize)]
enum Operation<'a> {
    Constant([f32; 4]),
    Keys {
        fps: f64,
        #[serde(borrow)]
        values: Packed<'a, f32, 4>,
    },
    Uvs,
    VertexPrimvar(u32),
    CopyPrimvar(&'a str),
    Transform2d,
    Texture(Lookup),
    MultiplyAdd,
    Channel(u32),
    Math(u32),
    RestPosition,
    WorldPosition,
    CopyRandom,
    Derived(u32),
    /// The result of an earlier operation, by its place among those that are not of this kind.
    Again(u32),
}

impl<'a> Patterns<'a> {
    /// `None` if the other chunks hold all of the asset.
    pub fn store(asset: &'a asset::Asset) -> Option<Self> {
        let meshes = || asset.meshes.iter().chain(&asset.deforming);
        let has_more =
            |material: &asset::Material| !material.patterns.is_empty() || material.clearcoat_ior != USUAL_IOR;
        let is_needed =
            asset.materials.iter().any(has_more) || meshes().any(|mesh| !mesh.primvars.is_empty());
        is_needed.then(|| Self {
            materials: asset.materials.iter().map(Material::store).collect(),
            primvars: meshes()
                .map(|mesh| mesh.primvars.iter().map(|values| Packed::store(values)).collect())
                .collect(),
        })
    }

    pub fn load_into(self, asset: &mut asset::Asset) -> Result<(), String> {
        let meshes: Vec<&mut asset::Mesh> = asset.meshes.iter_mut().chain(&mut asset.deforming).collect();
        ensure!(
            self.materials.len() == asset.materials.len() && self.primvars.len() == meshes.len(),
            "its patterns do not match its materials and its meshes"
        );
        for (mesh, primvars) in meshes.into_iter().zip(self.primvars) {
            mesh.primvars = convert_all(primvars, Packed::load);
        }
        for (material, stored) in asset.materials.iter_mut().zip(self.materials) {
            material.clearcoat_ior = stored.clearcoat_ior;
            for (input, operations) in stored.patterns {
                let input =
                    INPUTS.get(input as usize).copied().filter(|&input| material.pattern(input).is_none());
                let pattern = input.zip(load_pattern(operations));
                material.patterns.push(
                    pattern.ok_or_else(|| format!("material `{}` has a malformed pattern", material.name))?,
                );
            }
        }
        Ok(())
    }
}

impl<'a> Material<'a> {
    fn store(material: &'a asset::Material) -> Self {
        let store = |(input, pattern): &'a (asset::Input, asset::Pattern)| {
            let mut operations = Vec::new();
            store_pattern(pattern, &mut FxHashMap::default(), &mut operations);
            (stored_number(&INPUTS, input), operations)
        };
        Self {
            clearcoat_ior: material.clearcoat_ior,
            patterns: material.patterns.iter().map(store).collect(),
        }
    }
}

/// Adds the operations that leave a pattern's value. `places` has the parts that have been stored.
fn store_pattern<'a>(
    pattern: &'a asset::Pattern,
    places: &mut FxHashMap<&'a asset::Pattern, u32>,
    operations: &mut Vec<Operation<'a>>,
) {
    if let Some(&place) = places.get(pattern) {
        return operations.push(Operation::Again(place));
    }
    for operand in &pattern.operands {
        store_pattern(operand, places, operations);
    }
    operations.push(Operation::store(&pattern.operation));
    places.insert(pattern, places.len() as u32);
}

/// `None` unless the operations leave just one value.
fn load_pattern(operations: Vec<Operation>) -> Option<asset::Pattern> {
    let mut results: Vec<asset::Pattern> = Vec::new();
    let mut stack = Vec::new();
    for operation in operations {
        if let Operation::Again(place) = operation {
            stack.push(results.get(place as usize)?.clone());
            continue;
        }
        let operation = operation.load()?;
        let operands = stack.split_off(stack.len().checked_sub(operation.operand_count())?);
        let pattern = Some(asset::Pattern::unfolded(operation, operands));
        stack.push(pattern.filter(|pattern| pattern.height <= MAX_PATTERN_HEIGHT)?);
        results.extend(stack.last().cloned());
    }
    stack.pop().filter(|_| stack.is_empty())
}

impl<'a> Operation<'a> {
    fn store(operation: &'a asset::Operation) -> Self {
        match operation {
            asset::Operation::Constant(value) => Self::Constant(value.to_array()),
            asset::Operation::Keys(keys) => Self::Keys { fps: keys.fps, values: Packed::store(&keys.values) },
            asset::Operation::Uvs => Self::Uvs,
            asset::Operation::VertexPrimvar(index) => Self::VertexPrimvar(*index),
            asset::Operation::CopyPrimvar(name) => Self::CopyPrimvar(name),
            asset::Operation::Transform2d => Self::Transform2d,
            asset::Operation::Texture(lookup) => Self::Texture(Lookup::store(lookup)),
            asset::Operation::MultiplyAdd => Self::MultiplyAdd,
            asset::Operation::Channel(index) => Self::Channel(*index),
            asset::Operation::Math(function) => Self::Math(stored_number(&FUNCTIONS, function)),
            asset::Operation::RestPosition => Self::RestPosition,
            asset::Operation::WorldPosition => Self::WorldPosition,
            asset::Operation::CopyRandom => Self::CopyRandom,
            asset::Operation::Derived(derivation) => Self::Derived(stored_number(&DERIVATIONS, derivation)),
        }
    }

    /// `None` if it stands for no operation.
    fn load(self) -> Option<asset::Operation> {
        Some(match self {
            Self::Constant(value) => asset::Operation::Constant(Vec4::from_array(value)),
            Self::Keys { fps, values } => asset::Operation::Keys(asset::Keys { fps, values: values.load() }),
            Self::Uvs => asset::Operation::Uvs,
            Self::VertexPrimvar(index) => asset::Operation::VertexPrimvar(index),
            Self::CopyPrimvar(name) => asset::Operation::CopyPrimvar(name.into()),
            Self::Transform2d => asset::Operation::Transform2d,
            Self::Texture(lookup) => asset::Operation::Texture(lookup.load()),
            Self::MultiplyAdd => asset::Operation::MultiplyAdd,
            Self::Channel(index) => asset::Operation::Channel(index),
            Self::Math(number) => asset::Operation::Math(*FUNCTIONS.get(number as usize)?),
            Self::RestPosition => asset::Operation::RestPosition,
            Self::WorldPosition => asset::Operation::WorldPosition,
            Self::CopyRandom => asset::Operation::CopyRandom,
            Self::Derived(number) => asset::Operation::Derived(*DERIVATIONS.get(number as usize)?),
            Self::Again(_) => return None,
        })
    }
}

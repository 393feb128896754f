//! The stored types of version 1. They are frozen: postcard keeps no names, so the order of the fields
//! and of the variants here is the format.
//!
//! Each means what the live type of its name meant in Tetrace 0.1. Matrices are stored column by column,
//! and a quaternion as X, Y, Z and W.

use serde::Deserialize;

/// The one value that a file holds.
#[derive(Deserialize)]
pub struct Body {
    pub asset: Asset,
    pub cage: Cage,
}

/// The whole asset: its meshes, its rig, its looks, and its own cameras and lights.
#[derive(Deserialize)]
pub struct Asset {
    pub meshes: Vec<Mesh>,
    pub parts: Vec<Part>,
    pub deforming: Option<Mesh>,
    pub rig: Rig,
    pub materials: Vec<Material>,
    pub images: Vec<Image>,
    pub cameras: Vec<Camera>,
    pub lights: Vec<Light>,
}

/// A triangle mesh, with its vertices' attributes and its binding.
#[derive(Deserialize)]
pub struct Mesh {
    pub positions: Vec<[f32; 3]>,
    pub normals: Vec<[f32; 3]>,
    pub tangents: Vec<[f32; 4]>,
    pub uvs: Vec<[f32; 2]>,
    pub colors: Vec<[u16; 4]>,
    pub binding: Binding,
    pub triangles: Vec<[u32; 3]>,
    pub materials: Vec<u32>,
}

/// What ties each vertex to joints and to keys.
#[derive(Deserialize)]
pub struct Binding {
    pub starts: Vec<u32>,
    pub influences: Vec<Influence>,
    pub offsets: Vec<[f32; 3]>,
    pub normal_offsets: Vec<[f32; 3]>,
    pub spans: Vec<KeySpan>,
    pub keys: Vec<[f32; 3]>,
    pub key_normals: Vec<[f32; 3]>,
}

/// One joint's weight on a vertex.
#[derive(Deserialize)]
pub struct Influence {
    pub joint: u32,
    pub weight: f32,
}

/// Where one clip's keys lie among a binding's.
#[derive(Deserialize)]
pub struct KeySpan {
    pub first: u32,
    pub count: u32,
    pub steps: u32,
}

/// A rigid mesh, and the node that it moves with.
#[derive(Deserialize)]
pub struct Part {
    pub mesh: u32,
    pub node: u32,
}

/// The nodes, joints, morphs and clips that move an asset.
#[derive(Deserialize)]
pub struct Rig {
    pub nodes: Vec<Node>,
    pub joints: Vec<Joint>,
    pub morphs: Vec<f32>,
    pub clips: Vec<Clip>,
}

/// A node's parent, and its transform at rest.
#[derive(Deserialize)]
pub struct Node {
    pub parent: Option<u32>,
    pub translation: [f64; 3],
    pub rotation: [f64; 4],
    pub scale: [f64; 3],
    pub matrix: Option<[f64; 12]>,
}

/// A node or a morph that vertices can be bound to.
#[derive(Deserialize)]
pub struct Joint {
    pub node: u32,
    pub inverse_bind: [f64; 12],
    pub morph: Option<u32>,
}

/// A named animation.
#[derive(Deserialize)]
pub struct Clip {
    pub name: String,
    pub duration: f64,
    pub channels: Vec<Channel>,
}

/// The keys of one property of one node.
#[derive(Deserialize)]
pub struct Channel {
    pub node: u32,
    pub property: Property,
    pub interpolation: Interpolation,
    pub times: Vec<f32>,
    pub values: Vec<[f32; 4]>,
}

/// What a channel animates.
#[derive(Deserialize)]
pub enum Property {
    Translation,
    Rotation,
    Scale,
    Morph(u32),
}

/// How a channel goes from one key to the next.
#[derive(Deserialize)]
pub enum Interpolation {
    Step,
    Linear,
    CubicSpline,
}

/// A material's inputs and its textures.
#[derive(Deserialize)]
pub struct Material {
    pub name: String,
    pub splats: Option<Splats>,
    pub base_color: [f32; 4],
    pub metallic: f32,
    pub roughness: f32,
    pub specular: f32,
    pub specular_color: [f32; 3],
    pub ior: f32,
    pub transmission: f32,
    pub solid: bool,
    pub attenuation_color: [f32; 3],
    pub attenuation_distance: Option<f32>,
    pub translucency: f32,
    pub translucency_color: [f32; 3],
    pub tints_translucency: bool,
    pub sheen_color: [f32; 3],
    pub sheen_roughness: f32,
    pub clearcoat: f32,
    pub clearcoat_roughness: f32,
    pub emission: [f32; 3],
    pub alpha: Alpha,
    pub textures: Vec<(Map, Texture)>,
}

/// The windows and the harmonics of triangle splats.
#[derive(Deserialize)]
pub struct Splats {
    pub windows: Vec<[f32; 2]>,
    pub harmonics: Vec<[f32; 3]>,
    pub frame: [f32; 9],
}

/// How a material's alpha is used.
#[derive(Deserialize)]
pub enum Alpha {
    Opaque,
    Mask { cutoff: f32 },
    Blend,
}

/// The input of a material that a texture drives.
#[derive(Deserialize)]
pub enum Map {
    BaseColor,
    MetallicRoughness,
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
}

/// An image, and how it is looked up.
#[derive(Deserialize)]
pub struct Texture {
    pub image: u32,
    pub wrap: [Wrap; 2],
    pub nearest: bool,
    pub transform: [f32; 6],
    pub strength: f32,
}

/// What a texture shows beyond its edges.
#[derive(Deserialize)]
pub enum Wrap {
    Repeat,
    Clamp,
    Mirror,
}

/// An image's name, and the bytes of its file.
#[derive(Deserialize)]
pub struct Image {
    pub name: String,
    pub bytes: Vec<u8>,
}

/// A camera on a node.
#[derive(Deserialize)]
pub struct Camera {
    pub node: u32,
    pub projection: Projection,
}

/// A camera's kind of lens, with its size.
#[derive(Deserialize)]
pub enum Projection {
    Perspective { fov: f32, aspect: Option<f32> },
    Orthographic { half_width: f32, half_height: f32 },
}

/// A light on a node.
#[derive(Deserialize)]
pub struct Light {
    pub node: u32,
    pub kind: LightKind,
    pub power: [f32; 3],
    pub range: Option<f32>,
}

/// A light's shape, with its size.
#[derive(Deserialize)]
pub enum LightKind {
    Sun { radius: f32 },
    Point,
    Spot { inner: f32, outer: f32 },
    Sphere { radius: f32 },
    Rectangle { width: f32, height: f32 },
}

/// The cage's vertices and tets, with their binding and their μMeshes.
#[derive(Deserialize)]
pub struct Cage {
    pub grid: [u32; 3],
    pub voxel: [f64; 3],
    pub vertices: Vec<[f64; 3]>,
    pub tets: Vec<[u32; 4]>,
    pub meshes: Vec<MicroMesh>,
    pub binding: Binding,
    pub error: Option<CageError>,
}

/// The fragments of one tet.
#[derive(Deserialize)]
pub struct MicroMesh {
    pub vertices: Vec<[f32; 3]>,
    pub fragments: Vec<Fragment>,
}

/// A clipped triangle, and the source triangle that it is a part of.
#[derive(Deserialize)]
pub struct Fragment {
    pub corners: [u32; 3],
    pub source: u32,
}

/// How far the cage strays from the true motion.
#[derive(Deserialize)]
pub struct CageError {
    pub rms: f64,
    pub max: f64,
    pub inverted: f64,
}

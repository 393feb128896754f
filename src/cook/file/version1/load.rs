//! Converts the stored types of version 1 to the live ones. A live field that version 1 lacks gets
//! the value that keeps an old file's meaning.

use super::stored;
use crate::asset::{
    Alpha, Asset, Binding, Camera, Channel, Clip, Emitter, Image, Influence, Interpolation, Joint, KeySpan,
    Light, LightKind, Map, Material, Mesh, Node, Part, Projection, Property, Rig, Splats, Texture, USUAL_IOR,
    Wrap,
};
use crate::cook::file::convert_all;
use crate::cook::{Cage, CageError, Fragment, MicroMesh};
use glam::{Affine2, DAffine3, DQuat, DVec3, Mat3, Vec2, Vec3, Vec4};
use std::sync::Arc;

impl stored::Asset {
    pub fn load(self) -> Asset {
        Asset {
            meshes: convert_all(self.meshes, stored::Mesh::load),
            parts: convert_all(self.parts, |stored::Part { mesh, node }| Part { mesh, node }),
            deforming: self.deforming.map(stored::Mesh::load),
            rig: self.rig.load(),
            materials: convert_all(self.materials, stored::Material::load),
            images: convert_all(self.images, |stored::Image { name, bytes }| Image::plain(&name, bytes)),
            cameras: convert_all(self.cameras, stored::Camera::load),
            lights: convert_all(self.lights, stored::Light::load),
            ..Asset::default()
        }
    }
}

impl stored::Mesh {
    fn load(self) -> Mesh {
        Mesh {
            positions: convert_all(self.positions, Vec3::from_array),
            normals: convert_all(self.normals, Vec3::from_array),
            tangents: self.tangents,
            uvs: convert_all(self.uvs, Vec2::from_array),
            colors: self.colors,
            primvars: Vec::new(),
            binding: self.binding.load(),
            triangles: self.triangles,
            materials: self.materials,
            ..Mesh::default()
        }
    }
}

impl stored::Binding {
    fn load(self) -> Binding {
        let influence = |stored::Influence { joint, weight }| Influence { joint, weight };
        let span = |stored::KeySpan { first, count, steps }| KeySpan { first, count, steps };
        Binding {
            starts: self.starts,
            influences: convert_all(self.influences, influence),
            offsets: convert_all(self.offsets, Vec3::from_array),
            normal_offsets: convert_all(self.normal_offsets, Vec3::from_array),
            dual_blends: Vec::new(),
            spans: convert_all(self.spans, span),
            keys: convert_all(self.keys, Vec3::from_array),
            key_normals: convert_all(self.key_normals, Vec3::from_array),
        }
    }
}

impl stored::Rig {
    fn load(self) -> Rig {
        let node = |node: stored::Node| Node {
            parent: node.parent,
            translation: DVec3::from_array(node.translation),
            rotation: DQuat::from_array(node.rotation),
            scale: DVec3::from_array(node.scale),
            matrix: node.matrix.as_ref().map(DAffine3::from_cols_array),
        };
        let joint = |joint: stored::Joint| Joint {
            node: joint.node,
            inverse_bind: DAffine3::from_cols_array(&joint.inverse_bind),
            morph: joint.morph,
        };
        let clip = |clip: stored::Clip| Clip {
            name: clip.name,
            duration: clip.duration,
            channels: convert_all(clip.channels, stored::Channel::load),
        };
        Rig {
            nodes: convert_all(self.nodes, node),
            joints: convert_all(self.joints, joint),
            morphs: self.morphs,
            clips: convert_all(self.clips, clip),
            ..Rig::default()
        }
    }
}

impl stored::Channel {
    fn load(self) -> Channel {
        Channel {
            node: self.node,
            property: match self.property {
                stored::Property::Translation => Property::Translation,
                stored::Property::Rotation => Property::Rotation,
                stored::Property::Scale => Property::Scale,
                stored::Property::Morph(morph) => Property::Morph(morph),
            },
            interpolation: match self.interpolation {
                stored::Interpolation::Step => Interpolation::Step,
                stored::Interpolation::Linear => Interpolation::Linear,
                stored::Interpolation::CubicSpline => Interpolation::CubicSpline,
            },
            times: self.times,
            values: convert_all(self.values, Vec4::from_array),
        }
    }
}

impl stored::Material {
    fn load(self) -> Material {
        Material {
            name: self.name,
            splats: self.splats.map(|splats| Arc::new(splats.load())),
            base_color: Vec4::from_array(self.base_color),
            metallic: self.metallic,
            roughness: self.roughness,
            specular: self.specular,
            specular_color: Vec3::from_array(self.specular_color),
            ior: self.ior,
            transmission: self.transmission,
            solid: self.solid,
            attenuation_color: Vec3::from_array(self.attenuation_color),
            attenuation_distance: self.attenuation_distance,
            translucency: self.translucency,
            translucency_color: Vec3::from_array(self.translucency_color),
            tints_translucency: self.tints_translucency,
            sheen_color: Vec3::from_array(self.sheen_color),
            sheen_roughness: self.sheen_roughness,
            clearcoat: self.clearcoat,
            clearcoat_roughness: self.clearcoat_roughness,
            clearcoat_ior: USUAL_IOR,
            emission: Vec3::from_array(self.emission),
            alpha: match self.alpha {
                stored::Alpha::Opaque => Alpha::Opaque,
                stored::Alpha::Mask { cutoff } => Alpha::Mask { cutoff },
                stored::Alpha::Blend => Alpha::Blend,
            },
            textures: convert_all(self.textures, |(map, texture)| (map.load(), texture.load())),
            patterns: Vec::new(),
        }
    }
}

impl stored::Splats {
    fn load(self) -> Splats {
        Splats {
            windows: convert_all(self.windows, Vec2::from_array),
            harmonics: convert_all(self.harmonics, Vec3::from_array),
            frame: Mat3::from_cols_array(&self.frame),
        }
    }
}

impl stored::Map {
    fn load(self) -> Map {
        match self {
            Self::BaseColor => Map::BaseColor,
            Self::MetallicRoughness => Map::MetallicRoughness,
            Self::Emission => Map::Emission,
            Self::Normal => Map::Normal,
            Self::Specular => Map::Specular,
            Self::SpecularColor => Map::SpecularColor,
            Self::Transmission => Map::Transmission,
            Self::Translucency => Map::Translucency,
            Self::TranslucencyColor => Map::TranslucencyColor,
            Self::SheenColor => Map::SheenColor,
            Self::SheenRoughness => Map::SheenRoughness,
            Self::Clearcoat => Map::Clearcoat,
            Self::ClearcoatRoughness => Map::ClearcoatRoughness,
            Self::ClearcoatNormal => Map::ClearcoatNormal,
        }
    }
}

impl stored::Texture {
    fn load(self) -> Texture {
        Texture {
            image: self.image,
            wrap: self.wrap.map(|wrap| match wrap {
                stored::Wrap::Repeat => Wrap::Repeat,
                stored::Wrap::Clamp => Wrap::Clamp,
                stored::Wrap::Mirror => Wrap::Mirror,
            }),
            nearest: self.nearest,
            transform: Affine2::from_cols_array(&self.transform),
            strength: self.strength,
        }
    }
}

impl stored::Camera {
    fn load(self) -> Camera {
        let projection = match self.projection {
            stored::Projection::Perspective { fov, aspect } => Projection::Perspective { fov, aspect },
            stored::Projection::Orthographic { half_width, half_height } => {
                Projection::Orthographic { half_width, half_height }
            }
        };
        Camera { node: self.node, projection }
    }
}

impl stored::Light {
    fn load(self) -> Light {
        let kind = match self.kind {
            stored::LightKind::Sun { radius } => LightKind::Sun { radius },
            stored::LightKind::Point => LightKind::Point,
            stored::LightKind::Spot { inner, outer } => LightKind::Spot { inner, outer },
            stored::LightKind::Sphere { radius } => LightKind::Sphere { radius },
            stored::LightKind::Rectangle { width, height } => LightKind::Rectangle { width, height },
        };
        let emitter = Emitter { kind, power: Vec3::from_array(self.power), range: self.range };
        Light { node: self.node, emitter }
    }
}

impl stored::Cage {
    pub fn load(self) -> Cage {
        let fragment = |stored::Fragment { corners, source }| Fragment { corners, source };
        let micro_mesh = |micro: stored::MicroMesh| MicroMesh {
            vertices: convert_all(micro.vertices, Vec3::from_array),
            fragments: convert_all(micro.fragments, fragment),
        };
        Cage {
            arcs: Vec::new(),
            curve_tets: 0..0,
            grid: self.grid,
            voxel: DVec3::from_array(self.voxel),
            vertices: convert_all(self.vertices, DVec3::from_array),
            tets: self.tets,
            meshes: convert_all(self.meshes, micro_mesh),
            binding: self.binding.load(),
            error: self.error.map(|stored::CageError { rms, max, inverted }| CageError {
                rms,
                max,
                inverted,
            }),
        }
    }
}

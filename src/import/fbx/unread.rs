//! What a scene asks for that no module of this reader looks at.

use crate::import::{Ignored, OF_A_CAMERA};
use ufbx::{ElementType, MaterialMap, ShaderType};

/// A property's first number, if the element has it.
fn number(element: &ufbx::Element, name: &str) -> Option<f64> {
    element.props.find_prop(name).map(|property| property.value_vec4.x)
}

/// Notes the constraints, which ufbx does not evaluate, and the data that it has skipped as malformed.
pub fn note_scene(scene: &ufbx::Scene, ignored: &mut Ignored) {
    for constraint in
        scene.constraints.iter().filter(|constraint| constraint.active && constraint.weight > 0.0)
    {
        let element = constraint.node.as_ref().map_or(&constraint.element, |node| &node.element);
        ignored.at_prim(&element.name).leave_out("constraints, unless the exporter has baked them");
    }
    for warning in &scene.metadata.warnings {
        use ufbx::WarningType::{
            BadBase64Content, MissingGeometryData, MissingPolygonMapping, TruncatedArray,
        };
        if matches!(
            warning.type_,
            BadBase64Content | MissingGeometryData | MissingPolygonMapping | TruncatedArray
        ) {
            let element = scene.elements.get(warning.element_id as usize);
            let named = element
                .map(|element| element.instances.first().map_or(&element.name, |node| &node.element.name));
            let what = "data that is malformed";
            match named {
                Some(name) => ignored.at_prim(name).leave_out(what),
                None => ignored.leave_out(what),
            }
        }
    }
}

pub fn note_camera(camera: &ufbx::Camera, ignored: &mut Ignored) {
    let features = [
        ("FilmOffsetX", "film offset (USD and Alembic keep it)"),
        ("FilmOffsetY", "film offset (USD and Alembic keep it)"),
        ("UseDepthOfField", "depth of field"),
        ("Roll", "roll about its aim"),
    ];
    for (property, feature) in features {
        if number(&camera.element, property).is_some_and(|value| value != 0.0) {
            ignored.leave_out(format!("{OF_A_CAMERA} {feature}"));
        }
    }
}

/// Notes what is left out of a visible node's geometry or its light.
pub fn note_node(node: &ufbx::Node, ignored: &mut Ignored) {
    use ElementType::{LineCurve, NurbsCurve, NurbsSurface, NurbsTrimSurface, ProceduralGeometry};
    for attribute in &node.all_attribs {
        match attribute.type_ {
            LineCurve | NurbsCurve | NurbsSurface | NurbsTrimSurface => ignored.leave_out("NURBS and curves"),
            ProceduralGeometry => ignored.leave_out("procedural geometry"),
            _ => {}
        }
    }
    if let Some(mesh) = &node.mesh {
        note_mesh(node, mesh, ignored);
    }
    if let Some(light) = node.light.as_ref().filter(|light| light.cast_light) {
        note_light(light, ignored);
    }
}

/// Only a property that the file has counts. Blender leaves out those at its own defaults, which are not ufbx's.
fn note_light(light: &ufbx::Light, ignored: &mut Ignored) {
    if number(&light.element, "CastShadows") == Some(0.0) {
        ignored.leave_out("a light's lack of shadows");
    }
    let has_decay =
        light.type_ != ufbx::LightType::Directional && number(&light.element, "DecayType").is_some();
    if has_decay && light.decay != ufbx::LightDecay::Quadratic {
        ignored.approximate("a light's decay, which is always the inverse square");
    }
}

fn note_mesh(node: &ufbx::Node, mesh: &ufbx::Mesh, ignored: &mut Ignored) {
    if mesh.num_triangles == 0 && mesh.num_vertices > 0 {
        ignored.leave_out("points and lines");
    }
    if mesh.face_hole.iter().any(|&is_hole| is_hole) {
        ignored.leave_out("the holes among a mesh's faces");
    }
    for flag in ["Primary Visibility", "Casts Shadows", "Receive Shadows"] {
        if number(&mesh.element, flag) == Some(0.0) {
            ignored.leave_out(format!("a mesh's `{flag}` of zero"));
        }
    }

    for material in &node.materials {
        for texture in read_maps(material).into_iter().filter_map(|map| map.texture.as_ref()) {
            if !mesh.vertex_uv.exists {
                ignored.approximate(crate::import::TEXTURE_WITHOUT_UVS);
            } else if mesh.uv_sets.iter().skip(1).any(|set| *set.name == *texture.uv_set) {
                ignored.approximate("a texture's UV set, for which the mesh's first stands in");
            }
        }
    }
}

/// The properties whose textures are read.
fn read_maps(material: &ufbx::Material) -> [&MaterialMap; 8] {
    let ufbx::Material { pbr, fbx, .. } = material;
    [
        &pbr.base_color,
        &pbr.emission_color,
        &pbr.normal_map,
        &pbr.opacity,
        &pbr.roughness,
        &pbr.metalness,
        &fbx.transparency_color,
        &fbx.transparency_factor,
    ]
}

pub fn note_material(material: &ufbx::Material, ignored: &mut Ignored) {
    let ufbx::Material { pbr, fbx, .. } = material;
    if matches!(material.shader_type, ShaderType::Unknown | ShaderType::ShaderfxGraph) {
        ignored.approximate("a shader of an unknown kind, of which only the common properties are read");
    }

    // A path tracer computes what ambient light and occlusion approximate.
    let needless = [&fbx.ambient_color, &fbx.ambient_factor, &pbr.ambient_occlusion];
    let known = Vec::from_iter(
        read_maps(material).into_iter().chain(needless).filter_map(|map| map.texture.as_ref()),
    );
    for connected in &material.textures {
        if known.iter().all(|texture| texture.element.element_id != connected.texture.element.element_id) {
            ignored.leave_out(format!("the texture of `{}`", connected.material_prop));
        }
    }

    let is_on = |map: &MaterialMap| map.has_value && !map.feature_disabled && map.value_vec4.x != 0.0;
    let is_tinted = |map: &MaterialMap| {
        let ufbx::Vec4 { x, y, z, .. } = map.value_vec4;
        map.has_value && map.value_components >= 3 && (x != y || y != z)
    };
    // Blender repeats the base colour as the specular one, and the transparency of FBX's own shaders is alpha.
    let is_physical = material.features.pbr.enabled && material.shader_type != ShaderType::BlenderPhong;
    let has_highlight = is_physical || material.shader_type == ShaderType::FbxPhong;
    let is_glass = is_physical && is_on(&pbr.transmission_factor);
    let features = [
        (is_on(&pbr.subsurface_factor), "subsurface scattering"),
        (is_on(&pbr.sheen_factor), "sheen"),
        (is_on(&pbr.specular_anisotropy), "anisotropy"),
        (
            is_on(&pbr.thin_film_thickness)
                && (is_on(&pbr.thin_film_factor) || !pbr.thin_film_factor.has_value),
            "thin films",
        ),
        (is_on(&pbr.diffuse_roughness), "diffuse roughness"),
        (
            has_highlight && is_on(&pbr.specular_factor) && is_tinted(&pbr.specular_color),
            "the tint of highlights",
        ),
        (is_on(&pbr.coat_factor) && is_tinted(&pbr.coat_color), "the tint of a coat"),
        (is_glass && is_tinted(&pbr.transmission_color), "the colour of transmission"),
        (is_glass && is_on(&pbr.transmission_dispersion), "dispersion"),
    ];
    features.into_iter().filter(|&(is_used, _)| is_used).for_each(|(_, what)| ignored.leave_out(what));
}

// Turns a hit into what shading needs: a position, normals and material values.
#pragma once
#include "deform/normal.h"
#include "geom/hair.h"
#include "geom/material.h"
#include "geom/normal_map.h"
#include "geom/open_pbr.h"

// A surface as a ray has met it.
struct SurfaceInteraction {
    // Where new rays start: just off the surface on the side that the ray came from, and on the other.
    Vec3 near_origin, far_origin;
    // All normals face the ray. Every surface has two sides, so inverted tets and mirrors need no care.
    Vec3 geometric_normal, shading_normal, coat_normal;
    Vec3 emission;
    BsdfParameters parameters;
    OpenPbrLayers layers;
    FibrePoint fibre;
    // Whether the ray came from outside.
    bool front_facing;
    // What the functions of `SurfacePoint` with these names return.
    f32 ray_offset, seam_gap;
    // The source triangle, and its area as it is stretched here.
    u32 source;
    f32 area;
    u32 material;
    // For a transparent material: its opacity, and the share of rays that it stops. Both are one for others.
    f32 opacity, coverage;
};

// Whether a ray comes from outside, given whether it meets the back of the triangle as that is posed.
KERNEL_FN bool is_front_facing(const KernelScene& scene, u32 copy, bool from_behind) {
    return from_behind == bool(copy_flags(scene, copy) & COPY_MIRRORED);
}

// Bends a normal until it faces the ray. A smooth or mapped normal can face away near an outline.
KERNEL_FN Vec3 ensure_facing_ray(Vec3 normal, Vec3 direction) {
    constexpr f32 LEAST_COSINE = 0.01f;
    const f32 cosine = -dot(normal, direction);
    return cosine < LEAST_COSINE ? normalize_or(normal - direction * (LEAST_COSINE - cosine), -direction)
                                 : normal;
}

// Bends a normal until the ray's mirror image clears the true surface. A steep bump would mirror the ray into
// the surface, and be black.
KERNEL_FN Vec3 ensure_valid_reflection(Vec3 normal, Vec3 geometric_normal, Vec3 direction) {
    const Vec3 reflected = direction - normal * (2.0f * dot(direction, normal));
    const f32 least_cosine = min(-0.9f * dot(direction, geometric_normal), 0.1f);
    const f32 shortfall = least_cosine - dot(reflected, geometric_normal);
    if (!(shortfall > 0.0f)) {
        return normal;
    }
    const Vec3 raised = normalize_or(reflected + geometric_normal * shortfall, geometric_normal);
    return normalize_or(raised - direction, normal);
}

// Replaces the shading and coat normals by those of the material's normal maps.
KERNEL_FN void apply_normal_maps(const KernelScene& scene, const SurfacePoint& point,
                                 const Material& material, const Footprint& footprint, f32 ray_width,
                                 TextureAccess access, const TangentFrame& frame, Vec3 direction,
                                 SurfaceInteraction& surface) {
    const auto mapped = [&](u32 map, u32 input) {
        if (has_patterns(material)) {
            const PatternReader patterns(scene, point, material, ray_width, access);
            if (patterns.feeds(input)) {
                return ensure_facing_ray(pattern_normal(patterns, input, frame), direction);
            }
        }
        return ensure_facing_ray(mapped_normal(scene, material, map, footprint, frame), direction);
    };

    // Only metal and glass are bent for their reflection. A diffuse base loses little, and keeps its whole
    // relief.
    const Vec3 base = mapped(MAP_NORMAL, INPUT_NORMAL);
    const Vec3 bent = ensure_valid_reflection(base, surface.geometric_normal, direction);
    const f32 specular_share = max(surface.parameters.metallic, surface.parameters.transmission);
    surface.shading_normal = normalize(lerp(base, bent, specular_share));
    surface.coat_normal = ensure_valid_reflection(mapped(MAP_COAT_NORMAL, INPUT_COAT_NORMAL),
                                                  surface.geometric_normal, direction);
}

// The interaction of a ray that is `ray_width` across.
KERNEL_FN SurfaceInteraction surface_interaction(const KernelScene& scene, const Hit& hit, Vec3 direction,
                                                 f32 ray_width, TextureAccess access, bool from_camera) {
    const f32 dither = access.dither;
    const HitFragment fragment(scene, hit);
    const SurfacePoint point(scene, hit, fragment);
    const Material& material = scene.materials[point.triangle.material];
    const Footprint footprint = point.footprint(ray_width, dither);
    SurfaceInteraction surface;

    // Turn the geometric normal to face the ray.
    Vec3 geometric_normal = normalize_or(point.area_normal, -direction);
    const bool from_behind = dot(geometric_normal, direction) > 0.0f;
    if (from_behind) {
        geometric_normal = -geometric_normal;
    }
    surface.front_facing = !RICH || is_front_facing(scene, hit.copy, from_behind);

    // Take the mesh's normal to the world, and to the same side. A curve is smooth as it is.
    Vec3 rest_normal = geometric_normal;
    Vec3 normal = geometric_normal;
    if (point.is_curve()) {
        surface.front_facing = !from_behind;
    } else {
        rest_normal = rest_normal_at(point, geometric_normal);
        normal = is_deforming(scene, hit.copy) ? deformed_normal(scene, hit, point, rest_normal)
                                               : transform_normal(point.to_world, rest_normal);
        normal = normalize_or(normal, geometric_normal);
    }
    if (dot(normal, geometric_normal) < 0.0f) {
        normal = -normal;
    }
    surface.geometric_normal = geometric_normal;
    surface.coat_normal = ensure_facing_ray(normal, direction);
    surface.shading_normal = surface.coat_normal;

    // Evaluate the material.
    surface.parameters = bsdf_parameters_at(scene, point, material, footprint, ray_width, access,
                                            copy_tint(scene, hit.copy), surface.front_facing);
    surface.fibre = fibre_point(point, material, direction);

    // A tube or a ribbon has no inside for a ray to cross, so it is a thin sheet.
    const bool is_sheet = point.is_curve() && !point.curve.is_sphere;
    if (is_sheet) {
        surface.parameters.solid = false;
    }
    surface.layers = {};
    if (is_open_pbr(scene, material)) {
        const PatternReader patterns(scene, point, material, ray_width, access);
        surface.layers = open_pbr_layers_at(scene, patterns, surface.parameters);
        surface.layers.is_thin_walled |= is_sheet;
    }
    const bool has_normals =
        RICH && has_normal_map(scene, material) && (point.shape.uvs || has_patterns(material));
    const bool has_tangents = OPEN_PBR && surface.layers.is_anisotropic();
    if (has_normals || has_tangents) {
        const TangentFrame frame(point, rest_normal, normal, surface.front_facing,
                                 tangent_primvar(scene, material));
        if (has_normals) {
            apply_normal_maps(scene, point, material, footprint, ray_width, access, frame, direction,
                              surface);
        }
        if (has_tangents) {
            surface.layers.tangent = frame.to_world(surface.layers.tangent);
            surface.layers.coat_tangent = frame.to_world(surface.layers.coat_tangent);
        }
    }
    surface.opacity = 1.0f;
    surface.coverage = 1.0f;
    if (is_transparent_at(scene, point, material)) {
        surface.opacity = opacity_at(scene, point, material);
        surface.coverage = transparent_coverage(scene, point, material, surface.opacity, direction);
        fade_base(surface.parameters, surface.opacity);
    }

    // Find where new rays start. Backing off along the ray stays in space that it has crossed, even between a
    // surface and a seam's overlap, where the normal would lead through the surface.
    surface.ray_offset = point.ray_offset(hit, fragment);
    surface.seam_gap = point.seam_gap(hit);
    const Vec3 position = point.position();
    const f32 cosine = max(-dot(geometric_normal, direction), LEAST_DIVISOR);
    surface.near_origin = position - direction * min(surface.ray_offset / cosine, hit.t);
    surface.far_origin = position - geometric_normal * surface.ray_offset;

    // Only the camera's rays filter emission. Others must see what sampling it as a light does.
    const Footprint emission_footprint = {footprint.uv, from_camera ? footprint.width : 0.0f, dither};
    const f32 emission_width = from_camera ? ray_width : 0.0f;
    surface.emission =
        RICH ? emission_at(scene, point, material, emission_footprint, from_camera, emission_width)
             : make_vec3(0.0f);
    surface.source = fragment.fragment.source;
    surface.area = 0.5f * length(point.area_normal);
    surface.material = point.triangle.material;
    return surface;
}

// Evaluates a material at a point of a surface: its constants, times its textures and the vertex colours.
#pragma once
#include "geom/surface_point.h"

KERNEL_FN Rgba base_color_at(const KernelScene& scene, const SurfacePoint& point, const Material& material,
                             const Footprint& footprint) {
    const Rgba color = Rgba{material.parameters.base_color, material.alpha} *
                       read_map(scene, material, MAP_BASE_COLOR, footprint);
    if (!point.shape.colors) {
        return color;
    }
    const auto vertex_color = [&](int corner) {
        const u16* channels = point.shape.colors[point.triangle.corners[corner]].channels;
        return Rgba{{f32(channels[0]), f32(channels[1]), f32(channels[2])}, f32(channels[3])} *
               (1.0f / 65535.0f);
    };
    return color * interpolate(vertex_color(0), vertex_color(1), vertex_color(2), point.barycentrics);
}

// The share of a ray that the surface stops.
KERNEL_FN f32 opacity_at(const KernelScene& scene, const SurfacePoint& point, const Material& material) {
    if (material.alpha_mode == ALPHA_OPAQUE) {
        return 1.0f;
    }
    const f32 alpha = base_color_at(scene, point, material, point.footprint()).alpha;
    return material.alpha_mode == ALPHA_MASK ? f32(alpha >= material.alpha_cutoff) : clamp01(alpha);
}

KERNEL_FN Vec3 emission_at(const KernelScene& scene, const Material& material, const Footprint& footprint) {
    return to_film_space(scene, material.emission * read_map(scene, material, MAP_EMISSION, footprint).rgb);
}

// The BSDF's parameters, with colours in the film's space. Each map is read from the channel that glTF gives
// it.
KERNEL_FN BsdfParameters bsdf_parameters_at(const KernelScene& scene, const SurfacePoint& point,
                                            const Material& material, const Footprint& footprint, Vec3 tint,
                                            bool front_facing) {
    const auto read = [&](u32 map) { return read_map(scene, material, map, footprint); };
    BsdfParameters parameters = material.parameters;

    const Vec3 base_color = base_color_at(scene, point, material, footprint).rgb * tint;
    const Vec3 metallic_roughness = read(MAP_METALLIC_ROUGHNESS).rgb;
    parameters.base_color = albedo_to_film_space(scene, base_color);
    parameters.metallic *= metallic_roughness.z;
    parameters.roughness *= metallic_roughness.y;
    if (!RICH) {
        return parameters;
    }

    parameters.specular *= read(MAP_SPECULAR).alpha;
    parameters.reflectance =
        albedo_to_film_space(scene, parameters.reflectance * read(MAP_SPECULAR_COLOR).rgb);
    if (parameters.transmission > 0.0f) {
        parameters.transmission *= read(MAP_TRANSMISSION).rgb.x;
    }
    if (!front_facing) {
        parameters.eta = 1.0f / parameters.eta;
    }
    if (parameters.translucency > 0.0f) {
        parameters.translucency *= read(MAP_TRANSLUCENCY).alpha;
        const Vec3 color = parameters.translucency_color * read(MAP_TRANSLUCENCY_COLOR).rgb;
        const Vec3 base_tint = material.tints_translucency ? base_color : make_vec3(1.0f);
        parameters.translucency_color = albedo_to_film_space(scene, color * base_tint);
    }
    if (max_component(parameters.sheen_color) > 0.0f) {
        parameters.sheen_color =
            albedo_to_film_space(scene, parameters.sheen_color * read(MAP_SHEEN_COLOR).rgb);
        parameters.sheen_roughness *= read(MAP_SHEEN_ROUGHNESS).alpha;
    }
    if (parameters.coat > 0.0f) {
        parameters.coat *= read(MAP_COAT).rgb.x;
        parameters.coat_roughness *= read(MAP_COAT_ROUGHNESS).rgb.y;
    }
    return parameters;
}

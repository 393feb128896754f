// Evaluates a material at a point of a surface: its constants, times its textures, its patterns and the
// vertex colours.
#pragma once
#include "bsdf/albedo.h"
#include "pattern/evaluate.h"

// A transparent surface stops at least this share of rays, so that none of them carries too much light.
constexpr f32 LEAST_COVERAGE = 1.0f / 256.0f;

KERNEL_FN Rgba base_color_at(const KernelScene& scene, const SurfacePoint& point, const Material& material,
                             const Footprint& footprint) {
    const Rgba color = Rgba{material.parameters.base_color, material.alpha} *
                       read_map(scene, material, MAP_BASE_COLOR, footprint);
    if (!point.shape.colors) {
        return color;
    }
    const auto vertex_color = [&](u32 vertex) {
        const u16* channels = point.shape.colors[vertex].channels;
        return Rgba{{f32(channels[0]), f32(channels[1]), f32(channels[2])}, f32(channels[3])} *
               (1.0f / 65535.0f);
    };
    const u32(&corners)[3] = point.triangle.corners;
    const Rgba of_corners = interpolate(vertex_color(corners[0]), vertex_color(corners[1]),
                                        vertex_color(corners[2]), point.barycentrics);
    if (!point.is_curve()) {
        return color * of_corners;
    }
    // A Catmull-Rom curve can overshoot its vertices.
    const Rgba on_curve = point.with_last_vertex(of_corners, vertex_color);
    return color * Rgba{clamp01(on_curve.rgb), clamp01(on_curve.alpha)};
}

// How opaque the surface is.
KERNEL_FN f32 opacity_at(const KernelScene& scene, const SurfacePoint& point, const Material& material) {
    if (material.alpha_mode == ALPHA_OPAQUE) {
        return 1.0f;
    }
    f32 alpha = base_color_at(scene, point, material, point.footprint()).alpha;
    if (has_patterns(material)) {
        const PatternReader patterns(scene, point, material);
        alpha *= patterns.share(INPUT_ALPHA);
        const f32 cutoff = patterns.number(INPUT_ALPHA_CUTOFF, 0.0f);
        if (cutoff > 0.0f) {
            return f32(alpha >= cutoff);
        }
    }
    return material.alpha_mode == ALPHA_MASK ? f32(alpha >= material.alpha_cutoff) : clamp01(alpha);
}

// Whether the surface reflects and emits in full, however clear it is.
KERNEL_FN bool is_transparent_at(const KernelScene& scene, const SurfacePoint& point,
                                 const Material& material) {
    return PATTERNS && material.alpha_mode == ALPHA_TRANSPARENT &&
           !(PatternReader(scene, point, material).number(INPUT_ALPHA_CUTOFF, 0.0f) > 0.0f);
}

// The share of rays that a transparent surface stops: its opacity, and about what its clear part reflects.
KERNEL_FN f32 transparent_coverage(const KernelScene& scene, const SurfacePoint& point,
                                   const Material& material, f32 opacity, Vec3 direction) {
    const f32 cosine = abs(dot(normalize_or(point.area_normal, direction), direction));
    const Vec2 ggx_albedo = read_albedo(scene.albedos, TABLE_GGX, cosine, material.parameters.roughness);
    const f32 f0 = scene.patterns.sets[material.patterns].sheet_reflectance;
    const f32 reflected = f0 * ggx_albedo.x + material.parameters.specular * ggx_albedo.y;
    return lerp(clamp(reflected, LEAST_COVERAGE, 1.0f), 1.0f, opacity);
}

// The share of rays in this direction that the surface stops.
KERNEL_FN f32 coverage_at(const KernelScene& scene, const SurfacePoint& point, const Material& material,
                          Vec3 direction) {
    const f32 opacity = opacity_at(scene, point, material);
    if (!is_transparent_at(scene, point, material)) {
        return opacity;
    }
    return transparent_coverage(scene, point, material, opacity, direction);
}

// Leaves a transparent surface only its opacity's share of all but its gloss and its coat. What the base
// loses goes to black translucency, which absorbs it.
KERNEL_FN void fade_base(BsdfParameters& parameters, f32 opacity) {
    const f32 dielectric = opacity * (1.0f - parameters.metallic);
    parameters.metallic *= opacity;
    const f32 kept = min(dielectric / max(1.0f - parameters.metallic, LEAST_DIVISOR), 1.0f);
    const f32 translucent = kept * parameters.translucency;
    parameters.translucency = 1.0f - kept + translucent;
    parameters.translucency_color =
        parameters.translucency_color * (translucent / max(parameters.translucency, LEAST_DIVISOR));
    parameters.sheen_color = parameters.sheen_color * opacity;
}

// The radiance that a ray sees. Patterns are filtered over `ray_width`.
KERNEL_FN Vec3 emission_at(const KernelScene& scene, const SurfacePoint& point, const Material& material,
                           const Footprint& footprint, bool from_camera, f32 ray_width) {
    Vec3 emission = material.emission * read_map(scene, material, MAP_EMISSION, footprint).rgb;
    if (has_patterns(material)) {
        const PatternReader patterns(scene, point, material, ray_width, {footprint.dither});
        const u32 light = from_camera ? INPUT_SEEN_LIGHT : INPUT_LIGHT;
        const Vec3 of_pattern = patterns.color(patterns.feeds(light) ? light : INPUT_EMISSION);
        emission = patterns.feeds(light) ? of_pattern : emission * of_pattern;
    }
    return to_film_space(scene, emission);
}

// The mean radiance of a point that is sampled as a light, which may be partly clear.
KERNEL_FN Vec3 light_radiance_at(const KernelScene& scene, const SurfacePoint& point,
                                 const Material& material) {
    const f32 presence =
        is_transparent_at(scene, point, material) ? 1.0f : opacity_at(scene, point, material);
    return emission_at(scene, point, material, point.footprint(), false, 0.0f) * presence;
}

// Applies all the patterns that feed a BSDF, with colours in Rec.709.
KERNEL_FN void apply_patterns(const PatternReader& patterns, BsdfParameters& parameters, Vec3& base_color) {
    constexpr f32 GREATEST_ETA = 1000.0f;
    base_color = base_color * patterns.wide_color(INPUT_BASE_COLOR);
    parameters.metallic *= patterns.share(INPUT_METALLIC);
    parameters.roughness *= patterns.share(INPUT_ROUGHNESS);
    parameters.specular *= patterns.share(INPUT_SPECULAR);
    parameters.reflectance = parameters.reflectance * patterns.wide_color(INPUT_SPECULAR_COLOR);
    parameters.transmission *= patterns.share(INPUT_TRANSMISSION);
    parameters.translucency *= patterns.share(INPUT_TRANSLUCENCY);
    parameters.translucency_color = parameters.translucency_color * patterns.color(INPUT_TRANSLUCENCY_COLOR);
    parameters.sheen_color = parameters.sheen_color * patterns.color(INPUT_SHEEN_COLOR);
    parameters.sheen_roughness *= patterns.share(INPUT_SHEEN_ROUGHNESS);
    parameters.coat *= patterns.share(INPUT_COAT);
    parameters.coat_roughness *= patterns.share(INPUT_COAT_ROUGHNESS);
    if (patterns.feeds(INPUT_IOR)) {
        const f32 eta = clamp(patterns.number(INPUT_IOR, 1.0f), LEAST_ETA, GREATEST_ETA);
        const f32 ratio = normal_reflectance(eta) / normal_reflectance(parameters.eta);
        parameters.reflectance = parameters.reflectance * ratio;
        parameters.eta = eta;
    }
    if (patterns.feeds(INPUT_COAT_IOR)) {
        const f32 eta = clamp(patterns.number(INPUT_COAT_IOR, 1.0f), 1.0f, GREATEST_ETA);
        parameters.coat_reflectance = normal_reflectance(eta);
    }
}

// The BSDF's parameters, with colours in the film's space. Each map is read from the channel that glTF gives
// it.
KERNEL_FN BsdfParameters bsdf_parameters_at(const KernelScene& scene, const SurfacePoint& point,
                                            const Material& material, const Footprint& footprint,
                                            f32 ray_width, TextureAccess access, Vec3 tint,
                                            bool front_facing) {
    const auto read = [&](u32 map) { return read_map(scene, material, map, footprint); };
    BsdfParameters parameters = material.parameters;

    Vec3 base_color = base_color_at(scene, point, material, footprint).rgb * tint;
    if (RICH) {
        base_color = base_color * varied_color(scene, point.copy, point.triangle.material);
    }
    if (has_patterns(material)) {
        const PatternReader patterns(scene, point, material, ray_width, access);
        apply_patterns(patterns, parameters, base_color);
    }
    const Vec3 metallic_roughness = read(MAP_METALLIC_ROUGHNESS).rgb;
    const bool is_wide = is_open_pbr(scene, material);
    parameters.base_color =
        is_wide ? wide_albedo_to_film_space(scene, base_color) : albedo_to_film_space(scene, base_color);
    parameters.metallic *= metallic_roughness.z;
    parameters.roughness *= metallic_roughness.y;
    if (!RICH) {
        return parameters;
    }

    parameters.specular *= read(MAP_SPECULAR).alpha;
    const Vec3 reflectance = parameters.reflectance * read(MAP_SPECULAR_COLOR).rgb;
    parameters.reflectance =
        is_wide ? wide_albedo_to_film_space(scene, reflectance) : albedo_to_film_space(scene, reflectance);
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

// Random walks within solids that scatter light: under a subsurface, or in cloudy glass.
//
// Each step is one of the path's own rays, which ends where the medium next scatters it. So a walk meets the
// same posed surface that any ray does, in every mode. The distance is drawn for one channel, in proportion
// to the throughput, and weighted by all three (Chiang, Kutz and Burley, "Practical and Controllable
// Subsurface Scattering for Production Path Tracing", 2016).
#pragma once
#include "integrator/path_state.h"
#include "volume/phase.h"

// A walk that has scattered this often is cut short.
constexpr u32 MAX_WALK_STEPS = 256;
// A walk plays Russian roulette once it carries less than this share of the light.
constexpr f32 WALK_ROULETTE_WEIGHT = 0.0625f;
// A mean free path is at least this many times the height at which rays start off their surface.
constexpr f32 LEAST_RADIUS_OFFSETS = 16.0f;

// The probability that each channel is the one that a distance is drawn for.
KERNEL_FN Vec3 channel_probabilities(const Path& path) {
    return path.throughput / max(3.0f * average(path.throughput), LEAST_DIVISOR);
}

// The probability that the path's ray comes this far without being scattered.
KERNEL_FN f32 reach_probability(const Path& path, f32 distance) {
    if (!path.is_walking()) {
        return 1.0f;
    }
    return max(dot(channel_probabilities(path), exp(path.interior.extinction * -distance)), LEAST_DIVISOR);
}

// Draws how far the path's next ray goes in its medium.
KERNEL_FN void draw_free_path(Path& path) {
    const Vec2 u = path.sampler.next_2d();
    const Vec3 probabilities = channel_probabilities(path);
    const int channel = u.x < probabilities.x ? 0 : u.x < probabilities.x + probabilities.y ? 1 : 2;
    const f32 extinction = max(component(path.interior.extinction, channel), LEAST_DIVISOR);
    path.interior.distance = max(-log(1.0f - u.y), F32_STEP) / extinction;
}

// Starts a walk from the surface that the path has just left, in the direction that it has.
KERNEL_FN void start_walk(Path& path, Vec3 extinction, Vec3 albedo, f32 anisotropy) {
    const bool is_beyond = path.passes_through(path.direction);
    Interior& interior = path.interior;
    interior.extinction = extinction;
    interior.albedo = albedo;
    interior.anisotropy = clamp(anisotropy, -GREATEST_ANISOTROPY, GREATEST_ANISOTROPY);
    interior.entry_point = is_beyond ? path.last.far_origin : path.origin;
    interior.entry_normal = is_beyond ? path.last.geometric_normal : -path.last.geometric_normal;
    interior.steps = 0;
}

// The single-scattering albedo at which a deep medium reflects this share of diffuse light. It is van de
// Hulst's, as OpenPBR's specification inverts it.
KERNEL_FN f32 scattering_albedo(f32 color, f32 anisotropy) {
    const f32 similarity =
        4.09712f + 4.20863f * color - sqrt(9.59217f + color * (41.6808f + 17.7126f * color));
    return clamp01((1.0f - square(similarity)) / (1.0f - anisotropy * square(similarity)));
}

// Takes a path whose direction leads through a surface into that surface's subsurface.
KERNEL_FN void enter_subsurface(Path& path, const SurfaceInteraction& surface) {
    const OpenPbrLayers& layers = surface.layers;
    const f32 anisotropy = min(layers.subsurface_anisotropy, GREATEST_ANISOTROPY);
    const Vec3 color = layers.subsurface_color;
    const Vec3 albedo = {scattering_albedo(color.x, anisotropy), scattering_albedo(color.y, anisotropy),
                         scattering_albedo(color.z, anisotropy)};
    const Vec3 radius = max(layers.subsurface_radius, make_vec3(LEAST_RADIUS_OFFSETS * surface.ray_offset));
    start_walk(path, safe_reciprocal(radius), albedo, anisotropy);
    path.interior.material = surface.material;
    path.interior.entered_front = surface.front_facing;
}

// Makes a subsurface that is too shallow for rays to resolve into the diffuse surface that it looks like.
KERNEL_FN void flatten_shallow_subsurface(SurfaceInteraction& surface) {
    OpenPbrLayers& layers = surface.layers;
    if (!layers.is_thin_walled &&
        max_component(layers.subsurface_radius) < LEAST_RADIUS_OFFSETS * surface.ray_offset) {
        layers.is_thin_walled = true;
        layers.subsurface_anisotropy = -1.0f;
    }
}

// Gives a path that has left a surface the medium that its ray goes into, and the length of that ray.
KERNEL_FN void choose_interior(const KernelScene& scene, Path& path) {
    path.interior.distance = FAR;
    if (!path.is_under_surface()) {
        const u32 medium = path.medium();
        if (medium == NONE || !is_open_pbr(scene, scene.materials[medium])) {
            return;
        }
        const Material& material = scene.materials[medium];
        const Vec3* values = scene.patterns.sets[material.patterns].open_pbr_values;
        const Vec3 scattering = values[INPUT_SCATTERING - FIRST_OPEN_PBR_INPUT];
        if (!(max_component(scattering) > 0.0f)) {
            return;
        }
        const Vec3 albedo = scattering / max(material.absorption, make_vec3(LEAST_DIVISOR));
        start_walk(path, material.absorption, albedo,
                   values[INPUT_SCATTERING_ANISOTROPY - FIRST_OPEN_PBR_INPUT].x);
    }
    draw_free_path(path);
}

// Takes a long walk back to where it came in, with the share of its light that diffusion would bring up from
// its depth, and sends it out from there.
KERNEL_FN void cut_walk_short(Path& path) {
    Interior& interior = path.interior;
    const Vec3 one = make_vec3(1.0f);
    const Vec3 decay =
        safe_sqrt((one - interior.albedo) * (one - interior.albedo * interior.anisotropy) * 3.0f);
    const f32 depth = max(dot(interior.entry_point - path.origin, interior.entry_normal), 0.0f);
    path.throughput = path.throughput * exp(interior.extinction * decay * -depth);
    path.origin = interior.entry_point;
    path.direction = Basis(interior.entry_normal).to_world(sample_cosine_hemisphere(path.sampler.next_2d()));
    interior.distance = FAR;
}

// The event of a ray that ends within its medium.
KERNEL_FN void scatter_in_interior(Path& path) {
    Interior& interior = path.interior;
    const Vec3 densities = interior.extinction * exp(interior.extinction * -interior.distance);
    const f32 pdf = dot(channel_probabilities(path), densities);
    path.throughput = path.throughput * interior.albedo * densities / pdf;
    const f32 survival = min(max_component(path.throughput) / WALK_ROULETTE_WEIGHT, 1.0f);
    if (!(pdf > 0.0f && to_unit_float(path.sampler.next_bits()) < survival)) {
        return;
    }
    path.throughput = path.throughput / survival;

    // From here the path is at no surface, and no light has been sampled for it.
    path.origin = path.next_query().ray.origin + path.direction * interior.distance;
    path.distance_travelled += interior.distance;
    path.last.near_medium = path.medium();
    path.last.geometric_normal = make_vec3(0.0f);
    path.last.t_min = 0.0f;
    path.bsdf_pdf = FAR;
    path.alive = true;

    if (++interior.steps < MAX_WALK_STEPS) {
        const Vec3 scattered = sample_henyey_greenstein(interior.anisotropy, path.sampler.next_2d());
        path.direction = normalize(Basis(path.direction).to_world(scattered));
        draw_free_path(path);
    } else {
        cut_walk_short(path);
    }
}

// Whether a walk under a surface meets that material from outside again. That is a seam's overlap, or one
// part of a body within another, and the walk goes on through it.
KERNEL_FN bool is_within_subsurface(const Path& path, const SurfaceInteraction& surface) {
    return surface.material == path.interior.material && surface.front_facing == path.interior.entered_front;
}

// Whether a walk under a surface has come to a way out.
KERNEL_FN bool leaves_subsurface(const Path& path, const SurfaceInteraction& surface) {
    return path.is_under_surface() && surface.front_facing != path.interior.entered_front;
}

// Turns that surface into a white sheet, from which the light leaves diffusely.
KERNEL_FN void become_subsurface_exit(SurfaceInteraction& surface) {
    surface.parameters = {};
    surface.parameters.roughness = 1.0f;
    surface.parameters.translucency = 1.0f;
    surface.parameters.translucency_color = make_vec3(1.0f);
    surface.layers = {};
    surface.emission = make_vec3(0.0f);
    surface.coverage = 1.0f;
}

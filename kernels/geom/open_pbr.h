// Evaluates OpenPBR's own inputs at a point of a surface.
#pragma once
#include "bsdf/open_pbr_layers.h"
#include "util/color.h"

// `patterns` is a `PatternReader`, or anything else with its `set` and its `open_pbr`. A layer's inputs are
// read only where it is present. Tangents are left in the surface's frame.
template <class Reader>
KERNEL_FN OpenPbrLayers open_pbr_layers_at(const KernelScene& scene, const Reader& patterns,
                                           const BsdfParameters& parameters) {
    const auto number = [&](u32 input) { return patterns.open_pbr(input).x; };
    const auto share = [&](u32 input) { return clamp01(number(input)); };
    const auto color = [&](u32 input) { return wide_albedo_to_film_space(scene, patterns.open_pbr(input)); };

    OpenPbrLayers layers = {};
    layers.is_used = true;
    layers.is_thin_walled = patterns.set.is_thin_walled;
    layers.diffuse_roughness = share(INPUT_DIFFUSE_ROUGHNESS);
    layers.specular_color = clamp01(parameters.reflectance / normal_reflectance(parameters.eta));
    layers.anisotropy = share(INPUT_ANISOTROPY);
    if (layers.anisotropy > 0.0f) {
        layers.tangent = patterns.open_pbr(INPUT_TANGENT);
    }

    if (parameters.transmission > 0.0f) {
        // Glass with no colour of its own takes the base's, as glTF's does.
        const bool has_color =
            patterns.set.open_pbr_inputs >> (INPUT_TRANSMISSION_COLOR - FIRST_OPEN_PBR_INPUT) & 1;
        const Vec3 of_base = parameters.solid ? safe_sqrt(parameters.base_color) : parameters.base_color;
        layers.transmission_color = has_color ? color(INPUT_TRANSMISSION_COLOR) : of_base;
        layers.dispersion = share(INPUT_DISPERSION);
    }

    layers.subsurface = share(INPUT_SUBSURFACE);
    if (layers.subsurface > 0.0f) {
        const bool has_color =
            patterns.set.open_pbr_inputs >> (INPUT_SUBSURFACE_COLOR - FIRST_OPEN_PBR_INPUT) & 1;
        layers.subsurface_color = has_color ? color(INPUT_SUBSURFACE_COLOR) : parameters.base_color;
        layers.subsurface_radius = to_film_space(scene, patterns.open_pbr(INPUT_SUBSURFACE_RADIUS));
        layers.subsurface_anisotropy = clamp(number(INPUT_SUBSURFACE_ANISOTROPY), -1.0f, 1.0f);
    }

    if (parameters.coat > 0.0f) {
        layers.coat_color = color(INPUT_COAT_COLOR);
        layers.coat_darkening = share(INPUT_COAT_DARKENING);
        layers.coat_anisotropy = share(INPUT_COAT_ANISOTROPY);
    }
    if (layers.coat_anisotropy > 0.0f) {
        layers.coat_tangent = patterns.open_pbr(INPUT_COAT_TANGENT);
    }

    layers.fuzz = share(INPUT_FUZZ);
    if (layers.fuzz > 0.0f) {
        layers.fuzz_color = color(INPUT_FUZZ_COLOR);
        layers.fuzz_roughness = share(INPUT_FUZZ_ROUGHNESS);
    }

    layers.film.weight = share(INPUT_THIN_FILM);
    if (layers.film.weight > 0.0f) {
        layers.film.thickness = clamp(number(INPUT_THIN_FILM_THICKNESS), 0.0f, 1e3f);
        layers.film.ior = clamp(number(INPUT_THIN_FILM_IOR), 1.0f, 1e3f);
        layers.film.to_color_space = scene.to_film;
    }
    return layers;
}

// Weights a BSDF's lobes with glTF's Fresnel terms, which are Schlick's, and with none of OpenPBR's further
// layers.
#pragma once
#include "bsdf/albedo.h"
#include "bsdf/layered.h"

// Returns the share of the light that passes the coat.
KERNEL_FN f32 add_gltf_coat(Bsdf& bsdf, const Vec2* albedo_tables, const BsdfParameters& parameters) {
    const Vec2 ggx_albedo =
        read_albedo(albedo_tables, TABLE_GGX, dot(bsdf.wo, bsdf.coat_normal), parameters.coat_roughness);
    const f32 compensation = 1.0f / (ggx_albedo.x + ggx_albedo.y) - 1.0f;
    bsdf.coat_weight = parameters.coat * (1.0f + bsdf.coat_f0 * compensation);
    bsdf.count_lobe(LOBE_COAT, make_vec3(bsdf.coat_weight * (bsdf.coat_f0 * ggx_albedo.x + ggx_albedo.y)));
    return max(1.0f - bsdf.probabilities[LOBE_COAT], 0.0f);
}

// Returns what is left of the share of the light that reaches the sheen.
KERNEL_FN f32 add_sheen(Bsdf& bsdf, const Vec2* albedo_tables, const BsdfParameters& parameters, f32 share) {
    const f32 sheen_albedo = read_albedo(albedo_tables, TABLE_SHEEN, bsdf.wo.z, bsdf.sheen_roughness).x;
    bsdf.sheen_weight = parameters.sheen_color * (share / max(sheen_albedo, 1.0f));
    bsdf.count_lobe(LOBE_SHEEN, bsdf.sheen_weight * sheen_albedo);
    return max(share - max_component(bsdf.sheen_weight) * sheen_albedo, 0.0f);
}

// Returns what is left of the dielectric's share of the light.
KERNEL_FN f32 add_gltf_glass(Bsdf& bsdf, const Vec2* albedo_tables, const BsdfParameters& parameters,
                             f32 dielectric) {
    const f32 share = dielectric * parameters.transmission;
    const f32 weight = share / read_glass_albedo(albedo_tables, bsdf.wo.z, parameters.roughness, bsdf.eta);
    bsdf.glass_weight = make_vec3(weight);
    // Light crosses a solid's surface twice, and takes its colour once.
    bsdf.transmission_weight = safe_sqrt(parameters.base_color) * (weight / square(bsdf.eta));
    bsdf.count_lobe(LOBE_GLASS, parameters.base_color * share);
    // Even black glass reflects, so it is drawn whatever its colour.
    bsdf.probabilities[LOBE_GLASS] = share;
    return dielectric - share;
}

// Shares the light that passes the dielectric's gloss between thin glass, translucency and diffuse
// reflection.
KERNEL_FN void add_gltf_base(Bsdf& bsdf, const BsdfParameters& parameters, f32 share, f32 single_scattering) {
    if (RICH && !parameters.solid && parameters.transmission > 0.0f) {
        bsdf.transmission_weight =
            parameters.base_color * (share * parameters.transmission / single_scattering);
        share *= 1.0f - parameters.transmission;
        bsdf.count_lobe(LOBE_THIN_GLASS, bsdf.transmission_weight * single_scattering);
    }
    if (RICH && parameters.translucency > 0.0f) {
        bsdf.translucent_weight = parameters.translucency_color * (share * parameters.translucency);
        share *= 1.0f - parameters.translucency;
        bsdf.count_lobe(LOBE_TRANSLUCENT, bsdf.translucent_weight);
    }
    bsdf.diffuse_weight = parameters.base_color * share;
    bsdf.count_lobe(LOBE_DIFFUSE, bsdf.diffuse_weight);
}

KERNEL_FN void weigh_as_gltf(Bsdf& bsdf, const Vec2* albedo_tables, const BsdfParameters& parameters) {
    // Go down through the layers. `remaining` is the share of the light that those above have let through.
    f32 remaining = 1.0f;
    if (RICH && parameters.coat > 0.0f) {
        remaining = add_gltf_coat(bsdf, albedo_tables, parameters);
    }
    if (RICH && max_component(parameters.sheen_color) > 0.0f) {
        remaining = add_sheen(bsdf, albedo_tables, parameters, remaining);
    }

    // Share that between metal, solid glass and the other dielectrics.
    const Vec2 ggx_albedo = read_albedo(albedo_tables, TABLE_GGX, bsdf.wo.z, parameters.roughness);
    const f32 single_scattering = ggx_albedo.x + ggx_albedo.y;
    const f32 compensation = 1.0f / single_scattering - 1.0f;
    f32 dielectric = remaining * (1.0f - parameters.metallic);
    if (RICH && parameters.solid && parameters.transmission > 0.0f) {
        dielectric = add_gltf_glass(bsdf, albedo_tables, parameters, dielectric);
    }

    // The metal and the dielectric's gloss have the same roughness, so they make one lobe.
    const Vec3 color = parameters.base_color;
    const Vec3 f0 = parameters.reflectance;
    const Vec3 metal = (make_vec3(1.0f) + color * compensation) * (parameters.metallic * remaining);
    const Vec3 gloss = (make_vec3(1.0f) + f0 * compensation) * parameters.specular;
    bsdf.specular_f0 = metal * color + gloss * f0 * dielectric;
    bsdf.specular_f90 = metal + gloss * dielectric;
    bsdf.count_lobe(LOBE_SPECULAR, bsdf.specular_f0 * ggx_albedo.x + bsdf.specular_f90 * ggx_albedo.y);

    const Vec3 gloss_albedo = gloss * (f0 * ggx_albedo.x + make_vec3(ggx_albedo.y));
    add_gltf_base(bsdf, parameters, dielectric * max(1.0f - max_component(gloss_albedo), 0.0f),
                  single_scattering);
    bsdf.normalize_probabilities(single_scattering);
}

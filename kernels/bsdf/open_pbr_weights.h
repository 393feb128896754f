// Weights a BSDF's lobes as OpenPBR Surface 1.1 does. Where that leaves a choice, this makes the one of
// MaterialX's graph for it.
#pragma once
#include "bsdf/gltf_weights.h"
#include "bsdf/microfacet_albedo.h"
#include "bsdf/open_pbr_layers.h"

// Returns the share of the light that passes the fuzz.
KERNEL_FN f32 add_fuzz(Bsdf& bsdf, const OpenPbrLayers& layers) {
    bsdf.open_pbr.fuzz = make_fuzz(bsdf.wo, layers.fuzz_roughness);
    const f32 scattered = layers.fuzz * bsdf.open_pbr.fuzz.albedo;
    bsdf.open_pbr.fuzz_weight = layers.fuzz_color * scattered;
    bsdf.count_lobe(LOBE_FUZZ, bsdf.open_pbr.fuzz_weight);
    return 1.0f - scattered;
}

// What multiplies the base because the coat's underside sends light back to it, to be absorbed again.
KERNEL_FN Vec3 coat_darkening(const BsdfParameters& parameters, const OpenPbrLayers& layers, f32 coat_ior) {
    const Vec3 one = make_vec3(1.0f);
    const Vec3 opaque = lerp(parameters.base_color, layers.subsurface_color, layers.subsurface);
    const Vec3 dielectric = lerp(opaque, one, parameters.transmission);
    const Vec3 base_albedo =
        lerp(dielectric, parameters.base_color * parameters.specular, parameters.metallic);
    const f32 escaping = (1.0f - parameters.coat_reflectance) / square(coat_ior);
    const Vec3 darkening = make_vec3(escaping) / (one - base_albedo * (1.0f - escaping));
    return lerp(one, darkening, parameters.coat * layers.coat_darkening);
}

// Returns what is left of the share of the light that reaches the coat.
KERNEL_FN Vec3 add_coat(Bsdf& bsdf, const Vec2* albedo_tables, const BsdfParameters& parameters,
                        const OpenPbrLayers& layers, f32 share) {
    const f32 ior = bsdf.open_pbr.coat_ior;
    bsdf.coat_ggx = Ggx(parameters.coat_roughness, layers.coat_anisotropy);
    const MicrofacetAlbedo albedo = reflection_albedo(albedo_tables, bsdf.coat_ggx, parameters.coat_roughness,
                                                      bsdf.coat_basis().to_local(bsdf.wo), ior, {});
    const f32 weight = parameters.coat * (1.0f + bsdf.coat_f0 * (1.0f / albedo.mirror - 1.0f));
    const f32 reflected = min(weight * albedo.gloss.x, 1.0f);
    bsdf.coat_weight = share * weight;
    bsdf.count_lobe(LOBE_COAT, make_vec3(share * reflected));

    const Vec3 tint = lerp(make_vec3(1.0f), layers.coat_color, parameters.coat);
    return tint * coat_darkening(parameters, layers, ior) * (share * (1.0f - reflected));
}

// The base's roughness, as it is seen through a rough coat.
KERNEL_FN f32 coated_roughness(const BsdfParameters& parameters) {
    const f32 variance =
        square(square(parameters.roughness)) + 2.0f * square(square(parameters.coat_roughness));
    return lerp(parameters.roughness, sqrt(sqrt(min(variance, 1.0f))), parameters.coat);
}

// The index that the dielectric reflects by. A coat on it lowers that, and so does a specular weight below
// one.
KERNEL_FN f32 reflecting_ior(const BsdfParameters& parameters, f32 coat_ior) {
    const f32 ior = max(parameters.eta, 1.0f / parameters.eta);
    const f32 under_coat = max(ior / coat_ior, coat_ior / ior);
    return ior_of_reflectance(parameters.specular *
                              normal_reflectance(lerp(ior, under_coat, parameters.coat)));
}

KERNEL_FN void add_solid_glass(Bsdf& bsdf, const Vec2* albedo_tables, const OpenPbrLayers& layers,
                               f32 roughness, Vec3 share) {
    const DielectricFresnel fresnel = {bsdf.open_pbr.gloss.reflecting_ior, bsdf.eta};
    const Vec3 weight =
        share / glass_albedo(albedo_tables, bsdf.ggx, roughness, bsdf.wo, fresnel, layers.film);
    // The tint is on the outside. Within, it would dim each total reflection.
    bsdf.glass_weight = bsdf.eta > 1.0f ? weight * layers.specular_color : weight;
    bsdf.transmission_weight = weight * layers.transmission_color / square(bsdf.eta);
    bsdf.count_lobe(LOBE_GLASS, layers.transmission_color * share);
    // Even black glass reflects, so it is drawn whatever its colour.
    bsdf.probabilities[LOBE_GLASS] = average(share);
}

// Shares the light that reaches the opaque base between translucency, the subsurface and diffuse reflection.
KERNEL_FN void add_opaque_base(Bsdf& bsdf, const BsdfParameters& parameters, const OpenPbrLayers& layers,
                               Vec3 share) {
    bsdf.translucent_weight = parameters.translucency_color * share * parameters.translucency;
    share = share * (1.0f - parameters.translucency);

    Vec3 color = parameters.base_color;
    if (layers.is_thin_walled) {
        // A sheet's subsurface scatters diffusely to both sides.
        const f32 forward = 0.5f * (1.0f + layers.subsurface_anisotropy);
        bsdf.translucent_weight += layers.subsurface_color * share * (layers.subsurface * forward);
        const f32 backward = layers.subsurface * (1.0f - forward);
        const f32 reflected = 1.0f - layers.subsurface + backward;
        color = lerp(color, layers.subsurface_color, backward / max(reflected, LEAST_DIVISOR));
        share = share * reflected;
    } else {
        // The walk under the surface gives the light its colour.
        bsdf.open_pbr.subsurface_weight = share * layers.subsurface;
        bsdf.count_lobe(LOBE_SUBSURFACE, bsdf.open_pbr.subsurface_weight * layers.subsurface_color);
        share = share * (1.0f - layers.subsurface);
    }
    bsdf.count_lobe(LOBE_TRANSLUCENT, bsdf.translucent_weight);
    bsdf.open_pbr.diffuse = {color, layers.diffuse_roughness};
    bsdf.diffuse_weight = share;
    bsdf.count_lobe(LOBE_DIFFUSE, color * share);
}

// `coat_tangent` is local, as the BSDF's directions are.
KERNEL_FN void weigh_as_open_pbr(Bsdf& bsdf, const Vec2* albedo_tables, const BsdfParameters& parameters,
                                 const OpenPbrLayers& layers, Vec3 coat_tangent) {
    const Vec3 one = make_vec3(1.0f);
    OpenPbrLobes& lobes = bsdf.open_pbr;
    lobes.is_used = true;
    lobes.film = layers.film;
    lobes.coat_ior = ior_of_reflectance(parameters.coat_reflectance);
    lobes.coat_tangent = coat_tangent;

    // Go down through the layers. `remaining` is the share of the light that those above have let through.
    f32 uncoated = layers.fuzz > 0.0f ? add_fuzz(bsdf, layers) : 1.0f;
    if (max_component(parameters.sheen_color) > 0.0f) {
        uncoated = add_sheen(bsdf, albedo_tables, parameters, uncoated);
    }
    const Vec3 remaining = parameters.coat > 0.0f
                               ? add_coat(bsdf, albedo_tables, parameters, layers, uncoated)
                               : make_vec3(uncoated);

    // Share that between metal, solid glass and the other dielectrics.
    const f32 roughness = coated_roughness(parameters);
    const f32 ior = reflecting_ior(parameters, lobes.coat_ior);
    bsdf.ggx = Ggx(roughness, layers.anisotropy);
    lobes.metal = {parameters.base_color, layers.specular_color};
    lobes.gloss = {ior, ior};
    Vec3 dielectric = remaining * (1.0f - parameters.metallic);
    if (parameters.solid && parameters.transmission > 0.0f) {
        add_solid_glass(bsdf, albedo_tables, layers, roughness, dielectric * parameters.transmission);
        dielectric = dielectric * (1.0f - parameters.transmission);
    }

    // The metal and the dielectric's gloss have the same roughness, so they make one lobe.
    const MicrofacetAlbedo albedo =
        reflection_albedo(albedo_tables, bsdf.ggx, roughness, bsdf.wo, ior, layers.film);
    const f32 compensation = 1.0f / albedo.mirror - 1.0f;
    const f32 gloss = 1.0f + normal_reflectance(ior) * compensation;
    const Vec3 gloss_albedo = clamp01(albedo.gloss * gloss);
    lobes.metal_weight = (one + parameters.base_color * compensation) * remaining *
                         (parameters.metallic * parameters.specular);
    lobes.gloss_weight = dielectric * layers.specular_color * gloss;
    // A film can make even a black metal reflect.
    const f32 grazing =
        max(read_albedo(albedo_tables, TABLE_GGX, bsdf.wo.z, roughness).y, 0.05f * layers.film.weight);
    const Vec3 metal_albedo = lobes.metal_weight * lerp(parameters.base_color, one, grazing) * albedo.mirror;
    bsdf.count_lobe(LOBE_SPECULAR, metal_albedo + dielectric * layers.specular_color * gloss_albedo);

    Vec3 base = dielectric * (one - gloss_albedo);
    if (!parameters.solid && parameters.transmission > 0.0f) {
        const Vec3 passed = base * layers.transmission_color * parameters.transmission;
        bsdf.transmission_weight = passed / albedo.mirror;
        bsdf.count_lobe(LOBE_THIN_GLASS, passed);
        base = base * (1.0f - parameters.transmission);
    }
    add_opaque_base(bsdf, parameters, layers, base);
    bsdf.normalize_probabilities(min(albedo.mirror, 1.0f));
}

// Makes the BSDF of a surface from its parameters.
#pragma once
#include "bsdf/open_pbr_weights.h"

// What a coat with an index of 1.5 reflects at normal incidence.
constexpr f32 USUAL_COAT_F0 = 0.04f;

// `wo` and `coat_normal` are in the world, as the layers' tangents are. `basis` is the base's own frame.
KERNEL_FN Bsdf make_bsdf(const Vec2* albedo_tables, const BsdfParameters& parameters,
                         const OpenPbrLayers& layers, const Basis& basis, Vec3 wo, Vec3 coat_normal) {
    Bsdf bsdf = {basis.to_local(wo),
                 basis.to_local(coat_normal),
                 Ggx(parameters.roughness),
                 Ggx(parameters.coat_roughness),
                 parameters.eta,
                 parameters.sheen_roughness,
                 PATTERNS ? parameters.coat_reflectance : USUAL_COAT_F0};
    if (OPEN_PBR && layers.is_used) {
        weigh_as_open_pbr(bsdf, albedo_tables, parameters, layers, basis.to_local(layers.coat_tangent));
    } else {
        weigh_as_gltf(bsdf, albedo_tables, parameters);
    }
    return bsdf;
}

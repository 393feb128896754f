// glTF's metallic-roughness material: a metal, mixed with a diffuse base under a dielectric coat.
//
// The specular lobes regain the light that single scattering loses (Turquin, "Practical multiple
// scattering compensation for microfacet models", 2019), and the base gets what the coat does not
// reflect. A white surface therefore reflects everything, at any roughness.
#pragma once
#include "bsdf/ggx.h"

struct Scattering {
    // The BSDF times the cosine.
    Vec3 value;
    f32 pdf;
};

struct MetallicRoughness {
    Vec3 out;
    Ggx ggx;
    // The specular colour at normal and at grazing incidence, and the diffuse albedo.
    Vec3 facing, grazing, diffuse;
    f32 specular_chance;

    KERNEL_FN MetallicRoughness(const Vec2* albedo_table, Vec3 towards_viewer, Vec3 base_color, f32 metallic, f32 roughness, f32 specular)
        : out(towards_viewer), ggx(roughness) {
        constexpr f32 COAT_F0 = 0.04f;
        const Vec2 albedo = ggx_albedo(albedo_table, out.z, roughness);
        const f32 lost = 1.0f / (albedo.x + albedo.y) - 1.0f;
        const Vec3 metal = (splat(1.0f) + base_color * lost) * metallic;
        const f32 coat = (1.0f + COAT_F0 * lost) * specular;
        facing = metal * base_color + splat((1.0f - metallic) * coat * COAT_F0);
        grazing = metal + splat((1.0f - metallic) * coat);
        diffuse = base_color * ((1.0f - metallic) * greater(1.0f - coat * (COAT_F0 * albedo.x + albedo.y), 0.0f));
        const f32 shine = mean(facing) * albedo.x + mean(grazing) * albedo.y;
        // A rough lobe loses most of its own samples below the horizon, and the cosine serves it better.
        specular_chance = shine * (albedo.x + albedo.y) / greater(shine + mean(diffuse), 1e-20f);
    }

    KERNEL_FN Scattering evaluate(Vec3 in) const {
        if (!(in.z > 0.0f)) return {splat(0.0f), 0.0f};
        const Vec3 h = unit(out + in);
        const Vec3 shine = mix(facing, grazing, schlick_weight(dot(out, h))) * (ggx.density(h) * ggx.visibility(out, in));
        return {(diffuse / PI + shine) * in.z, mix(in.z / PI, ggx.pdf(out, h), specular_chance)};
    }

    KERNEL_FN Vec3 sample(f32 lobe, Vec2 u) const {
        if (lobe < specular_chance) return ggx.sample(out, u);
        return {root(u.x) * cos_turns(u.y), root(u.x) * sin_turns(u.y), root(1.0f - u.x)};
    }
};

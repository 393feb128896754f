// The Fresnel terms of OpenPBR's metal and of its dielectric, with any thin film on them.
#pragma once
#include "bsdf/thin_film.h"

// Schlick's curve with a dip near 82 degrees (Kutz et al., "Novel Aspects of the Adobe Standard Material",
// 2021).
struct MetalFresnel {
    // What it reflects at normal incidence.
    Vec3 color;
    // What multiplies Schlick's curve at that angle.
    Vec3 edge_tint;

    KERNEL_FN Vec3 reflectance(f32 cosine, const ThinFilm& film) const {
        constexpr f32 EDGE_COSINE = 1.0f / 7.0f;
        const Vec3 one = make_vec3(1.0f);
        const auto schlick = [&](f32 at) { return lerp(color, one, schlick_weight(at)); };
        const auto dip = [](f32 at) { return at * (1.0f - at) * schlick_weight(at); };
        const Vec3 lost = schlick(EDGE_COSINE) * (one - edge_tint) * (dip(cosine) / dip(EDGE_COSINE));
        const Vec3 bare = clamp01(schlick(cosine) - lost);
        if (!(film.weight > 0.0f)) {
            return bare;
        }
        // A colour says nothing of phase, so a metal is taken to turn it by half a wave.
        const Vec3 amplitude = safe_sqrt(bare);
        return lerp(bare, thin_film_reflectance(film, cosine, {-amplitude, amplitude}), film.weight);
    }
};

// A dielectric whose reflection may be weaker than its refraction implies.
struct DielectricFresnel {
    // The index, above one, that gives its reflectance from outside.
    f32 reflecting_ior;
    // The index beyond the surface, over that on the viewer's side.
    f32 eta;

    KERNEL_FN Vec3 reflectance(f32 cosine, const ThinFilm& film) const {
        // From inside, it reflects as much as it does of the ray that would come the other way.
        if (eta < 1.0f) {
            const f32 outside2 = refracted_cosine2(cosine, eta);
            if (!(outside2 > 0.0f)) {
                return make_vec3(1.0f);
            }
            cosine = sqrt(outside2);
        }
        const Vec3 bare = make_vec3(fresnel_dielectric(cosine, reflecting_ior));
        if (!(film.weight > 0.0f)) {
            return bare;
        }
        const Amplitudes amplitudes = dielectric_amplitudes(cosine, reflecting_ior);
        return lerp(bare, thin_film_reflectance(film, cosine, amplitudes), film.weight);
    }
};

// How much light a GGX lobe scatters once. Tables have that for the usual ones, and a quadrature finds it for
// those that are anisotropic or under a film.
#pragma once
#include "bsdf/albedo.h"
#include "bsdf/fresnel.h"

// The quadrature's microfacets. Glass needs more, for the edge of total reflection.
constexpr u32 REFLECTION_POINTS = 89;
constexpr u32 GLASS_POINTS = 233;
// The turn from each point to the next, which makes them a Fibonacci lattice.
constexpr f32 QUADRATURE_TURN = 0.618034f;
// The bands of their cosines, in each of which a film is evaluated once.
constexpr u32 FILM_BANDS = 6;

// The albedos of one distribution, as it is seen from one direction.
struct MicrofacetAlbedo {
    // That of a perfect mirror.
    f32 mirror;
    // What a dielectric reflects.
    Vec3 gloss;
    // What that reflects and refracts together.
    f32 glass;
};

// The microfacets of one band. Each sum is over all of the quadrature's weight.
struct FilmBand {
    f32 weight;
    f32 cosine;
    f32 reflected;
    f32 refracted;
};

NOINLINE_FN MicrofacetAlbedo integrate_microfacets(Ggx ggx, Vec3 wo, DielectricFresnel fresnel, ThinFilm film,
                                                   u32 points) {
    MicrofacetAlbedo albedo = {};
    FilmBand bands[FILM_BANDS] = {};
    for (u32 i = 0; i < points; ++i) {
        // The light that is lost is in the lobe's tail, so the points crowd there.
        const f32 t = (f32(i) + 0.5f) / f32(points);
        const f32 weight = 2.0f * t / f32(points);
        const f32 turns = f32(i) * QUADRATURE_TURN;
        const Vec3 h = ggx.sample_normal(wo, {1.0f - square(t), turns - floor(turns + 0.5f)});
        const f32 cosine = clamp01(dot(wo, h));
        const f32 reflected = weight * ggx.sample_weight(wo, reflect(wo, h));
        const f32 refracted = weight * ggx.sample_weight(wo, flip_side(refract(wo, h, fresnel.eta)));
        const f32 bare = fresnel.reflectance(cosine, {}).x;
        albedo.mirror += reflected;
        albedo.gloss += make_vec3(bare * reflected);
        albedo.glass += lerp(refracted, reflected, bare);

        FilmBand& band = bands[min(u32(cosine * f32(FILM_BANDS)), FILM_BANDS - 1)];
        band.weight += weight;
        band.cosine += weight * cosine;
        band.reflected += reflected;
        band.refracted += refracted;
    }

    for (const FilmBand& band : bands) {
        if (film.weight > 0.0f && band.weight > 0.0f) {
            const f32 cosine = band.cosine / band.weight;
            const Vec3 gained = fresnel.reflectance(cosine, film) - fresnel.reflectance(cosine, {});
            albedo.gloss += gained * band.reflected;
            albedo.glass += average(gained) * (band.reflected - band.refracted);
        }
    }
    return albedo;
}

// The albedos `mirror` and `gloss` of a surface that is seen from outside.
KERNEL_FN MicrofacetAlbedo reflection_albedo(const Vec2* tables, Ggx ggx, f32 roughness, Vec3 wo, f32 ior,
                                             const ThinFilm& film) {
    if (ggx.is_anisotropic() || film.weight > 0.0f) {
        return integrate_microfacets(ggx, wo, {ior, ior}, film, REFLECTION_POINTS);
    }
    const Vec2 schlick = read_albedo(tables, TABLE_GGX, wo.z, roughness);
    // The first table stands for an index just above one, and that still reflects at the horizon.
    const f32 gloss = ior > 1.0f ? read_albedo_by_eta(tables, TABLE_GLOSS, wo.z, roughness, ior).x : 0.0f;
    return {schlick.x + schlick.y, make_vec3(gloss), 0.0f};
}

KERNEL_FN f32 glass_albedo(const Vec2* tables, Ggx ggx, f32 roughness, Vec3 wo, DielectricFresnel fresnel,
                           const ThinFilm& film) {
    const bool is_plain = abs(fresnel.reflecting_ior - max(fresnel.eta, 1.0f / fresnel.eta)) < 0.01f;
    if (ggx.is_anisotropic() || film.weight > 0.0f || !is_plain) {
        return integrate_microfacets(ggx, wo, fresnel, film, GLASS_POINTS).glass;
    }
    return read_glass_albedo(tables, wo.z, roughness, fresnel.eta);
}

// The one BSDF, which is OpenPBR Surface: fuzz, over a coat, over a metal or a dielectric. The dielectric's
// base is diffuse, subsurface, thin glass or solid glass. It also has glTF's sheen and translucency.
// Directions are local, with the base's normal along z.
//
// Each GGX lobe is scaled up by what single scattering loses (Turquin, "Practical Multiple Scattering
// Compensation for Microfacet Models", 2019), and each layer gets what those above it do not reflect.
// A white surface therefore scatters everything, at any roughness. bsdf/make_bsdf.h works out those weights.
#pragma once
#include "bsdf/fresnel.h"
#include "bsdf/fuzz.h"
#include "bsdf/oren_nayar.h"
#include "bsdf/sheen.h"

// The BSDF for one pair of directions.
struct BsdfEval {
    // The BSDF times the cosine.
    Vec3 value;
    // The part of that which is diffuse reflection.
    Vec3 diffuse;
    f32 pdf;
};

// The lobes, in the order in which `Bsdf::sample` tries them.
enum Lobe : u32 {
    LOBE_SPECULAR,
    LOBE_COAT,
    LOBE_SHEEN,
    LOBE_GLASS,
    LOBE_THIN_GLASS,
    LOBE_TRANSLUCENT,
    LOBE_FUZZ,
    LOBE_SUBSURFACE,
    LOBE_DIFFUSE,
    LOBE_COUNT
};

// The kind of ray that `Bsdf::sample` returns if its lobe lost the direction.
constexpr u32 RAY_LOST = 0;
// The kind that it returns for a ray that goes under the surface. `Bsdf::evaluate` leaves that light out.
constexpr u32 RAY_SUBSURFACE = 1;

// What a BSDF has if it follows OpenPBR's own Fresnel terms, and not glTF's.
struct OpenPbrLobes {
    bool is_used;
    // The specular lobe is the sum of these two terms, with these weights.
    MetalFresnel metal;
    DielectricFresnel gloss;
    Vec3 metal_weight;
    Vec3 gloss_weight;
    ThinFilm film;
    f32 coat_ior;
    Vec3 coat_tangent;
    // It takes the place of Lambert's lobe.
    OrenNayar diffuse;
    Fuzz fuzz;
    Vec3 fuzz_weight;
    Vec3 subsurface_weight;
};

// The BSDF at one point, as seen from one direction. Each lobe has a weight, and a case in `evaluate` and in
// `sample`.
struct Bsdf {
    Vec3 wo;
    Vec3 coat_normal;
    Ggx ggx;
    Ggx coat_ggx;
    f32 eta;
    f32 sheen_roughness;
    f32 coat_f0;

    // What multiplies each lobe. glTF's specular one has a colour at normal and at grazing incidence.
    Vec3 specular_f0 = {};
    Vec3 specular_f90 = {};
    Vec3 diffuse_weight = {};
    Vec3 sheen_weight = {};
    // Light that passes through glass, whether solid or thin.
    Vec3 transmission_weight = {};
    Vec3 translucent_weight = {};
    f32 coat_weight = 0.0f;
    // Light that solid glass reflects.
    Vec3 glass_weight = {};
    OpenPbrLobes open_pbr = {};

    // The probability of drawing from each lobe.
    f32 probabilities[LOBE_COUNT] = {};
    // About how much light it scatters in all.
    Vec3 albedo = {};

    KERNEL_FN bool is_open_pbr() const {
        return OPEN_PBR && open_pbr.is_used;
    }

    // Whether light from behind the surface can reach the viewer.
    KERNEL_FN bool transmits() const {
        return RICH &&
               probabilities[LOBE_GLASS] + probabilities[LOBE_THIN_GLASS] + probabilities[LOBE_TRANSLUCENT] >
                   0.0f;
    }

    // The frame of the coat, which has a normal and a tangent of its own.
    KERNEL_FN Basis coat_basis() const {
        Basis basis(coat_normal);
        if (coat_ggx.is_anisotropic()) {
            basis.align_with(open_pbr.coat_tangent);
        }
        return basis;
    }

    // `transmitted` says whether `wi` leads through the true surface, which the shading normal may not agree
    // with.
    KERNEL_FN BsdfEval evaluate(Vec3 wi, bool transmitted) const {
        BsdfEval sum = {};
        const auto add = [&](Lobe lobe, Vec3 weight, LobeEval eval) {
            sum.value += weight * eval.value;
            sum.pdf += probabilities[lobe] * eval.pdf;
        };

        // Solid glass scatters to both sides.
        if (RICH && probabilities[LOBE_GLASS] > 0.0f && transmitted == (wi.z < 0.0f)) {
            const GlassEval glass = evaluate_glass(ggx, eta, wo, wi);
            const Vec3 reflectance = glass_reflectance(glass.cosine);
            const Vec3 share = transmitted ? make_vec3(1.0f) - reflectance : reflectance;
            add(LOBE_GLASS, (transmitted ? transmission_weight : glass_weight) * share,
                {glass.lobe.value, glass.lobe.pdf * average(share)});
        }

        // Thin glass and translucency are reflections that are flipped to the far side.
        if (transmitted) {
            if (!RICH || !(wi.z < 0.0f)) {
                return sum;
            }
            if (probabilities[LOBE_THIN_GLASS] > 0.0f) {
                const Vec3 flipped = flip_side(wi);
                add(LOBE_THIN_GLASS, transmission_weight,
                    ggx.evaluate_reflection(wo, flipped, normalize(wo + flipped)));
            }
            add(LOBE_TRANSLUCENT, translucent_weight, {-wi.z / PI, -wi.z / PI});
            return sum;
        }

        // The coat reflects about a normal of its own.
        const Vec3 h = normalize(wo + wi);
        const f32 cosine = dot(wo, h);
        if (RICH && coat_weight > 0.0f && dot(wi, coat_normal) > 0.0f) {
            const Basis basis = coat_basis();
            add(LOBE_COAT, make_vec3(coat_weight * coat_reflectance(cosine)),
                coat_ggx.evaluate_reflection(basis.to_local(wo), basis.to_local(wi), basis.to_local(h)));
        }

        // The other lobes reflect about the base's.
        if (!(wi.z > 0.0f)) {
            return sum;
        }
        if (RICH && probabilities[LOBE_SHEEN] > 0.0f) {
            add(LOBE_SHEEN, sheen_weight, {evaluate_sheen(wo, wi, sheen_roughness), 0.5f / PI});
        }
        if (OPEN_PBR && probabilities[LOBE_FUZZ] > 0.0f) {
            const f32 density = open_pbr.fuzz.pdf(wi);
            add(LOBE_FUZZ, open_pbr.fuzz_weight, {density, density});
        }
        add(LOBE_SPECULAR, specular_reflectance(cosine), ggx.evaluate_reflection(wo, wi, h));
        sum.diffuse =
            is_open_pbr() ? diffuse_weight * open_pbr.diffuse.evaluate(wo, wi) : diffuse_weight * (wi.z / PI);
        add(LOBE_DIFFUSE, sum.diffuse, {1.0f, wi.z / PI});
        return sum;
    }

    // Draws `wi` from the lobe that `u_lobe` chooses. Returns the `RAY_` kind.
    KERNEL_FN u32 sample(f32 u_lobe, Vec2 u, Vec3& wi) const {
        const auto chooses = [&](Lobe lobe) {
            if (u_lobe < probabilities[lobe]) {
                return true;
            }
            u_lobe -= probabilities[lobe];
            return false;
        };
        if (chooses(LOBE_SPECULAR)) {
            wi = ggx.sample_reflection(wo, u);
            return wi.z > 0.0f ? RAY_SPECULAR : RAY_LOST;
        }
        if (RICH && chooses(LOBE_COAT)) {
            const Basis basis = coat_basis();
            wi = basis.to_world(coat_ggx.sample_reflection(basis.to_local(wo), u));
            return dot(wi, coat_normal) > 0.0f ? RAY_SPECULAR : RAY_LOST;
        }
        if (RICH && chooses(LOBE_SHEEN)) {
            wi = sample_uniform_hemisphere(u);
            return RAY_SPECULAR;
        }
        if (RICH && chooses(LOBE_GLASS)) {
            const Vec3 h = ggx.sample_normal(wo, u);
            const bool reflects = u_lobe / probabilities[LOBE_GLASS] < average(glass_reflectance(dot(wo, h)));
            wi = reflects ? reflect(wo, h) : refract(wo, h, eta);
            return reflects != (wi.z > 0.0f) ? RAY_LOST : reflects ? RAY_SPECULAR : RAY_TRANSMISSION;
        }
        if (RICH && chooses(LOBE_THIN_GLASS)) {
            wi = flip_side(ggx.sample_reflection(wo, u));
            return wi.z < 0.0f ? RAY_TRANSMISSION : RAY_LOST;
        }
        if (RICH && chooses(LOBE_TRANSLUCENT)) {
            wi = flip_side(sample_cosine_hemisphere(u));
            return RAY_TRANSMISSION;
        }
        if (OPEN_PBR && chooses(LOBE_FUZZ)) {
            wi = open_pbr.fuzz.sample(u);
            return RAY_SPECULAR;
        }
        if (OPEN_PBR && chooses(LOBE_SUBSURFACE)) {
            wi = flip_side(sample_cosine_hemisphere(u));
            return RAY_SUBSURFACE;
        }
        // With no diffuse base, the cosine is drawn only for the specular lobe.
        wi = sample_cosine_hemisphere(u);
        return max_component(diffuse_weight) > 0.0f ? RAY_DIFFUSE : RAY_SPECULAR;
    }

    // Notes how much light a lobe scatters, in proportion to which it is drawn.
    KERNEL_FN void count_lobe(Lobe lobe, Vec3 lobe_albedo) {
        probabilities[lobe] = average(lobe_albedo);
        albedo += lobe_albedo;
    }

    // Turns those counts into probabilities. The specular lobe keeps this share of its own samples.
    KERNEL_FN void normalize_probabilities(f32 single_scattering) {
        // A rough lobe loses most of its own samples below the horizon, and the cosine serves it better.
        probabilities[LOBE_DIFFUSE] += probabilities[LOBE_SPECULAR] * (1.0f - single_scattering);
        probabilities[LOBE_SPECULAR] *= single_scattering;
        f32 total = LEAST_DIVISOR;
        for (f32 probability : probabilities) {
            total += probability;
        }
        for (f32& probability : probabilities) {
            probability /= total;
        }
    }

private:
    // The Fresnel terms, for a microfacet at this cosine. The specular lobe's includes its weight.
    KERNEL_FN Vec3 specular_reflectance(f32 cosine) const {
        if (!is_open_pbr()) {
            return lerp(specular_f0, specular_f90, schlick_weight(cosine));
        }
        Vec3 sum = make_vec3(0.0f);
        if (max_component(open_pbr.metal_weight) > 0.0f) {
            sum += open_pbr.metal_weight * open_pbr.metal.reflectance(cosine, open_pbr.film);
        }
        if (max_component(open_pbr.gloss_weight) > 0.0f) {
            sum += open_pbr.gloss_weight * open_pbr.gloss.reflectance(cosine, open_pbr.film);
        }
        return sum;
    }

    KERNEL_FN Vec3 glass_reflectance(f32 cosine) const {
        return is_open_pbr()
                   ? DielectricFresnel{open_pbr.gloss.reflecting_ior, eta}.reflectance(cosine, open_pbr.film)
                   : make_vec3(fresnel_dielectric(cosine, eta));
    }

    KERNEL_FN f32 coat_reflectance(f32 cosine) const {
        return is_open_pbr() ? fresnel_dielectric(cosine, open_pbr.coat_ior)
                             : lerp(coat_f0, 1.0f, schlick_weight(cosine));
    }
};

// glTF's material: a clear coat, over sheen, over a metal or a dielectric. The dielectric's base is
// diffuse, translucent, thin glass or solid glass. Directions are local, with the base's normal along z.
//
// Each GGX lobe is scaled up by what single scattering loses (Turquin, "Practical Multiple Scattering
// Compensation for Microfacet Models", 2019), and each layer gets what those above it do not reflect.
// A white surface therefore scatters everything, at any roughness.
#pragma once
#include "bsdf/albedo.h"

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
    LOBE_DIFFUSE,
    LOBE_COUNT
};

// The kind of ray that `Bsdf::sample` returns if its lobe lost the direction.
constexpr u32 RAY_LOST = 0;

// The BSDF at one point, as seen from one direction. Each lobe is weighted in the constructor, and has a case
// in `evaluate` and in `sample`.
struct Bsdf {
    // What a coat with an index of 1.5 reflects at normal incidence.
    static constexpr f32 USUAL_COAT_F0 = 0.04f;

    Vec3 wo;
    Vec3 coat_normal;
    Ggx ggx;
    Ggx coat_ggx;
    f32 eta;
    f32 sheen_roughness;
    f32 coat_f0;

    // What multiplies each lobe. The specular one has a colour at normal and at grazing incidence.
    Vec3 specular_f0;
    Vec3 specular_f90;
    Vec3 diffuse_weight;
    Vec3 sheen_weight = {};
    // Light that passes through glass, whether solid or thin.
    Vec3 transmission_weight = {};
    Vec3 translucent_weight = {};
    f32 coat_weight = 0.0f;
    // Light that solid glass reflects.
    f32 glass_weight = 0.0f;

    // The probability of drawing from each lobe.
    f32 probabilities[LOBE_COUNT] = {};
    // About how much light it scatters in all.
    Vec3 albedo = {};

    KERNEL_FN Bsdf(const Vec2* albedo_tables, const BsdfParameters& parameters, Vec3 local_wo,
                   Vec3 local_coat_normal)
        : wo(local_wo), coat_normal(local_coat_normal), ggx(parameters.roughness),
          coat_ggx(parameters.coat_roughness), eta(parameters.eta),
          sheen_roughness(parameters.sheen_roughness),
          coat_f0(PATTERNS ? parameters.coat_reflectance : USUAL_COAT_F0) {
        // Go down through the layers. `remaining` is the share of the light that those above have let
        // through.
        f32 remaining = 1.0f;
        if (RICH && parameters.coat > 0.0f) {
            remaining = add_coat(albedo_tables, parameters);
        }
        if (RICH && max_component(parameters.sheen_color) > 0.0f) {
            remaining = add_sheen(albedo_tables, parameters, remaining);
        }

        // Share that between metal, solid glass and the other dielectrics.
        const Vec2 ggx_albedo = read_albedo(albedo_tables, TABLE_GGX, wo.z, parameters.roughness);
        const f32 single_scattering = ggx_albedo.x + ggx_albedo.y;
        const f32 compensation = 1.0f / single_scattering - 1.0f;
        f32 dielectric = remaining * (1.0f - parameters.metallic);
        if (RICH && parameters.solid && parameters.transmission > 0.0f) {
            dielectric = add_solid_glass(albedo_tables, parameters, dielectric);
        }

        // The metal and the dielectric's gloss have the same roughness, so they make one lobe.
        const Vec3 color = parameters.base_color;
        const Vec3 f0 = parameters.reflectance;
        const Vec3 metal = (make_vec3(1.0f) + color * compensation) * (parameters.metallic * remaining);
        const Vec3 gloss = (make_vec3(1.0f) + f0 * compensation) * parameters.specular;
        specular_f0 = metal * color + gloss * f0 * dielectric;
        specular_f90 = metal + gloss * dielectric;
        count_lobe(LOBE_SPECULAR, specular_f0 * ggx_albedo.x + specular_f90 * ggx_albedo.y);

        const Vec3 gloss_albedo = gloss * (f0 * ggx_albedo.x + make_vec3(ggx_albedo.y));
        add_base(parameters, dielectric * max(1.0f - max_component(gloss_albedo), 0.0f), single_scattering);

        // A rough lobe loses most of its own samples below the horizon, and the cosine serves it better.
        probabilities[LOBE_DIFFUSE] += probabilities[LOBE_SPECULAR] * (1.0f - single_scattering);
        probabilities[LOBE_SPECULAR] *= single_scattering;
        normalize_probabilities();
    }

    // Whether light from behind the surface can reach the viewer.
    KERNEL_FN bool transmits() const {
        return RICH &&
               probabilities[LOBE_GLASS] + probabilities[LOBE_THIN_GLASS] + probabilities[LOBE_TRANSLUCENT] >
                   0.0f;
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
        if (RICH && glass_weight > 0.0f && transmitted == (wi.z < 0.0f)) {
            add(LOBE_GLASS, transmitted ? transmission_weight : make_vec3(glass_weight),
                GlassLobe{ggx, eta}.evaluate(wo, wi));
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
        const f32 grazing = schlick_weight(dot(wo, h));
        if (RICH && coat_weight > 0.0f && dot(wi, coat_normal) > 0.0f) {
            const Basis basis(coat_normal);
            const Vec3 weight = make_vec3(coat_weight * lerp(coat_f0, 1.0f, grazing));
            add(LOBE_COAT, weight,
                coat_ggx.evaluate_reflection(basis.to_local(wo), basis.to_local(wi), basis.to_local(h)));
        }

        // The other lobes reflect about the base's.
        if (!(wi.z > 0.0f)) {
            return sum;
        }
        if (RICH && probabilities[LOBE_SHEEN] > 0.0f) {
            add(LOBE_SHEEN, sheen_weight, {evaluate_sheen(wo, wi, sheen_roughness), 0.5f / PI});
        }
        add(LOBE_SPECULAR, lerp(specular_f0, specular_f90, grazing), ggx.evaluate_reflection(wo, wi, h));
        add(LOBE_DIFFUSE, diffuse_weight, {wi.z / PI, wi.z / PI});
        sum.diffuse = diffuse_weight * (wi.z / PI);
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
            const Basis basis(coat_normal);
            wi = basis.to_world(coat_ggx.sample_reflection(basis.to_local(wo), u));
            return dot(wi, coat_normal) > 0.0f ? RAY_SPECULAR : RAY_LOST;
        }
        if (RICH && chooses(LOBE_SHEEN)) {
            wi = sample_uniform_hemisphere(u);
            return RAY_SPECULAR;
        }
        if (RICH && chooses(LOBE_GLASS)) {
            if (!GlassLobe{ggx, eta}.sample(wo, u_lobe / probabilities[LOBE_GLASS], u, wi)) {
                return RAY_LOST;
            }
            return wi.z > 0.0f ? RAY_SPECULAR : RAY_TRANSMISSION;
        }
        if (RICH && chooses(LOBE_THIN_GLASS)) {
            wi = flip_side(ggx.sample_reflection(wo, u));
            return wi.z < 0.0f ? RAY_TRANSMISSION : RAY_LOST;
        }
        if (RICH && chooses(LOBE_TRANSLUCENT)) {
            wi = flip_side(sample_cosine_hemisphere(u));
            return RAY_TRANSMISSION;
        }
        // With no diffuse base, the cosine is drawn only for the specular lobe.
        wi = sample_cosine_hemisphere(u);
        return max_component(diffuse_weight) > 0.0f ? RAY_DIFFUSE : RAY_SPECULAR;
    }

private:
    // Notes how much light a lobe scatters, in proportion to which it is drawn.
    KERNEL_FN void count_lobe(Lobe lobe, Vec3 lobe_albedo) {
        probabilities[lobe] = average(lobe_albedo);
        albedo += lobe_albedo;
    }

    KERNEL_FN void normalize_probabilities() {
        f32 total = LEAST_DIVISOR;
        for (f32 probability : probabilities) {
            total += probability;
        }
        for (f32& probability : probabilities) {
            probability /= total;
        }
    }

    // Returns the share of the light that passes the coat.
    KERNEL_FN f32 add_coat(const Vec2* albedo_tables, const BsdfParameters& parameters) {
        const Vec2 ggx_albedo =
            read_albedo(albedo_tables, TABLE_GGX, dot(wo, coat_normal), parameters.coat_roughness);
        const f32 compensation = 1.0f / (ggx_albedo.x + ggx_albedo.y) - 1.0f;
        coat_weight = parameters.coat * (1.0f + coat_f0 * compensation);
        count_lobe(LOBE_COAT, make_vec3(coat_weight * (coat_f0 * ggx_albedo.x + ggx_albedo.y)));
        return max(1.0f - probabilities[LOBE_COAT], 0.0f);
    }

    // Returns what is left of the share of the light that reaches the sheen.
    KERNEL_FN f32 add_sheen(const Vec2* albedo_tables, const BsdfParameters& parameters, f32 share) {
        const f32 sheen_albedo = read_albedo(albedo_tables, TABLE_SHEEN, wo.z, sheen_roughness).x;
        sheen_weight = parameters.sheen_color * (share / max(sheen_albedo, 1.0f));
        count_lobe(LOBE_SHEEN, sheen_weight * sheen_albedo);
        return max(share - max_component(sheen_weight) * sheen_albedo, 0.0f);
    }

    // Returns what is left of the dielectric's share of the light.
    KERNEL_FN f32 add_solid_glass(const Vec2* albedo_tables, const BsdfParameters& parameters,
                                  f32 dielectric) {
        const f32 share = dielectric * parameters.transmission;
        glass_weight = share / read_glass_albedo(albedo_tables, wo.z, parameters.roughness, eta);
        const f32 left = dielectric - share;
        // Light crosses a solid's surface twice, and takes its colour once.
        transmission_weight = safe_sqrt(parameters.base_color) * (glass_weight / square(eta));
        count_lobe(LOBE_GLASS, parameters.base_color * share);
        // Even black glass reflects, so it is drawn whatever its colour.
        probabilities[LOBE_GLASS] = share;
        return left;
    }

    // Shares the light that passes the dielectric's gloss between thin glass, translucency and diffuse
    // reflection.
    KERNEL_FN void add_base(const BsdfParameters& parameters, f32 share, f32 single_scattering) {
        if (RICH && !parameters.solid && parameters.transmission > 0.0f) {
            transmission_weight =
                parameters.base_color * (share * parameters.transmission / single_scattering);
            share *= 1.0f - parameters.transmission;
            count_lobe(LOBE_THIN_GLASS, transmission_weight * single_scattering);
        }
        if (RICH && parameters.translucency > 0.0f) {
            translucent_weight = parameters.translucency_color * (share * parameters.translucency);
            share *= 1.0f - parameters.translucency;
            count_lobe(LOBE_TRANSLUCENT, translucent_weight);
        }
        diffuse_weight = parameters.base_color * share;
        count_lobe(LOBE_DIFFUSE, diffuse_weight);
    }
};

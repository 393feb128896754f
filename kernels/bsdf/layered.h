// glTF's material: a clear coat, over sheen, over a metal or a dielectric. The dielectric's base is
// diffuse, translucent, thin glass or solid glass. Directions are local, with the base's normal along z.
//
// Each GGX lobe is scaled up by what single scattering loses (Turquin, "Practical Multiple Scattering
// Compensation for Microfacet Models", 2019), and each layer gets what those above it do not reflect.
// A white surface therefore scatters everything, at any roughness.
#pragma once
#include "bsdf/albedo.h"

// The BSDF times the cosine, and the part of that which is diffuse reflection.
struct Scattering {
    Vec3 value, diffuse;
    f32 pdf;
};

enum LobeName : u32 { LOBE_SPECULAR, LOBE_COAT, LOBE_SHEEN, LOBE_GLASS, LOBE_THIN, LOBE_TRANSLUCENT, LOBE_DIFFUSE };

KERNEL_FN Vec3 sample_cosine(Vec2 u) { return {root(u.x) * cos_turns(u.y), root(u.x) * sin_turns(u.y), root(1.0f - u.x)}; }

struct Bsdf {
    static constexpr f32 COAT_REFLECTANCE = 0.04f;
    Vec3 out, coat_normal;
    Ggx ggx, coat_ggx;
    f32 eta, sheen_roughness;
    // What multiplies each lobe. The specular one has a colour at normal and at grazing incidence.
    Vec3 facing, grazing, diffuse, sheen = {}, clear = {}, translucent = {};
    f32 coat = 0.0f, glass = 0.0f;
    f32 chances[LOBE_DIFFUSE + 1] = {};
    // About how much it scatters in all.
    Vec3 albedo = {};

    KERNEL_FN Bsdf(const Vec2* tables, const BsdfParameters& parameters, Vec3 towards_viewer, Vec3 local_coat_normal)
        : out(towards_viewer), coat_normal(local_coat_normal), ggx(parameters.roughness), coat_ggx(parameters.coat_roughness), eta(parameters.eta), sheen_roughness(parameters.sheen_roughness) {
        const f32 under = RICH ? add_top_layers(tables, parameters) : 1.0f;
        const Vec3 color = parameters.base_color, f0 = parameters.reflectance;
        const Vec2 parts = read_albedo(tables, TABLE_GGX, out.z, parameters.roughness);
        const f32 kept = parts.x + parts.y, lost = 1.0f / kept - 1.0f;
        f32 dielectric = under * (1.0f - parameters.metallic);
        if (RICH && parameters.solid && parameters.transmission > 0.0f) {
            const f32 share = dielectric * parameters.transmission;
            glass = share / glass_albedo(tables, out.z, parameters.roughness, eta), dielectric -= share;
            // Light crosses a solid's surface twice, and takes its colour once.
            clear = Vec3{root(color.x), root(color.y), root(color.z)} * (glass / square(eta));
            weigh(LOBE_GLASS, color * share), chances[LOBE_GLASS] = share;
        }
        const Vec3 metal = (splat(1.0f) + color * lost) * (parameters.metallic * under), gloss = (splat(1.0f) + f0 * lost) * parameters.specular;
        facing = metal * color + gloss * f0 * dielectric, grazing = metal + gloss * dielectric;
        weigh(LOBE_SPECULAR, facing * parts.x + grazing * parts.y);
        f32 base = dielectric * greater(1.0f - largest(gloss * (f0 * parts.x + splat(parts.y))), 0.0f);
        if (RICH && !parameters.solid && parameters.transmission > 0.0f) {
            clear = color * (base * parameters.transmission / kept), base *= 1.0f - parameters.transmission;
            weigh(LOBE_THIN, clear * kept);
        }
        if (RICH && parameters.translucency > 0.0f) {
            translucent = parameters.translucency_color * (base * parameters.translucency), base *= 1.0f - parameters.translucency;
            weigh(LOBE_TRANSLUCENT, translucent);
        }
        diffuse = color * base;
        weigh(LOBE_DIFFUSE, diffuse);
        // A rough lobe loses most of its own samples below the horizon, and the cosine serves it better.
        chances[LOBE_DIFFUSE] += chances[LOBE_SPECULAR] * (1.0f - kept), chances[LOBE_SPECULAR] *= kept;
        f32 total = 1e-20f;
        for (f32 chance : chances) total += chance;
        for (f32& chance : chances) chance /= total;
    }

    KERNEL_FN void weigh(LobeName lobe, Vec3 scattered) { chances[lobe] = mean(scattered), albedo += scattered; }

    // Returns the share of the light that passes them.
    KERNEL_FN f32 add_top_layers(const Vec2* tables, const BsdfParameters& parameters) {
        f32 under = 1.0f;
        if (parameters.coat > 0.0f) {
            const Vec2 parts = read_albedo(tables, TABLE_GGX, dot(out, coat_normal), parameters.coat_roughness);
            coat = parameters.coat * (1.0f + COAT_REFLECTANCE * (1.0f / (parts.x + parts.y) - 1.0f));
            weigh(LOBE_COAT, splat(coat * (COAT_REFLECTANCE * parts.x + parts.y)));
            under = greater(1.0f - chances[LOBE_COAT], 0.0f);
        }
        if (largest(parameters.sheen_color) > 0.0f) {
            const f32 reflected = read_albedo(tables, TABLE_SHEEN, out.z, sheen_roughness).x;
            sheen = parameters.sheen_color * (under / greater(reflected, 1.0f));
            weigh(LOBE_SHEEN, sheen * reflected);
            under = greater(under - largest(sheen) * reflected, 0.0f);
        }
        return under;
    }

    KERNEL_FN bool transmits() const { return RICH && chances[LOBE_GLASS] + chances[LOBE_THIN] + chances[LOBE_TRANSLUCENT] > 0.0f; }

    // `crosses` says whether the direction leads through the true surface, which the shading normal may not agree with.
    KERNEL_FN Scattering evaluate(Vec3 in, bool crosses) const {
        Scattering sum = {};
        const auto add = [&](LobeName name, Vec3 weight, Lobe lobe) { sum.value += weight * lobe.value, sum.pdf += chances[name] * lobe.pdf; };
        if (RICH && glass > 0.0f && crosses == (in.z < 0.0f)) add(LOBE_GLASS, crosses ? clear : splat(glass), Glass{ggx, eta}.evaluate(out, in));
        if (crosses) {
            if (!RICH || !(in.z < 0.0f)) return sum;
            if (chances[LOBE_THIN] > 0.0f) add(LOBE_THIN, clear, ggx.mirror(out, flipped(in), unit(out + flipped(in))));
            add(LOBE_TRANSLUCENT, translucent, {-in.z / PI, -in.z / PI});
            return sum;
        }
        const Vec3 h = unit(out + in);
        const f32 edge = schlick_weight(dot(out, h));
        if (RICH && coat > 0.0f && dot(in, coat_normal) > 0.0f) {
            const Basis frame(coat_normal);
            add(LOBE_COAT, splat(coat * mix(COAT_REFLECTANCE, 1.0f, edge)), coat_ggx.mirror(frame.to_local(out), frame.to_local(in), frame.to_local(h)));
        }
        if (!(in.z > 0.0f)) return sum;
        if (RICH && chances[LOBE_SHEEN] > 0.0f) add(LOBE_SHEEN, sheen, {sheen_lobe(out, in, sheen_roughness), 0.5f / PI});
        add(LOBE_SPECULAR, mix(facing, grazing, edge), ggx.mirror(out, in, h));
        add(LOBE_DIFFUSE, diffuse, {in.z / PI, in.z / PI});
        sum.diffuse = diffuse * (in.z / PI);
        return sum;
    }

    // Returns the kind of ray, or zero if its lobe lost it.
    KERNEL_FN u32 sample(f32 pick, Vec2 u, Vec3& in) const {
        const auto takes = [&](LobeName lobe) {
            if (pick < chances[lobe]) return true;
            pick -= chances[lobe];
            return false;
        };
        const auto shine = [](bool above) { return above ? RAY_SPECULAR : 0u; };
        if (takes(LOBE_SPECULAR)) return in = ggx.sample(out, u), shine(in.z > 0.0f);
        if (RICH) {
            if (takes(LOBE_COAT)) {
                const Basis frame(coat_normal);
                in = frame.to_world(coat_ggx.sample(frame.to_local(out), u));
                return shine(dot(in, coat_normal) > 0.0f);
            }
            if (takes(LOBE_SHEEN)) return in = sample_cone(1.0f, u), RAY_SPECULAR;
            if (takes(LOBE_GLASS)) return !Glass{ggx, eta}.sample(out, pick / chances[LOBE_GLASS], u, in) ? 0u : in.z > 0.0f ? RAY_SPECULAR : RAY_TRANSMISSION;
            if (takes(LOBE_THIN)) return in = flipped(ggx.sample(out, u)), in.z < 0.0f ? RAY_TRANSMISSION : 0u;
            if (takes(LOBE_TRANSLUCENT)) return in = flipped(sample_cosine(u)), RAY_TRANSMISSION;
        }
        in = sample_cosine(u);
        return largest(diffuse) > 0.0f ? RAY_DIFFUSE : RAY_SPECULAR;
    }
};

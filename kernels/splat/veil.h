// Blends the splats in front of a ray's first surface, from front to back.
//
// It needs a query with `Hit gather(RayQuery, Layers&)`, which returns the nearest ordinary hit that the layers do not
// put out of reach.
#pragma once
#include "util/color.h"
#include "bvh/query.h"
#include "splat/nearest.h"

struct Layer {
    f32 t, u, v;
    u32 tet, fragment;
    // The copy, then the splat.
    u64 id;

    KERNEL_FN Hit hit() const { return {t, u, v, u32(id >> 32), tet, fragment}; }
};

struct Layers : Nearest<Layer> {
    // Where tets overlap a splat is met twice, perhaps once in each round.
    u64 earlier[NEAREST];

    // Returns whether the hit is a splat's.
    KERNEL_FN bool take(const KernelScene& scene, const Hit& hit) {
        const HitFragment found(scene, hit);
        if (!found.shape->splats.windows) return false;
        const u64 id = u64(hit.copy) << 32 | found.fragment.source;
        bool is_new = true;
        for (u32 i = 0; i < count; ++i) is_new &= at[i].id != id;
        for (u32 i = 0; i < NEAREST && done.t > -FAR; ++i) is_new &= earlier[i] != id;
        if (is_new) add({hit.t, hit.u, hit.v, hit.tet, hit.fragment, id});
        return true;
    }

    KERNEL_FN f32 go_on() {
        for (u32 i = 0; i < NEAREST; ++i) earlier[i] = at[i].id;
        return next_round();
    }
};

// Through the map that takes the splat, and a normal in proportion, back to rest.
KERNEL_FN Vec3 direction_at_rest(const Site& site, Vec3 direction, bool mirrored) {
    const auto frame = [](Vec3 first, Vec3 second, f32 side) {
        const f32 size = magnitude(first);
        const Vec3 normal = cross(first / size, second / size);
        return Affine{first / size, second / size, normal * (side / root(length(normal))), {}};
    };
    const Vec3 within = unmap_vector(frame(site.edges[0], site.edges[1], mirrored ? -1.0f : 1.0f), direction);
    const Vec3 first = site.corner(1) - site.corner(0), second = site.corner(2) - site.corner(0);
    return unit_or(map_vector(frame(first, second, 1.0f), within), direction);
}

struct Veil {
    // Splats are fitted to sRGB values, so those are what blend. Each is weighted by its share of the ray.
    Vec3 encoded = splat(0.0f), tint = splat(0.0f);
    // The shares of the ray that pass, and that holdouts take.
    f32 clear = 1.0f, held = 0.0f;
    // The splat at which the ray became no clearer than the draw.
    Hit chosen = no_hit();

    KERNEL_FN void add(const KernelScene& scene, const Hit& hit, Vec3 direction, f32 draw, bool has_holdouts) {
        const HitFragment found(scene, hit);
        const Site site(scene, hit, found);
        const f32 weight = clear * site.splat_alpha(found.fragment.source);
        if (!(weight > 0.0f)) return;
        clear = clear - weight < LEAST_CLEAR ? 0.0f : clear - weight;
        if (chosen.copy == NONE && clear <= draw) chosen = hit;
        const u32 flags = flags_of(scene, hit.copy);
        if (has_holdouts && flags & (COPY_HOLDOUT | COPY_CATCHER)) return void(held += weight);
        const SplatSet& set = site.shape.splats;
        const Vec3 at_rest = direction_at_rest(site, direction, flags & COPY_MIRRORED);
        const Harmonics basis(set.frame[0] * at_rest.x + set.frame[1] * at_rest.y + set.frame[2] * at_rest.z);
        encoded += basis.color(set.harmonics + u64(found.fragment.source) * set.terms, set.terms) * weight;
        tint += (hit.copy < scene.deforming_count ? scene.deforming[hit.copy].tint : scene.rigid[hit.copy - scene.deforming_count].tint) * weight;
    }

    // Premultiplied, in the film's space.
    KERNEL_FN Vec3 light(const KernelScene& scene) const {
        const auto linear = [](f32 x) { return x <= 0.04045f ? x / 12.92f : MATH(powf)((x + 0.055f) / 1.055f, 2.4f); };
        const Vec3 color = encoded / greater(1.0f - clear - held, 1e-6f);
        return to_film(scene, Vec3{linear(color.x), linear(color.y), linear(color.z)} * tint);
    }

    // Returns the surface behind them, unless the ray gets no clearer than `enough` before it.
    template <class Query> KERNEL_FN Hit cross_to_surface(const KernelScene& scene, const Query& query, RayQuery probe, f32 draw, f32 enough) {
        Layers layers;
        for (;; probe.ray.t_min = layers.go_on()) {
            const Hit surface = query.gather(probe, layers);
            const f32 end = surface.copy == NONE ? FAR : surface.t;
            u32 place = 0;
            for (; place < layers.count && layers.at[place].t < end; ++place) {
                add(scene, layers.at[place].hit(), probe.ray.direction, draw, probe.options >> TRACE_KIND_SHIFT == RAY_CAMERA);
                if (clear <= enough) return no_hit();
            }
            if (place < NEAREST) return surface;
        }
    }
};

// For a list of rays. One that asks what is half opaque stops where splats together become so.
template <class Query> KERNEL_FN Hit first_hit(const KernelScene& scene, const Query& query, const RayQuery& probe) {
    Hit hit;
    Veil veil;
    if (probe.seed != SEED_BY_HALF || probe.options & (TRACE_ANY | TRACE_SOLID)) query.trace(probe.ray, probe.options, probe.seed, hit);
    else hit = veil.cross_to_surface(scene, query, probe, 0.5f, 0.5f);
    return reported(scene, probe, veil.chosen.copy == NONE ? hit : veil.chosen);
}
